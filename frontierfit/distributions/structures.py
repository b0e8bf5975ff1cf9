"""How the error_terms combine, given u: a vine with Gaussian later trees, and its two rivals.

A structure takes the conditionals (the noise first) and the correlations of pairs of them. It gives
the joint density of the errors given u, and the relative change in that density when one given
or one correlation changes a little.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import add
from typing import ClassVar

import numpy as np

from frontierfit.distributions.error_term import GivenU
from frontierfit.families.copulas import GAUSSIAN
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
    def slopes(self) -> dict[int | Edge, Array]:
        """The derivatives of `log` in each score and in each partial correlation."""
        pull = {j: -score for j, score in self.final.items()}
        slopes: dict[int | Edge, Array] = {}
        for (i, j), rho in reversed(list(self.partials.items())):
            widen = (1 - rho * rho) ** -0.5
            pull[j] = pull[j] * widen
            slopes[i, j] = (
                pull[j] * (rho * widen * self.steps[i, j] - self.final[i]) + rho * widen**2
            )
            pull[i] = pull[i] - rho * pull[j]
        return slopes | {j: pull[j] + score for j, score in self.scores.items()}


class Structure:
    """The density as exp(`log`), times `factor` if there is one. Changes are found afresh."""

    name: ClassVar[str]
    #: Whether it is a true density, with draws and quantiles.
    proper: ClassVar[bool] = True
    log: Array
    factor: Array | None = None

    def __init__(
        self, conditionals: Sequence[GivenU], correlations: Mapping[Edge, Array], t: Array
    ) -> None:
        self.conditionals, self.correlations, self.t = conditionals, correlations, t
        self._join()

    def _join(self) -> None:
        raise NotImplementedError

    def change_in_error(self, place: int, given: GivenU) -> Array:
        if place == 0:  # the noise stands apart
            return given.log - self.conditionals[0].log
        conditionals = [
            given if other == place else each for other, each in enumerate(self.conditionals)
        ]
        return self._change(type(self)(conditionals, self.correlations, self.t))

    def change_in_correlation(self, edge: Edge, step: float) -> Array:
        correlations = {**self.correlations, edge: self.correlations[edge] + step}
        return self._change(type(self)(self.conditionals, correlations, self.t))

    def _change(self, other: "Structure") -> Array:
        change = other.log - self.log
        return (
            change if self.factor is None else change + (other.factor - self.factor) / self.factor
        )


class VineStructure(Structure):
    name = "vine"

    def _join(self) -> None:
        self.log = reduce(add, [given.log for given in self.conditionals])
        self.joined = {place for edge in self.correlations for place in edge}
        if self.joined:
            scores = {place: self.conditionals[place].score for place in self.joined}
            self.trees = GaussianTrees(scores, self.correlations)
            self.log = self.log + self.trees.log

    def change_in_error(self, place: int, given: GivenU) -> Array:
        before = self.conditionals[place]
        change = given.log - before.log
        if place in self.joined:
            return change + self.trees.slopes[place] * (given.score - before.score)
        return change

    def change_in_correlation(self, edge: Edge, step: float) -> Array:
        return self.trees.slopes[edge] * step


class AdditiveStructure(Structure):
    """Amsler, Prokhorov and Schmidt's sum of pair densities, which is negative in places."""

    name = "apst"
    proper = False

    def _join(self) -> None:
        self.log = reduce(add, [given.log_marginal for given in reversed(self.conditionals)])
        pairs = [
            GAUSSIAN.log_density(self.conditionals[i].b, self.conditionals[j].b, rho)
            for (i, j), rho in self.correlations.items()
        ]
        pairs += [given.log_copula for given in self.conditionals[1:]]
        self.factor = sum((np.exp(pair) for pair in pairs), 1.0 - len(pairs))


class JointNormalStructure(Structure):
    """Schmidt and Lovell (1980): u = |u*|, and each theta correlates u* with an error."""

    name = "jointnormal"

    def _join(self) -> None:
        noise, *others = self.conditionals
        scores = {place: given.z for place, given in enumerate(others, 1)}
        partials = {(0, place): given.theta[0] for place, given in enumerate(others, 1)}
        partials.update(self.correlations)
        up, down = (GaussianTrees({0: root, **scores}, partials).log for root in (self.t, -self.t))
        marginals = sum(given.log_marginal for given in others)
        self.log = noise.log + (marginals - LOG_2) + np.logaddexp(up, down)


STRUCTURES = {each.name: each for each in (VineStructure, AdditiveStructure, JointNormalStructure)}
