"""Redundant dummies are left out, and what that leaves without an estimate is not predicted."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff
from frontierfit.errors import DataError
from frontierfit.formula import Specification, build_design

FIXED = {"panel": ("pair", "year"), "firm_effect": "fixed"}
GRAVITY = "y ~ x + factor(exporter):factor(year) + factor(importer):factor(year)"


@pytest.fixture(scope="module")
def trade():
    """Six exporters, in the two blocs 0-2 and 3-5, and five importers over four years."""
    rng = np.random.default_rng(3)
    names = ["exporter", "importer", "year"]
    data = pd.MultiIndex.from_product([range(6), range(5), range(4)], names=names).to_frame(False)
    data["pair"] = data.exporter * 5 + data.importer
    data["bloc"] = np.where(data.exporter < 3, "east", "west")
    data["x"], data["z"] = rng.normal(size=(2, len(data)))
    error = rng.normal(0, 0.15, len(data)) - np.abs(rng.normal(0, 0.4, len(data)))
    return data.assign(y=0.5 * data.x + 0.1 * data.exporter + error)


def design_of(formula, data, **options):
    return build_design(Specification(formula, **options), data, {})


@pytest.mark.parametrize(
    ("right", "omitted"),
    [  # the coefficients that R's lm gives as NA
        ("bloc + factor(exporter)", ["factor(exporter)[T.5]"]),
        ("factor(exporter) + bloc", ["bloc[T.west]"]),
        ("I(year > 1) + factor(year)", ["factor(year)[T.3]"]),
        ("x + x:factor(exporter) + x:bloc", ["x:bloc[T.west]"]),
        ("x + factor(year)", []),
    ],
)
def test_the_later_of_the_dummies_is_omitted(trade, right, omitted):
    design = design_of(f"y ~ {right}", trade)
    assert list(design.omitted.get("the frontier", ())) == omitted
    assert not set(omitted) & set(design.frontier.names)


@pytest.mark.parametrize(
    "right", ["year + factor(year)", "x + I(2 * x):bloc", "bloc:year + factor(year)"]
)
def test_collinear_numbers_stay_an_error(trade, right):
    with pytest.raises(DataError, match="collinear"):
        design_of(f"y ~ {right}", trade)


def test_determinants_scaling_and_equations(trade):
    both = "~ factor(exporter) + bloc"
    options = {"determinants": {"sigma_u": both}, "scaling": both, "equations": [f"x {both} + z"]}
    design = design_of("y ~ x", trade, **options)
    assert list(design.omitted.values()) == [("bloc[T.west]",)] * 3


def test_the_fit_is_that_without_the_redundant_term(trade):
    both = ff.fit("y ~ x + factor(exporter) + bloc", trade)
    one = ff.fit("y ~ x + factor(exporter)", trade)
    assert_allclose(both.params, one.params, atol=1e-8)
    assert_allclose(both.predict(trade[::7]), one.fitted[::7], atol=1e-8)
    with pytest.warns(ff.FrontierWarning, match="Returns to scale"):
        assert_allclose(both.elasticities()["x"], one.params["x"])
    assert_allclose(*(fit.bootstrap(4, n_jobs=1).std_errors for fit in (both, one)), atol=1e-6)
    assert "Omitted from the frontier" in both.summary()
    assert "bloc[T.west]" in both.summary()
    with pytest.raises(DataError, match="cannot estimate the frontier in rows 0, 1"):
        both.predict(trade[:2].assign(bloc="west"))


def test_an_empty_cell_is_not_predicted(trade):
    is_empty = (trade.bloc == "east") & (trade.year == 0)
    design = design_of("y ~ x + bloc * factor(year)", trade[~is_empty])
    assert design.frontier.values.shape[1] == 1 + 7
    with pytest.raises(DataError, match="rows 0, 4, 8, 12, 16 and 10 more"):
        design.replay(trade)


def test_marginal_effects_that_are_not_estimable_are_gaps(trade):
    def effects(side):
        result = ff.fit("y ~ x + exporter", trade, determinants={"sigma_u": side})
        return result.marginal_effects(average=True, contrasts=False)["estimate"]

    both, one = effects("~ z + bloc + factor(exporter)"), effects("~ z + factor(exporter)")
    known = ["z", "factor(exporter)[T.1]", "factor(exporter)[T.2]"]
    assert_allclose(both[known], one[known], atol=1e-4)
    assert both.drop(known).isna().all()


def test_gravity_beside_pair_effects(trade):
    """By hand, each later year has a dummy for each exporter, and for all importers but one."""
    held = FIXED | {"fixed": {"sigma_u": 0.4, "sigma_v": 0.15}}
    result = ff.fit(GRAVITY, trade, **held)
    by_hand = {
        f"{side}{country}_{year}": 1.0 * ((trade[side] == country) & (trade.year == year))
        for side, countries in (("exporter", range(6)), ("importer", range(1, 5)))
        for country in countries
        for year in range(1, 4)
    }
    expected = ff.fit("y ~ x + " + " + ".join(by_hand), trade.assign(**by_hand), **held)
    assert len(result.params) == len(expected.params)
    assert result.llf == pytest.approx(expected.llf, abs=1e-6)
    assert_allclose(result.fitted, expected.fitted, atol=2e-4)
    assert_allclose(result.predict(trade.drop(columns="y")[::7]), expected.fitted[::7], atol=2e-4)


def test_a_fixed_effect_spans_a_factor_that_is_constant_within_firms(trade):
    result, expected = ff.fit("y ~ x + bloc", trade, **FIXED), ff.fit("y ~ x", trade, **FIXED)
    assert_allclose(result.params, expected.params)
    newcomer = trade[:4].assign(pair=99)
    assert_allclose(result.predict(newcomer), expected.predict(newcomer))
    with pytest.raises(DataError, match=r"in row 0: the firm changes a level"):
        result.predict(trade[:1].assign(bloc="west"))
    with pytest.raises(DataError, match="exporter does not change within firms"):
        ff.fit("y ~ x + exporter", trade, **FIXED)
