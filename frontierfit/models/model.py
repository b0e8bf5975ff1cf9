"""A model: blocks of coefficients that feed a law of errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from frontierfit.assembly.closed_form import ClosedForm, has_closed_form
from frontierfit.assembly.convolution import Evaluation, Rule, convolve
from frontierfit.assembly.law import SCALE, Law, Rows
from frontierfit.assembly.rules import Laguerre
from frontierfit.models.blocks import SCALING, TIME, Block, plain_block
from frontierfit.models.time_effects import TimeEffect
from frontierfit.numerics.maximise import Slope
from frontierfit.numerics.quadrature import Precision
from frontierfit.parameters import Array

_CHUNK = 5_000


class Chain(NamedTuple):
    """How the law's values (logs, for scales) move with the blocks' indices."""

    #: (block, value, derivative)
    slopes: list[tuple[str, str, Array]]
    #: (block, block, value, second derivative)
    bends: list[tuple[str, str, str, Array]]


@dataclass(frozen=True, eq=False)
class Model:
    """All coefficients form one vector, block after block. A panel's rows are sorted by firm."""

    law: Law
    blocks: dict[str, Block]
    #: Where each firm's rows begin, and one weight for each firm or row.
    starts: Array | None = None
    weights: Array | None = None
    time_effect: TimeEffect | None = None
    #: Whether the arms after the noise are first-order conditions.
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
        return isinstance(rule, Precision) and has_closed_form(self.law)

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
        arms = self.law.arms[1:] if self.priced else ()
        return {j: self.slices[arm.residual].start for j, arm in enumerate(arms, 2)}

    def price_shift(self, reported: Array) -> Array:
        """A condition's intercept is mu_j + log(a_1 / a_j). It exists where that log does not."""
        shift = np.zeros((*np.shape(reported)[:-1], len(self.names)))
        for j, place in self.mean_places.items():
            shift[..., place] = np.log(np.abs(reported[..., 1] / reported[..., j]))
        return shift

    def rows(self, coefficients: Array) -> Rows:
        return self._chain(coefficients)[0]

    def _chain(self, coefficients: Array) -> tuple[Rows, Chain]:
        values, chain = {}, Chain([], [])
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
            found = ClosedForm(self.law, rows).evaluate(derivatives)
        else:
            rule = replace(rule, unit=self.unit) if isinstance(rule, Laguerre) else rule
            found = convolve(self.law, rows, rule, derivatives)
        if self.priced:
            # The Jacobian from the errors to the inputs is the returns to scale.
            returns = self.blocks["e"].report(coefficients[self.slices["e"]])[1:].sum()
            found.log = found.log + np.log(abs(returns))
            found.first["returns"] = 1 / returns
        return found, chain

    @cached_property
    def _log_unit(self) -> float:
        return float(sum(np.log(self.blocks[arm.residual].unit) for arm in self.law.arms))

    def unit_logs(self, coefficients: Array, rule: Rule) -> Array:
        """Each row's or firm's log-likelihood, unweighted."""
        logs = [part._evaluate(coefficients, rule, False)[0].log for part in self._parts(rule)]
        return np.concatenate(logs) - self._log_unit * self.layout.sizes

    def llf(self, coefficients: Array, rule: Rule) -> float:
        logs = self.unit_logs(coefficients, rule)
        return float(logs.sum() if self.weights is None else self.weights @ logs)

    @cached_property
    def llf_shift(self) -> float:
        """The log-likelihood in the user's units, less the value that `slope` gives."""
        return -self._log_unit * (
            self.layout.count if self.weights is None else np.sum(self.weights * self.layout.sizes)
        )

    def scores(self, coefficients: Array, rule: Rule) -> Array:
        """The gradient of each unit's log-likelihood, (coefficients, units), unweighted."""
        parts = ((part, *part._evaluate(coefficients, rule, True)) for part in self._parts(rule))
        return np.hstack([part._spread(found.first, chain) for part, found, chain in parts])

    def slope(self, coefficients: Array, rule: Rule, curvature: bool) -> Slope:
        """The log-likelihood, its gradient, and the curvature or the scores' outer product."""
        size, exact = len(coefficients), self.is_closed(rule)
        total = Slope(
            0.0, np.zeros(size), np.zeros((size, size)) if exact or curvature else None, exact
        )
        for part in self._parts(rule):
            found, chain = part._evaluate(coefficients, rule, True)
            total.value += float(part._weigh(found.log).sum())
            for key, pull in part._by_block(found.first, chain).items():
                total.gradient[self.slices[key]] += part.blocks[key].basis @ part._weigh(
                    pull, rows=True
                )
            if self.priced:
                total.gradient[self.slices["e"]] += (
                    self._returns_slope(found.first) * part._total_weight
                )
            if exact:
                total.curvature -= part._hessian(found, chain)
            elif curvature:
                scores = part._spread(found.first, chain)
                total.curvature += part._weigh(scores) @ scores.T
        return total

    @property
    def _total_weight(self) -> float:
        return self.layout.units if self.weights is None else self.weights.sum()

    def _returns_slope(self, first: dict[str, Array]) -> Array:
        return first["returns"] * self.blocks["e"].report_slope(None)[1:].sum(axis=0)

    def _weigh(self, terms: Array, rows: bool = False) -> Array:
        if self.weights is None:
            return terms
        return terms * (self.layout.spread(self.weights) if rows else self.weights)

    @staticmethod
    def _by_block(by_value: dict[str, Array], chain: Chain) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for key, name, slope in chain.slopes:
            if name in by_value:
                pull = _times(by_value[name], slope)
                found[key] = found[key] + pull if key in found else pull
        return found

    def _spread(self, by_value: dict[str, Array], chain: Chain) -> Array:
        """Derivatives in the law's values, as each unit's derivatives in the coefficients."""
        spread = np.zeros((len(self.names), self.layout.count))
        for key, pull in self._by_block(by_value, chain).items():
            np.multiply(self.blocks[key].basis, pull, out=spread[self.slices[key]])
        if "returns" in by_value:
            spread[self.slices["e"]] += self._returns_slope(by_value)[:, None]
        return self.layout.total(spread, axis=1)

    def _hessian(self, found: Evaluation, chain: Chain) -> Array:
        weights: dict[tuple[str, str], Array] = {}

        def add(pair: tuple[str, str], weight: Array) -> None:
            weights[pair] = weights[pair] + weight if pair in weights else weight

        for one, other in combinations_with_replacement(chain.slopes, 2):
            second = found.second.get((one[1], other[1]), found.second.get((other[1], one[1])))
            if second is not None:
                twice = 2.0 if one is not other and one[0] == other[0] else 1.0
                add((one[0], other[0]), _times(second, _times(one[2], _times(other[2], twice))))
        for one_key, other_key, name, bend in chain.bends:
            add((one_key, other_key), found.first[name] * bend)
        hessian = np.zeros((len(self.names),) * 2)
        for (left, right), weight in weights.items():
            weight = self._weigh(weight, rows=True)
            if self.blocks[right].plain and np.size(weight) > 1:
                part = (self.blocks[left].basis @ weight)[:, None]
            else:
                part = (self.blocks[left].basis * weight) @ self.blocks[right].basis.T
            hessian[self.slices[left], self.slices[right]] += part
            if left != right:
                hessian[self.slices[right], self.slices[left]] += part.T
        for factor in found.factors:
            spread = self._spread(factor, chain)
            hessian += self._weigh(spread) @ spread.T
        return hessian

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

    def with_law(self, law: Law) -> "Model":
        """This model under a law that has only some of its parameters."""
        dropped = self.law.parameters.keys() - law.parameters.keys()
        return replace(
            self, law=law, blocks={k: each for k, each in self.blocks.items() if k not in dropped}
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


def _times(array: Array, factor: Array) -> Array:
    """Most of the chain rule's factors are 1, and are not worth a pass over the rows."""
    return array if type(factor) is float and factor == 1 else array * factor
