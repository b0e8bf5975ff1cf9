"""A model: blocks of coefficients that feed a distribution of errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from frontierfit.distributions.closed_form import ClosedForm, has_closed_form
from frontierfit.distributions.convolution import Evaluation, Rule, convolve
from frontierfit.distributions.joint import SCALE, ErrorDistribution, Rows
from frontierfit.distributions.rules import Laguerre
from frontierfit.models.blocks import SCALING, TIME, LinearPredictor, plain_block
from frontierfit.models.chain import Chain
from frontierfit.models.time_effects import TimeEffect
from frontierfit.numerics.maximise import Derivatives
from frontierfit.numerics.quadrature import Precision
from frontierfit.parameters import Array

_CHUNK = 5_000


@dataclass(frozen=True, eq=False)
class Model:
    """All coefficients form one vector, block after block. A panel's rows are sorted by firm."""

    distribution: ErrorDistribution
    blocks: dict[str, LinearPredictor]
    #: Where each firm's rows begin, and one weight for each firm or row.
    starts: Array | None = None
    weights: Array | None = None
    time_effect: TimeEffect | None = None
    #: Whether the error_terms after the noise are first-order conditions.
    priced: bool = False

    @cached_property
    def slices(self) -> dict[str, slice]:
        ends = np.cumsum([0] + [len(block.names) for block in self.blocks.values()]).tolist()
        return {key: slice(*span) for key, span in zip(self.blocks, pairwise(ends), strict=True)}

    @cached_property
    def names(self) -> list[str]:
        return [name for block in self.blocks.values() for name in block.names]

    @cached_property
    def layout(self) -> Rows:
        """The rows' grouping, with the residuals of least squares."""
        return Rows({"e": -self.blocks["e"].offset}, self.starts)

    @property
    def unit(self) -> float:
        return self.blocks["e"].unit

    @cached_property
    def tabulated(self) -> bool:
        """Whether each row's likelihood is the same function of its residual."""
        others = (block for key, block in self.blocks.items() if key != "e")
        return self.starts is None and all(block.plain for block in others)

    def is_closed(self, rule: Rule) -> bool:
        return isinstance(rule, Precision) and has_closed_form(self.distribution)

    def report(self, coefficients: Array) -> Array:
        """The parameters in the user's units."""
        parts = [block.report(coefficients[self.slices[key]]) for key, block in self.blocks.items()]
        reported = np.concatenate(parts)
        return reported - self.price_shift(reported)

    def coefficients(self, reported: Array) -> Array:
        """The inverse of `report`."""
        reported = reported + self.price_shift(reported)
        return np.concatenate(
            [block.coefficients(reported[self.slices[key]]) for key, block in self.blocks.items()]
        )

    def report_slope(self, coefficients: Array) -> Array:
        slope = np.zeros((len(coefficients),) * 2)
        for key, block in self.blocks.items():
            slope[self.slices[key], self.slices[key]] = block.report_slope(
                coefficients[self.slices[key]]
            )
        if self.priced:
            reported = self.report(coefficients)
            for j, place in self.mean_places.items():
                slope[place] -= slope[1] / reported[1] - slope[j] / reported[j]
        return slope

    @cached_property
    def mean_places(self) -> dict[int, int]:
        """The place of each later input's elasticity, and that of its condition's mean."""
        error_terms = self.distribution.error_terms[1:] if self.priced else ()
        return {
            j: self.slices[error_term.residual].start for j, error_term in enumerate(error_terms, 2)
        }

    def price_shift(self, reported: Array) -> Array:
        """A condition's intercept is mu_j + log(a_1 / a_j). It exists where that log does not."""
        shift = np.zeros((*np.shape(reported)[:-1], len(self.names)))
        for j, place in self.mean_places.items():
            shift[..., place] = np.log(np.abs(reported[..., 1] / reported[..., j]))
        return shift

    def rows(self, coefficients: Array) -> Rows:
        return self._chain(coefficients)[0]

    def _chain(self, coefficients: Array) -> tuple[Rows, Chain]:
        values, chain = {}, Chain(self.blocks, self.slices, self.layout, self.weights)
        log_factor = 0.0
        for key, block in self.blocks.items():
            index, parameter = block.index(coefficients[self.slices[key]]), block.parameter
            if key in (SCALING, TIME):
                effect = self.time_effect if key == TIME else None
                log, slope, bend = effect.log_factor(index) if effect else (index, 1.0, None)
                log_factor = log_factor + log
                chain.slopes.append((key, "sigma_u", slope))
                if bend is not None:
                    chain.bends.append((key, key, "sigma_u", bend))
            elif parameter is not None and parameter.name == SCALE.name:
                values[key] = np.exp(index)
                chain.slopes.append((key, key, 1.0))
            elif parameter is not None and parameter.in_units:
                inverse = 1 / values["sigma_u"]
                values[key] = ratio = index * inverse
                chain.slopes.extend([(key, key, inverse), ("sigma_u", key, -ratio)])
                chain.bends.extend(
                    [("sigma_u", key, key, -inverse), ("sigma_u", "sigma_u", key, ratio)]
                )
            else:
                values[key], slope = block.link.value(index), block.link.slope(index)
                if parameter is not None and block.varies:
                    held = np.clip(values[key], *parameter.limits)
                    values[key], slope = held, np.where(held == values[key], slope, 0.0)
                chain.slopes.append((key, key, slope))
        if np.ndim(log_factor):
            values["sigma_u"] = values["sigma_u"] * np.exp(log_factor)
        return Rows(values, self.starts), chain

    def _evaluate(
        self, coefficients: Array, rule: Rule, derivatives: bool
    ) -> tuple[Evaluation, Chain]:
        rows, chain = self._chain(coefficients)
        if self.is_closed(rule):
            found = ClosedForm(self.distribution, rows).evaluate(derivatives)
        else:
            rule = replace(rule, unit=self.unit) if isinstance(rule, Laguerre) else rule
            found = convolve(self.distribution, rows, rule, derivatives)
        found.log = found.log + self._log_jacobian(coefficients)[0] if self.priced else found.log
        return found, chain

    def _log_jacobian(self, coefficients: Array) -> tuple[Array, Array]:
        """The log of the returns to scale, which turn errors into inputs, and its slope."""
        frontier, part = self.blocks["e"], self.slices["e"]
        returns, slope = frontier.report(coefficients[part])[1:].sum(), np.zeros(len(coefficients))
        slope[part] = frontier.report_slope(coefficients[part])[1:].sum(axis=0) / returns
        return np.log(abs(returns)), slope

    def _scores(self, coefficients: Array, found: Evaluation, chain: Chain) -> Array:
        scores = chain.scores(found.first)
        return scores + self._log_jacobian(coefficients)[1][:, None] if self.priced else scores

    @cached_property
    def _log_unit(self) -> float:
        return float(
            sum(
                np.log(self.blocks[error_term.residual].unit)
                for error_term in self.distribution.error_terms
            )
        )

    def unit_logs(self, coefficients: Array, rule: Rule) -> Array:
        """Each row's or firm's log-likelihood, unweighted."""
        logs = [part._evaluate(coefficients, rule, False)[0].log for part in self._parts(rule)]
        return np.concatenate(logs) - self._log_unit * self.layout.sizes

    def llf(self, coefficients: Array, rule: Rule) -> float:
        logs = self.unit_logs(coefficients, rule)
        return float(logs.sum() if self.weights is None else self.weights @ logs)

    @cached_property
    def _weighted_rows(self) -> float:
        layout = self.layout
        return layout.count if self.weights is None else float(np.sum(self.weights * layout.sizes))

    def scores(self, coefficients: Array, rule: Rule) -> Array:
        """The gradient of each unit's log-likelihood, (coefficients, units), unweighted."""
        parts = ((part, *part._evaluate(coefficients, rule, True)) for part in self._parts(rule))
        return np.hstack([part._scores(coefficients, found, chain) for part, found, chain in parts])

    def slope(self, coefficients: Array, rule: Rule, curvature: bool) -> Derivatives:
        """The log-likelihood, its gradient, and the curvature or the scores' outer product."""
        size, exact = len(coefficients), self.is_closed(rule)
        total = Derivatives(
            -self._log_unit * self._weighted_rows,
            np.zeros(size),
            np.zeros((size, size)) if exact or curvature else None,
            exact,
        )
        for part in self._parts(rule):
            found, chain = part._evaluate(coefficients, rule, True)
            total.value += float(chain.weigh(found.log).sum())
            total.gradient += chain.gradient(found.first)
            if exact:
                total.curvature -= chain.hessian(found)
            elif curvature:
                scores = part._scores(coefficients, found, chain)
                total.curvature += chain.weigh(scores) @ scores.T
        if self.priced:
            total.gradient += self._weighted_rows * self._log_jacobian(coefficients)[1]
        return total

    def _parts(self, rule: Rule) -> list["Model"]:
        """The integral works in chunks of its own. The closed form needs them here."""
        return self._chunks if self.layout.count > 1.5 * _CHUNK and self.is_closed(rule) else [self]

    @cached_property
    def _chunks(self) -> list["Model"]:
        layout = self.layout
        count = min(layout.units, round(layout.count / _CHUNK))
        ends = np.linspace(0, layout.units, count + 1).astype(int).tolist()
        return [self.take(slice(start, end)) for start, end in pairwise(ends)]

    def take(self, units: Array, weights: Array = 1.0) -> "Model":
        """The same coefficients' model for some of the rows or firms, with further weights."""
        rows, starts = (
            (units, None)
            if self.starts is None
            else self.layout.positions(np.arange(len(self.starts))[units])
        )
        if self.weights is not None:
            weights = weights * self.weights[units]
        blocks = {key: block.take(rows) for key, block in self.blocks.items()}
        return replace(
            self, blocks=blocks, starts=starts, weights=weights if np.ndim(weights) else None
        )

    def with_law(self, distribution: ErrorDistribution) -> "Model":
        """This model under a distribution that has only some of its parameters."""
        dropped = self.distribution.parameters.keys() - distribution.parameters.keys()
        return replace(
            self,
            distribution=distribution,
            blocks={k: each for k, each in self.blocks.items() if k not in dropped},
        )

    def without(self, keys: set[str]) -> "Model":
        """This model without these blocks' determinants, scaling or time effect."""
        ones = np.ones((1, self.layout.count))
        blocks = {
            key: plain_block(key, block.parameter, block.unit, ones)
            if key in keys and block.parameter
            else block
            for key, block in self.blocks.items()
            if key not in keys or block.parameter
        }
        return replace(
            self, blocks=blocks, time_effect=self.time_effect if TIME in blocks else None
        )
