"""The parameters' posterior, and the scores and ranks that are averaged over it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.analysis import scores
from frontierfit.analysis.ranking import ranking
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import checks_its_arguments
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.sampling import Draws
from frontierfit.models.model import Query
from frontierfit.numerics.random import generator_for
from frontierfit.progress import watched

#: Scores are mixed over this many draws at most.
_MIXED = 1000


@dataclass(frozen=True, repr=False)
class Posterior:
    """Draws from the posterior of a fit's parameters."""

    estimate: Estimate
    _sample: Draws
    _seed: int | None

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each draw, and a column for each of `params`."""
        return pd.DataFrame(
            self._sample.params, columns=self.estimate.model.parameters.names, copy=True
        )

    @property
    def effective_sample_size(self) -> float:
        """How many independent draws these are worth."""
        return self._sample.effective_size

    @property
    def converged(self) -> bool:
        """Whether the sampler passed its own check. It warns if not."""
        return self._sample.converged

    @property
    def method(self) -> str:
        """The sampler that served."""
        return self._sample.method

    @checks_its_arguments
    def conf_int(self, level: float | None = None, *, alpha: float | None = None) -> pd.DataFrame:
        """Central intervals that hold `level` of the posterior: by default 0.95, or 1 - `alpha`."""
        table = self.draws.quantile(interval_levels(level, alpha)).T
        table.loc[self.estimate.settled] = np.nan
        return table.set_axis(["lower", "upper"], axis=1)

    @watched
    def efficiency(self, data: Any = None, level: float = 0.95) -> pd.DataFrame:
        """As `Result.efficiency`, with `te_posterior` and the intervals from these draws."""
        model = self.estimate.model if data is None else self.estimate.model.for_new_data(data)
        query = Query(interval_levels(level), mode=True)
        return scores.efficiency(model, self.estimate.params, query, self._sample.params[:_MIXED])

    @watched
    def ranking(self, level: float = 0.95) -> pd.DataFrame:
        """As `Result.ranking`, from these draws."""
        levels, generator = interval_levels(level), generator_for(self._seed)
        return ranking(self.estimate, self._sample.params, levels, generator)

    def __repr__(self) -> str:
        columns = {
            "estimate": self.estimate.params,
            "mean": self.draws.mean(),
            "sd": self.draws.std(),
        }
        head = f"Posterior ({self.method}): {len(self.draws)} draws, effective sample size "
        head += f"{self.effective_sample_size:.0f}" + ("" if self.converged else ", not converged")
        table = pd.DataFrame(columns).join(self.conf_int())
        return f"{head}\n{table.to_string(float_format='{:.5g}'.format)}"
