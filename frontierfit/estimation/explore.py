"""The rough part of the search: the plan's starts, then random ones, then its probes."""

from typing import TypeAlias

import numpy as np

from frontierfit.estimation import tolerances
from frontierfit.estimation.climber import Climber, ranked
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import SearchPlan
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

#: The maxima above each model's starts, by its plan's key, so that none is explored twice.
Explored: TypeAlias = dict[tuple[str, ...], list[Maximum]]


class Explorer(Climber):
    """Finds one model's maxima roughly, and first those of the simpler models that it nests."""

    def __init__(
        self, plan: SearchPlan, explored: Explored | None = None, at_random: bool = True
    ) -> None:
        super().__init__(plan, ROUGH, plan.subsample())
        #: Whether the plan's random starts follow its others.
        self.at_random = at_random
        self.explored = {} if explored is None else explored
        self.tie = 20 * self.tolerance + tolerances.TIE
        #: Plateaus that have been left, and need not be left again.
        self._passed: list[Maximum] = []

    def maxima(self, thorough: bool) -> list[Maximum]:
        """Unless `thorough`, the plan need not seek out degenerate limits."""
        found = self._from_starts()
        return found and ranked(self.plan.probe(self, found, thorough), self.tie)

    def explore(self, plan: SearchPlan) -> list[Maximum]:
        return Explorer(plan).maxima(thorough=False)

    def _from_starts(self) -> list[Maximum]:
        if self.plan.key not in self.explored:
            plans = (model.plan() for model in self.plan.nested())
            simpler = (Explorer(plan, self.explored, self.at_random) for plan in plans)
            nested = [_leaders(explorer._from_starts()) for explorer in simpler]
            self.explored[self.plan.key] = self._climbs(nested)
        return self.explored[self.plan.key]

    def _climbs(self, nested: list[list[Maximum]]) -> list[Maximum]:
        found: list[Maximum] = []
        for x in {x.tobytes(): x for x in self.plan.starts(nested)}.values():
            found = self._with_climb(found, x)
        generator = np.random.default_rng(0)
        planned = self.plan.random_starts if found and self.at_random else 0
        # Maxima abound in small samples, and only a closed form's climbs are cheap enough to go on.
        affordable = tolerances.FEW_ROWS // self.model.sample.groups.count * self.needs_no_polish
        for done in range(planned * int(np.clip(affordable, 1, tolerances.MORE_STARTS))):
            if done >= max(planned, _starts_to_exhaust(found)):
                break
            found = self._with_climb(found, self.plan.random_start(found[0], generator))
        return found

    def _with_climb(self, found: list[Maximum], x: Array) -> list[Maximum]:
        if (top := self.climb(x, known=[*found, *self._passed])) is None:
            return found
        settled = self.settle(top)
        if settled.llf > top.llf + 1:
            self._passed.append(top)
        return ranked([*found, settled], self.tie)


def _starts_to_exhaust(maxima: list[Maximum]) -> int:
    """After n random starts have reached w maxima, w (w + 1) / (n - w - 2) more are expected
    (Boender and Rinnooy Kan 1987). With this n, that is a half.
    """
    count = sum(not maximum.degenerate for maximum in maxima)
    return 2 * count * (count + 1) + count + 2


def _leaders(maxima: list[Maximum]) -> list[Maximum]:
    near = [each for each in maxima if each.llf > maxima[0].llf - tolerances.NESTED_GAP]
    return [each for each in near if not each.degenerate][: tolerances.NESTED_COUNT] or maxima[:1]
