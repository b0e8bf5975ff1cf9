from itertools import combinations

import numpy as np
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from textbook import EQUATIONS, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
TRUE = ff.datasets.plants(5).attrs["params"]
NO_TIE = {"theta.log_x2": 0.0, "theta.log_x3": 0.0}
LATER = ("log_x2", "log_x3")


@pytest.fixture(scope="module")
def plants():
    return ff.datasets.plants(250)


@pytest.fixture(scope="module")
def result(plants):
    return ff.fit_system(SYSTEM, plants, prices=PRICES)


def allocative_errors(p, data):
    return {
        name: data.eval(f"log_x1 - {name} - {price} + log_p1").to_numpy()
        - np.log(p["log_x1"] / p[name])
        for name, price in zip(LATER, PRICES[1:], strict=True)
    }


def brute_force(p, data, copula="aps2b", allocative="normal", cells=40, cost=False):
    """The log-likelihood and E[u | all errors], for two equations and half-normal u."""
    if "log_x1" in p:
        errors = {
            name: w[:, None] - p[f"mu.{name}"] for name, w in allocative_errors(p, data).items()
        }
    else:
        errors = {
            x: (data[x] - p[f"{x}.Intercept"] - p[f"{x}.{z}"] * data[z]).to_numpy()[:, None]
            for x, z in (("x1", "z1"), ("x2", "z2"))
        }
    t, weights = textbook.panels(np.r_[np.logspace(-9, -2, 8), np.linspace(0, 8, cells)])
    u, a = t * textbook.value(p, "sigma_u", data), textbook.tails(stats.halfnorm, t)
    v = textbook.residuals(p, data)[:, None] + (-u if cost else u)
    joint = weights * stats.halfnorm.pdf(t) * stats.norm.pdf(v, 0, p["sigma_v"])
    scores = {}
    for name, w in errors.items():
        law = textbook.noise(allocative, textbook.value(p, f"sigma.{name}", data))
        b, theta = textbook.tails(law, w), p.get(f"theta.{name}", 0)
        joint = joint * law.pdf(w) * textbook.copula(copula, a, b, theta)
        lift = {
            "aps2a": -2 * b[0] * b[1] * (b[1] - b[0]),
            "aps2b": (b[0] - b[1]) * np.minimum(*b),
        }.get(copula, 0)
        scores[name] = stats.norm.ppf(b[0] + theta * (1 - 2 * a[0]) * lift)
    scores["v"] = v / p["sigma_v"]
    for one, other in combinations(list(scores), 2):
        rho = p.get(f"rho.{one}.{other}", 0)
        given = (scores[other] - rho * scores[one]) / np.sqrt(1 - rho**2)
        joint = joint * np.exp((scores[other] ** 2 - given**2) / 2) / np.sqrt(1 - rho**2)
        scores[other] = given
    returns = sum(p[name] for name in ("log_x1", *LATER)) if "log_x1" in p else 1
    return np.log(joint.sum(axis=1) * returns).sum(), (joint * u).sum(axis=1) / joint.sum(axis=1)


def assert_as_brute_force(found, data, **options):
    llf, u = brute_force(found.params.to_dict(), data, **options)
    assert found.llf == pytest.approx(llf, abs=1e-4)
    assert_allclose(found.efficiency(uncertainty=False)["u"], u, atol=1e-5)


@pytest.mark.parametrize(
    ("families", "options"),
    [
        ({}, {}),
        ({"copula": "independence"}, {}),
        ({"copula": "aps2a", "allocative": "logistic"}, {}),
        ({"allocative": "laplace"}, {}),
        ({}, {"fixed": {"mu": 0}}),
        ({}, {"correlated_noise": True}),
        ({}, {"determinants": {"sigma_u": "~ log_p1", "sigma.log_x2": "~ log_p3"}}),
    ],
)
def test_likelihood_and_scores_with_prices(families, options, plants):
    found = ff.fit_system(SYSTEM, plants, prices=PRICES, **families, **options)
    assert_as_brute_force(found, plants, **families)
    if "fixed" in options:
        assert_allclose(found.params[["mu.log_x2", "mu.log_x3"]], 0, atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"correlated_noise": False}, {"cost": True}])
def test_likelihood_and_scores_with_equations(options):
    data, cost = ff.datasets.endogenous(200), "cost" in options
    data["y"] *= -1 if cost else 1
    found = ff.fit_system("y ~ x1 + x2", data, equations=EQUATIONS, **options)
    assert ("rho.x1.v" in found.params) == options.get("correlated_noise", True)
    assert_as_brute_force(found, data, cost=cost, cells=100)


def test_standard_errors_equal_a_numerical_hessians(plants):
    # APS-2B has a kink at each w = mu, so differences need the smooth APS-2A.
    result = ff.fit_system(SYSTEM, plants, prices=PRICES, copula="aps2a")
    assert result.status == "interior"
    expected = textbook.std_errors(
        lambda params: brute_force(params.to_dict(), plants, "aps2a", cells=8)[0],
        result.params,
        0.002 * result.std_errors,
    )
    assert_allclose(result.std_errors, expected, rtol=0.02)


def test_standard_errors_across_kinks_equal_the_outer_products():
    data = ff.datasets.plants(2500)
    hessian, opg = (
        ff.fit_system(SYSTEM, data, prices=PRICES, start=TRUE, vcov=kind).std_errors
        for kind in ("hessian", "opg")
    )
    assert_allclose(hessian, opg, rtol=0.15)


def test_a_system_with_prices_is_recovered():
    textbook.assert_recovered(ff.fit_system(SYSTEM, ff.datasets.plants(5000), prices=PRICES), TRUE)


def test_endogenous_regressors_are_recovered_where_fit_is_biased():
    data = ff.datasets.endogenous(5000)
    found = ff.fit_system("y ~ x1 + x2", data, equations=EQUATIONS)
    textbook.assert_recovered(found, data.attrs["params"])
    plain = ff.fit("y ~ x1 + x2", data)
    assert plain.params["x1"] - 0.5 > 6 * plain.std_errors["x1"]
    assert found.exogeneity_test(method="asymptotic").pvalue < 1e-10
    line = stats.linregress(data["z1"], data["x1"])
    assert found.first_stage().loc["x1", "f"] == pytest.approx((line.slope / line.stderr) ** 2)


def test_the_kernel_score_approaches_the_exact_one(result):
    exact = result.efficiency(uncertainty=False)["u"]
    few, many = (
        (result.efficiency(method="kernel", draws=draws)["u"] - exact).abs().mean()
        for draws in (1000, 100_000)
    )
    assert many < min(0.6 * few, 0.012)


def test_jlms_conditions_on_the_residual_alone(result):
    alone = ff.ComposedError(**result.params[["sigma_u", "sigma_v"]].to_dict())
    found = result.efficiency(method="jlms", uncertainty=False)
    assert_allclose(found, alone.efficiency(result.residuals), atol=1e-5)


def test_cost_shares_equal_a_numerical_minimisation(result, plants):
    slopes, shares = result.coef.to_numpy()[1:], result.cost_shares()
    errors = allocative_errors(result.params, plants)
    assert_allclose(result.allocative_errors().T, list(errors.values()), atol=1e-10)
    plain = textbook.Composed(**result.params[["sigma_u", "sigma_v"]])
    for row in range(4):
        x, prices = (plants.loc[row, names].to_numpy() for names in (["log_x1", *LATER], PRICES))

        def least_cost(u, x=x, prices=prices):
            def cost(later):
                first = (slopes @ x - u - slopes[1:] @ later) / slopes[0]
                return np.exp(np.r_[first, later] + prices).sum() / np.exp(x + prices).sum()

            return optimize.minimize(cost, x[1:]).fun

        assert shares.loc[row, "allocative"] == pytest.approx(1 - least_cost(0), abs=1e-7)
    # Without a copula, u given all errors is u given e.
    apart = ff.fit_system(SYSTEM, plants, prices=PRICES, fixed=result.params.to_dict() | NO_TIE)
    u, mass = plain.posterior(result.residuals[row])
    saved = 1 - np.exp(u * np.log(least_cost(1) / least_cost(0))) @ mass / mass.sum()
    assert apart.cost_shares().loc[row, "technical"] == pytest.approx(saved, abs=1e-5)


@pytest.mark.parametrize("structure", ["vine", "apst", "jointnormal"])
def test_the_order_of_later_inputs_does_not_matter(structure, plants):
    one, other = (
        ff.fit_system(
            "log_y ~ " + " + ".join(f"log_x{j}" for j in order),
            plants,
            prices=[f"log_p{j}" for j in order],
            structure=structure,
        )
        for order in ("123", "132")
    )
    assert one.llf == pytest.approx(other.llf, abs=1e-4)


def test_the_joint_normal_with_a_lasting_u_equals_plain_quadrature():
    # Ten periods with little noise pin each u, so that every firm has nodes of its own.
    data = ff.datasets.plants(60).assign(firm=np.arange(60) // 10, year=np.arange(60) % 10)
    frontier = {"Intercept": 1.0, "log_x1": 0.4, "log_x2": 0.3}
    noise = np.random.default_rng(0).normal(0, 0.03, 60)
    e = noise - 0.1 * (1 + data["firm"])
    data["log_y"] = e + data.eval("1 + 0.4 * log_x1 + 0.3 * log_x2")
    errors = {"sigma_u": 0.4, "sigma_v": 0.03, "theta.log_x2": 0.6}
    p = frontier | errors | {"mu.log_x2": 0.1, "sigma.log_x2": 0.5}
    found = ff.fit_system(
        "log_y ~ log_x1 + log_x2",
        data,
        prices=PRICES[:2],
        structure="jointnormal",
        panel=("firm", "year"),
        fixed=p,
    )
    w = data.eval("log_x1 - log_x2 - log_p2 + log_p1") - np.log(p["log_x1"] / p["log_x2"]) - 0.1
    t = np.linspace(0, 6, 6001)[:, None]
    given_u = sum(stats.norm.pdf(w, sign * 0.6 * 0.5 * t, 0.5 * 0.8) for sign in (1, -1)) / 2
    by_row = given_u * stats.norm.pdf(e.to_numpy() + 0.4 * t, 0, 0.03)
    by_firm = stats.halfnorm.pdf(t) * by_row.reshape(-1, 6, 10).prod(axis=2)
    jacobian = 60 * np.log(p["log_x1"] + p["log_x2"])
    expected = np.log(integrate.trapezoid(by_firm, t, axis=0)).sum() + jacobian
    assert found.llf == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_six_inputs_fit_in_any_order(shared_data):
    one, other = (
        ff.fit_system(
            "log(y1) ~ " + " + ".join(f"log(x{j})" for j in order),
            shared_data("dairynorway"),
            prices=[f"log(w{j})" for j in order],
        )
        for order in ("123456", "164253")
    )
    assert one.llf == pytest.approx(other.llf, abs=5e-3)
    assert one.std_errors[one.coef.index].notna().all()


def test_apst_says_that_it_is_no_density(plants, result):
    found = ff.fit_system(SYSTEM, plants, prices=PRICES, structure="apst")
    assert any("negative" in note and "%" in note for note in found.notes)
    scores = found.efficiency()
    assert scores["te"].between(0, 1).all()
    assert scores[["te_lower", "te_upper"]].isna().all(axis=None)
    assert "not a true density" in ff.compare([found, result])["note"].iloc[0]
    for refused in (
        found.simulate,
        lambda: found.efficiency(method="kernel"),
        lambda: found.bootstrap(3, method="parametric"),
        lambda: ff.vuong(found, result),
        lambda: ff.lrtest(found),
    ):
        with pytest.raises(ff.FrontierError, match="density"):
            refused()


def test_simulated_inputs_follow_the_fitted_system():
    data = ff.datasets.plants(4000)
    held = ff.fit_system(SYSTEM, data, prices=PRICES, fixed=TRUE)
    again = ff.fit_system(SYSTEM, data.assign(**held.simulate(seed=1)), prices=PRICES)
    textbook.assert_recovered(again, TRUE)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(y/x3) ~ log(x1/x3) + log(x2/x3)", "ratios.*share x3"),
        ("I(log_y - log_x2) ~ log_x1 + log_x2", "ratios.*share log_x2"),
        ("log(y) ~ log(x1/x3) + log(x2/x3)", "ratios.*share x3"),
        ("log10(y) ~ log10(x1) + log10(x2)", "natural logs"),
    ],
)
def test_the_conditions_need_each_inputs_own_natural_log(formula, message, plants):
    data = plants.join(np.exp(plants.filter(like="log_")).rename(columns=lambda name: name[4:]))
    with pytest.raises(ff.FormulaError, match=message):
        ff.fit_system(formula, data, prices=PRICES[:2])


def test_equations_include_the_frontiers_exogenous_terms():
    data = ff.datasets.endogenous(200).assign(g=lambda frame: frame.index % 3)

    def fit(equation):
        formula = "y ~ x1 + I(x1^2) + x2 + factor(g)"
        return ff.fit_system(formula, data, equations=[equation], copula="independence")

    short, whole = fit("x1 ~ z1"), fit("x1 ~ z1 + x2 + factor(g)")
    assert short.params.equals(whole.params)
    assert short.first_stage().loc["x1", "df1"] == 1
    assert "x1.x2" not in fit("x1 ~ z1 - x2").params
