"""The search with firm effects: the split of what lasts into a and p, and a lasting u's path."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.models.frontier import starts
from frontierfit.models.frontier.piece import Guide
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.frontier.probes import SHARP_SCALE
from frontierfit.models.likelihood import Feature
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import Searcher
from frontierfit.parameters import Array

#: The shares of the lasting variance with which p starts.
_SHARES = (0.3, 0.8)
#: A lasting u shows within firms only as it changes. It starts with these spreads, each with the
#: change in its log over one standard deviation of a determinant.
_PATHS = ((1.0, 0.6), (4.0, 0.15))


class FirmEffectGuide(Guide):
    #: At sigma_a = 0 the nodes lie otherwise, so the integral's error is not the same.
    resolution = 1e-4

    def __init__(self, plan: FrontierPlan, effect: FirmEffect) -> None:
        super().__init__(plan)
        self.effect = effect
        self.scales = [key for key in ("sigma_a", "sigma_p") if key in effect.names]

    @cached_property
    def _lasting_spread(self) -> float:
        """From the variance of the firms' mean residuals, less what their rows add to it."""
        firms = self.model.scored.groups
        means = firms.mean(np.asarray(self.space.table["e"].offset))
        added = np.mean(1 / firms.sizes)
        return float(np.sqrt(max(means.var() - added, added / 4)))

    def ordinary(self) -> dict[str, float]:
        return dict.fromkeys(self.scales, self._lasting_spread / np.sqrt(len(self.scales) or 1))

    def _split(self, x: Array, share: float) -> Array:
        """`x`, with this share of the lasting variance in p and the rest in a."""
        spreads = np.exp(x[self.space.at_intercepts(*self.scales)])
        total = max(np.linalg.norm(spreads), 0.3 * self._lasting_spread)
        shares = {"sigma_p": share, "sigma_a": 1 - share} if len(self.scales) > 1 else {}
        return self.space.with_values(x, {k: total * shares.get(k, 1) ** 0.5 for k in self.scales})

    def simplifications(self, usual: list[Feature]) -> list[Feature]:
        if self.model.lasting is not None:  # a u that does not change is hardly told from d
            usual = [feature for feature in usual if feature not in ("determinants", "time effect")]
        return usual or (["persistent inefficiency"] if len(self.scales) > 1 else [])

    def starts(
        self, nested: Sequence[Sequence[Maximum]], usual: Iterator[Array]
    ) -> Iterator[Array]:
        """No climb brings back a part that has vanished, so most starts have all of them."""
        plan, part = self.plan, self.effect.persistent
        sources = [source for maxima in nested for source in maxima]
        if part and sources and part.scale not in sources[0].plan.space.table:
            for source in sources:
                x = plan.without(starts.carried_over(plan, source), "p")
                yield x
                x = starts.with_both_errors(plan, source, x)
                yield from (self._split(x, share) for share in _SHARES)
            points = [self._split(x, _SHARES[1])]
        else:
            yield from (starts.carried_over(plan, source) for source in sources)
            points = [self.revived(x) for x in usual]
            yield from points if sources or self.model.lasting is None else self._paths(points)
        for key, parameter in part.shapes.items() if part else ():
            for value in parameter.starting_values[1:]:
                yield self.space.with_values(points[0], {key: value})

    def _paths(self, points: list[Array]) -> Iterator[Array]:
        """A lasting u that falls and one that rises, at the first shape; then each other shape."""
        space, table = self.space, self.space.table
        keys = [key for key in table.having(owner="u") if key in self.model.varying]
        slopes = space.at_slopes(*keys)
        direction = slopes / np.sqrt(max(slopes.sum(), 1))
        for number, x in enumerate(points):
            for spread, slope in _PATHS[: 1 if number else None]:
                for sign in (1, -1):
                    yield space.with_values(x, {"sigma_u": spread}) + sign * slope * direction

    def random_start(self, usual: Array, generator: np.random.Generator) -> Array:
        return self._split(usual, generator.uniform(0.1, 0.9))

    def probe(self, climber: Searcher, maxima: list[Maximum], thorough: bool) -> list[Maximum]:
        """Each lasting part at 0 competes like any point."""
        for key in (key for key in self.scales if key in self.space.intercepts):
            best = min(maxima, key=lambda known: (bool(known.degenerate), -known.llf))
            if key in best.diagnosis.vanished or best.std_error(key) < SHARP_SCALE:
                continue
            x = self._split(best.x, 0.99 if key == "sigma_a" else 0.01)
            top = climber.climb(self.plan.without(x, self.space.table[key].owner), known=maxima)
            if top is not None and top.llf > best.llf - 1e-3:
                maxima = [*maxima, climber.settle(top)]
        return maxima

    def revived(self, usual: Array) -> Array:
        spreads = np.exp(usual[self.space.at_intercepts(*self.scales)])
        return self._split(usual, 0.5) if (spreads < 0.1 * self._lasting_spread).any() else usual

    def likeness(self, usual: Array) -> Array:
        """Firms stand in for those of a like skew, or with random effects of a like mean."""
        if self.effect.kind == FIXED:
            return self.model.scored.groups.mean(self.model.ols_residuals**3)
        return self.model.scored.groups.mean(np.asarray(self.space.table["e"].offset))
