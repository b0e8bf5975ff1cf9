"""The log posterior, in coordinates y that have no bounds.

The search's x is unbent. A scale that can be 0 then becomes an angle, arctan(exp(x)), which
gives z. y squeezes z softly into its box.

Under equality constraints a point stands for its projection on them, and its distance from that
is a normal variable of its own.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from frontierfit.estimation.covariance import inflation
from frontierfit.models.maximum import Maximum
from frontierfit.models.predictors import Role
from frontierfit.numerics.box import Box
from frontierfit.numerics.quadrature import Precision
from frontierfit.numerics.special import softplus
from frontierfit.parameters import Array
from frontierfit.progress import tick

if TYPE_CHECKING:
    from frontierfit.estimation.estimate import Estimate

#: The distance from a bound within which y bends away from z.
_SOFT = 0.12
_ROWS_AT_ONCE, _MOST_PROJECTIONS = 200_000, 40
_STEP, _EDGE = 1e-6, 1e-7


def _jacobian(function: Callable[[Array], Array], point: Array) -> Array:
    steps = _STEP * np.eye(len(point))
    return (function(point + steps) - function(point - steps)).T / (2 * _STEP)


class Target:
    def __init__(self, estimate: "Estimate", precision: Precision) -> None:
        self.best, self.model, self.precision = estimate.best, estimate.model, precision
        self.plan, self.space = self.best.plan, self.best.plan.space
        space = self.space
        self.scales = space.at_intercepts(*(e.key for e in space.table.entries if e.can_vanish))
        self.lower = np.where(self.scales, 0, space.lower)
        self.upper = np.where(self.scales, np.pi / 2, space.upper)
        region, unbounded = self.plan.region, np.full(len(space.names), np.inf)
        self._equalities = region.part(region.equal) if region and region.equal.any() else None
        #: The points y that obey the inequalities.
        self.region = Box(-unbounded, unbounded)
        if region and not region.equal.all():
            self.region = replace(
                region.part(~region.equal), lower=-unbounded, upper=unbounded, function=self.params
            )
        if self._equalities:
            self._normals = self._equalities.normals(self.best.x)
            self._back = np.linalg.pinv(self._normals, rcond=1e-8)
        self._evaluate = self.model.evaluator(precision)
        # Under clusters or sampling weights the likelihood is tempered by a typical design effect.
        # It is also read nearer to its maximum, or further, so that its curvature is the
        # sandwich's in every direction (Ribatet, Cooley and Davison 2012).
        self._shrink, self._temper = None, 1.0
        if estimate.has_design_effect and self.best.free.any():
            # A ratio of two scales stays the same when all scales grow. Any other is a size.
            grown = self.best.x + space.at_intercepts(*space.table.having(Role.SCALE))
            self._sizes = self.scales & ~np.isclose(*self._z(np.array([self.best.x, grown])))
            stretch, free = inflation(self.best), np.ix_(self.best.free, self.best.free)
            # A size's likelihood must outweigh its flat prior, so there the least effect serves.
            effects = np.abs(np.linalg.eigvals(stretch[free]))
            typical = effects.min() if self._sizes.any() else np.median(effects)
            stretch[free], self._temper = stretch[free] / typical, typical**-2
            self._top = self._straight(self._z(self.best.x[None])[0])
            inside = self._straight(self._boxed(self.y(self.best.x[None], margin=0.02))[0])
            to_x = _jacobian(lambda points: self._x(self._angles(points)), inside)
            self._shrink = np.linalg.solve(to_x, np.linalg.solve(stretch, to_x))

    def _straight(self, z: Array) -> Array:
        """With sizes in place of their angles. Shrinking an angle would give an infinite size a
        finite likelihood, and the flat prior would then put all the mass there.
        """
        return np.where(self._sizes, np.tan(np.minimum(z, np.pi / 2 - _EDGE)), z)

    def _angles(self, straight: Array) -> Array:
        return np.where(self._sizes, np.arctan(np.abs(straight)), straight)

    def _z(self, x: Array) -> Array:
        unbent = self.space.unbend(x, 1)
        return np.where(self.scales, np.arctan(np.exp(unbent)), unbent)

    def _x(self, z: Array) -> Array:
        z = np.clip(z, self.lower + _EDGE, self.upper - _EDGE)
        return self.space.clip(self.space.unbend(np.where(self.scales, np.log(np.tan(z)), z), -1))

    def _boxed(self, y: Array) -> Array:
        return y + _SOFT * (softplus((self.lower - y) / _SOFT) - softplus((y - self.upper) / _SOFT))

    def x(self, y: Array) -> Array:
        """For rows of points."""
        return self._x(self._boxed(y))

    def y(self, x: Array, margin: float = 1e-9) -> Array:
        """The inverse of `x`, for points that are kept `margin` inside the box."""
        margin = np.minimum(margin, (self.upper - self.lower) / 4)
        z = np.clip(self._z(x), self.lower + margin, self.upper - margin)
        below, above = (np.log(-np.expm1(-gap / _SOFT)) for gap in (z - self.lower, self.upper - z))
        return z + _SOFT * (below - above)

    def jacobian(self, y: Array) -> Array:
        """Of x in y, at one point."""
        return _jacobian(self.x, y)

    def _projected(self, x: Array) -> Array:
        """Rows of coordinates, moved onto the equalities. NaN where that fails."""
        if self._equalities is None:
            return x
        for _ in range(_MOST_PROJECTIONS):
            slack = self._equalities.slack(x)
            if (is_near := ~(np.abs(slack).max(axis=1) > 1e-11)).all():
                return x
            x = self.space.clip(x - slack @ self._back.T)
        return np.where(is_near[:, None], x, np.nan)

    def curvature(self, found: Maximum) -> Array:
        """Minus the Hessian in x, without the prior's."""
        if self._equalities is None:
            return found.curvature
        across = self._back @ self._normals
        along = np.eye(len(across)) - across
        return along @ found.curvature @ along + self.model.sample.groups.count * across

    def _read_at(self, y: Array) -> Array:
        """The coefficients at which the likelihood is read."""
        z = self._boxed(y)
        if self._shrink is not None:
            z = self._angles(self._top + (self._straight(z) - self._top) @ self._shrink.T)
        return self.space.all_coefficients(self._projected(self._x(z)))

    def log_prior(self, y: Array) -> Array:
        """With the Jacobian of x in y."""
        z, inside = self._boxed(y), (y - self.lower) / _SOFT
        squeeze = special.log_expit(inside) + special.log_expit((self.upper - y) / _SOFT)
        angles = np.where(self.scales, np.log(np.maximum(np.sin(2 * z), 2 * _EDGE)), 0)
        on = self._projected(x := self._x(z))
        distances = self.model.sample.groups.count * (x - on) ** 2 / 2
        return (self.plan.log_priors(on) + squeeze - angles - distances).sum(axis=1)

    def log_density(self, points: Array) -> Array:
        coefficients, logs = self._read_at(points), self.log_prior(points)
        usable = np.flatnonzero(np.isfinite(coefficients).all(axis=1) & np.isfinite(logs))
        found = np.full(len(points), -np.inf)
        at_once = int(np.clip(_ROWS_AT_ONCE / self.model.sample.groups.count, 1, 40))
        for start in range(0, len(usable), at_once):
            part = usable[start : start + at_once]
            tick(len(part))
            llfs = self.model.llfs(coefficients[part], self.precision)
            found[part] = self._temper * llfs + logs[part]
        return np.where(np.isfinite(found), found, -np.inf)

    def gradient(self, y: Array) -> tuple[float, Array]:
        """The log density, and its gradient."""
        tick()
        points = np.vstack([y, y + _STEP * np.eye(len(y))])
        stencil, priors = self._read_at(points), self.log_prior(points)
        if not np.isfinite(stencil.sum() + priors.sum()):
            return -np.inf, 0 * y
        found, weights = self._evaluate(stencil[0]), self.model.sample.weights
        llf = found.loglikeobs.sum() if weights is None else found.loglikeobs @ weights
        change = self._temper * (stencil[1:] - stencil[0]) @ found.gradient(weights)
        return float(self._temper * llf + priors[0]), (change + priors[1:] - priors[0]) / _STEP

    def admits(self, y: Array) -> bool:
        """Whether the point is degenerate in no way that the estimate is not."""
        x = self._projected(self.x(y[None]))[0]
        if not self.plan.may_be_degenerate(x):
            return True
        faults = Maximum(self.plan, x, np.nan, self.best.curvature).degenerate
        return set(faults) <= set(self.best.degenerate)

    def params(self, points: Array) -> Array:
        table, held = self.model.parameters, self.model.fixed
        params = self.space.params(self._projected(self.x(points)))
        params[:, [table.names.index(name) for name in held]] = list(held.values())
        return params
