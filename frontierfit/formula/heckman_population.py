"""The designs of a frontier that is seen only on selected rows, and of their selection."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from frontierfit.data.source import Source
from frontierfit.data.values import Factor, as_numbers, is_kind, locating
from frontierfit.errors import DataError, FormulaError
from frontierfit.formula.build import build_design
from frontierfit.formula.design import Design, selects
from frontierfit.formula.evaluation import Evaluator, Memory
from frontierfit.formula.sample import chosen_rows
from frontierfit.formula.specification import Specification
from frontierfit.formula.syntax import Node, literal, parse, sides


def selected_design(
    specification: Specification, formula: str, key: str, data: Any, scope: Mapping[str, Any]
) -> Design:
    """Both it and its `population` hold the selection's columns as the determinants of `key`.

    A selected row that lacks anything is dropped from both.
    """
    if not (isinstance(formula, str) and len(parse(formula).arguments) == 2 and "~" in formula):
        raise FormulaError("selection= takes a formula with both sides, as in 'adopted ~ z1 + z2'.")
    left, right = sides(formula)
    if "." in right.names():
        raise FormulaError("In selection=, list the terms: a '.' would take in the response.")
    source = Source(data, scope, [*left.names(), *right.names()])
    indicator = _indicator(left, source, chosen_rows(specification, source))
    probit = {key: f"~ {right.text}"}
    shared = {
        name: getattr(specification, name) for name in ("panel", "weights", "cluster", "subset")
    }
    population = build_design(Specification(f"{indicator} ~ 1", probit, **shared), data, scope)
    own = replace(specification, determinants={**specification.determinants, **probit})
    design = build_design(replace(own, subset=selects(population)), data, scope)
    usable = (population.response == 0) | np.isin(population.kept, design.kept)
    if design.panel and population.panel:  # time runs over the periods that nobody is seen in too
        design = replace(design, panel=replace(design.panel, span=population.panel.span))
    return replace(
        design,
        specification=replace(design.specification, subset=specification.subset),
        population=population if usable.all() else population.take(np.flatnonzero(usable)),
    )


def _indicator(left: Node, source: Source, chosen: np.ndarray) -> str:
    """An expression that is 1 on the selected rows. As in R, those have a factor's second level."""
    value, text = Evaluator(source, Memory())(left), left.text
    if len(value) != len(chosen):
        raise DataError(f"In selection=, {text} must have a value for each row.")
    if isinstance(value, Factor) and is_kind(value, "factor", "text"):
        levels = value[chosen].used_levels()
        if len(levels) > 2:
            raise DataError(
                f"In selection=, {text} has {len(levels)} levels. Say which is selected, as in "
                f"I({text} == {levels[0]!r})."
            )
        text = f"I({text} == {literal(levels[-1] if levels else '')})"
        value = Evaluator(source, Memory())(parse(text))
    with locating(text, source.index):
        numbers = as_numbers(value)[chosen]
    found = set(np.unique(numbers[~np.isnan(numbers)]).tolist())
    if not found <= {0, 1}:
        raise DataError(
            f"In selection=, {text} must be 0 or 1, true or false, or have two levels. Say which "
            f"rows are selected, as in I({text} == {max(found):g})."
        )
    if len(found) < 2:
        raise DataError(
            f"In selection=, {left.text} selects {'all' if 1 in found else 'none'} of the rows. "
            "The data must hold both those that are selected and those that are not."
        )
    return text
