"""The calls that fit a model."""

import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

from frontierfit.call import Scope, run, warn
from frontierfit.data.source import caller_scope
from frontierfit.declared import FitOptions, Options, SystemOptions
from frontierfit.errors import refuse
from frontierfit.models.custom import prepared
from frontierfit.models.model import Model
from frontierfit.options import Job, Values, named_values
from frontierfit.result import Result

P = ParamSpec("P")


def _takes(declaration: Callable[P, Options]) -> Callable[[Any], Callable[P, Result]]:
    """Give a function the signature of its options, both for `help` and for type checkers."""

    def signed(function: Any) -> Callable[P, Result]:
        function.__signature__ = inspect.signature(declaration).replace(return_annotation=Result)
        return function

    return signed


@_takes(FitOptions)
def fit(formula: str, data: Any = None, **options: Any) -> Result:
    """Fit a stochastic frontier by maximum likelihood.

    Parameters
    ----------
    formula
        As in R. In `y ~ x | z`, z determines `mu_u` if the inefficiency has one, else `sigma_u`.
    data
        A pandas or polars frame, or a dict of arrays. Other names come from the caller's scope.
    inefficiency, noise, copula
        Families, by name (see `available`) or as objects, SciPy's distributions included. The
        inefficiency is "halfnormal" by default, and "truncnormal" if the formula has a `| z` part.
    cost
        Whether u raises the response, as in a cost frontier.
    determinants
        Formulas for any of the errors' parameters, such as `{"sigma_u": "~ age"}`.
    scaling
        A formula for z in u = exp(z'd) u*.
    panel, time_effect
        The columns of firm and period, and how a firm's u changes. It is one draw that is
        "lasting", or that follows "decay", "quadratic" or "kumbhakar", or it is "transient": drawn
        afresh each period. The default is "lasting", and "transient" beside either of the next two.
    firm_effect, persistent
        A firm's lasting parts beside u: an effect that is "random" or "fixed", and an inefficiency
        family. Both need `panel`. A fixed effect with `scaling` is Wang and Ho (2010) only with
        `time_effect="lasting"`.
    classes, membership
        The number of latent classes, each with a frontier and errors of its own, and a formula for
        their log odds, such as `"~ z"`. In a panel a firm keeps its class.
    fully_efficient
        A formula for the log odds that u = 0: `"~ 1"` for one share of all firms.
    selection, selection_copula
        A probit for the rows whose response is seen, such as `"adopted ~ z1 + z2"`, and the copula
        of the noise with its error. The other rows need only the probit's variables.
    subset
        The rows to use: a condition such as `"year > 2001"`, or a boolean Series.
    weights
        A column. It is rescaled to mean 1.
    fixed
        Parameters to hold, by name.
    constraints
        Linear equalities and inequalities on the parameters, such as `"log(k) + log(l) = 1"`.
    increasing, decreasing
        Variables in which the frontier must be so at every row.
    start
        Climb from this point alone, such as a row of `Result.maxima`.
    vcov, cluster
        "hessian", "opg" or "robust", and a column of clusters, which implies "robust".
    integration
        `Laguerre(m)` or `Simulation(draws)`, to reproduce the papers' rules.

    Examples
    --------
    >>> import frontierfit as ff
    >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms(), copula="frank")
    >>> result.params.index.tolist()
    ['Intercept', 'log_x1', 'log_x2', 'sigma_u', 'sigma_v', 'theta']
    """
    return run(FitOptions, Scope(caller_scope(1)), {"formula": formula, "data": data, **options})


@_takes(SystemOptions)
def fit_system(formula: str, data: Any = None, **options: Any) -> Result:
    """Fit a frontier together with its first-order conditions, or with its endogenous variables.

    The other options are those of `fit`, panels, firm effects and classes included. A system
    takes no `selection`, since its equations' variables are not seen on the unselected rows.

    Parameters
    ----------
    prices
        The log price of each input of a Cobb-Douglas frontier: a dict by input, or a list in the
        inputs' order. Terms without a price shift the frontier.
    equations
        Instead of prices, a formula for each endogenous regressor or determinant, such as
        `"x1 ~ z1"`. The exogenous terms of the frontier and of the determinants join each.
    copula
        Between u and each equation's error: one, or one for each. The default is "aps2b", and
        "independence" under `firm_effect="fixed"`.
    allocative
        The family of the equations' errors: any noise.
    structure
        "vine", "apst" or "jointnormal".
    correlated_noise
        Whether v is correlated with the equations' errors. By default it is with `equations`.

    Examples
    --------
    >>> import frontierfit as ff
    >>> result = ff.fit_system(
    ...     "log_y ~ log_x1 + log_x2 + log_x3",
    ...     ff.datasets.plants(),
    ...     prices=["log_p1", "log_p2", "log_p3"]
    ... )
    >>> result.cost_shares().columns.tolist()
    ['technical', 'allocative', 'total']
    """
    return run(SystemOptions, Scope(caller_scope(1)), {"formula": formula, "data": data, **options})


def fit_model(
    model: Model, *, fixed: Values | None = None, start: Values | None = None, vcov: str = "hessian"
) -> Result:
    """Fit a `Model` of your own by maximum likelihood. The options are those of `fit`."""
    refuse(not isinstance(model, Model), f"fit_model takes a frontierfit.Model, not {model!r}.")
    held = prepared(model).restrict(fixed=named_values(fixed))
    return warn(Job(held, vcov, named_values(start))(), stacklevel=3)
