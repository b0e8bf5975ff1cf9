"""Zhai, James and Prokhorov's (2022) scores: a kernel regression of simulated u on the errors."""

import numpy as np

from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.posterior import LOG_RECIPROCAL, MEAN, TE, blank_summary
from frontierfit.errors import FrontierError, check_count
from frontierfit.families.closed_form import Rows
from frontierfit.parameters import Array


def kernel_summary(
    distribution: ErrorDistribution, rows: Rows, draws: int, seed: int | None
) -> Array:
    """Nadaraya-Watson means of u, exp(-u) and exp(u), from draws of all the errors."""
    check_count(draws, "draws", 100, 10_000_000)
    values = dict(rows.values)
    names = [error.residual for error in distribution.errors]
    observed = np.column_stack([values.pop(name) for name in names])
    if any(np.ndim(value) for value in values.values()) or rows.first_rows is not None:
        raise FrontierError(
            "method='kernel' needs errors that are alike on all rows, so no determinants or panel. "
            "The default method gives its limit exactly."
        )
    drawn = distribution.draw(Rows(values | {"e": np.zeros(draws)}), np.random.default_rng(seed))
    sample = np.column_stack([drawn[name] for name in names])
    # Above three dimensions the paper's bandwidth shrinks too fast to converge.
    bandwidth = (
        1.06 * sample.std(axis=0) * draws ** (-1 / 5 if len(names) <= 3 else -1 / (len(names) + 4))
    )
    sample, observed = sample / bandwidth, observed / bandwidth
    targets = np.column_stack([drawn["u"], np.exp(-drawn["u"]), np.exp(drawn["u"]), np.ones(draws)])
    half_squares = 0.5 * (sample * sample).sum(axis=1)
    summary = blank_summary(rows.count, range(2))
    for part in np.array_split(
        np.arange(rows.count), min(rows.count, 1 + rows.count * draws // 300_000)
    ):
        closeness = observed[part] @ sample.T - half_squares
        closeness -= closeness.max(axis=1, keepdims=True)
        sums = np.exp(np.maximum(closeness, -60, out=closeness), out=closeness) @ targets
        summary[part, MEAN], summary[part, TE], reciprocal = (sums[:, :3] / sums[:, 3:]).T
        summary[part, LOG_RECIPROCAL] = np.log(reciprocal)
    return summary
