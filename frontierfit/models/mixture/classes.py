"""Latent classes (Orea and Kumbhakar 2004; Greene 2005): each has a whole frontier of its own."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from frontierfit.errors import DataError
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.maximum import Maximum
from frontierfit.models.mixture.likelihood import Part
from frontierfit.models.mixture.model import Mixture
from frontierfit.models.mixture.plan import ROWS_PER_PARAMETER, MixturePlan, member_points
from frontierfit.models.model import Description, Model
from frontierfit.models.plan import Searcher
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

#: The weight of a unit in the starting fit of a class to which it is not assigned. Without any, a
#: class could lack a level of a factor.
_STRAY = 0.002
#: The number of random splits, for each class after the first.
_SPLITS = 24


class LatentClasses(Mixture):
    option = "membership"

    @classmethod
    def of(cls, members: Sequence[Frontier]) -> Self:
        groups = members[0].scored.groups
        needed = ROWS_PER_PARAMETER * sum(len(each.free_names) for each in members)
        if groups.count < needed:
            raise DataError(
                f"{len(members)} classes need at least {needed} rows, {ROWS_PER_PARAMETER} for "
                f"each parameter, and there are {groups.count}. Use fewer classes or fewer terms."
            )
        if groups.units < 2 * len(members):
            raise DataError(
                f"{groups.units} firms are too few for {len(members)} classes. Use fewer classes, "
                "or drop panel= so that each row has a class of its own."
            )
        named = {f"class{k}.": each for k, each in enumerate(members, 1)}
        odds = [f"membership{k}" for k in range(2, len(named) + 1)]
        table = cls._table(named, odds, whiten=True)
        parts = [Part.of(prefix[:-1], member, table, prefix) for prefix, member in named.items()]
        return cls._assembled(named, parts, table)

    def plan(self) -> "ClassesPlan":
        return ClassesPlan(self)

    @property
    def interchangeable(self) -> bool:
        """Whether the classes' labels are arbitrary, as they are unless options tell them apart."""
        first, odds = self.first, [self.parameters[key] for key in self.odds]
        alike = all(
            (each.choices.determinants, each.fixed) == (first.choices.determinants, first.fixed)
            for each in self.members.values()
        )
        is_held = any(name in self.fixed for each in odds for name in each.names)
        is_named = any(
            name in self.parameters.by_name for e in self.constraints for name in e.names
        )
        return alike and not (is_held or is_named or np.any(odds[0].offset))

    def reordering(self, order: Array, names: list[str]) -> Array:
        """The matrix that puts the classes in this order, in a vector of these parameters."""
        size, width = sum(name.startswith("class1.") for name in names), len(self.covariates)
        count = len(order)
        permutation = np.eye(count)[order]
        # The log odds are measured from the new first class.
        odds = (permutation[1:] - permutation[0])[:, 1:]
        shared = np.eye(len(names) - count * size - (count - 1) * width)
        return block_diag(np.kron(permutation, np.eye(size)), np.kron(odds, np.eye(width)), shared)

    def relabel(self, params: Array, like: Array) -> Array:
        """Classes are matched by the rows that they share."""
        from scipy.optimize import linear_sum_assignment  # slow to import

        if not self.interchangeable:
            return params
        coefficients = map(self.parameters.coefficients, (like, params))
        one, other = (np.nan_to_num(self.probabilities(each, ROUGH)) for each in coefficients)
        order = linear_sum_assignment(one @ other.T, maximize=True)[1]
        return self.reordering(order, self.parameters.names) @ params

    def describe(self) -> Description:
        found = super().describe()
        facts = {**found.facts, "Log odds": found.facts["Log odds"] + ", against class1"}
        title = f"{found.title} with {len(self.parts)} latent classes"
        return replace(found, title=title, facts=facts)

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        weights = self.probabilities(self.parameters.coefficients(params)) + 1e-9
        said = [
            list(part.frontier.reweighted(own).notes(part.params(params), robust))
            for part, own in zip(self.parts, weights, strict=True)
        ]
        for part, own in zip(self.parts, said, strict=True):
            for note in own:
                yield note if all(note in each for each in said) else f"In {part.name}: {note}"


class ClassesPlan(MixturePlan):
    """A start splits the units, and gives each class the first start of its own units' frontier."""

    model: LatentClasses
    #: If set, the only start.
    anchor: Array | None = None

    def anchored(self, coefficients: Array) -> "ClassesPlan":
        plan = copy(self)
        plan.anchor = self.space.locate(coefficients)
        return plan

    def nested(self) -> Sequence[Model]:
        return super().nested() if self.anchor is None else []

    def restrictions(self) -> Iterator[tuple[str, Model]]:
        if self.anchor is not None:
            return
        *others, _ = self.model.members.values()
        yield "a class", others[0] if len(others) == 1 else self.model.with_members(others)
        yield from super().restrictions()

    def embedded(self, source: Maximum) -> Array:
        """A class that `source` lacks is a copy of its first, and takes half of its share."""
        points = member_points(source)
        if len(points) == len(self.members):
            return super().embedded(source)
        x = np.zeros(len(self.space.names))
        for (prefix, plan), point in zip(self.members.items(), [*points, points[0]], strict=True):
            x = self.space.with_member(x, prefix, plan.embedded(point))
        for key in self.model.odds[:-1]:
            x[self.space.slices[key]] = source.x[source.plan.space.slices[key]]
        return x + np.log(2) * self.space.at_intercepts(*self.model.odds[:-1])

    def starts(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        if self.anchor is not None:
            yield self.anchor
            return
        for maxima in nested:
            yield from self.around(maxima)
        count = len(self.model.parts)
        yield self._from_split(
            self.model.scored.groups.mean(self._residuals), np.full(count, 1 / count)
        )

    @property
    def random_starts(self) -> int:
        """A mixture of simpler frontiers, if there is one, has already tried the splits."""
        is_simplest = not any(each.simplifications() for each in self.members.values())
        return _SPLITS * (len(self.model.parts) - 1) if is_simplest and self.anchor is None else 0

    @property
    def _residuals(self) -> Array:
        # A cost frontier's splits mirror a production frontier's.
        return self.model.first.distribution.sign * self.model.first.ols_residuals

    def random_start(self, best: Maximum, generator: np.random.Generator) -> Array:
        """Classes may differ in level, in spread, in their regressors, or in their slopes."""
        model, e = self.model, self._residuals
        columns = np.vstack(
            [model.first.parameters["e"].basis, model.parameters[model.odds[0]].basis]
        )
        x = generator.standard_normal(len(columns)) @ (columns - columns.mean(axis=1)[:, None])
        x /= x.std() or 1
        kinds = e + x / 2, np.abs(e), x + e / 2, e * x, e * (x + generator.standard_normal())
        shares = generator.dirichlet(np.full(len(model.parts), 2.0))
        return self._from_split(
            self.model.scored.groups.mean(kinds[generator.integers(len(kinds))]), shares
        )

    @cached_property
    def _shared_start(self) -> Array:
        """What the classes share starts as it does in one frontier."""
        x, (prefix, plan) = np.zeros(len(self.space.names)), next(iter(self.members.items()))
        return (
            self.space.with_member(x, prefix, next(plan.starts([])))
            if self.space.shared.any()
            else x
        )

    def _from_split(self, keys: Array, shares: Array) -> Array:
        """The units, in the order of `keys`, go to the classes in these shares."""
        ends = np.quantile(keys, np.cumsum(shares)[:-1])
        weights = np.eye(len(shares))[:, np.searchsorted(ends, keys)] + _STRAY
        x = self._shared_start
        for prefix, own in zip(self.members, weights, strict=True):
            plan = self.model.members[prefix].reweighted(own).plan()
            start = plan.space.coefficients(next(plan.starts([])))
            x = self._with_class(x, prefix, plan.model.parameters.report(start))
        return self.with_shares(x, weights)

    def _with_class(self, x: Array, prefix: str, params: Array) -> Array:
        member = self.members[prefix]
        own = member.space.locate(member.model.parameters.coefficients(params))
        return np.where(self.space.shared, x, self.space.with_member(x, prefix, own))

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        """Search each class's own frontier on the units that it holds, as an EM step would.

        One split of the units can have several maxima, such as with and without inefficiency.
        """
        sources = found[: 3 if self.model.has_hessian else 1]
        for source in sources:
            weights = self.model.probabilities(source.coefficients, ROUGH) + 1e-6
            for prefix, own in zip(self.members, weights, strict=True):
                for each in climber.explore(self.model.members[prefix].reweighted(own).plan())[:2]:
                    top = climber.climb(
                        self._with_class(source.x, prefix, each.params), known=found
                    )
                    if top is not None:
                        found = [*found, top := climber.settle(top)]
                        source = top if top.llf > source.llf and not top.degenerate else source
        return found

    def canonical(self, found: Maximum) -> Array | None:
        """The largest share comes first."""
        if self.anchor is not None or not self.model.interchangeable:
            return None
        order = np.argsort(-self.model.shares(found.coefficients), kind="stable")
        return self.model.reordering(order, self.space.names)
