"""Quantiles of a distribution that is known on the nodes of an integral, and of a mixture."""

import numpy as np
from scipy import special

from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import Batch, V
from frontierfit.parameters import Array, Numbers

#: The steps towards a mixture's quantile: bisections, and then false positions.
_STEPS = (True,) * 9 + (False,) * 2
#: Normal scores at which a few quantiles describe a whole distribution. Two are ±1.96.
SCORES = np.linspace(-3.08, 3.08, 12)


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
    return a[rows, piece, np.arange(levels.shape[-1])]


def interpolated(known: Array, scores: Array, at: Array) -> Array:
    """Quantiles at the normal scores `at`, from those `known` along a last axis at `scores`.

    The other axes broadcast. The result is never negative.
    """
    cell = np.clip(np.searchsorted(scores, at) - 1, 0, len(scores) - 2)
    known = np.broadcast_to(known, (*at.shape, len(scores)))
    left, right = (
        np.take_along_axis(known, each[..., None], -1)[..., 0] for each in (cell, cell + 1)
    )
    return np.maximum(left + (right - left) * (at - scores[cell]) / np.diff(scores)[cell], 0)


def mixture_quantiles(known: Array, scores: Array, weights: Numbers, levels: Array) -> Array:
    """Each row's quantiles, (rows, levels), of a mixture with `weights`, (parts, rows or 1).

    `known`, (parts, rows, scores), holds each part's quantiles at evenly spaced normal `scores`.
    """
    by_score = np.ascontiguousarray(np.moveaxis(known, -1, 0))
    flat, size, step = by_score.ravel(), by_score[0].size, scores[1] - scores[0]
    firsts = np.arange(size).reshape(known.shape[:2])

    def cdf(x: Array) -> Array:
        x = x.astype(known.dtype)
        cell = (by_score[1:-1] < x).sum(axis=0, dtype=np.int8)
        places = firsts + size * cell.astype(np.intp)
        left, right = flat.take(places), flat.take(places + size)
        place = cell + (x - left) / np.maximum(right - left, 1e-30)
        return np.sum(weights * special.ndtr(scores[0] + step * place), 0)

    found = []
    for level in levels:
        # The mixture's quantile lies between those of its parts.
        cell = int(np.clip(np.searchsorted(scores, special.ndtri(level)) - 1, 0, len(scores) - 2))
        ends = np.array([by_score[cell].min(axis=0), by_score[cell + 1].max(axis=0)], dtype=float)
        misses, rows = np.array([[-level], [1 - level]]) + 0 * ends, np.arange(ends.shape[1])
        for halves in _STEPS:
            x = ends[0] + (ends[1] - ends[0]) * (
                0.5 if halves else misses[0] / (misses[0] - misses[1])
            )
            miss = cdf(x) - level
            ends[1 * (miss > 0), rows], misses[1 * (miss > 0), rows] = x, miss
        found.append(ends[0] + (ends[1] - ends[0]) * misses[0] / (misses[0] - misses[1]))
    return np.transpose(found)
