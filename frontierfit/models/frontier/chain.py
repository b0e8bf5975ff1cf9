"""The chain rule, from a density's derivatives in its values to those in the coefficients."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from frontierfit.families.closed_form import Density
from frontierfit.models.likelihood import Evaluation
from frontierfit.models.predictors import ParameterTable
from frontierfit.models.sample import Sample
from frontierfit.numerics.groups import Groups
from frontierfit.parameters import Array, Numbers


@dataclass
class Chain:
    """How the values (their logs, for scales) move with the entries' indices."""

    #: (entry, value, derivative)
    first: list[tuple[str, str, Numbers]] = field(default_factory=list)
    #: (entry, entry, value, second derivative)
    second: list[tuple[str, str, str, Numbers]] = field(default_factory=list)


class ChainedEvaluation(Evaluation):
    """The likelihood at one point, from a `density` whose derivatives are by row."""

    def __init__(
        self, table: ParameterTable, groups: Groups, chain: Chain, density: Density, logs: Array
    ) -> None:
        self.table, self.groups, self.chain, self.density = table, groups, chain, density
        self.loglikeobs = logs

    def _by_entry(self, by_value: dict[str, Array]) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for key, name, derivative in self.chain.first:
            if name in by_value:
                _add(found, key, _times(by_value[name], derivative))
        return found

    def _weighted(self, by_row: Array, weights: Array | None) -> Array:
        return by_row if weights is None else by_row * self.groups.repeat(weights)

    def _scores(self, by_value: dict[str, Array]) -> Array:
        scores = np.zeros((len(self.table.names), self.groups.count))
        for key, by_row in self._by_entry(by_value).items():
            np.multiply(self.table[key].basis, by_row, out=scores[self.table.slices[key]])
        return self.groups.total(scores, axis=1)

    @cached_property
    def score_obs(self) -> Array:
        return self._scores(self.density.first)

    def gradient(self, weights: Array | None) -> Array:
        gradient = np.zeros(len(self.table.names))
        for key, by_row in self._by_entry(self.density.first).items():
            gradient[self.table.slices[key]] = self.table[key].basis @ self._weighted(
                by_row, weights
            )
        return gradient

    def hessian(self, weights: Array | None) -> Array:
        table, known = self.table, self.density.second
        by_pair: dict[tuple[str, str], Array] = {}
        for one, other in combinations_with_replacement(self.chain.first, 2):
            second = known.get((one[1], other[1]), known.get((other[1], one[1])))
            if second is not None:
                twice = 2.0 if one is not other and one[0] == other[0] else 1.0
                factor = _times(one[2], _times(other[2], twice))
                _add(by_pair, (one[0], other[0]), _times(second, factor))
        for left, right, name, derivative in self.chain.second:
            _add(by_pair, (left, right), self.density.first[name] * derivative)
        hessian = np.zeros((len(table.names),) * 2)
        for (left, right), second in by_pair.items():
            second = self._weighted(second, weights)
            if table[right].constant and np.size(second) > 1:
                part = (table[left].basis @ second)[:, None]
            else:
                part = (table[left].basis * second) @ table[right].basis.T
            hessian[table.slices[left], table.slices[right]] += part
            if left != right:
                hessian[table.slices[right], table.slices[left]] += part.T
        for scores in map(self._scores, self.density.outer):
            hessian += (scores if weights is None else scores * weights) @ scores.T
        return hessian


class WithTerms(Evaluation):
    """The errors' evaluation, plus terms: each with its coefficients, logs and gradient by unit."""

    def __init__(
        self, errors: Evaluation, sample: Sample, terms: list[tuple[slice, Array, Array]]
    ) -> None:
        self.errors, self.sample, self.terms = errors, sample, terms
        self.loglikeobs = sample.expanded(errors.loglikeobs) + sum(logs for _, logs, _ in terms)

    @cached_property
    def score_obs(self) -> Array:
        scores = self.sample.expanded(self.errors.score_obs).copy()
        for part, _, slopes in self.terms:
            scores[part] += slopes
        return scores

    def gradient(self, weights: Array | None) -> Array:
        own = None if weights is None else weights[self.sample.scored_units]
        gradient = self.errors.gradient(own)
        for part, _, slopes in self.terms:
            gradient[part] += slopes.sum(axis=1) if weights is None else slopes @ weights
        return gradient


def _add(sums: dict[Any, Array], key: object, term: Array) -> None:
    sums[key] = sums[key] + term if key in sums else term


def _times(value: Any, factor: Numbers) -> Any:
    """Most of the chain rule's factors are 1, and are not worth a pass over the rows."""
    return value if type(factor) is float and factor == 1 else value * factor
