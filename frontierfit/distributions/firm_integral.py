"""One more integral around the convolution f, over what a firm adds to all its rows:

    L_i = ∫ p(d) Π_t f(r_it - d) dd.

If u lasts, the product is one convolution over all the firm's rows. Every derivative is a
posterior mean over the same nodes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.shifted import ShiftedDensity
from frontierfit.families.closed_form import Density, Rows
from frontierfit.families.marginal import centre_and_spread
from frontierfit.numerics.groups import Groups
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import EXACT, SHARP, Batch, Grids, Precision, integrate
from frontierfit.parameters import Array

#: The nodes are placed to suit each firm, so this share of the usual least number is enough.
_FEWER_NODES = 0.75


@dataclass
class AtNodes:
    """Some firms' integrand. Arrays end in an axis of nodes."""

    #: Of the firms' rows, among all and as groups.
    positions: Array
    firms: Groups
    d: Array
    #: Each row's e = r - d, and `ShiftedDensity` there.
    e: Array
    columns: Array
    own: Any
    log: Array
    factor: Array | None = None


class FirmIntegral:
    """`rows` are grouped by firm. Their `e` is r, and they also hold the effect's parameters."""

    def __init__(
        self,
        distribution: ErrorDistribution,
        effect: FirmEffect,
        rows: Rows,
        lasts: bool,
        precision: Precision,
        derivatives: bool = False,
    ) -> None:
        self.distribution, self.effect, self.firms = distribution, effect, rows
        self.precision, self.derivatives, self.r = precision, derivatives, rows.values["e"]
        values = {name: value for name, value in rows.values.items() if name not in effect.names}
        centre, spread = distribution.one_sided.centre_and_spread(values)
        shapes = (np.atleast_1d(np.mean(values[name])) for name in distribution.noise.shapes)
        noise = values["sigma_v"] * centre_and_spread(distribution.noise.marginal, *shapes)[1, 0]
        # Generalised least squares, in which a lasting u is a factor that the rows have in common.
        weight = np.broadcast_to(1 / (noise**2 + (0 if lasts else spread**2)), rows.count)
        if lasts:
            common = rows.total(weight * spread) / (1 + rows.total(weight * spread**2))
            weight = weight * (1 - spread * rows.repeat(common))
        information = rows.total(weight)
        mean = rows.total(weight * (self.r + distribution.sign * centre)) / information
        by_firm = {name: rows.first(rows.values[name]) for name in effect.names}
        self.placement = effect.placement(by_firm, mean, information**-0.5, precision)
        #: The rows at the centre of each firm's d, and how far from there e can be.
        e = self.r - rows.repeat(self.placement.centre)
        self.centred = Rows(values | {"e": e}, rows.first_rows if lasts else None)
        self.width = rows.repeat(self.placement.width)
        self.density = ShiftedDensity(
            distribution, self.centred, self.width, precision, derivatives
        )

    def _integrand(self, firms: Array, a: Probability) -> AtNodes:
        positions, first_rows = self.firms.positions(firms)
        groups = Groups(len(positions), first_rows)
        d, log, own = self.placement.weigh(firms, a)
        e = self.r[positions, None] - groups.repeat(d)
        columns = self.density(positions, e)
        return AtNodes(positions, groups, d, e, columns, own, log + groups.total(columns[0]))

    def _edges(self, firms: Array) -> Array:
        """Without noise, no row lies beyond the frontier, and the integrand ends at the best."""
        sign = self.distribution.sign
        best = sign * np.maximum.reduceat(sign * self.r, np.asarray(self.firms.first_rows))
        return self.placement.score_at(firms, best[firms, None])

    def batches(self, grids: Grids | None = None) -> Iterator[Batch[AtNodes]]:
        rule = replace(SHARP, ripple=1e-5) if self.precision is EXACT else self.precision
        rule = replace(rule, nodes=round(_FEWER_NODES * rule.nodes))
        # A kinked noise gives the integrand a kink for each row, and one cut is no help with those.
        edges = None if self.distribution.noise.marginal.kinked else self._edges
        units, peaks = self.firms.units, self.placement.peaks
        cost = max(self.firms.count / units / 2, 1)
        return integrate(self._integrand, units, rule, edges, False, cost, peaks, grids)

    def log_density(self, grids: Grids | None = None) -> Density:
        """Each firm's, with derivatives by row if they were asked for."""
        log, names = np.empty(self.firms.units), list(self.centred.values)
        wanted = (*names, *self.effect.names) if self.derivatives else ()
        first = {name: np.zeros(self.firms.count) for name in wanted}
        for batch in self.batches(grids):
            at, log[batch.which] = batch.values, batch.log_integral
            if not self.derivatives:
                continue
            means = _means(at.columns[1:], at.firms.repeat(batch.shares))
            for name, mean in zip(names, means, strict=True):
                first[name][at.positions] = mean
            # What belongs to a firm stands on its first row.
            for name, change in self.placement.changes(
                batch, -at.firms.total(at.columns[1])
            ).items():
                first[name][at.firms.first(at.positions)] = _means(change, batch.shares)
        if self.effect.kind == FIXED:  # the density of one row integrates to exactly 1
            log[self.firms.sizes == 1] = 0
            for each in first.values():
                each[self.firms.first(np.arange(len(each)))[self.firms.sizes == 1]] = 0
        return Density(log, first)

    def draw(self, generator: np.random.Generator) -> Array:
        """Each firm's d, from its posterior on the nodes."""
        d, chance = np.empty(self.firms.units), generator.random((self.firms.units, 1))
        for batch in self.batches():
            below = np.cumsum(batch.shares[:, :-1], axis=1) < chance[batch.which]
            d[batch.which] = batch.values.d[np.arange(len(below)), below.sum(axis=1)]
        return d


def _means(by_node: Array, shares: Array) -> Array:
    found = np.einsum("...nk,nk->...n", by_node, shares)
    if np.isfinite(found).all():
        return found
    # A node that does not count may hold the difference of two infinities.
    return np.where(shares > 1e-30, by_node * shares, 0).sum(axis=-1)
