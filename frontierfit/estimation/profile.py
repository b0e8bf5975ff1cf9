"""The profile likelihood: intervals from it, and the fits that it cannot tell from the estimate."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from frontierfit.estimation.chart import LARGEST_SPREAD, LEAST_V, SearchSpace
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.explore import is_sketched
from frontierfit.estimation.maxima import Climber, Maximum, standard_error
from frontierfit.estimation.starts import with_spreads
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array, Link

_TOLERANCE = 1e-3
#: Fits further than this below the estimate carry too little weight to count as plausible.
_DEPTH = 3.5


def _climber(estimate: Estimate, chart: SearchSpace) -> Climber:
    rough = estimate.estimator.integration is None and not is_sketched(chart.model)
    return Climber(chart, chart.objective(ROUGH if rough else estimate.rule), _TOLERANCE)


def _revived(found: Maximum) -> Array:
    """A maximum's coordinates, with u brought back if it has vanished: that is a dead end."""
    return with_spreads(found.chart, found.x, 0.3) if found.no_inefficiency else found.x


class Profile:
    """The highest log-likelihood at each value of one parameter, followed from the maxima."""

    def __init__(self, estimate: Estimate, name: str, std_error: float) -> None:
        self.estimate, self.name, model = estimate, name, estimate.model
        block = next(block for block in model.blocks.values() if name in block.names)
        self.bounds, self.ends, self.link = (
            (-np.inf, np.inf),
            np.array([-np.inf, np.inf]),
            Link(stretch=block.unit),
        )
        if block.plain and (parameter := block.parameter) is not None:
            self.bounds = (parameter.lower, parameter.upper)
            if parameter.in_units:
                self.link, self.ends = Link("sinh", stretch=block.unit), np.array([-10.0, 3.5])
            else:
                self.link = Link(
                    block.link.kind, block.unit * block.link.shift, block.unit * block.link.stretch
                )
                limits = (
                    (20 * LEAST_V, LARGEST_SPREAD)
                    if parameter.name == "scale"
                    else parameter.limits
                )
                self.ends = block.link.index(np.array(limits, dtype=float))
        self.bounded = block.plain
        self.error = std_error / self.link.slope(self.link.index(estimate.best.params[name]))
        if not np.isfinite(self.error):
            self.error = (
                0.3
                if block.plain
                else np.abs(block.report_slope(None)[block.names.index(name)]).max() / block.unit
            )
        self.top = _climber(estimate, estimate.chart).objective(estimate.best.x, False).value

    def at(self, index: float, start: Array) -> Maximum | None:
        """The maximum with the parameter held at this index, from the coefficients `start`."""
        chart = SearchSpace(
            self.estimate.model,
            self.estimate.chart.fixed | {self.name: float(self.link.value(index))},
        )
        return _climber(self.estimate, chart).climb(chart.locate(start), steps=60)

    def _index(self, found: Maximum) -> float:
        return float(np.clip(self.link.index(found.params[self.name]), *self.ends))

    def _root(self, llf: float) -> float:
        return float(np.sqrt(2 * max(self.top - llf, 0)))

    def end(self, side: int, target: float) -> float:
        """The furthest value, below (-1) or above (1), whose signed root of LR is `target`."""
        best, limit = self.estimate.best, self.ends[int(side > 0)]
        inside = [
            each
            for each in self.estimate.maxima
            if each is best or 2 * abs(best.llf - each.llf) < target**2
        ]
        source = max(inside, key=lambda each: side * self._index(each))
        near, near_root = self._index(source), self._root(source.llf - best.llf + self.top)
        start = source.chart.coefficients(_revived(source))
        if source.no_inefficiency and self.name == "sigma_u" and side > 0:
            near, self.error = np.log(0.1), 0.5
        step = (target - near_root) * self.error
        step = min(step, 0.7) if self.bounded else step
        far, far_root = None, np.inf
        for _ in range(25):
            if far is None and side * (limit - near) < 1e-9:
                return self.bounds[side > 0]
            share = np.clip((target - near_root) / (far_root - near_root), 0.15, 0.85)
            index = (
                np.clip(near + side * step, *self.ends)
                if far is None
                else near + share * (far - near)
            )
            found = self.at(index, start)
            root = np.inf if found is None else self._root(found.llf)
            if abs(root - target) < 0.08 and abs(root - near_root) > 0.2:
                return float(
                    self.link.value(
                        np.clip(
                            index + (target - root) * (index - near) / (root - near_root),
                            *self.ends,
                        )
                    )
                )
            if found is not None and root < target:
                step *= np.clip(1.1 * (target - root) / max(root - near_root, 1e-9), 0.1, 2)
                near, near_root, start = index, root, found.chart.coefficients(_revived(found))
            else:
                far, far_root = index, root
            if far is not None and (
                far_root - near_root < 0.25 or abs(far - near) < 0.01 * min(self.error, 1)
            ):
                return float(
                    self.link.value(
                        near + (far - near) * (target - near_root) / (far_root - near_root)
                    )
                )
        return self.bounds[side > 0] if far is None else float(self.link.value(far))

    def interval(self, level: float) -> tuple[float, float]:
        target = special.ndtri((1 + level) / 2)
        return self.end(-1, target), self.end(1, target)

    def curve(self, points: int) -> tuple[Array, Array]:
        """Values across the 99% interval, and the log-likelihood at each."""
        best = self.estimate.best
        centre, reach = self._index(best), 30 * max(self.error, 0.1)
        span = np.clip(self.link.index(np.array(self.interval(0.99))), *self.ends)
        low, high = np.clip(span, centre - reach, centre + reach)
        indices = np.linspace(low, high, points)
        if self.link.kind == "exp" and self.name.startswith("sigma"):
            indices = np.log(np.linspace(np.exp(low), np.exp(high), points))
        llf = np.full(points, -np.inf)
        for source in self.estimate.maxima:
            if source is best or (not source.degenerate and source.llf > best.llf - _DEPTH):
                split = int(np.searchsorted(indices, self._index(source)))
                for places in (range(split, points), range(split - 1, -1, -1)):
                    start = source.chart.coefficients(_revived(source))
                    for place in places:
                        found = self.at(indices[place], start)
                        if found is None or found.llf < llf[place] + 0.01:
                            break
                        llf[place], start = found.llf, found.chart.coefficients(_revived(found))
        return self.link.value(indices), llf - self.top + best.llf


def is_well_determined(estimate: Estimate) -> bool:
    """Whether the level of inefficiency is known well enough for scores to ignore its error."""
    best = estimate.best
    if "sigma_u" not in best.chart.levels:
        return True
    rivals = [
        each for each in estimate.maxima[1:] if not each.degenerate and each.llf > best.llf - 2
    ]
    loose = any(
        standard_error(best, key) > 0.25
        for key in best.chart.distribution.noise.dependence
        if key in best.chart.levels
    )
    return not rivals and not loose and standard_error(best, "sigma_u") < 0.12


def plausible_fits(estimate: Estimate) -> tuple[list[Array], Array]:
    """Parameters along the likelihood's ridges, with weights in proportion to the likelihood.

    One ridge is followed in the spread of u, and one in each parameter of its copula with v.
    """
    chart = estimate.chart
    climber, fits, weights = _climber(estimate, chart), [], []
    for key in ("sigma_u", *chart.distribution.noise.dependence):
        if key in chart.levels and (ridge := _ridge(estimate, climber, key)):
            likelihood = np.exp(np.minimum([each.llf - estimate.best.llf for each in ridge], 0))
            fits += [each.vector for each in ridge]
            weights += list(likelihood / likelihood.sum())
    return (fits, np.array(weights) / sum(weights)) if fits else ([estimate.params], np.ones(1))


def _ridge(estimate: Estimate, climber: Climber, key: str) -> list[Maximum]:
    best, place = estimate.best, climber.chart.levels[key]
    hold = np.arange(len(best.x)) == place
    # The spread of u is stepped evenly, and not in its log, so that 0 gets its fair weight.
    link = Link("exp") if key == "sigma_u" else Link()
    low, high = link.value(np.array([climber.chart.lower[place], climber.chart.upper[place]]))
    origin = link.value(best.x[place])
    width = np.fmin(
        0.9 * standard_error(best, key) * link.slope(best.x[place]),
        0.2 if key == "sigma_u" else (high - low) / 12,
    )
    found: dict[int, Maximum] = {}

    def walk(source: Maximum, cells: Iterator[int]) -> None:
        x = _revived(source) if key == "sigma_u" or source is best else source.x
        for cell in cells:
            value = origin + (cell + 0.5) * width
            top = (
                climber.climb(np.where(hold, link.index(value), x), hold, 40)
                if low < value < high
                else None
            )
            if (
                top is None
                or top.llf < best.llf - _DEPTH
                or (cell in found and top.llf < found[cell].llf + 0.05)
            ):
                return
            found[cell], x = top, top.x

    for source in estimate.maxima:
        if source is best or (not source.degenerate and source.llf > best.llf - _DEPTH):
            cell = int(np.floor((link.value(source.x[place]) - origin) / width + 1e-9))
            walk(source, iter(range(cell, cell + 20)))
            walk(source, iter(range(cell - 1, cell - 21, -1)))
    return list(found.values())
