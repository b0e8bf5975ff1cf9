"""Refuse options that are malformed, that need another, or that rule each other out."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from frontierfit.declared import NO_SELECTION, SYSTEM_KINDS, FitOptions, Options, SystemOptions
from frontierfit.distributions.error_term import SELECTION
from frontierfit.distributions.firm_effect import FIXED, RANDOM
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.errors import (
    UnknownOption,
    check_count,
    check_flag,
    check_kind,
    check_options,
    choice,
    refuse,
)
from frontierfit.estimation.covariance import KINDS
from frontierfit.models.frontier.time_effects import LASTING, TIME_EFFECTS, TRANSIENT

_MOST_CLASSES = 100


def check_given(given: Mapping[str, Any], declaration: type[Options]) -> None:
    """Refuse what is no call of `fit`, or of `fit_system`, before any value is read."""
    is_system = declaration is SystemOptions
    if is_system and given.keys() & {"selection", "selection_copula"}:
        raise UnknownOption(NO_SELECTION)
    for kind in SYSTEM_KINDS:
        if kind in given and not is_system:
            raise UnknownOption(f"{kind}= is an option of fit_system alone.")
    check_options(given, declaration)
    refuse(
        is_system and all(given.get(kind) is None for kind in SYSTEM_KINDS),
        "A system needs either prices= or equations=.",
    )


def check(options: FitOptions | SystemOptions, in_grid: bool) -> None:
    _check_model(options)
    if isinstance(options, SystemOptions):
        _check_system(options)
    else:
        _check_selection(options)
    _check_panel(options)
    _check_classes(options, in_grid)
    _check_method(options)


def _check_model(options: Options) -> None:
    check_kind(options.cost, "cost", bool | np.bool_, "True or False")
    refuse(
        not isinstance(options.determinants, Mapping | None),
        "determinants= takes a dict, such as {'sigma_u': '~ age'}.",
    )
    refuse(SELECTION in (options.determinants or {}), "Give the selection's terms in selection=.")


def _check_system(options: SystemOptions) -> None:
    has_prices, equations = options.prices is not None, options.equations
    refuse(
        options.cost and has_prices,
        "cost=True conflicts with prices=, whose conditions are not defined for a cost frontier.",
    )
    refuse(
        has_prices and equations is not None,
        "Give either prices= or equations=, not both. Each says how the inputs are chosen, so "
        "a model with both is not defined.",
    )
    refuse(
        isinstance(equations, Sized) and not len(equations),
        "equations= is empty. Without any, use fit.",
    )
    check_flag(options.correlated_noise, "correlated_noise")


def _check_selection(options: FitOptions) -> None:
    copula = options.selection_copula
    refuse(
        options.selection is None and not (isinstance(copula, str) and copula == "gaussian"),
        "selection_copula= needs selection=.",
    )


def _check_panel(options: Options) -> None:
    if options.time_effect is not None:
        choice("time_effect", options.time_effect, [*TIME_EFFECTS, LASTING, TRANSIENT])
    if options.firm_effect is not None:
        choice("firm_effect", options.firm_effect, (RANDOM, FIXED))
    for name in ("time_effect", "firm_effect", "persistent"):
        is_given = getattr(options, name) is not None
        refuse(is_given and options.panel is None, f"{name}= needs panel=(firm, period).")
    refuse(
        options.firm_effect == FIXED and options.persistent is not None,
        "A fixed effect absorbs all that lasts, so persistent inefficiency is not identified "
        "beside it. With persistent=, use firm_effect='random' and the inputs' means, as in "
        "ave(log(k), firm).",
    )


def _check_classes(options: Options, in_grid: bool) -> None:
    if options.classes is not None:
        check_count(options.classes, "classes", 1, _MOST_CLASSES)
    has_classes = options.class_count > 1
    refuse(
        options.membership is not None and not (has_classes or (in_grid and options.classes)),
        "membership= needs classes=2 or more.",
    )
    refuse(
        options.fully_efficient is not None and has_classes,
        "Give either classes= or fully_efficient=, not both. Each says what the classes are, so a "
        "model with both is not defined. A class whose sigma_u is held at 0, as in "
        "fixed={'class2.sigma_u': 0}, is fully efficient on a frontier of its own.",
    )


def _check_method(options: Options) -> None:
    choice("vcov", options.vcov, KINDS)
    refuse(
        options.cluster is not None and options.vcov == "opg",
        "cluster= gives a robust covariance, which conflicts with vcov='opg'.",
    )
    rule = options.integration
    refuse(
        not isinstance(rule, Laguerre | Simulation | None),
        "integration= takes Laguerre(m) or Simulation(draws).",
    )
    has_effect = options.firm_effect is not None or options.persistent is not None
    refuse(
        rule is not None and has_effect,
        "integration= is for the papers' models, whose rules are not defined for firm_effect= or "
        "persistent=.",
    )
    refuse(
        isinstance(rule, Laguerre)
        and options.panel is not None
        and options.time_effect != TRANSIENT,
        "Laguerre's rule is for cross-sections. Use Simulation, or the default.",
    )
