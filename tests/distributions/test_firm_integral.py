import numpy as np
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import stats
from textbook import FORMULA, PANEL

import frontierfit as ff
from frontierfit.models.likelihood import differenced

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
SLOPES = {"Intercept": 1.0, "log_x1": 0.5, "log_x2": 0.3}
SCALES = {"sigma_u": 0.2, "sigma_v": 0.1}
CASES = {
    "random": ("random", None, {"sigma_a": 0.25}, {}),
    "fixed, cost": ("fixed", None, {}, {"cost": True, "inefficiency": "exponential"}),
    "fixed, slight noise": ("fixed", None, {"sigma_v": 0.025}, {}),
    "a step": ("random", "halfnormal", {"sigma_a": 0.002, "sigma_p": 0.3}, {}),
    "a jump": (None, "exponential", {"sigma_p": 0.2}, {"noise": "laplace"}),
    "two jumps": (None, "uniform", {"sigma_p": 0.5}, {}),
    "a pole": ("random", "gamma", {"sigma_a": 0.01, "sigma_p": 0.3, "shape_p": 0.7}, {}),
    "a location": (
        "random",
        "truncnormal",
        {"sigma_a": 0.1, "sigma_p": 0.2, "mu_p": 0.1},
        {"cost": True},
    ),
    "a shape": (None, "weibull", {"sigma_p": 0.3, "shape_p": 1.5}, {}),
    "a copula": (
        "random",
        "halfnormal",
        {"sigma_a": 0.1, "sigma_p": 0.3, "theta": 1.0, "df_v": 4.0},
        {"copula": "clayton", "noise": "studentt"},
    ),
}


def held(case, data):
    kind, persistent, values, families = CASES[case]
    values = SLOPES | SCALES | values
    fixed = {name: v for name, v in values.items() if (name, kind) != ("Intercept", "fixed")}
    options = {"firm_effect": kind, "persistent": persistent, "fixed": fixed, **families}
    return ff.fit(FORMULA, data, panel=PANEL, **options), values


@pytest.mark.parametrize("case", CASES)
def test_the_likelihood_is_that_of_plain_quadrature(case):
    kind, persistent, _, families = CASES[case]
    data = ff.datasets.unlike_firms(5, 4)
    result, values = held(case, data)
    of_p = {name.replace("_p", "_u"): v for name, v in values.items() if name.endswith("_p")}
    likelihoods, te = textbook.firm_likelihoods(
        textbook.residuals(values, data).reshape(5, 4),
        textbook.Composed(**families, **values),
        kind,
        values.get("sigma_a", 0),
        persistent and textbook.inefficiency(persistent, **of_p),
    )
    assert result.llf == pytest.approx(np.log(likelihoods).sum(), abs=1e-4)
    if persistent:
        assert_allclose(result.efficiency(uncertainty=False)["te_persistent"][::4], te, atol=5e-5)


@pytest.mark.parametrize("case", CASES)
@np.errstate(all="ignore")
def test_the_scores_are_the_likelihoods_derivatives(case):
    result = held(case, ff.datasets.unlike_firms(12, 3).iloc[2:])[0]
    model, point = result.estimate.model, result.estimate.best.coefficients
    assert_allclose(model.score_obs(point), differenced(model.loglikeobs, point), atol=2e-3)


@pytest.mark.parametrize("case", ["random", "a step", "a location"])
def test_scores_and_intervals_are_those_of_weighted_draws(case):
    data, generator = ff.datasets.unlike_firms(8, 3), np.random.default_rng(0)
    result, values = held(case, data)
    sign, draws = -1 if case == "a location" else 1, 2_000_000
    r = textbook.residuals(values, data)[:3]
    z = 2 * generator.standard_normal(draws)  # wider than a's own law, to reach this firm's effect
    a, p = values["sigma_a"] * z, np.zeros(draws)
    if "sigma_p" in values:
        p = generator.normal(values.get("mu_p", 0), values["sigma_p"], 3 * draws)
        p = p[p > 0][:draws]
    u, e = np.abs(generator.normal(0, 0.2, draws)), r[:, None] - a + sign * p
    others = textbook.normal_halfnormal(sign * e[1:], 0.2, 0.1).sum(axis=0)
    weights = np.exp(others - 3 * z**2 / 8) * stats.norm.pdf(e[0] + sign * u, 0, 0.1)
    found = result.efficiency(uncertainty=False).iloc[0]
    parts = {"te": u + p} | ({"te_persistent": p, "te_transient": u} if p.any() else {})
    for name, each in parts.items():
        ends = np.quantile(np.exp(-each), [0.025, 0.975], weights=weights, method="inverted_cdf")
        assert found[name] == pytest.approx(np.average(np.exp(-each), weights=weights), abs=1e-3)
        assert_allclose(found[[f"{name}_lower", f"{name}_upper"]], ends, atol=2e-3)
    assert found["te_reciprocal"] == pytest.approx(
        np.average(np.exp(u + p), weights=weights), rel=2e-3
    )
    ends = np.quantile(a, [0.025, 0.975], weights=weights, method="inverted_cdf")
    assert_allclose(
        result.firm_effects().iloc[0], [np.average(a, weights=weights), *ends], atol=3e-3
    )
