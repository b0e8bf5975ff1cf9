"""The contract for noises and inefficiencies."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.families.base import KINK_PROBE, Family, has_kink
from frontierfit.numerics.interpolation import Table
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.roots import solve_increasing
from frontierfit.numerics.special import log1mexp, normal_logpdf, quiet
from frontierfit.parameters import Array, Link

#: A tail below this has lost too many digits to subtraction, and is integrated instead.
_THIN_TAIL = 1e-4
# The exp-sinh rule on (0, infinity).
_STEPS = np.arange(-3.6, 3.0, 0.15)
_DISTANCES = np.exp(np.pi / 2 * np.sinh(_STEPS))
_LOG_WEIGHTS = np.log(0.15 * np.pi / 2 * np.cosh(_STEPS) * _DISTANCES)


class Marginal(Family):
    """A distribution at scale 1. The package supplies the scale; `parameters` lists the shapes.

    Define `pdf` and `cdf`. Overriding `logpdf`, `tails` or `quantile` buys accuracy and speed.
    """

    required = (("pdf", "logpdf"), ("cdf", "tails"))
    scale_name: ClassVar[str]
    #: A map from the real line onto the widest support, in which quantiles are smooth.
    line: ClassVar[Link]
    support: tuple[float, float]
    #: Whether `tails` and `quantile` cost less than looking them up in a table.
    fast: bool = False

    @quiet
    def pdf(self, x: Array, *shapes: Array) -> Array:
        """The density."""
        x = np.asarray(x, dtype=float)
        inside = np.clip(x, *self.support)
        return np.where(x == inside, np.exp(self.logpdf(inside, *shapes)), 0.0)

    @quiet
    def cdf(self, x: Array, *shapes: Array) -> Array:
        """The distribution function."""
        return self.tails(np.clip(np.asarray(x, dtype=float), *self.support), *shapes).lower

    @quiet
    def ppf(self, p: Array, *shapes: Array) -> Array:
        """The inverse of `cdf`."""
        return self.quantile(Probability.from_tails(p), *shapes)

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        """The log of the density, within the support."""
        return np.log(self.checked("pdf", self.pdf(x, *shapes), shapes, self._is_remote(x)))

    def tails(self, x: Array, *shapes: Array) -> Probability:
        """The distribution function with both tails, within the support."""
        lower = self.checked("cdf", self.cdf(x, *shapes), shapes, self._is_remote(x))
        return self.mend_tails(np.where((x > 30) & (lower == 0), 1, lower), x, *shapes)

    def mend_tails(self, lower: Array, x: Array, *shapes: Array) -> Probability:
        """Both tails from a plain cdf, by integrating the density where a tail is thin."""
        lower, x, *shapes = np.broadcast_arrays(np.clip(lower, 0, 1), x, *shapes)  # type: ignore[assignment]
        is_lower = lower < 0.5
        log_tail = np.array(np.log(np.where(is_lower, lower, 1 - lower)))
        thin = (log_tail < math.log(_THIN_TAIL)) & (x > self.support[0]) & (x < self.support[1])
        if thin.any():
            end = np.where(is_lower[thin], *self.support)[:, None]
            columns = [shape[thin][:, None] for shape in shapes]
            log_tail[thin] = self._integrate_tail(x[thin][:, None], end, columns)
        rest = log1mexp(log_tail)
        return Probability.from_logs(
            np.where(is_lower, log_tail, rest), np.where(is_lower, rest, log_tail)
        )

    def _integrate_tail(self, x: Array, end: Array, shapes: list[Array]) -> Array:
        length = np.abs(end - x)
        step = 1e-6 * np.fmin(length, 1 + np.abs(x)) * np.sign(end - x)
        fall = self.logpdf(x, *shapes) - self.logpdf(x + step, *shapes)
        scale = np.fmin(np.abs(step / fall), np.fmin(length, 1 + np.abs(x)))
        # Distances are squeezed into the room that is left before a finite end.
        squeeze = 1 / (1 + scale * _DISTANCES / length)
        finite_end = end + (x - end) * squeeze
        points = np.where(np.isfinite(end), finite_end, x + np.sign(step) * scale * _DISTANCES)
        terms = np.fmax(self.logpdf(points, *shapes), -np.inf) + _LOG_WEIGHTS + 2 * np.log(squeeze)
        terms = np.where(np.isposinf(terms), -np.inf, terms)
        return special.logsumexp(terms, axis=1) + np.log(scale[:, 0])

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        """The inverse of `tails`."""

        def miss(index: Array) -> tuple[Array, Array]:
            x = np.clip(self.line.value(index), *self.support)
            score = self.tails(x, *shapes).score
            slope = np.exp(self.logpdf(x, *shapes) - normal_logpdf(score)) * self.line.slope(index)
            return score - p.score, slope

        low, high = np.clip(self.line.index(np.array(self.support)), -700, 700)
        start = np.full(np.shape(p.score), min(0, high - 0.5))
        return self.line.value(solve_increasing(miss, start, low, high))

    def quick_quantile(self, p: Probability, *shapes: Array) -> Array:
        """`quantile`, through a checked table where that is faster."""
        if self.fast or any(np.ndim(shape) for shape in shapes):
            return self.quantile(p, *shapes)
        table = _table(_quantile_index, self, tuple(map(float, shapes)))
        return self.line.value(_look_up(table, p.score / 3))

    def quick_tails(self, x: Array, *shapes: Array) -> Probability:
        """`tails`, through a checked table where that is faster."""
        if self.fast or np.size(x) < 400 or any(np.ndim(shape) for shape in shapes):
            return self.tails(x, *shapes)
        return Probability.from_score(_look_up(_table(_score, self, tuple(map(float, shapes))), x))

    def _is_remote(self, x: Array) -> Array:
        return (np.abs(x) > 30) | (x < self.support[0] + 1e-9) | (x > self.support[1] - 1e-9)

    def validate(self) -> None:
        super().validate()
        if any(parameter.name == self.scale_name for parameter in self.parameters):
            raise FrontierError(
                f"The {self.kind} {self.name!r} lists {self.scale_name} in its parameters. Write "
                "pdf and cdf at scale 1, and list shapes alone: the package supplies the scale."
            )


def _quantile_index(family: Marginal, shapes: tuple[float, ...], third: Array) -> Array:
    return family.line.index(family.quantile(Probability.from_score(3 * third), *shapes))


def _score(family: Marginal, shapes: tuple[float, ...], x: Array) -> Array:
    return family.tails(np.clip(x, *family.support), *shapes).score


@lru_cache(maxsize=32)
def _table(function: Callable[..., Array], family: Marginal, shapes: tuple[float, ...]) -> Table:
    low, high, cells = (-2.0, 2.3, 130) if function is _quantile_index else (-4.5, 4.5, 260)
    return Table(lambda y: function(family, shapes, np.sinh(y))[:, None], low, high, cells, 1e-9)


def _look_up(table: Table, x: Array) -> Array:
    return table(np.arcsinh(x).ravel()).reshape(np.shape(x))


class Noise(Marginal):
    """A distribution with mean 0, for the noise v or an equation's error. Its scale is `sigma_v`.

    Examples
    --------
    >>> class Secant(Noise):
    ...     name = "secant"
    ...     def pdf(self, v):
    ...         return 1 / (np.pi * np.cosh(v))
    ...     def cdf(self, v):
    ...         return 2 / np.pi * np.arctan(np.exp(v))
    >>> print(Secant().ppf(0.9).round(4))
    1.8427
    """

    kind = "noise"
    scale_name = "sigma_v"
    line = Link("sinh")
    support = (-math.inf, math.inf)

    @cached_property
    def kinked(self) -> bool:
        """Whether the density has a kink at 0."""
        return has_kink(self.logpdf(KINK_PROBE, *self.starting_values))


class Inefficiency(Marginal):
    """A distribution on the positive numbers, for u. Its scale is `sigma_u`.

    Set `support` if it has an upper end.

    Examples
    --------
    >>> class Lomax(Inefficiency):
    ...     name = "lomax"
    ...     def pdf(self, u):
    ...         return 5 / (1 + u) ** 6
    ...     def cdf(self, u):
    ...         return 1 - (1 + u) ** -5.0
    >>> print(Lomax().ppf(0.5).round(4))
    0.1487
    """

    kind = "inefficiency"
    scale_name = "sigma_u"
    line = Link("exp")
    support = (0.0, math.inf)
