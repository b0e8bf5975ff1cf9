"""Several fits of the same data, side by side."""

import numpy as np
import pandas as pd

from frontierfit.analysis.agreement import correlations, midranks
from frontierfit.analysis.scores import point_scores
from frontierfit.estimation.estimate import Estimate
from frontierfit.inference.fitted import Several, labelled, require_same_rows
from frontierfit.numerics.special import quiet


@quiet
def compare(results: Several) -> pd.DataFrame:
    """Each fit's likelihood, criteria, status and mean efficiency, and how alike the scores are.

    The first columns give the families, and whatever else differs between the fits, such as the
    `model`, the `formula`, the `panel` or the `constraints`.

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
    ranks = {}
    rows: dict[str, dict[str, object]] = {}
    for label, each in named.items():
        model, sample = each.model, each.model.scored
        require_same_rows(first.model, model)
        te = (
            point_scores(model, each.params)[0]
            if model.has_efficiency
            else np.nan * sample.positions
        )
        ranked = midranks(te, sample.row_weights, each.diagnosis)
        ranks[label] = ranked[np.argsort(sample.positions)]
        rows[label] = {"nparams": each.nparams, "llf": each.llf, "aic": each.aic, "bic": each.bic}
        rows[label] |= {"status": each.status, "mean_te": sample.mean(te), "note": _caveat(each)}
    table = _descriptions(list(named.values())).join(pd.DataFrame(list(rows.values())))
    table.index = pd.Index(list(named))
    weights = first.model.scored.row_weights
    weights = None if weights is None else weights[np.argsort(first.model.scored.positions)]
    correlation = pd.DataFrame(
        correlations(list(ranks.values()), weights), list(named), list(named)
    )
    passed_over = (table["note"] != "") | correlation.isna().all()
    leader = table.assign(last=passed_over).sort_values(["last", "aic"]).index[0]
    table.insert(len(table.columns) - 1, "rank_corr", correlation[leader])
    table.attrs["rank_correlation"] = correlation.to_dict()
    return table


def _descriptions(estimates: list[Estimate]) -> pd.DataFrame:
    """Each fit's families, and whatever else is not the same for all."""
    abouts = [estimate.model.describe() for estimate in estimates]
    details = pd.DataFrame([_details(estimate) for estimate in estimates]).fillna("")
    families = pd.DataFrame([about.choices for about in abouts], details.index)
    table = families.join(details.loc[:, details.nunique() > 1])
    # Some choices, such as a system's structure, are only in the phrase.
    with_phrase = table.assign(description=[about.phrase for about in abouts])
    tells_more = with_phrase.duplicated().sum() < table.assign(description="").duplicated().sum()
    return with_phrase if tells_more else table


def _details(estimate: Estimate) -> dict[str, str]:
    model, about = estimate.model, estimate.model.describe()
    return {
        "model": about.title.removeprefix("Stochastic "),
        "formula": about.formula,
        **{name.lower().replace(" ", "_"): fact for name, fact in about.facts.items()},
        "panel": about.panel or "pooled",
        "constraints": "; ".join(constraint.label for constraint in model.constraints),
        "fixed": ", ".join(f"{name} = {value:g}" for name, value in model.fixed.items()),
    }


def _caveat(estimate: Estimate) -> str:
    if estimate.model.lacks("likelihood to test"):
        return "not a true density: its likelihood cannot be ranked against the others"
    return "at a degenerate limit" if estimate.best.degenerate else ""
