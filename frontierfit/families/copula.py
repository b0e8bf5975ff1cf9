"""The contract for copulas."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families.base import KINK_PROBE, Family, has_kink
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import normal_rule
from frontierfit.numerics.roots import solve_increasing
from frontierfit.numerics.special import normal_logpdf, quiet
from frontierfit.parameters import Array, Parameter

#: Beyond this Kendall's tau, v is all but a function of u.
STRONGEST_TAU = 0.9
_EDGE = 1e-15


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
    #: The parameters at which this is the independence copula, if they are known.
    independence: tuple[float, ...] | None = None
    #: Whether it ties a to |2b - 1|, so that `tau` refers to that pair.
    folded: bool = False

    @quiet
    def pdf(self, a: Array, b: Array, *theta: Array) -> Array:
        """The density."""
        return np.exp(self.log_density(*_both(a, b), *theta))

    def cdf(self, a: Array, b: Array, *theta: Array) -> Array:
        """P(A <= a, B <= b)."""
        raise NotImplementedError

    @quiet
    def hfunc(self, a: Array, b: Array, *theta: Array) -> Array:
        """P(B <= b | A = a)."""
        return self.conditional(*_both(a, b), *theta).lower

    @quiet
    def hinv(self, a: Array, p: Array, *theta: Array) -> Array:
        """The b at which `hfunc` is p."""
        return self.conditional_quantile(*_both(a, p), *theta).lower

    def log_density(self, a: Probability, b: Probability, *theta: Array) -> Array:
        """The log of `pdf`, with both tails of its arguments."""
        return np.log(np.maximum(self._call("pdf", a, b, theta), 0))

    def conditional(self, a: Probability, b: Probability, *theta: Array) -> Probability:
        """`hfunc`, with both tails of its arguments and its result."""
        return Probability.from_tails(np.clip(self._call("hfunc", a, b, theta), 1e-300, 1 - 1e-16))

    def _call(self, method: str, a: Probability, b: Probability, theta: tuple[Array, ...]) -> Array:
        first, second = (np.clip(p.lower, _EDGE, 1 - _EDGE) for p in (a, b))
        result = getattr(self, method)(first, second, *theta)
        if not np.isnan(result).any():
            return result
        remote = np.maximum(np.abs(first - 0.5), np.abs(second - 0.5)) > 0.5 - 1e-6
        return self.checked(method, result, theta, remote)

    def conditional_quantile(self, a: Probability, p: Probability, *theta: Array) -> Probability:
        """The inverse of `conditional` in its second argument."""

        def miss(score: Array) -> tuple[Array, Array]:
            b = Probability.from_score(score)
            reached = self.conditional(a, b, *theta).score
            log_slope = (
                self.log_density(a, b, *theta) + normal_logpdf(score) - normal_logpdf(reached)
            )
            return reached - p.score, np.exp(log_slope)

        return Probability.from_score(solve_increasing(miss, p.score, -37.0, 37.0))

    @quiet
    def tau(self, *theta: float) -> float:
        """Kendall's tau. For a folded copula, that of (a, |2b - 1|)."""
        nodes, weights = normal_rule(5.5)
        a = nodes[:, None]
        b = self.conditional_quantile(a, nodes[None, :], *theta)
        joint = self.cdf(a.lower, np.clip(b.lower, _EDGE, 1 - _EDGE), *theta)
        joint = self.checked("cdf", joint, theta, np.abs(a.score) + np.abs(b.score) > 5)
        return float(4 * weights @ joint @ weights / weights.sum() ** 2 - 1)

    @cached_property
    def kinked(self) -> bool:
        """Whether the density has a kink along b = 1/2."""
        a, b = _both(np.array([[0.13], [0.8]]), 0.5 + KINK_PROBE)
        return has_kink(self.log_density(a, b, *self.starting_values))

    @cached_property
    def _strengths(self) -> list[tuple[Array, Array]]:
        """For each parameter, tau along its range while the others keep their starting values."""
        curves = []
        for position, parameter in enumerate(self.parameters):
            link, theta = parameter.search_link, list(self.starting_values)
            indices = np.linspace(*link.index(np.array(parameter.limits)), 16)
            taus = np.full(len(indices), np.nan)
            middle = int(np.abs(indices - link.index(theta[position])).argmin())
            for side in (range(middle, len(indices)), range(middle - 1, -1, -1)):
                for place in side:
                    theta[position] = float(np.clip(link.value(indices[place]), *parameter.limits))
                    taus[place] = self.tau(*theta)
                    if abs(taus[place]) > STRONGEST_TAU:
                        break
            curves.append((indices[np.isfinite(taus)], taus[np.isfinite(taus)]))
        return curves

    def _solve_tau(self, position: int, tau: float) -> float:
        """The value of one parameter at which tau comes nearest to `tau`."""
        parameter = self.parameters[position]
        indices, taus = self._strengths[position]
        order = np.argsort(taus)
        index = np.interp(
            np.arctanh(tau), np.arctanh(taus[order].clip(-0.9999, 0.9999)), indices[order]
        )
        return float(np.clip(parameter.search_link.value(index), *parameter.limits))

    @cached_property
    def searched_parameters(self) -> tuple[Parameter, ...]:
        """`parameters`, with the search stopped where the dependence is all but perfect."""
        searched = []
        for position, parameter in enumerate(self.parameters):
            if parameter.search is None:
                ends = self._strengths[position][1][[0, -1]]
                strong = np.abs(ends) > STRONGEST_TAU
                low, high = (
                    self._solve_tau(position, np.sign(end) * STRONGEST_TAU) if beyond else limit
                    for end, beyond, limit in zip(ends, strong, parameter.limits, strict=True)
                )
                parameter = replace(
                    parameter, search=(low, high), degenerate=tuple(strong.tolist())
                )
            searched.append(parameter)
        return tuple(searched)

    @property
    def tau_range(self) -> tuple[float, float]:
        """The weakest and strongest tau that the search reaches."""
        if not self.parameters:
            return self.tau(), self.tau()
        taus = np.concatenate([taus for _, taus in self._strengths]).clip(
            -STRONGEST_TAU, STRONGEST_TAU
        )
        return float(taus.min()), float(taus.max())

    def with_tau(self, tau: float) -> tuple[float, ...]:
        """Parameters whose tau is near `tau`, moving the one parameter that gets nearest."""
        theta = list(self.starting_values)
        if theta:
            misses = [max(taus.min() - tau, tau - taus.max(), 0) for _, taus in self._strengths]
            position = int(np.argmin(misses))
            theta[position] = self._solve_tau(position, tau)
        return tuple(theta)

    def validate(self) -> None:
        super().validate()
        if self.independence is not None and len(self.independence) != len(self.parameters):
            raise FrontierError(
                f"The copula {self.name!r} needs `independence` for each parameter."
            )


def _both(a: Array, b: Array) -> tuple[Probability, Probability]:
    a, b = np.broadcast_arrays(a, b)
    return Probability.from_tails(a), Probability.from_tails(b)
