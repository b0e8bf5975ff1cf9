"""A nested model's estimate always competes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from textbook import FORMULA

import frontierfit as ff
from frontierfit.estimation.climber import Climber
from frontierfit.estimation.polish import confirmed, is_a_top
from frontierfit.models.maximum import Maximum
from frontierfit.numerics.quadrature import FINE
from frontierfit.options import prepare

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
CEOS = "lsalary ~ lsales + roe"


def test_where_a_copula_only_reverses_the_scores_the_fit_without_it_stands(shared_data):
    small = ff.fit(CEOS, shared_data("ceos"), noise="genlogistic")
    result = small.update(copula="frank")
    assert result.llf == pytest.approx(small.llf, abs=1e-4)
    assert (result.status, result.params["theta"], result.nparams) == ("boundary", 0, 7)
    assert_allclose(result.params.drop("theta"), small.params, rtol=1e-3)
    assert_allclose(result.std_errors.drop("theta"), small.std_errors, rtol=0.01)
    assert result.mean_efficiency == pytest.approx(0.765, abs=1e-3)
    said = " ".join(result.notes)
    assert "no usable estimate of theta" in said and "cannot tell the level" in said


@pytest.mark.slow
def test_an_interval_ends_at_a_fit_whose_scores_are_not_reversed(shared_data):
    result = ff.fit(CEOS, shared_data("ceos"), copula="frank", noise="genlogistic")
    held = result.update(fixed={"Intercept": result.conf_int(names="Intercept").iloc[0, 1]})
    assert held.maxima["kind"].iloc[0] != "limit"
    assert result.llf - held.llf == pytest.approx(1.92, abs=0.05)


@pytest.mark.slow
def test_the_location_without_its_intercept_stands(shared_data):
    determinants = {"sigma_v": "~ log(TA)", "sigma_u": "~ ER_ave", "mu_u": "~ LLP_ave + LA_ave"}
    result = ff.fit(
        "log(TC) ~ translog(Y1, Y2, W1, W2, trend=year, center=TRUE)",
        shared_data("usbanks"),
        subset="year > 2000",
        cost=True,
        panel=("id", "year"),
        time_effect="kumbhakar",
        inefficiency="truncnormal",
        determinants=determinants,
    )
    small = result.update(determinants=determinants | {"mu_u": "~ 0 + LLP_ave + LA_ave"})
    assert result.llf == pytest.approx(2229.914, abs=1e-3)
    assert_allclose(result.std_errors.drop("mu_u.Intercept"), small.std_errors, rtol=0.01)
    assert result.maxima["kind"].iloc[[0, -1]].tolist() == ["boundary", "limit"]


FARMS, FIRMS = ff.datasets.farms(150), ff.datasets.unlike_firms(25, 6)
PANEL = {"data": FIRMS, "panel": ("firm", "year")}
AGE = "~ age"


@pytest.mark.parametrize(
    "options",
    [
        {"inefficiency": "truncnormal", "determinants": {"mu_u": AGE, "sigma_u": AGE}},
        {"inefficiency": "weibull", "noise": "genlogistic", "copula": "clayton", "scaling": AGE},
        {"inefficiency": "gamma", "noise": "studentt", "determinants": {"sigma_v": AGE}},
        {"inefficiency": "tslaplace", "noise": "skewnormal", "copula": "frank", "cost": True},
        {"classes": 3, "inefficiency": "truncnormal", "membership": AGE},
        {"classes": 2, "copula": "fgm"},
        {"fully_efficient": AGE, "scaling": AGE},
        PANEL | {"time_effect": "kumbhakar", "inefficiency": "truncnormal"},
        PANEL | {"firm_effect": "random", "persistent": "truncnormal"},
    ],
)
@np.errstate(all="ignore")  # as in a fit
def test_each_restriction_is_a_point_of_the_larger_model(options):

    plan = prepare({}, FORMULA, **({"data": FARMS} | options)).model.plan()
    steps = dict(plan.restrictions())
    assert steps
    for step, model in steps.items():
        inner = model.plan()
        x = next(inner.starts([]))
        x = inner.space.clip(x + 0.1 * np.random.default_rng(0).standard_normal(len(x)))
        embedded = plan.embedded(Maximum(inner, x, np.nan, np.eye(len(x))))
        expected = model.llf(inner.space.coefficients(x))
        found = plan.model.llf(plan.space.coefficients(embedded))
        assert found == pytest.approx(expected, abs=5e-3), step


def test_a_point_where_a_climb_only_stopped_is_no_maximum():

    best = ff.fit(FORMULA, FARMS).estimate.best
    climber, x = Climber(best.plan, FINE), best.x + 0.2
    llf = climber.objective(x).value
    for curvature, ending in ((best.curvature, "stalled"), (-best.curvature, "top")):
        stopped = Maximum(best.plan, x, llf, curvature, ending)
        assert not is_a_top(climber, stopped)
        assert confirmed(climber, [stopped], True)[0].llf == pytest.approx(best.llf)


def test_without_inefficiency_there_are_no_ranks():
    ranking = ff.fit(FORMULA, ff.datasets.wrong_skew()).ranking()
    assert ranking[["rank", "rank_lower", "rank_upper", "p_best"]].isna().all(axis=None)
    assert (ranking["te_lower"] < ranking["te"]).all()
