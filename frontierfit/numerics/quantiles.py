"""Quantiles of a distribution that is known on the nodes of an integral."""

import numpy as np

from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import Batch, V
from frontierfit.parameters import Array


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
