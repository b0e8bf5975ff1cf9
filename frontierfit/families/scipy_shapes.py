"""The ranges and starting values of a SciPy distribution's shapes, found by probing it."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.parameters import Array, Numbers, Parameter

_ORDINARY_INDICES = (0.5, 1.8, -0.8, 1.1, -1.5, 2.5)
#: The search stays this far from an infinite mean, as it does for Student's t.
_HEAVIEST_TAIL = 1.05


def tail_index(distribution: Any, shapes: Any, distance: float = 1e4) -> Array:
    """The order of the first moment that diverges, judged from `distance` to its square."""
    index: Any = np.inf
    for x in (-distance, distance):
        fall = distribution.logpdf(x, *shapes) - distribution.logpdf(x * distance, *shapes)
        index = np.fmin(index, fall / math.log(distance) - 1)
    return index


def shape_parameters(distribution: Any, suffix: str) -> tuple[Parameter, ...]:
    """A parameter for each shape, over the range in which the mean is finite."""
    names = (distribution.shapes or "").replace(",", " ").split()
    declared = [
        Parameter(name + suffix, low, high, attainable=False)
        for name, (low, high) in zip(names, _domains(distribution, len(names)), strict=True)
    ]
    if not declared:
        return ()
    start = _ordinary_shapes(distribution, declared)
    return tuple(_narrowed(distribution, each, start, place) for place, each in enumerate(declared))


def _domains(distribution: Any, count: int) -> list[tuple[float, float]]:
    """What `scipy.stats.fit` reads. A user's subclass has none, and is taken to need shapes > 0."""
    if not hasattr(distribution, "_shape_info"):
        return [(0.0, math.inf)] * count
    if any(info.integrality for info in distribution._shape_info()):
        raise FrontierError(
            f"A shape of scipy.stats.{distribution.name} is a whole number, which cannot be "
            f"estimated. Fix it, as in {distribution.name}(3)."
        )
    # SciPy moves an open end inwards by the smallest step.
    return [
        (round(float(info.domain[0]), 12) + 0.0, round(float(info.domain[1]), 12) + 0.0)
        for info in distribution._shape_info()
    ]


def _is_usable(distribution: Any, shapes: Any, index: float = _HEAVIEST_TAIL) -> Array:
    exists = ~np.isnan(distribution.support(*shapes)[0])
    return exists & (tail_index(distribution, shapes) > index)


def _ordinary_shapes(distribution: Any, declared: list[Parameter]) -> list[float]:
    """Shapes with a finite third moment, or failing that a finite mean."""
    values = [each.link.value(np.array(_ORDINARY_INDICES)) for each in declared]
    candidates = np.array(list(product(*values)))
    for index in (3.0, _HEAVIEST_TAIL):
        usable = _is_usable(distribution, candidates.T, index)
        if usable.any():
            return candidates[usable.argmax()].tolist()
    raise FrontierError(f"scipy.stats.{distribution.name} has no finite mean.")


def _narrowed(distribution: Any, parameter: Parameter, start: list[float], place: int) -> Parameter:
    """One shape's range, search and starts, while the others keep their ordinary values."""

    def shapes(value: Array) -> list[Numbers]:
        return [*start[:place], value, *start[place + 1 :]]

    link, bounds, search = parameter.search_link, [parameter.lower, parameter.upper], []
    for side, far in enumerate((-3.0, 4.0 if link.kind == "exp" else 3.0)):
        values = link.value(np.linspace(link.index(start[place]), far, 200))
        usable = np.logical_and.accumulate(_is_usable(distribution, shapes(values)))
        search.append(float(values[usable][-1]))
        # A power law has one index at every distance. Where that reaches 1 the range itself ends.
        near, remote = (tail_index(distribution, shapes(values), x) for x in (1e8, 1e16))
        infinite = (np.abs(near - remote) < 0.01) & (remote <= 1)
        if infinite.any():
            pair = [infinite.argmax(), infinite.argmax() - 1]
            bounds[side] = round(float(np.interp(1, remote[pair], values[pair])), 3)
    narrowed = replace(parameter, lower=bounds[0], upper=bounds[1], search=(search[0], search[1]))
    others = [
        value
        for value in narrowed.starting_values
        if search[0] < value < search[1] and not math.isclose(value, start[place], rel_tol=0.2)
    ]
    return replace(narrowed, starts=(start[place], *others[:2]))
