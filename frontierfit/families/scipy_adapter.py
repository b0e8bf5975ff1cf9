"""Any continuous distribution of scipy.stats as a noise or an inefficiency."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families.marginal import Inefficiency, Marginal, Noise
from frontierfit.families.scipy_shapes import shape_parameters, tail_index
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import LOG_2, TINY, log1mexp, quiet
from frontierfit.parameters import Array, Numbers


class _RandomVariable:
    """One of SciPy's newer objects, such as `Normal()`, under the older names."""

    def __init__(self, variable: Any) -> None:
        self.logpdf, self.logcdf, self.logsf = variable.logpdf, variable.logcdf, variable.logccdf
        self.ppf, self.isf = variable.icdf, variable.iccdf
        self.mean, self.support = variable.mean, variable.support
        self.decile = variable.icdf(0.1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # SciPy unpickles any `Normal` as the standard one, also inside a mixture.
        vars(self).update(state)
        if not np.isclose(self.ppf(0.1), self.decile):
            raise FrontierError("SciPy alters this distribution when it copies it. Use n_jobs=1.")


class _FromScipy(Marginal):
    """The distribution moved so that its `_origin` is at 0.

    Shapes that SciPy rejects only in combination give NaN, which the search takes as no density.
    """

    def __init__(self, distribution: Any, name: str, lacks: frozenset[str]) -> None:
        self.distribution, self.name, self.lacks = distribution, name, lacks
        if getattr(distribution, "shapes", None) and not hasattr(distribution, "dist"):
            self.parameters = shape_parameters(distribution, self.scale_name.removeprefix("sigma"))

    def _origin(self, *shapes: Numbers) -> tuple[Array, Numbers]:
        """The point that moves to 0, and the log of the mass that is kept."""
        raise NotImplementedError

    def _placement(self, shapes: tuple[Array, ...]) -> tuple[Array, Numbers]:
        if any(np.ndim(shape) for shape in shapes):
            return self._origin(*shapes)
        return _remembered_origin(self, *map(float, shapes))

    def _log(self, tail: str, x: Numbers, shapes: tuple[Numbers, ...]) -> Array:
        if f"_log{tail}" in self.lacks:  # SciPy's fallback solves for the median at every point
            return np.log(np.clip(getattr(self.distribution, tail)(x, *shapes), 0, 1))
        return getattr(self.distribution, f"log{tail}")(x, *shapes)

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        origin, log_mass = self._placement(shapes)
        return np.fmax(self.distribution.logpdf(x + origin, *shapes) - log_mass, -np.inf)

    def tails(self, x: Array, *shapes: Array) -> Probability:
        origin, log_mass = self._placement(shapes)
        log_upper = np.minimum(self._log("sf", x + origin, shapes) - log_mass, 0)
        log_lower = np.where(
            log_mass < 0, log1mexp(log_upper), self._log("cdf", x + origin, shapes)
        )
        is_lower = log_upper > -LOG_2
        log_tail = np.where(is_lower, log_lower, log_upper)
        subtracted = np.where(is_lower, log_mass < 0, "_sf" in self.lacks)
        return self._mended(log_tail, is_lower, subtracted | ~(log_tail > -700), x, shapes)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        if "_ppf" in self.lacks:
            return super().quantile(p, *shapes)
        origin, log_mass = self._placement(shapes)
        below, above = p.lower * np.exp(log_mass) - np.expm1(log_mass), p.upper * np.exp(log_mass)
        try:
            from_below = self.distribution.ppf(np.clip(below, TINY, 0.5), *shapes)
            from_above = self.distribution.isf(np.clip(above, TINY, 0.5), *shapes)
        except (OverflowError, ValueError):  # some of SciPy's solvers give up far out in a tail
            return super().quantile(p, *shapes)
        x = np.array(np.where(below < 0.5, from_below, from_above) - origin)
        lost = ~np.isfinite(x) | (above < (1e-6 if "_isf" in self.lacks else TINY))
        if lost.any():
            score, *columns = (np.broadcast_to(each, x.shape)[lost] for each in (p.score, *shapes))
            columns = columns if any(map(np.ndim, shapes)) else list(shapes)
            x[lost] = super().quantile(Probability.from_score(score), *columns)
        return np.clip(x, *self.support)


@lru_cache(maxsize=64)
def _remembered_origin(family: _FromScipy, *shapes: float) -> tuple[Array, Numbers]:
    return family._origin(*shapes)


class _ScipyNoise(_FromScipy, Noise):
    def _origin(self, *shapes: Numbers) -> tuple[Array, Numbers]:
        return self.distribution.mean(*shapes), 0.0


class _ScipyInefficiency(_FromScipy, Inefficiency):
    def __init__(self, distribution: Any, name: str, lacks: frozenset[str]) -> None:
        super().__init__(distribution, name, lacks)
        # `support` holds for every shape, so an end that moves with them is left open.
        trials = [np.array([*each.starting_values[:1], each.limits[1]]) for each in self.parameters]
        lengths = np.ravel(distribution.support(*trials)[1] - self._origin(*trials)[0])
        self.support = (0.0, float(lengths[0]) if lengths[0] == lengths[-1] else math.inf)

    def _origin(self, *shapes: Numbers) -> tuple[Array, Numbers]:
        low = self.distribution.support(*shapes)[0]
        is_cut = np.isneginf(low)
        return np.where(is_cut, 0, low), np.where(is_cut, self._log("sf", 0, shapes), 0)


def is_scipy(given: Any) -> bool:
    """Whether this comes from scipy.stats, without importing that."""
    return any(cls.__module__.startswith("scipy.stats") for cls in type(given).__mro__)


@quiet
def from_scipy(distribution: Any, kind: str, name: str | None = None) -> Any:
    """Make a noise or an inefficiency of a continuous distribution from scipy.stats.

    A noise is shifted to mean 0. An inefficiency is shifted to start at 0, or cut at 0 if it has
    no lower end. `fit` also takes such a distribution directly.

    Parameters
    ----------
    distribution
        If it is frozen, as in `lomax(5)`, its shapes are fixed. If not, as in `lomax`, they are
        estimated, under SciPy's names with `_u` or `_v` added. Its mean must be finite.
    kind
        "noise" or "inefficiency".
    name
        What results call it. The default is SciPy's name.

    Examples
    --------
    >>> from scipy import stats
    >>> (shape,) = from_scipy(stats.lomax, "inefficiency").parameters
    >>> print(shape.name, shape.range_text)
    c_u (1, inf)
    >>> from_scipy(stats.t(5), "noise")
    <noise t(5)>
    """
    if kind not in ("noise", "inefficiency"):
        raise FrontierError(f"A SciPy distribution is a 'noise' or 'inefficiency', not {kind!r}.")
    distribution, label, lacks = _recognise(distribution)
    adapter = _ScipyNoise if kind == "noise" else _ScipyInefficiency
    if hasattr(distribution, "dist") or isinstance(distribution, _RandomVariable):
        ends = np.array(distribution.support())
        if ends.shape != (2,) or np.isnan(ends).any():
            raise FrontierError(f"{label} needs one valid number for each of its parameters.")
    made = adapter(distribution, name or label, lacks)
    origin, log_mass = made._origin(*made.starting_values)
    if not np.isfinite(origin) or tail_index(distribution, made.starting_values, 1e8) < 1.001:
        raise FrontierError(f"{label} has no finite mean, which every {kind} needs.")
    if not np.isfinite(log_mass):
        raise FrontierError(f"{label} has no mass above 0, so it cannot be an inefficiency.")
    return made


def _recognise(distribution: Any) -> tuple[Any, str, frozenset[str]]:
    """The distribution, its name, and the methods for which SciPy has only a generic fallback."""
    from scipy.stats import norm, rv_continuous  # here, because it is slow to import

    if type(distribution).__name__ == "Normal" and is_scipy(distribution):  # so that it pickles
        distribution = norm(distribution.mean(), distribution.standard_deviation())
    generator = getattr(distribution, "dist", distribution)
    if not isinstance(generator, rv_continuous):
        bases = {cls.__name__ for cls in type(distribution).__mro__}
        if bases & {"ContinuousDistribution", "Mixture"}:
            return _RandomVariable(distribution), str(distribution), frozenset()
        what = getattr(generator, "name", None) or repr(distribution)
        raise FrontierError(f"{what} is not a continuous distribution from scipy.stats.")
    label = generator.name
    if generator is not distribution:
        given = [*map(str, distribution.args), *(f"{k}={v}" for k, v in distribution.kwds.items())]
        label += f"({', '.join(given)})" if given else ""
    lacks = frozenset(
        method
        for method in ("_sf", "_logsf", "_logcdf", "_ppf", "_isf")
        if getattr(type(generator), method) is getattr(rv_continuous, method)
    )
    return distribution, label, lacks
