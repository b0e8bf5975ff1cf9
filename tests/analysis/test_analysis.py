import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import stats
from textbook import EQUATIONS, FORMULA, PANEL, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FIRMS = ff.datasets.panel(50, 5).sample(frac=1, random_state=0)
VARYING = {"determinants": {"sigma_u": "~ distance"}}
KINDS = {
    "plain": lambda: (ff.fit(FORMULA, FIRMS), FIRMS),
    "copula": lambda: (ff.fit(FORMULA, FIRMS, copula="fgm", **VARYING), FIRMS),
    "panel": lambda: (ff.fit(FORMULA, FIRMS, panel=PANEL, time_effect="decay", **VARYING), FIRMS),
    "prices": lambda: (ff.fit_system(SYSTEM, data := ff.datasets.plants(120), prices=PRICES), data),
    "equations": lambda: (
        ff.fit_system("y ~ x1 + x2", data := ff.datasets.endogenous(120), equations=EQUATIONS),
        data,
    ),
}


@pytest.fixture(scope="module", params=KINDS)
def fitted(request):
    return KINDS[request.param]()


def test_new_data_get_the_same_frontier_and_scores(fitted):
    result, data = fitted
    assert_allclose(result.residuals, textbook.residuals(result.params, data), atol=1e-10)
    new = data[data["firm"] < 9].iloc[::-1] if "firm" in data else data.iloc[7::-1]
    assert_allclose(result.predict(new.filter(like="x")), result.fitted[new.index])
    uncertainty = None if "firm" in data else False  # a system's posterior is slow
    scores, again = (result.efficiency(each, uncertainty=uncertainty) for each in (None, new))
    pd.testing.assert_frame_equal(again, scores.loc[new.index], atol=1e-3)
    assert scores.eval("0 < te_lower <= te <= te_upper <= 1").all()
    assert result.mean_efficiency == pytest.approx(scores["te"].mean(), abs=1e-6)


def test_a_result_pickles(fitted):
    result, data = fitted
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy.summary()) == str(result.summary())
    assert copy.predict(data).equals(result.predict(data))


def test_draws_are_seeded_and_aligned(fitted):
    result, data = fitted
    assert result.simulate(seed=1).equals(result.simulate(seed=1))
    assert not result.simulate(seed=1).equals(result.simulate(seed=2))
    assert result.simulate(seed=1).index.equals(data.index)


def test_every_kind_has_intervals_and_skewness(fitted):
    result, _ = fitted
    table = result.tidy()
    assert table["estimate"].between(table["conf_low"], table["conf_high"]).all()
    parts = result.skewness(std_errors=True)["estimate"]
    assert parts.iloc[:3].sum() == pytest.approx(parts["total"])


def test_intervals_name_their_methods():
    result = ff.fit(FORMULA, FIRMS, fixed={"log_x2": 0.3})
    table = result.conf_int()
    methods = ["profile", "wald", "", "profile", "profile"]
    assert table.attrs["method"] == dict(zip(table.index, methods, strict=True))
    assert result.tidy().attrs["method"] == table.attrs["method"]
    assert str(table).startswith("profile and wald") and list(table) == ["lower", "upper"]
    for name, method in filter(all, table.attrs["method"].items()):
        assert result.conf_int(method=method, names=name).equals(table.loc[[name]])
    assert result.update(vcov="robust").conf_int().columns.name == "wald"
    assert result.update(increasing="log_x1").conf_int().columns.name == "posterior"


def test_a_simulated_panel_gives_back_its_parameters():
    data = ff.datasets.panel(800, 5).sample(frac=1, random_state=0)
    options = {"panel": PANEL, "time_effect": "decay", **VARYING}
    drawn = ff.fit(FORMULA, data, fixed=data.attrs["params"], **options).simulate(seed=0)
    again = ff.fit(FORMULA, data.assign(log_y=drawn), **options)
    textbook.assert_recovered(again, data.attrs["params"])


def test_intervals_cover_the_true_efficiency():
    data = ff.datasets.farms(4000)
    scores = ff.fit(FORMULA, data).efficiency(level=0.8)
    covered = np.exp(-data["true_u"]).between(scores["te_lower"], scores["te_upper"])
    assert covered.mean() == pytest.approx(0.8, abs=0.03)


def test_skewness_has_the_papers_total():
    paper = {"sigma_u": 0.3, "sigma_v": 0.15, "alpha_v": 2.5, "theta": 0.6}
    families = {"inefficiency": "exponential", "noise": "genlogistic", "copula": "fgm"}
    parts = ff.fit(FORMULA, FIRMS, fixed=paper, **families).skewness()
    assert parts["inefficiency"] == pytest.approx(-2 * 0.3**3)
    assert parts["total"] == pytest.approx(-0.039209776132)


def test_skewness_errors_and_tests():
    data = ff.datasets.farms(3000)
    result = ff.fit("log_y ~ log_x1", data.assign(log_y=data.eval("log_y - 0.3 * log_x2")))
    e = data.eval("log_y - 0.3 * log_x2").to_numpy()
    e = e - np.polyval(np.polyfit(data["log_x1"], e, 1), data["log_x1"].to_numpy())
    table, sigma = result.skewness(std_errors=True), result.params["sigma_u"]
    third = -stats.halfnorm.stats(moments="s") * stats.halfnorm.std() ** 3 * sigma**3
    error = 3 * abs(third) / sigma * result.std_errors["sigma_u"]
    assert_allclose(table.loc["inefficiency"], [third, error], rtol=1e-5)
    resampled = stats.moment(np.random.default_rng(0).choice(e, (3000, 500)), 3)
    assert table.loc["sample", "estimate"] == pytest.approx(stats.moment(e, 3))
    assert table.loc["sample", "std_error"] == pytest.approx(resampled.std(), rel=0.1)
    expected = [stats.skew(e) * np.sqrt(3000 / 6), stats.skewtest(e).statistic]
    assert_allclose(result.skewness_tests()["statistic"], expected)
    assert_allclose(result.skewness_tests()["p_one_sided"], stats.norm.cdf(expected))


@pytest.mark.parametrize("moment", ["mean", "variance"])
def test_marginal_effects_pass_through_every_parameter(moment):
    determinants = {"mu_u": "~ distance", "sigma_u": "~ distance + I(distance^2)"}
    # At the highest maximum sigma_u is so small on some rows that the formula below overflows.
    options = {"determinants": determinants, "start": {"sigma_v": 0.19}}
    result = ff.fit(FORMULA, FIRMS, inefficiency="truncnormal", **options)

    def of_u(p, z):
        mu = p["mu_u.Intercept"] + p["mu_u.distance"] * z
        sigma = np.exp(np.polyval(p.filter(like="sigma_u").to_numpy()[::-1], z))
        hazard = np.exp(stats.norm.logpdf(mu / sigma) - stats.norm.logcdf(mu / sigma))
        mean = mu + sigma * hazard
        return mean if moment == "mean" else sigma * (sigma - hazard * mean)

    def effects(p):
        z = FIRMS["distance"].to_numpy()
        return (of_u(p, z + 1e-4) - of_u(p, z - 1e-4)) / 2e-4

    assert_allclose(result.marginal_effects(moment)["distance"], effects(result.params), atol=1e-5)
    slope = textbook.jacobian(lambda p: effects(p).mean(), result.params, 1e-4)
    expected = [effects(result.params).mean(), np.sqrt(slope @ result.cov @ slope)]
    assert_allclose(result.marginal_effects(moment, average=True).iloc[0], expected, rtol=0.01)


def test_a_panels_marginal_effects_carry_the_time_effect():
    result = ff.fit(FORMULA, FIRMS, panel=PANEL, time_effect="decay", scaling="~ distance")
    sigma_u, eta, slope = *result.params[["sigma_u", "eta"]], result.params["scaling.distance"]
    scale = sigma_u * np.exp(slope * FIRMS["distance"] - eta * (FIRMS["year"] - 2015))
    expected = slope * scale * np.sqrt(2 / np.pi)
    assert_allclose(result.marginal_effects()["distance"], expected, rtol=1e-5)


@pytest.mark.parametrize("right", ["translog(k, l)", "log(k) * log(l) + I(log(k)^2)"])
def test_elasticities_are_the_frontiers_slopes_in_logs(right):
    data = FIRMS.assign(k=np.exp(FIRMS["log_x1"]), l=np.exp(FIRMS["log_x2"]))
    data["log_y"] += 0.15 * data["log_x1"] ** 2
    result = ff.fit(f"log_y ~ {right}", data)

    def moved(name, by):
        return result.predict(data.assign(**{name: data[name] * np.exp(by)}))

    slopes = np.array([(moved(name, 0.01) - moved(name, -0.01)) / 0.02 for name in "kl"])
    assert_allclose(result.elasticities().T, [*slopes, slopes.sum(axis=0)], atol=1e-6)
    negative = [*(slopes < 0).mean(axis=1), (slopes.sum(axis=0) < 0).mean()]
    assert_allclose(result.elasticities(average=True)["share_negative"], negative)


def test_cobb_douglas_elasticities_are_its_coefficients():
    result = ff.fit(FORMULA, FIRMS)
    errors = [*result.std_errors[1:3], np.sqrt(result.cov.to_numpy()[1:3, 1:3].sum())]
    assert_allclose(result.elasticities(average=True)["std_error"], errors, rtol=1e-6)


def test_an_unseen_level_is_named():
    result = ff.fit("log_y ~ log_x1 + factor(year)", FIRMS)
    with pytest.raises(ff.DataError, match="1999"):
        result.predict(FIRMS.assign(year=1999))


def test_what_a_model_lacks_is_refused():
    result = ff.fit(FORMULA, FIRMS)
    for name in ("marginal_effects", "cost_shares", "allocative_errors", "first_stage"):
        with pytest.raises(ff.FrontierError):
            getattr(result, name)()
    for call in (result.efficiency, result.conf_int):
        with pytest.raises(ff.FrontierError, match="level"):
            call(level=95)


def test_dividing_the_response_by_an_input_leaves_the_elasticities():
    farms = np.exp(ff.datasets.farms()[["log_y", "log_x1", "log_x2"]]).set_axis(list("ykl"), axis=1)
    plain, divided = (
        ff.fit(formula, farms).elasticities(average=True)
        for formula in ("log(y) ~ log(k) + log(l)", "log(y/l) ~ log(k/l) + log(l)")
    )
    np.testing.assert_allclose(divided, plain, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"noise": "logistic"}, {"fully_efficient": "~ 1"}])
@pytest.mark.parametrize(
    ("response", "unit"),
    [
        ("log10(y)", np.log(10)),
        ("np.log2(y)", np.log(2)),
        ("log(y, base=10)", np.log(10)),
        ("I(log10(y/k) + log10(k))", np.log(10)),
        ("I(100 * log(y))", 0.01),
    ],
)
def test_scores_do_not_depend_on_the_base_of_the_log(response, unit, options):
    farms = np.exp(ff.datasets.farms(200)[["log_y", "log_x1"]]).set_axis(list("yk"), axis=1)
    natural, other = (ff.fit(f"{y} ~ log10(k)", farms, **options) for y in ("log(y)", response))
    for data in (None, farms.head(3)):
        found, expected = (each.efficiency(data, uncertainty=False) for each in (other, natural))
        assert_allclose(found * [1, 1, 1, unit, unit, 1, 1], expected, atol=1e-4)
    assert other.mean_efficiency == pytest.approx(natural.mean_efficiency, abs=1e-5)
    assert_allclose(other.elasticities(), natural.elasticities(), atol=1e-4)


def test_a_column_that_is_named_as_another_log_is_noted():
    farms = ff.datasets.farms().rename(columns={"log_y": "log10_y"})
    assert "I(log10_y * log(10))" in ff.fit("log10_y ~ log_x1", farms).notes[0]


def test_sigma_u_held_at_zero_gives_no_ranks():
    fits = [ff.fit(FORMULA, FIRMS, **options) for options in ({}, {"fixed": {"sigma_u": 0}})]
    assert ff.compare(fits)["rank_corr"].isna().tolist() == [False, True]
    assert fits[1].derived().loc["gamma", "estimate"] == 0


@pytest.mark.parametrize("name", ["scale", "time", "scaling", "x", "cost", "u"])
def test_a_plugins_parameter_can_have_any_name(name):
    class Renamed(type(ff.family("inefficiency", "weibull"))):
        parameters = (replace(ff.family("inefficiency", "weibull").parameters[0], name=name),)

    options = {"panel": PANEL, "time_effect": "decay", "scaling": "~ distance"}
    own, built_in = (
        ff.fit(FORMULA, FIRMS, inefficiency=each, **options) for each in (Renamed(), "weibull")
    )
    assert_allclose(own.params, built_in.params)
    assert_allclose(own.marginal_effects(), built_in.marginal_effects())
    assert name in own.summary()
