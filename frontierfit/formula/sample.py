"""Evaluate all parts of a model, and keep the rows that are complete in every one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from frontierfit.data.columns import read_column, refuse_misspelt_levels, refuse_numbers_as_text
from frontierfit.data.panel import group_codes, read_periods
from frontierfit.data.source import Source
from frontierfit.data.values import (
    Factor,
    UnusableRows,
    Value,
    as_numbers,
    is_kind,
    known_levels,
    name_rows,
)
from frontierfit.errors import DataError, FormulaError, unknown
from frontierfit.formula.evaluation import Evaluator
from frontierfit.formula.specification import Parts, Specification
from frontierfit.formula.syntax import Node

# How the fitted sample held an atom: a factor's levels, or None for numbers.
Levels = Mapping[Node, tuple[str, ...] | None]


@dataclass
class Options:
    """The columns that options name, for all the input's rows, and where each has gaps."""

    firms: pd.Series | None = None
    periods: pd.Series | None = None
    dated: bool = False
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    gaps: dict[str, np.ndarray] = field(default_factory=dict)


def read_options(specification: Specification, source: Source) -> Options:
    options = Options()
    if specification.panel is not None:
        panel = specification.panel
        if not isinstance(panel, tuple | list) or len(panel) != 2:
            raise DataError("panel must name two columns, as in panel=('firm', 'year').")
        options.firms, options.periods = (source.option(each, "panel") for each in panel)
        firm = group_codes(options.firms)
        time, options.dated = read_periods(options.periods, panel[1])
        options.columns |= {"firm": firm, "time": time}
        options.gaps |= {"the panel's firm": firm < 0, "the panel's period": np.isnan(time)}
    if specification.weights is not None:
        weights = options.columns["weights"] = _read_weights(specification.weights, source)
        options.gaps["weights"] = ~(weights > 0)
    if specification.cluster is not None:
        codes = group_codes(source.option(specification.cluster, "cluster"))
        options.columns["cluster"], options.gaps["cluster"] = codes, codes < 0
    return options


def _read_weights(given: object, source: Source) -> np.ndarray:
    name = f"weights={given!r}" if isinstance(given, str) else "weights"
    try:
        weights = as_numbers(read_column(source.option(given, "weights")))
    except UnusableRows as error:
        raise error.located(name, source.index) from None
    for problem, rows in (("negative", weights < 0), ("infinite", np.isinf(weights))):
        if rows.any():
            raise DataError(
                f"{name} is {problem} in {name_rows(source.index, rows)}. A weight is a positive "
                "number, or 0 to leave the row out."
            )
    return weights


def complete_rows(parts: Parts, evaluate: Evaluator, options: Options) -> np.ndarray:
    """A mask of the rows without a gap. An invalid value in one of them is an error."""
    atoms = parts.atoms()
    dropped = np.zeros(len(evaluate.source.index), dtype=bool)
    for atom in atoms:
        _check_length(atom, evaluate)
        dropped |= evaluate.missing(atom)
    for gap in options.gaps.values():
        dropped |= gap
    for atom in atoms:
        evaluate.refuse_faults(atom, ~dropped)
    return ~dropped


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


def no_rows_left(parts: Parts, evaluate: Evaluator, options: Options) -> DataError:
    missing = {atom.text: evaluate.missing(atom) for atom in parts.atoms()} | options.gaps
    worst = max(missing, key=lambda name: missing[name].sum())
    return DataError(
        f"No rows are left once those with gaps are dropped. {worst} alone rules out "
        f"{missing[worst].sum()} of {len(missing[worst])} rows."
    )


def atom_values(
    parts: Parts, evaluate: Evaluator, kept: np.ndarray, levels: Levels | None
) -> dict[Node, Value]:
    """Each atom on the kept rows, as numbers or as a factor with only the model's levels."""
    index = evaluate.source.index
    single = parts.single_columns()
    values = {}
    for atom in parts.atoms():
        value = evaluate(atom) if len(kept) == len(index) else evaluate(atom)[kept]
        try:
            if levels is not None:
                known = levels[atom]
                value = as_numbers(value) if known is None else known_levels(value, known)
            elif atom in single or is_kind(value, "date"):
                value = as_numbers(value)
            elif isinstance(value, Factor):
                value = _with_used_levels(atom, value)
        except UnusableRows as error:
            raise error.located(atom.text, index[kept]) from None
        except TypeError:
            raise DataError(f"{atom.text} must be numbers, but it is a factor.") from None
        if atom in single and np.ndim(value) != 1:  # type: ignore[arg-type]
            raise FormulaError(f"{atom.text} must be one column, but it is several.")
        values[atom] = value
    return values


def _with_used_levels(atom: Node, factor: Factor) -> Factor:
    if factor.kind == "text" and all(n.kind == "name" or n.calls("I", "(") for n in atom.walk()):
        refuse_numbers_as_text(factor)
        refuse_misspelt_levels(factor)
    used = factor.used_levels()
    if len(used) < 2:
        raise DataError(
            f"{atom.text} is constant ({used[0]!r}) in the rows in use, so it is collinear with "
            "the intercept. Remove it."
        )
    return factor.with_levels(used)
