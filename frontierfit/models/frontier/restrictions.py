"""The frontiers that a frontier nests, and where their points lie among its own coordinates."""

import math
from collections.abc import Iterator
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
    for piece in model.pieces:
        yield from piece.restrictions(model)
    for key in model.scales:
        if key != "sigma_u" and model.parameters[key].constant and model.is_free([key]):
            yield key, model.restrict(fixed={key: 0})


def _with_less_dependence(model: "Frontier") -> Iterator[tuple[str, Model]]:
    distribution, noise = model.distribution, model.distribution.noise
    if model.is_free(distribution.dependence):
        yield "dependence", model.restrict("dependence")
    elif noise.dependent and model.parameters["sigma_u"].constant and model.is_free(["sigma_u"]):
        # This is the one way to lose a copula that is held.
        yield "dependence", model.restrict(fixed={"sigma_u": 0})
    if distribution.correlated_noise:
        yield "correlated noise", model.restrict("correlated noise")


def special_cases(general: Family) -> list[Any]:
    known = registry().families[general.kind]
    return [known[name] for name in general.special_cases if name in known]


def _with_simpler_families(model: "Frontier") -> Iterator[tuple[str, Model]]:
    distribution = model.distribution
    if model.is_free(distribution.shapes):
        for special in special_cases(distribution.inefficiency):
            simpler = replace(distribution, inefficiency=special)
            yield f"{special.name} u", model.rebuilt(distribution=simpler)
    for place, error in enumerate(distribution.errors):
        for special in special_cases(error.marginal) if model.is_free(error.shapes) else ():
            errors = list(distribution.errors)
            errors[place] = replace(error, marginal=special)
            simpler = replace(distribution, errors=tuple(errors))
            yield (
                f"{special.name} {error.residual}",
                model.rebuilt(distribution=simpler),
            )


def _with_fewer_determinants(model: "Frontier") -> Iterator[tuple[str, Model]]:
    for key in model.varying:
        entry = model.parameters[key]
        if not model.is_free([key]):
            continue
        if entry.role is Role.LOCATION and entry.has_intercept:
            # It is this intercept that can merge with the frontier's.
            yield entry.names[0], model.restrict(fixed={entry.names[0]: 0})
        if key == TIME:
            yield key, model.restrict("time effect")
        elif key == SCALING:
            yield key, model.rebuilt(scaling=False)
        else:
            kept = {k: source for k, source in model.choices.determinants.items() if k != key}
            yield key, model.rebuilt(determinants=kept)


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
