import numpy as np
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import optimize, stats

import frontierfit as ff
from frontierfit.distributions.convolution import convolve
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.quadrature import EXACT, FINE, ROUGH

NOISES = {
    "normal": {},
    "logistic": {},
    "laplace": {},
    "studentt": {"df_v": (3, 15)},
    "skewnormal": {"alpha_v": (-4, 4)},
    "genlogistic": {"alpha_v": (0.7, 6)},
}
INEFFICIENCIES = {
    "halfnormal": {},
    "exponential": {},
    "rayleigh": {},
    "uniform": {},
    "genexponential": {},
    "truncnormal": {"mu_u": (-2, 2)},
    "gamma": {"shape_u": (0.55, 4)},
    "weibull": {"shape_u": (0.8, 3)},
    "lognormal": {"shape_u": (0.3, 1)},
    "tslaplace": {"shape_u": (0.2, 4)},
}
COPULAS = {
    "independence": None,
    "fgm": (-1, 1),
    "gaussian": (-0.92, 0.92),
    "frank": (-18, 18),
    "clayton": (0.2, 6),
    "clayton90": (0.2, 6),
    "gumbel": (1.1, 4),
    "gumbel180": (1.1, 4),
    "joe": (1.1, 5),
    "joe270": (1.1, 5),
    "amh": (-0.9, 0.9),
    "plackett": (0.1, 13),
    "aps2a": (-0.5, 0.5),
    "aps2b": (-1, 1),
    "folded_frank": (-10, 10),
    "folded_gaussian": (-0.8, 0.8),
    "folded_clayton": (0.2, 3),
}
PAPER = {"sigma_u": 0.3, "sigma_v": 0.15, "alpha_v": 2.5, "theta": 0.6}


def random_model(seed):
    """Each family comes round in turn."""
    generator = np.random.default_rng(seed)
    noise, inefficiency = list(NOISES)[seed // 10 % 6], list(INEFFICIENCIES)[seed % 10]
    copula = list(COPULAS)[seed % len(COPULAS)]
    ranges = NOISES[noise] | INEFFICIENCIES[inefficiency] | {"theta": COPULAS[copula]}
    params = {name: generator.uniform(*span) for name, span in ranges.items() if span}
    params["sigma_u"] = np.exp(generator.uniform(np.log(0.02), np.log(2)))
    params["sigma_v"] = params["sigma_u"] * np.exp(generator.uniform(np.log(0.04), np.log(12)))
    if "mu_u" in params:
        params["mu_u"] *= params["sigma_u"]
    families = {"noise": noise, "inefficiency": inefficiency, "copula": copula}
    return families | {"cost": bool(generator.integers(2))} | params


@pytest.mark.parametrize("seed", range(170))
def test_density_and_scores_equal_plain_quadrature(seed):
    model = random_model(seed)
    error, plain = ff.ComposedError(**model), textbook.Composed(**model)
    points = np.quantile(error.rvs(400, seed), [0.003, 0.4, 0.997])
    found = error.efficiency(points).assign(logpdf=error.logpdf(points))
    expected = [
        [np.log(mass.sum()), u @ mass / mass.sum(), np.exp(-u) @ mass / mass.sum()]
        for u, mass in map(plain.posterior, points)
    ]
    assert_allclose(found[["logpdf", "u", "te"]], expected, rtol=0, atol=1e-7, err_msg=str(model))


@pytest.mark.parametrize("seed", range(0, 170, 7))
@pytest.mark.slow
def test_cdf_draws_and_moments_agree_with_the_density(seed):
    model = random_model(seed)
    error = ff.ComposedError(**model)
    draws = error.rvs(1500, seed)
    assert stats.kstest(draws, error.cdf).pvalue > 1e-4
    ends = np.quantile(draws, [0.05, 0.9])
    e, weights = textbook.panels(np.r_[0.0, np.linspace(*ends, 100)].clip(*ends))
    assert_allclose(np.diff(error.cdf(ends)), weights @ error.pdf(e), atol=2e-6)
    if model["noise"] != "studentt":  # whose third moment converges too slowly to check
        e, weights = textbook.panels(draws.std() * 0.05 * np.sinh(np.linspace(-10.5, 10.5, 211)))
        mass = weights * error.pdf(e)
        mean = e @ mass
        expected = [mean, (e - mean) ** 2 @ mass, (e - mean) ** 3 @ mass]
        scale = draws.std() ** np.arange(1, 4)
        found = error.moments()[["mean", "variance", "m3"]]
        assert_allclose(found / scale, expected / scale, atol=2e-5, rtol=2e-5)


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"inefficiency": "truncnormal", "mu_u": 0.3, "cost": True},
        {"noise": "laplace", "inefficiency": "gamma", "shape_u": 2.0},
        {"copula": "frank", "theta": -4.0, "inefficiency": "rayleigh"},
    ],
)
def test_quantiles_and_mode_of_u_given_e(model):
    model = model | {"sigma_u": 0.4, "sigma_v": 0.2}
    plain, e = textbook.Composed(**model), -0.35
    row = ff.ComposedError(**model).efficiency(e, level=0.9).iloc[0]
    below = [plain.quad(e, -np.log(row[end])) for end in ("te_upper", "te_lower")]
    assert_allclose(np.array(below) / plain.quad(e, 12), [0.05, 0.95], atol=1e-4)
    mode = optimize.minimize_scalar(lambda u: -plain.joint(u, e), bounds=(0, 1.5)).x
    assert row["u_mode"] == pytest.approx(mode, abs=1e-4)
    assert row["te_jlms"] == pytest.approx(np.exp(-row["u"]))


def test_the_papers_closed_form_equals_the_general_path():
    error, e = ff.ComposedError("genlogistic", "exponential", "fgm", **PAPER), [-1, -0.2, 0.4]
    density, te = ff.hypergeometric(e, **PAPER)
    assert_allclose(density, [0.12589730627, 1.54474332584, 0.0748568260994], rtol=1e-9)
    assert_allclose(error.pdf(e), density, rtol=1e-8)
    assert_allclose(error.efficiency(e)["te"], te, rtol=1e-8)
    assert_allclose(error.moments()[["variance", "m3"]], [0.116364118266, -0.039209776132])


def test_the_truncated_normal_tends_to_the_exponential():
    e = np.linspace(-2, 0.5, 6)
    far = ff.ComposedError(inefficiency="truncnormal", mu_u=-1e8 / 0.3, sigma_u=1e4, sigma_v=0.2)
    assert_allclose(far.logpdf(e), stats.exponnorm.logpdf(-e, 1.5, scale=0.2), atol=1e-6)


def test_far_tails_and_gaps():
    error = ff.ComposedError(copula="fgm", theta=0.0, sigma_u=0.4, sigma_v=0.2)
    e = np.array([-12, -6, 3, 6.0])
    assert_allclose(error.logpdf(e), textbook.normal_halfnormal(e, 0.4, 0.2), rtol=1e-8)
    assert_allclose(error.pdf([-np.inf, np.nan, np.inf]), [0, np.nan, 0])
    assert_allclose(error.cdf([-np.inf, np.nan, np.inf]), [0, np.nan, 1])


@pytest.mark.parametrize(
    ("params", "message"),
    [({}, "sigma_v"), ({"sigma_v": -1}, "sigma_v"), ({"sigma_vv": 1}, "sigma_vv.*sigma_v")],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ff.FrontierError, match=message):
        ff.ComposedError(sigma_u=1, **params)


@pytest.mark.parametrize(
    ("e", "model"),
    [
        (-0.3467, {"inefficiency": "truncnormal", "mu_u": -0.9, "copula": "clayton", "theta": 3.0}),
        (-0.8148, {"noise": "skewnormal", "alpha_v": 3.0, "copula": "clayton", "theta": 1.8}),
        (
            -2.714,
            {
                "noise": "logistic",
                "inefficiency": "exponential",
                "copula": "gaussian",
                "theta": 0.88,
            },
        ),
        (-0.9977, {"noise": "genlogistic", "alpha_v": 2.0, "copula": "gaussian", "theta": 0.96}),
        (-1.5492, {"noise": "studentt", "df_v": 5.0, "copula": "gaussian", "theta": 0.87}),
    ],
)
def test_a_narrow_peak_is_found_by_every_rule_and_from_any_earlier_grid(e, model):
    residuals, grids = e * np.linspace(0.5, 1.5, 9), {rule: {} for rule in (ROUGH, FINE, EXACT)}
    for sigma_v, shift in ((0.02, 0), (9e-4, 0), (1e-4, 0), (1e-4, -0.1)):
        given = model | {"sigma_u": 1.0, "sigma_v": sigma_v}
        errors, error = textbook.Composed(**given), ff.ComposedError(**given)
        rows = Rows(error._values | {"e": residuals + shift})
        with np.errstate(all="ignore"):
            expected = [
                textbook.unit_loglike(errors, each, np.ones(1))
                for each in rows.values["e"][:, None]
            ]
            for rule, kept in grids.items():
                for used in (None, kept):
                    found = convolve(error.distribution, rows, rule, grids=used).log
                    assert_allclose(found, expected, atol=0.02 if rule is ROUGH else 1e-4)


def test_very_many_rows_have_the_densities_of_a_few():
    law = ff.ComposedError(copula="frank", theta=3, sigma_u=0.4, sigma_v=0.2)
    e = law.rvs(400_000, 0)
    ends = np.r_[e.argmin(), e.argmax(), 0:10]
    assert_allclose(law.logpdf(e)[ends], law.logpdf(e[ends]), atol=1e-7)
