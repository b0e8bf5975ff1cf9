"""Draws from the parameters' posterior, by the cheapest method that passes its own check.

1. With many units and a likelihood that is all but normal: that normal.
2. Importance sampling, from a mixture that starts at the posterior's modes and adapts.
3. Where that stays inefficient, as with many terms and few firms: Hamiltonian Monte Carlo.
"""

from dataclasses import dataclass
from itertools import count as count_from
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from frontierfit.estimation.profile import following_precision
from frontierfit.estimation.target import Target
from frontierfit.models.maximum import Maximum
from frontierfit.models.predictors import Role
from frontierfit.numerics.convergence import convergence
from frontierfit.numerics.hamiltonian import Chains
from frontierfit.numerics.importance import ImportanceSample, Proposal, resample
from frontierfit.numerics.maximise import Derivatives, climb
from frontierfit.numerics.region import Region
from frontierfit.numerics.truncated import approximate
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.estimation.estimate import Estimate

#: A maximum further than this below the estimate has no share in the posterior worth a look.
_DEPTH, _MOST_MODES = 8.0, 5
#: The normal is tried from this many units, if no coordinate has a larger standard error than this.
#: It is kept if the log ratio of the densities, at a few points, has no larger a deviation.
_MANY_UNITS, _NARROW, _MISFIT = 2000, 0.15, 0.3
#: A proposal is trusted if each fresh point is worth this much: in few dimensions, and in more,
#: where it has so many rounds to get there. A sample ends if its points are worth under `_WORTH`.
_FEW_DIMENSIONS, _EFFICIENT, _WORTH, _ROUNDS = 16, (0.2, 0.33), 0.04, 4
#: A coordinate is loose if its posterior has more than this share of its prior's deviation.
_LOOSE = 0.15
_CHAINS, _WARM_UP, _MOST_DOUBLINGS, _R_HAT = 4, 12, 3, 1.1


@dataclass(frozen=True)
class Draws:
    """`params` has a row for each draw, in random order."""

    params: Array
    method: str
    effective_size: float
    converged: bool = True


def sample(
    estimate: "Estimate", count: int, wanted: float, generator: np.random.Generator
) -> Draws:
    """`count` draws, which are worth at least `wanted` independent ones if they converge."""
    if not estimate.nparams:
        return Draws(np.tile(estimate.params, (count, 1)), "nothing is estimated", count)
    target = Target(estimate, following_precision(estimate)[0])
    points, method, size, converged = (
        _normal(estimate, target, count, generator),
        "normal",
        float(count),
        True,
    )
    if points is None:
        modes = _modes(estimate, target)
        weighted = ImportanceSample(
            target.log_density,
            target.region.allows,
            target.admits,
            modes,
            _wide(target, modes),
            generator,
        )
        if _is_enough(weighted, wanted, isinstance(target.region, Region)):
            points, size = (
                weighted.points[resample(weighted.weights, count, generator)],
                weighted.effective_size,
            )
            method = "importance sampling"
        else:
            points, size, converged = _chains(target, modes, weighted, count, wanted)
            method = "Hamiltonian Monte Carlo"
    distinct, places = np.unique(points, axis=0, return_inverse=True)
    params = [estimate.model.relabel(each, estimate.params) for each in target.params(distinct)]
    return Draws(np.array(params)[places.ravel()], method, min(size, count), converged)


def rivals(estimate: "Estimate") -> list[Maximum]:
    """The other maxima that may have a share in the posterior."""
    return [e for e in estimate.maxima[1:] if not e.degenerate and e.llf > estimate.llf - _DEPTH]


def _normal(
    estimate: "Estimate", target: Target, count: int, generator: np.random.Generator
) -> Array | None:
    best, root = estimate.best, estimate.coordinates_root
    if root is None or estimate.model.sample.groups.units < _MANY_UNITS or rivals(estimate):
        return None
    if best.meets_an_inequality or np.linalg.norm(root, axis=1).max() > _NARROW:
        return None
    z = generator.standard_normal((max(count, 12), root.shape[1]))
    points = target.y(best.x + z @ root.T)
    ratios = target.log_density(points[:12]) - [
        np.linalg.slogdet(target.jacobian(each))[1] for each in points[:12]
    ]
    fits = np.std(ratios + (z[:12] ** 2).sum(axis=1) / 2) < _MISFIT
    return points[:count] if fits and target.region.allows(points).all() else None


def _modes(estimate: "Estimate", target: Target) -> Proposal:
    """A normal approximation at the mode above each maximum that the search found."""
    found: list[tuple[float, Array, Array]] = []
    for each in [estimate.best, *rivals(estimate)][:_MOST_MODES]:
        height, centre, guide = _mode(estimate, target, each)
        if all(
            np.linalg.norm(np.linalg.solve(root, centre - other)) > 1 for _, other, root in found
        ):
            found.append((height, *_inside(target, centre, _root(target, centre, guide))))
    heights, centres, roots = map(np.array, zip(*found, strict=True))
    # Every mode gets a fair trial, since its approximation may understate it.
    shares = (
        special.softmax(np.nan_to_num(heights + np.linalg.slogdet(roots)[1], neginf=-1e300)) + 0.15
    )
    return Proposal(shares / shares.sum(), centres, roots)


def _mode(estimate: "Estimate", target: Target, source: Maximum) -> tuple[float, Array, Array]:
    """Its log density, its place, and a guess at minus the Hessian there."""
    model, x = estimate.model, source.x
    if source is not estimate.best:
        relabelled = model.relabel(source.params, estimate.params)
        x = (
            x
            if relabelled is source.params
            else target.space.locate(model.parameters.coefficients(relabelled))
        )
    start = target.y(x[None], margin=0.05)[0]
    values, vectors = np.linalg.eigh(target.curvature(source))
    root = target.jacobian(start).T @ vectors * np.sqrt(np.abs(values))
    guide = root @ root.T + np.diag(np.where(source.free, 0.1, 4))

    def objective(x: Array, curvature: bool) -> Derivatives:
        return Derivatives(*target.gradient(x), guide if curvature else None)

    top = climb(objective, start, target.region, 0.01, 30, guide)
    if top is None or not target.admits(top.x):
        return target.gradient(start)[0], start, guide
    return top.value, top.x, top.curvature


def _root(target: Target, centre: Array, guide: Array) -> Array:
    """Of the covariance, from the gradient's fall over a standard deviation each way."""
    axes = np.linalg.cholesky(np.linalg.inv(guide))
    falls = [
        target.gradient(centre - each)[1] - target.gradient(centre + each)[1] for each in axes.T
    ]
    measured = np.nan_to_num(np.array(falls) @ axes / 2)
    values, vectors = np.linalg.eigh((measured + measured.T) / 2)
    root = axes @ vectors / np.sqrt(np.clip(np.abs(values), 0.2, 50))
    return np.linalg.cholesky(root @ root.T)


def _inside(target: Target, mode: Array, root: Array) -> tuple[Array, Array]:
    """The centre and the root, once the inequalities have cut the normal at a mode."""
    if not isinstance(region := target.region, Region):
        return mode, root
    slack, jacobian = region.linearised(mode)
    shift, stiff = approximate(target.gradient(mode)[1], root, region.matrix @ jacobian, slack)
    centre = region.nearest(mode + shift)
    covariance = np.linalg.inv(np.linalg.inv(root @ root.T) + stiff.T @ stiff)
    return mode if centre is None else centre, np.linalg.cholesky(covariance)


def _wide(target: Target, modes: Proposal) -> Proposal | None:
    """If the data leave any coordinate loose, a ridge can run through all of the prior's range."""
    mode, errors = modes.centres[0], np.linalg.norm(modes.roots[0], axis=1)
    of_errors = ~target.space.mask(*target.space.table.having(Role.REGRESSION))
    means, deviations, grid = mode.copy(), np.full(len(mode), np.inf), np.linspace(-6, 6, 121)
    for column in np.flatnonzero(of_errors):
        line = np.where(np.arange(len(mode)) == column, grid[:, None], mode)
        chances = special.softmax(target.log_prior(line))
        if chances @ np.abs(grid - mode[column]) < 2.5 and chances[grid > np.pi / 2].sum() < 0.5:
            means[column] = chances @ grid
            deviations[column] = np.sqrt(chances @ (grid - means[column]) ** 2)
    if not (errors > _LOOSE * deviations).any():
        return None
    loose = errors > _LOOSE / 2 * deviations
    root, own = modes.roots[0] * ~of_errors[:, None], np.where(loose, deviations, 1.8 * errors)
    root = np.linalg.cholesky(root @ root.T + np.diag(of_errors * own**2))
    return Proposal(np.ones(1), np.where(loose, means, mode)[None], root[None])


def _is_enough(weighted: ImportanceSample, wanted: float, is_cut: bool) -> bool:
    """Extend the sample until it is, or until adapting has proved of no use."""
    size = weighted.points.shape[1]
    batch, efficient = 150 + 5 * size, _EFFICIENT[size > _FEW_DIMENSIONS]
    if weighted.wide is not None and size <= _FEW_DIMENSIONS:  # a ridge's far end is easily missed
        batch, wanted = 3 * batch, 2 * wanted
    if is_cut:  # no proposal fits a corner well, and chains are slower there
        batch, efficient = 3 * batch, 2 * _WORTH
    for rounds in count_from(1):
        lacking = (wanted - weighted.effective_size) / max(weighted.efficiency, efficient)
        most = max(batch, len(weighted.points) / 2)
        weighted.extend(
            int(np.clip(lacking, batch * (0.3 if weighted.efficiency > 0.5 else 0.7), most))
        )
        if weighted.effective_size >= wanted and weighted.efficiency > efficient:
            return True
        is_hopeless = (
            size > _FEW_DIMENSIONS and rounds >= _ROUNDS and weighted.efficiency < efficient
        )
        if is_hopeless or not weighted.effective_size or len(weighted.points) > wanted / _WORTH:
            break
        if weighted.efficiency < 0.6:
            weighted.adapt()
    return size <= _FEW_DIMENSIONS and weighted.effective_size >= wanted / 2


def _chains(
    target: Target, modes: Proposal, weighted: ImportanceSample, count: int, wanted: float
) -> tuple[Array, float, bool]:
    generator = weighted.generator
    starts = np.tile(modes.centres[0], (_CHAINS, 1))
    if weighted.effective_size:
        starts = weighted.points[resample(weighted.weights, _CHAINS, generator)]
    chains = Chains(target.gradient, target.region, target.admits, modes, starts, generator)
    warm = np.empty((0, starts.shape[1]))
    for _ in range(2):
        warm = np.vstack([warm, *chains.run(_WARM_UP, tuning=True)])
        chains.retune(warm)
    chains.run(_WARM_UP // 2, tuning=True)
    # Each of these draws serves several scores' own, so half the effective size is enough.
    points = chains.run(int(np.ceil(wanted / _CHAINS)))
    most = len(points) * 2**_MOST_DOUBLINGS
    while True:
        size, r_hat = convergence(points)
        converged = size >= wanted / 2 and r_hat < _R_HAT
        if converged or len(points) >= most:
            flat = points.reshape(-1, points.shape[2])
            return (
                flat[resample(np.full(len(flat), 1 / len(flat)), count, generator)],
                size,
                converged,
            )
        points = np.concatenate([points, chains.run(len(points) // 2)])
