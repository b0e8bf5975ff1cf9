"""R's data frames. rdata parses the file, and only the frames' columns are converted.

An R column is a bare vector, with attributes that say what it means. One of an unknown class,
such as `ts`, is that vector, as it is in R's formulas.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.formats import one_of, with_labels
from frontierfit.errors import DataError, require


def read_r(path: Path, chosen: str | int | None, encoding: str | None) -> pd.DataFrame:
    rdata = require("rdata", "files")
    compact = rdata.parser.DEFAULT_ALTREP_MAP

    def integer_sequence(state: Any) -> tuple[Any, np.ndarray]:
        """rdata's own loses the end of a falling one, such as 9:1."""
        info, numbers = compact[b"compact_realseq"](state)
        return info, numbers.round().astype(np.int32)

    try:
        expanders = {**compact, b"compact_intseq": integer_sequence}
        parsed = rdata.parser.parse_file(path, altrep_constructor_dict=expanders)
    except (ValueError, NotImplementedError) as error:
        raise DataError(
            f"Cannot read {path.name}: {error}. If R can, save the data frame alone with saveRDS."
        ) from error
    top = _Object(parsed.object, encoding or parsed.extra.encoding or "utf-8")
    objects = top.entries(parsed.object) or {path.stem: top}
    frames = [name for name, saved in objects.items() if saved.inherits("data.frame")]
    if not frames:
        raise DataError(f"{path.name} holds no data frame. Save one with saveRDS.")
    frame = objects[one_of(frames, chosen, f"{path.name} has the data frames")]
    columns = [column for name, part in frame.parts() for column in _columns(name, part)]
    rows = {"row.names": frame.get("row.names")}
    table = rdata.conversion.dataframe_constructor(dict(enumerate(v for _, v in columns)), rows)
    labels = {name: part.value_labels() for name, part in frame.parts()}
    return with_labels(table.set_axis([name for name, _ in columns], axis=1), labels)


class _Object:
    """One of R's objects, as rdata has parsed it."""

    def __init__(self, parsed: Any, encoding: str) -> None:
        self.parsed = parsed
        self.encoding = encoding  # of text that the file does not mark
        self.is_list = parsed.info.type.name == "VEC"
        self.attributes = self.entries(parsed.attributes)

    def entries(self, pairs: Any) -> dict[str, "_Object"]:
        """Those of a linked list, such as a workspace or an object's attributes."""
        entries = {}
        while pairs is not None and pairs.info.type.name == "LIST":
            name = _Object(pairs.tag, self.encoding).vector()
            value, pairs = pairs.value
            entries[name] = _Object(value, self.encoding)
        return entries

    def vector(self) -> Any:
        bare = replace(self.parsed, attributes=None)
        with warnings.catch_warnings(action="error", category=UserWarning):
            try:
                return require("rdata.conversion", "files").convert(
                    bare, default_encoding=self.encoding
                )
            except UserWarning as undecoded:  # rdata would go on with the bytes
                raise UnicodeError from undecoded

    def get(self, attribute: str) -> Any:
        return self.attributes[attribute].vector() if attribute in self.attributes else []

    def inherits(self, name: str) -> bool:
        return name in list(self.get("class"))

    def parts(self) -> Iterator[tuple[str, "_Object"]]:
        for name, part in zip(self.get("names"), self.parsed.value, strict=True):
            yield str(name), _Object(part, self.encoding)

    def value_labels(self) -> dict[Any, str]:
        if (labels := self.attributes.get("labels")) is None or labels.is_list:
            return {}
        pairs = zip(labels.vector().tolist(), labels.get("names"), strict=False)
        return {code: str(name) for code, name in pairs if pd.notna(code)}


def _columns(name: str, column: _Object) -> Iterator[tuple[str, Any]]:
    """A matrix or an inner frame gives several, which are named as write.csv names them."""
    if column.inherits("data.frame"):
        for inner, part in column.parts():
            yield from _columns(f"{name}.{inner}", part)
    elif column.inherits("POSIXlt"):
        yield name, _clock_times(column)
    elif column.is_list:  # no formula can use it
        return
    elif (width := int(np.prod(column.get("dim")[1:]))) == 1:
        yield name, _values(column)
    else:
        headings = [None, *column.get("dimnames")][-1]
        headings = range(1, width + 1) if headings is None else headings
        for heading, values in zip(headings, column.vector().reshape(width, -1), strict=True):
            yield f"{name}.{heading}", values


def _values(column: _Object) -> Any:
    values = column.vector()
    if column.inherits("factor"):
        levels = ["<NA>" if level is None else str(level) for level in column.get("levels")]
        codes = np.ma.filled(values, 0) - 1
        return pd.Categorical.from_codes(codes, levels, ordered=column.inherits("ordered"))
    if column.inherits("integer64"):
        integers = values.view(np.int64)
        return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)
    if column.inherits("Date"):
        return np.ma.filled(86400.0 * values, np.nan).astype("M8[s]")
    if column.inherits("POSIXct"):  # seconds in UTC. Without a zone, R shows the machine's
        times = pd.DatetimeIndex(np.ma.filled(1e6 * values, np.nan).astype("M8[us]"), tz="UTC")
        zone = str(next(iter(column.get("tzone")), "")) or "tzlocal()"
        return times.tz_convert(zone).tz_localize(None)
    if column.inherits("haven_labelled_spss"):
        series = pd.Series(values)
        is_missing = series.isin(list(column.get("na_values")))
        if len(ends := column.get("na_range")):
            is_missing |= series.between(*ends)
        return series.mask(is_missing).array
    return values


def _clock_times(column: _Object) -> Any:
    """What strptime gives: the years count from 1900, and the months from 0."""
    names = {"mday": "day", "mon": "month", "min": "minute", "sec": "second"}
    fields = pd.DataFrame({name: part.vector() for name, part in column.parts()}).rename(
        columns=names
    )
    fields = fields.assign(year=fields["year"] + 1900, month=fields["month"] + 1)
    return pd.to_datetime(fields[["year", "hour", *names.values()]]).array
