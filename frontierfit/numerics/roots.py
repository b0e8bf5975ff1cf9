"""Roots and peaks of many functions at once.

SciPy's elementwise solvers cost milliseconds a call, and these run inside the likelihood.
"""

from collections.abc import Callable

import numpy as np

from frontierfit.parameters import Array

_GOLDEN = (np.sqrt(5) - 1) / 2


def solve_increasing(
    function: Callable[[Array], tuple[Array, Array]], start: Array, low: float, high: float
) -> Array:
    """Zeros of increasing functions that return (value, slope): Newton's steps in a bracket."""
    x = np.clip(start, low, high)
    reach = 2.0
    for _ in range(100):
        value, slope = function(x)
        low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)  # type: ignore[assignment]
        newton = x - value / slope
        trial = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
        step = np.clip(trial - x, -reach, reach)
        x, reach = x + step, reach * 1.5
        if not np.any(np.abs(step) > 1e-9):
            break
    return x


def golden_peak(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Where each of many functions with one peak between `low` and `high` is highest."""
    kept = low + _GOLDEN * (high - low)
    best = function(kept)
    for _ in range(32):
        trial = low + high - kept
        value = function(trial)
        better = value > best
        loser = np.where(better, kept, trial)
        kept, best = np.where(better, trial, kept), np.where(better, value, best)
        low, high = np.where(loser < kept, loser, low), np.where(loser < kept, high, loser)
    return kept
