"""An estimate's parameters as labelled tables: their tests, intervals and functions."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.errors import FrontierError, check_count, choice
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.profile import Profile
from frontierfit.models.model import Model
from frontierfit.models.predictors import Role
from frontierfit.parameters import Array, Link

#: The delta method's differences do not resolve an error below this share of its figure.
_ROUNDING = 1e-10

#: With more terms than this, as with many dummies, sampling the posterior takes minutes.
_MOST_SAMPLED = 100


def coefficient_table(estimate: Estimate) -> pd.DataFrame:
    table, errors = estimate.model.parameters, estimate.covariance.std_errors
    testable = [table.by_name[name].testable for name in table.names]
    statistic = np.where(testable, estimate.params / errors, np.nan)
    columns = {"estimate": estimate.params, "std_error": errors, "statistic": statistic}
    columns["p_value"] = 2 * special.ndtr(-np.abs(statistic))
    return pd.DataFrame(columns, pd.Index(table.names, name="term"))


def wald_interval(estimate: Estimate, name: str, levels: Array) -> Array:
    """On the scale of the parameter's link, so that it stays within the parameter's range."""
    table = estimate.model.parameters
    entry, place = table.by_name[name], table.names.index(name)
    link = entry.parameter.link if entry.constant and entry.parameter else Link()
    index, reach = link.index(estimate.params[place]), estimate.covariance.std_errors[place]
    return link.value(index + special.ndtri(levels) * reach / link.slope(index))


def profile_curve(estimate: Estimate, name: str, points: int) -> tuple[Array, Array]:
    """Values of a parameter across its 99% interval, and the profile log-likelihood at each."""
    choice("parameter", name, estimate.model.parameters.names)
    if name in estimate.settled:
        raise FrontierError(f"{name} is fixed or constrained to one value, so it has no profile.")
    check_count(points, "points", 1, 10_000)
    return Profile(estimate, name).curve(points)


def with_errors(estimate: Estimate, function: Callable[[Array], pd.Series]) -> pd.DataFrame:
    """A function of the parameters, with its standard errors by the delta method."""
    table, value = estimate.model.parameters, function(estimate.params)
    in_regression = np.array([table.by_name[name].role is Role.REGRESSION for name in table.names])
    errors = estimate.covariance.delta(
        lambda params: function(params).to_numpy(float), estimate.params, in_regression
    )
    # What constraints settle, such as a sum of elasticities, is left with rounding error alone.
    errors = np.where(errors < _ROUNDING * np.abs(value.to_numpy(float)), 0.0, errors)
    return pd.DataFrame({"estimate": value, "std_error": errors})


def has_few_units(model: Model) -> bool:
    """Whether an equation's terms are so many that the estimate's bias spoils intervals.

    A scale is biased by about terms / sqrt(2 rows) standard errors. For a firm's lasting parts the
    firms count, but only some of the terms.
    """
    table, groups = model.parameters, model.scored.groups
    terms = max((len(table[key].names) for key in table.having(Role.REGRESSION)), default=0)
    return terms <= _MOST_SAMPLED and terms**2 > min(groups.count / 5, groups.units * 0.7)


def widened(
    estimate: Estimate, summary: Callable[[Array, Array], pd.DataFrame], levels: Array
) -> pd.DataFrame:
    """A posterior mean and its quantiles, whose reach takes in the mean's own standard error."""
    mean, *ends = summary(estimate.params, levels).to_numpy().T
    errors = with_errors(estimate, lambda params: summary(params, levels[:0])[0])["std_error"]
    lower, upper = (
        mean + np.sign(z) * np.hypot(end - mean, z * errors)
        for end, z in zip(ends, special.ndtri(levels), strict=True)
    )
    return pd.DataFrame({"effect": mean, "lower": lower, "upper": upper})


def derived(estimate: Estimate) -> pd.DataFrame:
    table = with_errors(
        estimate, lambda params: pd.Series(estimate.model.derived(params), dtype=float)
    )
    # A figure that rests on held parameters alone has no standard error either.
    return table.assign(std_error=table["std_error"].mask(table["std_error"] == 0))
