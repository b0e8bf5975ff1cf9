"""A function of each row's residual, at many values of that residual."""

from collections.abc import Callable
from functools import partial

import numpy as np

from frontierfit.distributions.convolution import convolve, table_size
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.interpolation import DenseTable, Table, for_large_values, tabulate
from frontierfit.numerics.quadrature import Precision
from frontierfit.parameters import Array

#: A table covers this many widths around each residual. Beyond it the function itself is called.
_REACH = 12
_MOST_CELLS, _ZOOM_CELLS, _VALUES_PER_ROW = 500, 20, 25
#: A dense table pays if it has fewer points than this for each row.
_DENSE_POINTS = 8


class Shifted:
    """`function` maps rows to (rows, columns). If they differ only in e, one table stands in.

    It will be wanted within a few `width` of each row's e. The first `checked` columns are held to
    the usual tolerance times their `leeway`.
    """

    def __init__(
        self,
        function: Callable[[Rows], Array],
        rows: Rows,
        width: Array,
        precision: Precision,
        checked: int = 1,
        leeway: Callable[[Array], Array] = for_large_values,
    ) -> None:
        self.function, self.rows, self.table = function, rows, None
        if not rows.differ_only_in_e:
            return
        e, (cells, tolerance) = rows.values["e"], table_size(precision)
        self.scale = 3 * rows.values["sigma_v"]
        self.ends = np.array([np.min(e - _REACH * width), np.max(e + _REACH * width)])
        low, high = np.arcsinh(self.ends / self.scale)
        likely = np.arcsinh(
            (e + np.array([[-3], [0], [3]]) * width)[:, :: 1 + len(e) // 500] / self.scale
        )
        while self.table is None or self._misses(likely) > 2 * cells:
            cells *= 2
            self.table = Table(self._at, low, high, cells, tolerance, checked, leeway)
        self.table.function = partial(self._zoomed, tolerance, checked)

    def _zoomed(self, tolerance: float, checked: int, points: Array) -> Array:
        """Where the table is doubtful, as at a kink, each run of such points gets its own."""
        assert self.table is not None
        order = np.argsort(points)
        runs = np.split(
            points[order], 1 + np.flatnonzero(np.diff(points[order]) > 3 * self.table.width)
        )
        if max(map(len, runs)) < 4 * _ZOOM_CELLS or len(runs) > _ZOOM_CELLS:
            return self._at(points)
        found = [tabulate(self._at, run, 2 * _ZOOM_CELLS, 10 * tolerance, checked) for run in runs]
        return np.concatenate(found)[np.argsort(order)]

    def _misses(self, likely: Array) -> float:
        """About how often the function itself will be called, if a finer table could help."""
        assert self.table is not None
        share = self.table.doubtful(likely.ravel()).mean() * (self.table.cells < _MOST_CELLS)
        return share * _VALUES_PER_ROW * self.rows.count

    def _at(self, points: Array) -> Array:
        return self.function(self.rows.changed({"e": self.scale * np.sinh(points)}))

    def __call__(self, positions: Array, e: Array) -> Array:
        """For the rows at `positions` and their values `e`, as (columns, rows, values).

        Rows that share a u must all be there.
        """
        if self.table is not None:
            found = self.table(np.arcsinh(e.ravel() / self.scale))
            return found.T.reshape(-1, *e.shape)
        # One copy of the rows for each value, in which a firm's rows still stand together.
        copies = e.shape[1]
        values = self.rows.take(np.tile(positions, copies)).values
        first_rows = None
        if self.rows.first_rows is not None:
            is_first = np.diff(self.rows.unit_of_row[positions], prepend=-1) != 0
            first_rows = np.flatnonzero(np.tile(is_first, copies))
        found = self.function(Rows({**values, "e": e.T.ravel()}, first_rows))
        return found.T.reshape(-1, copies, len(positions)).transpose(0, 2, 1)


def _in_the_tails(log: Array) -> Array:
    """Few rows lie where the density is slight, so errors there add up to little."""
    return np.maximum(for_large_values(log), np.exp((np.nanmax(log) - log) / 2 - 1).clip(1, 300))


class ShiftedDensity(Shifted):
    """The log density and, with `derivatives`, then its derivative in each of the rows' values."""

    def __init__(
        self,
        distribution: ErrorDistribution,
        rows: Rows,
        width: Array,
        precision: Precision,
        derivatives: bool,
    ) -> None:
        def columns(at: Rows) -> Array:
            density = convolve(distribution, at, precision, derivatives, tabulated=False)
            first = (density.first[name] for name in rows.values if derivatives)
            # Rows that share a u have one log density, which is shared equally among them.
            log = at.repeat(density.log / at.sizes) + np.zeros(at.count)
            return np.transpose([log, *first])

        super().__init__(columns, rows, width, precision, leeway=_in_the_tails)
        self.dense = None
        if self.table is not None:
            tolerance = table_size(precision)[1]
            step = rows.values["sigma_v"] * np.cbrt(tolerance / 10)
            if (count := np.ptp(self.ends) / step) < _DENSE_POINTS * rows.count:
                points = self.ends[0] + step * np.arange(count + 3)
                dense = DenseTable(self(points, points[:, None])[..., 0], points[0], step)
                self.dense = dense if dense.error(_in_the_tails) < tolerance else None

    def __call__(self, positions: Array, e: Array) -> Array:
        if self.dense is not None and self.dense.low <= e.min() and e.max() <= self.dense.high:
            return self.dense(e)
        return super().__call__(positions, e)
