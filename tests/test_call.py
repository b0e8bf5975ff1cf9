import json
import pickle
import sys
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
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


def test_what_is_typed_afresh_takes_todays_value(farms):
    cut = 30
    first = result = ff.fit(FORMULA, farms, subset="age > cut")
    for cut in (40, 50):
        result = result.update(subset="age > cut")
        assert result.nobs == first.update(subset="age > cut").nobs == (farms.age > cut).sum()
    assert first.update(cost=True).nobs == (farms.age > 30).sum()

    def shape(x):
        return x

    linear = ff.fit("log_y ~ shape(log_x1)", farms)
    shape = np.exp  # noqa: F811, F841
    curved = ff.fit("log_y ~ exp(log_x1)", farms)
    assert linear.update(". ~ shape(log_x1)").llf == pytest.approx(curved.llf)
    assert linear.update("log_y ~ .").llf == pytest.approx(linear.llf)


@pytest.mark.parametrize("by_select", [False, True])
def test_later_edits_do_not_reach_an_update(farms, by_select):
    extra, ages, settings = farms.age.to_numpy(float, copy=True), [30, 31], SimpleNamespace(cut=25)
    options = {
        "fixed": {"sigma_v": 0.2},
        "determinants": {"sigma_u": "~ age"},
        "constraints": ["log_x1 + log_x2 = 1"],
        "weights": np.linspace(1, 2, 200),
        "cluster": pd.Series(np.arange(200) // 4),
        "subset": "age > settings.cut & !(age %in% ages)",
    }
    if by_select:
        result = ff.select(f"{FORMULA} + extra", farms, noise=["normal"], **options).best
    else:
        result = ff.fit(f"{FORMULA} + extra", farms, **options)
    options["fixed"]["sigma_v"] = 0.1
    options["determinants"].clear()
    options["constraints"].clear()
    options["weights"][:100] = 9
    options["cluster"][:100] = 0
    extra **= 2
    ages.append(40)
    settings.cut = 50
    again = result.update()
    assert again.params.to_dict() == pytest.approx(result.params.to_dict())
    assert again.std_errors.to_dict() == pytest.approx(result.std_errors.to_dict(), nan_ok=True)


def test_one_name_cannot_have_two_values(farms):
    power = 2
    result = ff.fit("log_y ~ log_x1 + I(log_x1^power)", farms)
    assert len(result.update(". ~ . + I(log_x2^power)").coef) == 4
    power = 3  # noqa: F841
    with pytest.raises(ff.FrontierError, match="power has changed since the fit"):
        result.update(". ~ . + I(log_x2^power)")


def test_a_frame_in_the_scope_can_gain_a_column(farms):
    small = ff.fit("farms$log_y ~ farms$log_x1")
    farms["other"] = farms.log_x2
    assert small.update(". ~ . + farms$other").llf == pytest.approx(ff.fit(FORMULA, farms).llf)
