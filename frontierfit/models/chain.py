"""The chain rule, from derivatives in the distribution's values to derivatives in the coefficients."""

from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import numpy as np

from frontierfit.distributions.convolution import Evaluation
from frontierfit.distributions.joint import Rows
from frontierfit.models.blocks import LinearPredictor
from frontierfit.parameters import Array


@dataclass
class Chain:
    """How the distribution's values (their logs, for scales) move with the blocks' indices."""

    blocks: dict[str, LinearPredictor]
    slices: dict[str, slice]
    layout: Rows
    #: One for each unit, or None.
    weights: Array | None
    #: (block, value, derivative)
    slopes: list[tuple[str, str, Array]] = field(default_factory=list)
    #: (block, block, value, second derivative)
    bends: list[tuple[str, str, str, Array]] = field(default_factory=list)

    @property
    def _size(self) -> int:
        return next(reversed(self.slices.values())).stop

    def weigh(self, by_unit: Array) -> Array:
        return by_unit if self.weights is None else by_unit * self.weights

    def _weigh_rows(self, by_row: Array) -> Array:
        return by_row if self.weights is None else by_row * self.layout.spread(self.weights)

    def _by_block(self, by_value: dict[str, Array]) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for key, name, slope in self.slopes:
            if name in by_value:
                _add(found, key, _times(by_value[name], slope))
        return found

    def gradient(self, by_value: dict[str, Array]) -> Array:
        """The weighted sum of `scores`."""
        gradient = np.zeros(self._size)
        for key, pull in self._by_block(by_value).items():
            gradient[self.slices[key]] = self.blocks[key].basis @ self._weigh_rows(pull)
        return gradient

    def scores(self, by_value: dict[str, Array]) -> Array:
        """Each unit's derivatives, (coefficients, units)."""
        scores = np.zeros((self._size, self.layout.count))
        for key, pull in self._by_block(by_value).items():
            np.multiply(self.blocks[key].basis, pull, out=scores[self.slices[key]])
        return self.layout.total(scores, axis=1)

    def hessian(self, found: Evaluation) -> Array:
        by_pair: dict[tuple[str, str], Array] = {}
        for one, other in combinations_with_replacement(self.slopes, 2):
            second = found.second.get((one[1], other[1]), found.second.get((other[1], one[1])))
            if second is not None:
                twice = 2.0 if one is not other and one[0] == other[0] else 1.0
                _add(
                    by_pair,
                    (one[0], other[0]),
                    _times(second, _times(one[2], _times(other[2], twice))),
                )
        for left, right, name, bend in self.bends:
            _add(by_pair, (left, right), found.first[name] * bend)
        hessian = np.zeros((self._size, self._size))
        for (left, right), second in by_pair.items():
            second = self._weigh_rows(second)
            if self.blocks[right].plain and np.size(second) > 1:
                part = (self.blocks[left].basis @ second)[:, None]
            else:
                part = (self.blocks[left].basis * second) @ self.blocks[right].basis.T
            hessian[self.slices[left], self.slices[right]] += part
            if left != right:
                hessian[self.slices[right], self.slices[left]] += part.T
        for factor in found.factors:
            scores = self.scores(factor)
            hessian += self.weigh(scores) @ scores.T
        return hessian


def _add(sums: dict[Array, Array], key: object, term: Array) -> None:
    sums[key] = sums[key] + term if key in sums else term


def _times(array: Array, factor: Array) -> Array:
    """Most of the chain rule's factors are 1, and are not worth a pass over the rows."""
    return array if type(factor) is float and factor == 1 else array * factor
