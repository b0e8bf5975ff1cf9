"""The posterior of a firm's effect a, its persistent inefficiency p, and each row's u.

Given d = a - s p, p and u are independent, and each has its posterior without an effect.
Means are sums over the nodes of d. Quantiles are those of a fixed lattice over d, p and u.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy import special

from frontierfit.distributions.firm_effect import Placement
from frontierfit.distributions.firm_integral import AtNodes, FirmIntegral
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.posterior import (
    LOG_RECIPROCAL,
    MEAN,
    MODE,
    QUANTILES,
    TE,
    blank_summary,
    summarise,
)
from frontierfit.distributions.shifted import Shifted
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.groups import Groups
from frontierfit.numerics.quadrature import ROUGH, Batch, Precision
from frontierfit.numerics.quantiles import interpolated, quantiles
from frontierfit.parameters import Array

#: Korobov's lattices, as (points, multiplier). The larger places a quantile to about 0.01 of the
#: posterior's standard deviation, and the smaller is for one of many fits that are mixed.
_LARGE, _SMALL = (2039, 1092), (509, 353)
#: The normal scores at which quantiles are worked out, to be interpolated to the lattice.
_REACH = 3.5
_SCORES = _REACH * chebpts1(15)
_BANDWIDTH = 0.35
_ROWS_AT_ONCE = 128


class FirmPosterior(NamedTuple):
    """Summaries like `summarise`'s: by row, but for `effect`, which is a's mean and quantiles."""

    whole: Array
    transient: Array
    persistent: Array
    effect: Array


@cache
def _lattice(points: int, multiplier: int) -> tuple[Array, Array, Array]:
    """Matrices from values at `_SCORES` of d, of d and u, and of d and p to those at the points."""
    steps = np.arange(points) * np.array([[1], [multiplier], [multiplier**2]]) % points
    inverse = np.linalg.inv(chebvander(_SCORES / _REACH, len(_SCORES) - 1))
    d, u, p = chebvander(special.ndtri((steps + 0.5) / points) / _REACH, len(_SCORES) - 1) @ inverse
    with_u, with_p = (np.einsum("mj,ms->jsm", d, each).reshape(-1, points) for each in (u, p))
    return d.T, with_u.astype(np.float32), with_p


@cache
def _smoother(points: int, levels: tuple[float, ...]) -> Array:
    """From sorted points to quantiles, by a local parabola in the normal score."""
    gaps = special.ndtri((np.arange(points) + 0.5) / points) - special.ndtri(levels)[:, None]
    root = np.exp(-0.25 * (gaps / _BANDWIDTH) ** 2)
    return (np.linalg.pinv(root[..., None] * gaps[..., None] ** np.arange(3))[:, 0] * root).T


def _quantiles(points: Array, levels: Array) -> Array:
    return np.sort(points) @ _smoother(points.shape[1], tuple(levels)).astype(points.dtype)


class _Given:
    """The posterior of a one-sided error, given each of many values of its composed error."""

    def __init__(
        self, distribution: ErrorDistribution, rows: Rows, width: Array, precision: Precision
    ) -> None:
        self.distribution, self.rows, self.width, self.precision = (
            distribution,
            rows,
            width,
            precision,
        )
        self.made: dict[bool, Shifted] = {}

    def __call__(self, positions: Array, e: Array, points: bool) -> Array:
        """The three means; or with `points`, the quantiles at `_SCORES`."""
        levels, columns = (special.ndtr(_SCORES), QUANTILES) if points else ((), slice(MODE))
        rule = self.precision if self.precision is ROUGH else None

        def function(rows: Rows) -> Array:
            return summarise(self.distribution, rows, levels, False, rule, not points)[:, columns]

        if points not in self.made:
            slack = np.mean(self.rows.values["sigma_u"]) * (100 if points else 1) + 1e-3
            self.made[points] = Shifted(
                function, self.rows, self.width, self.precision, len(_SCORES), lambda _: slack
            )
        return self.made[points](positions, e)

    def mode(self, e: Array) -> Array:
        return summarise(self.distribution, self.rows.changed({"e": e}), mode=True)[:, MODE]


class _Determined:
    """The same for a p that d determines."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement

    def __call__(self, positions: Array, d: Array, points: bool) -> Array:
        p = self.mode(d)
        return np.array([p] * len(_SCORES) if points else [p, np.exp(-p), p])

    def mode(self, d: Array) -> Array:
        return np.asarray(self.placement.inefficiency(d))


def _given(integral: FirmIntegral) -> tuple[_Given, _Given | _Determined]:
    """The posteriors of u and of p."""
    placement, effect, precision = integral.placement, integral.effect, integral.precision
    of_u = _Given(integral.distribution, integral.centred, integral.width, precision)
    if placement.inefficiency(placement.centre) is not None:
        return of_u, _Determined(placement)
    rows = effect.as_composed(placement.values, placement.centre)
    return of_u, _Given(effect.composed, rows, placement.width, precision)


def draw_firms(integral: FirmIntegral, generator: np.random.Generator, count: int) -> Array:
    """Joint draws of each row's p + u, as (count, rows)."""
    (of_u, of_p), found = _given(integral), np.empty((count, integral.firms.count))

    def drawn(known: Array, units: Groups | None = None) -> Array:
        """The rows of one of `units` share their draw."""
        units = units or Groups(known.shape[1])
        scores = generator.standard_normal((units.units, count))[units.unit_of_row]
        return interpolated(np.moveaxis(known, 0, -1), _SCORES, scores)

    for batch in integral.batches():
        at, which = batch.values, batch.which
        levels = generator.uniform(1e-4, 1 - 1e-4, (len(which), count))
        d = integral.placement.locate(which, quantiles(batch, levels))[0]
        known = of_u(at.positions, integral.r[at.positions, None] - d[at.firms.unit_of_row], True)
        u = drawn(known, None if integral.centred.first_rows is None else at.firms)
        found[:, at.positions] = (u + drawn(of_p(which, d, True))[at.firms.unit_of_row]).T
    return found


def summarise_firms(
    integral: FirmIntegral, levels: Array, mode: bool = False, coarse: bool = False
) -> FirmPosterior:
    """The modes are those given d at its median."""
    firms, placement, effect = integral.firms, integral.placement, integral.effect
    whole, transient = (blank_summary(firms.count, levels) for _ in range(2))
    persistent, median = blank_summary(firms.units, levels), np.empty(firms.units)
    effects = np.empty((firms.units, 1 + len(levels)))
    of_u, of_p = _given(integral)

    def add_quantiles(batch: Batch[AtNodes]) -> None:
        at, which = batch.values, batch.which
        from_d, with_u, with_p = _lattice(*(_SMALL if coarse else _LARGE))
        d = placement.locate(which, quantiles(batch, special.ndtr(_SCORES)))[0]
        median[which] = d[:, len(_SCORES) // 2]
        p = np.moveaxis(of_p(which, d, True), 0, -1).reshape(len(d), -1) @ with_p
        persistent[which, QUANTILES] = _quantiles(p, levels)
        effects[which, 1:] = _quantiles(d @ from_d + effect.sign * p, levels)
        known = of_u(at.positions, integral.r[at.positions, None] - at.firms.repeat(d), True)
        known = np.moveaxis(known, 0, -1).reshape(len(at.positions), -1).astype(np.float32)
        firm_of_row, p = at.firms.unit_of_row, p.astype(np.float32)
        for start in range(0, len(known), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            rows, u = at.positions[part], known[part] @ with_u
            transient[rows, QUANTILES] = whole[rows, QUANTILES] = _quantiles(u, levels)
            if effect.persistent:
                whole[rows, QUANTILES] = _quantiles(u + p[firm_of_row[part]], levels)

    for batch in integral.batches():
        at, shares = batch.values, batch.values.firms.repeat(batch.shares)
        u, p = of_u(at.positions, at.e, False), of_p(batch.which, at.d, False)
        both = u + p[:, at.firms.unit_of_row]
        both[TE] = u[TE] * at.firms.repeat(p[TE])
        persistent[batch.which, :MODE] = _averaged(batch.shares, p)
        transient[at.positions, :MODE] = _averaged(shares, u)
        whole[at.positions, :MODE] = _averaged(shares, both)
        effects[batch.which, 0] = np.sum(batch.shares * at.d, axis=1)
        if len(levels):
            add_quantiles(batch)
    effects[:, 0] += effect.sign * persistent[:, MEAN]
    if mode and len(levels):
        transient[:, MODE] = of_u.mode(integral.r - firms.repeat(median))
        persistent[:, MODE] = of_p.mode(median)
    persistent = persistent[firms.unit_of_row]
    whole[:, MODE] = transient[:, MODE] + persistent[:, MODE]
    return FirmPosterior(whole, transient, persistent, effects)


def _averaged(shares: Array, means: Array) -> Array:
    means = np.where(shares > 1e-30, means, 0)
    logs = means[LOG_RECIPROCAL] + np.log(shares)
    peak = logs.max(axis=1)
    reciprocal = peak + np.log(np.exp(logs - peak[:, None]).sum(axis=1))
    return np.column_stack([*np.einsum("cnk,nk->cn", means[:LOG_RECIPROCAL], shares), reciprocal])
