"""Efficiency scores, and their intervals with or without the parameters' uncertainty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.distributions.posterior import MEAN, QUANTILES, TE, interval_levels, score_frame
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.ridges import is_well_determined, plausible_fits
from frontierfit.models.model import Model, Query
from frontierfit.numerics.quadrature import FINE
from frontierfit.numerics.quantiles import mixture_quantiles
from frontierfit.parameters import Array

METHODS = ("exact", "jlms", "kernel")
#: Parameters of several fits, and their weights.
Fits = tuple[Sequence[Array], Array]
#: The normal scores at which each fit's quantiles are known.
_SCORES = np.linspace(-3.3, 3.3, 12)


def point_scores(model: Model, params: Array) -> tuple[Array, Array]:
    """`te` and `u` on the model's rows, which cost far less than their intervals."""
    summary = model.posterior(params, Query())
    return summary[:, TE].clip(np.finfo(float).tiny, 1), summary[:, MEAN].clip(
        0
    ) / model.to_natural_logs


def mean_efficiency(model: Model, params: Array) -> float:
    """The weighted mean of `te`, or NaN for a model without a frontier."""
    return (
        float(model.sample.mean(point_scores(model, params)[0])) if model.has_efficiency else np.nan
    )


def uncertain_fits(estimate: Estimate, uncertainty: bool | None = None) -> Fits | None:
    """The fits that intervals mix. By default none, if they would make little difference."""
    uncertain = not is_well_determined(estimate) if uncertainty is None else uncertainty
    return plausible_fits(estimate) if uncertain and not estimate.model.improper else None


def default_efficiency(estimate: Estimate, level: float) -> pd.DataFrame:
    query = Query(interval_levels(level))
    return efficiency(estimate.model, estimate.params, query, uncertain_fits(estimate))


def efficiency(model: Model, params: Array, query: Query, fits: Fits | None) -> pd.DataFrame:
    """The scores at `params`. With `fits`, the interval is that of their posteriors' mixture."""
    summaries, sample = model.posteriors(params, query), model.sample
    if fits is not None and sample.groups.count:
        coarse = replace(query, levels=special.ndtr(_SCORES), mode=False, precision=FINE)
        shape = len(summaries), len(fits[0]), sample.groups.count, len(_SCORES)
        known = np.empty(shape, dtype=np.float32)
        for place, each in enumerate(fits[0]):
            known[:, place] = [
                part[:, QUANTILES] for part in model.posteriors(each, coarse).values()
            ]
        for summary, own in zip(summaries.values(), known, strict=True):
            summary[:, QUANTILES] = mixture_quantiles(own, _SCORES, fits[1][:, None], query.levels)
    frames = []
    for part, summary in summaries.items():
        frame = score_frame(sample.align(summary), sample.index, model.to_natural_logs)
        if fits is not None:
            frame["te_lower"] = np.minimum(frame["te_lower"], frame["te"])
            frame["te_upper"] = np.maximum(frame["te_upper"], frame["te"])
        names = {f"te{end}": f"te_{part}{end}" for end in ("", "_lower", "_upper")}
        frames.append(frame[list(names)].rename(columns=names) if part else frame)
    return pd.concat(frames, axis=1) if len(frames) > 1 else frames[0]
