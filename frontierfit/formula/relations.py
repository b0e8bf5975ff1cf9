"""Linear relations between parameters, as `wald` and `constraints=` take them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from frontierfit.errors import FormulaError, unknown
from frontierfit.parameters import Array

_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


class Relation(NamedTuple):
    """row @ params >= floor, or = floor."""

    text: str
    row: Array
    floor: float
    equal: bool


def relations(text: str, names: Sequence[str]) -> list[Relation]:
    """Several may be chained or parted by commas. An expression alone is set to 0."""
    spellings = map(_spelling, sorted(names, key=lambda name: -len("".join(name.split()))))
    typed_name = re.compile(rf"(?<![\w.])(?:{'|'.join(spellings)})(?![\w.]|\s*[(\[:])")
    rest = re.sub(_NUMBER, " ", typed_name.sub(" ", text))
    if stray := re.search(r"[^-+*/=<>(),\s][^-+*/=<>,]*", rest):
        raise FormulaError(unknown("parameter", stray[0].strip(), names))
    plain = typed_name.sub(lambda typed: f"_{_place(typed[0], names)}_", text)
    if re.search(r"[\w.]\s+[\w.]", plain):
        raise _not_linear(text)
    plain = re.sub(r"\s", "", plain)
    found = []
    for chain in filter(None, plain.split(",")):
        parts = re.split(r"([<>=]=?)", chain if re.search("[<>=]", chain) else f"{chain}=0")
        for left, sign, right in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True):
            row, floor = _difference(left, right, len(names), text)
            side = -1 if sign[0] == "<" else 1
            named = re.sub(r"_(\d+)_", lambda each: names[int(each[1])], f"{left} {sign} {right}")
            found.append(Relation(named, side * row, side * floor, sign[0] == "="))
    return [found[0]._replace(text=text.strip())] if len(found) == 1 else found


def _spelling(name: str) -> str:
    """A pattern for a name with any spacing, as long as that neither joins nor splits a word."""
    pieces = re.findall(r"\w+(?:\s+\w+)*|\S", name)
    return r"\s*".join(r"\s+".join(map(re.escape, piece.split())) for piece in pieces)


def _place(typed: str, names: Sequence[str]) -> int:
    """That of the name as it was typed, or else of the only one that differs in spacing alone."""
    if typed in names:
        return names.index(typed)
    first, *others = (name for name in names if re.fullmatch(_spelling(name), typed))
    if others:
        raise FormulaError(f"{typed!r} may be {first!r} or {others[0]!r}. Type its spaces exactly.")
    return names.index(first)


def _not_linear(text: str) -> FormulaError:
    return FormulaError(f"{text!r} is not a set of linear restrictions, such as 'x1 + x2 = 1'.")


def _difference(left: str, right: str, count: int, text: str) -> tuple[Array, float]:
    """formulaic parses it, once numbers and signs are in its own form."""
    plain = re.sub(
        _NUMBER,
        lambda found: np.format_float_positional(float(found[0]), trim="0"),
        f"{left}={right}",
    )
    plain = re.sub(
        r"(^|[=(])([-+])", r"\g<1>0\2", re.sub(r"([*/])-(_\d+_|[\d.]+)", r"\1(-\2)", plain)
    )
    try:
        parsed = LinearConstraints.from_spec(plain, [f"_{place}_" for place in range(count)])
    except (FormulaicError, RuntimeError, ValueError, ZeroDivisionError) as cause:
        raise _not_linear(text) from cause
    row, floor = parsed.constraint_matrix[0], float(parsed.constraint_values[0])
    if not (left and right and np.isfinite(row.sum() + floor)):
        raise _not_linear(text)
    return row, floor
