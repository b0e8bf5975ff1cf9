import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from textbook import FORMULA

import frontierfit as ff

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")]
# Shrinking a failure would take thousands of fits.
quick = settings(
    max_examples=6, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)
samples = st.builds(ff.datasets.farms, st.integers(40, 150), st.integers(0, 1000))
powers = st.integers(-9, 9).map(lambda power: 10.0**power)
families = st.fixed_dictionaries(
    {
        "inefficiency": st.sampled_from(["halfnormal", "exponential", "truncnormal", "rayleigh"]),
        "noise": st.sampled_from(["normal", "logistic"]),
        "copula": st.sampled_from(["frank", "fgm", "gaussian", "independence"]),
    }
)


@quick
@given(samples, families, powers, powers)
def test_scale_and_order_do_not_matter(data, model, of_y, of_x):
    moved = data.assign(log_y=of_y * data["log_y"], log_x1=of_x * data["log_x1"]).iloc[::-1]
    one, other = ff.fit(FORMULA, data, **model), ff.fit(FORMULA, moved, **model)
    assert other.llf + len(data) * np.log(of_y) == pytest.approx(one.llf, abs=1e-3)


@quick
@given(samples, families)
def test_a_cost_fit_mirrors_a_production_fit(data, model):
    production = ff.fit(FORMULA, data, **model)
    cost = ff.fit(FORMULA, data.assign(log_y=-data["log_y"]), cost=True, **model)
    assert cost.llf == pytest.approx(production.llf, abs=1e-3)
    assert_allclose(cost.coef[1:], -production.coef[1:], atol=2e-3)


@settings(quick, max_examples=16)
@given(
    samples,
    st.sampled_from(
        [
            ({}, {"inefficiency": "truncnormal"}),
            ({}, {"copula": "frank"}),
            ({}, {"copula": "clayton"}),
            ({}, {"noise": "skewnormal"}),
            ({}, {"determinants": {"sigma_u": "~ age"}}),
            ({}, {"scaling": "~ age"}),
            ({"inefficiency": "exponential"}, {"inefficiency": "weibull"}),
            ({"noise": "logistic"}, {"noise": "genlogistic"}),
        ]
    ),
)
def test_a_nesting_model_never_scores_lower(data, pair):
    small, large = (ff.fit(FORMULA, data, **options) for options in pair)
    # The climb from the smaller model may end at a limit, which `maxima` then lists.
    if small.maxima["kind"].iloc[0] != "limit":
        assert large.maxima["llf"].max() >= small.llf - 1e-3
        assert large.llf >= small.llf - 1e-3 or "limit" in " ".join(large.notes)


@settings(quick, max_examples=60)
@given(families, powers, st.floats(0.01, 30), st.floats(-25, 25), st.booleans())
def test_scores_lie_in_the_unit_interval(model, scale, ratio, e, cost):
    params = {"sigma_u": scale, "sigma_v": scale * ratio}
    params |= {} if model["copula"] == "independence" else {"theta": 0.5}
    params |= {"mu_u": -scale} if model["inefficiency"] == "truncnormal" else {}
    scores = ff.ComposedError(**model, cost=cost, **params).efficiency(e * scale * (1 + ratio))
    assert scores.eval("0 < te_lower <= te_upper <= 1 and 0 < te <= 1 and 0 < te_jlms <= 1").all()


PIECES = [*"+-*/^:|(),~`'. 01", "log_x1", "age", "log(", "I(", "factor(", "%in%", "poly(", "if"]


@settings(quick, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_formula_gives_a_fit_or_a_named_error(text):
    try:
        result = ff.fit(f"log_y ~ {text}", ff.datasets.farms(80))
    except (ff.FormulaError, ff.DataError):
        return
    assert np.isfinite(result.llf)
