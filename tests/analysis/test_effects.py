"""Contrasts, against the moments of u on data in which the dummy is set by hand."""

import numpy as np
import pandas as pd
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import stats
from textbook import FORMULA, PANEL

import frontierfit as ff
from frontierfit.options import prepare

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)


def simulated_firms():
    """Shuffled, and with a gap. `d` and `region` last, and `z` does not."""
    data = ff.datasets.panel(40, 5).sample(frac=1, random_state=0)
    z = np.random.default_rng(0).normal(size=len(data))
    z[3] = np.nan
    region = np.array(["east", "north", "west"])[data["firm"] % 3]
    d = data["firm"] % 2
    return data.assign(z=z, region=region, d=d, coop=d == 1, sex=d + 1, size=1 + data["firm"] % 3)


FIRMS = simulated_firms()
WEST, EAST, NORTH = ({"region": name} for name in ("west", "east", "north"))
REGIONS = {"region[T.north]": (EAST, NORTH), "region[T.west]": (EAST, WEST)}


def held_fit(determinants):
    """A truncated normal, with the coefficients of its determinants held at arbitrary values."""
    options = {"inefficiency": "truncnormal", "determinants": determinants}
    model = prepare({}, FORMULA, FIRMS, **options).model
    names = [name for name in model.parameters.names if "_u" in name]
    values = np.random.default_rng(1).uniform(0.1, 0.5, len(names))
    return ff.fit(FORMULA, FIRMS, fixed=dict(zip(names, values, strict=True)), **options)


def moments_on(result, data):
    design = result.estimate.model.design.replay(data)
    mu, log_sigma = (
        design.determinants[name].values @ result.params.filter(like=f"{name}.")
        for name in ("mu_u", "sigma_u")
    )
    sigma = np.exp(log_sigma)
    hazard = stats.norm.pdf(mu / sigma) / stats.norm.cdf(mu / sigma)
    mean = mu + sigma * hazard
    return {"mean": design.align(mean), "variance": design.align(sigma * (sigma - hazard * mean))}


@pytest.mark.parametrize(
    ("mu", "sigma", "expected"),
    [
        ("d * z", "I(d * z) + factor(d)", {"d": ({"d": 0}, {"d": 1})}),
        ("scale(sex)", "z", {"sex": ({"sex": 1}, {"sex": 2})}),
        ("coop + I(coop * z)", "z", {"coop": ({"coop": False}, {"coop": True})}),
        ("region * z", "I(region == 'west')", REGIONS),
        ("z", "I(region == 'west') + I(region == 'north')", REGIONS),
        ("I((z > 0) * z)", "z", {}),
        (
            "factor(size)",
            "I((size == 3) * z) + size",
            {f"factor(size)[T.{k}]": ({"size": 1}, {"size": k}) for k in (2, 3)},
        ),
        ("z", "I(region == 'west')", {"I(region == 'west')": (NORTH, WEST)}),
        (
            "z",
            "C(region, contr.sum):d",
            {"d": ({"d": 0}, {"d": 1})}
            | {k.replace("region", "C(region, contr.sum)"): v for k, v in REGIONS.items()},
        ),
        (
            "relevel(region, 'west')",
            "z",
            {
                "relevel(region, 'west')[T.east]": (WEST, EAST),
                "relevel(region, 'west')[T.north]": (WEST, NORTH),
            },
        ),
        (
            "I(year > 2013)",
            "I((year > 2013) * z)",
            {"I(year > 2013)": ({"year": 2012}, {"year": 2015})},
        ),
    ],
)
def test_a_contrast_sets_the_level_in_every_term(mu, sigma, expected):
    result = held_fit({"mu_u": f"~ {mu}", "sigma_u": f"~ {sigma}"})
    for moment in ("mean", "variance"):
        effects = result.marginal_effects(moment)
        assert set(effects) == {"z", *expected}
        assert_allclose(effects["z"], result.marginal_effects(moment, contrasts=False)["z"])
        for name, settings in expected.items():
            base, level = (moments_on(result, FIRMS.assign(**at))[moment] for at in settings)
            assert_allclose(effects[name], level - base, atol=1e-8)


def test_a_panels_contrast_has_the_delta_methods_error_and_stands_in_the_table():
    result = ff.fit(FORMULA, FIRMS, panel=PANEL, time_effect="decay", scaling="~ d + z")

    def contrast(p):
        index = p["scaling.z"] * FIRMS["z"] - p["eta"] * (FIRMS["year"] - FIRMS["year"].max())
        return HALF_NORMAL_MEAN * p["sigma_u"] * np.exp(index) * np.expm1(p["scaling.d"])

    assert_allclose(result.marginal_effects()["d"], contrast(result.params))
    slope = textbook.jacobian(lambda p: contrast(p).mean(), result.params, 1e-5)
    expected = [contrast(result.params).mean(), np.sqrt(slope @ result.cov @ slope)]
    assert_allclose(result.marginal_effects(average=True).loc["d"], expected, rtol=1e-4)
    table = ff.table(result, "xlsx", marginal_effects=True, stars=False, digits=5).set_index("")
    assert table.loc["Effect on E[u]: d"].item() == "{:.5f}\n({:.5f})".format(*expected)
    # sfaR's derivative is the coefficient times E[u].
    d = result.params["scaling.d"]
    mean = contrast(result.params) / np.expm1(d) * np.exp(d * FIRMS["d"])
    assert_allclose(result.marginal_effects(contrasts=False)["d"], d * mean, rtol=1e-6)


def test_the_contrasts_of_persistent_and_transient_inefficiency_add_up():
    held = {"sigma_u.Intercept": -2, "sigma_u.d": 0.5, "sigma_p.Intercept": -1, "sigma_p.d": -1}
    held |= {"sigma_p.ave(z, firm)": 0, "sigma_v": 0.2, "log_x1": 0.5, "log_x2": 0.3}
    determinants = {"sigma_u": "~ d", "sigma_p": "~ d + ave(z, firm)"}
    result = ff.fit(
        FORMULA, FIRMS, panel=PANEL, persistent="halfnormal", determinants=determinants, fixed=held
    )
    parts = pd.Series(
        {"transient": np.exp(-1.5) - np.exp(-2), "persistent": np.exp(-2) - np.exp(-1)}
    )
    parts["whole"] = parts.sum()
    for part, change in parts.items():
        effects = result.marginal_effects(part=part).dropna()
        assert_allclose(effects["d"], HALF_NORMAL_MEAN * change)
    assert list(effects) == ["d", "ave(z, firm)"]


def test_a_contrast_that_needs_an_empty_cell_is_a_gap():
    data = FIRMS.assign(coop=FIRMS["coop"] & (FIRMS["region"] != "west"))
    result = ff.fit(FORMULA, data, determinants={"sigma_u": "~ region * coop"})
    effects = result.marginal_effects()
    assert effects["coop"].isna().equals(data["region"] == "west")
    base, step = result.params[["sigma_u.Intercept", "sigma_u.coop"]]
    expected = HALF_NORMAL_MEAN * np.exp(base) * np.expm1(step)
    assert_allclose(effects["coop"][data["region"] == "east"], expected)
