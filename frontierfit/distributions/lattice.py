"""A panel's integrals from one table, where only the residual differs between rows.

On nodes that all firms share, a row's log integrand is a smooth function of its residual. It is
tabulated once, and a firm's sum over its rows is a weighted sum of the table's: a matrix product.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from frontierfit.distributions.integrand import Integrand
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.interpolation import Table, knot_errors, stencils
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import Batch, Grid, Grids, Precision, shortfalls, weigh
from frontierfit.parameters import Array

#: The values that are held at once, over firms and nodes.
_CHUNK = 60_000
#: The table is given up if it needs more values than this for each row: integrating is as quick.
_WORTH = 40
#: The table's spacing over sigma_v, at a tolerance of 1.
_SPACING = 1.3
_ROUNDS, _FLOOR = 7, -1e8


class _Knots(Integrand):
    """The integrand of one row, at a table's residuals."""

    def __init__(
        self, distribution: ErrorDistribution, rows: Rows, cells: int, a: Probability
    ) -> None:
        e = rows.values["e"]
        self.low, (self.width, points) = e.min(), Table.knots(e.min(), e.max(), cells)
        super().__init__(
            distribution, Rows({**rows.values, "e": points}), np.arange(len(points)), a
        )
        self.log = np.fmax(self.log, _FLOOR)
        self.errors = knot_errors(self.log)

    @cached_property
    def changes(self) -> dict[str, Array]:
        """The derivatives of `log`."""
        return self.means(np.asarray, self.log > _FLOOR)


class _Firms(Integrand):
    """Some firms' integrand, read from the table."""

    def __init__(self, knots: _Knots, rows: Rows, units: Array) -> None:
        self.knots, self.t, self.shapes, self.factor = knots, knots.t, knots.shapes, None
        self.positions, self.rows = rows.columns(units)
        places, self.weights = stencils(self.rows.values["e"][:, 0], knots.low, knots.width)
        #: Of each row's knots, among those of all the firms.
        self.places, shape = (
            places + len(knots.log) * self.rows.unit_of_row,
            (len(units), len(knots.log)),
        )
        self.totals = np.bincount(
            self.places.ravel(), self.weights.ravel(), np.prod(shape)
        ).reshape(shape)
        self.log = self.totals @ knots.log

    def error(self, shares: Array) -> float:
        """The worst firm's, for each of its rows."""
        by_firm = np.einsum("ij,ij->i", shares @ self.knots.errors.T, np.abs(self.totals))
        return float(np.max(by_firm / self.rows.sizes))

    def derivatives(self, shares: Array) -> dict[str, Array]:
        """A constant's is needed only by firm, so it is shared equally among the firm's rows."""
        by_knot = {name: shares @ each.T for name, each in self.knots.changes.items()}
        found = {
            name: self.rows.repeat(np.einsum("ij,ij->i", each, self.totals) / self.rows.sizes)
            + np.zeros(self.rows.count)
            for name, each in by_knot.items()
        }
        found["e"] = np.einsum("ij,ij->j", by_knot["e"].take(self.places), self.weights)
        return {name: each[:, None] for name, each in found.items()}


@dataclass
class _Size:
    """The nodes' window, and by how much they and the table are finer than a first guess."""

    low: float
    high: float
    nodes: float = 1.0
    cells: float = 1.0


def batches(
    distribution: ErrorDistribution,
    rows: Rows,
    precision: Precision,
    tolerance: float,
    grids: Grids | None,
) -> Generator[Batch[Any], None, bool]:
    """It returns whether it has served every firm. `tolerance` is for a row's log density."""
    e, values = rows.values["e"], rows.values
    if any(np.ndim(each) for name, each in values.items() if name != "e"):
        return False
    reach = np.sqrt(2 * precision.depth) + 0.2
    size = ({} if grids is None else grids).setdefault(_Size, _Size(-reach, reach + 0.8))
    # A bell of this deviation leaves about the allowed ripple at this spacing.
    deviation = (1 + np.max(rows.sizes) * (values["sigma_u"] / values["sigma_v"]) ** 2) ** -0.5
    spacing = 1.5 * deviation / np.sqrt(-np.log(precision.ripple))
    spans = 4 + np.ptp(e) / (_SPACING * values["sigma_v"] * tolerance ** (1 / 6))
    for _ in range(_ROUNDS):
        count, cells = 2 + size.nodes * (size.high - size.low) / spacing, size.cells * spans
        if not (cells + 7 + rows.units / 10) * count < _WORTH * rows.count:
            break
        grid = Grid(np.full((1, 1, 1), size.low), np.full((1, 1, 1), size.high), int(count))
        nodes, log_weights = grid.nodes()
        knots = _Knots(distribution, rows, int(cells), nodes)
        parts = min(1 + rows.units * grid.size // _CHUNK, rows.units)
        for units in np.array_split(np.arange(rows.units), parts):
            firms = _Firms(knots, rows, units)
            batch = replace(weigh(units, nodes, firms, log_weights), grid=grid)
            ripple, spills = shortfalls(batch, log_weights, precision)
            excess = firms.error(batch.shares) / tolerance
            if not (excess <= 1 and ripple.max() <= precision.ripple) or spills.any():
                break
            yield batch
        else:
            return True
        size.low, size.high = size.low - spills[..., 0].any(), size.high + spills[..., 1].any()
        size.nodes *= 1.4 if ripple.max() > precision.ripple else 1
        size.cells *= 1 if excess <= 1 else min(1.2 * excess ** (1 / 6), 4)
    return False
