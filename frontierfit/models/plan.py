"""What a model tells the search. The defaults serve any table of constant parameters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from frontierfit.models.constraints import Constraint, region, resolved
from frontierfit.models.maximum import Degeneracy, Diagnosis, Maximum
from frontierfit.models.predictors import Role
from frontierfit.models.space import SearchSpace
from frontierfit.numerics.box import Box
from frontierfit.numerics.region import Region
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.likelihood import Likelihood

#: With less curvature than this, a standard error above 1.4, a coordinate may be on its way to a
#: bound.
_LOOSE = 0.5
#: How far a shape's coordinate can be from its ordinary value, and keep a clear slope.
_PLATEAU = 4.5
#: The prior's standard deviation for the change in an index over one of a determinant.
_SLOPE = 1.5


class Searcher(Protocol):
    """What the search lends to a plan."""

    def climb(
        self,
        x: Array,
        hold: Array | None = None,
        steps: int = ...,
        known: Sequence[Maximum] = (),
    ) -> Maximum | None:
        """The maximum above `x`. None if there is none, or if the climb joins one of `known`."""

    def settle(self, found: Maximum) -> Maximum:
        """`found`, or the limit towards which it is creeping."""

    def explore(self, plan: "SearchPlan") -> list[Maximum]:
        """Another model's maxima, roughly."""


@dataclass(frozen=True)
class Subsample:
    """A weighted sample that stands in for many units while the search explores."""

    model: "Likelihood"
    #: The coordinates that stay at their starts.
    held: Array
    #: How far it can misjudge one maximum's likelihood against another's.
    error: float


def normal_prior(x: Array, centre: float, spread: float) -> Array:
    return -0.5 * ((x - centre) / spread) ** 2


class SearchPlan:
    """Where the search of one model starts, where else it looks, and what it finds there."""

    #: A bound whose likelihood is lower than a point's by no more than this is as good as it.
    resolution = 1e-6

    def __init__(self, model: "Likelihood", space: SearchSpace) -> None:
        self.model, self.space = model, space

    @cached_property
    def ordinary(self) -> dict[str, float]:
        """A first value for each parameter that has a range."""
        entries = self.space.table.entries
        return {each.key: each.parameter.starting_values[0] for each in entries if each.parameter}

    @cached_property
    def constraints(self) -> list[Constraint]:
        return resolved(self.model.constraints, self.space.table)

    @cached_property
    def region(self) -> Region | None:
        """The coordinates that obey the model's constraints, if it has any."""
        if not self.constraints:
            return None
        space = self.space
        return region(self.constraints, space.table, Box(space.lower, space.upper), space.params)

    @cached_property
    def key(self) -> tuple[str, ...]:
        """What tells this model from the others that one search explores."""
        return (type(self.model).__name__, *self.space.names)

    # Nested models.

    def restrictions(self) -> Iterator[tuple[str, "Likelihood"]]:
        """The models that are one step smaller, each with a name for its step.

        Their estimates compete with this model's maxima.
        """
        return iter(())

    def embedded(self, source: Maximum) -> Array:
        """The coordinates of a point of one of `restrictions`, which by default hold parameters."""
        return self.space.locate(source.coefficients)

    # Exploring.

    def nested(self) -> Sequence["Likelihood"]:
        """The simpler models whose maxima are necessary starts."""
        return []

    def starts(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        """The points to climb from, given the best maxima of each of `nested`."""
        first = self.space.with_values(np.zeros(len(self.space.names)), self.ordinary)
        yield first
        for entry in self.space.table.entries:
            for value in entry.parameter.starting_values[1:] if entry.parameter else ():
                yield self.space.with_values(first, {entry.key: value})

    @property
    def random_starts(self) -> int:
        """How many seeded random starts follow `starts`."""
        return 10

    def random_start(self, best: Maximum, generator: np.random.Generator) -> Array:
        return self.space.clip(best.x + generator.standard_normal(len(best.x)))

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        """`found`, revised by a look at what no climb from a start is sure to reach.

        Unless `thorough`, it can leave out whatever is degenerate.
        """
        return found

    def subsample(self) -> Subsample | None:
        return None

    def anchored(self, coefficients: Array) -> "SearchPlan":
        """The plan for a fit whose parts must keep the labels that they have at this point."""
        return self

    def resuming(self, maxima: Sequence[Maximum]) -> "SearchPlan":
        """The plan for a replication of a sample that had these maxima, if it can be shorter."""
        return self

    # One climb.

    def idle(self, x: Array) -> Array | None:
        """The coordinates that a climb from `x` must hold, because a part has vanished."""
        return None

    def leads_to(self, known: Maximum, x: Array) -> bool | None:
        """Whether a climb that has come to `x` will end at `known`. None lets distance decide."""
        return None

    def off_plateaus(self, found: Maximum) -> Iterator[Array]:
        """Points further in, for shapes so near a limit that no climb can follow their slope."""
        space = self.space
        for key in space.table.having(Role.SHAPE, Role.LOCATION):
            column = space.intercepts.get(key)
            if column is not None and not found.diagnosis.unidentified[column]:
                ordinary = space.with_values(found.x, {key: self.ordinary[key]})
                distance = abs(found.x[column] - ordinary[column])
                if distance > _PLATEAU + 1:
                    yield ordinary + (found.x - ordinary) * _PLATEAU / distance

    def bound_ahead(self, found: Maximum, key: str) -> Array | None:
        """The limit in this entry towards which `found` may be creeping."""
        space, column = self.space, self.space.intercepts[key]
        if key not in self.ordinary or found.curvature[column, column] > _LOOSE:
            return None
        x = space.with_values(found.x, {key: self.ordinary[key]})
        x[column] = (space.upper if found.x[column] > x[column] else space.lower)[column]
        return x

    def end_point(self, found: Maximum) -> tuple[Array, Array] | None:
        """If the climb from `found` would never end: where to resume it, and what to hold."""
        return None

    def revived(self, found: Maximum) -> Array:
        """A start at `found`, but with any vanished part brought back, since no climb does that."""
        return found.x

    # The verdict.

    def diagnose(self, found: Maximum) -> Diagnosis:
        sides, degenerate = self.space.sides(found.x), []
        for key, side in sides.items():
            parameter = self.space.table[key].parameter
            if parameter is not None and parameter.degenerate[side]:
                what = f"{key} reaches the end of its range"
                degenerate.append(Degeneracy(key, what, "Hold it with fixed=."))
        return Diagnosis(sides, tuple(sides), self.space.mask(), tuple(degenerate))

    def canonical(self, found: Maximum) -> Array | None:
        """If other points are the same fit: the matrix from `found.x` to the one to report."""
        return None

    def rounded(self, found: Maximum) -> "Likelihood":
        """The model with its kinks rounded off. A Hessian would miss them, or measure a spike."""
        return self.model

    def is_jagged(self, found: Maximum) -> bool:
        """Whether the likelihood has kinks here that `rounded` leaves."""
        return False

    def explain(self, found: Maximum) -> Iterator[str]:
        """A sentence on each bound that `found` is on, other than the degenerate ones."""
        at_fault = {each.key for each in found.degenerate}
        for key, side in found.diagnosis.sides.items():
            if key not in at_fault:
                yield self.explain_bound(found, key, side)

    def explain_bound(self, found: Maximum, key: str, side: int) -> str:
        parameter = self.space.table[key].parameter
        assert parameter is not None
        bound = (parameter.lower, parameter.upper)[side]
        if parameter.closed[side]:
            return f"{key} is on its boundary at {bound:g}, so it gets no standard error."
        return (
            f"{key} runs to its boundary at {bound:g}: the value shown is where the search stops, "
            "and it gets no standard error."
        )

    def advice(self, found: Maximum, flat: Sequence[str]) -> Iterator[str]:
        """What to try, if `found` is on a bound or the likelihood is flat in these parameters."""
        return iter(())

    # The posterior.

    def log_priors(self, x: Array) -> Array:
        """For rows of coordinates, the log density of each. They are independent."""
        logs = np.zeros(x.shape)
        for columns, prior in self._priors:
            logs[..., columns] = prior(x[..., columns])
        return logs

    @cached_property
    def _priors(self) -> list[tuple[Array | int, Callable[[Array], Array]]]:
        space = self.space
        varying = [each.key for each in space.table.entries if each.role is not Role.REGRESSION]
        found: list[Any] = [
            (space.at_slopes(*varying), partial(normal_prior, centre=0, spread=_SLOPE))
        ]
        for key, column in space.intercepts.items():
            parameter = space.table[key].parameter
            own = (
                partial(self._in_values, key, parameter.prior)
                if parameter and parameter.prior
                else None
            )
            found.append((column, own or self.prior(key)))
        return found

    def prior(self, key: str) -> Callable[[Array], Array]:
        """The log density of an entry's intercept. By default its value has a flat one."""
        return partial(self._in_values, key, np.zeros_like)

    def _in_values(self, key: str, prior: Callable[[Array], Array], x: Array) -> Array:
        entry = self.space.table[key]
        if entry.role is Role.LOCATION:  # its coordinate is of the ratio to its scale
            return prior(np.sinh(x)) + np.log(np.cosh(x))
        index = x + entry.mean_offset
        return prior(entry.unit * entry.link.value(index)) + np.log(np.abs(entry.link.slope(index)))

    def may_be_degenerate(self, x: Array) -> bool:
        """False spares a point inside the box its diagnosis."""
        return True

    def blur(self, found: Maximum, errors: Array) -> float:
        """About how far these errors in the coordinates move a score, over its own deviation."""
        return np.inf
