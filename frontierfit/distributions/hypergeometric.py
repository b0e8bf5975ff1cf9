"""The closed form of Bonanno, De Giovanni and Domma (2017), with its score corrected."""

import numpy as np
from scipy import special

from frontierfit.parameters import Array


def hypergeometric(
    e: Array, sigma_u: float, sigma_v: float, alpha_v: float, theta: float
) -> tuple[Array, Array]:
    """The density and E[exp(-u) | e] for exponential u, generalised-logistic v and FGM.

    The paper's printed score (21) exceeds 1. This one is M(1) / M(0), where M(t) is the integral
    of exp(-t u) times the joint density, and M(0) is the density of e = v - u. Fits use the
    general integral, which does not overflow far in the left tail as this form can.

    Examples
    --------
    >>> density, te = hypergeometric(-1.0, sigma_u=0.3, sigma_v=0.15, alpha_v=2.5, theta=0.6)
    >>> print(f"{density:.8f} {te:.8f}")
    0.12589731 0.40685027
    """
    k = np.exp(
        -np.asarray(e, dtype=float) / sigma_v - special.digamma(alpha_v) + special.digamma(1)
    )

    def transform(t: int) -> Array:
        def part(a: int, b: int) -> Array:
            s = sigma_v * (b / sigma_u + t) + 1
            return alpha_v * k / (sigma_u * s) * special.hyp2f1(a * alpha_v + 1, s, s + 1, -k)

        return (1 - theta) * part(1, 1) + 2 * theta * (part(1, 2) + part(2, 1) - 2 * part(2, 2))

    density = transform(0)
    return density, transform(1) / density
