"""Vuong's test of two models that are not nested."""

from contextlib import suppress

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.inference.fitted import Fitted, same_units
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.likelihood_ratio import restriction, testable
from frontierfit.models.model import NotNested
from frontierfit.numerics.quadrature import FINE
from frontierfit.numerics.special import quiet


@quiet
def vuong(first: Fitted, second: Fitted) -> HypothesisTest:
    """Vuong's (1989) test that two models that are not nested are equally near the truth.

    A positive statistic favours `first`. It carries Akaike's correction for the number of
    parameters, and the p-value is two-sided.

    Examples
    --------
    >>> import frontierfit as ff
    >>> fits = [ff.fit(f"log_y ~ {x}", ff.datasets.farms()) for x in ("log_x1", "log_x2")]
    >>> ff.vuong(*fits).distribution
    'standard normal'
    """
    one, other = testable(first, second)
    with suppress(NotNested):
        restriction(*sorted((one, other), key=lambda each: each.nparams))
        raise FrontierError(
            "These models are nested, so Vuong's statistic is not normal. Use lrtest."
        )
    if not same_units(one.model, other.model):
        raise FrontierError("Vuong's test needs both models to have the same panel=. Use compare.")
    left, right = (np.asarray(each.model.sample.clusters) for each in (one, other))
    if not np.array_equal(left, right):
        raise FrontierError("Fit both models with the same cluster=.")
    sample, robust = one.model.sample, one.robust or other.robust
    logs = [each.model.loglikeobs(each.best.coefficients, FINE) for each in (one, other)]
    gaps = logs[0] - logs[1]
    centred = (gaps - np.average(gaps, weights=sample.weights))[None]
    spread, plain = (
        np.linalg.norm(sample.variance_root(centred, each)) for each in (robust, False)
    )
    # Two fits that coincide, as when both find no inefficiency, give no evidence either way.
    statistic = 0.0
    if plain > 1e-3:
        # A parameter gains 1 by chance, times the design effect. The correction for that may cancel
        # a model's lead, but is no evidence for the other model.
        lead = gaps.sum() if sample.weights is None else gaps @ sample.weights
        corrected = lead - (one.nparams - other.nparams) * (spread / plain) ** 2
        statistic = float(np.clip(corrected, min(lead, 0), max(lead, 0)) / spread)
    pvalue = float(2 * special.ndtr(-abs(statistic)))
    return HypothesisTest("Vuong's test", statistic, pvalue, "standard normal")
