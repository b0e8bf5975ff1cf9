"""Rotation and folding, which make a new copula out of any other."""

from functools import cached_property

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families.copula import Copula
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array, Parameter


class _Derived(Copula):
    def __init__(self, base: Copula, name: str) -> None:
        self.base, self.name = base, name
        self.parameters, self.independence = base.parameters, base.independence

    @cached_property
    def searched_parameters(self) -> tuple[Parameter, ...]:
        return self.base.searched_parameters

    def breaks_down(self, *theta: float) -> bool:
        return self.base.breaks_down(*theta)


class Rotated(_Derived):
    """c(1 - a, b) at 90 degrees, c(1 - a, 1 - b) at 180, and c(a, 1 - b) at 270.

    Examples
    --------
    >>> from frontierfit import family
    >>> Rotated(family("copula", "clayton"), 90).tau(2.0)
    -0.5
    """

    def __init__(self, base: Copula, degrees: int) -> None:
        if degrees not in (90, 180, 270):
            raise FrontierError(f"A copula turns by 90, 180 or 270 degrees, not by {degrees}.")
        super().__init__(base, f"{base.name}{degrees}")
        self.flips_a, self.flips_b, self.folded = degrees != 270, degrees != 90, base.folded

    def _turn(self, a: Probability, b: Probability) -> tuple[Probability, Probability]:
        return a.flipped() if self.flips_a else a, self._second(b)

    def _second(self, b: Probability) -> Probability:
        return b.flipped() if self.flips_b else b

    def log_density(self, a: Probability, b: Probability, *theta: Array) -> Array:
        return self.base.log_density(*self._turn(a, b), *theta)

    def conditional(self, a: Probability, b: Probability, *theta: Array) -> Probability:
        return self._second(self.base.conditional(*self._turn(a, b), *theta))

    def conditional_quantile(self, a: Probability, p: Probability, *theta: Array) -> Probability:
        return self._second(self.base.conditional_quantile(*self._turn(a, p), *theta))

    def cdf(self, a: Array, b: Array, *theta: Array) -> Array:
        second = 1 - b if self.flips_b else b
        joint = self.base.plain["cdf"](1 - a if self.flips_a else a, second, *theta)
        joint = second - joint if self.flips_a else joint
        return a - joint if self.flips_b else joint

    def tau(self, *theta: float) -> float:
        reverses = self.flips_a != (self.flips_b and not self.folded)
        return -self.base.tau(*theta) if reverses else self.base.tau(*theta)


class Folded(_Derived):
    """c(a, |2b - 1|): it ties u to the size of an error, and leaves the two uncorrelated.

    Examples
    --------
    >>> from frontierfit import family
    >>> Folded(family("copula", "frank")).name
    'folded_frank'
    """

    folded = True

    def __init__(self, base: Copula, name: str | None = None) -> None:
        if base.folded:
            raise FrontierError(f"The copula {base.name!r} is folded already.")
        super().__init__(base, name or f"folded_{base.name}")

    @staticmethod
    def _fold(b: Probability) -> Probability:
        return Probability.from_tails(np.abs(b.lower - b.upper), 2 * np.minimum(b.lower, b.upper))

    @staticmethod
    def _unfold(folded: Probability, side: Probability) -> Probability:
        return Probability.from_nearer_tail(folded.upper / 2, side.lower < side.upper)

    def log_density(self, a: Probability, b: Probability, *theta: Array) -> Array:
        return self.base.log_density(a, self._fold(b), *theta)

    def conditional(self, a: Probability, b: Probability, *theta: Array) -> Probability:
        return self._unfold(self.base.conditional(a, self._fold(b), *theta), b)

    def conditional_quantile(self, a: Probability, p: Probability, *theta: Array) -> Probability:
        return self._unfold(self.base.conditional_quantile(a, self._fold(p), *theta), p)

    def cdf(self, a: Array, b: Array, *theta: Array) -> Array:
        size = np.maximum(np.abs(2 * b - 1), 1e-15)
        return (a + np.sign(2 * b - 1) * self.base.plain["cdf"](a, size, *theta)) / 2

    def tau(self, *theta: float) -> float:
        return self.base.tau(*theta)
