"""What a system asks of its frontier, prices and instruments."""

from itertools import combinations, combinations_with_replacement

import numpy as np

from frontierfit.errors import DataError, FormulaError, unknown
from frontierfit.formula.design import Design
from frontierfit.formula.matrix import COLLINEAR, INTERCEPT
from frontierfit.formula.specification import FRONTIER
from frontierfit.formula.syntax import Node


def check_prices(design: Design) -> None:
    assert design.prices is not None
    problem = _departure_from_cobb_douglas(design)
    if problem:
        raise FormulaError(
            f"With prices the frontier must be Cobb-Douglas, but {problem}. Give an intercept and "
            "one log input for each price, as in 'log(y) ~ log(k) + log(l)'."
        )
    _check_own_logs(design)
    inputs, count = design.frontier.names[1:], design.prices.shape[1]
    if count != len(inputs):
        raise FormulaError(
            f"prices has {count} entr{'y' if count == 1 else 'ies'}, but the frontier has "
            f"{len(inputs)} inputs ({', '.join(inputs)}). Give one log price for each, in order."
        )
    if count < 2:
        raise FormulaError("A system with prices needs at least two inputs. For one, use fit().")


def _check_own_logs(design: Design) -> None:
    """The first-order conditions hold for the natural logs of the inputs themselves."""
    parts = design.recipe.parts
    quantities = [*filter(None, [parts.response]), *parts.sides[FRONTIER].atoms]
    for one, other in combinations(quantities, 2):
        if shared := _variables(design, one) & _variables(design, other):
            raise FormulaError(
                f"With prices, output and inputs must not be ratios to one another, but "
                f"{one.text} and {other.text} share {min(shared)}. Give each its own log, and "
                "each input its own price, as in 'log(y) ~ log(land) + log(labour)'."
            )
    for node in (*quantities, *parts.prices):
        if design.natural_logs(node) != 1:
            raise FormulaError(f"With prices, logs must be natural logs, and {node.text} is not.")


def _departure_from_cobb_douglas(design: Design) -> str | None:
    terms = design.recipe.parts.sides[FRONTIER]
    if not terms.intercept:
        return "it has no intercept"
    if terms.offsets:
        return f"it has {terms.offsets[0].text}"
    for term in terms.products:
        if len(term) > 1:
            return f"{':'.join(atom.text for atom in term)} is an interaction"
        if design.is_factor(term[0]):
            return f"{term[0].text} is a factor"
    names, values = design.frontier.names, design.frontier.values
    for name, column in zip(names[1:], values.T[1:], strict=True):
        if np.isin(column, (0, 1)).all():
            return f"{name} is a dummy"
    curved = _curved_term(design) or _product_column(names[1:], values[:200, 1:])
    return curved and f"{curved} is not linear in the log inputs"


def _curved_term(design: Design) -> str | None:
    atoms = [term[0] for term in design.frontier.terms[1:]]
    # An aggregate, such as log(own + hired), is an input in its own right.
    suspects = [
        position
        for position, atom in enumerate(atoms, start=1)
        if not (atom.kind == "name" or atom.is_log)
        or sum(bool(_variables(design, atom) & _variables(design, other)) for other in atoms) > 1
    ]
    slopes = design.frontier_slopes().values() if suspects else ()
    for position in suspects:
        columns = [slope[:, position] for slope in slopes]
        constant = all(np.ptp(each) <= 1e-6 * np.abs(each).max() for each in columns)
        if not constant or not np.any(columns):
            return design.frontier.names[position]
    return None


def _product_column(names: tuple[str, ...], columns: np.ndarray) -> str | None:
    """A square or cross product that was computed beforehand, as translog data often have."""
    centred = columns - columns.mean(axis=0)
    for a, b in combinations_with_replacement(range(len(names)), 2):
        product = columns[:, a] * columns[:, b]
        product -= product.mean()
        agreement = (product @ centred) ** 2 > (1 - 1e-8) * (product @ product) * (centred**2).sum(
            0
        )
        agreement[[a, b]] = False
        if agreement.any():
            return names[int(np.argmax(agreement))]
    return None


def _variables(design: Design, *nodes: Node) -> set[str]:
    return {name for node in nodes for name in node.names() if name in design.variables}


def excluded_instruments(design: Design) -> dict[str, tuple[int, ...]]:
    """For each equation, the columns that the frontier does not span."""
    parts, frontier = design.recipe.parts, design.frontier
    in_frontier = _variables(design, *parts.sides[FRONTIER].atoms)
    endogenous = _variables(design, *parts.endogenous, *filter(None, [parts.response]))
    excluded, instruments = {}, []
    for left, equation in zip(parts.endogenous, design.equations, strict=True):
        if not _variables(design, left) & in_frontier:
            raise FormulaError(
                f"The left side of an equation must be a regressor of the frontier. "
                f"{unknown('regressor', left.text, frontier.names[frontier.has_intercept :])}"
            )
        regressors = equation.regressors
        if regressors.spans(equation.response - regressors.offset):
            raise DataError(
                f"In {regressors.role} the fit is perfect, so it has no error to model."
            )
        excluded[equation.name] = tuple(
            position
            for position, term in enumerate(regressors.terms)
            if regressors.names[position] != INTERCEPT
            and not _variables(design, *term) <= endogenous
            and not frontier.spans(regressors.values[:, position])
        )
        if not excluded[equation.name]:
            raise FormulaError(
                f"The equation for {left.text} has no excluded instrument. Add a variable that "
                "moves it but is not in the frontier."
            )
        instruments.append(regressors.values[:, excluded[equation.name]])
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
