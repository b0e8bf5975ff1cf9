"""A climb to a local maximum in a box or a part of one, by Newton's or quasi-Newton steps.

SciPy's bounded optimisers can neither start from a known curvature nor use an exact one, and
likelihoods offer both.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

import numpy as np

from frontierfit.numerics.box import Box
from frontierfit.parameters import Array

#: A predicted gain above this is far from the top.
_FAR = 0.05
_PATIENCE = 8
#: A step shorter than this ends about where the quadratic model says.
_SHORT = 0.15


#: A climb stalls where it gains no more without a zero slope: on a kink, or in rounding error.
Ending = Literal["top", "stalled", "rising"]


@dataclass
class Derivatives:
    """A function at one point. `curvature` is minus the Hessian, or a stand-in unless `exact`."""

    value: float
    gradient: Array
    curvature: Array | None = None
    exact: bool = False


@dataclass
class Summit:
    """Where a climb ended."""

    x: Array
    value: float
    curvature: Array
    ending: Ending


class Objective(Protocol):
    def __call__(self, x: Array, curvature: bool) -> Derivatives:
        """The function at `x`. `curvature` asks for a stand-in where there is no exact one."""


def climb(
    objective: Objective,
    start: Array,
    region: Box,
    tolerance: float,
    steps: int = 200,
    curvature: Array | None = None,
    abandon: Callable[[Array, float], bool] | None = None,
) -> Summit | None:
    """Climb until the predicted gain is below `tolerance`.

    Coordinates should be scaled so that a step of 1 is large. Returns None if the region is empty,
    if the function is not finite at the start, or once `abandon(x, value)` is true.
    """
    x, guided = region.nearest(start), curvature is not None
    if x is None or not _finite(here := objective(x, not guided)):
        return None
    # Asked for a curvature, the objective gives one.
    matrix: Array = here.curvature if not guided or here.exact else curvature  # type: ignore[assignment]
    radius, fresh, values = 1.0, True, [here.value]
    ending: Ending = "rising"
    for _ in range(steps):
        step = region.step(x, here.gradient, matrix)
        gain = float(0.5 * here.gradient @ step)
        length = np.abs(step).max(initial=0)
        # A true Newton step misses the top by about its square, so the last needs no check.
        if here.exact and length * length < 100 * tolerance and gain < _FAR:
            top = region.nearest(x + step)
            return Summit(x if top is None else top, here.value + gain, matrix, "top")
        if gain < tolerance:
            ending = "top"
            break
        if abandon is not None and length < _SHORT and abandon(x + step, here.value + gain):
            return None
        if length > radius:
            step = _damped_step(region, x, here.gradient, matrix, radius)
        # Far from the top the curvature changes faster than secants can follow it.
        renew = not guided and gain > _FAR
        found = _line_search(partial(objective, curvature=renew), x, here, step, region, tolerance)
        if found is None:
            if fresh:
                ending = "top" if gain < max(100 * tolerance, 1e-3) else "stalled"
                break
            here, fresh = objective(x, True), True
            if not _finite(here):  # a unit is all but impossible, and its score's square overflows
                ending = "stalled"
                break
            matrix = here.curvature  # type: ignore[assignment]
            continue
        moved, there, fraction = found
        length = np.abs(moved - x).max()
        # A coordinate on its way to infinity may stride in proportion to how far it has come.
        most = max(3.0, abs(x[np.abs(step).argmax()]) / 3)
        radius = min(max(radius, 2 * length), most) if fraction >= 1 else max(length, radius / 3)
        # A stand-in that made the step far too short, as an outlier's score does, is given up.
        guided = guided or fraction > 1
        if there.curvature is not None:
            matrix = there.curvature
        if not there.exact:
            matrix = _update(matrix, moved - x, here.gradient - there.gradient)
        fresh = there.exact
        x, here = moved, there
        if abandon is not None and abandon(x, here.value):
            return None
        values.append(here.value)
        if len(values) > _PATIENCE and here.value - values[-_PATIENCE] < 50 * tolerance:
            ending = "stalled"
            break
    return Summit(x, here.value, matrix, ending)


def _finite(slope: Derivatives) -> bool:
    total = slope.value + slope.gradient.sum()
    return math.isfinite(total if slope.curvature is None else total + slope.curvature.sum())


def _line_search(
    objective: Callable[[Array], Derivatives],
    x: Array,
    here: Derivatives,
    step: Array,
    region: Box,
    least: float,
) -> tuple[Array, Derivatives, float] | None:
    """Find a multiple of the step that gains. None if what is left to gain is below `least`."""
    rate, fraction, best = here.gradient @ step, 1.0, None
    for _ in range(10):
        moved = region.nearest(x + fraction * step)
        there = Derivatives(-np.inf, step) if moved is None else objective(moved)
        gained = there.value - here.value if _finite(there) else -np.inf
        if best is not None and gained <= best[1].value - here.value:
            break
        if moved is not None and gained > 1e-4 * fraction * rate:
            best = moved, there, fraction
            if (
                fraction < 1
                or gained < 0.93 * fraction * rate
                or fraction * np.abs(step).max() > 0.2
            ):
                break
            fraction *= 5
        else:
            fraction *= min(max(0.5 * fraction * rate / (fraction * rate - gained), 0.1), 0.5)
            if not fraction * rate > least:
                break
    return best


def _damped_step(region: Box, x: Array, gradient: Array, curvature: Array, radius: float) -> Array:
    """A Levenberg step no longer than `radius`: it shortens the flat directions first."""
    damping = 1e-4 * np.abs(gradient).max() / radius
    while True:
        step = region.step(x, gradient, curvature + damping * np.eye(len(gradient)))
        length = np.abs(step).max()
        if not length > 2 * radius:
            return step * min(1, radius / max(length, 1e-300))
        damping *= 8


def _update(curvature: Array, step: Array, fall: Array) -> Array:
    """Powell's damped BFGS update, which keeps the matrix positive definite."""
    expected = curvature @ step
    bend, seen = step @ expected, step @ fall
    if not bend > 0:
        return curvature
    if seen < 0.2 * bend:
        share = 0.8 * bend / (bend - seen)
        fall, seen = share * fall + (1 - share) * expected, 0.2 * bend
    updated = curvature + fall[:, None] * (fall / seen) - expected[:, None] * (expected / bend)
    return updated if math.isfinite(updated.sum()) else curvature
