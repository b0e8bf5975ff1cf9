"""Plots of the residuals against the composed error that was fitted."""

from collections.abc import Callable

import numpy as np
from scipy import special

from frontierfit.distributions.composed_error import log_cdf
from frontierfit.distributions.convolution import convolve
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.estimation.estimate import Estimate
from frontierfit.families.closed_form import Rows
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.numerics.quadrature import EXACT
from frontierfit.parameters import Array
from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, Axes

_TYPICAL_ROWS = 40


def _residuals(estimate: Estimate) -> tuple[Array, Array]:
    """Each row's residual from each frontier, in order, and its weight."""
    frontiers, weights = (
        frontiers_of(estimate.model, estimate.params),
        estimate.model.scored.row_weights,
    )
    e = np.concatenate([each.frontier.rows_at(each.params).values["e"] for each in frontiers])
    shares = np.concatenate(
        [each.posterior * (1 if weights is None else weights) for each in frontiers]
    )
    order = np.argsort(e)
    order = order[shares[order] > 0.01 * shares.mean()]  # the rest would only stretch the axis
    return e[order], shares[order] / shares[order].sum()


def residuals(estimate: Estimate, ax: Axes) -> None:
    e, weights = _residuals(estimate)
    grid = _grid(e, margin=0.05)
    density = _fitted(estimate, lambda errors, rows: convolve(errors, rows, EXACT).log, grid)
    style.histogram(ax, e, density=True, weights=weights, label="Residuals")
    ax.plot(grid, density, color=DARK, linewidth=2, label="Fitted")
    style.finish(ax, "Residuals", "Residual", "Density")


def qq(estimate: Estimate, ax: Axes) -> None:
    e, weights = _residuals(estimate)
    # A large sample is thinned, least towards its extremes.
    ends = np.geomspace(1, len(e), 300).round().astype(int) - 1
    places = np.unique([*ends, *style.spread_out(len(e)), *(len(e) - 1 - ends)])
    grid, below = _grid(e, margin=1.0), np.cumsum(weights) - weights / 2
    scores = special.ndtri(_fitted(estimate, log_cdf, grid).clip(1e-12, 1 - 1e-12))
    expected = np.interp(special.ndtri(below[places]), scores, grid)
    ax.plot(expected, e[places], "o", color=DARK, markersize=2.5)
    ax.plot(expected[[0, -1]], expected[[0, -1]], color=ACCENT, linewidth=1)
    style.finish(ax, "Q-Q plot", "Fitted quantile", "Residual")


def _grid(e: Array, margin: float) -> Array:
    """Even steps, and the sample's quantiles, so that an outlier does not coarsen the middle."""
    reach = margin * np.ptp(e)
    even = np.linspace(e.min() - reach, e.max() + reach, 250)
    return np.union1d(even, np.quantile(e, np.linspace(0, 1, 60)))


def _fitted(
    estimate: Estimate, log_function: Callable[[ErrorDistribution, Rows], Array], e: Array
) -> Array:
    """The density or the cdf of e. Where it varies by row, it is the mean over typical rows."""
    total, weights = np.zeros(len(e)), estimate.model.scored.row_weights
    for part in frontiers_of(estimate.model, estimate.params):
        distribution, rows = part.frontier.distribution.of_residual(
            part.frontier.rows_at(part.params)
        )
        names, shares = (
            list(distribution.parameters),
            part.prior * (1 if weights is None else weights),
        )
        values = np.array([np.broadcast_to(rows.values[name], rows.count) for name in names])
        order = np.lexsort(values[::-1])
        middles = (np.arange(_TYPICAL_ROWS) + 0.5) / _TYPICAL_ROWS * shares.sum()
        typical = values.T[order[np.searchsorted(np.cumsum(shares[order]), middles)]]
        for row, count in zip(*np.unique(typical, axis=0, return_counts=True), strict=True):
            at = Rows(dict(zip(names, row, strict=True)) | {"e": e})
            total += (
                estimate.model.scored.mean(part.prior)
                * count
                * np.exp(log_function(distribution, at))
            )
    return total / _TYPICAL_ROWS
