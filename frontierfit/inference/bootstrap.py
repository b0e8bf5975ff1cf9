"""The bootstrap. Every replication searches again for the highest maximum."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.analysis import scores
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import (
    ConvergenceError,
    DataError,
    FrontierError,
    checks_its_arguments,
    choice,
)
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.search import search
from frontierfit.inference import parallel
from frontierfit.models.model import Query
from frontierfit.parameters import Array
from frontierfit.progress import watched

METHODS = ("parametric", "rows", "firms", "clusters")
#: Intervals for efficiency mix the posteriors of this many replications at most.
_MIXED = 200


@dataclass(frozen=True, repr=False)
class Bootstrap:
    """The replications of a bootstrap.

    Attributes
    ----------
    draws
        The parameters of each replication, NaN where it failed.
    status
        Each replication's "interior", "boundary" or "failed".
    failures
        How often each error occurred.
    """

    estimate: Estimate
    method: str
    draws: pd.DataFrame
    status: pd.Series
    failures: dict[str, int]

    @property
    def failed(self) -> int:
        """The number of replications without an estimate. They are left out of every figure."""
        return int((self.status == "failed").sum())

    @property
    def boundary(self) -> int:
        """The number of replications that ended on a boundary. They count like any other."""
        return int((self.status == "boundary").sum())

    @property
    def std_errors(self) -> pd.Series:
        """The standard deviation of the draws."""
        return self.draws.std()

    @checks_its_arguments
    def conf_int(self, level: float | None = None, *, alpha: float | None = None) -> pd.DataFrame:
        """Percentile intervals that cover `level`, by default 0.95, or 1 - `alpha`."""
        return self.draws.quantile(interval_levels(level, alpha)).T.set_axis(
            ["lower", "upper"], axis=1
        )

    @watched
    def efficiency(self, data: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The fit's scores, with intervals that carry the spread of the replications."""
        fits = self.draws.dropna().to_numpy()[:_MIXED]
        model, query = self.estimate.model, Query(interval_levels(level), mode=True)
        model = model if data is None else model.for_new_data(data)
        table = scores.efficiency(model, self.estimate.params, query, fits)
        return table.drop(columns="te_posterior")

    def __repr__(self) -> str:
        columns = {"estimate": self.estimate.params, "std_error": self.std_errors}
        table = pd.DataFrame(columns).join(self.conf_int())
        head = f"Bootstrap ({self.method}): {len(self.draws)} replications, "
        head += f"{self.boundary} on a boundary, {self.failed} failed"
        reasons = [f"{count} failed: {reason}" for reason, count in self.failures.items()]
        return "\n".join([head, table.to_string(float_format="{:.5g}".format), *reasons])


def _default_method(estimate: Estimate) -> str:
    sample = estimate.model.sample
    if sample.clusters is not None:
        return "clusters"
    resampling = "firms" if sample.is_panel else "rows"
    if estimate.robust or estimate.model.lacks("whole samples"):
        return resampling
    try:
        estimate.model.simulate(estimate.params, np.random.default_rng(0))
    except FrontierError:
        return resampling
    return "parametric"


def _blocks(estimate: Estimate, method: str) -> list[Array] | None:
    """The units of each cluster, if clusters are what is resampled."""
    sample = estimate.model.sample
    if method == "parametric":
        estimate.model.require("whole samples")
    if method == "rows" and sample.is_panel:
        raise FrontierError("A panel's rows are not independent. Resample with method='firms'.")
    if method == "firms" and not sample.is_panel:
        raise FrontierError("method='firms' needs a fit with panel=.")
    if sample.clusters is None:
        if method == "clusters":
            raise FrontierError("method='clusters' needs a fit with cluster=.")
        return None
    sizes = np.bincount(sample.clusters)
    if method != "clusters" and sizes.max() > 1:
        raise FrontierError(
            f"method={method!r} would ignore the fit's clusters. Use method='clusters', or fit "
            "without cluster=."
        )
    return np.split(np.argsort(sample.clusters, kind="stable"), np.cumsum(sizes)[:-1])


def _replicate(
    estimate: Estimate,
    method: str,
    blocks: list[Array] | None,
    thorough: bool,
    seed: np.random.SeedSequence,
) -> tuple[Array | None, str]:
    model, generator = estimate.model, np.random.default_rng(seed)
    try:
        if method == "parametric":
            drawn = model.simulate(estimate.params, generator)
        else:
            count = len(blocks) if blocks else model.sample.groups.units
            units = generator.integers(count, size=count)
            drawn = model.resample(np.concatenate([blocks[i] for i in units]) if blocks else units)
        plan = model.adopt(drawn).plan()
        best = search(plan if thorough else plan.resuming(estimate.maxima), thorough=False)[0]
    except (ConvergenceError, DataError) as error:
        return None, str(error)
    params = model.relabel(best.params, estimate.params)
    return params, "interior" if best.kind == "interior" else "boundary"


def bootstrap(
    estimate: Estimate,
    replications: int,
    method: str | None,
    seed: int | None,
    n_jobs: int | None,
    thorough: bool,
) -> Bootstrap:
    method = choice("method", method or _default_method(estimate), METHODS)
    task = partial(_replicate, estimate, method, _blocks(estimate, method), thorough)
    outcomes = parallel.run(task, parallel.seeds(seed, replications), n_jobs, "bootstrap")
    failures = Counter(text for params, text in outcomes if params is None)
    if failures.total() > replications - 2:
        raise ConvergenceError(f"The replications failed. {failures.most_common(1)[0][0]}")
    draws = [np.nan * estimate.params if params is None else params for params, _ in outcomes]
    status = ["failed" if params is None else text for params, text in outcomes]
    table = pd.DataFrame(draws, columns=estimate.model.parameters.names)
    return Bootstrap(estimate, method, table, pd.Series(status, name="status"), dict(failures))
