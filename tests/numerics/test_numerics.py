import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from frontierfit.numerics.box import Box
from frontierfit.numerics.interpolation import tabulate
from frontierfit.numerics.maximise import Derivatives, climb
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.roots import golden_peak, solve_increasing
from frontierfit.numerics.special import log_mass, truncated_moments


@pytest.mark.parametrize("r", [-1e4, -30, -10.1, -9.9, -1, 0, 3, 25, 100])
def test_truncated_moments_keep_their_digits_in_both_tails(r):
    with mp.workdps(80):
        x = mp.mpf(r)
        mills = mp.ncdf(x) / mp.npdf(x)
        raw = [1, x + 1 / mills]
        expected_log, excess = (
            float(mp.log(mills) - max(x, 0) ** 2 / 2),
            float(1 / mills + min(x, 0)),
        )
        for k in (1, 2, 3):
            raw.append(x * raw[k] + k * raw[k - 1])
        central = [
            float(sum(mp.binomial(n, k) * raw[k] * (-raw[1]) ** (n - k) for k in range(n + 1)))
            for n in (2, 3, 4)
        ]
    point = np.array([float(r)])
    with np.errstate(all="ignore"):  # as at every entry point
        log = log_mass(point)
        found = np.ravel(truncated_moments(point, log))
    assert_allclose(log, expected_log, rtol=1e-12)
    assert_allclose(found, [excess, float(raw[1]), *central], rtol=1e-6, atol=1e-60)


@pytest.mark.parametrize("score", [-30.0, -6.0, 0.3, 9.0, 30.0])
def test_a_probability_keeps_both_tails(score):
    lower, upper = float(mp.ncdf(score)), float(mp.ncdf(-score))
    with np.errstate(all="ignore"):
        for p in (
            Probability.from_score(np.array(score)),
            Probability.from_tails(lower, upper),
            Probability.from_log_lower(special.log_ndtr(score)),
            Probability.from_log_upper(special.log_ndtr(-score)),
        ):
            assert_allclose([p.lower, p.upper, p.score], [lower, upper, score], rtol=1e-11)


@pytest.mark.parametrize("function", [np.sin, np.abs, lambda x: np.tanh(200 * x)])
def test_a_table_is_used_only_where_it_is_accurate(function):
    points = np.random.default_rng(0).uniform(-3, 4, 5000)
    found = tabulate(lambda x: function(x)[:, None], points, 100, 1e-10)
    assert_allclose(found[:, 0], function(points), atol=1e-8)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(("top", "summit"), [(5, [1, 1]), (0.5, [0.5, 0.25])])
def test_a_climb_finds_rosenbrocks_summit_in_a_box(exact, top, summit):
    def objective(x, curvature):
        bend = optimize.rosen_hess(x) if exact else 100 * np.eye(2) if curvature else None
        return Derivatives(-optimize.rosen(x), -optimize.rosen_der(x), bend, exact)

    found = climb(objective, np.array([-1.2, 1]), Box(np.full(2, -5), np.array([top, 5])), 1e-13)
    assert found.ending == "top"
    assert_allclose(found.x, summit, atol=1e-4)


def test_many_roots_and_peaks_at_once():
    targets = np.linspace(-6, 6, 9)

    def arctan(x):
        return np.arctan(x - targets), 1 / (1 + (x - targets) ** 2)

    assert_allclose(solve_increasing(arctan, 0 * targets, -40, 40), targets, atol=1e-9)
    peaks = golden_peak(lambda x: -np.abs(x - targets), targets - 1, targets + 2)
    assert_allclose(peaks, targets, atol=1e-5)


@np.errstate(all="ignore")  # as in a fit
def test_a_climb_stalls_where_its_curvature_overflows():
    def objective(x, curvature):
        gradient = np.array([1.0, 1e199 if x[0] else 0.0])
        bend = np.eye(2) + np.outer(gradient, gradient) if x[0] else 100 * np.eye(2)
        return Derivatives(x[0] - 1e3 * (x[0] > 0.02), gradient, bend if curvature else None)

    found = climb(
        objective, np.zeros(2), Box(np.full(2, -5), np.full(2, 5)), 1e-9, 200, 100 * np.eye(2)
    )
    assert found.ending == "stalled" and np.isfinite(found.curvature).all()
