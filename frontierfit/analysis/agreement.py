"""How alike several sets of scores rank the rows: Spearman's correlation, with weights."""

import numpy as np

from frontierfit.models.maximum import Diagnosis
from frontierfit.parameters import Array


def midranks(te: Array, weights: Array | None, diagnosis: Diagnosis) -> Array:
    """The weight below each score, plus half of that which ties with it."""
    if diagnosis.no_inefficiency:  # the scores differ by rounding alone, and have no ranks
        return np.nan * te
    places = np.unique(te, return_inverse=True)[1]
    tied = np.bincount(places, weights)
    return np.where(np.isnan(te), np.nan, (np.cumsum(tied) - tied / 2)[places])


def correlations(ranks: list[Array], weights: Array | None) -> Array:
    covariance = np.atleast_2d(np.cov(ranks, aweights=weights))
    spreads = np.sqrt(np.diag(covariance))
    return covariance / np.outer(spreads, spreads)
