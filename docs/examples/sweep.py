"""Fit random combinations of families to simulated data, and count what goes wrong.

    python docs/examples/sweep.py --cases 2000 --jobs 2

A case fails if it raises, or if it ends below the likelihood of the true parameters without a
note that names a higher, degenerate limit.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import frontierfit as ff

FAMILIES = ff.available().query("package == 'frontierfit'").groupby("kind")["name"].agg(list)
COPULAS = [*FAMILIES["copula"][1:], "clayton90", "gumbel180", "joe270", "folded_frank"]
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


def draw_case(seed: int) -> tuple[dict, ff.ComposedError, pd.DataFrame]:
    random = np.random.default_rng(seed)
    options = {
        "noise": str(random.choice(FAMILIES["noise"])),
        "inefficiency": str(random.choice(FAMILIES["inefficiency"])),
        "copula": str(random.choice(COPULAS)) if random.integers(2) else "independence",
        "cost": bool(random.integers(2)),
    }
    sigma_u = np.exp(random.uniform(np.log(0.05), np.log(1)))
    params = {
        "sigma_u": sigma_u,
        "sigma_v": sigma_u * np.exp(random.uniform(np.log(0.1), np.log(4))),
    }
    for name, low, high in (SHAPES[each] for each in options.values() if each in SHAPES):
        params[name] = random.uniform(low, high) * (sigma_u if name == "mu_u" else 1)
    copula = ff.family("copula", options["copula"])
    if copula.parameters:
        params["theta"] = copula.with_tau(0.8 * random.uniform(*copula.tau_range))[0]
    error = ff.ComposedError(**options, **params)
    rows = int(np.exp(random.uniform(np.log(30), np.log(5000))))
    x1, x2 = random.standard_normal((2, rows))
    e = error.rvs(rows, random)
    return (
        options,
        error,
        pd.DataFrame({"y": 1 + 0.5 * x1 + 0.3 * x2 + e, "x1": x1, "x2": x2, "e": e}),
    )


def run_case(seed: int) -> dict:
    options, error, data = draw_case(seed)
    row = {"seed": seed, "rows": len(data), **options}
    began = time.process_time()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", ff.FrontierWarning)
            result = ff.fit("y ~ x1 + x2", data, **options)
            row["seconds"] = time.process_time() - began
            row["gap"] = result.llf - error.logpdf(data["e"]).sum()
            explained = row["gap"] < -1e-3 and any("at a limit" in note for note in result.notes)
    except Exception as failure:
        return row | {"outcome": f"raised {type(failure).__name__}: {failure}"}
    below = "below the truth, with a note on a higher limit" if explained else "below the truth"
    return row | {
        "status": result.status,
        "outcome": "at or above the truth" if row["gap"] >= -1e-3 else below,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="where to write one row for each case")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.cases)
    work = Parallel(args.jobs, return_as="generator")(delayed(run_case)(seed) for seed in seeds)
    cases = pd.DataFrame(tqdm(work, total=args.cases, disable=None))
    if args.csv:
        cases.to_csv(args.csv, index=False)
    print(cases["outcome"].value_counts().to_string(), end="\n\n")
    print(cases["status"].value_counts().to_string(), end="\n\n")
    print("CPU seconds a fit:", cases["seconds"].quantile([0.5, 0.9, 0.99, 1]).round(2).to_dict())
    print(cases[cases["outcome"] != "at or above the truth"].to_string(index=False))


if __name__ == "__main__":
    main()
