"""Likelihood-ratio tests, each with the distribution that holds under its null."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError, checks_its_arguments, choice
from frontierfit.estimation.covariance import whitened_scores
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.search import search
from frontierfit.inference import parallel
from frontierfit.inference.fitted import Fitted, require_same_rows, same_units
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.models.constraints import held, settles
from frontierfit.models.likelihood import Feature
from frontierfit.models.model import Model, NotNested, Restriction
from frontierfit.numerics.region import row_and_null_space
from frontierfit.progress import watched

_METHODS = ("auto", "asymptotic", "bootstrap")
#: A constraint whose slack is within this of 0 is just met.
_MET = 1e-6


def testable(*results: Fitted) -> list[Estimate]:
    """The estimates of results that are true likelihoods of the same rows."""
    for each in results:
        if not isinstance(each, Fitted):
            raise FrontierError(f"A test takes results of fit or fit_system, not {each!r}.")
        each.estimate.model.require("likelihood to test")
        require_same_rows(results[0].estimate.model, each.estimate.model)
    return [each.estimate for each in results]


def restriction(small: Estimate, large: Estimate) -> Restriction:
    """The small model's inequalities count as far as they bind: given which, it is a chi-square."""
    found = large.model.restriction_to(small.model)
    own, names = small.best.plan.constraints, small.model.parameters.names
    labels, equalities = {each.label for each in own}, [each for each in own if each.equal]
    for each in large.best.plan.constraints:
        slack = (each.on(names) @ small.params - each.floors).min(initial=np.inf)
        is_met = slack > -_MET and (slack < _MET or not each.equal)
        is_implied = is_met and settles([*equalities, *held(small.model.fixed)], each, names)
        if each.label not in labels and not is_implied:
            raise NotNested(f"only the larger has the constraint {each.label}")
        if not each.equal and (slack < _MET or large.best.constraints["binding"][each.label]):
            found.irregular.append(each.label)
    if found.irregular:
        found.df += _equalities(small) - _equalities(large)
    else:
        found.df += (len(small.best.x) - small.nparams) - (len(large.best.x) - large.nparams)
    extra = labels - {each.label for each in large.best.plan.constraints}
    if found.df < (0 if any(each.label in extra and not each.equal for each in own) else 1):
        raise NotNested("neither has fewer parameters")
    return found


def _size(estimate: Estimate) -> tuple[int, int]:
    return len(estimate.best.x) - _equalities(estimate), -len(estimate.best.plan.constraints)


def _equalities(estimate: Estimate) -> int:
    """The coordinates that a model's equality constraints take away."""
    region = estimate.best.plan.region
    if region is None:
        return 0
    return row_and_null_space(region.part(region.equal).normals(estimate.best.x))[0].shape[1]


@checks_its_arguments
@watched
def lrtest(
    small: Fitted,
    large: Fitted | None = None,
    *,
    method: str = "auto",
    replications: int = 199,
    seed: int | None = 0,
    n_jobs: int | None = None,
) -> HypothesisTest:
    """Test two nested models, in either order. Given one model, test for inefficiency.

    The null distribution is the chi-square for ordinary restrictions, and an even mixture of two
    where one parameter is restricted to its bound. Otherwise it comes from a parametric bootstrap:
    for several bounds, for an inequality that binds in the larger model, for a limit at infinity,
    for a shape of u, and for a parameter that is not identified under the null, such as theta when
    sigma_u = 0, or a further class. With clusters or sampling weights it is scaled by their design
    effect (Rao and Scott 1984).

    Parameters
    ----------
    method
        "asymptotic" or "bootstrap" overrides that choice.
    replications, seed, n_jobs
        For the bootstrap.

    Examples
    --------
    >>> import frontierfit as ff
    >>> farms = ff.datasets.farms()
    >>> small, large = ff.fit("log_y ~ log_x1", farms), ff.fit("log_y ~ log_x1 + log_x2", farms)
    >>> ff.lrtest(small, large).distribution
    'chi-square(1)'
    """
    options: dict[str, Any] = {
        "method": method,
        "replications": replications,
        "seed": seed,
        "n_jobs": n_jobs,
    }
    if large is None:
        return lrtest_without(testable(small)[0], "no inefficiency", ("inefficiency",), **options)
    inner, outer = sorted(testable(small, large), key=_size)
    try:
        found = restriction(inner, outer)
    except NotNested as reason:
        other = "vuong" if same_units(inner.model, outer.model) else "compare"
        raise FrontierError(f"The models are not nested: {reason}. Use {other}.") from None
    if inner.diagnosis.no_inefficiency:  # what describes u is then unidentified under the null
        found.irregular += outer.model.restriction_to(
            outer.model.restrict("inefficiency")
        ).irregular
    return _test(inner, outer, found, **options)


def lrtest_without(
    estimate: Estimate, hypothesis: str, features: tuple[Feature, ...], **options: Any
) -> HypothesisTest:
    """Test a model against the same model without these features."""
    estimate.model.require("likelihood to test")
    inner = Estimate.of(estimate.model.restrict(*features))
    try:
        found = _test(inner, estimate, restriction(inner, estimate), **options)
    except NotNested as reason:
        raise FrontierError(
            f"With these fixed= there is no test of {hypothesis}: {reason}."
        ) from None
    return replace(found, name=f"{found.name} of {hypothesis}")


def _test(
    inner: Estimate,
    outer: Estimate,
    found: Restriction,
    method: str = "auto",
    replications: int = 199,
    seed: int | None = 0,
    n_jobs: int | None = None,
) -> HypothesisTest:
    choice("method", method, _METHODS)
    statistic, note = max(2 * (outer.llf - inner.llf), 0.0), ""
    irregular = bool(found.irregular) or len(found.on_bound) > 1
    drawn = method == "bootstrap" or (method == "auto" and irregular)
    scale = _design_effect(inner, outer, drawn)
    if drawn:
        task = partial(_replicate, inner, outer.model)
        draws = np.array(parallel.run(task, parallel.seeds(seed, replications), n_jobs, "lrtest"))
        done = draws[np.isfinite(draws)]
        pvalue = (1 + np.count_nonzero(done >= statistic / scale - 1e-6)) / (1 + len(done))
        null = f"parametric bootstrap, {len(done)} replications, {replications - len(done)} failed"
    else:
        pvalue = special.chdtrc(found.df, statistic / scale) if found.df else np.float64(1)
        null = f"chi-square({found.df})"
    if found.on_bound and not drawn:
        fewer = (
            special.chdtrc(found.df - 1, statistic / scale) if found.df > 1 else statistic < 1e-6
        )
        pvalue = (pvalue + fewer) / 2
        null = f"chi-bar: even mixture of chi-square({found.df - 1}) and {null}"
    if scale != 1:
        null += f", times a design effect of {scale:.3g}"
    if outer.model.sample.weights is not None and not outer.robust:
        note = "The weights count as frequencies. For sampling weights, fit with vcov='robust'."
    if outer.llf < inner.llf - 0.01:
        note = (
            f"The larger model's estimate is {inner.llf - outer.llf:.2f} below the smaller's, "
            "because it is higher only at a degenerate limit. This test says nothing in favour of "
            "the smaller: see the larger's maxima."
        )
    return HypothesisTest("Likelihood-ratio test", statistic, float(pvalue), null, found.df, note)


def _design_effect(inner: Estimate, outer: Estimate, drawn: bool) -> float:
    """The mean inflation of the scores' variance, in the directions that the null rules out.

    A bootstrap's draws carry the weights' part of it already.
    """
    sample = outer.model.sample
    if not (inner.has_design_effect or outer.has_design_effect):
        return 1.0
    if not same_units(inner.model, outer.model) or (
        inner.has_design_effect > outer.has_design_effect
    ):
        raise FrontierError("Fit both models with the same cluster=, vcov= and panel=.")
    scores, kept = whitened_scores(outer.best), whitened_scores(inner.best)
    if len(kept) < len(scores):
        # Under the null, the small model's scores are combinations of the large one's.
        large, small = (sample.variance_root(each, robust=False).T for each in (scores, kept))
        directions = np.linalg.lstsq(large, small)[0]
        scores = np.linalg.svd(directions)[0][:, len(kept) :].T @ scores
    variance = np.sum(sample.variance_root(scores, robust=True) ** 2)
    if not drawn:
        return float(variance / len(scores))
    return float(
        variance / np.sum((scores * (1 if sample.weights is None else sample.weights)) ** 2)
    )


def _replicate(inner: Estimate, outer: Model, seed: np.random.SeedSequence) -> float:
    small = inner.model.simulate(inner.params, np.random.default_rng(seed))
    small = inner.model.adopt(small)
    large = outer.observing(small)
    try:
        low, high = (search(each.plan(), thorough=False)[0].llf for each in (small, large))
    except FrontierError:
        return np.nan
    return max(2 * (high - low), 0.0)
