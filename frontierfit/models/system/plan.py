"""A system's starts. Its equations pin u down, so it needs fewer than a frontier."""

from collections.abc import Iterator

import numpy as np

from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.parameters import Array


class SystemPlan(FrontierPlan):
    def first_values(self) -> dict[str, float]:
        """The partial correlations of least squares' residuals, tree by tree."""
        distribution, values = self.model.distribution, dict(self.ordinary)
        errors = [
            np.asarray(self.space.table[each.residual].offset) for each in distribution.errors
        ]
        for key, (i, j) in distribution.correlations.items():
            slope = errors[i] @ errors[j] / (errors[i] @ errors[i])
            values[key] = np.clip(slope * errors[i].std() / errors[j].std(), -0.999, 0.999)
            errors[j] = errors[j] - slope * errors[i]
        return values

    def dependent_starts(self, x: Array) -> Iterator[Array]:
        low, high = self.model.distribution.errors[-1].copula.tau_range
        spread_u, spread_v = self.space.spreads(x)
        # A weak copula has one maximum, unless u is so small that it is hard to find.
        if max(-low, high) > 0.5 or np.isclose(spread_u / spread_v, 0.8):
            for tau in sorted({np.clip(tau, low, high) for tau in (0.4, -0.4)} - {0.0}):
                yield self.space.with_tau(x, tau)
