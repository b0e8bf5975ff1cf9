"""Find variables and functions: in the data first, then in the caller's scope, as R does."""

import sys
from collections import ChainMap
from collections.abc import Iterable, Mapping
from functools import reduce
from os import PathLike
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.columns import as_series, labelled, read_column, without_repeats
from frontierfit.data.values import Factor, Value, logical, text
from frontierfit.errors import DataError, FormulaError, FrontierError, unknown

_CONSTANTS = {"pi": np.pi, "Inf": np.inf, "NaN": np.nan, "T": True, "F": False}
_MODULES = {"np": np, "numpy": np}
#: The key in a frame's `attrs` of {column: {code as text: label}}.
VALUE_LABELS = "value_labels"


def caller_scope(depth: int) -> Mapping[str, Any]:
    """The variables of the frame `depth` levels above the function that calls this."""
    frame = sys._getframe(depth + 1)
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def column_names(data: Any) -> dict[str, Any]:
    """The data's own label for each column, by the name that a formula uses."""
    return {str(each): each for each in _column_labels(data)}


def _column_labels(data: Any) -> list[Any]:
    if data is None:
        return []
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return list(data.dtype.names)
    if hasattr(data, "columns") and hasattr(data, "__len__"):
        return list(data.column_names if hasattr(data, "column_names") else data.columns)
    raise DataError(
        f"data must be a data frame or a dict of arrays, not a {type(data).__name__}."
        + (
            " Read the file first, with frontierfit.read."
            if isinstance(data, str | PathLike)
            else ""
        )
    )


def _is_vector(found: Any) -> bool:
    sized = hasattr(found, "__len__") and getattr(found, "ndim", 1) > 0
    return sized and not isinstance(found, str | bytes | type | Mapping)


class Source:
    """The user's data and scope. A design keeps what it read from here, never the source."""

    def __init__(
        self,
        data: Any,
        scope: Mapping[str, Any],
        names: Iterable[str],
        index: pd.Index | None = None,
    ) -> None:
        """Without a frame, the first vector among `names` says what the rows are."""
        self.data = data
        self.scope = scope
        self.labels = column_names(data)
        #: Columns that stand in for the data's own.
        self.corrected: dict[str, pd.Series] = {}
        self.value_labels = (
            data.attrs.get(VALUE_LABELS, {}) if isinstance(data, pd.DataFrame) else {}
        )
        self.index = self._index(names) if index is None else index

    def _index(self, names: Iterable[str]) -> pd.Index:
        if isinstance(self.data, pd.DataFrame):
            return self.data.index
        if self.data is not None and not isinstance(self.data, Mapping):
            return pd.RangeIndex(len(self.data))
        names = list(names)
        vectors = [found for found in map(self._find, names or self.labels) if _is_vector(found)]
        if not vectors:
            for name in names:
                self.raw(name)
            raise DataError("The formula has no variable with a value for each row. Pass data.")
        rows = len(vectors[0])
        indexed = (v.index for v in vectors if isinstance(v, pd.Series) and len(v) == rows)
        return next(indexed, pd.RangeIndex(rows))

    def _in_data(self, name: str) -> Any:
        if name in self.corrected:
            return self.corrected[name]
        if name in self.labels:
            column = self.data[self.labels[name]]
            if isinstance(column, pd.DataFrame) and isinstance(self.data, pd.DataFrame):
                if without_repeats(column).shape[1] > 1:
                    raise DataError(f"The data have several columns called {name!r}. Rename them.")
                return column.iloc[:, 0]
            return column
        if isinstance(self.data, pd.DataFrame) and name in self.data.index.names:
            return self.data.index.get_level_values(name)
        return None

    def in_scope(self, name: str) -> Any:
        """What a name such as `x`, `farms$x` or `np.log` refers to, or None."""
        (owner, dollar, member), (first, *attributes) = name.partition("$"), name.split(".")
        try:
            if name in self.scope:
                found = self.scope[name]
            elif dollar:
                found = self.scope[owner][member]
            else:
                found = reduce(getattr, attributes, self.scope.get(first, _MODULES.get(first)))
        except (LookupError, AttributeError, TypeError):
            return None
        return found

    def _find(self, name: str) -> Any:
        found = self._in_data(name)
        if found is None:
            found = self.in_scope(name)
        if found is None and not self.scope:  # new data stand in for the frame of `farms$x`
            found = self._in_data(name.partition("$")[2])
        if found is None or callable(found) or isinstance(found, ModuleType):
            return _CONSTANTS.get(name)
        return found

    def has(self, name: Any) -> bool:
        """Whether this names a variable, be it a column or a level of the index."""
        return isinstance(name, str) and self._find(name) is not None

    def raw(self, name: str) -> Any:
        found = self._find(name)
        if found is None:
            known = self.labels or [key for key, each in self.scope.items() if _is_vector(each)]
            raise FormulaError(unknown("column", name, known))
        return self._aligned(name, found)

    def _aligned(self, name: str, found: Any) -> Any:
        """Match a Series to the rows by its labels, as pandas would."""
        if not isinstance(found, pd.Series) or len(found) != len(self.index):
            return found
        if found.index.equals(self.index):
            return found
        is_comparable = found.index.nlevels == self.index.nlevels and found.index.is_unique
        if is_comparable and self.index.is_unique and self.index.isin(found.index).all():
            return found.reindex(self.index)
        if any(each.equals(pd.RangeIndex(len(found))) for each in (found.index, self.index)):
            return found
        raise DataError(f"The index of {name} differs from the data's. Put it in the same frame.")

    def is_per_row(self, name: str) -> bool:
        found = self._find(name)
        return _is_vector(found) and len(found) == len(self.index)

    def variable(self, name: str) -> Value:
        found = self.raw(name)
        try:
            if isinstance(found, Factor):
                return found
            if isinstance(found, bool | np.bool_):
                return logical(np.array([found]))
            if isinstance(found, str):
                return text([found])
            value = read_column(found if _is_vector(found) else [np.asarray(found).item()])
            if name in self.value_labels and isinstance(value, np.ndarray):
                return labelled(value, self.value_labels[name])
            return value
        except FrontierError:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise DataError(f"{name} cannot be read as numbers or categories: {error}.") from error

    def option(self, given: Any, option: str) -> pd.Series:
        """The column that an option names, or the array that it holds."""
        found = self.raw(given) if isinstance(given, str) else self._aligned(option, given)
        if not _is_vector(found) or len(found) != len(self.index) or getattr(found, "ndim", 1) > 1:
            raise DataError(
                f"{option} must name a column, or hold a value for each of {len(self.index)} rows."
            )
        return as_series(found)
