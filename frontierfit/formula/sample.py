"""Evaluate all parts of a model, and keep the chosen rows that are complete in every one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from frontierfit.data.columns import read_column, refuse_numbers_as_text, refuse_stray_spellings
from frontierfit.data.source import Source
from frontierfit.data.values import (
    Factor,
    UnusableRows,
    Value,
    as_numbers,
    is_kind,
    known_levels,
    locating,
)
from frontierfit.errors import DataError, FormulaError, unknown
from frontierfit.formula.evaluation import Evaluator, Memory
from frontierfit.formula.functions import SHIFTS
from frontierfit.formula.specification import Parts, Specification
from frontierfit.formula.syntax import Node, parse

# How the fitted sample held an atom: a factor's levels, or None for numbers.
Levels = Mapping[Node, tuple[str, ...] | None]


def chosen_rows(specification: Specification, source: Source) -> np.ndarray:
    """Where `subset=` is true. A gap is not."""
    given, rows = specification.subset, len(source.index)
    if given is None:
        return np.ones(rows, dtype=bool)
    with locating("subset", source.index):
        if isinstance(given, str):
            truth = as_numbers(Evaluator(source, Memory(specification.panel))(parse(given)))
        else:
            truth = as_numbers(read_column(source.option(given, "subset")))
    if truth.shape != (rows,) or not np.isin(truth[~np.isnan(truth)], (0, 1)).all():
        raise DataError("subset must be true or false on each row, as in subset='year > 2001'.")
    if not (truth == 1).any():
        raise DataError("subset is true on no row.")
    return truth == 1


def read_weights(given: Any, source: Source, in_use: np.ndarray) -> np.ndarray:
    with locating(f"weights={given!r}" if isinstance(given, str) else "weights", source.index):
        weights = as_numbers(read_column(source.option(given, "weights")))
        for problem, rows in (("is negative", weights < 0), ("is infinite", np.isinf(weights))):
            if (rows & in_use).any():
                remedy = "A weight is a positive number, or 0 to leave the row out."
                raise UnusableRows(problem, rows & in_use, remedy)
    return weights


def complete_rows(
    parts: Parts, evaluate: Evaluator, gaps: Mapping[str, np.ndarray], needed: bool
) -> np.ndarray:
    """The positions of the rows without a gap. An invalid value in one of them is an error."""
    atoms = parts.atoms()
    for atom in atoms:
        _check_length(atom, evaluate)
    missing = {atom.text: evaluate.missing(atom) for atom in atoms} | dict(gaps)
    complete = ~np.any(list(missing.values()), axis=0)
    for atom in atoms:
        evaluate.refuse_faults(atom, complete)
    if needed and not complete.any():
        worst = max(missing, key=lambda name: missing[name].sum())
        raise DataError(
            f"No rows are left once those with gaps are dropped. {worst} alone rules out "
            f"{missing[worst].sum()} of {len(complete)} rows.{_on_empty_lags(atoms, evaluate)}"
        )
    return np.flatnonzero(complete)


def _on_empty_lags(atoms: list[Node], evaluate: Evaluator) -> str:
    """Why a lag, lead or difference has no value on any row, if there is such a one."""
    shifts = (node for atom in atoms for node in atom.walk() if node.calls(*SHIFTS))
    for shift in shifts:
        variable = shift.arguments[0] if shift.arguments else shift
        is_empty = evaluate.missing(shift).all() and not evaluate.missing(variable).all()
        if not is_empty or evaluate.is_users(shift):
            continue
        firm, period = evaluate.panel.names
        step = evaluate.panel.take(np.flatnonzero(~evaluate.panel.gaps)).usual_step()
        if step is None:
            return f" No {firm} has more than one row."
        return (
            f" {shift.text} counts periods of {period}, not rows, and no {firm} has two rows that "
            f"far apart. Its rows are usually {step:g} apart, so one row is "
            f"{shift.head}({variable.text}, {step:g})."
        )
    return ""


def _check_length(atom: Node, evaluate: Evaluator) -> None:
    found, source = len(evaluate(atom)), evaluate.source
    if found == len(source.index):
        return
    problem = f"{atom.text} has {found} value{'s' * (found != 1)}, not one for each of the "
    problem += f"{len(source.index)} rows."
    # A mistyped column may happen to be a variable in the caller's scope.
    outside = [name for name in atom.names() if name not in source.labels]
    if outside and source.labels:
        problem += " " + unknown("column", outside[0], source.labels)
    raise (FormulaError if found == 1 else DataError)(problem)


def atom_values(
    parts: Parts, evaluate: Evaluator, kept: np.ndarray, levels: Levels | None
) -> dict[Node, Value]:
    """Each atom on the kept rows, as numbers or as a factor with only the model's levels."""
    index, single, values = evaluate.source.index, parts.single_columns(), {}
    index = index if len(kept) == len(index) else index[kept]
    for atom in parts.atoms():
        value = evaluate(atom) if len(kept) == len(evaluate(atom)) else evaluate(atom)[kept]
        try:
            with locating(atom.text, index):
                if levels is not None:
                    known = levels[atom]
                    value = as_numbers(value) if known is None else known_levels(value, known)
                elif atom in single or is_kind(value, "date", "labelled"):
                    value = as_numbers(value)
                elif isinstance(value, Factor):
                    value = _with_used_levels(atom, value)
        except TypeError:
            raise DataError(f"{atom.text} must be numbers, but it is a factor.") from None
        if atom in single and np.ndim(value) != 1:  # type: ignore[arg-type]
            raise FormulaError(f"{atom.text} must be one column, but it is several.")
        values[atom] = value
    return values


def _with_used_levels(atom: Node, factor: Factor) -> Factor:
    if factor.kind == "text" and all(n.kind == "name" or n.calls("I", "(") for n in atom.walk()):
        refuse_numbers_as_text(factor)
        refuse_stray_spellings(factor)
    used = factor.used_levels()
    if len(used) < 2:
        raise DataError(
            f"{atom.text} is constant ({used[0]!r}) in the rows in use, so it is collinear with "
            "the intercept. Remove it."
        )
    return factor.with_levels(used)
