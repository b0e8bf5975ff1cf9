"""The `Integral` of firms that each add an effect d to all their rows."""

from dataclasses import dataclass

import numpy as np

from frontierfit.distributions.convolution import Rule
from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.distributions.firm_integral import FirmIntegral
from frontierfit.distributions.firm_posterior import draw_firms, summarise_firms
from frontierfit.distributions.integral import Integral, Posteriors
from frontierfit.distributions.normal_effect import has_normal_effect, normal_effect_density
from frontierfit.distributions.posterior import Query
from frontierfit.errors import FrontierError
from frontierfit.families.closed_form import Density, Rows
from frontierfit.numerics.quadrature import FINE, ROUGH, Grids, Precision
from frontierfit.parameters import Array


@dataclass(frozen=True)
class WithEffect(Integral):
    effect: FirmEffect

    @property
    def absorbed(self) -> int:
        return int(self.effect.kind == FIXED)

    def _over_d(self, rows: Rows, precision: Precision, derivatives: bool = False) -> FirmIntegral:
        return FirmIntegral(
            self.distribution, self.effect, rows, self.lasts, precision, derivatives
        )

    def composed_errors(self, rows: Rows) -> Rows:
        """Less a draw of each firm's d given its data."""
        integral = self._over_d(rows, ROUGH)
        d = integral.draw(np.random.default_rng(0))
        return integral.centred.changed({"e": integral.r - rows.repeat(d)})

    def density(
        self, rows: Rows, rule: Rule, derivatives: bool = False, grids: Grids | None = None
    ) -> Density:
        assert isinstance(rule, Precision)
        distribution, effect = self.distribution, self.effect
        if self.lasts and has_normal_effect(distribution, effect):
            return normal_effect_density(distribution, effect, rows, rule, derivatives, grids)
        return self._over_d(rows, rule, derivatives).log_density(grids)

    def posteriors(self, rows: Rows, query: Query) -> Posteriors:
        if query.method == "kernel":
            raise FrontierError("method='kernel' takes no firm effect. The default is exact.")
        integral = self._over_d(rows, query.precision or FINE)
        firms = summarise_firms(integral, query.levels, query.mode, bool(query.precision))
        parts = {"persistent": firms.persistent, "transient": firms.transient}
        return Posteriors(firms.whole, parts if self.effect.persistent else {}, firms.effect)

    def draw_u(self, rows: Rows, generator: np.random.Generator, count: int) -> Array:
        return draw_firms(self._over_d(rows, ROUGH), generator, count)

    def draw_errors(self, rows: Rows, generator: np.random.Generator) -> dict[str, Array]:
        drawn = super().draw_errors(rows, generator)
        by_firm = {name: rows.first(rows.values[name]) for name in self.effect.names}
        d = self.effect.draw(by_firm, rows.units, generator)
        return drawn | {"e": drawn["e"] + rows.repeat(d)}
