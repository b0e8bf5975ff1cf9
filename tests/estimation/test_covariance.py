import numpy as np
import pandas as pd
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import stats
from textbook import FORMULA, PANEL

import frontierfit as ff

FARMS = ff.datasets.farms(400)
HALF_CHI2 = stats.chi2.ppf(0.95, 1) / 2


@pytest.fixture(scope="module")
def result():
    return ff.fit(FORMULA, FARMS)


def logs(p):
    return textbook.normal_halfnormal(textbook.residuals(p, FARMS), p["sigma_u"], p["sigma_v"])


@pytest.mark.parametrize("kind", ["hessian", "opg", "robust", "cluster"])
def test_each_covariance_equals_its_formula(kind, result):
    def scores(params):
        return textbook.jacobian(logs, params, 1e-5)

    by_row = scores(result.params)
    bread = np.linalg.inv(-textbook.jacobian(lambda p: scores(p).sum(0), result.params, 1e-4))
    sums = pd.DataFrame(by_row).groupby(FARMS["age"]).sum().to_numpy()
    expected = {
        "hessian": bread,
        "opg": np.linalg.inv(by_row.T @ by_row),
        "robust": bread @ by_row.T @ by_row @ bread,
        "cluster": bread @ sums.T @ sums @ bread * len(sums) / (len(sums) - 1),
    }
    options = {"cluster": "age"} if kind == "cluster" else {"vcov": kind}
    assert_allclose(ff.fit(FORMULA, FARMS, **options).cov, expected[kind], rtol=1e-3, atol=1e-8)


def test_a_panels_robust_covariance_clusters_by_firm():
    data = ff.datasets.panel(40, 4).sample(frac=1, random_state=0)
    robust = ff.fit(FORMULA, data, panel=PANEL, vcov="robust")
    clustered = ff.fit(FORMULA, data, panel=PANEL, cluster="firm")
    assert_allclose(clustered.cov, robust.cov, rtol=1e-6)
    with pytest.raises(ff.DataError, match="cluster"):
        ff.fit(FORMULA, data, panel=PANEL, cluster="year")


def test_derived_figures_have_delta_method_errors(result):
    def figures(p):
        u, v = p["sigma_u"] ** 2, p["sigma_v"] ** 2
        return np.array([u + v, np.sqrt(u / v), u / (u + v)])

    slope = textbook.jacobian(figures, result.params, 1e-6)
    expected = [figures(result.params), np.sqrt(np.diag(slope @ result.cov @ slope.T))]
    assert_allclose(result.derived().loc[["sigma2", "lambda", "gamma"]].T, expected, rtol=1e-5)
    assert_allclose(result.delta(figures).T, expected, rtol=1e-5)


def test_wald_intervals_are_on_the_link_scale(result):
    found, reach = result.conf_int(0.9, "wald"), stats.norm.ppf([0.05, 0.95])
    p, errors = result.params, result.std_errors
    assert_allclose(found.loc["log_x1"], p["log_x1"] + reach * errors["log_x1"])
    assert_allclose(found.loc["sigma_u"], p["sigma_u"] * np.exp(reach * (errors / p)["sigma_u"]))


@pytest.mark.parametrize("name", ["Intercept", "log_x1", "sigma_u", "sigma_v"])
def test_a_profile_interval_inverts_the_likelihood_ratio(name, result):
    for end in result.conf_int(method="profile", names=[name]).loc[name]:
        drop = result.llf - ff.fit(FORMULA, FARMS, fixed={name: end}).llf
        assert drop == pytest.approx(HALF_CHI2, abs=0.03)
    for value, llf in result.profile(name, points=4).items():
        assert llf == pytest.approx(ff.fit(FORMULA, FARMS, fixed={name: value}).llf, abs=0.01)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize(("copula", "low", "high"), [("fgm", -1, 1), ("clayton", 0, np.inf)])
def test_intervals_hold_the_estimate_and_stay_in_range(copula, low, high):
    found = ff.fit(FORMULA, FARMS, copula=copula).tidy()
    assert found["estimate"].between(found["conf_low"], found["conf_high"]).all()
    assert low <= found.loc["theta", "conf_low"] < found.loc["theta", "conf_high"] <= high
    assert (found.loc[["sigma_u", "sigma_v"], "conf_low"] >= 0).all()


def test_names_may_be_an_index(result):
    assert result.conf_int(names=result.coef.index).equals(result.conf_int().iloc[:3])


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sigma_u", {"inefficiency": "exponential", "noise": "genlogistic", "copula": "fgm"}),
        ("sigma_v", {"inefficiency": "truncnormal"}),
    ],
)
def test_a_profile_crosses_to_a_higher_branch(name, options, shared_data):
    rice, formula = shared_data("ricephil"), "log(PROD) ~ log(AREA) + log(LABOR) + log(NPK)"
    result = ff.fit(formula, rice, **options)
    ends = [end for end in result.conf_int(names=[name]).loc[name] if end > 0]
    assert ends
    for end in ends:
        held = ff.fit(formula, rice, fixed={name: end}, **options)
        assert result.llf - held.llf == pytest.approx(HALF_CHI2, abs=0.03)


def test_the_level_is_the_coverage(result):
    assert result.conf_int(alpha=0.1).equals(result.conf_int(0.9))
    drawn = result.bootstrap(5)
    for call in (
        result.conf_int,
        result.tidy,
        drawn.conf_int,
        lambda x: result.efficiency(level=x),
    ):
        with pytest.raises(ff.FrontierError, match="alpha"):
            call(0.05)
    for options in ({"alpha": 0.95}, {"level": 0.9, "alpha": 0.1}):
        with pytest.raises(ff.FrontierError, match="alpha"):
            result.conf_int(**options)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize("options", [{"cluster": "firm"}, {"panel": PANEL, "vcov": "robust"}])
def test_a_dummy_for_each_cluster_gets_no_standard_error(options):
    result = ff.fit(FORMULA + " + factor(firm)", ff.datasets.panel(25, 12), **options)
    assert result.std_errors.filter(like="firm").isna().all()
    assert result.std_errors[["log_x1", "log_x2"]].notna().all()
    assert result.elasticities(average=True)["std_error"].notna().all()
    assert "(too few clusters)" in result.summary()
    with pytest.raises(ff.FrontierError, match="clusters"):
        result.wald("factor(firm)[T.2] = 0")


def test_few_clusters_limit_a_joint_test():
    result = ff.fit(FORMULA + " + age + I(age^2)", FARMS, cluster=np.arange(400) % 4)
    assert result.wald("log_x1 = log_x2").df == 1
    with pytest.raises(ff.FrontierError, match="too few clusters"):
        result.wald("log_x1 = log_x2 = age = I(age^2) = 0")
