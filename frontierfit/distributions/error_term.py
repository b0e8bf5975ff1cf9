"""One error beside u, with its marginal G and its copula c with u. Given u, its density is

    g(z) c(F(u), G(z)),   z the error over its scale.

If a row is seen only where q + w > 0, with w standard normal and tied to the error by a copula with
h-function h, then given that too it is this times [1 - h(Φ(-q) | G(z))] / Φ(q).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frontierfit.families import Copula, Noise
from frontierfit.families.copulas import INDEPENDENCE
from frontierfit.families.noises import Normal
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import normal_logpdf
from frontierfit.parameters import Array, Numbers, Parameter

#: The name of the selection equation, and of its index q.
SELECTION = "selection"


@dataclass(frozen=True)
class ErrorTerm:
    """The noise v, or with a `label` the error w of one of a system's equations."""

    marginal: Noise
    copula: Copula = INDEPENDENCE
    label: str | None = None
    #: The error w of a selection equation. Its copula is with this error, and not with u.
    selection: "ErrorTerm | None" = None
    #: If positive, kinks in the log density are rounded off over about this much probability.
    rounding: float = 0.0

    @property
    def dependent(self) -> bool:
        return type(self.copula) is not type(INDEPENDENCE)

    @cached_property
    def residual(self) -> str:
        return "e" if self.label is None else f"w.{self.label}"

    @property
    def owner(self) -> str:
        """Of its entries in a table. No variable's name can make it that of another error."""
        return "v" if self.label is None else self.residual

    @cached_property
    def scale(self) -> str:
        return self._name("sigma_v")

    @cached_property
    def shapes(self) -> dict[str, Parameter]:
        return {self._name(each.name): each for each in self.marginal.searched_parameters}

    @cached_property
    def dependence(self) -> dict[str, Parameter]:
        return {self._name(each.name): each for each in self.copula.searched_parameters}

    @cached_property
    def selecting(self) -> dict[str, Parameter]:
        if self.selection is None:
            return {}
        return self.selection.dependence | {SELECTION: Parameter(SELECTION)}

    @property
    def at_independence(self) -> dict[str, float]:
        """Its copula's parameters there, or as near as they come."""
        return dict(zip(self.dependence, self.copula.weakest, strict=True))

    @property
    def selection_error(self) -> "ErrorTerm":
        """`selection`, or else a probit's error that is independent of this one."""
        return self.selection or ErrorTerm(Normal(), label=SELECTION)

    @property
    def kinked(self) -> bool:
        return self.marginal.kinked or self.bounded or (self.dependent and self.copula.kinked)

    @property
    def bounded(self) -> bool:
        return bool(self.marginal.ends.score.size)

    def _name(self, name: str) -> str:
        return name if self.label is None else f"{name.removesuffix('_v')}.{self.label}"


def _rounded(function: Callable[[Array], Array], x: Array, width: Numbers) -> Array:
    """A function with a kink at 0, made smooth: a x + b |x| becomes a x + b r, with r near |x|."""
    r = width * np.logaddexp(x / width, -x / width)
    right = (1 + x / r) / 2
    return right * function(r) + (1 - right) * function(-r)


class GivenU:
    """An error's distribution given u, at `a` = F(u) and at `z`. All parts are lazy."""

    def __init__(
        self, error: ErrorTerm, a: Probability, z: Array, values: Mapping[str, Array]
    ) -> None:
        self.error, self.a, self.z, self.values = error, a, z, values
        #: How far z has been moved from another's.
        self.step = 0.0
        self.shapes = [values[name] for name in error.shapes]
        self.theta = [values[name] for name in error.dependence]

    def moved(self, step: float) -> "GivenU":
        other = GivenU(self.error, self.a, self.z + step, self.values)
        other.step = step
        return other

    def changed(self, name: str, step: Numbers) -> "GivenU":
        """The same with one parameter changed."""
        other = GivenU(self.error, self.a, self.z, {**self.values, name: self.values[name] + step})
        if name not in self.error.shapes:
            other.b, other.log_marginal = self.b, self.log_marginal
        if name in self.error.selecting:
            other.log_given_u = self.log_given_u
        return other

    @cached_property
    def log_marginal(self) -> Array:
        marginal, rounding = self.error.marginal, self.error.rounding
        if not (rounding and marginal.kinked):
            return marginal.logpdf(self.z, *self.shapes)
        width = rounding / np.exp(marginal.logpdf(np.zeros(1), *self.shapes))
        return _rounded(lambda z: marginal.logpdf(z, *self.shapes), self.z, width)

    @cached_property
    def b(self) -> Probability:
        return self.error.marginal.quick_tails(self.z, *self.shapes)

    @cached_property
    def log_copula(self) -> Array:
        copula, rounding = self.error.copula, self.error.rounding
        if not (rounding and copula.kinked):
            return copula.log_density(self.a, self.b, *self.theta)
        return _rounded(
            lambda score: copula.log_density(self.a, Probability.from_score(score), *self.theta),
            self.b.score,
            rounding / np.exp(normal_logpdf(np.zeros(1))),
        )

    @cached_property
    def log_given_u(self) -> Array:
        return self.log_marginal + self.log_copula if self.error.dependent else self.log_marginal

    @cached_property
    def log(self) -> Array:
        """The log density."""
        if (selection := self.error.selection) is None:
            return self.log_given_u
        cut, theta = (
            Probability.from_score(-self.values[SELECTION]),
            [self.values[name] for name in selection.dependence],
        )
        chance = selection.copula.conditional(self.b, cut, *theta)
        return self.log_given_u + chance.log_upper - cut.log_upper

    @cached_property
    def cdf(self) -> Probability:
        return self.error.copula.conditional(self.a, self.b, *self.theta)

    def score_change(self, near: "GivenU") -> Array:
        """In the normal score of `cdf`, whose slope in z is the density."""
        # Further out a cdf may be held at its least, and no longer follow the density.
        if near.step and self.error.dependent and np.abs(self.cdf.score).max() < 7:
            return np.exp(self.log - normal_logpdf(self.cdf.score)) * near.step
        return self.cdf.score_change(near.cdf)
