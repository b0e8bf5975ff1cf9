"""`frontierfit plugins`."""

import warnings

from frontierfit.errors import FrontierWarning
from frontierfit.families import available
from frontierfit.families.registry import registry


def run() -> str:
    with warnings.catch_warnings(action="ignore", category=FrontierWarning):
        problems = registry().problems  # they are listed below
    table = available()
    for name in ("tau_min", "tau_max"):
        table[name] = table[name].map("{:6.3f}".format).where(table[name].notna(), "")
    rows = [table.columns, *table.to_numpy()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += ["", "Any copula can also be rotated (clayton90) or folded (folded_frank)."]
    return "\n".join(lines + [f"Problem: {problem}" for problem in problems])
