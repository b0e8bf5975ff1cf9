"""A fitted frontier whose variables have been given their roles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.analysis.productivity import BY, Productivity
from frontierfit.analysis.roles import Roles
from frontierfit.analysis.rows import RowFigures, coefficients_of
from frontierfit.analysis.technology import TechnologySlopes, on_new_data
from frontierfit.errors import FrontierError, checks_its_arguments, choice
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.model import Component, Model
from frontierfit.parameters import Array
from frontierfit.progress import watched
from frontierfit.reports import plots
from frontierfit.reports.plots.productivity import indices


class Technology:
    """What `Result.technology` returns.

    Each method takes new `data` in place of the fitted rows. With `average` it gives the means over
    the rows and their standard errors. `std_errors` adds each figure's own, in columns that end in
    `_se`.

    Examples
    --------
    >>> import frontierfit as ff
    >>> result = ff.fit("log_y ~ log_x1 * log_x2", ff.datasets.farms())
    >>> result.technology(inputs=["log_x1", "log_x2"]).elasticities(average=True).index.tolist()
    ['log_x1', 'log_x2', 'returns_to_scale']
    """

    def __init__(
        self, estimate: Estimate, roles: Roles, components: Callable[[Model], list[Component]]
    ) -> None:
        self._estimate, self._roles, self._components_of = estimate, roles, components
        self._components = components(estimate.model)
        frontier = self._components[0].frontier
        self._design, self._sign = frontier.design, frontier.distribution.sign
        self._derivatives = TechnologySlopes(roles, self._design, {})
        self._check_direction()

    def __repr__(self) -> str:
        roles = self._roles
        listed = {"outputs": roles.outputs, "inputs": roles.inputs, "prices": roles.prices}
        listed |= {k: {v.text: v} for k, v in {"cost": roles.cost, "time": roles.time}.items() if v}
        parts = (f"{role} {', '.join(names)}" for role, names in listed.items() if names)
        return f"<Technology: {'; '.join(parts)}>"

    def _check_direction(self) -> None:
        rows, derivatives = self._on(None)

        def loss(component: Component, params: Array) -> dict[str, Array]:
            y, x, _ = derivatives.sums(derivatives.first(coefficients_of(component, params)))
            return {"": self._sign * (y - x)}

        if rows.mean(rows.values(loss, self._estimate.params)[""]) <= 0:
            raise FrontierError(
                "With these roles, inefficiency would raise output or save inputs. Check inputs= "
                f"and outputs=, and that cost={self._sign < 0} suits the response."
            )

    def _on(self, data: Any) -> tuple[RowFigures, TechnologySlopes]:
        found = self._derivatives if data is None else on_new_data(self._roles, self._design, data)
        return RowFigures(self._estimate, self._components, found.surface.design, data), found

    @checks_its_arguments
    @watched
    def elasticities(
        self, data: Any = None, *, average: bool = False, std_errors: bool = False
    ) -> pd.DataFrame:
        """Of output in each input, then `returns_to_scale` and, with a time, `technical_change`.

        For a cost function they are of cost in each output, price and fixed input. Technical change
        is the gain in log output, or the fall in log cost, for one unit of time.
        """
        rows, derivatives = self._on(data)
        return rows.table(
            lambda each, params: derivatives.elasticities(coefficients_of(each, params)),
            average,
            std_errors,
        )

    def _prices(self, method: str) -> list[str]:
        if not self._roles.prices:
            raise FrontierError(f"{method}() needs a cost function: give technology() prices=.")
        return list(self._roles.prices)

    @checks_its_arguments
    @watched
    def shares(
        self, data: Any = None, *, average: bool = False, std_errors: bool = False
    ) -> pd.DataFrame:
        """Each input's share of the least cost, by its price's name (Shephard's lemma)."""
        names, (rows, derivatives) = self._prices("shares"), self._on(data)

        def figures(component: Component, params: Array) -> dict[str, Array]:
            found = derivatives.elasticities(coefficients_of(component, params))
            return {name: found[name] for name in names}

        return rows.table(figures, average, std_errors)

    @checks_its_arguments
    @watched
    def price_elasticities(
        self, data: Any = None, *, average: bool = False, std_errors: bool = False
    ) -> pd.DataFrame:
        """Of demand, at given output. `wl.wk` is that of the input with price `wl`, in `wk`."""
        names, (rows, derivatives) = self._prices("price_elasticities"), self._on(data)

        def figures(component: Component, params: Array) -> dict[str, Array]:
            shares, matrix = derivatives.substitution(coefficients_of(component, params))
            return {
                f"{own}.{other}": matrix[:, i, j] / shares[:, i]
                for i, own in enumerate(names)
                for j, other in enumerate(names)
            }

        return rows.table(figures, average, std_errors)

    @checks_its_arguments
    @watched
    def regularity(self, data: Any = None, *, average: bool = False) -> pd.DataFrame | pd.Series:
        """Whether each row is `monotone`, and its `curvature_holds`; or the shares of such rows.

        Cost must be concave in prices. Otherwise isoquants must be convex, and so must the sets of
        outputs. Further columns have each part. With classes a row is judged on its likeliest one.
        """
        rows, derivatives = self._on(data)
        params = self._estimate.params
        verdicts = [
            derivatives.regularity(coefficients_of(each, each.own(params)), self._sign)
            for each in rows.components
        ]
        chosen = rows.chances(params).argmax(axis=0), np.arange(len(rows.design.kept))
        found = {name: np.array([each[name] for each in verdicts])[chosen] for name in verdicts[0]}
        if average:
            return pd.Series({name: rows.mean(each) for name, each in found.items()}, name="share")
        return rows.frame(found).astype("boolean")

    @checks_its_arguments
    @watched
    def productivity(
        self, data: Any = None, *, by: str = "row", average: bool = False, std_errors: bool = False
    ) -> pd.DataFrame:
        """`growth` in logs, and the parts that sum to it.

        They are `technical_change`, `scale_change`, `efficiency_change`, `noise` and `controls`.
        A row has the change since its firm's last row. `by="firm"`, `by="period"` and `average`
        give the mean change per period.
        """
        choice("by", by, BY)
        if self._design.panel is None:
            raise FrontierError(
                "productivity() needs a fit with panel=(firm, period). time_effect='transient' "
                "gives the pooled model."
            )
        if average and by != "row":
            raise FrontierError(f"by={by!r} gives means already. Add std_errors=True, if you like.")
        rows, derivatives = self._on(None)
        if data is not None:
            components = self._components_of(self._estimate.model.for_new_data(data))
            design = rows.design.replay(data)
            rows = RowFigures(self._estimate, components, design, data)
            derivatives = TechnologySlopes(self._roles, design, {})
        changes = Productivity(rows, derivatives)
        if by == "row" and not average:
            return rows.table(changes.figures, False, std_errors)
        return changes.means(None if average else by, std_errors)

    @checks_its_arguments
    def plot(self, ax: Any = None, data: Any = None) -> Any:
        """Draw the cumulated indices of productivity and its parts, and return the Axes."""
        changes = self.productivity(data, by="period")
        return plots.on_axes(lambda axes: indices(changes, axes), ax)
