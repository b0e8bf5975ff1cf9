"""`frontierfit fit` and `frontierfit system`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from frontierfit.cli import outputs
from frontierfit.data.files import read
from frontierfit.data.source import Source
from frontierfit.data.values import labels_of
from frontierfit.distributions.posterior import interval_levels
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.errors import DataError, FrontierError, unknown
from frontierfit.options import prepare

_READING = ("sep", "decimal", "sheet", "header_row", "encoding")
#: INPUT=PRICE. An = inside brackets belongs to a call.
_PAIR = r"\s*([^=(]+?(?:\([^=]*\))?)\s*=\s*(.+)"


def run(
    formula: str,
    file: str,
    as_json: bool = False,
    scores: str | None = None,
    ranking: str | None = None,
    ids: Sequence[str] = (),
    level: float | None = None,
    plot: str | None = None,
    **options: Any,
) -> str:
    if scores is None and ranking is None and (ids or level is not None):
        raise FrontierError(f"{'--id' if ids else '--level'} needs --scores or --ranking.")
    level = 0.95 if level is None else level
    interval_levels(level)
    outputs.check_paths(Path(file), {"--scores": scores, "--ranking": ranking, "--plot": plot})
    reading = {name: options.pop(name) for name in _READING if name in options}
    options = {name: _for_python(name, value) for name, value in options.items()}

    data = read(file, **reading)
    firm = options["panel"][:1] if ranking is not None and options.get("panel") else ()
    names = list(dict.fromkeys([*firm, *ids]))
    as_spelt = read(file, text=names, **reading) if names else data
    identifiers = _columns(as_spelt, ids)
    # The scope is empty, so that a formula sees the file's columns alone.
    result = prepare({}, formula, data, **options)()
    if scores is not None:
        outputs.write_rows(result.efficiency(level=level), identifiers, Path(scores), "scores")
    if ranking is not None:
        sample = result.estimate.model.sample
        if sample.is_panel:  # a firm has the identifiers of its first row
            identifiers = _columns(as_spelt, names).iloc[sample.groups.first(sample.positions)]
        outputs.write_rows(result.ranking(level), identifiers, Path(ranking), "ranking")
    if plot is not None:
        outputs.write_plot(result, Path(plot))
    return result.to_json() if as_json else result.summary()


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
