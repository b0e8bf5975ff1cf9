"""The built-in noises, each with mean 0 at scale 1."""

import math

import numpy as np
from scipy import special

from frontierfit.families.marginal import Noise
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import LOG_2, TINY, log1mexp, normal_logpdf, softplus
from frontierfit.parameters import Array, Parameter

_LAGUERRE = np.polynomial.laguerre.laggauss(14)


class Normal(Noise):
    name = "normal"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return normal_logpdf(x)

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_score(x)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return p.score


class Logistic(Noise):
    name = "logistic"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return -x - 2 * softplus(-x)

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_log_lower(-softplus(-x))

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return p.log_lower - p.log_upper


class Laplace(Noise):
    name = "laplace"
    fast = True

    def logpdf(self, x: Array, *shapes: Array) -> Array:
        return -np.abs(x) - LOG_2

    def tails(self, x: Array, *shapes: Array) -> Probability:
        return Probability.from_nearer_log(-np.abs(x) - LOG_2, x < 0)

    def quantile(self, p: Probability, *shapes: Array) -> Array:
        return np.where(p.lower < 0.5, p.log_lower + LOG_2, -p.log_upper - LOG_2)


class StudentT(Noise):
    name = "studentt"
    special_cases = {"normal": (math.inf,)}
    parameters = (Parameter("df_v", 1, attainable=False, starts=(8, 3, 100), search=(1.05, 1e7)),)

    def logpdf(self, x: Array, df: Array) -> Array:
        constant = np.log(special.poch(df / 2, 0.5)) - 0.5 * np.log(np.pi * df)
        return constant - (df + 1) / 2 * np.log1p(x * x / df)

    def tails(self, x: Array, df: Array) -> Probability:
        return Probability.from_nearer_tail(special.stdtr(df, -np.abs(x)), x < 0)


class SkewNormal(Noise):
    name = "skewnormal"
    special_cases = {"normal": (0.0,)}
    # No start at 0: the likelihood is stationary there whatever the data.
    parameters = (Parameter("alpha_v", starts=(1.5, -1.5, 5), search=(-20, 20)),)

    def logpdf(self, x: Array, alpha: Array) -> Array:
        z = self._unshifted(x, alpha)
        return LOG_2 + normal_logpdf(z) + special.log_ndtr(alpha * z)

    def tails(self, x: Array, alpha: Array) -> Probability:
        z, alpha = np.broadcast_arrays(self._unshifted(x, alpha), alpha)
        short, long = alpha * z < -3.5, alpha * z > 8
        log_tail, middle = np.empty(z.shape), ~(short | long)
        wedge = 2 * np.copysign(1, z[middle]) * special.owens_t(z[middle], alpha[middle])
        log_tail[middle] = np.log(np.maximum(special.ndtr(-np.abs(z[middle])) + wedge, TINY))
        # On the short side those terms cancel. Their difference is the rest of Owen's integral.
        square, slope = z[short] ** 2, alpha[short] ** 2
        points = slope[:, None] + 2 * _LAGUERRE[0] / square[:, None]
        rest = (1 / ((1 + points) * np.sqrt(points))) @ _LAGUERRE[1]
        log_tail[short] = np.log(rest / (np.pi * square)) - square * (1 + slope) / 2
        log_tail[long] = LOG_2 + special.log_ndtr(-np.abs(z[long]))
        return Probability.from_nearer_log(log_tail, z < 0)

    @staticmethod
    def _unshifted(x: Array, alpha: Array) -> Array:
        return x + math.sqrt(2 / math.pi) * alpha / np.hypot(1, alpha)


class GeneralisedLogistic(Noise):
    """Type I, as in Bonanno, De Giovanni and Domma (2017). It tends to Gumbel's as alpha grows."""

    name = "genlogistic"
    special_cases = {"logistic": (1.0,)}
    fast = True
    # As alpha tends to 0 so does sigma_v, and the frontier rests on a few rows.
    parameters = (
        Parameter(
            "alpha_v",
            0,
            attainable=False,
            starts=(1, 6, 0.4),
            search=(0.02, 1e6),
            degenerate=(True, False),
        ),
    )

    def logpdf(self, x: Array, alpha: Array) -> Array:
        minus_z = -self._shift(alpha) - x
        return np.log(alpha) + minus_z - (alpha + 1) * softplus(minus_z)

    def tails(self, x: Array, alpha: Array) -> Probability:
        return Probability.from_log_lower(-alpha * softplus(-self._shift(alpha) - x))

    def quantile(self, p: Probability, alpha: Array) -> Array:
        log_logistic = p.log_lower / alpha
        return log_logistic - log1mexp(log_logistic) - self._shift(alpha)

    @staticmethod
    def _shift(alpha: Array) -> Array:
        return special.digamma(alpha) + np.euler_gamma


NOISES = (Normal(), Logistic(), Laplace(), StudentT(), SkewNormal(), GeneralisedLogistic())
