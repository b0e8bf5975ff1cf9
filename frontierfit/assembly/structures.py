"""How the arms combine, given u: a vine with Gaussian later trees, and its two rivals.

A structure takes the terms (the noise first) and the correlations of pairs of them. It gives
the joint density of the errors given u, and the relative change in that density when one term
or one correlation changes a little.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import add
from typing import ClassVar

import numpy as np

from frontierfit.assembly.arms import Term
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

    def __init__(self, terms: Sequence[Term], correlations: Mapping[Edge, Array], t: Array) -> None:
        self.terms, self.correlations, self.t = terms, correlations, t
        self._join()

    def _join(self) -> None:
        raise NotImplementedError

    def change_in_term(self, place: int, term: Term) -> Array:
        if place == 0:  # the noise stands apart
            return term.log - self.terms[0].log
        terms = [term if other == place else each for other, each in enumerate(self.terms)]
        return self._change(type(self)(terms, self.correlations, self.t))

    def change_in_correlation(self, edge: Edge, step: float) -> Array:
        correlations = {**self.correlations, edge: self.correlations[edge] + step}
        return self._change(type(self)(self.terms, correlations, self.t))

    def _change(self, other: "Structure") -> Array:
        change = other.log - self.log
        return (
            change if self.factor is None else change + (other.factor - self.factor) / self.factor
        )


class VineStructure(Structure):
    name = "vine"

    def _join(self) -> None:
        self.log = reduce(add, [term.log for term in self.terms])
        self.joined = {place for edge in self.correlations for place in edge}
        if self.joined:
            scores = {place: self.terms[place].score for place in self.joined}
            self.trees = GaussianTrees(scores, self.correlations)
            self.log = self.log + self.trees.log

    def change_in_term(self, place: int, term: Term) -> Array:
        before = self.terms[place]
        change = term.log - before.log
        if place in self.joined:
            return change + self.trees.slopes[place] * (term.score - before.score)
        return change

    def change_in_correlation(self, edge: Edge, step: float) -> Array:
        return self.trees.slopes[edge] * step


class AdditiveStructure(Structure):
    """Amsler, Prokhorov and Schmidt's sum of pair densities, which is negative in places."""

    name = "apst"
    proper = False

    def _join(self) -> None:
        self.log = reduce(add, [term.log_marginal for term in reversed(self.terms)])
        pairs = [
            GAUSSIAN.log_density(self.terms[i].b, self.terms[j].b, rho)
            for (i, j), rho in self.correlations.items()
        ]
        pairs += [term.log_copula for term in self.terms[1:]]
        self.factor = sum((np.exp(pair) for pair in pairs), 1.0 - len(pairs))


class JointNormalStructure(Structure):
    """Schmidt and Lovell (1980): u = |u*|, and each theta correlates u* with an error."""

    name = "jointnormal"

    def _join(self) -> None:
        noise, *others = self.terms
        scores = {place: term.z for place, term in enumerate(others, 1)}
        partials = {(0, place): term.theta[0] for place, term in enumerate(others, 1)}
        partials.update(self.correlations)
        up, down = (GaussianTrees({0: root, **scores}, partials).log for root in (self.t, -self.t))
        marginals = sum(term.log_marginal for term in others)
        self.log = noise.log + (marginals - LOG_2) + np.logaddexp(up, down)


STRUCTURES = {each.name: each for each in (VineStructure, AdditiveStructure, JointNormalStructure)}
