"""What a command writes: the scores and the plot."""

import csv
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from frontierfit.errors import FrontierError, require
from frontierfit.reports import plots
from frontierfit.result import Result

_SUFFIXES = {"--scores": (".csv", ".tsv", ".xlsx"), "--plot": (".png", ".pdf", ".svg")}
#: How a formula starts in a spreadsheet. A signed number is none.
_FORMULA = re.compile(r"(?![-+][\d.,]+\Z)\s*[-+=@]")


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
        if problem := _why_unwritable(path):
            raise FrontierError(f"Cannot write {given}: {problem}.")
        if option == "--plot":
            require("matplotlib", "plot")
        elif suffix == ".xlsx":
            require("openpyxl", "files")


def _why_unwritable(path: Path) -> str | None:
    if path.is_dir():
        return "it is a folder"
    if not path.parent.is_dir():
        return f"there is no folder {path.parent}"
    return None if os.access(path if path.exists() else path.parent, os.W_OK) else "no permission"


def write_scores(scores: pd.DataFrame, identifiers: pd.DataFrame, path: Path) -> None:
    """One row for each of the input's, led by the identifiers or else by its label in messages."""
    if identifiers.columns.empty:
        identifiers = pd.DataFrame({"row": scores.index.to_flat_index()})
    identifiers = identifiers.rename(columns=lambda name: f"{name}_id" if name in scores else name)
    table = pd.concat([each.reset_index(drop=True) for each in (identifiers, scores)], axis=1)
    if path.suffix.lower() == ".xlsx":
        with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
            table.to_excel(book, sheet_name="scores", index=False)
            for row in book.sheets["scores"].iter_rows(max_col=identifiers.shape[1]):
                for cell in row:
                    if isinstance(cell.value, str):  # openpyxl takes "=..." for a formula
                        cell.data_type = "s"
        return
    for name in identifiers:
        table[name] = table[name].astype(object).map(_as_text)
    table.rename(columns=_as_text).to_csv(
        path,
        sep="\t" if path.suffix.lower() == ".tsv" else ",",
        index=False,
        quoting=csv.QUOTE_NONNUMERIC,
        encoding="utf-8-sig",  # Excel needs the mark to read UTF-8
    )


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_plot(result: Result, path: Path) -> None:
    figure = require("matplotlib.figure", "plot").Figure()  # without pyplot, so no window opens
    plots.overview(result.estimate, figure).savefig(path, dpi=200)
