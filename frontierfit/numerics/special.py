"""Elementary functions that keep their precision in the tails."""

import math

import numpy as np
from scipy import special

from frontierfit.parameters import Array, Numbers

LOG_2 = math.log(2)
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
TINY = 1e-305

#: Decorates an entry point. Overflow and log(0) are routine in the tails, and are dealt with.
quiet = np.errstate(all="ignore")


def softplus(x: Array) -> Array:
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1mexp(x: Array) -> Array:
    """log(1 - exp(x)) for x <= 0."""
    x = np.asarray(x)
    found = np.asarray(np.log1p(-np.exp(np.minimum(x, -LOG_2))))
    near = x > -LOG_2
    found[near] = np.log(np.maximum(-np.expm1(x[near]), TINY))
    return found


def log_sum(logs: Array) -> Array:
    """log Σ exp(logs) along the first axis. NumPy's and SciPy's own take twice as long."""
    peak = np.maximum(logs.max(axis=0), -1e300)
    return peak + np.log(np.exp(logs - peak).sum(axis=0))


def normal_logpdf(x: Array) -> Array:
    return -0.5 * x * x - LOG_SQRT_2PI


def bivariate_normal_cdf(x: Array, y: Array, rho: Numbers) -> Array:
    """By Owen (1956), to within rounding in absolute terms."""
    x, y, root = x + 1e-100, y + 1e-100, np.sqrt(1 - rho * rho)  # his formula divides by them
    wedges = special.owens_t(x, (y / x - rho) / root) + special.owens_t(y, (x / y - rho) / root)
    return np.maximum((special.ndtr(x) + special.ndtr(y)) / 2 - wedges - 0.5 * (x * y < 0), 0)


def log_mass(r: Numbers) -> Array:
    """The log of the integral over t > 0 of exp(r t - t²/2), divided by that function's peak."""
    r = np.asarray(r, dtype=float)
    found = np.asarray(np.log(special.ndtr(r)) + (0.5 * np.minimum(r, 0) ** 2 + LOG_SQRT_2PI))
    if r.min(initial=0) < -6:  # the sum cancels here; erfcx does not, but costs double
        far = r < -6
        found[far] = np.log(math.sqrt(math.pi / 2) * special.erfcx(r[far] * -math.sqrt(0.5)))
    return found


def truncated_moments(r: Numbers, log: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Of N(r, 1) cut at 0: the mean less the mode, the mean, and the central moments 2, 3 and 4.

    `log` is `log_mass(r)`.
    """
    r = np.atleast_1d(r)
    mode = np.maximum(r, 0)
    hazard = np.exp(-0.5 * mode * mode - log)
    excess, mean = hazard + (r - mode), hazard + r
    variance = 1 - hazard * mean
    third = hazard * (mean * mean - variance)
    fourth = 3 * variance - hazard * (mean * mean * mean + third)
    if r.min() < -10:
        # The sums above cancel here. Ratios of successive raw moments obey a continued fraction.
        far = r < -10
        depth, ratios = -r[far], [np.array(0.0)]
        for order in range(20, 0, -1):
            ratios.append(order / (depth + ratios[-1]))
        first, second, cubic, quartic = np.cumprod(ratios[:-5:-1], axis=0)
        excess[far] = mean[far] = first
        variance[far] = second - first**2
        third[far] = cubic - 3 * first * second + 2 * first**3
        fourth[far] = quartic - 4 * first * cubic + 6 * first**2 * second - 3 * first**4
    return excess, mean, variance, third, fourth
