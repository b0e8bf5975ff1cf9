"""Evaluate expressions on the data, and tell values that are invalid from gaps."""

import inspect
import keyword
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frontierfit.data.columns import read_column
from frontierfit.data.panel import Panel
from frontierfit.data.source import Source
from frontierfit.data.values import (
    FALSE,
    TRUE,
    Value,
    as_numbers,
    gaps,
    labels_of,
    locating,
    logical,
    name_rows,
    not_finite,
    stacked,
    text,
    unlabelled,
)
from frontierfit.errors import DataError, FormulaError, FrontierError, unknown
from frontierfit.formula.factors import CONTRASTS, FACTOR_FUNCTIONS, coding
from frontierfit.formula.functions import FUNCTIONS, SHIFTS, SUMMARIES, State
from frontierfit.formula.operators import OPERATORS
from frontierfit.formula.splines import SPLINES, spline
from frontierfit.formula.syntax import Node

_BUILT_IN = OPERATORS | FUNCTIONS | FACTOR_FUNCTIONS
# NumPy's where takes a gap for True.
_BUILT_IN |= {"np.where": OPERATORS["ifelse"], "standardize": FUNCTIONS["scale"]}
_POOLING = ("scale", "center", "poly", "ave", *SHIFTS, *SPLINES)
_CONSTANTS = {"TRUE": TRUE, "FALSE": FALSE, "NA": logical(np.array([False]), True)}
_METHODS = {"mean": "mean", "median": "median", "std": "sd", "min": "min", "max": "max"}


@dataclass
class Memory:
    """What the sample and the caller's scope contributed, apart from the rows themselves."""

    panel: tuple[str, str] | None = None
    history: Panel | None = None  # of all the fitted input's rows, for lags
    constants: dict[Node, Value] = field(default_factory=dict)
    states: dict[Node, State] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def copy(self) -> "Memory":
        """New data must leave no trace in the fitted model."""
        names = "constants", "states", "functions"
        return replace(self, **{name: getattr(self, name).copy() for name in names})


class Fault(NamedTuple):
    """Rows at which `origin` is infinite or undefined although it was given no gap."""

    origin: Node
    rows: np.ndarray


@cache
def _takes_state(name: str) -> bool:
    return "state" in inspect.signature(_BUILT_IN[name]).parameters


class Evaluator:
    """Evaluates each expression once, on all the input's rows, as R does before it drops any."""

    def __init__(self, source: Source, memory: Memory, chosen: np.ndarray | bool = True) -> None:
        self.source = source
        self.memory = memory
        self.chosen = chosen
        self.variables: dict[str, Value] = {}
        self.values: dict[Node, Value] = {}
        self.faults: dict[Node, list[Fault]] = {}

    def __call__(self, node: Node) -> Value:
        if node in self.memory.constants:
            return self.memory.constants[node]
        if node not in self.values:
            try:
                with np.errstate(all="ignore"), locating(node.text, self.source.index):
                    self.values[node] = self.compute(node)
            except (FrontierError, MemoryError, RecursionError):
                raise
            except Exception as error:  # a function of the user's may raise anything
                reason = str(error).rpartition("() ")[2] if "argument" in str(error) else error
                stop = "" if str(reason).endswith((".", "?")) else "."
                raise FormulaError(f"Cannot evaluate {node.text}: {reason}{stop}") from error
        return self.values[node]

    def compute(self, node: Node) -> Value:
        if node.kind == "number":
            return np.array([float(node.head)])
        if node.kind == "string":
            return text([node.head])
        if node.kind == "constant":
            return _CONSTANTS[node.head]
        if node.kind == "name":
            return self.variable(node)
        owner, _, method = node.head.rpartition(".")
        if method in _METHODS and not node.arguments and self.source.is_per_row(owner):
            summary = Node(
                "call", _METHODS[method], node.text, (Node("name", owner, owner),), (None,)
            )
            return self.memory.constants.setdefault(node, self(summary))
        if node.head in SUMMARIES or node.head in _POOLING:
            # One invalid value would spoil other rows, and hide where it came from.
            for argument in node.arguments:
                self(argument)
                self.refuse_faults(argument, self.chosen)
        is_built_in = node.head in _BUILT_IN and not (node.head in SHIFTS and self.is_users(node))
        value = self.built_in(node) if is_built_in else self.foreign(node)
        self.trace_faults(node, value)
        return value

    def variable(self, node: Node) -> Value:
        value = self.source.variable(node.head)
        if len(value) != len(self.source.index) or not self.source.is_per_row(node.head):
            self.memory.constants[node] = value
            return value
        self.variables[node.head] = value
        if isinstance(value, np.ndarray) and np.isinf(value).any():
            self.faults[node] = [Fault(node, not_finite(value) & ~gaps(value))]
        return value

    def arguments(
        self, node: Node, read: Callable[[Node], Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        pairs = list(zip(node.keywords, node.arguments, strict=True))
        named = {name: read(argument) for name, argument in pairs if name}
        if len(named) != sum(name is not None for name in node.keywords):
            raise TypeError("an option is given twice")
        return [read(argument) for name, argument in pairs if not name], named

    def built_in(self, node: Node) -> Value:
        positional, named = self.arguments(node, self.contrast if node.head == "C" else self)
        named = {
            name.replace(".", "_") + "_" * keyword.iskeyword(name): value
            for name, value in named.items()
        }
        function = _BUILT_IN[node.head]
        if node.head in SHIFTS:
            column = [named.pop("x")] if "x" in named else []
            return self.shifted(node, partial(function, **named), *column, *positional)
        if node.head in SUMMARIES:
            summary = np.atleast_1d(np.asarray(function(*positional, **named), dtype=float))
            return self.memory.constants.setdefault(node, summary)
        if _takes_state(node.head):
            return function(*positional, **named, state=self.memory.states.setdefault(node, {}))
        return function(*positional, **named)

    def shifted(self, node: Node, function: Callable[..., Value], x: Value, *rest: Value) -> Value:
        """A function of a firm's other rows. For new data, its fitted rows are among those."""
        panel, fitted = self.panel, self.memory.states.setdefault(node, {"x": x})["x"]
        if panel is self.memory.history or len(x) != len(panel.firm):
            return function(x, *rest, panel=panel)
        assert self.memory.history is not None
        whole, rows = panel.with_history(self.memory.history)
        return function(stacked(x, fitted[rows]), *rest, panel=whole)[np.arange(len(x))]

    def contrast(self, node: Node) -> Any:
        """An argument of `C()`, where `contr.sum` and the like name a coding."""
        name = node.head.lower().removeprefix("contr.")
        is_column = node.kind == "name" and self.source.is_per_row(node.head)
        if name not in CONTRASTS or node.kind == "string" or is_column:
            return self(node)
        positional, named = self.arguments(node, self)
        return coding(node.head, *positional, **named)

    @cached_property
    def panel(self) -> Panel:
        if self.memory.panel is None:
            raise TypeError("it needs panel=(firm, period). time_effect='transient' pools the rows")
        index, history = self.source.index, self.memory.history
        calendar = history.calendar if history else None
        panel = Panel.read(self.source, self.memory.panel, np.ones(len(index), bool), calendar)
        rows = np.flatnonzero(~panel.gaps)
        panel.take(rows).check_repeats(index[rows])
        if history is None:
            panel.take(rows).check_spacing(index[rows])
            self.memory.history = panel
        return panel

    def is_users(self, node: Node) -> bool:
        return node.head in self.memory.functions or callable(self.source.in_scope(node.head))

    def foreign(self, node: Node) -> Value:
        """Call a function of NumPy's, formulaic's or the user's, on Series and scalars."""
        if self.is_users(node):
            function = self.memory.functions.setdefault(node.head, self.source.in_scope(node.head))
        elif node.head in SPLINES:
            function = partial(spline, SPLINES[node.head], self.memory.states.setdefault(node, {}))
        else:
            known = sorted(name for name in (*_BUILT_IN, *SPLINES, "translog") if name[0].isalpha())
            raise FormulaError(unknown("function", node.head, known))
        positional, named = self.arguments(node, self.for_python)
        result = function(*positional, **named)
        if result is None:
            raise TypeError("it returned nothing")
        if np.ndim(result) > 0:
            return read_column(result)
        value = read_column([np.asarray(result).item()])
        return self.memory.constants.setdefault(node, value)

    def for_python(self, node: Node) -> Any:
        value = unlabelled(self(node))
        if isinstance(value, np.ndarray):
            array = value.copy()
        elif value.kind == "logical":
            array = as_numbers(value) if gaps(value).any() else value.codes == 1
        else:
            array = labels_of(value)
        if len(array) == 1 and not any(name in self.variables for name in node.names()):
            scalar = array.item()
            return int(scalar) if isinstance(scalar, float) and scalar.is_integer() else scalar
        return pd.Series(array) if array.ndim == 1 else array

    def trace_faults(self, node: Node, value: Value) -> None:
        """Record why a value is not finite, where the reason is not a gap in the data."""
        bad = not_finite(value)
        if len(value) != len(self.source.index) or not bad.any():
            return
        inherited = [self.faults.get(argument, []) for argument in node.arguments]
        if node.calls("ifelse", "np.where") and not any(node.keywords):
            chosen = as_numbers(self(node.arguments[0])) != 0
            for branch, taken in ((1, chosen), (2, ~chosen)):
                inherited[branch] = [Fault(at, rows & taken) for at, rows in inherited[branch]]
        faults = [Fault(at, rows & bad) for each in inherited for at, rows in each]
        if isinstance(value, np.ndarray):
            is_users = node.head not in _BUILT_IN and not node.head.startswith(("np.", "numpy."))
            fresh = bad
            # These give a gap on purpose, and so may a function of the user's.
            if node.calls("ifelse", "np.where", "cut", "ave", *SHIFTS) or (
                is_users and not node.is_log
            ):
                fresh = bad & ~gaps(value)
            for argument in map(self, node.arguments):
                if len(argument) in (1, len(value)):
                    fresh = fresh & ~gaps(argument)
            faults.append(Fault(node, fresh))
        self.faults[node] = [fault for fault in faults if fault.rows.any()]

    def missing(self, node: Node) -> np.ndarray:
        """The rows at which the expression has a gap."""
        gap = gaps(self(node))
        for fault in self.faults.get(node, []):
            gap = gap & ~fault.rows
        return gap

    def refuse_faults(self, node: Node, in_use: np.ndarray | bool = True) -> None:
        for origin, rows in self.faults.get(node, []):
            if (rows & in_use).any():
                raise DataError(_explain(origin, name_rows(self.source.index, rows & in_use)))


def _explain(origin: Node, rows: str) -> str:
    if origin.kind == "name":
        return f"{origin.text} is infinite in {rows}. Correct the values, or make them gaps (NaN)."
    if origin.is_log:
        return (
            f"{origin.text} takes the log of zero or of a negative number in {rows}. Correct "
            f"{origin.arguments[0].text}, leave these rows out, or use another transformation."
        )
    return f"{origin.text} is infinite or undefined in {rows}. Correct or leave out these rows."
