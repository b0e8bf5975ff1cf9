import numpy as np
import pandas as pd
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import special
from textbook import FORMULA, PANEL

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
TRUE = {"Intercept": 1.0, "log_x1": 0.5, "log_x2": 0.3, "sigma_u": 0.3, "sigma_v": 0.15}
EFFECTS = {
    None: ({}, lambda t: 1 + 0 * t),
    "decay": ({"eta": 0.07}, lambda t: np.exp(-0.07 * (t - t.max()))),
    "quadratic": (
        {"eta1": 0.1, "eta2": 0.02},
        lambda t: np.exp(-0.1 * (t - t.max()) - 0.02 * (t - t.max()) ** 2),
    ),
    "kumbhakar": (
        {"eta1": -0.3, "eta2": 0.04},
        lambda t: special.expit(0.3 * (t - t.min() + 1) - 0.04 * (t - t.min() + 1) ** 2),
    ),
}


@pytest.fixture(scope="module")
def ragged():
    """Shuffled and unbalanced, with gaps in time and firms that are seen once."""
    data = ff.datasets.panel(25, 6).sample(frac=0.7, random_state=0)
    return data[(data["firm"] > 4) | ~data["firm"].duplicated()]


def brute_force(data, params, factor=1.0, cells=300, **families):
    """The log-likelihood, and each row's E[u | e] and E[exp(-u) | e]."""
    plain = textbook.Composed(**families, **params)
    u, weights = textbook.panels(np.r_[np.logspace(-9, -3, 7), np.linspace(0, 3, cells)])
    scaled = (np.asarray(factor) + np.zeros(len(data)))[:, None] * u
    v = textbook.residuals(params, data)[:, None] + plain.sign * scaled
    member = pd.get_dummies(data["firm"]).to_numpy(float)
    logs = member.T @ np.log(np.maximum(plain.given_u(u, v), 1e-300))
    logs += np.log(weights * plain.u.pdf(u))
    shares = member @ special.softmax(logs, axis=1)
    scores = [(shares * each).sum(axis=1) for each in (scaled, np.exp(-scaled))]
    return special.logsumexp(logs, axis=1).sum(), np.transpose(scores)


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize(
    ("families", "shapes"),
    [
        ({}, {}),
        ({"inefficiency": "truncnormal", "cost": True}, {"mu_u": 0.2}),
        ({"noise": "logistic", "inefficiency": "exponential", "copula": "frank"}, {"theta": 2.0}),
    ],
)
def test_each_time_effect_follows_its_formula(effect, families, shapes, ragged):
    etas, factor = EFFECTS[effect]
    params = TRUE | shapes | etas | ({"sigma_u": 0.15} if "copula" in families else {})
    result = ff.fit(FORMULA, ragged, panel=PANEL, time_effect=effect, fixed=params, **families)
    llf, scores = brute_force(ragged, params, factor(ragged["year"]), 60, **families)
    assert result.llf == pytest.approx(llf, abs=1e-4)
    assert_allclose(result.efficiency()[["u", "te"]], scores, atol=1e-5)


@pytest.mark.parametrize(
    "families", [{}, {"noise": "logistic"}, {"noise": "laplace"}, {"copula": "fgm"}]
)
@pytest.mark.slow
def test_two_hundred_periods(families):
    data = ff.datasets.panel(5, 200)
    u = np.array([0.02, 0.1, 0.25, 0.4, 0.8])[data["firm"] - 1]
    data["log_y"] += data["true_u"] - u
    result = ff.fit(FORMULA, data, panel=PANEL, **families)
    llf, scores = brute_force(data, result.params.to_dict(), cells=400, **families)
    assert result.llf == pytest.approx(llf, abs=2e-3)
    assert_allclose(result.efficiency(uncertainty=False)[["u", "te"]], scores, atol=1e-4)
    assert_allclose(result.coef.iloc[1:], [0.5, 0.3], atol=0.02)
    assert_allclose(result.std_errors.iloc[1:3], 0.15 / np.sqrt(1000), rtol=0.35)


@pytest.mark.parametrize("step", ["YS", "QE", "MS"])
def test_dates_count_in_their_own_step(step, ragged):
    dates = pd.date_range("2001-01-01", periods=6, freq=step)[ragged["year"] - 2011]
    by_number, by_date = (
        ff.fit(FORMULA, each, panel=PANEL, time_effect="decay")
        for each in (ragged, ragged.assign(year=dates, firm="f" + ragged["firm"].astype(str)))
    )
    assert_allclose(by_date.params, by_number.params, atol=1e-5)


def test_firms_seen_once_are_a_cross_section():
    data = ff.datasets.farms(200).assign(firm=range(200), year=1)
    assert ff.fit(FORMULA, data, panel=PANEL).llf == pytest.approx(ff.fit(FORMULA, data).llf)


def simulated(firms, periods, theta):
    generator = np.random.default_rng(3)
    root = np.repeat(generator.standard_normal(firms), periods)
    u = 0.3 * special.ndtri((1 + special.ndtr(root)) / 2)
    v = 0.15 * (theta * root + np.sqrt(1 - theta**2) * generator.standard_normal(len(u)))
    data = ff.datasets.panel(firms, periods)
    return data.assign(log_y=1 + 0.5 * data["log_x1"] + 0.3 * data["log_x2"] + v - u)


def test_a_panel_with_a_copula_is_recovered():
    result = ff.fit(FORMULA, simulated(1500, 4, -0.6), panel=PANEL, copula="gaussian")
    textbook.assert_recovered(result, TRUE | {"theta": -0.6})


def test_standard_errors_equal_a_numerical_hessians():
    data = simulated(120, 3, -0.6)
    result = ff.fit(FORMULA, data, panel=PANEL, copula="frank")
    assert result.status == "interior"
    expected = textbook.std_errors(
        lambda params: brute_force(data, params.to_dict(), cells=20, copula="frank")[0],
        result.params,
        0.01 * result.std_errors,
    )
    assert_allclose(result.std_errors, expected, rtol=0.01)


def test_decay_and_a_determinant_are_recovered():
    data = ff.datasets.panel(1000, 6)
    result = ff.fit(
        FORMULA, data, panel=PANEL, time_effect="decay", determinants={"sigma_u": "~ distance"}
    )
    textbook.assert_recovered(result, data.attrs["params"])
