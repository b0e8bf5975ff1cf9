"""The plain way to fit a copula frontier: simulated likelihood, BFGS and one start.

The noise is normal, the inefficiency half-normal and the copula Frank's.
"""

import numpy as np
from scipy import optimize, special

DRAWS = 500


def frank_density(a, b, theta):
    whole = -np.expm1(-theta)
    gap = whole - np.expm1(-theta * a) * np.expm1(-theta * b)
    return theta * whole * np.exp(-theta * (a + b)) / gap**2


def fit(y, x):
    """The coefficients, sigma_u, sigma_v and theta, and their standard errors from BFGS."""
    uniforms = np.random.default_rng(0).random((len(y), DRAWS))
    half_normals = special.ndtri((1 + uniforms) / 2)

    def loss(point):
        sigma_u, sigma_v = np.exp(point[-3:-1])
        v = ((y - x @ point[:-3])[:, None] + sigma_u * half_normals) / sigma_v
        joint = np.exp(-(v**2) / 2) * frank_density(uniforms, special.ndtr(v), point[-1])
        return -np.log(joint.mean(axis=1) / (sigma_v * np.sqrt(2 * np.pi)) + 1e-300).sum()

    slopes = np.linalg.lstsq(x, y)[0]
    scale = np.log(np.std(y - x @ slopes))
    found = optimize.minimize(loss, [*slopes, scale, scale, 1.0], method="BFGS")
    params, errors = found.x.copy(), np.sqrt(np.diag(found.hess_inv))
    params[-3:-1] = np.exp(params[-3:-1])
    errors[-3:-1] *= params[-3:-1]
    return params, errors
