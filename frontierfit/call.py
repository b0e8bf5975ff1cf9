"""The call that gave a fit, kept so that `update` can make it again.

An update changes what it is given and nothing else. What it keeps has the values that it had at
the fit, and what is typed afresh has those of today.
"""

import re
import warnings
from collections import ChainMap
from collections.abc import ItemsView, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from inspect import ismodule
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.conflicts import check_given
from frontierfit.data.source import Source
from frontierfit.declared import Options
from frontierfit.errors import FrontierError, FrontierWarning
from frontierfit.formula.syntax import updated
from frontierfit.options import prepare
from frontierfit.result import Result


class Scope(Mapping[str, Any]):
    """The caller's variables. `used` has a copy of each that was looked up, such as `farms$x`."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self.used: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.used:
            value = Source(None, self.variables, (), pd.RangeIndex(0)).in_scope(name)
            if value is None:
                raise KeyError(name)
            self.used[name] = _copied(value)
        return self.used[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def items(self) -> ItemsView[str, Any]:
        """Listing the variables is no use of them."""
        return self.variables.items()


@dataclass
class Call:
    """As in R it refers to the data, so a column that was added since can be used."""

    declaration: type[Options]
    options: dict[str, Any]
    variables: Mapping[str, Any] | None

    def __post_init__(self) -> None:
        self.options = detached(self.options)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle must not carry the columns and variables that the model does not use.
        return Call, (self.declaration, self.options | {"data": None}, None)

    def __call__(self, scope: Mapping[str, Any], formula: str | None, **changes: Any) -> Result:
        if self.variables is None and "data" not in changes:
            raise FrontierError("A pickle leaves the data behind. Pass data= to update.")
        options = self.options | changes
        if formula is not None:
            options["formula"] = updated(options["formula"], formula)
        kept = self._kept_variables(Scope(scope), options, changes | {"formula": formula})
        variables = Scope(ChainMap(kept, scope))  # type: ignore[arg-type]
        return run(self.declaration, variables, options, stacklevel=4)

    def _kept_variables(
        self, today: Scope, options: Mapping[str, Any], typed: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The fit's variables, less those that are typed afresh and exist today."""
        kept = {}
        for name, old in (self.variables or {}).items():
            afresh = _mentions(name, typed)
            if not afresh or name not in today:
                kept[name] = old
            elif _mentions(name, options) > afresh and not _is_same(old, today[name]):
                raise FrontierError(
                    f"{name} has changed since the fit, and is used both in what update keeps and "
                    "in what it is given. Give the new value another name, or type again every "
                    f"formula and option that uses {name}."
                )
        return kept


def detached(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options that no later edit to the caller's dicts, lists and arrays can reach."""
    return {name: value if name == "data" else _copied(value) for name, value in options.items()}


def _copied(value: Any) -> Any:
    """A copy of a collection or an array. Families and functions stay themselves."""
    if isinstance(value, Mapping):
        return {key: _copied(member) for key, member in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    is_array = hasattr(value, "shape") or isinstance(value, set)
    return deepcopy(value) if is_array and not callable(value) and not ismodule(value) else value


def _mentions(name: str, options: Mapping[str, Any]) -> int:
    """How often the options' formulas, conditions and names of columns hold this name."""
    pattern = re.compile(rf"(?<![\w.$]){re.escape(name)}(?![\w.$])")

    def count(value: Any) -> int:
        if isinstance(value, str):
            return len(pattern.findall(value))
        if isinstance(value, Mapping):
            return count([*value.values()])
        return sum(map(count, value)) if isinstance(value, list | tuple) else 0

    return count([value for option, value in options.items() if option != "data"])


def _is_same(old: Any, new: Any) -> bool:
    if old is new:
        return True
    if isinstance(old, pd.Series | pd.DataFrame):
        return old.equals(new)
    return pd.Series(np.ravel(old), dtype=object).equals(pd.Series(np.ravel(new), dtype=object))


def run(
    declaration: type[Options], scope: Scope, options: dict[str, Any], stacklevel: int = 3
) -> Result:
    """`stacklevel` points the warnings at the user's line."""
    check_given(options, declaration)
    call = Call(declaration, options, scope.used)
    job = prepare(scope, **call.options)
    for caution in job.model.cautions():
        warnings.warn(caution, FrontierWarning, stacklevel=stacklevel)
    result = job()
    result.call = call
    return warn(result, stacklevel=stacklevel + 1)


def warn(result: Result, stacklevel: int) -> Result:
    if result.status != "interior":
        warnings.warn(" ".join(result.status_notes()), FrontierWarning, stacklevel=stacklevel)
    return result
