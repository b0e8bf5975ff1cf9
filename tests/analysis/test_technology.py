import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from textbook import PANEL

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
PARTS = ["technical_change", "scale_change", "efficiency_change", "noise", "controls"]
DISTANCE = "-log(labour) ~ translog(milk, meat, land/labour, feed/labour, trend=year, center=TRUE)"
ROLES = {"inputs": ["labour", "land", "feed"], "outputs": ["milk", "meat"]}


def simulated_firms(firms=60, periods=6):
    """A translog in k and l, with progress that favours k. Its rows are shuffled."""
    rng = np.random.default_rng(0)
    firm, t = np.divmod(np.arange(firms * periods), periods)
    a, b = rng.normal(0, 0.6, (2, firms))[:, firm] + rng.normal(0.05 * t, 0.15, (2, len(t)))
    u = 0.3 * np.abs(rng.normal(size=firms))[firm] * np.exp(-0.1 * t)
    frontier = 0.5 * a + 0.7 * b + 0.12 * a * a - 0.1 * a * b + 0.02 * t + 0.01 * t * a
    y = np.exp(frontier - u + rng.normal(0, 0.02, len(t)))
    columns = {"firm": firm, "year": t, "y": y, "k": np.exp(a), "l": np.exp(b), "u": u}
    columns |= {"e_k": 0.5 + 0.24 * a - 0.1 * b + 0.01 * t, "e_l": 0.7 - 0.1 * a}
    return pd.DataFrame(columns | {"progress": 0.02 + 0.01 * a}).sample(frac=1, random_state=0)


FIRMS = simulated_firms()
TRANSLOG = "log(y) ~ translog(k, l, trend=year)"


@pytest.fixture(scope="module")
def production():
    return ff.fit(TRANSLOG, FIRMS, panel=PANEL, time_effect="decay")


@pytest.fixture(scope="module")
def costs():
    """Simulated: a translog in output and two relative prices, which is concave on some rows."""
    rng = np.random.default_rng(1)
    data = FIRMS[["firm", "year", "u"]].assign(y=FIRMS["y"] * np.exp(FIRMS["u"]))
    data[["w1", "w2", "w3"]] = rng.lognormal(0, 0.3, (len(data), 3))
    q, a, b = np.log([data["y"], data["w1"] / data["w3"], data["w2"] / data["w3"]])
    log = 0.8 * q + 0.05 * q * q + 0.3 * a + 0.4 * b + 0.08 * a * a - 0.03 * a * b
    data["c"] = data["w3"] * np.exp(
        log - 0.02 * data["year"] + data["u"] + rng.normal(0, 0.02, len(q))
    )
    formula = "log(c/w3) ~ translog(y, w1/w3, w2/w3, trend=year)"
    return ff.fit(formula, data, cost=True, panel=PANEL, time_effect="decay"), data


def change(column, data=FIRMS):
    return column.loc[data.sort_values("year").index].groupby(data["firm"]).diff()[data.index]


def test_elasticities_recover_the_truth_and_have_the_delta_methods_errors(production):
    technology = production.technology(inputs=["k", "l"])
    found = technology.elasticities(std_errors=True)
    truth = FIRMS[["e_k", "e_l"]].assign(r=FIRMS["e_k"] + FIRMS["e_l"], t=FIRMS["progress"])
    assert list(found)[:4] == ["k", "l", "returns_to_scale", "technical_change"]
    assert (np.abs(found.iloc[:, :4].to_numpy() - truth) < 4 * found.iloc[:, 4:].to_numpy()).all(
        axis=None
    )
    names = ["log(k)", "I(0.5 * log(k)^2)", "log(k):log(l)", "log(k):year"]
    rows = np.column_stack([np.ones(360), np.log(FIRMS[["k", "l"]]), FIRMS["year"]])
    cov = production.cov.loc[names, names].to_numpy()
    assert_allclose(found["k_se"], np.sqrt(np.sum(rows @ cov * rows, axis=1)), rtol=1e-5)
    mean = rows.mean(axis=0)
    expected = [mean @ production.params[names], np.sqrt(mean @ cov @ mean)]
    assert_allclose(technology.elasticities(average=True).loc["k"], expected, rtol=1e-5)
    new = FIRMS[["k", "l", "year"]].head(5)
    assert_allclose(technology.elasticities(new), found.iloc[:5, :4], atol=1e-7)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("log(y/l) ~ translog(k/l, l, trend=year)", {}),
        ("log10(y) ~ translog(log10(k), log2(l), trend=year)", {}),
        ("-log(y) ~ translog(k, l, trend=year)", {"cost": True}),
        ("Y ~ translog(K, L, trend=year, log=FALSE)", {}),
    ],
)
def test_the_way_of_writing_a_technology_does_not_matter(formula, options, production):
    data = FIRMS.assign(Y=np.log(FIRMS["y"]), K=np.log(FIRMS["k"]), L=np.log(FIRMS["l"]))
    other = production.update(formula, data=data, **options)
    roles = (
        {"inputs": ["K", "L"], "logs": ["K", "L"]}
        if "K" in formula
        else {"inputs": ["k", "l"], "outputs": "y"}
    )
    found, expected = other.technology(**roles), production.technology(["k", "l"])
    for method in ("elasticities", "productivity"):
        for average in (False, True):
            tables = (getattr(each, method)(average=average) for each in (found, expected))
            assert_allclose(*tables, atol=2e-6)
    assert (found.regularity().to_numpy() == expected.regularity().to_numpy()).all()


def test_either_distance_function_gives_the_same_returns_to_scale():
    """With little error, both estimate one Cobb-Douglas whose returns to scale are 1.25."""
    rng = np.random.default_rng(0)
    k, l, mix = rng.normal(size=(3, 300))  # noqa: E741
    milk = 0.75 * k + 0.5 * l - 0.3 * mix + rng.normal(0, 1e-3, 300) - rng.exponential(2e-3, 300)
    data = np.exp(pd.DataFrame({"k": k, "l": l, "milk": milk, "meat": milk + mix}))
    for formula, cost in (
        ("log(milk) ~ log(meat/milk) + log(k) + log(l)", False),
        ("-log(meat) ~ log(milk/meat) + log(k) + log(l)", True),
        ("-log(l) ~ log(k/l) + log(milk) + log(meat)", False),
        ("log(k) ~ log(l/k) + log(milk) + log(meat)", True),
    ):
        result = ff.fit(formula, data, cost=cost)
        found = result.technology(["k", "l"], ["milk", "meat"]).elasticities(average=True)
        assert_allclose(found["estimate"], [0.75, 0.5, 1.25], atol=1e-3)
        assert "sum" not in result.elasticities()


def test_productivity_is_exact_for_a_translog_and_recovers_the_truth(production):
    found = production.technology(["k", "l"]).productivity()
    u = production.efficiency(uncertainty=False)["u"]
    assert_allclose(found["noise"], change(production.residuals + u), atol=1e-8)
    assert_allclose(found["efficiency_change"], -change(u), atol=1e-8)
    assert_allclose(found[PARTS].sum(axis=1, skipna=False), found["growth"])

    def middle(column):
        return column - change(column) / 2

    returns, truth = FIRMS["e_k"] + FIRMS["e_l"], pd.DataFrame()
    truth["technical_change"] = middle(FIRMS["progress"])
    truth["scale_change"] = sum(
        middle(FIRMS[f"e_{x}"] * (1 - 1 / returns)) * change(np.log(FIRMS[x])) for x in "kl"
    )
    truth["efficiency_change"] = -change(FIRMS["u"])
    assert np.sqrt(((found[PARTS[:3]] - truth) ** 2).mean()).max() < 0.003


def test_means_by_period_and_firm_spread_a_change_over_its_gap(production):
    technology = production.technology(["k", "l"])
    rows = technology.productivity()
    for by, column in (("period", "year"), ("firm", "firm")):
        assert_allclose(technology.productivity(by=by), rows.groupby(FIRMS[column]).mean())
    assert_allclose(technology.productivity(average=True)["estimate"], rows.mean())
    assert (technology.productivity(by="period", std_errors=True)["growth_se"][1:] > 0).all()
    gapped = FIRMS.query("firm == 0 and year not in (2, 3) or firm == 1 and year < 2")
    gapped = pd.concat([gapped, FIRMS.query("firm == 2 and year == 2")])
    across = technology.productivity(gapped)["growth"][gapped["year"] == 4].item()
    assert_allclose(technology.productivity(gapped, by="period")["growth"][[2, 4]], across / 2)
    lines = technology.plot().lines
    assert lines[0].get_ydata()[-1] == pytest.approx(100 * np.exp(rows["growth"].sum() / 60))


@pytest.mark.parametrize(
    "options",
    [
        {"time_effect": "transient"},
        {"firm_effect": "fixed"},
        {"firm_effect": "random", "persistent": "halfnormal"},
        {"classes": 2},
    ],
    ids=str,
)
def test_every_panel_model_has_productivity_and_dummies_are_technical_change(options):
    result = ff.fit("log(y) ~ log(k) + log(l) + factor(year)", FIRMS, panel=PANEL, **options)
    found = result.technology(["k", "l"]).productivity()
    u = result.efficiency(uncertainty=False)["u"]
    assert_allclose(found["efficiency_change"], -change(u), atol=1e-6)
    assert_allclose(found["noise"], change(result.residuals + u), atol=1e-6)
    steady = result.predict(FIRMS[["firm", "year"]].assign(k=1, l=1))
    assert_allclose(found["technical_change"], change(steady), atol=1e-6)


def quarterly_firms():
    """With a season, a price that is common to all firms, and controls of each firm's own."""
    data = simulated_firms(15, 10).rename(columns={"year": "t"})
    t, age = data["t"], np.random.default_rng(1).uniform(5, 40, len(data))
    data = data.assign(quarter=t % 4, year=t // 4, summer=1 * (t % 4 == 1), count=t + 1, age=age)
    data = data.assign(oil=np.sin(t), first=1 * (t == 3), second=1 * (t == 7), coop=age > 20)
    return data.assign(y=data["y"] * np.exp(-0.4 * data["summer"]) * age**0.1)


@pytest.mark.parametrize(
    ("terms", "controls"),
    [
        ("t + summer", ["summer"]),
        ("summer", ["summer"]),
        ("t + factor(quarter) + oil + first", ["quarter", "oil", "first"]),
        ("factor(year) + factor(quarter)", ["quarter"]),
        ("count + I((count - 5)^2) + oil", ["oil"]),
        ("first + second + log(age)", ["age"]),
        ("t * summer + I(t > 4) + coop", ["summer", "coop"]),
        ("t + I(log(k) * log(age)) + I(log(age)^2)", ["age"]),
    ],
)
def test_controls_have_their_own_part_of_productivity(terms, controls):
    data = quarterly_firms().sort_values(["firm", "t"])
    result = ff.fit(f"log(y) ~ log(k) + log(l) + {terms}", data, panel=("firm", "t"))
    parts = result.technology(["k", "l"]).productivity()
    later, earlier = data[data["t"] > 0], data[data["t"] < 9]

    def step(names):
        """The mean change in the frontier, at the earlier row and at the later one."""
        forth = result.predict(earlier.assign(**{n: later[n].to_numpy() for n in names}))
        back = result.predict(later.assign(**{n: earlier[n].to_numpy() for n in names}))
        forth -= result.predict(earlier)
        return (forth.to_numpy() + result.predict(later) - back) / 2

    clocks = {"t", "year", "count", "first", "second"} - set(controls)
    assert_allclose(parts["controls"][later.index], step(controls), atol=1e-8)
    assert_allclose(parts["technical_change"][later.index], step(clocks), atol=1e-8)
    assert_allclose(
        parts["noise"], result.residuals.groupby(data["firm"]).diff()[data.index], atol=1e-8
    )


def test_a_season_that_is_written_in_the_period_is_a_control():
    formula = "log(y) ~ log(k) + log(l) + t + factor(t %% 4)"
    result = ff.fit(formula, quarterly_firms(), panel=("firm", "t"))
    technology = result.technology(["k", "l"])
    for table in (technology.productivity(), technology.elasticities()):
        assert_allclose(table["technical_change"].dropna(), result.params["t"])


def test_a_logged_control_is_in_the_sum_and_not_in_returns_to_scale():
    result = ff.fit("log(y) ~ log(k) + log(l) + log(age)", quarterly_firms())
    assert_allclose(result.elasticities()["sum"], result.coef[1:].sum())
    assert_allclose(
        result.technology(["k", "l"]).elasticities()["returns_to_scale"], result.coef[1:3].sum()
    )


def log_hessian(function, data, names):
    """Of a function of the data in these columns' levels, times the two levels."""

    def at(a, i, b, j):
        steps = {name: 1e-3 * (i * (name == a) + j * (name == b)) for name in names}
        return function(data.assign(**{k: data[k] * (1 + step) for k, step in steps.items()}))

    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    bends = [[sum(i * j * at(a, i, b, j) for i, j in signs) / 4e-6 for a in names] for b in names]
    slopes = [(at(a, 1, a, 0) - at(a, -1, a, 0)) / 2e-3 for a in names]
    return np.transpose(slopes), np.transpose(bends)


def test_convex_isoquants_agree_with_a_bordered_hessian(production):
    wide = FIRMS.assign(k=FIRMS["k"] ** 2.5)
    slopes, hessian = log_hessian(lambda data: np.exp(production.predict(data)), wide, "kl")
    bordered = np.zeros((len(wide), 3, 3))
    bordered[:, 0, 1:] = bordered[:, 1:, 0] = slopes
    bordered[:, 1:, 1:] = hessian
    found = production.technology(["k", "l"]).regularity(wide)
    assert 0.05 < found["curvature_holds"].mean() < 0.95
    assert (found["curvature_holds"] == (np.linalg.det(bordered) > 0)).all()
    assert (found["monotone"] == (slopes > 0).all(axis=1)).all()
    assert not found["monotone"].all()


def test_a_cost_function_agrees_with_a_numerical_hessian(costs):
    (result, data), prices = costs, ["w1", "w2", "w3"]
    technology = result.technology(outputs=["y"], prices=prices)

    def cost(at):
        return at["w3"] * np.exp(result.predict(at))

    slopes, hessian = log_hessian(cost, data, prices)
    assert_allclose(technology.shares(), slopes / cost(data).to_numpy()[:, None], atol=1e-6)
    demand = (hessian / slopes[:, :, None]).reshape(-1, 9)
    assert_allclose(technology.price_elasticities(), demand, atol=1e-4)
    holds = technology.regularity()["curvature_holds"]
    assert 0.02 < holds.mean() < 0.98
    assert (holds == (np.linalg.eigvalsh(hessian[:, :2, :2])[:, -1] < 0)).all()
    assert technology.price_elasticities(average=True)["std_error"].between(1e-4, 0.2).all()

    found, growth = technology.elasticities(std_errors=True), technology.productivity()
    misses = found["returns_to_scale"] - 1 / (0.8 + 0.1 * np.log(data["y"]))
    assert (misses.abs() < np.minimum(4 * found["returns_to_scale_se"], 0.1)).all()
    assert found["technical_change"].mean() == pytest.approx(0.02, abs=0.003)
    u = result.efficiency(uncertainty=False)["u"]
    assert_allclose(growth["efficiency_change"], -change(u), atol=1e-8)
    assert_allclose(growth["noise"], -change(result.residuals - u), atol=1e-8)


def test_a_distance_functions_productivity_recovers_the_truth():
    data = ff.datasets.dairies()
    result = ff.fit(DISTANCE, data, panel=("farm", "year"), time_effect="decay")
    technology, returns = result.technology(**ROLES), 1 / (0.83 + 0.1 * np.log(data["milk"]))
    estimate, error = technology.elasticities(average=True).loc["returns_to_scale"]
    assert abs(estimate - returns.mean()) < 3 * error < 0.06
    assert technology.regularity(average=True).min() > 0.9
    simple = result.update(
        "-log(labour) ~ log(milk) + log(meat) + log(land/labour) + log(feed/labour)"
    )
    shares = simple.technology(**ROLES).regularity(average=True)
    assert shares.filter(like="holds.").tolist() == [1, 0]  # a Cobb-Douglas' outputs never are
    found = technology.productivity(average=True)
    gains = -returns * data.groupby("farm")["true_u"].diff()
    for name, truth in (("technical_change", 0.0125 * returns), ("efficiency_change", gains)):
        assert abs(found.loc[name, "estimate"] - truth.mean()) < 3 * found.loc[name, "std_error"]
    assert "Technical change" in ff.table(result, "markdown", elasticities=ROLES)


@pytest.mark.parametrize(
    ("formula", "summed"),
    [
        ("log(y) ~ log(k) + log(l) + year + I(year^2) + factor(firm < 9)", ["log(k)", "log(l)"]),
        ("log(y/l) ~ log(k/l)", ["log(k)", "log(l)"]),
        ("log(y) ~ log_k + log(l)", ["log_k", "log(l)"]),
        ("log(y) ~ log(k) + log(l) + log(year + 1)", []),
        ("log(y) ~ K + log(l)", []),
        ("Y ~ log(k) + log(l)", []),
        ("y ~ k + l", []),
        ("-log(l) ~ log(y) + log(k)", []),
        ("log(l) ~ log(y) + log(k)", []),
    ],
)
def test_elasticities_sums_only_what_is_beyond_doubt(formula, summed):
    data = FIRMS.assign(log_k=np.log(FIRMS["k"]), K=np.log(FIRMS["k"]), Y=np.log(FIRMS["y"]))
    result = ff.fit(formula, data)
    with warnings.catch_warnings(record=True, action="always") as said:
        found = result.elasticities()
    assert found.attrs["summed"] == summed
    assert ("sum" in found) == bool(summed)
    assert "returns_to_scale" not in found
    assert ["technology(" in str(each.message) for each in said] == [True] * (not summed)


@pytest.mark.parametrize(
    ("name", "formula", "roles", "expected"),
    [
        ("dairyspain", "YIT ~ X1 + X2 + X3 + X4 + log(t)", {}, 1.102),
        ("dairyspain", "YIT ~ X1 + X2 + X3 + X4 + t", {}, 1.099),
        (
            "dairynorway",
            "-log(x1) ~ log(y1) + log(y2) + log(y3) + "
            + " + ".join(f"log(x{j}/x1)" for j in range(2, 7)),
            {"inputs": [f"x{j}" for j in range(1, 7)], "outputs": ["y1", "y2", "y3"]},
            1.170,
        ),
    ],
)
def test_returns_to_scale_on_public_data(name, formula, roles, expected, shared_data):
    data, names = shared_data(name), ["X1", "X2", "X3", "X4"]
    panel = ("farmid", "year") if roles else ("FARM", "YEAR")
    result = ff.fit(formula, data if roles else data.assign(t=data["YEAR"] - 92), panel=panel)
    assert "sum" not in result.elasticities()
    technology = result.technology(**roles or {"inputs": names, "logs": names, "time": "t"})
    assert technology.elasticities()["returns_to_scale"].mean() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "roles", "message"),
    [
        ("log(y) ~ log(k)", {}, "Name the variables"),
        ("log(y) ~ log(k)", {"inputs": ["l"]}, "In inputs=: Unknown"),
        ("log(y) ~ log(k)", {"inputs": ["k"], "outputs": ["k"]}, "two roles"),
        ("log(y) ~ log(k)", {"inputs": ["k"], "logs": ["k"]}, "the formula takes its log"),
        ("log(y) ~ log(k)", {"inputs": ["y"], "outputs": ["k"]}, "would raise output"),
        ("log(y) ~ log(k)", {"inputs": ["k"], "time": "t"}, "In time=: Unknown"),
        ("log(y/l) ~ log(k/l)", {"inputs": ["k"]}, "l is in the response"),
        ("log(y) ~ K", {"inputs": ["K"]}, "takes no log of K"),
        ("log(y) ~ K + KK", {"inputs": ["K"], "logs": ["K"]}, "KK is a square"),
    ],
)
def test_roles_that_make_no_sense_are_refused(formula, roles, message):
    data = FIRMS.assign(K=np.log(FIRMS["k"]), KK=np.log(FIRMS["k"]) ** 2 / 2)
    with pytest.raises(ff.FrontierError, match=message):
        ff.fit(formula, data).technology(**roles)


def test_levels_and_what_a_cross_section_lacks():
    result = ff.fit("y ~ k + l", FIRMS)
    technology = result.technology(["k", "l"], logs=[])
    assert_allclose(technology.elasticities()["k"], result.params["k"] * FIRMS["k"] / FIRMS["y"])
    for call, message in ((technology.productivity, "panel="), (technology.shares, "prices=")):
        with pytest.raises(ff.FrontierError, match=message):
            call()
