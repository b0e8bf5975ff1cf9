"""The search. The estimate is the highest maximum that is not degenerate, if there is one.

1. Explore with a rough rule of integration, on a subsample if the plan has one.
2. Polish the best maxima with a fine rule, on all the units.
3. Measure the leader's curvature and its likelihood exactly. If that dethrones it, repeat.
4. If a degenerate point is higher, a nested model's estimate may be too. Search those models.
"""

from dataclasses import replace

import numpy as np

from frontierfit.errors import ConvergenceError
from frontierfit.estimation.climber import Climber
from frontierfit.estimation.explore import Explorer
from frontierfit.estimation.nested import NestedSearch
from frontierfit.estimation.polish import confirmed, is_a_top, polished
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import SearchPlan
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array


def search(plan: SearchPlan, start: Array | None = None, thorough: bool = True) -> list[Maximum]:
    """The estimate, then the other maxima. From the coefficients `start` there is just one climb.

    Unless `thorough`, only the estimate's parameters and likelihood are wanted: degenerate limits
    are not sought out, and the curvature is not measured.
    """
    climber = Climber(plan, FINE)
    if start is None:
        explorer = Explorer(plan)
        ends = explorer.maxima(thorough)
        own = confirmed(climber, polished(climber, ends, thorough), thorough)
        maxima = NestedSearch(explorer.explored, thorough).revised(climber, own)
    else:
        top = climber.climb(plan.space.locate(start))
        ends = [] if top is None else [climber.settle(top)]
        maxima = confirmed(climber, ends, thorough)
    if not maxima:
        raise ConvergenceError(
            "The search found no maximum: the likelihood was still rising when it stopped. "
            "Simplify the model, or hold a parameter with fixed=."
            if ends
            else "The likelihood is zero or undefined at every starting point. Check fixed=, "
            "start= and constraints=, and whether the model can produce these data."
        )
    best, *others = maxima
    if thorough:
        others = [other for other in others if is_a_top(climber, other)]
    return [_canonical(maximum) for maximum in (best, *others)]


def _canonical(found: Maximum) -> Maximum:
    matrix = found.plan.canonical(found)
    if matrix is None:
        return found
    inverse = np.linalg.inv(matrix)
    moves = None if found.nested_moves is None else matrix @ found.nested_moves
    curvature = inverse.T @ found.curvature @ inverse
    return replace(found, x=matrix @ found.x, curvature=curvature, nested_moves=moves)
