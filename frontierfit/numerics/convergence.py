"""Whether Markov chains have mixed: the checks of Vehtari et al. (2021).

Each chain is split in two, and each draw is replaced by the normal score of its rank.
"""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.parameters import Array


def convergence(points: Array) -> tuple[float, float]:
    """The least bulk effective sample size and the largest R-hat, over the dimensions.

    `points` are (iterations, chains, dimensions).
    """
    length = len(points) // 2
    halves = np.concatenate([points[:length], points[-length:]], axis=1)
    bulk = _normal_scores(halves)
    # Chains with one centre and different widths differ in their distance from the median.
    folded = _normal_scores(np.abs(halves - np.median(halves, axis=(0, 1))))
    r_hat = np.max([_r_hat(bulk), _r_hat(folded)])
    return float(np.nan_to_num(_effective_size(bulk).min())), float(r_hat)


def _normal_scores(draws: Array) -> Array:
    """By Blom's rule, from the ranks among all chains. Tied draws share their mean rank."""
    ranks = pd.DataFrame(draws.reshape(-1, draws.shape[2])).rank().to_numpy()
    return special.ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(draws.shape)


def _variances(draws: Array) -> tuple[Array, Array]:
    """The variance within a chain, and the estimate of the posterior's from all of them."""
    within = draws.var(axis=0, ddof=1).mean(axis=0)
    between = draws.mean(axis=0).var(axis=0, ddof=1)
    return within, within * (1 - 1 / len(draws)) + between


def _r_hat(draws: Array) -> Array:
    within, total = _variances(draws)
    return np.sqrt(total / within)


def _effective_size(draws: Array) -> Array:
    length, chains, _ = draws.shape
    within, total = _variances(draws)
    spectrum = np.fft.rfft(draws - draws.mean(axis=0), 2 * length, axis=0)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2, axis=0)[:length].mean(axis=1) / (length - 1)
    correlations = 1 - (within - covariances) / total
    # Geyer's rule: sum pairs of lags for as long as they are positive and falling.
    pairs = correlations[: length - 1 : 2] + correlations[1::2]
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum(axis=0) - 1
    return length * chains / np.maximum(time, 1)
