"""What a system asks of its frontier, prices and instruments."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from frontierfit.errors import DataError, FormulaError, unknown
from frontierfit.formula.design import Design
from frontierfit.formula.matrix import COLLINEAR, INTERCEPT, ROUNDING
from frontierfit.formula.specification import FRONTIER
from frontierfit.formula.surface import hidden_product
from frontierfit.formula.syntax import Node


def with_priced_inputs(design: Design) -> Design:
    """The design with its prices in the inputs' order, and specified by the inputs' columns."""
    specification, parts, names = design.specification, design.recipe.parts, design.frontier.names
    given = specification.prices
    assert design.prices is not None and given is not None
    if isinstance(given, Mapping):
        columns = [_column_of(design, name) for name in given]
    else:
        columns = _possible_inputs(design)
    if problem := _departure_from_cobb_douglas(design, columns):
        raise FormulaError(
            f"With prices the frontier must be Cobb-Douglas, but {problem}. Give an intercept and "
            "one log input for each price, as in 'log(y) ~ log(k) + log(l)'."
        )
    _check_own_logs(design, columns)
    count = design.prices.shape[1]
    if count != len(set(columns)):
        inputs = ", ".join(names[each] for each in sorted(set(columns)))
        raise FormulaError(
            f"prices has {count} entr{'y' if count == 1 else 'ies'}, but the frontier has "
            f"{len(set(columns))} inputs ({inputs}). Give one log price for each. With a dict from "
            "input to price, the other terms are controls."
        )
    if count < 2:
        raise FormulaError("A system with prices needs at least two inputs. For one, use fit().")
    order = np.argsort(columns)
    parts = replace(parts, prices=tuple(parts.prices[each] for each in order))
    by_input = dict(
        zip(np.take(names, sorted(columns)).tolist(), (e.text for e in parts.prices), strict=True)
    )
    design = replace(
        design,
        specification=replace(specification, prices=by_input),
        recipe=replace(design.recipe, parts=parts),
        prices=design.prices[:, order],
    )
    for name, ratio in zip([*by_input][1:], log_cost_ratios(design), strict=True):
        if np.ptp(ratio) <= COLLINEAR + ROUNDING * np.abs(ratio).max():
            raise DataError(
                f"The first-order condition of {name} holds exactly: its cost is a fixed multiple "
                "of the first input's. Check the prices."
            )
    return design


def priced_columns(design: Design) -> list[int]:
    """The frontier's columns that have a price."""
    return [design.frontier.names.index(name) for name in design.specification.prices or ()]


def log_cost_ratios(design: Design) -> np.ndarray:
    """ln(p_1 x_1 / p_j x_j), as (later inputs, rows)."""
    assert design.prices is not None
    first, *others = (design.frontier.values[:, priced_columns(design)] + design.prices).T
    return first - np.array(others)


def _column_of(design: Design, name: object) -> int:
    """Of the term with this name, or else of the first that is made of this one variable."""
    names, terms = design.frontier.names, design.frontier.terms
    for place, term in sorted(enumerate(terms), key=lambda pair: names[pair[0]] != name):
        if term and (names[place] == name or _variables(design, *term) == {name}):
            return place
    raise FormulaError("In prices=: " + unknown("input", name, names[1:]))


def _possible_inputs(design: Design) -> list[int]:
    """The columns but for those of factors and of whole numbers, such as a trend: no logs."""

    def is_control(atom: Node) -> bool:
        values = (design.variables[name] for name in _variables(design, atom))
        is_whole = all(
            not isinstance(e, np.ndarray) or not (e[design.kept] % 1).any() for e in values
        )
        return design.is_factor(atom) or (is_whole and not any(e.is_log for e in atom.walk()))

    return [i for i, term in enumerate(design.frontier.terms) if not all(map(is_control, term))]


def has_unpriced_input(design: Design) -> bool:
    """Whether a term without a price may be a fixed input."""
    return len(_possible_inputs(design)) > len(design.specification.prices or ())


def _check_own_logs(design: Design, columns: list[int]) -> None:
    """The first-order conditions hold for the natural logs of the inputs themselves."""
    parts = design.recipe.parts
    quantities = [*filter(None, [parts.response]), *(design.frontier.terms[i][0] for i in columns)]
    controls = [atom for atom in parts.sides[FRONTIER].atoms if atom not in quantities]
    for one, other in (*combinations(dict.fromkeys(quantities), 2), *product(quantities, controls)):
        if shared := _variables(design, one) & _variables(design, other):
            raise FormulaError(
                f"With prices, output and inputs must each enter once and not as ratios, but "
                f"{one.text} and {other.text} share {min(shared)}. Give each its own log, and "
                "each input its own price, as in 'log(y) ~ log(land) + log(labour)'."
            )
    for node in (*quantities, *parts.prices):
        if design.natural_logs(node) != 1:
            raise FormulaError(f"With prices, logs must be natural logs, and {node.text} is not.")


def _departure_from_cobb_douglas(design: Design, columns: list[int]) -> str | None:
    matrix = design.frontier
    if not matrix.has_intercept:
        return "it has no intercept"
    inputs = {atom for place in columns for atom in matrix.terms[place]}
    for term in matrix.terms:
        if len(term) > 1 and inputs & set(term):
            return f"{':'.join(atom.text for atom in term)} is an interaction"
    for place in columns:
        if np.isin(matrix.values[:, place], (0, 1)).all():
            return f"{matrix.names[place]} is a dummy"
    curved = _curved_term(design, columns) or hidden_product(design, inputs)
    return curved and f"{curved} is not linear in the log inputs"


def _curved_term(design: Design, columns: list[int]) -> str | None:
    atoms = {place: design.frontier.terms[place][0] for place in columns}
    # An aggregate, such as log(own + hired), is an input in its own right.
    suspects = [
        place
        for place, atom in atoms.items()
        if not (atom.kind == "name" or atom.is_log)
        or sum(bool(_variables(design, atom) & _variables(design, e)) for e in atoms.values()) > 1
    ]
    slopes = design.frontier_slopes().values() if suspects else ()
    for place in suspects:
        own = [slope[:, place] for slope in slopes]
        constant = all(np.ptp(each) <= 1e-6 * np.abs(each).max() for each in own)
        if not constant or not np.any(own):
            return design.frontier.names[place]
    return None


def _variables(design: Design, *nodes: Node) -> set[str]:
    return {name for node in nodes for name in node.names() if name in design.variables}


def excluded_instruments(design: Design) -> dict[str, tuple[str, ...]]:
    """For each equation, the names of the columns that are no exogenous term of the model."""
    parts, frontier = design.recipe.parts, design.frontier
    explaining = [atom for terms in parts.explanatory().values() for atom in terms.atoms]
    endogenous = _variables(design, *parts.endogenous, *filter(None, [parts.response]))
    matrices = [frontier, *design.determinants.values(), *filter(None, [design.scaling])]
    excluded, instruments = {}, []
    for left, equation in zip(parts.endogenous, design.equations, strict=True):
        if not _variables(design, left) & _variables(design, *explaining):
            known = [atom.text for atom in explaining]
            raise FormulaError(
                "The left side of an equation must be a regressor of the frontier, or a "
                f"determinant. {unknown('regressor', left.text, known)}"
            )
        regressors = equation.regressors
        if regressors.spans(equation.response - regressors.offset):
            raise DataError(
                f"In {regressors.role} the fit is perfect, so it has no error to model."
            )
        places = [
            place
            for place, term in enumerate(regressors.terms)
            if regressors.names[place] != INTERCEPT
            and not _variables(design, *term) <= endogenous
            and not any(matrix.spans(regressors.values[:, place]) for matrix in matrices)
        ]
        excluded[equation.name] = tuple(regressors.names[place] for place in places)
        if not excluded[equation.name]:
            raise FormulaError(
                f"The equation for {left.text} has no excluded instrument. Add a variable that "
                "moves it but is neither in the frontier nor a determinant."
            )
        instruments.append(regressors.values[:, places])
    count = _rank_beyond(frontier.basis, np.hstack(instruments))
    if count < len(excluded):
        raise FormulaError(
            f"There are {len(excluded)} equations but only {count} distinct excluded "
            f"instrument{'s' * (count != 1)}. Add instruments, so that there is one for each."
        )
    return excluded


def _rank_beyond(basis: np.ndarray, columns: np.ndarray) -> int:
    columns = columns - columns.mean(axis=0)
    residuals = columns - basis @ (basis.T @ columns) / len(basis)
    norms = np.linalg.norm(columns, axis=0)
    return int(np.linalg.matrix_rank(residuals / np.where(norms > 0, norms, 1), tol=COLLINEAR))
