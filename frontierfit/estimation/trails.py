"""The ways that earlier climbs took, so that a later climb need not take one again."""

import numpy as np

from frontierfit.parameters import Array

#: A climb this near a trail, in every coordinate, is on it.
_WIDTH = 0.1


class Trails:
    """Straight steps, each with the log-likelihood at its end."""

    def __init__(self, size: int) -> None:
        self.starts, self.steps = np.empty((2, 0, size))
        self.heights = np.empty(0)

    def add(self, path: list[tuple[Array, float]]) -> None:
        if len(path) > 1:
            points, heights = map(np.array, zip(*path, strict=True))
            self.starts = np.vstack([self.starts, points[:-1]])
            self.steps = np.vstack([self.steps, np.diff(points, axis=0)])
            self.heights = np.append(self.heights, heights[1:])

    def meets(self, x: Array, llf: float) -> bool:
        """Whether `x` is on a step that leads higher than `llf`."""
        if not len(self.heights):
            return False
        away, steps = x - self.starts, self.steps
        along = (away * steps).sum(axis=1) / ((steps * steps).sum(axis=1) + 1e-30)
        distances = np.abs(away - along.clip(0, 1)[:, None] * steps).max(axis=1)
        return bool(((distances < _WIDTH) & (self.heights > llf)).any())
