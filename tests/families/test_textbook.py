"""Plain formulas that are 0/0 on a bound, or overflow, against values worked out by hand."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import frontierfit as ff
from frontierfit.testing import check_family

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FORMULA = "log_y ~ log_x1 + log_x2"


class BB1(ff.Copula):
    name = "plain_bb1"
    parameters = (ff.Parameter("theta", lower=0), ff.Parameter("delta", lower=1))

    def hfunc(self, a, b, theta, delta):
        x, y = (a**-theta - 1) ** delta, (b**-theta - 1) ** delta
        outer = (1 + (x + y) ** (1 / delta)) ** (-1 / theta - 1)
        return outer * (x + y) ** (1 / delta - 1) * x ** (1 - 1 / delta) * a ** (-theta - 1)

    def pdf(self, a, b, theta, delta):
        x, y = (a**-theta - 1) ** delta, (b**-theta - 1) ** delta
        root = (x + y) ** (1 / delta)
        outer = (1 + root) ** (-1 / theta - 2) * (x + y) ** (1 / delta - 2)
        bend = theta * (delta - 1) + (theta * delta + 1) * root
        return outer * bend * (x * y) ** (1 - 1 / delta) * (a * b) ** (-theta - 1)


class BB7(ff.Copula):
    name = "plain_bb7"
    parameters = (ff.Parameter("theta", lower=1), ff.Parameter("delta", lower=0))

    def hfunc(self, a, b, theta, delta):
        x, y = (1 - (1 - a) ** theta) ** -delta, (1 - (1 - b) ** theta) ** -delta
        outer = (1 - (x + y - 1) ** (-1 / delta)) ** (1 / theta - 1)
        return outer * (x / (x + y - 1)) ** (1 + 1 / delta) * (1 - a) ** (theta - 1)

    def pdf(self, a, b, theta, delta):
        x, y = (1 - (1 - a) ** theta) ** -delta, (1 - (1 - b) ** theta) ** -delta
        inner = (x + y - 1) ** (-1 / delta)
        outer = (1 - inner) ** (1 / theta - 2) * (x + y - 1) ** (-1 / delta - 2)
        bend = theta * (delta + 1) - (theta * delta + 1) * inner
        return outer * bend * (x * y) ** (1 + 1 / delta) * ((1 - a) * (1 - b)) ** (theta - 1)


class Tawn(ff.Copula):
    name = "plain_tawn"
    parameters = (ff.Parameter("theta", lower=1), ff.Parameter("psi", 0, 1))

    def cdf(self, a, b, theta, psi):
        x, y = -psi * np.log(a), -np.log(b)
        return a ** (1 - psi) * np.exp(-((x**theta + y**theta) ** (1 / theta)))

    def hfunc(self, a, b, theta, psi):
        x, y = -psi * np.log(a), -np.log(b)
        slope = 1 - psi + psi * x ** (theta - 1) * (x**theta + y**theta) ** (1 / theta - 1)
        return self.cdf(a, b, theta, psi) / a * slope

    def pdf(self, a, b, theta, psi):
        x, y = -psi * np.log(a), -np.log(b)
        total = x**theta + y**theta
        in_b = y ** (theta - 1) * total ** (1 / theta - 1)
        bend = (theta - 1) * psi * (x * y) ** (theta - 1) * total ** (1 / theta - 2)
        return (self.hfunc(a, b, theta, psi) * in_b + self.cdf(a, b, theta, psi) / a * bend) / b


class CostlyCdf(BB1):
    def cdf(self, a, b, theta, delta):
        raise AssertionError("A fit has no need of this.")


class Frechet(ff.Inefficiency):
    name = "plain_frechet"
    parameters = (ff.Parameter("shape_u", lower=0),)

    def pdf(self, u, k):
        return k * u ** (-1 - k) * np.exp(-(u**-k))

    def cdf(self, u, k):
        return np.exp(-(u**-k))


class Nakagami(ff.Inefficiency):
    name = "plain_nakagami"
    parameters = (ff.Parameter("shape_u", lower=0),)

    def pdf(self, u, k):
        return 2 * k**k / special.gamma(k) * u ** (2 * k - 1) * np.exp(-k * u * u)

    def cdf(self, u, k):
        return special.gammainc(k, k * u * u)


@pytest.mark.parametrize("plain", [BB1(), BB7(), Tawn(), Frechet(), Nakagami()], ids=repr)
def test_it_passes_the_contract(plain):
    check_family(plain)


@pytest.mark.parametrize(
    ("theta", "delta"), [(0, 1), (0, 2), (1e-13, 3), (0.5, 1), (2, 2.5), (6, 2)]
)
def test_tau_comes_from_hfunc(theta, delta):
    assert BB1().tau(theta, delta) == pytest.approx(1 - 2 / (delta * (theta + 2)), abs=1e-4)


def test_the_default_cdf_is_the_integral_of_hfunc():
    a, b = np.array([0.1, 0.5, 0.9]), np.array([0.3, 0.6, 0.95])
    assert BB1().cdf(a, b, 2.0, 1.0) == pytest.approx((a**-2 + b**-2 - 1) ** -0.5, abs=1e-7)


@pytest.mark.parametrize(
    ("plain", "point", "name"),
    [(BB1(), (0, 6), "gumbel"), (BB1(), (1e-12, 6), "gumbel"), (BB7(), (6, 0), "joe")],
    ids=repr,
)
def test_a_limit_on_a_bound_is_taken(plain, point, name):
    scales, e = {"sigma_u": 0.4, "sigma_v": 0.2}, np.linspace(-0.7, -0.2, 5)
    ours = ff.ComposedError(copula=plain, theta=point[0], delta=point[1], **scales)
    theirs = ff.ComposedError(copula=name, theta=6, **scales)
    assert ours.pdf(e) == pytest.approx(theirs.pdf(e), rel=1e-3)
    assert pickle.loads(pickle.dumps(ours)).pdf(e) == pytest.approx(ours.pdf(e))


def test_a_corner_that_cancels_is_reached_along_its_rays():
    a, b = (
        1 - np.array([[1e-9], [1e-4], [0.03]]) * [1.0, 1.2],
        1 - np.array([[1e-9], [1e-4], [0.03]]),
    )
    theta = np.array([[2.0], [6.0], [15.0]])
    points = ff.Probability.from_tails(a), ff.Probability.from_tails(b)
    joe = ff.family("copula", "joe")  # BB7 has its upper tail, whatever delta is
    with np.errstate(all="ignore"):
        assert not np.isfinite(BB7().pdf(a, b, theta, 1.0)).any()
        logs = BB7().log_density(*points, theta, 1.0)
        reached = BB7().conditional(*points, theta, 1.0).lower
    assert logs == pytest.approx(joe.log_density(*points, theta), abs=1e-5)
    assert reached == pytest.approx(joe.conditional(*points, theta).lower, abs=1e-5)


def test_the_search_reaches_from_independence_to_the_strongest_tau():
    bb1 = BB1()
    assert (bb1.independence, BB7().independence) == ((0, 1), (1, 0))
    # Clayton's theta and Gumbel's at tau = 0.9.
    ends = [parameter.limits[1] for parameter in bb1.searched_parameters]
    assert ends == pytest.approx([18, 10], rel=0.01)
    for tau in (0.002, 0.3, 0.8):
        assert bb1.tau(*bb1.with_tau(tau)) == pytest.approx(tau, abs=0.03)


def test_an_end_that_holds_independence_is_not_degenerate():
    tawn = Tawn()
    assert tawn.independence is None  # any theta will do at psi = 0
    assert tawn.tau(*tawn.weakest) == pytest.approx(0, abs=1e-4)
    theta = tawn.searched_parameters[0]
    assert (theta.limits[1] < 30, theta.degenerate) == (True, (False, False))


def test_bb1_is_no_lower_than_the_copulas_that_it_nests_and_calls_no_cdf():
    farms = ff.datasets.farms()
    nested = [ff.fit(FORMULA, farms, copula=name).llf for name in ("clayton", "gumbel")]
    assert ff.fit(FORMULA, farms, copula=CostlyCdf()).llf == pytest.approx(max(nested), abs=1e-3)


def test_a_shape_is_searched_where_its_formulas_work():
    (shape,) = Nakagami().searched_parameters
    assert not shape.closed[0]
    assert shape.limits[0] < 0.01
    assert 130 < shape.limits[1] < 143.1  # k**k overflows there


def test_an_overflow_near_the_centre_is_a_density_of_0():
    u = np.array([1e-6, 0.99, 1.02])
    with np.errstate(all="ignore"):
        density = np.exp(Frechet().logpdf(u, 100.0))
    assert density == pytest.approx([0, *stats.invweibull.pdf(u[1:], 100)])


class LogNormal(ff.Inefficiency):
    name = "plain_lognormal"
    parameters = (ff.Parameter("shape_u", lower=0),)

    def pdf(self, u, k):
        return np.exp(-(np.log(u) ** 2) / (2 * k * k)) / (u * k * np.sqrt(2 * np.pi))

    def cdf(self, u, k):
        return special.ndtr(np.log(u) / k)


def test_a_fit_keeps_off_a_bound_at_which_the_family_does_not_exist():
    farms = ff.datasets.farms()
    ours, theirs = (ff.fit(FORMULA, farms, inefficiency=u) for u in (LogNormal(), "lognormal"))
    assert ours.llf == pytest.approx(theirs.llf, abs=5e-3)
