"""The coordinates x of a search: a model's coefficients, less those that `fixed` holds.

coefficients = straighten(base + directions @ x).

They are scaled so that a step of 1 is large.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from frontierfit.models.predictors import LinearPredictor, ParameterTable
from frontierfit.parameters import Array, Link

_STEP = 1e-5
_ON_BOUND = 1e-6
#: Determinants cannot reach an attainable bound. At this index they are within 1e-5 of it.
FAR_INDEX = 12.0


class SearchSpace:
    """A map from coordinates to coefficients, and the box that the search covers."""

    def __init__(self, table: ParameterTable, fixed: Mapping[str, float]) -> None:
        self.table, self.fixed = table, fixed
        self.names = [name for name in table.names if name not in fixed]
        #: Each entry's coordinates, and the one of its intercept if that is free. A constant is
        #: its own intercept.
        self.slices: dict[str, slice] = {}
        self.intercepts: dict[str, int] = {}
        self._base, self._directions = np.zeros(len(table.names)), {}
        self.lower, self.upper = np.full(len(self.names), -np.inf), np.full(len(self.names), np.inf)
        column = 0
        for entry in table.entries:
            free = [name not in fixed for name in entry.names]
            self.slices[entry.key] = slice(column, column + sum(free))
            self._directions[entry.key] = (
                np.eye(len(free)) if all(free) else self._restricted(entry, np.array(free))
            )
            if self._has_free_intercept(entry, free):
                self.intercepts[entry.key] = column
                self.lower[column], self.upper[column] = self._bounds(entry)
            column += sum(free)
        self._linear = block_diag(*self._directions.values()) if fixed else None

    def _has_free_intercept(self, entry: LinearPredictor, free: list[bool]) -> bool:
        return entry.has_intercept and free[0]

    def _restricted(self, entry: LinearPredictor, free: Array) -> Array:
        """Orthonormal directions that leave an entry's fixed parameters alone."""
        values = np.array([self.fixed.get(name, 0.0) for name in entry.names])
        part = self.table.slices[entry.key]
        if entry.constant:
            self._base[part] = entry.coefficients(values)
            return np.empty((1, 0))
        columns = entry.inverse_transform
        directions, triangle = np.linalg.qr(columns[:, free])
        point = columns[:, ~free] @ (values - entry.origin)[~free]
        self._base[part] = point - directions @ (point @ directions)
        return directions * np.sign(np.diag(triangle))

    def _bounds(self, entry: LinearPredictor) -> tuple[float, float]:
        if entry.parameter is None:
            return -np.inf, np.inf
        ends = entry.link.index(np.array(entry.parameter.limits, dtype=float))
        low, high = np.where(np.isinf(ends), np.sign(ends) * FAR_INDEX, ends) - entry.mean_offset
        return low, high

    def straighten(self, points: Array, direction: int) -> Array:
        """Rows of coordinates as coefficients (1), or the reverse (-1), with none left out.

        A model whose likelihood has curved ridges overrides this, so that they run along axes.
        """
        return points

    def unbend(self, points: Array, direction: int) -> Array:
        """Rows of coordinates as those in which the posterior is sampled (1), or back (-1).

        The map must keep volumes. A model overrides it if two coordinates trade off along a curve.
        """
        return points

    def freedom(self, key: str) -> tuple[Array, Array]:
        """The directions in which an entry's coefficients may move, and from which point."""
        return self._directions[key], self._base[self.table.slices[key]]

    def all_coefficients(self, points: Array) -> Array:
        """For rows of coordinates."""
        whole = points if self._linear is None else points @ self._linear.T + self._base
        return self.straighten(whole, 1)

    def coefficients(self, x: Array) -> Array:
        return self.all_coefficients(x[None])[0]

    def params(self, points: Array) -> Array:
        """For rows of coordinates."""
        return self.table.report(self.all_coefficients(points))

    def locate(self, coefficients: Array) -> Array:
        """The coordinates of these coefficients, or of the nearest that `fixed` allows."""
        point = self.straighten(coefficients[None], -1)[0]
        return self.clip(point if self._linear is None else point @ self._linear)

    def clip(self, x: Array) -> Array:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    @cached_property
    def _stencil(self) -> Array:
        steps = _STEP * np.eye(len(self.names))
        return np.vstack([np.zeros(len(steps)), steps, -steps])

    def linearise(self, x: Array) -> tuple[Array, Array]:
        """The coefficients, and their derivatives as (coordinates, coefficients)."""
        values = self.all_coefficients(x + self._stencil)
        return values[0], (values[1 : len(x) + 1] - values[len(x) + 1 :]) / (2 * _STEP)

    def with_values(self, x: Array, targets: Mapping[str, float]) -> Array:
        """`x`, with these entries at these values on the average row, as far as they are free.

        Values are in the search's terms: a frontier takes a scale's for its error's spread, as a
        share of least squares' residual standard deviation.
        """
        x = x.copy()
        for key, target in targets.items():
            entry = self.table[key]
            index = self._coordinate(entry, target)
            if key in self.intercepts:
                x[self.intercepts[key]] = index
            else:
                x[self.slices[key]] = index * entry.mean_basis @ self._directions[key]
        return self.clip(x)

    def _coordinate(self, entry: LinearPredictor, value: float) -> float:
        index = float(entry.link.index(value))
        return (
            min(max(index, -FAR_INDEX), FAR_INDEX) - entry.mean_offset
            if entry.has_determinants
            else index
        )

    def axis(self, name: str) -> tuple[Link, Array]:
        """A scale on which one parameter moves in steps of about 1, and how far it can go."""
        entry = self.table.by_name[name]
        if entry.transform is not None or entry.parameter is None:
            size = np.abs(entry.jacobian(self._base)[entry.names.index(name)]).max()
            return Link(stretch=size), np.array([-np.inf, np.inf])
        link, limits = entry.link, np.array(entry.parameter.limits, dtype=float)
        return Link(link.kind, entry.unit * link.shift, entry.unit * link.stretch), link.index(
            limits
        )

    def mask(self, *keys: str) -> Array:
        """Which coordinates belong to these entries."""
        mask = np.zeros(len(self.names), dtype=bool)
        for key in keys:
            mask[self.slices.get(key, slice(0))] = True
        return mask

    def at_intercepts(self, *keys: str) -> Array:
        """Which coordinates are these entries' intercepts."""
        mask = np.zeros(len(self.names), dtype=bool)
        mask[[self.intercepts[key] for key in keys if key in self.intercepts]] = True
        return mask

    def at_slopes(self, *keys: str) -> Array:
        """Which coordinates belong to these entries, but are not their intercepts."""
        return self.mask(*keys) & ~self.at_intercepts(*keys)

    def sides(self, x: Array) -> dict[str, int]:
        """The entries whose intercept is on a bound: 0 for the lower, 1 for the upper."""
        return {
            key: side
            for key, column in self.intercepts.items()
            for side, bounds in enumerate((self.lower, self.upper))
            if abs(x[column] - bounds[column]) < _ON_BOUND
        }
