"""Frames as files for a spreadsheet, in which text is never run as a formula."""

import csv
import re
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from frontierfit.errors import require
from frontierfit.reports.files import refuse_control_characters, write_file, write_text

#: How a formula starts. A signed number is none.
_FORMULA = re.compile(r"(?![-+][\d.,]+(?:e[-+]?\d+)?\Z)\s*[-+=@]")


def as_csv(table: pd.DataFrame, sep: str = ",") -> str:
    """Text that starts like a formula gets a leading apostrophe."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    table = table.apply(lambda c: c.astype(object).map(guarded) if c.dtype.kind == "O" else c)
    return str(
        table.rename(columns=guarded).to_csv(
            sep=sep, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
    )


def write_sheet(table: pd.DataFrame, path: Path, name: str) -> None:
    """As `.xlsx`, `.tsv` or else CSV."""
    if path.suffix.lower() == ".xlsx":
        write_file(path, partial(_write_book, table, name))
    else:
        sep = "\t" if path.suffix.lower() == ".tsv" else ","
        write_text(path, as_csv(table, sep), "utf-8-sig")  # Excel needs the mark for UTF-8


def _write_book(table: pd.DataFrame, name: str, file: BinaryIO) -> None:
    styles = require("openpyxl.styles", "files")
    words = table.select_dtypes(exclude="number").to_numpy().ravel()
    refuse_control_characters([*table.columns, *words], "xlsx")
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        table.to_excel(book, sheet_name=name, index=False)
        for column in book.sheets[name].columns:
            texts = [cell for cell in column if isinstance(cell.value, str)]
            for cell in texts:
                cell.data_type = "s"  # openpyxl takes "=..." for a formula
                if "\n" in cell.value:
                    cell.alignment = styles.Alignment(wrap_text=True)
            widest = max(
                (len(line) for cell in texts for line in cell.value.split("\n")), default=0
            )
            book.sheets[name].column_dimensions[column[0].column_letter].width = min(
                max(widest + 2, 10), 40
            )
