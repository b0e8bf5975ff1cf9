"""The built-in inefficiencies, at scale 1."""

import math

import numpy as np
from scipy import special

from frontierfit.families.marginal import Inefficiency
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import LOG_2, TINY, log1mexp, log_mass, normal_logpdf
from frontierfit.parameters import Array, Parameter


def _shape(starts: tuple[float, ...], search: tuple[float, float], merges: int | None) -> Parameter:
    """`merges` is the end at which u's spread vanishes beside its mean: it joins the intercept."""
    degenerate = (merges == 0, merges == 1)
    return Parameter(
        "shape_u", 0, attainable=False, starts=starts, search=search, degenerate=degenerate
    )


class HalfNormal(Inefficiency):
    name = "halfnormal"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return LOG_2 + normal_logpdf(x)

    def tails(self, x: Array, *shapes: Array) -> Probability:
        log_lower = np.log(special.erf(x / math.sqrt(2)))
        return Probability.from_logs(log_lower, LOG_2 + special.log_ndtr(-x))

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        if np.min(p.upper, initial=1) > TINY:  # logs cost double, and only the far tail needs them
            return np.abs(special.ndtri(p.upper / 2))
        return np.abs(special.ndtri_exp(p.log_upper - LOG_2))


class Exponential(Inefficiency):
    name = "exponential"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return -x

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_log_upper(-x)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return -p.log_upper


class Rayleigh(Inefficiency):
    name = "rayleigh"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return np.log(x) - x * x / 2

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_log_upper(-x * x / 2)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return np.sqrt(-2 * p.log_upper)


class Uniform(Inefficiency):
    name = "uniform"
    support = (0.0, 1.0)
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return np.zeros(np.shape(x))

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_tails(x)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return p.lower


class TruncatedNormal(Inefficiency):
    """Written through Mills' ratio, so that it tends to the exponential as mu falls."""

    name = "truncnormal"
    special_cases = {"halfnormal": (0.0,), "exponential": (-math.inf,)}
    fast = True
    parameters = (
        Parameter(
            "mu_u", starts=(0, -5, 1.5), search=(-3000, 7), degenerate=(False, True), in_units=True
        ),
    )

    def logpdf(self, x: Array, mu: Array) -> Array:
        return x * np.minimum(mu, 0) - (x - np.maximum(mu, 0)) ** 2 / 2 - log_mass(mu)

    def tails(self, x: Array, mu: Array) -> Probability:
        log_upper = np.where(
            mu < 0,
            self.logpdf(x, mu) + log_mass(mu - x),
            special.log_ndtr(mu - x) - special.log_ndtr(mu),
        )
        return Probability.from_log_upper(np.minimum(log_upper, 0))

    def quantile(self, p: Probability, mu: Array) -> Array:
        x = np.maximum(mu - special.ndtri_exp(p.log_upper + special.log_ndtr(mu)), 0)
        if np.min(mu) < -3:
            # The difference above has cancelled. One Newton step from it, or from the
            # exponential limit, restores the digits.
            x = np.where(mu < -1e4, p.log_upper / mu, x)
            log_ratio = log_mass(mu - x)
            step = (self.logpdf(x, mu) + log_ratio - p.log_upper) * np.exp(log_ratio)
            x = np.maximum(x + np.where(mu < -3, step, 0), 0)
        return x


class Gamma(Inefficiency):
    name = "gamma"
    special_cases = {"exponential": (1.0,)}
    parameters = (_shape((1, 3, 0.4), (0.02, 100), merges=1),)

    def logpdf(self, x: Array, shape: Array) -> Array:
        return special.xlogy(shape - 1, x) - x - special.gammaln(shape)

    def tails(self, x: Array, shape: Array) -> Probability:
        return Probability.from_tails(special.gammainc(shape, x), special.gammaincc(shape, x))

    def quantile(self, p: Probability, shape: Array) -> Array:
        lower, upper, log_upper, shape = np.broadcast_arrays(p.lower, p.upper, p.log_upper, shape)
        x, low = np.empty(lower.shape), lower < 0.999
        x[low] = special.gammaincinv(shape[low], lower[low])
        x[~low] = special.gammainccinv(shape[~low], np.maximum(upper[~low], 1e-300))
        beyond = upper < 1e-300
        for _ in range(
            8 if beyond.any() else 0
        ):  # the tail underflows: invert its asymptotic series
            k, far = shape[beyond], x[beyond]
            series = np.log1p((k - 1) / far * (1 + (k - 2) / far * (1 + (k - 3) / far)))
            x[beyond] = far + self.logpdf(far, k) + series - log_upper[beyond]
        return np.maximum(x, TINY)


class Weibull(Inefficiency):
    name = "weibull"
    special_cases = {"exponential": (1.0,), "rayleigh": (2.0,)}
    fast = True
    parameters = (_shape((1, 2, 0.7), (0.2, 15), merges=1),)

    def logpdf(self, x: Array, shape: Array) -> Array:
        return np.log(shape) + special.xlogy(shape - 1, x) - x**shape

    def tails(self, x: Array, shape: Array) -> Probability:
        return Probability.from_log_upper(-(x**shape))

    def quantile(self, p: Probability, shape: Array) -> Array:
        return (-p.log_upper) ** (1 / shape)


class LogNormal(Inefficiency):
    name = "lognormal"
    fast = True
    parameters = (_shape((0.6, 0.3, 1.2), (0.08, 4), merges=0),)

    def logpdf(self, x: Array, shape: Array) -> Array:
        log_x = np.log(np.maximum(x, TINY))
        return normal_logpdf(log_x / shape) - log_x - np.log(shape)

    def tails(self, x: Array, shape: Array) -> Probability:
        return Probability.from_score(np.log(np.maximum(x, TINY)) / shape)

    def quantile(self, p: Probability, shape: Array) -> Array:
        return np.exp(shape * p.score)


class GeneralisedExponential(Inefficiency):
    name = "genexponential"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return LOG_2 - x + log1mexp(-x)

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_logs(2 * log1mexp(-x), np.log1p(-np.expm1(-x)) - x)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return np.log1p(np.sqrt(p.lower)) - p.log_upper


class TruncatedSkewLaplace(Inefficiency):
    """Exponential at both ends of its shape's range."""

    name = "tslaplace"
    special_cases = {"exponential": (math.inf,)}
    parameters = (_shape((0.7, 4, 25), (1e-4, 1e5), merges=None),)

    def logpdf(self, x: Array, k: Array) -> Array:
        return np.log1p(-np.expm1(-k * x)) - x + np.log((1 + k) / (1 + 2 * k))

    def tails(self, x: Array, k: Array) -> Probability:
        return Probability.from_log_upper(np.log1p(-np.expm1(-k * x) / (1 + 2 * k)) - x)

    def quantile(self, p: Probability, k: Array) -> Array:
        x = np.log1p(1 / (1 + 2 * k)) - p.log_upper
        for _ in range(6):  # the log tail is concave, so Newton's steps from above cannot overshoot
            log_upper = self.tails(x, k).log_upper
            x = x + (log_upper - p.log_upper) * np.exp(log_upper - self.logpdf(x, k))
        return np.maximum(x, 0)


INEFFICIENCIES = (
    HalfNormal(),
    Exponential(),
    TruncatedNormal(),
    Rayleigh(),
    Uniform(),
    Gamma(),
    Weibull(),
    LogNormal(),
    GeneralisedExponential(),
    TruncatedSkewLaplace(),
)
