"""A lasting u beside a normal or fixed effect d, under normal noise (Wang and Ho 2010).

With t = u / sigma_u and g = s sigma_u h, the noise is r - d + g t. Integrating d out leaves

    exp(-(A + 2 B t + C t²) / 2),

where A, B and C are products of r and g, each less its share of its firm's mean. So a firm is like
one row of a cross-section with e = B / √C, sigma_u = √C and sigma_v = 1, for any family of u.
"""

from dataclasses import replace

import numpy as np

from frontierfit.distributions.convolution import convolve
from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.families.closed_form import Density, Rows
from frontierfit.families.noises import Normal
from frontierfit.numerics.quadrature import Grids, Precision
from frontierfit.numerics.special import LOG_SQRT_2PI
from frontierfit.parameters import Array

#: C is 0 for a firm whose h never changes, under a fixed effect.
_LEAST_C = 1e-20


def has_normal_effect(distribution: ErrorDistribution, effect: FirmEffect) -> bool:
    noise, *others = distribution.errors
    is_plain = not (others or noise.dependent or noise.selection or effect.persistent)
    return is_plain and type(noise.marginal) is Normal


def normal_effect_density(
    distribution: ErrorDistribution,
    effect: FirmEffect,
    rows: Rows,
    precision: Precision,
    derivatives: bool,
    grids: Grids | None,
) -> Density:
    values, ones = rows.values, np.ones(rows.count)
    weight = ones / values["sigma_v"] ** 2
    prior_weight = 0.0 if effect.kind == FIXED else rows.first(values["sigma_a"]) ** -2.0
    variance = 1 / (rows.total(weight) + prior_weight)  # of d, given t and the rows

    def centred(by_row: Array) -> tuple[Array, Array]:
        mean = variance * rows.total(weight * by_row)
        return by_row - rows.repeat(mean), mean

    loading = distribution.sign * values["sigma_u"] * ones
    r, mean_r = centred(values["e"])
    g, mean_g = centred(loading)
    a = rows.total(weight * r * r) + prior_weight * mean_r * mean_r
    b = rows.total(weight * r * g) + prior_weight * mean_r * mean_g
    c = rows.total(weight * g * g) + prior_weight * mean_g * mean_g + _LEAST_C
    root = np.sqrt(c)
    shapes = {name: rows.first(values[name]) for name in distribution.shapes}
    firms = Rows({"e": b / root, "sigma_u": root, "sigma_v": np.float64(1)} | shapes)
    single = convolve(replace(distribution, cost=False), firms, precision, derivatives, grids)

    log = single.log + LOG_SQRT_2PI - (a - b * b / c) / 2 + np.log(variance) / 2
    log += rows.total(np.log(weight) / 2 - LOG_SQRT_2PI)
    log += LOG_SQRT_2PI if effect.kind == FIXED else np.log(prior_weight) / 2
    if not derivatives:
        return Density(log)

    # Each derivative is the posterior mean of the complete likelihood's, and so needs E t and E t².
    t = -(single.first["e"] + b / root) / root
    t_squared = -(single.first["sigma_u"] + b * t) / c
    row_t, row_t_squared = rows.repeat(t), rows.repeat(t_squared)
    noise_squared = r * r + 2 * r * g * row_t + g * g * row_t_squared + rows.repeat(variance)
    first = {
        "e": -weight * (r + g * row_t),
        "sigma_u": -weight * loading * (r * row_t + g * row_t_squared),
        "sigma_v": weight * noise_squared - 1,
    }
    by_firm = {name: single.first[name] for name in shapes}
    if effect.kind != FIXED:
        d_squared = mean_r * mean_r + 2 * mean_r * mean_g * t + mean_g * mean_g * t_squared
        by_firm["sigma_a"] = prior_weight * d_squared - variance * rows.total(weight)
    shared = {name: rows.repeat(slope / rows.sizes) * ones for name, slope in by_firm.items()}
    return Density(log, first | shared)
