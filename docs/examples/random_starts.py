"""Set the search against random starts, on public data.

    python docs/examples/random_starts.py --cases 400 --jobs 2

The search misses a case if a climb from a random start ends at a regular maximum that is higher
than its estimate, or at any regular maximum where its estimate is degenerate.
"""

import argparse
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import frontierfit as ff
from frontierfit.estimation.climber import Climber, ranked
from frontierfit.estimation.estimate import starting_point
from frontierfit.numerics.quadrature import ROUGH

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
#: The formula, whether it is a cost frontier, the panel, and the possible determinants.
STUDIES = {
    "ricephil": (
        "log(PROD) ~ log(AREA) + log(LABOR) + log(NPK)",
        False,
        ("FARMERCODE", "YEARDUM"),
        ["EDYRS", "AGE", "BANRAT", "log(AREA)"],
    ),
    "electricity": (
        "log(cost/fprice) ~ log(output) + log(lprice/fprice) + log(cprice/fprice)",
        True,
        None,
        ["log(output)", "lshare", "cshare"],
    ),
    "utility": (
        "log(tc/wf) ~ log(y) + log(wl/wf) + log(wk/wf)",
        True,
        ("firm", "year"),
        ["regu", "log(y)", "I(year - 90)"],
    ),
    "swissrailways": (
        "log(CT/PE) ~ log(Q2) + log(Q3) + log(NETWORK) + log(PL/PE) + log(PK/PE)",
        True,
        ("ID", "YEAR"),
        ["RACK", "TUNNEL", "log(STOPS)"],
    ),
    "dairyspain": ("YIT ~ X1 + X2 + X3 + X4", False, ("FARM", "YEAR"), ["X1", "X2", "AGEF"]),
    "worldprod": ("ly ~ lk + ll + yr", False, ("code", "yr"), ["h", "initStat", "ll"]),
}
SMALL = ["ricephil", "electricity", "utility", "swissrailways"]
COPULAS = ["frank", "fgm", "gaussian", "clayton", "gumbel", "clayton90"]
MISS = 0.01


def draw_case(seed):
    """A study and a model with determinants or a panel. Every third has a copula."""
    random, dependent = np.random.default_rng(seed), seed % 3 == 0
    name = str(random.choice(SMALL if dependent else list(STUDIES)))
    formula, cost, panel, columns = STUDIES[name]
    options = {
        "formula": formula,
        "cost": cost,
        "inefficiency": str(random.choice(["halfnormal", "exponential", "truncnormal"])),
        "copula": str(random.choice(COPULAS)) if dependent else "independence",
    }

    def terms():
        return "~ " + " + ".join(random.choice(columns, random.integers(1, 3), replace=False))

    if panel and random.random() < 0.4:
        effect = [None, "decay", "quadratic", "kumbhakar"][random.integers(4)]
        options |= {"panel": panel, "time_effect": effect}
        return name, options | ({"scaling": terms()} if random.random() < 0.3 else {})
    targets = ["sigma_u", "sigma_v"] + ["theta"] * dependent
    targets += ["mu_u"] * (options["inefficiency"] == "truncnormal")
    chosen = random.choice(targets, random.integers(1, 3), replace=False).tolist()
    return name, options | {"determinants": {target: terms() for target in chosen}}


def random_start(random, result, data, options):
    """Scales from 0.15 to 2 times the residuals' spread, and any tau up to 0.7."""
    unit, copula = result.residuals.std(), ff.family("copula", options["copula"])
    levels = {name: unit * np.exp(random.uniform(-1.9, 0.7)) for name in ("sigma_u", "sigma_v")}
    levels["mu_u"] = unit * random.normal()
    if copula.parameters:
        levels["theta"] = copula.with_tau(random.uniform(*np.clip(copula.tau_range, -0.7, 0.7)))[0]
    start = {name: value for name, value in levels.items() if name in result.params}
    for name, formula in options.get("determinants", {}).items():
        level = levels[name]
        if name != "mu_u":
            level = copula.parameters[0].link.index(level) if name == "theta" else np.log(level)
        for term in formula[2:].split(" + "):
            column = data.eval(term.removeprefix("I"))
            slope = random.normal(0, 0.7) / column.std() * (unit if name == "mu_u" else 1)
            start[f"{name}.{term}"], level = slope, level - slope * column.mean()
        start[f"{name}.Intercept"] = float(np.clip(level, -1e3, 1e3))
    for term in options.get("scaling", "~ ")[2:].split(" + ") if "scaling" in options else ():
        column = data.eval(term.removeprefix("I"))
        start[f"scaling.{term}"] = slope = random.normal(0, 0.5) / column.std()
        for name in start.keys() & {"sigma_u", "mu_u"}:
            start[name] *= np.exp(-slope * column.mean())
    if options.get("time_effect"):
        span = np.ptp(data[options["panel"][1]])
        powers = {"eta": 1, "eta1": 1, "eta2": 2}
        start |= {k: random.normal() / span**p for k, p in powers.items() if k in result.params}
    return start


def best_regular(seed, result, data, options, count):
    """The highest regular maximum from random starts. The climbs are rough, and its own is not."""
    random, plan, found = np.random.default_rng([seed, 1]), result.estimate.best.plan, []
    climber = Climber(plan, ROUGH)
    for _ in range(count):
        start = starting_point(plan.model, random_start(random, result, data, options))
        if (top := climber.climb(plan.space.locate(start), steps=200, known=found)) is not None:
            found.append(climber.settle(top))
    for top in ranked(found):
        if not top.degenerate:
            start = dict(zip(result.params.index, top.params, strict=True))
            with suppress(ff.FrontierError):
                end = ff.fit(data=data, start=start, **options).maxima.iloc[0]
                if end["kind"] != "limit":
                    return end["llf"]
    return -np.inf


def run_case(seed, folder, count):
    name, options = draw_case(seed)
    data = pd.read_csv(folder / f"{name}.csv")
    with warnings.catch_warnings(action="ignore"):
        result = ff.fit(data=data, **options)
        best = best_regular(seed, result, data, options, count)
    regular = result.maxima["kind"].iloc[0] != "limit"
    return {
        "seed": seed,
        "data": name,
        "copula": options["copula"] != "independence",
        "gap": best - result.llf,
        "missed": best > (result.llf + MISS if regular else -np.inf),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--starts", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of the data sets")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.cases)
    work = Parallel(args.jobs, return_as="generator")(
        delayed(run_case)(seed, args.data, args.starts) for seed in seeds
    )
    cases = pd.DataFrame(tqdm(work, total=args.cases, disable=None))
    print(cases.groupby("copula")["missed"].agg(cases="size", missed="sum"), end="\n\n")
    print(cases[cases["missed"]].to_string(index=False))


if __name__ == "__main__":
    main()
