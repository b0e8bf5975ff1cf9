"""Check the options of a fit, and turn them into a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from frontierfit.distributions.error_term import SELECTION, ErrorTerm
from frontierfit.distributions.firm_effect import FIXED, RANDOM, FirmEffect
from frontierfit.distributions.joint import ErrorDistribution, OneSided
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.errors import FrontierError, check_count, choice
from frontierfit.estimation.covariance import KINDS
from frontierfit.estimation.estimate import Estimate
from frontierfit.families import Inefficiency, family
from frontierfit.formula import Design, Specification, build_design, split_formula
from frontierfit.formula.selection import selected_design
from frontierfit.models.constraints import Constraint, monotone, refuse_contradictions, written
from frontierfit.models.firm_effects.model import FirmEffects
from frontierfit.models.frontier.build import Choices, match_determinants
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.time_effects import TIME_EFFECTS, TRANSIENT
from frontierfit.models.maximum import DESCRIBING_COLUMNS
from frontierfit.models.mixture.classes import LatentClasses
from frontierfit.models.mixture.model import ODDS
from frontierfit.models.mixture.zero_inefficiency import ZeroInefficiency
from frontierfit.models.model import Model
from frontierfit.models.selection.model import SampleSelection
from frontierfit.models.system.checks import excluded_instruments, with_priced_inputs
from frontierfit.models.system.endogenous import EndogenousSystem
from frontierfit.models.system.model import STRUCTURES
from frontierfit.models.system.prices import PriceSystem
from frontierfit.numerics.special import quiet
from frontierfit.progress import watched
from frontierfit.result import Result

Values: TypeAlias = Mapping[str, float] | pd.Series
_MOST_CLASSES = 100


@dataclass(frozen=True)
class Job:
    """A fit that is ready to run, here or in another process: it needs nothing from the caller."""

    model: Model
    vcov: str
    start: Mapping[str, float] | None

    def __call__(self) -> Result:
        return fit(self.model, choice("vcov", self.vcov, KINDS), self.start)


@watched
def fit(model: Model, vcov: str, start: Mapping[str, float] | None) -> Result:
    return Result(Estimate.of(model, vcov, start))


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
    firm_effect: str | None = None,
    persistent: Any = None,
    classes: int | None = None,
    membership: str | None = None,
    fully_efficient: str | None = None,
    selection: str | None = None,
    selection_copula: Any = "gaussian",
    prices: Sequence[str] | Mapping[str, str] | None = None,
    equations: Sequence[str] | None = None,
    subset: Any = None,
    weights: Any = None,
    fixed: Values | None = None,
    constraints: str | Sequence[str] | None = None,
    increasing: Sequence[str] | None = None,
    decreasing: Sequence[str] | None = None,
    start: Values | None = None,
    vcov: str = "hessian",
    cluster: Any = None,
    integration: Laguerre | Simulation | None = None,
    in_grid: bool = False,
    **families: Any,
) -> Job:
    """Check the options of `fit` or `fit_system`, and build the model.

    `in_grid`, one class may have a `membership`, so that its rows are those of its rivals.
    """
    choice("vcov", vcov, KINDS)
    if time_effect is not None:
        choice("time_effect", time_effect, [*TIME_EFFECTS, TRANSIENT])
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
        isinstance(integration, Laguerre) and panel is not None and time_effect != TRANSIENT,
        "Laguerre's rule is for cross-sections. Use Simulation, or the default.",
    )
    refuse(
        not isinstance(determinants, Mapping | None),
        "determinants= takes a dict, such as {'sigma_u': '~ age'}.",
    )
    if classes is not None:
        check_count(classes, "classes", 1, _MOST_CLASSES)
    count = classes or 1
    refuse(
        membership is not None and count == 1 and not (in_grid and classes),
        "membership= needs classes=2 or more.",
    )
    refuse(
        fully_efficient is not None and count > 1,
        "Give either classes= or fully_efficient=, not both. A class whose sigma_u is held at 0, "
        "as in fixed={'class2.sigma_u': 0}, is fully efficient on a frontier of its own.",
    )

    refuse(
        selection is None and selection_copula != "gaussian", "selection_copula= needs selection=."
    )
    refuse(
        selection is not None and (panel is not None or count > 1 or fully_efficient is not None),
        "selection= is for one cross-section, without panel=, classes= or fully_efficient=. To "
        "pool a panel, leave out panel= and give the firms as cluster=.",
    )
    refuse(SELECTION in (determinants or {}), "Give the selection's terms in selection=.")

    effect = _firm_effect(firm_effect, persistent, bool(cost))
    if effect is not None:
        given = "firm_effect=" if firm_effect else "persistent="
        refuse(panel is None, f"{given} needs panel=(firm, period).")
        refuse(
            time_effect in TIME_EFFECTS,
            f"{given} makes u transient, so it has no time_effect={time_effect!r}. For a trend in "
            "u, use scaling=.",
        )
        refuse(integration is not None, f"integration= is for the papers' models, not for {given}.")
        refuse(
            count > 1 or fully_efficient is not None,
            f"{given} cannot be combined with classes= or fully_efficient=. Each explains the same "
            "lasting differences between firms, and the data hardly tell a class's intercept from "
            "its firms' effects. Fit them apart, and use compare.",
        )
        time_effect = TRANSIENT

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
    odds = fully_efficient if fully_efficient is not None else membership
    odds = "~ 1" if odds is None and count > 1 else odds
    sides = determinants if odds is None else determinants | {ODDS: odds}
    specification = Specification(
        formula,
        sides,
        scaling,
        prices,
        equations,
        panel,
        weights,
        cluster,
        subset,
        fixed_effects=firm_effect == FIXED,
    )
    if selection is None:
        design = build_design(specification, data, scope)
    else:
        design = selected_design(specification, selection, SELECTION, data, scope)
    if prices is not None:
        design = with_priced_inputs(design)
    elif is_system:
        excluded_instruments(design)
    if design.panel is not None and time_effect in TIME_EFFECTS:
        design.panel.check_spacing(design.index[design.kept])
    errors = _system_errors if is_system else _frontier_errors
    distribution = errors(design, inefficiency, bool(cost), **families)
    kind: type[Frontier] = FirmEffects if effect else Frontier
    if is_system:
        kind = EndogenousSystem if prices is None else PriceSystem
    if selection is not None:
        kind, tied = (
            SampleSelection,
            ErrorTerm(family("noise", "normal"), family("copula", selection_copula), SELECTION),
        )
        noise = replace(distribution.noise, selection=tied if tied.dependent else None)
        distribution = replace(distribution, errors=(noise,))
    means = [f"mu.{each.label}" for each in distribution.errors[1:] if prices is not None]

    def frontier(limits: tuple[Constraint, ...], prefix: str = "") -> Frontier:
        """Determinants of "sigma_u" are every class's, and those of "class1.sigma_u" that one's."""
        others = tuple(each for each in prefixes if each != prefix)
        given = [(k.removeprefix(prefix), k) for k in determinants if not k.startswith(others)]
        matched = match_determinants(
            given, [*distribution.parameters, *means, *(effect.names if effect else ())]
        )
        choices = Choices(
            distribution, matched, scaling is not None, time_effect, integration, effect, limits
        )
        return kind.of(design, choices)

    prefixes = [f"class{k}." for k in range(1, count + 1) if count > 1]

    def assembled(*limits: Constraint) -> Model:
        model: Model
        if prefixes:
            model = LatentClasses.of([frontier(limits, prefix) for prefix in prefixes])
        elif fully_efficient is not None:
            model = ZeroInefficiency.of([frontier(limits)])
        else:
            model = frontier(limits)
        return model.restrict(fixed=named_values(fixed))

    model = assembled()
    if limits := [
        *written(constraints, model.parameters),
        *monotone(increasing, decreasing, design),
    ]:
        refuse_contradictions(limits, model.parameters, model.fixed)
        model = assembled(*limits)
    return Job(model, vcov if cluster is None else "robust", named_values(start))


def _firm_effect(kind: str | None, persistent: Any, cost: bool) -> FirmEffect | None:
    if kind is not None:
        choice("firm_effect", kind, (RANDOM, FIXED))
    if persistent is None:
        return None if kind is None else FirmEffect(kind, None, cost)
    refuse(
        kind == FIXED,
        "A fixed effect absorbs all that lasts, persistent inefficiency included. With "
        "persistent=, use firm_effect='random' and the inputs' means, as in ave(log(k), firm).",
    )
    return FirmEffect(kind, OneSided(family("inefficiency", persistent), "p"), cost)


def refuse(condition: bool, message: str) -> None:
    if condition:
        raise FrontierError(message)


def named_values(given: Values | None) -> Mapping[str, float] | None:
    """Values by name. A row of `maxima` has three entries that are not parameters."""
    if given is None:
        return None
    refuse(
        not isinstance(given, pd.Series | Mapping),
        "fixed= and start= take a dict of values by name, such as {'theta': 0.5}.",
    )
    described = DESCRIBING_COLUMNS if "llf" in given and "mean_te" in given else ()
    return {name: value for name, value in given.items() if name not in described}


def _frontier_errors(
    design: Design,
    inefficiency: Inefficiency,
    cost: bool,
    noise: Any = "normal",
    copula: Any = "independence",
) -> ErrorDistribution:
    error = ErrorTerm(family("noise", noise), family("copula", copula))
    return ErrorDistribution(inefficiency, (error,), cost)


def _system_errors(
    design: Design,
    inefficiency: Inefficiency,
    cost: bool,
    noise: Any = "normal",
    copula: Any = None,
    allocative: Any = "normal",
    structure: str = "vine",
    correlated_noise: bool | None = None,
) -> ErrorDistribution:
    kind = STRUCTURES[choice("structure", structure, STRUCTURES)]
    noise, allocative = family("noise", noise), family("noise", allocative)
    if correlated_noise is None:
        correlated_noise = bool(design.equations) and structure == "vine"
    refuse(
        correlated_noise and structure != "vine", "correlated_noise=True needs structure='vine'."
    )
    if structure == "jointnormal":
        names = inefficiency.name, noise.name, allocative.name
        refuse(
            copula is not None or names != ("halfnormal", "normal", "normal"),
            "structure='jointnormal' takes no choice of copula or of marginals.",
        )
        copula = "gaussian"
    labels = [each.name for each in design.equations] or [*(design.specification.prices or ())][1:]
    copulas = copula if isinstance(copula, list | tuple) else [copula or "aps2b"] * len(labels)
    refuse(
        len(copulas) != len(labels),
        f"Give one copula, or one for each of the {len(labels)} equations "
        f"({', '.join(labels)}), not {len(copulas)}.",
    )
    errors = [
        ErrorTerm(allocative, family("copula", each), label)
        for each, label in zip(copulas, labels, strict=True)
    ]
    return ErrorDistribution(
        inefficiency, (ErrorTerm(noise), *errors), cost, kind, bool(correlated_noise)
    )
