import numpy as np
import pytest
import textbook
from scipy import stats
from textbook import FORMULA, PANEL, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FARMS = ff.datasets.farms(250).eval("k = exp(log_x1)").eval("l = exp(log_x2)")
FIRMS = ff.datasets.panel(40, 4)


@pytest.fixture(scope="module")
def result():
    return ff.fit(FORMULA, FARMS)


@pytest.mark.parametrize(
    ("text", "matrix", "values"),
    [
        ("log(k) + log(l) = 1", [[1, 1, 0]], [1]),
        ("log(k) = -1", [[1, 0, 0]], [-1]),
        ("log(k):log(l) = 0", [[0, 0, 1]], [0]),
        ("2*log(k) - log(l)/2 = 8.5e-1", [[2, -0.5, 0]], [0.85]),
        ("log(k) = log(l) = 0", [[1, 0, 0], [0, 1, 0]], [0, 0]),
        ("log(k) == -log(l) == log(k):log(l) == 1", np.eye(3), [1, -1, 1]),
        ("0.4 = log(k) = log(l), log(k):log(l)", np.eye(3), [0.4, 0.4, 0]),
        (["log(k) = log(l)", "log(k):log(l) = 0"], [[1, -1, 0], [0, 0, 1]], [0, 0]),
    ],
)
def test_wald(text, matrix, values):
    found, matrix = ff.fit("log_y ~ log(k) * log(l)", FARMS), np.array(matrix)
    gap = matrix @ found.params.to_numpy()[1:4] - values
    statistic = gap @ np.linalg.solve(matrix @ found.cov.to_numpy()[1:4, 1:4] @ matrix.T, gap)
    test = found.wald(text)
    assert test.statistic == pytest.approx(statistic)
    assert test.pvalue == pytest.approx(stats.chi2.sf(statistic, len(values)))


@pytest.mark.parametrize("text", ["log_x9 = 0", "log_x1 * log_x2 = 0", "log_x1=0, log_x1=1", ""])
def test_wald_refuses(text, result):
    with pytest.raises(ff.FrontierError):
        result.wald(text)


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ({"fixed": {"log_x1": 0.5, "log_x2": 0.3}}, {}, 2),
        ({"noise": "logistic"}, {"noise": "genlogistic"}, 1),
        ({}, {"determinants": {"sigma_u": "~ distance + log_x1"}}, 2),
        ({}, {"scaling": "~ distance"}, 1),
        ({"panel": PANEL}, {"panel": PANEL, "time_effect": "decay"}, 1),
        ({"panel": PANEL, "time_effect": "decay"}, {"panel": PANEL, "time_effect": "quadratic"}, 1),
    ],
)
def test_ordinary_restrictions_are_chi_square(small, large, df):
    small, large = ff.fit(FORMULA, FIRMS, **small), ff.fit(FORMULA, FIRMS, **large)
    test = ff.lrtest(small, large, replications=2)
    assert test.distribution == f"chi-square({df})"
    assert test.pvalue == pytest.approx(stats.chi2.sf(2 * (large.llf - small.llf), df))


def test_no_inefficiency_is_a_chi_bar(result):
    x = FARMS.assign(one=1)[["one", "log_x1", "log_x2"]]
    variance = np.linalg.lstsq(x, FARMS["log_y"])[1][0] / len(x)
    statistic = 2 * result.llf + len(x) * np.log(2 * np.pi * np.e * variance)
    for test in (
        ff.lrtest(result),
        ff.lrtest(ff.fit(FORMULA, FARMS, fixed={"sigma_u": 0}), result),
    ):
        assert test.statistic == pytest.approx(statistic, abs=1e-4)
        assert test.pvalue == pytest.approx(stats.chi2.sf(statistic, 1) / 2, rel=1e-3)
    assert ff.lrtest(ff.fit(FORMULA, FARMS, cost=True)).pvalue >= 0.5


def test_an_unidentified_theta_calls_for_the_bootstrap():
    farms = FARMS.eval("log_y = log_y - true_u")
    result, dependent = ff.fit(FORMULA, farms), ff.fit(FORMULA, farms, copula="fgm")
    efficient = ff.fit(FORMULA, farms, fixed={"sigma_u": 0})
    assert ff.lrtest(result, dependent).distribution == "chi-square(1)"
    # These farms are clearly inefficient, so no replication under the null comes near.
    for models in ([dependent], [efficient, dependent]):
        test = ff.lrtest(*models, replications=4)
        assert test.distribution == "parametric bootstrap, 4 replications, 0 failed"
        assert test.statistic == pytest.approx(2 * (dependent.llf - efficient.llf), abs=1e-4)
        assert test.pvalue == 1 / 5


@pytest.mark.parametrize("names", [("halfnormal", "truncnormal"), ("exponential", "gamma")])
def test_a_shape_of_u_calls_for_the_bootstrap(names):
    small, large = (ff.fit(FORMULA, FIRMS, inefficiency=name) for name in names)
    assert "bootstrap" in ff.lrtest(small, large, replications=2).distribution
    forced = ff.lrtest(small, large, method="asymptotic")
    assert forced.pvalue == pytest.approx(stats.chi2.sf(2 * (large.llf - small.llf), 1))


def test_the_bootstrap_agrees_with_the_chi_square(result):
    large = ff.fit(FORMULA + " + age", FARMS)
    drawn = ff.lrtest(result, large, method="bootstrap", replications=199)
    assert drawn.pvalue == pytest.approx(ff.lrtest(result, large).pvalue, abs=0.1)


def test_a_systems_copulas_are_tested_together():
    small, large = (
        ff.fit_system(SYSTEM, ff.datasets.plants(150), prices=PRICES, copula=copula)
        for copula in ("independence", "aps2b")
    )
    assert ff.lrtest(small, large).pvalue == pytest.approx(np.exp(small.llf - large.llf))
    assert "0 failed" in ff.lrtest(small, large, method="bootstrap", replications=2).distribution


@pytest.mark.parametrize(
    ("formula", "rows", "options"),
    [
        (FORMULA, 250, {}),
        ("log_y ~ log_x1 + age + k", 250, {}),
        (FORMULA + " + age", 249, {}),
        ("k ~ log_x1 + log_x2 + age", 250, {}),
        (FORMULA + " + age", 250, {"inefficiency": "exponential"}),
        (FORMULA + " + age", 250, {"cost": True}),
        (FORMULA + " + age + k", 250, {"fixed": {"log_x1": 0.5}}),
        (FORMULA + " + age", 250, {"weights": "age"}),
    ],
)
def test_models_that_are_not_nested_are_refused(formula, rows, options, result):
    other = ff.fit(formula, FARMS.head(rows), **options)
    with pytest.raises(ff.FrontierError):
        ff.lrtest(result, other)


def test_the_order_of_two_models_does_not_matter(result):
    large = ff.fit(FORMULA + " + age", FARMS)
    assert ff.lrtest(large, result) == ff.lrtest(result, large)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {}),
        ({}, {"inefficiency": "exponential"}),
        ({"scaling": "~ distance"}, {}),
        ({}, {"panel": PANEL}),
        ({"panel": PANEL, "time_effect": "decay"}, {"cost": True}),
    ],
)
def test_a_refusal_points_to_a_call_that_works(one, other):
    fits = [ff.fit(FORMULA, FIRMS, **options) for options in (one, other)]
    calls = {"lrtest": ff.lrtest, "vuong": ff.vuong, "compare": lambda *both: ff.compare(both)}
    refused = 0
    for test in (ff.lrtest, ff.vuong):
        try:
            test(*fits)
        except ff.FrontierError as error:
            calls[str(error).split("Use ")[-1].rstrip(".")](*fits)
            refused += 1
    assert refused


def test_a_larger_model_that_ends_lower_says_why():
    farms = ff.datasets.farms(250)
    large = ff.fit(FORMULA + " + age", farms, cost=False, start={"sigma_u": 0})
    test = ff.lrtest(ff.fit(FORMULA, farms), large)
    assert (test.statistic, "says nothing in favour" in test.note) == (0, True)


def test_vuong(result):
    other = ff.fit(FORMULA, FARMS, inefficiency="exponential")
    sigma_u, sigma_v = other.params[-2:]
    gaps = textbook.normal_halfnormal(result.residuals, *result.params[-2:])
    gaps -= stats.exponnorm.logpdf(-other.residuals, sigma_u / sigma_v, scale=sigma_v)
    statistic = np.sqrt(len(gaps)) * np.mean(gaps) / np.std(gaps)
    assert ff.vuong(result, other).statistic == pytest.approx(statistic)
    assert ff.vuong(other, result).statistic == pytest.approx(-statistic)
    with pytest.raises(ff.FrontierError, match="nested"):
        ff.vuong(result, ff.fit(FORMULA + " + age", FARMS))
