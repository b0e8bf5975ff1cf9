"""What a fit says about each row: the frontier, efficiency, effects and a system's errors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.design import Design
from frontierfit.distributions.posterior import QUANTILES, interval_levels, score_frame, summarise
from frontierfit.estimation.profile import is_well_determined, plausible_fits
from frontierfit.numerics.random import generator_for
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array
from frontierfit.results import derived, effects, scores, simulation, systems
from frontierfit.results.estimates import Estimates, choice

Mixture = tuple[Sequence[Array], Array]


class Analysis(Estimates):
    """Whatever is per row has one row for each input row, NaN where a row was dropped."""

    def _frontier(self, design: Design) -> pd.Series:
        frontier = design.frontier.values @ self.coef.to_numpy() + design.frontier.offset
        return pd.Series(design.align(frontier), design.index, name="fitted")

    @property
    def fitted(self) -> pd.Series:
        """The frontier."""
        return self._frontier(self.estimate.design)

    @property
    def residuals(self) -> pd.Series:
        """The response less the frontier."""
        design = self.estimate.design
        return (design.align(design.response) - self.fitted).rename("residuals")

    @quiet
    def predict(self, new: Any = None) -> pd.Series:
        """The frontier on new data, which need no response.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
        >>> len(result.predict({"log_x1": [0.0, 1.0], "log_x2": [0.0, 1.0]}))
        2
        """
        return (
            self.fitted
            if new is None
            else self._frontier(self.estimate.design.replay(new, frontier_only=True))
        )

    @cached_property
    @quiet
    def mean_efficiency(self) -> float:
        """The mean of `te` over the rows."""
        return scores.mean_efficiency(self.estimate.natural, self.estimate.params)

    @cached_property
    def _plausible_fits(self) -> Mixture:
        return plausible_fits(self.estimate)

    @quiet
    def efficiency(
        self,
        data: Any = None,
        level: float = 0.95,
        *,
        method: str = "exact",
        uncertainty: bool | None = None,
        draws: int = 100_000,
        seed: int | None = 0,
    ) -> pd.DataFrame:
        """Scores: `te` = E[exp(-u) | e] with its interval, `u` = E[u | e], `u_mode` and `te_jlms`.

        Parameters
        ----------
        data
            New rows to score, in place of the fitted ones.
        method
            For a system: "exact" conditions on all its errors, "jlms" on the frontier's residual
            alone, and "kernel" is the Nadaraya-Watson estimate from `draws` draws with `seed`.
        uncertainty
            Whether the interval carries the uncertainty of the parameters. By default it does
            unless they are so well determined that it makes little difference.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).efficiency().columns.tolist()
        ['te', 'te_lower', 'te_upper', 'u', 'u_mode', 'te_jlms']
        """
        choice("method", method, scores.METHODS)
        uncertain = not is_well_determined(self.estimate) if uncertainty is None else uncertainty
        mixed = (
            uncertain and method != "kernel" and self.estimate.model.distribution.structure.proper
        )
        return self.scores_under(
            self._plausible_fits if mixed else None, data, level, method, draws, seed
        )

    def scores_under(
        self,
        mixture: Mixture | None,
        data: Any,
        level: float,
        method: str = "exact",
        draws: int = 0,
        seed: int | None = 0,
    ) -> pd.DataFrame:
        """`efficiency`, with intervals from a weighted mixture of fits if one is given."""
        estimate, levels = self.estimate, interval_levels(level)
        design = estimate.design if data is None else estimate.design.replay(data)
        natural = estimate.natural if data is None else estimate.natural_on(design)
        distribution, rows = scores.conditioning(
            natural.distribution, scores.rows_at(natural, estimate.params), method
        )
        if rows.count == 0:
            summary = np.empty((0, 5))
        elif method == "kernel":
            summary = scores.kernel_summary(distribution, rows, draws, seed)
        else:
            summary = summarise(distribution, rows, levels, mode=True)
            if mixture is not None:
                summary[:, QUANTILES] = scores.pooled_quantiles(natural, *mixture, levels, method)
        frame = score_frame(scores.in_input_order(design, summary), design.index)
        if mixture is not None:
            frame["te_lower"] = np.minimum(frame["te_lower"], frame["te"])
            frame["te_upper"] = np.maximum(frame["te_upper"], frame["te"])
        return frame

    @quiet
    def skewness(self, std_errors: bool = False) -> pd.Series | pd.DataFrame:
        """The third central moment of e in its parts, beside that of least squares' residuals.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).skewness().index.tolist()
        ['inefficiency', 'noise', 'dependence', 'total', 'sample']
        """
        estimate = self.estimate

        def parts(params: Array) -> pd.Series:
            return pd.Series(derived.third_moment_parts(estimate.natural, params), derived.PARTS)

        sample = derived.sample_third_moment(estimate.model)
        if not std_errors:
            return pd.concat([parts(estimate.params), pd.Series({"sample": sample})])
        table = self._with_errors(parts, self._of_errors)
        e = estimate.model.layout.values["e"] * estimate.model.unit
        e = e - e.mean()
        influence = estimate.model.layout.total(e**3 - 3 * e.var() * e - sample)
        table.loc["sample"] = sample, np.sqrt(influence @ influence) / self.nobs
        return table

    @quiet
    def marginal_effects(self, of: str = "mean", average: bool = False) -> pd.DataFrame:
        """The derivative of the "mean" or "variance" of u in each determinant.

        With `average`, their means over the rows and the standard errors of those.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 | age", ff.datasets.farms(), inefficiency="halfnormal")
        >>> result.marginal_effects(average=True).index.tolist()
        ['age']
        """
        estimate = self.estimate
        names, function = effects.marginal_effects(estimate, choice("moment", of, effects.MOMENTS))
        if not average:
            return self._frame(dict(zip(names, function(estimate.params).T, strict=True)))
        used = self._names.isin(
            [
                name
                for key in effects.blocks_of_u(estimate.model)
                for name in estimate.model.blocks[key].names
            ]
        )
        table = self._with_errors(
            lambda params: pd.Series(function(params).mean(axis=0), names), used
        )
        return table.assign(std_error=np.nan) if estimate.best.no_inefficiency else table

    @quiet
    def elasticities(self, average: bool = False) -> pd.DataFrame:
        """The derivative of the frontier in each log input, and their sum, `returns_to_scale`.

        An input that also divides the response, as in `log(y / labour) ~`, gets that part back.

        With `average`, their means and standard errors, and `share_negative`: the share of rows
        that break monotonicity in that input, or for `returns_to_scale` in any input.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 * log_x2", ff.datasets.farms()).elasticities().columns.tolist()
        ['log_x1', 'log_x2', 'returns_to_scale']
        """
        design, part = self.estimate.design, self.estimate.model.slices["e"]
        slopes = effects.elasticity_slopes(design, self.estimate.model.distribution.cost)
        by_row = pd.DataFrame(
            {name: slope @ np.append(self.coef, 1) for name, slope in slopes.items()}
        )
        if not average:
            return pd.DataFrame(design.align(by_row), design.index, by_row.columns)
        means = np.array([slope.mean(axis=0) for slope in slopes.values()])
        negative = by_row < 0
        if effects.RETURNS in slopes:
            negative[effects.RETURNS] = negative.any(axis=1)
        errors = np.linalg.norm(means[:, :-1] @ self._covariance.root[part], axis=1)
        return pd.DataFrame(
            {"estimate": by_row.mean(), "std_error": errors, "share_negative": negative.mean()}
        )

    @quiet
    def simulate(self, seed: Any = None) -> pd.Series | pd.DataFrame:
        """A response drawn from the fitted model; for a system, a frame of all that is endogenous.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).simulate(seed=1).name
        'log_y'
        """
        design = simulation.simulate(self.estimate, generator_for(seed))
        columns = {
            name: design.align(each)
            for name, each in simulation.endogenous_variables(design).items()
        }
        frame = pd.DataFrame(columns, design.index)
        return frame if len(columns) > 1 else frame[design.response_name]

    @quiet
    def allocative_errors(self) -> pd.DataFrame:
        """A system's w_j by row: with prices, the log of x_1 / x_j over its cheapest value."""
        return self._frame(systems.allocative_errors(self.estimate))

    @quiet
    def cost_shares(self) -> pd.DataFrame:
        """The share of cost due to `technical` and `allocative` inefficiency, and their `total`."""
        return self._frame(systems.cost_shares(self.estimate))

    @quiet
    def first_stage(self) -> pd.DataFrame:
        """For each endogenous regressor, the F test and partial R² of its excluded instruments."""
        return systems.first_stage(self.estimate.design)
