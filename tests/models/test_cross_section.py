import numpy as np
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import special, stats
from textbook import FORMULA, PANEL

import frontierfit as ff
from frontierfit.families.noises import Normal
from frontierfit.numerics.quadrature import EXACT

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FRONTIER = {"Intercept": 1.0, "log_x1": 0.5, "log_x2": 0.3}
SHAPES = [
    {},
    {"determinants": {"sigma_u": "~ distance", "sigma_v": "~ log_x1"}, "weights": "year"},
    {"scaling": "~ distance"},
    {"panel": PANEL, "time_effect": "kumbhakar", "determinants": {"sigma_u": "~ distance"}},
    {"panel": PANEL, "time_effect": "decay"},
    {"panel": PANEL, "time_effect": "transient", "weights": "firm"},
]


class Integrated(Normal):
    """A subclass has no closed form."""

    name = "integrated"


@pytest.mark.parametrize("options", SHAPES)
@pytest.mark.parametrize("inefficiency", ["halfnormal", "exponential", "truncnormal"])
def test_the_general_path_equals_each_closed_form(inefficiency, options):
    data = ff.datasets.panel(50, 5)
    closed = ff.fit(FORMULA, data, inefficiency=inefficiency, **options)
    general = ff.fit(FORMULA, data, inefficiency=inefficiency, noise=Integrated(), **options)
    assert general.llf == pytest.approx(closed.llf, abs=1e-4)
    assert_allclose(
        general.efficiency(uncertainty=False), closed.efficiency(uncertainty=False), atol=2e-3
    )
    assert_allclose(general.std_errors[1:3], closed.std_errors[1:3], rtol=0.01)


@pytest.mark.parametrize("options", [*SHAPES, {"determinants": {"mu_u": "~ distance"}}])
@pytest.mark.parametrize("copula", ["independence", "frank"])
def test_gradient_and_hessian_equal_differences(copula, options):
    data = ff.datasets.panel(12, 4)
    fitted = ff.fit(FORMULA, data, inefficiency="truncnormal", **options)
    held = fitted.params.to_dict() | ({"theta": 1.0} if copula == "frank" else {})
    model = ff.fit(
        FORMULA, data, inefficiency="truncnormal", copula=copula, fixed=held, **options
    ).estimate.model
    point = np.random.default_rng(0).uniform(-0.3, 0.3, len(model.parameters.names))

    def gradient(x):
        return model.evaluator(EXACT)(x).gradient(model.sample.weights)

    with np.errstate(all="ignore"):
        differenced = textbook.jacobian(model.llf, point, 1e-4)
        assert_allclose(gradient(point), differenced, rtol=1e-4, atol=1e-4)
        if model.has_hessian:
            hessian = model.evaluator(EXACT)(point).hessian(model.sample.weights)
            assert_allclose(hessian, textbook.jacobian(gradient, point, 1e-5), rtol=1e-5, atol=1e-5)


def frontier_with(errors):
    data = ff.datasets.farms(len(errors))
    return data.assign(log_y=1 + 0.5 * data["log_x1"] + 0.3 * data["log_x2"] + errors)


@pytest.mark.parametrize("cost", [False, True])
@pytest.mark.parametrize(("copula", "theta"), [("fgm", 0.6), ("gaussian", 0.4), ("frank", -3.0)])
@pytest.mark.slow
def test_the_papers_model_is_recovered(copula, theta, cost):
    model = {"noise": "genlogistic", "inefficiency": "exponential", "copula": copula, "cost": cost}
    true = {"sigma_u": 0.3, "sigma_v": 0.1, "alpha_v": 2.0, "theta": theta}
    data = frontier_with(ff.ComposedError(**model, **true).rvs(200_000, seed=1))
    result = ff.fit(FORMULA, data, **model)
    at_truth = ff.fit(FORMULA, data, **model, fixed=FRONTIER | true)
    assert 0 <= 2 * (result.llf - at_truth.llf) < stats.chi2.isf(1e-4, 7)
    textbook.assert_recovered(result, FRONTIER | {"sigma_u": 0.3, "sigma_v": 0.1})
    assert result.params["theta"] == pytest.approx(theta, rel=0.6)


def test_a_theta_that_varies_is_recovered():
    generator = np.random.default_rng(2)
    z, root, other = generator.standard_normal((3, 3000))
    rho = np.tanh(0.2 + 0.5 * z)
    u = 0.4 * special.ndtri((1 + special.ndtr(root)) / 2)
    data = frontier_with(0.2 * (rho * root + np.sqrt(1 - rho**2) * other) - u).assign(z=z)
    result = ff.fit(FORMULA, data, copula="gaussian", determinants={"theta": "~ z"})
    textbook.assert_recovered(result, FRONTIER | {"sigma_u": 0.4, "sigma_v": 0.2})
    assert result.params["theta.z"] > 4 * result.std_errors["theta.z"]


def test_copula_standard_errors_equal_a_numerical_hessians():
    model = {"inefficiency": "exponential", "noise": "logistic", "copula": "frank"}
    data = frontier_with(ff.ComposedError(**model, sigma_u=0.3, sigma_v=0.1, theta=3).rvs(600, 1))
    result = ff.fit(FORMULA, data, **model)
    assert result.status == "interior"
    u, weights = textbook.panels(np.linspace(0, 4, 16))

    def llf(params):
        joint = textbook.Composed(**model, **params).joint
        return np.log(joint(u, textbook.residuals(params, data)[:, None]) @ weights).sum()

    assert result.llf == pytest.approx(llf(result.params), abs=1e-4)
    expected = textbook.std_errors(llf, result.params, 0.002 * result.std_errors)
    assert_allclose(result.std_errors, expected, rtol=0.02)


@pytest.mark.parametrize("rule", [ff.Laguerre(12), ff.Simulation(200, seed=3)])
def test_the_papers_rules_and_their_note(rule):
    data = ff.datasets.farms(200)
    result = ff.fit(FORMULA, data, integration=rule)
    e, (sigma_u, sigma_v) = result.residuals.to_numpy(), result.params[-2:]
    if isinstance(rule, ff.Laguerre):
        u, weights = np.polynomial.laguerre.laggauss(12)
        weights = weights * np.exp(u) * stats.halfnorm.pdf(u, scale=sigma_u)
    else:
        u = stats.halfnorm.ppf(np.random.default_rng(3).random(200), scale=sigma_u)
        weights = np.full(200, 1 / 200)
    llf = np.log(stats.norm.pdf(e[:, None] + u, scale=sigma_v) @ weights).sum()
    assert result.llf == pytest.approx(llf, abs=1e-6)
    exact = textbook.normal_halfnormal(e, sigma_u, sigma_v).sum()
    assert any(repr(rule) in note and f"{llf - exact:+.4g}" in note for note in result.notes)
