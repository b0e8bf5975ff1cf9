from itertools import product

import numpy as np
import pytest

import frontierfit as ff
from frontierfit.testing import check_copula

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
NAMES = ["student", "bb1", "bb6", "bb7", "bb8", "tawn"]
#: A bridged copula at some parameters, and the built-in one that it then is.
SPECIAL_CASES = [
    ("bb1", (2.0, 1.0), "clayton", 2.0),
    ("bb6", (1.0, 2.0), "gumbel", 2.0),
    ("bb6", (5.0, 1.0), "joe", 5.0),
    ("bb7", (1.0, 2.0), "clayton", 2.0),
    ("bb8", (2.0, 1.0), "joe", 2.0),
    ("bb8", (8.0, 1.0), "joe", 8.0),
    ("tawn", (1.0, 1.0, 2.0), "gumbel", 2.0),
]


@pytest.mark.parametrize("name", NAMES)
def test_it_keeps_the_contract(name):
    check_copula(name, at=[(0.6, 4.5)] if name == "student" else None)


@pytest.mark.parametrize("name", NAMES)
def test_it_has_a_density_in_every_corner_of_its_range(name):
    copula, scores = ff.family("copula", name), np.linspace(-9, 9, 37)
    a, b = (ff.Probability.from_score(each) for each in np.meshgrid(scores, scores))
    for theta in product(*(each.limits for each in copula.searched_parameters)):
        with np.errstate(all="ignore"):
            assert (copula.log_density(a, b, *theta) < np.inf).all()


@pytest.mark.parametrize(("name", "values", "built_in", "theta"), SPECIAL_CASES)
def test_a_special_case_gives_the_built_in_density(name, values, built_in, theta):
    names = [each.name for each in ff.family("copula", name).parameters]
    scales, e = {"sigma_u": 0.4, "sigma_v": 0.2}, np.linspace(-0.8, 0.1, 6)
    ours = ff.ComposedError(copula=name, **scales, **dict(zip(names, values, strict=True)))
    theirs = ff.ComposedError(copula=built_in, **scales, theta=theta)
    assert ours.pdf(e) == pytest.approx(theirs.pdf(e), abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_is_at_least_as_good_as_independence(name):
    formula, farms = "log_y ~ log_x1 + log_x2", ff.datasets.farms(200)
    assert ff.fit(formula, farms, copula=name).llf > ff.fit(formula, farms).llf - 0.01


def test_a_parameter_takes_determinants():
    options = {"data": ff.datasets.farms(100), "determinants": {"theta": "~ age"}}
    start = {"theta.Intercept": 0.0, "theta.age": 0.0, "sigma_u": 0.4, "sigma_v": 0.2}
    ours = ff.fit(
        "log_y ~ log_x1 + log_x2", **options, copula="bb8", fixed={"delta": 1}, start=start
    )
    theirs = ff.fit("log_y ~ log_x1 + log_x2", **options, copula="joe", start=start)
    assert ours.llf == pytest.approx(theirs.llf, abs=0.05)
