"""Find the table in a grid of cells: below any title, above any notes."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.columns import GAP_MARKS
from frontierfit.data.spelling import read_numbers
from frontierfit.errors import DataError

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_NO_ROWS = "The file has no rows of data below a header."
SAMPLE = 200  # the rows in which the separator and the header are looked for


def find_table(
    cells: pd.DataFrame, header_row: int | None, decimal: str | None, sep: str | None = None
) -> pd.DataFrame:
    lengths = cells.notna().sum(axis=1)
    grid = np.frompyfunc(_tidy, 1, 1)(cells.to_numpy(dtype=object, na_value=""))
    cells = pd.DataFrame(grid, index=cells.index, dtype=object)[(grid != "").any(axis=1)]
    if len(cells) < 2:
        raise DataError(_NO_ROWS)
    row = _find_header(cells) if header_row is None else header_row
    if row not in cells.index:
        raise DataError(f"Row {row} is empty or past the end of the file. Check --header-row.")
    header, body = cells.loc[row], cells.loc[row + 1 :]
    body = body[~(body.to_numpy() == header.to_numpy()).all(axis=1)]  # files joined end to end
    body = _without_footer(body)
    filled = body.to_numpy() != ""
    if lengths[row] + 1 == lengths[body.index].min() and filled[:, -1].any():
        header = header.shift(1, fill_value="")  # R's write.table gives row names no heading
    else:
        _refuse_ragged(filled, lengths[body.index], lengths[row])
    named = header.to_numpy() != ""
    body = body.loc[:, named | filled.any(axis=0)]
    names = [" ".join(str(header[i]).split()) or f"Unnamed: {i}" for i in body.columns]
    columns = read_numbers(
        [body[i].rename(n) for i, n in zip(body, names, strict=True)], decimal, sep
    )
    return pd.concat(columns, axis=1)


def _tidy(cell: Any) -> Any:
    """An accent may be one character or two, and must not make two levels."""
    return unicodedata.normalize("NFC", cell.strip()) if isinstance(cell, str) else cell


def _without_footer(body: pd.DataFrame) -> pd.DataFrame:
    """Drop notes below the table. A row of totals would pass for a firm, so it is refused."""
    while len(body):
        first, *others = (cell for cell in body.iloc[-1] if cell != "")
        is_word = not _is_number(first)
        if is_word and not others and body.shape[1] > 1:
            body = body.iloc[:-1]
        elif is_word and _TOTAL.fullmatch(first) and (body.to_numpy() == first).sum() == 1:
            raise DataError(f"Row {body.index[-1]} ({first!r}) sums up the others. Delete it.")
        else:
            return body
    raise DataError(_NO_ROWS)


def _refuse_ragged(filled: np.ndarray, lengths: pd.Series, width: int) -> None:
    """A cell beyond the header means that a separator has shifted the row's values."""
    longer = filled[:, width:].any(axis=1)
    if longer.any():
        row = lengths.index[longer][0]
        raise DataError(
            f"Row {row} has {lengths[row]} fields, but the header has {width}. Put values that "
            "hold the separator in quotes, or set --sep or --header-row."
        )


def _is_number(cell: Any) -> bool:
    if not isinstance(cell, str) or cell.lower() in GAP_MARKS:
        return True
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell))


def _find_header(cells: pd.DataFrame) -> int:
    """The last row of names above the first row of data. Titles are narrower than the table."""
    sample = cells.iloc[:SAMPLE]
    rows = {number: [cell for cell in row if cell != ""] for number, row in sample.iterrows()}
    width = np.median([len(row) for row in list(rows.values())[len(rows) // 2 :]])
    numbers = {number: sum(map(_is_number, row)) for number, row in rows.items()}
    typical = np.median(list(numbers.values())[len(rows) // 2 :])
    candidates: list[int] = []
    for number, row in rows.items():
        if 2 * len(row) <= width or len(row) < width - 1 or len(row) == 1 < width:
            continue
        if 2 * numbers[number] > typical or (candidates and not typical):
            break
        candidates.append(number)
    widest = max((len(rows[number]) for number in candidates), default=0)
    candidates = [n for n in candidates if len(rows[n]) == widest or n == candidates[-1]]
    if len(candidates) != 1:
        found = (
            f"rows {', '.join(map(str, candidates))} could each be" if candidates else "no row is"
        )
        raise DataError(f"Cannot find the columns' names: {found} the header. Set --header-row.")
    return candidates[0]
