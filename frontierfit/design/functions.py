"""Base R's operators and functions of numbers, with R's argument names and rules for gaps.

A function with a `state` argument depends on all the rows. It records what it learns there, so
that new data are transformed as the sample was.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from formulaic import transforms
from scipy import special

from frontierfit.design.limits import MAX_CELLS, MAX_COLUMNS
from frontierfit.design.values import (
    Factor,
    Value,
    as_factor,
    as_numbers,
    as_scalar,
    collation,
    gaps,
    is_kind,
    known_levels,
    labels_of,
    logical,
    text,
)

State = dict[str, Any]
TRUE, FALSE = logical(np.array([True])), logical(np.array([False]))
ZERO, ONE = np.zeros(1), np.ones(1)


def _conform(*values: Value) -> list[np.ndarray]:
    """Numbers that broadcast: a vector meets each column of a matrix."""
    arrays = [as_numbers(value) for value in values]
    if len({len(array) for array in arrays} - {1}) > 1:
        raise ValueError("its parts differ in length")
    if any(array.ndim == 2 for array in arrays):
        return [array.reshape(len(array), -1) for array in arrays]
    return arrays


def _unary(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda x: function(as_numbers(x))


def _binary(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda x, y: function(*_conform(x, y))


def _compare(relation: Callable[..., Any], x: Value, y: Value) -> Factor:
    """Numbers compare as numbers; labels in the factor's order, or else alphabetically."""
    equality = relation in (operator.eq, operator.ne)
    factors = [each for each in (x, y) if isinstance(each, Factor) and each.kind != "logical"]
    ordered = next((each for each in factors if each.ordered), None)
    if not equality and ordered is None and any(each.kind == "factor" for each in factors):
        raise TypeError("the levels of a factor have no order; use ordered() or %in%")
    if ordered is not None and not equality:
        x, y = (_ranks(each, ordered.levels) for each in (x, y))
    elif len(factors) == 2 or (equality and any(_has_words(each) for each in factors)):
        levels = sorted({*as_factor(x).levels, *as_factor(y).levels}, key=collation)
        x, y = _ranks(x, levels), _ranks(y, levels)
    a, b = _conform(x, y)
    return logical(relation(a, b), np.isnan(a) | np.isnan(b))


def _has_words(factor: Factor) -> bool:
    return factor.numbers is None or bool(np.isnan(factor.numbers).any())


def _ranks(value: Value, levels: Any) -> np.ndarray:
    return as_factor(value).with_levels(levels).spread(np.arange(len(levels)), np.nan)


def _connect(decisive: bool, x: Value, y: Value) -> Factor:
    """`|` and `&`: one decisive side settles the answer even if the other is a gap."""
    a, b = _conform(x, y)
    settled = (np.abs(np.sign(a)) == decisive) | (np.abs(np.sign(b)) == decisive)
    return logical(settled == decisive, ~settled & (np.isnan(a) | np.isnan(b)))


def _as_logical(x: Value) -> Factor:
    return logical(as_numbers(x) != 0, gaps(x))


def _is_in(x: Value, table: Value) -> Factor:
    """A gap is in no table, as in R, so the answer is never a gap."""
    found = gaps(x) & gaps(table).any()
    if len(table) > MAX_COLUMNS:
        return logical(found | (_ranks(x, as_factor(table).used_levels()) >= 0))
    for position in range(len(table)):
        found = found | (_compare(operator.eq, x, table[np.array([position])]).codes == 1)
    return logical(found)


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    chosen = as_numbers(test) != 0
    if is_kind(yes, "factor") or is_kind(no, "factor"):
        raise TypeError("ifelse() would return a factor's codes; wrap it in as.character()")
    if is_kind(yes, "text") or is_kind(no, "text"):
        labels = np.where(chosen, labels_of(yes), labels_of(no))
        labels[np.broadcast_to(gaps(test), labels.shape)] = None
        return text(labels)
    condition, a, b = _conform(test, yes, no)
    numbers = np.where(np.isnan(condition), np.nan, np.where(condition != 0, a, b))
    return _as_logical(numbers) if is_kind(yes, "logical") and is_kind(no, "logical") else numbers


def _combine(*values: Value) -> Value:
    if any(is_kind(value, "text", "factor") for value in values):
        return text(np.concatenate([labels_of(value) for value in values]))
    numbers = np.concatenate([as_numbers(value) for value in values])
    return _as_logical(numbers) if all(is_kind(value, "logical") for value in values) else numbers


def _seq(
    from_: Value, to: Value, by: Value | None = None, length_out: Value | None = None
) -> np.ndarray:
    start, stop = as_scalar(from_), as_scalar(to)
    step = (1.0 if stop >= start else -1.0) if by is None else as_scalar(by)
    count = int((stop - start) / step + 1e-10) + 1 if length_out is None else as_scalar(length_out)
    if not 0 < count <= 1_000_000:
        raise ValueError("a sequence must have between one and a million values")
    if length_out is not None:
        return np.linspace(start, stop, int(count))
    return start + step * np.arange(count)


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
    return reduce(lenient if as_scalar(na_rm) else strict, _conform(*values))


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
    "%%": _binary(np.mod),
    "%/%": _binary(np.floor_divide),
    "floor": _unary(np.floor),
    "ceiling": _unary(np.ceil),
    "trunc": _unary(np.trunc),
    "sign": _unary(np.sign),
    "round": lambda x, digits=ZERO: np.round(as_numbers(x), int(as_scalar(digits))),
    "signif": _signif,
}

_MATHS = "abs sqrt exp expm1 log2 log10 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"  # noqa: E501
_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(np, name)) for name in _MATHS.split()},
    **{sign: partial(_compare, getattr(operator, name)) for sign, name in _RELATIONS.items()},
    **SUMMARIES,
    **STEPS,
    "(": lambda x: x,
    "I": lambda x: x,
    "offset": lambda object: as_numbers(object),
    "+": lambda x, y=ZERO: np.add(*_conform(x, y)),
    "-": lambda x, y=None: -as_numbers(x) if y is None else np.subtract(*_conform(x, y)),
    "*": _binary(np.multiply),
    "/": _binary(np.divide),
    "^": _binary(np.power),
    ":": _seq,
    "&": partial(_connect, False),
    "|": partial(_connect, True),
    "!": lambda x: logical(as_numbers(x) == 0, gaps(x)),
    "xor": lambda x, y: _compare(operator.ne, _as_logical(x), _as_logical(y)),
    "%in%": _is_in,
    "is.na": lambda x: logical(gaps(x)),
    "is.finite": lambda x: logical(np.isfinite(as_numbers(x))),
    "as.logical": _as_logical,
    "ifelse": _ifelse,
    "c": _combine,
    "seq": _seq,
    "log": _log,
    "gamma": _unary(special.gamma),
    "lgamma": _unary(special.gammaln),
    "plogis": _unary(special.expit),
    "qlogis": _unary(special.logit),
    "pnorm": _unary(special.ndtr),
    "qnorm": _unary(special.ndtri),
    "atan2": lambda y, x: np.atan2(*_conform(y, x)),
    "pmin": partial(_parallel, np.minimum, np.fmin),
    "pmax": partial(_parallel, np.maximum, np.fmax),
    "cbind": lambda *values: np.column_stack([as_numbers(value) for value in values]),
    "scale": _scale,
    "center": lambda x, *, state: _scale(x, TRUE, FALSE, state=state),
    "poly": _poly,
    "ave": _ave,
}
