"""From a specification and data to a checked design."""

import warnings
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from frontierfit.data.source import Source, column_names
from frontierfit.errors import DataError, FormulaError, FrontierWarning
from frontierfit.formula.design import Design, Recipe, assemble
from frontierfit.formula.evaluation import Memory
from frontierfit.formula.layout import advice
from frontierfit.formula.matrix import ROUNDING, Matrix
from frontierfit.formula.specification import Specification, parse_parts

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
        parts = parse_parts(specification, list(column_names(data)))
        source = Source(data, scope, parts.names())
        for atom in (atom for terms in parts.sides.values() for atom in terms.removed):
            for name in atom.names():
                source.raw(name)  # a mistyped name after a minus would leave its column in
        if not len(source.index):
            raise DataError("The data have no rows.")
        design = assemble(specification, Recipe(parts, Memory(specification.panel)), source)
        _check_matrix(design.frontier)
        _check_response(design)
        for matrix in (*design.determinants.values(), *(e.regressors for e in design.equations)):
            _check_matrix(matrix)
        if design.scaling is not None:
            _check_matrix(design.scaling)
    except RecursionError:
        raise FormulaError("The formula is nested too deeply.") from None
    except MemoryError:
        raise DataError("The design is too large for the memory. Use fewer terms.") from None
    _warn_of_lost_squares(design)
    return design


def _warn_of_lost_squares(design: Design) -> None:
    crossed = (atom for terms in design.recipe.parts.sides.values() for atom in terms.self_crossed)
    for atom in dict.fromkeys(crossed):
        if not design.is_factor(atom):
            warnings.warn(
                f"The formula crosses {atom.text} with itself, which gives {atom.text} and not its "
                f"square, as in R. For the square write I({atom.text}^2), or use translog().",
                FrontierWarning,
                stacklevel=3,
            )


def _check_matrix(matrix: Matrix) -> None:
    rows, width = matrix.values.shape
    if width >= rows:
        raise DataError(
            f"There are too few rows: {rows} in use, for {width} columns in {matrix.role}. "
            + advice(*Counter(matrix.terms).most_common(1)[0])
        )
    matrix.check_rank()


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
