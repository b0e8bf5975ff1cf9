"""Check the options of a fit, and turn them into a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd

from frontierfit.conflicts import check
from frontierfit.declared import FitOptions, Options, SystemOptions, declaration_for
from frontierfit.distributions.error_term import SELECTION, ErrorTerm
from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.distributions.joint import ErrorDistribution, OneSided
from frontierfit.distributions.structures import STRUCTURES
from frontierfit.errors import choice, refuse
from frontierfit.estimation.covariance import KINDS
from frontierfit.estimation.estimate import Estimate
from frontierfit.families import Inefficiency, family
from frontierfit.formula import Design, Specification, build_design, split_formula
from frontierfit.formula.heckman_population import selected_design
from frontierfit.models.constraints import monotone, refuse_contradictions, written
from frontierfit.models.frontier.build import Choices, match_determinants
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.piece import Piece
from frontierfit.models.frontier.time_effects import LASTING, TIME_EFFECTS, TRANSIENT
from frontierfit.models.maximum import DESCRIBING_COLUMNS
from frontierfit.models.mixture.classes import LatentClasses
from frontierfit.models.mixture.model import ODDS
from frontierfit.models.mixture.zero_inefficiency import ZeroInefficiency
from frontierfit.models.model import Model
from frontierfit.models.pieces.equation_checks import excluded_instruments, with_priced_inputs
from frontierfit.models.pieces.equations import Equations
from frontierfit.models.pieces.firm_effect import FirmEffects, check_lasting_u
from frontierfit.models.pieces.first_stage import FirstStage
from frontierfit.models.pieces.price_conditions import PriceConditions
from frontierfit.models.pieces.probit import Probit
from frontierfit.numerics.special import quiet
from frontierfit.progress import watched
from frontierfit.result import Result

Values: TypeAlias = Mapping[str, float] | pd.Series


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
    scope: Mapping[str, Any], formula: str, data: Any = None, in_grid: bool = False, **given: Any
) -> Job:
    """Check the options of `fit` or `fit_system`, and build the model.

    `in_grid`, one class may have a `membership`, so that its rows are those of its rivals.
    """
    options = declaration_for(given)(formula, data, **given)
    check(options, in_grid)
    formula, bar = split_formula(formula)
    default = "truncnormal" if bar else "halfnormal"
    inefficiency = family("inefficiency", _or(options.inefficiency, default))
    determinants = _with_bar(options.determinants or {}, bar, inefficiency)
    design = _design(options, formula, determinants, scope)
    effect = _firm_effect(options)
    choices = Choices(
        _distribution(options, design, inefficiency),
        scaling=options.scaling is not None,
        time_effect=_time_effect(options, effect),
        integration=options.integration,
        pieces=_pieces(design, effect),
    )
    model = _model(options, design, choices, determinants, effect)
    constraints = (
        *written(options.constraints, model.parameters),
        *monotone(options.increasing, options.decreasing, design),
    )
    if constraints:
        refuse_contradictions(constraints, model.parameters, model.fixed)
        choices = replace(choices, constraints=constraints)
        model = _model(options, design, choices, determinants, effect)
    vcov = options.vcov if options.cluster is None else "robust"
    return Job(model, vcov, named_values(options.start))


def _or(given: Any, default: str) -> Any:
    return default if given is None else given


def _with_bar(
    given: Mapping[str, str], bar: str | None, inefficiency: Inefficiency
) -> dict[str, str]:
    """The determinants, with those after a formula's `|`."""
    if not bar:
        return dict(given)
    target = next((shape.name for shape in inefficiency.parameters if shape.in_units), "sigma_u")
    refuse(target in given, f"{target} has determinants both after `|` and in determinants=.")
    return {**given, target: bar}


def _design(
    options: Options, formula: str, determinants: dict[str, str], scope: Mapping[str, Any]
) -> Design:
    odds = options.membership if options.fully_efficient is None else options.fully_efficient
    odds = "~ 1" if odds is None and options.class_count > 1 else odds
    specification = Specification(
        formula,
        determinants if odds is None else determinants | {ODDS: odds},
        options.scaling,
        panel=options.panel,
        weights=options.weights,
        cluster=options.cluster,
        subset=options.subset,
        fixed_effects=options.firm_effect == FIXED,
    )
    if isinstance(options, SystemOptions):
        specification = replace(specification, prices=options.prices, equations=options.equations)
    if isinstance(options, FitOptions) and options.selection is not None:
        design = selected_design(specification, options.selection, SELECTION, options.data, scope)
    else:
        design = build_design(specification, options.data, scope)
    if design.panel is not None and options.time_effect in TIME_EFFECTS:
        whole = design.population or design
        assert whole.panel is not None
        whole.panel.check_spacing(whole.index[whole.kept])
    return design if design.prices is None else with_priced_inputs(design)


def _firm_effect(options: Options) -> FirmEffect | None:
    if options.persistent is None:
        return (
            FirmEffect(options.firm_effect, cost=bool(options.cost))
            if options.firm_effect
            else None
        )
    persistent = OneSided(family("inefficiency", options.persistent), "p")
    return FirmEffect(options.firm_effect, persistent, bool(options.cost))


def _time_effect(options: Options, effect: FirmEffect | None) -> str | None:
    """None is a u that lasts. Beside a firm effect u is transient by default."""
    if options.time_effect is None:
        return TRANSIENT if effect else None
    return None if options.time_effect == LASTING else options.time_effect


def _pieces(design: Design, effect: FirmEffect | None) -> tuple[Piece, ...]:
    """What a firm's rows share comes first, since the others build on its integral."""
    pieces: list[Piece] = [FirmEffects(effect)] if effect else []
    if design.equations:
        pieces += [Equations(), FirstStage(excluded_instruments(design))]
    if design.prices is not None:
        pieces += [Equations(), PriceConditions()]
    if design.population is not None:
        pieces.append(Probit())
    return tuple(pieces)


def _model(
    options: Options,
    design: Design,
    choices: Choices,
    determinants: Mapping[str, str],
    effect: FirmEffect | None,
) -> Model:
    distribution, count = choices.distribution, options.class_count
    means = [f"mu.{error.label}" for error in distribution.errors[1:] if design.prices is not None]
    parameters = [*distribution.parameters, *means, *(effect.names if effect else ())]
    prefixes = [f"class{k}." for k in range(1, count + 1) if count > 1]

    def frontier(prefix: str = "") -> Frontier:
        """Determinants of "sigma_u" are every class's, and those of "class1.sigma_u" that one's."""
        others = tuple(other for other in prefixes if other != prefix)
        given = [(k.removeprefix(prefix), k) for k in determinants if not k.startswith(others)]
        own = replace(choices, determinants=match_determinants(given, parameters))
        model = Frontier.of(design, own)
        if effect:
            check_lasting_u(model, effect)
        return model

    model: Model
    if prefixes:
        model = LatentClasses.of([frontier(prefix) for prefix in prefixes])
    elif options.fully_efficient is not None:
        model = ZeroInefficiency.of([frontier()])
    else:
        model = frontier()
    return model.restrict(fixed=named_values(options.fixed))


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


def _distribution(
    options: FitOptions | SystemOptions, design: Design, inefficiency: Inefficiency
) -> ErrorDistribution:
    if isinstance(options, SystemOptions):
        return _system_errors(options, design, inefficiency)
    noise = ErrorTerm(
        family("noise", options.noise), family("copula", _or(options.copula, "independence"))
    )
    if options.selection is not None:
        probit = replace(noise.selection_error, copula=family("copula", options.selection_copula))
        noise = replace(noise, selection=probit if probit.dependent else None)
    return ErrorDistribution(inefficiency, (noise,), bool(options.cost))


def _system_errors(
    options: SystemOptions, design: Design, inefficiency: Inefficiency
) -> ErrorDistribution:
    structure, copula = choice("structure", options.structure, STRUCTURES), options.copula
    noise, allocative = family("noise", options.noise), family("noise", options.allocative)
    correlated = options.correlated_noise
    if correlated is None:
        correlated = bool(design.equations) and structure == "vine"
    refuse(correlated and structure != "vine", "correlated_noise=True needs structure='vine'.")
    if structure == "jointnormal":
        names = inefficiency.name, noise.name, allocative.name
        refuse(
            copula is not None or names != ("halfnormal", "normal", "normal"),
            "structure='jointnormal' takes no choice of copula or of marginals.",
        )
        copula = "gaussian"
    copula = _or(copula, "independence" if options.firm_effect == FIXED else "aps2b")
    labels = [each.name for each in design.equations] or [*(design.specification.prices or ())][1:]
    copulas = copula if isinstance(copula, list | tuple) else [copula] * len(labels)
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
        inefficiency,
        (ErrorTerm(noise), *errors),
        bool(options.cost),
        STRUCTURES[structure],
        bool(correlated),
    )
