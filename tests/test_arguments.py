"""A bad argument gets an error that names it."""

import numpy as np
import pytest
from textbook import FORMULA, PANEL

import frontierfit as ff

FIRMS = ff.datasets.panel(20, 4)


@pytest.fixture(scope="module")
def result():
    return ff.fit(FORMULA, FIRMS, panel=PANEL, constraints="log_x2 = 0.3")


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("posterior", {"seed": -1}, "seed must be"),
        ("simulate", {"seed": 1.5}, "seed must be"),
        ("bootstrap", {"n_jobs": 0}, "n_jobs must be"),
        ("component_tests", {"seed": "a"}, "seed must be"),
        ("component_tests", {"replication": 9}, "Did you mean 'replications'"),
        ("elasticities", {"average": FIRMS}, "average must be True or False, not a DataFrame"),
        ("marginal_effects", {"contrasts": "no"}, "contrasts must be True or False"),
        ("conf_int", {"alpha": "5%"}, "alpha must be a number"),
        ("conf_int", {"names": 1}, "names must be a list of strings"),
        ("profile", {"name": "log_x2"}, "constrained to one value"),
        ("profile", {"name": "sigma_u", "points": -1}, "points must be"),
        ("delta", {"function": "log_x1"}, "function must be a function"),
        ("wald", {"hypotheses": 0}, "hypotheses must be a list of strings"),
        ("technology", {"inputs": "log_x1", "time": ["year"]}, "time must be"),
        ("plot", {"kind": "qq", "ax": 1}, "ax must be"),
    ],
)
def test_of_a_result(method, options, message, result):
    with pytest.raises(ff.FrontierError, match=message):
        getattr(result, method)(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"omit": 1}, "omit must be a list of strings"),
        ({"labels": ["Land"]}, "labels must be a dict"),
        ({"path": 1}, "path must be"),
        ({"path": "no/such/folder/t.tex"}, "there is no folder"),
        ({"elasticities": "log_x1"}, "a dict of roles"),
        ({"elasticities": {"input": "log_x1"}}, "Did you mean 'inputs'"),
        ({"label": "a}b"}, "a key in LaTeX"),
        ({"format": "docx", "caption": "$\beta$"}, r"control character '\\x08'"),
        ({"format": "xlsx", "labels": {"log_x1": "\x00"}}, "control character"),
    ],
)
def test_of_a_table(options, message, result):
    with pytest.raises(ff.FrontierError, match=message):
        ff.table(result, **options)


def test_none_omits_nothing(result):
    assert ff.table(result, "csv", omit=None) == ff.table(result, "csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed must be"),
        ({"seed": np.random.default_rng(0), "method": "bootstrap"}, "seed must be"),
        ({"n_jobs": "all"}, "n_jobs must be"),
        ({"replication": 9}, "Did you mean 'replications'"),
    ],
)
def test_of_a_likelihood_ratio(options, message, result):
    with pytest.raises(ff.FrontierError, match=message):
        ff.lrtest(result, **options)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
def test_of_intervals_from_draws(result):
    for draws in result.bootstrap(3), result.posterior(100):
        with pytest.raises(ff.FrontierError, match="alpha must be a number"):
            draws.conf_int(alpha="5%")


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ff.datasets.farms, {"rows": -1}, "rows must be a whole number"),
        (ff.datasets.plants, {"rows": 1e3}, "rows must be a whole number"),
        (ff.datasets.panel, {"periods": 0}, "periods must be a whole number"),
        (ff.datasets.dairies, {"seed": "a"}, "seed must be"),
        (ff.read, {"path": FIRMS}, "path must be the name of a file, not a DataFrame"),
    ],
)
def test_of_data(function, options, message):
    with pytest.raises(ff.FrontierError, match=message):
        function(**options)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "^seed must be"),
        ({"seed": np.random.default_rng(0)}, "^seed must be"),
        ({"method": ["rows"]}, "^method must be"),
        ({"method": "row"}, "Unknown method 'row'"),
    ],
)
def test_of_a_metafrontiers_bootstrap(options, message):
    meta = ff.metafrontier(FORMULA, ff.datasets.technologies(200), "true_class", "maximum")
    with pytest.raises(ff.FrontierError, match=message):
        meta.bootstrap(3, **options)
