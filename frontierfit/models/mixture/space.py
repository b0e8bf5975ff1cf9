"""A mixture's search coordinates: each member's own, and then the log odds."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np

from frontierfit.models.mixture.likelihood import MixtureLikelihood
from frontierfit.models.space import SearchSpace
from frontierfit.parameters import Array, Link

#: At these log odds a part's share is 2e-9, and changes no likelihood.
FAR_ODDS = 20.0


def _spans(sizes: Mapping[str, int]) -> dict[str, slice]:
    ends = pairwise(accumulate(sizes.values(), initial=0))
    return {prefix: slice(*span) for prefix, span in zip(sizes, ends, strict=True)}


class MixtureSpace(SearchSpace):
    def __init__(self, model: MixtureLikelihood, members: Mapping[str, SearchSpace]) -> None:
        super().__init__(model.parameters, model.fixed)
        self.members = members
        #: Each member's coordinates, by its prefix.
        self.spans = _spans({prefix: len(each.names) for prefix, each in members.items()})
        self._columns = _spans({prefix: len(each.table.names) for prefix, each in members.items()})
        self.intercepts = {
            key: self.intercepts[key] for key in model.odds if key in self.intercepts
        }
        places = list(self.intercepts.values())
        self.lower[places], self.upper[places] = -FAR_ODDS, FAR_ODDS
        for prefix, space in members.items():
            span = self.spans[prefix]
            self.lower[span], self.upper[span] = space.lower, space.upper
            self.intercepts |= {prefix + k: span.start + i for k, i in space.intercepts.items()}

    def straighten(self, points: Array, direction: int) -> Array:
        result = points.copy()
        for prefix, columns in self._columns.items():
            result[:, columns] = self.members[prefix].straighten(points[:, columns], direction)
        return result

    def unbend(self, points: Array, direction: int) -> Array:
        result = points.copy()
        for prefix, span in self.spans.items():
            result[:, span] = self.members[prefix].unbend(points[:, span], direction)
        return result

    def axis(self, name: str) -> tuple[Link, Array]:
        for prefix, space in self.members.items():
            if name.startswith(prefix) and name.removeprefix(prefix) in space.table.by_name:
                return space.axis(name.removeprefix(prefix))
        return super().axis(name)

    def with_member(self, x: Array, prefix: str, own: Array) -> Array:
        """`x`, or a mask, with one member's coordinates replaced."""
        x = np.array(x)
        x[self.spans[prefix]] = own
        return x
