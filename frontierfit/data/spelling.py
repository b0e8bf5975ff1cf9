"""Read the numbers in a file's cells, whichever way its decimals and thousands are marked."""

import re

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
_ANSWERS = np.array(["none", "None", "NONE"], dtype=object)  # among words, not a gap
# Leading zeros, or more digits than a float holds.
_IDENTIFIER = re.compile(r"0\d+|\d{16,}")


def read_numbers(columns: list[pd.Series], decimal: str | None, sep: str | None) -> list[pd.Series]:
    """Columns of numbers become numeric. Others stay text, for the design to accept or refuse."""
    factorized = [pd.factorize(column.to_numpy()) for column in columns]
    decimal = decimal or _decimal_mark(columns, [cells for _, cells in factorized], sep)
    return [
        pd.Series(_convert(cells, decimal)[codes], index=column.index, name=column.name)
        for column, (codes, cells) in zip(columns, factorized, strict=True)
    ]


def _decimal_mark(columns: list[pd.Series], distinct: list[np.ndarray], sep: str | None) -> str:
    """The mark that the cells prove. `1,234` and `1.234` prove nothing."""
    proofs: dict[str, list[str]] = {".": [], ",": []}
    doubtful = []
    for column, cells in zip(columns, distinct, strict=True):
        marked = [c for c in cells[:1000] if isinstance(c, str) and ("." in c or "," in c)]
        readings = {c: [mark for mark in ".," if _NUMBER[mark].fullmatch(c)] for c in marked}
        votes = [marks[0] for marks in readings.values() if len(marks) == 1]
        if votes:  # by majority, so that one slip is reported later, as a stray value
            proofs[max(".,", key=votes.count)].append(str(column.name))
        doubtful += [(column, cell) for cell, marks in readings.items() if len(marks) == 2]
    proven = [mark for mark in proofs if proofs[mark]]
    if len(proven) == 1:
        return proven[0]
    if proven and sep != ",":
        raise DataError(
            f"{proofs['.'][0]} has decimal points, but {proofs[','][0]} has decimal commas. "
            "Correct the file, or set --decimal."
        )
    for column, cell in () if proven else doubtful:
        if "," in cell or sep == ";":
            raise DataError(
                f"{cell!r} ({column.name}, row {column.index[column == cell][0]}) may have "
                "decimals or thousands. Set --decimal to . or ,"
            )
    return "."


def _plain_amounts(cells: np.ndarray, decimal: str) -> np.ndarray | None:
    """Most cells of a large file are plain decimals, which can be read all at once."""
    try:
        joined = "\n".join(np.where((cells == "") | (cells == "NA"), "nan", cells))
        if decimal not in joined or not re.fullmatch(rf"[-+0-9eEna\n{decimal}]*", joined):
            return None
        numbers = np.array(joined.replace(",", ".").split("\n"), dtype=float)
    except (TypeError, ValueError):
        return None
    return numbers if len(numbers) == len(cells) else None


def _convert(cells: np.ndarray, decimal: str) -> np.ndarray:
    if (amounts := _plain_amounts(cells, decimal)) is not None:
        return amounts
    is_number, table = _NUMBER[decimal].fullmatch, _TO_PYTHON[decimal]
    values = np.array(
        [float(c.translate(table)) if isinstance(c, str) and is_number(c) else c for c in cells],
        dtype=object,
    )
    words = np.array([isinstance(value, str) for value in values], dtype=bool)
    marks = np.array([isinstance(v, str) and v.lower() in GAP_MARKS for v in values], dtype=bool)
    is_gap = marks & ~np.isin(cells, _ANSWERS) if words.all() and not marks.all() else marks
    values[is_gap] = None
    texts = [cell for cell in cells[~words] if isinstance(cell, str)]
    is_amount = any(decimal in cell for cell in texts)
    if not is_amount and ((words & ~marks).any() or any(map(_IDENTIFIER.fullmatch, texts))):
        values[~is_gap] = cells[~is_gap]
        return values
    if any(type(value) not in (int, float, type(None)) for value in values):
        return values
    numbers = values.astype(float)
    whole = not is_amount and (np.abs(numbers) < 2**53).all() and not (numbers % 1).any()
    return numbers.astype(np.int64) if whole else numbers
