"""Integer weights act as repeated rows, and rows repeated within their cluster add nothing."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from textbook import EQUATIONS, FORMULA, PANEL

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FIRMS = ff.datasets.panel(60, 4).eval("w = 1 + 2 * (distance > 0)")
CURVED, VARYING = FORMULA + " + I(log_x1^2)", {"determinants": {"sigma_u": "~ distance"}}


@cache
def weighted_and_repeated(panel):
    copies = [FIRMS[FIRMS["w"] > k].eval(f"firm = firm + {100 * k}") for k in range(3)]
    return [
        [
            ff.fit(CURVED, data, panel=panel, inefficiency=name, **VARYING, **options)
            for name in ("halfnormal", "exponential")
        ]
        for data, options in ((FIRMS, {"weights": "w"}), (pd.concat(copies), {}))
    ]


@pytest.mark.parametrize("panel", [None, PANEL])
@pytest.mark.parametrize(
    "figure",
    [
        lambda fits: fits[0].mean_efficiency,
        lambda fits: fits[0].maxima["mean_te"].iloc[0],
        lambda fits: fits[0].elasticities(average=True)[["estimate", "share_negative"]],
        lambda fits: fits[0].marginal_effects(average=True)["estimate"],
        lambda fits: fits[0].derived()["estimate"],
        lambda fits: fits[0].skewness(),
        lambda fits: ff.compare(fits)[["mean_te", "rank_corr"]],
    ],
)
def test_averages_are_weighted(figure, panel):
    weighted, repeated = weighted_and_repeated(panel)
    assert_allclose(figure(weighted), figure(repeated), atol=1e-6)


def test_weights_count_as_frequencies_with_a_mean_of_one():
    (weighted, repeated), root = weighted_and_repeated(None), np.sqrt(FIRMS["w"].mean())
    assert root * ff.vuong(*weighted).statistic == pytest.approx(ff.vuong(*repeated).statistic)
    errors = [each[0].skewness(std_errors=True)["std_error"] for each in (weighted, repeated)]
    assert_allclose(errors[0], root * errors[1], rtol=1e-4)
    with pytest.raises(ff.FrontierError, match="weights"):
        weighted[0].skewness_tests()


@cache
def once_and_thrice():
    data = ff.datasets.farms(200).assign(g=lambda frame: frame.index // 2)
    models = [(FORMULA, {}), (FORMULA + " + age", {}), (FORMULA, {"inefficiency": "exponential"})]
    return [
        [ff.fit(formula, frame, cluster="g", **options) for formula, options in models]
        for frame in (data, pd.concat([data] * 3, ignore_index=True))
    ]


@pytest.mark.parametrize(
    ("figure", "tolerance"),
    [
        (lambda fits: ff.vuong(fits[1], fits[2]).pvalue, 1e-5),
        (lambda fits: ff.lrtest(fits[0], fits[1]).pvalue, 1e-5),
        (lambda fits: ff.lrtest(fits[0]).pvalue, 1e-5),
        (lambda fits: fits[0].conf_int(method="profile"), 1e-3),
        (lambda fits: fits[0].skewness(std_errors=True), 1e-5),
        (lambda fits: fits[0].skewness_tests().loc["M3T"], 1e-5),
        (lambda fits: fits[0].skewness_tests().loc["D'Agostino", "statistic"], 0.05),
        (lambda fits: fits[0].efficiency(uncertainty=False).head(200), 1e-3),
        (lambda fits: fits[0].efficiency().head(200), 0.04),  # Monte Carlo error
        (lambda fits: fits[0].bootstrap(4).draws, 1e-5),
    ],
)
def test_rows_repeated_within_their_clusters_change_nothing(figure, tolerance):
    once, thrice = once_and_thrice()
    assert_allclose(figure(thrice), figure(once), rtol=tolerance, atol=1e-9)


def test_a_clustered_likelihood_ratio_agrees_with_the_wald_test():
    small, large, _ = once_and_thrice()[1]
    assert ff.lrtest(small, large).pvalue == pytest.approx(large.wald("age = 0").pvalue, abs=0.02)
    with pytest.raises(ff.FrontierError, match="ignore the fit's clusters"):
        large.bootstrap(2, method="rows")


def test_the_first_stage_is_clustered():
    data = ff.datasets.endogenous(120).assign(g=lambda frame: frame.index // 3)
    options = {"equations": EQUATIONS, "cluster": "g", "copula": "independence"}
    once, twice = (
        ff.fit_system("y ~ x1 + x2", d, **options) for d in (data, pd.concat([data] * 2))
    )
    z, x = (data[name] - data[name].mean() for name in ("z1", "x1"))
    slope = z @ x / (z @ z)
    sums = (z * (x - slope * z)).groupby(data["g"]).sum()
    expected = slope**2 / (sums @ sums * 40 / 39 / (z @ z) ** 2)
    for result in (once, twice):
        assert result.first_stage().loc["x1", ["f", "df2"]].tolist() == pytest.approx(
            [expected, 39]
        )
    tests = [each.exogeneity_test(method="asymptotic") for each in (once, twice)]
    assert tests[0].pvalue == pytest.approx(tests[1].pvalue, rel=0.02)
