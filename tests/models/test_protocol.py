"""A model from outside the package gets everything from the protocol alone."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import frontierfit as ff
from frontierfit.models.model import Component


class Gumbel(ff.Model):
    """The distribution of a maximum, which has nothing to do with frontiers."""

    parameters = ff.ParameterTable.of(
        ff.Parameter("mode"), ff.Parameter("width", lower=0, attainable=False)
    )

    def __init__(self, y):
        self.y, self.sample = y, ff.Sample.of(len(y))

    def loglikeobs(self, coefficients, precision=None):
        mode, width = self.parameters.report(coefficients)
        z = (self.y - mode) / width
        return -z - np.exp(-z) - np.log(width)

    def observed(self):
        return {"y": self.y}

    def simulate(self, params, generator):
        return Gumbel(generator.gumbel(*params, len(self.y)))

    def resample(self, units):
        return Gumbel(self.y[units])


Y = np.random.default_rng(0).gumbel(30, 4, 300)


@pytest.fixture(scope="module")
def result():
    return ff.fit_model(Gumbel(Y))


def test_the_fit_and_its_standard_errors(result):
    assert_allclose(result.params, stats.gumbel_r.fit(Y), rtol=1e-5)
    assert result.llf == pytest.approx(stats.gumbel_r.logpdf(Y, *result.params).sum())
    # The inverse of Fisher's information (Johnson, Kotz and Balakrishnan 1995).
    asymptotic = result.params["width"] * np.sqrt(np.array([1.1087, 0.6079]) / len(Y))
    assert_allclose(result.std_errors, asymptotic, rtol=0.05)
    assert_allclose(ff.fit_model(Gumbel(Y), vcov="robust").std_errors, asymptotic, rtol=0.15)


def test_the_summary_and_the_table(result):
    text = str(result.summary())
    assert text.startswith("Gumbel") and f"{result.params['width']:.5f}" in text
    assert "efficiency" not in text
    assert f"{result.params['mode']:.3f}" in ff.table(result)


def test_the_interval_inverts_the_likelihood_ratio(result):
    for width in result.conf_int().loc["width"]:
        best = optimize.minimize_scalar(
            lambda mode, width=width: -stats.gumbel_r.logpdf(Y, mode, width).sum(), (25, 35)
        )
        assert 2 * (result.llf + best.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.02)


@pytest.mark.parametrize("method", ["parametric", "rows"])
def test_the_bootstrap(method, result):
    assert_allclose(result.bootstrap(40, method=method).std_errors, result.std_errors, rtol=0.35)


def test_a_held_parameter_is_tested_and_stays_held(result):
    held = ff.fit_model(Gumbel(Y), fixed={"width": 3.5})
    expected = stats.chi2.sf(2 * (result.llf - held.llf), 1)
    assert ff.lrtest(result, held).pvalue == pytest.approx(expected)
    assert ff.lrtest(held, result, method="bootstrap", replications=9).pvalue == 0.1
    assert (held.bootstrap(3).draws["width"] == 3.5).all()


def test_what_it_lacks_is_refused(result):
    for call in (result.efficiency, result.elasticities, result.predict, lambda: ff.lrtest(result)):
        with pytest.raises(ff.FrontierError, match="This model has no"):
            call()


def test_the_search_names_no_parameter_and_no_model():
    for path in (Path(ff.__file__).parent / "estimation").glob("*.py"):
        text = path.read_text("utf-8")
        assert not re.search(r"sigma|theta|mu_u|alpha_v|Intercept|membership|copula", text), path
        assert not re.search(r"models\.(frontier|system|mixture)", text), path


class Regression(ff.Model):
    parameters = ff.ParameterTable.of(
        ff.Parameter("level"), ff.Parameter("slope"), ff.Parameter("sd", lower=0, attainable=False)
    )

    def __init__(self, x, y):
        self.x, self.y, self.sample = x, y, ff.Sample.of(len(y))

    def loglikeobs(self, coefficients, precision=None):
        level, slope, sd = self.parameters.report(coefficients)
        return stats.norm.logpdf(self.y, level + slope * self.x, sd)

    def resample(self, units):
        return Regression(self.x[units], self.y[units])


X = np.random.default_rng(1).normal(5, 1.5, len(Y))


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e6, 0.01), (1, 1e3), (1e-3, 1)])
def test_the_units_of_the_data_do_not_matter(x_unit, y_unit):
    x, y = x_unit * X, y_unit * (Y + 3 * X)
    result, expected = ff.fit_model(Regression(x, y)), stats.linregress(x, y)
    assert result.params["slope"] == pytest.approx(expected.slope, rel=1e-4)
    assert result.std_errors["slope"] == pytest.approx(expected.stderr, rel=0.02)
    draws = result.bootstrap(2, method="rows").draws["slope"]
    assert_allclose(draws, expected.slope, atol=4 * expected.stderr)


@pytest.mark.parametrize(
    ("method", "mistake", "message"),
    [
        ("loglikeobs", lambda model, at: Gumbel.loglikeobs(model, at).sum(), "one value for each"),
        ("score_obs", lambda model, at: Gumbel.score_obs(model, at).T, "must have shape"),
        ("score_obs", lambda model, at: 2 * Gumbel.score_obs(model, at), "disagrees"),
        ("hessian", lambda model, at, weights: -np.eye(2), "hessian disagrees"),
    ],
)
def test_mistakes_in_a_model_are_named(method, mistake, message):
    with pytest.raises(ff.FrontierError, match=message):
        ff.fit_model(type("Wrong", (Gumbel,), {method: mistake})(Y))


def test_fits_are_compared_only_if_they_show_their_data():
    model = Regression(X, Y)
    with pytest.raises(ff.FrontierError, match="observed"):
        ff.lrtest(ff.fit_model(model, fixed={"slope": 0}), ff.fit_model(model))


class Scored(ff.Model):
    """y = mean - u, with u exponential and no noise to hide it. Its frontier is its own."""

    parameters = ff.ParameterTable.of(ff.Parameter("width", lower=0, attainable=False))

    def __init__(self, u):
        self.u, self.sample = u, ff.Sample.of(len(u))

    def loglikeobs(self, coefficients, precision=None):
        (width,) = self.parameters.report(coefficients)
        return -self.u / width - np.log(width)

    def posterior(self, params, query):
        return np.column_stack([self.u, np.exp(-self.u), *[self.u] * (2 + len(query.levels))])

    def frontiers(self, params):
        certain = np.ones(len(self.u))
        return [Component("", self, params, certain, certain)]


def test_a_model_with_a_frontier_of_its_own_has_ranks_and_clear_errors():
    u = np.random.default_rng(0).exponential(0.3, 50)
    result = ff.fit_model(Scored(u))
    assert result.ranking()["rank"].tolist() == (u.argsort().argsort() + 1).tolist()
    assert "Mean efficiency" in result.summary()
    for call in (result.elasticities, result.skewness, lambda: result.residuals, result.plot):
        with pytest.raises(ff.FrontierError, match="no frontier"):
            call()
    with pytest.raises(ff.FrontierError, match="needs firm_effect="):
        result.firm_effects()
