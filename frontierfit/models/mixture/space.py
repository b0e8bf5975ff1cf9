"""A mixture's search coordinates: each member's own, the log odds, and what members share."""

from collections.abc import Iterable, Mapping

import numpy as np

from frontierfit.models.mixture.likelihood import MixtureLikelihood, name_in_mixture
from frontierfit.models.predictors import Role
from frontierfit.models.space import SearchSpace
from frontierfit.parameters import Array, Link

#: At these log odds a part's share is 2e-9, and changes no likelihood.
FAR_ODDS = 20.0


class MixtureSpace(SearchSpace):
    def __init__(self, model: MixtureLikelihood, members: Mapping[str, SearchSpace]) -> None:
        super().__init__(model.parameters, model.fixed)
        self.members = members
        #: Each member's coordinates, and its coefficients, by its prefix.
        self.spans: dict[str, Array] = {}
        self._columns: dict[str, Array] = {}
        coordinate = {name: place for place, name in enumerate(self.names)}
        for (prefix, space), part in zip(members.items(), model.parts, strict=False):
            names = (name_in_mixture(part.frontier, prefix, name) for name in space.names)
            self.spans[prefix] = np.array([coordinate[name] for name in names], dtype=int)
            self._columns[prefix] = part.mixture_columns
        #: The coordinates that all members have.
        self.shared = self.mask(*(entry.key for entry in self.table.entries if entry.shared))
        self.intercepts = {
            key: self.intercepts[key] for key in model.odds if key in self.intercepts
        }
        places = list(self.intercepts.values())
        self.lower[places], self.upper[places] = -FAR_ODDS, FAR_ODDS
        for prefix, space in members.items():
            span = self.spans[prefix]
            self.lower[span], self.upper[span] = space.lower, space.upper
            for key, place in space.intercepts.items():
                self.intercepts[name_in_mixture(model.members[prefix], prefix, key)] = span[place]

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

    def of_members(self, points: Iterable[Array], odds: Array) -> Array:
        """The coordinates with each member's at its point."""
        x = np.zeros(len(self.names))
        x[self.mask(*self.table.having(Role.LOG_ODDS))] = odds
        for span, point in zip(self.spans.values(), points, strict=True):
            x[span] = point
        return x

    def with_member(self, x: Array, prefix: str, own: Array) -> Array:
        """`x`, or a mask, with one member's coordinates replaced."""
        x = np.array(x)
        x[self.spans[prefix]] = own
        return x
