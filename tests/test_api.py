"""Data as people keep it, and options as people mistype them, from the call to the result."""

import inspect
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from textbook import EQUATIONS, FORMULA, PANEL, PRICES, SYSTEM

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
FARMS, FIRMS = ff.datasets.farms(200), ff.datasets.panel(40, 5)
PLANTS = ff.datasets.plants(120)
ENDOGENOUS = ff.datasets.endogenous(150).rename(columns={"y": "log_y"})
VARYING = {"mu_u": "~ distance", "sigma_v": "~ log_x2"}
MODELS = {
    "classical": (FORMULA, FARMS, {}),
    "copula": (FORMULA, FARMS, {"copula": "frank", "noise": "logistic"}),
    "determinants": (FORMULA, FIRMS, {"inefficiency": "truncnormal", "determinants": VARYING}),
    "panel": (FORMULA, FIRMS, {"panel": PANEL, "time_effect": "decay", "scaling": "~ distance"}),
    "prices": (SYSTEM, PLANTS, {"prices": PRICES}),
    "equations": ("log_y ~ x1 + x2", ENDOGENOUS, {"equations": EQUATIONS}),
}
SHARED_BY_ALL = ["classical", "panel", "prices"]


def fit(kind, data=None, formula=None, **more):
    default, own, options = MODELS[kind]
    call = ff.fit_system if kind in ("prices", "equations") else ff.fit
    return call(formula or default, own if data is None else data, **options | more)


clean = cache(fit)


def scores(result):
    return result.efficiency(uncertainty=False)


def assert_same(found, expected):
    assert found.llf == pytest.approx(expected.llf, abs=1e-4)
    assert_allclose(found.params, expected.params, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(("of_y", "of_x"), [(1e9, 1e-9), (1e-9, 1e9)])
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.slow
def test_units_rescale_the_answer(kind, of_y, of_x):
    data, base = MODELS[kind][1].copy(), clean(kind)
    of_x = 1 if kind == "prices" else of_x  # the conditions tie the inputs to their prices
    data["log_y"] *= of_y
    data[[name for name in data if name[0] in "xzd" or name.startswith("log_x")]] *= of_x
    found = fit(kind, data)
    log_jacobian = np.log(of_y) + 2 * np.log(of_x) * (kind == "equations")
    # With prices the output is given, and the likelihood is that of the inputs.
    shift = 0 if kind == "prices" else len(data) * log_jacobian
    assert (found.status, found.llf + shift) == (base.status, pytest.approx(base.llf, abs=1e-4))
    units = np.r_[of_y, np.full(len(base.coef) - 1, of_y / of_x)]
    assert_allclose(found.coef / units, base.coef, rtol=1e-3)
    assert_allclose(found.std_errors[: len(units)] / units, base.std_errors[: len(units)], 0.02)
    assert_allclose(scores(found)["u"] / of_y, scores(base)["u"], atol=1e-3)
    assert scores(found).eval("0 < te_lower <= te_upper <= 1 and 0 < te <= 1").all()
    assert "llf" in repr(found) and str(found.summary())


@pytest.mark.parametrize("offset", [1e6, 1e9])
@pytest.mark.parametrize("kind", MODELS)
def test_offsets_move_only_the_intercepts(kind, offset):
    data, base = MODELS[kind][1].copy(), clean(kind)
    data[[name for name in ("log_y", "log_x1", "x1", "z2", "distance") if name in data]] += offset
    if kind == "panel":  # an offset in scaling has its own test
        data["distance"] -= offset
    found, slopes = fit(kind, data), base.coef.index[1:]
    assert found.llf == pytest.approx(base.llf, abs=1e-3)
    assert_allclose(found.params[slopes], base.params[slopes], atol=1e-4)
    assert_allclose(found.std_errors[slopes], base.std_errors[slopes], rtol=0.02)
    assert_allclose(scores(found)["u"], scores(base)["u"], atol=1e-3)


@pytest.mark.parametrize("kind", MODELS)
def test_order_index_and_gaps(kind):
    data, base = MODELS[kind][1], clean(kind)
    used = [name for name in data if name not in ("true_u", "age")]
    if kind == "determinants":
        used = [name for name in used if name not in PANEL]
    gaps = pd.concat([data.iloc[[0]].assign(**{name: np.nan}) for name in used])
    messy = pd.concat([data, gaps], ignore_index=True).sample(frac=1, random_state=1)
    place = messy.index.to_numpy()
    messy = messy.assign(unused=np.nan).set_index([place % 3, place % 2])
    before, found = messy.copy(), fit(kind, messy)
    assert_same(found, base)
    assert found.nobs == len(data)
    assert f"{len(used)} " in str(found.summary())
    assert_allclose(scores(found), scores(base).reindex(place), atol=1e-3)
    for by_row in (found.fitted, found.residuals, found.elasticities(), found.simulate(0)):
        assert by_row.index.equals(messy.index)
        assert (pd.DataFrame(by_row).isna().all(axis=1) == (place >= len(data))).all()
    pd.testing.assert_frame_equal(messy, before)


@pytest.mark.parametrize("kind", SHARED_BY_ALL)
@pytest.mark.parametrize(
    "form", ["float32", "Float64", "double[pyarrow]", "object", "str", "dict", "polars"]
)
def test_any_form_of_the_data(form, kind):
    data = MODELS[kind][1]
    if "pyarrow" in form:
        pytest.importorskip("pyarrow")
    if form in ("dict", "polars"):
        data = {name: data[name].to_numpy() for name in data}
        data = data if form == "dict" else pytest.importorskip("polars").DataFrame(data)
    else:
        data = data.astype(form)
    assert_same(fit(kind, data), clean(kind))


@pytest.mark.parametrize("kind", [*SHARED_BY_ALL, "copula"])
def test_weights_act_as_repeated_rows(kind):
    data = MODELS[kind][1]
    counts = 1 + (data["firm"] if kind == "panel" else data.index) % 2
    repeated = pd.concat([data, data[counts == 2].assign(firm=lambda d: -d.get("firm", 0))])
    weighted, expected = fit(kind, data.assign(w=7 * counts), weights="w"), fit(kind, repeated)
    assert_allclose(weighted.params, expected.params, atol=5e-3, rtol=5e-3)
    assert weighted.llf == pytest.approx(expected.llf / 1.5, abs=1e-3)


@pytest.mark.parametrize("kind", SHARED_BY_ALL)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(log_x1=d["log_x1"].mask(d.index == 17, np.inf)), "log_x1.*17"),
        (
            lambda d: d.assign(log_x1=d["log_x1"].astype(object).mask(d.index == 3, "1.2.3")),
            "1.2.3",
        ),
        (lambda d: d.assign(log_x2=2 * d["log_x1"]), "log_x2"),
        (lambda d: d.assign(log_y=3.0), "log_y"),
        (lambda d: d.assign(log_y=d["log_x1"] - d["log_x2"]), "exact|perfect"),
        (lambda d: d.head(4), "rows"),
        (lambda d: d.drop(columns="log_x2"), "log_x2.*log_x"),
    ],
)
def test_data_that_cannot_be_fitted(change, message, kind):
    with pytest.raises(ff.FrontierError, match=message):
        fit(kind, change(MODELS[kind][1]))


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("classical", {"copula": "frnak"}, "frnak.*frank"),
        ("classical", {"noise": "logistik"}, "logistik.*logistic"),
        ("classical", {"inefficiency": "half-normal"}, "halfnormal"),
        ("classical", {"vcov": "robst"}, "robst.*robust"),
        ("classical", {"fixed": {"sigmau": 1}}, "sigmau.*sigma_u"),
        ("classical", {"determinants": {"sigmau": "~ age"}}, "sigmau.*sigma_u"),
        ("classical", {"determinants": {"theta": "~ age"}}, "theta"),
        ("classical", {"fixed": {"sigma_v": 0}}, "sigma_v"),
        ("classical", {"start": {"sigma_u": -1}}, "sigma_u"),
        ("classical", {"copula": "fgm", "fixed": {"theta": 2}}, "theta"),
        ("classical", {"fixed": {"sigma_u": 1}, "start": {"sigma_u": 2}}, "sigma_u"),
        ("classical", {"time_effect": "decay"}, "panel"),
        ("classical", {"cluster": "age", "vcov": "opg"}, "opg"),
        ("classical", {"cost": "yes"}, "cost"),
        ("classical", {"integration": 12}, "Laguerre"),
        ("classical", {"weights": "log_x1"}, "negative"),
        ("classical", {"formula": "log_y ~ log(log_x1)"}, "log_x1"),
        ("classical", {"formula": "log_y ~ log(age - 20)"}, "age"),
        ("determinants", {"formula": FORMULA + " | distance"}, "mu_u"),
        ("panel", {"data": pd.concat([FIRMS, FIRMS.head(1)])}, "2011"),
        ("panel", {"time_effect": "decy"}, "decy.*decay"),
        ("panel", {"panel": ("frim", "year")}, "frim.*firm"),
        ("prices", {"prices": PRICES[:2]}, "price"),
        ("prices", {"formula": "log_y ~ log_x1 * log_x2"}, "Cobb-Douglas"),
        ("prices", {"equations": ["log_x1 ~ log_p1"]}, "both"),
        ("prices", {"cost": True}, "cost"),
        ("prices", {"copula": ["aps2a"] * 3}, "one for each"),
        ("prices", {"structure": "jointnormal", "copula": "aps2a"}, "jointnormal"),
        ("prices", {"structure": "apst", "correlated_noise": True}, "vine"),
        ("equations", {"equations": ["x1 ~ x2"]}, "instrument"),
    ],
)
def test_bad_options_are_named(kind, options, message):
    with pytest.raises(ff.FrontierError, match=message):
        fit(kind, **options)


def test_variables_come_from_the_callers_scope():
    log_y, log_x1, log_x2 = FARMS[["log_y", "log_x1", "log_x2"]].to_numpy().T  # noqa: RUF059
    assert_same(ff.fit(FORMULA), clean("classical"))
    assert_same(ff.fit(FORMULA, FARMS.drop(columns="log_x2")), clean("classical"))


@pytest.mark.parametrize(("inefficiency", "name"), [(None, "mu_u"), ("exponential", "sigma_u")])
def test_the_bar_names_determinants(inefficiency, name):
    found = ff.fit(FORMULA + " | distance", FIRMS, inefficiency=inefficiency)
    options = {"inefficiency": inefficiency or "truncnormal", "determinants": {name: "~ distance"}}
    assert found.params.equals(ff.fit(FORMULA, FIRMS, **options).params)


def test_an_offset_and_a_frontier_without_an_intercept():
    found = ff.fit("log_y ~ 0 + log_x1 + offset(1 + 0.3 * log_x2)", FARMS)
    held = ff.fit(FORMULA, FARMS, fixed={"Intercept": 1, "log_x2": 0.3})
    assert found.llf == pytest.approx(held.llf)
    assert_allclose(found.efficiency(), held.efficiency(), atol=5e-3)


def test_importing_loads_nothing_heavy():
    code = "import frontierfit, sys; print({'matplotlib', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_far_offset_in_scaling_gives_the_clean_answer_or_names_the_column():
    try:
        found = fit("panel", FIRMS.assign(distance=FIRMS["distance"] + 1e6))
    except ff.FrontierError as error:
        assert "distance" in str(error)
    else:
        assert_allclose(scores(found), scores(clean("panel")), atol=1e-3)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ff.fit_system(SYSTEM, PLANTS, equations=[]),
        lambda: ff.select(SYSTEM, PLANTS, prices=PRICES, equations=["log_x1 ~ log_p1"]),
        lambda: ff.ComposedError(cost="no", sigma_u=1, sigma_v=1),
        lambda: clean("prices").efficiency(method="kernel", draws=0),
        lambda: ff.lrtest(clean("classical"), 3),
    ],
    ids=["no equations", "prices and equations", "cost as text", "no draws", "no result"],
)
def test_options_are_refused_not_ignored(call):
    with pytest.raises(ff.FrontierError):
        call()


def test_the_signatures_show_each_functions_own_options():
    of_fit, of_system = (inspect.signature(call).parameters for call in (ff.fit, ff.fit_system))
    assert list(of_fit)[:2] == list(of_system)[:2] == ["formula", "data"]
    assert (of_fit["copula"].default, of_system["copula"].default) == ("independence", None)
    assert of_fit.keys() - of_system.keys() == {"selection", "selection_copula"}
    assert of_fit["vcov"].kind is inspect.Parameter.KEYWORD_ONLY


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (ff.fit_system, {"equations": ["x1 ~ z1"], "selection": "s ~ z"}, "is not defined"),
        (ff.select, {"equations": ["x1 ~ z1"], "selection": "s ~ z"}, "is not defined"),
        (ff.fit_system, {"equation": ["x1 ~ z1"]}, "Did you mean 'equations'"),
        (ff.fit_system, {"equations": ["x1 ~ z1"], "correlated_noise": "no"}, "True or False"),
        (ff.fit, {"equations": ["x1 ~ z1"]}, "fit_system alone"),
        (ff.metafrontier, {"equations": ["x1 ~ z1"], "classes": 2}, "fit_system alone"),
        (ff.fit, {"inefficiency": np.ones(3)}, "inefficiency must be a name"),
        (ff.fit, {"selection_copula": np.ones(3)}, "needs selection="),
        (ff.fit, {"selection": "I(z2 > 1) ~ z1", "selection_copula": np.ones(3)}, "must be a name"),
    ],
)
def test_a_misplaced_or_malformed_option_is_named(call, options, message):
    with pytest.raises(ff.FrontierError, match=message):
        call("y ~ x1", ff.datasets.endogenous(60), **options)


def test_warnings_point_at_the_users_line():
    with pytest.warns(ff.FrontierWarning) as caught:
        ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms(), cost=True).update(vcov="opg")
    assert {warning.filename for warning in caught} == {__file__}
