"""From a specification and data to a checked design."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from frontierfit.data.panel import Calendar
from frontierfit.data.source import Source, column_names
from frontierfit.data.values import Factor
from frontierfit.errors import DataError, FormulaError
from frontierfit.formula.design import Design, Recipe, assemble
from frontierfit.formula.evaluation import Evaluator, Memory
from frontierfit.formula.layout import Atoms, Layout, lay_out
from frontierfit.formula.matrix import ROUNDING
from frontierfit.formula.sample import atom_values, complete_rows, no_rows_left, read_options
from frontierfit.formula.specification import SCALING, Parts, Specification, parse_parts
from frontierfit.formula.systems import check_prices, excluded_instruments

_PERFECT = 1e-9  # residuals below this share of the response's spread are rounding


def build_design(specification: Specification, data: Any, scope: Mapping[str, Any]) -> Design:
    """Evaluate the formulas on `data`, and on `scope` for names that it lacks.

    >>> data = {"y": [1.0, 3.0, 2.0, 5.0], "x": [1.0, 2.0, None, 4.0]}
    >>> design = build_design(Specification("log(y) ~ log(x)"), data, {})
    >>> design.frontier.names, design.kept.tolist()
    (('Intercept', 'log(x)'), [0, 1, 3])
    """
    specification = deepcopy(replace(specification, determinants=dict(specification.determinants)))
    try:
        return _checked(_build(specification, data, scope))
    except RecursionError:
        raise FormulaError("The formula is nested too deeply.") from None
    except MemoryError:
        raise DataError("The design is too large for the memory. Use fewer terms.") from None


def _build(specification: Specification, data: Any, scope: Mapping[str, Any]) -> Design:
    parts = parse_parts(specification, list(column_names(data)))
    source = Source(data, scope, parts.names())
    for atom in (atom for terms in parts.sides.values() for atom in terms.removed):
        for name in atom.names():
            source.raw(name)  # a mistyped name after a minus would leave its column in
    if not len(source.index):
        raise DataError("The data have no rows.")
    evaluate = Evaluator(source, Memory())
    options = read_options(specification, source)
    kept = np.flatnonzero(complete_rows(parts, evaluate, options))
    if not len(kept):
        raise no_rows_left(parts, evaluate, options)
    atoms = atom_values(parts, evaluate, kept, None)
    recipe = Recipe(
        parts,
        _layouts(parts, atoms, len(kept)),
        {atom: v.levels if isinstance(v, Factor) else None for atom, v in atoms.items()},
        evaluate.memory,
        Calendar.of(options.columns["time"][kept]) if options.dated else None,
    )
    return assemble(specification, recipe, evaluate, atoms, options, kept)


def _layouts(parts: Parts, atoms: Atoms, rows: int) -> dict[str, Layout]:
    layouts = {role: lay_out(terms, atoms, rows, role) for role, terms in parts.sides.items()}
    if SCALING in layouts:
        # The scale of inefficiency plays the intercept's part, so nothing else may.
        scaling = layouts[SCALING]
        scaling.fill(atoms, rows).check_rank()
        layouts[SCALING] = replace(scaling, columns=scaling.columns[1:])
    return layouts


def _checked(design: Design) -> Design:
    _check_response(design)
    for matrix in (*design.determinants.values(), *(each.regressors for each in design.equations)):
        matrix.check_rank()
    if design.prices is not None:
        check_prices(design)
    if not design.equations:
        return design
    excluded = excluded_instruments(design)
    return replace(
        design,
        recipe=replace(design.recipe, excluded=excluded),
        equations=tuple(replace(each, excluded=excluded[each.name]) for each in design.equations),
    )


def _check_response(design: Design) -> None:
    response, frontier, name = design.response, design.frontier, design.response_name
    low, high = response.min(), response.max()
    if max(-low, high) > 1e150:
        raise DataError(f"The response {name} is too large to compute with. Rescale it.")
    if high - low <= ROUNDING * abs(high):
        raise DataError(f"The response {name} is constant ({high:g}): there is nothing to explain.")
    if isinstance(frontier.offset, np.ndarray):
        response = response - frontier.offset
    if frontier.spans(response, _PERFECT):
        raise DataError(
            f"The frontier is a perfect fit of {name}, which leaves no noise or inefficiency. "
            "Remove any term that is computed from the response."
        )
