"""The built-in families against SciPy, pyvinecopulib and 700-digit arithmetic."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import frontierfit as ff

LEVELS = np.array([0.001, 0.05, 0.3, 0.52, 0.8, 0.999])


@pytest.fixture(autouse=True)
def quietly_and_precisely():
    with np.errstate(all="ignore"), mp.workdps(700):
        yield


@pytest.mark.parametrize(
    ("kind", "name", "shapes", "reference"),
    [
        ("noise", "normal", (), stats.norm()),
        ("noise", "logistic", (), stats.logistic()),
        ("noise", "laplace", (), stats.laplace()),
        ("noise", "studentt", (3.5,), stats.t(3.5)),
        ("noise", "skewnormal", (-4.0,), stats.skewnorm(-4)),
        ("noise", "genlogistic", (0.3,), stats.genlogistic(0.3)),
        ("inefficiency", "halfnormal", (), stats.halfnorm()),
        ("inefficiency", "exponential", (), stats.expon()),
        ("inefficiency", "rayleigh", (), stats.rayleigh()),
        ("inefficiency", "uniform", (), stats.uniform()),
        ("inefficiency", "truncnormal", (1.5,), stats.truncnorm(-1.5, np.inf, loc=1.5)),
        ("inefficiency", "truncnormal", (-20.0,), stats.truncnorm(20, np.inf, loc=-20)),
        ("inefficiency", "gamma", (0.6,), stats.gamma(0.6)),
        ("inefficiency", "weibull", (1.7,), stats.weibull_min(1.7)),
        ("inefficiency", "lognormal", (0.8,), stats.lognorm(0.8)),
        ("inefficiency", "genexponential", (), stats.exponweib(2, 1)),
    ],
)
def test_marginals_match_scipy(kind, name, shapes, reference):
    ours, theirs = ff.family(kind, name), reference.ppf(LEVELS)
    x = theirs - (reference.mean() if kind == "noise" else 0)
    assert ours.pdf(x, *shapes) == pytest.approx(reference.pdf(theirs), rel=1e-8)
    assert ours.cdf(x, *shapes) == pytest.approx(LEVELS, rel=1e-7)
    assert ours.ppf(LEVELS, *shapes) == pytest.approx(x, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "degrees", "theta"),
    [("gaussian", 0, -0.7), ("frank", 0, 6.0), ("frank", 0, -3.0)]
    + [(name, turn, 2.5) for name in ("clayton", "gumbel", "joe") for turn in (0, 90, 180, 270)],
)
def test_copulas_match_pyvinecopulib(name, degrees, theta):
    pv = pytest.importorskip("pyvinecopulib")
    theirs = pv.Bicop(getattr(pv.BicopFamily, name), degrees, np.array([[theta]]))
    ours = ff.family("copula", f"{name}{degrees or ''}")
    points = np.array(np.meshgrid(LEVELS, LEVELS)).reshape(2, -1)
    for method, its in [("pdf", theirs.pdf), ("cdf", theirs.cdf), ("hfunc", theirs.hfunc1)]:
        found = getattr(ours, method)(*points, theta)
        assert found == pytest.approx(its(points.T), rel=1e-6, abs=1e-9)
    assert ours.tau(theta) == pytest.approx(theirs.tau, abs=1e-6)


def plackett(a, b, t):
    s = 1 + (t - 1) * (a + b)
    return (s - mp.sqrt(s * s - 4 * t * (t - 1) * a * b)) / (2 * (t - 1))


CDFS = {
    ("fgm", -0.9): lambda a, b, t: a * b * (1 + t * (1 - a) * (1 - b)),
    ("amh", 0.8): lambda a, b, t: a * b / (1 - t * (1 - a) * (1 - b)),
    ("frank", 30): lambda a, b, t: (
        -mp.log1p(mp.expm1(-t * a) * mp.expm1(-t * b) / mp.expm1(-t)) / t
    ),
    ("clayton", 3): lambda a, b, t: (a**-t + b**-t - 1) ** (-1 / t),
    ("gumbel", 3): lambda a, b, t: mp.exp(-(((-mp.log(a)) ** t + (-mp.log(b)) ** t) ** (1 / t))),
    ("joe", 3): lambda a, b, t: 1 - (1 - (1 - (1 - a) ** t) * (1 - (1 - b) ** t)) ** (1 / t),
    ("plackett", 40): plackett,
}


@pytest.mark.parametrize(("name", "theta"), CDFS)
@pytest.mark.parametrize("scores", [(-12, -11.5), (-12, 11), (11, -12), (11.5, 12), (0.3, 12)])
def test_copulas_keep_their_far_tails(name, theta, scores):
    def derivative(order):
        point, step = [mp.ncdf(score) for score in scores], mp.mpf(10) ** -120
        return mp.diff(lambda a, b: CDFS[name, theta](a, b, mp.mpf(theta)), point, order, h=step)

    ours, both = ff.family("copula", name), [ff.Probability.from_score(float(x)) for x in scores]
    reached, tails = derivative((1, 0)), ours.conditional(*both, theta)
    found = [ours.log_density(*both, theta), tails.log_lower, tails.log_upper]
    wanted = [float(mp.log(each)) for each in (derivative((1, 1)), reached, 1 - reached)]
    assert found == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize(
    ("kind", "name", "shapes", "cdf"),
    [
        ("noise", "logistic", (), lambda x: 1 / (1 + mp.exp(-x))),
        ("noise", "genlogistic", (2.0,), lambda x: (1 + mp.exp(-x - 1)) ** -2),
        ("noise", "studentt", (2.0,), lambda x: (1 + x / mp.sqrt(2 + x * x)) / 2),
        ("noise", "skewnormal", (1.0,), lambda x: mp.ncdf(x + 1 / mp.sqrt(mp.pi)) ** 2),
        ("inefficiency", "gamma", (2.0,), lambda x: 1 - (1 + x) * mp.exp(-x)),
        ("inefficiency", "truncnormal", (-9.0,), lambda x: 1 - mp.ncdf(-9 - x) / mp.ncdf(-9)),
        ("inefficiency", "genexponential", (), lambda x: mp.expm1(-x) ** 2),
        ("inefficiency", "tslaplace", (1.0,), lambda x: 1 - (4 - mp.exp(-x)) * mp.exp(-x) / 3),
    ],
)
def test_marginals_keep_their_far_tails(kind, name, shapes, cdf):
    ours = ff.family(kind, name)
    # Near u = 0 the likelihood needs u itself only to an absolute precision.
    p = ff.Probability.from_score(np.array([-15.0 if kind == "noise" else -4.0, 6, 15]))
    x = ours.quantile(p, *shapes)
    exact = [cdf(mp.mpf(each)) for each in x]
    for found in (p, ours.tails(x, *shapes)):
        assert found.log_lower == pytest.approx([float(mp.log(y)) for y in exact], abs=1e-6)
        assert found.log_upper == pytest.approx([float(mp.log(1 - y)) for y in exact], abs=1e-6)
