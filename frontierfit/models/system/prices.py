"""A Cobb-Douglas frontier with the first-order conditions of cost minimisation:

    w_j = ln x_1 - ln x_j - ln(a_1 p_j / (a_j p_1)),   j = 2..J,
    log L = Σ_i ln ∫ g(e_i + u) h(u, w_i) du + n ln r,   r = Σ a_j.

A condition's intercept is mu_j + ln(a_1 / a_j), which exists even where that log does not. The
search works with the intercept, and `params` show mu_j.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from frontierfit.distributions.posterior import TE, summarise
from frontierfit.errors import DataError, FrontierError
from frontierfit.formula import Design, Matrix
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier import build
from frontierfit.models.frontier.build import Choices
from frontierfit.models.frontier.notes import LOG_NAME
from frontierfit.models.frontier.space import FrontierSpace
from frontierfit.models.model import Evaluation
from frontierfit.models.predictors import LinearPredictor, ParameterTable, Role
from frontierfit.models.system.checks import has_unpriced_input
from frontierfit.models.system.model import System
from frontierfit.numerics.quadrature import EXACT, Precision
from frontierfit.parameters import Array


def _inputs(design: Design) -> list[int]:
    """The frontier's columns that have a price."""
    return [design.frontier.names.index(name) for name in design.specification.prices or ()]


class _PricedTable(ParameterTable):
    def __init__(self, entries: Iterable[LinearPredictor], inputs: list[int]) -> None:
        super().__init__(entries)
        self.inputs = inputs
        #: The place of each later input's elasticity, and the key of its condition.
        self.conditions = dict(zip(inputs[1:], self.having(Role.REGRESSION)[1:], strict=True))

    def take(self, rows: Array | slice) -> "_PricedTable":
        return _PricedTable((each.take(rows) for each in self.entries), self.inputs)

    def shift(self, params: Array) -> Array:
        """ln(a_1 / a_j), in the place of each mu_j. Only the frontier's `params` are read."""
        shift, first = np.zeros((*params.shape[:-1], len(self.names))), params[..., self.inputs[0]]
        for j, key in self.conditions.items():
            shift[..., self.slices[key].start] = np.log(np.abs(first / params[..., j]))
        return shift

    def report(self, coefficients: Array) -> Array:
        params = super().report(coefficients)
        return params - self.shift(params)

    def coefficients(self, params: Array) -> Array:
        return super().coefficients(params + self.shift(params))

    def jacobian(self, coefficients: Array) -> Array:
        jacobian, params = super().jacobian(coefficients), self.report(coefficients)
        first = jacobian[self.inputs[0]] / params[self.inputs[0]]
        for j, key in self.conditions.items():
            jacobian[self.slices[key].start] -= first - jacobian[j] / params[j]
        return jacobian


class _PricedSpace(FrontierSpace):
    table: _PricedTable

    def straighten(self, points: Array, direction: int) -> Array:
        """Where mu_j is held, its condition's intercept follows the elasticities."""
        result, table, frontier = super().straighten(points, direction), self.table, self.table["e"]
        for key in table.conditions.values():
            if table[key].names[0] in self.fixed:
                coefficients = (result if direction > 0 else points)[:, table.slices["e"]]
                shift = table.shift(frontier.origin + coefficients @ frontier.jacobian(points).T)
                place = table.slices[key].start
                result[:, place] += direction * shift[:, place] / table[key].unit
        return result


class _WithJacobian(Evaluation):
    def __init__(self, errors: Evaluation, log: float, gradient: Array) -> None:
        self.loglikeobs = errors.loglikeobs + log
        self.score_obs = errors.score_obs + gradient[:, None]


class PriceSystem(System):
    @classmethod
    def _table(cls, design: Design, choices: Choices, whiten: bool) -> ParameterTable:
        return _PricedTable(super()._table(design, choices, whiten).entries, _inputs(design))

    @classmethod
    def _equations(cls, design: Design, choices: Choices, whiten: bool) -> list[LinearPredictor]:
        assert design.prices is not None
        costs, found = design.frontier.values[:, _inputs(design)] + design.prices, []
        for j, error in enumerate(choices.distribution.errors[1:], 1):
            response, mean = costs[:, 0] - costs[:, j], f"mu.{error.label}"
            matrix, names = Matrix(np.ones((len(response), 1)), ("Intercept",)), [mean]
            if mean in choices.determinants:
                matrix = design.determinants[choices.determinants[mean]]
                names = [f"{mean}.{name}" for name in matrix.names]
            if not matrix.has_intercept:
                raise FrontierError(f"The determinants of {mean} need an intercept.")
            if whiten and matrix.spans(response):
                raise DataError(
                    f"The first-order condition of {error.label} holds exactly: its cost is a "
                    "fixed multiple of the first input's. Check the prices."
                )
            given = response, matrix, design.weights, whiten
            entry = build.regression(error.residual, str(error.label), *given)
            found.append(replace(entry, names=tuple(names)))
        return found

    @cached_property
    def inputs(self) -> list[int]:
        return _inputs(self.design)

    def _space(self) -> FrontierSpace:
        return _PricedSpace(self)

    def _log_jacobian(self, coefficients: Array) -> tuple[float, Array]:
        """ln r, which turns the errors' density into the inputs', and its gradient."""
        frontier, part = self.parameters["e"], self.parameters.slices["e"]
        returns, gradient = frontier.report(coefficients[part])[self.inputs].sum(), 0 * coefficients
        gradient[part] = frontier.jacobian(coefficients[part])[self.inputs].sum(axis=0) / returns
        return np.log(abs(returns)), gradient

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        return super().loglikeobs(coefficients, precision) + self._log_jacobian(coefficients)[0]

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        errors = super().evaluator(precision)
        return lambda point: _WithJacobian(errors(point), *self._log_jacobian(point))

    def elasticities(self, params: Array) -> Array:
        return params[self.parameters.slices["e"]][self.inputs]

    @property
    def outcomes(self) -> list[Node]:
        return [self.design.frontier.terms[place][0] for place in self.inputs]

    def random_columns(self) -> dict[Node, Array]:
        columns = self.design.frontier.values[:, self.inputs].T
        return dict(zip(self.outcomes, columns, strict=True))

    def _moves(self, params: Array, changes: Array) -> Array:
        """Output is given. The conditions set the inputs' ratios, and the frontier their level."""
        elasticities, ratios = self.elasticities(params), np.vstack([0 * changes[0], changes[1:]])
        return (elasticities @ ratios - changes[0]) / elasticities.sum() - ratios

    def allocative_errors(self, params: Array) -> dict[str, Array]:
        """w_j with its mean, which needs positive elasticities."""
        elasticities, table = self.elasticities(params), self.natural.parameters
        first, *others = np.where(elasticities > 0, elasticities, np.nan)
        # A condition's entry is offset by minus its observed side.
        return {
            str(error.label): -table[error.residual].offset - np.log(first / each)
            for error, each in zip(self.distribution.errors[1:], others, strict=True)
        }

    def cost_shares(self, params: Array) -> dict[str, Array]:
        """The share of cost due to each kind of inefficiency (Schmidt and Lovell 1979)."""
        elasticities, rows = self.elasticities(params), self.rows_at(params)
        returns = elasticities.sum()
        # Cost rises by exp(u / r), so this is the usual score with e, u and v divided by r.
        scaled = {name: rows.values[name] / returns for name in ("e", "sigma_u", "sigma_v")}
        technical = summarise(self.distribution, rows.changed(scaled))[:, TE]
        w = np.column_stack([0 * technical, *self.allocative_errors(params).values()])
        allocative = np.exp(-w @ elasticities / returns) * returns / (np.exp(-w) @ elasticities)
        parts = {"technical": technical, "allocative": allocative, "total": technical * allocative}
        return {name: 1 - each for name, each in parts.items()}

    def derived(self, params: Array) -> dict[str, float]:
        return super().derived(params) | {self._returns_name: self.elasticities(params).sum()}

    @cached_property
    def _returns_name(self) -> str:
        return "returns_to_priced_inputs" if has_unpriced_input(self.design) else "returns_to_scale"

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        yield from super().notes(params, robust)
        if negative := list(compress(self.observed(), self.elasticities(params) <= 0)):
            yield (
                f"The elasticity of {', '.join(negative)} is negative, so no input mix minimises "
                "cost. The likelihood is valid, but the affected mu and the cost of "
                "misallocation have no meaning."
            )
        if levels := self._prices_in_levels():
            yield (
                f"The prices {', '.join(levels)} look like levels, but must be logs. If so, pass "
                f"'log({levels[0]})' and so on."
            )

    def _prices_in_levels(self) -> list[str]:
        """Positive prices, not named as logs, that are too large, too near 0 or too varied."""
        prices, texts = self.design.prices, [e.text for e in self.design.recipe.parts.prices]
        assert prices is not None
        varied = (prices.min(axis=0) < 0.25) | (prices.std(axis=0) > 0.2 * prices.mean(axis=0))
        doubtful = (prices.min(axis=0) > 0) & ((prices.max(axis=0) > 25) | varied)
        # Logs of prices that straddle 1 take both signs, so one such column vouches for the rest.
        unnamed = np.array([not LOG_NAME.search(text) for text in texts])
        if (prices[:, unnamed] <= 0).any():
            doubtful &= prices.max(axis=0) > 25
        return np.array(texts)[doubtful & unnamed].tolist()
