"""Fit random models to simulated data, and count what goes wrong.

    python docs/examples/sweep.py --cases 1000 --jobs 2

Each fit must reach the likelihood of the true parameters, or list a higher degenerate point. Its
likelihood must equal plain quadrature at the reported parameters, its scores must not be reversed,
and a refit with other units and the rows reversed must give the same likelihood.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import frontierfit as ff

FORMULA = "y ~ x1 + x2"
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
TOLERANCE = 5e-3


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
    for name, low, high in (SHAPES[each] for each in options.values() if each in SHAPES):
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


def draw_case(seed):
    """The kind of model, its options, its true parameters, and a sample from it."""
    random = np.random.default_rng(seed)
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
        options |= {"panel": ("firm", "t"), "time_effect": effect}
        params |= dict(zip(TIME_EFFECTS[effect], random.normal(0, [0.1, 0.02]), strict=False))
    params |= {"Intercept": 1.0, "x1": 0.5, "x2": 0.3}
    if random.random() < 0.2:  # no inefficiency, and so no true parameters for u
        data["y"] = 1 + 0.5 * data["x1"] + 0.3 * data["x2"] + 0.3 * data["y"]
        return kind, options, None, data
    data["y"] = ff.fit(FORMULA, data, fixed=params, **options).simulate(random)
    return kind, options, params, data


def faults(result, options, truth, data):
    sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
    import textbook

    highest = result.maxima["llf"].max()
    if truth and highest < ff.fit(FORMULA, data, fixed=truth, **options).llf - TOLERANCE:
        yield "below the truth"
    if not abs(result.llf - textbook.llf(result.params, data, **options)) < TOLERANCE:
        yield "llf differs from plain quadrature"
    u = result.efficiency(uncertainty=False)["u"]
    if u.std() > 1e-4 and u.corr(result.residuals) * (-1 if options["cost"] else 1) > 0:
        yield "reversed scores"
    moved = data.assign(y=1000 * data["y"], x1=data["x1"] / 50, z1=20 * data["z1"]).iloc[::-1]
    again = ff.fit(FORMULA, moved, **options).llf + len(data) * np.log(1000)
    if abs(again - result.llf) > TOLERANCE:
        yield "units or order matter"


def run_case(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ff.FrontierWarning)
        kind, options, truth, data = draw_case(seed)
        families = {name: options[name] for name in ("noise", "inefficiency", "copula")}
        row = {"seed": seed, "kind": kind, "rows": len(data), **families}
        try:
            began = time.process_time()
            result = ff.fit(FORMULA, data, **options)
            row["seconds"] = time.process_time() - began
            row["estimate"] = result.maxima["kind"].iloc[0]
            return row | {"outcome": "; ".join(faults(result, options, truth, data)) or "sound"}
        except Exception as failure:
            return row | {"outcome": f"raised {type(failure).__name__}: {failure}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="where to write one row for each case")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.cases)
    work = Parallel(args.jobs, return_as="generator")(delayed(run_case)(seed) for seed in seeds)
    cases = pd.DataFrame(tqdm(work, total=args.cases, disable=None))
    if args.csv:
        cases.to_csv(args.csv, index=False)
    print(pd.crosstab(cases["outcome"], cases["kind"]).to_string(), end="\n\n")
    print(cases["estimate"].value_counts().to_string(), end="\n\n")
    print("CPU seconds a fit:", cases["seconds"].quantile([0.5, 0.9, 0.99, 1]).round(2).to_dict())
    print(cases[cases["outcome"] != "sound"].to_string(index=False))


if __name__ == "__main__":
    main()
