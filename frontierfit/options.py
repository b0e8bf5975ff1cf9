"""Check the options of a fit, and turn them into a design and an estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from frontierfit.design import Design, Specification, build_design, split_formula
from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.distributions.structures import STRUCTURES, JointNormalStructure, VineStructure
from frontierfit.errors import FrontierError
from frontierfit.estimation.covariance import KINDS
from frontierfit.estimation.estimate import Estimator
from frontierfit.families import Inefficiency, family
from frontierfit.models.build import Choices
from frontierfit.models.time_effects import TIME_EFFECTS
from frontierfit.numerics.special import quiet
from frontierfit.result import Result
from frontierfit.results.estimates import choice

Values: TypeAlias = Mapping[str, float] | pd.Series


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
    refuse(not isinstance(cost, bool | np.bool_), f"cost must be True or False, not {cost!r}.")
    refuse(
        cost and prices is not None,
        "cost=True conflicts with prices=, which describe a production frontier.",
    )
    refuse(
        prices is not None and equations is not None, "Give either prices= or equations=, not both."
    )
    refuse(
        equations is not None and not len(equations), "equations= is empty. Without any, use fit."
    )
    refuse(is_system and panel is not None, "A system takes no panel=.")
    refuse(time_effect is not None and panel is None, "time_effect= needs panel=(firm, period).")
    refuse(
        cluster is not None and vcov == "opg",
        "cluster= gives a robust covariance, which conflicts with vcov='opg'.",
    )
    refuse(
        not isinstance(integration, Laguerre | Simulation | None),
        "integration= takes Laguerre(m) or Simulation(draws).",
    )
    refuse(
        isinstance(integration, Laguerre) and panel is not None,
        "Laguerre's rule is for cross-sections. Use Simulation, or the default.",
    )
    refuse(
        not isinstance(determinants, Mapping | None),
        "determinants= takes a dict, such as {'sigma_u': '~ age'}.",
    )

    formula, bar = split_formula(formula)
    inefficiency = family("inefficiency", inefficiency or ("truncnormal" if bar else "halfnormal"))
    determinants = dict(determinants or {})
    if bar:
        target = next((each.name for each in inefficiency.parameters if each.in_units), "sigma_u")
        refuse(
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


def refuse(condition: bool, message: str) -> None:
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


LawMaker = Callable[[Inefficiency, bool, Sequence[str]], ErrorDistribution]


def _frontier_law(noise: Any = "normal", copula: Any = "independence") -> LawMaker:
    error_term = ErrorTerm(family("noise", noise), family("copula", copula))
    return lambda inefficiency, cost, _: ErrorDistribution(inefficiency, (error_term,), cost)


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
    refuse(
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

    def make(inefficiency: Inefficiency, cost: bool, labels: Sequence[str]) -> ErrorDistribution:
        if kind is JointNormalStructure:
            names = (inefficiency.name, noise.name, allocative.name)
            refuse(
                chosen or names != ("halfnormal", "normal", "normal"),
                "structure='jointnormal' takes no choice of copula or of marginals.",
            )
        refuse(
            isinstance(copula, list | tuple) and len(copulas) != len(labels),
            f"Give one copula, or one for each of the {len(labels)} equations "
            f"({', '.join(labels)}), not {len(copulas)}.",
        )
        error_terms = [
            ErrorTerm(allocative, each, label)
            for each, label in zip(copulas * len(labels), labels, strict=False)
        ]
        return ErrorDistribution(
            inefficiency,
            (ErrorTerm(noise, family("copula", "independence")), *error_terms),
            cost,
            kind,
            correlated,
        )

    return make
