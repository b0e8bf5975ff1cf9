"""The coordinates of the search: the free coefficients, rearranged to straighten the ridges.

In place of the intercept stands the mean of y, and in place of each scale the log of its error's
spread. A shape can then run to its limit while the other coordinates stay where they are.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import block_diag

from frontierfit.distributions.convolution import Rule
from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.families.marginal import Marginal
from frontierfit.models.blocks import SCALING, TIME, LinearPredictor
from frontierfit.models.model import Model
from frontierfit.numerics.maximise import Derivatives, Objective
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import Precision
from frontierfit.numerics.special import LOG_SQRT_2PI
from frontierfit.parameters import Array

#: Where the search stops, as shares of the standard deviation of least squares' residuals.
LEAST_U, LEAST_V, LARGEST_SPREAD = 1e-8, 1e-4, 300.0
_STEP = 1e-5
#: Within this distance the integrands are alike, and their grids are used again.
_NEARBY = 0.6
_HERMITE = Probability.from_score(np.sqrt(3) * np.array([-1.0, 0.0, 1.0]))
_CENTRE_AND_SPREAD = np.array([[1 / 6, 4 / 6, 1 / 6], [-1 / np.sqrt(12), 0, 1 / np.sqrt(12)]])


def centre_and_spread(family: Marginal, *shapes: Array) -> Array:
    """Close to the mean and standard deviation, but smooth and finite for any distribution."""
    return (
        _CENTRE_AND_SPREAD
        @ np.atleast_2d(family.quantile(_HERMITE, *(each[:, None] for each in shapes))).T
    )


_without_shapes = lru_cache(maxsize=32)(centre_and_spread)


class SearchSpace:
    """A map from search coordinates to a model's coefficients, with `fixed` parameters held."""

    def __init__(self, model: Model, fixed: Mapping[str, float]) -> None:
        self.model, self.distribution = model, model.distribution
        self.fixed = {name: value for name, value in fixed.items() if name in model.names}
        self.names = [name for name in model.names if name not in self.fixed]
        self._base, self._directions = np.zeros(len(model.names)), {}
        #: Each block's coordinates, and for a block whose intercept is free, that coordinate.
        self.slices: dict[str, slice] = {}
        self.levels: dict[str, int] = {}
        start = 0
        for key, block in model.blocks.items():
            free = [name not in self.fixed for name in block.names]
            self.slices[key] = slice(start, start + sum(free))
            if block.has_intercept and free[0]:
                self.levels[key] = start
            start += sum(free)
            self._directions[key] = (
                np.eye(len(free)) if all(free) else self._restrict(block, np.array(free))
            )
        self._linear = block_diag(*self._directions.values()) if self.fixed else None
        directions = self._directions["e"]
        self._lift = (
            self.distribution.sign * directions @ (model.blocks["e"].mean_basis @ directions)
        )
        #: The shape of u that is in the units of y, if it has one.
        self.location = next(
            (key for key, each in self.distribution.shapes.items() if each.in_units), None
        )
        if self.location and any(name in self.fixed for name in model.blocks[self.location].names):
            self.levels.pop(self.location, None)
        self.lower, self.upper = np.full(start, -np.inf), np.full(start, np.inf)
        for key, place in self.levels.items():
            self.lower[place], self.upper[place] = self._bounds(model.blocks[key])

    def _restrict(self, block: LinearPredictor, free: Array) -> Array:
        """Orthonormal directions that leave a block's fixed parameters alone."""
        values, part = (
            np.array([self.fixed.get(name, 0.0) for name in block.names]),
            self.model.slices[block.key],
        )
        if block.plain:
            self._base[part] = block.coefficients(values)
            return np.empty((1, 0))
        columns = block.inverse_transform
        directions, triangle = np.linalg.qr(columns[:, free])
        point = columns[:, ~free] @ (values - block.origin)[~free]
        self._base[part] = point - directions @ (point @ directions)
        return directions * np.sign(np.diag(triangle))

    def freedom(self, key: str) -> tuple[Array, Array]:
        """The directions in which a block's coefficients may move, and the point they move from."""
        return self._directions[key], self._base[self.model.slices[key]]

    def _bounds(self, block: LinearPredictor) -> Array:
        if block.parameter is None:
            return -np.inf, np.inf
        if self._is_scale(block.key):
            return np.log([LEAST_U if block.key == "sigma_u" else LEAST_V, LARGEST_SPREAD])
        limits = np.array(block.parameter.limits, dtype=float)
        if block.parameter.in_units:
            # A location that varies by row, or has no intercept to merge with, stays identified.
            identified = (
                block.varies
                or self.mask(SCALING, TIME).any()
                or not self.model.blocks["e"].has_intercept
            )
            return np.arcsinh(limits * [1, 30 if identified else 1])
        # Determinants cannot reach an attainable bound, but come as near as matters.
        return (
            np.nan_to_num(block.link.index(limits), posinf=12.0, neginf=-12.0) - block.mean_offset
        )

    def _is_scale(self, key: str) -> bool:
        return key == "sigma_u" or any(
            key == error_term.scale for error_term in self.distribution.error_terms
        )

    def _level(self, key: str, coefficients: Array) -> Array:
        """A block's index at the mean of its covariates."""
        block = self.model.blocks[key]
        part = coefficients[:, self.model.slices[key]]
        return part[:, 0] if block.plain else part @ block.mean_basis + block.mean_offset

    def _shape(self, key: str, coefficients: Array) -> Array:
        block = self.model.blocks[key]
        assert block.parameter is not None
        if block.parameter.in_units:
            return self._level(key, coefficients) / np.exp(self._level("sigma_u", coefficients))
        return np.clip(block.link.value(self._level(key, coefficients)), *block.parameter.limits)

    def _log_multiplier(self, coefficients: Array) -> Array:
        total = self._level(SCALING, coefficients) if SCALING in self.slices else 0.0
        effect = self.model.time_effect
        return total + effect.log_factor(self._level(TIME, coefficients))[0] if effect else total

    def _inefficiency(self, coefficients: Array, ratio: Array = None) -> Array:
        """The centre and spread of u at scale 1. `ratio` stands in for location over scale."""
        if not self.distribution.shapes:
            return _without_shapes(self.distribution.inefficiency)
        shapes = [
            ratio if key == self.location and ratio is not None else self._shape(key, coefficients)
            for key in self.distribution.shapes
        ]
        return centre_and_spread(self.distribution.inefficiency, *shapes)

    def _log_spread(self, error_term: ErrorTerm, coefficients: Array) -> Array:
        """From the height of the density at 0, and equal to the standard deviation for a normal."""
        if not error_term.shapes:
            return 0.0
        shapes = (self._shape(key, coefficients) for key in error_term.shapes)
        return -error_term.marginal.logpdf(np.zeros(len(coefficients)), *shapes) - LOG_SQRT_2PI

    def _bend(self, points: Array, direction: int) -> Array:
        """Turn rows of straightened coordinates into coefficients (1), or the reverse (-1)."""
        slices, location, bent = self.model.slices, self.location, points.copy()
        coefficients = bent if direction > 0 else points
        for error_term in self.distribution.error_terms:
            if error_term.shapes and error_term.scale in self.levels:
                bent[:, slices[error_term.scale].start] -= direction * self._log_spread(
                    error_term, points
                )
        ratio: Array = None
        if location in self.levels:
            ratio = (
                np.sinh(points[:, slices[location].start])
                if direction > 0
                else self._shape(location, points)
            )
        elif location:
            ratio = np.zeros(len(points))
        centre, spread = self._inefficiency(points, ratio)
        multiplier = self._log_multiplier(points)
        if "sigma_u" in self.levels:
            bent[:, slices["sigma_u"].start] -= direction * (np.log(spread) + multiplier)
        log_scale = self._level("sigma_u", coefficients)
        if location in self.levels:
            assert location is not None
            part, scale, offset = (
                slices[location],
                np.exp(log_scale),
                self.model.blocks[location].mean_offset,
            )
            bent[:, part] *= (scale * np.hypot(1, ratio))[:, None] ** direction
            bent[:, part.start] = scale * ratio - offset if direction > 0 else np.arcsinh(ratio)
        elif location:
            centre = self._inefficiency(coefficients)[0]
        bent[:, slices["e"]] += (direction * centre * np.exp(log_scale + multiplier))[
            :, None
        ] * self._lift
        for place in self.model.mean_places.values():
            if self.model.names[place] in self.fixed:
                frontier = self.model.blocks["e"]
                shift = self.model.price_shift(
                    frontier.origin + coefficients[:, slices["e"]] @ frontier.report_slope(None).T
                )
                key = next(key for key, part in slices.items() if part.start == place)
                bent[:, place] += direction * shift[:, place] / self.model.blocks[key].unit
        return bent

    def _coefficients(self, points: Array) -> Array:
        return self._bend(
            points if self._linear is None else points @ self._linear.T + self._base, 1
        )

    def coefficients(self, x: Array) -> Array:
        return self._coefficients(x[None])[0]

    def locate(self, coefficients: Array) -> Array:
        """The coordinates of these coefficients, or of the nearest that `fixed` allows."""
        point = self._bend(coefficients[None], -1)[0]
        return np.clip(
            point if self._linear is None else point @ self._linear, self.lower, self.upper
        )

    @cached_property
    def _stencil(self) -> Array:
        steps = _STEP * np.eye(len(self.names))
        return np.vstack([np.zeros(len(steps)), steps, -steps])

    def linearise(self, x: Array) -> tuple[Array, Array]:
        """The coefficients, and their derivatives as (coordinates, coefficients)."""
        values = self._coefficients(x + self._stencil)
        return values[0], (values[1 : len(x) + 1] - values[len(x) + 1 :]) / (2 * _STEP)

    def objective(self, rule: Rule, model: Model | None = None) -> Objective:
        """The log-likelihood in these coordinates, of the chart's model or of some of its rows."""
        model, last = model or self.model, None

        def slope(x: Array, curvature: bool) -> Derivatives:
            nonlocal rule, last
            if isinstance(rule, Precision) and (
                last is None or np.abs(x - last).max(initial=0) > _NEARBY
            ):
                rule, last = rule.remembering(), x
            coefficients, jacobian = self.linearise(x)
            if not np.isfinite(jacobian.sum()):
                return Derivatives(-np.inf, np.zeros(len(x)))
            found = model.slope(coefficients, rule, curvature)
            matrix = None if found.curvature is None else jacobian @ found.curvature @ jacobian.T
            return Derivatives(found.value, jacobian @ found.gradient, matrix, found.exact)

        return slope

    def place(self, x: Array, **targets: float) -> Array:
        """`x` with these blocks set, where free: a scale to a spread, any other to a value."""
        x = x.copy()
        for key, target in targets.items():
            block = self.model.blocks[key]
            if self._is_scale(key):
                index = np.log(target)
            elif block.parameter and block.parameter.in_units:
                index = np.arcsinh(target)
            else:
                index = np.clip(
                    block.link.index(target),
                    -8 if block.varies else -np.inf,
                    8 if block.varies else np.inf,
                )
            if key in self.levels:
                x[self.levels[key]] = index - (0 if key == self.location else block.mean_offset)
            else:
                x[self.slices[key]] = (
                    (index - block.mean_offset) * block.mean_basis @ self._directions[key]
                )
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def spreads(self, x: Array) -> tuple[float, float]:
        """The spreads of u and v at the mean covariates."""
        if "sigma_u" in self.levels and "sigma_v" in self.levels:
            return tuple(np.exp(x[[self.levels["sigma_u"], self.levels["sigma_v"]]]))
        point = self._coefficients(x[None])
        log_u = (
            self._level("sigma_u", point)
            + self._log_multiplier(point)
            + np.log(self._inefficiency(point)[1])
        )
        log_v = self._level("sigma_v", point) + self._log_spread(self.distribution.noise, point)
        return float(np.exp(log_u[0])), float(np.exp(log_v[0]))

    def mask(self, *keys: str) -> Array:
        """Which coordinates belong to these blocks."""
        mask = np.zeros(len(self.names), dtype=bool)
        for key in keys:
            mask[self.slices.get(key, slice(0))] = True
        return mask
