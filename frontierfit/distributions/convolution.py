"""The one integral over u behind cross-sections, panels and systems, and its derivatives.

The variable of integration is a = F(u). With the nodes held there, the parameters of u act only
through the noise's argument, and every derivative is a posterior mean over the same nodes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from frontierfit.distributions.error_term import GivenU
from frontierfit.distributions.joint import ErrorDistribution, Rows
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.numerics.interpolation import tabulate
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import (
    CHUNK,
    EXACT,
    FINE,
    ROUGH,
    Batch,
    Precision,
    integrate,
    integrate_across,
    weigh,
)
from frontierfit.parameters import Array

Rule: TypeAlias = Precision | Laguerre | Simulation

_STEP = 2e-7
_MEDIAN = Probability.from_score(np.zeros((1, 1)))
#: A table's least number of cells, and its tolerance in the log density.
_TABLES: dict[Rule, tuple[int, float]] = {ROUGH: (28, 4e-4), FINE: (64, 2e-6), EXACT: (128, 2e-9)}


@dataclass
class Evaluation:
    """Each unit's log density, and its derivatives by row. Those in scales are in their logs."""

    log: Array
    first: dict[str, Array] = field(default_factory=dict)
    #: Where known, the Hessian is `second` within rows plus, for each of `factors`, the outer
    #: product of its sum over the unit's rows.
    second: dict[tuple[str, str], Array] = field(default_factory=dict)
    factors: list[dict[str, Array]] = field(default_factory=list)


class Integrand:
    """The density of the standardised errors given u, for some units at the nodes `a`."""

    def __init__(
        self, distribution: ErrorDistribution, rows: Rows, units: Array, a: Probability
    ) -> None:
        self.distribution, self.a = distribution, a
        self.positions, self.rows = rows.columns(units)
        values = self.rows.values
        self.shapes = {name: self.rows.first(values[name]) for name in distribution.shapes}
        self.t = distribution.inefficiency.quick_quantile(a, *self.shapes.values())
        if self.rows.starts is not None and len(a.score) > 1:
            a = a[self.rows.spread(np.arange(len(units)))]
        self.stretch = distribution.sign * values["sigma_u"] / values["sigma_v"]
        self.shift = self.stretch * self.by_row(self.t)
        errors = [
            values[error_term.residual] / values[error_term.scale]
            for error_term in distribution.error_terms
        ]
        errors[0] = errors[0] + self.shift
        self.conditionals = [
            GivenU(error_term, a, z, values)
            for error_term, z in zip(distribution.error_terms, errors, strict=True)
        ]
        self._join()

    def _join(self) -> None:
        correlations = {
            edge: self.rows.values[name] for name, edge in self.distribution.correlations.items()
        }
        self.joint = self.distribution.structure(self.conditionals, correlations, self.t)
        self.log, self.factor = self.rows.total(self.joint.log), self.joint.factor

    def by_row(self, by_unit: Array) -> Array:
        return by_unit if len(by_unit) == 1 else self.rows.spread(by_unit)

    def derivatives(self, shares: Array) -> dict[str, Array]:
        """The derivatives of the log integral, given each node's share of it."""
        distribution, values, shares = self.distribution, self.rows.values, self.by_row(shares)
        counted, ones = np.abs(shares) > 1e-30, np.ones((shares.shape[1], 1))

        def weighted(change: Array) -> Array:
            # A node that does not count may hold the difference of two infinities.
            return np.where(counted, shares * change, 0)

        def total(by_node: Array) -> Array:
            return by_node @ ones  # much quicker than a sum along short rows

        found = {}
        for place, given in enumerate(self.conditionals):
            error_term = given.error_term
            pull = weighted(self.joint.change_in_error(place, given.moved(_STEP))) / _STEP
            found[error_term.residual] = total(pull) / values[error_term.scale]
            found[error_term.scale] = -1 - total(pull * given.z)
            for name, parameter in (error_term.shapes | error_term.dependence).items():
                step = parameter.step(values[name], 5 * _STEP)
                change = self.joint.change_in_error(place, given.changed(name, step))
                found[name] = total(weighted(change)) / step
            if place == 0:
                found["sigma_u"] = total(pull * self.shift)
                for name in distribution.shapes:
                    found[name] = (
                        total(pull * self.by_row(self._quantile_slope(name))) * self.stretch
                    )
        for name, edge in distribution.correlations.items():
            found[name] = total(weighted(self.joint.change_in_correlation(edge, _STEP))) / _STEP
        return found

    def _quantile_slope(self, name: str) -> Array:
        step = self.distribution.shapes[name].step(self.shapes[name], _STEP)
        shapes = {**self.shapes, name: self.shapes[name] + step}
        return (
            self.distribution.inefficiency.quick_quantile(self.a, *shapes.values()) - self.t
        ) / step


def batches(
    distribution: ErrorDistribution,
    rows: Rows,
    rule: Rule,
    integrand: type[Integrand] = Integrand,
    even: bool = False,
) -> Iterator[Batch[Integrand]]:
    """Integrate over u for every unit. `even` asks for even nodes, which quantiles need."""
    periods = rows.count / rows.units

    def build(units: Array, a: Probability) -> Integrand:
        return integrand(distribution, rows, units, a)

    if not isinstance(rule, Precision):
        count = min(rows.units, int(np.ceil(rows.count * rule.size / CHUNK)))
        for units in np.array_split(np.arange(rows.units), count):
            nodes, log_weights = rule.nodes(distribution, rows.columns(units)[1].values)
            yield weigh(units, nodes, build(units, nodes), log_weights)
    elif periods == 1:
        yield from integrate(
            build, rows.units, rule, _cuts(distribution, rows), distribution.noise.kinked
        )
    elif distribution.noise.kinked and not even:
        yield from integrate_across(build, rows.units, rule, _cuts(distribution, rows), periods)
    else:
        yield from integrate(build, rows.units, rule, cost=periods)


def _cuts(distribution: ErrorDistribution, rows: Rows) -> Callable[[Array], Array]:
    """The normal scores of u at which a row's noise is at its centre, a kink or an end."""

    def cuts(units: Array) -> Array:
        part, error_term = rows.columns(units)[1], distribution.noise
        values, shapes = part.values, [part.values[name] for name in error_term.shapes]
        # A marginal's kink lies at 0 and a copula's at the median, which differ if it is skewed.
        bends = error_term.dependent and error_term.copula.kinked
        places = [error_term.marginal.quantile(_MEDIAN, *shapes) if bends else 0.0]
        places += [0.0] * bool(bends and shapes and error_term.marginal.kinked)
        places += (
            [error_term.marginal.quantile(error_term.marginal.ends, *shapes)]
            if error_term.bounded
            else []
        )
        t = np.hstack([values["sigma_v"] * z - values["e"] for z in places])
        t = t / (distribution.sign * values["sigma_u"])
        inside = (t > 0) & (t < distribution.inefficiency.support[1])
        t = np.where(inside, t, min(1, distribution.inefficiency.support[1] / 2))
        scores = distribution.inefficiency.tails(
            t, *(values[name] for name in distribution.shapes)
        ).score
        scores = np.clip(np.nan_to_num(scores), -30, 1e4)
        if part.starts is None:
            return scores
        longest = np.max(part.sizes)
        return scores[part.starts[:, None] + np.arange(longest) % part.sizes[:, None]].reshape(
            len(units), -1
        )

    return cuts


def through_table(
    function: Callable[[Rows], Array],
    rows: Rows,
    rule: Rule,
    checked: int = 1,
    slack: float = 1,
) -> Array:
    """`function(rows)`, interpolated in e where nothing else varies by row."""
    values = rows.values
    if not rows.differ_only_in_e:
        return function(rows)
    cells, tolerance = _TABLES.get(rule, _TABLES[FINE])
    scale = 3 * values["sigma_v"]
    return tabulate(
        lambda points: function(Rows({**values, "e": scale * np.sinh(points)})),
        np.arcsinh(values["e"] / scale),
        max(cells, int(np.sqrt(rows.count) / 2)),
        slack * tolerance,
        checked,
    )


def convolve(
    distribution: ErrorDistribution, rows: Rows, rule: Rule, derivatives: bool = False
) -> Evaluation:
    """Each unit's log density, by integration."""
    names = list(rows.values) if derivatives else []

    def columns(rows: Rows) -> Array:
        found = np.empty((rows.count, 1 + len(names)))
        for batch in batches(distribution, rows, rule):
            integrand = batch.values
            parts = [
                integrand.by_row(batch.log_integral[:, None]) + np.zeros((integrand.rows.count, 1))
            ]
            if derivatives:
                slopes = integrand.derivatives(batch.shares)
                parts += [slopes[name] for name in names]
            found[integrand.positions] = np.hstack(parts)
        return found

    found = through_table(columns, rows, rule)
    log_scales = sum(
        np.log(rows.values[error_term.scale]) for error_term in distribution.error_terms
    )
    result = Evaluation(rows.first(found[:, 0]) - rows.total(log_scales))
    result.first = dict(zip(names, found.T[1:], strict=True))
    for name in _outside_the_integral(distribution, rows, rule) if derivatives else ():
        value, is_scale = rows.values[name], name in ("sigma_u", "sigma_v")
        step = (
            5 * _STEP * rows.values["sigma_v"]
            if name == "e"
            else distribution.parameters[name].step(value, 5 * _STEP)
        )
        moved = convolve(distribution, Rows({**rows.values, name: value + step}), rule)
        result.first[name] = (moved.log - result.log) / (step / value if is_scale else step)
    return result


def _outside_the_integral(distribution: ErrorDistribution, rows: Rows, rule: Rule) -> list[str]:
    """The values whose derivatives are no means over fixed nodes, and are differenced whole."""
    if distribution.noise.bounded:  # the integral's ends move
        return ["e", "sigma_u", "sigma_v", *distribution.shapes, *distribution.noise.shapes]
    # Laguerre's nodes are fixed in u, so they move in a when the distribution of u changes.
    return ["sigma_u", *distribution.shapes] if isinstance(rule, Laguerre) else []
