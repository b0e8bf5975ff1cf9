"""The shortcut for independent normal noise with half-normal, exponential or truncated normal u.

All three have t = u / sigma_u with density proportional to exp(k t - a t² / 2) on t > 0. So has t
given the residuals of a row, or of a firm in a panel: the likelihood is a ratio of normalising
constants, and its derivatives are moments of a truncated normal.
"""

from itertools import combinations_with_replacement

import numpy as np

from frontierfit.distributions.convolution import Evaluation
from frontierfit.distributions.joint import ErrorDistribution, Rows
from frontierfit.families.inefficiencies import Exponential, HalfNormal, TruncatedNormal
from frontierfit.families.noises import Normal
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import LOG_2, LOG_SQRT_2PI, log_mills, truncated_moments
from frontierfit.parameters import Array

#: a, and where k is no parameter, k and the log of the normalising constant.
_PRIORS: dict[type, tuple[float, float, float]] = {
    HalfNormal: (1.0, 0.0, LOG_SQRT_2PI - LOG_2),
    Exponential: (0.0, -1.0, 0.0),
    TruncatedNormal: (1.0, np.nan, np.nan),
}


def has_closed_form(distribution: ErrorDistribution) -> bool:
    return (
        type(distribution.inefficiency) in _PRIORS
        and len(distribution.error_terms) == 1
        and type(distribution.noise.marginal) is Normal
        and not distribution.noise.dependent
    )


class ClosedForm:
    """Given the residuals, u is `scale` times N(`location`, 1) cut at 0."""

    def __init__(self, distribution: ErrorDistribution, rows: Rows) -> None:
        self.rows, values = rows, rows.values
        bend, self.tilt, self.log_prior = _PRIORS[type(distribution.inefficiency)]
        self.shape = next(iter(distribution.shapes), None)
        if self.shape:
            self.tilt = rows.first(values[self.shape])
            self.log_prior = log_mills(self.tilt)
        self.inverse = 1 / values["sigma_v"]
        self.error = values["e"] * self.inverse
        stretch = distribution.sign * values["sigma_u"] * self.inverse
        self.width = (bend + rows.total(stretch * stretch)) ** -0.5
        self.location = (self.tilt - rows.total(self.error * stretch)) * self.width
        self.log_mass = log_mills(self.location)
        self.gain = stretch * rows.spread(self.width)
        self.scale = values["sigma_u"] * rows.spread(self.width)

    def evaluate(self, derivatives: bool = False) -> Evaluation:
        noise = self.rows.total((np.log(self.inverse) - LOG_SQRT_2PI) - 0.5 * self.error**2)
        result = Evaluation(noise + self.log_mass + (np.log(self.width) - self.log_prior))
        if derivatives:
            self._differentiate(result)
        return result

    def _differentiate(self, result: Evaluation) -> None:
        """Louis (1982): the complete Hessian's mean plus the complete score's variance."""
        rows, inverse, gain = self.rows, self.inverse, self.gain
        mean, variance, third, fourth = truncated_moments(self.location, self.log_mass)
        # The complete scores are quadratic in t. These make t and t² out of uncorrelated parts.
        deviation = np.sqrt(variance)
        overlap = third / deviation
        rest = np.sqrt(np.abs(fourth - variance * variance - overlap * overlap))
        mean, deviation, overlap, rest = map(rows.spread, (mean, deviation, overlap, rest))

        shift, scatter, square = gain * mean, gain * deviation, gain * gain
        z, noise_variance = self.error + shift, scatter * scatter
        in_e, in_sigma_u, z_squared = (
            z * -inverse,
            -(z * shift + noise_variance),
            z * z + noise_variance,
        )
        result.first = {"e": in_e, "sigma_u": in_sigma_u, "sigma_v": z_squared - 1}
        result.second = {
            ("e", "e"): -inverse * inverse,
            ("e", "sigma_u"): shift * -inverse,
            ("e", "sigma_v"): -2 * in_e,
            ("sigma_u", "sigma_u"): in_sigma_u - shift * shift - noise_variance,
            ("sigma_u", "sigma_v"): -2 * in_sigma_u,
            ("sigma_v", "sigma_v"): -2 * z_squared,
        }
        along = z * scatter
        curved = along + square * overlap
        linear = {
            "e": scatter * -inverse,
            "sigma_u": -(curved + shift * scatter),
            "sigma_v": curved + along,
        }
        remainder = square * rest
        result.factors = [linear, {"sigma_u": -remainder, "sigma_v": remainder}]
        if self.shape:
            # What belongs to a firm is shared equally among its rows.
            share, width = rows.spread(1 / rows.sizes), rows.spread(self.width)
            prior = [rows.spread(each) for each in truncated_moments(self.tilt, self.log_prior)[:2]]
            result.first[self.shape] = share * (width * mean - prior[0])
            result.second[self.shape, self.shape] = -share * prior[1]
            linear[self.shape] = share * width * deviation
        if rows.starts is None:  # each row is a unit, so the outer products lie within rows
            for factor in result.factors:
                for one, other in combinations_with_replacement(factor, 2):
                    within = result.second.get((one, other), 0.0)
                    result.second[one, other] = within + factor[one] * factor[other]
            result.factors = []

    def summarise(self, levels: Array) -> Array:
        """For each row: the mean of u, the mean of exp(-u), the mode of u, and its quantiles."""
        mean = truncated_moments(self.location, self.log_mass)[0]
        location, log_mass, mean = map(self.rows.spread, (self.location, self.log_mass, mean))
        location, scale = (each + np.zeros(self.rows.count) for each in (location, self.scale))
        # Where the noise is slight both logs are huge, and their difference is known outright.
        log_te = np.where(
            location - scale > 10,
            scale * (scale / 2 - location),
            log_mills(location - scale) - log_mass,
        )
        p = Probability.from_tails(np.asarray(levels)[None, :])
        quantiles = scale[:, None] * TruncatedNormal().quantile(p, location[:, None])
        return np.column_stack(
            [scale * mean, np.exp(log_te), scale * np.maximum(location, 0), quantiles]
        )
