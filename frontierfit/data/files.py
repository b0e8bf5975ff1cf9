"""Read a table from a file, as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.cells import SAMPLE, find_table
from frontierfit.errors import DataError, FrontierError, unknown

_TEXT = (".csv", ".tsv", ".tab", ".txt")
_EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
_BINARY = {".dta": pd.read_stata, ".parquet": pd.read_parquet, ".pq": pd.read_parquet}
_END = "end"
_SEPARATORS = ("\t", ";", "|", ",")


def read_table(path: str | Path, **options: Any) -> pd.DataFrame:
    """The table in a file. It takes the options of `read_with_identifiers`."""
    return read_with_identifiers(path, (), **options)[0]


def read_with_identifiers(
    path: str | Path,
    identifiers: Sequence[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8-sig",
    header_row: int | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read CSV, TSV, Excel, Stata or Parquet, by the suffix.

    The second frame has the columns `identifiers` as the file spells them: 1.10 is not 1.1.
    `sheet` is a name or a position, and `header_row` a row of the file; both count from 1.
    Rows of text and Excel files are labelled by their number in the file, for messages.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (*_TEXT, *_EXCEL, *_BINARY):
        raise DataError(
            f"Cannot tell the format of {path.name} from its suffix. "
            f"Use one of {', '.join((*_TEXT, *_EXCEL, *_BINARY))}."
        )
    for option, value, applies in (
        ("--sep", sep, suffix in _TEXT),
        ("--sheet", sheet, suffix in _EXCEL),
        ("--decimal", decimal, suffix not in _BINARY),
        ("--header-row", header_row, suffix not in _BINARY),
    ):
        if value is not None and not applies:
            raise DataError(f"{option} does not apply to a {suffix} file.")
    if decimal not in (None, ".", ","):
        raise DataError("--decimal must be . or ,")
    try:
        if path.is_file() and not path.stat().st_size:
            raise DataError(f"{path.name} is empty: it has no rows.")
        if suffix in _BINARY:
            table = _BINARY[suffix](path)
            return table, _columns(table, identifiers)
        if suffix in _EXCEL:
            cells = _sheet_cells(path, sheet)
        else:
            content = path.read_text(encoding=encoding).removeprefix("\ufeff")
            _refuse_invisible(content)
            sep = _separator(content, header_row) if sep is None else _given_separator(sep)
            cells = _text_cells(content, sep)
        table = find_table(cells, header_row, decimal, sep)
        return table, _as_spelled(_columns(table, identifiers), cells, table.columns[0])
    except FrontierError:
        raise
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. "
            "Set --encoding, for example to cp1252 or utf-16."
        ) from None
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # each format's reader has its own errors for a damaged file
        raise DataError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """These columns. Parquet may hold one in the index."""
    if any(name in table.index.names and name not in table for name in names):
        table = table.reset_index().set_axis(table.index)
    for name in names:
        if name not in table:
            raise DataError(unknown("column", name, table.columns))
        if list(table.columns).count(name) > 1:
            raise DataError(f"The data have several columns called {name!r}. Rename them.")
    return table[list(dict.fromkeys(names))]


def _as_spelled(columns: pd.DataFrame, cells: pd.DataFrame, first_name: str) -> pd.DataFrame:
    """The cells that these columns were read from, found below their headings."""
    above = cells.loc[: columns.index[0] - 1].fillna("").map(lambda c: " ".join(str(c).split()))
    spelled = columns.copy()
    for name in columns:
        for row, place in np.argwhere(above.to_numpy() == name)[-1:]:
            # R's write.table gives row names no heading, so the others stand one place early.
            shift = first_name == "Unnamed: 0" and above.iloc[row, 0] != ""
            spelled[name] = cells.loc[columns.index, place + shift]
    return spelled


def _refuse_invisible(content: str) -> None:
    """A NUL or a colour code would split a category in two, unseen."""
    if found := re.search("[\x00\x1b]", content):
        row = content.count("\n", 0, found.start()) + 1
        raise DataError(
            f"Row {row} has the invisible character {found[0]!r}. Remove it, or set --encoding "
            "if the file is utf-16."
        )


def _given_separator(sep: str) -> str:
    sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(sep, sep)
    if len(sep) != 1:
        raise DataError("--sep must be one character, or 'tab' or 'space'.")
    return sep


def _rows(content: str, sep: str) -> Any:
    if sep == " ":
        content = re.sub(r"(?m) +$", "", content)
    return csv.reader(io.StringIO(content), delimiter=sep, skipinitialspace=True)


def _separator(content: str, header_row: int | None) -> str:
    """The separator that splits most lines alike, the header among them."""
    if declared := re.match(r'"?sep=(.)"?\n', content):  # Excel's own hint
        return declared[1]
    lines = content[:1_000_000].split("\n")[max(header_row or 1, 1) - 1 :][:SAMPLE]
    agreeing = {}
    for sep in _SEPARATORS:
        widths = Counter(len(row) for row in _rows("\n".join(lines), sep) if len(row) > 1)
        agreeing[sep] = max(widths.values(), default=0)
    # On a tie a comma loses: it is also a decimal mark, and common in names.
    best = max(agreeing, key=agreeing.__getitem__)
    filled = [line for line in lines if line.strip()]
    if 2 * agreeing[best] <= len(filled) and any(len(line.split()) > 1 for line in filled[-3:]):
        raise DataError("Cannot tell what separates the columns. Set --sep, for example to space.")
    return best


def _text_cells(content: str, sep: str) -> pd.DataFrame:
    """Every cell as text. None pads a short row, as a title is."""
    reader = _rows(content + f"\n{_END}", sep)
    rows, line = {}, 1
    for row in reader:
        rows[line], line = row, reader.line_num + 1
    line, last = rows.popitem()
    if last != [_END]:  # an open quotation mark swallows every later line
        raise DataError(f"A quotation mark in row {line} is never closed. Correct the file.")
    width = max(map(len, rows.values()), default=0)
    padded = [row + [None] * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(padded, index=list(rows), dtype=object)


def _sheet_cells(path: Path, sheet: str | int | None) -> pd.DataFrame:
    with pd.ExcelFile(path) as book:
        names = book.sheet_names
        if sheet is None:
            # A sheet of notes has one column.
            tops = pd.read_excel(book, None, header=None, nrows=SAMPLE)
            tables = [name for name, top in tops.items() if top.notna().any().sum() > 1]
            if len(tables) > 1:
                raise DataError(f"{path.name} has the sheets {', '.join(tables)}. Set --sheet.")
            sheet = (tables or names)[0]
        elif str(sheet) not in names:
            if not (str(sheet).isdigit() and 1 <= int(sheet) <= len(names)):
                raise DataError(unknown("sheet", sheet, names))
            sheet = names[int(sheet) - 1]
        cells = pd.read_excel(book, str(sheet), header=None, dtype=object, na_filter=False)
    return cells.set_axis(cells.index + 1).fillna("")
