import pickle

import numpy as np
import pytest
from scipy import stats

import frontierfit as ff
from frontierfit.families import from_scipy
from frontierfit.testing import check_family

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")


class Textbook(stats.rv_continuous):
    def _pdf(self, x, rate):
        return rate * np.exp(-rate * x)

    def _cdf(self, x, rate):
        return 1 - np.exp(-rate * x)


@pytest.mark.parametrize(
    ("kind", "distribution"),
    [("noise", each) for each in (stats.hypsecant, stats.gumbel_r(3, 2), stats.t, stats.johnsonsu)]
    + [("inefficiency", each) for each in (stats.lomax, stats.pareto(4), stats.beta, stats.t(4, 1))]
    + [("inefficiency", Textbook(a=0, name="textbook"))],
)
def test_it_passes_the_contract(kind, distribution):
    check_family(from_scipy(distribution, kind))


@pytest.mark.parametrize(
    ("kind", "distribution", "name"),
    [
        ("noise", stats.norm(5, 2), "normal"),
        ("noise", stats.logistic, "logistic"),
        ("inefficiency", stats.norm, "halfnormal"),
        ("inefficiency", stats.expon(loc=3), "exponential"),
        ("inefficiency", stats.weibull_min, "weibull"),
    ],
)
def test_a_fit_matches_the_built_in_family(kind, distribution, name):
    data, options = ff.datasets.panel(30, 4), {"panel": ("firm", "year"), "copula": "fgm"}
    found, wanted = (
        ff.fit("log_y ~ log_x1 + log_x2", data, **options, **{kind: each})
        for each in (distribution, name)
    )
    assert found.llf == pytest.approx(wanted.llf, abs=1e-4)


def test_both_tails_are_kept():
    noise, scores = from_scipy(stats.norm, "noise"), np.array([-45.0, -20, 20, 45])
    with np.errstate(all="ignore"):
        assert noise.tails(scores).score == pytest.approx(scores)
        assert noise.quantile(ff.Probability.from_score(scores[1:])) == pytest.approx(scores[1:])


def test_shapes_range_over_a_finite_mean():
    (df,) = from_scipy(stats.t, "noise").parameters
    assert (df.name, df.range_text) == ("df_v", "(1, inf)")
    a, b = from_scipy(stats.betaprime, "inefficiency").parameters
    assert (a.name, a.lower, b.name, b.lower) == ("a_u", 0, "b_u", 1)
    assert from_scipy(stats.beta, "inefficiency").support == (0, 1)


def test_it_pickles():
    made = pickle.loads(pickle.dumps(from_scipy(stats.lomax, "inefficiency", "mine")))
    assert (made.name, made.cdf(1.0, 3.0)) == ("mine", pytest.approx(7 / 8))


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
def test_it_takes_a_random_variable():
    made = pickle.loads(pickle.dumps(ff.family("noise", stats.Normal(mu=2, sigma=3))))
    assert made.cdf(3.0) == pytest.approx(stats.norm.cdf(1))
    made = pickle.loads(pickle.dumps(ff.family("inefficiency", stats.Uniform(a=2, b=6))))
    assert made.cdf(3.0) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("distribution", "kind", "message"),
    [
        (stats.cauchy, "noise", "no finite mean"),
        (stats.lomax(0.5), "inefficiency", "no finite mean"),
        (stats.poisson(2), "noise", "poisson is not a continuous"),
        (stats.weibull_max(2), "inefficiency", "no mass above 0"),
        (stats.gamma(-1), "inefficiency", "one valid number"),
        (stats.erlang, "inefficiency", "whole number"),
        (stats.norm, "copula", "not 'copula'"),
    ],
)
def test_what_cannot_serve_is_refused(distribution, kind, message):
    with pytest.raises(ff.FrontierError, match=message):
        ff.family(kind, distribution)
