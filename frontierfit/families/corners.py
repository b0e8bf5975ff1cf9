"""A copula's formula in the corners of the square, where a textbook's overflows or cancels.

With s and t the distances from a corner in which the tails are dependent,

    c(s, t) ≈ k c(k s, k t)   and   h(s, t) ≈ h(k s, k t).

The error is of the size of the terms that rounding has lost. So a point at which a formula fails
can move out along its ray to where the formula still has its digits.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from frontierfit.parameters import Array

Formula: TypeAlias = Callable[[Array, Array, Sequence[Array]], Array]

#: Whether a and b are near 1, for each of the four corners.
_HIGH_A = np.array([False, False, True, True])
_HIGH_B = np.array([False, True, False, True])
#: The distances along a corner's diagonal that are tried.
_LADDER = np.geomspace(1e-15, 0.5, 150)
#: The relation must hold this well from one of them to the next.
_TOLERANCE = 1e-3


def along_rays(formula: Formula, power: int, a: Array, b: Array, theta: Sequence[Array]) -> Array:
    """`formula`, which near a corner is k**power times its value k times as far out."""
    radii = _radii(formula, power, theta)
    if not radii.any():
        return formula(a, b, theta)
    high_a, high_b = a > 0.5, b > 0.5
    s, t = (np.maximum(np.minimum(p, 1 - p), _LADDER[0]) for p in (a, b))
    radius = np.choose(2 * high_a + high_b, np.moveaxis(radii, -1, 0))
    k = np.maximum(radius / np.maximum(s, t), 1)
    return k**power * formula(_from_corner(k * s, high_a), _from_corner(k * t, high_b), theta)


def _radii(formula: Formula, power: int, theta: Sequence[Array]) -> Array:
    """How far out the relation holds best in each corner (last axis), or 0 if it is not needed."""

    def on_diagonals(distances: Array) -> Array:
        a, b = (_from_corner(distances, high[:, None]) for high in (_HIGH_A, _HIGH_B))
        columns = [value[..., None, None] if value.ndim else value for value in theta]
        return distances**power * formula(a, b, columns)

    if np.isfinite(on_diagonals(_LADDER[:1])).all():
        return np.zeros(4)
    scaled = on_diagonals(_LADDER)
    fails_further_out = np.logical_or.accumulate(~np.isfinite(scaled[..., ::-1]), -1)[..., ::-1]
    change = np.nan_to_num(np.abs(np.diff(np.log(scaled))), nan=np.inf)
    # Rounding can make one step small by chance, but hardly two in a row.
    change = np.where(fails_further_out[..., :-2], np.inf, change[..., :-1] + change[..., 1:])
    holds = fails_further_out[..., 0] & (change.min(axis=-1) < _TOLERANCE)
    return np.where(holds, _LADDER[1 + change.argmin(axis=-1)], 0)


def _from_corner(distance: Array, is_high: Array) -> Array:
    return np.where(is_high, 1 - distance, distance)
