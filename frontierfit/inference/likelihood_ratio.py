"""Likelihood-ratio tests, each with the distribution that holds under its null."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.estimation.chart import LEAST_U
from frontierfit.estimation.estimate import Estimate, Estimator
from frontierfit.inference import parallel
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.nesting import Restriction, require_same_rows, restriction
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array
from frontierfit.results.estimates import Estimates, choice
from frontierfit.results.simulation import simulate

_METHODS = ("auto", "asymptotic", "bootstrap")


def _require_true_likelihoods(*results: Estimates) -> None:
    for each in results:
        if not isinstance(each, Estimates):
            raise FrontierError(f"A test takes results of fit or fit_system, not {each!r}.")
        each.estimate.model.distribution.require_density("likelihood to test")


@quiet
def lrtest(
    small: Estimates,
    large: Estimates | None = None,
    *,
    method: str = "auto",
    replications: int = 199,
    seed: int | None = 0,
    n_jobs: int | None = None,
) -> HypothesisTest:
    """Test a model against a larger one that nests it. Given one model, test for inefficiency.

    The null distribution is the chi-square for ordinary restrictions, and an even mixture of two
    where one parameter is restricted to its bound. Otherwise it comes from a parametric bootstrap:
    for several bounds, for a limit at infinity, for a shape of u, and for a parameter that is not
    identified under the null, such as theta when sigma_u = 0.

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
    choice("method", method, _METHODS)
    _require_true_likelihoods(small, small if large is None else large)
    inner, outer = (
        (without_inefficiency(small.estimate), small.estimate)
        if large is None
        else (small.estimate, large.estimate)
    )
    require_same_rows(inner, outer)
    found = _no_inefficiency(outer) if large is None else restriction(inner, outer)
    if (
        large is not None
        and _has_no_inefficiency(inner)
        and not _has_no_inefficiency(outer, fixed_only=True)
    ):
        idle = _no_inefficiency(outer)
        restricts_u = "sigma_u" in inner.chart.fixed
        found = Restriction(
            found.df, found.on_bound + idle.on_bound * restricts_u, found.irregular + idle.irregular
        )
    statistic = _ratio(inner, outer)
    name = "Likelihood-ratio test" + (" of no inefficiency" if large is None else "")
    note = ""
    if outer.design.weights is not None or outer.design.cluster is not None:
        note = "A likelihood ratio ignores clusters and sampling weights: see wald."
    if outer.best.llf < inner.best.llf - 0.01:
        note = (
            f"The larger model's estimate is {inner.best.llf - outer.best.llf:.2f} below the "
            "smaller's, because it is higher only towards a degenerate limit. This test says "
            f"nothing in favour of the smaller: see the larger's maxima. {note}"
        ).strip()
    if method == "bootstrap" or (method == "auto" and (found.irregular or len(found.on_bound) > 1)):
        draws = np.array(
            parallel.run(
                partial(_replicate, inner, outer),
                parallel.seeds(seed, replications),
                n_jobs,
                "lrtest",
            )
        )
        done = draws[np.isfinite(draws)]
        pvalue = (1 + np.count_nonzero(done >= statistic - 1e-6)) / (1 + len(done))
        distribution = (
            f"parametric bootstrap, {len(done)} replications, {replications - len(done)} failed"
        )
        return HypothesisTest(name, statistic, float(pvalue), distribution, found.df, note)
    pvalue, distribution = special.chdtrc(found.df, statistic), f"chi-square({found.df})"
    if found.on_bound:
        fewer = special.chdtrc(found.df - 1, statistic) if found.df > 1 else float(statistic < 1e-6)
        pvalue, distribution = (
            (pvalue + fewer) / 2,
            f"chi-bar: even mixture of chi-square({found.df - 1}) and {distribution}",
        )
    return HypothesisTest(name, statistic, float(pvalue), distribution, found.df, note)


def _ratio(inner: Estimate, outer: Estimate) -> float:
    # The larger model can fall below only if its climb from the smaller ran to a degenerate limit.
    return max(2 * float(outer.best.llf - inner.best.llf), 0.0)


def _has_no_inefficiency(estimate: Estimate, fixed_only: bool = False) -> bool:
    fixed = estimate.chart.fixed.get("sigma_u", np.inf) < 10 * LEAST_U * estimate.model.unit
    return fixed or (not fixed_only and estimate.best.no_inefficiency)


def _no_inefficiency(estimate: Estimate) -> Restriction:
    """sigma_u = 0 is one bound, and leaves whatever else describes u unidentified."""
    chart, distribution = estimate.chart, estimate.model.distribution
    names = np.array(chart.names)[
        chart.mask("sigma_u", "scaling", "time", *distribution.shapes, *distribution.dependence)
    ]
    idle = [name for name in names.tolist() if name != "sigma_u"]
    # Skewed noise can stand in for a little inefficiency, which the mixture does not allow for.
    return Restriction(1 + len(idle), ["sigma_u"], idle + list(distribution.noise.shapes))


def without_inefficiency(estimate: Estimate) -> Estimate:
    """The same model with u = 0."""
    estimator, design, distribution = (
        estimate.estimator,
        estimate.design,
        estimate.model.distribution,
    )
    of_u = {"sigma_u", *distribution.shapes, *distribution.dependence}
    sources = {estimate.model.blocks[key].source for key in of_u}
    design = replace(
        design,
        scaling=None,
        determinants={
            name: each for name, each in design.determinants.items() if name not in sources
        },
    )
    gone = {
        name
        for key, block in estimate.model.blocks.items()
        if key in of_u | {"scaling", "time"}
        for name in block.names
    }
    fixed = {name: value for name, value in estimate.chart.fixed.items() if name not in gone} | {
        "sigma_u": 0.0
    }
    choices = replace(estimator.choices, distribution=distribution.independent(), time_effect=None)
    return Estimator(choices, fixed)(design)


def exogeneity_test(estimate: Estimate, **options: Any) -> HypothesisTest:
    """Test that the equations' errors are independent of both u and v."""
    distribution, model = estimate.model.distribution, estimate.model
    if not estimate.design.equations or not (
        distribution.dependence or distribution.correlated_noise
    ):
        raise FrontierError(
            "A test of exogeneity needs a system with equations=, and a copula or correlated noise."
        )
    exogenous = replace(distribution.independent(), correlated_noise=False)
    keys = distribution.parameters.keys() - exogenous.parameters.keys()
    gone, sources = (
        {name for key in keys for name in model.blocks[key].names},
        {model.blocks[key].source for key in keys},
    )
    design = replace(
        estimate.design,
        determinants={
            name: each for name, each in estimate.design.determinants.items() if name not in sources
        },
    )
    fixed = {name: value for name, value in estimate.chart.fixed.items() if name not in gone}
    inner = Estimator(
        replace(estimate.estimator.choices, distribution=exogenous),
        fixed,
        None,
        estimate.estimator.integration,
    )(design)
    return replace(
        lrtest(Estimates(inner), Estimates(estimate), **options),
        name="Likelihood-ratio test of exogeneity",
    )


def _replicate(inner: Estimate, outer: Estimate, seed: np.random.SeedSequence) -> float:
    sample = simulate(inner, np.random.default_rng(seed))
    design = replace(outer.design, response=sample.response)
    if len(inner.model.distribution.error_terms) > 1:
        values = design.frontier.values.copy()
        for column, name in enumerate(design.frontier.names):
            if name in sample.frontier.names:
                values[:, column] = sample.frontier.values[:, sample.frontier.names.index(name)]
        equations = tuple(
            replace(own, response=new.response)
            for own, new in zip(design.equations, sample.equations, strict=True)
        )
        design = replace(
            design, frontier=replace(design.frontier, values=values), equations=equations
        )
    try:
        return _ratio(inner.estimator(sample, True), outer.estimator(design, True))
    except FrontierError:
        return np.nan


@quiet
def vuong(first: Estimates, second: Estimates) -> HypothesisTest:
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
    _require_true_likelihoods(first, second)
    one, other = first.estimate, second.estimate
    require_same_rows(one, other)
    if not np.array_equal(one.model.starts, other.model.starts):  # type: ignore[arg-type]
        raise FrontierError("Vuong's test needs both models to have the same panel=.")
    for pair in ((one, other), (other, one)):
        try:
            restriction(*pair)
        except FrontierError:
            continue
        raise FrontierError(
            "These models are nested, so Vuong's statistic is not normal. Use lrtest."
        )
    weights: Array = 1.0 if one.model.weights is None else one.model.weights
    gaps = weights * (one.unit_logs - other.unit_logs)
    spread = np.sqrt(len(gaps)) * gaps.std()
    # Two fits that coincide, as when both find no inefficiency, give no evidence either way.
    statistic = (
        0.0 if spread < 1e-3 else _shrunk(gaps.sum(), first.nparams - second.nparams) / spread
    )
    return HypothesisTest(
        "Vuong's test",
        float(statistic),
        float(2 * special.ndtr(-abs(statistic))),
        "standard normal",
    )


def _shrunk(gap: float, extra: int) -> float:
    """The correction may cancel a model's lead, but is no evidence for the other model."""
    corrected = gap - extra
    return float(np.clip(corrected, min(gap, 0), max(gap, 0)))
