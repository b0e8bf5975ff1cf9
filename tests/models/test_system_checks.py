import numpy as np
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff
from frontierfit.errors import FormulaError
from frontierfit.models.system.checks import check_prices, excluded_instruments


def test_systems(farms, build):
    design = build("y ~ log(k + t) + I(log(l) - mean(log(l)))", prices=["log(w)", "log(z)"])
    check_prices(design)
    assert_allclose(design.prices, np.log(farms[["w", "z"]]))
    design = build("y ~ log(k) + l", equations=["log(k) ~ l + z + region"])
    (equation,) = design.replay(farms).equations
    assert excluded_instruments(design) == {"log(k)": (2, 3, 4)}
    assert_allclose(equation.response, np.log(farms.k))


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("k + l + t", {}, "2 entries, but the frontier has 3 inputs"),
        ("k * l", {}, "k:l is an interaction"),
        ("0 + k + l", {}, "no intercept"),
        ("k + region", {}, "region is a factor"),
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
