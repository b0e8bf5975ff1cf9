"""Other programs' files, each through its library. Labelled numbers stay numbers."""

import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.cells import SAMPLE
from frontierfit.data.source import VALUE_LABELS
from frontierfit.data.spelling import setting, tidy_cell
from frontierfit.data.values import label
from frontierfit.errors import DataError, require, unknown

_ENGINES = {".xls": "xlrd", ".ods": "odf"}


def _with_labels(table: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]]) -> pd.DataFrame:
    table.attrs[VALUE_LABELS] = {
        name: {label(code): text for code, text in own.items() if not isinstance(code, str)}
        for name, own in labels.items()
        if own
    }
    return table


def stata(path: Path) -> pd.DataFrame:
    with pd.read_stata(
        path, convert_dates=False, convert_categoricals=False, iterator=True
    ) as file:
        table, sets = file.read(), file.value_labels()
        # pandas has no public way to a column's format, or to the name of its labels.
        shown, labels = file._fmtlist, [sets.get(name, {}) for name in file._lbllist]
    for name, form in zip(table, shown, strict=True):
        if date := re.match(r"%-?(t?d|t[cC])", form):  # years, quarters and so on are plain counts
            unit = "D" if "d" in date[1] else "ms"
            table[name] = pd.to_datetime(table[name], unit=unit, origin="1960-01-01")
    return _with_labels(table, dict(zip(table, labels, strict=True)))


def spss(path: Path) -> pd.DataFrame:
    table, about = require("pyreadstat", "files").read_sav(path)
    return _with_labels(table, about.variable_value_labels)


def parquet(path: Path) -> pd.DataFrame:
    """Integers with a gap must not pass through floats, which hold only 15 digits."""
    return require("pyarrow.parquet", "files").read_table(path).to_pandas(integer_object_nulls=True)


def _from_r(path: Path, reader: str) -> Any:
    rdata = require("rdata", "files")

    def long_integers(bits: Any, _: Any) -> Any:
        numbers = np.asarray(bits).view(np.int64)
        return pd.arrays.IntegerArray(numbers, numbers == np.iinfo(np.int64).min)

    def times(unit: str) -> Any:
        return lambda counts, _: pd.to_datetime(np.ma.filled(counts * 1.0, np.nan), unit=unit)

    classes = {"Date": times("D"), "POSIXct": times("s"), "integer64": long_integers}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # a tibble is a data frame
        constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, **classes}
        return getattr(rdata, reader)(path, constructor_dict=constructors)


def rds(path: Path) -> pd.DataFrame:
    if not isinstance(table := _from_r(path, "read_rds"), pd.DataFrame):
        raise DataError(f"{path.name} holds no data frame.")
    return table.rename(columns=str)


def workspace(path: Path, chosen: str | int | None) -> pd.DataFrame:
    tables = {
        str(k): v for k, v in _from_r(path, "read_rda").items() if isinstance(v, pd.DataFrame)
    }
    return tables[_one_of(tables, chosen, f"{path.name} has the data frames")].rename(columns=str)


def _one_of(among: Iterable[str], chosen: str | int | None, has: str) -> str:
    names = list(among)
    if chosen is None and len(names) != 1:
        raise DataError(f"{has} {', '.join(names) or '(none)'}. Set {setting('sheet')}.")
    if chosen is None or str(chosen) in names:
        return names[0] if chosen is None else str(chosen)
    if not (str(chosen).isdigit() and 1 <= int(chosen) <= len(names)):
        raise DataError(unknown("sheet", chosen, names))
    return names[int(chosen) - 1]


def sheet(path: Path, chosen: str | int | None) -> pd.DataFrame:
    """Every cell, with None for an empty one and its text for an error."""
    engine = require(_ENGINES.get(path.suffix.lower(), "openpyxl"), "files")
    with pd.ExcelFile(path) as book:
        names = book.sheet_names
        if chosen is None and len(names) > 1:  # a sheet of notes has one column
            tops = pd.read_excel(book, None, header=None, nrows=SAMPLE)
            names = [name for name in names if tops[name].notna().any().sum() > 1] or names[:1]
        name = _one_of(names, chosen, f"{path.name} has the sheets")
        cells = (
            pd.read_excel(book, name, header=None, dtype=object, na_filter=False).to_numpy().copy()
        )
        # pandas turns #DIV/0! into NaN, as it does #N/A, so the engine is asked which it was.
        errors = np.argwhere(pd.isna(cells))
        if len(errors) and book.engine == "openpyxl":
            rows = list(book.book[name].values)
            cells[*errors.T] = [rows[i][j] for i, j in errors]
        elif len(errors) and book.engine == "xlrd":
            code = book.book.sheet_by_name(name).cell_value
            cells[*errors.T] = [engine.error_text_from_code[code(i, j)] for i, j in errors]
    return pd.DataFrame(
        np.frompyfunc(tidy_cell, 1, 1)(cells), range(1, len(cells) + 1), dtype=object
    )
