import pickle

import numpy as np
import pandas as pd
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from textbook import FORMULA, PANEL

import frontierfit as ff
from frontierfit.numerics.quadrature import EXACT
from frontierfit.options import prepare

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FARMS = ff.datasets.technologies(300)
OPTIONS = {"classes": 2, "membership": "~ rainfall"}


@pytest.fixture(scope="module")
def result():
    return ff.fit(FORMULA, FARMS, **OPTIONS)


def of_class(params, k):
    return {name[7:]: value for name, value in params.items() if name.startswith(f"class{k}.")}


def second_share(params, data, name="membership2", z="rainfall"):
    return special.expit(params[f"{name}.Intercept"] + params.get(f"{name}.{z}", 0) * data[z])


def log_joint(params, data):
    share = second_share(params, data).to_numpy()
    own = [of_class(params, k) for k in (1, 2)]
    logs = [
        textbook.normal_halfnormal(textbook.residuals(p, data), p["sigma_u"], p["sigma_v"])
        for p in own
    ]
    return np.log([1 - share, share]) + logs


def test_the_likelihood_and_its_curvature_equal_the_formulas(result):
    def llf(params):
        return special.logsumexp(log_joint(params, FARMS), axis=0).sum()

    assert result.llf == pytest.approx(llf(result.params))
    expected = textbook.std_errors(llf, result.params, 0.01 * result.std_errors)
    assert_allclose(result.std_errors, expected, rtol=0.01)
    chances = result.class_probabilities()
    assert_allclose(chances.iloc[:, :2].T, special.softmax(log_joint(result.params, FARMS), 0))
    assert (chances["class"] == FARMS["true_class"]).mean() > 0.85


@pytest.mark.parametrize(
    "options",
    [
        {"classes": 3, "membership": "~ distance", "weights": "firm"},
        {"classes": 2, "panel": PANEL, "time_effect": "decay", "inefficiency": "truncnormal"},
        {"classes": 2, "panel": PANEL, "time_effect": "transient", "copula": "frank"},
        {"fully_efficient": "~ distance", "determinants": {"sigma_v": "~ log_x1"}, "panel": PANEL},
        {"fully_efficient": "~ 1", "noise": "genlogistic", "scaling": "~ distance"},
    ],
)
def test_gradient_and_hessian_equal_differences(options):
    model = prepare({}, FORMULA, ff.datasets.panel(30, 4), **options).model
    point = np.random.default_rng(0).uniform(-0.3, 0.3, len(model.parameters.names))

    def gradient(x):
        return model.evaluator(EXACT)(x).gradient(model.sample.weights)

    with np.errstate(all="ignore"):
        assert_allclose(gradient(point), textbook.jacobian(model.llf, point, 1e-4), atol=2e-4)
        if model.has_hessian:
            hessian = model.evaluator(EXACT)(point).hessian(model.sample.weights)
            assert_allclose(hessian, textbook.jacobian(gradient, point, 1e-5), rtol=1e-5, atol=1e-5)


def test_scores_are_those_of_the_mixed_posterior(result):
    scores, chances = result.efficiency(uncertainty=False), result.class_probabilities()
    u = np.linspace(0, 2.5, 50_001)[1:]
    for row in range(6):
        density = 0
        for k in (1, 2):
            p = of_class(result.params, k)
            own = textbook.Composed(**p).joint(u, textbook.residuals(p, FARMS)[row])
            density += chances.iloc[row, k - 1] * own / own.sum()
        ends = np.exp(-np.interp([0.975, 0.025], np.cumsum(density), u))
        expected = [density @ np.exp(-u), *ends, density @ u]
        assert_allclose(scores.iloc[row, :4], expected, atol=1e-3)


def test_everything_by_row_is_an_average_over_the_classes():
    result = ff.fit(FORMULA, FARMS, classes=2, determinants={"sigma_u": "~ rainfall"})
    chances = result.class_probabilities()
    for call in (
        result.predict,
        result.elasticities,
        result.marginal_effects,
        lambda **which: result.efficiency(uncertainty=False, **which)[["te", "u"]],
    ):
        parts = [call(in_class=k).mul(chances[f"class{k}"], axis=0) for k in (1, 2)]
        assert_allclose(call(), sum(parts), atol=1e-9)
    p = of_class(result.params, 2)
    assert_allclose(result.elasticities(in_class=2)["log_x1"], p["log_x1"])
    sigma_u = textbook.value(p, "sigma_u", FARMS).ravel()
    effect = p["sigma_u.rainfall"] * sigma_u * np.sqrt(2 / np.pi)
    assert_allclose(result.marginal_effects(in_class=2)["rainfall"], effect, rtol=1e-5)


def test_new_rows_without_a_response_take_their_prior(result):
    new = FARMS.iloc[4::-1]
    assert_allclose(result.predict(new), result.fitted[new.index])
    pd.testing.assert_frame_equal(result.efficiency(new), result.efficiency().loc[new.index])
    unseen, share = new.drop(columns="log_y"), second_share(result.params, new)
    assert_allclose(result.class_probabilities(unseen)["class2"], share)
    frontiers = [result.predict(unseen, in_class=k) for k in (1, 2)]
    assert_allclose(result.predict(unseen), (1 - share) * frontiers[0] + share * frontiers[1])


def test_known_classes_are_recovered_from_a_subsample():
    data = ff.datasets.technologies(12_000)
    textbook.assert_recovered(ff.fit(FORMULA, data, **OPTIONS), data.attrs["params"])


def test_classes_with_a_copula_each_are_recovered():
    data, generator = ff.datasets.farms(4000), np.random.default_rng(5)
    second = generator.random(len(data)) < 0.35
    errors = [
        ff.ComposedError(copula="frank", sigma_u=0.4, sigma_v=0.1, theta=theta).rvs(len(data), seed)
        for seed, theta in enumerate((4, -4))
    ]
    frontiers = [1 + 0.5 * data["log_x1"], 3 + 0.2 * data["log_x1"]]
    data["log_y"] = np.where(second, frontiers[1] + errors[1], frontiers[0] + errors[0])
    result = ff.fit("log_y ~ log_x1", data, classes=2, copula="frank")
    true = {"class1.Intercept": 1, "class1.log_x1": 0.5, "class2.Intercept": 3}
    true |= {"class2.log_x1": 0.2, "class1.sigma_u": 0.4, "class2.sigma_u": 0.4}
    textbook.assert_recovered(result, true | {"membership2.Intercept": special.logit(0.35)})
    for name, theta in (("class1.theta", 4), ("class2.theta", -4)):
        assert abs(result.params[name] - theta) < 3 * result.std_errors[name]


@pytest.mark.parametrize("effect", [None, "transient"])
def test_a_firm_keeps_its_class(effect):
    data = ff.datasets.panel(60, 4).sample(frac=0.9, random_state=0)
    data["log_y"] += (data["firm"] % 3 == 0) * 1.0 * data["log_x1"]
    result = ff.fit(FORMULA, data, classes=2, panel=PANEL, time_effect=effect)
    chances = result.class_probabilities()
    assert (chances.groupby(data["firm"])["class1"].nunique() == 1).all()
    assert ((chances["class"] == 2) == (data["firm"] % 3 == 0)).mean() > 0.9
    forecast = result.class_probabilities(data.drop(columns="log_y"))
    assert_allclose(forecast["class2"], chances["class2"])
    newcomers = data.assign(firm=data["firm"] + 100, log_y=data["log_y"].mask(data.index % 4 == 0))
    assert (result.class_probabilities(newcomers).groupby(data["firm"]).nunique() == 1).all().all()
    share, llf = special.expit(result.params["membership2.Intercept"]), 0
    for _, firm in data.groupby("firm"):
        lasting = {"panel": PANEL} if effect is None else {}
        logs = [textbook.llf(of_class(result.params, k), firm, **lasting) for k in (1, 2)]
        llf += special.logsumexp(logs, b=[1 - share, share])
    assert result.llf == pytest.approx(llf, abs=1e-4)


def test_the_order_is_by_share_whatever_the_units_and_the_start(result):
    moved = FARMS.assign(log_y=-100 * FARMS["log_y"], rainfall=FARMS["rainfall"] / 7).iloc[::-1]
    mirrored = ff.fit(FORMULA, moved, cost=True, **OPTIONS)
    assert_allclose(mirrored.coef, -100 * result.coef, rtol=1e-4)
    first, second, odds = np.split(result.params.to_numpy(), [5, 10])
    swapped = pd.Series(np.r_[second, first, -odds], result.params.index)
    again = ff.fit(FORMULA, FARMS, start=swapped, **OPTIONS)
    assert_allclose(again.params, result.params, atol=1e-5)
    assert_allclose(again.std_errors, result.std_errors, rtol=1e-3)


@pytest.mark.slow
def test_classes_of_equal_share_stay_matched_in_the_bootstrap():
    data = ff.datasets.farms(160)
    data["log_y"] += (data.index % 2) * 2
    drawn = ff.fit(FORMULA, data, classes=2).bootstrap(8, method="rows")
    assert drawn.draws["class1.Intercept"].std() < 0.3
    assert (
        drawn.draws["membership2.Intercept"].min() < 0 < drawn.draws["membership2.Intercept"].max()
    )


def test_a_name_stands_for_every_class_or_for_one(result):
    both = ff.fit(FORMULA, FARMS, fixed={"sigma_v": 0.1}, **OPTIONS)
    assert both.params.filter(like="sigma_v").tolist() == [0.1, 0.1]
    one = ff.fit(FORMULA, FARMS, determinants={"class1.sigma_u": "~ rainfall"}, **OPTIONS)
    assert {"class1.sigma_u.rainfall", "class2.sigma_u"} < set(one.params.index)
    assert ff.lrtest(both, result).distribution == "chi-square(2)"
    assert ff.lrtest(result, one).df == 1
    end = result.conf_int(names=["class1.sigma_u"]).iloc[0, 1]
    held = ff.fit(FORMULA, FARMS, fixed={"class1.sigma_u": end}, **OPTIONS)
    assert 2 * (result.llf - held.llf) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.05)


def test_a_collapsed_class_is_not_the_estimate():
    data = ff.datasets.farms(200)
    data.loc[:5, "log_y"] = 4 + 0.01 * np.arange(6) % 0.03
    result = ff.fit(FORMULA, data, classes=2)
    rows = result.class_probabilities().iloc[:, :2].sum()
    assert rows.min() >= 20 or "should not be trusted" in result.notes[0]
    assert "too few rows" in " ".join(result.notes)


def test_the_number_of_classes_is_chosen_and_tested(result):
    grid = ff.select(FORMULA, FARMS, classes=[1, 2], membership="~ rainfall")
    assert grid.table.index.tolist() == ["2", "1"]
    assert grid.best.llf == pytest.approx(result.llf)
    test = ff.lrtest(result, grid.results["1"], replications=2)
    assert ("bootstrap" in test.distribution, test.df, test.pvalue) == (True, 7, 1 / 3)


def test_reports_show_the_classes_side_by_side(result):
    lines = str(pickle.loads(pickle.dumps(result)).summary()).splitlines()
    slopes = next(line for line in lines if line.startswith("log_x1")).split()
    assert [slopes[1], slopes[4]] == [f"{each:.5f}" for each in result.params.filter(like="x1")]
    share = second_share(result.params, FARMS).mean()
    assert next(line for line in lines if line.startswith("Share")).split()[2] == f"{share:.5f}"
    assert f"Share & {1 - share:.3f} & {share:.3f}" in ff.table(result)


def test_zero_inefficiency_equals_its_formula_and_is_recovered():
    data, generator = ff.datasets.farms(5000), np.random.default_rng(1)
    efficient = generator.random(len(data)) < special.expit(0.3 + data["log_x1"])
    data["log_y"] += np.where(efficient, 1, -1) * data["true_u"]
    result = ff.fit(FORMULA, data, fully_efficient="~ log_x1")
    true = data.attrs["params"] | {"sigma_u": 0.8, "fully_efficient.log_x1": 1}
    textbook.assert_recovered(result, true)

    def llf(p):
        e, share = textbook.residuals(p, data), second_share(p, data, "fully_efficient", "log_x1")
        density = np.exp(textbook.normal_halfnormal(e, p["sigma_u"], p["sigma_v"]))
        return np.log((1 - share) * density + share * stats.norm.pdf(e, 0, p["sigma_v"])).sum()

    assert result.llf == pytest.approx(llf(result.params), abs=1e-4)
    better = optimize.minimize(
        lambda x: -llf(dict(zip(result.params.index, x, strict=True))), result.params
    )
    assert -better.fun < result.llf + 1e-3


def test_a_share_of_zero_is_an_ordinary_boundary():
    data = ff.datasets.farms(400)
    # Hardly any of these farms is near the frontier.
    data["log_y"] += data["true_u"] - np.random.default_rng(0).rayleigh(0.6, len(data))
    held = {"Intercept": 1, "sigma_v": 0.2}
    result = ff.fit(FORMULA, data, fully_efficient="~ 1", fixed=held)
    assert result.llf == pytest.approx(ff.fit(FORMULA, data, fixed=held).llf, abs=1e-4)
    assert "boundary at 0" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": 9}, "9 classes need at least 180 rows"),
        ({"classes": 0}, "classes must be"),
        ({"classes": 2.5}, "classes must be"),
        ({"membership": "~ distance"}, "needs classes"),
        ({"classes": 1, "membership": "~ distance"}, "needs classes"),
        ({"classes": 2, "fully_efficient": "~ 1"}, "not both"),
        ({"classes": 2, "panel": PANEL, "membership": "~ log_x1"}, "changes within firms.*ave"),
        ({"fully_efficient": "~ log_x1", "panel": PANEL}, "fully_efficient= changes within"),
        ({"classes": 6, "panel": PANEL}, "10 firms are too few"),
        ({"classes": 2, "fixed": {"class3.sigma_u": 1}}, "class3"),
        ({"classes": 2, "determinants": {"class3.sigma_u": "~ distance"}}, "class3"),
    ],
)
def test_what_cannot_be_fitted_is_named(options, message):
    with pytest.raises(ff.FrontierError, match=message):
        ff.fit(FORMULA, ff.datasets.panel(10, 15), **options)


def test_covariates_that_single_out_a_row_as_fully_efficient_are_degenerate():
    farms = ff.datasets.farms(200)
    farms["odd"] = 1.0 * (farms.index == (farms["log_y"] - farms.eval("0.5 * log_x1")).idxmax())
    start = {"fully_efficient.Intercept": -21, "fully_efficient.odd": 25}
    result = ff.fit(FORMULA, farms, fully_efficient="~ odd", start=start)
    assert result.maxima["kind"].tolist() == ["limit"] and "single out" in " ".join(result.notes)
