import pickle

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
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
    names = [*design.frontier.names, "offset"]
    expected = np.zeros((120, len(names)))
    expected[:, names.index("log(l)")], expected[:, -1] = 1, 2
    expected[:, names.index("I(0.5 * log(l)^2)")] = np.log(farms.l)
    expected[:, -2] = np.log(farms.k / farms.k.mean())
    assert_allclose(slopes["log(l)"], expected, atol=1e-8)
    assert_allclose(slopes["t"], np.tile(np.array(names) == "t", (120, 1)), atol=1e-8)


def test_variables_that_are_logs_already(farms, build):
    design = build("y ~ k * l + dummy", farms.assign(dummy=1 * farms.coop, k=farms.k + 1e3))
    assert_allclose(design.frontier_slopes()["k"][:, 4], farms.l, rtol=1e-7)


@pytest.mark.parametrize("term", ["bs(k, df=5)", "cr(k, df=4)", "cc(k, df=4)", "bs(school, 4)"])
def test_splines_are_formulaics_and_keep_their_knots(term, farms, build):
    design = build(f"y ~ {term}")
    plain = model_matrix(f"0 + {term}", farms.iloc[design.kept]).to_numpy()
    assert_allclose(design.frontier.values[:, 1:], plain[:, term[0] == "c" :], atol=1e-12)
    assert_allclose(design.replay(farms[:3]).frontier.values, design.frontier.values[:3])
    assert all(np.isfinite(each).all() for each in design.frontier_slopes().values())


@pytest.mark.parametrize("dated", [False, True])
def test_lags_follow_the_firm_and_the_period_in_any_order(dated, farms, build):
    def at(column, shift):
        known = data.set_index(["firm", "t"])[column]
        return known.reindex(zip(data.firm, data.t + shift, strict=True)).to_numpy()

    data = farms.sample(100, random_state=0)
    data["when"] = pd.to_datetime((data.t + 2000).astype(str), format="%Y") if dated else data.t
    for term, expected in {
        "lag(k)": at("k", -1),
        "lag(k, 2)": at("k", -2),
        "lead(log(k))": np.log(at("k", 1)),
        "diff(k)": data.k - at("k", -1),
        "I(lag(region) == 'west')": pd.Series(at("region", -1)).map(
            {"west": 1, "east": 0, "north": 0}
        ),
    }.items():
        design = build(f"y ~ {term}", data, panel=("firm", "when"))
        assert_allclose(design.align(design.frontier.values[:, 1]), expected)
        again = design.replay(data, frontier_only=True)
        assert_array_equal(again.frontier.values, design.frontier.values)


def test_a_lag_is_an_input_of_its_own_and_needs_a_panel(farms, build):
    design = build("y ~ log(k) + log(lag(k)) + lag(log(l))", panel=("firm", "t"))
    assert list(design.frontier_slopes()) == ["log(k)", "log(lag(k))", "lag(log(l))"]
    assert_allclose(
        [each[0, 1:4] for each in design.frontier_slopes().values()], np.eye(3), atol=1e-8
    )
    with pytest.raises(FormulaError, match="needs panel="):
        build("y ~ lag(k)")
    assert len(build("y ~ lag(k)", scope={"lag": lambda x: x.shift()}).kept) == 119
    with pytest.raises(DataError, match="log of zero or of a negative number in row 4"):
        build(
            "y ~ lag(log(k))",
            farms.assign(k=farms.k.mask(farms.index == 4, -1)),
            panel=("firm", "t"),
        )


def test_group_means_of_new_data_are_the_fitted_ones_where_known(farms, build):
    design = build("y ~ ave(k, firm)")
    new = design.replay({"firm": [0, 99, 99], "k": [50.0, 1, 3]}, frontier_only=True)
    assert_allclose(new.frontier.values[:, 1], [farms.k[:6].mean(), 2, 2])


def test_a_subset_is_taken_after_the_terms_as_in_r(farms, build):
    farms.loc[0, "k"] = 0
    options = {"panel": ("firm", "t"), "subset": "t > 2 & school > 4"}
    design = build("y ~ scale(log(k)) + lag(l) + factor(t)", **options)
    assert_array_equal(design.kept, np.flatnonzero((farms.t > 2) & (farms.school > 4)))
    assert design.frontier.values.shape[1] == 6
    assert len(design.replay(farms[farms.t > 2].assign(school=0)).kept) == 80  # lags from t = 2
    assert_array_equal(build("y ~ l", subset=farms.coop[::-1]).kept, np.flatnonzero(farms.coop))
    for subset, message in (("t", "true or false"), ("t > 9", "no row"), ([0, 1], "each of 120")):
        with pytest.raises(DataError, match=message):
            build("y ~ l", subset=subset)
