"""A frontier's search coordinates, rearranged to straighten the likelihood's ridges.

In place of the intercept stands the mean of y, in place of each scale the log of its error's
spread, and in place of u's location asinh(mu_u / sigma_u). A shape can then run to its limit while
the other coordinates stay where they are. A spread is close to a standard deviation, in units of
that of least squares' residuals.
"""

from functools import cached_property, lru_cache

import numpy as np

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.joint import OneSided
from frontierfit.families.copula import STRONGEST_TAU, Copula
from frontierfit.families.marginal import Noise, centre_and_spread
from frontierfit.models.frontier.build import SCALING, TIME
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.predictors import LinearPredictor, Role
from frontierfit.models.space import SearchSpace
from frontierfit.numerics.special import LOG_SQRT_2PI
from frontierfit.parameters import Array, Link, Numbers

#: The spreads at which the search stops.
LEAST_U, LEAST_NOISE, LARGEST_SPREAD = 1e-8, 1e-4, 300.0
#: Firms can differ by far more than their rows do.
_LARGEST_FOR_FIRMS = 1e6
#: A location is degenerate beyond its own limit. The search goes this many times as far, since a
#: time effect or determinants can keep the likelihood rising there.
_LOCATION_REACH = 30


@lru_cache(maxsize=32)
def taus_of(copula: Copula, link: Link) -> tuple[Array, Array]:
    """Rising indices of a copula's one parameter, and Kendall's tau at each."""
    low, high = np.clip(copula.tau_range, -STRONGEST_TAU, STRONGEST_TAU)
    taus = np.linspace(low, high, 61)
    indices, first = np.unique(link.index(np.array([copula.with_tau(t)[0] for t in taus])), True)
    return indices[np.isfinite(indices)], taus[first][np.isfinite(indices)]


def log_spread(noise: Noise, *shapes: Array) -> Array:
    """From the height of the density at 0, and equal to the standard deviation for a normal."""
    return -noise.logpdf(np.zeros(np.broadcast(0, *shapes).size), *shapes) - LOG_SQRT_2PI


class FrontierSpace(SearchSpace):
    """In `place`, a scale's target is its error's spread, and a location's is over its scale."""

    def __init__(self, model: FrontierLikelihood) -> None:
        self.distribution, self.time_path = model.distribution, model.choices.time_path
        self.lasts = model.lasting is not None
        #: The scales of what a firm adds to all its rows.
        self.of_firms = [key for key in model.scales if key != "sigma_u"]
        self.one_sided, self.location = model.one_sided, model.distribution.one_sided.location
        super().__init__(model.parameters, model.fixed)

    @cached_property
    def _constant(self) -> Array:
        """The change in the frontier's coefficients that comes nearest to adding 1."""
        return self._directions["e"] @ self.regression_of(np.ones(self.table["e"].basis.shape[1]))

    def regression_of(self, column: Array) -> Array:
        """The change in the frontier's coordinates that comes nearest to adding this column."""
        entry, directions = self.table["e"], self._directions["e"]
        products = entry.basis @ column @ directions
        if entry.orthonormal:
            return products / len(column)
        columns = directions.T @ entry.basis
        return np.linalg.lstsq(columns @ columns.T, products)[0]

    def _has_free_intercept(self, entry: LinearPredictor, free: list[bool]) -> bool:
        # A location's coordinates rescale all its coefficients, so none of them may be held.
        return entry.has_intercept and (all(free) if entry.role is Role.LOCATION else free[0])

    def _bounds(self, entry: LinearPredictor) -> tuple[float, float]:
        if entry.role is Role.SCALE:
            largest = _LARGEST_FOR_FIRMS if entry.key in self.of_firms else LARGEST_SPREAD
            return np.log(LEAST_U if entry.can_vanish else LEAST_NOISE), np.log(largest)
        if entry.role is Role.LOCATION and entry.parameter:
            low, high = entry.parameter.limits
            return np.arcsinh(low), np.arcsinh(_LOCATION_REACH * high)
        return super()._bounds(entry)

    def _coordinate(self, entry: LinearPredictor, value: float) -> float:
        if entry.role is Role.LOCATION:
            return np.arcsinh(value)
        return (
            super()._coordinate(entry, value)
            if entry.role is not Role.SCALE
            else np.log(value) - entry.mean_offset
        )

    def axis(self, name: str) -> tuple[Link, Array]:
        entry, (link, ends) = self.table.by_name[name], super().axis(name)
        if entry.constant and entry.role is Role.SCALE:  # this near to 0, a scale is as good as 0
            return link, np.log([20 * LEAST_NOISE, LARGEST_SPREAD])
        if entry.constant and entry.role is Role.LOCATION:  # beyond these, u is at its two limits
            return Link("sinh", stretch=entry.unit), np.array([-10.0, 3.5])
        return link, ends

    def _index(self, key: str, coefficients: Array) -> Array:
        """An entry's index on the average row."""
        entry, part = self.table[key], coefficients[:, self.table.slices[key]]
        return part[:, 0] if entry.constant else part @ entry.mean_basis + entry.mean_offset

    def _shape(self, key: str, coefficients: Array) -> Array:
        entry, index = self.table[key], self._index(key, coefficients)
        assert entry.parameter is not None
        if entry.role is Role.LOCATION:
            return index / np.exp(self._index(f"sigma_{entry.owner}", coefficients))
        return np.clip(entry.link.value(index), *entry.parameter.limits)

    def _log_multiplier(self, coefficients: Array) -> Numbers:
        total = self._index(SCALING, coefficients) if SCALING in self.slices else 0.0
        if self.time_path is None:
            return total
        return total + self.time_path.log_factor(self._index(TIME, coefficients))[0]

    def _inefficiency(
        self, part: OneSided, coefficients: Array, ratio: Array | None = None
    ) -> Array:
        """Its centre and spread at scale 1. `ratio` stands in for location over scale."""
        shapes = [
            ratio if key == part.location and ratio is not None else self._shape(key, coefficients)
            for key in part.shapes
        ]
        return centre_and_spread(part.family, *shapes)

    def _log_spread(self, error: ErrorTerm, coefficients: Array) -> Numbers:
        """An error without shapes has its scale for its spread."""
        if not error.shapes:
            return 0.0
        return log_spread(error.marginal, *(self._shape(k, coefficients) for k in error.shapes))

    def straighten(self, points: Array, direction: int) -> Array:
        slices, result = self.table.slices, points.copy()
        for error in self.distribution.errors:
            if error.shapes and error.scale in self.intercepts:
                result[:, slices[error.scale].start] -= direction * self._log_spread(error, points)
        for part in self.one_sided:
            lift = (
                direction
                * self.distribution.sign
                * self._straighten(part, points, result, direction)
            )
            result[:, slices["e"]] += lift[:, None] * self._constant
        for entry in self.table.entries:
            # Where an intercept less a log ratio is held, the intercept follows that ratio.
            if entry.less_log_ratio and entry.names[0] in self.fixed:
                coefficients = (result if direction > 0 else points)[:, slices["e"]]
                logs = self.table.log_ratios(self.table["e"].report(coefficients))
                place = slices[entry.key].start
                result[:, place] += direction * logs[:, place] / entry.unit
        return result

    def _straighten(self, part: OneSided, points: Array, result: Array, direction: int) -> Array:
        """Set one inefficiency's columns of `result`, and return its mean."""
        slices, location = self.table.slices, part.location
        coefficients = result if direction > 0 else points
        # A location that is held counts as 0 in the spread.
        ratio = np.zeros(len(points))
        if location in self.intercepts and location is not None:
            own = points[:, slices[location].start]
            ratio = np.sinh(own) if direction > 0 else self._shape(location, points)
        centre, spread = self._inefficiency(part, points, ratio)
        multiplier = self._log_multiplier(points) if part.owner == "u" else 0.0
        if part.scale in self.intercepts:
            result[:, slices[part.scale].start] -= direction * (np.log(spread) + multiplier)
        scale = np.exp(self._index(part.scale, coefficients))
        if location in self.intercepts and location is not None:
            columns, offset = slices[location], self.table[location].mean_offset
            result[:, columns] *= (scale * np.hypot(1, ratio))[:, None] ** direction
            result[:, columns.start] = (
                scale * ratio - offset if direction > 0 else np.arcsinh(ratio)
            )
        elif location is not None:
            centre = self._inefficiency(part, coefficients)[0]
        return centre * scale * np.exp(multiplier)

    def unbend(self, points: Array, direction: int) -> Array:
        """The data fix the variance of e far better than its split, unless a firm's u lasts."""
        if len(self.of_firms) == 2:
            points = self._polar(points, direction, self.of_firms[0], self.of_firms[1], 0.0)
        if self.lasts:
            return points
        noise, correlation = self.distribution.noise, np.zeros(len(points))
        keys = [key for key in noise.dependence if key in self.intercepts]
        if len(keys) == len(noise.dependence) == 1 and not noise.copula.folded:
            indices, taus = taus_of(noise.copula, self.table[keys[0]].link)
            tau = np.interp(points[:, self.intercepts[keys[0]]], indices, taus)
            correlation = self.distribution.sign * np.sin(np.pi / 2 * tau)
        return self._polar(points, direction, "sigma_u", "sigma_v", correlation)

    def _polar(
        self, points: Array, direction: int, one: str, other: str, correlation: Numbers
    ) -> Array:
        """Two errors' log spreads as the logs of their ratio and of their difference's spread."""
        if one not in self.intercepts or other not in self.intercepts:
            return points
        i, j, result = self.intercepts[one], self.intercepts[other], points.copy()
        log_ratio = points[:, i] - points[:, j] * (direction > 0)
        ratio = np.exp(log_ratio)
        result[:, j] += direction * np.log1p(ratio * (ratio - 2 * correlation)) / 2
        result[:, i] = log_ratio + result[:, j] * (direction < 0)
        return result

    def spreads(self, x: Array) -> tuple[float, float]:
        """The spreads of u and v on the average row."""
        if "sigma_u" in self.intercepts and "sigma_v" in self.intercepts:
            return np.exp(x[self.intercepts["sigma_u"]]), np.exp(x[self.intercepts["sigma_v"]])
        point = self.coefficients(x)[None]
        log_u = self._index("sigma_u", point) + self._log_multiplier(point)
        log_v = self._index("sigma_v", point) + self._log_spread(self.distribution.noise, point)
        spread = self._inefficiency(self.one_sided[0], point)[1, 0]
        return float(np.exp(log_u[0]) * spread), float(np.exp(log_v[0]))

    def with_spreads(self, x: Array, ratio: float, tau: float = 0.0, total: float = 1.0) -> Array:
        """`x` with the spreads of u and v in this ratio, and at this tau that of e at `total`."""
        folded, sign = self.distribution.noise.copula.folded, self.distribution.sign
        correlation = 0 if folded else sign * np.sin(np.pi / 2 * tau)
        noise = total / np.sqrt(1 + ratio * ratio - 2 * correlation * ratio)
        return self.with_values(x, {"sigma_u": ratio * noise, "sigma_v": noise})

    def with_tau(self, x: Array, taus: Numbers) -> Array:
        """`x` with each copula near a Kendall's tau: one for all, or one each."""
        errors = [each for each in self.distribution.errors if each.dependent]
        targets: dict[str, float] = {}
        for error, tau in zip(errors, np.broadcast_to(taus, len(errors)), strict=True):
            targets |= zip(error.dependence, error.copula.with_tau(tau), strict=True)
        return self.with_values(x, targets)
