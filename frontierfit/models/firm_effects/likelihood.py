"""The likelihood of y = x'b + a_i - s p_i + v - s u, in which u is drawn afresh each period:

    L_i = ∫ p(d) Π_t f(r_it - d) dd,   r = y - x'b,   d = a - s p.

With a fixed effect p(d) = 1, and L_i is the density of the firm's deviations from its own mean.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.distributions.firm_integral import FirmIntegral
from frontierfit.distributions.joint import OneSided
from frontierfit.families.closed_form import Rows
from frontierfit.models.frontier.chain import ChainedEvaluation
from frontierfit.models.frontier.likelihood import NEGLIGIBLE_U, FrontierLikelihood
from frontierfit.models.model import Evaluation
from frontierfit.numerics.quadrature import EXACT, ROUGH, Grids, Precision
from frontierfit.parameters import Array


class FirmEffectsLikelihood(FrontierLikelihood):
    has_hessian = rows_are_alike = False
    ols_name = "residuals within firms"

    @property
    def effect(self) -> FirmEffect:
        assert self.choices.firm_effect is not None
        return self.choices.firm_effect

    @property
    def one_sided(self) -> list[OneSided]:
        return [*super().one_sided, *filter(None, [self.effect.persistent])]

    @cached_property
    def ols_residuals(self) -> Array:
        """Less each firm's mean, and stretched by what that takes from their third moment."""
        groups, e = self.sample.groups, super().ols_residuals
        sizes = np.maximum(groups.sizes, 3)
        stretch = np.cbrt(sizes**2 / (sizes - 1) / (sizes - 2))
        return (e - groups.repeat(groups.mean(e))) * groups.repeat(stretch)

    def vanished(self, values: Mapping[str, Any], unit: float = 1.0) -> list[str]:
        is_gone = np.max(values.get("sigma_a", np.inf)) < NEGLIGIBLE_U * unit
        return super().vanished(values, unit) + ["a"] * bool(is_gone)

    def integral(
        self, values: Mapping[str, Any], precision: Precision, derivatives: bool = False
    ) -> FirmIntegral:
        rows = Rows(values, self.sample.groups.first_rows)
        return FirmIntegral(self.distribution, self.effect, rows, precision, derivatives)

    def rows(self, coefficients: Array) -> Rows:
        """Less a draw of each firm's d given its data, so that e has the density f."""
        integral = self.integral(self.values(coefficients)[0], ROUGH)
        d = integral.draw(np.random.default_rng(0))
        return integral.centred.changed({"e": integral.r - self.sample.groups.repeat(d)})

    @cached_property
    def _log_jacobian(self) -> Array:
        return np.log(self.unit) * (
            np.asarray(self.sample.groups.sizes) - (self.effect.kind == FIXED)
        )

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        integral = self.integral(self.values(coefficients)[0], precision)
        return integral.log_density().log - self._log_jacobian

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        grids = Grids()

        def evaluate(coefficients: Array) -> Evaluation:
            values, chain = self.values(coefficients)
            density = self.integral(values, precision, derivatives=True).log_density(grids)
            logs = density.log - self._log_jacobian
            return ChainedEvaluation(self.parameters, self.sample.groups, chain, density, logs)

        return evaluate
