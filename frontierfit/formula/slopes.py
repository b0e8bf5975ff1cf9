"""Derivatives of a matrix's columns in the variables behind them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from frontierfit.data.values import Factor, Value, as_numbers, is_kind, known_levels, locating
from frontierfit.formula.evaluation import Evaluator
from frontierfit.formula.functions import SHIFTS, STEPS
from frontierfit.formula.layout import Atoms, model_matrix
from frontierfit.formula.syntax import Node
from frontierfit.formula.terms import Terms

_STEP = 1e-5  # balances a central difference's truncation against its rounding
_ROWS_AT_ONCE = 30_000
_FLAT = (*STEPS, "as.integer", "cut", "ave", "np.floor", "np.ceil", "np.round", "np.sign")


class Slopes:
    """Central differences, with summaries, comparisons and factors held as they are.

    A slope has a column for each of the matrix's, and a last one for its offset.
    """

    def __init__(self, evaluate: Evaluator, atoms: Atoms, kept: np.ndarray) -> None:
        self.evaluate = evaluate
        self.atoms = atoms
        self.kept = kept

    def _paths(self, node: Node, above: tuple[Node, ...] = ()) -> Iterator[tuple[Node, ...]]:
        """The chains of expressions through which a variable moves `node` smoothly."""
        if node in self.evaluate.memory.constants or node.calls(*_FLAT):
            return
        value = self.evaluate(node)
        if node.kind == "name" or node.calls(*SHIFTS):  # a lag is a variable of its own
            is_amount = not isinstance(value, Factor) and value.ndim == 1
            if is_amount or self._used_as_amount(node, above):
                yield (*above, node)
        elif not isinstance(value, Factor):
            for argument in node.arguments:
                yield from self._paths(argument, (*above, node))

    def _used_as_amount(self, node: Node, above: tuple[Node, ...]) -> bool:
        """Whether text or categories that hold numbers are used as those numbers."""
        value = self.evaluate(node)
        if not isinstance(value, Factor) or value.kind == "logical":
            return False
        if not above:
            return not isinstance(self.atoms[node], Factor)
        if is_kind(value, "factor") and above[-1].calls("as.numeric", "as.double"):
            return False
        return value.numbers is not None and not np.isnan(value.numbers).any()

    def paths(self, atoms: Iterable[Node]) -> dict[Node, list[tuple[Node, ...]]]:
        """The chains of each variable, in the order in which the variables were typed."""
        found: dict[Node, list[tuple[Node, ...]]] = {}
        for atom in atoms:
            for path in self._paths(atom):
                found.setdefault(path[-1], []).append(path)
        return found

    def values(self, variable: Node) -> np.ndarray:
        return as_numbers(self.evaluate(variable))

    def in_variable(self, paths: list[tuple[Node, ...]], sides: list[Terms]) -> list[np.ndarray]:
        """Each side's slope in the variable, or in its log if it appears under one."""
        above, below, run = self.both_ways(paths, is_logged(paths))
        with np.errstate(all="ignore"):
            return [
                np.subtract(*self.matrices(terms, [above, below])) / run[:, None] for terms in sides
            ]

    def of_atom(self, paths: list[tuple[Node, ...]], logged: bool) -> np.ndarray:
        """The slope of the one expression at which these chains start."""
        above, below, run = self.both_ways(paths, logged)
        return (as_numbers(above[paths[0][0]]) - as_numbers(below[paths[0][0]])) / run

    def natural_logs(self, atom: Node) -> float:
        """1 over the size of an expression's slope in its first log, if that slope is constant."""
        path = next((each for each in self._paths(atom) if any(n.is_log for n in each)), None)
        if path is None or not len(self.kept):
            return 1.0
        place = next(i for i, node in enumerate(path) if node.is_log)
        slope = np.abs(self.of_atom([path[: place + 2]], logged=True))
        is_constant = slope[0] > 0 and np.allclose(slope, slope[0], rtol=1e-6, atol=0)
        return round(float(1 / slope.mean()), 8) if is_constant else 1.0

    def both_ways(
        self, paths: list[tuple[Node, ...]], logged: bool
    ) -> tuple[Atoms, Atoms, np.ndarray]:
        """The atoms a step up and a step down the variable, and the distance between."""
        values = self.values(paths[0][-1])
        if logged:
            up, down = values * np.exp(_STEP), values * np.exp(-_STEP)
            run = np.full(len(self.kept), 2 * _STEP)
        else:
            in_use = values[self.kept][np.isfinite(values[self.kept])]
            in_use = in_use if len(in_use) else np.ones(1)
            step = _STEP * (in_use.std() or abs(in_use[0]) or 1.0)
            if in_use.min() > 0:  # stay inside the domain of sqrt and of 1 / x
                step = np.minimum(step, _STEP * values)
            step = np.maximum(step, 1e-12 * np.abs(values))
            up, down = values + step, values - step
            with np.errstate(invalid="ignore"):  # a gap that the formula fills has no slope
                run = np.nan_to_num((up - down)[self.kept], nan=1.0)
        variable = paths[0][-1]
        return self.moved(paths, {variable: up}), self.moved(paths, {variable: down}), run

    def moved(self, paths: list[tuple[Node, ...]], values: Mapping[Node, Value]) -> Atoms:
        """The atoms, with these values of the variables at which the chains end."""
        stale = {node for path in paths for node in path}
        moved = Evaluator(self.evaluate.source, self.evaluate.memory)
        moved.variables = self.evaluate.variables
        moved.values = {n: value for n, value in self.evaluate.values.items() if n not in stale}
        moved.values |= values
        atoms = dict(self.atoms)
        for atom in {path[0] for path in paths}:
            with locating(atom.text, self.evaluate.source.index[self.kept]):
                atoms[atom] = _coded_like(atoms[atom], moved(atom)[self.kept])
        return atoms

    def matrices(self, terms: Terms, cases: Iterable[Atoms]) -> Iterator[np.ndarray]:
        """The columns and the offset for each set of atoms. formulaic is given several at once."""
        cases, at_once = iter(cases), max(_ROWS_AT_ONCE // max(len(self.kept), 1), 1)
        while batch := list(islice(cases, at_once)):
            stacked = {atom: _stacked([each[atom] for each in batch]) for atom in terms.atoms}
            rows = len(next(iter(stacked.values()))) if stacked else len(self.kept) * len(batch)
            matrix = model_matrix(terms, stacked, rows, "the slopes")
            values = np.column_stack([matrix.values, np.broadcast_to(matrix.offset, rows)])
            yield from np.split(values, len(batch))

    def in_steps(self, terms: Terms, among: list[Node]) -> Iterator[tuple[str, np.ndarray]]:
        """From a factor's first level to each other, or per unit of a step such as round(x).

        Outside interactions that is the same on every row, and it is given once.
        """
        for atom in (a for a in terms.atoms if a in among and a not in terms.offsets):
            interacts = any(atom in term and len(term) > 1 for term in terms.products)
            rows = np.arange(len(self.kept) if interacts else 1)
            atoms = {each: self.atoms[each][rows] for each in terms.atoms}
            value, steps = atoms[atom], dict[str, Value]()
            if isinstance(value, Factor):
                start: Value = replace(value, codes=0 * value.codes)
                for code, level in enumerate(value.levels[1:], 1):
                    name = atom.text if value.kind == "logical" else f"{atom.text}[T.{level}]"
                    steps[name] = replace(value, codes=0 * value.codes + code)
            else:
                start, units = 0 * value, np.eye(value[0].size)
                for place, unit in enumerate(units, 1):
                    steps[atom.text + f"[{place}]" * (len(units) > 1)] = start + unit
            cases = ({**atoms, atom: each} for each in (start, *steps.values()))
            before = next(matrices := self.matrices(terms, cases))
            for name, after in zip(steps, matrices, strict=True):
                yield name, after - before


def _coded_like(fitted: Value, value: Value) -> Value:
    if isinstance(fitted, Factor):
        return replace(fitted, codes=known_levels(value, fitted.levels).codes)
    return as_numbers(value)


def _stacked(values: list[Any]) -> Value:
    if isinstance(values[0], Factor):
        return replace(values[0], codes=np.concatenate([each.codes for each in values]))
    return np.concatenate(values)


def is_logged(paths: list[tuple[Node, ...]]) -> bool:
    return any(node.is_log for path in paths for node in path)


def slope_name(paths: list[tuple[Node, ...]]) -> str:
    variable = paths[0][-1].text
    return f"log({variable})" if is_logged(paths) else variable
