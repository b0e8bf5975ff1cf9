"""The bootstrap of both steps. Given the regressors, the second is a function of the first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import ConvergenceError, FrontierError, checks_its_arguments
from frontierfit.inference import parallel
from frontierfit.meta.first_step import Group
from frontierfit.meta.groups import naming
from frontierfit.parameters import Array

#: The gap ratios that are kept, over all rows and replications.
_MOST_VALUES = 20_000_000
#: From each group's parameters to the figures that are reported, and to each row's gap ratio.
Replicate = Callable[[Mapping[Any, Array]], tuple[pd.Series, Array]]


@dataclass(frozen=True, repr=False)
class MetafrontierBootstrap:
    """The replications of both steps.

    Attributes
    ----------
    draws
        Any coefficients of the metafrontier and each group's mean scores, NaN where a fit failed.
    """

    draws: pd.DataFrame
    _estimates: pd.Series
    _ratio: pd.Series
    _ratios: Array

    @property
    def failed(self) -> int:
        """The number of replications in which a fit failed. They are left out of every figure."""
        return int(self.draws.isna().all(axis=1).sum())

    @property
    def std_errors(self) -> pd.Series:
        """The standard deviation of the draws."""
        return self.draws.std()

    @checks_its_arguments
    def conf_int(self, level: float = 0.95) -> pd.DataFrame:
        """Percentile intervals."""
        return self.draws.quantile(interval_levels(level)).T.set_axis(["lower", "upper"], axis=1)

    def efficiency(self, level: float = 0.95) -> pd.DataFrame:
        """Each row's `gap_ratio`, with `gap_ratio_lower` and `gap_ratio_upper`."""
        lower, upper = np.quantile(self._ratios, interval_levels(level), axis=0)
        ends = {"lower": np.minimum(lower, self._ratio), "upper": np.maximum(upper, self._ratio)}
        return self._ratio.to_frame().assign(**{f"gap_ratio_{k}": v for k, v in ends.items()})

    def __repr__(self) -> str:
        table = pd.DataFrame({"estimate": self._estimates, "std_error": self.std_errors})
        head = f"Bootstrap of both steps: {len(self.draws)} replications, {self.failed} failed"
        return f"{head}\n{table.join(self.conf_int()).to_string(float_format='{:.5g}'.format)}"


def bootstrap(
    groups: Mapping[Any, Group],
    replicate: Replicate,
    replications: int,
    seed: int | None,
    **options: Any,
) -> MetafrontierBootstrap:
    by_result, seeds = {}, parallel.seed_sequence(seed).generate_state(len(groups)).tolist()
    for (name, group), own in zip(groups.items(), seeds, strict=True):
        if group.result not in by_result:  # latent classes share one fit
            with naming(name):
                drawn = group.result.bootstrap(replications, seed=own, **options)
            by_result[group.result] = drawn.draws.to_numpy()
    estimates, ratio = replicate({k: each.result.estimate.params for k, each in groups.items()})
    kept = max(_MOST_VALUES // len(ratio), 20)

    def attempt(number: int) -> tuple[pd.Series, Array | None]:
        params = {name: by_result[each.result][number] for name, each in groups.items()}
        try:
            if not any(np.isnan(each).any() for each in params.values()):
                figures, ratios = replicate(params)
                return figures, ratios.astype(np.float32) if number < kept else None
        except FrontierError:
            pass
        return np.nan * estimates, None

    figures, ratios = zip(
        *parallel.run(attempt, range(replications), options["n_jobs"], "second step"), strict=True
    )
    if len(found := [each for each in ratios if each is not None]) < 2:
        raise ConvergenceError("The replications of the second step failed.")
    index = next(iter(groups.values())).result.estimate.model.scored.index
    by_row = pd.Series(ratio, index, name="gap_ratio")
    return MetafrontierBootstrap(pd.DataFrame(figures), estimates, by_row, np.array(found))
