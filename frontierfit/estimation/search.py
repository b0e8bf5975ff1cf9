"""The search. The estimate is the highest maximum that is not degenerate, if there is one.

1. Explore with a rough rule of integration, on a subsample if the plan has one.
2. Polish the best maxima with a fine rule, on all the units.
3. Measure the leader's curvature and its likelihood exactly. If that dethrones it, repeat.
"""

from dataclasses import replace

import numpy as np

from frontierfit.errors import ConvergenceError
from frontierfit.estimation import tolerances
from frontierfit.estimation.climber import Climber, ends_at, ranked
from frontierfit.estimation.curvature import measured_curvature
from frontierfit.estimation.explore import Explorer
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import SearchPlan
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array


def search(plan: SearchPlan, start: Array | None = None, thorough: bool = True) -> list[Maximum]:
    """The estimate, then the other maxima. From the coefficients `start` there is just one climb.

    Unless `thorough`, only the estimate's parameters and likelihood are wanted: degenerate limits
    are not sought out, and the curvature is not measured.
    """
    climber = Climber(plan, FINE)
    if start is not None:
        top = climber.climb(plan.space.locate(start))
        maxima = [] if top is None else [climber.settle(top)]
    else:
        explorer = Explorer(plan)
        maxima = explorer.maxima(thorough)
        maxima = maxima if explorer.needs_no_polish else _polish_the_best(climber, maxima, thorough)
    if not maxima:
        raise ConvergenceError(
            "The likelihood is zero or undefined at every starting point. Check fixed=, start= "
            "and constraints=, and whether the model can produce these data."
        )
    checked: list[Maximum] = []
    while maxima[0] not in checked:
        best = _finished(climber, maxima[0])
        is_known = climber.needs_no_polish and best.binding is None
        checked.append(_measured(climber, best) if thorough and not is_known else best)
        maxima = ranked([checked[-1], *maxima[1:]])
        if start is None and maxima[0] in checked:
            maxima = _with_fallback(climber, maxima)
    ended = [
        each for each in maxima if each.ending != "rising" or each.degenerate or each in checked
    ]
    return [_canonical(each) for each in ended]


def _polish_the_best(climber: Climber, maxima: list[Maximum], thorough: bool) -> list[Maximum]:
    """A rough maximum near the best is climbed again. Any other keeps its place, and is evaluated
    finely; or it is dropped, if it is far below and either came from a subsample or is not wanted.
    """
    subsample = climber.plan.subsample()
    gap = tolerances.POLISH_GAP + (subsample.error if subsample else 0)
    polished: list[Maximum] = []
    floor = -np.inf  # for rough likelihoods, once a maximum has stayed regular
    for rough in maxima:
        # A degenerate point is only listed. A subsample misplaces it, and the rough rule hardly.
        stays = rough.degenerate and not (subsample and thorough)
        if not polished or (rough.llf > floor and not stays):
            # The way down to a limit is slow, and need not be gone twice.
            limits = [e for e in maxima if e.degenerate and not ends_at(e, rough.x, rough.llf)]
            known = polished + limits if polished else []
            top = _polished(climber, rough, known, subsample is None)
            if top is not None:
                polished.append(top)
                floor = floor if top.degenerate else max(floor, rough.llf - gap)
        elif rough.llf > floor or (thorough and subsample is None):
            polished.append(replace(rough, llf=climber.model.llf(rough.coefficients, FINE)))
    return ranked(polished)


def _polished(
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


def _with_fallback(climber: Climber, maxima: list[Maximum]) -> list[Maximum]:
    """Add the point that the plan sets against a degenerate maximum, if it beats the leader."""
    best = maxima[0]
    for each in maxima:
        x = climber.plan.fallback(each) if each.degenerate and each.llf >= best.llf else None
        top = None if x is None else climber.climb(x)
        if top is None or top.degenerate == each.degenerate:
            continue
        top = climber.settle(top)
        if len(top.degenerate) < len(best.degenerate) or top.llf > best.llf + tolerances.CREEP:
            return ranked([*maxima, top])
    return maxima


def _finished(climber: Climber, found: Maximum) -> Maximum:
    """Climb on from where the steps ran out."""
    for _ in range(tolerances.ROUNDS):
        if found.ending != "rising" or found.degenerate:
            return found
        before, found = found, climber.settle(climber.climb(found.x) or found)
        if found.ending == "rising" and found.llf < before.llf + tolerances.CREEP:
            return replace(found, ending="stalled")
    raise ConvergenceError(
        "The search found no maximum: the likelihood was still rising when it stopped. "
        "Simplify the model, or hold a parameter with fixed=."
    )


def _measured(climber: Climber, found: Maximum) -> Maximum:
    """Measure the true curvature, and climb on while it shows that the top lies further."""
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


def _canonical(found: Maximum) -> Maximum:
    matrix = found.plan.canonical(found)
    if matrix is None:
        return found
    inverse = np.linalg.inv(matrix)
    return replace(found, x=matrix @ found.x, curvature=inverse.T @ found.curvature @ inverse)
