"""A design in which some expressions are drawn afresh, with all that is computed from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from frontierfit.data.source import Source
from frontierfit.data.values import Value, as_numbers
from frontierfit.errors import FrontierError
from frontierfit.formula.design import Design, arrays_of, shifted_by
from frontierfit.formula.evaluation import Evaluator
from frontierfit.formula.functions import SHIFTS
from frontierfit.formula.layout import whole_matrix
from frontierfit.formula.sample import atom_values
from frontierfit.formula.specification import FRONTIER
from frontierfit.formula.syntax import Node

#: Values of expressions, on a design's rows.
Drawn: TypeAlias = Mapping[Node, np.ndarray]
#: Each pass settles one more period of a lag. So many more serve the equations within a period.
_SPARE_PASSES = 50


def redrawn(design: Design, draw: Callable[[Design], Drawn], outcomes: Sequence[Node]) -> Design:
    """The design whose values are those that `draw` gives for it.

    `draw` must use the same random numbers each time. `outcomes` are the expressions that depend on
    the row's own inefficiency, so that nothing on the same row may be computed from them.
    """
    for outcome in outcomes:
        _refuse_simultaneity(design, outcome)
    values = draw(design)
    if _changes_nothing_else(design, values):
        return with_values(design, values)
    periods = len(np.unique(design.panel.time)) if design.panel else 1
    for _ in range(periods + _SPARE_PASSES):
        design = with_values(design, values)
        before, values = values, draw(design)
        if all(np.allclose(values[node], before[node], rtol=1e-10, atol=1e-10) for node in values):
            return design
    raise _cannot_draw(f"the equations of {', '.join(node.text for node in values)} are circular")


def with_values(design: Design, values: Drawn) -> Design:
    parts, kept = design.recipe.parts, design.kept
    if _changes_nothing_else(design, values):
        assert parts.response is not None
        return replace(design, response=values[parts.response])
    variables, known = dict(design.variables), dict[Node, Value]()
    # The response comes last, since it may be a ratio to an endogenous variable.
    for node in sorted(values, key=lambda node: node == parts.response):
        known[node] = column = np.array(as_numbers(_evaluator(design, design.variables)(node)))
        column[kept] = values[node]
        if (name := _variable(design, node)) and any(_dependents(design, node)):
            variables[name] = _solved(design, variables, node, name, column)
    evaluate = _evaluator(design, variables)
    evaluate.values |= known
    for atom in parts.atoms():
        evaluate(atom)
        evaluate.refuse_faults(atom, design.align(np.ones(len(kept))) == 1)
    atoms = atom_values(parts, evaluate, kept, design.recipe.levels)
    whole = {role: whole_matrix(t, atoms, len(kept), role) for role, t in parts.sides.items()}
    arrays = arrays_of(design.specification, parts, atoms, whole)
    return replace(design, **arrays, variables=variables, shifted=shifted_by(evaluate))


def _changes_nothing_else(design: Design, values: Drawn) -> bool:
    response = design.recipe.parts.response
    return all(node == response and not any(_dependents(design, node)) for node in values)


def _evaluator(design: Design, variables: Mapping[str, Value]) -> Evaluator:
    """It keeps the fitted centres and knots, but reads a firm's other rows afresh."""
    memory = design.recipe.memory.copy()
    memory.states = {k: v for k, v in memory.states.items() if not k.calls("ave", *SHIFTS)}
    evaluate = Evaluator(Source(variables, {}, (), design.index), memory)
    if memory.history is not None:
        evaluate.panel = memory.history
    return evaluate


def _variables(design: Design, node: Node, lagged: bool = True) -> list[str]:
    """Those that vary by row: all, or only those that it reads outside a lag."""
    if node in design.recipe.memory.constants or (not lagged and node.calls("lag")):
        return []
    if node.kind == "name":
        return [node.head] if node.head in design.variables else []
    return [name for inner in node.arguments for name in _variables(design, inner, lagged)]


def _variable(design: Design, node: Node) -> str | None:
    """The variable that a draw of this expression moves: its first that is not held.

    The regressors hold their variables against the response, such as the price in log(cost/price).
    A distance function has none left, and its ratios stay as they are.
    """
    parts, held = design.recipe.parts, set[str]()
    if node == parts.response:
        regressors = (atom for atom in parts.sides[FRONTIER].atoms if not atom.calls("ave"))
        held = {name for atom in regressors for name in _variables(design, atom, lagged=False)}
    return next((name for name in _variables(design, node) if name not in held), None)


def _dependents(design: Design, node: Node, lagged: bool = True) -> Iterator[Node]:
    """The model's other expressions that are computed from this one."""
    parts, name, own = design.recipe.parts, _variable(design, node), set(_variables(design, node))
    for atom in dict.fromkeys(atom for terms in parts.sides.values() for atom in terms.atoms):
        if atom == node != parts.response:  # a regressor, which is drawn itself
            continue
        names = _variables(design, atom, lagged)
        if name in names if name else set(names) == own:
            yield atom


def _refuse_simultaneity(design: Design, outcome: Node) -> None:
    for atom in _dependents(design, outcome, lagged=_variable(design, outcome) is None):
        raise _cannot_draw(
            f"{atom.text} is computed from {outcome.text}, which it helps to explain"
        )


def _solved(
    design: Design, variables: Mapping[str, Value], node: Node, name: str, wanted: np.ndarray
) -> np.ndarray:
    """The variable at which an expression that is linear in it, or in its log, has these values."""

    def value_at(column: np.ndarray) -> np.ndarray:
        return as_numbers(_evaluator(design, {**variables, name: column})(node))

    start = as_numbers(variables[name])
    for moved in (lambda step: start + step, lambda step: start * np.exp(step)):
        steps = (wanted - value_at(start)) / (value_at(moved(1.0)) - value_at(start))
        solution = start.copy()
        solution[design.kept] = moved(steps)[design.kept]
        if np.allclose(value_at(solution)[design.kept], wanted[design.kept], 1e-9, 1e-9):
            return solution
    raise _cannot_draw(f"other terms use {name}, and {node.text} cannot be solved for it")


def _cannot_draw(reason: str) -> FrontierError:
    return FrontierError(
        f"No sample can be drawn from this model, since {reason}. A bootstrap can resample the "
        "rows or firms instead, and a test can take method='asymptotic'."
    )
