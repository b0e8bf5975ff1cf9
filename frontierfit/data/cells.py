"""Find the table in a grid of cells: below any title, above any notes."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from frontierfit.data.spelling import is_number, read_numbers, setting, whole
from frontierfit.errors import DataError

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_NO_ROWS = "The file has no rows of data below a header."
SAMPLE = 100  # the rows in which the separator and the header are looked for


def find_header(cells: pd.DataFrame, header_row: int | None) -> tuple[int, list[str | None]]:
    """The row of the columns' names, or 0 if there is none, and those names."""
    cells = cells.loc[: (header_row or 0) + SAMPLE].dropna(how="all")
    if len(cells) < 2:
        raise DataError(_NO_ROWS)
    row = _guess_header(cells) if header_row is None else header_row
    if row == 0:
        return 0, [f"V{place + 1}" for place in range(cells.iloc[0].last_valid_index() + 1)]
    if row not in cells.index[:-1]:
        raise DataError(f"Row {row} is empty or has no data below. Check {setting('header_row')}.")
    return row, [None if pd.isna(cell) else " ".join(str(cell).split()) for cell in cells.loc[row]]


def _guess_header(cells: pd.DataFrame) -> int:
    """The last row of names above the first row of data. Titles are narrower than the table."""
    grid = zip(cells.index, cells.to_numpy(), cells.notna().to_numpy(), strict=True)
    rows = {number: row[filled] for number, row, filled in grid}
    width = np.median([len(row) for row in list(rows.values())[len(rows) // 2 :]])
    numbers = {number: sum(map(is_number, row)) for number, row in rows.items()}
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
    if len(candidates) == 1:
        return candidates[0]
    # Rising whole numbers, such as 0, 1, 2 or years, may be names.
    first = rows[cells.index[0]]
    may_be_names = all(str(c).isdigit() for c in first) and (np.diff(first.astype(float)) > 0).all()
    if not candidates and numbers[cells.index[0]] == len(first) == width and not may_be_names:
        return 0
    found = f"rows {', '.join(map(str, candidates))} could each be" if candidates else "no row is"
    raise DataError(
        f"Cannot find the columns' names: {found} the header. Set {setting('header_row')}, to 0 "
        "if there is none."
    )


def tidy_table(
    names: list[str | None],
    body: pd.DataFrame,
    decimal: str | None,
    sep: str | None,
    text: Sequence[str],
) -> pd.DataFrame:
    """The rows below a header, as a table."""
    filled = body.notna().to_numpy()
    used = [i for i, name in enumerate(names) if name or filled[:, i].any()]
    is_data = filled.any(axis=1)
    if all(body[i].dtype.kind == "O" for i in used):  # files joined end to end repeat the header
        is_data &= ~np.all([body[i] == names[i] for i in used if names[i]], axis=0)
    rows = _without_footer(body[used] if is_data.all() else body.loc[is_data, used])
    body = rows if len(rows) == len(body) else rows.apply(whole)
    columns = [body[i].rename(names[i] or f"Unnamed: {i}") for i in used]
    return pd.concat(read_numbers(columns, decimal, sep, text), axis=1)


def _without_footer(body: pd.DataFrame) -> pd.DataFrame:
    """Drop notes below the table. A row of totals would pass for a firm, so it is refused."""
    while len(body):
        first, *others = body.iloc[-1].dropna()
        is_word = not is_number(first)
        if is_word and not others and body.shape[1] > 1:
            body = body.iloc[:-1]
        elif is_word and _TOTAL.fullmatch(first.strip()) and body.eq(first).sum().sum() == 1:
            raise DataError(f"Row {body.index[-1]} ({first!r}) sums up the others. Delete it.")
        else:
            return body
    raise DataError(_NO_ROWS)
