"""The joint distribution of a model's errors: a vine rooted at the inefficiency u,

f_u(u) Π_j g_j(z_j) c_j(F(u), G_j(z_j)), times the later trees.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.structures import Edge, Structure, VineStructure
from frontierfit.distributions.vine import Vine
from frontierfit.errors import FrontierError
from frontierfit.families import ClosedForm, Inefficiency
from frontierfit.families.closed_form import Rows
from frontierfit.families.copulas import INDEPENDENCE
from frontierfit.families.marginal import centre_and_spread
from frontierfit.families.registry import registry
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array, Parameter

SCALE = Parameter("scale", 0, attainable=False)
CORRELATION = Parameter("rho", -1, 1, attainable=False, starts=(0.0,), search=(-0.9999, 0.9999))


@dataclass(frozen=True)
class OneSided:
    """An inefficiency in a model: "u", or the persistent "p", whose names then end in _p."""

    family: Inefficiency
    owner: str = "u"

    @property
    def scale(self) -> str:
        return f"sigma_{self.owner}"

    @cached_property
    def shapes(self) -> dict[str, Parameter]:
        if self.owner == "u":
            return {each.name: each for each in self.family.parameters}
        return {f"{e.name.removesuffix('_u')}_{self.owner}": e for e in self.family.parameters}

    @cached_property
    def location(self) -> str | None:
        """The shape that is in the units of y, if it has one."""
        return next((name for name, each in self.shapes.items() if each.in_units), None)

    def quantile(self, a: Probability, values: Mapping[str, Any]) -> Array:
        shapes = (values[name] for name in self.shapes)
        return values[self.scale] * self.family.quick_quantile(a, *shapes)

    def centre_and_spread(self, values: Mapping[str, Any]) -> Array:
        """Close to its mean and standard deviation, as (2, rows or 1)."""
        shapes = np.broadcast_arrays(*(np.atleast_1d(values[name]) for name in self.shapes))
        return values[self.scale] * centre_and_spread(self.family, *shapes)


@dataclass(frozen=True)
class ErrorDistribution:
    """The inefficiency, the other `errors` (the noise first), and how these combine."""

    inefficiency: Inefficiency
    errors: tuple[ErrorTerm, ...]
    cost: bool = False
    structure: type[Structure] = VineStructure
    correlated_noise: bool = False

    @property
    def sign(self) -> int:
        """s in v = e + s u."""
        return -1 if self.cost else 1

    @property
    def noise(self) -> ErrorTerm:
        return self.errors[0]

    @cached_property
    def one_sided(self) -> OneSided:
        return OneSided(self.inefficiency)

    @cached_property
    def shapes(self) -> dict[str, Parameter]:
        return self.one_sided.shapes

    @cached_property
    def order(self) -> list[int]:
        """The errors in the vine's order, in which the noise is last."""
        return [*range(1, len(self.errors)), 0]

    @cached_property
    def correlations(self) -> dict[str, Edge]:
        joined = self.order if self.correlated_noise else self.order[:-1]
        return {
            f"rho.{self.errors[i].label}.{self.errors[j].label or 'v'}": (i, j)
            for i, j in combinations(joined, 2)
        }

    @cached_property
    def dependence(self) -> dict[str, Parameter]:
        return {name: each for error in self.errors for name, each in error.dependence.items()}

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every parameter, in the order of the results."""
        named = [("sigma_u", SCALE), ("sigma_v", SCALE)]
        named += [each for error in self.errors for each in error.dependence.items()]
        named += [*self.shapes.items(), *self.noise.shapes.items()]
        named += [(error.scale, SCALE) for error in self.errors[1:]]
        named += [each for error in self.errors[1:] for each in error.shapes.items()]
        named += self.noise.selecting.items()
        named += [(name, CORRELATION) for name in self.correlations]
        for name, count in Counter(["e", *(name for name, _ in named)]).items():
            if count > 1:
                raise FrontierError(
                    f"The name {name!r} of a family's parameter is taken, by another of the chosen "
                    "families or by the residual. Rename it."
                )
        return dict(named)

    @cached_property
    def _closed_forms(self) -> list[ClosedForm]:
        families = self.noise.marginal, self.inefficiency, self.noise.copula
        offered = registry().closed_forms if len(self.errors) == 1 else []
        found = [each for each in offered if each.covers(*families)]
        if (selection := self.noise.selection) is None:
            return found
        return list(filter(None, (each.under_selection(selection.copula) for each in found)))

    def closed_form(self, first_rows: Array | None) -> ClosedForm | None:
        """The formula for rows that are grouped like this, if one is registered."""
        return next(
            (each for each in self._closed_forms if each.panels or first_rows is None), None
        )

    def independent(self) -> "ErrorDistribution":
        """The same marginals, with u independent of every other error."""
        errors = tuple(replace(error, copula=INDEPENDENCE) for error in self.errors)
        return replace(self, errors=errors, structure=VineStructure)

    def of_residual(self, rows: Rows) -> tuple["ErrorDistribution", Rows]:
        """This distribution and its rows, reduced to u and the noise."""
        alone = ErrorDistribution(self.inefficiency, self.errors[:1], self.cost)
        values = {name: rows.values[name] for name in ("e", *alone.parameters)}
        return alone, Rows(values, rows.first_rows)

    def vine(self, values: Mapping[str, Array]) -> Vine:
        """The copula of the root and the errors, in the vine's order."""
        errors = [self.errors[place] for place in self.order]
        first = [(each.copula, *(values[name] for name in each.dependence)) for each in errors]
        later = {
            (self.order.index(i) + 1, self.order.index(j) + 1): values[name]
            for name, (i, j) in self.correlations.items()
        }
        return Vine(first, later)

    def draw(self, rows: Rows, generator: np.random.Generator) -> dict[str, Array]:
        """Draw `u`, `v` and each error's residual for every row."""
        if not self.structure.proper:
            raise FrontierError(self.structure.lacks("draws"))
        values = rows.values
        root = rows.repeat(generator.standard_normal(rows.units)) + np.zeros(rows.count)
        scores = [root, *generator.standard_normal((len(self.errors), rows.count))]
        a, *others = self.vine(values).join([Probability.from_score(score) for score in scores])
        t = self.inefficiency.quick_quantile(
            self.structure.from_root(a), *(values[name] for name in self.shapes)
        )
        drawn = {"u": values["sigma_u"] * t}
        for place, b in zip(self.order, others, strict=True):
            error = self.errors[place]
            z = error.marginal.quick_quantile(b, *(values[name] for name in error.shapes))
            drawn[error.residual] = values[error.scale] * z
        return drawn | {"v": drawn["e"], "e": drawn["e"] - self.sign * drawn["u"]}
