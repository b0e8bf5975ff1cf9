"""Text with separated columns. The first lines give its layout, and pandas reads the rest."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd

from frontierfit.data.cells import SAMPLE, find_header, tidy_table
from frontierfit.data.spelling import IDENTIFIER, proven_mark, setting, tidy_cell
from frontierfit.errors import DataError


def read_delimited(
    path: Path,
    sep: str | None,
    decimal: str | None,
    encoding: str,
    header_row: int | None,
    text: Sequence[str],
) -> pd.DataFrame:
    skipped = max((header_row or 1) - 1, 0)
    with (gzip.open if path.suffix.lower() == ".gz" else open)(
        path, "rt", encoding=encoding
    ) as file:
        lines = [
            line.rstrip("\n").removeprefix("\ufeff") for line in islice(file, skipped + SAMPLE)
        ]
        file.seek(0)
        while chunk := file.read(1 << 16):
            if "\x00" in chunk or "\x1b" in chunk:  # either would split a category in two, unseen
                file.seek(0)
                row = next(i for i, line in enumerate(file, 1) if re.search("[\x00\x1b]", line))
                raise DataError(
                    f"Row {row} has an invisible character. Remove it, or set "
                    f"{setting('encoding')} if the file is utf-16."
                )
    sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(sep or "", sep) or _separator(
        lines[skipped:]
    )
    if len(sep) != 1:
        raise DataError(f"{setting('sep')} must be one character, or 'tab' or 'space'.")
    rows = _rows(lines, sep)
    tidied = (map(tidy_cell, row) for row in rows.values())
    head = pd.DataFrame(zip_longest(*tidied), columns=list(rows), dtype=object).T
    row, names = find_header(head, header_row)
    sample = head.loc[row + 1 :].dropna(how="all")
    if row:
        names = names[: len(rows[row])]
        if len(names) + 1 == min(len(rows[i]) for i in sample.index) and sample[len(names)].any():
            names = [None, *names]  # R's write.table gives row names no heading
    decimal = decimal or proven_mark([sample[i].rename(n) for i, n in enumerate(names)], sep)
    verbatim = [i for i, name in enumerate(names) if name in text]
    codes = [i for i in sample if any(map(IDENTIFIER.fullmatch, sample[i].dropna()))]
    first = sample.index[0]
    try:
        body = pd.read_csv(
            path,
            sep=r"\s+" if sep == " " else sep,
            encoding=encoding,
            skiprows=list(rows).index(first),
            header=None,
            names=list(head),
            dtype=dict.fromkeys(codes + verbatim, str),
            # Until a mark is proven, 1.234 stays text. Between spaces, NaN marks a short row.
            decimal=decimal or ("." if sep == "," else "\x01"),
            na_values={i: [""] if sep == " " or i in verbatim else ["", "NA"] for i in head},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        if longer := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise _ragged(int(longer[1]), int(longer[2]), len(names)) from None
        if unclosed := re.search(r"inside string starting at row (\d+)", str(error)):
            line = int(unclosed[1]) + 1
            raise DataError(f"A quotation mark in row {line} is never closed.") from None
        raise
    body.index += first
    ragged = body.iloc[:, len(names) :].notna().any(axis=1)
    if sep == " ":
        ragged |= body[len(names) - 1].isna() & body[0].notna()
    if ragged.any():
        raise _ragged(ragged.idxmax(), body.loc[ragged.idxmax()].last_valid_index() + 1, len(names))
    return tidy_table(names, body.iloc[:, : len(names)], decimal, sep, text)


def _ragged(row: int, fields: int, width: int) -> DataError:
    return DataError(
        f"Row {row} has {fields} fields, but the table has {width} columns. Put values that "
        f"hold the separator in quotes, or set {setting('sep')} or --header-row."
    )


def _rows(lines: list[str], sep: str) -> dict[int, list[str]]:
    """The fields of each row, by the line on which it starts."""
    tidied = (" ".join(line.split()) if sep == " " else line for line in lines)
    reader = csv.reader((f"{line}\n" for line in tidied), delimiter=sep, skipinitialspace=True)
    rows, line = {}, 1
    for row in reader:
        rows[line], line = row, reader.line_num + 1
    return rows


def _separator(lines: list[str]) -> str:
    """The separator that splits most lines alike, the header among them."""
    if declared := re.fullmatch(r'"?sep=(.)"?', "".join(lines[:1])):  # Excel's own hint
        return declared[1]
    filled, agreeing = sum(bool(line.strip()) for line in lines), {}
    for sep in "\t;|, ":
        widths = Counter(len(row) for row in _rows(lines, sep).values() if len(row) > 1)
        agreeing[sep] = max(widths.values(), default=0)
    # On a tie a comma loses: it is also a decimal mark, and common in names. So is a space.
    best = max("\t;|,", key=agreeing.__getitem__)
    if 2 * agreeing[best] > filled or not agreeing[" "]:
        return best
    if 2 * agreeing[" "] <= filled:
        raise DataError(f"Cannot tell what separates the columns. Set {setting('sep')}.")
    return " "
