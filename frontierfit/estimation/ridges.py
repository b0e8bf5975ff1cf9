"""The fits along a likelihood's ridges, which the data can hardly tell from the estimate."""

from collections.abc import Iterable

import numpy as np

from frontierfit.estimation.climber import Climber
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.profile import following_precision
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import Ridge
from frontierfit.parameters import Array

#: A maximum this near to the estimate, in log-likelihood, is a rival.
RIVAL = 2.0
#: Fits further than this below the estimate carry too little weight to count.
_DEPTH = 3.5
_MOST_CELLS = 20


def _design_effect(estimate: Estimate, ridge: Ridge) -> float:
    return estimate.design_effects[estimate.model.parameters[ridge.key].names[0]]


def is_well_determined(estimate: Estimate) -> bool:
    """Whether the parameters are known well enough for scores to ignore their error."""
    best, ridges = estimate.best, estimate.best.plan.ridges()
    rivals = any(not e.degenerate and e.llf > best.llf - RIVAL for e in estimate.maxima[1:])
    return not any(
        rivals or best.std_error(each.key) * _design_effect(estimate, each) ** 0.5 > each.loose
        for each in ridges
    )


def plausible_fits(estimate: Estimate) -> tuple[list[Array], Array]:
    """Parameters along each ridge, with weights in proportion to their likelihood."""
    plan, fits, weights = estimate.best.plan, list[Array](), list[float]()
    climber = Climber(plan, following_precision(estimate)[0])
    for ridge in plan.ridges():
        if found := _along(estimate, climber, ridge):
            gaps = np.minimum([each.llf - estimate.llf for each in found], 0)
            likelihood = np.exp(gaps / _design_effect(estimate, ridge))
            fits += [each.params for each in found]
            weights += list(likelihood / likelihood.sum())
    return (fits, np.array(weights) / sum(weights)) if fits else ([estimate.params], np.ones(1))


def _along(estimate: Estimate, climber: Climber, ridge: Ridge) -> list[Maximum]:
    """The best fit in each of a row of even cells, walking outwards from each maximum."""
    best, space, link = estimate.best, climber.plan.space, ridge.link
    hold, place = space.at_intercepts(ridge.key), space.intercepts[ridge.key]
    low, high, origin = link.value(
        np.array([space.lower[place], space.upper[place], best.x[place]])
    )
    effect = _design_effect(estimate, ridge)
    error = best.std_error(ridge.key) * effect**0.5 * link.slope(best.x[place])
    width, floor = np.fmin(0.9 * error, ridge.step), best.llf - _DEPTH * effect
    found: dict[int, Maximum] = {}

    def walk(x: Array, cells: Iterable[int]) -> None:
        for cell in cells:
            value = origin + (cell + 0.5) * width
            if not low < value < high:
                return
            top = climber.climb(np.where(hold, link.index(value), x), hold, steps=40)
            if top is None or top.llf < (found[cell].llf + 0.05 if cell in found else floor):
                return
            found[cell], x = top, top.x

    for source in estimate.maxima:
        if source is best or (not source.degenerate and source.llf > floor):
            cell = int(np.floor((link.value(source.x[place]) - origin) / width + 1e-9))
            walk(climber.plan.revived(source), range(cell, cell + _MOST_CELLS))
            walk(climber.plan.revived(source), range(cell - 1, cell - 1 - _MOST_CELLS, -1))
    return list(found.values())
