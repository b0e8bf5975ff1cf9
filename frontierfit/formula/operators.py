"""R's operators, with its three-valued logic: a gap in gives a gap out, unless it cannot matter."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from frontierfit.data.columns import mostly_numbers
from frontierfit.data.values import (
    Factor,
    Value,
    as_factor,
    as_numbers,
    as_scalar,
    collation,
    gaps,
    is_kind,
    labels_of,
    logical,
    parse_numbers,
    quote,
    text,
    unlabelled,
)


def conform(*values: Value) -> list[np.ndarray]:
    """Numbers that broadcast: a vector meets each column of a matrix."""
    arrays = [as_numbers(value) for value in values]
    if len({len(array) for array in arrays} - {1}) > 1:
        raise ValueError("its parts differ in length")
    if any(array.ndim == 2 for array in arrays):
        return [array.reshape(len(array), -1) for array in arrays]
    return arrays


def unary(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda x: function(as_numbers(x))


def binary(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda x, y: function(*conform(x, y))


def _compare(relation: Callable[..., Any], x: Value, y: Value) -> Factor:
    """Numbers compare as numbers; labels in the factor's order, or else alphabetically."""
    equality, (x, y) = relation in (operator.eq, operator.ne), _alike(x, y)
    factors = [each for each in (x, y) if isinstance(each, Factor) and each.kind != "logical"]
    ordered = next((each for each in factors if each.ordered), None)
    if not equality and ordered is None and any(each.kind == "factor" for each in factors):
        raise TypeError("the levels of a factor have no order; use ordered() or %in%")
    if ordered is not None and not equality:
        x, y = (_ranks(each, ordered.levels) for each in (x, y))
    elif len(factors) == 2 or (equality and any(_has_words(each) for each in factors)):
        levels = sorted({*as_factor(x).levels, *as_factor(y).levels}, key=collation)
        x, y = _ranks(x, levels), _ranks(y, levels)
    a, b = conform(x, y)
    return logical(relation(a, b), np.isnan(a) | np.isnan(b))


def _alike(x: Value, y: Value) -> tuple[Value, Value]:
    """Labelled numbers meet text by their labels, and all else by their codes."""
    if not (is_kind(x, "text", "factor") or is_kind(y, "text", "factor")):
        return unlabelled(x), unlabelled(y)
    for one, other in ((x, y), (y, x)):
        words = as_factor(other).used_levels() if isinstance(one, np.ndarray) else ()
        if words and is_kind(other, "text", "factor") and np.isnan(parse_numbers(words)).all():
            raise TypeError(f"no number can equal the labels {quote(words)}")
    return x, y


def _has_words(factor: Factor) -> bool:
    return factor.numbers is None or bool(np.isnan(factor.numbers).any())


def _ranks(value: Value, levels: Any) -> np.ndarray:
    return as_factor(value).with_levels(levels).spread(np.arange(len(levels)), np.nan)


def _connect(decisive: bool, x: Value, y: Value) -> Factor:
    """`|` and `&`: one decisive side settles the answer even if the other is a gap."""
    a, b = conform(x, y)
    settled = (np.abs(np.sign(a)) == decisive) | (np.abs(np.sign(b)) == decisive)
    return logical(settled == decisive, ~settled & (np.isnan(a) | np.isnan(b)))


def _as_logical(x: Value) -> Factor:
    return logical(as_numbers(x) != 0, gaps(x))


def _is_in(x: Value, table: Value) -> Factor:
    """A gap is in no table, as in R, so the answer is never a gap."""
    x, table = _alike(x, table)
    if all(isinstance(each, np.ndarray) or each.kind == "logical" for each in (x, table)):
        found = np.isin(as_numbers(x), as_numbers(table))
    else:
        found = _ranks(x, as_factor(table).used_levels()) >= 0
    return logical(found | (gaps(x) & gaps(table).any()))


def _is_words(value: Value) -> bool:
    """Text, unless it is a column of numbers that are held as text."""
    is_text = isinstance(value, Factor) and value.kind == "text"
    return is_text and (len(value) == 1 or not mostly_numbers(as_factor(value)))


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    chosen = as_numbers(test) != 0
    if is_kind(yes, "factor") or is_kind(no, "factor"):
        raise TypeError("ifelse() would return a factor's codes; wrap it in as.character()")
    if _is_words(yes) or _is_words(no):
        labels = np.where(chosen, labels_of(yes), labels_of(no))
        labels[np.broadcast_to(gaps(test), labels.shape)] = None
        return text(labels)
    condition, a, b = conform(test, yes, no)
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


_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

OPERATORS: dict[str, Callable[..., Value]] = {
    **{sign: partial(_compare, getattr(operator, name)) for sign, name in _RELATIONS.items()},
    "+": lambda x, y=None: as_numbers(x) if y is None else np.add(*conform(x, y)),
    "-": lambda x, y=None: -as_numbers(x) if y is None else np.subtract(*conform(x, y)),
    "*": binary(np.multiply),
    "/": binary(np.divide),
    "^": binary(np.power),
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
}
