"""The rough part of the search: climb from many starts, and look at the limits."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from frontierfit.estimation import starts
from frontierfit.estimation.chart import SearchSpace
from frontierfit.estimation.maxima import Climber, Maximum
from frontierfit.models.model import Model
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

Look = Callable[[Climber, list[Maximum]], Iterable[Maximum]]

#: The size of the sample that stands in for many rows.
SKETCH = 1000


def ranked(maxima: Iterable[Maximum], tolerance: float = 1e-3) -> list[Maximum]:
    """The distinct maxima, regular ones first, each kind by falling likelihood."""
    maxima = list(maxima)
    if len(maxima) < 2:
        return maxima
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
    kinds = {"sigma_v", one.chart.location}  # these limits are flat, or never reached
    if one.degenerate == other.degenerate and kinds.intersection(one.degenerate):
        return True
    spreads = np.abs(np.subtract(one.chart.spreads(one.x), other.chart.spreads(other.x))).max()
    return (abs(one.llf - other.llf) < tolerance and spreads < 0.05) or other.is_near(
        one.x, one.llf, 0.04
    )


def sketch(model: Model) -> Model:
    """A weighted sample across the ranked residuals, in which the extremes stay single."""
    layout = model.layout
    if layout.units <= 1.5 * SKETCH:
        return model
    order = np.argsort(layout.total(layout.values["e"]) / layout.sizes)
    ends = np.unique(
        np.round(layout.units * np.sin(np.linspace(0, np.pi / 2, SKETCH + 1)) ** 2).astype(int)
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
        key = (model.distribution, tuple(model.names))
        if key not in self.explored:
            self.explored[key] = self.explore(model)
        return self.explored[key]

    def explore(self, model: Model, looks: Sequence[Look] = ()) -> list[Maximum]:
        chart = SearchSpace(model, self.fixed)
        climber = rough_climber(chart, final=bool(looks))
        points: list[Array] = []
        for nested in starts.simpler(model):
            maxima = self._nested(nested)
            regular = [
                each for each in maxima if not each.degenerate and each.llf > maxima[0].llf - 3
            ]
            for rank, source in enumerate(regular[:3] or maxima[:1]):
                points += starts.around(chart, source, rank == 0)
        points += starts.tilted(chart, points[0]) if points else ()
        found: list[Maximum] = []
        for x in {x.tobytes(): x for x in points or starts.from_moments(chart)}.values():
            top = climber.climb(starts.widened(climber, x), steps=80, known=found)
            if top is not None:
                found.append(climber.settle(top))
        for look in looks if found else ():
            found += look(climber, ranked(found))
        return ranked(found, 20 * climber.tolerance + 1e-4)


def is_sketched(model: Model, final: bool = True) -> bool:
    if model.is_closed(ROUGH):
        one_climb = final and model.tabulated and not model.distribution.shapes
        return not one_climb and model.layout.units > 30 * SKETCH
    return model.layout.units > 1.5 * SKETCH


def rough_climber(chart: SearchSpace, final: bool = True) -> Climber:
    """A closed form on all rows gets no polish, so it is climbed exactly if it is `final`."""
    model = chart.model
    if not is_sketched(model, final):
        tolerance = 2e-4 if not model.is_closed(ROUGH) else 1e-9 if final else 1e-5
        return Climber(chart, chart.objective(ROUGH), tolerance)
    # The sketch would overfit the slopes, and least squares already has them nearly right.
    held = chart.mask(*(error_term.residual for error_term in model.distribution.error_terms))
    held[list(chart.levels.values())] = False
    return Climber(
        chart, chart.objective(ROUGH, sketch(model)), 2e-4 + 1e-8 * model.layout.units, held
    )
