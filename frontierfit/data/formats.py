"""Other programs' files, each through its library. Labelled numbers stay numbers."""

import codecs
import re
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.cells import SAMPLE
from frontierfit.data.source import VALUE_LABELS
from frontierfit.data.spelling import setting, tidy_cell
from frontierfit.data.values import label
from frontierfit.errors import DataError, require, unknown

_ICONV_NAMES = {"utf-8-sig": "utf-8", "mac-roman": "macintosh"}


def with_labels(table: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]]) -> pd.DataFrame:
    table.attrs[VALUE_LABELS] = {
        name: {label(code): text for code, text in own.items() if isinstance(code, int | float)}
        for name, own in labels.items()
        if own
    }
    return table


def _read_stat(reader: str, path: Path, encoding: str | None, **options: Any) -> Any:
    pyreadstat = require("pyreadstat", "files")
    if encoding is not None:  # pyreadstat takes iconv's names, which lack Python's latin-1
        encoding = codecs.lookup(encoding).name
        encoding = _ICONV_NAMES.get(encoding, encoding).replace("_", "-")
    try:
        table, about = getattr(pyreadstat, reader)(path, encoding=encoding, **options)
    except pyreadstat.ReadstatError as error:
        raise UnicodeError if "encoding" in str(error) else error from None
    return with_labels(table.infer_objects(), about.variable_value_labels), about


def stata(path: Path, encoding: str | None) -> pd.DataFrame:
    # pyreadstat knows only a few of the ways to display a date.
    table, about = _read_stat("read_dta", path, encoding, disable_datetime_conversion=True)
    for name, form in about.original_variable_types.items():
        if dated := re.match(r"%-?(t?d|t[cC])", form or ""):  # years and quarters are plain counts
            unit = "D" if "d" in dated[1] else "ms"
            table[name] = pd.to_datetime(table[name], unit=unit, origin="1960-01-01")
        elif about.readstat_variable_types[name] == "float":  # 7 digits, which may spoil an id
            table[name] = table[name].astype(np.float32)
    return table


def spss(path: Path, encoding: str | None) -> pd.DataFrame:
    return _read_stat("read_sav", path, encoding)[0]


def parquet(path: Path) -> pd.DataFrame:
    """Integers with a gap must not pass through floats, which hold only 15 digits."""
    return require("pyarrow.parquet", "files").read_table(path).to_pandas(integer_object_nulls=True)


def one_of(among: Iterable[str], chosen: str | int | None, has: str) -> str:
    names = list(among)
    if chosen is None and len(names) != 1:
        raise DataError(f"{has} {', '.join(names)}. Set {setting('sheet')}.")
    if chosen is None or str(chosen) in names:
        return names[0] if chosen is None else str(chosen)
    if not (str(chosen).isdigit() and 1 <= int(chosen) <= len(names)):
        raise DataError(unknown("sheet", chosen, names))
    return names[int(chosen) - 1]


def sheet(path: Path, chosen: str | int | None) -> pd.DataFrame:
    """Every cell, with None for an empty one and its text for an error such as #DIV/0!."""
    calamine = require("python_calamine", "files")

    def tidied(cell: Any) -> Any:
        if isinstance(cell, float):
            return int(cell) if cell.is_integer() else cell
        if isinstance(cell, calamine.CellError):
            return cell.value
        return pd.Timestamp(cell) if isinstance(cell, date) else tidy_cell(cell)

    def cells(name: str, rows: int | None = None) -> pd.DataFrame:
        grid = book.get_sheet_by_name(name).to_python(False, rows, preserve_errors=True)
        tidy = np.frompyfunc(tidied, 1, 1)(np.array(grid, dtype=object))
        return pd.DataFrame(tidy, range(1, len(grid) + 1), dtype=object)

    # From a file object, calamine tells the format by the contents and not by the suffix.
    with path.open("rb") as file, calamine.load_workbook(file) as book:
        names = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if chosen is None and len(names) > 1:  # a sheet of notes has one column
            names = [n for n in names if cells(n, SAMPLE).notna().any().sum() > 1] or names[:1]
        return cells(one_of(names, chosen, f"{path.name} has the sheets"))
