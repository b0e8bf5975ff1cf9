import numpy as np
import pytest
from numpy.testing import assert_allclose

from frontierfit.errors import DataError, FormulaError

DATA = {"x": np.r_[0.5, 1, 1.7, 2.2, 3, 4, np.linspace(0.6, 3.9, 20)], "y": np.sin(np.arange(26))}


@pytest.mark.parametrize(
    ("term", "expected"),
    [  # R's second row
        ("bs(x, knots=c(2, 1))", [0.4444444, 0.5079365, 0.04761905, 0, 0]),
        ("bs(x, knots=1)", [0.73469388, 0.24489796, 0.02040816, 0]),
        ("bs(x, df=6, knots=1)", [0.73469388, 0.24489796, 0.02040816, 0]),
        ("bs(x, knots=1, Boundary.knots=c(0, 5), intercept=TRUE, degree=2)", [0, 0.8, 0.2, 0]),
    ],
)
def test_bases_equal_those_of_r(term, expected, build):
    assert_allclose(build(f"y ~ 0 + {term}", DATA).frontier.values[1], expected, atol=1e-7)


@pytest.mark.parametrize("name", ["cr", "cc"])
def test_the_order_of_knots_does_not_matter(name, build):
    terms = (f"y ~ {name}(x, knots=c({knots}))" for knots in ("3, 1, 2", "1, 2, 3"))
    assert_allclose(*(build(term, DATA).frontier.values for term in terms))


@pytest.mark.parametrize(
    ("term", "error", "message"),
    [
        ("bs(x, df=100000)", DataError, "too large: a spline"),
        ("cr(x, 100000)", DataError, "too large: a spline"),
        ("bs(x, knots=seq(1, 3, length.out=100000))", DataError, "too large: a spline"),
        ("bs(x, degree=1000)", FormulaError, "degree must be at most"),
        ("bs(x, knots=9)", FormulaError, "inside the variable's range"),
    ],
)
def test_what_is_refused(term, error, message, build):
    with pytest.raises(error, match=message):
        build(f"y ~ {term}", DATA)
