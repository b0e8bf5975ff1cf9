"""A model from outside the package gets everything from the protocol alone."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import frontierfit as ff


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
