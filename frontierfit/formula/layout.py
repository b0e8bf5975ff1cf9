"""Hand the evaluated expressions to formulaic, which codes factors and multiplies out the terms."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.materializers import FactorValues
from formulaic.parser.types import Factor as Lookup
from formulaic.parser.types import Term
from formulaic.transforms import C, contrasts

from frontierfit.data.values import Factor, Value
from frontierfit.errors import DataError
from frontierfit.formula.matrix import INTERCEPT, Matrix
from frontierfit.formula.syntax import Node
from frontierfit.formula.terms import MAX_CELLS, MAX_COLUMNS, Product, Terms

Atoms = Mapping[Node, Value]
_ONE = Term([Lookup("(1)", eval_method="literal")])  # "1" may be the name of a column


class _Dummy(contrasts.TreatmentContrasts):
    FACTOR_FORMAT_REDUCED = "{name}"


def model_matrix(terms: Terms, atoms: Atoms, rows: int, role: str) -> Matrix:
    return whole_matrix(terms, atoms, rows, role).without(terms.omitted)


def whole_matrix(terms: Terms, atoms: Atoms, rows: int, role: str) -> Matrix:
    """With the redundant columns too."""
    factors = {atom for atom in terms.atoms if isinstance(atoms[atom], Factor)}
    # A large matrix is refused before it is allocated.
    widths = {
        term: max(math.prod(_width(atoms[atom]) for atom in term) - bool(factors & set(term)), 1)
        for term in terms.products
    }
    least = [math.prod(_width(atoms[a]) - (a in factors) for a in term) for term in terms.products]
    _check_size(max([sum(least) + terms.intercept, *widths.values()]), widths, rows, role)
    listed = [()] * terms.intercept + list(dict.fromkeys(_with_margins(terms, factors)))
    formula = [Term(Lookup(a.text, eval_method="lookup") for a in t) if t else _ONE for t in listed]
    context = {atom.text: _for_formulaic(atom, atoms[atom]) for atom in terms.atoms}
    spec = ModelSpec(SimpleFormula(formula, _ordering="none"), output="numpy", na_action="ignore")
    with np.errstate(over="ignore", invalid="ignore"):  # the rank check reports it
        made = spec.get_model_matrix(pd.DataFrame(index=pd.RangeIndex(rows)), context)
    structure = zip(listed, made.model_spec.structure, strict=True)
    columns = [(name, term) for term, each in structure for name in each.columns]
    wanted = [i for i, (_, term) in enumerate(columns) if not term or term in widths]
    values = np.asarray(made.__wrapped__, dtype=float)
    names = tuple(columns[i][0] for i in wanted)
    if len({INTERCEPT, *names}) < len(names) + (not terms.intercept) or len(context) < len(
        terms.atoms
    ):
        twice = max(names, key=lambda name: names.count(name) + (name == INTERCEPT))
        raise DataError(f"The name {twice!r} is ambiguous in {role}. Rename the column.")
    _check_size(len(names), widths, rows, role)
    offset = sum((np.asarray(atoms[node]) for node in terms.offsets), start=0.0)
    values = values if len(wanted) == len(columns) else values[:, wanted]
    return Matrix(values, names, offset, role, tuple(columns[i][1] for i in wanted))


def _with_margins(terms: Terms, factors: set[Node]) -> Iterator[Product]:
    """R takes a term's margin as present if any earlier term contains it, even `x:z` for `x`.

    formulaic is told of those margins, and their columns are dropped afterwards.
    """
    # Without an intercept, R gives the first factor all its levels whatever came before.
    first = next(((term, a) for term in terms.products for a in term if a in factors), None)
    listed = {frozenset(term) for term in terms.products}
    for position, term in enumerate(terms.products):
        for atom in (a for a in term if a in factors and (terms.intercept or (term, a) != first)):
            margin = frozenset(term) - {atom}
            is_new = margin and margin not in listed
            if is_new and any(margin.issubset(earlier) for earlier in terms.products[:position]):
                listed.add(margin)
                yield tuple(a for a in term if a != atom)
        yield term


def _for_formulaic(atom: Node, value: Value) -> Any:
    if isinstance(value, Factor):
        coding = _Dummy() if value.kind == "logical" else value.contrasts
        return C(pd.Categorical.from_codes(value.codes, list(value.levels)), coding)
    if _width(value) == 1:
        return value.reshape(-1)
    # These splines sum to 1, so beside an intercept they lose a column, as a factor does.
    spans = atom.calls("cr", "cc") and "constraints" not in atom.keywords
    columns = dict(enumerate(value.T, 1))
    return FactorValues(columns, kind="numerical", spans_intercept=spans, drop_field=1)


def _width(value: Value) -> int:
    return len(value.levels) if isinstance(value, Factor) else math.prod(value.shape[1:])


def _check_size(total: int, widths: Mapping[Product, int], rows: int, role: str) -> None:
    if total > MAX_COLUMNS or total * rows > MAX_CELLS:
        term = max(widths, key=widths.__getitem__)
        raise DataError(
            f"The design is too large: {role} would have {rows:,} rows and at least {total:,} "
            f"columns, and the limit is {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            + advice(term, widths[term])
        )


def advice(term: Product, width: int) -> str:
    """What to do about too many columns, of which this term gives the most."""
    if width <= 10:
        return "Use fewer terms."
    name = ":".join(atom.text for atom in term)
    return f"{name} alone gives {width:,}: for a firm's identifier, use firm_effect='fixed'."
