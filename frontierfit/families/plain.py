"""A copula's formula as a textbook prints it, with the limits that it leaves to its reader.

Such a formula is right on paper and fails in floating point in two ways. It is 0/0 at some value
of a parameter, most often at independence, and it overflows or cancels towards the square's edges.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, Self

import numpy as np

from frontierfit.families.base import DIVISION, OVERFLOW, Family, at_places, meets
from frontierfit.families.corners import along_rays
from frontierfit.parameters import Array, Parameter

#: How near to 0 and 1 a formula is called: the first of these at which it is finite.
_EDGES = (1e-15, 1e-12, 1e-9, 1e-6, 1e-4, 1e-3, 1e-2)
#: This near to a singular value a formula cancels, and a straight line takes its place.
_NEAR = 1e-4
#: How each formula grows towards a corner: see `along_rays`.
_POWERS = {"pdf": 1, "hfunc": 0}
_LEVELS = np.array([_EDGES[-1], 0.21, 0.58, 1 - _EDGES[-1]])


@dataclass(frozen=True)
class _Singularity:
    """A value of the parameter at `place`, and two values beside it at which a formula works."""

    place: int
    value: float
    first: float
    second: float

    @classmethod
    def at(cls, place: int, parameter: Parameter, value: float) -> Self:
        beside = value + _NEAR * np.array([1, -1, 2, -2])
        first, second = beside[(beside > parameter.lower) & (beside < parameter.upper)][:2]
        return cls(place, value, first, second)


class PlainFormula:
    """One method of a copula. `stand_in(a, b)` serves where it overflows far from the edges."""

    def __init__(
        self, copula: Family, method: str, stand_in: Callable[[Array, Array], Array]
    ) -> None:
        self.copula = copula
        self.method = method
        self.stand_in = stand_in

    def __call__(self, a: Array, b: Array, *theta: Any) -> Array:
        result, failed = self._checked(a, b, _arrays(theta))
        return np.where(failed, self.stand_in(a, b), result) if failed.any() else result

    def breaks_down(self, *theta: Any) -> bool:
        """Whether at these parameters it overflows even far from the edges."""
        return bool(self._checked(_LEVELS[:, None], _LEVELS, _arrays(theta))[1].any())

    def _checked(self, a: Array, b: Array, theta: list[Array]) -> tuple[Array, Array]:
        """The result, and where it overflows. A NaN with any other cause is an error."""
        result = self._with_limits(a, b, theta, self._singularities)
        failed = ~np.isfinite(result)
        if failed.any():
            failed = failed & ~np.isnan(sum(theta, a + b))
        if failed.any() and not self._overflows(a, b, theta, failed):
            # An infinite density is as useless as NaN, which inf - inf turns it into.
            self.copula.refuse_nan(self.method, result - result, tuple(theta), ~failed)
        return result, failed

    def _overflows(self, a: Array, b: Array, theta: list[Array], where: Array) -> bool:
        a, b, *theta = (at_places(values, where) for values in (a, b, *theta))
        return meets(OVERFLOW, self._evaluate, a, b, theta, _EDGES[-1])

    def _with_limits(
        self, a: Array, b: Array, theta: list[Array], singularities: Sequence[_Singularity]
    ) -> Array:
        if not singularities:
            return self._off_edges(a, b, theta)
        singular, *others = singularities
        own = theta[singular.place]
        is_near = np.abs(own - singular.value) < _NEAR
        if not is_near.any():
            return self._with_limits(a, b, theta, others)

        def at(value: float) -> Array:
            moved = list(theta)
            moved[singular.place] = np.where(is_near, value, own)
            return self._with_limits(a, b, moved, others)

        share = (own - singular.first) / (singular.second - singular.first)
        first = at(singular.first)
        return first + share * (at(singular.second) - first)

    def _off_edges(self, a: Array, b: Array, theta: list[Array]) -> Array:
        shape = np.broadcast_shapes(*map(np.shape, (a, b, *theta)))
        nearest, *further = _EDGES
        formula = partial(self._evaluate, edge=nearest)
        if self.method in _POWERS:
            formula = partial(along_rays, formula, _POWERS[self.method])
        result = np.array(np.broadcast_to(formula(a, b, theta), shape), float)
        for edge in further:
            failed = ~np.isfinite(result)
            if not failed.any():
                break
            parameters = [at_places(value, failed) for value in theta]
            inside = self._evaluate(at_places(a, failed), at_places(b, failed), parameters, edge)
            # A density above 1 / edge all the way to the edge would invent probability.
            result[failed] = np.where(np.isinf(inside), np.nan, np.minimum(inside, 1 / edge))
        return result

    def _evaluate(self, a: Array, b: Array, theta: Sequence[Array], edge: float = 0) -> Array:
        points = np.broadcast_arrays(np.clip(a, edge, 1 - edge), np.clip(b, edge, 1 - edge))
        return getattr(self.copula, self.method)(*points, *theta)

    @cached_property
    def _singularities(self) -> list[_Singularity]:
        """Where it divides by 0. The result can be finite and still wrong, as 1 ** inf is."""
        parameters, start = self.copula.parameters, self.copula.starting_values
        choices = [[None, *parameter.landmarks] for parameter in parameters]
        singularities: list[_Singularity] = []
        # Some formulas fail only where several parameters are at landmarks, so those come last.
        for point in sorted(product(*choices), key=lambda point: -point.count(None)):
            marks = {place: value for place, value in enumerate(point) if value is not None}
            if not marks or any(marks.get(known.place) == known.value for known in singularities):
                continue
            if self._divides_by_zero(_arrays([*(dict(enumerate(start)) | marks).values()])):
                place, value = marks.popitem()
                singularities.append(_Singularity.at(place, parameters[place], value))
        return singularities

    def _divides_by_zero(self, theta: list[Array]) -> bool:
        arguments = _LEVELS[1:3], _LEVELS[2:0:-1], theta
        if meets(DIVISION, self._evaluate, *arguments):
            return True
        return not np.isfinite(self._evaluate(*arguments)).all()  # compiled code sets no flags


def _arrays(theta: Sequence[Any]) -> list[Array]:
    return [np.asarray(value, dtype=float) for value in theta]
