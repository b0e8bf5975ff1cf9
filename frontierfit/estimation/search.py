"""The search: explore roughly, then polish the best maxima and choose the estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from frontierfit.distributions.convolution import Rule
from frontierfit.distributions.structures import JointNormalStructure
from frontierfit.errors import ConvergenceError
from frontierfit.estimation import limits
from frontierfit.estimation.chart import LEAST_V, SearchSpace
from frontierfit.estimation.curvature import curvature_at
from frontierfit.estimation.explore import SKETCH, Explorer, Look, is_sketched, ranked
from frontierfit.estimation.maxima import Climber, Maximum
from frontierfit.models.model import Model
from frontierfit.numerics.quadrature import EXACT, FINE
from frontierfit.parameters import Array

#: Maxima further than this below the best are listed as the rough search left them.
_MARGIN = 2.5
#: To gain less in hundreds of steps is to creep along a flat ridge, towards a supremum.
_CREEP = 5e-3


def fine_climber(chart: SearchSpace, rule: Rule | None) -> Climber:
    exact = chart.model.is_closed(rule or FINE)
    tolerance = 1e-9 if exact else 2e-7 * max(1, chart.model.layout.count / 5000)
    return Climber(chart, chart.objective(rule or FINE), tolerance)


def polish(climber: Climber, found: Maximum, known: Sequence[Maximum] = ()) -> Maximum | None:
    """Climb on from a rough maximum. A limit is left only if that gains."""
    chart = climber.chart
    x, hold = found.x, ~found.free & (np.diag(found.curvature) < 1e-3)
    reuse = None if is_sketched(chart.model) else found.curvature
    if found.sides.get("sigma_v") == 0:
        # The climb to no noise never ends. Holding it at a set value gives a definite point.
        x, reuse = chart.place(x, sigma_v=5 * LEAST_V), None
        hold[chart.levels["sigma_v"]] = True
    top = climber.climb(x, hold, 200, reuse, known)
    return top and climber.settle(top)


def confirm(climber: Climber, found: Maximum) -> Maximum:
    """Measure the true curvature, and climb on if it shows that the top lies further."""
    for _ in range(4):
        found = replace(found, curvature=curvature_at(found, climber.objective))
        if found.degenerate:
            break
        x, free = found.x.copy(), found.free
        values, vectors = np.linalg.eigh(found.curvature[free][:, free])
        guide = found.curvature.copy()
        guide[np.ix_(free, free)] = vectors * np.maximum(np.abs(values), 1e-4) @ vectors.T
        if len(values) and values[0] < -1e-3:  # a saddle
            x[free] += vectors[:, 0] * min(0.3, 0.3 / np.sqrt(-values[0]))
        top = climber.climb(x, ~free, curvature=guide)
        if top is None or top.llf < found.llf + 2e-5 + 100 * climber.tolerance:
            return (
                found
                if top is None or top.llf < found.llf
                else replace(top, curvature=found.curvature, ending="top")
            )
        found = climber.settle(top)
    return found


def search(
    model: Model,
    fixed: Mapping[str, float],
    rule: Rule | None,
    start: Array | None = None,
    estimate_only: bool = False,
) -> list[Maximum]:
    """The estimate, then the other maxima and limits. From `start` there is just one climb.

    With `estimate_only` the starts are the same, but the degenerate limits are not sought out,
    maxima that cannot win are not polished, and the curvature is not measured.
    """
    closed = model.is_closed(rule or FINE)
    if start is not None:
        climber = fine_climber(SearchSpace(model, fixed), rule)
        top = climber.climb(climber.chart.locate(start))
        maxima = [] if top is None else [climber.settle(top)]
    else:
        looks: list[Look] = [limits.no_inefficiency, limits.truncation]
        looks += [] if estimate_only else [limits.no_noise, limits.perfect_dependence]
        maxima = limits.without_poorer_limits(Explorer(fixed).explore(model, looks))
    if maxima:
        climber = fine_climber(maxima[0].chart, rule)
        if start is None and (not closed or is_sketched(model)):
            maxima = _polish_the_best(maxima, climber, rule, estimate_only)
    if not maxima:
        raise ConvergenceError(
            "The likelihood is zero or undefined at every starting point. Check fixed= and start=, "
            "and whether the chosen distributions can produce these residuals."
        )
    best, *others = _choose(maxima, climber, measure=not (closed or estimate_only))
    if not (closed or estimate_only):
        best.llf = model.llf(best.coefficients, rule or EXACT)
    return [_canonical(each) for each in (best, *others)]


def _choose(maxima: list[Maximum], climber: Climber, measure: bool) -> list[Maximum]:
    """Put first the best that survives a closer look: it may prove to be on its way to a limit."""
    checked: list[Maximum] = []
    while maxima[0] not in checked:
        best = _finish(climber, maxima.pop(0))
        checked.append(confirm(climber, best) if measure else best)
        maxima = ranked([checked[-1], *maxima])
    return [each for each in maxima if each.finished or each.degenerate or each in checked]


def _finish(climber: Climber, found: Maximum) -> Maximum:
    """Climb on from where the steps ran out."""
    rounds = 0
    while not (found.finished or found.degenerate):
        if (rounds := rounds + 1) > 3:
            raise ConvergenceError(
                "The search found no maximum: the likelihood was still rising when it stopped. "
                "Simplify the model, or hold a parameter with fixed=."
            )
        before, found = found, climber.settle(climber.climb(found.x, steps=200) or found)
        if not found.finished and found.llf < before.llf + _CREEP:
            found = replace(found, ending="stalled")
    return found


def _polish_the_best(
    maxima: list[Maximum], climber: Climber, rule: Rule | None, estimate_only: bool
) -> list[Maximum]:
    model, leader = climber.chart.model, None
    polished: list[Maximum] = []
    margin = np.inf if rule else 0.5 if estimate_only else _MARGIN
    if is_sketched(model):
        margin += 4 if model.tabulated else 5 * model.layout.units / SKETCH
    for rough in maxima:
        if not polished or (
            not rough.degenerate and (leader is None or rough.llf > leader - margin)
        ):
            # The way down to a limit is slow, and need not be gone twice.
            ahead = [
                each
                for each in maxima
                if polished and each.degenerate and not each.draws_in(rough.x, rough.llf)
            ]
            if (top := polish(climber, rough, polished + ahead)) is not None:
                polished.append(top)
                leader = rough.llf if leader is None and not top.degenerate else leader
        elif not estimate_only and (
            leader is None or not is_sketched(model) or rough.llf > leader - margin
        ):
            polished.append(replace(rough, llf=model.llf(rough.coefficients, rule or FINE)))
    return ranked(polished)


def _canonical(found: Maximum) -> Maximum:
    """Joint normality leaves the common sign of the thetas open: make the first positive."""
    chart = found.chart
    dependence = list(chart.distribution.dependence)
    mask = chart.mask(*dependence)
    if (
        chart.distribution.structure is not JointNormalStructure
        or mask.sum() < len(dependence)
        or found.x[mask][0] >= 0
    ):
        return found
    signs = np.where(mask, -1, 1)
    return replace(found, x=found.x * signs, curvature=found.curvature * np.outer(signs, signs))
