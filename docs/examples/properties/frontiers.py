"""Single frontiers of random families: cross-sections, with determinants, and panels."""

import numpy as np
import pandas as pd

import frontierfit as ff
from properties.case import FORMULA, PANEL, Case

FAMILIES = ff.available().query("package == 'frontierfit'").groupby("kind")["name"].agg(list)
COPULAS = [*FAMILIES["copula"][1:], "clayton90", "gumbel180", "joe270", "folded_frank"]
CLASSICAL = ["halfnormal", "exponential", "truncnormal"]
SHAPES = {
    "studentt": ("df_v", 3, 15),
    "skewnormal": ("alpha_v", -4, 4),
    "genlogistic": ("alpha_v", 0.5, 6),
    "truncnormal": ("mu_u", -1, 1),
    "gamma": ("shape_u", 0.5, 4),
    "weibull": ("shape_u", 0.8, 3),
    "lognormal": ("shape_u", 0.3, 1),
    "tslaplace": ("shape_u", 0.3, 8),
}
TIME_EFFECTS = {None: [], "decay": ["eta"], "quadratic": ["eta1", "eta2"]}
TIME_EFFECTS["kumbhakar"] = TIME_EFFECTS["quadratic"]


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def draw_families(random, classical):
    options = {
        "noise": "normal" if classical else str(random.choice(FAMILIES["noise"])),
        "inefficiency": str(random.choice(CLASSICAL if classical else FAMILIES["inefficiency"])),
        "copula": "independence"
        if classical or random.integers(2)
        else str(random.choice(COPULAS)),
        "cost": bool(random.integers(2)),
    }
    sigma_u = log_uniform(random, 0.05, 1)
    params = {"sigma_u": sigma_u, "sigma_v": sigma_u * log_uniform(random, 0.1, 4)}
    for name, low, high in (SHAPES[family] for family in options.values() if family in SHAPES):
        params[name] = random.uniform(low, high) * (sigma_u if name == "mu_u" else 1)
    copula = ff.family("copula", options["copula"])
    if copula.parameters:
        params["theta"] = copula.with_tau(0.8 * random.uniform(*copula.tau_range))[0]
    return options, params


def add_determinants(random, options, params):
    names = [name for name in ("sigma_u", "sigma_v", "mu_u") if name in params]
    chosen = random.choice(names, random.integers(1, len(names) + 1), replace=False).tolist()
    unit = params["sigma_u"]
    options["determinants"] = {name: f"~ z{random.integers(1, 3)}" for name in chosen}
    for name, formula in options["determinants"].items():
        value = params.pop(name)
        params[f"{name}.Intercept"] = value if name == "mu_u" else float(np.log(value))
        params[f"{name}.{formula[2:]}"] = random.normal(0, 0.4) * (unit if name == "mu_u" else 1)


def simulated_frontier(random):
    """A sample from the model itself or, one time in five, without inefficiency."""
    kind = str(random.choice(["plain", "determinants", "panel"]))
    options, params = draw_families(random, classical=kind != "plain" and random.random() < 0.6)
    small = random.random() < 0.4
    rows = int(
        log_uniform(random, *((30, 100) if small else (100, 3000 if kind == "plain" else 500)))
    )
    data = pd.DataFrame(random.standard_normal((rows, 5)), columns=["y", "x1", "x2", "z1", "z2"])
    if kind == "determinants":
        add_determinants(random, options, params)
    if kind == "panel":
        data["firm"], data["t"] = np.divmod(np.arange(rows), random.integers(3, 8))
        effect = list(TIME_EFFECTS)[random.integers(len(TIME_EFFECTS))]
        options |= {"panel": PANEL, "time_effect": effect}
        params |= dict(zip(TIME_EFFECTS[effect], random.normal(0, [0.1, 0.02]), strict=False))
    params |= {"Intercept": 1.0, "x1": 0.5, "x2": 0.3}
    if random.random() < 0.2:
        data["y"] = 1 + 0.5 * data["x1"] + 0.3 * data["x2"] + 0.3 * data["y"]
        return Case(data, options)
    data["y"] = ff.fit(FORMULA, data, fixed=params, **options).simulate(random)
    return Case(data, options, truth=params)
