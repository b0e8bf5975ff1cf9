"""How the errors combine, given u: a vine with Gaussian later trees, or a sum of pair densities.

A structure takes each error's distribution given u (the noise first) and the correlations of pairs
of them. It gives their joint density, and its relative change when one of those changes a little.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import add
from typing import ClassVar

import numpy as np
from scipy import special

from frontierfit.distributions.error_term import GivenU
from frontierfit.families.copulas import GAUSSIAN
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import LOG_2
from frontierfit.parameters import Array

Edge = tuple[int, int]


class GaussianTrees:
    """A canonical vine of Gaussian pairs on normal scores, with its derivatives.

    `partials` come in the order of the trees. This is `Vine` with Gaussian pairs, in a form whose
    derivatives all come from one backward pass.
    """

    def __init__(self, scores: Mapping[int, Array], partials: Mapping[Edge, Array]) -> None:
        self.scores, self.partials = scores, partials
        self.final, self.steps = dict(scores), {}
        for (i, j), rho in partials.items():
            self.final[j] = self.steps[i, j] = (self.final[j] - rho * self.final[i]) * (
                1 - rho * rho
            ) ** -0.5
        changed = {j for _, j in partials}
        squares = sum(scores[j] ** 2 - self.final[j] ** 2 for j in changed)
        self.log = 0.5 * (squares - sum(np.log1p(-rho * rho) for rho in partials.values()))

    @cached_property
    def derivatives(self) -> dict[int | Edge, Array]:
        """The derivatives of `log` in each score and in each partial correlation."""
        pull = {j: -score for j, score in self.final.items()}
        derivatives: dict[int | Edge, Array] = {}
        for (i, j), rho in reversed(list(self.partials.items())):
            widen = (1 - rho * rho) ** -0.5
            pull[j] = pull[j] * widen
            derivatives[i, j] = (
                pull[j] * (rho * widen * self.steps[i, j] - self.final[i]) + rho * widen**2
            )
            pull[i] = pull[i] - rho * pull[j]
        return derivatives | {j: pull[j] + score for j, score in self.scores.items()}


class Structure:
    """The density as exp(`log`), times `factor` if there is one. Changes are found afresh."""

    name: ClassVar[str]
    #: Whether it is a true density, with draws and quantiles.
    proper: ClassVar[bool] = True
    #: Whether the likelihood is the same when every theta changes its sign.
    signless: ClassVar[bool] = False
    log: Array
    factor: Array | None = None

    def __init__(
        self, conditionals: Sequence[GivenU], correlations: Mapping[Edge, Array], t: Array
    ) -> None:
        self.conditionals, self.correlations, self.t = conditionals, correlations, t
        self._join()

    def _join(self) -> None:
        raise NotImplementedError

    @classmethod
    def lacks(cls, what: str) -> str:
        return (
            f"structure={cls.name!r} is not a true density (it is negative in places), so it has "
            f"no {what}. Use structure='vine'."
        )

    @staticmethod
    def from_root(root: Probability) -> Probability:
        """F(u), given the probability that the copulas take as their first argument."""
        return root

    @staticmethod
    def to_roots(a: Array) -> list[Array]:
        """The equally likely inverses of `from_root`."""
        return [a]

    def change_in_error(self, place: int, given: GivenU) -> Array:
        if place == 0:  # the noise stands apart
            return given.log - self.conditionals[0].log
        changed = [*self.conditionals[:place], given, *self.conditionals[place + 1 :]]
        return self._change(type(self)(changed, self.correlations, self.t))

    def change_in_correlation(self, edge: Edge, step: float) -> Array:
        correlations = {**self.correlations, edge: self.correlations[edge] + step}
        return self._change(type(self)(self.conditionals, correlations, self.t))

    def _change(self, other: "Structure") -> Array:
        change = other.log - self.log
        if self.factor is None or other.factor is None:
            return change
        return change + (other.factor - self.factor) / self.factor


class VineStructure(Structure):
    name = "vine"

    def _join(self) -> None:
        self.log = reduce(add, [each.log for each in self.conditionals])
        self.joined = {place for edge in self.correlations for place in edge}
        if self.joined:
            scores = {place: self.conditionals[place].cdf.score for place in self.joined}
            self.trees = GaussianTrees(scores, self.correlations)
            self.log = self.log + self.trees.log

    def change_in_error(self, place: int, given: GivenU) -> Array:
        before = self.conditionals[place]
        change = given.log - before.log
        if place in self.joined:
            return change + self.trees.derivatives[place] * before.score_change(given)
        return change

    def change_in_correlation(self, edge: Edge, step: float) -> Array:
        return self.trees.derivatives[edge] * step


class AdditiveStructure(Structure):
    """Amsler, Prokhorov and Schmidt's sum of pair densities, which is negative in places."""

    name = "apst"
    proper = False

    def _join(self) -> None:
        given = self.conditionals
        self.log = reduce(add, [each.log_marginal for each in reversed(given)])
        pairs = [
            GAUSSIAN.log_density(given[i].b, given[j].b, rho)
            for (i, j), rho in self.correlations.items()
        ]
        pairs += [each.log_copula for each in given[1:]]
        self.factor = reduce(add, map(np.exp, pairs)) + (1 - len(pairs))


class JointNormalStructure(Structure):
    """Schmidt and Lovell (1980): u = |u*|, with (u*, w) jointly normal.

    Each theta is the correlation of u* with one error. Turning u* into -u* changes nothing, so
    their common sign is not identified. In a panel each period has a sign of its own.
    """

    name = "jointnormal"
    signless = True

    def _join(self) -> None:
        noise, *others = self.conditionals
        scores = {place: each.z for place, each in enumerate(others, 1)}
        partials = {(0, place): each.theta[0] for place, each in enumerate(others, 1)}
        partials.update(self.correlations)
        up, down = (GaussianTrees({0: root, **scores}, partials).log for root in (self.t, -self.t))
        marginals = sum(each.log_marginal for each in others)
        self.log = noise.log + (marginals - LOG_2) + np.logaddexp(up, down)

    @staticmethod
    def from_root(root: Probability) -> Probability:
        return Probability.from_log_upper(LOG_2 + special.log_ndtr(-np.abs(root.score)))

    @staticmethod
    def to_roots(a: Array) -> list[Array]:
        return [(1 + a) / 2, (1 - a) / 2]


STRUCTURES = {kind.name: kind for kind in (VineStructure, AdditiveStructure, JointNormalStructure)}
