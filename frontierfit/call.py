"""The call that gave a fit, kept so that `update` can make it again."""

import warnings
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from frontierfit.errors import FrontierError, FrontierWarning, check_options
from frontierfit.formula.syntax import updated
from frontierfit.options import prepare
from frontierfit.result import Result


class Scope(ChainMap):
    """The caller's variables. `used` has those that were looked up."""

    def __init__(self, *maps: Any) -> None:
        super().__init__(*maps)
        self.used: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        return self.used.setdefault(name, super().__getitem__(name))


@dataclass
class Call:
    """As in R it refers to the data, so a column that was added since can be used."""

    function: Callable[..., Result]
    options: dict[str, Any]
    variables: Mapping[str, Any] | None

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle must not carry the columns and variables that the model does not use.
        return Call, (self.function, self.options | {"data": None}, None)

    def __call__(self, scope: Mapping[str, Any], formula: str | None, **changes: Any) -> Result:
        check_options(changes, self.function)
        if self.variables is None and "data" not in changes:
            raise FrontierError("A pickle leaves the data behind. Pass data= to update.")
        options = self.options | changes
        if formula is not None:
            options["formula"] = updated(options["formula"], formula)
        return run(self.function, Scope(self.variables or {}, scope), options)


def run(function: Callable[..., Result], scope: Scope, options: dict[str, Any]) -> Result:
    job = prepare(scope, **options)
    for caution in job.model.cautions():
        warnings.warn(caution, FrontierWarning, stacklevel=4)
    result = job()
    result.call = Call(function, options, scope.used)
    return warn(result, stacklevel=5)


def warn(result: Result, stacklevel: int) -> Result:
    if result.status != "interior":
        warnings.warn(" ".join(result.status_notes()), FrontierWarning, stacklevel=stacklevel)
    return result
