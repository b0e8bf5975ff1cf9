"""Looks at the limits that no climb from an ordinary start is sure to reach."""

from collections.abc import Iterator

import numpy as np

from frontierfit.estimation.maxima import Climber, Maximum, standard_error, without_u
from frontierfit.estimation.starts import at_tau, drawn_back, with_spreads
from frontierfit.numerics.quadrature import ROUGH

#: A scale whose log has a smaller standard error than this is six of them from 0.
_SHARP = 1 / 6


def no_inefficiency(climber: Climber, found: list[Maximum]) -> Iterator[Maximum]:
    """sigma_u = 0 if that is a maximum, and otherwise whatever a climb from beside it finds."""
    chart, best = climber.chart, found[0]
    if "sigma_u" not in chart.levels:
        return
    if chart.model.is_closed(ROUGH) and standard_error(best, "sigma_u") < _SHARP:
        return
    empty = next((each for each in found if each.no_inefficiency), None)
    if empty is None:
        x = chart.place(drawn_back(best, chart), sigma_v=1.0)
        if not chart.distribution.noise.shapes:  # least squares is then the answer, or close to it
            x[chart.mask("e")] = 0
        empty = climber.climb(without_u(chart, x))
    if empty is None or (empty.llf < best.llf - 2 and not best.degenerate):
        return
    empty, others = climber.settle(empty), [each for each in found if not each.no_inefficiency]
    x = with_spreads(chart, empty.x, 0.16, total=chart.spreads(empty.x)[1])
    tops = [
        climber.climb(at_tau(chart, x, tau), steps=80, known=others)
        for tau in ((0.4, -0.4) if chart.distribution.dependence else (0,))
    ]
    higher = [top for top in tops if top is not None and top.llf > empty.llf + 1e-6]
    if higher:
        yield from map(climber.settle, higher)
    elif None not in tops or empty.llf > best.llf:  # a climb that joins another has risen
        yield empty


def _plateau(found: list[Maximum]) -> Maximum | None:
    """The limit at which u's location has run so high that no row feels the cut at 0."""
    return next((each for each in found if each.chart.location in each.degenerate), None)


def truncation(climber: Climber, found: list[Maximum]) -> Iterator[Maximum]:
    """Where no row feels the cut the likelihood is flat, and a maximum may lie at the edge."""
    chart, key = climber.chart, climber.chart.location
    plateau = _plateau(found)
    if plateau is None or key not in chart.levels or not chart.model.blocks[key].varies:
        return
    part = chart.model.slices[key]
    for edge in np.quantile(chart.model.blocks[key].index(plateau.coefficients[part]), [0, 0.2]):
        coefficients = plateau.coefficients.copy()
        coefficients[part.start] -= edge
        x = np.where(chart.mask("e"), plateau.x, chart.locate(coefficients))
        if (top := climber.climb(x, steps=80)) is not None:
            yield climber.settle(top)


def without_poorer_limits(found: list[Maximum]) -> list[Maximum]:
    """sigma_u = 0 is no estimate if an untruncated u that differs between rows fits better."""
    plateau = _plateau(found)
    if plateau is None or plateau.chart.model.tabulated:
        return found
    return [
        each
        for each in found
        if each.llf > plateau.llf - 0.01 or not (each.no_inefficiency or each.sole_source)
    ]


def no_noise(climber: Climber, found: list[Maximum]) -> Iterator[Maximum]:
    """Shrink sigma_v in stages, for as long as the likelihood keeps up with the best."""
    chart, model, best = climber.chart, climber.chart.model, found[0]
    if any("sigma_v" in each.degenerate for each in found):
        return
    if "sigma_v" not in chart.levels or model.layout.units < model.layout.count:
        return
    # Without noise the frontier rests on as many rows as it has terms. With far more rows than
    # that, and noise that is plain to see, this limit is nowhere near.
    terms = len(model.blocks["e"].names)
    plain = chart.spreads(best.x)[1] > 0.4 or standard_error(best, "sigma_v") < _SHARP
    if plain and model.layout.count > 60 * terms:
        return
    hold = np.arange(len(best.x)) == chart.levels["sigma_v"]
    x = chart.place(drawn_back(best, chart), sigma_u=1.3)
    for spread, allowance in ((0.12, 6.0), (0.02, 2.0), (0.003, 0.5)):
        top = climber.climb(chart.place(x, sigma_v=spread), hold, steps=20)
        if top is None or top.llf < best.llf - allowance * (1 + terms / 5):
            return
        x = top.x
    if (top := climber.climb(x, steps=30)) is not None:
        yield top


def perfect_dependence(climber: Climber, found: list[Maximum]) -> Iterator[Maximum]:
    """Hold the noise's copula at its strongest, with u the wider of the two errors and then v."""
    chart, best = climber.chart, found[0]
    names = [name for name in chart.distribution.noise.dependence if name in chart.levels]
    if not chart.model.tabulated or not names:
        return
    hold = chart.mask(*names)
    for tau in chart.distribution.noise.copula.tau_range:
        # Where u and v move together and cancel, their scales are far from any other maximum's.
        for ratio in (1.25, 0.8) if chart.distribution.sign * tau > 0.85 else ():
            x = with_spreads(chart, at_tau(chart, drawn_back(best, chart), tau), ratio, tau)
            top = climber.climb(x, hold, steps=15)
            if (
                top is not None
                and top.llf > best.llf - 2
                and (top := climber.climb(top.x, steps=40, known=found))
            ):
                yield climber.settle(top)
