import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from textbook import FORMULA, PANEL

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
NAMES = np.array(["north", "east", "south", "west", "isle"])


def regions(gaps, rows=400, tilt=0.0, cost=False):
    """Simulated: each region's frontier falls short by its gap, which can vary with log_x1."""
    data = ff.datasets.farms(rows * len(gaps))
    region = np.arange(len(data)) % len(gaps)
    gap = np.array(gaps)[region] * (1 + tilt * data["log_x1"].clip(-3, 3))
    noise = data["log_y"] - 1 - 0.5 * data["log_x1"] - 0.3 * data["log_x2"]
    y = (data["log_y"] - noise / 2 - gap) * (-1 if cost else 1)
    return data.assign(log_y=y, region=NAMES[region], ratio=np.exp(-gap))


REGIONS = regions([0, 0.05, 0.1, 0.2, 0.5], 200, tilt=0.2)


@pytest.fixture(scope="module")
def found():
    return ff.metafrontier(FORMULA, REGIONS, "region")


def own_frontiers(data, **options):
    fits = {name: ff.fit(FORMULA, rows, **options) for name, rows in data.groupby("region")}
    return fits, pd.concat([each.fitted for each in fits.values()]).sort_index()


def test_it_is_the_two_fits_that_one_would_make(found):
    fits, frontiers = own_frontiers(REGIONS)
    second, scores = ff.fit(FORMULA, REGIONS.assign(log_y=frontiers)), found.efficiency()
    assert_allclose(found.groups["east"].params, fits["east"].params, atol=1e-6)
    assert_allclose(found.meta.params, second.params, atol=1e-4)
    assert_allclose(scores["gap_ratio"], second.efficiency(uncertainty=False)["te"], atol=1e-4)
    east = fits["east"].efficiency(uncertainty=False)["te"]
    assert_allclose(scores["te"][east.index], east, atol=1e-6)
    assert_allclose(scores["te_meta"], scores["te"] * scores["gap_ratio"])
    assert_allclose(found.by_group()[list(scores)], scores.groupby(REGIONS["region"]).mean())
    statistic = 2 * (sum(each.llf for each in fits.values()) - ff.fit(FORMULA, REGIONS).llf)
    assert (found.test().statistic, found.test().df) == (pytest.approx(statistic), 20)


def test_the_envelope_solves_the_linear_programme():
    envelope = ff.metafrontier(FORMULA, REGIONS, "region", "envelope")
    frontiers, x = own_frontiers(REGIONS)[1], REGIONS.assign(one=1)[["one", "log_x1", "log_x2"]]
    best = optimize.linprog(x.sum(), -x, -frontiers, bounds=(None, None))
    assert_allclose(envelope.meta.coef, best.x, atol=1e-6)
    assert_allclose(envelope.efficiency()["gap_ratio"], np.exp(frontiers - x @ best.x), atol=1e-6)
    tied = ff.metafrontier(FORMULA, REGIONS, "region", "envelope", constraints="log_x1 = log_x2")
    assert tied.meta.coef["log_x1"] == pytest.approx(tied.meta.coef["log_x2"])


@pytest.mark.parametrize("method", ["stochastic", "envelope"])
@pytest.mark.parametrize("cost", [False, True])
@pytest.mark.parametrize("gaps", [(0, 0.3), (0, 0.3, 0.35), (0, 0.1, 0.5)])
def test_known_gap_ratios_are_recovered(gaps, cost, method):
    data = regions(gaps, 1500, tilt=0.1, cost=cost)
    ratios = ff.metafrontier(FORMULA, data, "region", method, cost=cost).efficiency()["gap_ratio"]
    assert np.sqrt(np.mean((ratios - data["ratio"]) ** 2)) < 0.03


def test_no_gap_is_said(shared_data):
    rice = shared_data("ricephil")
    with pytest.warns(ff.FrontierWarning, match="finds no gap"):
        same = ff.metafrontier("log(PROD) ~ log(AREA) + log(LABOR)", rice, pd.qcut(rice["AREA"], 3))
    assert_allclose(same.efficiency()["gap_ratio"], 1, atol=1e-6)
    assert "finds no gap" in same.summary()


def test_the_bootstrap_carries_the_first_steps_error(found):
    drawn = found.bootstrap(15)
    assert drawn.failed == 0
    assert drawn.std_errors["log_x1"] > 3 * found.meta.std_errors["log_x1"]
    assert 0.003 < drawn.std_errors["gap_ratio.isle"] < 0.05
    rows = drawn.efficiency()
    assert rows["gap_ratio"].between(rows["gap_ratio_lower"], rows["gap_ratio_upper"]).all()
    assert_allclose(drawn.draws, found.bootstrap(15).draws)


def test_each_group_can_be_corrected_for_who_joins_it():
    data, terms = ff.datasets.adopters(4000), "advice + distance + log_x1"
    plain, corrected = (
        ff.metafrontier(FORMULA, data, "adopted", "envelope", selection=each)
        for each in (None, f"~ {terms}")
    )
    assert plain.by_group().loc[0, "gap_ratio"] < 0.74
    assert corrected.by_group().loc[0, "gap_ratio"] == pytest.approx(np.exp(-0.2), abs=0.04)
    others = ff.fit(FORMULA, data, selection=f"I(adopted == 0) ~ {terms}")
    assert corrected.groups[0].llf == pytest.approx(others.llf)
    assert corrected.test().name.startswith("Wald")
    named = data.head(400).assign(seed=data["adopted"].map({0: "old", 1: 'the "new"'}))
    one = ff.metafrontier(FORMULA, named, "seed", selection={'the "new"': f"seed ~ {terms}"})
    assert ["theta.selection" in each.params for each in one.groups.values()] == [False, True]


@pytest.mark.parametrize("options", [{"time_effect": "decay"}, {"firm_effect": "fixed"}], ids=str)
def test_panels(options):
    data = (ff.datasets.unlike_firms if "firm_effect" in options else ff.datasets.panel)(120, 6)
    data = data.assign(region=data["firm"] % 2, log_y=data["log_y"] - 0.4 * (data["firm"] % 2))
    data = data.sample(frac=1, random_state=0)
    panel = ff.metafrontier(FORMULA, data, "region", "envelope", panel=PANEL, **options)
    assert_allclose(panel.by_group()["gap_ratio"], [1, np.exp(-0.4)], atol=0.08)
    assert panel.efficiency().index.equals(data.index)
    assert panel.test().df == panel.groups[0].nparams


def test_latent_classes_serve_as_groups():
    data = ff.datasets.technologies(300)
    latent = ff.metafrontier(FORMULA, data, classes=2, method="envelope")
    mixture = latent.groups["class2"]
    second = mixture.class_probabilities()["class"] == 2
    gaps = mixture.predict(in_class=2) - latent.meta.fitted
    assert_allclose(latent.efficiency()["gap_ratio"][second], np.exp(gaps[second]), atol=1e-6)
    assert latent.by_group()["rows"].tolist() == [300 - second.sum(), second.sum()]
    assert "class2" in latent.summary()
    assert latent.test(replications=2).statistic > 50


def test_reports(found):
    assert all(name in found.summary() for name in NAMES)
    assert "Metafrontier" in ff.table(found, "markdown")
    assert list(json.loads(found.to_json())["by_group"]) == sorted(NAMES)
    assert len(found.plot().get_xticklabels()) == 5


def test_rows_without_a_group_or_outside_the_subset_are_left_out():
    data = REGIONS.assign(region=REGIONS["region"].mask(REGIONS.index < 5))
    scores = ff.metafrontier(FORMULA, data, "region", subset="age < 60").efficiency()
    assert scores["te_meta"].notna().equals((data.index >= 5) & (data["age"] < 60))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (FORMULA, {"group": "small"}, "In group True: There are too few rows: 8"),
        (f"{FORMULA} + soil", {"group": "region"}, "Group 'east' lacks the level 'sand' of soil"),
        (FORMULA, {"group": "region", "subset": "region == 'east'"}, "two groups or more"),
        (FORMULA, {}, "needs group="),
        (FORMULA, {"group": "regoin"}, "Did you mean 'region'"),
        (FORMULA, {"group": "region", "method": "lp"}, "Unknown method"),
        (FORMULA, {"group": "region", "udist": "t"}, "inefficiency="),
        (FORMULA, {"group": "region", "selection": {"up": "~ age"}}, "Unknown group 'up'"),
    ],
)
def test_what_cannot_be_fitted_is_named(formula, options, message):
    soil = np.array(["clay", "loam", "sand"])[
        REGIONS.index % np.where(REGIONS["region"] == "east", 2, 3)
    ]
    with pytest.raises(ff.FrontierError, match=message):
        ff.metafrontier(formula, REGIONS.assign(small=REGIONS.index < 8, soil=soil), **options)


@pytest.mark.parametrize("cost", [False, True])
def test_the_maximum_is_the_best_group_frontier_on_each_row(cost):
    data = regions([0, 0.1, 0.2], 150, tilt=1.0, cost=cost)  # these frontiers cross
    fits, own = own_frontiers(data, cost=cost)
    everywhere = pd.concat([result.predict(data) for result in fits.values()], axis=1)
    gaps = own - everywhere.min(axis=1) if cost else everywhere.max(axis=1) - own
    maximum = ff.metafrontier(FORMULA, data, "region", "maximum", cost=cost)
    ratios = maximum.efficiency()["gap_ratio"]
    assert_allclose(ratios, np.exp(-gaps), atol=1e-6)
    assert data["region"][ratios > 1 - 1e-9].nunique() > 1


def test_the_maximum_is_reported_and_bootstrapped_without_coefficients():
    data = regions([0, 0.3], 100)
    maximum = ff.metafrontier(FORMULA, data, "region", "maximum")
    assert maximum.meta is None
    assert "Maximum metafrontier" in maximum.summary()
    assert "Metafrontier" not in ff.table(maximum, "markdown")
    assert json.loads(maximum.to_json())["meta"] is None
    assert 0.005 < maximum.bootstrap(8, n_jobs=1).std_errors["gap_ratio.east"] < 0.1


def test_the_maximum_needs_each_frontier_at_every_row():
    wet = REGIONS.index % 2 == 0
    steep = (REGIONS.index % 3 == 0) & ~(wet & (REGIONS["region"] == "east"))
    data = REGIONS.assign(wet=wet, steep=steep)
    with pytest.raises(ff.FrontierError, match="group 'east'"):
        ff.metafrontier(f"{FORMULA} + wet * steep", data, "region", "maximum")


@pytest.mark.parametrize("method", ["stochastic", "envelope", "maximum"])
@pytest.mark.parametrize("options", [{}, {"panel": PANEL, "firm_effect": "fixed"}], ids=str)
def test_origins_change_nothing_and_weights_are_repeated_rows(options, method):
    def scores(data, **more):
        study = ff.metafrontier(FORMULA, data, "region", method, **options, **more)
        return study.by_group().drop(columns="rows")

    data = ff.datasets.unlike_firms(40, 5)
    region = data["firm"] % 2
    data = data.assign(region=region, log_y=data["log_y"] - 0.4 * region)
    data["copies"] = 1 + data["firm"] % 3 + region
    weighted = scores(data.assign(log_x1=data["log_x1"] + 2000), weights="copies")
    repeated = data.loc[data.index.repeat(data["copies"])]
    repeated = repeated.assign(firm=10 * repeated["firm"] + repeated.groupby(level=0).cumcount())
    assert_allclose(weighted, scores(repeated.reset_index(drop=True)), atol=1e-4)
    assert weighted.loc[1, "gap_ratio"] < 0.85


def test_a_gap_in_the_second_step_costs_only_its_own_row():
    data = REGIONS.assign(age=REGIONS["age"].mask(REGIONS.index == 3))
    study = ff.metafrontier(FORMULA, data, "region", meta={"determinants": {"sigma_u": "~ age"}})
    scores = study.efficiency()
    assert scores.isna().sum().tolist() == [0, 1, 1]
    assert_allclose(study.by_group()[list(scores)], scores.groupby(data["region"]).mean())
    assert study.test().name.startswith("Likelihood-ratio")
