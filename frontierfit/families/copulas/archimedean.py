"""Archimedean copulas, in forms that neither cancel nor overflow in the tails.

Each `search` range ends where the absolute value of Kendall's tau is 0.9.
"""

import numpy as np
from scipy import special

from frontierfit.families.copula import Copula
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import log1mexp, quiet, softplus
from frontierfit.parameters import Array, Parameter

#: Stands in for a theta of 0, where the formulas are 0/0 and the limit is independence.
_NEAR_ZERO = 1e-13


def _from_independence(lower: float, strongest: float) -> tuple[Parameter]:
    return (Parameter("theta", lower, search=(lower, strongest), degenerate=(False, True)),)


class Frank(Copula):
    name = "frank"
    parameters = (Parameter("theta", search=(-38.2812, 38.2812), degenerate=(True, True)),)
    independence = (0.0,)

    @staticmethod
    def _parts(a: Probability, b: Probability, theta: Array) -> tuple[Array, Array, Array, Array]:
        """Theta off zero, the log of a ratio, and two terms in the proportion h : 1 - h."""
        theta = theta + _NEAR_ZERO * (theta == 0)
        log_ratio = theta * (a.lower - b.lower)
        above = np.exp(log_ratio) * np.expm1(-theta * b.upper)
        return theta, log_ratio, np.expm1(-theta * b.lower), above

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        if np.abs(theta).min() > 0.01:  # plain exponentials are quicker, but cancel as theta → 0
            falling, rising, least = -theta * a.lower, theta * b.lower, np.exp(-theta)
            root = (first := np.exp(falling)) - least
            root = root * np.exp(rising) + (1 - first)
            return np.log(theta * (1 - least) / (root * root)) + (rising + falling)
        theta, log_ratio, below, above = self._parts(a, b, theta)
        return np.log(-theta * np.expm1(-theta)) + log_ratio - 2 * np.log(np.abs(below + above))

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        _, _, below, above = self._parts(a, b, theta)
        total = below + above
        return Probability.from_tails(below / total, above / total)

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        theta, _, below, above = self._parts(
            Probability.from_tails(a), Probability.from_tails(b), theta
        )
        inner = np.expm1(-theta * a) * below / np.expm1(-theta)
        strong = a - np.log((below + above) / np.expm1(-theta)) / theta
        return np.where(inner > -0.5, -np.log1p(inner) / theta, strong)

    def tau(self, theta: float) -> float:
        size = abs(theta)
        if size < 0.01:
            return theta / 9 - theta**3 / 900
        debye = np.pi**2 / 6 + size * np.log(-np.expm1(-size)) - special.spence(-np.expm1(-size))
        return float(np.sign(theta) * (1 - 4 / size + 4 * debye / size**2))


class Clayton(Copula):
    name = "clayton"
    parameters = _from_independence(0, 18)
    independence = (0.0,)

    @staticmethod
    def _excess(a: Probability, b: Probability, theta: Array) -> Array:
        """log(1 + a^theta (b^-theta - 1))."""
        return softplus(theta * (a.log_lower - b.log_lower) + log1mexp(theta * b.log_lower))

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        theta = np.maximum(theta, _NEAR_ZERO)
        powers = theta * a.log_lower - (1 + theta) * b.log_lower
        return np.log1p(theta) + powers - (2 + 1 / theta) * self._excess(a, b, theta)

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        theta = np.maximum(theta, _NEAR_ZERO)
        return Probability.from_log_lower(-(1 + 1 / theta) * self._excess(a, b, theta))

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        theta = np.maximum(theta, _NEAR_ZERO)
        return a * np.exp(
            -self._excess(Probability.from_tails(a), Probability.from_tails(b), theta) / theta
        )

    def tau(self, theta: float) -> float:
        return theta / (theta + 2)


class Gumbel(Copula):
    name = "gumbel"
    parameters = _from_independence(1, 10)
    independence = (1.0,)

    @staticmethod
    def _parts(a: Probability, b: Probability, theta: Array) -> tuple[Array, Array, Array]:
        """With x = -log a, y = -log b and s their theta-norm: s, log(s / x) and log(y / x)."""
        log_x, log_y = (np.log(np.maximum(-p.log_lower, 1e-305)) for p in (a, b))
        excess = softplus(theta * (log_y - log_x)) / theta
        return np.exp(log_x + excess), excess, log_y - log_x

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        norm, excess, log_ratio = self._parts(a, b, theta)
        powers = (theta - 1) * (log_ratio - 2 * excess)
        return powers - norm - a.log_lower - b.log_lower + np.log1p((theta - 1) / norm)

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        norm, excess, _ = self._parts(a, b, theta)
        return Probability.from_log_lower(norm * np.expm1(-excess) - (theta - 1) * excess)

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        return np.exp(-self._parts(Probability.from_tails(a), Probability.from_tails(b), theta)[0])

    def tau(self, theta: float) -> float:
        return 1 - 1 / theta


class Joe(Copula):
    name = "joe"
    parameters = _from_independence(1, 18.7387)
    independence = (1.0,)

    @staticmethod
    def _excess(a: Probability, b: Probability, theta: Array) -> Array:
        """log(S / A), where A = (1 - a)^theta, B likewise, and S = A + B - A B."""
        return softplus(theta * (b.log_upper - a.log_upper) + log1mexp(theta * a.log_upper))

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        log_sum = theta * a.log_upper + self._excess(a, b, theta)
        powers = (1 / theta - 2) * log_sum + (theta - 1) * (a.log_upper + b.log_upper)
        return powers + np.log(theta - 1 + np.exp(log_sum))

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        log_lower = (1 / theta - 1) * self._excess(a, b, theta) + log1mexp(theta * b.log_upper)
        return Probability.from_log_lower(log_lower)

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        first, second = map(Probability.from_tails, (a, b))
        return -np.expm1(first.log_upper + self._excess(first, second, theta) / theta)

    def tau(self, theta: float) -> float:
        if abs(theta - 2) < 1e-7:
            return 2 - np.pi**2 / 6
        return float(1 + 2 / (2 - theta) * (special.digamma(2) - special.digamma(2 / theta + 1)))


class AliMikhailHaq(Copula):
    name = "amh"
    parameters = (Parameter("theta", -1, 1),)
    independence = (0.0,)

    @staticmethod
    def _divisor(a: Probability, b: Probability, theta: Array) -> Array:
        return 1 - theta + theta * (a.lower + a.upper * b.lower)

    def log_density(self, a: Probability, b: Probability, theta: Array) -> Array:
        divisor = self._divisor(a, b, theta)
        above = np.maximum((1 - theta) * divisor + 2 * theta * a.lower * b.lower, 0)
        return np.log(above) - 3 * np.log(divisor)

    def conditional(self, a: Probability, b: Probability, theta: Array) -> Probability:
        square = self._divisor(a, b, theta) ** 2
        above = 1 + theta - 2 * theta * a.upper + theta * b.upper * (theta * a.upper**2 - 1)
        below = 1 - theta + theta * b.lower
        return Probability.from_tails(b.lower * below / square, b.upper * np.abs(above) / square)

    @quiet
    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        return a * b / self._divisor(Probability.from_tails(a), Probability.from_tails(b), theta)

    def tau(self, theta: float) -> float:
        if abs(theta) < 1e-3:
            return 2 * theta / 9 + theta**2 / 18
        return float(1 - 2 * (theta + special.xlog1py((1 - theta) ** 2, -theta)) / (3 * theta**2))
