"""Productivity growth between a firm's consecutive rows (Kumbhakar and Lovell 2000; Orea 2002).

In the terms of `technology`, with a bar for the mean of the two rows, w_j = F_j / Y for an output,
and -F_j / X for an input, the cost or a price:

    growth = Σ bar(w_j) Δ ln z_j,   scale change = Σ bar(w_j - F_j / N) Δ ln z_j,
    technical change = bar(-F_t / N) Δt,   efficiency change = bar(-s / N) Δ E[u].

A step in the periods' dummies adds to technical change, and a step in all else that has no role is
that of the controls. Noise is the rest. For a translog production or cost function it is Δ E[v].
"""

import numpy as np
import pandas as pd

from frontierfit.analysis.parameters import with_errors
from frontierfit.analysis.rows import RowFigures, coefficients_of
from frontierfit.analysis.scores import point_scores
from frontierfit.analysis.technology import TECHNICAL_CHANGE, TechnologySlopes
from frontierfit.formula.surface import Linear
from frontierfit.models.model import Component
from frontierfit.parameters import Array, Numbers

BY = ("row", "firm", "period")


class Productivity:
    def __init__(self, rows: RowFigures, derivatives: TechnologySlopes) -> None:
        assert rows.design.panel is not None
        self.rows, self.derivatives, self.panel = rows, derivatives, rows.design.panel
        roles, surface = derivatives.roles, derivatives.surface
        order = np.lexsort((self.panel.time, self.panel.firm))
        is_pair = np.diff(self.panel.firm[order]) == 0
        self.before, self.after = order[:-1][is_pair], order[1:][is_pair]
        self.changes = {
            each: self._change(np.log(surface.values(each)) if is_level else surface.values(each))
            for each, is_level in roles.levels.items()
        }
        self.elapsed: Numbers = 0.0
        if roles.time and surface.paths(roles.time):
            self.elapsed = self._change(surface.values(roles.time))
        # Each step is measured at the earlier row's inputs, and back from the later row's.
        ways = (self.before, self.after), (self.after, self.before)
        named = [*roles.levels, *filter(None, [roles.time])]
        self.time_steps = [surface.shift(roles.shifters, *way) for way in ways]
        self.control_steps = [surface.shift_around(named, roles.shifters, *way) for way in ways]

    def _change(self, by_row: Array) -> Array:
        return by_row[self.after] - by_row[self.before]

    def _mean(self, by_row: Array) -> Array:
        return (by_row[self.after] + by_row[self.before]) / 2

    def _step(self, ways: list[Linear], b: Array, unit: Array) -> Array:
        forth, back = ways
        return (forth.at(b) / unit[self.before] - back.at(b) / unit[self.after]) / 2

    def figures(self, component: Component, params: Array) -> dict[str, Array]:
        """Each is on the later of its two rows, so a firm's first row has none."""
        frontier, roles = component.frontier, self.derivatives.roles
        first = self.derivatives.first(b := coefficients_of(component, params))
        y, x, unit = self.derivatives.sums(first)
        growth, scale = np.zeros((2, len(self.after)))
        for each, change in self.changes.items():
            weight = first[each] / (y if each in self.derivatives.outputs else -x)
            growth += self._mean(weight) * change
            scale += self._mean(weight - first[each] / unit) * change
        technical = self._step(self.time_steps, b, unit)
        if roles.time:
            technical += self._mean(-first[roles.time] / unit) * self.elapsed
        u = frontier.scored.align(point_scores(frontier, params)[1])[self.rows.design.kept]
        efficiency = -frontier.distribution.sign * self._mean(1 / unit) * self._change(u)
        controls = self._step(self.control_steps, b, unit)
        parts = {
            "growth": growth,
            TECHNICAL_CHANGE: technical,
            "scale_change": scale,
            "efficiency_change": efficiency,
            "noise": growth - technical - scale - efficiency - controls,
            "controls": controls,
        }
        found = np.full((len(parts), len(y)), np.nan)
        found[:, self.after] = [*parts.values()]
        return dict(zip(parts, found, strict=True))

    def means(self, by: str | None, std_errors: bool) -> pd.DataFrame:
        """Per period of the sample. A change across a gap is spread evenly over the gap."""
        panel, weights, estimate = self.panel, self.rows.design.weights, self.rows.estimate
        _, first, period = np.unique(panel.time, return_index=True, return_inverse=True)
        lengths = self._change(period)
        rows, shares = np.repeat(self.after, lengths), np.repeat(1 / lengths, lengths)
        ends = period[rows] - (np.repeat(np.cumsum(lengths), lengths) - 1 - np.arange(len(rows)))
        groups, labels = np.zeros(len(rows), dtype=int), pd.Index([""])
        if by == "period":
            groups, labels = ends, pd.Index(panel.period[first], name=panel.names[1])
        elif by == "firm":
            named = panel.label[np.unique(panel.firm, return_index=True)[1]]
            groups, labels = panel.firm[rows], pd.Index(named, name=panel.names[0]).infer_objects()
        weights = np.ones(len(rows)) if weights is None else weights[rows]

        def at(params: Array) -> pd.DataFrame:
            sums = {
                name: np.bincount(groups, weights * shares * each[rows], len(labels))
                for name, each in self.rows.values(self.figures, params).items()
            }
            return pd.DataFrame(sums, labels) / np.bincount(groups, weights, len(labels))[:, None]

        if by is None:
            return with_errors(estimate, lambda params: at(params).iloc[0].rename(None))
        table = at(estimate.params)
        if not std_errors:
            return table
        errors = with_errors(estimate, lambda params: pd.Series(at(params).to_numpy().ravel()))
        table[table.columns + "_se"] = errors["std_error"].to_numpy().reshape(table.shape)
        return table
