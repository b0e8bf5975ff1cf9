"""The likelihood of y = x'b + v - s u, with s = 1 for production and -1 for cost:

    L_i = ∫ f_u(u) Π_t g(e_it + s h_it u) c(F(u), G(e_it + s h_it u)) du,   e = y - x'b.

A cross-section has one t. Scaling and the time effect make h, and any parameter of f_u, g and c
may have determinants. Pieces change the integral, or add terms of their own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np

from frontierfit.distributions.convolution import Rule, convolve_each
from frontierfit.distributions.integral import Integral
from frontierfit.distributions.joint import ErrorDistribution, OneSided
from frontierfit.distributions.rules import Laguerre
from frontierfit.families.closed_form import Rows
from frontierfit.formula import Design
from frontierfit.models.constraints import Constraint
from frontierfit.models.frontier.build import TIME, Choices
from frontierfit.models.frontier.chain import Chain, ChainedEvaluation, WithTerms
from frontierfit.models.frontier.piece import Piece, Term
from frontierfit.models.frontier.time_effects import TRANSIENT
from frontierfit.models.likelihood import Evaluation, Feature
from frontierfit.models.model import Model
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.models.sample import Sample
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import EXACT, ROUGH, Grids, Precision
from frontierfit.parameters import Array, Numbers

#: A closed form's arrays stay in the processor's cache with this many rows.
_CHUNK = 5_000
#: There is no inefficiency if on every row u is all but surely below this share of the residuals'
#: standard deviation.
NEGLIGIBLE_U = 1e-4
_HIGH_QUANTILE = Probability.from_score(np.sqrt([3.0]))
P = TypeVar("P", bound=Piece)


@dataclass(eq=False)
class FrontierLikelihood(Model):
    """From coefficients to each row's residual and parameters, and from those to the likelihood."""

    design: Design
    choices: Choices
    parameters: ParameterTable
    sample: Sample
    fixed: Mapping[str, float] = field(default_factory=dict)

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.choices.pieces

    def piece(self, kind: type[P]) -> P | None:
        return next((piece for piece in self.pieces if isinstance(piece, kind)), None)

    @cached_property
    def integral(self) -> Integral:
        return self.integral_of(self.distribution)

    def integral_of(self, distribution: ErrorDistribution) -> Integral:
        integral = Integral(distribution, lasts=self.lasting is not None)
        for piece in self.pieces:
            integral = piece.integral(integral)
        return integral

    @cached_property
    def _terms(self) -> list[tuple[slice, Term]]:
        """The pieces' own terms, each with the coefficients that it depends on."""
        terms = (item for piece in self.pieces for item in piece.terms(self).items())
        return [(self.parameters.slices[key], term) for key, term in terms]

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

    @cached_property
    def ols_residuals(self) -> Array:
        """The residuals of least squares, in `unit`. Beside a firm effect they are within firms."""
        residuals = -np.asarray(self.parameters["e"].offset)
        for piece in self.pieces:
            residuals = piece.ols_residuals(self, residuals)
        return residuals

    @property
    def has_fixed_effects(self) -> bool:
        return self.integral.absorbed > 0

    @property
    def lasting(self) -> Array | None:
        """The first row of each firm, if firms keep their u."""
        return None if self.choices.time_effect == TRANSIENT else self.scored.groups.first_rows

    @cached_property
    def varying(self) -> list[str]:
        """The entries, other than the equations, that differ between rows."""
        equations = self.parameters.having(Role.REGRESSION, Role.PROBIT)
        return [e.key for e in self.parameters.entries if not e.constant and e.key not in equations]

    @property
    def rows_are_alike(self) -> bool:
        """Whether each row's likelihood is the same function of its one residual."""
        return self.lasting is None and not self.varying and not self.pieces

    @cached_property
    def has_closed_form(self) -> bool:
        """Whether the convolution has one, with its derivatives."""
        form = self.distribution.closed_form(self.lasting)
        return form is not None and form.has_hessian and self.choices.integration is None

    @cached_property
    def has_hessian(self) -> bool:
        return self.has_closed_form and not self.pieces

    @property
    def one_sided(self) -> list[OneSided]:
        return [self.distribution.one_sided, *(u for piece in self.pieces for u in piece.one_sided)]

    @cached_property
    def scales(self) -> dict[str, Feature]:
        """Those that may be 0, each with the feature that then vanishes."""
        scales: dict[str, Feature] = {"sigma_u": "inefficiency"}
        for piece in self.pieces:
            scales |= piece.scales(self)
        return scales

    def is_free(self, keys: Iterable[str]) -> bool:
        """Whether these entries have parameters, and none is held."""
        names = [name for key in keys for name in self.parameters[key].names]
        return bool(names) and not self.fixed.keys() & names

    def values(self, coefficients: Array, residuals: bool = True) -> tuple[dict[str, Any], Chain]:
        """The distribution's values by name, and their derivatives in the entries' indices."""
        values, chain, log_factors = {}, Chain(), []
        for entry in self.parameters.entries:
            key, role = entry.key, entry.role
            if role is Role.REGRESSION and not residuals:
                continue
            if role is Role.PROBIT and key not in self.distribution.parameters:
                continue  # the noise is independent of the selection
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
        return self.integral.composed_errors(self.by_firm(self.values(coefficients)[0]))

    def by_firm(self, values: Mapping[str, Any]) -> Rows:
        return Rows(values, self.scored.groups.first_rows)

    def vanished(self, values: Mapping[str, Any], unit: float = 1.0) -> list[str]:
        """The owners that are 0 on every row. `unit` is the residuals' spread in `values`."""
        parts, owners = {part.scale: part for part in self.one_sided}, []
        for key in self.scales:
            size = np.max(values[key])
            if key in parts and size <= 10 * NEGLIGIBLE_U * unit:
                size = np.max(parts[key].quantile(_HIGH_QUANTILE, values))
            if size < NEGLIGIBLE_U * unit:
                owners.append(self.parameters[key].owner)
        return owners

    def _rule(self, precision: Precision) -> Rule:
        """The papers' fixed rules are too uneven to explore with."""
        rule = self.choices.integration
        if rule is None or precision is ROUGH:
            return precision
        return replace(rule, unit=self.unit) if isinstance(rule, Laguerre) else rule

    @cached_property
    def _log_units(self) -> Numbers:
        """For each unit, the log Jacobian of its residuals' units."""
        units = [self.parameters[error.residual].unit for error in self.distribution.errors]
        return np.log(units).sum() * (self.scored.groups.sizes - self.integral.absorbed)

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        rule, parts = self._rule(precision), []
        for chunk in self.chunks:
            rows = chunk.by_firm(chunk.values(coefficients)[0])
            parts.append(self.integral.density(rows, rule).log - chunk._log_units)
        logs = self.sample.expanded(np.concatenate(parts))
        return sum((term(coefficients[part])[0] for part, term in self._terms), logs)

    def llfs(self, points: Array, precision: Precision) -> Array:
        distribution = self.distribution
        # The quantiles of u are tabulated for one shape at a time.
        if not self.rows_are_alike or distribution.closed_form(None) or distribution.shapes:
            return super().llfs(points, precision)
        logs = convolve_each(distribution, [self.rows(each) for each in points], precision)
        by_unit = self.scored.groups.total(np.array(logs), axis=1) - self._log_units
        return by_unit.sum(axis=1) if self.scored.weights is None else by_unit @ self.scored.weights

    def score_obs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        return np.hstack(
            [each.evaluator(precision)(coefficients).score_obs for each in self.chunks]
        )

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        rule, grids = self._rule(precision), Grids()

        def evaluate(coefficients: Array) -> Evaluation:
            values, chain = self.values(coefficients)
            density = self.integral.density(self.by_firm(values), rule, True, grids)
            logs = density.log - self._log_units
            errors = ChainedEvaluation(self.parameters, self.scored.groups, chain, density, logs)
            terms = [(part, *term(coefficients[part])) for part, term in self._terms]
            return WithTerms(errors, self.sample, terms) if terms else errors

        return evaluate

    @property
    def chunks(self) -> Sequence[Self]:
        # The integral works in chunks of its own.
        return (
            self._chunks if self.scored.groups.count > 1.5 * _CHUNK and self.has_hessian else [self]
        )

    @cached_property
    def _chunks(self) -> list[Self]:
        groups = self.scored.groups
        count = min(groups.units, round(groups.count / _CHUNK))
        ends = np.linspace(0, groups.units, count + 1).astype(int).tolist()
        return [self.subset(slice(start, end)) for start, end in pairwise(ends)]

    def subset(self, units: Array | slice, weights: Array | None = None) -> Self:
        """The likelihood of some units in the same coefficients, with these weights if given."""
        rows, sample = self.sample.take(units, weights)
        table = self.parameters.take(self.sample.among_scored(rows))
        return replace(self, parameters=table, sample=sample)
