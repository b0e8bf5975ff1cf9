"""Random models of every kind. Each function takes a generator, and whether to use public data."""

import numpy as np

import frontierfit as ff
from properties import frontiers, samples
from properties.case import PANEL, Case


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def on_public_data(random, files):
    name = pick(random, *files)
    data = samples.public(name, random)
    return Case(data, {"cost": name in samples.COST_FILES}, formula_for(data), source=name)


def on_simulated_data(random, dataset, *sizes, **names):
    data = samples.simulated(dataset, random, *sizes, **names)
    return Case(data, {}, formula_for(data))


def formula_for(data):
    return "y ~ " + " + ".join(data.filter(regex=r"^x\d$"))


def errors(random):
    """One departure from the classical errors, or none."""
    return pick(
        random,
        {},
        {"inefficiency": "exponential"},
        {"inefficiency": "truncnormal"},
        {"determinants": {"sigma_u": "~ z1"}},
        {"determinants": {"sigma_v": "~ z2"}},
        {"copula": "fgm"},
    )


def frontier(random, public):
    if not public:
        return frontiers.simulated_frontier(random)
    kind = pick(random, "plain", "determinants", "panel")
    case = on_public_data(
        random, samples.PANEL_FILES if kind == "panel" else samples.COMPLETE_FILES
    )
    options, params = frontiers.draw_families(random, kind != "plain" and random.random() < 0.8)
    if kind == "determinants":
        frontiers.add_determinants(random, options, params)
    if kind == "panel":
        options |= {"panel": PANEL, "time_effect": pick(random, *frontiers.TIME_EFFECTS)}
    return case.using(**options | case.options)


def panel_data(random, public):
    if public:
        return on_public_data(random, samples.PANEL_FILES).using(panel=PANEL)
    sizes = random.integers(25, 60), random.integers(4, 7)
    return on_simulated_data(random, ff.datasets.unlike_firms, *sizes, t="year").using(panel=PANEL)


def panel_determinants(random, public):
    """A lasting u with determinants and a time effect."""
    case = panel_data(random, public)
    case.data["z1"] = case.data.groupby("firm")["z1"].transform("mean")
    determinants = {"mu_u": "~ z1"} | pick(random, {}, {"sigma_u": "~ z1"}, {"sigma_v": "~ x1"})
    return case.using(
        inefficiency="truncnormal",
        time_effect=pick(random, *frontiers.TIME_EFFECTS),
        **pick(random, {"determinants": determinants}, {"scaling": "~ x1"}),
    )


def lagged(random, public):
    case = panel_data(random, public).using(**errors(random))
    case.formula += " + lag(y)"
    if "determinants" in case.options:
        return case.using(time_effect="transient")
    return case.using(time_effect=pick(random, None, "decay", "transient"))


def firm_effects(random, public):
    lasting = pick(
        random,
        {"firm_effect": "random"},
        {"firm_effect": "fixed"},
        {"persistent": "halfnormal"},
        {"firm_effect": "random", "persistent": pick(random, "halfnormal", "exponential")},
    )
    return panel_data(random, public).using(**lasting, **errors(random))


def classes(random, public):
    if public:
        case = on_public_data(random, samples.COMPLETE_FILES)
    else:
        rows = random.integers(150, 400)
        case = on_simulated_data(random, ff.datasets.technologies, rows, z1="rainfall")
    if "t" in case.data and random.integers(2):
        case = case.using(panel=PANEL, time_effect=pick(random, None, "transient"))
    else:
        case = case.using(membership=pick(random, None, "~ z1"))
    return case.using(classes=2, inefficiency=pick(random, "halfnormal", "exponential"))


def zero_inefficiency(random, public):
    if public:
        case = on_public_data(random, samples.COMPLETE_FILES)
    else:
        case = on_simulated_data(random, ff.datasets.farms, random.integers(100, 400))
        case.data["y"] += case.data["true_u"] * (random.random(len(case.data)) < 0.4)
    return case.using(fully_efficient=pick(random, "~ 1", "~ z2"), **errors(random))


def selection(random, public):
    if public:
        case = on_public_data(random, ["mroz"])
    else:
        names = {"chosen": "adopted", "z1": "advice", "z2": "distance"}
        case = on_simulated_data(random, ff.datasets.adopters, random.integers(200, 500), **names)
    case.data["y"] = case.data["y"].where(case.data["chosen"] == 1)
    return case.using(
        selection="chosen ~ z1 + z2 + x1",
        selection_copula=pick(random, "gaussian", "gaussian", "gaussian", "frank"),
        **errors(random),
    )


def system_errors(random):
    copula = pick(random, "independence", "gaussian", "aps2a", "aps2b", "folded_frank")
    return {"copula": copula, "inefficiency": pick(random, "halfnormal", "exponential")}


def prices(random, public):
    if public:
        case = on_public_data(random, ["ricephil", "steamplants"])
    else:
        case = on_simulated_data(random, ff.datasets.plants, random.integers(80, 200))
    return case.using(prices=["p1", "p2", "p3"], **system_errors(random))


def equations(random, public):
    if public:
        case = on_public_data(random, ["wages", "usstates", "dairyspain"])
    else:
        case = on_simulated_data(random, ff.datasets.endogenous, random.integers(100, 250))
    determinants = pick(random, None, None, {"sigma_u": "~ x1"})
    return case.using(
        equations=["x1 ~ z1 + z2"], determinants=determinants, **system_errors(random)
    )


KINDS = {
    kind.__name__: kind
    for kind in (
        frontier,
        panel_determinants,
        lagged,
        firm_effects,
        classes,
        zero_inefficiency,
        selection,
        prices,
        equations,
    )
}


def draw_case(kind, seed, public=False):
    return KINDS[kind](np.random.default_rng([seed, list(KINDS).index(kind)]), public)
