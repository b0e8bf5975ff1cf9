"""The frontier as a `Model`: how it is built, restricted and drawn from, and what it reports."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.integral import Posteriors
from frontierfit.distributions.posterior import blank_summary
from frontierfit.errors import DataError
from frontierfit.families import family
from frontierfit.families.closed_form import Rows
from frontierfit.formula import Design
from frontierfit.formula.redraw import redrawn, with_values
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier import build, nesting, notes
from frontierfit.models.frontier.build import Choices
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.frontier.space import LEAST_U, FrontierSpace
from frontierfit.models.frontier.suspects import suspects
from frontierfit.models.likelihood import Feature, Lack
from frontierfit.models.maximum import DESCRIBING_COLUMNS
from frontierfit.models.model import Component, Description, Model, NotNested, Query, Restriction
from frontierfit.models.predictors import Role
from frontierfit.models.sample import Sample
from frontierfit.numerics.random import repeating
from frontierfit.parameters import Array

#: With more parameters than this, a search takes many seconds.
_SLOW = 300


class Frontier(FrontierLikelihood):
    """A cross-section or a panel, with any pieces."""

    @classmethod
    def of(cls, design: Design, choices: Choices, whiten: bool = True) -> Self:
        for piece in choices.pieces:
            design = piece.prepared(design)
        table, sample = build.table(design, choices, whiten), build.make_sample(design)
        if sample.is_panel:
            table = table.take(build.row_order(design))
            build.check_panel(table, choices, sample.scored.groups)
        # A simpler model may have lost some of the parameters that had determinants.
        kept = {
            key: source
            for key, source in choices.determinants.items()
            if any(name.startswith(f"{key}.") for name in table.names)
        }
        model = cls(design, replace(choices, determinants=kept), table, sample)
        for piece in choices.pieces:
            piece.check(model)
        if whiten:
            model._check_size()
        else:
            model.natural = model
        return model

    def _check_size(self) -> None:
        names, groups = self.parameters.names, self.scored.groups
        for name, count in Counter([*names, *DESCRIBING_COLUMNS]).items():
            if count > 1:
                raise DataError(
                    f"The name {name!r} is taken twice, by a term, a parameter or a column of "
                    "maxima. Rename it."
                )
        if groups.count * len(self.distribution.errors) <= len(names):
            raise DataError(f"There are too few rows: {groups.count} for {len(names)} parameters.")
        if self.scored.is_panel and groups.units < 2:
            raise DataError("A panel needs at least two firms.")

    def rebuilt(self, design: Design | None = None, **choices: Any) -> Self:
        """This model on another design, or with other choices."""
        model = self.of(design or self.design, replace(self.choices, **choices))
        model.fixed = {k: v for k, v in self.fixed.items() if k in model.parameters.by_name}
        return model

    @cached_property
    def natural(self) -> Self:
        """The same model without whitening, whose rows are in the user's units."""
        return self.of(self.design, self.choices, whiten=False)

    def lacks(self, what: Lack) -> str | None:
        return next(filter(None, (piece.lacks(self, what) for piece in self.pieces)), None)

    # The search, and nested models.

    def plan(self) -> FrontierPlan:
        return FrontierPlan(self, FrontierSpace(self))

    def _without(self, features: Sequence[Feature]) -> "Frontier":
        model: Frontier = self
        for piece in self.pieces:
            model = piece.without(model, features)
        own: set[Feature] = {
            "inefficiency" if each == self.scales["sigma_u"] else each for each in features
        }
        return model._without_own(own)

    def _without_own(self, features: set[Feature]) -> Self:
        distribution, changes = self.distribution, dict[str, Any]()
        kept = dict(self.choices.determinants)
        if "correlated noise" in features:
            distribution = replace(distribution, correlated_noise=False)
        if {"dependence", "inefficiency"} & features:
            distribution = distribution.independent()
        if "integral" in features:
            noise = ErrorTerm(family("noise", "normal"), selection=distribution.noise.selection)
            distribution = replace(distribution, errors=(noise,))
            changes["integration"] = None
        form = distribution.closed_form(self.lasting)
        if "inefficiency" in features or (
            "integral" in features and not (form and form.has_hessian)
        ):
            distribution = replace(distribution, inefficiency=family("inefficiency", "halfnormal"))
        if "inefficiency" in features:
            kept.pop("sigma_u", None)
        if "determinants" in features:
            kept = {key: source for key, source in kept.items() if key not in self.varying}
        if {"determinants", "inefficiency"} & features:
            changes["scaling"] = False
        if {"time effect", "inefficiency"} & features and self.choices.time_path:
            changes["time_effect"] = None
        model = self.rebuilt(distribution=distribution, determinants=kept, **changes)
        return model._holding({"sigma_u": 0.0}) if "inefficiency" in features else model

    def _holding(self, values: Mapping[str, float]) -> Self:
        """A scale at 0 takes its error away, so that error's other parameters are held too."""
        table = self.parameters
        for scale in (e for e in table.entries if e.can_vanish and values.get(e.key) == 0):
            keys, ordinary = table.having(owner=scale.owner), self.plan().ordinary
            idle = {
                name: float(ordinary.get(key, 0)) if table[key].constant else 0.0
                for key in (*keys, *(self.distribution.dependence if scale.owner == "u" else ()))
                for name in table[key].names
            }
            values = {**idle, **self.fixed, **values, scale.key: LEAST_U * self.unit}
        return super()._holding(values)

    def vanishing_errors(self) -> dict[str, tuple[Feature, ...]]:
        return {feature: (feature,) for feature in self.scales.values()}

    def hypotheses(self) -> dict[str, tuple[Feature, ...]]:
        return {k: v for piece in self.pieces for k, v in piece.hypotheses(self).items()}

    def restriction_to(self, small: Model) -> Restriction:
        if not isinstance(small, Frontier):
            raise NotNested("they are different kinds of model")
        for piece in self.pieces:
            small = piece.comparable(small, self)
        return nesting.restriction(small, self)

    # Other samples.

    def observed(self) -> dict[str, Array]:
        order = build.row_order(self.design)
        return {node.text: column[order] for node, column in self.random_columns().items()}

    def random_columns(self) -> dict[Node, Array]:
        """The expressions whose density this is, on the design's rows: one for each error."""
        response = self.design.recipe.parts.response
        assert response is not None
        columns = {response: self.design.response}
        for piece in self.pieces:
            columns = piece.random_columns(self, columns)
        return columns

    @property
    def outcomes(self) -> list[Node]:
        """Those of `random_columns` that depend on the row's own inefficiency."""
        endogenous = self.design.recipe.parts.endogenous
        return [node for node in self.random_columns() if node not in endogenous]

    def drawn_columns(
        self, params: Array, generator: np.random.Generator, design: Design
    ) -> dict[Node, Array]:
        """`random_columns` afresh, given the rest of a design that is partly drawn."""
        current = self if design is self.design else self.of(design, self.choices, whiten=False)
        values, firms = current.values_at(params, residuals=True), self.scored.groups
        drawn = self.integral.draw_errors(self.by_firm(values), generator)
        keys = [error.residual for error in self.distribution.errors]
        if self.has_fixed_effects:  # each stays at the firm's mean residual
            fitted = self.values_at(params, residuals=True)
            drawn = {
                k: drawn[k] + firms.repeat(firms.mean(fitted[k]) - drawn[k].mean()) for k in keys
            }
        changes = np.empty((len(keys), firms.count))
        changes[:, build.row_order(design)] = [drawn[key] - values[key] for key in keys]
        for piece in self.pieces:
            changes = piece.moves(self, params, changes)
        columns = zip(current.random_columns().items(), changes, strict=True)
        return {node: column + change for (node, column), change in columns}

    def simulate(self, params: Array, generator: np.random.Generator) -> Model:
        draw = repeating(generator, partial(self.drawn_columns, params, generator))
        return self.rebuilt(redrawn(self.design, draw, self.outcomes))

    def resample(self, units: Array) -> Self:
        rows = self.sample.groups.positions(units)[0]
        return self.rebuilt(
            self.design.resampled(_places(self.design.population or self.design)[rows])
        )

    def reweighted(self, weights: Array) -> Self:
        """This model with the weight of each unit that has a score multiplied by one of these."""

        def weighed(design: Design, sample: Sample, by_unit: Array) -> Design:
            by_row = np.empty(sample.groups.count)
            by_row[build.row_order(design)] = sample.groups.repeat(by_unit)
            by_row = by_row if design.weights is None else by_row * design.weights
            return replace(design, weights=by_row / by_row.mean())

        design, whole = weighed(self.design, self.scored, weights), self.sample
        if design.population is not None:
            population = weighed(design.population, whole, whole.expanded(weights, weights.mean()))
            design = replace(design, population=population)
        return self.rebuilt(design)

    def adopt(self, drawn: Model) -> Model:
        return drawn

    def observing(self, other: Any) -> Model:
        return self.rebuilt(with_values(self.design, other.random_columns()))

    def for_new_data(self, data: Any) -> Self:
        return self.on_new_design(self.design.replay(data).with_history(self.design))

    def on_new_design(self, design: Design) -> Self:
        model = self.of(design, self.choices, whiten=False)
        model.to_natural_logs = self.to_natural_logs
        return model

    def suspect_rows(self, params: Array) -> Iterator[Array]:
        return suspects(self, params)

    def without_rows(self, rows: Array) -> Self:
        return self.rebuilt(self.design.without(_places(self.design)[rows]))

    # Results.

    @cached_property
    def to_natural_logs(self) -> float:
        return self.design.natural_logs()

    def rows_at(self, params: Array) -> Rows:
        """The residuals and the distribution's parameters, in the user's units."""
        return self.natural.rows(self.natural.parameters.coefficients(params))

    def typical_values(self, params: Array) -> dict[str, Any]:
        """The distribution's parameters, averaged over the rows."""
        return {name: self.row_mean(value) for name, value in self.values_at(params).items()}

    def values_at(self, params: Array, residuals: bool = False) -> dict[str, Any]:
        """Each entry's values, in the user's units."""
        natural = self.natural
        return natural.values(natural.parameters.coefficients(params), residuals)[0]

    def row_mean(self, value: Array) -> float:
        return float(self.scored.mean(value) if np.ndim(value) else value)

    def finds_no_inefficiency(self, params: Array) -> bool:
        return "u" in self.vanished(self.values_at(params), self.unit)

    def frontier_on(self, design: Design, params: Array) -> Array:
        """x'b on each of the user's rows behind a design."""
        matrix = design.frontier
        matrix = matrix.without(set(matrix.names) - set(self.design.frontier.names))
        return design.align(matrix.values @ params[self.parameters.slices["e"]] + matrix.offset)

    def predict(self, params: Array, data: Any = None) -> pd.Series:
        design = self.design if data is None else self.design.replay(data, frontier_only=True)
        added = sum(piece.predicted(self, params, data) for piece in self.pieces)
        return pd.Series(self.frontier_on(design, params) + added, design.index)

    def _scaled_rows(self, params: Array, factor: float) -> Rows:
        """With every error multiplied by this factor."""
        values = self.values_at(params, residuals=True)
        scaled = self.parameters.having(Role.REGRESSION, Role.SCALE) if factor != 1 else ()
        return self.by_firm(values | {key: factor * values[key] for key in scaled})

    def scaled_posteriors(self, params: Array, query: Query, factor: float) -> Posteriors:
        """Those of the inefficiency times this factor."""
        integral, rows = self.integral, self._scaled_rows(params, factor)
        if rows.count == 0:
            blank = blank_summary(0, query.levels)
            names = ("persistent", "transient") if len(self.one_sided) > 1 else ()
            return Posteriors(blank, dict.fromkeys(names, blank))
        if query.method == "jlms":
            distribution, rows = self.distribution.of_residual(rows)
            integral = self.integral_of(distribution)
        return integral.posteriors(rows, query)

    def posterior(self, params: Array, query: Query) -> Array:
        return self.scaled_posteriors(params, query, self.to_natural_logs).whole

    def posteriors(self, params: Array, query: Query) -> dict[str, Array]:
        posteriors = self.scaled_posteriors(params, query, self.to_natural_logs)
        return {"": posteriors.whole} | posteriors.parts

    def draw_u(self, params: Array, generator: np.random.Generator, count: int) -> Array:
        rows = self._scaled_rows(params, self.to_natural_logs)
        return self.integral.draw_u(rows, generator, count)

    def gap(self, te: Array, u: Array) -> Array:
        """Each row's excess cost or lost output, in the units of the response's antilog."""
        if notes.looks_like_a_level(self):
            return u
        actual = np.exp(self.to_natural_logs * self.design.response[build.row_order(self.design)])
        return actual * (1 - te if self.distribution.cost else 1 / te - 1)

    def frontiers(self, params: Array) -> list[Component]:
        certain = np.ones(self.scored.groups.count)
        return [Component("", self, params, certain, certain)]

    def derived(self, params: Array) -> dict[str, float]:
        """sigma², lambda and gamma from the mean squared scales, and each dependence's strength."""
        values, errors = self.values_at(params), self.distribution.errors
        has_u = "u" not in self.vanished(values, self.unit)
        u, v = has_u * self.row_mean(values["sigma_u"] ** 2), self.row_mean(values["sigma_v"] ** 2)
        found = {"sigma2": u + v, "lambda": np.sqrt(u / v), "gamma": u / (u + v)}
        for error in errors:
            if error.dependent or len(errors) == 1:
                tau = error.copula.tau(*(self.row_mean(values[name]) for name in error.dependence))
                found["tau" if error.label is None else f"tau.{error.label}"] = has_u * tau
        for piece in self.pieces:
            found |= piece.derived(self, params)
        return found

    def profiled(self) -> list[str]:
        table = self.parameters
        of_equations = {"", *(error.owner for error in self.distribution.errors[1:])}
        intercept = table["e"].names[:1] if table["e"].has_intercept else ()
        constants = (entry for entry in table.entries if entry.constant)
        return [
            *intercept,
            *(e.key for e in constants if e.role is Role.DEPENDENCE or e.owner not in of_equations),
        ]

    def describe(self) -> Description:
        distribution, specification = self.distribution, self.design.specification
        copulas = dict.fromkeys(
            e.copula.name for e in distribution.errors[1:] or distribution.errors
        )
        choices = {
            "inefficiency": distribution.inefficiency.name,
            "noise": distribution.noise.marginal.name,
            "copula": ", ".join(copulas),
        }
        phrase = ", ".join(f"{name} {kind}" for kind, name in choices.items())
        facts, sources = {}, self.choices.determinants.values()
        sides = {name: side for name, side in specification.determinants.items() if name in sources}
        sides["scaling"] = specification.scaling or ""
        if shown := [f"{name} ~ {side.lstrip('~ ')}" for name, side in sides.items() if side]:
            facts["Determinants"] = "; ".join(shown)
        if self.scored.is_panel:
            effect = self.choices.time_effect or "no"
            facts["Panel"] = f"{self.scored.groups.units} firms, {effect} time effect"
        if isinstance(specification.subset, str):
            facts["Subset"] = specification.subset
        title = f"Stochastic {'cost' if distribution.cost else 'production'} frontier"
        panel = (self.choices.time_effect or "time-invariant") if self.scored.is_panel else ""
        description = Description(
            title=title,
            formula=specification.formula,
            choices=choices,
            phrase=phrase,
            facts=facts,
            cost=distribution.cost,
            panel=panel,
            omitted=self.design.omitted,
        )
        for piece in self.pieces:
            description = piece.describe(self, description)
        return description

    def tables(self, params: Array, robust: bool) -> dict[str, pd.DataFrame]:
        return {k: v for piece in self.pieces for k, v in piece.tables(self, robust).items()}

    def cautions(self) -> Iterator[str]:
        return notes.on_dummies(self) if len(self.parameters.names) > _SLOW else iter(())

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        for topic in notes.TOPICS:
            yield from topic(self, params)
        for piece in self.pieces:
            yield from piece.notes(self, params, robust)


def _places(design: Design) -> Array:
    """The place in the design of each of the model's rows."""
    return np.arange(len(design.kept))[build.row_order(design)]
