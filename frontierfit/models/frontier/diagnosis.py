"""The ways in which a frontier's maximum can be on a bound or degenerate, and their remedies."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from frontierfit.distributions.posterior import MEAN, summarise
from frontierfit.families.copula import STRONGEST_TAU
from frontierfit.formula import Design
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.space import LEAST_NOISE, FrontierSpace
from frontierfit.models.maximum import Degeneracy, Diagnosis, Maximum
from frontierfit.models.predictors import LinearPredictor, Role
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

#: A parameter with determinants is at a limit if it is so on more than this share of the rows.
_MANY_ROWS = 0.05
#: A frontier that explains this share of the period's variance has a trend, perhaps in its log.
_TREND = 0.8
_NO_NOISE = "the noise vanishes and the frontier rests on a few rows"
_MERGED = (
    "merges with the intercept, so that the data do not fix its level and every score tends to 0"
)
_REVERSED = "the scores are reversed: the copula ranks the firms furthest from the frontier as best"


def idle_without(model: FrontierLikelihood, space: FrontierSpace, *owners: str) -> Array:
    """The coordinates that stop mattering when these owners' scales are 0."""
    keys = [key for owner in owners for key in space.table.having(owner=owner)]
    # In a panel or a system, the copulas still tie the other errors to each other through F(u).
    if "u" in owners and len(model.distribution.errors) == 1 and model.lasting is None:
        keys += model.distribution.dependence
    return space.mask(*keys) & ~space.at_intercepts(*(f"sigma_{owner}" for owner in owners))


def lacks_u(found: Maximum) -> bool:
    return "sigma_u" in found.diagnosis.vanished


def diagnose(
    model: FrontierLikelihood, space: FrontierSpace, found: Maximum, scored: FrontierLikelihood
) -> Diagnosis:
    """`scored` is the model, or a subsample that stands in for it."""
    sides, values = space.sides(found.x), model.values(found.coefficients, residuals=False)[0]
    spread_u, spread_v = space.spreads(found.x)
    # The climb towards no noise is a linear programme, on which smooth steps stall.
    least_noise = 10 * LEAST_NOISE if found.ending == "top" else 0.02 * spread_u
    if "sigma_v" in space.intercepts and spread_v < least_noise:
        sides["sigma_v"] = 0
    gone = model.vanished(values)
    vanished, idle = tuple(f"sigma_{owner}" for owner in gone), idle_without(model, space, *gone)
    sides = {key: side for key, side in sides.items() if not idle[space.intercepts[key]]}
    sides |= {key: 0 for key in vanished if key in space.intercepts}
    degenerate = [
        _degeneracy(model, entry)
        for entry in space.table.entries
        if entry.parameter is not None
        and not idle[space.slices[entry.key]].all()
        and _is_at_degenerate_limit(entry, sides.get(entry.key), values[entry.key])
    ]
    if "u" not in gone:
        degenerate += _dependence(model, space, values, degenerate)
    if (
        "u" not in gone
        and model.distribution.noise.dependent
        and _is_reversed(scored, found.coefficients)
    ):
        key = next(iter(model.distribution.noise.dependence), "sigma_u")
        remedy = "Try the model without the copula, and compare its ranking."
        degenerate.append(Degeneracy(key, _REVERSED, remedy, misleading=True))
    merged = {each.key for each in degenerate} & space.intercepts.keys()
    sides |= {key: 1 for key in space.table.having(Role.LOCATION) if key in merged}
    swapped = space.location if is_set_by_determinants(space, sides, values) else None
    on_bound = tuple(space.table["sigma_u" if key == swapped else key].names[0] for key in sides)
    efficient = all(part.owner in gone for part in model.one_sided)
    return Diagnosis(sides, on_bound, idle, tuple(degenerate), vanished, efficient)


def is_set_by_determinants(
    space: FrontierSpace, sides: Mapping[str, int], values: Mapping[str, Any]
) -> bool:
    """Whether mu_u / sigma_u is on a bound because sigma_u has vanished, so u = max(0, mu_u)."""
    if space.location is None or space.location not in sides:
        return False
    entry, ratios = space.table[space.location], values[space.location]
    return np.max(ratios) > 0 and not _is_at_degenerate_limit(entry, None, ratios)


def _is_at_degenerate_limit(entry: LinearPredictor, side: int | None, values: Array) -> bool:
    assert entry.parameter is not None
    (low, high), (at_low, at_high) = entry.parameter.limits, entry.parameter.degenerate
    if entry.role is Role.LOCATION:  # P(u* < 0) must be negligible on every row
        return bool(at_high and np.min(values) > high)
    if entry.role is Role.SCALE:
        (low, high), (at_low, at_high) = (10 * LEAST_NOISE, np.inf), (not entry.can_vanish, True)
    if side is not None and (at_low, at_high)[side]:
        return True
    if entry.constant:
        return False
    return bool(np.mean((at_low & (values <= low)) | (at_high & (values >= high))) > _MANY_ROWS)


def _degeneracy(model: FrontierLikelihood, entry: LinearPredictor) -> Degeneracy:
    key = entry.key
    if entry.role is Role.DEPENDENCE:
        what = f"the dependence is all but perfect ({key})"
        return Degeneracy(key, what, "Try another copula, or none.")
    if any(entry.owner == part.owner for part in model.one_sided):
        option = "inefficiency" if entry.owner == "u" else "persistent"
        remedy = f"Use {option}='halfnormal', which has no such limit."
        if model.choices.time_path is not None and not _has_trend(model.design):
            remedy += " Or add a trend to the frontier: the time effect may stand in for one."
        if entry.has_determinants:
            remedy += f" Or move the determinants of {key} into the frontier."
        what = f"{entry.owner} {_MERGED} ({key})"
        is_location = entry.role is Role.LOCATION
        # In a plain panel this limit is the random-effects model. Points that are not degenerate
        # fit just as well, its slopes and ranks are sound, and other programs report it.
        is_plain_panel = model.lasting is not None and not model.varying
        gives_way = not (is_location and is_plain_panel)
        return Degeneracy(key, what, remedy, unending=is_location, gives_way=gives_way)
    if entry.owner == "v":
        remedy = "Try fewer terms or other families."
        return Degeneracy(key, f"{_NO_NOISE} ({key})", remedy, entry.role is Role.SCALE)
    return Degeneracy(key, f"an equation's error collapses ({key})", "Try other families.")


def _has_trend(design: Design) -> bool:
    """Whether the frontier follows the period, under whatever name."""
    assert design.panel is not None
    time, basis = design.panel.time, design.frontier.basis
    centred = time - time.mean()
    explained = np.sum((centred @ basis) ** 2) / len(time)
    return bool(explained > _TREND * (centred @ centred))


def _dependence(
    model: FrontierLikelihood,
    space: FrontierSpace,
    values: Mapping[str, Any],
    known: list[Degeneracy],
) -> Iterator[Degeneracy]:
    """No box keeps tau in bounds for a copula with several parameters."""
    for error in model.distribution.errors:
        free = [key for key in error.dependence if key in space.intercepts]
        if len(error.dependence) > 1 and free and all(each.key not in free for each in known):
            theta = (float(np.mean(values[key])) for key in error.dependence)
            if abs(error.copula.tau(*theta)) > STRONGEST_TAU:
                yield _degeneracy(model, space.table[free[0]])


def _is_reversed(model: FrontierLikelihood, coefficients: Array) -> bool:
    """Whether s cov(u, e) > 0 over all rows. That covariance equals the one of E[u | e] with e."""
    rows = model.rows(coefficients)
    e, u = rows.values["e"], summarise(model.distribution, rows, precision=ROUGH)[:, MEAN]
    return bool(model.distribution.sign * model.scored.mean(u * (e - model.scored.mean(e))) > 0)
