"""Moments of the errors, by quadrature over their quantile functions."""

from collections.abc import Mapping

import numpy as np

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.families.marginal import Marginal
from frontierfit.numerics.quadrature import normal_rule
from frontierfit.parameters import Array, Numbers


def marginal_moments(family: Marginal, *shapes: Numbers) -> tuple[Array, Array, Array]:
    """The mean, variance and third central moment at scale 1. One that diverges is inf or NaN."""
    nodes, weights = normal_rule(21)
    x = family.quantile(nodes, *(np.asarray(shape)[..., None] for shape in shapes))
    mean = x @ weights
    x = x - mean[..., None]

    def converged(terms: Array, otherwise: float) -> Array:
        sizes = np.abs(terms) * weights
        return np.where(
            sizes[..., 0] + sizes[..., -1] < 1e-6 * sizes.sum(axis=-1), terms @ weights, otherwise
        )

    return mean, converged(x * x, np.inf), converged(x * x * x, np.nan)


def joint_grid(
    distribution: ErrorDistribution, error: ErrorTerm, values: Mapping[str, float]
) -> tuple[Array, Array, Array]:
    """u and another error on a grid over their joint distribution, and the grid's weights."""
    nodes, weights = normal_rule(9)
    root, theta = nodes[:, None], [values[name] for name in error.dependence]
    a = distribution.structure.from_root(root)
    b = error.copula.conditional_quantile(root, nodes[None, :], *theta)
    t = distribution.inefficiency.quantile(a, *(values[name] for name in distribution.shapes))
    z = error.marginal.quick_quantile(b, *(values[name] for name in error.shapes))
    return values["sigma_u"] * t, values[error.scale] * z, np.outer(weights, weights)


def joint_moments(distribution: ErrorDistribution, shapes: Mapping[str, float]) -> Array:
    """At scale 1, with U = -s u: the mean of U, and the central UU, UV, VV, UUU, UUV, UVV, VVV."""
    noise, sign = distribution.noise, -distribution.sign
    mean, uu, uuu = marginal_moments(
        distribution.inefficiency, *(shapes[name] for name in distribution.shapes)
    )
    _, vv, vvv = marginal_moments(noise.marginal, *(shapes[name] for name in noise.shapes))
    uv = uuv = uvv = 0.0
    if noise.dependent:
        u, v, weights = joint_grid(distribution, noise, {**shapes, "sigma_u": 1, "sigma_v": 1})
        u = sign * (u - mean)
        uv, uuv, uvv = (np.sum(weights * u * v * each) for each in (1, u, v))
        if not np.isfinite(uu + vv):
            uuv = uvv = np.nan
    vvv = np.where(np.abs(vvv) < 1e-9, 0.0, vvv)  # rounding, for a symmetric noise
    return np.array([sign * mean, uu, uv, vv, sign * uuu, uuv, uvv, vvv])


def scaled_moments(moments: Array, sigma_u: Numbers, sigma_v: Numbers) -> Array:
    """`joint_moments` at these scales, as (8, rows)."""
    of_u, of_v = np.array([[1, 2, 1, 0, 3, 2, 1, 0], [0, 0, 1, 2, 0, 1, 2, 3]])[..., None]
    return np.reshape(moments, (8, -1)) * sigma_u**of_u * sigma_v**of_v


def third_moment_parts(moments: Array, weights: Array | None = None) -> dict[str, float]:
    """The third central moment of e = U + v by its source, for rows of these `scaled_moments`."""
    mean, uu, uv, _, uuu, uuv, uvv, vvv = moments
    gap = mean - np.average(mean, weights=weights)
    by_row = {
        "inefficiency": uuu + 3 * gap * uu + gap**3,
        "noise": vvv,
        "dependence": 3 * (uuv + uvv) + 6 * gap * uv,
    }
    parts = {name: float(np.average(each, weights=weights)) for name, each in by_row.items()}
    return parts | {"total": sum(parts.values())}
