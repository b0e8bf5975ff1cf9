"""Independence, and the Gaussian, FGM and Plackett copulas."""

import numpy as np

from frontierfit.families.copula import Copula
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import bivariate_normal_cdf, quiet
from frontierfit.parameters import Array, Parameter


class Independence(Copula):
    name = "independence"
    independence = ()

    def log_density(self, a: Probability, b: Probability, *theta: Array) -> Array:
        return np.zeros(np.broadcast_shapes(np.shape(a.lower), np.shape(b.lower)))

    def conditional(self, a: Probability, b: Probability, *theta: Array) -> Probability:
        return b

    conditional_quantile = conditional  # type: ignore[assignment]

    def cdf(self, a: Array, b: Array, *theta: Array) -> Array:
        return np.multiply(a, b)

    def tau(self, *theta: float) -> float:
        return 0.0


class Gaussian(Copula):
    name = "gaussian"
    parameters = (
        Parameter(
            "theta", -1, 1, attainable=False, search=(-0.987688, 0.987688), degenerate=(True, True)
        ),
    )
    independence = (0.0,)

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        given = self.conditional(a, b, theta).score
        return 0.5 * ((b.score - given) * (b.score + given) - np.log1p(-theta * theta))

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        return Probability.from_score((b.score - theta * a.score) / np.sqrt(1 - theta * theta))

    def conditional_quantile(self, a: Probability, p: Probability, theta: Array) -> Probability:
        return Probability.from_score(theta * a.score + np.sqrt(1 - theta * theta) * p.score)

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        x, y = (Probability.from_tails(p).score for p in (a, b))
        return bivariate_normal_cdf(x, y, theta)

    def tau(self, theta: float) -> float:
        return float(2 / np.pi * np.arcsin(theta))


class FarlieGumbelMorgenstern(Copula):
    name = "fgm"
    parameters = (Parameter("theta", -1, 1),)
    independence = (0.0,)

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        # 1 + theta (1 - 2a)(1 - 2b), as a sum of terms that are never negative.
        tilt = theta * (b.upper - b.lower)
        return np.log(a.upper * (1 + tilt) + a.lower * (1 - tilt))

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        shift = (a.upper - a.lower) * (theta * b.lower * b.upper)
        return Probability.from_tails(b.lower + shift, b.upper - shift)

    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        return a * b * (1 + theta * (1 - a) * (1 - b))

    def tau(self, theta: float) -> float:
        return 2 * theta / 9


class Quadratic(Copula):
    """1 + theta (1 - 2a)(1 - 3b²), which folds into the APS-2A copula."""

    name = "quadratic"
    parameters = (Parameter("theta", -0.5, 0.5),)
    independence = (0.0,)

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        tilt = theta * (1 - 3 * b.lower**2)
        return np.log(a.upper * (1 + tilt) + a.lower * (1 - tilt))

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        shift = (a.upper - a.lower) * (theta * b.lower * b.upper * (1 + b.lower))
        return Probability.from_tails(b.lower + shift, b.upper - shift)

    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        return a * b * (1 + theta * (1 - a) * (1 - b * b))

    def tau(self, theta: float) -> float:
        return theta / 3


class Plackett(Copula):
    name = "plackett"
    parameters = (
        Parameter("theta", 0, attainable=False, search=(1 / 532.0, 532.0), degenerate=(True, True)),
    )
    independence = (1.0,)

    @staticmethod
    def _parts(a: Probability, b: Probability, theta: Array) -> tuple[Array, Array]:
        """The numerator of 1 - 2h, and the square of its divisor."""
        lean = (
            a.upper * b.upper - a.lower * b.lower + theta * (a.lower * b.upper - a.upper * b.lower)
        )
        return lean, lean * lean + 4 * theta * b.lower * b.upper

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        mixed = 1 + (theta - 1) * (a.lower * b.upper + a.upper * b.lower)
        return np.log(theta * mixed) - 1.5 * np.log(self._parts(a, b, theta)[1])

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        lean, square = self._parts(a, b, theta)
        tail = 2 * theta * b.lower * b.upper / (square + np.sqrt(square) * np.abs(lean))
        return Probability.from_nearer_tail(tail, lean > 0)

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        square = self._parts(Probability.from_tails(a), Probability.from_tails(b), theta)[1]
        return 2 * theta * a * b / (1 + (theta - 1) * (a + b) + np.sqrt(square))
