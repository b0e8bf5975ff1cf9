"""Climbs on one model's log-likelihood, in its plan's coordinates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from frontierfit.estimation import tolerances
from frontierfit.models.likelihood import Evaluation, Likelihood
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import SearchPlan, Subsample
from frontierfit.numerics.box import Box
from frontierfit.numerics.maximise import Derivatives, climb
from frontierfit.numerics.quadrature import ROUGH, Precision
from frontierfit.parameters import Array
from frontierfit.progress import tick


class Climber:
    """Climbs at one precision: on all the units, or on a `subsample`."""

    def __init__(
        self, plan: SearchPlan, precision: Precision, subsample: Subsample | None = None
    ) -> None:
        self.plan, self.precision = plan, precision
        self.model = plan.model if subsample is None else subsample.model
        self.held = plan.space.mask() if subsample is None else subsample.held
        self.needs_no_polish = self.model.has_hessian and subsample is None
        gain = tolerances.ROUGH_GAIN if precision is ROUGH else tolerances.FINE_GAIN
        growth = plan.model.sample.groups.count / tolerances.MANY_ROWS
        self.tolerance = (
            tolerances.EXACT_GAIN if self.needs_no_polish else gain + tolerances.FINE_GAIN * growth
        )
        self._evaluators: list[tuple[Likelihood, Callable[[Array], Evaluation]]] = []
        self._evaluated_near: Array | None = None
        self._last: tuple[bytes, Derivatives] | None = None

    def objective(self, x: Array, curvature: bool = False) -> Derivatives:
        """The log-likelihood, its gradient, and minus its Hessian.

        Where the model has no Hessian, `curvature` asks for the scores' outer product instead.
        """
        key, last = x.tobytes(), self._last
        if last is None or last[0] != key or (curvature and last[1].curvature is None):
            last = self._last = key, self._objective(x, curvature)
        return last[1]

    def _objective(self, x: Array, curvature: bool) -> Derivatives:
        tick()
        coefficients, jacobian = self.plan.space.linearise(x)
        if not np.isfinite(jacobian.sum()):
            return Derivatives(-np.inf, np.zeros(len(x)))
        size, exact = len(coefficients), self.model.has_hessian
        value, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
        for chunk, evaluate in self._evaluators_at(x):
            found, weights = evaluate(coefficients), chunk.sample.weights
            value += found.loglikeobs.sum() if weights is None else found.loglikeobs @ weights
            gradient += found.gradient(weights)
            if exact:
                information -= found.hessian(weights)
            elif curvature:
                scores = found.score_obs
                information += (scores if weights is None else scores * weights) @ scores.T
        matrix = jacobian @ information @ jacobian.T if exact or curvature else None
        return Derivatives(float(value), jacobian @ gradient, matrix, exact)

    def _evaluators_at(self, x: Array) -> list[tuple[Likelihood, Callable[[Array], Evaluation]]]:
        last = self._evaluated_near
        if last is None or np.abs(x - last).max(initial=0) > tolerances.NEARBY:
            self._evaluators = [
                (each, each.evaluator(self.precision)) for each in self.model.chunks
            ]
            self._evaluated_near = x
        return self._evaluators

    def climb(
        self,
        x: Array,
        hold: Array | None = None,
        steps: int = tolerances.STEPS,
        known: Sequence[Maximum] = (),
        curvature: Array | None = None,
    ) -> Maximum | None:
        """The maximum above `x`. None if there is none, or if the climb joins one of `known`."""
        held = self.plan.space.mask()
        for more in (hold, self.plan.idle(x)):
            held = held if more is None else held | more
        # What a subsample holds must first obey the constraints.
        if (start := self.region(x, held).nearest(x) if self.plan.region else x) is None:
            return None

        def joins(x: Array, llf: float) -> bool:
            return any(ends_at(each, x, llf) for each in known)

        region = self.region(start, held | self.held)
        top = climb(self.objective, start, region, self.tolerance, steps, curvature, joins)
        if top is None:
            return None
        return Maximum(self.plan, top.x, top.value, top.curvature, top.ending)

    def region(self, x: Array, held: Array) -> Box:
        """The coordinates that are allowed, with those that are `held` as in `x`."""
        space, region = self.plan.space, self.plan.region
        lower, upper = np.where(held, x, space.lower), np.where(held, x, space.upper)
        return Box(lower, upper) if region is None else replace(region, lower=lower, upper=upper)

    def settle(self, found: Maximum) -> Maximum:
        """Leave a plateau that rises inwards, and go on to a limit that `found` is creeping to."""
        space = self.plan.space
        hold = space.mask()
        for inner in self.plan.off_plateaus(found):
            if self.objective(inner).value > found.llf + 10 * self.tolerance:
                found = self.climb(inner) or found
        for key, column in space.intercepts.items():
            if not found.free[column] or self.held[column] or not np.isfinite(space.lower[column]):
                continue
            x = self.plan.bound_ahead(found, key)
            slack = tolerances.TIE + 10 * self.tolerance
            if x is not None and self.objective(x).value > found.llf - slack:
                limit = self.climb(x, hold | space.at_intercepts(key))
                # A point that the data cannot tell from a degenerate limit is no better than it.
                tie = tolerances.TIE if limit and limit.degenerate else self.plan.resolution
                if limit and limit.llf > found.llf - tie:
                    found, hold = limit, hold | space.at_intercepts(key)
        return found


def ends_at(known: Maximum, x: Array, llf: float) -> bool:
    """Whether a climb that has come to `x` will end at `known`, or at the same kind of limit."""
    verdict = known.plan.leads_to(known, x)
    if verdict is not None:
        return verdict
    return llf < known.llf + tolerances.TIE and _is_near(known, x, llf)


def _is_near(known: Maximum, x: Array, llf: float) -> bool:
    if abs(llf - known.llf) > 5 * tolerances.JOINING:
        return False
    counted = (np.diag(known.curvature) > tolerances.NEARLY_FLAT) & ~known.diagnosis.unidentified
    return bool(np.abs(x - known.x)[counted].max(initial=0) < tolerances.JOINING)


def ranked(maxima: Iterable[Maximum], tie: float = tolerances.TIE) -> list[Maximum]:
    """The distinct maxima: the estimate, then regular ones and limits by falling likelihood."""

    def height(each: Maximum) -> float:
        # Where a limit ties with a point that is creeping towards it, the limit is kept.
        return each.llf + each.plan.resolution * (
            len(each.diagnosis.sides) + each.diagnosis.no_inefficiency
        )

    def same(one: Maximum, other: Maximum) -> bool:
        if one.degenerate == other.degenerate and any(each.unending for each in one.degenerate):
            return True
        alike = abs(one.llf - other.llf) < tie or _is_near(other, one.x, one.llf)
        return alike and bool(one.degenerate) == bool(other.degenerate)

    distinct: list[Maximum] = []
    for one in sorted(maxima, key=height, reverse=True):
        if not any(same(one, other) for other in distinct):
            distinct.append(one)
    distinct.sort(key=lambda each: bool(each.degenerate))
    usable = [each for each in distinct if not any(fault.misleading for fault in each.degenerate)]
    return usable[:1] + [each for each in distinct if each not in usable[:1]]
