"""Rows that stand in consecutive groups, called units."""

from functools import cached_property

import numpy as np

from frontierfit.parameters import Array, Numbers


class Groups:
    """`count` rows. A unit runs from one of `first_rows` to the next, or else is a single row."""

    def __init__(self, count: int, first_rows: Array | None = None) -> None:
        self.count, self.first_rows = count, first_rows
        self.units = count if first_rows is None else len(first_rows)

    @cached_property
    def sizes(self) -> Numbers:
        return 1 if self.first_rows is None else np.diff(self.first_rows, append=self.count)

    def total(self, by_row: Array, axis: int = 0) -> Array:
        """Sum over each unit's rows."""
        if self.first_rows is None:
            return by_row
        if np.ndim(by_row) == 0:
            return by_row * self.sizes
        return np.add.reduceat(by_row, self.first_rows, axis)

    def mean(self, by_row: Array) -> Array:
        """The mean over each unit's rows, which lie along the last axis."""
        return self.total(by_row, axis=-1) / self.sizes

    def within(self, by_row: Array) -> Array:
        """Along the last axis, the deviations from each unit's mean."""
        return by_row - self.mean(by_row)[..., self.unit_of_row]

    def repeat(self, by_unit: Array) -> Array:
        """Each unit's value on each of its rows."""
        if self.first_rows is None or np.size(by_unit) == 1:
            return by_unit
        return np.repeat(by_unit, np.asarray(self.sizes), axis=0)

    @cached_property
    def unit_of_row(self) -> Array:
        return np.repeat(np.arange(self.units), np.asarray(self.sizes))

    def first(self, by_row: Array) -> Array:
        """One value for each unit, of something that is constant within it."""
        if self.first_rows is None or np.ndim(by_row) == 0:
            return by_row
        return by_row[self.first_rows]

    def varies_within(self, by_row: Array, slack: float = 0.0) -> bool:
        """Whether any unit's rows differ."""
        return not np.allclose(by_row, self.repeat(self.first(by_row)), rtol=1e-12, atol=slack)

    def positions(self, units: Array) -> tuple[Array, Array | None]:
        """The rows of these units, and each unit's first among them."""
        if self.first_rows is None:
            return units, None
        sizes = np.asarray(self.sizes)[units]
        first = np.cumsum(sizes) - sizes
        return np.repeat(self.first_rows[units] - first, sizes) + np.arange(sizes.sum()), first


def places_among(is_kept: Array, rows: Array | slice) -> Array:
    """Those of `rows` that are kept, each by its place among all the kept rows."""
    return (np.cumsum(is_kept) - 1)[rows][is_kept[rows]]


def aligned(by_row: Array, positions: Array, count: int) -> Array:
    """`count` rows, with NaN where none is placed. A row placed just past the end is left out."""
    placed = np.full((count + 1, *np.shape(by_row)[1:]), np.nan)
    placed[positions] = by_row
    return placed[:-1]
