"""Tables that stand in for a costly smooth function wherever they are checked to be accurate."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from frontierfit.parameters import Array

_ORDER = 6
_OFFSETS = np.arange(_ORDER)
_LAGRANGE = np.linalg.inv(np.vander(_OFFSETS - 2.0, increasing=True))
_DIFFERENCE = np.array([1.0, -6, 15, -20, 15, -6, 1])
#: The error of a six-point interpolant in its middle cell, for a sixth difference of 1.
_ERROR_FACTOR = 0.005
_CHUNK = 4096


def for_large_values(values: Array) -> Array:
    return np.maximum(1, np.abs(values) / 30)


class Table:
    """Piecewise quintic interpolation of `function` on `cells` equal cells.

    `function` maps points to an array with one row for each. A cell is trusted if the error that
    its sixth differences imply, in the first `checked` columns, is within `tolerance` times the
    `leeway` for its values. Elsewhere, and outside the table, the function itself is called.
    """

    def __init__(
        self,
        function: Callable[[Array], Array],
        low: float,
        high: float,
        cells: int,
        tolerance: float,
        checked: int = 1,
        leeway: Callable[[Array], Array] = for_large_values,
        values: Array | None = None,
    ) -> None:
        self.function, self.low, self.cells = function, low, cells
        self.width, points = self.knots(low, high, cells)
        self.values = function(points) if values is None else values
        error = np.zeros(cells + 1)
        for column in self.values.T[:checked]:
            size = leeway(column[3:-3])
            error = np.maximum(error, np.abs(np.convolve(column, _DIFFERENCE, "valid")) / size)
        trusted = np.maximum(error[:-1], error[1:]) * _ERROR_FACTOR <= tolerance
        self.trusted = bool(trusted.all())
        self._doubtful = np.concatenate([~trusted, [True]])

    @staticmethod
    def knots(low: float, high: float, cells: int) -> tuple[float, Array]:
        """The cells' width, and the points at which `values` are needed."""
        width = max(high - low, 1e-6) / (cells - 1e-6)
        return width, low + width * np.arange(-3.0, cells + 4)

    def doubtful(self, points: Array) -> Array:
        """Which points the table cannot serve."""
        place = (points - self.low) / self.width
        inside = (place >= 0) & (place < self.cells)
        return self._doubtful[np.where(inside, place, self.cells).astype(np.intp)]

    def __call__(self, points: Array, doubtful: Array | None = None) -> Array:
        result = np.empty((len(points), self.values.shape[1]), order="F")
        for start in range(0, len(points), _CHUNK):
            part = slice(start, start + _CHUNK)
            result[part] = self._interpolate(points[part]).T
        if self.trusted and doubtful is None and self.spans(points):
            return result
        doubtful = self.doubtful(points) if doubtful is None else doubtful
        if doubtful.any():
            result[doubtful] = self.function(points[doubtful])
        return result

    def spans(self, points: Array) -> bool:
        low, high = points.min(initial=np.inf), points.max(initial=-np.inf)
        return bool(low >= self.low and high < self.low + self.width * self.cells)

    def _cells(self, points: Array) -> tuple[Array, Array]:
        """Each point's cell, and its place within that."""
        place = np.fmin(np.fmax((points - self.low) / self.width, 0), self.cells - 1e-9)
        cell = place.astype(np.intp)
        return cell, place - cell

    def _interpolate(self, points: Array) -> Array:
        """(columns, points), by Horner's rule."""
        cell, offset = self._cells(points)
        total = self._polynomials[-1].take(cell, axis=1, mode="clip")
        for coefficients in self._polynomials[-2::-1]:
            total *= offset
            total += coefficients.take(cell, axis=1, mode="clip")
        return total

    @cached_property
    def _polynomials(self) -> Array:
        """(powers, columns, cells)."""
        stencils = self.values.T[:, np.arange(self.cells) + 1 + _OFFSETS[:, None]]
        return np.ascontiguousarray((_LAGRANGE @ stencils).swapaxes(0, 1))


class DenseTable:
    """`values`, (columns, points), at even points from `low`. It is much quicker than a `Table`.

    The first column is read off parabolas, and the others off the lines that best fit theirs.
    """

    def __init__(self, values: Array, low: float, step: float) -> None:
        self.low, self.step, self.high = low + step, step, low + (values.shape[1] - 2) * step
        values = np.ascontiguousarray(values)
        before, middle, after = values[:, :-2], values[:, 1:-1], values[:, 2:]
        square = (after + before) / 2 - middle
        self.constant, self.linear, self.square = (
            middle + square / 12,
            (after - before) / 2,
            square[0],
        )

    def error(self, leeway: Callable[[Array], Array]) -> float:
        """The most by which the first column is off, over the leeway for its values."""
        return float(np.max(np.abs(np.diff(self.square)) / leeway(self.constant[0, 1:])) / 8)

    def __call__(self, points: Array) -> Array:
        offset = (points - self.low) * (1 / self.step)
        nearest = np.rint(offset)
        offset -= nearest
        cell, found = nearest.astype(np.intp), np.empty((len(self.linear), *points.shape))
        for column, constant, linear in zip(found, self.constant, self.linear, strict=True):
            np.multiply(linear.take(cell, mode="wrap"), offset, out=column)
            column += constant.take(cell, mode="wrap")
        found[0] += self.square.take(cell, mode="wrap") * (offset * offset - 1 / 12)
        return found

    def in_parts(self, points: Array) -> Array:
        """The same, for so many points that their arrays would leave the processor's cache."""
        found = np.empty((len(self.linear), len(points)))
        for start in range(0, len(points), 2 * _CHUNK):
            found[:, start : start + 2 * _CHUNK] = self(points[start : start + 2 * _CHUNK])
        return found


def stencils(points: Array, low: float, width: float) -> tuple[Array, Array]:
    """The knots of a `Table` that each point is read from, and their weights, as (6, points)."""
    place = (points - low) / width
    cell, powers = place.astype(np.intp), np.ones((_ORDER, len(points)))
    for order in range(1, _ORDER):
        np.multiply(powers[order - 1], place - cell, out=powers[order])
    return cell + 1 + _OFFSETS[:, None], _LAGRANGE.T @ powers


def knot_errors(values: Array) -> Array:
    """About how far a `Table` is off beside each knot, along the first axis."""
    return np.pad(np.abs(np.diff(values, _ORDER, axis=0)), [(3, 3), (0, 0)], "edge") * _ERROR_FACTOR


def tabulate(
    function: Callable[[Array], Array],
    points: Array,
    cells: int,
    tolerance: float,
    checked: int = 1,
) -> Array:
    """`function(points)`, through as fine a table as saves work."""
    while len(points) > 1.5 * cells:
        table = Table(function, points.min(), points.max(), cells, tolerance, checked)
        doubtful = np.zeros(len(points), dtype=bool) if table.trusted else table.doubtful(points)
        if np.count_nonzero(doubtful) <= 2 * cells:
            return table(points, doubtful)
        cells *= 2
    return function(points)
