"""A model's observations: their independent units, weights and clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.errors import DataError
from frontierfit.numerics.groups import Groups, aligned, places_among
from frontierfit.parameters import Array, Numbers


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows in the model's order, in units that are independent: rows, or a panel's firms."""

    groups: Groups
    #: The labels of the user's rows, and the position among them of each of the model's.
    index: pd.Index
    positions: Array
    #: One for each unit, if there are any.
    weights: Array | None = None
    clusters: Array | None = None
    #: The number of the user's rows that `subset=` leaves out.
    outside: int = 0
    #: In a panel, each firm's name.
    labels: pd.Index | None = None
    #: Which rows have a response, if not all do.
    seen: Array | None = None

    @classmethod
    def of(cls, rows: int) -> "Sample":
        """So many independent rows."""
        return cls(Groups(rows), pd.RangeIndex(rows), np.arange(rows))

    @property
    def is_panel(self) -> bool:
        return self.groups.first_rows is not None

    @cached_property
    def scored_units(self) -> Array | slice:
        """Those that have a row with a response."""
        if self.seen is None:
            return slice(None)
        return np.unique(self.groups.unit_of_row[self.seen])

    @cached_property
    def scored(self) -> "Sample":
        """The rows that have a response, and so a score."""
        if self.seen is None:
            return self
        units, unit_of_row = self.scored_units, self.groups.unit_of_row[self.seen]
        first_rows = np.flatnonzero(np.diff(unit_of_row, prepend=-1)) if self.is_panel else None
        return Sample(
            Groups(len(unit_of_row), first_rows),
            self.index,
            self.positions[self.seen],
            None if self.weights is None else self.weights[units],
            None if self.clusters is None else pd.factorize(self.clusters[units], sort=True)[0],
            self.outside,
            None if self.labels is None else self.labels[units],
        )

    def expanded(self, by_scored_unit: Array, rest: Numbers = 0.0) -> Array:
        """Along the last axis, a value for every unit: `rest` for those without a response."""
        if self.seen is None:
            return by_scored_unit
        whole = np.full((*by_scored_unit.shape[:-1], self.groups.units), rest, dtype=float)
        whole[..., self.scored_units] = by_scored_unit
        return whole

    def with_unscored(self, units: Array, weights: Array) -> tuple[Array, Array]:
        """Some units of `scored` and their weights, and then all the units that it lacks."""
        every = np.arange(self.groups.units)
        rest = np.delete(every, self.scored_units)
        own = np.ones(len(rest)) if self.weights is None else self.weights[rest]
        return np.append(every[self.scored_units][units], rest), np.append(weights, own)

    def among_scored(self, rows: Array | slice) -> Array | slice:
        """The places in `scored` of those of these rows that have a response."""
        return rows if self.seen is None else places_among(self.seen, rows)

    @cached_property
    def row_weights(self) -> Array | None:
        return None if self.weights is None else self.groups.repeat(self.weights)

    def mean(self, by_row: Array) -> Any:
        """The weighted mean over the rows."""
        return np.average(by_row, axis=0, weights=self.row_weights)

    def align(self, by_row: Array) -> Array:
        """One row for each of the user's, with NaN where a row was dropped."""
        return aligned(by_row, self.positions, len(self.index))

    def take(
        self, units: Array | slice, weights: Array | None = None
    ) -> tuple[Array | slice, "Sample"]:
        """The rows of these units and their sample, in which `weights` replace the units' own."""
        rows, first_rows = units, None
        if self.is_panel:
            rows, first_rows = self.groups.positions(np.arange(self.groups.units)[units])
        if weights is None and self.weights is not None:
            weights = self.weights[units]
        positions = self.positions[rows]
        groups = Groups(len(positions), first_rows)
        seen = None if self.seen is None else self.seen[rows]
        return rows, Sample(groups, self.index, positions, weights, None, self.outside, None, seen)

    def clusters_under(self, robust: bool) -> Array | None:
        """Each unit's cluster. A panel's robust covariance is clustered by firm."""
        by_firm = robust and self.is_panel and self.clusters is None
        return np.arange(self.groups.units) if by_firm else self.clusters

    def variance_root(self, by_unit: Array, robust: bool) -> Array:
        """R for which R R' estimates the variance of the weighted sums of `by_unit`'s rows.

        If `robust`, weights are sampling weights and clusters count once. Otherwise a weight is a
        frequency.
        """
        if self.weights is not None:
            by_unit = by_unit * self.weights ** (1 if robust else 0.5)
        clusters = self.clusters_under(robust)
        if clusters is None or not robust:
            return by_unit
        count = clusters.max() + 1
        if count < 2:
            raise DataError("cluster= needs at least two clusters.")
        sums = np.reshape([np.bincount(clusters, row) for row in by_unit], (len(by_unit), count))
        return sums * np.sqrt(count / (count - 1))
