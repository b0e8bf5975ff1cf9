"""Linear constraints on a model's `params`.

They are kept by name, so they also hold in nested models and on other samples.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from frontierfit.errors import FrontierError
from frontierfit.formula import Design
from frontierfit.formula.relations import relations
from frontierfit.formula.specification import listed
from frontierfit.formula.surface import Surface
from frontierfit.models.predictors import ParameterTable
from frontierfit.numerics.box import Box
from frontierfit.numerics.region import Region, row_and_null_space
from frontierfit.parameters import Array


@dataclass(frozen=True, eq=False)
class Constraint:
    """matrix @ params[names] >= floors, or = floors."""

    label: str
    names: tuple[str, ...]
    matrix: Array
    floors: Array
    equal: bool = False

    @classmethod
    def of(
        cls, label: str, names: Sequence[str], matrix: Array, floors: Array, equal: bool = False
    ) -> "Constraint":
        """Without the names that it does not use."""
        used = matrix.any(axis=0)
        return cls(label, tuple(np.array(names)[used].tolist()), matrix[:, used], floors, equal)

    @classmethod
    def on_one(cls, label: str, name: str, side: int, value: float) -> "Constraint":
        """That a parameter is at most (-1), at (0) or at least (1) a value."""
        sign = side or 1
        return cls(label, (name,), np.array([[sign]]), np.array([sign * value]), side == 0)

    def on(self, names: Sequence[str]) -> Array:
        """The matrix, with a column for each of these parameters."""
        return self.matrix @ np.equal.outer(np.array(self.names, str), names).astype(float)


def written(given: str | Sequence[str] | None, table: ParameterTable) -> Iterator[Constraint]:
    """Those of `constraints=`."""
    names = list(dict.fromkeys([*table.names, *(table.split(name)[1] for name in table.names)]))
    for each in (each for text in listed(given, "constraints") for each in relations(text, names)):
        if not each.row.any():
            raise FrontierError(f"The constraint {each.text!r} involves no parameter.")
        found = Constraint.of(each.text, names, each.row[None], np.array([each.floor]), each.equal)
        if not resolved([found], table):
            raise FrontierError(f"No one class has all the parameters of {each.text!r}.")
        yield found


def monotone(
    increasing: Sequence[str] | None, decreasing: Sequence[str] | None, design: Design
) -> Iterator[Constraint]:
    """The frontier's derivative at a row is linear in b (Henningsen and Henning 2009)."""
    given = {"increasing": increasing, "decreasing": decreasing}
    asked = [(way, name) for way, names in given.items() for name in listed(names, way)]
    if not asked:
        return
    surface = Surface(design)
    variables = [surface.variable(name, f"{way}=", in_frontier=True) for way, name in asked]
    surface.refuse_hidden_products(variables)
    slopes = surface.slopes(dict.fromkeys(variables, False))
    for (way, name), variable in dict(zip(asked, variables, strict=True)).items():
        if any(
            each == variable and other != way
            for (other, _), each in zip(asked, variables, strict=True)
        ):
            raise FrontierError(f"{name} is in both increasing= and decreasing=.")
        columns, rows = slopes[variable]
        rows = rows[rows.any(axis=1)] * (1 if way == "increasing" else -1)
        rows /= np.abs(rows).max(axis=1, keepdims=True)
        rows = rows[~pd.DataFrame(rows.round(9)).duplicated().to_numpy()]
        is_term = columns < -1  # the last is the offset
        names = [design.frontier.names[place + 1] for place in columns[is_term]]
        floors = -rows[:, ~is_term].sum(axis=1)
        yield Constraint(f"{way} in {name}", tuple(names), rows[:, is_term], floors)


def resolved(constraints: Sequence[Constraint], table: ParameterTable) -> list[Constraint]:
    """Those whose parameters the table has. A name without its group stands for each group's."""
    found = []
    for each in constraints:
        is_whole = all(name in table.by_name for name in each.names)
        for group in [""] if is_whole else table.groups:
            names = [name if name in table.by_name else f"{group}.{name}" for name in each.names]
            if all(name in table.by_name for name in names):
                label = f"{group}: {each.label}" if group else each.label
                found.append(replace(each, label=label, names=tuple(names)))
    return found


def region(
    constraints: Sequence[Constraint],
    table: ParameterTable,
    box: Box,
    params: Callable[[Array], Array],
) -> Region:
    """Where the `params` of a point obey them. Each row has unit length in the coefficients."""
    matrix = np.vstack([each.on(table.names) for each in constraints])
    lengths = np.linalg.norm(matrix @ table.jacobian(np.zeros(len(table.names))), axis=1)
    lengths[lengths == 0] = 1
    floors = np.concatenate([each.floors for each in constraints]) / lengths
    equal = np.concatenate([np.full(len(each.floors), each.equal) for each in constraints])
    return Region(box.lower, box.upper, params, matrix / lengths[:, None], floors, equal)


def held(fixed: Mapping[str, float]) -> list[Constraint]:
    return [Constraint.on_one(f"{k} = {v:g} in fixed=", k, 0, v) for k, v in fixed.items()]


def refuse_contradictions(
    constraints: Sequence[Constraint], table: ParameterTable, fixed: Mapping[str, float]
) -> None:
    """The error names a set of them that cannot all hold, of which none can be spared."""
    at_fault = [*resolved(constraints, table), *held(fixed)]
    for name in sorted({name for each in at_fault for name in each.names}):
        entry = table.by_name[name]
        if entry.constant and (own := entry.parameter):
            at_fault += [
                Constraint.on_one(f"the range of {name}, {own.range_text}", name, side, end)
                for side, end in ((1, own.lower), (-1, own.upper))
                if np.isfinite(end)
            ]
    origin = np.zeros(len(table.names))
    centre, jacobian = table.report(origin), table.jacobian(origin)

    def can_hold(some: Sequence[Constraint]) -> bool:
        box = Box(origin - np.inf, origin + np.inf)
        linear = region(some, table, box, lambda points: centre + points @ jacobian.T)
        return linear.nearest(origin) is not None

    if can_hold(at_fault):
        return
    for each in at_fault.copy():
        rest = [other for other in at_fault if other is not each]
        at_fault = rest if rest and not can_hold(rest) else at_fault
    raise FrontierError(
        f"These constraints contradict each other: {'; '.join(each.label for each in at_fault)}."
    )


def settles(equalities: Sequence[Constraint], other: Constraint, names: Sequence[str]) -> bool:
    """Whether `other` has the same slack wherever these hold, with all but `names` at 0."""
    rows = np.vstack([np.zeros(len(names)), *(each.on(names) for each in equalities)])
    return bool(np.abs(other.on(names) @ row_and_null_space(rows)[1]).max(initial=0) < 1e-7)
