"""Read the numbers in a file's cells, whichever way its decimals and thousands are marked."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.columns import GAP_MARKS
from frontierfit.errors import DataError


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’\u00a0\u202f]\d{{3}})+"  # noqa: RUF001
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+\u2212]?(?:(?:{digits})(?:[eE][-+]?\d+)?|[Ii]nf)", re.ASCII)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPING = dict.fromkeys(" '\u2019\u00a0\u202f", "") | {"\u2212": "-"}
_TO_PYTHON = {
    ".": str.maketrans(_GROUPING | {",": ""}),
    ",": str.maketrans(_GROUPING | {".": "", ",": "."}),
}
#: Text that may need tidying: beyond ASCII, padded, or as short as a mark for a gap and like one.
_UNTIDY = r"[^ -~]|^ | $|^(?:\.|[nN#<][/nNaAuU].{0,2})$"
_DIGITS = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_ANSWERS = np.array(["none", "None", "NONE"], dtype=object)  # among words, not a gap
#: Leading zeros, or more digits than a float holds.
IDENTIFIER = re.compile(r"0\d+|\d{16,}")


def setting(option: str) -> str:
    return f"--{option.replace('_', '-')} ({option}= in Python)"


def tidy_cell(cell: Any) -> Any:
    """An accent may be one character or two, and must not make two levels."""
    return unicodedata.normalize("NFC", cell.strip()) or None if isinstance(cell, str) else cell


def is_number(cell: Any) -> bool:
    if not isinstance(cell, str) or cell.strip().lower() in GAP_MARKS:
        return True
    return bool(_DIGITS.fullmatch(cell.strip()))


def read_numbers(
    columns: list[pd.Series], decimal: str | None, sep: str | None, text: Sequence[str]
) -> list[pd.Series]:
    """Columns of numbers become numeric. Others stay text, for the design to accept or refuse."""
    unread = [each for each in columns if each.dtype.kind == "O" and each.name not in text]
    decimal = decimal or proven_mark(unread, sep)
    for column in () if decimal else unread:
        for cell, marks in _readings(column).items():
            if len(marks) == 2 and ("," in cell or sep == ";"):
                raise DataError(
                    f"{cell!r} ({column.name}, row {column.index[column == cell][0]}) may have "
                    f"decimals or thousands. Set {setting('decimal')} to . or ,"
                )
    converted = {id(column): _convert(column, decimal or ".") for column in unread}
    return [converted.get(id(column), column) for column in columns]


def _readings(column: pd.Series) -> dict[str, list[str]]:
    """For cells with a point or a comma, the decimal marks under which each is a number."""
    marked = [
        c for c in column.iloc[:5000].tolist() if isinstance(c, str) and ("." in c or "," in c)
    ]
    return {c: [mark for mark in ".," if _NUMBER[mark].fullmatch(c.strip())] for c in marked}


def proven_mark(columns: list[pd.Series], sep: str | None) -> str | None:
    """The decimal mark that the cells prove. `1,234` and `1.234` prove nothing."""
    proofs = {}
    for column in columns:
        if votes := [marks[0] for marks in _readings(column).values() if len(marks) == 1]:
            # By majority, so that one slip is reported later, as a stray value.
            proofs[max(".,", key=votes.count)] = column.name
    if len(proofs) == 2 and sep != ",":
        raise DataError(
            f"{proofs['.']} has decimal points, but {proofs[',']} has decimal commas. "
            f"Correct the file, or set {setting('decimal')}."
        )
    return max(proofs, default=None)  # the point, if there are both


def _convert(column: pd.Series, decimal: str) -> pd.Series:
    is_numeral, table = _NUMBER[decimal].fullmatch, _TO_PYTHON[decimal]
    opening = column.iloc[:50].tolist()
    is_words = not any(is_number(cell) or is_numeral(cell) for cell in opening)
    if column.dtype != object and (is_words or all(IDENTIFIER.fullmatch(str(c)) for c in opening)):
        distinct = column if column.iloc[:50].is_unique else column.drop_duplicates()
        if not distinct.str.contains(_UNTIDY, na=False).any():
            return column
    codes, found = pd.factorize(column)
    cells = np.array([tidy_cell(cell) or cell for cell in found.tolist()], dtype=object)
    values = np.array(
        [float(c.translate(table)) if isinstance(c, str) and is_numeral(c) else c for c in cells],
        dtype=object,
    )
    words = np.array([isinstance(value, str) for value in values], dtype=bool)
    marks = np.array(
        [isinstance(v, str) and v.strip().lower() in GAP_MARKS for v in values], dtype=bool
    )
    is_gap = marks & ~np.isin(cells, _ANSWERS) if words.all() and not marks.all() else marks
    texts = [cell for cell in cells[~words] if isinstance(cell, str)]
    is_amount = any(decimal in cell for cell in texts)
    if not is_amount and ((words & ~marks).any() or any(map(IDENTIFIER.fullmatch, texts))):
        values = cells
    values = np.append(np.where(is_gap, np.nan, values), np.nan)[codes]
    read = pd.Series(values, column.index, name=column.name).infer_objects()
    return read if is_amount else whole(read)


def whole(column: pd.Series) -> pd.Series:
    """An empty row, or a mark among the digits, has made floats of integers."""
    if column.dtype != float or not column.abs().max() < 2**53:
        return column
    return column.astype(np.int64) if (column % 1 == 0).all() else column
