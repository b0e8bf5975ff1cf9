"""The estimate of a nested model always competes with a model's own maxima.

If it beats every regular maximum, the climb from it ends at a degenerate point that is higher
still. So nested models are searched only below such a point.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from frontierfit.estimation import tolerances
from frontierfit.estimation.climber import Climber, ranked
from frontierfit.estimation.explore import Explored, Explorer
from frontierfit.estimation.polish import confirmed, measured, polished
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import SearchPlan
from frontierfit.numerics.quadrature import FINE

_STEP = 1e-6
#: A family that is the limit of another has its likelihood, for each row, to about this.
_SAME_LIKELIHOOD = 1e-4


@dataclass
class NestedSearch:
    """A `floor` is the likelihood of the best regular point that is known."""

    explored: Explored
    thorough: bool
    searched: set[tuple[str, ...]] = field(default_factory=set)

    def revised(self, climber: Climber, maxima: list[Maximum]) -> list[Maximum]:
        """`maxima`, led by a nested model's estimate if that is better."""
        if maxima and (faults := maxima[0].degenerate) and not any(f.gives_way for f in faults):
            return maxima
        return self._revised(climber, maxima, -np.inf, None)

    def _revised(
        self, climber: Climber, maxima: list[Maximum], floor: float, useful: set[str] | None
    ) -> list[Maximum]:
        """Below the first level, only the `useful` steps are taken."""
        floor = _raised(floor, maxima)
        if maxima and not _rises_above(maxima, floor):
            return maxima
        nested: dict[str, tuple[Climber, list[Maximum]]] = {}
        for step, model in climber.plan.restrictions():
            plan = model.plan()
            if plan.key in self.searched or not (useful is None or step in useful):
                continue
            self.searched.add(plan.key)
            nested[step] = self._own_maxima(plan, floor, at_random=useful is None)
            maxima = self._with_leader(climber, maxima, floor, *nested[step])
            floor = _raised(floor, maxima)
        # If one step leads below the floor, so does every set of steps that includes it.
        useful = {step for step, (_, own) in nested.items() if _rises_above(own, floor)}
        for inner, own in (nested[step] for step in nested if step in useful):
            if (deeper := self._revised(inner, own, floor, useful))[:1] != own[:1]:
                maxima = self._with_leader(climber, maxima, floor, inner, deeper)
                floor = _raised(floor, maxima)
        return maxima

    def _own_maxima(
        self, plan: SearchPlan, floor: float, at_random: bool
    ) -> tuple[Climber, list[Maximum]]:
        """Those that may lie above `floor`."""
        climber, subsample = Climber(plan, FINE), plan.subsample()
        least = floor - (subsample.error if subsample else tolerances.ROUGH_ERROR)
        rough = Explorer(plan, self.explored, at_random).maxima(thorough=False)
        rough = [maximum for maximum in rough if maximum.llf > least]
        if not _can_lead(rough, least):
            return climber, rough
        return climber, confirmed(climber, polished(climber, rough, False), False)

    def _with_leader(
        self,
        climber: Climber,
        maxima: list[Maximum],
        floor: float,
        inner: Climber,
        nested: list[Maximum],
    ) -> list[Maximum]:
        """Add the maximum above a nested model's estimate or, failing that, that estimate."""
        if not _can_lead(nested, floor):
            return maxima
        source = nested[0]
        top = climber.climb(climber.plan.embedded(source))
        added = confirmed(climber, [climber.settle(top)], self.thorough) if top else []
        if not added or added[0].degenerate:
            if self.thorough and source.nested_moves is None:
                source = measured(inner, source)
            added += filter(None, [_as_point_of(climber, source)])
        maxima = ranked([*maxima, *added])
        # A nested estimate that has been beaten is no maximum of this model.
        return maxima[:1] + [other for other in maxima[1:] if other.nested_moves is None]


def _raised(floor: float, maxima: list[Maximum]) -> float:
    return max(floor, maxima[0].llf) if maxima and not maxima[0].degenerate else floor


def _rises_above(maxima: list[Maximum], floor: float) -> bool:
    return any(maximum.llf > floor + tolerances.TIE for maximum in maxima)


def _can_lead(maxima: list[Maximum], floor: float) -> bool:
    """A degenerate point can only while no regular one is known."""
    return _rises_above(maxima[:1], floor) and (floor == -np.inf or not maxima[0].degenerate)


def _as_point_of(climber: Climber, source: Maximum) -> Maximum | None:
    """None if the larger model's `fixed` or constraints rule that point out."""
    plan = climber.plan
    x = plan.embedded(source)
    if plan.region and not plan.region.allows(x[None])[0]:
        return None
    llf = plan.model.llf(plan.space.coefficients(x))
    if not abs(llf - source.llf) < _SAME_LIKELIHOOD * plan.model.sample.groups.count:
        return None
    moves = np.zeros((len(x), source.directions.shape[1]))
    for column, direction in enumerate(source.directions.T):
        moved = replace(source, x=source.x + _STEP * direction)
        moves[:, column] = (plan.embedded(moved) - x) / _STEP
    # Along those moves the curvature is the nested model's. Across them the point is no maximum,
    # and the scores' outer product gives the posterior's sampler a scale.
    coefficients, jacobian = plan.space.linearise(x)
    scores = np.nan_to_num(jacobian @ plan.model.score_obs(coefficients, FINE))
    back = np.linalg.pinv(moves)
    across = (np.eye(len(x)) - moves @ back) @ scores
    curvature = back.T @ source.information @ back + across @ across.T
    return Maximum(plan, x, llf, curvature, source.ending, moves)
