"""Tests of skewness in the residuals of least squares."""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.analysis.skewness import least_squares
from frontierfit.errors import DataError, FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.view import frontiers_of


def skewness_tests(estimate: Estimate) -> pd.DataFrame:
    from scipy.stats import skewtest  # slow to import

    sample, e = estimate.model.scored, least_squares(estimate)
    frontier = frontiers_of(estimate.model, estimate.params)[0].frontier
    if sample.weights is not None:
        raise FrontierError(
            "The tests of skewness take no weights. skewness(std_errors=True) gives the weighted "
            "third moment with its standard error."
        )
    if frontier.lasting is not None:  # a firm's rows share their u, so each firm counts once
        e = sample.groups.mean(e)
    if len(e) < 8:
        raise DataError("The tests of skewness need at least 8 rows or firms.")
    e = (e - e.mean()) / e.std()
    statistic = np.array([np.mean(e**3) * np.sqrt(len(e) / 6), skewtest(e).statistic])
    if estimate.has_design_effect:
        influence = e**3 - 3 * e - np.mean(e**3)
        by_unit = influence if frontier.lasting is not None else sample.groups.total(influence)
        statistic *= np.linalg.norm(influence) / np.linalg.norm(
            sample.variance_root(by_unit[None], True)
        )
    columns = {"statistic": statistic, "p_value": 2 * special.ndtr(-np.abs(statistic))}
    columns["p_one_sided"] = special.ndtr(frontier.distribution.sign * statistic)
    return pd.DataFrame(columns, index=["M3T", "D'Agostino"])
