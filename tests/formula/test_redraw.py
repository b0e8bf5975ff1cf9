"""A draw moves whatever is computed from the variables that it draws."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
PANEL = ("firm", "year")


def noise(rows, names):
    values = np.random.default_rng(0).standard_normal((rows, len(names)))
    frame = pd.DataFrame(values, columns=names)
    return frame.assign(firm=np.arange(rows) // 8, year=np.arange(rows) % 8)


def assert_near(result, truth):
    assert ((result.params - pd.Series(truth)) / result.std_errors).abs().max() < 3.5


@pytest.mark.parametrize("lag", ["lag(log(y))", "log(lag(y))"])
@pytest.mark.parametrize("options", [{"time_effect": "transient"}, {"time_effect": "decay"}])
def test_a_lagged_response_follows_the_draw(lag, options):
    data = noise(2400, ["y", "x"]).eval("y = exp(y)").sample(frac=1, random_state=0)
    truth = {"Intercept": 1, lag: 0.66, "x": 0.3, "sigma_u": 0.4, "sigma_v": 0.15}
    truth |= {"eta": 0.05} if options["time_effect"] == "decay" else {}
    model = ff.fit(f"log(y) ~ {lag} + x", data, panel=PANEL, fixed=truth, **options)
    drawn = data.assign(y=np.exp(model.simulate(1)).fillna(data["y"]))
    assert_near(model.update(data=drawn, fixed=None), truth)


def test_the_bootstrap_of_a_dynamic_model_is_centred_on_its_estimate():
    data = noise(800, ["y", "x"])
    truth = {"lag(y)": 0.66, "x": 0.3, "sigma_u": 0.4, "sigma_v": 0.15}
    model = ff.fit("y ~ lag(y) + x", data, panel=PANEL, fixed=truth)
    result = model.update(data=data.assign(y=model.simulate(1).fillna(data["y"])), fixed=None)
    bootstrap = result.bootstrap(10)
    assert bootstrap.method == "parametric"
    assert bootstrap.draws["lag(y)"].mean() == pytest.approx(result.params["lag(y)"], abs=0.01)


def test_squares_and_determinants_follow_an_endogenous_regressor():
    data = noise(3000, ["y", "k", "z"]).eval("k = exp(k)")
    truth = {"Intercept": 1, "log(k)": 0.5, "I(log(k)^2)": 0.2, "sigma_v": 0.2, "rho.log(k).v": 0.5}
    truth |= {"sigma_u.Intercept": -1, "sigma_u.log(k)": 0.6}
    truth |= {"log(k).Intercept": 0, "log(k).z": 0.8, "sigma.log(k)": 0.5}
    options = {"determinants": {"sigma_u": "~ log(k)"}, "copula": "independence"}
    model = ff.fit_system(
        "y ~ log(k) + I(log(k)^2)", data, equations=["log(k) ~ z"], fixed=truth, **options
    )
    draw = model.simulate(1)
    drawn = data.assign(y=draw["y"], k=np.exp(draw["log(k)"]))
    assert_near(model.update(data=drawn, fixed=None, start=truth), truth)


@pytest.mark.parametrize("term", ["y", "I(y > 0)", "ave(y, firm)", "lead(y)"])
def test_a_determinant_that_the_response_sets_is_refused(term):
    data = noise(400, ["y", "x"]).eval("y = y - abs(x.shift(1, fill_value=0))")
    truth = {"Intercept": 0, "sigma_v": 1, "sigma_u.Intercept": -1}
    options = {"panel": PANEL, "time_effect": "transient", "fixed": truth}
    result = ff.fit("y ~ x", data, determinants={"sigma_u": f"~ {term}"}, **options)
    with pytest.raises(ff.FrontierError, match="is computed from y"):
        result.simulate(0)
    assert result.bootstrap(3).method == "firms"


@pytest.mark.parametrize(
    "formula", ["log(c/w) ~ log(x/w) + log(w)", "I(-log(c)) ~ log(x/c) + log(w/c)"]
)
def test_ratios_to_a_numeraire_stay_as_they_are(formula):
    data = np.exp(noise(200, ["c", "x", "w"]))
    result = ff.fit(formula, data, fixed={"sigma_u": 1e-6, "sigma_v": 1e-3})
    assert_allclose(result.simulate(0), result.fitted, atol=0.01)
