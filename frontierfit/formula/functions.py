"""Base R's functions of numbers, with R's argument names and rules for gaps.

A function with a `state` argument depends on all the rows. It records what it learns there, so
that new data are transformed as the sample was.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms
from scipy import special

from frontierfit.data.columns import plain_spelling, refuse_stray_spellings
from frontierfit.data.panel import Panel
from frontierfit.data.values import (
    FALSE,
    TRUE,
    Factor,
    Value,
    as_factor,
    as_numbers,
    as_scalar,
    gaps,
    is_kind,
    labels_of,
)
from frontierfit.errors import choice
from frontierfit.formula.operators import binary, conform, unary
from frontierfit.formula.terms import MAX_CELLS

State = dict[str, Any]
#: R's name for a summary by group, and pandas'.
_BY_GROUP = {"sd": "std", "length": "size"} | {
    name: name for name in ("mean", "median", "min", "max", "sum", "var")
}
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
    if not np.isfinite(numbers).any():
        raise ValueError("it has no values")
    return numbers[np.isfinite(numbers)]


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
    numbers = np.where(np.isinf(numbers), np.nan, numbers)
    return np.asarray(transforms.poly(numbers, int(order), bool(as_scalar(raw)), _state=state))


def _ave(x: Value, *by: Value, FUN: Value | None = None, state: State) -> np.ndarray:
    """Each group's mean, or other summary. A group of the fitted sample keeps its value."""
    name = choice("FUN", "mean" if FUN is None else labels_of(FUN)[0], _BY_GROUP)
    numbers = pd.Series(as_numbers(x))
    groups = [as_factor(group) for group in by or [np.zeros(len(x))]]
    for group in (each for each in groups if each.kind != "labelled"):
        refuse_stray_spellings(group, as_id=True)
    spellings = ([plain_spelling(level.strip()) for level in group.levels] for group in groups)
    keys = pd.MultiIndex.from_arrays(
        [group.spread(names, None) for group, names in zip(groups, spellings, strict=True)]
    )
    by_group = numbers.where(np.isfinite(numbers)).groupby([each.codes for each in groups])
    found = by_group.transform(_BY_GROUP[name]).mask(np.any([gaps(g) for g in groups], axis=0))
    state.setdefault("known", found.set_axis(keys)[~keys.duplicated()])
    return state["known"].reindex(keys).reset_index(drop=True).fillna(found).to_numpy(dtype=float)


def _lag(x: Value, k: Value = ONE, *, panel: Panel) -> Value:
    """The firm's value k periods earlier, which is a gap if it has no row then."""
    if len(x) != len(panel.firm) or not 0 < len(k) <= 50:
        raise TypeError("it needs a column, and up to 50 numbers of periods")
    rows = np.column_stack([panel.rows_before(each) for each in as_numbers(k)]).squeeze()
    if isinstance(x, Factor) and len(k) == 1:
        return replace(x, codes=np.append(x.codes, -1)[np.atleast_1d(rows)])
    return np.append(as_numbers(x).reshape(len(x)), np.nan)[np.atleast_1d(rows)]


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

# These read a firm's other rows.
SHIFTS: dict[str, Callable[..., Value]] = {
    "lag": _lag,
    "lead": lambda x, k=ONE, *, panel: _lag(x, -as_numbers(k), panel=panel),
    "diff": lambda x, lag=ONE, *, panel: np.subtract(*conform(x, _lag(x, lag, panel=panel))),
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
    **SHIFTS,
}
