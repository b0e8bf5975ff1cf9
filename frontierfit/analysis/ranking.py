"""Firms' ranks, from joint draws of the parameters and of every firm's inefficiency."""

import numpy as np
import pandas as pd

from frontierfit.analysis.scores import default_draws, point_scores
from frontierfit.distributions.posterior import interval_levels
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.view import frontiers_if_any
from frontierfit.parameters import Array
from frontierfit.progress import tick

#: Joint draws: at most, at least, and the most values over all firms between those.
_MOST, _LEAST, _VALUES = 2000, 200, 4_000_000
_MOST_PARAMETERS = 200
#: Scores above this differ from 1 only because the search stops a scale short of 0.
_FULLY_EFFICIENT = 1 - 1e-6


def default_ranking(estimate: Estimate, level: float) -> pd.DataFrame:
    levels, draws = interval_levels(level), default_draws(estimate)
    if draws is None:  # it says why there is no posterior
        draws = estimate.draws.params
    return ranking(estimate, draws, levels, np.random.default_rng(0))


def ranking(
    estimate: Estimate, draws: Array, levels: Array, generator: np.random.Generator
) -> pd.DataFrame:
    """A firm's score is the mean of its rows', and so is its gap."""
    model, firms = estimate.model, estimate.model.scored.groups
    te, u = point_scores(model, estimate.params)
    components = frontiers_if_any(model, estimate.params)
    gap = components[0].frontier.gap(te, u) if components else np.nan * te
    gap, te = firms.mean(gap), firms.mean(te)
    count = int(np.clip(_VALUES / firms.count, _LEAST, _MOST))
    each = min(-(-count // min(len(draws), _MOST_PARAMETERS)), max(_VALUES // firms.count, 1))
    draws = np.resize(draws, (-(-count // each), draws.shape[1]))
    scores = np.empty((len(draws) * each, firms.units), dtype=np.float32)
    ranks = np.empty(scores.shape, dtype=np.int32)
    for start, params in zip(range(0, len(scores), each), draws, strict=True):
        tick()
        drawn = firms.mean(np.exp(-model.draw_u(params, generator, each)))
        scores[start : start + each] = drawn
        ranks[start : start + each] = _ranks(
            drawn, generator.random(drawn.shape) if (drawn == 1).any() else None
        )
    rank = _ranks_with_ties(te)
    lower, upper = np.quantile(scores, levels, axis=0)
    first, last = np.quantile(ranks, levels, axis=0, method="inverted_cdf")
    columns = {"te": te, "te_lower": np.minimum(lower, te), "te_upper": np.maximum(upper, te)}
    columns |= {"relative": te / te.max(), "rank": rank}
    columns |= {"rank_lower": np.minimum(first, rank), "rank_upper": np.maximum(last, rank)}
    table = pd.DataFrame(columns | {"p_best": (ranks == 1).mean(axis=0), "gap": gap})
    if estimate.diagnosis.no_inefficiency:  # the scores differ by rounding alone
        table[["rank", "rank_lower", "rank_upper", "p_best"]] = np.nan
    sample = model.scored
    if sample.labels is not None:
        return table.set_axis(sample.labels)
    return table.set_axis(sample.positions).reindex(range(len(sample.index))).set_axis(sample.index)


def _ranks_with_ties(te: Array) -> Array:
    """From 1 for the highest. Equal scores share the best of their ranks."""
    falling = -np.minimum(te, _FULLY_EFFICIENT)
    return np.searchsorted(np.sort(falling), falling) + 1


def _ranks(scores: Array, ties: Array | None = None) -> Array:
    """From 1 for the highest, along the last axis. `ties` orders those that are equal."""
    order = np.argsort(-scores) if ties is None else np.lexsort((ties, -scores))
    ranks = np.empty(order.shape, dtype=int)
    np.put_along_axis(ranks, order, np.arange(1, order.shape[-1] + 1), axis=-1)
    return ranks
