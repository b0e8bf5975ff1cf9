"""The frontier's derivatives, and their sum where all of them are elasticities of one output.

The sum is not called returns to scale, since a formula does not tell an input from a control.
"""

import warnings

import numpy as np
import pandas as pd

from frontierfit.analysis.roles import evident_inputs
from frontierfit.analysis.rows import RowFigures, coefficients_of
from frontierfit.analysis.technology import WRONG_SIGN
from frontierfit.errors import FrontierError, FrontierWarning
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula.slopes import is_logged, slope_name
from frontierfit.formula.surface import Surface
from frontierfit.models.model import Component
from frontierfit.parameters import Array

SUM = "sum"


def elasticities(estimate: Estimate, components: list[Component], average: bool) -> pd.DataFrame:
    frontier = components[0].frontier
    rows, surface = RowFigures(estimate, components, frontier.design), Surface(frontier.design)
    variables, doubt = evident_inputs(frontier, surface)
    if not variables:
        raise FrontierError("The frontier has no numeric input, so it has no elasticities.")
    surface.refuse_hidden_products(variables)
    logged = {each: is_logged(surface.paths(each)) for each in variables}
    slopes, names = surface.slopes(logged), [slope_name(surface.paths(e)) for e in variables]

    def derivatives(component: Component, params: Array) -> dict[str, Array]:
        # A variable that stands under no log is taken to be a log of the response's own base.
        return {
            name: slopes[each].at(coefficients_of(component, params))
            * (frontier.to_natural_logs if logged[each] else 1)
            for name, each in zip(names, variables, strict=True)
        }

    def with_sum(component: Component, params: Array) -> dict[str, Array]:
        columns = derivatives(component, params)
        return columns | {SUM: np.sum([*columns.values()], axis=0)}

    by_row = rows.values(derivatives, estimate.params)
    if not doubt and min(map(rows.mean, by_row.values())) < 0:
        means = rows.table(derivatives, average=True)
        for name in means.index[means["estimate"] < -3 * means["std_error"]]:
            doubt = f"{name} clearly lowers the output, so it may be no input"
    if doubt:
        warnings.warn(
            f"These are the frontier's derivatives. Their sum is left out, since {doubt}. "
            "Returns to scale need the variables' roles: technology(inputs=, outputs=, prices=, "
            "time=, logs=). In a table, give them as a dict to elasticities=.",
            FrontierWarning,
            stacklevel=5,
        )
    figures = derivatives if doubt else with_sum
    table = rows.table(figures, average)
    if average:
        columns = rows.values(figures, estimate.params).values()
        table["share_negative"] = [rows.mean(column < WRONG_SIGN) for column in columns]
    table.attrs["summed"] = [] if doubt else names
    return table
