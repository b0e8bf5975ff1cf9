"""The frontier as a `Model`: how it is built, restricted and drawn from, and what it reports."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.kernel import kernel_summary
from frontierfit.distributions.posterior import blank_summary, summarise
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
from frontierfit.models.maximum import DESCRIBING_COLUMNS
from frontierfit.models.model import (
    Component,
    Description,
    Feature,
    Model,
    NotNested,
    Query,
    Restriction,
)
from frontierfit.models.predictors import LinearPredictor, ParameterTable, Role
from frontierfit.numerics.groups import Groups
from frontierfit.numerics.random import repeating
from frontierfit.parameters import Array

#: With more parameters than this, a search takes many seconds.
_SLOW = 300


class Frontier(FrontierLikelihood):
    """A cross-section or a panel."""

    @classmethod
    def of(cls, design: Design, choices: Choices, whiten: bool = True) -> Self:
        order, table = build.row_order(design), cls._table(design, choices, whiten)
        sample = build.make_sample(design, order)
        if sample.is_panel:
            table = table.take(order)
            build.check_panel(table, choices, sample.groups)
        model = cls(design, choices, table, sample)
        if whiten:
            model._check_size()
        else:
            model.natural = model
        return model

    @classmethod
    def _table(cls, design: Design, choices: Choices, whiten: bool) -> ParameterTable:
        equations = cls._equations(design, choices, whiten)
        frontier = cls._regression(design, choices, whiten)
        units = {each.key: each.unit for each in (frontier, *equations)}
        entries = [frontier]
        for key, entry in build.constants(choices.distribution, units, len(design.kept)).items():
            if entry.role is Role.SCALE and entry.owner not in ("u", "v"):
                entries, equations = entries + equations, []
            if key in choices.determinants:
                matrix = design.determinants[choices.determinants[key]]
                entry = build.with_determinants(entry, matrix, whiten)
            entries.append(entry)
        return ParameterTable(entries + build.multipliers(design, choices, whiten))

    @classmethod
    def _regression(cls, design: Design, choices: Choices, whiten: bool) -> LinearPredictor:
        return build.regression("e", "", design.response, design.frontier, design.weights, whiten)

    @classmethod
    def _equations(cls, design: Design, choices: Choices, whiten: bool) -> list[LinearPredictor]:
        """The regressions whose residuals are the errors after the noise."""
        return []

    def _check_size(self) -> None:
        names, groups = self.parameters.names, self.sample.groups
        for name, count in Counter([*names, *DESCRIBING_COLUMNS]).items():
            if count > 1:
                raise DataError(
                    f"The name {name!r} is taken twice, by a term, a parameter or a column of "
                    "maxima. Rename it."
                )
        if groups.count * len(self.distribution.errors) <= len(names):
            raise DataError(f"There are too few rows: {groups.count} for {len(names)} parameters.")
        if self.sample.is_panel and groups.units < 2:
            raise DataError("A panel needs at least two firms.")

    def rebuilt(self, design: Design | None = None, **choices: Any) -> Self:
        """This model on another design, or with other choices."""
        return self.of(design or self.design, replace(self.choices, **choices)).holding_like(self)

    def holding_like(self, other: Model) -> Self:
        """For a model that has just been built: hold what another does, as far as it applies."""
        self.fixed = {k: v for k, v in other.fixed.items() if k in self.parameters.by_name}
        return self

    @cached_property
    def natural(self) -> Self:
        """The same model without whitening, whose rows are in the user's units."""
        return self.of(self.design, self.choices, whiten=False)

    @property
    def improper(self) -> Callable[[str], str] | None:
        structure = self.distribution.structure
        return None if structure.proper else structure.lacks

    # The search, and nested models.

    def plan(self) -> FrontierPlan:
        return FrontierPlan(self, FrontierSpace(self))

    def _without(self, features: Sequence[Feature]) -> Model:
        distribution, changes = self.distribution, dict[str, Any]()
        kept = dict(self.choices.determinants)
        if "correlated noise" in features:
            distribution = replace(distribution, correlated_noise=False)
        if {"dependence", "inefficiency"} & set(features):
            distribution = distribution.independent()
        if "integral" in features:
            distribution = replace(distribution, errors=(ErrorTerm(family("noise", "normal")),))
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
        if {"determinants", "inefficiency"} & set(features):
            changes["scaling"] = False
        if {"time effect", "inefficiency"} & set(features) and self.choices.time_path:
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

    def components(self) -> dict[str, tuple[Feature, ...]]:
        return {"inefficiency": ("inefficiency",)}

    def restriction_to(self, small: Model) -> Restriction:
        if not isinstance(small, Frontier) or type(small) is not type(self):
            raise NotNested("they are different kinds of model")
        return nesting.restriction(small, self)

    # Other samples.

    def observed(self) -> dict[str, Array]:
        order = build.row_order(self.design)
        return {node.text: column[order] for node, column in self.random_columns().items()}

    def drawn_changes(
        self, params: Array, generator: np.random.Generator, current: "Frontier"
    ) -> list[Array]:
        """For each error, a fresh draw less its residual in `current`, this model partly drawn."""
        rows = current.rows_at(params)
        drawn = self.distribution.draw(rows, generator)
        return [drawn[e.residual] - rows.values[e.residual] for e in self.distribution.errors]

    @property
    def outcomes(self) -> list[Node]:
        """The expressions that depend on the row's own inefficiency."""
        return list(filter(None, [self.design.recipe.parts.response]))

    def random_columns(self) -> dict[Node, Array]:
        """The expressions whose density this is, on the design's rows."""
        return {self.outcomes[0]: self.design.response}

    def drawn_columns(
        self, params: Array, generator: np.random.Generator, design: Design
    ) -> dict[Node, Array]:
        """`random_columns` afresh, given the rest of this design."""
        current = self if design is self.design else self.of(design, self.choices, whiten=False)
        changes = np.empty((len(self.distribution.errors), len(design.kept)))
        changes[:, build.row_order(design)] = self.drawn_changes(params, generator, current)
        columns = zip(current.random_columns().items(), self._moves(params, changes), strict=True)
        return {node: column + move for (node, column), move in columns}

    def _moves(self, params: Array, changes: Array) -> Array:
        """The changes in `random_columns` that make these changes in the errors."""
        return changes

    def simulate(self, params: Array, generator: np.random.Generator) -> Model:
        draw = repeating(generator, partial(self.drawn_columns, params, generator))
        return self.rebuilt(redrawn(self.design, draw, self.outcomes))

    def design_rows(self, rows: Array) -> Array:
        """The places in the design of these rows of the model."""
        return np.arange(self.sample.groups.count)[build.row_order(self.design)][rows]

    def resample(self, units: Array) -> Self:
        return self.rebuilt(
            self.design.take(self.design_rows(self.sample.groups.positions(units)[0]))
        )

    def reweighted(self, weights: Array) -> Self:
        """This model with each unit's weight multiplied by one of these."""
        by_row, own = np.empty(self.sample.groups.count), self.design.weights
        by_row[build.row_order(self.design)] = self.sample.groups.repeat(weights)
        by_row = by_row if own is None else by_row * own
        return self.rebuilt(replace(self.design, weights=by_row / by_row.mean()))

    def adopt(self, drawn: Model) -> Model:
        return drawn

    def observing(self, other: Any) -> Model:
        return self.rebuilt(with_values(self.design, other.random_columns()))

    def for_new_data(self, data: Any) -> Model:
        return self.on_new_design(self.design.replay(data).with_history(self.design))

    def on_new_design(self, design: Design) -> Self:
        model = self.of(design, self.choices, whiten=False)
        model.to_natural_logs = self.to_natural_logs
        return model

    def suspect_rows(self, params: Array) -> Iterator[Array]:
        return suspects(self, params)

    def without_rows(self, rows: Array) -> Self:
        return self.rebuilt(self.design.without(self.design_rows(rows)))

    # Results.

    @cached_property
    def to_natural_logs(self) -> float:
        return self.design.natural_logs()

    def rows_at(self, params: Array) -> Rows:
        """The residuals and the distribution's parameters, in the user's units."""
        return self.natural.rows(self.natural.parameters.coefficients(params))

    def typical_values(self, params: Array) -> dict[str, Any]:
        """The distribution's parameters, averaged over the rows."""
        return {name: self._mean(value) for name, value in self._values_at(params).items()}

    def _values_at(self, params: Array, residuals: bool = False) -> dict[str, Any]:
        natural = self.natural
        return natural.values(natural.parameters.coefficients(params), residuals)[0]

    def _mean(self, value: Array) -> float:
        return float(self.sample.mean(value) if np.ndim(value) else value)

    def finds_no_inefficiency(self, params: Array) -> bool:
        return "u" in self.vanished(self._values_at(params), self.unit)

    def frontier_on(self, design: Design, params: Array) -> Array:
        """x'b on each of the user's rows behind a design."""
        matrix = design.frontier
        return design.align(matrix.values @ params[self.parameters.slices["e"]] + matrix.offset)

    def predict(self, params: Array, data: Any = None) -> pd.Series:
        design = self.design if data is None else self.design.replay(data, frontier_only=True)
        return pd.Series(self.frontier_on(design, params), design.index)

    def posterior(self, params: Array, query: Query) -> Array:
        distribution, rows = self.distribution, self.rows_at(params)
        if self.to_natural_logs != 1:
            scaled = {
                name: self.to_natural_logs * rows.values[name]
                for name in ("e", "sigma_u", "sigma_v")
            }
            rows = rows.changed(scaled)
        if rows.count == 0:
            return blank_summary(0, query.levels)
        if query.method == "kernel":
            return kernel_summary(distribution, rows, query.draws, query.seed)
        if query.method == "jlms":
            distribution, rows = distribution.of_residual(rows)
        return summarise(distribution, rows, query.levels, query.mode, query.precision)

    def draw_u(self, params: Array, generator: np.random.Generator, count: int) -> Array:
        sharing = Groups(self.sample.groups.count, self.lasting)
        return self._u_at(
            params, generator.standard_normal((count, sharing.units))[:, sharing.unit_of_row]
        )

    def gap(self, te: Array, u: Array) -> Array:
        """Each row's excess cost or lost output, in the units of the response's antilog."""
        if notes.looks_like_a_level(self):
            return u
        actual = np.exp(self.to_natural_logs * self.design.response[build.row_order(self.design)])
        return actual * (1 - te if self.distribution.cost else 1 / te - 1)

    def frontiers(self, params: Array) -> list[Component]:
        certain = np.ones(self.sample.groups.count)
        return [Component("", self, params, certain, certain)]

    def derived(self, params: Array) -> dict[str, float]:
        """sigma², lambda and gamma from the mean squared scales, and each dependence's strength."""
        values, errors = self._values_at(params), self.distribution.errors
        has_u = "u" not in self.vanished(values, self.unit)
        u, v = has_u * self._mean(values["sigma_u"] ** 2), self._mean(values["sigma_v"] ** 2)
        found = {"sigma2": u + v, "lambda": np.sqrt(u / v), "gamma": u / (u + v)}
        for error in errors:
            if error.dependent or len(errors) == 1:
                tau = error.copula.tau(*(self._mean(values[name]) for name in error.dependence))
                found["tau" if error.label is None else f"tau.{error.label}"] = has_u * tau
        return found

    def profiled(self) -> list[str]:
        table = self.parameters
        keys = [*table.having(owner="u"), *table.having(owner="v"), *self.distribution.dependence]
        intercept = table["e"].names[:1] if table["e"].has_intercept else ()
        return [*intercept, *(key for key in keys if table[key].constant)]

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
        if self.sample.is_panel:
            effect = self.choices.time_effect or "no"
            facts["Panel"] = f"{self.sample.groups.units} firms, {effect} time effect"
        if isinstance(specification.subset, str):
            facts["Subset"] = specification.subset
        title = f"Stochastic {'cost' if distribution.cost else 'production'} frontier"
        panel = (self.choices.time_effect or "time-invariant") if self.sample.is_panel else ""
        formula = specification.formula
        return Description(title, formula, choices, phrase, facts, distribution.cost, panel)

    def cautions(self) -> Iterator[str]:
        return notes.on_dummies(self) if len(self.parameters.names) > _SLOW else iter(())

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        return (note for topic in notes.TOPICS for note in topic(self, params))
