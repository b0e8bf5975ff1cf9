"""Adaptive multiple importance sampling (Cornuet et al. 2012) from mixtures of Student's t."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from frontierfit.parameters import Array

#: The effective points that each component of a fitted mixture needs, for each dimension.
_POINTS_PER_DIMENSION, _MOST_COMPONENTS = 3, 7
#: The share of the points that come from the wide proposal, and the same at first.
_WIDE, _FIRST_WIDE = 0.2, 0.7
#: The points that are drawn at most, for each that is allowed.
_MOST_TRIES = 200


@dataclass(frozen=True)
class Proposal:
    """Components with these shares, centres and Cholesky factors of their scale matrices."""

    shares: Array
    centres: Array
    roots: Array

    @property
    def df(self) -> int:
        """In many dimensions heavy tails would waste most of the points."""
        return 2 + self.centres.shape[1]

    @cached_property
    def inverse_roots(self) -> Array:
        return np.linalg.inv(self.roots)

    @cached_property
    def log_volumes(self) -> Array:
        return np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)

    def log_terms(self, points: Array) -> Array:
        """(components, points), up to a constant that depends only on the dimension."""
        z = (points - self.centres[:, None]) @ self.inverse_roots.transpose(0, 2, 1)
        kernel = -(self.df + points.shape[1]) / 2 * np.log1p((z * z).sum(axis=2) / self.df)
        return kernel + (np.log(self.shares) - self.log_volumes)[:, None]

    def draw(self, count: int, generator: np.random.Generator) -> Array:
        which = resample(self.shares, count, generator)
        z = generator.standard_normal((count, self.centres.shape[1]))
        z /= np.sqrt(generator.chisquare(self.df, (count, 1)) / self.df)
        return self.centres[which] + np.einsum("nij,nj->ni", self.roots[which], z)

    def mixed(self, other: "Proposal | None", share: float) -> "Proposal":
        """With this share given to another, if there is one."""
        if other is None:
            return self
        shares = np.r_[(1 - share) * self.shares, share * other.shares]
        return Proposal(
            shares,
            np.vstack([self.centres, other.centres]),
            np.concatenate([self.roots, other.roots]),
        )

    def refitted(self, points: Array, weights: Array) -> "Proposal":
        """By EM, shrunk towards this mixture. New components start where it was too thin."""
        size, effective = points.shape[1], effective_size(weights)
        room = min(effective // (_POINTS_PER_DIMENSION * size) + 1, _MOST_COMPONENTS) - len(
            self.shares
        )
        terms = self.log_terms(points)
        new = np.argsort(special.logsumexp(terms, axis=0) - np.log(weights))[
            : int(np.clip(room, 0, 2))
        ]
        shares = np.r_[self.shares, np.full(len(new), 0.15)]
        found = before = Proposal(
            shares / shares.sum(),
            np.vstack([self.centres, points[new]]),
            np.concatenate([self.roots, self.roots[terms[:, new].argmax(axis=0)]]),
        )
        for _ in range(8):
            own = special.softmax(found.log_terms(points), axis=0) * weights * effective
            counts = own.sum(axis=1)[:, None]
            centres = (own @ points + before.centres) / (counts + 1)
            gaps = points - centres[:, None]
            scatter = (gaps * own[..., None]).transpose(0, 2, 1) @ gaps
            scatter += size * before.roots @ before.roots.transpose(0, 2, 1)
            roots = np.linalg.cholesky(scatter / (counts[..., None] + size))
            found = Proposal((counts[:, 0] + 1) / (counts + 1).sum(), centres, roots)
        return found


def effective_size(weights: Array) -> float:
    """Of weights that sum to 1."""
    return float(1 / (weights @ weights))


def resample(weights: Array, count: int, generator: np.random.Generator) -> Array:
    """Systematic resampling, in random order."""
    places = np.searchsorted(np.cumsum(weights), (np.arange(count) + generator.random()) / count)
    return generator.permutation(np.minimum(places, len(weights) - 1))


class ImportanceSample:
    """Points from a run of proposals, each weighted as if it came from their mixture.

    A share of the points always comes from `wide`, in case the adaptation has missed a region.
    `allows` rules rows of points out before their density is worked out. `admits` rules one out
    too, but is costly, so it is asked only of those whose weight counts.
    """

    def __init__(
        self,
        log_density: Callable[[Array], Array],
        allows: Callable[[Array], Array],
        admits: Callable[[Array], bool],
        proposal: Proposal,
        wide: Proposal | None,
        generator: np.random.Generator,
    ) -> None:
        self.log_density, self.allows, self.admits = log_density, allows, admits
        self.proposal, self.wide, self.generator = proposal, wide, generator
        self.points, self.logs = np.empty((0, proposal.centres.shape[1])), np.empty(0)
        self.weights, self._asked = np.empty(0), np.empty(0, dtype=bool)
        #: What each of the last proposal's own points was worth. Older weights flatter a proposal,
        #: since it was fitted to them.
        self.efficiency = 0.0
        self._used: list[tuple[int, Proposal]] = []

    def extend(self, count: int) -> None:
        proposal = self.proposal.mixed(self.wide, _WIDE if self._used else _FIRST_WIDE)
        new, drawn = self.points[:0], 0
        while len(new) < count and drawn < _MOST_TRIES * count:
            lacking = int((count - len(new)) * (drawn + 1) / (len(new) + 1))
            points = proposal.draw(min(lacking, 20 * count), self.generator)
            new, drawn = np.vstack([new, points[self.allows(points)]]), drawn + len(points)
        if not (count := len(new)):
            return
        self.points, self.logs = (
            np.vstack([self.points, new]),
            np.r_[self.logs, self.log_density(new)],
        )
        self._asked = np.r_[self._asked, np.zeros(count, dtype=bool)]
        self._used.append((drawn, proposal))
        terms = [np.log(n) + each.log_terms(self.points) for n, each in self._used]
        proposed = special.logsumexp(np.vstack(terms), axis=0)
        while True:
            self.weights = np.nan_to_num(special.softmax(self.logs - proposed))
            self.weights[self.weights < 0.02 / len(self.weights)] = 0
            if not len(places := np.flatnonzero((self.weights > 0) & ~self._asked)):
                break
            self._asked[places] = True
            self.logs[[i for i in places if not self.admits(self.points[i])]] = -np.inf
        self.weights /= self.weights.sum()
        own = self.logs[-count:] - special.logsumexp(proposal.log_terms(new), axis=0)
        self.efficiency = np.nan_to_num(effective_size(special.softmax(own)) / count)

    @property
    def effective_size(self) -> float:
        return effective_size(self.weights) if self.weights.sum() > 0 else 0.0

    def adapt(self) -> None:
        """The largest weights are levelled, so that the fit rests on enough points."""
        weights = self.weights[used := self.weights > 0]
        if len(weights):
            rank = min(2 * self.points.shape[1], len(weights))
            weights = np.minimum(weights, np.sort(weights)[-rank])
            self.proposal = self.proposal.refitted(self.points[used], weights / weights.sum())
