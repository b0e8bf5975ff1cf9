"""The point at which a climb ended, and what its model says about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from frontierfit.numerics.maximise import Ending
from frontierfit.numerics.region import Region, row_and_null_space
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.plan import SearchPlan

#: The columns of a table of maxima that are not parameters.
DESCRIBING_COLUMNS = ("llf", "mean_te", "kind")
#: A share of a derivative that is no more than the error of its differences.
_STILL = 1e-5


@dataclass(frozen=True)
class Degeneracy:
    """A way in which a point is no usable estimate, however high its likelihood."""

    #: The entry at fault.
    key: str
    #: Completes "a point where ...".
    what: str
    remedy: str
    #: Whether the likelihood is flat there or never stops rising, so that all such points are one.
    unending: bool = False
    #: Whether any other degenerate point is the better estimate.
    misleading: bool = False
    #: Whether a nested model's regular estimate takes its place.
    gives_way: bool = True


@dataclass(frozen=True)
class Diagnosis:
    """What keeps a point from being an ordinary, interior maximum."""

    #: The entries whose intercept is on a bound: 0 for the lower, 1 for the upper.
    sides: Mapping[str, int]
    #: The parameters that reports mark for that.
    on_bound: tuple[str, ...]
    #: The coordinates that have no effect here.
    unidentified: Array
    degenerate: tuple[Degeneracy, ...] = ()
    #: The scales that are 0. The search holds them just above.
    vanished: tuple[str, ...] = ()
    no_inefficiency: bool = False


@dataclass(eq=False)
class Maximum:
    """A local maximum, or a limit towards which the likelihood rises."""

    plan: "SearchPlan"
    x: Array
    llf: float
    #: Minus the Hessian in the coordinates, or the climb's estimate of it.
    curvature: Array
    ending: Ending = "top"
    #: If this is no maximum, but a nested model's estimate that stands because the likelihood rises
    #: from it only to degenerate points: columns that span the moves which that model allows.
    nested_moves: Array | None = None

    @cached_property
    def coefficients(self) -> Array:
        return self.plan.space.coefficients(self.x)

    @cached_property
    def params(self) -> Array:
        model = self.plan.model
        params = model.parameters.report(self.coefficients)
        for name, value in model.fixed.items():  # as they were given, without rounding
            params[model.parameters.names.index(name)] = value
        return params

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return self.plan.diagnose(self)

    @property
    def degenerate(self) -> tuple[Degeneracy, ...]:
        return self.diagnosis.degenerate

    @property
    def kind(self) -> str:
        if self.degenerate:
            return "limit"
        is_nested = self.nested_moves is not None
        on_boundary = self.diagnosis.sides or self.meets_an_inequality or is_nested
        return "boundary" if on_boundary else "interior"

    @cached_property
    def at_nested_values(self) -> list[str]:
        """The free parameters that `nested_moves` leave alone."""
        if self.nested_moves is None:
            return []
        space = self.plan.space
        jacobian = space.table.jacobian(self.coefficients) @ space.linearise(self.x)[1].T
        moved = np.linalg.norm(jacobian @ self.directions, axis=1)
        is_still = moved < _STILL * np.linalg.norm(jacobian, axis=1)
        still = set(compress(space.table.names, is_still))
        return [name for name in compress(space.names, self.free) if name in still]

    @cached_property
    def binding(self) -> Region | None:
        """The rows of the constraints that hold with equality here, if any do."""
        region = self.plan.region
        if region is None or not (rows := region.binding(self.x)).any():
            return None
        return region.part(rows)

    @cached_property
    def constraints(self) -> pd.DataFrame:
        """Each constraint's verdict. The slack is its least, in the units of its own terms."""
        region, table, start = self.plan.region, {}, 0
        binds = np.zeros(0, dtype=bool) if region is None else region.binding(self.x)
        for each in self.plan.constraints:
            own, start = binds[start : start + len(each.floors)], start + len(each.floors)
            slack = each.on(self.plan.space.table.names) @ self.params - each.floors
            table[each.label] = (
                own.any(),
                own.sum(),
                0.0 if own.any() else slack.min(initial=np.inf),
            )
        return pd.DataFrame.from_dict(table, "index", columns=["binding", "rows", "slack"])

    @property
    def meets_an_inequality(self) -> bool:
        return self.binding is not None and not self.binding.equal.all()

    @cached_property
    def dimensions(self) -> int:
        """The coordinates, less the rank of the binding constraints."""
        if self.binding is None:
            return len(self.x)
        return row_and_null_space(self.binding.normals(self.x))[1].shape[1]

    @cached_property
    def free(self) -> Array:
        """The coordinates that are identified and off their bounds."""
        diagnosis = self.diagnosis
        return ~(diagnosis.unidentified | self.plan.space.at_intercepts(*diagnosis.sides))

    @cached_property
    def directions(self) -> Array:
        """Orthonormal columns: the moves of the free coordinates along the binding constraints.

        One of many rows is left to `curvature`, since other rows would bind in another sample.
        """
        if self.nested_moves is not None:
            return np.linalg.qr(self.nested_moves)[0]
        axes, region = np.eye(len(self.x))[:, self.free], self.plan.region
        if region is None:
            return axes
        sizes = np.array([len(each.floors) for each in self.plan.constraints])
        known = region.part(region.binding(self.x) & np.repeat(sizes == 1, sizes))
        return axes @ row_and_null_space(known.normals(self.x)[:, self.free])[1]

    @property
    def information(self) -> Array:
        """The curvature along `directions`."""
        return self.directions.T @ self.curvature @ self.directions

    def std_error(self, key: str) -> float:
        """That of an entry's intercept in the coordinates, or infinity if it has none."""
        free, column = self.free, self.plan.space.intercepts[key]
        if not free[column] or self.degenerate:
            return np.inf
        unit = (np.arange(len(free)) == column)[free].astype(float)
        _, column, failed = lapack.dposv(self.curvature[free][:, free], unit)
        return np.inf if failed else float(np.sqrt(column @ unit))
