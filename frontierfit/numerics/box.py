"""Bounds on each coordinate, and Newton's step within them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from frontierfit.parameters import Array


@dataclass(frozen=True, eq=False)
class Box:
    lower: Array
    upper: Array

    def nearest(self, x: Array) -> Array | None:
        """The nearest point that is allowed, if there is any."""
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def allows(self, points: Array) -> Array:
        """For each row of points, whether it obeys what there is besides the bounds."""
        return np.ones(len(points), dtype=bool)

    def flat_walls(self, x: Array, root: Array) -> tuple[Array, Array]:
        """A and b of the nearest of those limits that are linear, A x >= b, in `root`'s metric."""
        return np.zeros((0, len(x))), np.zeros(0)

    def step(self, x: Array, gradient: Array, curvature: Array) -> Array:
        """The best allowed step from `x` on a quadratic model."""
        return _newton_step(gradient, curvature, self.lower - x, self.upper - x)


def _newton_step(gradient: Array, curvature: Array, below: Array, above: Array) -> Array:
    """The quadratic model's best step between `below` and `above`, fixing one bound at a time."""
    free = np.where(gradient > 0, above, -below) > 1e-12
    step = np.zeros(len(gradient))
    for count in range(np.count_nonzero(free), 0, -1):
        if count == len(step):
            change = _solve(curvature, gradient)
        else:
            change = np.zeros(len(step))
            change[free] = _solve(curvature[free][:, free], (gradient - curvature @ step)[free])
        trial = step + change
        if not np.count_nonzero(np.maximum(below - trial, trial - above) > 1e-12):
            return trial
        room = np.where(change != 0, (np.where(change > 0, above, below) - step) / change, np.inf)
        blocked = room.argmin()
        step += min(max(room[blocked], 0), 1) * change
        free[blocked] = False
        if gradient @ step < 0:
            break
    return step


def _solve(curvature: Array, gradient: Array) -> Array:
    """Newton's step, going uphill also where the function is not concave."""
    _, step, failed = lapack.dposv(curvature, gradient)
    if not failed:
        return step
    values, vectors = np.linalg.eigh(curvature)
    return vectors @ (
        gradient @ vectors / np.maximum(np.abs(values), 1e-13 * abs(values[-1]) + 1e-12)
    )
