"""From the rows' residuals and parameters to each unit's density, and the posterior of u.

A frontier asks its `Integral` for these, whatever its firms' rows share. This one is the
convolution, in which they share nothing or a lasting u. Others replace it or wrap it.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import special

from frontierfit.distributions.convolution import Rule, convolve
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.kernel import kernel_summary
from frontierfit.distributions.posterior import QUANTILES, Query, summarise
from frontierfit.families.closed_form import Density, Rows
from frontierfit.numerics.quadrature import ROUGH, Grids
from frontierfit.numerics.quantiles import SCORES, interpolated
from frontierfit.parameters import Array


@dataclass(frozen=True)
class Posteriors:
    """Summaries like `summarise`'s, by row."""

    whole: Array
    #: The same for any parts of the inefficiency, by name.
    parts: dict[str, Array] = field(default_factory=dict)
    #: By firm, the mean of its effect and then its quantiles.
    effect: Array | None = None


@dataclass(frozen=True)
class Integral:
    """Every method takes rows that are grouped by firm, if there are firms."""

    distribution: ErrorDistribution
    #: Whether a firm's rows share their u.
    lasts: bool

    @property
    def absorbed(self) -> int:
        """The rows' worth of each firm's data that fixed effects take."""
        return 0

    def of(self, distribution: ErrorDistribution) -> Self:
        return replace(self, distribution=distribution)

    def sharing_u(self, rows: Rows) -> Rows:
        """The same rows, in units that each have one u."""
        return rows if self.lasts else Rows(rows.values)

    def composed_errors(self, rows: Rows) -> Rows:
        """The rows that `distribution` describes: without what a firm adds to all of them."""
        return self.sharing_u(rows)

    def density(
        self, rows: Rows, rule: Rule, derivatives: bool = False, grids: Grids | None = None
    ) -> Density:
        density = convolve(self.distribution, self.sharing_u(rows), rule, derivatives, grids)
        return density if self.lasts else replace(density, log=rows.total(density.log))

    def posteriors(self, rows: Rows, query: Query) -> Posteriors:
        distribution, rows = self.distribution, self.sharing_u(rows)
        if query.method == "kernel":
            return Posteriors(kernel_summary(distribution, rows, query.draws, query.seed))
        return Posteriors(summarise(distribution, rows, query.levels, query.mode, query.precision))

    def draw_u(self, rows: Rows, generator: np.random.Generator, count: int) -> Array:
        """Joint draws of every row's inefficiency given the data, as (count, rows)."""
        units = self.sharing_u(rows)
        scores = generator.standard_normal((count, units.units))[:, units.unit_of_row]
        known = self.posteriors(rows, Query(special.ndtr(SCORES), precision=ROUGH)).whole
        return interpolated(known[:, QUANTILES], SCORES, scores)

    def draw_errors(self, rows: Rows, generator: np.random.Generator) -> dict[str, Array]:
        """Each error's residual afresh. A fixed effect is left at 0."""
        return self.distribution.draw(self.sharing_u(rows), generator)
