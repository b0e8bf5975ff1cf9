"""What a firm adds to all its rows: y = x'b + a_i - s p_i + v - s u. With u drawn each period,

    L_i = ∫ p(d) Π_t f(r_it - d) dd,   r = y - x'b,   d = a - s p.

With a lasting u, the product is a plain panel's likelihood. With a fixed effect p(d) = 1, and L_i
is the density of the firm's deviations from its own mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.distributions.firm_effect import FIXED, RANDOM, FirmEffect
from frontierfit.distributions.integral import Integral
from frontierfit.distributions.joint import OneSided
from frontierfit.distributions.moments import marginal_moments
from frontierfit.distributions.posterior import Query
from frontierfit.distributions.with_effect import WithEffect
from frontierfit.errors import DataError, FrontierError
from frontierfit.formula import Design
from frontierfit.formula.matrix import INTERCEPT
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.notes import on_autocorrelation
from frontierfit.models.frontier.piece import Guide, Piece, Regression
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.frontier.restrictions import special_cases
from frontierfit.models.frontier.time_effects import TRANSIENT
from frontierfit.models.likelihood import Feature
from frontierfit.models.model import Description, Model, NotNested
from frontierfit.models.pieces import firm_effect_entries as entries
from frontierfit.models.pieces.firm_effect_search import FirmEffectGuide
from frontierfit.models.predictors import LinearPredictor
from frontierfit.parameters import Array

_WITHIN = "(b)", "This is the within likelihood, and cannot be ranked against one in levels."
_INCOMPARABLE = (
    "The likelihood of firm_effect='fixed' is that of deviations from each firm's mean, so it "
    "compares only with another of the same firms. To choose between fixed and random effects, use "
    "hausman."
)


@dataclass(frozen=True)
class FirmEffects(Piece):
    effect: FirmEffect

    @property
    def is_fixed(self) -> bool:
        return self.effect.kind == FIXED

    @property
    def one_sided(self) -> list[OneSided]:
        return list(filter(None, [self.effect.persistent]))

    def prepared(self, design: Design) -> Design:
        if self.is_fixed and design.frontier.has_intercept:
            return replace(design, frontier=design.frontier.without([INTERCEPT]))
        return design

    def regression_entry(
        self, regression: Regression, design: Design, whiten: bool
    ) -> LinearPredictor | None:
        """Every equation has a fixed effect, but only the frontier a random one."""
        if self.is_fixed:
            return entries.within(regression, design, whiten)
        return entries.generalised(regression, design) if whiten and regression.key == "e" else None

    def entries(self, design: Design, unit: float, whiten: bool) -> list[LinearPredictor]:
        return entries.constants(self.effect, unit, len(design.kept))

    def check(self, model: Frontier) -> None:
        distribution, firms = model.distribution, model.scored.groups
        if distribution.noise.bounded:
            name = distribution.noise.marginal.name
            raise FrontierError(f"Firm effects need a noise without ends, and {name!r} is bounded.")
        if not distribution.structure.proper:
            raise FrontierError(distribution.structure.lacks("firm effects"))
        for key in self.effect.names:
            if firms.varies_within(model.parameters[key].basis.T, 1e-9):
                raise DataError(
                    f"The determinants of {key} change within firms, but that part lasts. Use each "
                    "firm's mean, as in ave(z, firm)."
                )

    def integral(self, integral: Integral) -> Integral:
        return WithEffect(integral.distribution, integral.lasts, self.effect)

    # The models that it nests.

    def _with(self, model: Frontier, effect: FirmEffect) -> Frontier:
        own = [FirmEffects(effect)] if effect.kind or effect.persistent else []
        return model.rebuilt(pieces=(*own, *(piece for piece in model.pieces if piece is not self)))

    def without(self, model: Frontier, features: Sequence[Feature]) -> Frontier:
        effect = self.effect
        if "inefficiency" in features and effect.kind is None:
            # The piece stays, so that the frontier's coefficients keep their meaning.
            kept = {k: v for k, v in model.choices.determinants.items() if k not in effect.names}
            return model.rebuilt(determinants=kept).restrict(fixed={"sigma_p": 0})
        if {"inefficiency", "persistent inefficiency"} & set(features):
            effect = replace(effect, persistent=None)
        if "firm effect" in features:
            effect = replace(effect, kind=None)
        return model if effect == self.effect else self._with(model, effect)

    def restrictions(self, model: Frontier) -> Iterator[tuple[str, Model]]:
        part = self.effect.persistent
        if part and model.is_free(part.shapes):
            for special in special_cases(part.family):
                effect = replace(self.effect, persistent=replace(part, family=special))
                yield f"{special.name} p", self._with(model, effect)

    def scales(self, model: FrontierLikelihood) -> dict[str, Feature]:
        is_transient = model.lasting is None
        scales: dict[str, Feature] = {
            "sigma_u": "transient inefficiency" if is_transient else "time-varying inefficiency",
            "sigma_p": "persistent inefficiency",
            "sigma_a": "firm effect",
        }
        return {key: feature for key, feature in scales.items() if key in model.parameters}

    def comparable(self, small: Frontier, large: Frontier) -> Frontier:
        own = small.piece(FirmEffects)
        if self.is_fixed != bool(own and own.is_fixed):
            raise NotNested("only one has fixed effects")
        if own is None:
            return _with_transient_u(small) if large.lasting is None else small
        firms, others = (np.asarray(model.scored.groups.first_rows) for model in (small, large))
        if not np.array_equal(firms, others):
            raise NotNested("they differ in panel=")
        if own.effect.persistent and own.effect.cost != self.effect.cost:
            raise NotNested("they differ in cost=")
        return small

    def guide(self, plan: FrontierPlan) -> Guide:
        return FirmEffectGuide(plan, self.effect)

    # Results.

    def ols_residuals(self, model: FrontierLikelihood, residuals: Array) -> Array:
        """Less each firm's mean, and stretched by what that takes from their third moment."""
        firms = model.scored.groups
        sizes = np.maximum(firms.sizes, 3)
        stretch = np.cbrt(sizes**2 / (sizes - 1) / (sizes - 2))
        return firms.within(residuals) * firms.repeat(stretch)

    def effects(self, model: Frontier, params: Array, levels: Array) -> pd.DataFrame:
        """The mean of each firm's a given the data, and its quantiles."""
        if self.effect.kind is None:
            raise FrontierError("firm_effects() needs firm_effect='random' or 'fixed'.")
        effects = model.scaled_posteriors(params, Query(levels), model.to_natural_logs).effect
        return pd.DataFrame(effects, model.scored.labels) / model.to_natural_logs

    def predicted(self, model: Frontier, params: Array, data: object) -> Array | float:
        """Each firm's effect. A firm of which nothing is known has the average one."""
        if self.effect.kind is None:
            return 0.0
        sample, effects = model.scored, self.effects(model, params, np.zeros(0))[0]
        if data is None:
            return sample.align(sample.groups.repeat(effects.to_numpy()))
        average = np.average(effects, weights=sample.weights) if self.is_fixed else 0.0
        if (
            model.design.is_complete_in(data)
            and (new := model.for_new_data(data)).scored.groups.count
        ):
            effects = self.effects(new, params, np.zeros(0))[0].combine_first(effects)
        firms = model.design.firms_in(data)
        return average if firms is None else effects.reindex(firms).fillna(average).to_numpy()

    def derived(self, model: Frontier, params: Array) -> dict[str, float]:
        """Each component's share of the sum of their variances."""
        values = model.values_at(params, residuals=True)
        firms, mean = model.scored.groups, model.row_mean
        typical, noise = model.typical_values(params), model.distribution.noise
        scales: dict[str, Any] = {"v": (noise.marginal, noise.shapes)}
        scales |= {part.owner: (part.family, part.shapes) for part in model.one_sided}
        variances: dict[str, Any] = {
            owner: mean(values[f"sigma_{owner}"] ** 2)
            * marginal_moments(family, *(typical[name] for name in shapes))[1]
            for owner, (family, shapes) in scales.items()
        }
        if self.effect.kind == RANDOM:
            variances["a"] = mean(values["sigma_a"] ** 2)
        elif self.is_fixed:  # that of the firms' means, less what their rows add
            means = firms.repeat(firms.mean(values["e"]))
            averaged = mean(firms.repeat(1 / np.asarray(firms.sizes)))
            added = variances["v"] * averaged
            added += variances["u"] * (averaged if model.lasting is None else 1)
            variances["a"] = max(mean((means - mean(means)) ** 2) - added, 0)
        variances |= dict.fromkeys(model.vanished(values, model.unit), 0.0)
        return {f"share_{k}": float(v / sum(variances.values())) for k, v in variances.items()}

    def describe(self, model: Frontier, description: Description) -> Description:
        kind, part = self.effect.kind, self.effect.persistent
        choices = {"firm_effect": kind, "persistent": part and part.family.name}
        phrases = [f"{kind} firm effect"] * bool(kind)
        phrases += [f"{part.family.name} persistent inefficiency"] if part else []
        panel = f"{model.scored.groups.units} firms, {_behaviour_of_u(model)}"
        panel += ", by the within likelihood" * self.is_fixed
        return replace(
            description,
            choices={**description.choices, **{k: v for k, v in choices.items() if v}},
            phrase=", ".join([description.phrase, *phrases]),
            facts={**description.facts, "Panel": panel},
            footnote=_WITHIN if self.is_fixed else None,
            incomparable=_INCOMPARABLE if self.is_fixed else "",
        )

    def notes(self, model: Frontier, params: Array, robust: bool) -> Iterator[str]:
        sizes, is_transient = np.asarray(model.scored.groups.sizes), model.lasting is None
        if is_transient:
            yield from on_autocorrelation(model, model.rows_at(params).values["e"])
        if self.is_fixed and (once := np.count_nonzero(sizes == 1)):
            yield (
                f"{once} firms are seen once. Their fixed effects absorb them, so they add nothing "
                "to the estimates, and their scores are the average for such a row."
            )
        if self.is_fixed and is_transient and sizes.max() < 3:
            yield (
                "The difference between a firm's two rows has no skew, so inefficiency is hardly "
                "told from noise. Fixed effects need three periods or more."
            )


def check_lasting_u(model: Frontier, effect: FirmEffect) -> None:
    """Only its changes tell a lasting u from a fixed effect, or from persistent inefficiency."""
    if model.lasting is None or not (effect.kind == FIXED or effect.persistent):
        return
    table, firms = model.parameters, model.scored.groups
    if not any(firms.varies_within(table[key].basis.T, 1e-9) for key in table.having(owner="u")):
        rival = "a fixed effect" if effect.kind == FIXED else "persistent inefficiency"
        raise FrontierError(
            f"A lasting u that never changes within a firm is not identified beside {rival}. Give "
            "scaling= with a variable that changes over time, or another time_effect=."
        )


def _behaviour_of_u(model: Frontier) -> str:
    """A fixed effect with scaling= is Wang and Ho's model only if u lasts."""
    is_like_wang_and_ho = model.choices.scaling and model.has_fixed_effects
    if model.lasting is None:
        return "transient u" + " (Wang and Ho's is time_effect='lasting')" * is_like_wang_and_ho
    path = f" with {model.choices.time_effect} time effect" if model.choices.time_effect else ""
    return f"lasting u{path}" + " (Wang and Ho)" * is_like_wang_and_ho


def _with_transient_u(small: Frontier) -> Frontier:
    """A lasting u that never changes is persistent inefficiency, without any transient part."""
    distribution = small.distribution
    if small.lasting is None or small.varying or small.fixed or distribution.dependence:
        return small
    effect = FirmEffect(None, replace(distribution.one_sided, owner="p"), distribution.cost)
    same = small.rebuilt(pieces=(FirmEffects(effect), *small.pieces), time_effect=TRANSIENT)
    return same.restrict("transient inefficiency")
