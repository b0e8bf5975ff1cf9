"""Moments of the errors, by quadrature over their quantile functions."""

from collections.abc import Mapping

import numpy as np

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.families.marginal import Marginal
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import normal_rule
from frontierfit.parameters import Array


def marginal_moments(family: Marginal, *shapes: Array) -> tuple[Array, Array, Array]:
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
    distribution: ErrorDistribution, error_term: ErrorTerm, values: Mapping[str, float]
) -> tuple[Array, Array, Array]:
    """u and an error_term's error on a grid over their joint distribution, and the grid's weights."""
    nodes, weights = normal_rule(9)
    a = nodes[:, None]
    b: Probability = error_term.copula.conditional_quantile(
        a, nodes[None, :], *(values[name] for name in error_term.dependence)
    )
    u = values["sigma_u"] * distribution.inefficiency.quantile(
        a, *(values[name] for name in distribution.shapes)
    )
    error = values[error_term.scale] * error_term.marginal.quick_quantile(
        b, *(values[name] for name in error_term.shapes)
    )
    return u, error, np.outer(weights, weights)


def composed_moments(
    distribution: ErrorDistribution, values: Mapping[str, float]
) -> dict[str, float]:
    """The mean and variance of e, and the three parts of its third central moment."""
    error_term, sigma_u, sigma_v = (
        distribution.noise,
        -distribution.sign * values["sigma_u"],
        values["sigma_v"],
    )
    mean, u2, u3 = marginal_moments(
        distribution.inefficiency, *(values[name] for name in distribution.shapes)
    )
    _, v2, v3 = marginal_moments(error_term.marginal, *(values[name] for name in error_term.shapes))
    covariance = dependence = 0.0
    if error_term.dependent:
        u, v, weights = joint_grid(distribution, error_term, values)
        u = -distribution.sign * u - sigma_u * mean
        covariance = np.sum(weights * u * v)
        dependence = 3 * np.sum(weights * u * v * (u + v)) if np.isfinite(u2 + v2) else np.nan
    found = {
        "mean": sigma_u * mean,
        "variance": sigma_u**2 * u2 + sigma_v**2 * v2 + 2 * covariance,
        "var_u": sigma_u**2 * u2,
        "cov_uv": -distribution.sign * covariance,
        "inefficiency": sigma_u**3 * u3,
        "noise": sigma_v**3 * (v3 if abs(v3) > 1e-9 or np.isnan(v3) else 0.0),
        "dependence": dependence,
    }
    found["total"] = found["inefficiency"] + found["noise"] + found["dependence"]
    return {name: float(value) for name, value in found.items()}
