"""The integrand Π g(e + s u) c(a, G(e + s u)) at nodes in a = F(u), and its derivatives.

With the nodes held in a, the parameters of u act only through the noise's argument, and every
derivative of the log integral is a posterior mean over the same nodes.
"""

from collections.abc import Callable

import numpy as np

from frontierfit.distributions.error_term import GivenU
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array

STEP = 2e-7


class Integrand:
    """The density of the standardised errors given u, for some units at the nodes `a`."""

    def __init__(
        self, distribution: ErrorDistribution, rows: Rows, units: Array, a: Probability
    ) -> None:
        self.distribution, self.a = distribution, a
        self.positions, self.rows = rows.columns(units)
        values, errors = self.rows.values, distribution.errors
        self.shapes = {name: self.rows.first(values[name]) for name in distribution.shapes}
        self.t = distribution.inefficiency.quick_quantile(a, *self.shapes.values())
        if self.rows.first_rows is not None and len(a.score) > 1:
            a = a[self.rows.repeat(np.arange(len(units)))]
        self.stretch = distribution.sign * values["sigma_u"] / values["sigma_v"]
        self.shift = self.stretch * self.by_row(self.t)
        z = [values[error.residual] / values[error.scale] for error in errors]
        z[0] = z[0] + self.shift
        self.conditionals = [
            GivenU(each, a, at, values) for each, at in zip(errors, z, strict=True)
        ]
        self._join()

    def _join(self) -> None:
        edges = self.distribution.correlations
        correlations = {edge: self.rows.values[name] for name, edge in edges.items()}
        t = self.by_row(self.t)
        self.joint = self.distribution.structure(self.conditionals, correlations, t)
        self.log, self.factor = self.rows.total(self.joint.log), self.joint.factor
        if self.factor is not None and self.rows.first_rows is not None:
            self.factor = np.multiply.reduceat(self.factor, self.rows.first_rows)

    def by_row(self, by_unit: Array) -> Array:
        return by_unit if len(by_unit) == 1 else self.rows.repeat(by_unit)

    def derivatives(self, shares: Array) -> dict[str, Array]:
        """The derivatives of the log integral, given each node's share of it."""
        shares = self.by_row(shares)
        return self.means(
            lambda by_node: np.einsum("ij,ij->i", shares, by_node)[:, None], np.abs(shares) > 1e-30
        )

    def means(self, mean: Callable[[Array], Array], counted: Array) -> dict[str, Array]:
        """`derivatives`, from a posterior `mean` over the nodes, of which some are `counted`."""

        def finite(change: Array) -> Array:
            # A node that does not count may hold the difference of two infinities.
            is_plain = change.shape == counted.shape and np.isfinite(change.sum())
            return change if is_plain else np.where(counted, change, 0)

        found, values = {}, self.rows.values
        for place, given in enumerate(self.conditionals):
            error = given.error
            pull = finite(self.joint.change_in_error(place, given.moved(STEP)))
            found[error.residual] = mean(pull) / (STEP * values[error.scale])
            found[error.scale] = -1 - mean(pull * given.z) / STEP
            for name, parameter in (error.shapes | error.dependence | error.selecting).items():
                step = parameter.step(values[name], 5 * STEP)
                change = self.joint.change_in_error(place, given.changed(name, step))
                found[name] = mean(finite(change)) / step
            if place == 0:
                found["sigma_u"] = mean(pull * self.shift) / STEP
                for name in self.shapes:
                    change = pull * self.by_row(self._t_change(name))
                    found[name] = mean(change) * (self.stretch / STEP)
        for name, edge in self.distribution.correlations.items():
            found[name] = mean(finite(self.joint.change_in_correlation(edge, STEP))) / STEP
        return found

    def _t_change(self, name: str) -> Array:
        """The derivative of u / sigma_u in one of its shapes."""
        step = self.distribution.shapes[name].step(self.shapes[name], STEP)
        shapes = {**self.shapes, name: self.shapes[name] + step}
        moved = self.distribution.inefficiency.quick_quantile(self.a, *shapes.values())
        return (moved - self.t) / step
