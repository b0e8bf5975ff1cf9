"""pyvinecopulib's copulas with several parameters, as frontierfit families.

pyvinecopulib clips probabilities at 1e-10, so its densities are constant beyond that in each tail.
"""

import numpy as np
import pyvinecopulib as pv
from numpy.typing import NDArray

import frontierfit as ff

Array = NDArray[np.float64]


class Bridged(ff.Copula):
    """The pyvinecopulib family called `name`. `parameters` keep its order and its bounds."""

    def _evaluate(self, method: str, a: Array, b: Array, theta: tuple[Array, ...]) -> Array:
        arrays = np.broadcast_arrays(a, b, *theta)
        table = np.array([each.ravel() for each in arrays], dtype=float).T
        if any(np.size(value) > 1 for value in theta):
            bicop = pv.Bicop(family=getattr(pv.BicopFamily, self.name))
            by_row = np.asfortranarray(self._within_bounds(table[:, 2:]))
            result = getattr(bicop, method)(table[:, :2], parameters=by_row)
        else:
            result = getattr(self._bicop(theta), method)(table[:, :2])
        return result.reshape(arrays[0].shape)

    def _within_bounds(self, theta: Array) -> Array:
        """A finite difference may step past a bound, which pyvinecopulib refuses."""
        return np.clip(theta, *np.transpose([(each.lower, each.upper) for each in self.parameters]))

    def _bicop(self, theta: tuple[Array | float, ...]) -> pv.Bicop:
        values = self._within_bounds(np.array([np.ravel(value)[0] for value in theta], dtype=float))
        return pv.Bicop(family=getattr(pv.BicopFamily, self.name), parameters=values[:, None])

    def pdf(self, a: Array, b: Array, *theta: Array) -> Array:
        return self._evaluate("pdf", a, b, theta)

    def cdf(self, a: Array, b: Array, *theta: Array) -> Array:
        return self._evaluate("cdf", a, b, theta)

    def hfunc(self, a: Array, b: Array, *theta: Array) -> Array:
        return self._evaluate("hfunc1", a, b, theta)

    def tau(self, *theta: float) -> float:
        return self._bicop(theta).tau


class Student(Bridged):
    name = "student"
    parameters = (
        ff.Parameter("theta", -1, 1, attainable=False),
        ff.Parameter("df", 2, 50, starts=(8,)),
    )

    def cdf(self, a: Array, b: Array, *theta: Array) -> Array:
        """The integral of `hfunc`, since pyvinecopulib interpolates between whole values of df."""
        return ff.Copula.cdf(self, a, b, *theta)


class BB1(Bridged):
    """Clayton's at delta = 1. It tends to Gumbel's as theta falls."""

    name = "bb1"
    parameters = (
        ff.Parameter("theta", 0, 7, (False, True), starts=(0.2,), search=(1e-3, 7)),
        ff.Parameter("delta", 1, 7, starts=(1.1,)),
    )

    @staticmethod
    def _parts(a: ff.Probability, b: ff.Probability, theta: Array, delta: Array) -> tuple:
        """In logs, since pyvinecopulib's powers overflow: the generator's slopes, and its sum."""
        logs = [np.minimum(each.log_lower, -1e-300) for each in (a, b)]
        x, y = (np.log(-np.expm1(theta * each)) - theta * each for each in logs)
        total = np.logaddexp(delta * x, delta * y) / delta
        shared = (1 - delta) * total - (1 + 1 / theta) * np.logaddexp(0, total)
        first, second = ((delta - 1) * z - (theta + 1) * p for z, p in ((x, logs[0]), (y, logs[1])))
        return shared + first, second, total

    def log_density(
        self, a: ff.Probability, b: ff.Probability, theta: Array, delta: Array
    ) -> Array:
        log_h, slope, total = self._parts(a, b, theta, delta)
        bend = np.logaddexp(np.log(theta * (delta - 1)), np.log1p(theta * delta) + total)
        return log_h + slope + bend - delta * total - np.logaddexp(0, total)

    def conditional(
        self, a: ff.Probability, b: ff.Probability, theta: Array, delta: Array
    ) -> ff.Probability:
        return ff.Probability.from_log_lower(np.minimum(self._parts(a, b, theta, delta)[0], 0))


class Distorted(Bridged):
    """g(K(p(a), p(b))), where p(a) = 1 - (1 - a)^theta, g inverts p, and K is the copula `inner`.

    pyvinecopulib's density is NaN once p(a) rounds to 1, which at theta = 6 is from a = 0.998.
    So fits use these two methods, which carry both tails.
    """

    inner: str

    def log_inner_cdf(self, x: Array, y: Array, delta: Array) -> Array:
        """log K(exp(-x), exp(-y))."""
        raise NotImplementedError

    def _parts(self, a: ff.Probability, b: ff.Probability, theta: Array, delta: Array) -> tuple:
        """K, p(a), p(b), and log(1 - K)."""
        p, q = (
            ff.Probability.from_log_upper(np.maximum(theta * each.log_upper, -650))
            for each in (a, b)
        )
        log_rest = np.log(-np.expm1(self.log_inner_cdf(-p.log_lower, -q.log_lower, delta)))
        return ff.family("copula", self.inner), p, q, log_rest

    def log_density(
        self, a: ff.Probability, b: ff.Probability, theta: Array, delta: Array
    ) -> Array:
        inner, p, q, log_rest = self._parts(a, b, theta, delta)
        slopes = inner.conditional(p, q, delta).log_lower + inner.conditional(q, p, delta).log_lower
        total = np.logaddexp(
            np.log(theta) + inner.log_density(p, q, delta), np.log(theta - 1) + slopes - log_rest
        )
        return total + (1 - 1 / theta) * (p.log_upper + q.log_upper - log_rest)

    def conditional(
        self, a: ff.Probability, b: ff.Probability, theta: Array, delta: Array
    ) -> ff.Probability:
        inner, p, q, log_rest = self._parts(a, b, theta, delta)
        log_ratio = np.minimum(p.log_upper - log_rest, 0)
        slope = inner.conditional(p, q, delta).log_lower
        return ff.Probability.from_log_lower(slope + (1 - 1 / theta) * log_ratio)


class BB6(Distorted):
    """Joe's at delta = 1, and Gumbel's at theta = 1."""

    name = "bb6"
    parameters = (
        ff.Parameter("theta", 1, 6, starts=(1.1,)),
        ff.Parameter("delta", 1, 8, starts=(1.1,)),
    )
    independence = (1.0, 1.0)
    inner = "gumbel"

    def log_inner_cdf(self, x: Array, y: Array, delta: Array) -> Array:
        return -np.exp(np.logaddexp(delta * np.log(x), delta * np.log(y)) / delta)


class BB7(Distorted):
    """Clayton's at theta = 1. It tends to Joe's as delta falls."""

    name = "bb7"
    parameters = (
        ff.Parameter("theta", 1, 6, starts=(1.1,)),
        ff.Parameter("delta", 0.01, 25, starts=(0.2,)),
    )
    inner = "clayton"

    def log_inner_cdf(self, x: Array, y: Array, delta: Array) -> Array:
        return -np.log1p(np.expm1(delta * x) + np.expm1(delta * y)) / delta


class BB8(Bridged):
    """Joe's at delta = 1."""

    name = "bb8"
    parameters = (
        ff.Parameter("theta", 1, 8, starts=(2.5,)),
        ff.Parameter("delta", 1e-4, 1, starts=(0.8,)),
    )
    independence = (1.0, 0.8)


class Tawn(Bridged):
    """An asymmetric Gumbel copula, and Gumbel's own at psi1 = psi2 = 1."""

    name = "tawn"
    parameters = (
        ff.Parameter("psi1", 0, 1, starts=(0.9,)),
        ff.Parameter("psi2", 0, 1, starts=(0.9,)),
        ff.Parameter("theta", 1, 60, starts=(1.5,), search=(1, 10), degenerate=(False, True)),
    )
    independence = (0.9, 0.9, 1.0)


@ff.hookimpl
def frontierfit_copulas() -> list[ff.Copula]:
    return [Student(), BB1(), BB6(), BB7(), BB8(), Tawn()]
