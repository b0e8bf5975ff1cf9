"""The two calls that fit a model."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from frontierfit.assembly.arms import Arm
from frontierfit.assembly.law import Law
from frontierfit.assembly.rules import Laguerre, Simulation
from frontierfit.assembly.structures import STRUCTURES, JointNormalStructure, VineStructure
from frontierfit.design import Design, Specification, build_design, caller_scope, split_formula
from frontierfit.errors import FrontierError, FrontierWarning
from frontierfit.estimation.covariance import KINDS
from frontierfit.estimation.estimate import Estimator
from frontierfit.families import Copula, Inefficiency, Noise, family
from frontierfit.models.build import Choices
from frontierfit.models.time_effects import TIME_EFFECTS
from frontierfit.numerics.special import quiet
from frontierfit.result import Result
from frontierfit.results.estimates import choice

Values: TypeAlias = Mapping[str, float] | pd.Series


def fit(
    formula: str,
    data: Any = None,
    *,
    inefficiency: str | Inefficiency | None = None,
    noise: str | Noise = "normal",
    copula: str | Copula = "independence",
    cost: bool = False,
    determinants: Mapping[str, str] | None = None,
    scaling: str | None = None,
    panel: tuple[str, str] | None = None,
    time_effect: str | None = None,
    weights: Any = None,
    fixed: Values | None = None,
    start: Values | None = None,
    vcov: str = "hessian",
    cluster: Any = None,
    integration: Laguerre | Simulation | None = None,
) -> Result:
    """Fit a stochastic frontier by maximum likelihood.

    Parameters
    ----------
    formula
        As in R. In `y ~ x | z`, z determines `mu_u` if the inefficiency has one, else `sigma_u`.
    data
        A pandas or polars frame, or a dict of arrays. Other names come from the caller's scope.
    inefficiency, noise, copula
        Families, by name (see `available`) or as objects. The inefficiency is "halfnormal" by
        default, and "truncnormal" if the formula has a `| z` part.
    cost
        Whether u raises the response, as in a cost frontier.
    determinants
        Formulas for any of the errors' parameters, such as `{"sigma_u": "~ age"}`.
    scaling
        A formula for z in u = exp(z'd) u*.
    panel, time_effect
        The columns of firm and period, and "decay", "quadratic" or "kumbhakar".
    weights
        A column. It is rescaled to mean 1.
    fixed
        Parameters to hold, by name.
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
    options = dict(locals())
    return _warn(prepare(caller_scope(1), **options)())


def fit_system(
    formula: str,
    data: Any = None,
    *,
    prices: Sequence[str] | None = None,
    equations: Sequence[str] | None = None,
    copula: str | Copula | Sequence[str | Copula] | None = None,
    allocative: str | Noise = "normal",
    structure: str = "vine",
    correlated_noise: bool | None = None,
    inefficiency: str | Inefficiency | None = None,
    noise: str | Noise = "normal",
    cost: bool = False,
    determinants: Mapping[str, str] | None = None,
    scaling: str | None = None,
    weights: Any = None,
    fixed: Values | None = None,
    start: Values | None = None,
    vcov: str = "hessian",
    cluster: Any = None,
    integration: Laguerre | Simulation | None = None,
) -> Result:
    """Fit a frontier together with its first-order conditions, or with its endogenous regressors.

    The other options are those of `fit`.

    Parameters
    ----------
    prices
        The log price of each input of a Cobb-Douglas frontier, in the inputs' order.
    equations
        Instead of prices, a formula for each endogenous regressor, such as `"x1 ~ z1"`.
    copula
        Between u and each equation's error: one, or one for each. The default is "aps2b".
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
    options = dict(locals())
    _refuse(prices is None and equations is None, "A system needs either prices= or equations=.")
    return _warn(prepare(caller_scope(1), **options)())


def _warn(result: Result) -> Result:
    if result.status != "interior":
        warnings.warn(" ".join(result.status_notes()), FrontierWarning, stacklevel=3)
    return result


@dataclass(frozen=True)
class Job:
    """A fit that is ready to run, here or in another process: it needs nothing from the caller."""

    estimator: Estimator
    design: Design
    vcov: str

    @quiet
    def __call__(self) -> Result:
        return Result(self.estimator(self.design), self.vcov)


@quiet
def prepare(
    scope: Mapping[str, Any],
    formula: str,
    data: Any = None,
    *,
    inefficiency: Any = None,
    cost: bool = False,
    determinants: Mapping[str, str] | None = None,
    scaling: str | None = None,
    panel: tuple[str, str] | None = None,
    time_effect: str | None = None,
    prices: Sequence[str] | None = None,
    equations: Sequence[str] | None = None,
    weights: Any = None,
    fixed: Values | None = None,
    start: Values | None = None,
    vcov: str = "hessian",
    cluster: Any = None,
    integration: Laguerre | Simulation | None = None,
    **families: Any,
) -> Job:
    """Check the options of `fit` or `fit_system`, and build the design."""
    choice("vcov", vcov, KINDS)
    if time_effect is not None:
        choice("time_effect", time_effect, list(TIME_EFFECTS))
    is_system = prices is not None or equations is not None
    _refuse(not isinstance(cost, bool | np.bool_), f"cost must be True or False, not {cost!r}.")
    _refuse(
        cost and prices is not None,
        "cost=True conflicts with prices=, which describe a production frontier.",
    )
    _refuse(
        prices is not None and equations is not None, "Give either prices= or equations=, not both."
    )
    _refuse(
        equations is not None and not len(equations), "equations= is empty. Without any, use fit."
    )
    _refuse(is_system and panel is not None, "A system takes no panel=.")
    _refuse(time_effect is not None and panel is None, "time_effect= needs panel=(firm, period).")
    _refuse(
        cluster is not None and vcov == "opg",
        "cluster= gives a robust covariance, which conflicts with vcov='opg'.",
    )
    _refuse(
        not isinstance(integration, Laguerre | Simulation | None),
        "integration= takes Laguerre(m) or Simulation(draws).",
    )
    _refuse(
        isinstance(integration, Laguerre) and panel is not None,
        "Laguerre's rule is for cross-sections. Use Simulation, or the default.",
    )
    _refuse(
        not isinstance(determinants, Mapping | None),
        "determinants= takes a dict, such as {'sigma_u': '~ age'}.",
    )

    formula, bar = split_formula(formula)
    inefficiency = family("inefficiency", inefficiency or ("truncnormal" if bar else "halfnormal"))
    determinants = dict(determinants or {})
    if bar:
        target = next((each.name for each in inefficiency.parameters if each.in_units), "sigma_u")
        _refuse(
            target in determinants,
            f"{target} has determinants both after `|` and in determinants=.",
        )
        determinants[target] = bar
    make_law = _system_law(bool(equations), **families) if is_system else _frontier_law(**families)
    specification = Specification(
        formula, determinants, scaling, prices, equations, panel, weights, cluster
    )
    design = build_design(specification, data, scope)
    labels = (
        design.frontier.names[2:]
        if prices is not None
        else [each.name for each in design.equations]
    )
    periods = (design.panel.time.min(), design.panel.time.max()) if design.panel else (0.0, 0.0)
    choices = Choices(make_law(inefficiency, bool(cost), labels), time_effect, periods)
    estimator = Estimator(
        choices,
        {} if fixed is None else _values(fixed),
        None if start is None else _values(start),
        integration,
    )
    return Job(estimator, design, vcov if cluster is None else "robust")


def _refuse(condition: bool, message: str) -> None:
    if condition:
        raise FrontierError(message)


def _values(given: Values) -> Any:
    """Values by name. A row of `maxima` has three entries that are not parameters."""
    if isinstance(given, pd.Series | Mapping):
        described = "llf" in given and "mean_te" in given
        return {
            name: value
            for name, value in given.items()
            if not (described and name in ("llf", "mean_te", "kind"))
        }
    return given


LawMaker = Callable[[Inefficiency, bool, Sequence[str]], Law]


def _frontier_law(noise: Any = "normal", copula: Any = "independence") -> LawMaker:
    arm = Arm(family("noise", noise), family("copula", copula))
    return lambda inefficiency, cost, _: Law(inefficiency, (arm,), cost)


def _system_law(
    endogenous: bool,
    noise: Any = "normal",
    copula: Any = None,
    allocative: Any = "normal",
    structure: str = "vine",
    correlated_noise: bool | None = None,
) -> LawMaker:
    kind = STRUCTURES[choice("structure", structure, list(STRUCTURES))]
    noise, allocative = family("noise", noise), family("noise", allocative)
    _refuse(
        bool(correlated_noise) and kind is not VineStructure,
        "correlated_noise=True needs structure='vine'.",
    )
    correlated = (
        endogenous and kind is VineStructure if correlated_noise is None else bool(correlated_noise)
    )
    chosen = copula is not None
    copula = copula if chosen else "gaussian" if kind is JointNormalStructure else "aps2b"
    copulas = [
        family("copula", each)
        for each in (copula if isinstance(copula, list | tuple) else [copula])
    ]

    def make(inefficiency: Inefficiency, cost: bool, labels: Sequence[str]) -> Law:
        if kind is JointNormalStructure:
            names = (inefficiency.name, noise.name, allocative.name)
            _refuse(
                chosen or names != ("halfnormal", "normal", "normal"),
                "structure='jointnormal' takes no choice of copula or of marginals.",
            )
        _refuse(
            isinstance(copula, list | tuple) and len(copulas) != len(labels),
            f"Give one copula, or one for each of the {len(labels)} equations "
            f"({', '.join(labels)}), not {len(copulas)}.",
        )
        arms = [
            Arm(allocative, each, label)
            for each, label in zip(copulas * len(labels), labels, strict=False)
        ]
        return Law(
            inefficiency,
            (Arm(noise, family("copula", "independence")), *arms),
            cost,
            kind,
            correlated,
        )

    return make
