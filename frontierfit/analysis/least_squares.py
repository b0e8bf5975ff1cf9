"""A frontier's regression by least squares, as the column beside which papers set it."""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.estimation.estimate import Estimate


def least_squares_table(estimate: Estimate) -> pd.DataFrame:
    """With the fit's weights and its kind of errors. For fixed effects, the within regression."""
    model, sample = estimate.model, estimate.model.sample
    entry, groups = (
        model.frontiers(estimate.params)[0].frontier.natural.parameters["e"],
        sample.groups,
    )
    columns = np.vstack([entry.basis, -np.asarray(entry.offset)])
    freedom = groups.count - len(entry.names)
    if model.conditioned_on is not None:
        columns = columns - groups.mean(columns)[:, groups.unit_of_row]
        freedom -= groups.units
    root = np.ones(groups.count) if sample.row_weights is None else np.sqrt(sample.row_weights)
    basis, triangle = np.linalg.qr((columns[:-1] * root).T)
    projection = (columns[-1] * root) @ basis
    residuals, inverse = columns[-1] * root - basis @ projection, np.linalg.inv(triangle)
    spread = inverse * np.linalg.norm(residuals) / np.sqrt(freedom)
    if estimate.robust:
        spread = inverse @ sample.variance_root(
            groups.total(basis.T * residuals / root**2, axis=1), True
        )
    table = pd.DataFrame(
        {"estimate": inverse @ projection, "std_error": np.linalg.norm(spread, axis=1)},
        list(entry.names),
    )
    return table.assign(
        p_value=2 * special.stdtr(freedom, -np.abs(table["estimate"] / table["std_error"]))
    )
