"""The Monte Carlo of Zhai, James and Prokhorov (2022): six designs and five estimators.

    python docs/examples/vine_study.py                  # 100 replications of each design
    python docs/examples/vine_study.py --paper          # the paper's 1,000

The data are simulated from the APS-2B vine. The tables are mean squared errors, times 1,000.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import frontierfit as ff

DESIGNS = list(product([(0.3, 0.1), (0.45, 0.45), (0.8, 0.7)], [500, 1000]))
ESTIMATORS = {
    "vine 2A": ("vine", "aps2a"),
    "vine 2B": ("vine", "aps2b"),
    "APS-3A": ("apst", "aps2a"),
    "APS-3B": ("apst", "aps2b"),
    "QMLE": ("vine", "independence"),
}
#: The parameters that all five estimate. The thetas of 2A and 2B are on different scales.
COMMON = [
    "Intercept",
    "x1",
    "x2",
    "sigma_u",
    "sigma_v",
    "x1.z1",
    "x2.z2",
    "sigma.x1",
    "sigma.x2",
    "rho.x1.x2",
]
THETAS = ["theta.x1", "theta.x2"]


def replicate(design: int, replication: int, seed: int) -> list[dict]:
    theta, rows = DESIGNS[design]
    data = ff.datasets.endogenous(rows, [seed, design, replication], theta, correlation=0)
    truth, found = pd.Series(data.attrs["params"]), []
    for name, (structure, copula) in ESTIMATORS.items():
        row = {"theta": str(theta), "rows": rows, "estimator": name}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ff.FrontierWarning)
            try:
                result = ff.fit_system(
                    "y ~ x1 + x2",
                    data,
                    equations=["x1 ~ z1 - 1", "x2 ~ z2 - 1"],
                    copula=copula,
                    structure=structure,
                    correlated_noise=False,
                )
            except ff.ConvergenceError:
                found.append(row | {"failed": 1})
                continue
        squares = (result.params - truth) ** 2
        row |= squares[COMMON + THETAS * (copula == "aps2b")].to_dict()
        row |= {
            "total": squares[COMMON].sum(),
            "failed": 0,
            "no_u": result.params["sigma_u"] < 1e-3,
        }
        for method in ("jlms", "exact") if name == "vine 2B" else ():
            u = result.efficiency(method=method, uncertainty=False)["u"]
            row[method] = np.mean((u - data["true_u"]) ** 2)
        found.append(row)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--paper", action="store_const", const=1000, dest="replications")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="where to write one row for each fit")
    args = parser.parse_args()
    tasks = list(product(range(len(DESIGNS)), range(args.replications)))
    work = Parallel(args.jobs, return_as="generator")(
        delayed(replicate)(*task, args.seed) for task in tasks
    )
    fits = pd.DataFrame([row for rows in tqdm(work, total=len(tasks)) for row in rows])
    if args.csv:
        fits.to_csv(args.csv, index=False)
    groups = fits.groupby(["theta", "rows", "estimator"], sort=False)
    table = 1000 * groups[[*COMMON, *THETAS, "total"]].mean()
    table["total's error"] = 1000 * groups["total"].sem()
    print(table.round(2).join(groups[["no_u", "failed"]].sum()).to_string(na_rep=""), end="\n\n")
    scores = 1000 * fits.groupby(["theta", "rows"])[["jlms", "exact"]].mean()
    scores["reduction, %"] = 100 * (1 - scores["exact"] / scores["jlms"])
    print(f"Scores of u under vine 2B\n{scores.round(2).to_string()}")


if __name__ == "__main__":
    main()
