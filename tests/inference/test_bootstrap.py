import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from textbook import EQUATIONS, FORMULA, PANEL, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FARMS = ff.datasets.farms()


@pytest.mark.parametrize(
    ("method", "data", "options"),
    [
        ("parametric", FARMS, {}),
        ("rows", FARMS, {"vcov": "robust"}),
        ("clusters", FARMS, {"cluster": "age"}),
        ("firms", ff.datasets.panel(), {"panel": PANEL, "time_effect": "decay", "vcov": "robust"}),
    ],
)
def test_each_method_agrees_with_its_covariance(method, data, options):
    result = ff.fit(FORMULA, data, **options)
    drawn = result.bootstrap(120, seed=1)
    assert (drawn.method, drawn.failed) == (method, 0)
    assert_allclose(drawn.std_errors, result.std_errors, rtol=0.3)
    assert_allclose(drawn.conf_int(0.9).T, np.quantile(drawn.draws, [0.05, 0.95], axis=0))


def test_the_answer_does_not_depend_on_the_workers():
    result = ff.fit(FORMULA, FARMS)
    alone = result.bootstrap(6, seed=4, n_jobs=1)
    assert alone.draws.equals(result.bootstrap(6, seed=4, n_jobs=2).draws)
    assert not alone.draws.equals(result.bootstrap(6, seed=5).draws)
    assert pickle.loads(pickle.dumps(alone)).draws.equals(alone.draws)


def test_a_copulas_few_starts_give_the_draws_of_the_whole_search():
    result = ff.fit(FORMULA, ff.datasets.farms(400, seed=3), copula="frank")
    few, whole = (result.bootstrap(8, n_jobs=1, thorough=each).draws for each in (False, True))
    assert_allclose(few, whole, atol=0.02)


def test_a_small_sample_keeps_the_whole_search():
    result = ff.fit(FORMULA, ff.datasets.farms(60, seed=3), copula="fgm")
    few, whole = (result.bootstrap(2, n_jobs=1, thorough=each).draws for each in (False, True))
    assert few.equals(whole)


def test_boundaries_are_counted_and_widen_the_scores_intervals():
    result = ff.fit(FORMULA, ff.datasets.farms(60, seed=1))
    drawn = result.bootstrap(40)
    assert drawn.boundary == (drawn.draws[["sigma_u", "sigma_v"]].min(axis=1) < 0.005).sum() > 0
    assert f"{drawn.boundary} on a boundary" in repr(drawn)
    wide, narrow = (
        each.eval("te_upper - te_lower").mean()
        for each in (drawn.efficiency(), result.efficiency(uncertainty=False))
    )
    assert wide > narrow


def test_a_resample_that_loses_a_level_is_counted_as_failed():
    result = ff.fit(FORMULA + " + rare", FARMS.assign(rare=FARMS.index < 1))
    drawn = result.bootstrap(20, method="rows")
    assert 0 < drawn.failed == drawn.draws.isna().all(axis=1).sum() < 20
    assert "rare" in repr(drawn)


@pytest.mark.parametrize("method", ["parametric", "rows"])
def test_systems(method):
    for result in (
        ff.fit_system(SYSTEM, ff.datasets.plants(150), prices=PRICES),
        ff.fit_system("y ~ x1 + x2", ff.datasets.endogenous(150), equations=EQUATIONS),
    ):
        gaps = (result.bootstrap(2, method=method).draws - result.params) / result.std_errors
        assert 0.2 < gaps.iloc[:, 1:3].abs().max(axis=None) < 5


@pytest.mark.parametrize("options", [{"method": "firms"}, {"method": "row"}, {"replications": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(ff.FrontierError):
        ff.fit(FORMULA, FARMS).bootstrap(**options)


def test_a_dask_cluster_gives_the_same_answers():
    distributed = pytest.importorskip("distributed")

    class Bilinear(ff.Copula):
        name = "bilinear"
        parameters = (ff.Parameter("theta", lower=-1, upper=1),)

        def pdf(self, a, b, theta):
            return 1 + theta * (1 - 2 * a) * (1 - 2 * b)

        def cdf(self, a, b, theta):
            return a * b * (1 + theta * (1 - a) * (1 - b))

        def hfunc(self, a, b, theta):
            return b * (1 + theta * (1 - 2 * a) * (1 - b))

    data, formula = FARMS.head(150), "log_y ~ log_x1 + capital"
    capital = data["log_x2"].to_numpy()  # noqa: F841 (the formula reads it)
    result = ff.fit(formula, data, copula=Bilinear())
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        drawn = result.bootstrap(3)
        grid = ff.select(formula, data, copula=[Bilinear(), "fgm"])
        assert all(client.run(lambda: "frontierfit" in __import__("sys").modules).values())
    assert_allclose(drawn.draws, result.bootstrap(3).draws, atol=1e-6)
    assert_allclose(grid.table["llf"], result.llf, atol=1e-4)
