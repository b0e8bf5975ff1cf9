"""A Cobb-Douglas frontier with the first-order conditions of cost minimisation:

    w_j = ln x_1 - ln x_j - ln(a_1 p_j / (a_j p_1)),   j = 2..J,
    log L = Σ_i ln ∫ g(e_i + u) h(u, w_i) du + n ln r,   r = Σ a_j.

A condition's intercept is mu_j + ln(a_1 / a_j), which exists even where that log does not. The
search works with the intercept, and `params` show mu_j.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from frontierfit.distributions.posterior import TE, Query
from frontierfit.errors import FrontierError
from frontierfit.formula import Design, Matrix
from frontierfit.formula.matrix import INTERCEPT
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier.build import Choices, row_order
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.notes import LOG_NAME
from frontierfit.models.frontier.piece import Piece, Regression, Term
from frontierfit.models.model import Description
from frontierfit.models.pieces.equation_checks import (
    has_unpriced_input,
    log_cost_ratios,
    priced_columns,
)
from frontierfit.models.predictors import LinearPredictor
from frontierfit.parameters import Array


def _elasticities(model: Frontier, params: Array) -> Array:
    return params[model.parameters.slices["e"]][priced_columns(model.design)]


def _log_jacobian(
    frontier: LinearPredictor, inputs: list[int], rows: Array, coefficients: Array
) -> tuple[Array, Array]:
    """ln r for each of a unit's `rows`, which turns the errors' density into the inputs'."""
    returns = frontier.report(coefficients)[inputs].sum()
    gradient = frontier.jacobian(coefficients)[inputs].sum(axis=0) / returns
    return rows * np.log(abs(returns)), np.outer(gradient, rows)


@dataclass(frozen=True)
class PriceConditions(Piece):
    def regressions(self, design: Design, choices: Choices) -> list[Regression]:
        first, *others = design.specification.prices or ()
        conditions = zip(
            choices.distribution.errors[1:], others, log_cost_ratios(design), strict=True
        )
        regressions = []
        for error, name, ratio in conditions:
            mean = f"mu.{error.label}"
            matrix, names = Matrix(np.ones((len(ratio), 1)), (INTERCEPT,)), {INTERCEPT: mean}
            if mean in choices.determinants:
                matrix = design.determinants[choices.determinants[mean]]
                names = {column: f"{mean}.{column}" for column in matrix.names}
            if not matrix.has_intercept:
                raise FrontierError(f"The determinants of {mean} need an intercept.")
            regressions.append(
                Regression(error.residual, error.owner, ratio, matrix, names, (first, name))
            )
        return regressions

    def terms(self, model: FrontierLikelihood) -> dict[str, Term]:
        firms = model.scored.groups
        rows = np.ones(firms.units) * firms.sizes - model.integral.absorbed
        return {
            "e": partial(_log_jacobian, model.parameters["e"], priced_columns(model.design), rows)
        }

    def random_columns(self, model: Frontier, columns: dict[Node, Array]) -> dict[Node, Array]:
        frontier = model.design.frontier
        return {frontier.terms[j][0]: frontier.values[:, j] for j in priced_columns(model.design)}

    def moves(self, model: Frontier, params: Array, changes: Array) -> Array:
        """Output is given. The conditions set the inputs' ratios, and the frontier their level."""
        elasticities = _elasticities(model, params)
        ratios = np.vstack([0 * changes[0], changes[1:]])
        return (elasticities @ ratios - changes[0]) / elasticities.sum() - ratios

    def allocative_errors(self, model: Frontier, params: Array) -> dict[str, Array]:
        """w_j with its mean, which needs positive elasticities."""
        elasticities = _elasticities(model, params)
        first, *others = np.where(elasticities > 0, elasticities, np.nan)
        ratios = log_cost_ratios(model.design)[:, row_order(model.design)]
        labels = (str(error.label) for error in model.distribution.errors[1:])
        return dict(zip(labels, ratios - np.log(first / np.array(others))[:, None], strict=True))

    def cost_shares(self, model: Frontier, params: Array) -> dict[str, Array]:
        """The share of cost due to each kind of inefficiency (Schmidt and Lovell 1979)."""
        elasticities = _elasticities(model, params)
        returns = elasticities.sum()
        # Cost rises by exp(u / r), so this is the usual score with every error divided by r.
        technical = model.scaled_posteriors(params, Query(), 1 / returns).whole[:, TE]
        w = np.column_stack([0 * technical, *self.allocative_errors(model, params).values()])
        allocative = np.exp(-w @ elasticities / returns) * returns / (np.exp(-w) @ elasticities)
        parts = {"technical": technical, "allocative": allocative, "total": technical * allocative}
        return {name: 1 - efficiency for name, efficiency in parts.items()}

    def derived(self, model: Frontier, params: Array) -> dict[str, float]:
        name = (
            "returns_to_priced_inputs" if has_unpriced_input(model.design) else "returns_to_scale"
        )
        return {name: _elasticities(model, params).sum()}

    def describe(self, model: Frontier, description: Description) -> Description:
        prices = ", ".join(price.text for price in model.design.recipe.parts.prices)
        return replace(description, facts={**description.facts, "Prices": prices})

    def notes(self, model: Frontier, params: Array, robust: bool) -> Iterator[str]:
        if negative := list(compress(model.observed(), _elasticities(model, params) <= 0)):
            yield (
                f"The elasticity of {', '.join(negative)} is negative, so no input mix minimises "
                "cost. The likelihood is valid, but the affected mu and the cost of "
                "misallocation have no meaning."
            )
        if levels := _prices_in_levels(model.design):
            yield (
                f"The prices {', '.join(levels)} look like levels, but must be logs. If so, pass "
                f"'log({levels[0]})' and so on."
            )


def _prices_in_levels(design: Design) -> list[str]:
    """Positive prices, not named as logs, that are too large, too near 0 or too varied."""
    prices, texts = design.prices, [price.text for price in design.recipe.parts.prices]
    assert prices is not None
    varied = (prices.min(axis=0) < 0.25) | (prices.std(axis=0) > 0.2 * prices.mean(axis=0))
    doubtful = (prices.min(axis=0) > 0) & ((prices.max(axis=0) > 25) | varied)
    # Logs of prices that straddle 1 take both signs, so one such column vouches for the rest.
    unnamed = np.array([not LOG_NAME.search(text) for text in texts])
    if (prices[:, unnamed] <= 0).any():
        doubtful &= prices.max(axis=0) > 25
    return np.array(texts)[doubtful & unnamed].tolist()
