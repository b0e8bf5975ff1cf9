"""The contract for copulas."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from inspect import getattr_static
from itertools import product
from typing import Any

import numpy as np
from scipy import integrate

from frontierfit.errors import FrontierError
from frontierfit.families.base import KINK_PROBE, Family, has_kink, solve_each, with_value
from frontierfit.families.plain import PlainFormula
from frontierfit.families.strength import STRONG_TAU, STRONGEST_TAU, Strength, kendall_tau
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import normal_logpdf, quiet
from frontierfit.parameters import Array, Parameter

__all__ = ["STRONGEST_TAU", "Copula"]

_PROBE_A, _PROBE_B = np.array([[0.13], [0.58], [0.8]]), np.array([0.07, 0.21, 0.43])


class Copula(Family):
    """A pair copula. Its first argument is F(u).

    Define `pdf` and `hfunc`. Overriding `cdf`, `log_density`, `conditional`,
    `conditional_quantile` or `tau`, and setting `independence`, buys accuracy and speed.

    Examples
    --------
    >>> class Bilinear(Copula):
    ...     name = "bilinear"
    ...     parameters = (Parameter("theta", lower=-1, upper=1),)
    ...     def pdf(self, a, b, theta):
    ...         return 1 + theta * (1 - 2 * a) * (1 - 2 * b)
    ...     def hfunc(self, a, b, theta):
    ...         return b * (1 + theta * (1 - 2 * a) * (1 - b))
    >>> print(round(Bilinear().tau(0.9), 6))
    0.2
    """

    kind = "copula"
    required = (("pdf", "log_density"), ("hfunc", "conditional"))

    @quiet
    def pdf(self, a: Array, b: Array, *theta: Any) -> Array:
        """The density."""
        return np.exp(self.log_density(*_both(a, b), *theta))

    @quiet
    def cdf(self, a: Array, b: Array, *theta: Any) -> Array:
        """P(A <= a, B <= b), the integral of `hfunc` over a. No fit needs it."""

        def reached(share: float) -> Array:
            return self.mended_hfunc(share * np.asarray(a), b, *theta)

        return a * integrate.quad_vec(reached, 0, 1, epsabs=1e-8, norm="max", limit=200)[0]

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
        return np.log(np.maximum(self.plain["pdf"](a.lower, b.lower, *theta), 0))

    def conditional(self, a: Probability, b: Probability, *theta: Any) -> Probability:
        """`hfunc`, with both tails of its arguments and its result."""
        reached = self.plain["hfunc"](a.lower, b.lower, *theta)
        return Probability.from_tails(np.clip(reached, 1e-300, 1 - 1e-16))

    def mended_hfunc(self, a: Array, b: Array, *theta: Any) -> Array:
        """`hfunc` as a fit sees it."""
        return self.conditional(*_both(a, b), *theta).lower

    @cached_property
    def plain(self) -> dict[str, PlainFormula]:
        """The plain methods, mended where floating point fails them.

        They overflow far from the edges only when the dependence is all but perfect. A density of
        0 then keeps the search away.
        """
        return {
            "pdf": PlainFormula(self, "pdf", _nothing),
            "hfunc": PlainFormula(self, "hfunc", np.less_equal),
            "cdf": PlainFormula(self, "cdf", np.minimum),
        }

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

        def reached(a: Array, b: Array) -> Array:
            if self.folded:
                return 2 * self.mended_hfunc(a, (1 + b) / 2, *theta) - 1
            return self.mended_hfunc(a, b, *theta)

        return kendall_tau(reached)

    @quiet
    def breaks_down(self, *theta: float) -> bool:
        """Whether a plain formula that a fit would call overflows even far from the edges."""
        return any(
            not self.overrides(override) and self.plain[method].breaks_down(*theta)
            for method, override in (("pdf", "log_density"), ("hfunc", "conditional"))
        )

    @cached_property
    @quiet
    def _departures(self) -> dict[tuple[float, ...], float]:
        """The greatest |log density| at a few places, for each likely point of independence."""
        choices = [
            dict.fromkeys(
                np.clip([start, *parameter.landmarks, np.inf], *parameter.limits).tolist()
            )
            for parameter, start in zip(self.parameters, self.starting_values, strict=True)
        ]
        departures = {}
        for theta in product(*choices):
            with suppress(FrontierError, ValueError):  # a bound may be no copula at all
                logs = self.log_density(*_both(_PROBE_A, _PROBE_B), *theta)
                departures[theta] = round(np.nan_to_num(np.abs(logs), nan=np.inf).max(), 5)
        return departures

    @cached_property
    def independence(self) -> tuple[float, ...] | None:
        """The parameters at which this is the independence copula. Found, if there is just one."""
        points = [theta for theta, departure in self._departures.items() if departure == 0]
        return points[0] if len(points) == 1 and self.parameters else None

    @cached_property
    def weakest(self) -> tuple[float, ...]:
        """Parameters at which this is the independence copula, or else comes nearest to it."""
        if self.independence is not None:
            return tuple(self.independence)
        return min(self._departures, key=self._departures.__getitem__, default=self.starting_values)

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
    def _axes(self) -> list[Strength]:
        """For each parameter, tau along its range while the others add as little as they can."""

        def along(place: int, through: tuple[float, ...]) -> Strength:
            point = partial(with_value, through, place)
            return Strength(self, self.parameters[place], point, through[place])

        if len(self.parameters) == 1 and not self.breaks_down(*self.starting_values):
            return [along(0, self.starting_values)]
        axes = [along(place, self.weakest) for place in range(len(self.parameters))]
        # A parameter that does nothing there is followed where the others bring dependence.
        points = (self._towards_start(distance) for distance in (1, 0.5, 0.25))
        ordinary = next((point for point in points if not self.breaks_down(*point)), self.weakest)
        return [along(place, ordinary) if axis.is_flat else axis for place, axis in enumerate(axes)]

    def _towards_start(self, distance: float) -> tuple[float, ...]:
        """The line that is at `weakest` for 0, and at the starting values for 1."""
        origin = np.array(self.weakest)
        return tuple(origin + distance * (self.starting_values - origin))

    @cached_property
    @quiet
    def _lines(self) -> list[Strength]:
        """A line along which all the parameters move together, and then the axes."""
        if len(self.parameters) < 2:
            return self._axes
        low, high = np.transpose(self._box)

        def point(distance: float) -> tuple[float, ...]:
            return tuple(np.clip(self._towards_start(distance), low, high).tolist())

        distance = Parameter("distance", search=(-3.0, 3.0))
        return [Strength(self, distance, point, 0.0), *self._axes]

    @cached_property
    def _box(self) -> list[tuple[float, float]]:
        return [
            parameter.search or self._axes[place].limits
            for place, parameter in enumerate(self.parameters)
        ]

    @cached_property
    @quiet
    def _corners(self) -> dict[tuple[float, ...], float]:
        """Tau at each corner of the search."""
        taus = {}
        for corner in product(*self._box):
            with suppress(FrontierError):  # where all are extreme, a formula may fail
                taus[corner] = self.tau(*corner)
        return taus

    @cached_property
    def searched_parameters(self) -> tuple[Parameter, ...]:
        """`parameters`, with the search stopped where the dependence is all but perfect."""

        def is_degenerate(place: int, side: int) -> bool:
            """Whether the search is cut short where tau is strong, whatever the others are."""
            end = self._box[place][side]
            taus = (tau for corner, tau in self._corners.items() if corner[place] == end)
            is_strong = all(abs(tau) > STRONG_TAU for tau in taus)
            is_declared = self.parameters[place].degenerate[side]
            return is_declared or (self._axes[place].is_cut[side] and is_strong)

        def searched(place: int) -> Parameter:
            degenerate = is_degenerate(place, 0), is_degenerate(place, 1)
            return replace(self.parameters[place], search=self._box[place], degenerate=degenerate)

        return tuple(
            parameter if parameter.search else searched(place)
            for place, parameter in enumerate(self.parameters)
        )

    @cached_property
    @quiet
    def tau_range(self) -> tuple[float, float]:
        """The weakest and strongest tau that the search reaches."""
        taus = [tau for line in self._lines for tau in line.taus] or [self.tau()]
        if len(self.parameters) > 1:
            taus += self._corners.values()
        low, high = np.clip([min(taus), max(taus)], -STRONGEST_TAU, STRONGEST_TAU)
        return float(low), float(high)

    def with_tau(self, tau: float) -> tuple[float, ...]:
        """Parameters whose tau is near `tau`, on the first of a few lines that gets nearest."""
        if not self.parameters:
            return ()
        return min(self._lines, key=lambda line: round(line.shortfall(tau), 2)).point_at(tau)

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


def _nothing(a: Array, b: Array) -> Array:
    return np.zeros_like(a * b)
