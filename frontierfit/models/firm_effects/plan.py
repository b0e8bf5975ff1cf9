"""The search with firm effects: a frontier's, and the split of what lasts into a and p."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.models.frontier import starts
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.frontier.probes import SHARP_SCALE
from frontierfit.models.frontier.space import FrontierSpace
from frontierfit.models.maximum import Maximum
from frontierfit.models.model import Feature
from frontierfit.models.plan import Searcher
from frontierfit.models.predictors import LinearPredictor
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.firm_effects.model import FirmEffects

#: The shares of the lasting variance with which p starts.
_SHARES = (0.3, 0.8)
#: The spread up to which a and p are searched, in standard deviations within firms.
_LARGEST_SPREAD = 1e6
#: Below this spread a part may be on its way to 0.
_SLIGHT = 0.2
_NAMES = {"sigma_a": "firm effect", "sigma_p": "persistent inefficiency"}


class FirmEffectsSpace(FrontierSpace):
    def _bounds(self, entry: LinearPredictor) -> tuple[float, float]:
        low, high = super()._bounds(entry)
        return low, np.log(_LARGEST_SPREAD) if entry.key in _NAMES else high

    def unbend(self, points: Array, direction: int) -> Array:
        return self._polar(super().unbend(points, direction), direction, "sigma_p", "sigma_a", 0.0)

    @cached_property
    def _constant(self) -> Array:
        """The basis is not orthogonal."""
        directions = self.freedom("e")[0]
        columns = directions.T @ self.table["e"].basis
        return directions @ np.linalg.lstsq(columns @ columns.T, columns.sum(axis=1))[0]


class FirmEffectsPlan(FrontierPlan):
    model: "FirmEffects"
    #: At sigma_a = 0 the nodes lie otherwise, so the integral's error is not the same.
    resolution = 1e-4

    @cached_property
    def scales(self) -> list[str]:
        """Those of the lasting parts."""
        return [key for key in _NAMES if key in self.space.table]

    @cached_property
    def _lasting_spread(self) -> float:
        """From the variance of the firms' mean residuals, less what their rows add to it."""
        groups = self.model.sample.groups
        means, added = (
            groups.mean(np.asarray(self.space.table["e"].offset)),
            np.mean(1 / groups.sizes),
        )
        return float(np.sqrt(max(means.var() - added, added / 4)))

    @cached_property
    def ordinary(self) -> dict[str, float]:
        spread = self._lasting_spread / np.sqrt(len(self.scales) or 1)
        return super().ordinary | dict.fromkeys(self.scales, spread)

    def split(self, x: Array, share: float) -> Array:
        """`x`, with this share of the lasting variance in p and the rest in a."""
        spreads = np.exp(x[self.space.at_intercepts(*self.scales)])
        total = max(np.linalg.norm(spreads), 0.3 * self._lasting_spread)
        shares = {"sigma_p": share, "sigma_a": 1 - share} if len(self.scales) > 1 else {}
        return self.space.with_values(x, {k: total * shares.get(k, 1) ** 0.5 for k in self.scales})

    def simplifications(self) -> list[Feature]:
        found = super().simplifications()
        return found or (["persistent inefficiency"] if len(self.scales) > 1 else [])

    def starts(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        """No climb brings back a part that has vanished, so most starts have all of them."""
        sources, part = [each for maxima in nested for each in maxima], self.model.effect.persistent
        if part and sources and part.scale not in sources[0].plan.space.table:
            for source in sources:
                x = self.without(starts.carried_over(self, source), "p")
                yield x
                x = starts.with_both_errors(self, source, x)
                yield from (self.split(x, share) for share in _SHARES)
            points = [self.split(x, _SHARES[1])]
        else:
            points = list(super().starts(nested))
            yield from (starts.carried_over(self, source) for source in sources)
            yield from (points := [self._with_all_parts(x) for x in points])
        for key, parameter in part.shapes.items() if part else ():
            for value in parameter.starting_values[1:]:
                yield self.space.with_values(points[0], {key: value})

    def _with_all_parts(self, x: Array) -> Array:
        spreads = np.exp(x[self.space.at_intercepts(*self.scales)])
        return self.split(x, 0.5) if (spreads < 0.1 * self._lasting_spread).any() else x

    def random_start(self, best: Maximum, generator: np.random.Generator) -> Array:
        return self.split(super().random_start(best, generator), generator.uniform(0.1, 0.9))

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        """Each lasting part at 0 competes like any point."""
        for key in (each for each in self.scales if each in self.space.intercepts):
            best = min(found, key=lambda each: (bool(each.degenerate), -each.llf))
            if key in best.diagnosis.vanished or best.std_error(key) < SHARP_SCALE:
                continue
            x = self.split(best.x, 0.99 if key == "sigma_a" else 0.01)
            top = climber.climb(self.without(x, self.space.table[key].owner), known=found)
            if top is not None and top.llf > best.llf - 1e-3:
                found = [*found, climber.settle(top)]
        return super().probe(climber, found, thorough)

    def _ranking(self) -> Array:
        """Firms stand in for those of a like skew, or with random effects of a like mean."""
        groups = self.model.sample.groups
        return groups.mean(
            np.asarray(self.space.table["e"].offset) if self.scales else self.model.ols_residuals**3
        )

    def bound_ahead(self, found: Maximum, key: str) -> Array | None:
        if key not in self.scales:
            return super().bound_ahead(found, key)
        is_slight = np.exp(found.x[self.space.intercepts[key]]) < _SLIGHT * max(
            self._lasting_spread, 1
        )
        return self.without(found.x, self.space.table[key].owner) if is_slight else None

    def revived(self, found: Maximum) -> Array:
        return self._with_all_parts(super().revived(found))

    def explain_bound(self, found: Maximum, key: str, side: int) -> str:
        if key not in found.diagnosis.vanished:
            return super().explain_bound(found, key, side)
        return (
            f"{key} is on its boundary at 0, so no {_NAMES.get(key, 'transient inefficiency')} is "
            "found, and it gets no standard error."
        )
