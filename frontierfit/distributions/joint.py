"""The joint distribution of a model's errors, and the rows on which it is evaluated."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import special

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.structures import (
    Edge,
    JointNormalStructure,
    Structure,
    VineStructure,
)
from frontierfit.distributions.vine import Vine
from frontierfit.errors import FrontierError
from frontierfit.families import Inefficiency
from frontierfit.families.copulas import INDEPENDENCE
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array, Parameter

SCALE = Parameter("scale", 0, attainable=False)
CORRELATION = Parameter("rho", -1, 1, attainable=False, starts=(0.0,), search=(-0.9999, 0.9999))


@dataclass(frozen=True)
class Rows:
    """Residuals and parameters by name, each a number or an array with one value for each row.

    `sigma_u` includes any factor that scales u, and a shape in the units of y is divided by its
    scale. A unit is what shares one u: a row, or in a panel the rows from one of `starts` on.
    """

    values: Mapping[str, Array]
    starts: Array | None = None

    @property
    def count(self) -> int:
        return len(self.values["e"])

    @property
    def units(self) -> int:
        return self.count if self.starts is None else len(self.starts)

    @property
    def differ_only_in_e(self) -> bool:
        arrays = sum(isinstance(each, np.ndarray) and each.ndim for each in self.values.values())
        return arrays == 1 and self.starts is None

    @cached_property
    def sizes(self) -> Array:
        return 1 if self.starts is None else np.diff(self.starts, append=self.count)

    def total(self, by_row: Array, axis: int = 0) -> Array:
        """Sum over each unit's rows."""
        if self.starts is None:
            return by_row
        return (
            by_row * self.sizes
            if np.ndim(by_row) == 0
            else np.add.reduceat(by_row, self.starts, axis)
        )

    def spread(self, by_unit: Array) -> Array:
        """Repeat each unit's value on its rows."""
        if self.starts is None or np.size(by_unit) == 1:
            return by_unit
        return np.repeat(by_unit, self.sizes, axis=0)

    def first(self, by_row: Array) -> Array:
        """One value for each unit, of something that is constant within it."""
        return by_row if self.starts is None or np.ndim(by_row) == 0 else by_row[self.starts]

    def positions(self, units: Array) -> tuple[Array, Array | None]:
        """The rows of these units, and where each unit starts among them."""
        if self.starts is None:
            return units, None
        sizes = self.sizes[units]
        starts = np.cumsum(sizes) - sizes
        return np.repeat(self.starts[units] - starts, sizes) + np.arange(sizes.sum()), starts

    def columns(self, units: Array) -> tuple[Array, "Rows"]:
        """The positions of these units' rows, and their values shaped to broadcast on nodes."""
        rows, starts = self.positions(units)
        taken = {
            name: value[rows, None] if isinstance(value, np.ndarray) and value.ndim else value
            for name, value in self.values.items()
        }
        return rows, Rows(taken, starts)


@dataclass(frozen=True)
class ErrorDistribution:
    """The inefficiency, the error_terms tied to it (the noise first), and how these combine."""

    inefficiency: Inefficiency
    error_terms: tuple[ErrorTerm, ...]
    cost: bool = False
    structure: type[Structure] = VineStructure
    correlated_noise: bool = False

    @property
    def sign(self) -> int:
        """s in v = e + s u."""
        return -1 if self.cost else 1

    @property
    def noise(self) -> ErrorTerm:
        return self.error_terms[0]

    @cached_property
    def shapes(self) -> dict[str, Parameter]:
        return {each.name: each for each in self.inefficiency.parameters}

    @cached_property
    def order(self) -> list[int]:
        """The error_terms in the vine's order, in which the noise is last."""
        return [*range(1, len(self.error_terms)), 0]

    @cached_property
    def correlations(self) -> dict[str, Edge]:
        joined = self.order if self.correlated_noise else self.order[:-1]
        return {
            f"rho.{self.error_terms[i].label}.{self.error_terms[j].label or 'v'}": (i, j)
            for i, j in combinations(joined, 2)
        }

    @cached_property
    def dependence(self) -> dict[str, Parameter]:
        return {
            name: each
            for error_term in self.error_terms
            for name, each in error_term.dependence.items()
        }

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every parameter, in the order of the results."""
        named = [("sigma_u", SCALE), ("sigma_v", SCALE)]
        named += [each for error_term in self.error_terms for each in error_term.dependence.items()]
        named += [*self.shapes.items(), *self.noise.shapes.items()]
        named += [(error_term.scale, SCALE) for error_term in self.error_terms[1:]]
        named += [each for error_term in self.error_terms[1:] for each in error_term.shapes.items()]
        named += [(name, CORRELATION) for name in self.correlations]
        for name, count in Counter(["e", *(name for name, _ in named)]).items():
            if count > 1:
                raise FrontierError(f"Two of the chosen families both have a parameter {name!r}.")
        return dict(named)

    def independent(self) -> "ErrorDistribution":
        """The same marginals, with u independent of every other error."""
        error_terms = tuple(
            replace(error_term, copula=INDEPENDENCE) for error_term in self.error_terms
        )
        return replace(self, error_terms=error_terms, structure=VineStructure)

    def require_density(self, purpose: str) -> None:
        if not self.structure.proper:
            raise FrontierError(
                f"structure={self.structure.name!r} is not a true density (it is negative in "
                f"places), so it has no {purpose}. Use structure='vine'."
            )

    def vine(self, values: Mapping[str, Array]) -> Vine:
        """The copula of u (of u* if jointly normal) and the error_terms, in the vine's order."""
        self.require_density("draws")
        error_terms = [self.error_terms[place] for place in self.order]
        first = [
            (error_term.copula, *(values[name] for name in error_term.dependence))
            for error_term in error_terms
        ]
        later = {
            (self.order.index(i) + 1, self.order.index(j) + 1): values[name]
            for name, (i, j) in self.correlations.items()
        }
        return Vine(first, later)

    def draw(self, rows: Rows, generator: np.random.Generator) -> dict[str, Array]:
        """Draw `u`, `v` and each error_term's residual for every row."""
        values = rows.values
        root = rows.spread(generator.standard_normal(rows.units)) + np.zeros(rows.count)
        scores = [root, *generator.standard_normal((len(self.error_terms), rows.count))]
        a, *others = self.vine(values).join([Probability.from_score(score) for score in scores])
        if self.structure is JointNormalStructure:
            a = Probability.from_log_upper(np.log(2) + special.log_ndtr(-np.abs(root)))
        shapes = [values[name] for name in self.shapes]
        drawn = {"u": values["sigma_u"] * self.inefficiency.quick_quantile(a, *shapes)}
        for place, b in zip(self.order, others, strict=True):
            error_term = self.error_terms[place]
            z = error_term.marginal.quick_quantile(b, *(values[name] for name in error_term.shapes))
            drawn[error_term.residual] = values[error_term.scale] * z
        return drawn | {"v": drawn["e"], "e": drawn["e"] - self.sign * drawn["u"]}
