"""Quantiles of a distribution that is known on the nodes of an integral, and of a mixture."""

import numpy as np
from scipy import special

from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import Batch, V
from frontierfit.parameters import Array

_BISECTIONS = 14


def quantiles(batch: Batch[V], levels: Array) -> Probability:
    """Quantiles, (integrals, levels), of the distributions that the integrands are densities of."""
    grid = batch.grid
    assert grid is not None
    count = len(batch.which)
    shares = batch.shares.reshape(count, -1, grid.size)
    # The samples are band-limited, so Fourier series integrate and interpolate them exactly.
    finer = 4
    size = 2 ** int(np.ceil(np.log2(grid.size + 1)))
    spectrum = np.fft.rfft(shares, size)[..., :-1]
    frequency = 2j * np.pi * np.arange(1, size // 2) / size
    integrated = np.zeros_like(spectrum)
    integrated[..., 1:] = spectrum[..., 1:] / frequency
    points = finer * (grid.size - 1) + 1
    density = np.fft.irfft(spectrum, finer * size)[..., :points]
    swing = finer * np.fft.irfft(integrated, finer * size)[..., :points]
    mass = spectrum[..., :1].real
    cumulative = swing - swing[..., :1] + mass * np.arange(points) / (finer * size)
    cumulative = (cumulative + np.cumsum(mass, axis=1) - mass).reshape(count, -1)
    density = density.reshape(count, -1)

    rows = np.arange(count)[:, None]
    ranked = np.maximum.accumulate(np.nan_to_num(cumulative), axis=1).clip(0, 1) + 2 * rows
    cell = np.searchsorted(ranked.ravel(), levels + 2 * rows) - rows * ranked.shape[1] - 1
    cell = cell.clip(0, ranked.shape[1] - 2)
    gap, rise = levels - cumulative[rows, cell], cumulative[rows, cell + 1] - cumulative[rows, cell]
    left, right = density[rows, cell], density[rows, cell + 1]
    square, cube = 3 * rise - 2 * left - right, left + right - 2 * rise
    part = gap / rise
    for _ in range(3):  # Newton's steps on the cell's Hermite cubic
        miss = part * (left + part * (square + part * cube)) - gap
        part = np.fmin(np.fmax(part - miss / (left + part * (2 * square + 3 * part * cube)), 0), 1)
    piece, place = np.divmod(cell, points)
    a, _ = grid.locate(grid.low + grid.spacing * ((place + part) / finer)[:, None, :])
    return a[rows, piece, np.arange(len(levels))]


def mixture_quantiles(known: Array, scores: Array, weights: Array, levels: Array) -> Array:
    """Each row's quantiles, (rows, levels), of a mixture with `weights`, (parts, rows or 1).

    `known`, (parts, rows, scores), holds each part's quantiles at evenly spaced normal `scores`.
    """
    last, flat = len(scores) - 2, known.ravel()
    first_cells = len(scores) * np.arange(known[..., 0].size).reshape(known.shape[:2])

    def cdf(x: Array) -> Array:
        cell = np.count_nonzero(known[..., 1:-1] < x[:, None], axis=2)
        left, right = flat[first_cells + cell], flat[first_cells + cell + 1]
        place = cell + (x - left) / np.maximum(right - left, 1e-300)
        return np.sum(weights * special.ndtr(scores[0] + np.ptp(scores) / (last + 1) * place), 0)

    found = []
    for level in levels:
        # The mixture's quantile lies between those of its parts.
        cell = int(np.clip(np.searchsorted(scores, special.ndtri(level)) - 1, 0, last))
        low, high = known[..., cell].min(axis=0), known[..., cell + 1].max(axis=0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = cdf(middle) < level
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        found.append((low + high) / 2)
    return np.transpose(found)
