"""The frontiers that a frontier nests, and where their points lie among its own coordinates."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from frontierfit.families.base import Family
from frontierfit.families.registry import registry
from frontierfit.models.frontier import starts
from frontierfit.models.frontier.build import SCALING, TIME
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.space import log_spread
from frontierfit.models.maximum import Maximum
from frontierfit.models.model import Model
from frontierfit.models.predictors import Role
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.model import Frontier
    from frontierfit.models.frontier.plan import FrontierPlan


def one_step_smaller(model: "Frontier") -> Iterator[tuple[str, Model]]:
    """Each lacks one thing, which its name says."""
    yield from _with_less_dependence(model)
    yield from _with_simpler_families(model)
    yield from _with_fewer_determinants(model)
    for entry in model.parameters.entries:
        is_lasting_part = entry.can_vanish and entry.owner != "u"
        if is_lasting_part and entry.constant and _is_free(model, [entry.key]):
            yield entry.key, model.restrict(fixed={entry.key: 0})


def _is_free(model: "Frontier", keys: Iterable[str]) -> bool:
    names = [name for key in keys for name in model.parameters[key].names]
    return bool(names) and not model.fixed.keys() & names


def _determinants_without(model: "Frontier", keys: Iterable[str]) -> dict[str, str]:
    return {key: source for key, source in model.choices.determinants.items() if key not in keys}


def _with_less_dependence(model: "Frontier") -> Iterator[tuple[str, Model]]:
    distribution, noise = model.distribution, model.distribution.noise
    if _is_free(model, distribution.dependence):
        yield "dependence", model.restrict("dependence")
    elif noise.dependent and model.parameters["sigma_u"].constant and _is_free(model, ["sigma_u"]):
        # This is the one way to lose a copula that is held.
        yield "dependence", model.restrict(fixed={"sigma_u": 0})
    if noise.selection and _is_free(model, noise.selection.dependence):
        yield "selection", model.restrict("selection")
    if distribution.correlated_noise:
        yield "correlated noise", model.restrict("correlated noise")


def _special_cases(general: Family) -> list[Any]:
    known = registry().families[general.kind]
    return [known[name] for name in general.special_cases if name in known]


def _with_simpler_families(model: "Frontier") -> Iterator[tuple[str, Model]]:
    distribution, effect = model.distribution, model.choices.firm_effect
    for part in model.one_sided:
        kept = _determinants_without(model, part.shapes)
        for special in _special_cases(part.family) if _is_free(model, part.shapes) else ():
            step = f"{special.name} {part.owner}"
            if effect and part == effect.persistent:
                simpler_effect = replace(effect, persistent=replace(part, family=special))
                yield step, model.rebuilt(firm_effect=simpler_effect, determinants=kept)
            else:
                simpler = replace(distribution, inefficiency=special)
                yield step, model.rebuilt(distribution=simpler, determinants=kept)
    for place, error in enumerate(distribution.errors):
        kept = _determinants_without(model, error.shapes)
        for special in _special_cases(error.marginal) if _is_free(model, error.shapes) else ():
            errors = list(distribution.errors)
            errors[place] = replace(error, marginal=special)
            simpler = replace(distribution, errors=tuple(errors))
            yield (
                f"{special.name} {error.residual}",
                model.rebuilt(distribution=simpler, determinants=kept),
            )


def _with_fewer_determinants(model: "Frontier") -> Iterator[tuple[str, Model]]:
    for key in model.varying:
        entry = model.parameters[key]
        if not _is_free(model, [key]):
            continue
        if entry.role is Role.LOCATION and entry.has_intercept:
            # It is this intercept that can merge with the frontier's.
            yield entry.names[0], model.restrict(fixed={entry.names[0]: 0})
        if key == TIME:
            yield key, model.restrict("time effect")
        elif key == SCALING:
            yield key, model.rebuilt(scaling=False)
        else:
            yield key, model.rebuilt(determinants=_determinants_without(model, [key]))


def embedded(plan: "FrontierPlan", source: Maximum) -> Array:
    """The same distribution as at a simpler frontier's point, whose families may differ."""
    model, space, simpler = plan.model, plan.space, source.plan.model
    assert isinstance(simpler, FrontierLikelihood)
    x = starts.carried_over(plan, source)
    for part, other in zip(model.one_sided, simpler.one_sided, strict=True):
        if shapes := part.family.special_cases.get(other.family.name):
            x = space.with_values(x, dict(zip(part.shapes, shapes, strict=True)))
            if part.location and min(shapes) == -math.inf:  # the mean is then sigma² / |mu|
                x[space.at_slopes(part.scale)] /= 2
    for error, special in zip(model.distribution.errors, simpler.distribution.errors, strict=True):
        if shapes := error.marginal.special_cases.get(special.marginal.name):
            x = space.with_values(x, dict(zip(error.shapes, shapes, strict=True)))
            if not special.shapes:  # its coordinate is of its scale, and not of its spread
                x = x + log_spread(special.marginal) * space.at_intercepts(error.scale)
    return space.clip(x)
