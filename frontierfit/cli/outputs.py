"""What a command writes: the scores, the ranking and the plot."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from frontierfit.errors import FrontierError, require
from frontierfit.reports.files import check_writable, write_file
from frontierfit.reports.sheets import write_sheet

_SHEETS = (".csv", ".tsv", ".xlsx")
_SUFFIXES = {"--scores": _SHEETS, "--ranking": _SHEETS, "--plot": (".png", ".pdf", ".svg")}


def check_paths(source: Path, outputs: Mapping[str, str | None]) -> None:
    """Refuse, before the fit, an output that cannot be written or would destroy a file in use."""
    in_use = {"the input": source}
    for option, given in outputs.items():
        if given is None:
            continue
        path = Path(os.path.realpath(given))
        for what, other in in_use.items():
            if path == other or (path.exists() and other.exists() and path.samefile(other)):
                raise FrontierError(
                    f"{option} {given} would overwrite {what}. Choose another name."
                )
        in_use[f"the output of {option}"] = path
        suffix = Path(given).suffix.lower()
        if suffix not in _SUFFIXES[option]:
            raise FrontierError(f"{option} must end in one of {', '.join(_SUFFIXES[option])}.")
        check_writable(Path(given))
        if option == "--plot":
            require("matplotlib", "plot")
        elif suffix == ".xlsx":
            require("openpyxl", "files")


def write_rows(scores: pd.DataFrame, identifiers: pd.DataFrame, path: Path, name: str) -> None:
    """One row for each of the input's, led by the identifiers or else by its label in messages."""
    if identifiers.columns.empty:
        identifiers = pd.DataFrame({"row": scores.index.to_flat_index()})
    identifiers = identifiers.rename(columns=lambda key: f"{key}_id" if key in scores else key)
    table = pd.concat([each.reset_index(drop=True) for each in (identifiers, scores)], axis=1)
    write_sheet(table, path, name)


def write_plot(draw: Callable[[Any], object], path: Path) -> None:
    # Without pyplot, so no window opens.
    draw(figure := require("matplotlib.figure", "plot").Figure(layout="constrained"))
    write_file(path, partial(figure.savefig, format=path.suffix[1:].lower(), dpi=200))
