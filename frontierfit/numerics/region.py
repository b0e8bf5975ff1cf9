"""The part of a box in which A f(x) >= b, for a smooth f. Some rows may be equalities.

A step solves a quadratic programme with f linearised. That reduces to finding the shortest vector
in a polytope, which is a non-negative least squares.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from frontierfit.numerics.box import Box
from frontierfit.parameters import Array

#: With rows of about unit length in x, a row holds to within the first, and binds within the
#: second. A direction that moves it by less than the third is rounding error.
_HOLDS, _BINDS, _ROUNDING = 1e-10, 1e-6, 1e-8
_STEP, _MOST_ITERATIONS = 1e-5, 50
#: Of many inequalities, so many are taken up at a time, the most nearly broken first.
_AT_ONCE = 40
#: The slacks that are held in memory at once, and the walls that a sampler bounces off.
_CELLS, _MOST_WALLS = 1_000_000, 1000


def row_and_null_space(rows: Array) -> tuple[Array, Array]:
    """Orthonormal columns that span the rows, and those that complete them."""
    _, sizes, vectors = np.linalg.svd(np.linalg.qr(rows, mode="r") if len(rows) else rows)
    rank = np.count_nonzero(sizes > _ROUNDING)
    return vectors[:rank].T, vectors[rank:].T


def _shortest(rows: Array, floors: Array) -> Array | None:
    """The shortest z with rows @ z >= floors, if there is any."""
    from scipy.optimize import nnls  # slow to import

    if floors.max(initial=0) <= _HOLDS / 10:
        return np.zeros(rows.shape[1])
    lengths = np.linalg.norm(rows, axis=1)
    size = (floors / lengths).max()
    columns = np.column_stack([rows, floors / size]).T / lengths
    target = np.eye(len(columns))[-1]
    gap = columns @ nnls(columns, target, maxiter=50 * sum(columns.shape))[0] - target
    return -gap[:-1] / gap[-1] * size if -gap[-1] > 1e-13 else None


def _best_step(
    gradient: Array, curvature: Array, rows: Array, floors: Array, equal: Array
) -> Array | None:
    """The d that maximises g'd - d'Hd / 2, with rows @ d >= floors or, where `equal`, = floors."""
    tied, free = row_and_null_space(rows[equal])
    start = tied @ np.linalg.lstsq(rows[equal] @ tied, floors[equal])[0]
    floors, rows = floors - rows @ start, rows @ free
    stuck = np.linalg.norm(rows, axis=1) <= _ROUNDING
    if (np.where(equal, np.abs(floors), floors)[stuck] > 100 * _HOLDS).any():
        return None
    # It goes uphill also where the function is not concave.
    values, vectors = np.linalg.eigh(free.T @ curvature @ free)
    root = vectors / np.sqrt(np.abs(values) + 1e-11 * np.abs(values).max(initial=0) + 1e-9)
    rows, top = rows[~stuck] @ root, (gradient - curvature @ start) @ free @ root
    change = _shortest(rows, floors[~stuck] - rows @ top)
    return None if change is None else start + free @ root @ (top + change)


@dataclass(frozen=True, eq=False)
class Region(Box):
    #: f, for rows of points.
    function: Callable[[Array], Array]
    matrix: Array
    floors: Array
    equal: Array

    def part(self, rows: Array) -> "Region":
        """With only these of its rows."""
        return replace(
            self, matrix=self.matrix[rows], floors=self.floors[rows], equal=self.equal[rows]
        )

    def slack(self, points: Array) -> Array:
        """A f(x) - b, as (points, rows)."""
        return self.function(points) @ self.matrix.T - self.floors

    def allows(self, points: Array) -> Array:
        parts = np.array_split(self.function(points), 1 + len(points) * len(self.floors) // _CELLS)
        slacks = ((each @ self.matrix.T - self.floors).min(axis=1) for each in parts)
        return np.concatenate(list(slacks)) >= -100 * _HOLDS

    def flat_walls(self, x: Array, root: Array) -> tuple[Array, Array]:
        normals, slack = self.normals(x), self.slack(x[None])[0]
        bends = np.abs(self.normals(x + root.sum(axis=1)) - normals).max(axis=1)
        distances = np.where(bends < _BINDS, slack / np.linalg.norm(normals @ root, axis=1), np.nan)
        near = np.argsort(distances)[: min(np.isfinite(distances).sum(), _MOST_WALLS)]
        return normals[near], normals[near] @ x - slack[near]

    def linearised(self, x: Array) -> tuple[Array, Array]:
        """The slack, and the Jacobian of f."""
        steps = _STEP * np.eye(len(x))
        values = self.function(np.vstack([x, x + steps, x - steps]))
        ahead, behind = np.split(values[1:], 2)
        return self.matrix @ values[0] - self.floors, (ahead - behind).T / (2 * _STEP)

    def normals(self, x: Array) -> Array:
        """The gradient of each row's slack."""
        return self.matrix @ self.linearised(x)[1]

    def binding(self, x: Array) -> Array:
        return self.slack(x[None])[0] < _BINDS

    def _solved(self, x: Array, gradient: Array, curvature: Array, box: Box) -> Array | None:
        (slack, jacobian), axes = self.linearised(x), np.eye(len(x))
        if not np.isfinite(jacobian.sum()):
            return None
        walls, heights = np.vstack([axes, -axes]), np.r_[box.lower - x, x - box.upper]
        finite, held = np.isfinite(heights), np.tile(box.lower == box.upper, 2)
        taken, after = self.equal.copy(), slack
        while True:
            count = min(_AT_ONCE, len(slack))
            taken[np.argpartition(np.where(taken, np.inf, after), count - 1)[:count]] = True
            step = _best_step(
                gradient,
                curvature,
                np.vstack([self.matrix[taken] @ jacobian, walls[finite]]),
                np.r_[-slack[taken], heights[finite]],
                np.r_[self.equal[taken], held[finite]],
            )
            if step is None:
                return None
            after = slack + self.matrix @ (jacobian @ step)
            if (after[~taken] > -_HOLDS).all():
                return step

    def step(self, x: Array, gradient: Array, curvature: Array) -> Array:
        step = self._solved(x, gradient, curvature, self)
        return 0 * x if step is None else step

    def nearest(self, x: Array) -> Array | None:
        """By Gauss-Newton steps. They may overshoot, so a bound counts only once it is reached."""
        for _ in range(_MOST_ITERATIONS):
            x = np.clip(x, self.lower, self.upper)
            slack = self.slack(x[None])[0]
            if np.where(self.equal, np.abs(slack), -slack).max(initial=0) <= _HOLDS:
                return x
            reached = Box(np.where(x > self.lower, -np.inf, x), np.where(x < self.upper, np.inf, x))
            if (step := self._solved(x, 0 * x, np.eye(len(x)), reached)) is None:
                return None
            if np.abs(step).max(initial=0) < _HOLDS:  # what is left is rounding error
                return x
            x = x + step
        return None
