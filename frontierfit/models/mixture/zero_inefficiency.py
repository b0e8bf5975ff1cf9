"""Kumbhakar, Parmeter and Tsionas (2013): a share p of the firms has u = 0, and the same noise:

L_i = (1 - p_i) L_i(frontier) + p_i Π_t g(e_it),   logit p_i = z_i'g.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import special

from frontierfit.models.frontier import starts
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.likelihood import Feature
from frontierfit.models.maximum import Degeneracy, Diagnosis, Maximum
from frontierfit.models.mixture.likelihood import Part
from frontierfit.models.mixture.model import Mixture
from frontierfit.models.mixture.plan import MixturePlan, by_member
from frontierfit.models.mixture.space import FAR_ODDS
from frontierfit.models.model import Description, Model
from frontierfit.models.plan import Searcher
from frontierfit.parameters import Array

KEY = "fully_efficient"
_SHARES = (0.5, 0.15, 0.85)
#: With the mean log odds on their bound, a row's share above this is the covariates' doing.
_NO_SHARE = 0.01


class ZeroInefficiency(Mixture):
    option = KEY

    @classmethod
    def of(cls, members: Sequence[Frontier]) -> Self:
        (frontier,) = members
        efficient = frontier.restrict("inefficiency")
        table = cls._table({"": frontier}, [KEY], whiten=True)
        of_u = {"sigma_u", *(name for name, _ in efficient.fixed.items() - frontier.fixed.items())}
        parts = [
            Part.of("inefficient", frontier, table, ""),
            Part.of(KEY, efficient, table, "", of_u),
        ]
        return cls._assembled({"": frontier}, parts, table)

    def plan(self) -> "ZeroInefficiencyPlan":
        return ZeroInefficiencyPlan(self)

    def _without(self, features: Sequence[Feature]) -> Model:
        if "inefficiency" in features:  # the two parts are then one
            return self.first.restrict(*features)
        return super()._without(features)

    def figures(self, params: Array) -> dict[str, float]:
        found = super().figures(params)
        return {"Fully efficient": found[f"{KEY}.Share"], "Separation": found["Separation"]}

    def derived(self, params: Array) -> dict[str, float]:
        return {k: v for k, v in super().derived(params).items() if k != "inefficient.share"}

    def describe(self) -> Description:
        found = super().describe()
        return replace(found, title=f"{found.title} with fully efficient firms")

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        return self.first.notes(self.parts[0].params(params), robust)


class ZeroInefficiencyPlan(MixturePlan):
    model: ZeroInefficiency

    def nested(self) -> list[Model]:
        return [self.model.first, *super().nested()]

    def restrictions(self) -> Iterator[tuple[str, Model]]:
        yield KEY, self.model.first
        yield from super().restrictions()

    def embedded(self, source: Maximum) -> Array:
        if isinstance(source.plan, MixturePlan):
            return super().embedded(source)
        return self.space.with_member(-FAR_ODDS * self.space.at_intercepts(KEY), "", source.x)

    def starts(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        member, (plain, *simpler) = self.members[""], nested or [[]]
        points = [starts.with_both_errors(member, each, each.x) for each in plain]
        for own in points or [next(member.starts([]))]:
            yield from (self._with_share(own, share) for share in _SHARES)
        for maxima in simpler:
            yield from self.around(maxima)

    def _with_share(self, own: Array, share: float) -> Array:
        """The fewer firms have any u, the more they must have, for the same third moment."""
        space = self.members[""].space
        own = space.with_values(own, {"sigma_u": space.spreads(own)[0] / np.cbrt(1 - share)})
        x = self.space.with_member(np.zeros(len(self.space.names)), "", own)
        return self.space.with_values(x, {KEY: special.logit(share)})

    def random_start(self, best: Maximum, generator: np.random.Generator) -> Array:
        own = starts.at_random(self.members[""], generator)
        x, slopes = self._with_share(own, generator.uniform(0.05, 0.95)), self.space.at_slopes(KEY)
        x[slopes] += generator.normal(0, 1.5, slopes.sum())
        return x

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        """The frontier alone is the boundary p = 0, which competes like any point."""
        plain = climber.explore(self.members[""])
        if not plain or KEY not in self.space.intercepts:
            return found
        top = climber.climb(self.embedded(plain[0]), self.space.mask(KEY))
        is_better = top and (
            top.llf > found[0].llf - 1e-3 or (found[0].degenerate and not top.degenerate)
        )
        return [*found, top] if top and is_better else found

    def idle(self, x: Array) -> Array | None:
        held = super().idle(x)
        return held | self.space.mask(KEY) if held is not None and held.any() else None

    def diagnose(self, found: Maximum) -> Diagnosis:
        """Without inefficiency p has no effect, and at p = 0 its covariates have none."""
        verdict, odds = super().diagnose(found), self.space.mask(KEY)
        if verdict.no_inefficiency:
            sides = {key: side for key, side in verdict.sides.items() if key != KEY}
            on_bound = tuple(name for name in verdict.on_bound if not name.startswith(KEY))
            unidentified = verdict.unidentified | odds
            return replace(verdict, sides=sides, on_bound=on_bound, unidentified=unidentified)
        if KEY in verdict.sides and np.ptp(self.model.priors(found.coefficients)[1]) > _NO_SHARE:
            what = f"the covariates of {KEY}= single out a few rows, and the log odds have no bound"
            fault = Degeneracy(KEY, what, "Try fewer covariates.", unending=True)
            return replace(verdict, degenerate=(*verdict.degenerate, fault))
        if KEY in verdict.sides:
            idle = self.space.at_slopes(KEY)
            return replace(verdict, unidentified=verdict.unidentified | idle)
        return verdict

    def explain_bound(self, found: Maximum, key: str, side: int) -> str:
        if key == KEY and side == 0:
            return (
                "The share of fully efficient firms is on its boundary at 0, so this is the model "
                "without them, and the log odds get no standard errors."
            )
        return super().explain_bound(found, key, side)

    def advice(self, found: Maximum, flat: Sequence[str]) -> Iterator[str]:
        return self.members[""].advice(by_member(found)[""], flat)
