import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from textbook import FORMULA, PANEL, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FARMS = ff.datasets.farms(200)
FIRMS = ff.datasets.unlike_firms(40, 5)
CONSTANT_RETURNS = "log_x1 + log_x2 = 1"
#: Output falls in log_x2 where that is high.
BENT = FARMS.assign(log_y=FARMS["log_y"] - 0.12 * FARMS["log_x2"] ** 2)
TRANSLOG = "log_y ~ translog(log_x1, log_x2, log=FALSE)"


def plain_llf(params):
    b0, b1, b2, sigma_u, sigma_v = params
    e = FARMS["log_y"] - b0 - b1 * FARMS["log_x1"] - b2 * FARMS["log_x2"]
    return stats.skewnorm.logpdf(e, -sigma_u / sigma_v, 0, np.hypot(sigma_u, sigma_v)).sum()


@pytest.mark.parametrize(
    ("text", "row", "value", "kind"),
    [
        (CONSTANT_RETURNS, [0, 1, 1, 0, 0], 1, "eq"),
        ("2 * log_x2 >= log_x1 + 0.3", [0, -1, 2, 0, 0], 0.3, "ineq"),
        ("sigma_u = sigma_v", [0, 0, 0, 1, -1], 0, "eq"),
        ("sigma_u + sigma_v <= 0.5", [0, 0, 0, -1, -1], -0.5, "ineq"),
        ("Intercept - sigma_v > 1", [1, 0, 0, 0, -1], 1, "ineq"),
        ("sigma_u >= 0.9", [0, 0, 0, 1, 0], 0.9, "ineq"),
    ],
)
def test_estimates_and_errors_are_those_of_the_plain_likelihood(text, row, value, kind):
    result = ff.fit(FORMULA, FARMS, constraints=text)
    limit = {"type": kind, "fun": lambda params: params @ row - value}
    expected = optimize.minimize(
        lambda params: -plain_llf(params),
        [1, 0.5, 0.3, 0.4, 0.2],
        bounds=[(None, None)] * 3 + [(0.01, None)] * 2,
        constraints=limit,
        tol=1e-12,
    )
    assert result.llf == pytest.approx(-expected.fun, abs=1e-6)
    assert_allclose(result.params, expected.x, atol=2e-4)
    assert result.nparams == 4
    assert result.constraints.loc[text, "binding"]
    assert result.status == ("interior" if kind == "eq" else "boundary")

    along = np.linalg.svd([row])[2][1:].T
    steps = 1e-3 * np.eye(4)
    hessian = [
        [
            sum(
                i * j * plain_llf(expected.x + along @ (i * a + j * b))
                for i in (1, -1)
                for j in (1, -1)
            )
            for a in steps
        ]
        for b in steps
    ]
    errors = np.sqrt(np.diag(along @ np.linalg.inv(np.array(hessian) / -4e-6) @ along.T))
    assert_allclose(result.std_errors.fillna(0), errors, rtol=0.01, atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"copula": "frank"},
        {"inefficiency": "rayleigh", "vcov": "robust"},
        {"panel": PANEL, "time_effect": "decay"},
        {"panel": PANEL, "firm_effect": "random"},
        {"panel": PANEL, "firm_effect": "fixed"},
        {"fully_efficient": "~ 1"},
    ],
    ids=str,
)
def test_constant_returns_are_the_model_per_unit_of_an_input(options):
    result = ff.fit(FORMULA, FIRMS, constraints=[CONSTANT_RETURNS], **options)
    divided = ff.fit("I(log_y - log_x2) ~ I(log_x1 - log_x2)", FIRMS, **options)
    assert (result.llf, result.aic) == pytest.approx((divided.llf, divided.aic), abs=2e-3)
    assert_allclose(result.std_errors.drop("log_x2"), divided.std_errors, rtol=0.03)


def test_a_subsample_explores_within_the_constraints():
    farms = ff.datasets.farms(3000)
    result = ff.fit(FORMULA, farms, noise="logistic", constraints="log_x1 >= 0.6")
    held = result.update(constraints=None, fixed={"log_x1": 0.6})
    assert result.llf == pytest.approx(held.llf, abs=1e-4)


def test_a_system_obeys_them():
    options = {"prices": PRICES, "copula": "independence"}
    limits = ["log_x1 + log_x2 + log_x3 = 1", "mu.log_x2 = 0"]
    result = ff.fit_system(SYSTEM, ff.datasets.plants(100), constraints=limits, **options)
    held = result.update(constraints=limits[0], fixed={"mu.log_x2": 0})
    assert result.llf == pytest.approx(held.llf, abs=1e-4)
    assert result.derived().loc["returns_to_scale", "estimate"] == pytest.approx(1)


def test_a_name_stands_for_every_class_and_classes_can_share_a_parameter():
    data = ff.datasets.technologies(300)
    limits = ["log_x1 >= 0.3", "class1.sigma_v = class2.sigma_v"]
    result = ff.fit(FORMULA, data, classes=2, constraints=limits)
    assert result.params.filter(like="log_x1").min() == pytest.approx(0.3)
    assert result.params["class1.sigma_v"] == pytest.approx(result.params["class2.sigma_v"])
    assert result.constraints["binding"].sum() == 2
    held = result.update(
        constraints=None, fixed={"class2.log_x1": 0.3, "sigma_v": result.params["class1.sigma_v"]}
    )
    assert result.llf == pytest.approx(held.llf, abs=1e-4)


def test_one_that_does_not_bind_changes_nothing():
    free, result = (ff.fit(FORMULA, FARMS, increasing=names) for names in (None, ["log_x1"]))
    assert_allclose([result.params, result.std_errors], [free.params, free.std_errors], atol=1e-7)
    assert (result.status, result.nparams) == ("interior", 5)
    assert result.constraints["slack"].item() == pytest.approx(free.params["log_x1"])
    assert ff.lrtest(free, result).pvalue == 1


@pytest.fixture(scope="module")
def monotone():
    return ff.fit(TRANSLOG, BENT, increasing=["log_x1", "log_x2"])


def slopes_in_x2(params):
    """On each row, for one or several sets of the translog's parameters."""
    columns = np.array([np.ones(200), BENT["log_x2"], BENT["log_x1"]])
    return np.asarray(params)[..., [2, 4, 5]] @ columns


def test_monotonicity_holds_at_every_row_and_in_every_draw(monotone):
    assert slopes_in_x2(monotone.update(increasing=None).params).min() < -0.05
    assert slopes_in_x2(monotone.params).min() == pytest.approx(0, abs=1e-8)
    assert monotone.technology(["log_x1", "log_x2"]).regularity()["monotone"].all()
    for draws in (monotone.posterior(200).draws, monotone.bootstrap(5).draws):
        assert slopes_in_x2(draws).min() > -1e-7
    assert "increasing in log_x2 (binds)" in monotone.summary()
    assert json.loads(monotone.to_json())["constraints"]["increasing in log_x2"]["binding"]
    mirrored = ff.fit(TRANSLOG, BENT.assign(log_x2=-BENT["log_x2"]), decreasing=["log_x2"])
    assert mirrored.llf == pytest.approx(monotone.llf, abs=1e-6)


def test_an_input_that_divides_the_response_is_multiplied_out():
    data = np.exp(BENT[["log_y", "log_x1", "log_x2"]]).set_axis(list("ykl"), axis=1)
    fits = [
        ff.fit(formula, data, increasing=["k", "l"])
        for formula in ("log(y) ~ translog(k, l)", "log(y/l) ~ translog(k/l, l)")
    ]
    assert fits[0].status == "boundary"
    assert fits[0].llf == pytest.approx(fits[1].llf, abs=1e-6)


@pytest.mark.parametrize("chains", [False, True])
def test_the_posterior_is_the_unconstrained_one_cut_down(chains, monkeypatch):
    free = ff.fit(FORMULA, FARMS)
    draws = free.posterior(6000).draws
    edge = draws["log_x1"].quantile(0.7)
    if chains:
        monkeypatch.setattr("frontierfit.estimation.sampling._is_enough", lambda *_: False)
    cut = free.update(constraints=f"log_x1 >= {edge}").posterior(400 if chains else 1000).draws
    expected = draws[draws["log_x1"] >= edge]
    assert cut["log_x1"].min() >= edge - 1e-8
    assert_allclose((cut.mean() - expected.mean()) / expected.std(), 0, atol=0.25)
    assert_allclose(cut.std(), expected.std(), rtol=0.2)


def test_the_posterior_under_an_equality_is_that_of_the_smaller_model():
    draws = ff.fit(FORMULA, FARMS, constraints=CONSTANT_RETURNS).posterior().draws
    expected = ff.fit("I(log_y - log_x2) ~ I(log_x1 - log_x2)", FARMS).posterior().draws
    assert_allclose(draws["log_x1"] + draws["log_x2"], 1)
    draws = draws.drop(columns="log_x2").set_axis(expected.columns, axis=1)
    assert_allclose((draws.mean() - expected.mean()) / expected.std(), 0, atol=0.2)
    assert_allclose(draws.std(), expected.std(), rtol=0.15)


def test_intervals_stay_within_them():
    result = ff.fit(FORMULA, FARMS, constraints=["log_x1 >= 0.51", "log_x2 = 0.3"])
    for method in ("auto", "profile"):
        table = result.conf_int(method=method, names=["log_x1", "log_x2"])
        assert 0.51 - 1e-8 <= table.loc["log_x1", "lower"] < 0.511 < table.loc["log_x1", "upper"]
        assert table.loc["log_x2"].isna().all()


def test_tests_count_them(monotone):
    free = ff.fit(FORMULA, FARMS)
    tied, bounded = (free.update(constraints=each) for each in (CONSTANT_RETURNS, "log_x1 >= 0.6"))
    for small in (tied, bounded):
        test = ff.lrtest(free, small)
        assert test.df == 1
        assert test.pvalue == pytest.approx(stats.chi2.sf(2 * (free.llf - small.llf), 1))
    assert ff.lrtest(monotone, monotone.update(increasing=None)).df == 8 - monotone.nparams
    at_edge = ff.lrtest(bounded, free.update(fixed={"log_x1": 0.6}), replications=5)
    assert "bootstrap" in at_edge.distribution
    assert ff.lrtest(tied).df == tied.wald("log_x1 = 0.5").df == 1
    for call, message in (
        (lambda: ff.lrtest(tied, free.update("log_y ~ log_x1 - 1")), "only the larger has"),
        (lambda: tied.wald("2 * log_x1 + 2 * log_x2 = 1"), "constraints settle"),
        (lambda: tied.wald("log_x1 = 0.5, log_x2 = 0.5"), "constraints settle"),
        (lambda: free.wald("log_x1 >= 0"), "wald tests equalities"),
    ):
        with pytest.raises(ff.FrontierError, match=message):
            call()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"constraints": [CONSTANT_RETURNS, "sigma_u > 0.1", "log_x1 >= 0.7, log_x2 >= 0.4"]},
            r"other: log_x1 \+ log_x2 = 1; log_x1 >= 0.7; log_x2 >= 0.4\.",
        ),
        ({"constraints": "log_x1 = 1 = 2 * log_x1"}, "contradict"),
        ({"constraints": "log_x1 < -1", "increasing": ["log_x1"]}, "-1; increasing in log_x1"),
        ({"constraints": "log_x1 > 1", "fixed": {"log_x1": 0}}, "log_x1 = 0 in fixed="),
        ({"constraints": "sigma_u <= -1"}, "the range of sigma_u"),
        ({"constraints": "log_x3 = 1"}, "Unknown parameter 'log_x3'"),
        ({"constraints": "log_x1 * log_x2 = 1"}, "linear"),
        ({"constraints": "log_x1 >="}, "linear"),
        ({"constraints": "1 = 1"}, "no parameter"),
        ({"constraints": {"log_x1": 1}}, "list of strings"),
        ({"increasing": ["age"]}, "In increasing=: Unknown numeric variable"),
        ({"increasing": ["log_x1"], "decreasing": ["log_x1"]}, "in both"),
    ],
)
def test_what_cannot_hold_is_named(options, message):
    with pytest.raises(ff.FrontierError, match=message):
        ff.fit(FORMULA, FARMS, **options)


@pytest.fixture(scope="module")
def per_unit():
    """Fixed and random effects of the model per unit of the second input."""
    formula = "I(log_y - log_x2) ~ I(log_x1 - log_x2)"
    return [ff.fit(formula, FIRMS, panel=PANEL, firm_effect=kind) for kind in ("fixed", "random")]


def test_hausman_counts_only_the_slopes_that_are_free(per_unit):
    def test(formula=FORMULA, **options):
        return ff.hausman(*(each.update(formula, **options) for each in per_unit))

    offset = test("log_y ~ log_x1 + offset(0.9 * log_x2)")
    for actual, expected in (
        (test(constraints=CONSTANT_RETURNS), ff.hausman(*per_unit)),
        (test(constraints="log_x2 >= 0.9"), offset),
    ):
        assert (actual.df, actual.note) == (1, "")
        assert actual.statistic == pytest.approx(expected.statistic, rel=0.02)
        assert actual.pvalue == pytest.approx(expected.pvalue, rel=0.05)


def least_squares_column(result):
    table = ff.table(result, "xlsx", ols=True, digits=7).set_index("")
    return table["Least squares"]


@pytest.mark.parametrize("options", [{}, {"cluster": "firm"}, {"weights": 1 + FIRMS["firm"] % 3}])
def test_least_squares_obeys_them_as_their_substitution_does(options):
    divided = ff.fit("I(log_y - log_x2) ~ I(log_x1 - log_x2)", FIRMS, **options)
    offset = ff.fit("log_y ~ log_x1 + offset(0.9 * log_x2)", FIRMS, **options)
    for limits, expected in (
        ({"constraints": [CONSTANT_RETURNS, "sigma_u > 0.01", "log_x1 > 0"]}, divided),
        ({"constraints": "log_x2 >= 0.9"}, offset),
        ({"fixed": {"log_x2": 0.9}}, offset),
    ):
        result = ff.fit(FORMULA, FIRMS, **options, **limits)
        column = least_squares_column(result)
        assert column[:2].tolist() == least_squares_column(expected)[:2].tolist()
        assert result.skewness()["sample"] == pytest.approx(expected.skewness()["sample"])
    assert column["log_x2"] == "0.9000000\n(constrained)"


def test_tests_of_skewness_and_least_squares_obey_them_with_firm_effects(per_unit):
    for expected in per_unit:
        result = expected.update(FORMULA, constraints=CONSTANT_RETURNS)
        assert_allclose(result.skewness_tests(), expected.skewness_tests(), rtol=0.05)
        assert least_squares_column(result).iloc[0] == least_squares_column(expected).iloc[0]


def test_least_squares_is_monotone_too(monotone):
    x = monotone.estimate.model.design.frontier.values
    expected = optimize.minimize(
        lambda b: np.sum((BENT["log_y"] - x @ b) ** 2),
        monotone.coef,
        constraints={"type": "ineq", "fun": slopes_in_x2},
        tol=1e-12,
    )
    cells = least_squares_column(monotone)[:6]
    assert_allclose(cells.str.extract(r"([-\d.]+)")[0].astype(float), expected.x, atol=1e-5)


def test_a_figure_that_they_settle_has_no_error_and_no_stars():
    held = {"fixed": {"sigma_u.age": 0.01}, "determinants": {"sigma_u": "~ age"}}
    result = ff.fit(FORMULA, FARMS, constraints=CONSTANT_RETURNS, **held)
    assert result.elasticities(average=True).loc["sum", "std_error"] == 0
    table = ff.table(result, "markdown", elasticities=True)
    assert "| Sum of elasticities | 1.000 (constrained) |" in table


def test_levels_that_differ_in_spacing_are_different_names():
    levels = np.array(["0", "1 1", "11", "a-b", "a - b"])
    result = ff.fit(f"{FORMULA} + factor(g)", FARMS.assign(g=levels[FARMS.index % 5]))
    for level in levels[1:]:
        name = f"factor(g)[T.{level}]"
        z = result.params[name] / result.std_errors[name]
        assert result.wald(f"{name} = 0").statistic == pytest.approx(z**2)
    tied = result.update(constraints="factor( g )[T.1 1] = 0.2")
    assert tied.params["factor(g)[T.1 1]"] == pytest.approx(0.2)
    for text, message in (
        ("factor(g)[T.a -b] = 0", "Type its spaces exactly"),
        ("log_x1 = 1 1", "linear"),
        ("log_x 1 = 1", "Unknown parameter"),
        ("_1_ = 1", "Unknown parameter"),
    ):
        with pytest.raises(ff.FormulaError, match=message):
            result.wald(text)
