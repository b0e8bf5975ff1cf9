"""The estimates as every report shows them."""

import numpy as np
import pandas as pd

from frontierfit.results.analysis import Analysis
from frontierfit.results.scores import rows_at


def has_no_inefficiency(result: Analysis) -> bool:
    """Whether sigma_u is 0, as estimated or as fixed. The search holds it just above."""
    estimate = result.estimate
    if not (estimate.best.no_inefficiency or estimate.estimator.fixed.get("sigma_u") == 0):
        return False
    # With determinants it can vanish on the typical row, and not on others.
    scales = rows_at(estimate.natural, estimate.params).values["sigma_u"]
    return bool(np.max(scales) < 1e-3 * estimate.model.unit)


def marked_coefficients(result: Analysis) -> pd.DataFrame:
    """`coefficient_table`, with a `mark` that says why a parameter has no standard error."""
    table, chart = result.coefficient_table(), result.estimate.chart
    marks = pd.Series("", table.index).mask(table["std_error"].isna(), "not identified")
    marks.loc[result.estimate.best.on_bound] = "boundary"
    marks.loc[list(chart.fixed)] = "fixed"
    if has_no_inefficiency(result) and "sigma_u" in table.index:
        table.loc["sigma_u", "estimate"] = 0.0
    return table.assign(mark=marks)


def shown_derived(result: Analysis) -> pd.DataFrame:
    """`derived`, with lambda and gamma at 0 if sigma_u is, and tau only where it was estimated."""
    table = result.derived()
    if has_no_inefficiency(result):
        table.loc[["lambda", "gamma"]] = 0.0, np.nan
    if has_no_inefficiency(result) or not result.estimate.model.distribution.dependence:
        return table[~table.index.str.match(r"tau\b")]
    return table


def shown_skewness(result: Analysis) -> pd.Series:
    """`skewness`, with 0 for a part that is no more than rounding error."""
    parts = result.skewness()
    return parts.mask(parts.abs() < 1e-5 * parts.abs().max(), 0.0)
