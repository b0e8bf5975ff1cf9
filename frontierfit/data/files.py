"""Read a table from a file, as people save it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from frontierfit.data import formats
from frontierfit.data.cells import find_header, tidy_table
from frontierfit.data.columns import without_repeats
from frontierfit.data.delimited import read_delimited
from frontierfit.data.spelling import setting
from frontierfit.errors import DataError, FrontierError

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".gz")
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_WORKSPACES = (".rdata", ".rda")
_TYPED = {".dta": formats.stata, ".sav": formats.spss, ".rds": formats.rds}
_TYPED |= {".parquet": formats.parquet, ".pq": formats.parquet}


def read(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8-sig",
    header_row: int | None = None,
    text: Sequence[str] = (),
) -> pd.DataFrame:
    """Read text, a spreadsheet, Parquet, or a file of R's, Stata's or SPSS's, by its suffix.

    What is ambiguous is an error that names the option which settles it. Rows of text and
    spreadsheets are labelled by their number in the file.

    Parameters
    ----------
    sep, decimal, encoding
        What separates the columns (also "tab" or "space"), "." or ",", and the text's encoding.
    sheet
        A sheet of a workbook or a data frame in an `.RData` file: its name, or position from 1.
    header_row
        The row that holds the columns' names, from 1. With 0 they are V1, V2, ...
    text
        Columns to keep as the file spells them, so that 1.10 is not 1.1.
    """
    path = Path(path)
    suffix, known = path.suffix.lower(), (*_TEXT, *_SHEETS, *_TYPED, *_WORKSPACES)
    if suffix not in known:
        raise DataError(
            f"Cannot tell the format of {path.name}. Use a suffix of {', '.join(known)}."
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
        ):
            if value is not None and not applies:
                raise DataError(f"{setting(option)} does not apply to a {suffix} file.")
        if is_text:
            table = read_delimited(path, sep, decimal, encoding, header_row, text)
        elif suffix in _SHEETS:
            cells = formats.sheet(path, sheet)
            row, names = find_header(cells, header_row)
            table = tidy_table(names, cells.loc[row + 1 :], decimal, None, text)
        else:
            table = _TYPED[suffix](path) if suffix in _TYPED else formats.workspace(path, sheet)
    except FrontierError:
        raise
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. "
            f"Set {setting('encoding')}, for example to cp1252 or utf-16."
        ) from None
    except Exception as error:  # each format's reader has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise DataError(f"Cannot read {path}: {reason}") from error
    return without_repeats(table)
