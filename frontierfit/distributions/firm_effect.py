"""What a firm adds to all its rows: d = a - s p, with an effect a and persistent inefficiency p.

a is normal if it is random, and has a flat density if it is fixed. Either part may be absent. The
integral over d is one over a probability, and a `Placement` turns that probability into d.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.joint import ErrorDistribution, OneSided
from frontierfit.distributions.shifted import ShiftedDensity
from frontierfit.families import family
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import Batch, Precision
from frontierfit.numerics.special import normal_logpdf
from frontierfit.parameters import Array

RANDOM, FIXED = "random", "fixed"
#: A part this much narrower than what a firm's rows can resolve changes no likelihood.
_NEGLIGIBLE = 1e-5
_STEP = 2e-7


@dataclass(frozen=True)
class FirmEffect:
    """`kind` is that of a: `RANDOM`, `FIXED` or None."""

    kind: str | None
    persistent: OneSided | None = None
    cost: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.cost else 1

    @cached_property
    def names(self) -> list[str]:
        """Of its parameters, in the order of the results."""
        part = self.persistent
        return ([part.scale, *part.shapes] if part else []) + ["sigma_a"] * (self.kind == RANDOM)

    @cached_property
    def composed(self) -> ErrorDistribution:
        """With both parts, d is a composed error whose noise is a."""
        assert self.persistent is not None
        noise = ErrorTerm(family("noise", "normal"))
        return ErrorDistribution(self.persistent.family, (noise,), self.cost)

    @cached_property
    def renamed(self) -> dict[str, str]:
        """Each parameter's name in `composed`."""
        shapes = self.persistent.shapes if self.persistent else {}
        return {"sigma_p": "sigma_u", "sigma_a": "sigma_v"} | {k: v.name for k, v in shapes.items()}

    def as_composed(self, values: Mapping[str, Any], d: Array) -> Rows:
        return Rows({"e": d} | {self.renamed[name]: values[name] for name in self.names})

    def placement(
        self, values: Mapping[str, Any], mean: Array, error: Array, precision: Precision
    ) -> "Placement":
        """`values` are by firm. A firm's rows alone put d near `mean`, give or take `error`."""
        part, negligible = self.persistent, _NEGLIGIBLE * np.min(error)
        sigma_a = np.inf if self.kind == FIXED else np.max(values.get("sigma_a", 0.0))
        size = np.max(part.centre_and_spread(values).sum(axis=0)) if part else 0.0
        kind: type[Placement] = _Normal
        if min(size, sigma_a) > negligible:
            kind = _Composed
        elif size > sigma_a:
            kind = _Persistent
        return kind(self, values, mean, error, precision)

    def draw(self, values: Mapping[str, Any], firms: int, generator: np.random.Generator) -> Array:
        a, score = generator.standard_normal((2, firms))
        part, d = self.persistent, values.get("sigma_a", 0.0) * a
        return d - self.sign * part.quantile(Probability.from_score(score), values) if part else d


def _of(value: Any, firms: Array) -> Any:
    return value[firms, None] if np.ndim(value) else value


class Placement:
    """Where each firm's nodes lie. Given its rows, d is roughly normal about `centre`."""

    #: The normal scores between which each firm has its mass, if those are not the usual ones.
    peaks: Array | None = None

    def __init__(
        self,
        effect: FirmEffect,
        values: Mapping[str, Any],
        mean: Array,
        error: Array,
        precision: Precision,
    ) -> None:
        self.effect, self.values, self.mean, self.error = effect, values, mean, error
        self.precision = precision
        self.sigma_a = np.inf if effect.kind == FIXED else values.get("sigma_a", 0.0)
        centre, spread = (
            effect.persistent.centre_and_spread(values) if effect.persistent else (0, 0)
        )
        trust = 1 / (1 + error**2 / (self.sigma_a**2 + spread**2))
        self.centre = trust * mean - (1 - trust) * effect.sign * centre
        self.width = error * np.sqrt(trust)

    def locate(self, firms: Array, a: Probability) -> tuple[Array, Array]:
        """d at these nodes, and its density there over that of the nodes."""
        raise NotImplementedError

    def weigh(self, firms: Array, a: Probability) -> tuple[Array, Array, Any]:
        """`locate` with d's own density, and whatever `changes` needs of that."""
        return *self.locate(firms, a), None

    def changes(self, batch: Batch[Any], pull: Array) -> dict[str, Array]:
        """By node, terms whose posterior means are derivatives of the log integral.

        `pull` is the derivative in d of the rows' log density. Those in scales are in their logs.
        """
        raise NotImplementedError

    def score_at(self, firms: Array, d: Array) -> Array:
        """Roughly, the inverse of `locate`."""
        return (d - self.centre[firms, None]) / self.width[firms, None]

    def inefficiency(self, d: Array) -> Array | None:
        """p, where d determines it."""
        return 0 * d


class _Normal(Placement):
    """d = a. Its nodes are even."""

    def locate(self, firms: Array, a: Probability) -> tuple[Array, Array]:
        width, sigma = self.width[firms, None], _of(self.sigma_a, firms)
        d = self.centre[firms, None] + width * a.score
        prior = 0.0 if self.effect.kind == FIXED else normal_logpdf(d / sigma) - np.log(sigma)
        return d, prior + np.log(width) - normal_logpdf(a.score)

    def changes(self, batch: Batch[Any], pull: Array) -> dict[str, Array]:
        # By parts this is the mean of (d / sigma_a)² - 1, but keeps its digits as sigma_a vanishes.
        return {"sigma_a": pull * batch.values.d} if self.effect.kind == RANDOM else {}


class _Persistent(Placement):
    """d = -s p. The nodes are p's quantiles, which crowd at the ends of its range."""

    @cached_property
    def part(self) -> OneSided:
        assert self.effect.persistent is not None
        return self.effect.persistent

    def _values(self, firms: Array) -> dict[str, Any]:
        return {name: _of(value, firms) for name, value in self.values.items()}

    @cached_property
    def peaks(self) -> Array:  # type: ignore[override]
        reach = (np.sqrt(2 * self.precision.depth) + 1) * self.error[:, None] * [-1, 1]
        return np.sort(self.score_at(np.arange(len(reach)), self.mean[:, None] + reach))

    def score_at(self, firms: Array, d: Array) -> Array:
        values, family = self._values(firms), self.part.family
        t = np.clip(-self.effect.sign * d / values[self.part.scale], *family.support)
        score = family.tails(t, *(values[name] for name in self.part.shapes)).score
        return np.clip(np.nan_to_num(score), -30, 1e4)

    def locate(self, firms: Array, a: Probability) -> tuple[Array, Array]:
        p = self.part.quantile(a, self._values(firms)) + np.zeros((len(firms), 1))
        return -self.effect.sign * p, 0 * p

    def changes(self, batch: Batch[Any], pull: Array) -> dict[str, Array]:
        d, values = batch.values.d, self._values(batch.which)
        found = {self.part.scale: pull * d}
        for name, parameter in self.part.shapes.items():
            step = parameter.step(values[name], _STEP)
            moved = self.part.quantile(batch.nodes, values | {name: values[name] + step})
            found[name] = pull * (-self.effect.sign * moved - d) / step
        return found

    def inefficiency(self, d: Array) -> Array:
        return -self.effect.sign * d


class _Composed(Placement):
    """d = a - s p, whose density has a step of width sigma_a at 0.

    With x the node's score plus a shift, -s d = wide ∫Φ(x) dx + narrow (x - bend). The nodes are
    thus even on each side of the step, and closer at it.
    """

    @cached_property
    def _map(self) -> Array:
        narrow = np.minimum(
            self.sigma_a * self.error / np.hypot(self.sigma_a, self.error), self.width
        )
        inside, beyond = (-self.effect.sign * each for each in (self.centre, self.mean))
        shift = np.where(beyond > 0, inside / self.width, beyond * narrow / self.error**2)
        bend = special.ndtri(np.minimum(narrow / self.width, 0.5))
        return np.array([self.width - narrow, narrow, shift, bend])

    @cached_property
    def _density(self) -> ShiftedDensity:
        rows = self.effect.as_composed(self.values, self.centre)
        return ShiftedDensity(self.effect.composed, rows, self.width, self.precision, True)

    def locate(self, firms: Array, a: Probability) -> tuple[Array, Array]:
        wide, narrow, shift, bend = self._map[:, firms, None]
        x = shift + a.score
        share = special.ndtr(x)
        inside = wide * (x * share + np.exp(normal_logpdf(x))) + narrow * (x - bend)
        return -self.effect.sign * inside, np.log(wide * share + narrow) - normal_logpdf(a.score)

    def weigh(self, firms: Array, a: Probability) -> tuple[Array, Array, Any]:
        d, log = self.locate(firms, a)
        columns = self._density(firms, d)
        return d, log + columns[0], columns[2:]

    def changes(self, batch: Batch[Any], pull: Array) -> dict[str, Array]:
        return dict(zip(self.effect.names, batch.values.own, strict=True))

    def inefficiency(self, d: Array) -> None:
        return None
