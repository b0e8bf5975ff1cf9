"""The contract for noises and inefficiencies."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families.base import (
    KINK_PROBE,
    OVERFLOW,
    Family,
    at_places,
    has_kink,
    meets,
    solve_each,
)
from frontierfit.families.reach import workable
from frontierfit.numerics.interpolation import Table, for_large_values
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import normal_logpdf, quiet
from frontierfit.parameters import Array, Link, Numbers, Parameter

_Shapes = tuple[Numbers, ...]
#: A tail below this has lost too many digits to subtraction, and is integrated instead.
_THIN_TAIL = 1e-4
#: Quantiles are tabulated evenly in asinh(score / this), in which they are nearly polynomial.
_SCORE_UNIT = 6.0
# The exp-sinh rule on (0, infinity).
_STEPS = np.arange(-3.6, 3.0, 0.15)
_DISTANCES = np.exp(np.pi / 2 * np.sinh(_STEPS))
_LOG_WEIGHTS = np.log(0.15 * np.pi / 2 * np.cosh(_STEPS) * _DISTANCES)

_HERMITE = Probability.from_score(np.sqrt(3) * np.array([-1.0, 0.0, 1.0]))
_CENTRE_AND_SPREAD = np.array([[1 / 6, 4 / 6, 1 / 6], [-1 / np.sqrt(12), 0, 1 / np.sqrt(12)]])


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
    def pdf(self, x: Array, *shapes: Any) -> Array:
        """The density."""
        x = np.asarray(x, dtype=float)
        inside = np.clip(x, *self.support)
        return np.where(x == inside, np.exp(self.logpdf(inside, *shapes)), 0.0)

    @quiet
    def cdf(self, x: Array, *shapes: Any) -> Array:
        """The distribution function."""
        return self.tails(np.clip(np.asarray(x, dtype=float), *self.support), *shapes).lower

    @quiet
    def ppf(self, p: Array, *shapes: Any) -> Array:
        """The inverse of `cdf`."""
        return self.quantile(Probability.from_tails(p), *shapes)

    def logpdf(self, x: Array, *shapes: Any) -> Array:
        """The log of the density."""
        inside = np.clip(x, *self.support)
        density = self._call("pdf", inside, shapes, 0.0)
        return np.log(np.where(x == inside, np.maximum(density, 0), 0))

    def tails(self, x: Array, *shapes: Any) -> Probability:
        """The distribution function with both tails."""
        x = np.clip(x, *self.support)
        lower = self._call("cdf", x, shapes, x > max(self.support[0], 0) + 1e-9)
        return self.mend_tails(lower, x, *shapes)

    def _call(self, method: str, x: Array, shapes: _Shapes, limit: Numbers) -> Array:
        """A plain formula, with its `limit` where it overflows far out in a tail."""
        formula = getattr(self, method)
        result = formula(x, *map(np.asarray, shapes))
        failed = ~np.isfinite(result)
        if not failed.any():
            return result
        excused = self.is_remote(x)
        # At an extreme shape the tails begin near the centre.
        unexplained = np.isnan(result) & ~excused
        if unexplained.any() and shapes:
            arguments = (np.asarray(at_places(values, unexplained)) for values in (x, *shapes))
            excused = excused | meets(OVERFLOW, formula, *arguments)
        self.refuse_nan(method, result, shapes, excused)
        return np.where(excused & failed, limit, result)

    def mend_tails(self, lower: Array, x: Array, *shapes: Any) -> Probability:
        """Both tails from a plain cdf, by integrating the density where a tail is thin."""
        lower = np.clip(lower, 0, 1)
        return self._mended(np.log(np.minimum(lower, 1 - lower)), lower < 0.5, True, x, shapes)

    def _mended(
        self, log_tail: Array, is_lower: Array, doubtful: Array | bool, x: Array, shapes: _Shapes
    ) -> Probability:
        """Both tails from the nearer one, which is integrated where it is thin and doubtful."""
        log_tail, is_lower, x = np.broadcast_arrays(log_tail, is_lower, x)
        inside = (x > self.support[0]) & (x < self.support[1])
        thin = doubtful & inside & (log_tail < math.log(_THIN_TAIL))
        if thin.any():
            end = np.where(is_lower[thin], *self.support)[:, None]
            columns = [
                np.broadcast_to(shape, x.shape)[thin][:, None] if np.ndim(shape) else shape
                for shape in shapes
            ]
            log_tail = log_tail.copy()
            log_tail[thin] = self._integrate_tail(x[thin][:, None], end, columns)
        return Probability.from_nearer_log(log_tail, is_lower)

    def _integrate_tail(self, x: Array, end: Array, shapes: list[Numbers]) -> Array:
        length = np.abs(end - x)
        step = 1e-6 * np.fmin(length, 1 + np.abs(x)) * np.sign(end - x)
        fall = self.logpdf(x, *shapes) - self.logpdf(x + step, *shapes)
        scale = np.fmin(np.abs(step / fall), np.fmin(length, 1 + np.abs(x)))
        # Distances are squeezed into the room that is left before a finite end.
        log_squeeze = -scale * _DISTANCES / length
        finite_end = end + (x - end) * np.exp(log_squeeze)
        points = np.where(np.isfinite(end), finite_end, x + np.sign(step) * scale * _DISTANCES)
        terms = np.fmax(self.logpdf(points, *shapes), -np.inf) + _LOG_WEIGHTS + log_squeeze
        terms = np.where(np.isposinf(terms), -np.inf, terms)
        peak = np.maximum(terms.max(axis=1, keepdims=True), -1e300)
        return (peak + np.log(scale * np.exp(terms - peak).sum(axis=1, keepdims=True)))[:, 0]

    def quantile(self, p: Probability, *shapes: Any) -> Array:
        """The inverse of `tails`."""

        def miss(index: Array, target: Array, *shapes: Array) -> tuple[Array, Array]:
            x = np.clip(self.line.value(index), *self.support)
            score = self.tails(x, *shapes).score
            slope = np.exp(self.logpdf(x, *shapes) - normal_logpdf(score)) * self.line.slope(index)
            # Where the density has underflowed, the slope means nothing: bisect.
            return score - target, np.where(np.isfinite(slope), slope, 0)

        low, high = np.clip(self.line.index(np.array(self.support)), -700, 700)
        start = np.clip(0, low + min(0.5, (high - low) / 2), high - min(0.5, (high - low) / 2))
        return self.line.value(solve_each(miss, start, low, high, p.score, *shapes))

    def quick_quantile(self, p: Probability, *shapes: Any) -> Array:
        """`quantile`, through a checked table where that is faster."""
        if self.fast or any(np.ndim(shape) for shape in shapes):
            return self.quantile(p, *shapes)
        table = _table(_quantile_index, self, tuple(map(float, shapes)))
        return self.line.value(_look_up(table, p.score / _SCORE_UNIT))

    def quick_tails(self, x: Array, *shapes: Any) -> Probability:
        """`tails`, through a checked table where that is faster."""
        if self.fast or np.size(x) < 400 or any(np.ndim(shape) for shape in shapes):
            return self.tails(x, *shapes)
        return Probability.from_score(_look_up(_table(_score, self, tuple(map(float, shapes))), x))

    @cached_property
    @quiet
    def searched_parameters(self) -> tuple[Parameter, ...]:
        """`parameters`, with the search stopped where the formulas stop being a distribution."""
        return tuple(
            parameter if parameter.search else workable(self, place)
            for place, parameter in enumerate(self.parameters)
        )

    def is_remote(self, x: Array) -> Array:
        """Where a formula may overflow: far out in a tail, or at an end of the support."""
        return ~(np.abs(x) <= 30) | (x < self.support[0] + 1e-9) | (x > self.support[1] - 1e-9)

    def validate(self) -> None:
        super().validate()
        if any(parameter.name == self.scale_name for parameter in self.parameters):
            raise FrontierError(
                f"The {self.kind} {self.name!r} lists {self.scale_name} in its parameters. Write "
                "pdf and cdf at scale 1, and list shapes alone: the package supplies the scale."
            )


def _quantile_index(family: Marginal, shapes: tuple[float, ...], scaled: Array) -> Array:
    return family.line.index(family.quantile(Probability.from_score(_SCORE_UNIT * scaled), *shapes))


def _score(family: Marginal, shapes: tuple[float, ...], x: Array) -> Array:
    return family.tails(np.clip(x, *family.support), *shapes).score


@lru_cache(maxsize=32)
def _table(function: Callable[..., Array], family: Marginal, shapes: tuple[float, ...]) -> Table:
    def column(y: Array) -> Array:
        return function(family, shapes, np.sinh(y))[:, None]

    span, sizes = ((-4.5, 4.5), (260, 1300)) if function is _score else ((-1.6, 1.9), (220, 600))
    leeway = _for_log_u if function is not _score and family.support[0] == 0 else for_large_values
    for cells in sizes:
        table = Table(column, *span, cells, 1e-9, leeway=leeway)
        if table.trusted or not table.doubtful(np.linspace(*span, 40) / 3).any():
            break
    return table


def _for_log_u(log_u: Array) -> Array:
    """Only the absolute error of u matters, so its log needs fewer digits where u is small."""
    return np.exp(1 - log_u).clip(1, 1e9)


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
    @quiet
    def kinked(self) -> bool:
        """Whether the density has a kink at 0."""
        return any(has_kink(self.logpdf(KINK_PROBE, *shapes)) for shapes in self.probes)

    @cached_property
    def ends(self) -> Probability:
        """The probabilities, 0 or 1 or both, at which the distribution has a finite end."""
        scores = np.array([[-6.0, 6.0], [-7.5, 7.5]])
        near, far = self.quantile(Probability.from_score(scores), *self.starting_values)
        return Probability.from_score(scores[1:, np.abs(far - near) < 0.005 * np.abs(near)])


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

    def validate(self) -> None:
        super().validate()
        if not self.support[0] == 0 < self.support[1]:
            raise FrontierError(f"The support of the inefficiency {self.name!r} must start at 0.")


def centre_and_spread(family: Marginal, *shapes: Array) -> Array:
    """Close to the mean and standard deviation, but smooth and finite for any distribution."""
    if not shapes:
        return _without_shapes(family)
    return _CENTRE_AND_SPREAD @ family.quantile(_HERMITE, *(each[:, None] for each in shapes)).T


@lru_cache(maxsize=32)
def _without_shapes(family: Marginal) -> Array:
    return _CENTRE_AND_SPREAD @ family.quantile(_HERMITE)[:, None]
