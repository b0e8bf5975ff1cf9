"""The bootstrap. Every replication repeats the whole search."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.design import Design
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import ConvergenceError, FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.inference import parallel
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array
from frontierfit.results.analysis import Analysis
from frontierfit.results.estimates import choice
from frontierfit.results.simulation import simulate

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

    result: Analysis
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

    def conf_int(self, level: float = 0.95) -> pd.DataFrame:
        """Percentile intervals."""
        return self.draws.quantile(interval_levels(level)).T.set_axis(["lower", "upper"], axis=1)

    @quiet
    def efficiency(self, data: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The fit's scores, with intervals that carry the spread of the replications."""
        fits = self.draws.dropna().to_numpy()[:_MIXED]
        return self.result.scores_under(
            (list(fits), np.full(len(fits), 1 / len(fits))), data, level
        )

    def __repr__(self) -> str:
        table = pd.concat(
            {"estimate": self.result.params, "std_error": self.std_errors}, axis=1
        ).join(self.conf_int())
        head = f"Bootstrap ({self.method}): {len(self.draws)} replications, "
        head += f"{self.boundary} on a boundary, {self.failed} failed"
        reasons = [f"{count} failed: {reason}" for reason, count in self.failures.items()]
        return "\n".join([head, table.to_string(float_format="{:.5g}".format), *reasons])


def _groups(design: Design, method: str) -> list[Array] | None:
    """The rows of each firm or cluster."""
    if method == "rows" and design.panel is not None:
        raise FrontierError("A panel's rows are not independent. Resample with method='firms'.")
    if method in ("parametric", "rows"):
        return None
    firms = None if design.panel is None else design.panel.firm
    codes = design.cluster if method == "clusters" else firms
    if codes is None:
        raise FrontierError(
            f"method={method!r} needs a fit with {'cluster' if method == 'clusters' else 'panel'}=."
        )
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _replicate(
    estimate: Estimate, method: str, groups: list[Array] | None, seed: np.random.SeedSequence
) -> tuple[Any, str]:
    generator, design = np.random.default_rng(seed), estimate.design
    if method == "parametric":
        design = simulate(estimate, generator)
    elif groups is None:
        design = design.take(generator.integers(len(design.response), size=len(design.response)))
    else:
        design = design.take(
            np.concatenate(
                [groups[each] for each in generator.integers(len(groups), size=len(groups))]
            )
        )
    try:
        best = estimate.estimator(design, estimate_only=True).best
    except FrontierError as error:
        return None, str(error)
    return best.vector, "boundary" if best.sides or best.degenerate else "interior"


def bootstrap(
    result: Analysis, replications: int, method: str | None, seed: int | None, n_jobs: int | None
) -> Bootstrap:
    estimate = result.estimate
    if method is None:
        by_default = "firms" if estimate.design.panel else "rows"
        robust = result.vcov == "robust" or not estimate.model.distribution.structure.proper
        method = (
            "clusters"
            if estimate.design.cluster is not None
            else by_default
            if robust
            else "parametric"
        )
    task = partial(
        _replicate, estimate, method, _groups(estimate.design, choice("method", method, METHODS))
    )
    outcomes = parallel.run(task, parallel.seeds(seed, replications), n_jobs, "bootstrap")
    failures = Counter(text for params, text in outcomes if params is None)
    if failures.total() > replications - 2:
        raise ConvergenceError(f"The replications failed. {failures.most_common(1)[0][0]}")
    draws = [np.nan * estimate.params if params is None else params for params, _ in outcomes]
    status = pd.Series(
        ["failed" if params is None else text for params, text in outcomes], name="status"
    )
    return Bootstrap(
        result, method, pd.DataFrame(draws, columns=estimate.model.names), status, dict(failures)
    )
