import json
import pickle
import sys

import joblib
import numpy as np
import pytest
from scipy import integrate, stats

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FORMULA = "log_y ~ log_x1 + log_x2"


@pytest.fixture
def farms():
    return ff.datasets.farms(200)


def test_update_keeps_options_and_variables_and_sees_new_columns(farms):
    def elsewhere():
        power = 2  # noqa: F841
        return ff.fit("log_y ~ I(log_x1 * power)", farms, inefficiency="exponential")

    small = elsewhere()
    farms["other"] = farms.log_x2
    large = small.update(". ~ . + other", subset="age > 30")
    direct = ff.fit(FORMULA, farms[farms.age > 30], inefficiency="exponential")
    assert large.llf == pytest.approx(direct.llf, abs=1e-8)
    assert large.efficiency().index.equals(farms.index)
    assert f"({200 - large.nobs} outside the subset)" in large.summary()
    assert large.update(". ~ . - other", subset=None).llf == pytest.approx(small.llf, abs=1e-8)
    best = ff.select(FORMULA, farms, noise=["normal", "logistic"]).results["logistic"]
    assert best.update(vcov="robust").llf == pytest.approx(best.llf, abs=1e-8)


def test_a_pickle_leaves_unused_data_behind(farms):
    stored = pickle.dumps(ff.fit(FORMULA, farms.assign(owner="private")))
    assert b"private" not in stored
    with pytest.raises(ff.FrontierError, match="Pass data="):
        pickle.loads(stored).update(cost=True)
    assert pickle.loads(stored).update(data=farms[:150]).nobs == 150


def test_json_restores_the_fit(farms):
    result = ff.fit(FORMULA, farms, copula="fgm")
    kept = json.loads(result.to_json())
    start = {name: each["estimate"] for name, each in kept["params"].items()}
    again = ff.fit(kept["formula"], farms, copula="fgm", start=start)
    assert again.llf == pytest.approx(kept["llf"], abs=1e-6)


def test_other_softwares_names_are_answered_with_ours(farms):
    result = ff.fit(FORMULA, farms)
    for call, message in [
        (lambda: ff.fit(FORMULA, farms, udist="hnormal"), "is inefficiency="),
        (lambda: ff.select(FORMULA, farms, S=-1), "cost=True"),
        (lambda: result.update(uhet="~ age"), "{'sigma_u': '~ z'}"),
        (lambda: result.predict(newdata=farms), "first argument"),
        (lambda: ff.fit(FORMULA, farms, inefficiency="tnormal"), "'truncnormal'"),
    ]:
        with pytest.raises(ff.FrontierError, match=message):
            call()
    with pytest.raises(AttributeError, match="is std_errors"):
        _ = result.bse
    assert not hasattr(result, "nothing")


@pytest.mark.parametrize("noise", ["normal", "logistic"])
def test_te_reciprocal_is_the_mean_of_exp_u(noise, farms):
    result = ff.fit("-log_y ~ log_x1 + log_x2", farms, cost=True, noise=noise)
    u_part = stats.halfnorm(scale=result.params["sigma_u"])
    v_part = {"normal": stats.norm, "logistic": stats.logistic}[noise](
        scale=result.params["sigma_v"]
    )
    found = result.efficiency(uncertainty=False)["te_reciprocal"]
    u = np.linspace(0, 6, 20001)
    for row in (result.residuals.idxmin(), 0, result.residuals.idxmax()):
        joint = u_part.pdf(u) * v_part.pdf(result.residuals[row] - u)
        expected = integrate.simpson(joint * np.exp(u)) / integrate.simpson(joint)
        assert found[row] == pytest.approx(expected, rel=1e-7)


def test_without_a_console_and_with_any_of_joblibs_backends(farms, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    result = ff.fit(FORMULA, farms)
    with joblib.parallel_config(backend="multiprocessing"):
        draws = result.bootstrap(4, n_jobs=2).draws
    assert np.allclose(draws, result.bootstrap(4).draws)
