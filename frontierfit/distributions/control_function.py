"""A system whose equations' errors w are normal and independent of u. Then v = η'w + v*, and

    L_i = Π_t φ(w_it) times any frontier's likelihood in e - η'w, with the noise v*.

Under fixed effects each equation has its own, which leaves the deviations of w from its mean.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from frontierfit.distributions.convolution import Rule
from frontierfit.distributions.integral import Integral, Posteriors
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.posterior import Query
from frontierfit.distributions.structures import VineStructure
from frontierfit.families.closed_form import Density, Rows
from frontierfit.families.noises import Normal
from frontierfit.numerics.quadrature import Grids
from frontierfit.numerics.special import LOG_SQRT_2PI
from frontierfit.parameters import Array

#: f(x + ih) has h f'(x) for its imaginary part, with no difference to lose digits in.
_COMPLEX_STEP = 1e-30


def has_control_function(distribution: ErrorDistribution) -> bool:
    noise, *others = distribution.errors
    must_be_normal = [noise, *others] if distribution.correlated_noise else others
    return (
        bool(others)
        and distribution.structure is VineStructure
        and not any(error.dependent for error in distribution.errors)
        and all(type(error.marginal) is Normal for error in must_be_normal)
    )


class _GivenW(NamedTuple):
    """By row: the log density of w in its scales, and the mean and deviation of v in sigma_v."""

    log: Any
    mean: Any
    deviation: Any


@dataclass(frozen=True)
class ControlFunction(Integral):
    #: The system's integral without this short cut.
    general: Integral

    @cached_property
    def _frontier(self) -> Integral:
        return self.general.of(self.distribution.without_equations())

    @property
    def absorbed(self) -> int:
        return self.general.absorbed

    def _within(self, rows: Rows, by_row: Array) -> Array:
        return rows.within(by_row) if self.absorbed else by_row

    def _standardised(self, rows: Rows) -> dict[str, Any]:
        """Each w over its scale, and the partial correlations."""
        values = rows.values
        errors = {
            error.residual: self._within(rows, values[error.residual]) / values[error.scale]
            for error in self.distribution.errors[1:]
        }
        return errors | {name: values[name] for name in self.distribution.correlations}

    def _given_w(self, standardised: Mapping[str, Any], counted: Any) -> _GivenW:
        """`counted` is the share of an observation that each row stands for."""
        errors = self.distribution.errors
        innovations = {j: standardised[errors[j].residual] for j in range(1, len(errors))}
        log, mean, deviation = 0.0, 0.0, 1.0
        for name, (i, j) in self.distribution.correlations.items():
            rho = standardised[name]
            rest = np.sqrt(1 - rho * rho)
            if j == 0:
                mean = mean + deviation * rho * innovations[i]
                deviation = deviation * rest
            else:
                innovations[j] = (innovations[j] - rho * innovations[i]) / rest
                log = log - counted * np.log(rest)
        for innovation in innovations.values():
            log = log - innovation * innovation / 2 - counted * LOG_SQRT_2PI
        return _GivenW(log, mean, deviation)

    def _controlled(self, rows: Rows, given: _GivenW | None = None) -> Rows:
        given = given or self._given_w(self._standardised(rows), 1.0)
        e, sigma_v = rows.values["e"], rows.values["sigma_v"]
        controlled = {"e": e - sigma_v * given.mean, "sigma_v": sigma_v * given.deviation}
        return self.distribution.of_residual(rows)[1].changed(controlled)

    def composed_errors(self, rows: Rows) -> Rows:
        keys = (error.residual for error in self.distribution.errors[1:])
        within = {key: self._within(rows, rows.values[key]) for key in keys}
        return self.general.composed_errors(rows.changed(within))

    def density(
        self, rows: Rows, rule: Rule, derivatives: bool = False, grids: Grids | None = None
    ) -> Density:
        values, equations = rows.values, self.distribution.errors[1:]
        counted = 1 - rows.repeat(1 / np.asarray(rows.sizes)) if self.absorbed else 1.0
        standardised = self._standardised(rows)
        given = self._given_w(standardised, counted)
        frontier = self._frontier.density(self._controlled(rows, given), rule, derivatives, grids)
        log_scales = sum(np.log(values[error.scale]) for error in equations)
        log = frontier.log + rows.total(given.log - counted * log_scales)
        log = log - self.absorbed * len(equations) * np.log(rows.sizes) / 2
        if not derivatives:
            return Density(log)

        first = dict(frontier.first)
        in_mean = -values["sigma_v"] * first["e"]
        in_deviation = first["sigma_v"] / given.deviation
        for name, value in standardised.items():
            moved = self._given_w(standardised | {name: value + 1j * _COMPLEX_STEP}, counted)
            change = moved.log + in_mean * moved.mean + in_deviation * moved.deviation
            first[name] = np.imag(change) / _COMPLEX_STEP
        first["sigma_v"] = first["sigma_v"] + in_mean * given.mean
        for error in equations:
            slope = first[error.residual]
            first[error.scale] = -counted - slope * standardised[error.residual]
            first[error.residual] = self._within(rows, slope) / values[error.scale]
        return Density(log, first)

    def posteriors(self, rows: Rows, query: Query) -> Posteriors:
        if query.method == "kernel":
            return self.general.posteriors(rows, query)
        return self._frontier.posteriors(self._controlled(rows), query)

    def draw_u(self, rows: Rows, generator: np.random.Generator, count: int) -> Array:
        return self._frontier.draw_u(self._controlled(rows), generator, count)

    def draw_errors(self, rows: Rows, generator: np.random.Generator) -> dict[str, Array]:
        return self.general.draw_errors(rows, generator)
