"""Time frontierfit beside its peers (`peers`) and on everything else that a user calls (`wide`).

    python docs/benchmarks/run.py [--only NAME ...] [--data DIR] [--quick]

It prints Markdown tables, and needs Linux or macOS. A peer that is not installed, or a data set
that is absent, is skipped by name.
"""

import argparse
import os
import platform
import sys
from importlib import metadata
from pathlib import Path

THREADS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RCPP_PARALLEL")


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def machine():
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    packages = ("frontierfit", "numpy", "scipy", "pandas", "formulaic")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    return (
        f"{processor()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}; one thread. "
        f"Python {platform.python_version()}, {versions}."
    )


def main():
    # NumPy reads these as it loads, and every process started from here inherits them.
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in THREADS})
    os.environ.update(VECLIB_MAXIMUM_THREADS="1", MPLBACKEND="Agg", PYTHONWARNINGS="ignore")
    import beside
    import wide

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = ["peers", *beside.GROUPS, "wide", *wide.GROUPS]
    parser.add_argument(
        "--only",
        nargs="+",
        choices=names,
        default=["peers", "wide"],
        metavar="NAME",
        help=f"parts, or groups within them: {', '.join(names)}",
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(__file__).resolve().parents[3] / "shared" / "data",
        metavar="DIR",
        help="the folder of the public files, such as usbanks.csv; simulated_frank.py is beside it",
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all runs")
    parser.add_argument(
        "--limit",
        type=float,
        default=150,
        metavar="SECONDS",
        help="stop a measurement that takes longer (default: 150)",
    )
    options = parser.parse_args()
    sys.path.append(str(options.data.parent))

    print(machine())
    if options.quick:
        print("\nA quick run: the sizes are tiny, and no goal is judged.")
    for name, part in (("peers", beside), ("wide", wide)):
        groups = [group for group in part.GROUPS if {name, group} & set(options.only)]
        if groups:
            part.report(groups, options)


if __name__ == "__main__":
    main()
