"""Firm effects as a `Model`: how it is built, restricted and drawn from, and what it reports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from frontierfit.distributions.firm_effect import FIXED, RANDOM
from frontierfit.distributions.firm_integral import FirmIntegral
from frontierfit.distributions.firm_posterior import FirmPosterior, draw_firms, summarise_firms
from frontierfit.distributions.moments import marginal_moments
from frontierfit.distributions.posterior import blank_summary
from frontierfit.errors import DataError, FrontierError
from frontierfit.families.closed_form import Rows
from frontierfit.formula import Design
from frontierfit.models.firm_effects import build, nesting
from frontierfit.models.firm_effects.likelihood import FirmEffectsLikelihood
from frontierfit.models.firm_effects.plan import FirmEffectsPlan, FirmEffectsSpace
from frontierfit.models.frontier.build import Choices, with_determinants
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.notes import on_autocorrelation
from frontierfit.models.model import Description, Feature, Model, Query, Restriction
from frontierfit.models.predictors import LinearPredictor, ParameterTable, Role
from frontierfit.numerics.quadrature import FINE, ROUGH, Precision
from frontierfit.parameters import Array


class FirmEffects(FirmEffectsLikelihood, Frontier):
    @classmethod
    def of(cls, design: Design, choices: Choices, whiten: bool = True) -> Self:
        assert choices.firm_effect is not None
        if choices.distribution.noise.bounded:
            name = choices.distribution.noise.marginal.name
            raise FrontierError(f"Firm effects need a noise without ends, and {name!r} is bounded.")
        is_fixed = choices.firm_effect.kind == FIXED
        model = super().of(build.without_intercept(design) if is_fixed else design, choices, whiten)
        for key in model.effect.names:
            basis, firms = model.parameters[key].basis.T, model.sample.groups
            if not np.allclose(basis, firms.repeat(firms.first(basis)), rtol=1e-12, atol=1e-9):
                raise DataError(
                    f"The determinants of {key} change within firms, but that part lasts. Use each "
                    "firm's mean, as in ave(z, firm)."
                )
        return model

    @classmethod
    def _regression(cls, design: Design, choices: Choices, whiten: bool) -> LinearPredictor:
        assert choices.firm_effect is not None
        return build.regression(design, choices.firm_effect, whiten)

    @classmethod
    def _table(cls, design: Design, choices: Choices, whiten: bool) -> ParameterTable:
        assert choices.firm_effect is not None
        table, sources = super()._table(design, choices, whiten), choices.determinants
        own = [
            with_determinants(each, design.determinants[sources[each.key]], whiten)
            if each.key in sources
            else each
            for each in build.constants(choices.firm_effect, table["e"].unit, len(design.kept))
        ]
        return ParameterTable(table.entries + own)

    # The search, and nested models.

    def plan(self) -> FirmEffectsPlan:
        return FirmEffectsPlan(self, FirmEffectsSpace(self))

    def _without(self, features: Sequence[Feature]) -> Model:
        effect = self.effect
        if {"inefficiency", "persistent inefficiency"} & set(features):
            effect = replace(effect, persistent=None)
        if "firm effect" in features:
            effect = replace(effect, kind=None)
        model: Frontier = self
        if effect != self.effect:
            lost = set(self.effect.names) - set(effect.names)
            kept = {k: v for k, v in self.choices.determinants.items() if k not in lost}
            is_left = bool(effect.kind or effect.persistent)
            choices = replace(
                self.choices, firm_effect=effect if is_left else None, determinants=kept
            )
            model = (
                (FirmEffects if is_left else Frontier).of(self.design, choices).holding_like(self)
            )
        rest: list[Feature] = [
            "inefficiency" if each == "transient inefficiency" else each for each in features
        ]
        return Frontier._without(model, rest)

    def restriction_to(self, small: Model) -> Restriction:
        return nesting.restriction(small, self)

    def components(self) -> dict[str, tuple[Feature, ...]]:
        present: dict[Feature, bool] = {
            "transient inefficiency": True,
            "persistent inefficiency": self.effect.persistent is not None,
            "firm effect": self.effect.kind == RANDOM,
        }
        return {name: (name,) for name, is_there in present.items() if is_there}

    @property
    def conditioned_on(self) -> Array | None:
        assert self.design.panel is not None
        return self.design.panel.firm if self.effect.kind == FIXED else None

    # Other samples.

    def drawn_changes(
        self, params: Array, generator: np.random.Generator, current: Frontier
    ) -> list[Array]:
        """A fixed effect stays at the firm's mean residual."""
        values, firms = current._values_at(params, residuals=True), self.sample.groups
        r, e = values["e"], self.distribution.draw(Rows(values), generator)["e"]
        d = self.effect.draw(
            {k: firms.first(values[k]) for k in self.effect.names}, firms.units, generator
        )
        if self.effect.kind == FIXED:
            d = firms.mean(self._values(params)["e"]) - e.mean()
        return [e + firms.repeat(d) - r]

    # Results.

    def _values(self, params: Array) -> dict[str, Any]:
        return self._values_at(params, residuals=True)

    def _in_natural_logs(self, params: Array, precision: Precision) -> FirmIntegral:
        rows = Rows(self._values(params), self.sample.groups.first_rows)
        scaled = ["e", *self.parameters.having(Role.SCALE)]
        rows = rows.changed({name: self.to_natural_logs * rows.values[name] for name in scaled})
        return FirmIntegral(self.distribution, self.effect, rows, precision)

    def draw_u(self, params: Array, generator: np.random.Generator, count: int) -> Array:
        return draw_firms(self._in_natural_logs(params, ROUGH), generator, count)

    def _posterior(self, params: Array, query: Query) -> FirmPosterior:
        if query.method == "kernel":
            raise FrontierError("method='kernel' is for systems. Use the default, which is exact.")
        if not self.sample.groups.count:
            blank = blank_summary(0, query.levels)
            return FirmPosterior(blank, blank, blank, blank)
        integral = self._in_natural_logs(params, query.precision or FINE)
        whole, transient, persistent, effect = summarise_firms(
            integral, query.levels, query.mode, bool(query.precision)
        )
        return FirmPosterior(whole, transient, persistent, effect / self.to_natural_logs)

    def posterior(self, params: Array, query: Query) -> Array:
        return self._posterior(params, query).whole

    def posteriors(self, params: Array, query: Query) -> dict[str, Array]:
        found = self._posterior(params, query)
        parts = {"persistent": found.persistent, "transient": found.transient}
        return {"": found.whole} | (parts if self.effect.persistent else {})

    def firm_effects(self, params: Array, levels: Array) -> pd.DataFrame:
        """The mean of each firm's a given the data, and its quantiles."""
        if self.effect.kind is None:
            raise FrontierError("firm_effects() needs firm_effect='random' or 'fixed'.")
        return pd.DataFrame(self._posterior(params, Query(levels)).effect, self.sample.labels)

    def predict(self, params: Array, data: Any = None) -> pd.Series:
        """With each firm's effect. A firm of which nothing is known has the average one."""
        design = self.design if data is None else self.design.replay(data, frontier_only=True)
        if self.effect.kind is None:
            return pd.Series(self.frontier_on(design, params), design.index)
        effects = self.firm_effects(params, np.zeros(0))[0]
        average = np.average(effects, weights=self.sample.weights) * (self.effect.kind == FIXED)
        if data is None:
            own = self.sample.align(self.sample.groups.repeat(effects.to_numpy()))
        else:
            if (
                self.design.is_complete_in(data)
                and (new := self.for_new_data(data)).sample.groups.count
            ):
                assert isinstance(new, FirmEffects)
                effects = new.firm_effects(params, np.zeros(0))[0].combine_first(effects)
            firms = self.design.firms_in(data)
            own = average if firms is None else effects.reindex(firms).fillna(average).to_numpy()
        design = build.without_intercept(design) if self.effect.kind == FIXED else design
        return pd.Series(self.frontier_on(design, params) + own, design.index)

    def derived(self, params: Array) -> dict[str, float]:
        """Also each component's share of the sum of their variances."""
        values, firms = self._values(params), self.sample.groups
        typical, noise = self.typical_values(params), self.distribution.noise
        scales: dict[str, Any] = {"v": (noise.marginal, noise.shapes)}
        scales |= {each.owner: (each.family, each.shapes) for each in self.one_sided}
        variances: dict[str, Any] = {
            owner: self._mean(values[f"sigma_{owner}"] ** 2)
            * marginal_moments(family, *(typical[name] for name in shapes))[1]
            for owner, (family, shapes) in scales.items()
        }
        if self.effect.kind == RANDOM:
            variances["a"] = self._mean(values["sigma_a"] ** 2)
        elif self.effect.kind == FIXED:  # that of the firms' means, less what their rows add
            means = firms.repeat(firms.mean(values["e"]))
            added = sum(variances.values()) * self._mean(firms.repeat(1 / np.asarray(firms.sizes)))
            variances["a"] = max(self._mean((means - self._mean(means)) ** 2) - added, 0)
        variances |= dict.fromkeys(self.vanished(values, self.unit), 0.0)
        shares = {f"share_{k}": float(v / sum(variances.values())) for k, v in variances.items()}
        return super().derived(params) | shares

    def profiled(self) -> list[str]:
        return super().profiled() + [
            key for key in self.effect.names if self.parameters[key].constant
        ]

    def describe(self) -> Description:
        found, kind, part = super().describe(), self.effect.kind, self.effect.persistent
        choices = {"firm_effect": kind, "persistent": part and part.family.name}
        phrases = [f"{kind} firm effect"] * bool(kind)
        phrases += [f"{part.family.name} persistent inefficiency"] if part else []
        within = ", by the within likelihood" * (kind == FIXED)
        return replace(
            found,
            choices={**found.choices, **{k: v for k, v in choices.items() if v}},
            phrase=", ".join([found.phrase, *phrases]),
            facts={
                **found.facts,
                "Panel": f"{self.sample.groups.units} firms, transient u{within}",
            },
        )

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        yield from super().notes(params, robust)
        yield from on_autocorrelation(self, self.rows_at(params).values["e"])
        sizes = np.asarray(self.sample.groups.sizes)
        if self.effect.kind == FIXED and (once := np.count_nonzero(sizes == 1)):
            yield (
                f"{once} firms are seen once. Their fixed effects absorb them, so they add nothing "
                "to the estimates, and their scores are the average for such a row."
            )
        if self.effect.kind == FIXED and sizes.max() < 3:
            yield (
                "The difference between a firm's two rows has no skew, so inefficiency is hardly "
                "told from noise. Fixed effects need three periods or more."
            )
