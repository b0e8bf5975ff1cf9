"""Base R's functions of numbers, with R's argument names and rules for gaps.

A function with a `state` argument depends on all the rows. It records what it learns there, so
that new data are transformed as the sample was.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from formulaic import transforms
from scipy import special

from frontierfit.data.values import (
    FALSE,
    TRUE,
    Value,
    as_factor,
    as_numbers,
    as_scalar,
    gaps,
    is_kind,
    known_levels,
)
from frontierfit.formula.limits import MAX_CELLS
from frontierfit.formula.operators import binary, conform, unary

State = dict[str, Any]
ZERO, ONE = np.zeros(1), np.ones(1)


def _log(x: Value, base: Value | None = None) -> np.ndarray:
    if base is None:
        return np.log(as_numbers(x))
    # log(1000) / log(10) falls short of 3, which floor() would show.
    exact = {10.0: np.log10, 2.0: np.log2}.get(as_scalar(base))
    return exact(as_numbers(x)) if exact else np.log(as_numbers(x)) / np.log(as_scalar(base))


def _signif(x: Value, digits: Value = 6 * ONE) -> np.ndarray:
    places = max(int(as_scalar(digits)), 1) - 1
    return np.array([float(f"{number:.{min(places, 17)}e}") for number in as_numbers(x)])


def _parallel(strict: np.ufunc, lenient: np.ufunc, *values: Value, na_rm: Value = FALSE) -> Value:
    return reduce(lenient if as_scalar(na_rm) else strict, conform(*values))


def _present(*values: Value) -> np.ndarray:
    numbers = np.concatenate([as_numbers(value).ravel() for value in values])
    if np.isnan(numbers).all():
        raise ValueError("it has no values")
    return numbers[~np.isnan(numbers)]


def _summary(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gaps are always skipped: R's answer without na.rm is a gap in every row."""
    return lambda x, *, na_rm=TRUE: function(_present(x))


def _pooled(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values, na_rm=TRUE: function(_present(*values))


def _quantile(x: Value, probs: Value | None = None, na_rm: Value = TRUE) -> np.ndarray:
    return np.quantile(_present(x), np.linspace(0, 1, 5) if probs is None else as_numbers(probs))


def _sd(numbers: np.ndarray) -> float:
    return np.sqrt(np.sum((numbers - numbers.mean()) ** 2) / np.float64(len(numbers) - 1))


def _scale(x: Value, center: Value = TRUE, scale: Value = TRUE, *, state: State) -> np.ndarray:
    numbers = as_numbers(x)
    if numbers.ndim > 1:
        raise TypeError("scale one column at a time")
    if not state:
        present = _present(x)
        shift = as_scalar(center) * (present.mean() if is_kind(center, "logical") else 1.0)
        spread = as_scalar(scale)
        if is_kind(scale, "logical"):
            squares = np.sum((present - shift) ** 2)
            spread = np.sqrt(squares / max(len(present) - 1, 1)) if spread else 1.0
        state.update(shift=shift, spread=spread)
    return (numbers - state["shift"]) / state["spread"]


def _poly(x: Value, degree: Value = ONE, *, raw: Value = FALSE, state: State) -> np.ndarray:
    numbers = as_numbers(x)
    if len(degree) != 1 or numbers.ndim > 1:
        raise TypeError("poly() takes one variable; for several, use translog() or I()")
    order = as_scalar(degree)
    if not (1 <= order <= 50 and order.is_integer()) or order * len(numbers) > MAX_CELLS:
        raise ValueError("the degree must be a whole number from 1 to 50")
    if not state and not as_scalar(raw) and order >= len(np.unique(_present(x))):
        raise ValueError("the degree must be less than the number of distinct values")
    return np.asarray(transforms.poly(numbers, int(order), bool(as_scalar(raw)), _state=state))


def _ave(x: Value, group: Value, *, state: State) -> np.ndarray:
    """Each group's mean, as in a Mundlak term."""
    groups, numbers = as_factor(group), as_numbers(x)
    if not state:
        present = ~gaps(groups) & ~gaps(numbers)
        total = partial(np.bincount, groups.codes[present], minlength=len(groups.levels))
        state.update(levels=groups.levels, means=total(numbers[present]) / total())
    return known_levels(groups, state["levels"]).spread(state["means"], np.nan)


# What these return is a constant of the sample.
SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "sd": _summary(_sd),
    "var": _summary(lambda numbers: _sd(numbers) ** 2),
    "IQR": _summary(lambda numbers: np.ptp(np.quantile(numbers, [0.25, 0.75]))),
    "min": _pooled(np.min),
    "max": _pooled(np.max),
    "sum": _pooled(np.sum),
    "range": _pooled(lambda numbers: [numbers.min(), numbers.max()]),
    "length": lambda x: len(x),
    "quantile": _quantile,
}

# These are flat between their jumps, so they have no slope.
STEPS: dict[str, Callable[..., Value]] = {
    "%%": binary(np.mod),
    "%/%": binary(np.floor_divide),
    "floor": unary(np.floor),
    "ceiling": unary(np.ceil),
    "trunc": unary(np.trunc),
    "sign": unary(np.sign),
    "round": lambda x, digits=ZERO: np.round(as_numbers(x), int(as_scalar(digits))),
    "signif": _signif,
}

_MATHS = (
    "abs sqrt exp expm1 log2 log10 log1p "
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: unary(getattr(np, name)) for name in _MATHS.split()},
    **SUMMARIES,
    **STEPS,
    "(": lambda x: x,
    "I": lambda x: x,
    "offset": lambda object: as_numbers(object),
    "log": _log,
    "gamma": unary(special.gamma),
    "lgamma": unary(special.gammaln),
    "plogis": unary(special.expit),
    "qlogis": unary(special.logit),
    "pnorm": unary(special.ndtr),
    "qnorm": unary(special.ndtri),
    "atan2": lambda y, x: np.atan2(*conform(y, x)),
    "pmin": partial(_parallel, np.minimum, np.fmin),
    "pmax": partial(_parallel, np.maximum, np.fmax),
    "cbind": lambda *values: np.column_stack([as_numbers(value) for value in values]),
    "scale": _scale,
    "center": lambda x, *, state: _scale(x, TRUE, FALSE, state=state),
    "poly": _poly,
    "ave": _ave,
}
