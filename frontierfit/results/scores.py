"""Efficiency scores, and their intervals with or without the parameters' uncertainty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from frontierfit.design import Design
from frontierfit.distributions.joint import ErrorDistribution, Rows
from frontierfit.distributions.posterior import MEAN, QUANTILES, TE, summarise
from frontierfit.distributions.structures import VineStructure
from frontierfit.errors import FrontierError, check_count
from frontierfit.models.build import row_order
from frontierfit.models.model import Model
from frontierfit.parameters import Array

METHODS = ("exact", "jlms", "kernel")
_SCORES = np.linspace(-3.3, 3.3, 12)
_POOL = 800
_CELLS = 4_000_000


def rows_at(natural: Model, params: Array) -> Rows:
    return natural.rows(natural.coefficients(params))


def in_input_order(design: Design, by_row: Array) -> Array:
    """Values in the model's order of rows, as one row for each of the input's."""
    ordered = np.empty(np.shape(by_row))
    ordered[row_order(design)] = by_row
    return design.align(ordered)


def conditioning(
    distribution: ErrorDistribution, rows: Rows, method: str
) -> tuple[ErrorDistribution, Rows]:
    """With "jlms", a system's distribution and rows reduced to the frontier's own residual."""
    if method != "jlms":
        return distribution, rows
    alone = replace(
        distribution,
        error_terms=distribution.error_terms[:1],
        structure=VineStructure,
        correlated_noise=False,
    )
    return alone, Rows({name: rows.values[name] for name in ("e", *alone.parameters)}, rows.starts)


def mean_efficiency(natural: Model, params: Array) -> float:
    return float(summarise(natural.distribution, rows_at(natural, params))[:, TE].clip(0, 1).mean())


def pooled_quantiles(
    natural: Model, fits: Sequence[Array], weights: Array, levels: Array, method: str
) -> Array:
    """Each row's quantiles of u in the mixture of its posteriors under several fits."""
    counts = np.diff(np.round(np.cumsum(weights) * _POOL), prepend=0).astype(int)
    # Each fit adds evenly spaced quantiles to a pool, staggered so that they fill the tails.
    mixers = []
    for number, count in enumerate(counts):
        scores = special.ndtri((np.arange(count) + (0.5 + number * 0.618034) % 1) / count)
        mixers.append(np.array([np.interp(scores, _SCORES, unit) for unit in np.eye(len(_SCORES))]))
    layout, found = natural.layout, []
    parts = min(layout.units, int(np.ceil(layout.count * _POOL / _CELLS)))
    for units in np.array_split(np.arange(layout.units), parts):
        part, pool = natural.take(units), []
        for params, mixer in zip(fits, mixers, strict=True):
            if mixer.size:
                distribution, rows = conditioning(
                    natural.distribution, rows_at(part, params), method
                )
                summary = summarise(distribution, rows, special.ndtr(_SCORES), coarse=True)
                pool.append(summary[:, QUANTILES] @ mixer)
        found.append(np.quantile(np.hstack(pool), levels, axis=1, method="hazen").T)
    return np.vstack(found)


def kernel_summary(
    distribution: ErrorDistribution, rows: Rows, draws: int, seed: int | None
) -> Array:
    """Nadaraya-Watson estimates of the means of u and exp(-u), from draws of all the errors."""
    check_count(draws, "draws", 100, 10_000_000)
    values = dict(rows.values)
    names = [error_term.residual for error_term in distribution.error_terms]
    observed = np.column_stack([values.pop(name) for name in names])
    if any(np.ndim(value) for value in values.values()) or rows.starts is not None:
        raise FrontierError(
            "method='kernel' needs one distribution of errors for all rows, so no determinants or panel. "
            "The default method gives its limit exactly."
        )
    drawn = distribution.draw(Rows(values | {"e": np.zeros(draws)}), np.random.default_rng(seed))
    sample = np.column_stack([drawn[name] for name in names])
    # Above three dimensions the paper's bandwidth shrinks too fast to converge.
    bandwidth = (
        1.06 * sample.std(axis=0) * draws ** (-1 / 5 if len(names) <= 3 else -1 / (len(names) + 4))
    )
    sample, observed = sample / bandwidth, observed / bandwidth
    targets = np.column_stack([drawn["u"], np.exp(-drawn["u"]), np.ones(draws)])
    half_squares = 0.5 * (sample * sample).sum(axis=1)
    summary = np.full((rows.count, 5), np.nan)
    for part in np.array_split(
        np.arange(rows.count), min(rows.count, 1 + rows.count * draws // 300_000)
    ):
        closeness = observed[part] @ sample.T - half_squares
        closeness -= closeness.max(axis=1, keepdims=True)
        sums = np.exp(np.maximum(closeness, -60, out=closeness), out=closeness) @ targets
        summary[part, MEAN], summary[part, TE] = (sums[:, :2] / sums[:, 2:]).T
    return summary
