"""Kendall's tau of any copula, and how it changes along a parameter."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.numerics.quadrature import normal_rule
from frontierfit.parameters import Array, Parameter

#: Beyond this Kendall's tau, v is all but a function of u.
STRONGEST_TAU = 0.9
#: Beyond this one, a plain formula that breaks down in floating point ends the search instead.
_STRONG_TAU = 0.75


def kendall_tau(cdf_and_hfunc: Callable[[Array, Array], tuple[Array, Array]]) -> float:
    """4 E[C(A, B)] - 1, as a sum over the steps of h: a ridge in the density does no harm."""
    nodes, weights = normal_rule(5.5)
    a, b = nodes.lower[:, None], special.ndtr(np.linspace(-5.5, 5.5, 257))
    joint, reached = cdf_and_hfunc(a, b)

    def trapezoids(step: int) -> Array:
        heights = joint[:, ::step]
        return np.sum((heights[:, 1:] + heights[:, :-1]) / 2 * np.diff(reached[:, ::step]), axis=1)

    mean = (4 * trapezoids(1) - trapezoids(2)) / 3  # Richardson's extrapolation
    return float(4 * weights @ mean / weights.sum() - 1)


class Strength:
    """Tau along one parameter, from its starting value to each limit or to the strongest tau."""

    def __init__(self, parameter: Parameter, tau: Callable[[float], float]) -> None:
        self.parameter = parameter
        link = parameter.search_link
        limits = link.index(np.array(parameter.limits))
        start = float(np.clip(link.index(parameter.starting_values[0]), *limits))
        found = {start: tau(self._value(start))}
        self.is_cut = tuple(
            self._walk(
                lambda index: tau(self._value(index)), found, start, end, np.ptp(limits) / 15
            )
            for end in limits
        )
        self.indices = np.array(sorted(found))
        self.taus = np.array([found[index] for index in self.indices])

    def _value(self, index: float) -> float:
        return float(np.clip(self.parameter.search_link.value(index), *self.parameter.limits))

    @staticmethod
    def _walk(
        tau: Callable[[float], float], found: dict[float, float], at: float, end: float, step: float
    ) -> bool:
        """Add points from `at` to `end`, and say whether dependence grew too strong before it."""
        is_cut, halvings = False, 0
        while at != end and halvings < 10:
            trial = float(np.clip(end, at - step, at + step))
            try:
                reached = tau(trial)
            except FrontierError:
                if abs(found[at]) < _STRONG_TAU:
                    raise
                reached = np.inf
            if abs(reached) > max(STRONGEST_TAU + 1e-4, abs(found[at])):
                is_cut = True
            else:
                at, found[trial] = trial, reached
            if is_cut:
                step, halvings = step / 2, halvings + 1
        return is_cut

    @property
    def searched(self) -> Parameter:
        """The parameter, with its search ending where the walk did."""
        declared = self.parameter.degenerate
        degenerate = (declared[0] or self.is_cut[0], declared[1] or self.is_cut[1])
        return replace(self.parameter, search=(self._end(0), self._end(1)), degenerate=degenerate)

    def _end(self, side: int) -> float:
        if self.is_cut[side]:
            return self._value(self.indices[-side])
        limit, bound = (
            self.parameter.limits[side],
            (self.parameter.lower, self.parameter.upper)[side],
        )
        # Where independence is a limit, come near enough to match that model's likelihood.
        is_weak = abs(self.taus[-side]) < 0.01 and np.isfinite(bound)
        return bound + (limit - bound) / 100 if is_weak else limit

    def shortfall(self, tau: float) -> float:
        """How far `tau` lies outside what this parameter reaches."""
        return max(self.taus.min() - tau, tau - self.taus.max(), 0)

    def value_at(self, tau: float) -> float:
        """The value at which tau comes nearest to `tau`."""
        order = np.argsort(self.taus)
        known = np.arctanh(self.taus[order].clip(-0.9999, 0.9999))
        return self._value(np.interp(np.arctanh(tau), known, self.indices[order]))
