"""Many integrals over a probability a in (0, 1) at once, in log space.

In the normal score x of a, a smooth integrand falls off like a bell, and the trapezoid rule
converges geometrically. Each integral has its own window of x, which moves and narrows until it
holds the mass, and as many nodes as it takes for the integrand's high frequencies to vanish.
Where an integrand has kinks, (0, 1) is cut there and each piece gets a normal score of its own.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import log1mexp, normal_logpdf
from frontierfit.parameters import Array, Numbers

#: Values held at once, so that the arrays stay in the processor's cache.
CHUNK = 16_000
#: With fewer values than this, a round of NumPy calls costs more than its arithmetic.
_SMALL = 3_000
_MOST_UNCUT = 240
_MOST_ROUNDS = 24
_FARTHEST_SCORE = 1e5
_legendre = cache(np.polynomial.legendre.leggauss)


@dataclass(frozen=True)
class Precision:
    """How hard the adaptive rule works."""

    #: The largest amplitude left at 0.8 of the grid's highest frequency. The rule's error is the
    #: amplitude at 2.5 times that frequency: for a smooth integrand, this to a power of 2.5 to 6.
    ripple: float
    #: How far below its peak, in logs, the integrand is negligible.
    depth: float
    nodes: int
    most_nodes: int


#: For exploring, for the last climb, for scores row by row, and for reported likelihoods.
ROUGH = Precision(ripple=2e-2, depth=12.0, nodes=18, most_nodes=260)
FINE = Precision(ripple=2e-3, depth=19.0, nodes=26, most_nodes=600)
SHARP = Precision(ripple=1e-4, depth=23.0, nodes=36, most_nodes=1000)
EXACT = Precision(ripple=1e-7, depth=28.0, nodes=56, most_nodes=4000)


class Values(Protocol):
    """An integrand on some nodes: exp(log), times a factor that may be negative if it has one."""

    log: Array
    factor: Array | None


V = TypeVar("V", bound=Values)


@dataclass(frozen=True)
class Grid:
    """Equally spaced nodes in a window of each piece. Arrays are (integrals or 1, pieces, 1)."""

    low: Array
    high: Array
    size: int
    #: The pieces' ends, (integrals, pieces + 1, 1), or None for the whole of (0, 1).
    ends: Probability | None = None

    @property
    def spacing(self) -> Array:
        return (self.high - self.low) / (self.size - 1)

    @property
    def pieces(self) -> int:
        return 1 if self.ends is None else self.ends.score.shape[1] - 1

    def cut_at(self, scores: Array) -> "Grid":
        edge = np.full((len(scores), 1), np.inf)
        ends = np.hstack([-edge, np.sort(scores, axis=1), edge])
        return replace(self, ends=Probability.from_score(ends[..., None]))

    def narrowed_to(self, peaks: Array) -> "Grid":
        """This window, except for the integrals whose peak would fill less than half of it."""
        low, high = np.maximum(peaks[:, :1, None], self.low), peaks[:, 1:, None]
        narrow = (low < high) & (high - low < (self.high - self.low) / 2)
        if not narrow.any():
            return self
        return Grid(np.where(narrow, low, self.low), np.where(narrow, high, self.high), self.size)

    def take(self, which: Array | slice) -> "Grid":
        low, high = (x if len(x) == 1 else x[which] for x in (self.low, self.high))
        return Grid(low, high, self.size, None if self.ends is None else self.ends[which])

    def nodes(self) -> tuple[Probability, Array]:
        """The nodes and their log weights, (integrals or 1, pieces * size)."""
        x = self.low + self.spacing * np.arange(self.size)
        log_weights = normal_logpdf(x) + np.log(self.spacing)
        if self.ends is None:
            return Probability.from_score(x[:, 0]), log_weights[:, 0]
        a, log_width = self.locate(x)
        log_weights = log_weights + log_width
        flat = (len(log_weights), -1)
        nodes = Probability.from_logs(a.log_lower.reshape(flat), a.log_upper.reshape(flat))
        return nodes, log_weights.reshape(flat)

    def locate(self, x: Array) -> tuple[Probability, Numbers]:
        """The probability at the score x of each piece, and the log of the piece's width."""
        within = Probability.from_score(x)
        if self.ends is None:
            return within, 0.0
        start, end = self.ends[:, :-1], self.ends[:, 1:]
        log_width = np.where(
            end.lower < 0.5,
            end.log_lower + log1mexp(np.fmin(start.log_lower - end.log_lower, 0)),
            start.log_upper + log1mexp(np.fmin(end.log_upper - start.log_upper, 0)),
        )
        lower = np.logaddexp(start.log_lower, log_width + within.log_lower)
        upper = np.logaddexp(end.log_upper, log_width + within.log_upper)
        # The larger tail is a sum near 1, which has lost the digits that the smaller one keeps.
        return Probability.from_nearer_log(np.minimum(lower, upper), lower < upper), log_width


@dataclass
class Batch(Generic[V]):
    """Some integrals, worked out. A later batch that holds one of them again supersedes this."""

    which: Array
    nodes: Probability
    values: V
    log_integral: Array
    #: Each node's share of its integral.
    shares: Array
    grid: Grid | None = None


def weigh(which: Array, nodes: Probability, values: V, log_weights: Array) -> Batch[V]:
    """Sum an integrand over given nodes."""
    log_terms = np.fmax(values.log + log_weights, -np.inf)
    peak = np.maximum(log_terms.max(axis=1, keepdims=True), -1e300)
    terms = np.exp(log_terms - peak)
    if values.factor is not None:
        terms = terms * values.factor
    total = terms.sum(axis=1, keepdims=True)
    log_integral = (peak + np.log(np.fmax(total, 0)))[:, 0]
    return Batch(which, nodes, values, log_integral, terms / total)


class _Windows:
    """The window and the number of nodes that each integral last needed."""

    def __init__(self, count: int, pieces: int) -> None:
        self.low, self.high = np.empty((2, count, pieces, 1))
        self.sizes = np.zeros(count, dtype=int)
        self.needs_cuts = pieces > 1

    def keep(self, which: Array, grid: Grid) -> None:
        if grid.pieces == self.low.shape[1]:
            self.low[which], self.high[which], self.sizes[which] = grid.low, grid.high, grid.size

    def can_replace(self, first: Grid) -> bool:
        """Whether every integral has a window, and none has been left behind by a narrow peak."""
        if self.low.shape[1] != first.pieces or not self.sizes.all():
            return False
        return len(first.low) == 1 or bool(
            np.all((self.low < first.high) & (self.high > first.low))
        )

    def grids(self, first: Grid) -> list[tuple[Array, Grid]]:
        """The integrals in at most two groups, so that a few hard ones do not slow the rest."""
        grid = Grid(self.low.copy(), self.high.copy(), int(self.sizes.max()), first.ends)
        usual = _usual(self.sizes)
        if (grid.size - usual) * len(self.sizes) < _SMALL:
            return [(np.arange(len(self.sizes)), grid)]
        easy, hard = np.flatnonzero(self.sizes <= usual), np.flatnonzero(self.sizes > usual)
        return [(easy, replace(grid.take(easy), size=int(usual))), (hard, grid.take(hard))]


#: The grids that last served, by the number of integrals. Whoever works out a run of similar
#: integrands owns one, so that each starts from the grids of the one before.
Grids = dict[Hashable, Any]


def _usual(sizes: Array) -> float:
    """What nine in ten need."""
    rank = int(0.9 * len(sizes))
    return float(np.partition(sizes, rank)[rank])


def integrate(
    integrand: Callable[[Array, Probability], V],
    count: int,
    precision: Precision,
    cuts: Callable[[Array], Array] | None = None,
    kinked: bool = False,
    cost: float = 1.0,
    peaks: Array | None = None,
    grids: Grids | None = None,
) -> Iterator[Batch[V]]:
    """Work out `count` integrals. `integrand(which, a)` evaluates those numbered `which`.

    `cuts(which)` gives the normal scores at which they may bend sharply. These are used from the
    start if `kinked`, and otherwise for integrals that prove hard. `cost` is the number of values
    that the integrand holds for each node. `peaks`, (count, 2), are the scores between which each
    has a peak that may be too narrow for the first scan to see.
    """
    reach = np.full((1, 1, 1), np.sqrt(2 * precision.depth) + 0.2)
    size = int(np.clip(_SMALL / (2 * count * cost), precision.nodes, 2 * precision.nodes))
    scan = Grid(-reach, reach + 0.8, size)
    grids = {} if grids is None else grids
    windows = grids.get(count)
    if cuts and (kinked or (windows is not None and windows.needs_cuts)):
        first = scan.cut_at(cuts(np.arange(count)))
    else:
        first = scan if peaks is None else scan.narrowed_to(peaks)
    if windows is not None and windows.can_replace(first):
        pending = [(which, grid, 0) for which, grid in windows.grids(first)]
    else:
        pending = [(np.arange(count), first, 0)]
        windows = grids[count] = _Windows(count, first.pieces)
    while pending:
        which, grid, rounds = pending.pop()
        work = cost * grid.pieces * grid.size
        most = max(1, int(CHUNK / work))
        if len(which) > 1.5 * most:
            parts = (slice(start, start + most) for start in range(0, len(which), most))
            pending += [(which[part], grid.take(part), rounds) for part in parts]
            continue
        nodes, log_weights = grid.nodes()
        batch = weigh(which, nodes, integrand(which, nodes), log_weights)
        batch.grid = grid
        shares = batch.shares.reshape(len(which), grid.pieces, grid.size)
        log_terms = (batch.values.log + log_weights).reshape(shares.shape)
        ripple, unsettled = _inspect(shares, precision)
        rising = _rising(log_terms, batch.values.log.reshape(shares.shape), precision)
        unsettled |= rising.any(axis=(1, 2))
        if grid.size < precision.most_nodes:
            unsettled |= ripple > precision.ripple
        failures = np.count_nonzero(unsettled) if rounds < _MOST_ROUNDS else 0
        # To redo a few integrals apart pays only if there is more arithmetic than overhead.
        if failures == 0 or (failures <= 0.3 * len(which) and len(which) * work > _SMALL):
            windows.keep(which, grid)
            yield batch
            if not failures:
                continue
            redo: Array | slice = unsettled
        else:
            redo = slice(None)
        grid = _refine(grid.take(redo), log_terms[redo], ripple[redo], rising[redo], precision)
        which = which[redo]
        if cuts and grid.ends is None and grid.size > _MOST_UNCUT:
            grid = scan.cut_at(cuts(which))
            windows.sizes[which], windows.needs_cuts = 0, len(which) > 0.1 * count
        pending.append((which, grid, rounds + 1))


def shortfalls(batch: Batch[V], log_weights: Array, precision: Precision) -> tuple[Array, Array]:
    """On a grid of one piece: each integral's ripple, and whether mass lies beyond each end."""
    shares, logs = batch.shares[:, None], batch.values.log[:, None]
    ends = np.abs(shares[..., :: shares.shape[2] - 1]) > np.exp(2 - precision.depth)
    return _inspect(shares, precision)[0], ends | _rising(logs + log_weights, logs, precision)


@cache
def _wave(size: int) -> Array:
    angle = 0.8 * np.pi * np.arange(size)
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _inspect(shares: Array, precision: Precision) -> tuple[Array, Array]:
    """Each integral's high-frequency amplitude, and whether mass spills out of its window."""
    size = shares.shape[2]
    wave = shares.reshape(-1, size) @ _wave(size)
    ripple = np.hypot(wave[:, 0], wave[:, 1]).reshape(len(shares), -1).sum(axis=1)
    edge = np.abs(shares[:, :, :: size - 1]).sum(axis=(1, 2))
    return ripple, edge > np.exp(2.5 - precision.depth)


def _rising(log_terms: Array, log_values: Array, precision: Precision) -> Array:
    """Whether each window's two ends rise outwards, towards a peak that could matter."""
    last = log_terms.shape[2] - 1
    rising = log_terms[..., ::last] > log_terms[..., 1 :: last - 2] + 0.1
    if not rising.any():
        return rising
    # Further out the weights only fall, and a standardised density is never much above 1.
    ceiling = np.fmax(np.fmax.reduce(log_values, axis=(1, 2), keepdims=True), 0)
    most = (log_terms - log_values)[..., ::last] + ceiling + 3
    return rising & (most > np.fmax.reduce(log_terms, axis=(1, 2), keepdims=True) - precision.depth)


def _refine(
    grid: Grid, log_terms: Array, ripple: Array, rising: Array, precision: Precision
) -> Grid:
    """The next grid: windows around the nodes that matter, and a spacing that should suffice."""
    log_terms = np.fmax(log_terms, -1e300)
    floor = log_terms.max(axis=(1, 2), keepdims=True) - precision.depth
    matters = log_terms > floor
    # A narrow second peak may hide between nodes: allow for the parabola through each summit.
    rise = log_terms[..., 1:] - log_terms[..., :-1]
    before, after = rise[..., :-1], rise[..., 1:]
    matters[..., 1:-1] |= (before * after < 0) & (
        log_terms[..., 1:-1] + (before - after) / 8 > floor
    )
    last_node = grid.size - 1
    matters[..., ::last_node] |= rising
    first = matters.argmax(axis=2)[..., None]
    last = last_node - matters[..., ::-1].argmax(axis=2)[..., None]
    # A window grows by a little if only its tail spills, and by much if a peak is outside.
    height = np.maximum(log_terms[..., ::last_node] - floor, 0) / precision.depth
    growth = 0.15 * last_node * (1 + 12 * np.maximum(height**4, rising))
    start = first - np.where(matters[..., :1], growth[..., :1], 1)
    end = last + np.where(matters[..., -1:], growth[..., 1:], 1)
    shrink = np.clip(0.9 * np.log(np.fmax(ripple, 1e-300)) / np.log(precision.ripple), 0.35, 2.0)
    shrink[rising.any(axis=(1, 2))] = 2.0  # find the peak first, and resolve it later
    used = matters.any(axis=2, keepdims=True)
    needed = ((end - start) * used).max(axis=(1, 2)) / shrink + 1
    # The hardest tenth may take another round rather than make all the others pay.
    size = needed.max() if len(needed) * needed.max() < 2 * _SMALL else _usual(needed)
    size = min(max(size, precision.nodes), precision.most_nodes)
    low, high = (
        grid.low + grid.spacing * np.where(used, x, y) for x, y in ((start, 0), (end, last_node))
    )
    return Grid(
        np.maximum(low, -_FARTHEST_SCORE),
        np.minimum(high, _FARTHEST_SCORE),
        int(np.ceil(size)),
        grid.ends,
    )


def integrate_across(
    integrand: Callable[[Array, Probability], V],
    count: int,
    precision: Precision,
    kinks: Callable[[Array], Array],
    cost: float,
    peaks: Array | None,
    grids: Grids | None,
) -> Iterator[Batch[V]]:
    """`integrate` for many kinks: find each window, then use Gauss's rule from kink to kink."""
    x, weights = _legendre(round(precision.depth / 6))
    rough = replace(precision, ripple=ROUGH.ripple)
    for located in integrate(integrand, count, rough, cost=cost, peaks=peaks, grids=grids):
        grid, which = located.grid, located.which
        assert grid is not None
        even = (grid.low + grid.spacing * np.arange(grid.size))[:, 0] + np.zeros((len(which), 1))
        scores = kinks(which)
        inside = (scores > even[:, :1]) & (scores < even[:, -1:])
        scores = np.sort(np.where(inside, scores, even[:, -1:]))[:, : inside.sum(axis=1).max()]
        breaks = np.sort(np.hstack([even, scores]))[..., None]
        half = np.diff(breaks, axis=1) / 2
        points = (breaks[:, :-1] + half * (1 + x)).reshape(len(which), -1)
        log_weights = np.log(half * weights).reshape(points.shape) + normal_logpdf(points)
        nodes = Probability.from_score(points)
        yield weigh(which, nodes, integrand(which, nodes), log_weights)


@cache
def normal_rule(reach: float) -> tuple[Probability, Array]:
    """Fixed nodes and weights for a mean over a uniform: Gauss panels in its normal score."""
    breaks = np.array([0, 0.3, 1, 2, 3, 4, 5.5, 7, 9, 12, 16, 21, 26, 31, 36])
    breaks = breaks[breaks <= reach]
    x, weights = _legendre(9)
    half = np.diff(breaks)[:, None] / 2
    x, weights = (breaks[:-1, None] + half * (1 + x)).ravel(), (half * weights).ravel()
    x, weights = np.r_[-x[::-1], x], np.r_[weights[::-1], weights]
    return Probability.from_score(x), weights * np.exp(normal_logpdf(x))
