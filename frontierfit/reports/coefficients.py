"""The estimates as every report shows them."""

import numpy as np
import pandas as pd

from frontierfit.analysis import parameters
from frontierfit.analysis.skewness import skewness
from frontierfit.estimation.estimate import Estimate


def marked_coefficients(estimate: Estimate) -> pd.DataFrame:
    """`coefficient_table`, with a `mark` that says why a parameter has no standard error."""
    table, diagnosis = parameters.coefficient_table(estimate), estimate.diagnosis
    reasons = {
        "fixed": table.index.isin(estimate.model.fixed),
        "boundary": table.index.isin([*diagnosis.on_bound, *estimate.best.at_nested_values]),
        "constrained": estimate.covariance.constrained,
        "too few clusters": estimate.covariance.unsupported,
        "not identified": estimate.covariance.missing,
    }
    table.loc[table.index.isin(diagnosis.vanished), "estimate"] = 0.0
    return table.assign(mark=np.select(list(reasons.values()), list(reasons), ""))


def shown_constraints(estimate: Estimate) -> str:
    """As they were typed, with a mark on each inequality that binds."""
    binding, constraints = estimate.best.constraints["binding"], estimate.best.plan.constraints
    return "; ".join(e.label + " (binds)" * bool(binding[e.label] > e.equal) for e in constraints)


def sections(estimate: Estimate) -> list[str]:
    """The heading under which each parameter stands."""
    return [each.section for each in estimate.model.parameters.by_name.values()]


def shown_derived(estimate: Estimate) -> pd.DataFrame:
    """`derived`, with tau only where there is any dependence."""
    table = parameters.derived(estimate)
    labels = pd.Index([estimate.model.parameters.split(name)[1] for name in table.index], dtype=str)
    return table[~(labels.str.match(r"tau\b") & (table["estimate"] == 0))]


def shown_skewness(estimate: Estimate) -> pd.Series:
    """`skewness`, with 0 for a part that is no more than rounding error."""
    parts = skewness(estimate)
    return parts.mask(parts.abs() < 1e-5 * parts.abs().max(), 0.0)
