"""From the ends of rough climbs to maxima that have been checked."""

from dataclasses import replace

import numpy as np

from frontierfit.estimation import tolerances
from frontierfit.estimation.climber import Climber, ends_at, ranked
from frontierfit.estimation.curvature import measured_curvature
from frontierfit.models.maximum import Maximum
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array

#: The lengths of the steps up the gradient that put a doubtful maximum to the test.
_TRIAL_STEPS = (0.1, 0.01, 0.001)
#: That of a step in one coordinate alone.
_LONE_STEP = 0.05


def polished(climber: Climber, maxima: list[Maximum], thorough: bool) -> list[Maximum]:
    """A rough maximum near the best is climbed again. Any other keeps its place, and is evaluated
    finely; or it is dropped, if it is far below and either came from a subsample or is not wanted.
    """
    subsample = climber.plan.subsample()
    if climber.needs_no_polish and subsample is None:
        return maxima
    gap = tolerances.POLISH_GAP + (subsample.error if subsample else 0)
    tops: list[Maximum] = []
    floor = -np.inf  # for rough likelihoods, once a maximum has stayed regular
    for rough in maxima:
        # A degenerate point is only listed. A subsample misplaces it, and the rough rule hardly.
        stays = rough.degenerate and not (subsample and thorough)
        if not tops or (rough.llf > floor and not stays):
            # The way down to a limit is slow, and need not be gone twice.
            limits = [e for e in maxima if e.degenerate and not ends_at(e, rough.x, rough.llf)]
            known = tops + limits if tops else []
            top = _climbed_again(climber, rough, known, subsample is None)
            if top is not None:
                tops.append(top)
                floor = floor if top.degenerate else max(floor, rough.llf - gap)
        elif rough.llf > floor or (thorough and subsample is None):
            tops.append(replace(rough, llf=climber.model.llf(rough.coefficients, FINE)))
    return ranked(tops)


def _climbed_again(
    climber: Climber, found: Maximum, known: list[Maximum], on_all_units: bool
) -> Maximum | None:
    """Climb on from a rough maximum. A bound is left only if the likelihood is not flat there."""
    x, hold = found.x, ~found.free & (np.diag(found.curvature) < tolerances.FLAT)
    curvature = found.curvature if on_all_units else None
    if end := climber.plan.end_point(found):
        x, hold, curvature = end[0], hold | end[1], None
    top = climber.climb(x, hold, 2 * tolerances.STEPS, known, curvature)
    # The best point at a limit may be the estimate, so a stall there gets a fresh curvature.
    if end and top and top.ending == "stalled" and not known:
        top = climber.climb(top.x, hold) or top
    return top and climber.settle(top)


def confirmed(climber: Climber, maxima: list[Maximum], thorough: bool) -> list[Maximum]:
    """The same, led by one whose climb has ended. If `thorough`, its curvature is measured."""
    checked: list[Maximum] = []
    while maxima and maxima[0] not in checked:
        leader, *others = maxima
        if (best := _finished(climber, leader)) is None:
            # Unless it was on its way to a known limit, the likelihood has no highest point.
            maxima = others if any(other.llf > leader.llf for other in others) else []
            continue
        checked.append(measured(climber, best) if thorough else best)
        maxima = ranked([checked[-1], *others])
    return maxima


def _finished(climber: Climber, found: Maximum) -> Maximum | None:
    """Climb on from where a climb stopped short. None if it never comes to a top."""
    for _ in range(tolerances.ROUNDS):
        if found.degenerate:
            return found
        start = found.x if found.ending == "rising" else _higher_nearby(climber, found)
        if start is None:
            return found
        before, found = found, climber.settle(climber.climb(start) or found)
        if found.ending == "rising" and found.llf < before.llf + tolerances.CREEP:
            found = replace(found, ending="stalled")
    return found if is_a_top(climber, found) else None


def is_a_top(climber: Climber, found: Maximum) -> bool:
    """Whether a climb has come to a maximum or a limit, and has not just stopped."""
    if found.degenerate:
        return True
    return found.ending != "rising" and _higher_nearby(climber, found) is None


def _higher_nearby(climber: Climber, found: Maximum) -> Array | None:
    """A climb also stops where kinks or rounding spoil its curvature, which the slope survives."""
    if found.ending == "top" and _is_concave(found):
        return None
    here = climber.objective(found.x)
    slopes = here.gradient @ found.directions
    if not np.linalg.norm(slopes) > 0:
        return None
    uphill = found.directions @ slopes / np.linalg.norm(slopes)
    # Kinks can block the gradient's direction, and leave a single coordinate free to rise.
    alone = _LONE_STEP * (found.directions * np.sign(slopes)).T
    promising = alone[_LONE_STEP * np.abs(slopes) > tolerances.CREEP]
    region = climber.region(found.x, ~found.free)
    for step in (*np.outer(_TRIAL_STEPS, uphill), *promising):
        x = region.nearest(found.x + step)
        if x is not None and climber.objective(x).value > here.value + tolerances.CREEP:
            return x
    return None


def _is_concave(found: Maximum) -> bool:
    return bool(np.linalg.eigvalsh(found.information).min(initial=0) > -tolerances.FLAT)


def measured(climber: Climber, found: Maximum) -> Maximum:
    """Measure the true curvature, and climb on while it shows that the top lies further."""
    is_smooth = found.plan.rounded(found) is found.plan.model and not found.plan.is_jagged(found)
    if climber.needs_no_polish and found.binding is None and is_smooth:
        return found
    for _ in range(4):
        found = replace(found, curvature=measured_curvature(climber, found))
        top = None if found.degenerate else _climb_by_curvature(climber, found)
        if top is None or top.llf < found.llf:
            break
        if top.llf < found.llf + 200 * climber.tolerance:
            found = replace(top, curvature=found.curvature, ending="top")
            break
        found = climber.settle(top)
    return replace(found, llf=climber.model.llf(found.coefficients))


def _climb_by_curvature(climber: Climber, found: Maximum) -> Maximum | None:
    x, (values, vectors) = found.x, np.linalg.eigh(found.information)
    vectors, raised = found.directions @ vectors, np.maximum(np.abs(values), tolerances.FLAT / 10)
    guide = found.curvature + vectors * (raised - values) @ vectors.T
    if len(values) and values[0] < -tolerances.FLAT:  # a saddle, so step off it
        x = x + vectors[:, 0] * 0.3 / max(1, np.sqrt(-values[0]))
    return climber.climb(x, ~found.free, 2 * tolerances.STEPS, curvature=guide)
