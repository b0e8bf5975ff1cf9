"""The contract for copulas."""

from contextlib import suppress
from functools import cached_property
from inspect import getattr_static
from itertools import product
from typing import Any

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families.base import KINK_PROBE, Family, has_kink, solve_each
from frontierfit.families.strength import STRONGEST_TAU, Strength, kendall_tau
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import normal_logpdf, quiet
from frontierfit.parameters import Array, Parameter

__all__ = ["STRONGEST_TAU", "Copula"]

#: How near to 0 and 1 a plain formula is called: the first of these at which it does not overflow.
_EDGES = (1e-15, 1e-12, 1e-9, 1e-6)
#: A formula that is 0/0 at a parameter of 0 is extrapolated from once and twice this value.
_NEAR_ZERO = 1e-4
_PROBE_A, _PROBE_B = np.array([[0.13], [0.58], [0.8]]), np.array([0.07, 0.21, 0.43])


class Copula(Family):
    """A pair copula. Its first argument is F(u).

    Define `pdf`, `cdf` and `hfunc`. Overriding `log_density`, `conditional`,
    `conditional_quantile` or `tau`, and setting `independence`, buys accuracy and speed.

    Examples
    --------
    >>> class Bilinear(Copula):
    ...     name = "bilinear"
    ...     parameters = (Parameter("theta", lower=-1, upper=1),)
    ...     def pdf(self, a, b, theta):
    ...         return 1 + theta * (1 - 2 * a) * (1 - 2 * b)
    ...     def cdf(self, a, b, theta):
    ...         return a * b * (1 + theta * (1 - a) * (1 - b))
    ...     def hfunc(self, a, b, theta):
    ...         return b * (1 + theta * (1 - 2 * a) * (1 - b))
    >>> print(round(Bilinear().tau(0.9), 6))
    0.2
    """

    kind = "copula"
    required = (("pdf", "log_density"), ("cdf",), ("hfunc", "conditional"))

    @quiet
    def pdf(self, a: Array, b: Array, *theta: Any) -> Array:
        """The density."""
        return np.exp(self.log_density(*_both(a, b), *theta))

    def cdf(self, a: Array, b: Array, *theta: Any) -> Array:
        """P(A <= a, B <= b)."""
        raise NotImplementedError

    @quiet
    def hfunc(self, a: Array, b: Array, *theta: Any) -> Array:
        """P(B <= b | A = a)."""
        return self.conditional(*_both(a, b), *theta).lower

    @quiet
    def hinv(self, a: Array, p: Array, *theta: Any) -> Array:
        """The b at which `hfunc` is p."""
        return self.conditional_quantile(*_both(a, p), *theta).lower

    def log_density(self, a: Probability, b: Probability, *theta: Any) -> Array:
        """The log of `pdf`, with both tails of its arguments."""
        return np.log(np.maximum(self._call("pdf", a.lower, b.lower, theta), 0))

    def conditional(self, a: Probability, b: Probability, *theta: Any) -> Probability:
        """`hfunc`, with both tails of its arguments and its result."""
        reached = self._call("hfunc", a.lower, b.lower, theta)
        return Probability.from_tails(np.clip(reached, 1e-300, 1 - 1e-16))

    def _call(self, method: str, a: Array, b: Array, theta: tuple[Array, ...]) -> Array:
        """A plain formula, with the limits that a textbook leaves to its reader."""
        theta = tuple(np.asarray(value, dtype=float) for value in theta)

        def at(edge: float, values: tuple[Array, ...]) -> Array:
            first, second = np.broadcast_arrays(*(np.clip(p, edge, 1 - edge) for p in (a, b)))
            return getattr(self, method)(first, second, *values)

        def off_zero(edge: float, step: float) -> Array:
            return at(edge, tuple(np.where(np.abs(each) < 1e-12, step, each) for each in theta))

        result = at(_EDGES[0], theta)
        is_zero = sum(np.abs(value) < 1e-12 for value in theta) > 0
        # At 0 a power such as 1 ** inf is wrong though finite, so the limit is always taken.
        if np.any(is_zero) and (np.any(~np.isfinite(result)) or self._is_singular(method)):
            limit = 2 * off_zero(_EDGES[0], _NEAR_ZERO) - off_zero(_EDGES[0], 2 * _NEAR_ZERO)
            result = np.where(is_zero, limit, result)
        for edge in _EDGES[1:]:
            if np.isfinite(result).all():
                return result
            result = np.where(np.isfinite(result), result, at(edge, theta))
        # An infinite density is as useless as NaN, which inf - inf turns it into.
        self.refuse_nan(method, result - result, theta, np.isnan(a + b))
        return result

    def _is_singular(self, method: str) -> bool:
        """Whether a formula divides by its one parameter."""
        if len(self.parameters) != 1:
            return False
        try:
            with np.errstate(divide="raise", invalid="raise"):
                getattr(self, method)(_PROBE_B, _PROBE_B[::-1], np.asarray(0.0))
        except FloatingPointError:
            return True
        return False

    def conditional_quantile(self, a: Probability, p: Probability, *theta: Any) -> Probability:
        """The inverse of `conditional` in its second argument."""

        def miss(score: Array, given: Array, target: Array, *theta: Array) -> tuple[Array, Array]:
            a = Probability.from_score(np.broadcast_to(given, score.shape))
            b = Probability.from_score(score)
            reached = self.conditional(a, b, *theta).score
            log_slope = (
                self.log_density(a, b, *theta) + normal_logpdf(score) - normal_logpdf(reached)
            )
            return reached - target, np.exp(log_slope)

        reach = 37.0 if self.overrides("conditional") else 8.0
        score = solve_each(miss, p.score, -reach, reach, a.score, p.score, *theta)
        return Probability.from_score(score)

    @quiet
    def tau(self, *theta: Any) -> float:
        """Kendall's tau. For a folded copula, that of (a, |2b - 1|)."""

        def pair(a: Array, b: Array) -> tuple[Array, Array]:
            return self._call("cdf", a, b, theta), self.conditional(*_both(a, b), *theta).lower

        def unfolded(a: Array, size: Array) -> tuple[Array, Array]:
            joint, reached = pair(a, (1 + size) / 2)
            return 2 * joint - a, 2 * reached - 1

        return kendall_tau(unfolded if self.folded else pair)

    @cached_property
    @quiet
    def independence(self) -> tuple[float, ...] | None:
        """The parameters at which this is the independence copula. Found, if there is just one."""
        if len(self.parameters) != 1:
            return None
        (parameter,), (a, b) = self.parameters, _both(_PROBE_A, _PROBE_B)
        for value in (0.0, 1.0):
            inside = parameter.limits[0] <= value <= parameter.limits[1]
            if inside and np.allclose(self.log_density(a, b, value), 0, atol=1e-6):
                return (value,)
        return None

    @cached_property
    @quiet
    def folded(self) -> bool:
        """Whether it ties a to |2b - 1| alone, so that `tau` refers to that pair."""
        a, b = _both(_PROBE_A, _PROBE_B)
        left, right = (
            np.exp([self.log_density(a, side, *theta) for theta in self.probes])
            for side in (b, b.flipped())
        )
        return bool(np.allclose(left, right, rtol=1e-8) and not np.allclose(left, 1))

    @cached_property
    @quiet
    def kinked(self) -> bool:
        """Whether the density has a kink along b = 1/2."""
        a, b = _both(_PROBE_A, 0.5 + KINK_PROBE)
        return any(has_kink(self.log_density(a, b, *theta)) for theta in self.probes)

    @cached_property
    @quiet
    def _strengths(self) -> list[Strength]:
        """For each parameter, tau along its range while the others keep their starting values."""
        start = self.starting_values

        def along(place: int) -> Strength:
            return Strength(
                self.parameters[place],
                lambda value: self.tau(*start[:place], value, *start[place + 1 :]),
            )

        return [along(place) for place in range(len(start))]

    @cached_property
    def searched_parameters(self) -> tuple[Parameter, ...]:
        """`parameters`, with the search stopped where the dependence is all but perfect."""
        return tuple(
            self._strengths[place].searched if parameter.search is None else parameter
            for place, parameter in enumerate(self.parameters)
        )

    @cached_property
    @quiet
    def tau_range(self) -> tuple[float, float]:
        """The weakest and strongest tau that the search reaches."""
        taus = np.concatenate([each.taus for each in self._strengths] or [np.array([self.tau()])])
        if len(self.parameters) > 1:
            for corner in product(*(each.limits for each in self.searched_parameters)):
                with suppress(FrontierError):  # where all are extreme, a formula may overflow
                    taus = np.append(taus, self.tau(*corner))
        taus = taus.clip(-STRONGEST_TAU, STRONGEST_TAU)
        return float(taus.min()), float(taus.max())

    def with_tau(self, tau: float) -> tuple[float, ...]:
        """Parameters whose tau is near `tau`, moving the one parameter that gets nearest."""
        theta = list(self.starting_values)
        if theta:
            place = int(np.argmin([each.shortfall(tau) for each in self._strengths]))
            theta[place] = self._strengths[place].value_at(tau)
        return tuple(theta)

    def validate(self) -> None:
        super().validate()
        declared = getattr_static(self, "independence")
        if isinstance(declared, int | float) or (
            isinstance(declared, tuple | list) and len(declared) != len(self.parameters)
        ):
            raise FrontierError(
                f"The copula {self.name!r} needs `independence` as a tuple, one for each parameter."
            )


def _both(a: Array, b: Array) -> tuple[Probability, Probability]:
    a, b = np.broadcast_arrays(a, b)
    return Probability.from_tails(a), Probability.from_tails(b)
