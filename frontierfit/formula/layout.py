"""Decide which columns the terms give, and fill them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.types import Factor as Placeholder
from formulaic.parser.types import Term

from frontierfit.data.values import Factor, Value
from frontierfit.errors import DataError
from frontierfit.formula.limits import MAX_CELLS, MAX_COLUMNS
from frontierfit.formula.matrix import INTERCEPT, Matrix
from frontierfit.formula.syntax import Node
from frontierfit.formula.terms import Terms

Atoms = Mapping[Node, Value]


@dataclass(frozen=True, eq=False)
class Coding:
    """The columns that one atom contributes to a term."""

    atom: Node
    names: tuple[str, ...]
    table: np.ndarray | None = None  # of a factor: a row for each column, an entry for each level

    def column(self, value: Value, position: int) -> np.ndarray:
        if isinstance(value, Factor):
            assert self.table is not None
            return self.table[position][value.codes]
        return value if value.ndim == 1 else value[:, position]


# One column of a matrix is a product of columns of atoms. The intercept is the empty product.
Column = tuple[tuple[Coding, int], ...]


@dataclass(frozen=True, eq=False)
class Layout:
    """A matrix without its rows, so that it can be filled from any data."""

    terms: Terms
    columns: tuple[Column, ...]
    role: str

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(
            ":".join(coding.names[position] for coding, position in column) or INTERCEPT
            for column in self.columns
        )

    def fill(self, atoms: Atoms, rows: int) -> Matrix:
        values = np.empty((rows, len(self.columns)), order="F")
        for target, column in zip(values.T, self.columns, strict=True):
            parts = (coding.column(atoms[coding.atom], position) for coding, position in column)
            target[:] = next(parts, 1.0)
            with np.errstate(over="ignore", invalid="ignore"):  # the rank check reports it
                for part in parts:
                    target *= part
        offset = sum((np.asarray(atoms[node]) for node in self.terms.offsets), start=0.0)
        return Matrix(values, self.names, offset, self.role)


def lay_out(terms: Terms, atoms: Atoms, rows: int, role: str) -> Layout:
    factors = frozenset(atom.key for atom in terms.atoms if isinstance(atoms[atom], Factor))
    for term in terms.products:  # first, because coding a huge interaction is itself slow
        _check_size([(term, math.prod(_width(atoms[atom]) for atom in term) - 1)], rows, role)
    keys = tuple(tuple(atom.key for atom in term) for term in terms.products)
    by_key = {atom.key: atom for atom in terms.atoms}
    blocks = [
        [(by_key[key], reduced) for key, reduced in block]
        for block in _blocks(keys, factors, terms.intercept)
    ]
    widths = [
        (tuple(atom for atom, _ in block), math.prod(_width(atoms[a]) - cut for a, cut in block))
        for block in blocks
    ]
    widths += [((), 1)] * terms.intercept
    _check_size(widths, rows, role)
    if (total := sum(width for _, width in widths)) >= rows:
        raise DataError(
            f"There are too few rows: {rows} in use, for {total} columns in {role}. "
            + _advice(widths)
        )
    columns: list[Column] = [()] * terms.intercept
    for block in blocks:
        codings = [_coding(atom, atoms[atom], reduced) for atom, reduced in block]
        choices = [[(coding, i) for i in range(len(coding.names))] for coding in codings]
        # In R the first atom varies fastest.
        columns += [column[::-1] for column in product(*reversed(choices))]
    layout = Layout(terms, tuple(columns), role)
    names = layout.names
    if len(set(names)) < len(names) or (INTERCEPT in names and not terms.intercept):
        twice = max(names, key=lambda name: names.count(name) + (name == INTERCEPT))
        raise DataError(f"The name {twice!r} is ambiguous in {role}. Rename the column.")
    return layout


def _width(value: Value) -> int:
    return len(value.levels) if isinstance(value, Factor) else math.prod(value.shape[1:])


def _check_size(widths: list[tuple[tuple[Node, ...], int]], rows: int, role: str) -> None:
    total = sum(width for _, width in widths)
    if total > MAX_COLUMNS or total * rows > MAX_CELLS:
        raise DataError(
            f"The design is too large: {role} would have {rows:,} rows and at least {total:,} "
            f"columns, and the limit is {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            + _advice(widths)
        )


def _advice(widths: list[tuple[tuple[Node, ...], int]]) -> str:
    term, widest = max(widths, key=lambda each: each[1])
    if widest <= 10:
        return "Use fewer terms."
    name = ":".join(atom.text for atom in term)
    return f"{name} alone gives {widest:,}: if it is an identifier, remove it or use panel=."


@lru_cache(maxsize=256)
def _blocks(
    terms: tuple[tuple[str, ...], ...], factors: frozenset[str], intercept: bool
) -> list[list[tuple[str, bool]]]:
    """For each block of columns, its atoms, and whether each loses a level to earlier terms.

    formulaic decides this from a two-row model of the data. Having it build from the data
    themselves would take longer than a whole fit.
    """
    if not factors:
        return [[(atom, False) for atom in term] for term in terms]
    placeholder = {atom: f"x{i}" for i, atom in enumerate(dict.fromkeys(sum(terms, ())))}
    wanted = {frozenset(term) for term in terms}
    listed: dict[frozenset[str], tuple[str, ...]] = {}
    # Without an intercept, R gives the first factor all its levels whatever came before.
    first = next((i, atom) for i, term in enumerate(terms) for atom in term if atom in factors)
    for position, term in enumerate(terms):
        coded = [a for a in term if a in factors and (intercept or (position, a) != first)]
        # R takes a margin as present if any earlier term contains it, even `x:z` for `x`.
        for margin in (frozenset(term) - {atom} for atom in coded):
            if margin and any(margin.issubset(earlier) for earlier in terms[:position]):
                listed.setdefault(margin, tuple(sorted(margin)))
        listed[frozenset(term)] = term
    formula = [Term([Placeholder("1", eval_method="literal")])] * intercept + [
        Term([Placeholder(placeholder[atom], eval_method="lookup") for atom in term])
        for term in listed.values()
    ]
    model = pd.DataFrame(
        {
            name: pd.Categorical(["a", "b"]) if atom in factors else [1.0, 2.0]
            for atom, name in placeholder.items()
        }
    )
    matrix: Any = formulaic.Formula(formula, _ordering="none").get_model_matrix(model)
    blocks = []
    for term, encoded in zip(listed.values(), matrix.model_spec.structure[intercept:], strict=True):
        for scoped in encoded.scoped_terms if frozenset(term) in wanted else ():
            reduced = {each.factor.expr: each.reduced for each in scoped.factors}
            blocks.append([(a, reduced[placeholder[a]]) for a in term if placeholder[a] in reduced])
    return blocks


def _coding(atom: Node, value: Value, reduced: bool) -> Coding:
    if not isinstance(value, Factor):
        if value.ndim == 1 or value.shape[1] == 1:
            return Coding(atom, (atom.text,))
        return Coding(atom, tuple(f"{atom.text}[{i + 1}]" for i in range(value.shape[1])))
    levels, table = value.levels, np.eye(len(value.levels))
    if not reduced:
        return Coding(atom, tuple(f"{atom.text}[{level}]" for level in levels), table)
    if value.kind == "logical":
        return Coding(atom, (atom.text,), table[1:])
    if value.contrasts is None:
        return Coding(atom, tuple(f"{atom.text}[T.{level}]" for level in levels[1:]), table[1:])
    coded = value.contrasts.get_coding_matrix(list(levels), reduced_rank=True)
    template = value.contrasts.get_factor_format(list(levels), reduced_rank=True)
    names = tuple(template.format(name=atom.text, field=each) for each in coded.columns)
    return Coding(atom, names, coded.to_numpy(dtype=float).T)
