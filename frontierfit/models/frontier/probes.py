"""Climbs to the boundaries of a frontier that no climb from an ordinary start is sure to reach.

Each takes the maxima so far, the best first, and returns them revised.
"""

from typing import TYPE_CHECKING

import numpy as np

from frontierfit.models.frontier.diagnosis import is_set_by_determinants, lacks_u
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import Searcher

if TYPE_CHECKING:
    from frontierfit.models.frontier.plan import FrontierPlan

#: A scale whose log has a smaller standard error than this is six of them from 0.
SHARP_SCALE = 1 / 6
#: A boundary this far below the best maximum is neither the estimate nor worth a note.
_OUT_OF_REACH = 2.0
#: The spread of u from which a climb shows whether the likelihood rises away from sigma_u = 0.
_SLIGHT_U = 0.16
#: The noise's spread at each stage, and how far below the best the likelihood may be there.
_SHRINKING_NOISE = ((0.12, 6.0), (0.02, 2.0), (0.003, 0.5))


def no_inefficiency(plan: "FrontierPlan", climber: Searcher, found: list[Maximum]) -> list[Maximum]:
    """Add sigma_u = 0, unless climbs from beside it rise higher or join a known maximum."""
    space, best = plan.space, found[0]
    if "sigma_u" not in space.intercepts:
        return found
    if plan.model.has_hessian and best.std_error("sigma_u") < SHARP_SCALE:
        return found
    others = [each for each in found if not lacks_u(each)]
    known = [each for each in found if each not in others]
    efficient = climber.climb(plan.start_without_u(best))
    efficient = max([*known, *filter(None, [efficient])], key=lambda each: each.llf, default=None)
    if efficient is None or (efficient.llf < best.llf - _OUT_OF_REACH and not best.degenerate):
        return found
    efficient = climber.settle(efficient)
    x = space.with_spreads(efficient.x, _SLIGHT_U, total=space.spreads(efficient.x)[1])
    taus = (0.4, -0.4) if plan.model.distribution.dependence else (0,)
    tops = [climber.climb(space.with_tau(x, tau), known=others) for tau in taus]
    higher = [climber.settle(top) for top in tops if top and top.llf > efficient.llf + 1e-6]
    joined_a_higher_one = None in tops and efficient.llf < best.llf - 1e-6
    if not higher and not joined_a_higher_one:
        return [*others, efficient]
    # A location with determinants gains at once from u = max(0, mu_u), however small that is.
    is_saddle = space.location is not None and space.table[space.location].has_determinants
    return (others if is_saddle or not known else [*others, efficient]) + higher


def no_truncation(plan: "FrontierPlan", climber: Searcher, found: list[Maximum]) -> list[Maximum]:
    """Raise u's location in stages. Where rows differ, a normal u can fit better than a cut one."""
    space, key = plan.space, plan.space.location
    if key is None or key not in space.intercepts or plan.model.rows_are_alike:
        return found
    if any(fault.key == key for each in found for fault in each.degenerate):
        return found
    x = plan.revived(found[0])
    for ratio in (3, 10, 100):
        top = climber.climb(space.with_values(x, {key: ratio}), space.at_intercepts(key), steps=30)
        if top is None:
            return found
        x = top.x
    top = climber.climb(x, known=found)
    return found if top is None else [*found, climber.settle(top)]


def least_location(plan: "FrontierPlan", climber: Searcher, found: list[Maximum]) -> list[Maximum]:
    """u = max(0, mu_u) has a kink at every row, where climbs stall. If a normal u fits better, so
    does that same fit with no sigma_u, and with mu_u lowered until its least is 0.
    """
    space, key = plan.space, plan.space.location
    merged = next((e for e in found if any(fault.key == key for fault in e.degenerate)), None)
    if key is None or merged is None or "sigma_u" not in space.intercepts:
        return found
    best = next((each for each in found if each.ending != "rising" or each.diagnosis.sides), merged)
    values = plan.model.values(best.coefficients, residuals=False)[0]
    if best.llf >= merged.llf or not is_set_by_determinants(space, best.diagnosis.sides, values):
        return found
    coefficients, part, column = merged.coefficients.copy(), space.table.slices, space.intercepts
    coefficients[part[key].start] -= space.table[key].index(coefficients[part[key]]).min()
    ratio, most = np.sinh([space.locate(coefficients)[column[key]], space.upper[column[key]]])
    coefficients[part["sigma_u"].start] += np.log(ratio / most)
    x = space.clip(np.where(space.mask("e"), merged.x, space.locate(coefficients)))
    top = climber.climb(x, space.at_intercepts(key))
    return found if top is None else [*found, top]


def no_noise(plan: "FrontierPlan", climber: Searcher, found: list[Maximum]) -> list[Maximum]:
    """Shrink sigma_v in stages, for as long as the likelihood keeps up with the best."""
    space, model, best = plan.space, plan.model, found[0]
    groups, terms = model.scored.groups, len(space.table["e"].names)
    if any(fault.key == "sigma_v" for each in found for fault in each.degenerate):
        return found
    if "sigma_v" not in space.intercepts or (
        model.lasting is not None and groups.units < groups.count
    ):
        return found
    # Without noise the frontier rests on as many rows as it has terms. With far more rows than
    # that, and noise that is large or precisely estimated, this limit is far below.
    if groups.count > 60 * terms and (
        space.spreads(best.x)[1] > 0.4 or best.std_error("sigma_v") < SHARP_SCALE
    ):
        return found
    x = space.with_values(best.x, {"sigma_u": 1.3})
    for spread, allowance in _SHRINKING_NOISE:
        x = space.with_values(x, {"sigma_v": spread})
        top = climber.climb(x, space.at_intercepts("sigma_v"), steps=20)
        if top is None or top.llf < best.llf - allowance * (1 + terms / 5):
            return found
        x = top.x
    top = climber.climb(x, steps=30)
    return found if top is None else [*found, top]


def perfect_dependence(
    plan: "FrontierPlan", climber: Searcher, found: list[Maximum]
) -> list[Maximum]:
    """Hold the noise's copula at its strongest, with u the wider of the two errors and then v."""
    space, distribution, best = plan.space, plan.model.distribution, found[0]
    hold = space.at_intercepts(*distribution.noise.dependence)
    if not plan.model.rows_are_alike or not hold.any():
        return found
    # Where u and v move together and cancel, their scales are far from any other maximum's.
    tau = max(distribution.noise.copula.tau_range, key=lambda tau: distribution.sign * tau)
    for ratio in (1.25, 0.8) if np.abs(tau) > 0.85 else ():
        x = space.with_spreads(space.with_tau(best.x, tau), ratio, tau)
        top = climber.climb(x, hold, steps=15)
        if top is not None and top.llf > best.llf - _OUT_OF_REACH:
            top = climber.climb(top.x, steps=40, known=found)
            found = found if top is None else [*found, climber.settle(top)]
    return found


ALL = no_inefficiency, no_truncation, least_location, no_noise, perfect_dependence
