"""An error_term of the vine rooted at u: one error, with its marginal and its copula with u."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from frontierfit.families import Copula, Noise
from frontierfit.families.copulas import INDEPENDENCE
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array, Parameter


@dataclass(frozen=True)
class ErrorTerm:
    """The noise v, or with a `label` the error of one of a system's equations."""

    marginal: Noise
    copula: Copula
    label: str | None = None

    @property
    def dependent(self) -> bool:
        return type(self.copula) is not type(INDEPENDENCE)

    @cached_property
    def residual(self) -> str:
        return "e" if self.label is None else f"w.{self.label}"

    @cached_property
    def scale(self) -> str:
        return self._name("sigma_v")

    @cached_property
    def shapes(self) -> dict[str, Parameter]:
        return {self._name(each.name): each for each in self.marginal.parameters}

    @cached_property
    def dependence(self) -> dict[str, Parameter]:
        return {self._name(each.name): each for each in self.copula.searched_parameters}

    @property
    def kinked(self) -> bool:
        return self.marginal.kinked or self.bounded or (self.dependent and self.copula.kinked)

    @property
    def bounded(self) -> bool:
        return bool(self.marginal.ends.score.size)

    def _name(self, name: str) -> str:
        return name if self.label is None else f"{name.removesuffix('_v')}.{self.label}"


class GivenU:
    """An error_term on some nodes: `a` is F(u), and `z` the error over its scale. All parts are lazy."""

    def __init__(
        self, error_term: ErrorTerm, a: Probability, z: Array, values: Mapping[str, Array]
    ) -> None:
        self.error_term, self.a, self.z, self.values = error_term, a, z, values
        self.shapes = [values[name] for name in error_term.shapes]
        self.theta = [values[name] for name in error_term.dependence]

    def moved(self, step: Array) -> "GivenU":
        return GivenU(self.error_term, self.a, self.z + step, self.values)

    def changed(self, name: str, step: Array) -> "GivenU":
        """This given with one parameter changed."""
        given = GivenU(
            self.error_term, self.a, self.z, {**self.values, name: self.values[name] + step}
        )
        if name in self.error_term.dependence:
            given.b, given.log_marginal = self.b, self.log_marginal
        return given

    @cached_property
    def log_marginal(self) -> Array:
        return self.error_term.marginal.logpdf(self.z, *self.shapes)

    @cached_property
    def b(self) -> Probability:
        return self.error_term.marginal.quick_tails(self.z, *self.shapes)

    @cached_property
    def log_copula(self) -> Array:
        return (
            self.error_term.copula.log_density(self.a, self.b, *self.theta)
            if self.error_term.dependent
            else 0.0
        )

    @cached_property
    def log(self) -> Array:
        """The log density of z given u."""
        return (
            self.log_marginal + self.log_copula if self.error_term.dependent else self.log_marginal
        )

    @cached_property
    def score(self) -> Array:
        """The normal score of z given u."""
        return self.error_term.copula.conditional(self.a, self.b, *self.theta).score
