"""Several fits of the same data, side by side."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from frontierfit.distributions.posterior import MEAN, TE, summarise
from frontierfit.errors import FrontierError
from frontierfit.inference.nesting import require_same_rows
from frontierfit.numerics.special import quiet
from frontierfit.results.analysis import Analysis
from frontierfit.results.scores import in_input_order, rows_at

IMPROPER = "not a true density: its likelihood cannot be ranked against the others"


def labelled(
    results: Mapping[str, Analysis] | Sequence[Analysis] | Analysis,
) -> dict[str, Analysis]:
    """Results by label. Those given without labels are numbered."""
    results = results if isinstance(results, Iterable) else [results]
    named = (
        dict(results)
        if isinstance(results, Mapping)
        else {f"({number})": each for number, each in enumerate(results, 1)}
    )
    if not named or not all(isinstance(each, Analysis) for each in named.values()):
        raise FrontierError("Give a list of results, or a dict of them by label.")
    return named


def point_scores(result: Analysis) -> pd.DataFrame:
    """`te` and `u` alone, which cost far less than their intervals."""
    estimate = result.estimate
    summary = summarise(estimate.model.distribution, rows_at(estimate.natural, estimate.params))
    values = in_input_order(
        estimate.design, summary[:, [TE, MEAN]].clip([np.finfo(float).tiny, 0], [1, np.inf])
    )
    return pd.DataFrame(values, estimate.design.index, ["te", "u"])


@quiet
def compare(results: Mapping[str, Analysis] | Sequence[Analysis]) -> pd.DataFrame:
    """Each fit's likelihood, criteria, status and mean efficiency, and how alike the scores are.

    `rank_corr` is Spearman's correlation of a fit's scores with those of the fit of lowest AIC
    that finds inefficiency. The whole matrix is in `attrs["rank_correlation"]`, as nested dicts.

    Examples
    --------
    >>> import frontierfit as ff
    >>> farms = ff.datasets.farms()
    >>> names = ("halfnormal", "exponential")
    >>> fits = {each: ff.fit("log_y ~ log_x1", farms, inefficiency=each) for each in names}
    >>> bool(ff.compare(fits)["rank_corr"].min() > 0.99)
    True
    """
    named = labelled(results)
    first = next(iter(named.values()))
    rows, scores = {}, {}
    for label, each in named.items():
        require_same_rows(first.estimate, each.estimate)
        distribution, te = (
            each.estimate.model.distribution,
            point_scores(each)["te"].dropna().to_numpy(),
        )
        # Without inefficiency the scores differ by rounding alone, and have no ranks.
        scores[label] = te * np.nan if each.estimate.best.no_inefficiency else te
        rows[label] = {
            "inefficiency": distribution.inefficiency.name,
            "noise": distribution.noise.marginal.name,
            "copula": ", ".join(
                dict.fromkeys(
                    error_term.copula.name
                    for error_term in distribution.error_terms[len(distribution.error_terms) > 1 :]
                )
            ),
            "nparams": each.nparams,
            "llf": each.llf,
            "aic": each.aic,
            "bic": each.bic,
            "status": each.status,
            "mean_te": te.mean(),
            "note": IMPROPER
            if not distribution.structure.proper
            else "at a degenerate limit"
            if each.estimate.best.degenerate
            else "",
        }
    table, correlation = (
        pd.DataFrame.from_dict(rows, orient="index"),
        pd.DataFrame(scores).rank().corr(),
    )
    passed_over = (table["note"] != "") | correlation.isna().all()
    leader = table.assign(last=passed_over).sort_values(["last", "aic"]).index[0]
    table.insert(len(table.columns) - 1, "rank_corr", correlation[leader])
    table.attrs["rank_correlation"] = correlation.to_dict()
    return table
