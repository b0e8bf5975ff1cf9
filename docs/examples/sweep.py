"""Fit random models of every kind, and count where a property of `properties/checks.py` fails.

python docs/examples/sweep.py --cases 10 --jobs 2
python docs/examples/sweep.py --cases 10 --public --kinds classes --properties nesting origin
"""

import argparse
import warnings
from itertools import product

import pandas as pd
from joblib import Parallel, delayed
from properties.checks import EXEMPT, PROPERTIES, SOUND
from properties.kinds import KINDS, draw_case
from tqdm import tqdm

import frontierfit as ff


def verdicts(case, name):
    try:
        return list(PROPERTIES[name](case))
    except Exception as failure:
        return [f"raised {type(failure).__name__}: {failure}"]


def run_case(kind, seed, public, properties):
    """One row for each comparison."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ff.FrontierWarning)
        case = draw_case(kind, seed, public)
        row = {"kind": kind, "seed": seed, "data": case.source, "rows": len(case.data)}
        return [
            row | {"property": name, "verdict": verdict}
            for name in properties
            for verdict in verdicts(case, name)
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10, help="of each kind")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--properties", nargs="+", choices=PROPERTIES, default=list(PROPERTIES))
    parser.add_argument("--public", action="store_true", help="use the files in ../shared/data")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="where to write one row for each comparison")
    args = parser.parse_args()
    cases = list(product(args.kinds, range(args.first_seed, args.first_seed + args.cases)))
    work = Parallel(args.jobs, return_as="generator")(
        delayed(run_case)(kind, seed, args.public, args.properties) for kind, seed in cases
    )
    table = pd.DataFrame(row for rows in tqdm(work, total=len(cases), disable=None) for row in rows)
    if args.csv:
        table.to_csv(args.csv, index=False)
    passed = table["verdict"].isin([SOUND, EXEMPT])
    print(pd.crosstab(table["property"], table["verdict"].where(passed, "failed")).to_string())
    if not passed.all():
        print(table[~passed].to_string(index=False))


if __name__ == "__main__":
    main()
