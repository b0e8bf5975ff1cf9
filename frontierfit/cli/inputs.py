"""What a command reads: the file, and its options as Python takes them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from frontierfit.data.files import read
from frontierfit.data.source import Source
from frontierfit.data.values import labels_of
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.errors import DataError, FrontierError, unknown

_READING = ("sep", "decimal", "sheet", "header_row", "encoding")
#: INPUT=PRICE. An = inside brackets belongs to a call.
_PAIR = r"\s*([^=(]+?(?:\([^=]*\))?)\s*=\s*(.+)"


def load(
    file: str, ids: Sequence[str], options: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The data, the columns `ids` as the file spells them, and the options of the model."""
    reading = {name: value for name, value in options.items() if name in _READING}
    options = {k: _for_python(k, v) for k, v in options.items() if k not in _READING}
    data = read(file, **reading)
    return data, _columns(read(file, text=list(ids), **reading) if ids else data, ids), options


def _columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """These columns, with Stata's and SPSS's labels for their codes. Parquet may hold an index."""
    source = Source(table, {}, ())
    for name in names:
        if name not in (*source.labels, *table.index.names):
            raise DataError(unknown("column", name, table.columns))
    columns = {name: source.option(name, "--id").array for name in names}
    for name in columns.keys() & source.value_labels.keys():
        columns[name] = labels_of(source.variable(name))
    return pd.DataFrame(columns, table.index)


def _for_python(name: str, value: Any) -> Any:
    """An option's value as `fit` and `fit_system` take it."""
    if name in ("determinants", "fixed", "start"):
        return _by_name(name, value)
    if name == "prices" and all(pairs := [re.fullmatch(_PAIR, each) for each in value]):
        return _by_name(name, [each.groups() for each in pairs if each])
    if name == "panel":
        return tuple(value)
    if name == "copula" and isinstance(value, list) and len(value) == 1:
        return value[0]
    return _rule(value) if name == "integration" else value


def _by_name(option: str, pairs: list[Any]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise FrontierError(f"--{option} names {name} twice.")
    return dict(pairs)


def _rule(text: str) -> Laguerre | Simulation:
    if not re.fullmatch(r"laguerre(:\d+)?|simulation(:\d+){0,2}", text):
        raise FrontierError("--integration takes laguerre:NODES or simulation:DRAWS[:SEED].")
    name, *counts = text.split(":")
    return (Laguerre if name == "laguerre" else Simulation)(*map(int, counts))
