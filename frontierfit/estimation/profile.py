"""The profile likelihood: at each value of one parameter, the likelihood of the fit that holds it.

An interval ends where the signed root, sqrt(2 (llf - profile) / design effect), reaches the normal
quantile. Climbs from one value to the next find that end, and a whole search there confirms it.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from frontierfit.errors import ConvergenceError
from frontierfit.estimation.climber import Climber
from frontierfit.estimation.search import search
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import SearchPlan
from frontierfit.models.predictors import Role
from frontierfit.numerics.quadrature import FINE, ROUGH, Precision
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.estimation.estimate import Estimate

#: An end is found when its root is this near to the quantile: 0.02 points of likelihood at 95%.
_NEAR = 0.01
_MOST_STEPS = 60
#: The longest first step along a bounded parameter's axis. A longer one may leave the ridge.
_FIRST_STEP = 0.7


def following_precision(estimate: "Estimate") -> tuple[Precision, float]:
    """The cheapest precision that is good enough near the estimate, and its likelihood there."""
    rough = estimate.model.llf(estimate.best.coefficients, ROUGH)
    is_good = abs(rough - estimate.llf) < 0.05 and not estimate.best.plan.subsample()
    return (ROUGH, rough) if is_good else (FINE, estimate.llf)


@dataclass(frozen=True)
class _Point:
    """On the profile: a position on the parameter's axis, its root, and where to climb on from."""

    position: float
    root: float
    start: Array
    searched: bool = False


class Profile:
    def __init__(self, estimate: "Estimate", name: str) -> None:
        self.estimate, self.name, table = estimate, name, estimate.model.parameters
        self.entry, self.column = table.by_name[name], table.names.index(name)
        self.axis, self.ends = estimate.best.plan.space.axis(name)
        self.precision, self.top = following_precision(estimate)
        self.design_effect = estimate.design_effects[name]
        #: A standard error along the axis, or a guess at one.
        self.error = estimate.covariance.std_errors[self.column] / self.axis.slope(
            self._position(estimate.best)
        )
        if not np.isfinite(self.error):
            self.error = 0.3

    def _position(self, found: Maximum) -> float:
        return float(np.clip(self.axis.index(found.params[self.column]), *self.ends))

    def _plan(self, position: float) -> SearchPlan:
        return self.estimate.model.restrict(
            fixed={self.name: float(self.axis.value(position))}
        ).plan()

    def _point(self, position: float, found: Maximum, top: float, searched: bool = False) -> _Point:
        root = np.sqrt(2 * max(top - found.llf, 0) / self.design_effect)
        return _Point(
            position, root, found.plan.space.coefficients(found.plan.revived(found)), searched
        )

    def _fit(self, position: float, near: Array) -> Maximum | None:
        try:
            return search(self._plan(position).anchored(near))[0]
        except ConvergenceError:
            return None

    def _searched(self, position: float, near: Array) -> _Point:
        found = self._fit(position, near)
        if found is None:
            return _Point(position, np.inf, near, True)
        return self._point(position, found, self.estimate.llf, True)

    def _followed(self, position: float, near: Array) -> _Point:
        """By one climb, unless that ends at a point that the fit would pass over."""
        plan = self._plan(position)
        found = Climber(plan, self.precision).climb(plan.space.locate(near))
        if found is None or not set(found.degenerate) <= set(self.estimate.best.degenerate):
            return self._searched(position, near)
        return self._point(position, found, self.top)

    def _outermost(self, side: int, target: float) -> _Point:
        """The furthest of the known maxima that the test does not reject."""
        estimate = self.estimate
        for each in sorted(estimate.maxima, key=lambda each: -side * self._position(each)):
            point = self._point(self._position(each), each, estimate.llf)
            if each is estimate.best:
                return point
            if abs(each.llf - estimate.llf) < self.design_effect * target**2 / 2:
                point = self._searched(point.position, point.start) if each.degenerate else point
                if point.root < target:
                    return point
        raise AssertionError("The estimate is among the maxima.")

    def end(self, side: int, target: float) -> float:
        """The furthest value, below (-1) or above (1), whose root is `target`."""
        inside, outside = self._outermost(side, target), None
        step = (target - inside.root) * self.error
        step = min(step, _FIRST_STEP) if self.entry.constant else step
        for count in range(_MOST_STEPS):
            if outside is None and side * (self.ends[int(side > 0)] - inside.position) < 1e-9:
                break
            if outside is None:
                position = float(np.clip(inside.position + side * step, *self.ends))
            else:  # false position, with a bisection now and then in case the profile jumps
                share = (target - inside.root) / (outside.root - inside.root)
                share = np.clip(share, 0.02, 0.98) if count % 4 < 3 and share > 0 else 0.5
                position = inside.position + share * (outside.position - inside.position)
            point = self._followed(position, inside.start)
            if outside and abs(outside.position - inside.position) < _NEAR * min(self.error, 1):
                point, jumps = outside, True
            else:
                jumps = False
            if jumps or abs(point.root - target) < _NEAR:
                whole = point if point.searched else self._searched(point.position, inside.start)
                if whole.root > target - _NEAR:
                    return self._corrected(inside, point, target, jumps)
                # Another branch is higher here, so what lay outside on this one may not.
                step = max(step * 0.5, _NEAR * self.error)
                inside, outside = replace(whole, searched=False), None
            elif point.root < target:
                step *= np.clip(
                    1.1 * (target - point.root) / max(point.root - inside.root, 1e-9), 0.1, 2
                )
                inside = point
            else:
                outside = point
        if outside is not None:
            return float(self.axis.value(outside.position))
        parameter = self.entry.parameter if self.entry.constant else None
        return (parameter.lower, parameter.upper)[side > 0] if parameter else side * np.inf

    def _corrected(self, inside: _Point, point: _Point, target: float, jumps: bool) -> float:
        """The value at `point`, after a last step along the secant if that is well defined."""
        # Where no fit exists, the value breaks a constraint.
        rise, position = (
            point.root - inside.root,
            (inside if np.isinf(point.root) else point).position,
        )
        if not jumps and rise > 10 * _NEAR:
            position += (target - point.root) * (point.position - inside.position) / rise
        return float(self.axis.value(np.clip(position, *self.ends)))

    def interval(self, level: float) -> tuple[float, float]:
        target = special.ndtri((1 + level) / 2)
        return self.end(-1, target), self.end(1, target)

    def curve(self, points: int) -> tuple[Array, Array]:
        """Values across the 99% interval, and the log-likelihood of the fit that holds each."""
        best = self.estimate.best
        centre, reach = self._position(best), 30 * max(self.error, 0.1)
        low, high = np.clip(self.axis.index(np.array(self.interval(0.99))), *self.ends)
        if self.entry.role is Role.SCALE and self.entry.constant:  # evenly in the scale itself
            positions = np.log(np.linspace(np.exp(low), np.exp(high), points))
        else:
            positions = np.linspace(max(low, centre - reach), min(high, centre + reach), points)
        fits = (self._fit(position, best.coefficients) for position in positions)
        return self.axis.value(positions), np.array(
            [each.llf if each else -np.inf for each in fits]
        )
