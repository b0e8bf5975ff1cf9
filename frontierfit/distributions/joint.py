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

from frontierfit.distributions.error_term import SELECTION, ErrorTerm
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
#: The draws that are made at once, and the rounds of them, to find one that selects each row.
_DRAWS, _ROUNDS = 20_000, 100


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
            return {each.name: each for each in self.family.searched_parameters}
        return {
            f"{e.name.removesuffix('_u')}_{self.owner}": e for e in self.family.searched_parameters
        }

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

    def without_equations(self) -> "ErrorDistribution":
        return ErrorDistribution(self.inefficiency, self.errors[:1], self.cost)

    def of_residual(self, rows: Rows) -> tuple["ErrorDistribution", Rows]:
        """This distribution and its rows, reduced to u and the noise."""
        alone = self.without_equations()
        lost = {error.residual for error in self.errors[1:]}
        lost |= self.parameters.keys() - alone.parameters.keys()
        values = {name: value for name, value in rows.values.items() if name not in lost}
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
        root = rows.repeat(generator.standard_normal(rows.units)) + np.zeros(rows.count)
        if self.noise.selection is not None:
            return self._draw_selected(rows, root, generator)
        if self.structure.signless and rows.first_rows is not None:
            root *= generator.choice([-1, 1], rows.count)
        return self._draw_given(rows, root, generator)

    def _draw_selected(
        self, rows: Rows, root: Array, generator: np.random.Generator
    ) -> dict[str, Array]:
        """Given that these rows are seen. Each takes the first draw that selects it."""
        error, drawn = self.noise.selection_error, self._draw_given(rows, root, generator)
        left = np.arange(rows.count)
        for _ in range(_ROUNDS):
            tried = np.repeat(left, max(_DRAWS // len(left), 1))
            values = (some := rows.take(tried)).values
            own = generator.standard_normal(len(tried)) if rows.first_rows is None else root[tried]
            trial = self._draw_given(some, own, generator)
            shapes = (values[name] for name in self.noise.shapes)
            b = self.noise.marginal.quick_tails(trial["v"] / values["sigma_v"], *shapes)
            cut = Probability.from_score(-values[SELECTION])
            chance = error.copula.conditional(b, cut, *(values[k] for k in error.dependence)).upper
            chosen = generator.random(len(tried)) < chance
            for name, column in drawn.items():
                column[tried[chosen]] = trial[name][chosen]
            if not len(left := np.setdiff1d(left, tried[chosen])):
                break
        return drawn

    def _draw_given(
        self, rows: Rows, root: Array, generator: np.random.Generator
    ) -> dict[str, Array]:
        """`root` is the normal score of the vine's first variable."""
        values = rows.values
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
