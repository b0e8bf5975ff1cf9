import pickle

import numpy as np
import pandas as pd
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import special, stats
from textbook import FORMULA

import frontierfit as ff
from frontierfit.distributions.convolution import convolve, integrated
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.quadrature import EXACT

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
SELECTION = "adopted ~ advice + distance + log_x1"
FARMS = ff.datasets.adopters(300, seed=1)
CHOSEN = FARMS["adopted"] == 1


@pytest.fixture(scope="module")
def result():
    return ff.fit(FORMULA, FARMS, selection=SELECTION)


def brute_force(params, data, h, **families):
    """Each row's log-likelihood and te, with h(a | b) the selection copula's h-function."""
    q = textbook.value(params, "selection", data, np.asarray).ravel()
    logs, te = special.log_ndtr(-q), np.full(len(q), np.nan)
    errors, e = textbook.Composed(**families, **params), textbook.residuals(params, data)
    u, weights = textbook.panels(np.r_[0, np.geomspace(1e-4, 6, 200)])
    for row in np.flatnonzero(data["adopted"]):
        v = e[row] + errors.sign * u
        b = errors.v.cdf(v).clip(1e-30, 1 - 1e-16)
        terms = weights * errors.u.pdf(u) * errors.given_u(u, v)
        terms = np.nan_to_num(terms * (1 - h(special.ndtr(-q[row]), b, params["theta.selection"])))
        logs[row], te[row] = np.log(terms.sum()), terms @ np.exp(-u) / terms.sum()
    return logs, te


def gaussian(a, b, rho):
    return special.ndtr((special.ndtri(a) - rho * special.ndtri(b)) / np.sqrt(1 - rho**2))


def clayton(a, b, theta):
    return (1 + b**theta * (a**-theta - 1)) ** (-1 - 1 / theta)


@pytest.mark.parametrize(
    ("copula", "h", "families"),
    [
        ("gaussian", gaussian, {}),
        ("gaussian", gaussian, {"inefficiency": "exponential", "cost": True}),
        ("clayton", clayton, {"noise": "logistic", "copula": "fgm"}),
        ("clayton90", lambda a, b, theta: clayton(a, 1 - b, theta), {"inefficiency": "rayleigh"}),
    ],
)
def test_the_likelihood_and_scores_are_the_integrals(copula, h, families):
    data = FARMS.head(120)
    held = {"theta.selection": 0.6, "sigma_u": 0.3}
    found = ff.fit(
        FORMULA, data, selection=SELECTION, selection_copula=copula, fixed=held, **families
    )
    with np.errstate(all="ignore"):
        logs, te = brute_force(found.params, data, h, **families)
    assert found.llf == pytest.approx(logs.sum(), abs=1e-6)
    assert_allclose(found.efficiency(uncertainty=False)["te"], te, atol=1e-6)


@pytest.mark.parametrize("name", ["halfnormal", "exponential", "truncnormal"])
@pytest.mark.parametrize("cost", [False, True])
def test_the_closed_form_and_its_derivatives_are_the_integrals_far_into_the_tails(name, cost):
    start = {"sigma_u": 0.3}
    options = {"selection": SELECTION, "inefficiency": name, "cost": cost, "start": start}
    distribution = ff.fit(FORMULA, FARMS, **options).estimate.model.distribution
    e, q = np.random.default_rng(0).normal(0, 2.5, (2, 200))
    values = {"e": e, "sigma_u": 1.3, "sigma_v": 0.6, "theta.selection": -0.8, "selection": q}
    rows = Rows(values | dict.fromkeys(distribution.shapes, 0.7))
    with np.errstate(all="ignore"):
        found = convolve(distribution, rows, EXACT, True)
        expected = integrated(distribution, rows, EXACT, True, None, False)
    assert_allclose(found.log, expected.log, atol=1e-7)
    for key in rows.values:
        assert_allclose(found.first[key], expected.first[key], atol=1e-4, rtol=1e-4)


def test_standard_errors_are_those_of_the_whole_likelihood():
    data = FARMS.head(60)
    found = ff.fit(FORMULA, data, selection="adopted ~ advice", fixed={"sigma_u": 0.3})
    free = found.params.drop("sigma_u")

    def logs(params):
        return brute_force(pd.concat([params, found.params[["sigma_u"]]]), data, gaussian)[0]

    with np.errstate(all="ignore"):
        scores = textbook.jacobian(logs, free, 1e-5)
    expected = np.sqrt(np.diag(np.linalg.inv(scores.T @ scores)))
    assert_allclose(found.update(vcov="opg").std_errors.dropna(), expected, rtol=0.01)


@pytest.mark.parametrize("copula", [("gaussian", 0.7), ("clayton", 2.0)])
def test_it_recovers_what_a_plain_fit_misses(copula):
    data = ff.datasets.adopters(8000, copula=copula)
    found = ff.fit(FORMULA, data, selection=SELECTION, selection_copula=copula[0])
    errors = (found.params - pd.Series(data.attrs["params"])) / found.std_errors
    assert errors.abs().max() < 3
    plain = ff.fit(FORMULA, data, subset="adopted == 1")
    assert (0.5 - plain.params["log_x1"]) / plain.std_errors["log_x1"] > 3
    assert found.selection_test().pvalue < 1e-6


def test_rows_that_are_not_selected_need_only_the_probit(result):
    data = FARMS.assign(y=np.exp(FARMS["log_y"]) * CHOSEN, log_x2=FARMS["log_x2"].where(CHOSEN))
    found = result.update("log(y) ~ .", data=data)
    assert (found.llf, found.nobs) == (pytest.approx(result.llf), 300)
    for by_row in (found.efficiency(), found.ranking(), found.elasticities(), found.residuals):
        assert (by_row.isna().to_numpy().reshape(300, -1).all(axis=1) == ~CHOSEN).all()
    for rows in (data.head(20), data[~CHOSEN].head(2)):
        again = found.efficiency(rows, uncertainty=False)
        assert_allclose(again, found.efficiency(uncertainty=False).loc[rows.index], atol=1e-6)
    gaps = [CHOSEN.idxmax(), CHOSEN.idxmin()]
    data.loc[gaps[0], "log_x2"] = data.loc[gaps[1], "advice"] = np.nan
    assert found.update(data=data).llf == pytest.approx(result.update(data=FARMS.drop(gaps)).llf)


@pytest.mark.parametrize(
    "column", [CHOSEN, CHOSEN.map({True: "yes", False: "no"}), (CHOSEN + 1).astype("category")]
)
def test_ways_to_say_who_is_selected(column, result):
    assert result.update(data=FARMS.assign(adopted=column)).llf == pytest.approx(result.llf)


def test_a_comparison_fits_the_other_group(result):
    others = result.update(selection="I(adopted == 0) ~ advice + distance + log_x1")
    assert others.efficiency(uncertainty=False)["te"].notna().equals(~CHOSEN)
    assert others.params["selection.advice"] < 0 < result.params["selection.advice"]


def test_weights_repeat_rows_and_clusters_span_both_kinds(result):
    data = FARMS.assign(count=1 + np.arange(300) % 3 * CHOSEN, village=np.arange(300))
    weighted = result.update(data=data, weights="count")
    assert_allclose(
        weighted.params,
        result.update(data=data.loc[data.index.repeat(data["count"])]).params,
        atol=1e-3,
    )
    clustered, robust = (
        result.update(data=data, **e) for e in ({"cluster": "village"}, {"vcov": "robust"})
    )
    assert_allclose(clustered.std_errors, robust.std_errors * np.sqrt(300 / 299), rtol=1e-6)


def test_without_dependence_it_is_a_probit_and_a_frontier(result):
    apart, plain = result.update(selection_copula="independence"), ff.fit(FORMULA, FARMS[CHOSEN])
    q = textbook.value(apart.params, "selection", FARMS, np.asarray).ravel()
    assert apart.llf == pytest.approx(plain.llf + stats.norm.logcdf(q * (2 * CHOSEN - 1)).sum())
    for test in (result.selection_test(), ff.lrtest(apart, result)):
        assert (test.statistic, test.df) == (pytest.approx(2 * (result.llf - apart.llf)), 1)
    assert str(result.selection_test()) in result.summary()
    with pytest.raises(ff.FrontierError, match="do not share their rows"):
        ff.compare([plain, result])


@pytest.mark.slow
def test_draws_are_of_the_selected_and_the_rest_of_a_result_works(result):
    draws = np.array([result.simulate(seed)[CHOSEN] for seed in range(30)])
    assert draws.mean() == pytest.approx(FARMS["log_y"][CHOSEN].mean(), abs=0.01)
    resampled = result.bootstrap(12)
    assert (resampled.method, resampled.failed) == ("rows", 0)
    assert (
        0.5 < resampled.std_errors["selection.advice"] / result.std_errors["selection.advice"] < 2
    )
    with pytest.raises(ff.FrontierError, match="method='rows'"):
        result.bootstrap(5, method="parametric")
    expected, observed = result.plot("qq").lines[0].get_data()
    assert np.abs(expected - observed)[10:-10].max() < 0.06
    assert len(result.plot().axes) == 6
    assert ff.lrtest(result).df == 1
    assert result.conf_int(names=["theta.selection"]).abs().max(axis=None) <= 1
    assert pickle.loads(pickle.dumps(result)).mean_efficiency == pytest.approx(
        result.mean_efficiency
    )
    assert result.update(constraints="log_x1 + log_x2 = 1").coef[1:].sum() == pytest.approx(1)


def test_perfect_dependence_is_a_limit_and_no_exclusion_gets_a_note(shared_data):
    terms = "log(y) + log(wl/wf) + log(wk/wf)"
    found = ff.fit(
        f"log(tc/wf) ~ {terms}", shared_data("utility"), cost=True, selection=f"regu ~ {terms}"
    )
    limits = found.maxima.query("kind == 'limit'")
    assert found.status == "interior"
    assert limits["llf"].max() > found.llf
    assert (limits["theta.selection"].abs() > 0.98).all()
    assert "all but perfect (theta.selection)" in found.notes[0]
    assert "no variable that the frontier lacks" in found.notes[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selection": "I(advice > 0) ~ distance + advice"}, "separated perfectly by advice,"),
        ({"selection": "adopted ~ advice + rare"}, "separated perfectly by rare,"),
        ({"selection": "I(advice > -9) ~ distance"}, "selects all"),
        ({"selection": "I(advice > 9) ~ distance"}, "selects none"),
        ({"selection": "advice ~ distance"}, "must be 0 or 1"),
        ({"selection": "cut(advice, 3) ~ distance"}, "has 3 levels"),
        ({"selection": "~ distance"}, "both sides"),
        ({"selection_copula": "frank"}, "needs selection="),
    ],
)
def test_what_cannot_be_fitted_is_named(options, message):
    with pytest.raises(ff.FrontierError, match=message):
        ff.fit(FORMULA, FARMS.assign(rare=1 * (CHOSEN & (FARMS.index < 12))), **options)
