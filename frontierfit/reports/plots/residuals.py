"""Plots of the residuals against the composed error that was fitted."""

import numpy as np
from scipy import special

from frontierfit.distributions.composed_error import ComposedError
from frontierfit.parameters import Array
from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, Axes
from frontierfit.results.analysis import Analysis
from frontierfit.results.scores import conditioning, rows_at

_TYPICAL_ROWS = 40


def residuals(result: Analysis, ax: Axes) -> None:
    e = result.residuals.dropna().to_numpy()
    grid = _grid(e, margin=0.05)
    style.histogram(ax, e, density=True, label="Residuals")
    ax.plot(grid, _fitted(result, "pdf", grid), color=DARK, linewidth=2, label="Fitted")
    style.finish(ax, "Residuals", "Residual", "Density")


def qq(result: Analysis, ax: Axes) -> None:
    e = np.sort(result.residuals.dropna().to_numpy())
    # A large sample is thinned, least towards its extremes.
    ends = np.geomspace(1, len(e), 300).round().astype(int) - 1
    places = np.unique([*ends, *style.spread_out(len(e)), *(len(e) - 1 - ends)])
    grid = _grid(e, margin=1.0)
    scores = special.ndtri(_fitted(result, "cdf", grid).clip(1e-12, 1 - 1e-12))
    expected = np.interp(special.ndtri((places + 0.5) / len(e)), scores, grid)
    ax.plot(expected, e[places], "o", color=DARK, markersize=2.5)
    ax.plot(expected[[0, -1]], expected[[0, -1]], color=ACCENT, linewidth=1)
    style.finish(ax, "Q-Q plot", "Fitted quantile", "Residual")


def _grid(e: Array, margin: float) -> Array:
    """Even steps, and the sample's quantiles, so that an outlier does not coarsen the middle."""
    reach = margin * np.ptp(e)
    even = np.linspace(e.min() - reach, e.max() + reach, 250)
    return np.union1d(even, np.quantile(e, np.linspace(0, 1, 60)))


def _fitted(result: Analysis, function: str, e: Array) -> Array:
    """The "pdf" or "cdf" of e. Where the distribution varies by row, it is the mean over typical rows."""
    natural = result.estimate.natural
    distribution, rows = conditioning(
        natural.distribution, rows_at(natural, result.estimate.params), "jlms"
    )
    values = np.array(
        [np.broadcast_to(rows.values[name], rows.count) for name in distribution.parameters]
    )
    middles = ((np.arange(_TYPICAL_ROWS) + 0.5) / _TYPICAL_ROWS * rows.count).astype(int)
    typical = values[:, np.lexsort(values[::-1])[middles]]
    total = np.zeros(len(e))
    for row, count in zip(*np.unique(typical.T, axis=0, return_counts=True), strict=True):
        params = {
            name: value * row[0] if parameter.in_units else value  # the first is sigma_u
            for (name, parameter), value in zip(distribution.parameters.items(), row, strict=True)
        }
        families = distribution.noise.marginal, distribution.inefficiency, distribution.noise.copula
        total += count * getattr(ComposedError(*families, distribution.cost, **params), function)(e)
    return total / _TYPICAL_ROWS
