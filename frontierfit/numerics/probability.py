"""Probabilities that keep both tails."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from frontierfit.numerics.special import TINY, log1mexp, normal_logpdf
from frontierfit.parameters import Array, Numbers


class Probability:
    """An array of probabilities p in which 1 - p is as precise as p.

    Build one with a `from_` method. Read `lower` (p), `upper` (1 - p), their logs `log_lower`
    and `log_upper`, or the normal `score`. Each is computed when it is first read.

    Examples
    --------
    >>> p = Probability.from_score(10.0)
    >>> print(p.lower, f"{p.upper:.2e}")
    1.0 7.62e-24
    """

    @staticmethod
    def from_tails(lower: Array, upper: Array | None = None) -> "Probability":
        lower = np.asarray(lower, dtype=float)
        return Probability()._with(lower=lower, upper=1 - lower if upper is None else upper)

    @staticmethod
    def from_logs(log_lower: Array, log_upper: Array) -> "Probability":
        return _Logs()._with(log_lower=log_lower, log_upper=log_upper)

    @staticmethod
    def from_log_lower(log_lower: Array) -> "Probability":
        return _LogLower()._with(log_lower=log_lower)

    @staticmethod
    def from_log_upper(log_upper: Array) -> "Probability":
        return Probability.from_log_lower(log_upper).flipped()

    @staticmethod
    def from_score(score: Numbers) -> "Probability":
        return _Score()._with(score=score)

    @staticmethod
    def from_nearer_tail(tail: Array, is_lower: Array) -> "Probability":
        rest = 1 - tail
        return Probability.from_tails(
            np.where(is_lower, tail, rest), np.where(is_lower, rest, tail)
        )

    @staticmethod
    def from_nearer_log(log_tail: Array, is_lower: Array) -> "Probability":
        rest = np.log1p(-np.exp(log_tail))
        return Probability.from_logs(
            np.where(is_lower, log_tail, rest), np.where(is_lower, rest, log_tail)
        )

    def flipped(self) -> "Probability":
        """1 - p."""
        return _View(self, ..., flip=True)

    def __getitem__(self, index: Any) -> "Probability":
        return _View(self, index, flip=False)

    def score_change(self, near: "Probability") -> Array:
        """`near.score - score`, for a small change."""
        if type(self) is not Probability or type(near) is not Probability:
            return near.score - self.score
        change = np.where(self.score < 0, near.lower - self.lower, self.upper - near.upper)
        return change * self._score_slope

    @cached_property
    def _score_slope(self) -> Array:
        return np.exp(-normal_logpdf(self.score))

    def _with(self, **known: Numbers) -> "Probability":
        self.__dict__.update(known)
        return self

    @cached_property
    def lower(self) -> Array:
        return np.exp(self.log_lower)

    @cached_property
    def upper(self) -> Array:
        return np.exp(self.log_upper)

    @cached_property
    def log_lower(self) -> Array:
        return _log(self.lower, self.upper)

    @cached_property
    def log_upper(self) -> Array:
        return _log(self.upper, self.lower)

    @cached_property
    def score(self) -> Array:
        nearer = np.maximum(np.minimum(self.lower, self.upper), TINY)
        return np.copysign(special.ndtri(nearer), self.lower - self.upper)


def _log(tail: Array, other: Array) -> Array:
    return np.where(tail < 0.5, np.log(np.maximum(tail, TINY)), np.log1p(-other))


class _Logs(Probability):
    @cached_property
    def score(self) -> Array:
        nearer = np.maximum(np.minimum(self.log_lower, self.log_upper), -1e100)
        return np.copysign(special.ndtri_exp(nearer), self.log_lower - self.log_upper)


class _LogLower(Probability):
    @cached_property
    def upper(self) -> Array:
        return -np.expm1(self.log_lower)

    @cached_property
    def log_upper(self) -> Array:
        return log1mexp(self.log_lower)

    @cached_property
    def score(self) -> Array:
        return special.ndtri_exp(np.clip(self.log_lower, -1e100, -TINY))


class _Score(Probability):
    @cached_property
    def _tails(self) -> Probability:
        return Probability.from_nearer_tail(special.ndtr(-np.abs(self.score)), self.score < 0)

    @cached_property
    def lower(self) -> Array:
        return self._tails.lower

    @cached_property
    def upper(self) -> Array:
        return self._tails.upper

    @cached_property
    def log_lower(self) -> Array:
        return special.log_ndtr(self.score)

    @cached_property
    def log_upper(self) -> Array:
        return special.log_ndtr(-self.score)


def _viewed(name: str, mirror: str) -> Any:
    return cached_property(lambda view: view.read(mirror if view.flip else name))


class _View(Probability):
    """Part of another probability, or its complement, sharing what that one has computed."""

    def __init__(self, parent: Probability, index: Any, flip: bool) -> None:
        self.parent, self.index, self.flip = parent, index, flip

    def read(self, name: str) -> Array:
        return np.asarray(getattr(self.parent, name))[self.index]

    lower = _viewed("lower", "upper")
    upper = _viewed("upper", "lower")
    log_lower = _viewed("log_lower", "log_upper")
    log_upper = _viewed("log_upper", "log_lower")

    @cached_property
    def score(self) -> Array:
        return -self.read("score") if self.flip else self.read("score")
