"""The likelihood of y = x'b + v - s u, with s = 1 for production and -1 for cost:

    L_i = ∫ f_u(u) Π_t g(e_it + s h_it u) c(F(u), G(e_it + s h_it u)) du,   e = y - x'b.

A cross-section has one t. Scaling and the time effect make h, and any parameter of f_u, g and c
may have determinants.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from frontierfit.distributions.convolution import Rule, convolve, convolve_each
from frontierfit.distributions.joint import ErrorDistribution, OneSided
from frontierfit.distributions.rules import Laguerre
from frontierfit.families.closed_form import Density, Rows
from frontierfit.formula import Design
from frontierfit.models.constraints import Constraint
from frontierfit.models.frontier.build import TIME, Choices
from frontierfit.models.frontier.chain import Chain, ChainedEvaluation
from frontierfit.models.frontier.time_effects import TRANSIENT
from frontierfit.models.model import Evaluation, Model
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.models.sample import Sample
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import EXACT, ROUGH, Grids, Precision
from frontierfit.parameters import Array

#: A closed form's arrays stay in the processor's cache with this many rows.
_CHUNK = 5_000
#: There is no inefficiency if on every row u is all but surely below this share of the residuals'
#: standard deviation.
NEGLIGIBLE_U = 1e-4
_HIGH_QUANTILE = Probability.from_score(np.sqrt([3.0]))


@dataclass(eq=False)
class FrontierLikelihood(Model):
    """From coefficients to each row's residual and parameters, and from those to the likelihood."""

    design: Design
    choices: Choices
    parameters: ParameterTable
    sample: Sample
    fixed: Mapping[str, float] = field(default_factory=dict)
    #: What notes call `ols_residuals`.
    ols_name = "least-squares residuals"

    @property
    def distribution(self) -> ErrorDistribution:
        return self.choices.distribution

    @cached_property
    def constraints(self) -> Sequence[Constraint]:
        return self.choices.constraints

    @property
    def unit(self) -> float:
        """One unit of the residuals, in those of the response."""
        return self.parameters["e"].unit

    @property
    def ols_residuals(self) -> Array:
        """The residuals of least squares, in `unit`."""
        return -np.asarray(self.parameters["e"].offset)

    @property
    def lasting(self) -> Array | None:
        """The first row of each firm, if firms keep their u."""
        return None if self.choices.time_effect == TRANSIENT else self.sample.groups.first_rows

    @cached_property
    def varying(self) -> list[str]:
        """The entries, other than the equations, that differ between rows."""
        equations = self.parameters.having(Role.REGRESSION, Role.PROBIT)
        return [e.key for e in self.parameters.entries if not e.constant and e.key not in equations]

    @property
    def rows_are_alike(self) -> bool:
        """Whether each row's likelihood is the same function of its one residual."""
        return self.lasting is None and not self.varying and len(self.distribution.errors) == 1

    @cached_property
    def has_closed_form(self) -> bool:
        """Whether the convolution has one, with its derivatives."""
        form = self.distribution.closed_form(self.lasting)
        return form is not None and form.has_hessian and self.choices.integration is None

    @cached_property
    def has_hessian(self) -> bool:
        return self.has_closed_form

    @property
    def one_sided(self) -> list[OneSided]:
        return [self.distribution.one_sided]

    def values(self, coefficients: Array, residuals: bool = True) -> tuple[dict[str, Any], Chain]:
        """The distribution's values by name, and their derivatives in the entries' indices."""
        values, chain, log_factors = {}, Chain(), []
        for entry in self.parameters.entries:
            key, role = entry.key, entry.role
            if role is Role.REGRESSION and not residuals:
                continue
            index = entry.index(coefficients[self.parameters.slices[key]])
            if role is Role.MULTIPLIER:
                path = self.choices.time_path if key == TIME else None
                log, first, second = path.log_factor(index) if path else (index, 1.0, None)
                log_factors.append(log)
                chain.first.append((key, "sigma_u", first))
                if second is not None:
                    chain.second.append((key, key, "sigma_u", second))
            elif role is Role.SCALE:
                values[key] = np.exp(index)
                chain.first.append((key, key, 1.0))
            elif role is Role.LOCATION:
                scale = f"sigma_{entry.owner}"
                inverse = 1 / values[scale]
                values[key] = ratio = index * inverse
                chain.first += [(key, key, inverse), (scale, key, -ratio)]
                chain.second += [(scale, key, key, -inverse), (scale, scale, key, ratio)]
            else:
                values[key], first = entry.link.value(index), entry.link.slope(index)
                if entry.parameter is not None and not entry.constant:
                    held = np.clip(values[key], *entry.parameter.limits)
                    values[key], first = held, np.where(held == values[key], first, 0.0)
                chain.first.append((key, key, first))
        if log_factors:
            values["sigma_u"] = values["sigma_u"] * np.exp(sum(log_factors))
        return values, chain

    def rows(self, coefficients: Array) -> Rows:
        """The residuals and the parameters that `distribution` describes."""
        return Rows(self.values(coefficients)[0], self.lasting)

    def vanished(self, values: Mapping[str, Any], unit: float = 1.0) -> list[str]:
        """The owners that are 0 on every row. `unit` is the residuals' spread in `values`."""
        return [
            part.owner
            for part in self.one_sided
            if np.max(values[part.scale]) <= 10 * NEGLIGIBLE_U * unit
            and np.max(part.quantile(_HIGH_QUANTILE, values)) < NEGLIGIBLE_U * unit
        ]

    def _rule(self, precision: Precision) -> Rule:
        """The papers' fixed rules are too uneven to explore with."""
        rule = self.choices.integration
        if rule is None or precision is ROUGH:
            return precision
        return replace(rule, unit=self.unit) if isinstance(rule, Laguerre) else rule

    @cached_property
    def _log_units(self) -> float:
        return sum(np.log(self.parameters[each.residual].unit) for each in self.distribution.errors)

    def _by_unit(self, density: Density) -> Array:
        groups = self.sample.groups
        logs = groups.total(density.log) if self.lasting is None else density.log
        return logs - self._log_units * groups.sizes

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        rule = self._rule(precision)
        parts = [
            part._by_unit(convolve(self.distribution, part.rows(coefficients), rule))
            for part in self.chunks
        ]
        return np.concatenate(parts)

    def llfs(self, points: Array, precision: Precision) -> Array:
        distribution = self.distribution
        # The quantiles of u are tabulated for one shape at a time.
        if not self.rows_are_alike or distribution.closed_form(None) or distribution.shapes:
            return super().llfs(points, precision)
        logs = convolve_each(distribution, [self.rows(each) for each in points], precision)
        by_unit = np.array([self._by_unit(Density(each)) for each in logs])
        return by_unit.sum(axis=1) if self.sample.weights is None else by_unit @ self.sample.weights

    def score_obs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        return np.hstack(
            [each.evaluator(precision)(coefficients).score_obs for each in self.chunks]
        )

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        rule, grids = self._rule(precision), Grids()

        def evaluate(coefficients: Array) -> Evaluation:
            values, chain = self.values(coefficients)
            density = convolve(self.distribution, Rows(values, self.lasting), rule, True, grids)
            logs = self._by_unit(density)
            return ChainedEvaluation(self.parameters, self.sample.groups, chain, density, logs)

        return evaluate

    @property
    def chunks(self) -> Sequence[Self]:
        # The integral works in chunks of its own.
        return (
            self._chunks if self.sample.groups.count > 1.5 * _CHUNK and self.has_hessian else [self]
        )

    @cached_property
    def _chunks(self) -> list[Self]:
        groups = self.sample.groups
        count = min(groups.units, round(groups.count / _CHUNK))
        ends = np.linspace(0, groups.units, count + 1).astype(int).tolist()
        return [self.subset(slice(start, end)) for start, end in pairwise(ends)]

    def subset(self, units: Array | slice, weights: Array | None = None) -> Self:
        """The likelihood of some units in the same coefficients, with these weights if given."""
        rows, sample = self.sample.take(units, weights)
        return replace(self, parameters=self.parameters.take(rows), sample=sample)
