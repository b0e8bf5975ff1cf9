"""The search under selection: the probit's estimate, and the frontier at several dependences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.distributions.error_term import SELECTION
from frontierfit.models.frontier import starts
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.maximum import Maximum
from frontierfit.models.model import Feature, Model
from frontierfit.models.plan import Searcher, Subsample
from frontierfit.models.selection import probit
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.selection.model import SampleSelection

#: Kendall's tau of the noise and the probit's error. Strong dependence skews the noise, and so
#: competes with inefficiency: each has the ratio of the spreads with which it starts, if another.
_DEPENDENCE = ((0.0, None), (0.5, None), (-0.5, None), (0.7, 0.7), (-0.7, 0.7))
#: A limit that lies more standard errors than this from the best maximum is not probed.
_OUT_OF_REACH = 6.0


class SelectionPlan(FrontierPlan):
    model: "SampleSelection"

    @cached_property
    def ordinary(self) -> dict[str, float]:
        error = self.model.selection
        point = error.copula.independence or error.copula.with_tau(0.002)
        return super().ordinary | dict(zip(error.dependence, point, strict=True))

    def simplifications(self) -> list[Feature]:
        return ["selection"]

    def nested(self) -> list[Model]:
        return [self.model.uncorrected]

    @cached_property
    def _probit(self) -> tuple[Array, Array]:
        """Its coordinates, and the frontier's for the regression on the inverse Mills ratio."""
        model, space = self.model, self.space
        coefficients = probit.estimate(model.probit, model.signs, model.full_sample.weights)
        mills = probit.logs_and_slopes(space.table[SELECTION].index(coefficients), np.ones(1))[1]
        along = space.table["e"].basis @ mills / len(mills) @ space.freedom("e")[0]
        return coefficients @ space.freedom(SELECTION)[0], along

    def with_tau(self, x: Array, tau: float) -> Array:
        """`x`, a fit that ignores selection, corrected for this dependence as by Heckman."""
        space, error = self.space, self.model.selection
        tau = float(np.clip(tau, *error.copula.tau_range))
        x = space.with_values(
            x, dict(zip(error.dependence, error.copula.with_tau(tau), strict=True))
        )
        x[space.slices[SELECTION]] = self._probit[0]
        x[space.slices["e"]] -= np.sin(np.pi / 2 * tau) * space.spreads(x)[1] * self._probit[1]
        return x

    def starts(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        if not any(nested):
            yield from (self.with_tau(x, 0.0) for x in super().starts(nested))
        for number, source in enumerate(each for maxima in nested for each in maxima):
            yield self.with_tau(x := starts.carried_over(self, source), 0.0)
            x = starts.with_both_errors(self, source, x)
            for tau, ratio in (
                _DEPENDENCE[: 3 if number else None] if self.model.selection.dependent else ()
            ):
                moved = x if ratio is None else self.space.with_spreads(x, ratio)
                yield starts.widened(self, self.with_tau(moved, tau))

    @property
    def random_starts(self) -> int:
        """The frontier without the correction has tried them."""
        return 0

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        """Also hold the dependence at each of its limits."""
        space, best = self.space, found[0]
        for key in (
            each
            for each in self.model.selection.dependence
            if thorough and each in space.intercepts
        ):
            column, parameter = space.intercepts[key], space.table[key].parameter
            assert parameter is not None
            for side, ends in enumerate((space.lower, space.upper)):
                is_near = abs(ends[column] - best.x[column]) < _OUT_OF_REACH * best.std_error(key)
                is_known = any(each.diagnosis.sides.get(key) == side for each in found)
                if parameter.degenerate[side] and is_near and not is_known:
                    hold = space.at_intercepts(key)
                    top = climber.climb(np.where(hold, ends, best.x), hold, steps=15)
                    if top is not None and top.llf > best.llf - 2:
                        top = climber.climb(top.x, steps=40, known=found)
                        found = found if top is None else [*found, climber.settle(top)]
        return super().probe(climber, found, thorough)

    def start_without_u(self, found: Maximum) -> Array:
        x = super().start_without_u(found)
        return np.where(self.space.mask("e"), found.x, x)

    def subsample(self) -> Subsample | None:
        """Selection biases least squares' slopes, so only the probit is held."""
        found = super().subsample()
        return found and replace(found, held=self.space.mask(SELECTION))
