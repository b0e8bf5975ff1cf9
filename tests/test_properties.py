import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from textbook import FORMULA

import frontierfit as ff

sys.path.append(str(Path(__file__).resolve().parents[1] / "docs" / "examples"))
from properties import checks, kinds
from properties.case import Case
from properties.samples import PUBLIC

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

draw_case = cache(kinds.draw_case)  # a case keeps its fit


@pytest.mark.parametrize("name", ["nesting", "new_data", "origin", "constraint", "recovery"])
@pytest.mark.parametrize("public", [False, True], ids=["simulated", "public"])
@pytest.mark.parametrize("kind", kinds.KINDS)
def test_every_kind_of_model(kind, public, name):
    if public and not PUBLIC.is_dir():
        pytest.skip("the public data in ../shared are absent")
    verdicts = set(checks.PROPERTIES[name](draw_case(kind, 2, public)))
    # Only the simplest models nest no other.
    assert verdicts == {checks.SOUND} or (name == "nesting" and not verdicts)


def test_a_copula_and_a_shape_lose_nothing_on_salaries(shared_data):
    options = {"copula": "frank", "noise": "genlogistic"}
    case = Case(shared_data("ceos"), options, "lsalary ~ lsales + roe")
    assert list(checks.nesting(case)) == [checks.SOUND] * 2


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
    assume(not checks.is_limit(small))
    assert large.llf >= small.llf - 1e-3
    assert not checks.is_limit(large)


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
