"""Closed forms for independent normal noise with half-normal, exponential or truncated normal u.

In all three, t = u / sigma_u has a density proportional to exp(k t - a t² / 2) on t > 0. With
z = e / sigma_v and c = s sigma_u / sigma_v, a unit's likelihood is the integral over t of that
times Π φ(z + c t) / sigma_v. Given the residuals t is again a truncated normal, so the likelihood
is a ratio of normalising constants, and its derivatives are moments. Everything is expanded about
the mode of t, since about 0 huge squares cancel when either scale is small.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from frontierfit.families.closed_form import ClosedForm, Density, PartialForm, Rows
from frontierfit.families.copula import Copula
from frontierfit.families.copulas.elementary import Gaussian, Independence
from frontierfit.families.inefficiencies import Exponential, HalfNormal, TruncatedNormal
from frontierfit.families.marginal import Inefficiency, Noise
from frontierfit.families.noises import Normal
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import (
    LOG_2,
    LOG_SQRT_2PI,
    bivariate_normal_cdf,
    log_mass,
    normal_logpdf,
    truncated_moments,
)
from frontierfit.parameters import Array

#: Above this a bivariate normal probability has nine digits.
_LEAST_MASS = 1e-7


@dataclass(frozen=True)
class NormalNoise(ClosedForm):
    """`log_constant` normalises the density of t. Without one, k is the parameter `mu_u`."""

    inefficiency: type[Inefficiency]
    a: float
    k: float = 0.0
    log_constant: float | None = None

    panels = True
    has_hessian = True

    def covers(self, noise: Noise, inefficiency: Inefficiency, copula: Copula) -> bool:
        # A subclass may have another density, so the types must be exact.
        types = type(noise), type(inefficiency), type(copula)
        return types == (Normal, self.inefficiency, Independence)

    def logpdf(self, rows: Rows, sign: int) -> Array:
        return _Posterior(self, rows, sign).log_density()

    def derivatives(self, rows: Rows, sign: int) -> Density:
        return _Posterior(self, rows, sign).derivatives()

    def posterior(self, rows: Rows, sign: int, levels: Array) -> Array:
        return _Posterior(self, rows, sign).summary(levels)

    def under_selection(self, copula: Copula) -> ClosedForm | None:
        return _Selected(self) if type(copula) is Gaussian else None


@dataclass(frozen=True)
class _Selected(PartialForm):
    """Greene (2010). Given e, v / sigma_v is m + gain ξ, with ξ a normal cut at -a. So

    P(selected | e) = Φ2(a, k; r) / Φ(a),   k = (q + rho m) / S,   r = rho gain / S,

    with S² = 1 - rho² + rho² gain².
    """

    form: NormalNoise

    def where_accurate(self, rows: Rows, sign: int, derivatives: bool) -> tuple[Density, Array]:
        known, values = _Posterior(self.form, rows, sign), rows.values
        q, rho, z = values["selection"], values["theta.selection"], values["e"] * known.inverse
        a, gain, width = known.location, known.c * known.width, known.width
        m, size = z + gain * a, np.sqrt(1 - rho * rho * (1 - gain * gain))
        k, r = (q + rho * m) / size, rho * gain / size
        both, log_a, log_q = bivariate_normal_cdf(a, k, r), special.log_ndtr(a), special.log_ndtr(q)
        found = known.derivatives() if derivatives else Density(known.log_density())
        found = Density(found.log + np.log(both) - log_a - log_q, found.first)
        if derivatives:  # the chain rule, backwards from log Φ2
            root, first = np.sqrt(1 - r * r), found.first
            given_a, density = (k - r * a) / root, np.exp(normal_logpdf(a)) / both
            in_k = np.exp(normal_logpdf(k)) * special.ndtr((a - r * k) / root) / both / size
            in_r = density * np.exp(normal_logpdf(given_a)) / root / size
            in_size = -(in_k * k + in_r * r) * rho / size
            in_a = (
                density * special.ndtr(given_a)
                - np.exp(normal_logpdf(a) - log_a)
                + in_k * rho * gain
            )
            in_gain = rho * (in_r + in_size * gain + in_k * a)
            in_z = in_k * rho - in_a * gain
            in_c = gain * (in_gain * self.form.a * width * width - in_a * (z + a * gain))
            first["e"] = first["e"] + in_z * known.inverse
            first["sigma_u"] = first["sigma_u"] + in_c
            first["sigma_v"] = first["sigma_v"] - in_c - in_z * z
            first["selection"] = in_k - np.exp(normal_logpdf(q) - log_q)
            first["theta.selection"] = in_k * m + in_r * gain - in_size * (1 - gain * gain)
            if known.has_mu:
                first["mu_u"] = first["mu_u"] + in_a * width
        return found, np.flatnonzero(~(both > _LEAST_MASS))


CLOSED_FORMS = (
    NormalNoise(HalfNormal, a=1.0, log_constant=LOG_SQRT_2PI - LOG_2),
    NormalNoise(Exponential, a=0.0, k=-1.0, log_constant=0.0),
    NormalNoise(TruncatedNormal, a=1.0),
)


class _Posterior:
    """Given the residuals, t is `width` times N(`location`, 1) cut at 0."""

    def __init__(self, form: NormalNoise, rows: Rows, sign: int) -> None:
        self.rows, values, a = rows, rows.values, form.a
        self.has_mu = form.log_constant is None
        self.k = k = rows.first(values["mu_u"]) if self.has_mu else form.k
        self.inverse = 1 / values["sigma_v"]
        z, self.c = values["e"] * self.inverse, sign * values["sigma_u"] * self.inverse
        c = self.c
        self.information, pull = rows.total(c * c), rows.total(z * c)
        variance = 1 / (a + self.information)
        self.width = np.sqrt(variance)
        self.location = (k - pull) * self.width
        self.log_mass = log_mass(self.location)
        mode, inside = np.maximum(self.location, 0) * self.width, self.location > 0
        #: v / sigma_v at the mode.
        if rows.first_rows is None:
            self.noise = np.where(inside, (a * z + c * k) * variance, z)
        else:
            self.noise = z + c * rows.repeat(mode)
        if form.log_constant is not None:
            self.log_prior = mode * (k - a / 2 * mode) - form.log_constant
            return
        above, below, self.log_prior_mass = np.maximum(k, 0), np.minimum(k, 0), log_mass(k)
        #: The mode less the prior's mode.
        self.shift = np.where(inside, (below - pull - above * self.information) * variance, -above)
        self.log_prior = below * mode - self.shift**2 / 2 - self.log_prior_mass

    def log_density(self) -> Array:
        noise = self.rows.total((np.log(self.inverse) - LOG_SQRT_2PI) - 0.5 * self.noise**2)
        return noise + self.log_prior + self.log_mass + np.log(self.width)

    def derivatives(self) -> Density:
        """Louis (1982): the complete Hessian's mean plus the complete score's variance."""
        rows, inverse, width = self.rows, self.inverse, self.rows.repeat(self.width)
        excess, mean, variance, third, fourth = truncated_moments(self.location, self.log_mass)
        # The complete scores are quadratic in t. These make t and t² out of uncorrelated parts.
        deviation = np.sqrt(variance)
        overlap = third / deviation
        rest = np.sqrt(np.abs(fourth - variance * variance - overlap * overlap))
        excess, mean, deviation, overlap, rest = map(
            rows.repeat, (excess, mean, deviation, overlap, rest)
        )

        # In units of sigma_v: the mean of s u, and the mean and the deviation of v.
        gain = self.c * width
        u, v, scatter, square = gain * mean, self.noise + gain * excess, gain * deviation, gain**2
        noise_variance = scatter * scatter
        in_e, in_sigma_u = v * -inverse, -(v * u + noise_variance)
        v_squared = v * v + noise_variance
        first = {"e": in_e, "sigma_u": in_sigma_u, "sigma_v": v_squared - 1}
        second = {
            ("e", "e"): -inverse * inverse,
            ("e", "sigma_u"): u * -inverse,
            ("e", "sigma_v"): -2 * in_e,
            ("sigma_u", "sigma_u"): in_sigma_u - u * u - noise_variance,
            ("sigma_u", "sigma_v"): -2 * in_sigma_u,
            ("sigma_v", "sigma_v"): -2 * v_squared,
        }
        along = v * scatter
        curved = along + square * overlap
        linear = {"e": scatter * -inverse, "sigma_u": -(curved + u * scatter)}
        linear["sigma_v"] = curved + along
        remainder = square * rest
        outer = [linear, {"sigma_u": -remainder, "sigma_v": remainder}]
        if self.has_mu:
            # What belongs to a firm is shared equally among its rows.
            share = rows.repeat(np.asarray(1 / rows.sizes))
            prior_excess, _, prior_variance, *_ = truncated_moments(self.k, self.log_prior_mass)
            first["mu_u"] = share * (rows.repeat(self.shift - prior_excess) + width * excess)
            second["mu_u", "mu_u"] = -share * rows.repeat(prior_variance)
            linear["mu_u"] = share * width * deviation
        if rows.first_rows is not None:
            return Density(self.log_density(), first, second, outer)
        for part in outer:  # each row is a unit, so the outer products lie within rows
            for pair in combinations_with_replacement(part, 2):
                second[pair] = second.get(pair, 0.0) + part[pair[0]] * part[pair[1]]
        if self.has_mu:  # the same sum, in a form that keeps its digits as sigma_u vanishes
            second["mu_u", "mu_u"] = variance - prior_variance - noise_variance
        return Density(self.log_density(), first, second)

    def summary(self, levels: Array) -> Array:
        rows, zeros = self.rows, np.zeros(self.rows.count)
        mean = rows.repeat(truncated_moments(self.location, self.log_mass)[1])
        location = rows.repeat(self.location) + zeros
        scale = rows.values["sigma_u"] * rows.repeat(self.width) + zeros
        # E exp(-u) is the ratio of the normalising constants at location - scale and at location.
        fall = np.clip(location, 0, scale)
        log_te = (
            log_mass(location - scale) - rows.repeat(self.log_mass) + fall * (fall / 2 - location)
        )
        rise = np.maximum(location + scale, 0) ** 2 - np.maximum(location, 0) ** 2
        log_reciprocal = log_mass(location + scale) - rows.repeat(self.log_mass) + rise / 2
        p = Probability.from_tails(np.asarray(levels)[None, :])
        quantiles = scale[:, None] * TruncatedNormal().quantile(p, location[:, None])
        mode = scale * np.maximum(location, 0)
        return np.column_stack([scale * mean, np.exp(log_te), log_reciprocal, mode, quantiles])
