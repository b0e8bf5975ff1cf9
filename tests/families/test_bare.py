"""Families with only the required methods, typed as a textbook prints them."""

from types import FunctionType

import numpy as np
import pytest
from scipy import special

import frontierfit as ff
from frontierfit.testing import check_family

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FORMULA = "log_y ~ log_x1 + log_x2"


class Aps2b(ff.Copula):
    name = "bare_aps2b"
    parameters = (ff.Parameter("theta", lower=-1, upper=1),)

    def pdf(self, a, b, theta):
        return 1 + theta * (1 - 2 * a) * (1 - 4 * np.abs(b - 0.5))

    def cdf(self, a, b, theta):
        return a * b + theta * a * (1 - a) * (b - 0.5) * (1 - 2 * np.abs(b - 0.5))

    def hfunc(self, a, b, theta):
        return b + theta * (1 - 2 * a) * (b - 0.5) * (1 - 2 * np.abs(b - 0.5))


class Frank(ff.Copula):
    name = "bare_frank"
    parameters = (ff.Parameter("theta"),)

    def pdf(self, a, b, theta):
        whole, x, y = (1 - np.exp(-theta * p) for p in (1, a, b))
        return theta * whole * np.exp(-theta * (a + b)) / (whole - x * y) ** 2

    def cdf(self, a, b, theta):
        whole, x, y = (1 - np.exp(-theta * p) for p in (1, a, b))
        return -1 / theta * np.log(1 - x * y / whole)

    def hfunc(self, a, b, theta):
        whole, x, y = (1 - np.exp(-theta * p) for p in (1, a, b))
        return np.exp(-theta * a) * y / (whole - x * y)


class Clayton(ff.Copula):
    name = "bare_clayton"
    parameters = (ff.Parameter("theta", lower=0),)

    def pdf(self, a, b, theta):
        total = a**-theta + b**-theta - 1
        return (1 + theta) * (a * b) ** (-theta - 1) * total ** (-2 - 1 / theta)

    def cdf(self, a, b, theta):
        return (a**-theta + b**-theta - 1) ** (-1 / theta)

    def hfunc(self, a, b, theta):
        return a ** (-theta - 1) * (a**-theta + b**-theta - 1) ** (-1 - 1 / theta)


class OpenClayton(Clayton):
    parameters = (ff.Parameter("theta", lower=0, attainable=False),)


class Normal(ff.Noise):
    name = "bare_normal"

    def pdf(self, v):
        return np.exp(-v * v / 2) / np.sqrt(2 * np.pi)

    def cdf(self, v):
        return (1 + special.erf(v / np.sqrt(2))) / 2


class GenLogistic(ff.Noise):
    name = "bare_genlogistic"
    parameters = (ff.Parameter("alpha_v", lower=0, attainable=False),)

    def pdf(self, v, alpha):
        odds = np.exp(-v - special.digamma(alpha) + special.digamma(1))
        return alpha * odds / (1 + odds) ** (alpha + 1)

    def cdf(self, v, alpha):
        return (1 + np.exp(-v - special.digamma(alpha) + special.digamma(1))) ** -alpha


class Epanechnikov(ff.Noise):
    name = "epanechnikov"
    support = (-1.0, 1.0)

    def pdf(self, v):
        return 0.75 * (1 - v * v)

    def cdf(self, v):
        return 0.5 + 0.75 * v - 0.25 * v**3


class Exponential(ff.Inefficiency):
    name = "bare_exponential"

    def pdf(self, u):
        return np.exp(-u)

    def cdf(self, u):
        return 1 - np.exp(-u)


class Weibull(ff.Inefficiency):
    name = "bare_weibull"
    parameters = (ff.Parameter("shape_u", lower=0, attainable=False),)

    def pdf(self, u, k):
        return k * u ** (k - 1) * np.exp(-(u**k))

    def cdf(self, u, k):
        return 1 - np.exp(-(u**k))


class Uniform(ff.Inefficiency):
    name = "bare_uniform"
    support = (0.0, 1.0)

    def pdf(self, u):
        return np.ones_like(u)

    def cdf(self, u):
        return u


COPULAS = [(Aps2b(), "aps2b"), (Frank(), "frank"), (Clayton(), "clayton")]
COPULAS += [(OpenClayton(), "clayton")]
MARGINALS = [(Normal(), "normal"), (GenLogistic(), "genlogistic"), (Weibull(), "weibull")]
MARGINALS += [(Exponential(), "exponential"), (Uniform(), "uniform")]


def cross_section(**options):
    return ff.fit(FORMULA, ff.datasets.farms(200), **options)


def panel(**options):
    return ff.fit(FORMULA, ff.datasets.panel(30, 4), panel=("firm", "year"), **options)


def system(**options):
    prices = ["log_p1", "log_p2", "log_p3"]
    return ff.fit_system(f"{FORMULA} + log_x3", ff.datasets.plants(120), prices=prices, **options)


@pytest.mark.parametrize("bare", [*dict(COPULAS + MARGINALS), Epanechnikov()], ids=repr)
def test_it_passes_the_contract(bare):
    check_family(bare)


@pytest.mark.parametrize("model", [cross_section, panel, system])
@pytest.mark.parametrize(("bare", "name"), COPULAS[:3], ids=repr)
def test_a_copula_reaches_the_built_in_maximum(model, bare, name):
    assert model(copula=bare).llf == pytest.approx(model(copula=name).llf, abs=5e-3)


@pytest.mark.parametrize(("bare", "name"), MARGINALS, ids=repr)
def test_a_marginal_reaches_the_built_in_maximum(bare, name):
    found, wanted = (panel(copula="fgm", **{bare.kind: each}).llf for each in (bare, name))
    assert found == pytest.approx(wanted, abs=5e-3)


@pytest.mark.parametrize(("bare", "name"), COPULAS, ids=repr)
def test_the_defaults_find_what_the_built_in_declares(bare, name):
    built_in = ff.family("copula", name)
    assert (bare.folded, bare.kinked) == (built_in.folded, built_in.kinked)
    assert bare.independence == (None if isinstance(bare, OpenClayton) else (0.0,))
    # The textbook's Frank cancels to nothing just short of tau = 0.9, and its search ends there.
    assert bare.tau_range == pytest.approx(built_in.tau_range, abs=0.025)
    for tau in (0.1, 0.5, 0.85):
        theta = built_in.with_tau(tau)
        assert bare.tau(*theta) == pytest.approx(built_in.tau(*theta), abs=5e-4)


@pytest.mark.parametrize(("bare", "name"), MARGINALS[:4], ids=repr)
def test_thin_tails_are_recovered_from_the_density(bare, name):
    built_in, shapes = ff.family(bare.kind, name), bare.starting_values
    p = ff.Probability.from_score(np.array([-15.0, -8, -3.8, 0.3, 3.8, 8, 15]))
    with np.errstate(all="ignore"):
        x = bare.quantile(p, *shapes)
        assert built_in.tails(x, *shapes).score == pytest.approx(p.score, abs=1e-6)


@pytest.mark.parametrize(
    ("derived", "name"),
    [(ff.Rotated(OpenClayton(), 90), "clayton90"), (ff.Folded(Frank()), "folded_frank")],
    ids=repr,
)
def test_rotated_and_folded_copies_give_the_same_law(derived, name):
    ours, theirs = (
        ff.ComposedError(copula=each, sigma_u=0.4, sigma_v=0.2, theta=2.5)
        for each in (derived, name)
    )
    e = np.linspace(-1.2, 0.3, 7)
    assert ours.pdf(e) == pytest.approx(theirs.pdf(e), rel=1e-6)
    assert ours.rvs(200, seed=1) == pytest.approx(theirs.rvs(200, seed=1), abs=1e-7)


def test_it_serves_in_a_vine():
    ours, theirs = (
        ff.Vine([(first, 0.7), (second, -4.0)], {(1, 2): 0.4})
        for first, second in [(Aps2b(), Frank()), ("aps2b", "frank")]
    )
    points = theirs.rvs(100, seed=0)
    assert ours.rvs(100, seed=0) == pytest.approx(points, abs=1e-7)
    assert ours.logpdf(points) == pytest.approx(theirs.logpdf(points), abs=1e-7)


@pytest.mark.parametrize(
    ("bare", "name", "parameter"), [(Aps2b(), "aps2b", "theta"), (Weibull(), "weibull", "shape_u")]
)
def test_its_parameters_take_determinants(bare, name, parameter):
    found, wanted = (
        panel(determinants={parameter: "~ distance"}, **{bare.kind: each}) for each in (bare, name)
    )
    assert found.llf == pytest.approx(wanted.llf, abs=5e-3)


def test_a_bounded_noise_gives_a_density():
    error = ff.ComposedError(Epanechnikov(), "exponential", sigma_u=1, sigma_v=1)
    # Below -1 the convolution is exp(e) E[exp(-v)], and above 1 it is 0.
    assert error.pdf([-2.0, 1.5]) == pytest.approx([3 * np.exp(-3), 0], abs=1e-5)


def test_other_processes_bootstrap_it():
    # Like a class typed in a notebook, this one is in no module that a worker could import.
    members = {name: value for name, value in vars(Aps2b).items() if not name.startswith("__")}
    for_workers = {"__name__": "__main__", "np": np}
    for method in ("pdf", "cdf", "hfunc"):
        members[method] = FunctionType(members[method].__code__, for_workers)
    typed = type("Typed", (ff.Copula,), members | {"__module__": "__main__"})
    found = cross_section(copula=typed()).bootstrap(2, seed=1, n_jobs=2)
    wanted = cross_section(copula="aps2b").bootstrap(2, seed=1, n_jobs=1)
    assert found.failed == 0
    assert found.draws.to_numpy() == pytest.approx(wanted.draws.to_numpy(), abs=0.02)
