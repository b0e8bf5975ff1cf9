"""One climb, and what can be said about the point where it ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from frontierfit.estimation.chart import LEAST_V, SearchSpace
from frontierfit.families.copula import STRONGEST_TAU
from frontierfit.models.blocks import SCALING, TIME
from frontierfit.numerics.maximise import Ending, Objective, climb
from frontierfit.parameters import Array

_ON_BOUND = 1e-6
#: How far a shape can be from its ordinary value, on the link's scale, and keep a clear slope.
_PLATEAU = 4.5


@dataclass(eq=False)
class Maximum:
    """A local maximum, or a limit towards which the likelihood rises."""

    chart: SearchSpace
    x: Array
    llf: float
    curvature: Array
    ending: Ending = "top"

    @property
    def finished(self) -> bool:
        return self.ending != "rising"

    @cached_property
    def coefficients(self) -> Array:
        return self.chart.coefficients(self.x)

    @cached_property
    def params(self) -> dict[str, float]:
        model = self.chart.model
        return (
            dict(zip(model.names, model.report(self.coefficients).tolist(), strict=True))
            | self.chart.fixed
        )

    @property
    def vector(self) -> Array:
        return np.fromiter(self.params.values(), float)

    @cached_property
    def sides(self) -> dict[str, int]:
        """The blocks that are on a bound: 0 for the lower, 1 for the upper."""
        chart, sides = self.chart, {}
        for key, place in chart.levels.items():
            for side, bound in enumerate((chart.lower[place], chart.upper[place])):
                if abs(self.x[place] - bound) < _ON_BOUND:
                    sides[key] = side
        if "sigma_v" in chart.levels:
            # The climb towards no noise is a linear programme, on which smooth steps stall.
            spread_u, spread_v = chart.spreads(self.x)
            if spread_v < (10 * LEAST_V if self.ending == "top" else 0.02 * spread_u):
                sides["sigma_v"] = 0
        return sides

    @cached_property
    def no_inefficiency(self) -> bool:
        """Whether u has vanished, and not only from the rows with ordinary determinants."""
        return self.sides.get("sigma_u") == 0 and bool(np.max(self._values["sigma_u"]) < 1e-3)

    @cached_property
    def sole_source(self) -> str | None:
        """The location, if sigma_u has vanished beside it and left u to its determinants alone."""
        key = self.chart.location
        if key is None or self.no_inefficiency:
            return None
        ratios = self._values[key]
        return (
            key
            if np.min(ratios) < 0 and np.max(ratios) > (0 if key in self.sides else 100)
            else None
        )

    @cached_property
    def on_bound(self) -> list[str]:
        """The parameters that are reported as on a boundary."""
        chart = self.chart
        swapped = self.sole_source if "sigma_u" in chart.levels else None
        return [chart.names[chart.levels["sigma_u" if k == swapped else k]] for k in self.sides]

    @cached_property
    def unidentified(self) -> Array:
        """The coordinates that have no effect because there is no inefficiency."""
        return idle_without_u(self.chart) & self.no_inefficiency

    @cached_property
    def free(self) -> Array:
        free = ~self.unidentified
        free[[self.chart.levels[key] for key in self.sides]] = False
        return free

    @cached_property
    def degenerate(self) -> list[str]:
        """The blocks that are at a limit where the model stops being a composed error."""
        chart, distribution, found = self.chart, self.chart.distribution, []
        for key, block in chart.model.blocks.items():
            parameter, side = block.parameter, self.sides.get(key)
            if (
                parameter is None
                or not chart.mask(key).any()
                or self.unidentified[chart.slices[key]].any()
            ):
                continue
            if key == "sigma_u" or any(
                key == error_term.scale for error_term in distribution.error_terms
            ):
                at_limit = side == 1 or (
                    key != "sigma_u" and (side == 0 or self._vanishes_in_places(key))
                )
            else:
                at_limit = self._at_limit_in_places(key) or (
                    side is not None and parameter.degenerate[side] and key != self.sole_source
                )
            if at_limit:
                found.append(key)
        for error_term in distribution.error_terms:
            # With several parameters, no box keeps tau in bounds.
            names = [
                name
                for name in error_term.dependence
                if name in chart.levels and chart.model.blocks[name].plain
            ]
            if (
                len(error_term.dependence) > 1
                and names
                and not self.no_inefficiency
                and not set(names) & set(found)
            ):
                theta = (float(np.mean(self._values[name])) for name in error_term.dependence)
                found += names[:1] * (abs(error_term.copula.tau(*theta)) > STRONGEST_TAU)
        return found

    @cached_property
    def _values(self) -> dict[str, Array]:
        return dict(self.chart.model.rows(self.coefficients).values)

    def _vanishes_in_places(self, key: str) -> bool:
        return (
            self.chart.model.blocks[key].varies and np.mean(self._values[key] < 10 * LEAST_V) > 0.05
        )

    def _at_limit_in_places(self, key: str) -> bool:
        block = self.chart.model.blocks[key]
        if not block.varies or block.parameter is None:
            return False
        (low, high), ends, values = (
            block.parameter.limits,
            block.parameter.degenerate,
            self._values[key],
        )
        if block.parameter.in_units:  # u merges with the intercept only if no row is truncated
            return bool(ends[1] and values.min() > 0.4 * high)
        return bool(np.mean((ends[0] & (values <= low)) | (ends[1] & (values >= high))) > 0.05)

    def draws_in(self, x: Array, llf: float) -> bool:
        """Whether a climb that has come to `x` will end here, or at this kind of limit."""
        if "sigma_v" in self.degenerate and self.sides.get("sigma_v") == 0:
            # A regular maximum has more rows within the noise's reach than the frontier has terms.
            model, (spread_u, spread_v) = self.chart.model, self.chart.spreads(x)
            return spread_v < spread_u * min(
                0.05, len(model.blocks["e"].names) / model.layout.count
            )
        if self.no_inefficiency and self.chart.spreads(x)[0] > 0.1:
            return False  # the ridge that ends here may well rise the other way
        places = [self.chart.levels[key] for key in self.degenerate if key in self.sides]
        if places and llf < self.llf and np.abs(x - self.x)[places].max() < _ON_BOUND:
            return self.is_near(x, llf, 0.4)
        return llf < self.llf + 1e-3 and self.is_near(x, llf, 0.06)

    def is_near(self, x: Array, llf: float, distance: float) -> bool:
        """Whether a point is on this maximum's summit. Flat coordinates do not count."""
        counted = (np.diag(self.curvature) > 0.05) & ~self.unidentified
        return (
            abs(llf - self.llf) < 5 * distance
            and np.abs(x - self.x)[counted].max(initial=0) < distance
        )


def standard_error(found: Maximum, key: str) -> float:
    """That of a block's level in the search's coordinates, or infinity if it has none."""
    free, place = found.free, found.chart.levels[key]
    if not free[place] or found.degenerate:
        return np.inf
    unit = (np.arange(len(free)) == place)[free].astype(float)
    _, column, failed = lapack.dposv(found.curvature[free][:, free], unit)
    return np.inf if failed else float(np.sqrt(column @ unit))


def idle_without_u(chart: SearchSpace) -> Array:
    """The coordinates that stop mattering when sigma_u is 0."""
    distribution = chart.distribution
    # In a panel or a system, the copulas still tie the other errors to each other through F(u).
    alone = len(distribution.error_terms) == 1 and chart.model.starts is None
    idle = chart.mask(
        "sigma_u", SCALING, TIME, *distribution.shapes, *(distribution.dependence if alone else ())
    )
    if "sigma_u" in chart.levels:
        idle[chart.levels["sigma_u"]] = False
    return idle


def without_u(chart: SearchSpace, x: Array) -> Array:
    """`x` with sigma_u at 0, and the parameters that then stop mattering at ordinary values."""
    idle = idle_without_u(chart)
    x = np.where(idle, chart.place(np.zeros(len(x)), **ordinary_values(chart)), x)
    x[chart.levels["sigma_u"]] = chart.lower[chart.levels["sigma_u"]]
    return x


def ordinary_values(chart: SearchSpace) -> dict[str, float]:
    """A first value for each shape, and for each copula its point of independence."""
    values = {
        key: each.starting_values[0]
        for key, each in chart.distribution.parameters.items()
        if each.name != "scale"
    }
    for error_term in chart.distribution.error_terms:
        # A copula that does not name that point may well be 0/0 on it.
        point = error_term.copula.independence
        values |= zip(
            error_term.dependence,
            error_term.copula.with_tau(0.002) if point is None else point,
            strict=True,
        )
    return values


class Climber:
    """Climbs on one objective, with some coordinates `held` throughout."""

    def __init__(
        self, chart: SearchSpace, objective: Objective, tolerance: float, held: Array = False
    ) -> None:
        self.chart, self.objective, self.tolerance = chart, objective, tolerance
        self.held = np.zeros(len(chart.names), dtype=bool) | held

    def climb(
        self,
        x: Array,
        hold: Array = False,
        steps: int = 200,
        curvature: Array | None = None,
        known: Sequence[Maximum] = (),
    ) -> Maximum | None:
        """The maximum above `x`. None if there is none, or if the climb joins one of `known`."""
        chart, hold = self.chart, self.held | hold
        place = chart.levels.get("sigma_u")
        vanished = place is not None and x[place] < chart.lower[place] + _ON_BOUND
        if vanished and Maximum(chart, x, 0.0, None).no_inefficiency:
            hold = hold | idle_without_u(chart) | chart.mask("sigma_u")

        def joins(x: Array, llf: float) -> bool:
            return any(each.draws_in(x, llf) for each in known)

        lower, upper = np.where(hold, x, chart.lower), np.where(hold, x, chart.upper)
        top = climb(self.objective, x, lower, upper, self.tolerance, steps, curvature, joins)
        return None if top is None else Maximum(chart, top.x, top.value, top.curvature, top.ending)

    def _leave_plateaus(self, found: Maximum) -> Maximum:
        """Far towards a limit the slope is too slight to follow, though it may rise inwards."""
        chart = self.chart
        for key, parameter in (chart.distribution.shapes | chart.distribution.noise.shapes).items():
            place = chart.levels.get(key)
            if place is None or found.unidentified[place]:
                continue
            ordinary = chart.place(found.x, **{key: parameter.starting_values[0]})
            distance = abs(found.x[place] - ordinary[place])
            if distance > _PLATEAU + 1:
                trial = ordinary + (found.x - ordinary) * _PLATEAU / distance
                if self.objective(trial, False).value > found.llf + 10 * self.tolerance:
                    found = self.climb(trial, steps=80) or found
        return found

    def settle(self, found: Maximum) -> Maximum:
        """Move on to any limit that `found` is creeping towards: no climb gets there by itself."""
        chart, hold = self.chart, np.zeros(len(found.x), dtype=bool)
        found = self._leave_plateaus(found)
        ordinary = None
        for key, place in chart.levels.items():
            if "sigma_v" in found.sides:  # nothing else matters once the noise has vanished
                break
            if not found.free[place] or self.held[place] or not np.isfinite(chart.lower[place]):
                continue
            if key == "sigma_u" and found.x[place] < np.log(0.15):
                trial = without_u(chart, found.x)
            elif (
                found.curvature[place, place] < 0.5
                and chart.distribution.parameters[key].name != "scale"
            ):
                ordinary = (
                    chart.place(found.x, **ordinary_values(chart)) if ordinary is None else ordinary
                )
                trial = found.x.copy()
                trial[place] = (chart.upper if found.x[place] > ordinary[place] else chart.lower)[
                    place
                ]
            else:
                continue
            if self.objective(trial, False).value > found.llf - 1e-3 - 10 * self.tolerance:
                held = hold | (np.arange(len(hold)) == place)
                limit = self.climb(trial, held, steps=40)
                if limit is not None and limit.llf > found.llf - 1e-6:
                    found, hold = limit, held
        return found
