import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from textbook import FORMULA, PANEL, assert_recovered

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FOUR = {"firm_effect": "random", "persistent": "halfnormal"}
TRUTH = {"log_x1": 0.5, "log_x2": 0.3, "sigma_u": 0.3, "sigma_v": 0.1}


def fit(data, formula=FORMULA, **options):
    return ff.fit(formula, data, panel=PANEL, **options)


def simulated(firms, periods, related=0.0, errors=None, seed=0):
    """`related` is how much of the effect shows in the first input."""
    generator = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * periods), periods)
    a, (x1, x2) = generator.normal(0, 0.3, firms)[firm], generator.normal(0, 0.5, (2, len(firm)))
    errors = errors or ff.ComposedError(sigma_u=0.3, sigma_v=0.1)
    x1 += related * a
    y = 1 + 0.5 * x1 + 0.3 * x2 + a + errors.rvs(len(firm), generator)
    return pd.DataFrame(
        {"firm": firm, "year": year, "log_y": y, "log_x1": x1, "log_x2": x2, "a": a}
    )


@pytest.fixture(scope="module")
def data():
    return ff.datasets.unlike_firms()


@pytest.fixture(scope="module")
def four(data):
    return fit(data, **FOUR)


def test_fixed_effects_are_right_where_dummies_and_random_effects_are_biased():
    data = simulated(1500, 3, related=1.5)
    fixed, random = (fit(data, firm_effect=kind) for kind in ("fixed", "random"))
    assert_recovered(fixed, TRUTH)
    assert random.params["log_x1"] - 0.5 > 10 * random.std_errors["log_x1"]
    assert ff.hausman(random, fixed).pvalue < 1e-10
    effects = fixed.firm_effects()
    assert (
        0.93
        < (1 + data.a[::3].to_numpy() >= effects.lower)
        .mul(1 + data.a[::3].to_numpy() <= effects.upper)
        .mean()
        < 0.97
    )
    dummies = ff.fit(f"{FORMULA} + factor(firm)", data[:120])
    assert dummies.params["sigma_v"] < 0.01
    assert "firm_effect='fixed'" in " ".join(dummies.notes)


def test_four_components_are_recovered_with_firms_seen_once():
    data = ff.datasets.unlike_firms(1200, 6)
    data = data[(data.year - 2011 <= data.firm % 6)].sample(frac=1, random_state=0)
    result = fit(data, **FOUR)
    assert_recovered(result, data.attrs["params"])
    scores = result.efficiency(uncertainty=False)
    for name, u in {
        "te": data.true_u,
        "te_persistent": data.true_p,
        "te_transient": data.true_u - data.true_p,
    }.items():
        assert (
            0.92
            < np.exp(-u).between(scores[f"{name}_lower"], scores[f"{name}_upper"]).mean()
            < 0.97
        )


def test_a_long_panel_and_a_copula_are_recovered():
    assert_recovered(fit(simulated(30, 200), firm_effect="random"), TRUTH | {"sigma_a": 0.3})
    errors = ff.ComposedError(
        inefficiency="exponential", copula="frank", sigma_u=0.3, sigma_v=0.1, theta=-4
    )
    result = fit(
        simulated(400, 8, errors=errors),
        firm_effect="random",
        inefficiency="exponential",
        copula="frank",
    )
    assert_recovered(result, TRUTH | {"sigma_a": 0.3})
    assert abs(result.params["theta"] + 4) < 3 * result.std_errors["theta"]


def test_without_inefficiency_these_are_the_linear_panel_models(shared_data):
    data, terms = shared_data("swissrailways"), ["LNQ2", "LNQ3", "LNNET", "LNPK", "LNPL", "T"]
    options = {"cost": True, "panel": ("ID", "YEAR"), "firm_effect": "random"}
    result = ff.fit(f"LNCT ~ {' + '.join(terms)}", data, **options)
    e, (v, a) = data.LNCT - data[terms] @ result.coef[1:] - result.coef.iloc[0], result.params[-2:]
    normal = [
        stats.multivariate_normal(cov=v**2 * np.eye(len(own)) + a**2).logpdf(own)
        for _, own in e.groupby(data.ID)
    ]
    assert result.params["sigma_u"] < 1e-6 and result.llf == pytest.approx(sum(normal), abs=1e-5)
    assert result.llf > 568.95
    within = data[["LNCT", *terms]] - data.groupby("ID")[["LNCT", *terms]].transform("mean")
    slopes = np.linalg.lstsq(within[terms], within.LNCT)[0]
    assert_allclose(result.update(firm_effect="fixed").coef, slopes, atol=1e-5)


def test_a_fixed_effect_absorbs_any_level_and_any_firm_seen_once():
    data = simulated(40, 4)
    moved = data.assign(log_y=data.log_y + 1e3 * np.sin(data.firm))
    once = simulated(3, 1).assign(firm=[100, 101, 102])
    plain, other = (
        fit(d, firm_effect="fixed") for d in (data, pd.concat([moved, once], ignore_index=True))
    )
    assert other.llf == pytest.approx(plain.llf, abs=1e-5)
    assert_allclose(other.params, plain.params, atol=1e-4)
    assert_allclose(other.residuals[:160], plain.residuals, atol=1e-4)
    assert "3 firms are seen once" in " ".join(other.notes)


def test_effects_far_larger_than_the_noise_leave_everything_identified():
    data = simulated(40, 5)
    result = fit(data.assign(log_y=data.log_y + 1000 * data.a), firm_effect="random")
    assert result.status == "interior"
    assert result.std_errors["Intercept"] == pytest.approx(
        result.params["sigma_a"] / 40**0.5, rel=0.01
    )


def test_weights_count_as_copies_of_firms(data):
    data = data[data.firm <= 40]
    copies = pd.concat([data, data[data.firm <= 20].assign(firm=lambda d: d.firm + 100)])
    for options in (FOUR, {"firm_effect": "fixed"}):
        weighted = fit(data, weights=1 + (data.firm <= 20), **options)
        assert_allclose(weighted.params, fit(copies, **options).params, atol=5e-4)


def test_a_cost_frontier_mirrors_it_in_any_base_of_logs(data, four):
    cost = fit(data.assign(c=np.exp(-data.log_y)), "log10(c) ~ log_x1 + log_x2", cost=True, **FOUR)
    found, expected = (
        each.efficiency(uncertainty=False).filter(like="te") for each in (cost, four)
    )
    assert_allclose(found, expected, atol=3e-3)
    assert_allclose(cost.firm_effects().effect * -np.log(10), four.firm_effects().effect, atol=1e-4)


def test_new_rows_use_all_that_is_known_of_their_firm(data, four):
    scores, few = four.efficiency(uncertainty=False), data.iloc[[20, 3, 11, 4]]
    assert_allclose(four.efficiency(few, uncertainty=False), scores.loc[few.index], atol=1e-4)
    stranger = data[data.firm == 2].assign(firm=999)
    assert_allclose(
        four.efficiency(stranger, uncertainty=False), scores.loc[stranger.index], atol=1e-4
    )
    plain = four.coef.iloc[0] + few[["log_x1", "log_x2"]] @ four.coef[1:]
    inputs = few.drop(columns="log_y")
    assert_allclose(four.predict(inputs), plain + four.firm_effects().effect[few.firm].to_numpy())
    assert_allclose(four.predict(inputs.assign(firm=999)), plain)
    assert_allclose(four.predict(stranger), four.fitted[stranger.index], atol=1e-6)


def test_each_part_has_its_own_determinants_and_effects(data):
    determinants = {"sigma_p": "~ ave(log_x1, firm)", "sigma_u": "~ log_x2"}
    result = fit(data, determinants=determinants, cluster=data.firm // 2, **FOUR)
    params, z = result.params, data.groupby("firm").log_x1.transform("mean")
    slope = params["sigma_p.ave(log_x1, firm)"]
    expected = slope * np.exp(params["sigma_p.Intercept"] + slope * z) * np.sqrt(2 / np.pi)
    assert_allclose(result.marginal_effects(part="persistent").squeeze(), expected, rtol=1e-5)
    assert list(result.marginal_effects(part="transient")) == ["log_x2"]
    assert result.marginal_effects().shape[1] == 2


def test_components_are_tested_on_their_boundary(data, four):
    tests, random = four.component_tests(), four.update(persistent=None)
    assert tests.distribution.str.startswith("chi-bar").all()
    statistic = 2 * (four.llf - random.llf)
    assert tests.pvalue["persistent inefficiency"] == pytest.approx(
        stats.chi2.sf(statistic, 1) / 2, rel=1e-3
    )
    for small in (random, four.update(fixed={"sigma_p": 0})):
        assert ff.lrtest(small, four).pvalue == pytest.approx(tests.pvalue.iloc[1], rel=1e-3)
    assert "chi-bar" in ff.lrtest(ff.fit(FORMULA, data[::-1].sort_index()), random).distribution
    assert ff.lrtest(fit(data), four.update(firm_effect=None)).df == 1
    assert "bootstrap" in ff.lrtest(four, replications=2).distribution


def test_what_a_result_does(data, four):
    shares = four.derived()["estimate"].filter(like="share")
    variances = four.params[["sigma_v", "sigma_u", "sigma_p", "sigma_a"]] ** 2 * [
        1,
        1 - 2 / np.pi,
        1 - 2 / np.pi,
        1,
    ]
    assert_allclose(shares, variances / variances.sum())
    assert "Variance share: persistent" in four.summary()
    end = four.conf_int(names=["sigma_a"]).iloc[0, 1]
    assert four.llf - four.update(fixed={"sigma_a": end}).llf == pytest.approx(1.92, abs=0.03)
    assert four.bootstrap(3).failed == four.bootstrap(2, method="firms").failed == 0
    drawn = four.update(data=data.assign(log_y=four.simulate(seed=0)))
    assert (np.abs(drawn.params - four.params) < 4 * four.std_errors).all()
    assert len(four.plot("persistence").lines[0].get_xdata()) == 100
    assert len(four.plot().axes) == 6


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (f"{FORMULA} + true_a", {"firm_effect": "fixed"}, "true_a does not change within firms"),
        (f"{FORMULA} + year + I(year - firm)", {"firm_effect": "fixed"}, "within firms.*collinear"),
        (FORMULA, FOUR | {"firm_effect": "fixed"}, "absorbs all that lasts"),
        (FORMULA, FOUR | {"time_effect": "lasting"}, "not identified beside persistent"),
        (
            FORMULA,
            {"firm_effect": "fixed", "time_effect": "lasting"},
            "not identified beside a fixed",
        ),
        (FORMULA, FOUR | {"panel": None}, "needs panel="),
        (FORMULA, FOUR | {"determinants": {"sigma_p": "~ log_x1"}}, "sigma_p change within firms"),
        (FORMULA, FOUR | {"subset": "year == 2011"}, "seen more than once"),
    ],
)
def test_what_is_refused(formula, options, message, data):
    with pytest.raises(ff.FrontierError, match=message):
        ff.fit(formula, data, **{"panel": PANEL} | options)


def test_the_within_likelihood_is_never_set_beside_one_in_levels(data, four):
    fixed = fit(data, firm_effect="fixed")
    for call in (ff.lrtest, ff.vuong, lambda *fits: ff.compare(fits)):
        with pytest.raises(ff.FrontierError, match="use hausman"):
            call(fixed, four)
    with pytest.raises(ff.FrontierError, match="use hausman"):
        ff.select(FORMULA, data, panel=PANEL, firm_effect=["fixed", "random"])
    assert ff.lrtest(fixed.update(". ~ . - log_x2"), fixed).df == 1
