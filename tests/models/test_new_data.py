"""New rows of a known firm are read with its history, however its identifier is written."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from textbook import FORMULA, PANEL

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
DATA = ff.datasets.unlike_firms(30, 6).sample(frac=0.9, random_state=0)
LAST = DATA["year"] == DATA["year"].max()
MODELS = {
    "lasting": {},
    "decay": {"time_effect": "decay"},
    "fixed": {"firm_effect": "fixed"},
    "four": {"firm_effect": "random", "persistent": "halfnormal"},
    "classes": {"classes": 2, "time_effect": "transient"},
    "efficient": {"fully_efficient": "~ 1"},
    "lags": {"formula": "log_y ~ log_x1 + lag(log_x1) + diff(log_x2) + ave(log_x2, firm)"},
    "lagged factor": {"formula": "log_y ~ log_x1 + lag(cut(log_x2, c(-99, 0, 99)))"},
}
FORMS = {
    "frame": lambda rows: rows,
    "index": lambda rows: rows.set_index(list(PANEL)),
    "dict": lambda rows: {name: column.to_numpy() for name, column in rows.items()},
    "text": lambda rows: rows.assign(firm=" 00" + rows["firm"].astype(str)),
    "float": lambda rows: rows.astype({"firm": float}),
    "category": lambda rows: rows.assign(firm=rows["firm"].astype(str).astype("category")),
}


def fit(data=DATA, formula=FORMULA, **options):
    return ff.fit(formula, data, panel=PANEL, **options)


def scores(result, data=None):
    return result.efficiency(data, uncertainty=False).to_numpy()


@pytest.mark.parametrize("options", MODELS.values(), ids=MODELS)
def test_some_of_the_fitted_rows_give_their_fitted_results(options):
    result = fit(**options)
    for form in FORMS.values():
        rows = form(DATA[LAST])
        assert_allclose(scores(result, rows), scores(result)[LAST], atol=1e-5)
        assert_allclose(result.predict(rows), result.fitted[LAST], atol=1e-6)
        bare = form(DATA[LAST].drop(columns="log_y"))
        assert_allclose(result.predict(bare), result.fitted[LAST], atol=1e-6)


@pytest.mark.parametrize("name", ["lasting", "four", "classes", "lagged factor"])
def test_a_new_period_is_scored_as_in_the_whole_panel(name):
    early = fit(DATA[~LAST], **MODELS[name])
    whole = fit(fixed=early.params, **MODELS[name])
    assert_allclose(scores(early, DATA[LAST]), scores(whole)[LAST], atol=1e-5)


def test_a_name_matches_in_any_case_and_a_new_name_has_no_history():
    named = DATA.assign(firm="Rail " + DATA["firm"].astype(str))
    result, rows = fit(named), named[LAST]
    respelt = rows.assign(firm=rows["firm"].str.upper().str.replace(" ", "  "))
    assert_allclose(scores(result, respelt), scores(result)[LAST])
    strangers = rows.assign(firm="New " + rows["firm"])
    pooled = ff.fit(FORMULA, rows, fixed=result.params)
    assert_allclose(scores(result, strangers), scores(pooled))
    both = pd.concat([respelt, strangers])
    assert_allclose(scores(result, both), np.vstack([scores(result)[LAST], scores(pooled)]))


def test_a_value_label_stands_for_its_code():
    data = DATA.copy()
    data.attrs["value_labels"] = {"firm": {str(k): f"Rail {k}" for k in data["firm"].unique()}}
    result = fit(data, firm_effect="fixed")
    rows = DATA[LAST].assign(firm="Rail " + DATA["firm"].astype(str))
    assert_allclose(result.predict(rows), result.fitted[LAST], atol=1e-6)
