import numpy as np
import pytest
from numpy.testing import assert_allclose
from textbook import PRICES, SYSTEM

import frontierfit as ff
from frontierfit.errors import FormulaError
from frontierfit.models.pieces.equation_checks import excluded_instruments, with_priced_inputs


def test_systems(farms, build):
    design = build("y ~ log(k + t) + I(log(l) - mean(log(l)))", prices=["log(w)", "log(z)"])
    design = with_priced_inputs(design)
    assert_allclose(design.prices, np.log(farms[["w", "z"]]))
    design = build("y ~ log(k) + l", equations=["log(k) ~ l + z + region"])
    (equation,) = design.replay(farms).equations
    assert excluded_instruments(design) == {"log(k)": ("z", "region[T.north]", "region[T.west]")}
    assert_allclose(equation.response, np.log(farms.k))


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("k + l + w", {}, "2 entries, but the frontier has 3 inputs"),
        ("k + l + k:t", {"prices": {"k": "w", "l": "z"}}, "k:t is an interaction"),
        ("k + l + I(k^2)", {"prices": {"k": "w", "l": "z"}}, "share k"),
        ("k + l", {"prices": {"k": "w", "m": "z"}}, "Unknown input 'm'"),
        ("k * l", {}, "k:l is an interaction"),
        ("0 + k + l", {}, "no intercept"),
        ("k + region", {}, "2 entries, but the frontier has 1 inputs"),
        ("log(k) + I(log(k)^2)", {}, r"I\(log\(k\)\^2\) is not linear"),
        ("k + square", {}, "square is not linear"),
        ("k + l", {"equations": ["k ~ I(2 * l) - l"]}, "no excluded instrument"),
        ("k + l", {"equations": ["k ~ z", "l ~ I(2 * z)"]}, "2 equations but only 1"),
        ("k + l", {"equations": ["w ~ z"]}, "must be a regressor"),
        ("k + l", {"equations": ["k ~ z", "k ~ w"]}, "two equations"),
    ],
)
def test_systems_that_cannot_be_fitted(right, options, message, farms):
    data = farms.assign(square=farms.k**2 / 2)
    with pytest.raises(FormulaError, match=message):
        ff.fit_system(f"y ~ {right}", data, **(options or {"prices": ["w", "z"]}))


def test_controls_shift_the_frontier_and_a_dict_has_no_order():
    plants, options = ff.datasets.plants(150), {"copula": "independence"}
    plants["year"] = np.arange(150) % 3
    plants["soil"] = np.random.default_rng(0).normal(size=150)
    plants["shifted"] = plants["log_y"] + 0.2 * plants["soil"] + 0.1 * (plants["year"] == 2)
    by_input = {f"log_x{j}": f"log_p{j}" for j in (3, 1, 2)}
    formula = "shifted ~ soil + log_x1 + factor(year) + log_x2 + log_x3"
    result = ff.fit_system(formula, plants, prices=by_input, **options)
    assert result.params["soil"] == pytest.approx(0.2, abs=3 * result.std_errors["soil"])
    assert "returns_to_priced_inputs" in result.derived().index

    # Held at their estimates, the controls are a known shift of the output.
    controls = result.coef.filter(regex="soil|year")
    known = plants["soil"] * controls.iloc[0] + np.r_[0, controls.iloc[1:]][plants["year"]]
    plain = ff.fit_system(
        SYSTEM, plants.assign(log_y=plants["shifted"] - known), prices=PRICES, **options
    )
    assert plain.llf == pytest.approx(result.llf, abs=1e-5)
    assert_allclose(result.params[plain.params.index], plain.params, atol=1e-3)
    assert_allclose(result.cost_shares(), plain.cost_shares(), atol=1e-3)
    assert list(result.simulate(0)) == ["log_x1", "log_x2", "log_x3"]

    dated = ff.fit_system(f"{SYSTEM} + factor(year)", plants, prices=PRICES, **options)
    test = ff.lrtest(dated, dated.update(SYSTEM), method="bootstrap", replications=3)
    assert test.df == 2
    assert "0 failed" in test.distribution
