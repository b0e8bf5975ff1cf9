import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from frontierfit.errors import DataError, FormulaError

STATEFUL = "y ~ scale(k) + poly(l, 2) + I(w/np.mean(w) - c0) + cut(z, 2) + region + np.log(t)"


def test_new_data_are_transformed_as_the_sample_was(farms, build):
    design = build(STATEFUL, scope={"c0": 3}, determinants={"theta": "school"}, weights="w")
    new = farms.iloc[[5, 7, 1]].drop(columns="y")
    replayed = design.replay(new.assign(y=1.0))
    assert replayed.kept.tolist() == [0, 2]
    assert_allclose(replayed.frontier.values, design.frontier.values[[4, 1]])
    alone = design.replay(new.drop(columns="school").iloc[:1], frontier_only=True)
    assert_allclose(alone.frontier.values, design.frontier.values[[4]])


@pytest.mark.parametrize("term", ["region", "factor(region)", "as.numeric(factor(region))"])
def test_an_unseen_level_is_refused(term, farms, build):
    design = build(f"y ~ {term}")
    farms.loc[9, "region"] = "south"
    with pytest.raises(DataError, match="unseen level 'south' in row 9"):
        design.replay(farms)


def test_bad_new_data_leave_no_trace(farms, build):
    design = build("y ~ k + l")
    with pytest.raises(DataError, match="l has 2 values"):
        design.replay({"k": [1, 2, 3], "l": [1, 2]}, frontier_only=True)
    assert_array_equal(design.replay(farms).frontier.values, design.frontier.values)


def test_a_design_is_a_copy_that_pickles_without_the_scope(farms, build):
    breaks = np.array([0.0, 1, 100])
    scope = {"np": np, "breaks": breaks, "large": np.zeros(10**6), "local": lambda: 0}
    original = farms.copy()
    design = build("y ~ np.log(k) + cut(l, breaks)", scope=scope)
    farms.loc[:, ["y", "k"]], breaks[1] = 1.0, 2
    stored = pickle.dumps(design)
    assert len(stored) < 50_000
    restored = pickle.loads(stored)
    assert_array_equal(restored.response, original.y)
    assert_array_equal(restored.replay(original).frontier.values, design.frontier.values)


def test_take(build):
    design = build("y ~ log(k) + offset(l) + region", panel=("firm", "t"), weights="w")
    rows = np.r_[0:6, 0:6, 30:36]
    resample = design.take(rows)
    assert_array_equal(resample.frontier.values, design.frontier.values[rows])
    assert_array_equal(resample.frontier.offset, design.frontier.offset[rows])
    assert_array_equal(resample.panel.firm, np.repeat([0, 1, 2], 6))
    assert resample.weights.mean() == pytest.approx(1)
    assert resample.frontier_slopes()["log(k)"].shape == (18, 5)
    degenerate = design.take(np.zeros(50, dtype=int))
    with pytest.raises(DataError, match="collinear"):
        _ = degenerate.frontier.basis


def test_frontier_slopes(farms, build):
    design = build("y ~ translog(k/mean(k), l) + t + I(t > 3) + region + offset(2 * log(l))")
    slopes = design.frontier_slopes()
    assert list(slopes) == ["log(k)", "log(l)", "t"]
    assert design.inputs == ("log(k)", "log(l)")
    names = [*design.frontier.names, "offset"]
    expected = np.zeros((120, len(names)))
    expected[:, names.index("log(l)")], expected[:, -1] = 1, 2
    expected[:, names.index("I(0.5 * log(l)^2)")] = np.log(farms.l)
    expected[:, -2] = np.log(farms.k / farms.k.mean())
    assert_allclose(slopes["log(l)"], expected, atol=1e-8)
    assert_allclose(slopes["t"], np.tile(np.array(names) == "t", (120, 1)), atol=1e-8)


def test_variables_that_are_logs_already(farms, build):
    design = build("y ~ k * l + dummy", farms.assign(dummy=1 * farms.coop, k=farms.k + 1e3))
    assert design.inputs == ("k", "l")
    assert_allclose(design.frontier_slopes()["k"][:, 4], farms.l, rtol=1e-7)


def test_determinant_slopes(farms, build):
    design = build(
        "y ~ k",
        determinants={"sigma_u": "z + I(z^2) + region + log(w)", "mu_u": "0 + z + z:coop"},
        scaling="pmax(school, 0, na.rm=TRUE)",
    )
    slopes = design.determinant_slopes()
    assert set(slopes) == {"z", "log(w)", "school", "region[T.north]", "region[T.west]", "coop"}
    assert set(slopes["z"]) == {"sigma_u", "mu_u"}
    assert_allclose(slopes["z"]["sigma_u"][:, 2], 2 * farms.z, rtol=1e-8)
    assert_array_equal(slopes["region[T.west]"]["sigma_u"][0], [0, 0, 0, 0, 1, 0, 0])
    assert_allclose(slopes["coop"]["mu_u"][:, 1], farms.z)
    assert_allclose(slopes["school"]["scaling"][:, 0], farms.school.notna())


def test_systems(farms, build):
    design = build("y ~ log(k + t) + I(log(l) - mean(log(l)))", prices=["log(w)", "log(z)"])
    assert_allclose(design.prices, np.log(farms[["w", "z"]]))
    design = build("y ~ log(k) + l", equations=["log(k) ~ l + z + region"])
    (equation,) = design.replay(farms).equations
    assert (equation.name, equation.excluded) == ("log(k)", (2, 3, 4))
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
def test_systems_that_cannot_be_fitted(right, options, message, farms, build):
    data = farms.assign(square=farms.k**2 / 2)
    with pytest.raises(FormulaError, match=message):
        build(f"y ~ {right}", data, **(options or {"prices": ["w", "z"]}))
