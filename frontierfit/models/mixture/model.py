"""A mixture as a `Model`. Whatever is per row is averaged by each row's probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.distributions.posterior import (
    LOG_RECIPROCAL,
    MEAN,
    MODE,
    QUANTILES,
    TE,
    blank_summary,
)
from frontierfit.errors import DataError, FrontierError
from frontierfit.formula import Design
from frontierfit.formula.redraw import redrawn, with_values
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier import build
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.likelihood import Feature, Lack
from frontierfit.models.mixture.likelihood import MixtureLikelihood, Part, name_in_mixture
from frontierfit.models.model import Component, Description, Model, NotNested, Query, Restriction
from frontierfit.models.predictors import LinearPredictor, ParameterTable, Role
from frontierfit.numerics.quantiles import mixture_quantiles
from frontierfit.numerics.random import repeating
from frontierfit.parameters import Array, Link

#: The name under which the design holds the covariates of the log odds.
ODDS = "the log odds"
#: Φ⁻¹ of the levels at which each part's quantiles of u are worked out, to be mixed.
_NORMAL_QUANTILES = np.linspace(-4.4, 4.4, 45)


class Mixture(MixtureLikelihood):
    """A subclass says what the parts are."""

    #: The option that gives the covariates of the log odds.
    option: ClassVar[str]

    @classmethod
    def of(cls, members: Sequence[Frontier]) -> Self:
        raise NotImplementedError

    @classmethod
    def _table(
        cls, members: Mapping[str, Frontier], keys: list[str], whiten: bool
    ) -> ParameterTable:
        """Each member's entries under its prefix, the log odds `keys`, and what members share."""
        first = next(iter(members.values()))
        if not first.distribution.structure.proper:
            raise FrontierError(first.distribution.structure.lacks("classes"))
        own = [
            _prefixed(entry, prefix)
            for prefix, member in members.items()
            for entry in member.parameters.entries
            if not entry.shared
        ]
        shared = [entry for entry in first.parameters.entries if entry.shared]
        groups = tuple(prefix[:-1] for prefix in members if prefix)
        return ParameterTable(own + cls._log_odds(first, keys, whiten) + shared, groups)

    @classmethod
    def _assembled(
        cls, members: dict[str, Frontier], parts: list[Part], table: ParameterTable
    ) -> Self:
        fixed = {
            name_in_mixture(member, prefix, name): value
            for prefix, member in members.items()
            for name, value in member.fixed.items()
        }
        return cls(members, parts, table, parts[0].frontier.sample, fixed)

    @classmethod
    def _log_odds(cls, member: Frontier, keys: list[str], whiten: bool) -> list[LinearPredictor]:
        matrix, order = member.design.determinants[ODDS], build.row_order(member.design)
        if member.scored.groups.varies_within(matrix.values[order]):
            raise DataError(
                f"In a panel a firm keeps its class, but {cls.option}= changes within firms. Use "
                "each firm's mean, as in ave(z, firm), or its first value."
            )
        member.design.refuse_endogenous(ODDS, f"{cls.option}=")
        basis, transform = build.columns_of(matrix, whiten)
        return [
            LinearPredictor(
                key=key,
                role=Role.LOG_ODDS,
                owner="",
                names=tuple(f"{key}.{name}" for name in matrix.names),
                basis=basis,
                link=Link(),
                offset=matrix.offset,
                transform=transform,
                has_intercept=matrix.has_intercept,
                section="Log odds",
            ).take(order)
            for key in keys
        ]

    @property
    def first(self) -> Frontier:
        return self.parts[0].frontier

    @property
    def design(self) -> Design:
        return self.first.design

    def with_members(
        self, members: Sequence[Any], fixed: Mapping[str, float] | None = None
    ) -> Self:
        """This mixture of other members. They hold their own parameters, and it the log odds."""
        model, held = self.of(members), {**self.fixed, **(fixed or {})}
        odds = {name for key in self.odds for name in self.parameters[key].names}
        model.fixed = {**model.fixed, **{name: held[name] for name in held if name in odds}}
        return model

    def _on(self, design: Design) -> Self:
        return self.with_members([each.rebuilt(design) for each in self.members.values()])

    # Nested models.

    def _without(self, features: Sequence[Feature]) -> Model:
        return self.with_members([each.restrict(*features) for each in self.members.values()])

    def _holding(self, values: Mapping[str, float]) -> Self:
        members = []
        for prefix, member in self.members.items():
            names = {
                name_in_mixture(member, prefix, name): name for name in member.parameters.names
            }
            members.append(
                member.restrict(fixed={names[k]: values[k] for k in values if k in names})
            )
        return self.with_members(members, values)

    def hypotheses(self) -> dict[str, tuple[Feature, ...]]:
        return self.first.hypotheses()

    def vanishing_errors(self) -> dict[str, tuple[Feature, ...]]:
        return self.first.vanishing_errors()

    def restriction_to(self, small: Model) -> Restriction:
        """The log odds of a part that the small model lacks are not identified under it."""
        df = len(self.free_names) - len(small.free_names)
        if not isinstance(small, Mixture):
            self.first.restriction_to(small)
            return Restriction(df, irregular=self.odds.copy())
        if type(small) is not type(self) or len(small.parts) > len(self.parts):
            raise NotNested("their classes differ")
        for name in (name for key in small.odds for name in small.parameters[key].names):
            if name not in self.parameters.by_name or self.fixed.get(name) not in (
                None,
                small.fixed.get(name),
            ):
                raise NotNested(f"neither allows all of the other's {self.option}=")
        pairs = zip(self.members.values(), small.members.values(), strict=False)
        found = [own.restriction_to(other) for own, other in pairs]
        irregular = [name for each in found for name in each.irregular] + self.odds[
            len(small.odds) :
        ]
        return Restriction(df, [name for each in found for name in each.on_bound], irregular)

    # Other samples.

    def lacks(self, what: Lack) -> str | None:
        return self.first.lacks(what)

    def observed(self) -> dict[str, Array]:
        return self.first.observed()

    def random_columns(self) -> dict[Node, Array]:
        return self.first.random_columns()

    def simulate(self, params: Array, generator: np.random.Generator) -> Model:
        draw = repeating(generator, partial(self._drawn_columns, params, generator))
        return self._on(redrawn(self.design, draw, self.first.outcomes))

    def _drawn_columns(
        self, params: Array, generator: np.random.Generator, design: Design
    ) -> dict[Node, Array]:
        """Each unit's are from the part that is drawn for it."""
        groups = self.scored.groups
        priors = self.priors(self.parameters.coefficients(params))
        by_unit = (generator.random(groups.units) > np.cumsum(priors, axis=0)[:-1]).sum(axis=0)
        chosen = np.empty(groups.count, dtype=int)
        chosen[build.row_order(design)] = groups.repeat(by_unit)
        drawn = [p.frontier.drawn_columns(p.params(params), generator, design) for p in self.parts]
        rows = np.arange(groups.count)
        return {node: np.array([own[node] for own in drawn])[chosen, rows] for node in drawn[0]}

    def resample(self, units: Array) -> Model:
        return self._on(self.first.resample(units).design)

    def adopt(self, drawn: Model) -> Model:
        return drawn

    def observing(self, other: Any) -> Model:
        return self._on(with_values(self.design, other.random_columns()))

    def suspect_rows(self, params: Array) -> Iterator[Array]:
        return self.first.suspect_rows(self.parts[0].params(params))

    def without_rows(self, rows: Array) -> Model:
        return self._on(self.first.without_rows(rows).design)

    def for_new_data(self, data: Any) -> Self:
        design = self.design.replay(data).with_history(self.design)
        parts = [replace(each, frontier=each.frontier.on_new_design(design)) for each in self.parts]
        members = {prefix: part.frontier for prefix, part in zip(self.members, parts, strict=False)}
        table = self._table(members, self.odds, whiten=False)
        return replace(
            self, members=members, parts=parts, parameters=table, sample=parts[0].frontier.sample
        )

    # Results.

    @cached_property
    def to_natural_logs(self) -> float:
        return self.first.to_natural_logs

    def frontiers(self, params: Array) -> list[Component]:
        coefficients, groups = self.parameters.coefficients(params), self.scored.groups
        priors = self.priors(coefficients)[:, groups.unit_of_row]
        posteriors = self.probabilities(coefficients)[:, groups.unit_of_row]
        return [
            Component(part.name, part.frontier, part.params(params), prior, posterior, part.params)
            for part, prior, posterior in zip(self.parts, priors, posteriors, strict=True)
        ]

    def class_probabilities(self, params: Array, data: Any, prior: bool) -> pd.DataFrame:
        """Rows without a response have their firm's probabilities, or else their prior ones."""
        design = self.design
        if data is not None:
            design = design.replay(data, frontier_only=True, also=ODDS)
        matrix, table = design.determinants[ODDS], self.parameters
        odds = [matrix.values @ params[table.slices[key]] + matrix.offset for key in self.odds]
        chances = design.align(special.softmax([0 * odds[0], *odds], axis=0).T)
        models = [] if prior else [self]
        if models and data is not None and self.design.is_complete_in(data):
            models.append(self.for_new_data(data))
        firms = None if data is None else self.design.firms_in(data)
        for model in (each for each in models if each.scored.groups.count):
            posteriors = np.transpose([each.posterior for each in model.frontiers(params)])
            if firms is not None and model.design.panel is not None:
                labels = model.design.panel.label[build.row_order(model.design)]
                known = pd.DataFrame(posteriors).groupby(labels).first().reindex(firms).to_numpy()
                chances = np.where(np.isnan(known), chances, known)
            elif data is None or model is not self:
                chances[model.scored.positions] = posteriors
        return pd.DataFrame(chances, design.index, [each.name for each in self.parts])

    def predict(self, params: Array, data: Any = None) -> pd.Series:
        chances = self.class_probabilities(params, data, prior=False)
        frontiers = [each.frontier.predict(each.params(params), data) for each in self.parts]
        return (chances * np.transpose(frontiers)).sum(axis=1, skipna=False)

    def posterior(self, params: Array, query: Query) -> Array:
        return self.posteriors(params, query)[""]

    def posteriors(self, params: Array, query: Query) -> dict[str, Array]:
        if query.method == "kernel":
            raise FrontierError("method='kernel' takes no classes. The default is exact.")
        if not self.scored.groups.count:
            return self.first.posteriors(self.parts[0].params(params), query)
        # A query with a precision is for one of many draws. Half the levels do there.
        scores = (
            _NORMAL_QUANTILES[:: 2 if query.precision else 1] if len(query.levels) else query.levels
        )
        own, components = replace(query, levels=special.ndtr(scores)), self.frontiers(params)
        by_class = [each.frontier.posteriors(each.params, own) for each in components]
        weights = np.array([each.posterior for each in components])
        # A class without inefficiency has no parts of it, and each is as nothing as the whole.
        return {
            name: _mixed(
                np.array([k.get(name, k[""]) for k in by_class]), weights, scores, query.levels
            )
            for name in by_class[0]
        }

    def draw_u(self, params: Array, generator: np.random.Generator, count: int) -> Array:
        components, groups = self.frontiers(params), self.scored.groups
        chance = generator.random((count, groups.units))[:, groups.unit_of_row]
        below = np.cumsum([each.posterior for each in components[:-1]], axis=0)
        draws = np.array(
            [each.frontier.draw_u(each.params, generator, count) for each in components]
        )
        return np.take_along_axis(draws, (chance > below[:, None]).sum(axis=0)[None], axis=0)[0]

    def shares(self, coefficients: Array) -> Array:
        """The mean of π over the units."""
        return np.average(self.priors(coefficients), axis=1, weights=self.scored.weights)

    def derived(self, params: Array) -> dict[str, float]:
        found = {
            prefix + name: value
            for prefix, part in zip(self.members, self.parts, strict=False)
            for name, value in part.frontier.derived(part.params(params)).items()
        }
        shares = self.shares(self.parameters.coefficients(params))
        return found | {f"{e.name}.share": s for e, s in zip(self.parts, shares, strict=True)}

    def profiled(self) -> list[str]:
        return [prefix + name for prefix, each in self.members.items() for name in each.profiled()]

    def figures(self, params: Array) -> dict[str, float]:
        """Each part's share and mean efficiency, and how surely its likeliest units lie on it."""
        posteriors, weights = (
            self.probabilities(self.parameters.coefficients(params)),
            self.scored.weights,
        )
        weights = np.ones(posteriors.shape[1]) if weights is None else weights
        shares, found = self.shares(self.parameters.coefficients(params)), {}
        for k, part in enumerate(self.parts):
            assigned = weights * (posteriors.argmax(axis=0) == k)
            by_row = self.scored.groups.repeat(weights * posteriors[k])
            te = part.frontier.posterior(part.params(params), Query())[:, TE]
            found[f"{part.name}.Share"] = shares[k]
            found[f"{part.name}.Mean efficiency in class"] = np.nansum(te * by_row) / by_row.sum()
            found[f"{part.name}.Probability if assigned"] = (
                posteriors[k] @ assigned / assigned.sum()
            )
        entropy = np.average(special.entr(posteriors).sum(axis=0), weights=weights)
        return found | {"Separation": 1 - entropy / np.log(len(self.parts))}

    def tables(self, params: Array, robust: bool) -> dict[str, pd.DataFrame]:
        return self.first.tables(self.parts[0].params(params), robust)

    def describe(self) -> Description:
        sources = [
            k for member in self.members.values() for k in member.choices.determinants.values()
        ]
        found, sides = self.first.describe(), dict(self.design.specification.determinants)
        sides = {name: side for name, side in sides.items() if name in (ODDS, *sources)}
        facts = {**found.facts, "Log odds": f"{self.option} ~ {sides.pop(ODDS).lstrip('~ ')}"}
        if sides:  # the first frontier lists only its own
            facts["Determinants"] = "; ".join(f"{k} ~ {v.lstrip('~ ')}" for k, v in sides.items())
        return replace(found, facts=facts)


def _prefixed(entry: LinearPredictor, prefix: str) -> LinearPredictor:
    ratio = entry.less_log_ratio
    return replace(
        entry,
        key=prefix + entry.key,
        names=tuple(prefix + name for name in entry.names),
        less_log_ratio=ratio and (prefix + ratio[0], prefix + ratio[1]),
    )


def _mixed(summaries: Array, weights: Array, scores: Array, levels: Array) -> Array:
    """`summaries` are by part, with quantiles at `scores`. The mode is the likeliest part's."""
    summary = blank_summary(weights.shape[1], levels)
    for column in (MEAN, TE):
        summary[:, column] = np.nansum(weights * summaries[..., column], axis=0)
    logs = np.nan_to_num(summaries[..., LOG_RECIPROCAL])
    summary[:, LOG_RECIPROCAL] = special.logsumexp(logs, axis=0, b=weights)
    summary[:, MODE] = summaries[weights.argmax(axis=0), np.arange(len(summary)), MODE]
    if len(levels):
        known = np.nan_to_num(summaries[..., QUANTILES])
        summary[:, QUANTILES] = mixture_quantiles(known, scores, weights, levels)
    return summary
