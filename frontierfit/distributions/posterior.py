"""The distribution of u given the residuals, and the efficiency scores that summarise it."""

from collections.abc import Sized
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from frontierfit.distributions.convolution import batches, through_table
from frontierfit.distributions.integrand import Integrand
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.errors import FrontierError
from frontierfit.families.closed_form import ClosedForm, Rows
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import CHUNK, EXACT, SHARP, Batch, Precision
from frontierfit.numerics.quantiles import quantiles
from frontierfit.numerics.roots import golden_peak
from frontierfit.parameters import Array

#: The normal score of u below which the mode is taken to be at 0.
_AT_ZERO = -5.2
#: The columns of a summary. `LOG_RECIPROCAL` is the log of the mean of exp(u).
MEAN, TE, LOG_RECIPROCAL, MODE, QUANTILES = 0, 1, 2, 3, slice(4, None)


@dataclass(frozen=True)
class Query:
    """What is wanted of the posterior of u, besides its two means."""

    levels: Array = field(default_factory=lambda: np.zeros(0))
    mode: bool = False
    precision: Precision | None = None
    #: "exact", "jlms" for the frontier's residual alone, or "kernel" with `draws` and `seed`.
    method: str = "exact"
    draws: int = 0
    seed: int | None = 0


def blank_summary(rows: int, levels: Sized) -> Array:
    return np.full((rows, QUANTILES.start + len(levels)), np.nan)


def summarise(
    distribution: ErrorDistribution,
    rows: Rows,
    levels: ArrayLike = (),
    mode: bool = False,
    precision: Precision | None = None,
    reciprocal: bool = False,
) -> Array:
    """For each row: the means of u and exp(-u), the log mean of exp(u), u's mode and quantiles.

    `reciprocal` asks for the third, and `mode` for that and the fourth.
    """
    levels, form = np.asarray(levels, dtype=float), distribution.closed_form(rows.first_rows)
    if form and (known := _by_formula(form, rows, distribution.sign, levels)) is not None:
        return known
    precision = precision or (EXACT if rows.differ_only_in_e else SHARP)
    columns = [MEAN, TE, LOG_RECIPROCAL, MODE][: 4 if mode else 2 + reciprocal]
    if distribution.structure.proper:
        columns += range(QUANTILES.start, QUANTILES.start + len(levels))
    # Tables are checked in absolute terms, so u is counted in its typical scale.
    unit = np.mean(rows.values["sigma_v"])

    def integrated(rows: Rows) -> Array:
        found = np.empty((rows.count, len(columns)))
        for batch in batches(distribution, rows, precision, even=len(levels) > 0):
            integrand = batch.values
            scale = integrand.rows.values["sigma_u"]
            # A firm's rows have one summary, unless u's scale differs between them.
            spread, rest = (
                (integrand.by_row, np.asarray) if np.ndim(scale) else (np.asarray, integrand.by_row)
            )
            shares = spread(batch.shares)
            u = scale * spread(integrand.t)
            parts = [(shares * each).sum(axis=1, keepdims=True) for each in (u / unit, np.exp(-u))]
            if LOG_RECIPROCAL in columns:
                u, shares = np.broadcast_arrays(u, shares)
                parts.append(special.logsumexp(u, axis=1, b=shares, keepdims=True) / unit)
            points = [_mode(distribution, rows, batch)] if mode else []
            if columns[-1] >= QUANTILES.start:
                a = quantiles(batch, levels)
                points.append(
                    distribution.inefficiency.quick_quantile(a, *integrand.shapes.values())
                )
            parts += [scale / unit * spread(t) + 0 * parts[0] for t in points]
            found[integrand.positions] = rest(np.hstack(parts))
        return found

    result = blank_summary(rows.count, levels)
    found = through_table(integrated, rows, precision, checked=len(columns), slack=30)
    result[:, columns] = found * np.where(np.equal(columns, TE), 1, unit)
    return result


def _by_formula(form: ClosedForm, rows: Rows, sign: int, levels: Array) -> Array | None:
    """In parts, so that the arrays stay in the processor's cache."""
    if rows.first_rows is not None or rows.count < 2 * CHUNK:
        return form.posterior(rows, sign, levels)
    found = np.empty((QUANTILES.start + len(levels), rows.count)).T
    for part in (slice(start, start + CHUNK) for start in range(0, rows.count, CHUNK)):
        if (known := form.posterior(rows.take(part), sign, levels)) is None:
            return None
        found[part] = known
    return found


def _mode(distribution: ErrorDistribution, rows: Rows, batch: Batch[Integrand]) -> Array:
    """Each unit's mode of u / sigma_u, by a search between the best node's neighbours."""

    def log_density(integrand: Integrand) -> Array:
        log = integrand.log + distribution.inefficiency.logpdf(
            integrand.t, *integrand.shapes.values()
        )
        return np.fmax(log if integrand.factor is None else log + np.log(integrand.factor), -np.inf)

    def at(score: Array) -> Integrand:
        return Integrand(distribution, rows, batch.which, Probability.from_score(score))

    heights = log_density(batch.values)
    scores = np.broadcast_to(batch.nodes.score, heights.shape)
    best = np.take_along_axis(scores, heights.argmax(axis=1)[:, None], axis=1)
    # Nodes crowd at a cut, so the neighbours are the nearest that stand apart.
    low = np.where(scores < best - 1e-9, scores, np.minimum(best - 1e-9, _AT_ZERO)).max(
        axis=1, keepdims=True
    )
    high = np.where(scores > best + 1e-9, scores, best + 3).min(axis=1, keepdims=True)
    peak = golden_peak(lambda score: log_density(at(score)), low, high)
    return np.where(peak < _AT_ZERO + 1e-3, 0.0, at(peak).t)


def interval_levels(level: float | None, alpha: float | None = None) -> Array:
    """The probabilities at the ends of a central interval that covers `level`, or 1 - `alpha`."""
    if alpha is not None and (level is not None or not 0 < alpha <= 0.5):
        raise FrontierError("Give either level= or alpha=, such as level=0.95 or alpha=0.05.")
    if level is None:
        level = 0.95 if alpha is None else 1 - alpha
    if not (isinstance(level, float | np.floating) and 0.5 <= level < 1):
        raise FrontierError(
            f"level must lie between 0 and 1 and be at least 0.5, such as 0.95, not {level!r}. It "
            "is the interval's coverage. conf_int also takes alpha=0.05."
        )
    return np.array([(1 - level) / 2, (1 + level) / 2])


def score_frame(summary: Array, index: pd.Index | None = None, logs: float = 1.0) -> pd.DataFrame:
    """The scores from `summarise`, with the two quantiles of a central interval.

    One unit of the response is `logs` natural logs, and the columns of u are in that unit.
    """
    u, mode, low, high = np.maximum(summary[:, [MEAN, MODE, -2, -1]], 0).T

    def score(value: Array) -> Array:
        return np.clip(value, np.finfo(float).tiny, 1)

    columns = {"te": score(summary[:, TE]), "te_lower": score(np.exp(-high))}
    columns |= {"te_upper": score(np.exp(-low)), "u": u / logs, "u_mode": mode / logs}
    columns["te_jlms"] = score(np.exp(-u))
    columns["te_reciprocal"] = np.exp(np.maximum(summary[:, LOG_RECIPROCAL], 0))
    return pd.DataFrame(columns, index, copy=False)
