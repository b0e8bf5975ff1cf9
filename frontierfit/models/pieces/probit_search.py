"""The search under selection: the probit's estimate, and the frontier at several dependences."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from frontierfit.distributions.error_term import SELECTION, ErrorTerm
from frontierfit.models.frontier import starts
from frontierfit.models.frontier.piece import Guide
from frontierfit.models.likelihood import Feature
from frontierfit.models.maximum import Maximum
from frontierfit.models.pieces.probit_likelihood import estimate, logs_and_slopes, on_all_rows
from frontierfit.models.plan import Searcher
from frontierfit.parameters import Array

#: Kendall's tau of the noise and the probit's error. Strong dependence skews the noise, and so
#: competes with inefficiency: each has the ratio of the spreads with which it starts, if another.
_DEPENDENCE = ((0.0, None), (0.5, None), (-0.5, None), (0.7, 0.7), (-0.7, 0.7))
#: A limit that lies more standard errors than this from the best maximum is not probed.
_OUT_OF_REACH = 6.0


class ProbitGuide(Guide):
    @property
    def _error(self) -> ErrorTerm:
        return self.model.distribution.noise.selection_error

    def ordinary(self) -> dict[str, float]:
        return self._error.at_independence

    def simplifications(self, usual: list[Feature]) -> list[Feature]:
        return ["probit"]

    @cached_property
    def _probit(self) -> tuple[Array, Array]:
        """Its coordinates, and the frontier's for the regression on the inverse Mills ratio."""
        space = self.space
        coefficients = estimate(*on_all_rows(self.model), self.model.sample.row_weights)
        mills = logs_and_slopes(space.table[SELECTION].index(coefficients), np.ones(1))[1]
        return coefficients @ space.freedom(SELECTION)[0], space.regression_of(mills)

    def _with_tau(self, x: Array, tau: float) -> Array:
        """`x`, a fit that ignores selection, corrected for this dependence as by Heckman."""
        space, copula = self.space, self._error.copula
        tau = float(np.clip(tau, *copula.tau_range))
        theta = zip(self._error.dependence, copula.with_tau(tau), strict=True)
        x = space.with_values(x, dict(theta))
        probit, bias = self._probit
        x[space.slices[SELECTION]] = probit
        x[space.slices["e"]] -= np.sin(np.pi / 2 * tau) * space.spreads(x)[1] * bias
        return x

    def starts(
        self, nested: Sequence[Sequence[Maximum]], usual: Iterator[Array]
    ) -> Iterator[Array]:
        if not any(nested):
            yield from (self._with_tau(x, 0.0) for x in usual)
        stories = _DEPENDENCE if self._error.dependent else ()
        for number, source in enumerate(source for maxima in nested for source in maxima):
            x = starts.carried_over(self.plan, source)
            yield self._with_tau(x, 0.0)
            x = starts.with_both_errors(self.plan, source, x)
            for tau, ratio in stories[: 3 if number else None]:
                yield self._with_tau(x if ratio is None else self.space.with_spreads(x, ratio), tau)

    def random_starts(self, usual: int) -> int:
        """The frontier without the correction has tried them."""
        return 0

    def probe(self, climber: Searcher, maxima: list[Maximum], thorough: bool) -> list[Maximum]:
        """Hold the dependence at each of its limits."""
        space, best = self.space, maxima[0]
        free = [key for key in self._error.dependence if key in space.intercepts]
        for key in free if thorough else ():
            column, parameter = space.intercepts[key], space.table[key].parameter
            assert parameter is not None
            for side, ends in enumerate((space.lower, space.upper)):
                is_near = abs(ends[column] - best.x[column]) < _OUT_OF_REACH * best.std_error(key)
                is_known = any(known.diagnosis.sides.get(key) == side for known in maxima)
                if parameter.degenerate[side] and is_near and not is_known:
                    hold = space.at_intercepts(key)
                    top = climber.climb(np.where(hold, ends, best.x), hold, steps=15)
                    if top is not None and top.llf > best.llf - 2:
                        top = climber.climb(top.x, steps=40, known=maxima)
                        maxima = maxima if top is None else [*maxima, climber.settle(top)]
        return maxima

    def start_without_u(self, best: Maximum, usual: Array) -> Array:
        """Selection biases least squares' slopes, so the corrected ones are kept."""
        return np.where(self.space.mask("e"), best.x, usual)

    def held_in_subsample(self, usual: Array) -> Array:
        return self.space.mask(SELECTION)
