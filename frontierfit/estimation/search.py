"""The search: climb roughly from many starts, look at the limits, and polish the best."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from frontierfit.assembly.convolution import Rule
from frontierfit.assembly.structures import JointNormalStructure
from frontierfit.errors import ConvergenceError
from frontierfit.estimation import limits, starts
from frontierfit.estimation.chart import Chart
from frontierfit.estimation.curvature import curvature_at
from frontierfit.estimation.maxima import Climber, Maximum
from frontierfit.models.model import Model
from frontierfit.numerics.quadrature import EXACT, FINE, ROUGH
from frontierfit.parameters import Array

Look = Callable[[Climber, list[Maximum]], Iterable[Maximum]]

_SKETCH = 1000
#: Maxima further than this below the best are listed as the rough search left them.
_MARGIN = 2.5


def ranked(maxima: Iterable[Maximum], tolerance: float = 1e-3) -> list[Maximum]:
    """The distinct maxima, regular ones first, each kind by falling likelihood."""
    distinct: list[Maximum] = []
    # Where a limit ties with a point that is creeping towards it, the limit is kept.
    for one in sorted(
        maxima, key=lambda each: -each.llf - 1e-6 * (len(each.sides) + each.no_inefficiency)
    ):
        if not any(_same(one, other, tolerance) for other in distinct):
            distinct.append(one)
    return sorted(distinct, key=lambda each: bool(each.degenerate))


def _same(one: Maximum, other: Maximum, tolerance: float) -> bool:
    if bool(one.degenerate) != bool(other.degenerate):
        return False
    if one.degenerate and "sigma_v" in one.degenerate and one.degenerate == other.degenerate:
        return True
    spreads = np.abs(np.subtract(one.chart.spreads(one.x), other.chart.spreads(other.x))).max()
    return (abs(one.llf - other.llf) < tolerance and spreads < 0.05) or other.is_near(
        one.x, one.llf, 0.04
    )


def sketch(model: Model) -> Model:
    """A weighted sample across the ranked residuals, in which the extremes stay single."""
    layout = model.layout
    if layout.units <= 1.5 * _SKETCH:
        return model
    order = np.argsort(layout.total(layout.values["e"]) / layout.sizes)
    ends = np.unique(
        np.round(layout.units * np.sin(np.linspace(0, np.pi / 2, _SKETCH + 1)) ** 2).astype(int)
    )
    sizes = np.diff(ends)
    chosen = order[ends[:-1] + (sizes - np.arange(len(sizes)) % 2) // 2]
    if model.weights is None:
        return model.take(chosen, sizes.astype(float))
    return model.take(
        chosen, np.add.reduceat(model.weights[order], ends[:-1]) / model.weights[chosen]
    )


class Explorer:
    """Finds the maxima of a model, and first those of the simpler models that it nests."""

    def __init__(self, fixed: Mapping[str, float]) -> None:
        self.fixed = fixed
        self.explored: dict[tuple[object, ...], list[Maximum]] = {}

    def _nested(self, model: Model) -> list[Maximum]:
        key = (model.law, tuple(model.names))
        if key not in self.explored:
            self.explored[key] = self.explore(model)
        return self.explored[key]

    def explore(self, model: Model, looks: Sequence[Look] = ()) -> list[Maximum]:
        chart = Chart(model, self.fixed)
        climber = rough_climber(chart)
        points: list[Array] = []
        for nested in starts.simpler(model):
            maxima = self._nested(nested)
            regular = [
                each for each in maxima if not each.degenerate and each.llf > maxima[0].llf - 3
            ]
            for rank, source in enumerate(regular[:3] or maxima[:1]):
                points += starts.around(chart, source, rank == 0)
        found: list[Maximum] = []
        for x in points or starts.from_moments(chart):
            if (
                top := climber.climb(starts.widened(climber, x), steps=80, known=found)
            ) is not None:
                found.append(climber.settle(top))
        for look in looks if found else ():
            found += look(climber, ranked(found))
        return ranked(found, 20 * climber.tolerance + 1e-4)


def is_sketched(model: Model) -> bool:
    if model.is_closed(ROUGH):
        return bool(model.law.shapes) and model.layout.units > 30 * _SKETCH
    return model.layout.units > 1.5 * _SKETCH


def rough_climber(chart: Chart) -> Climber:
    model = chart.model
    if not is_sketched(model):
        return Climber(chart, chart.objective(ROUGH), 1e-9 if model.is_closed(ROUGH) else 2e-4)
    # The sketch would overfit the slopes, and least squares already has them nearly right.
    held = chart.mask(*(arm.residual for arm in model.law.arms))
    held[list(chart.levels.values())] = False
    return Climber(
        chart, chart.objective(ROUGH, sketch(model)), 2e-4 + 1e-8 * model.layout.units, held
    )


def fine_climber(chart: Chart, rule: Rule | None) -> Climber:
    exact = chart.model.is_closed(rule or FINE)
    tolerance = (1e-9 if exact else 2e-7) * max(1, chart.model.layout.count / 5000)
    return Climber(chart, chart.objective(rule or FINE), tolerance)


def polish(climber: Climber, found: Maximum, known: Sequence[Maximum] = ()) -> Maximum | None:
    """Climb on from a rough maximum. A limit is left only if that gains."""
    chart = climber.chart
    hold = np.zeros(len(found.x), dtype=bool)
    hold[
        [
            chart.levels[key]
            for key in found.sides
            if found.curvature[(chart.levels[key],) * 2] < 1e-3
        ]
    ] = True
    reuse = None if is_sketched(chart.model) else found.curvature
    top = climber.climb(found.x, hold, 15 if found.degenerate else 100, reuse, known)
    if top is not None and found.degenerate and not top.degenerate:
        top = climber.climb(top.x)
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
        climber = fine_climber(Chart(model, fixed), rule)
        top = climber.climb(climber.chart.locate(start))
        maxima = [] if top is None else [climber.settle(top)]
    else:
        looks: list[Look] = [limits.no_inefficiency]
        looks += [] if estimate_only else [limits.no_noise, limits.perfect_dependence]
        maxima = Explorer(fixed).explore(model, looks)
        if maxima and (not closed or is_sketched(model)):
            climber = fine_climber(maxima[0].chart, rule)
            maxima = _polish_the_best(maxima, climber, rule, estimate_only)
    maxima = [each for each in maxima if each.finished or each.degenerate] or maxima
    if not maxima:
        raise ConvergenceError(
            "The likelihood is zero or undefined at every starting point. Check fixed= and start=, "
            "and whether the chosen distributions can produce these residuals."
        )
    best = maxima[0]
    if not closed and not (estimate_only and best.finished):
        best = confirm(climber, best)
        best.llf = model.llf(best.coefficients, rule or EXACT)
    if not (best.finished or best.degenerate):
        raise ConvergenceError(
            "The search found no maximum: the likelihood was still rising when it stopped. "
            "Simplify the model, or hold a parameter with fixed=."
        )
    return [_canonical(each) for each in (best, *maxima[1:])]


def _polish_the_best(
    maxima: list[Maximum], climber: Climber, rule: Rule | None, estimate_only: bool
) -> list[Maximum]:
    model, leader = climber.chart.model, None
    polished: list[Maximum] = []
    margin = np.inf if rule else 0.5 if estimate_only else _MARGIN
    if is_sketched(model):
        margin += 4 if model.tabulated else 5 * model.layout.units / _SKETCH
    for rough in maxima:
        if not polished or (
            not rough.degenerate and (leader is None or rough.llf > leader - margin)
        ):
            if (top := polish(climber, rough, polished)) is not None:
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
    dependence = list(chart.law.dependence)
    mask = chart.mask(*dependence)
    if (
        chart.law.structure is not JointNormalStructure
        or mask.sum() < len(dependence)
        or found.x[mask][0] >= 0
    ):
        return found
    signs = np.where(mask, -1, 1)
    return replace(found, x=found.x * signs, curvature=found.curvature * np.outer(signs, signs))
