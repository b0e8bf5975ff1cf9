"""New samples drawn from a fitted model."""

from dataclasses import replace

import numpy as np

from frontierfit.design import Design
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.build import row_order
from frontierfit.parameters import Array
from frontierfit.results.scores import rows_at


def simulate(estimate: Estimate, generator: np.random.Generator) -> Design:
    """The design with everything endogenous drawn afresh, at the estimated parameters."""
    design, natural = estimate.design, estimate.natural
    rows = rows_at(natural, estimate.params)
    drawn, coefficients = (
        natural.distribution.draw(rows, generator),
        estimate.params[natural.slices["e"]],
    )
    change, *others = (
        drawn[error_term.residual] - rows.values[error_term.residual]
        for error_term in natural.distribution.error_terms
    )
    if not others:
        response = design.response.copy()
        response[row_order(design)] += change
        return replace(design, response=response)
    values = design.frontier.values.copy()
    if design.prices is not None:
        # Output is given. The conditions set the inputs' ratios, and the frontier their level.
        ratios = np.column_stack([0 * change, *others])
        level = (ratios @ coefficients[1:] - change) / coefficients[1:].sum()
        values[:, 1:] += level[:, None] - ratios
        return replace(design, frontier=replace(design.frontier, values=values))
    for column, shift in zip(_endogenous_columns(design), others, strict=True):
        values[:, column] += shift
    return replace(
        design,
        response=design.response + change + (values - design.frontier.values) @ coefficients,
        frontier=replace(design.frontier, values=values),
        equations=tuple(
            replace(each, response=each.response + shift)
            for each, shift in zip(design.equations, others, strict=True)
        ),
    )


def endogenous_variables(design: Design) -> dict[str, Array]:
    """What `simulate` draws, by name."""
    if design.prices is not None:
        return dict(zip(design.frontier.names[1:], design.frontier.values.T[1:], strict=True))
    return {design.response_name: design.response} | {
        each.name: each.response for each in design.equations
    }


def _endogenous_columns(design: Design) -> list[int]:
    slopes, names = design.frontier_slopes(), design.frontier.names
    for each in design.equations:
        others = (
            np.delete(slopes[each.name], names.index(each.name), axis=1)
            if each.name in slopes and each.name in names
            else None
        )
        if each.name not in names or (others is not None and others.any()):
            raise FrontierError(
                f"Drawing new samples needs {each.name} to enter the frontier as one term of its "
                "own. For a bootstrap, resample with method='rows'."
            )
    return [names.index(each.name) for each in design.equations]
