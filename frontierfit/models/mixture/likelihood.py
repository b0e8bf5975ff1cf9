"""The likelihood of a finite mixture. A unit, which is a row or a firm, lies on one frontier:

L_i = Σ_k π_ik L_ik,   π_i = softmax(0, z_i'g_2, ..., z_i'g_K).
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, product
from typing import Self

import numpy as np

from frontierfit.models.constraints import Constraint
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.likelihood import Evaluation
from frontierfit.models.model import Model
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.models.sample import Sample
from frontierfit.numerics.quadrature import EXACT, Precision
from frontierfit.numerics.special import log_sum
from frontierfit.parameters import Array, Numbers


@dataclass(frozen=True, eq=False)
class Part:
    """One term of the sum. Its frontier's columns take their values from the mixture's."""

    name: str
    frontier: Frontier
    frontier_columns: Array
    mixture_columns: Array
    #: The frontier's parameters in any other columns.
    held: Array

    @cached_property
    def _held_coefficients(self) -> Array:
        return self.frontier.parameters.coefficients(self.held)

    def _filled(self, held: Array, mixture: Array) -> Array:
        values = held.copy()
        values[self.frontier_columns] = mixture[self.mixture_columns]
        return values

    def coefficients(self, mixture: Array) -> Array:
        return self._filled(self._held_coefficients, mixture)

    def params(self, mixture: Array) -> Array:
        return self._filled(self.held, mixture)

    @classmethod
    def of(
        cls,
        name: str,
        frontier: Frontier,
        table: ParameterTable,
        prefix: str,
        own: Set[str] = frozenset(),
    ) -> "Part":
        """It takes its parameters from `table`, under this prefix, but holds those of its `own`."""
        names, places = frontier.parameters.names, {k: i for i, k in enumerate(table.names)}
        taken = [place for place, name in enumerate(names) if name not in own]
        columns = [places[name_in_mixture(frontier, prefix, names[place])] for place in taken]
        held = np.array([frontier.fixed.get(name, 1.0) for name in names])
        return cls(name, frontier, np.array(taken), np.array(columns), held)


def name_in_mixture(member: Frontier, prefix: str, name: str) -> str:
    """Of a member's parameter or entry. What all members share has no prefix."""
    table = member.parameters
    entry = table.by_name.get(name) or table[name]
    return name if entry.shared else prefix + name


@dataclass(eq=False)
class MixtureLikelihood(Model):
    #: The frontiers of the parts that own parameters, by the prefix of their names. They are the
    #: first parts: fully efficient firms are a further part, which borrows its parameters.
    members: dict[str, Frontier]
    parts: list[Part]
    parameters: ParameterTable
    sample: Sample
    fixed: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def constraints(self) -> Sequence[Constraint]:
        return self.parts[0].frontier.constraints

    @cached_property
    def has_hessian(self) -> bool:
        return all(each.frontier.has_hessian for each in self.parts)

    @cached_property
    def odds(self) -> list[str]:
        """The keys of the log odds of each part after the first."""
        return self.parameters.having(Role.LOG_ODDS)

    @cached_property
    def covariates(self) -> Array:
        """z, as (coefficients, units). A unit without a response says nothing of its class."""
        z = self.scored.groups.first(self.parameters[self.odds[0]].basis.T).T
        return self.sample.expanded(z)

    def log_priors(self, coefficients: Array) -> Array:
        """log π, as (parts, units)."""
        table, groups = self.parameters, self.scored.groups
        indices = np.zeros((len(self.parts), groups.units))
        for row, key in enumerate(self.odds, 1):
            indices[row] = groups.first(table[key].index(coefficients[table.slices[key]]))
        indices = self.sample.expanded(indices)
        return indices - log_sum(indices)

    def priors(self, coefficients: Array) -> Array:
        """π, as (parts, units that have a score)."""
        return np.exp(self.log_priors(coefficients))[:, self.sample.scored_units]

    def log_joint(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        """log π_ik L_ik, as (parts, units)."""
        logs = [e.frontier.loglikeobs(e.coefficients(coefficients), precision) for e in self.parts]
        return self.log_priors(coefficients) + logs

    def probabilities(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        """Of each part given a unit's data, as (parts, units that have a score)."""
        joint = self.log_joint(coefficients, precision)[:, self.sample.scored_units]
        return np.exp(joint - log_sum(joint))

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        return log_sum(self.log_joint(coefficients, precision))

    def score_obs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        return self.evaluator(precision)(coefficients).score_obs

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        evaluators = [(each, each.frontier.evaluator(precision)) for each in self.parts]

        def evaluate(coefficients: Array) -> Evaluation:
            found = [evaluator(part.coefficients(coefficients)) for part, evaluator in evaluators]
            return _Mixed(self, found, self.log_priors(coefficients))

        return evaluate

    def subset(self, units: Array, weights: Array) -> Self:
        """The likelihood of some units in the same coefficients, with these weights."""
        rows, sample = self.sample.take(units, weights)
        parts = [replace(e, frontier=e.frontier.subset(units, weights)) for e in self.parts]
        table = self.parameters.take(self.sample.among_scored(rows))
        members = {prefix: part.frontier for prefix, part in zip(self.members, parts, strict=False)}
        return replace(self, members=members, parts=parts, parameters=table, sample=sample)


class _Mixed(Evaluation):
    """Derivatives by Louis (1982), with the part that a unit lies on as the missing datum."""

    def __init__(
        self, mixture: MixtureLikelihood, found: list[Evaluation], log_priors: Array
    ) -> None:
        self.mixture, self.found, self.priors = mixture, found, np.exp(log_priors)
        joint = log_priors + [each.loglikeobs for each in found]
        self.loglikeobs = log_sum(joint)
        self.posteriors = np.exp(joint - self.loglikeobs)

    def _add_scores(self, scores: Array, k: int, factor: Numbers) -> None:
        """Add a part's complete scores, less a term in the log odds that all the parts share."""
        mixture, part = self.mixture, self.mixture.parts[k]
        own = self.found[k].score_obs[part.frontier_columns]
        if not self.posteriors[k].all():  # a unit that cannot lie on a part may have no score there
            own = np.where(self.posteriors[k] > 0, own, 0)
        scores[part.mixture_columns] += own * factor
        if k:
            scores[mixture.parameters.slices[mixture.odds[k - 1]]] += mixture.covariates * factor

    def _blank(self) -> Array:
        return np.zeros((len(self.mixture.parameters.names), len(self.loglikeobs)))

    @cached_property
    def score_obs(self) -> Array:
        mixture, scores = self.mixture, self._blank()
        for k, posterior in enumerate(self.posteriors):
            self._add_scores(scores, k, posterior)
        for k, key in enumerate(mixture.odds, 1):
            scores[mixture.parameters.slices[key]] -= self.priors[k] * mixture.covariates
        return scores

    def gradient(self, weights: Array | None) -> Array:
        mixture, weights = self.mixture, np.ones(1) if weights is None else weights
        gradient = np.zeros(len(mixture.parameters.names))
        for part, found, own in zip(mixture.parts, self.found, self.posteriors, strict=True):
            gradient[part.mixture_columns] += found.gradient(own * weights)[part.frontier_columns]
        for k, key in enumerate(mixture.odds, 1):
            gaps = (self.posteriors[k] - self.priors[k]) * weights
            gradient[mixture.parameters.slices[key]] = mixture.covariates @ gaps
        return gradient if np.isfinite(gradient.sum()) else (self.score_obs * weights).sum(axis=1)

    def hessian(self, weights: Array | None) -> Array:
        mixture, weights = self.mixture, np.ones(1) if weights is None else weights
        hessian, z = np.zeros((len(mixture.parameters.names),) * 2), mixture.covariates
        for part, found, own in zip(mixture.parts, self.found, self.posteriors, strict=True):
            inner = found.hessian(own * weights)[np.ix_(*[part.frontier_columns] * 2)]
            hessian[np.ix_(*[part.mixture_columns] * 2)] += inner
        # The variance of the complete score given the data, less that of its log odds' part
        # given z alone. The first is a sum over pairs of parts.
        for j, k in combinations(range(len(self.found)), 2):
            gap, root = self._blank(), np.sqrt(weights * self.posteriors[j] * self.posteriors[k])
            self._add_scores(gap, j, root)
            self._add_scores(gap, k, -root)
            hessian += gap @ gap.T
        places = [mixture.parameters.slices[key] for key in mixture.odds]
        for (j, left), (k, right) in product(enumerate(places, 1), repeat=2):
            hessian[left, right] -= (
                z * (weights * self.priors[j] * ((j == k) - self.priors[k]))
            ) @ z.T
        return hessian
