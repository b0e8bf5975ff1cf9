"""Read a table from a file, as people save it."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from frontierfit.data import formats
from frontierfit.data.cells import find_header, tidy_table
from frontierfit.data.columns import without_repeats
from frontierfit.data.delimited import read_delimited
from frontierfit.data.r_files import read_r
from frontierfit.data.spelling import setting
from frontierfit.errors import DataError, FrontierError, check_kind

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".gz")
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_WORKSPACES = (".rdata", ".rda")
_PARQUET = (".parquet", ".pq")
_SUFFIXES = (*_TEXT, *_SHEETS, ".dta", ".sav", ".rds", *_WORKSPACES, *_PARQUET)


def read(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    text: Sequence[str] = (),
) -> pd.DataFrame:
    """Read text, a spreadsheet, Parquet, or a file of R's, Stata's or SPSS's, by its suffix.

    What is ambiguous is an error that names the option which settles it. Rows of text and
    spreadsheets are labelled by their number in the file.

    Parameters
    ----------
    sep, decimal
        What separates the columns (also "tab" or "space"), and "." or ",".
    encoding
        That of text, if not UTF-8, or of a file of Stata's, SPSS's or R's that misstates its own.
    sheet
        A sheet of a workbook or a data frame in an `.RData` file: its name, or position from 1.
    header_row
        The row that holds the columns' names, from 1. With 0 they are V1, V2, ...
    text
        Columns to keep as the file spells them, so that 1.10 is not 1.1.
    """
    check_kind(path, "path", str | PathLike, "the name of a file")
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise DataError(
            f"Cannot tell the format of {path.name}. Use a suffix of {', '.join(_SUFFIXES)}."
        )
    if decimal not in (None, ".", ","):
        raise DataError(f"{setting('decimal')} must be . or ,")
    try:
        with path.open("rb") as file:
            opening = file.read(200)
        if not opening:
            raise DataError(f"{path.name} is empty: it has no rows.")
        # FRONTIER 4.1 calls its text files .dta, and Stata's own open with binary counts.
        is_text = suffix in _TEXT or (suffix == ".dta" and b"\0" not in opening)
        for option, value, applies in (
            ("sep", sep, is_text),
            ("sheet", sheet, suffix in _SHEETS + _WORKSPACES),
            ("decimal", decimal, is_text or suffix in _SHEETS),
            ("header_row", header_row, is_text or suffix in _SHEETS),
            ("encoding", encoding, suffix not in _SHEETS + _PARQUET),
        ):
            if value is not None and not applies:
                raise DataError(f"{setting(option)} does not apply to a {suffix} file.")
        with warnings.catch_warnings(action="ignore"):  # the libraries' own
            if is_text:
                table = read_delimited(
                    path, sep, decimal, encoding or "utf-8-sig", header_row, text
                )
            elif suffix in _SHEETS:
                cells = formats.sheet(path, sheet)
                row, names = find_header(cells, header_row)
                table = tidy_table(names, cells.loc[row + 1 :], decimal, None, text)
            elif suffix in _PARQUET:
                table = formats.parquet(path)
            elif suffix in (".dta", ".sav"):
                table = (formats.stata if suffix == ".dta" else formats.spss)(path, encoding)
            else:
                table = read_r(path, sheet, encoding)
    except FrontierError:
        raise
    except UnicodeError:
        raise DataError(
            f"The text of {path.name} is not in {encoding or 'the default encoding'}. "
            f"Set {setting('encoding')}, for example to cp1252 or utf-16."
        ) from None
    except Exception as error:  # each format's reader has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise DataError(f"Cannot read {path}: {reason or repr(error)}") from error
    return without_repeats(table)
