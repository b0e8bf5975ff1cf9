"""Tests of skewness in the residuals of least squares."""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.errors import DataError
from frontierfit.results.estimates import Estimates


def skewness_tests(result: Estimates) -> pd.DataFrame:
    from scipy.stats import skewtest  # slow to import

    model = result.estimate.model
    residuals = model.layout.values["e"]
    if model.starts is not None:  # a firm's rows share their u, so each firm counts once
        residuals = model.layout.total(residuals) / model.layout.sizes
    if len(residuals) < 8:
        raise DataError("The tests of skewness need at least 8 rows or firms.")
    residuals = (residuals - residuals.mean()) / residuals.std()
    statistic = np.array(
        [np.mean(residuals**3) * np.sqrt(len(residuals) / 6), skewtest(residuals).statistic]
    )
    return pd.DataFrame(
        {
            "statistic": statistic,
            "p_value": 2 * special.ndtr(-np.abs(statistic)),
            "p_one_sided": special.ndtr(model.distribution.sign * statistic),
        },
        index=["M3T", "D'Agostino"],
    )
