"""The test that the groups share one technology."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, special

from frontierfit.errors import FrontierError
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.likelihood_ratio import lrtest
from frontierfit.options import Job
from frontierfit.result import Result


def one_technology(
    results: Sequence[Result], pooled: Job | None, units: int, **options: Any
) -> HypothesisTest:
    """`pooled` fits all the rows as one group, if it can. They hold so many independent `units`."""
    if pooled and results[0] is results[1]:
        return replace(
            lrtest(pooled(), results[0], **options), name="Likelihood-ratio test of one class"
        )
    if options:
        raise FrontierError("The test takes options only where the groups are latent classes.")
    samples = [each.estimate.model.sample for each in results]
    adds_up = sum(each.groups.units for each in samples) == units and samples[0].weights is None
    if pooled is None or not adds_up or results[0].estimate.robust:
        return _wald(results)
    one = pooled()
    statistic = max(2 * (sum(each.llf for each in results) - one.llf), 0.0)
    df = sum(each.nparams for each in results) - one.nparams
    return _chi_square("Likelihood-ratio test of one technology", statistic, df)


def _wald(results: Sequence[Result]) -> HypothesisTest:
    """Of the frontiers' coefficients, whose estimates are taken to be independent."""
    roots = [
        each.estimate.covariance.root[each.params.index.isin(each.coef.index)] for each in results
    ]
    count = len(results) - 1
    contrasts = np.kron(np.c_[-np.ones(count), np.eye(count)], np.eye(len(roots[0])))
    root, gaps = (
        contrasts @ linalg.block_diag(*roots),
        contrasts @ np.concatenate([e.coef for e in results]),
    )
    sizes = np.linalg.norm(root, axis=1)
    used = sizes > 0
    z, _, df, _ = np.linalg.lstsq(
        root[used] / sizes[used, None], gaps[used] / sizes[used], rcond=1e-7
    )
    return _chi_square("Wald test of one frontier", float(z @ z), int(df))


def _chi_square(name: str, statistic: float, df: int) -> HypothesisTest:
    return HypothesisTest(
        name, statistic, float(special.chdtrc(df, statistic)), f"chi-square({df})", df
    )
