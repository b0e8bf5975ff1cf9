import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from textbook import FORMULA, PANEL, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FARMS = ff.datasets.farms(200)


@pytest.fixture(scope="module")
def grid():
    return ff.select(
        FORMULA, FARMS, inefficiency=["halfnormal", "exponential"], noise=["normal", "logistic"]
    )


def test_the_table_is_ranked_and_weighted(grid):
    table = grid.table
    assert len(table) == 4 and table["aic"].is_monotonic_increasing
    assert_allclose(table["weight"], special.softmax(-table["aic"] / 2))
    assert grid.best.aic == table["aic"].min()
    for row in table.itertuples():
        assert row.llf == ff.fit(FORMULA, FARMS, inefficiency=row.inefficiency, noise=row.noise).llf
    assert pickle.loads(pickle.dumps(grid)).table.equals(table)


def test_scores_are_averaged_by_weight(grid):
    expected = sum(
        weight * grid.results[label].efficiency(uncertainty=False)[["te", "u"]]
        for label, weight in grid.table["weight"].items()
    )
    assert_allclose(grid.efficiency()[["te", "u"]], expected, atol=1e-5)


def test_compare_gives_rank_correlations():
    fits = [ff.fit(formula, FARMS) for formula in (FORMULA + " + I(age^2) + age", FORMULA)]
    table, scores = ff.compare(fits), [each.efficiency()["te"] for each in fits]
    assert_allclose(table["rank_corr"], [stats.spearmanr(*scores).statistic, 1])
    assert_allclose(table["mean_te"], np.mean(scores, axis=1))
    with pytest.raises(ff.FrontierError, match="rows"):
        ff.compare([fits[0], ff.fit(FORMULA, FARMS.head(100))])


def test_compare_tells_different_models_apart():
    data = ff.datasets.panel(20, 4)
    pooled = ff.fit(FORMULA, data)
    table = ff.compare([pooled, pooled.update(panel=PANEL), pooled.update(classes=2)])
    assert table["panel"].tolist() == ["pooled", "time-invariant", "pooled"]
    assert table["model"].str.endswith("2 latent classes").tolist() == [False, False, True]
    for column, option, text in (
        ("formula", {"formula": "log_y ~ log_x1"}, "log_y ~ log_x1"),
        ("determinants", {"scaling": "~ distance"}, "scaling ~ distance"),
        ("constraints", {"constraints": "log_x1 = log_x2"}, "log_x1 = log_x2"),
        ("fixed", {"fixed": {"log_x1": 0.5}}, "log_x1 = 0.5"),
    ):
        table = ff.compare([pooled, pooled.update(**option)])
        assert list(table)[3:5] == [column, "nparams"]
        assert table[column].iloc[1] == text


def test_one_failed_model_does_not_lose_the_rest():
    class Broken(ff.Copula):
        name = "broken"
        parameters = (ff.Parameter("theta", lower=-1, upper=1),)

        def pdf(self, a, b, theta):
            raise ZeroDivisionError("a faulty plugin")

        cdf = hfunc = pdf

    table = ff.select(FORMULA, FARMS, copula=[Broken(), "independence"]).table
    assert table["status"].tolist() == ["interior", "failed"]
    assert table["weight"].tolist() == [1, 0]
    assert "a faulty plugin" in table["note"].iloc[1]


def test_systems_and_panels():
    systems = ff.select(SYSTEM, ff.datasets.plants(100), prices=PRICES, structure=["apst", "vine"])
    assert systems.table["weight"].to_dict() == {"vine": 1, "apst": 0}
    assert "apst structure" in systems.table.loc["apst", "description"]
    panels = ff.select(FORMULA, ff.datasets.panel(), panel=PANEL, time_effect=[None, "decay"])
    assert "eta" in panels.best.params


def test_the_joint_normal_takes_no_copula_but_keeps_the_other_choices():
    data = ff.datasets.plants(80).assign(firm=[*range(40)] * 2, year=[1] * 40 + [2] * 40)
    choices = {"structure": ["jointnormal"], "copula": ["fgm"], "time_effect": [None, "transient"]}
    grid = ff.select(FORMULA, data, prices=PRICES[:2], panel=PANEL, **choices)
    assert sorted(grid.table.index) == ["None / jointnormal", "transient / jointnormal"]


@pytest.mark.parametrize("options", [{"copulas": ["fgm"]}, {"copula": []}, {"copula": ["frnak"]}])
def test_bad_options_are_refused(options):
    with pytest.raises(ff.FrontierError):
        ff.select(FORMULA, FARMS, **options)
