"""A row is seen if q + w > 0, with q = z'g, and w standard normal and tied to the noise:

    seen:      Φ(q) f(e | seen),   which `distributions.error_term` gives
    not seen:  Φ(-q)

With a Gaussian copula and normal/half-normal errors this is Greene (2010).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from frontierfit.distributions.error_term import SELECTION, ErrorTerm
from frontierfit.families import family
from frontierfit.formula import Design
from frontierfit.formula.selection import selects
from frontierfit.formula.specification import FRONTIER
from frontierfit.models.frontier import build, nesting
from frontierfit.models.frontier.build import Choices
from frontierfit.models.frontier.chain import Chain
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.space import FrontierSpace
from frontierfit.models.model import Description, Evaluation, Feature, Model, Restriction
from frontierfit.models.predictors import LinearPredictor, ParameterTable, Role
from frontierfit.models.sample import Sample
from frontierfit.models.selection import probit
from frontierfit.models.selection.plan import SelectionPlan
from frontierfit.numerics.groups import Groups
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import EXACT, Precision
from frontierfit.parameters import Array, Link

#: The draws that are made at once, and the rounds of them, to find one that selects each row.
_DRAWS, _ROUNDS = 20_000, 100


def _probit_entry(design: Design, whiten: bool) -> LinearPredictor:
    matrix = design.determinants[SELECTION]
    basis, transform = build.columns_of(matrix, whiten)
    names = tuple(f"{SELECTION}.{name}" for name in matrix.names)
    return LinearPredictor(
        *(SELECTION, Role.PROBIT, SELECTION, names, basis, Link()),
        offset=matrix.offset,
        transform=transform,
        has_intercept=matrix.has_intercept,
        section="Selection",
    )


class _WithProbit(Evaluation):
    def __init__(self, model: "SampleSelection", seen: Evaluation, coefficients: Array) -> None:
        self.seen, self.count = seen, len(seen.loglikeobs)
        self.part, self.basis = model.parameters.slices[SELECTION], model.probit.basis
        index = model.probit.index(coefficients[self.part])
        self.loglikeobs, self.slopes = probit.logs_and_slopes(index, model.signs)
        self.loglikeobs[: self.count] += seen.loglikeobs

    @cached_property
    def score_obs(self) -> Array:
        scores = np.pad(self.seen.score_obs, [(0, 0), (0, len(self.slopes) - self.count)])
        scores[self.part] += self.basis * self.slopes
        return scores

    def gradient(self, weights: Array | None) -> Array:
        gradient = self.seen.gradient(None if weights is None else weights[: self.count])
        gradient[self.part] += self.basis @ (self.slopes * (1 if weights is None else weights))
        return gradient


class SampleSelection(Frontier):
    """`sample` holds the rows that are seen, and `full_sample` also the others."""

    @classmethod
    def _table(cls, design: Design, choices: Choices, whiten: bool) -> ParameterTable:
        entry = _probit_entry(design.population or design, whiten)
        if design.population:
            entry = entry.take(np.flatnonzero(design.population.response))
        table = super()._table(design, choices, whiten)
        return ParameterTable([*(each for each in table.entries if each.key != SELECTION), entry])

    @property
    def selection(self) -> ErrorTerm:
        """The probit's error."""
        return self.distribution.noise.selection or ErrorTerm(family("noise", "normal"))

    @property
    def population(self) -> Design:
        assert self.design.population is not None
        return self.design.population

    @cached_property
    def _unseen(self) -> Array:
        return np.flatnonzero(self.population.response == 0)

    @cached_property
    def _full_sample(self) -> Sample:
        population, seen, unseen = self.population, self.sample, self._unseen
        count, weights, clusters = seen.groups.count + len(unseen), None, None
        if population.weights is not None or seen.weights is not None:
            given = (
                np.ones(len(population.kept)) if population.weights is None else population.weights
            )
            own = np.ones(seen.groups.count) if seen.weights is None else seen.weights
            weights = np.r_[own * np.delete(given, unseen).mean(), given[unseen]]
        if seen.clusters is not None and population.cluster is not None:
            clusters = np.r_[np.delete(population.cluster, unseen), population.cluster[unseen]]
        positions = np.r_[seen.positions, population.kept[unseen]]
        return Sample(Groups(count), seen.index, positions, weights, clusters, population.outside)

    @property
    def full_sample(self) -> Sample:
        return self._full_sample

    @cached_property
    def probit(self) -> LinearPredictor:
        """The selection's entry, on the rows of `full_sample`."""
        seen, rest = (
            self.parameters[SELECTION],
            self.population.determinants[SELECTION].take(self._unseen),
        )
        basis = np.hstack([seen.basis, (rest.values @ np.asarray(seen.transform)).T])
        offset = np.r_[seen.offset, rest.offset] if np.ndim(seen.offset) else seen.offset
        return replace(seen, basis=basis, offset=offset)

    @cached_property
    def signs(self) -> Array:
        return np.repeat([1.0, -1.0], [self.sample.groups.count, len(self._unseen)])

    # The likelihood.

    @cached_property
    def has_hessian(self) -> bool:
        return False

    @property
    def rows_are_alike(self) -> bool:
        return False

    def values(self, coefficients: Array, residuals: bool = True) -> tuple[dict[str, Any], Chain]:
        values, chain = super().values(coefficients, residuals)
        if not self.selection.dependent:  # the index then has no part in the density of e
            del values[SELECTION]
        return values, chain

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        index = self.probit.index(coefficients[self.parameters.slices[SELECTION]])
        logs = probit.logs_and_slopes(index, self.signs)[0]
        logs[: self.sample.groups.count] += super().loglikeobs(coefficients, precision)
        return logs

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        seen = super().evaluator(precision)
        return lambda coefficients: _WithProbit(self, seen(coefficients), coefficients)

    # The search, and nested models.

    def plan(self) -> SelectionPlan:
        return SelectionPlan(self, FrontierSpace(self))

    def _independent(self) -> Choices:
        noise = replace(self.distribution.noise, selection=None)
        kept = {
            k: v for k, v in self.choices.determinants.items() if k not in self.selection.dependence
        }
        distribution = replace(self.distribution, errors=(noise,))
        return replace(self.choices, distribution=distribution, determinants=kept)

    @property
    def uncorrected(self) -> Frontier:
        """The frontier alone, on the rows that are seen."""
        return Frontier.of(self.design, self._independent()).holding_like(self)

    def _without(self, features: Sequence[Feature]) -> Model:
        if SELECTION not in features:
            return super()._without(features)
        return self.of(self.design, self._independent()).holding_like(self)

    def restriction_to(self, small: Model) -> Restriction:
        found = super().restriction_to(small)
        assert isinstance(small, SampleSelection)
        implied = nesting.dependence(small.selection, self.selection, found)
        nesting.classify(implied, self, found)
        return found

    def hypotheses(self) -> dict[str, tuple[Feature, ...]]:
        keys, (low, high) = self.selection.dependence, self.selection.copula.tau_range
        is_free = any(name not in self.fixed for key in keys for name in self.parameters[key].names)
        return {"no selection": ("selection",)} if is_free and low < 0.02 and high > -0.02 else {}

    def profiled(self) -> list[str]:
        keys = self.selection.dependence
        return super().profiled() + [key for key in keys if self.parameters[key].constant]

    # Other samples.

    def drawn_changes(
        self, params: Array, generator: np.random.Generator, current: Frontier
    ) -> list[Array]:
        """Given that the same rows are selected. Each takes the first draw that selects it."""
        rows, error = current.rows_at(params), self.selection
        if not error.dependent:
            return super().drawn_changes(params, generator, current)
        change, left = np.zeros(rows.count), np.arange(rows.count)
        for _ in range(_ROUNDS):
            tried = np.repeat(left, max(_DRAWS // len(left), 1))
            values = (some := rows.take(tried)).values
            drawn, noise = self.distribution.draw(some, generator), self.distribution.noise
            b = noise.marginal.quick_tails(
                drawn["v"] / values["sigma_v"], *(values[k] for k in noise.shapes)
            )
            cut, theta = (
                Probability.from_score(-values[SELECTION]),
                (values[k] for k in error.dependence),
            )
            chosen = generator.random(len(tried)) < error.copula.conditional(b, cut, *theta).upper
            change[tried[chosen]] = (drawn["e"] - values["e"])[chosen]
            if not len(left := np.setdiff1d(left, tried[chosen])):
                break
        return [change]

    def resample(self, units: Array) -> Self:
        order = np.argsort(1 - self.population.response, kind="stable")
        seen = self.design.take(units[units < self.sample.groups.count])
        return self.rebuilt(replace(seen, population=self.population.take(order[units])))

    def without_rows(self, rows: Array) -> Self:
        return self.resample(np.delete(np.arange(self.full_sample.groups.count), rows))

    def for_new_data(self, data: Any) -> Model:
        chosen = selects(self.population.replay(data))
        design = self.design.replay(data, subset=chosen if chosen.any() else None)
        return self.on_new_design(design if chosen.any() else design.take(slice(0)))

    # Results.

    def derived(self, params: Array) -> dict[str, float]:
        found, error = super().derived(params), self.selection
        theta = (self.typical_values(params)[key] for key in error.dependence)
        return found | {"tau.selection": error.copula.tau(*theta)}

    def describe(self) -> Description:
        found, population, copula = super().describe(), self.population, self.selection.copula.name
        formula = f"{population.response_name} {population.specification.determinants[SELECTION]}"
        facts = {"Selection": formula, "Selected": f"{self.sample.groups.count} rows"}
        return replace(
            found,
            title=f"{found.title} with sample selection",
            choices={**found.choices, "selection_copula": copula},
            phrase=f"{found.phrase}, {copula} selection copula",
            facts={**found.facts, **facts},
        )

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        yield from super().notes(params, robust)
        own = self.population.recipe.parts.sides
        names, shared = (
            {name for terms in sides for atom in terms.atoms for name in atom.names()}
            for sides in (own.values(), [self.design.recipe.parts.sides[FRONTIER]])
        )
        if self.selection.dependent and names & self.design.variables.keys() <= shared:
            yield (
                "The selection equation has no variable that the frontier lacks, so the correction "
                "rests on the chosen distributions alone. Add one that moves the selection, but "
                "not the response."
            )
