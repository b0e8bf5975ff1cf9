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


def one_technology(results: Sequence[Result], pooled: Job | None, **options: Any) -> HypothesisTest:
    """`pooled` fits all the rows as one group, if it can."""
    if pooled and results[0] is results[1]:
        return replace(
            lrtest(pooled(), results[0], **options), name="Likelihood-ratio test of one class"
        )
    if options:
        raise FrontierError("The test takes options only where the groups are latent classes.")
    samples = [each.estimate.model.scored for each in results]
    if pooled is None or samples[0].weights is not None or results[0].estimate.robust:
        return _wald(results)
    if sum(sample.groups.units for sample in samples) != pooled.model.scored.groups.units:
        return _wald(results)  # some firms change groups
    one = pooled()
    statistic = max(2 * (sum(each.llf for each in results) - one.llf), 0.0)
    df = sum(each.nparams for each in results) - one.nparams
    return _chi_square("Likelihood-ratio test of one technology", statistic, df)


def _wald(results: Sequence[Result]) -> HypothesisTest:
    """Of the frontiers' coefficients, whose estimates are taken to be independent."""
    # A dummy that is redundant in one group cannot be compared.
    names = [name for name in results[0].coef.index if all(name in r.coef for r in results)]
    places = [result.params.index.get_indexer(names) for result in results]
    roots = [
        result.estimate.covariance.root[own] for result, own in zip(results, places, strict=True)
    ]
    count = len(results) - 1
    contrasts = np.kron(np.c_[-np.ones(count), np.eye(count)], np.eye(len(roots[0])))
    root = contrasts @ linalg.block_diag(*roots)
    gaps = contrasts @ np.concatenate([result.coef[names] for result in results])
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
