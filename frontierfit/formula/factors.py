"""Base R's functions that make or convert factors. See `functions` for the `state` argument."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from formulaic.transforms import contrasts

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
    known_levels,
    labels_of,
    text,
    unlabelled,
)
from frontierfit.errors import unknown
from frontierfit.formula.functions import State
from frontierfit.formula.terms import MAX_COLUMNS

CONTRASTS: dict[str, Callable[..., Any]] = {
    "treatment": contrasts.TreatmentContrasts,
    "sum": contrasts.SumContrasts,
    "helmert": contrasts.HelmertContrasts,
    "poly": contrasts.PolyContrasts,
    "sas": contrasts.SASContrasts,
}


def _remembered(x: Value, state: State, keep_unused: bool = False) -> Factor:
    factor = as_factor(x)
    levels = state.setdefault("levels", factor.levels if keep_unused else factor.used_levels())
    return replace(known_levels(factor, levels), kind="factor")


def _relabelled(factor: Factor, labels: Value) -> Factor:
    names = labels_of(labels).tolist()
    if len(names) == 1 < len(factor.levels):
        names = [f"{names[0]}{number + 1}" for number in range(len(factor.levels))]
    if len(names) != len(factor.levels) or None in names:
        raise ValueError(f"it needs {len(factor.levels)} labels, one for each level")
    return replace(factor, levels=tuple(names)).with_levels(tuple(dict.fromkeys(names)))


def _ordered(factor: Factor, ordered: Value) -> Factor:
    if not as_scalar(ordered):
        return factor
    return replace(factor, ordered=True, contrasts=CONTRASTS["poly"]())


def _factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value = FALSE,
    state: State,
) -> Factor:
    if levels is None:
        factor = _remembered(x, state)
    else:
        wanted = labels_of(levels[~gaps(levels)]).tolist()
        if len(set(wanted)) < len(wanted):
            raise ValueError("a level is given twice")
        x = x if isinstance(levels, Factor) else unlabelled(x)
        factor = replace(as_factor(x).with_levels(wanted), kind="factor")
    return _ordered(factor if labels is None else _relabelled(factor, labels), ordered)


def _relevel(x: Value, ref: Value, *, state: State) -> Factor:
    """A number is a position among the levels, as in R."""
    factor = _remembered(x, state, keep_unused=True)
    if len(ref) != 1:
        raise ValueError("ref must be one level")
    if isinstance(ref, Factor):
        first = labels_of(ref)[0]
    elif 1 <= as_scalar(ref) <= len(factor.levels):
        first = factor.levels[int(as_scalar(ref)) - 1]
    else:
        raise ValueError("a number as ref is a position; put a level's name in quotes")
    if first not in factor.levels:
        raise ValueError(unknown("level", first, factor.levels))
    return factor.with_levels([first, *(level for level in factor.levels if level != first)])


def _coded(
    data: Value,
    contr: Any = None,
    *,
    base: Value | None = None,
    levels: Value | None = None,
    state: State,
) -> Factor:
    """`C(g)`, `C(g, contr.sum)`, `C(g, base=2)` and `C(g, Treatment("north"))`."""
    factor = _factor(data, levels, state=state)
    if not callable(contr) and contr is not None and not is_kind(contr, "text"):
        raise TypeError("it needs a coding, such as contr.sum or Treatment('north')")
    if is_kind(contr, "text"):
        return _relevel(factor, contr, state={})
    factor = factor if contr is None else contr(factor)
    if base is None:
        return factor
    if factor.contrasts is not None and type(factor.contrasts) is not CONTRASTS["treatment"]:
        raise TypeError("only contr.treatment takes a base level")
    return _relevel(factor, base, state={})


def coding(
    name: str, n: Value | None = None, base: Value | None = None, reference: Value | None = None
) -> Callable[[Factor], Factor]:
    """In R's contr.treatment(5, base=2), 5 counts the levels and 2 is a position among them."""
    kind, by_position = name.lower().removeprefix("contr."), name.startswith("contr.")
    if n is not None and (isinstance(n, Factor) or not by_position):
        n, base = None, n
    base = base if reference is None else reference
    if base is not None and kind != "treatment":
        raise TypeError(f"{name} takes no base level")

    def code(factor: Factor) -> Factor:
        if n is not None and as_scalar(n) != len(factor.levels):
            raise ValueError(
                f"the number in {name}() counts the levels, which are {len(factor.levels)}"
            )
        if base is None:
            return replace(factor, contrasts=CONTRASTS[kind]())
        return _relevel(factor, as_factor(base) if n is None else base, state={})

    return code


def _equal_intervals(numbers: np.ndarray, count: float) -> np.ndarray:
    if not 2 <= count <= MAX_COLUMNS:
        raise ValueError(f"the number of intervals must be from 2 to {MAX_COLUMNS}")
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    edges = np.linspace(low, high, int(count) + 1)
    edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    return edges


def _interval_names(edges: np.ndarray, right: bool, closed: bool, digits: int) -> list[str]:
    for precision in range(digits, max(digits, 17) + 1):
        ends = [f"{edge + 0.0:.{precision}g}".replace("inf", "Inf") for edge in edges]
        if len(set(ends)) == len(ends):
            break
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed:
        outer = 0 if right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return names


def _cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    dig_lab: Value | None = None,
    ordered_result: Value = FALSE,
    *,
    state: State,
) -> Value:
    numbers = as_numbers(x)
    if not state:
        counted = len(breaks) == 1
        state["edges"] = (
            _equal_intervals(numbers, as_scalar(breaks)) if counted else np.sort(as_numbers(breaks))
        )
    edges = state["edges"]
    if not (edges[1:] > edges[:-1]).all():
        raise ValueError("the breaks are not distinct")
    on_right, closed = bool(as_scalar(right)), bool(as_scalar(include_lowest))
    codes = np.searchsorted(edges, numbers, side="left" if on_right else "right") - 1
    if closed:
        codes[numbers == edges[0 if on_right else -1]] = 0 if on_right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    digits = 3 if dig_lab is None else min(int(as_scalar(dig_lab)), 17)
    factor = Factor(codes, tuple(_interval_names(edges, on_right, closed, digits)))
    if labels is not None and is_kind(labels, "logical") and not as_scalar(labels):
        return _positions(factor)
    return _ordered(factor if labels is None else _relabelled(factor, labels), ordered_result)


def _interaction(*values: Value, drop: Value = TRUE, sep: Value | None = None) -> Factor:
    """Only the combinations that occur, the first factor varying fastest."""
    joint = "." if sep is None else labels_of(sep)[0]

    def pair(a: Factor, b: Factor) -> Factor:
        cells = as_factor(np.where(gaps(a) | gaps(b), np.nan, a.codes + len(a.levels) * b.codes))
        places = (divmod(int(cell), len(a.levels)) for cell in cells.levels)
        return Factor(cells.codes, tuple(a.levels[i] + joint + b.levels[j] for j, i in places))

    return reduce(pair, map(as_factor, values))


def _paste(default: str, *values: Value, sep: Value | None = None) -> Factor:
    joint = text([default]) if sep is None else sep
    return text(labels_of(_interaction(*values, sep=joint)))


def _positions(factor: Factor) -> np.ndarray:
    return factor.spread(np.arange(len(factor.levels)) + 1.0, np.nan)


def _as_numeric(x: Value, *, state: State) -> np.ndarray:
    """A factor gives the positions of its levels, as in R."""
    if state.setdefault("is_factor", is_kind(x, "factor")):
        return _positions(_remembered(x, state, keep_unused=True))
    return as_numbers(x)


FACTOR_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "factor": _factor,
    "ordered": partial(_factor, ordered=TRUE),
    "as.factor": lambda x, *, state: _remembered(x, state, keep_unused=True),
    "as.ordered": lambda x, *, state: _factor(x, ordered=TRUE, state=state),
    "droplevels": lambda x, *, state: _remembered(x, state),
    "relevel": _relevel,
    "C": _coded,
    "cut": _cut,
    "interaction": _interaction,
    "paste": partial(_paste, " "),
    "paste0": partial(_paste, ""),
    "as.character": lambda x: text(labels_of(x)),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": lambda x, *, state: np.trunc(_as_numeric(x, state=state)),
}
