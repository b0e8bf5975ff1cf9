"""The one integral over u behind cross-sections, panels and systems, and its derivatives:

    f(e) = ∫ Π g(e + s u) c(a, G(e + s u)) da,   a = F(u),

with one factor for each of a unit's rows and errors.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from frontierfit.distributions import lattice
from frontierfit.distributions.integrand import STEP, Integrand
from frontierfit.distributions.joint import SCALE, ErrorDistribution
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.families.closed_form import Density, PartialForm, Rows
from frontierfit.numerics.interpolation import DenseTable, Table, for_large_values, tabulate
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import (
    CHUNK,
    EXACT,
    FINE,
    ROUGH,
    Batch,
    Grids,
    Precision,
    integrate,
    integrate_across,
    weigh,
)
from frontierfit.parameters import Array

Rule: TypeAlias = Precision | Laguerre | Simulation

_MEDIAN = Probability.from_score(np.zeros((1, 1)))
#: A table's least number of cells, and its tolerance in the log density.
_TABLES: dict[Rule, tuple[int, float]] = {ROUGH: (28, 4e-4), FINE: (64, 2e-6), EXACT: (128, 2e-9)}
#: The sizes of the dense tables that are tried for many rows. The first is read from the cache.
_DENSE = (4096, 32_768)


def batches(
    distribution: ErrorDistribution,
    rows: Rows,
    rule: Rule,
    integrand: type[Integrand] = Integrand,
    even: bool = False,
    grids: Grids | None = None,
) -> Iterator[Batch[Integrand]]:
    """Integrate over u for every unit. `even` asks for even nodes, which quantiles need."""
    periods, build = rows.count / rows.units, partial(integrand, distribution, rows)
    if not isinstance(rule, Precision):
        count = min(rows.units, int(np.ceil(rows.count * rule.size / CHUNK)))
        for units in np.array_split(np.arange(rows.units), count):
            nodes, log_weights = rule.nodes(distribution, rows.columns(units)[1].values)
            yield weigh(units, nodes, build(units, nodes), log_weights)
        return
    cuts, kinked = partial(_cuts, distribution, rows), distribution.noise.kinked
    if periods > 1 and not kinked and integrand is Integrand:
        is_done = yield from lattice.batches(distribution, rows, rule, table_size(rule)[1], grids)
        if is_done:
            return
    peaks = _peaks(distribution, rows, rule) if integrand is Integrand else None
    if periods == 1:
        # A window on the peak leaves the second one out, which the finest rules cannot afford.
        kinked |= peaks is not None and distribution.noise.dependent and rule.depth > FINE.depth
        yield from integrate(build, rows.units, rule, cuts, kinked, 1, peaks, grids)
    elif kinked and not even:
        yield from integrate_across(build, rows.units, rule, cuts, periods, peaks, grids)
    else:
        yield from integrate(build, rows.units, rule, None, False, periods, peaks, grids)


def _peaks(distribution: ErrorDistribution, rows: Rows, precision: Precision) -> Array | None:
    """The normal scores of u between which a unit's noise is near 0, if the noise is slight.

    A copula can add a second, far lower peak in a tail of u, which a scan may then find instead.
    """
    values, family = rows.values, distribution.inefficiency
    stretch = distribution.sign * values["sigma_u"] / values["sigma_v"]
    reach = precision.depth / 2 + 1
    if np.max(np.abs(stretch)) < reach / 2:
        return None
    information = rows.total(stretch * stretch)
    centre = -rows.total(stretch * values["e"] / values["sigma_v"]) / information
    width = reach * np.sqrt(rows.sizes / information)
    t = np.clip([centre - width, centre + width], *family.support)
    shapes = (rows.first(values[name]) for name in distribution.shapes)
    return np.nan_to_num(family.tails(t, *shapes).score.T)


def _cuts(distribution: ErrorDistribution, rows: Rows, units: Array) -> Array:
    """The normal scores of u at which a row's noise is at its centre, a kink or an end."""
    part, noise, family = rows.columns(units)[1], distribution.noise, distribution.inefficiency
    values, shapes = part.values, [part.values[name] for name in noise.shapes]
    # A marginal's kink lies at 0 and a copula's at the median, which differ if it is skewed.
    at_median = noise.dependent and noise.copula.kinked
    places = [noise.marginal.quantile(_MEDIAN, *shapes) if at_median else 0.0]
    if at_median and shapes and noise.marginal.kinked:
        places.append(0.0)
    if noise.bounded:
        places.append(noise.marginal.quantile(noise.marginal.ends, *shapes))
    t = np.hstack([values["sigma_v"] * z - values["e"] for z in places])
    t = t / (distribution.sign * values["sigma_u"])
    t = np.where((t > 0) & (t < family.support[1]), t, min(1, family.support[1] / 2))
    scores = family.tails(t, *(values[name] for name in distribution.shapes)).score
    scores = np.clip(np.nan_to_num(scores), -30, 1e4)
    if part.first_rows is None:
        return scores
    sizes = np.reshape(part.sizes, (-1, 1))
    return scores[part.first_rows[:, None] + np.arange(sizes.max()) % sizes].reshape(len(units), -1)


def table_size(rule: Rule) -> tuple[int, float]:
    return _TABLES.get(rule, _TABLES[FINE])


def through_table(
    function: Callable[[Rows], Array], rows: Rows, rule: Rule, checked: int = 1, slack: float = 1
) -> Array:
    """`function(rows)`, interpolated in e where nothing else varies by row."""
    if not rows.differ_only_in_e:
        return function(rows)
    cells, tolerance = table_size(rule)
    for size in (each for each in _DENSE if checked == 1 and rows.count > 10 * each):
        e = rows.values["e"]
        step = (e.max() - (low := e.min())) / (size - 5)
        knots = rows.changed({"e": low + step * (np.arange(size) - 2)})
        dense = DenseTable(through_table(function, knots, rule).T, low - 2 * step, step)
        if dense.error(for_large_values) < tolerance:
            return dense.in_parts(e).T
    scale = 3 * rows.values["sigma_v"]
    return tabulate(
        lambda points: function(rows.changed({"e": scale * np.sinh(points)})),
        np.arcsinh(rows.values["e"] / scale),
        max(cells, int(np.sqrt(rows.count) / 2)),
        slack * tolerance,
        checked,
    )


def convolve(
    distribution: ErrorDistribution,
    rows: Rows,
    rule: Rule,
    derivatives: bool = False,
    grids: Grids | None = None,
    tabulated: bool = True,
) -> Density:
    """Each unit's log density: by a closed form if there is one, and otherwise by integration."""
    form = distribution.closed_form(rows.first_rows) if isinstance(rule, Precision) else None
    if form is not None and derivatives and form.has_hessian:
        return form.derivatives(rows, distribution.sign)
    if isinstance(form, PartialForm):
        found, left = form.where_accurate(rows, distribution.sign, derivatives)
        if len(left):
            rest = integrated(distribution, rows.take(left), rule, derivatives)
            found.log[left] = rest.log
            for name, first in rest.first.items():
                found.first[name][left] = first
        return found
    if form is not None:
        logpdf = partial(form.logpdf, sign=distribution.sign)
        found, names = Density(logpdf(rows)), list(rows.values)
        if form.has_hessian or _agrees(distribution, rows, found.log):
            return _differenced(distribution, rows, found, names if derivatives else (), logpdf)
    found, names = integrated(distribution, rows, rule, derivatives, grids, tabulated), []
    if distribution.noise.bounded:  # the integral's ends move
        names = ["e", "sigma_u", "sigma_v", *distribution.shapes, *distribution.noise.shapes]
    elif isinstance(rule, Laguerre):  # its nodes are fixed in u, and so move in a
        names = ["sigma_u", *distribution.shapes]
    return _differenced(
        distribution,
        rows,
        found,
        names if derivatives else (),
        lambda moved: convolve(distribution, moved, rule, grids=grids).log,
    )


def _agrees(distribution: ErrorDistribution, rows: Rows, log: Array) -> bool:
    """Whether a formula's log densities are the integral's on the most extreme units.

    Typed as a textbook prints it, a formula cancels in the tails and where a scale vanishes.
    """
    values = rows.values
    figures = log, *(rows.first(values[k] / values["sigma_v"]) for k in ("e", "sigma_u"))
    units = np.unique([pick(each) for each in figures for pick in (np.argmin, np.argmax)])
    positions, first_rows = rows.positions(units)
    chosen = Rows(rows.take(positions).values, first_rows)
    expected = integrated(distribution, chosen, FINE).log
    return bool(np.allclose(log[units], expected, rtol=1e-5, atol=1e-5))


def _differenced(
    distribution: ErrorDistribution,
    rows: Rows,
    found: Density,
    names: Iterable[str],
    logpdf: Callable[[Rows], Array],
) -> Density:
    """`found`, with its derivatives in these names taken by differences."""
    for name in names:
        value, parameter = rows.values[name], distribution.parameters.get(name)
        step = parameter.step(value, 5 * STEP) if parameter else 5 * STEP * rows.values["sigma_v"]
        change = logpdf(rows.changed({name: value + step})) - found.log
        found.first[name] = change / (step / value if parameter is SCALE else step)
    return found


def convolve_each(
    distribution: ErrorDistribution, many: list[Rows], rule: Precision
) -> list[Array]:
    """The log densities of several sets of rows that differ only in e.

    One small table is mostly Python's overhead, so all are integrated at once.
    """
    cells, tolerance = table_size(rule)
    places = [np.arcsinh(rows.values["e"] / (3 * rows.values["sigma_v"])) for rows in many]
    knots = np.array([Table.knots(each.min(), each.max(), cells)[1] for each in places])
    values = {
        k: np.repeat([e.values[k] for e in many], knots.shape[1]) for k in distribution.parameters
    }
    logs = convolve(
        distribution, Rows(values | {"e": 3 * values["sigma_v"] * np.sinh(knots.ravel())}), rule
    ).log

    def read(rows: Rows, points: Array, known: Array) -> Array:
        def direct(at: Array) -> Array:
            e = 3 * rows.values["sigma_v"] * np.sinh(at)
            return convolve(distribution, rows.changed({"e": e}), rule).log[:, None]

        # A draw's weight can bear a larger error than a climb's step.
        table = Table(
            direct, points.min(), points.max(), cells, 10 * tolerance, values=known[:, None]
        )
        return table(points)[:, 0]

    return list(map(read, many, places, logs.reshape(knots.shape)))


def integrated(
    distribution: ErrorDistribution,
    rows: Rows,
    rule: Rule,
    derivatives: bool = False,
    grids: Grids | None = None,
    tabulated: bool = False,
) -> Density:
    """Each unit's log density, with no use of a closed form."""
    names = list(rows.values) if derivatives else []

    def columns(rows: Rows) -> Array:
        found = np.empty((rows.count, 1 + len(names)))
        for batch in batches(distribution, rows, rule, grids=grids):
            integrand = batch.values
            found[integrand.positions, :1] = integrand.by_row(batch.log_integral[:, None])
            if derivatives:
                first = integrand.derivatives(batch.shares)
                found[integrand.positions, 1:] = np.hstack([first[name] for name in names])
        return found

    found = through_table(columns, rows, rule) if tabulated else columns(rows)
    log_scales = np.asarray(sum(np.log(rows.values[each.scale]) for each in distribution.errors))
    log = rows.first(found[:, 0]) - rows.total(log_scales)
    return Density(log, dict(zip(names, found.T[1:], strict=True)))
