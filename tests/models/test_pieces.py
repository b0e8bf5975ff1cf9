"""What must hold where two pieces meet. `test_combinations` checks their likelihoods."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
PANEL = {"panel": ("firm", "year")}


@pytest.fixture(scope="module")
def data():
    """Simulated: x is endogenous, firms have no effect, and the first 40 rows are not selected."""
    random, rows = np.random.default_rng(3), np.arange(300)
    z, k, w, v, u, pick = random.standard_normal((6, 300))
    frame = pd.DataFrame({"firm": rows // 5, "year": rows % 5, "z": z, "k": k, "x": z + w})
    frame["y"] = 0.5 * frame["x"] + 0.1 * w + 0.15 * v - 0.4 * np.abs(u)
    frame["size"] = random.standard_normal(60)[rows // 5]
    frame["seen"] = (k + pick > -1) & (rows >= 40)
    return frame.sample(frac=1, random_state=0)


def system(data, name="x", **options):
    options = {"equations": [f"{name} ~ z"], "copula": "independence"} | options
    return ff.fit_system(f"y ~ {name}", data.rename(columns={"x": name}), **options)


@pytest.mark.parametrize("name", ["a", "p", "u"])
def test_a_variables_name_changes_nothing(name, data):
    options = PANEL | {"firm_effect": "random", "persistent": "halfnormal", "fixed": {"sigma_p": 0}}
    assert_allclose(system(data, name, **options).std_errors, system(data, **options).std_errors)


def test_fixed_effects_take_the_level_out_of_every_equation(data):
    options = PANEL | {"firm_effect": "fixed", "determinants": {"sigma_u": "~ size"}}
    result, moved = system(data, **options), system(data.eval("x = x + 9 * size"), **options)
    assert moved.llf == pytest.approx(result.llf)
    assert_allclose(moved.allocative_errors(), result.allocative_errors(), atol=1e-5)
    assert_allclose(moved.skewness(), result.skewness(), atol=1e-5)
    within = data[["x", "z"]] - data.groupby("firm")[["x", "z"]].transform("mean")
    r2 = within.corr().iloc[0, 1] ** 2
    assert result.first_stage().loc["x", "f"] == pytest.approx(r2 / (1 - r2) * (300 - 60 - 1))


@pytest.mark.parametrize(
    "options", [{"classes": 2, "membership": "~ x"}, {"determinants": {"sigma.x": "~ I(x^2)"}}]
)
def test_an_endogenous_variable_cannot_set_its_own_density(options, data):
    with pytest.raises(ff.FrontierError, match="not be defined"):
        system(data, **options)


def test_exogenous_determinants_join_the_equations(data):
    assert "x.k" in system(data, scaling="~ k").params


def test_a_firm_that_is_never_selected_counts_but_has_no_rank(data):
    result = ff.fit("y ~ x", data, selection="seen ~ k", vcov="robust", **PANEL)
    assert result.nobs == 300 and "in 60 clusters" in result.summary()
    assert result.ranking().index.tolist() == sorted(set(data["firm"][data["seen"]]))
    assert result.efficiency(uncertainty=False)["te"].notna().equals(data["seen"].rename("te"))
    model = result.estimate.model
    twice = model.resample(np.tile(np.arange(60), 2))
    assert twice.llf(twice.parameters.coefficients(result.params.to_numpy())) == pytest.approx(
        2 * result.llf
    )


def test_the_summary_says_which_model_is_wang_and_hos(data):
    options = PANEL | {"firm_effect": "fixed", "scaling": "~ k"}
    assert "transient u (Wang and Ho's is" in ff.fit("y ~ x", data, **options).summary()
    assert (
        "lasting u (Wang and Ho)"
        in ff.fit("y ~ x", data, time_effect="lasting", **options).summary()
    )


@pytest.mark.parametrize(
    ("small", "large", "distribution"),
    [
        ({}, {"firm_effect": "random", "time_effect": "lasting"}, "chi-bar"),
        (
            {"selection": "seen ~ k", "selection_copula": "independence"},
            {"selection": "seen ~ k"},
            "chi-square(1)",
        ),
    ],
)
def test_a_model_nests_the_one_without_its_piece(small, large, distribution, data):
    fits = (ff.fit("y ~ x", data, **PANEL, **options) for options in (small, large))
    test = ff.lrtest(*fits)
    assert test.df == 1 and test.distribution.startswith(distribution)


def test_fully_efficient_firms_have_no_persistent_part_even_if_it_is_held(data):
    options = {"persistent": "halfnormal", "fully_efficient": "~ 1", "fixed": {"sigma_p": 0.2}}
    result = ff.fit("y ~ x", data, **PANEL, **options)
    assert_allclose(result.efficiency(uncertainty=False, in_class=2)["te"], 1, atol=1e-6)


def test_selection_is_refused_where_a_copula_ties_it_to_a_lasting_u(data):
    with pytest.raises(ff.FrontierError, match="not defined"):
        ff.fit("y ~ x", data, selection="seen ~ k", copula="frank", **PANEL)
