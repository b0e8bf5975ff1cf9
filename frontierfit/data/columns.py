"""Turn a column of any dtype into numbers or a factor."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from frontierfit.data.values import (
    Factor,
    UnusableRows,
    Value,
    as_factor,
    as_numbers,
    gaps,
    label,
    logical,
    parse_numbers,
    quote,
    text,
)

GAP_MARKS = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "none"})
_LOOKS_NUMERIC = re.compile(r"[-+−($€£\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)$€£\s]*")  # noqa: RUF001
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_DATES = ("datetime64", "datetime", "date", "period")


def as_series(column: Any) -> pd.Series:
    """Integers with a gap become objects: as floats they would keep only 15 digits."""
    if isinstance(column, pd.Series):
        return column
    if type(column).__module__.startswith("polars"):
        # Not to_pandas, which needs pyarrow.
        if column.dtype.is_integer() and column.null_count():
            return pd.Series(column.to_list(), dtype=object)
        series, kind = pd.Series(column.to_numpy()), type(column.dtype).__name__
        if kind == "Enum":
            return series.astype(pd.CategoricalDtype(list(column.dtype.categories), ordered=True))
        return series.astype("category") if kind == "Categorical" else series
    if type(column).__module__.startswith("pyarrow"):
        return column.to_pandas(integer_object_nulls=True)
    if hasattr(column, "to_pandas"):
        return column.to_pandas()
    return pd.Series(column, dtype=object if isinstance(column, list | tuple) else None)


def without_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """Less any column that has the name and the values of an earlier one."""
    names = list(table.columns)
    repeats = [
        names.index(name) < i and table.iloc[:, i].equals(table.iloc[:, names.index(name)])
        for i, name in enumerate(names)
    ]
    return table.loc[:, np.logical_not(repeats)] if any(repeats) else table


def read_column(column: Any) -> Value:
    """A copy of the column, so that later changes to the user's data do not reach the model."""
    if isinstance(column, pd.DataFrame) or getattr(column, "ndim", 1) == 2:
        matrix = np.array(column, dtype=float)
        return matrix[:, 0] if matrix.shape[1] == 1 else matrix
    series = as_series(column)
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        numbers = np.array(series.to_numpy(), dtype=float)
        return numbers if dtype.kind == "f" else _integers(series, numbers)
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(series.array)
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        return _categories(pd.Categorical(series.astype(object)))
    if dtype.kind == "c":
        raise TypeError("complex numbers cannot be used")
    if dtype.kind == "m":
        return read_column(series / pd.Timedelta(days=1))
    gap = series.isna().to_numpy()
    present = series[~gap]
    held = infer_dtype(present)
    if is_bool_dtype(dtype) or held == "boolean":
        return logical(series.to_numpy(dtype=object, na_value=False).astype(bool), gap)
    if is_numeric_dtype(dtype) or held in _NUMBERS:
        numbers = np.full(len(series), np.nan)
        numbers[~gap] = present.to_numpy(dtype=float)
        return _integers(series, numbers) if held == "integer" else numbers
    codes, found = pd.factorize(series, sort=held in _DATES)
    return _dates(codes, found) if held in _DATES else _text(codes, found)


def _integers(series: pd.Series, numbers: np.ndarray) -> Value:
    """Those beyond a float's digits keep them as labels, for factor() and ave()."""
    if not (np.abs(numbers) >= 2**53).any():
        return numbers
    codes, found = pd.factorize(series, sort=True)
    return Factor(codes, tuple(map(str, found)), "labelled", np.array(found, dtype=float))


def labelled(numbers: np.ndarray, labels: Mapping[str, str]) -> Factor:
    """Numbers that factor() shows by their labels. Codes that share a label stay apart."""
    factor = as_factor(numbers)
    names = {code: labels.get(code, code) for code in (*labels, *factor.levels)}
    counts = Counter(names.values())
    levels = (names[c] if counts[names[c]] == 1 else f"{names[c]} ({c})" for c in factor.levels)
    return Factor(factor.codes, tuple(levels), "labelled", parse_numbers(factor.levels))


def entry_label(entry: Any) -> str:
    if isinstance(entry, bool | np.bool_):
        return str(entry).upper()
    return label(float(entry)) if isinstance(entry, float | np.floating) else str(entry)


def _categories(column: pd.Categorical) -> Factor:
    levels = tuple(entry_label(entry) for entry in column.categories)
    codes = column.codes.astype(np.intp)
    if levels == ("FALSE", "TRUE"):
        return logical(codes == 1, codes < 0)
    numeric = is_numeric_dtype(column.categories)
    numbers = np.array(column.categories, dtype=float) if numeric else parse_numbers(levels)
    return Factor(codes, levels, numbers=numbers, ordered=bool(column.ordered))


def _dates(codes: np.ndarray, found: pd.Index) -> Factor:
    """In arithmetic a date is days since 1970, as in R."""
    found = pd.Index(list(found))
    stamps = found.to_timestamp() if isinstance(found, pd.PeriodIndex) else pd.to_datetime(found)
    days = (stamps.tz_localize(None) - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
    levels = tuple(str(entry).removesuffix(" 00:00:00") for entry in found)
    return Factor(codes, levels, "date", days.to_numpy())


def _text(codes: np.ndarray, found: pd.Index) -> Value:
    labels = [(repr(float(e)) if isinstance(e, float) else entry_label(e)).strip() for e in found]
    marked = np.array([each.lower() in GAP_MARKS for each in labels], dtype=bool)
    numbers = parse_numbers(labels)
    as_found = Factor(codes, tuple(labels), "text", numbers)
    all_numbers = (marked | ~np.isnan(numbers)).all()
    if all_numbers and not _may_be_codes(list(found), marked, len(codes)):
        return as_found.spread(numbers, np.nan)
    if all(
        gap or each.upper() in ("TRUE", "FALSE") for each, gap in zip(labels, marked, strict=True)
    ):
        truth = as_found.spread([each.upper() == "TRUE" for each in labels], False)
        return logical(truth, as_found.spread(marked, True))
    # Among words, "NA" may be Namibia and "none" an answer.
    is_gap = marked if mostly_numbers(as_found, marked) else [not each for each in labels]
    levels = text([None if gap else each for each, gap in zip(labels, is_gap, strict=True)])
    return replace(levels, codes=as_found.spread(levels.codes, -1))


def _may_be_codes(entries: list[Any], marked: np.ndarray, rows: int) -> bool:
    """Digits that have leading zeros, or that repeat as the names of groups would.

    A mark for a gap, such as "n/a", explains why a column of counts is text.
    """
    present = [each for each, gap in zip(entries, marked, strict=True) if not gap]
    if not present or not all(isinstance(each, str) and each.strip().isdigit() for each in present):
        return False
    padded = any(re.match(r"\s*0\d", each) for each in present)
    return padded or (2 * len(present) <= rows and not marked.any())


def mostly_numbers(column: Factor, ignored: np.ndarray | bool = False) -> bool:
    numeric = np.array([bool(_LOOKS_NUMERIC.fullmatch(level)) for level in column.levels], bool)
    counted = ~gaps(column) & ~column.spread(np.broadcast_to(ignored, numeric.shape), True)
    return bool(2 * column.spread(numeric, False)[counted].sum() > counted.sum())


def refuse_numbers_as_text(column: Factor) -> None:
    """Text that is a term of its own becomes dummies, which is wrong if it holds numbers."""
    if mostly_numbers(column):
        as_numbers(column)
        raise UnusableRows(
            f"holds digits as text ({quote(column.levels)})",
            np.empty(0, dtype=bool),
            "Wrap it in factor() if they are codes, or in as.numeric() if they are amounts.",
        )


def plain_spelling(name: str) -> str:
    """Without what a slip adds: case, spacing, a full stop, or zeros around a whole number."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name)
        name = "".join(c for c in name if unicodedata.category(c) != "Cf")
    whole = re.fullmatch(r"0*(\d+)(\.0*)?", name)
    return whole[1] if whole else " ".join(name.casefold().split()).rstrip(".")


def refuse_stray_spellings(column: Factor, as_id: bool = False) -> None:
    """Two spellings of one name. In a term the second must be rare, since its dummy is shown."""
    counts = column.counts()
    commonest: dict[str, int] = {}
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        word = plain_spelling(column.levels[code])
        usual = commonest.setdefault(word, code)
        if usual != code and (as_id or (len(word) > 2 and 4 * counts[code] <= counts[usual])):
            apart = "number the groups" if as_id else "wrap the column in factor()"
            raise UnusableRows(
                f"has {column.levels[code]!r}, which is otherwise {column.levels[usual]!r},",
                column.codes == code,
                f"Correct the spelling, or {apart} to keep the two apart.",
            )
