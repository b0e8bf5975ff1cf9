"""How far models that fit real data equally well agree on the level of efficiency and the ranking.

    python docs/examples/agreement_study.py [--jobs 2] [--data DIR]

Each public file gets 48 models. Those within 2 points of the best AIC count as equally good, first
among the models without a copula and then among all.
"""

import argparse
from pathlib import Path

import pandas as pd

import frontierfit as ff

GRID = {
    "inefficiency": ["halfnormal", "exponential", "truncnormal"],
    "noise": ["normal", "logistic", "studentt", "genlogistic"],
    "copula": ["independence", "fgm", "frank", "gaussian"],
}
#: Each file's formula, and whether it is of a cost.
FILES = {
    "front41Data": ("log(output) ~ log(capital) + log(labour)", False),
    "electricity": (
        "log(cost/fprice) ~ translog(output) + log(lprice/fprice) + log(cprice/fprice)",
        True,
    ),
    "ricephil": ("log(PROD) ~ log(AREA) + log(LABOR) + log(NPK)", False),
    "usbanks2007": ("log(TC) ~ translog(Y1, Y2, W1, W2)", True),
    "utility": ("log(tc/wf) ~ translog(y, wl/wf, wk/wf) + year", True),
    "dairyspain": ("YIT ~ X1 + X2 + X3 + X4 + factor(YEAR)", False),
}


def agreement(grid, table):
    table = table[table["aic"] <= table["aic"].min() + 2]
    fits = {label: grid.results[label] for label in table.index}
    correlations = pd.DataFrame(ff.compare(fits).attrs["rank_correlation"])
    return {
        "models": len(table),
        "least mean te": table["mean_te"].min(),
        "greatest": table["mean_te"].max(),
        "least rank correlation": correlations.min().min(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=list(FILES))
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    args = parser.parse_args()
    rows = {}
    for file in args.files:
        formula, cost = FILES[file]
        data = ff.read(args.data / f"{file}.csv")
        grid = ff.select(formula, data, cost=cost, n_jobs=args.jobs, **GRID)
        sound = grid.table[grid.table["note"] == ""]
        rows[file, "no copula"] = agreement(grid, sound[sound["copula"] == "independence"])
        rows[file, "all"] = agreement(grid, sound)
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())


if __name__ == "__main__":
    main()
