"""Every pair of features is fitted as plain quadrature says, or refused as the manual says."""

import re
from itertools import combinations
from pathlib import Path

import combined
import numpy as np
import pytest
from numpy.testing import assert_allclose
from textbook import PANEL, assert_recovered

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
MANUAL = Path(__file__).resolve().parents[2] / "docs" / "models.md"

#: Each feature's options, and the true values of the parameters that it adds to a frontier.
FEATURES = {
    "determinants": (
        {"determinants": {"sigma_u": "~ age", "sigma_v": "~ size"}},
        {"sigma_u.age": 0.25, "sigma_v.size": -0.1},
    ),
    "scaling": ({"scaling": "~ z"}, {"scaling.z": -0.3}),
    "copula": ({"copula": "frank", "noise": "logistic"}, {}),
    "lasting u": ({"time_effect": "lasting"}, {}),
    "time effect": ({"time_effect": "decay"}, {"eta": -0.4}),
    "random effect": ({"firm_effect": "random"}, {"sigma_a": 0.25}),
    "fixed effect": ({"firm_effect": "fixed"}, {}),
    "persistent": ({"persistent": "halfnormal"}, {"sigma_p": 0.4}),
    "classes": ({"classes": 2, "membership": "~ size"}, {}),
    "zero inefficiency": (
        {"fully_efficient": "~ size"},
        {"fully_efficient.Intercept": -0.6, "fully_efficient.size": 0.8},
    ),
    "selection": ({"selection": "seen ~ distance + x1"}, {"theta.selection": 0.7}),
    "endogenous regressor": ({"equations": ["x1 ~ for_x1"]}, {}),
    "endogenous determinant": ({"equations": ["q ~ for_q"], "scaling": "~ q"}, {"scaling.q": 0.3}),
    "prices": ({"prices": {"x1": "p1", "x2": "p2"}}, {"mu.x2": 0.1, "sigma.x2": 0.3}),
    "cost": ({"cost": True}, {}),
    "weights": ({"weights": "weight", "vcov": "robust"}, {}),
    "transient u": ({"time_effect": "transient"}, {}),
}
PAIRS = list(combinations([name for name in FEATURES if name != "transient u"], 2))
LARGER_SETS = [
    ("lasting u", "scaling", "fixed effect"),
    ("lasting u", "scaling", "persistent"),
    ("lasting u", "determinants", "fixed effect"),
    ("lasting u", "endogenous determinant", "fixed effect"),
    ("time effect", "random effect", "copula"),
    ("time effect", "fixed effect", "copula"),
    ("time effect", "random effect", "persistent"),
    ("time effect", "fixed effect", "endogenous regressor"),
    ("time effect", "fixed effect", "prices"),
    ("random effect", "persistent", "endogenous regressor"),
    ("random effect", "persistent", "cost"),
    ("lasting u", "copula", "endogenous regressor"),
    ("random effect", "persistent", "zero inefficiency"),
    ("zero inefficiency", "copula", "endogenous regressor"),
    ("lasting u", "classes", "selection"),
    ("transient u", "classes", "selection"),
]


def options_of(features):
    options = {"panel": PANEL} if features & combined.IN_PANEL else {}
    for name in (name for name in FEATURES if name in features):
        own = FEATURES[name][0]
        joined = {
            key: options[key] + own[key] for key in {"equations"} & options.keys() & own.keys()
        }
        if "scaling" in options and "scaling" in own:
            joined["scaling"] = options["scaling"] + own["scaling"].replace("~", " +")
        options |= own | joined
    return {"copula": "independence"} | options


def equations_truth(features):
    """Each equation has its instrument, and all the exogenous variables of the model."""
    left_sides = combined.endogenous(features)
    terms = ["Intercept", "x1", "x2"] + ["z"] * ("scaling" in features)
    terms += ["age", "size"] * ("determinants" in features)
    terms += ["size"] * bool(features & {"classes", "zero inefficiency"})
    truth = {}
    for x in left_sides:
        truth |= {f"{x}.{term}": 0.2 for term in terms if term not in left_sides}
        truth |= {f"{x}.for_{x}": 0.7, f"sigma.{x}": 0.6, f"rho.{x}.v": 0.4}
    return truth | {f"rho.{one}.{other}": -0.3 for one, other in combinations(left_sides, 2)}


def truth_of(features):
    truth = {"Intercept": 1.0, "x1": 0.5, "x2": 0.3, "sigma_u": 0.6, "sigma_v": 0.2}
    for name in features:
        truth |= FEATURES[name][1]
    truth |= equations_truth(features)
    if "copula" in features:
        ties = [f"theta.{label}" for label in combined.equation_labels(features)] or ["theta"]
        truth |= {"sigma_v": 0.12} | dict.fromkeys(ties, 4.0)
    if "fixed effect" in features:
        absorbed = {"Intercept", "mu.x2", "x1.Intercept", "q.Intercept", "x1.size", "q.size"}
        truth = {name: true for name, true in truth.items() if name not in absorbed}
    if "determinants" in features:
        truth |= {f"{name}.Intercept": np.log(truth.pop(name)) for name in ("sigma_u", "sigma_v")}
    if "classes" in features:
        second = {name: 0.9 * true for name, true in truth.items()} | {"x1": 1.3, "x2": 0.1}
        truth = {
            f"class{k}.{name}": true
            for k, own in enumerate((truth, second), 1)
            for name, true in own.items()
        } | {"membership2.Intercept": -0.5, "membership2.size": 0.6}
    if "selection" in features:
        truth |= {"selection.Intercept": 0.8, "selection.distance": -0.8, "selection.x1": 0.3}
    return truth


def fit(features, data, **more):
    options = options_of(features) | more
    is_system = "equations" in options or "prices" in options
    return (ff.fit_system if is_system else ff.fit)("y ~ x1 + x2", data, **options)


def manual_table():
    """The cell of each pair, from a triangle whose columns bear the numbers of its rows."""
    section = MANUAL.read_text("utf-8").split("## What combines")[1]
    rows = re.findall(r"^\| \d+\. ([^|]+?) \|(.*)\|$", section, re.MULTILINE)
    names = [name.lower().replace("$", "") for name, _ in rows]
    return {
        frozenset({name, other}): cell.strip()
        for name, (_, cells) in zip(names, rows, strict=True)
        for other, cell in zip(names, cells.split("|"), strict=False)
        if cell.strip()
    }


TABLE = manual_table()
REASONS = {"I": "not identified", "D": "not defined"}


def pairs_marked(*marks):
    return [pair for pair in PAIRS if TABLE.get(frozenset(pair)) in marks]


def for_each(sets):
    return pytest.mark.parametrize(
        "features", [set(each) for each in sets], ids=[" + ".join(each) for each in sets]
    )


FITTED = pairs_marked("✓") + LARGER_SETS


def test_the_table_has_a_verdict_on_every_pair():
    assert TABLE.keys() == set(map(frozenset, PAIRS))
    assert set(TABLE.values()) == {"✓", "or", *REASONS}


@for_each(pairs_marked("or"))
def test_alternatives_are_values_of_one_option(features):
    one, other = (FEATURES[name][0] for name in features)
    assert one.keys() == other.keys()


@for_each(pairs_marked(*REASONS))
def test_a_refusal_gives_the_tables_reason(features):
    data = combined.simulate(set(), truth_of(set()), 50)
    data["seen"] = (data["z"] > -1).astype(int)
    with pytest.raises(ff.FrontierError, match=REASONS[TABLE[frozenset(features)]]):
        fit(features, data)


@pytest.mark.parametrize(
    "options",
    [
        {"copula": "frank"},
        {"allocative": "logistic"},
        {"noise": "logistic", "correlated_noise": True},
        {"determinants": {"sigma_v": "~ age"}, "correlated_noise": True},
    ],
    ids=str,
)
@for_each([("fixed effect", "endogenous regressor"), ("fixed effect", "prices")])
def test_a_system_under_fixed_effects_has_conditions(features, options):
    data = combined.simulate(features, truth_of(features), 10)
    with pytest.raises(ff.FrontierError, match="defined only"):
        fit(features, data, **options)


@pytest.mark.parametrize(
    ("features", "options"),
    [
        ({"selection", "lasting u", "copula"}, {}),
        ({"selection", "time effect", "copula"}, {}),
        ({"endogenous regressor", "classes"}, {"membership": "~ x1"}),
        ({"endogenous regressor", "zero inefficiency"}, {"fully_efficient": "~ x1"}),
        ({"endogenous regressor"}, {"determinants": {"sigma.x1": "~ x1"}}),
    ],
)
def test_other_combinations_that_are_not_defined(features, options):
    data = combined.simulate(features, truth_of(features), 50)
    with pytest.raises(ff.FrontierError, match=r"not (be )?defined"):
        fit(features, data, **options)


@for_each(FITTED)
def test_likelihood_scores_and_gradient(features):
    truth = truth_of(features)
    data = combined.simulate(features, truth, 50 if "classes" in features else 10)
    result = fit(features, data, fixed=truth)
    assert result.params.to_dict() == pytest.approx(truth)

    llf, te = combined.llf_and_te(features, truth, data)
    assert result.llf == pytest.approx(llf, abs=1e-6)
    found = result.efficiency(uncertainty=False)["te"].dropna()
    assert found.to_dict() == pytest.approx(te.to_dict(), abs=1e-6)

    model, point = result.estimate.model, result.estimate.best.coefficients
    # One random direction moves every parameter at once.
    step = 1e-5 * np.random.default_rng(0).normal(size=len(point))
    with np.errstate(all="ignore"):  # as in a fit
        slopes = step @ model.score_obs(point)
        changes = (model.loglikeobs(point + step) - model.loglikeobs(point - step)) / 2
    assert_allclose(slopes / 1e-5, changes / 1e-5, atol=1e-4)


#: The number of firms, where 2,000 would leave a standard error large, or take long.
FIRMS = [
    ({"copula", "classes"}, 8000),
    ({"copula", "cost"}, 8000),
    ({"classes", "selection"}, 8000),
    ({"fixed effect", "zero inefficiency"}, 8000),
    ({"fixed effect", "lasting u", "determinants"}, 8000),
    ({"time effect", "random effect", "copula"}, 600),
    ({"time effect", "fixed effect", "copula"}, 1400),
]


def large_sample(features):
    firms = next((count for some, count in FIRMS if some <= features), 2000)
    return combined.simulate(features, truth_of(features), firms, seed=1)


@pytest.mark.slow
@for_each(FITTED)
def test_parameters_are_recovered(features):
    truth = truth_of(features)
    assert_recovered(fit(features, large_sample(features), start=truth), truth)
