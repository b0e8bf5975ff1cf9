"""Kendall's tau of any copula, and how it changes along a line through the parameters."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import integrate, special

from frontierfit.errors import FrontierError
from frontierfit.numerics.special import normal_logpdf
from frontierfit.parameters import Array, Parameter

if TYPE_CHECKING:
    from frontierfit.families.copula import Copula

#: Beyond this Kendall's tau, v is all but a function of u.
STRONGEST_TAU = 0.9
#: Beyond this one, a search that has to stop has as good as reached the strongest.
STRONG_TAU = 0.65
#: Up to this one, only a ridge makes b given a as concentrated as it is at the strongest.
_RIDGE_TAU = 0.8
#: Below this one, there is as good as no dependence.
_WEAK_TAU = 0.01
#: The normal scores of a and of b on which tau is integrated.
_SCORES = np.linspace(-5.5, 5.5, 193)
_LEVELS = special.ndtr(_SCORES)
_WEIGHTS = np.exp(normal_logpdf(_SCORES))


def kendall_tau(hfunc: Callable[[Array, Array], Array]) -> float:
    """4 E[C(A, B)] - 1, where C is the integral of h over a.

    The mean over b is a sum over the steps of h, so a ridge in the density does no harm.
    """
    reached = hfunc(_LEVELS[:, None], _LEVELS)

    def by_trapezoids(step: int) -> float:
        h = reached[::step, ::step]
        weights = _WEIGHTS[::step] / _WEIGHTS[::step].sum()
        joint = integrate.cumulative_trapezoid(weights[:, None] * h, axis=0, initial=0)
        return weights @ integrate.trapezoid(joint, h, axis=1)

    mean = (4 * by_trapezoids(1) - by_trapezoids(2)) / 3  # Richardson's extrapolation
    return float(4 * mean - 1)


def has_ridge(hfunc: Callable[[Array, Array], Array]) -> bool:
    """Whether b's normal score, given a, is more concentrated than at the strongest tau.

    Tau misses a ridge that holds only a part of the mass. The measure is the integral of the
    squared density, which for a Gaussian copula is 1 / (2 √π cos(π tau / 2)).
    """
    steps = np.diff(hfunc(_LEVELS[:, None], _LEVELS), axis=1)
    concentration = np.average((steps**2 / np.diff(_SCORES)).sum(axis=1), weights=_WEIGHTS)
    return bool(concentration > 1 / (2 * np.sqrt(np.pi) * np.cos(np.pi / 2 * STRONGEST_TAU)))


class Strength:
    """Tau along a line, from a starting value to each limit or to the strongest tau.

    `parameter` is the position on the line, and `point` gives the copula's parameters there.
    """

    def __init__(
        self,
        copula: "Copula",
        parameter: Parameter,
        point: Callable[[float], tuple[float, ...]],
        start: float,
    ) -> None:
        self.copula = copula
        self.parameter = parameter
        self.point = point
        link = parameter.search_link
        limits = link.index(np.array(parameter.limits))
        first = float(np.clip(link.index(start), *limits))
        self._known = {first: copula.tau(*point(self._value(first)))}
        self.is_cut = tuple(self._walk(first, end, np.ptp(limits) / 15) for end in limits)
        self.indices = np.array(sorted(self._known))
        self.taus = np.array([self._known[index] for index in self.indices])

    def _value(self, index: float) -> float:
        return float(np.clip(self.parameter.search_link.value(index), *self.parameter.limits))

    def _walk(self, at: float, end: float, step: float) -> bool:
        """Add points from `at` to `end`, and say whether the walk had to stop before it."""
        halvings, mistake = 0, None
        while at != end and halvings < 10:
            trial = float(np.clip(end, at - step, at + step))
            try:
                if is_reached := self._reaches(trial, abs(self._known[at])):
                    at = trial
                else:
                    mistake = None
            except FrontierError as error:
                is_reached = False
                mistake = None if trial == end else error  # a family need not exist on its bound
            if halvings or not is_reached:
                step /= 2
                halvings += 1
        # Neither overflow nor strong dependence explains this NaN.
        if mistake is not None and abs(self._known[at]) < STRONG_TAU:
            raise mistake
        return halvings > 0

    def _reaches(self, index: float, previous_tau: float) -> bool:
        """Record tau at this index, unless the formulas fail or v is all but a function of u."""
        theta = self.point(self._value(index))
        if self.copula.breaks_down(*theta):
            return False
        tau = self.copula.tau(*theta)
        if abs(tau) > max(STRONGEST_TAU + 1e-4, previous_tau):
            return False
        may_hide_ridge = len(theta) > 1 and abs(tau) < _RIDGE_TAU
        if may_hide_ridge and has_ridge(lambda a, b: self.copula.mended_hfunc(a, b, *theta)):
            return False
        self._known[index] = tau
        return True

    @property
    def is_flat(self) -> bool:
        return bool(np.ptp(self.taus) < _WEAK_TAU)

    @property
    def limits(self) -> tuple[float, float]:
        """The parameter's search, which ends where the walk did."""
        return self._end(0), self._end(1)

    def _end(self, side: int) -> float:
        if self.is_cut[side]:
            return self._value(self.indices[-side])
        limit = self.parameter.limits[side]
        bound = (self.parameter.lower, self.parameter.upper)[side]
        # Where independence is a limit, come near enough to match that model's likelihood.
        is_weak = abs(self.taus[-side]) < _WEAK_TAU and np.isfinite(bound)
        return bound + (limit - bound) / 100 if is_weak else limit

    def shortfall(self, tau: float) -> float:
        """How far `tau` lies outside what this line reaches."""
        return max(self.taus.min() - tau, tau - self.taus.max(), 0)

    def point_at(self, tau: float) -> tuple[float, ...]:
        """The copula's parameters where tau comes nearest to `tau`."""
        order = np.argsort(self.taus)
        known = np.arctanh(self.taus[order].clip(-0.9999, 0.9999))
        return self.point(self._value(np.interp(np.arctanh(tau), known, self.indices[order])))
