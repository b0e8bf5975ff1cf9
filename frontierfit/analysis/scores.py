"""Efficiency scores, and their intervals with or without the parameters' uncertainty."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.distributions.posterior import MEAN, QUANTILES, TE, score_frame
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.sampling import rivals
from frontierfit.models.model import Model, Query
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.numerics.quantiles import SCORES, mixture_quantiles
from frontierfit.parameters import Array
from frontierfit.progress import tick

METHODS = ("exact", "jlms", "kernel")
#: Errors in the parameters that move a score by this share of its deviation widen its interval by
#: half a percent.
_NO_BLUR = 0.1
#: The units on which that is measured.
_MEASURED = 2000
#: The draws that are mixed: at least, and if all the variance is the parameters'. Their rows
#: together must fit in memory. A pilot of so many shows that share of the variance.
_LEAST_DRAWS, _MOST_DRAWS, _MOST_ROWS, _PILOT = 24, 300, 8_000_000, 10


def point_scores(model: Model, params: Array) -> tuple[Array, Array]:
    """`te` and `u` on the model's rows, which cost far less than their intervals."""
    summary = model.posterior(params, Query())
    return summary[:, TE].clip(np.finfo(float).tiny, 1), summary[:, MEAN].clip(
        0
    ) / model.to_natural_logs


def mean_efficiency(model: Model, params: Array) -> float:
    """The weighted mean of `te`, or NaN for a model without a frontier."""
    return (
        float(model.scored.mean(point_scores(model, params)[0])) if model.has_efficiency else np.nan
    )


def default_draws(estimate: Estimate, uncertainty: bool | None = None) -> Array | None:
    """The parameters to average scores over: the estimate alone, if that is as good."""
    if uncertainty is False or estimate.model.lacks("posterior"):
        return None
    if uncertainty is None and not rivals(estimate) and _is_sharp(estimate):
        return estimate.params[None]
    return estimate.draws.params


def _is_sharp(estimate: Estimate) -> bool:
    """Whether the parameters' errors hardly move the scores, beside their own deviations."""
    best, root, space = estimate.best, estimate.coordinates_root, estimate.best.plan.space
    if root is None:
        return False
    errors, units = np.linalg.norm(root, axis=1), estimate.model.sample.groups.units
    if best.plan.blur(best, errors) < _NO_BLUR:
        return True
    # That bound overstates the effect of a shape or a copula, which a few units can measure.
    slopes = space.at_slopes(*(each.key for each in space.table.entries))
    if best.plan.blur(best, errors * slopes) > _NO_BLUR:
        return False
    try:
        few = estimate.model.resample(np.arange(0, units, max(units // _MEASURED, 1)))
    except FrontierError:  # they lack a rare level
        return False
    here = few.posterior(best.params, Query(special.ndtr([-1.0, 1.0])))
    points = [replace(best, x=space.clip(best.x + each)).params for each in root.T]
    moves = np.array([few.posterior(each, Query())[:, MEAN] for each in points]) - here[:, MEAN]
    shares = 2 * np.linalg.norm(moves, axis=0) / np.ptp(here[:, QUANTILES], axis=1)
    return bool(np.mean(shares**2) < _NO_BLUR**2)


def enough_of(model: Model, draws: Array | None) -> Array | None:
    """The draws that this model's scores need: the more, the more of u's variance they explain."""
    if draws is None or len(draws) <= _LEAST_DRAWS:
        return draws
    means = [
        list(model.posteriors(each, Query(precision=ROUGH)).values()) for each in draws[:_PILOT]
    ]
    between, query = (
        np.var(np.array(means)[..., MEAN], axis=0),
        Query(special.ndtr([-1.0, 1.0]), precision=ROUGH),
    )
    ends = np.array([list(model.posteriors(each, query).values()) for each in draws[:2]])[
        ..., QUANTILES
    ]
    shares = between / (between + np.mean(np.diff(ends)[..., 0] ** 2, axis=0) / 4 + 1e-30)
    return draws[: int(max(_MOST_DRAWS * np.sqrt(np.mean(shares**2, axis=1).max()), _LEAST_DRAWS))]


def efficiency(model: Model, params: Array, query: Query, draws: Array | None) -> pd.DataFrame:
    """The scores at `params`, with `te_posterior` and intervals from a mixture of `draws`."""
    summaries, sample = model.posteriors(params, query), model.scored
    averaged = summaries[""][:, TE]
    if draws is not None and len(draws) > 1 and sample.groups.count:
        averaged, known, runs = _at_draws(model, query, draws)
        for summary, own in zip(summaries.values(), known, strict=True):
            summary[:, QUANTILES] = mixture_quantiles(own, SCORES, 1 / len(own), query.levels)[runs]
    frames = []
    for part, summary in summaries.items():
        frame = score_frame(sample.align(summary), sample.index, model.to_natural_logs)
        if draws is not None:
            frame["te_lower"] = np.minimum(frame["te_lower"], frame["te"])
            frame["te_upper"] = np.maximum(frame["te_upper"], frame["te"])
            frame["te_posterior"] = sample.align(averaged.clip(np.finfo(float).tiny, 1))
        names = {f"te{end}": f"te_{part}{end}" for end in ("", "_lower", "_upper")}
        frames.append(frame[list(names)].rename(columns=names) if part else frame)
    return pd.concat(frames, axis=1) if len(frames) > 1 else frames[0]


def _at_draws(model: Model, query: Query, draws: Array) -> tuple[Array, Array, Array]:
    """The mean of te, u's quantiles at `SCORES` by part, draw and run, and each row's run.

    A run is of a firm's rows that share one u.
    """
    coarse = replace(query, levels=special.ndtr(SCORES), mode=False, precision=ROUGH)
    means = [model.posterior(each, Query(precision=ROUGH))[:, MEAN] for each in draws[[0, -1]]]
    starts = np.r_[True, np.diff(means).any(axis=0)]
    starts[model.scored.groups.first(np.arange(len(starts)))] = True
    draws = draws[: max(_MOST_ROWS // model.scored.groups.count, _PILOT)]
    te, known = np.zeros(model.scored.groups.count), []
    for params in draws:
        tick()
        parts = model.posteriors(params, coarse)
        te += parts[""][:, TE] / len(draws)
        known.append(np.array([e[starts, QUANTILES] for e in parts.values()], dtype=np.float32))
    return te, np.stack(known, axis=1), np.cumsum(starts) - 1
