"""An estimate as labelled pandas objects."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.design import Design
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import FrontierError, unknown
from frontierfit.estimation.covariance import covariance
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.profile import Profile
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array
from frontierfit.results import derived, notes
from frontierfit.results.scores import in_input_order, mean_efficiency


def choice(option: str, value: Any, known: Sequence[str]) -> str:
    """`value`, if it is one of `known`."""
    if value not in list(known):
        raise FrontierError(unknown(option, value, known))
    return str(value)


class Estimates:
    """The parameters of a fit, their uncertainty, and the verdict on the maximum."""

    def __init__(self, estimate: Estimate, vcov: str = "hessian") -> None:
        self.estimate, self.vcov = estimate, vcov
        self._params = estimate.params
        self._covariance = covariance(estimate, vcov)
        self._intervals: dict[tuple[str, float], tuple[float, float]] = {}
        #: "interior", "boundary" or "flat".
        self.status = notes.status(estimate, self._covariance.flat)
        #: The log-likelihood.
        self.llf = float(estimate.best.llf)
        #: The number of rows in use.
        self.nobs = len(estimate.design.response)
        #: The number of estimated parameters.
        self.nparams = len(estimate.chart.names)

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self.estimate.model.names)

    @property
    def params(self) -> pd.Series:
        """Every parameter: the frontier's terms, then the errors' in natural units."""
        return pd.Series(self._params, self._names, copy=True)

    @property
    def coef(self) -> pd.Series:
        """The frontier's part of `params`."""
        return self.params.iloc[self.estimate.model.slices["e"]]

    @property
    def std_errors(self) -> pd.Series:
        """Standard errors. NaN for a parameter that is fixed, on a boundary or not identified."""
        return pd.Series(self._covariance.std_errors, self._names)

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of `params`."""
        return pd.DataFrame(self._covariance.matrix, self._names, self._names)

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return 2 * self.nparams - 2 * self.llf

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with the number of rows as the sample size."""
        return float(self.nparams * np.log(self.nobs) - 2 * self.llf)

    @cached_property
    @quiet
    def notes(self) -> list[str]:
        """Plain sentences on what the user must know."""
        topics = (notes.on_maxima, notes.on_data, notes.on_system, notes.on_integration)
        return self.status_notes() + [note for topic in topics for note in topic(self.estimate)]

    @quiet
    def status_notes(self) -> list[str]:
        """Those of `notes` that say why the status is not "interior"."""
        return list(notes.on_status(self.estimate, self._covariance.flat))

    @cached_property
    @quiet
    def maxima(self) -> pd.DataFrame:
        """The distinct maxima and limits, the estimate first. A row can be passed as `start=`."""
        estimate = self.estimate
        rows = [
            {
                "llf": each.llf,
                "mean_te": mean_efficiency(estimate.natural, each.vector),
                "kind": "limit" if each.degenerate else "boundary" if each.sides else "interior",
            }
            for each in estimate.maxima
        ]
        return pd.concat(
            [pd.DataFrame(rows), pd.DataFrame([each.params for each in estimate.maxima])], axis=1
        )

    @quiet
    def conf_int(
        self, level: float = 0.95, method: str = "auto", names: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Confidence intervals, as `lower` and `upper`, which stay within each parameter's range.

        Parameters
        ----------
        method
            "profile" inverts the likelihood-ratio test. "wald" uses the standard errors, on the
            link scale. "auto" profiles the intercept and the parameters of u and v, whose Wald
            intervals cover too rarely, unless the covariance is robust or there are weights.
        names
            The parameters, if not all.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).conf_int().columns.tolist()
        ['lower', 'upper']
        """
        model, levels = self.estimate.model, interval_levels(level)
        choice("method", method, ("auto", "profile", "wald"))
        names = [
            choice("parameter", name, model.names)
            for name in (model.names if names is None else np.atleast_1d(np.array(names)))
        ]
        trusted = self.vcov != "robust" and model.weights is None
        irregular = {
            "Intercept",
            "sigma_u",
            "sigma_v",
            *model.distribution.shapes,
            *model.distribution.noise.shapes,
            *model.distribution.dependence,
        }
        owners = {name: block for block in model.blocks.values() for name in block.names}
        table = {}
        for name in names:
            place, block = model.names.index(name), owners[name]
            error = self._covariance.std_errors[place]
            automatic = method == "auto" and name in irregular and (trusted or np.isnan(error))
            if name in self.estimate.chart.fixed:
                table[name] = np.nan, np.nan
            elif method == "profile" or automatic:
                if (name, level) not in self._intervals:
                    self._intervals[name, level] = Profile(self.estimate, name, error).interval(
                        level
                    )
                table[name] = self._intervals[name, level]
            else:
                link = block.parameter.link if block.plain and block.parameter else None
                value, reach = self.estimate.params[place], special.ndtri(levels) * error
                index = link and link.index(value)
                table[name] = (
                    link.value(index + reach / link.slope(index)) if link else value + reach
                )
        return pd.DataFrame.from_dict(table, orient="index", columns=["lower", "upper"])

    @quiet
    def profile(self, name: str, points: int = 21) -> pd.Series:
        """The profile log-likelihood of one parameter, across its 99% interval.

        Examples
        --------
        >>> import frontierfit as ff
        >>> len(ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).profile("sigma_u", points=5))
        5
        """
        choice("free parameter", name, self.estimate.chart.names)
        values, llf = Profile(self.estimate, name, self.std_errors[name]).curve(points)
        return pd.Series(llf, pd.Index(values, name=name), name="llf")

    @quiet
    def coefficient_table(self) -> pd.DataFrame:
        """Estimates and standard errors, with z tests wherever 0 is an ordinary value."""
        blocks = self.estimate.model.blocks.values()
        testable = [
            not block.plain or block.key.startswith("rho.") for block in blocks for _ in block.names
        ]
        statistic = (self.params / self.std_errors).where(testable)
        columns = {"estimate": self.params, "std_error": self.std_errors, "statistic": statistic}
        return pd.DataFrame(columns | {"p_value": 2 * special.ndtr(-statistic.abs())}).rename_axis(
            "term"
        )

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each parameter: its estimate, standard error, z test and interval.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).tidy().columns.tolist()
        ['estimate', 'std_error', 'statistic', 'p_value', 'conf_low', 'conf_high']
        """
        interval = self.conf_int(level)
        return self.coefficient_table().assign(
            conf_low=interval["lower"], conf_high=interval["upper"]
        )

    @quiet
    def derived(self) -> pd.DataFrame:
        """sigma², lambda, gamma, Kendall's tau and the like, with delta-method standard errors.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).derived().index.tolist()
        ['sigma2', 'lambda', 'gamma', 'tau']
        """
        natural = self.estimate.natural
        table = self._with_errors(
            lambda params: pd.Series(derived.derived(natural, params)),
            self._of_errors | natural.priced,
        )
        # A figure that rests on a held parameter alone has no standard error either.
        vanished = self.estimate.best.no_inefficiency & table.index.isin(["lambda", "gamma"])
        return table.assign(std_error=table["std_error"].mask(vanished | (table["std_error"] == 0)))

    @quiet
    def delta(self, function: Callable[[pd.Series], Any]) -> pd.DataFrame:
        """Any function of `params`, with its delta-method standard error.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
        >>> result.delta(lambda p: p["log_x1"] / p["log_x2"]).columns.tolist()
        ['estimate', 'std_error']
        """
        everything = np.ones(len(self._names), dtype=bool)
        return self._with_errors(
            lambda params: pd.Series(function(pd.Series(params, self._names))), everything
        )

    @property
    def _of_errors(self) -> Array:
        return np.arange(len(self._names)) >= self.estimate.model.slices["e"].stop

    def _with_errors(self, function: Callable[[Array], pd.Series], used: Array) -> pd.DataFrame:
        params = self.estimate.params
        return pd.DataFrame(
            {
                "estimate": function(params),
                "std_error": self._covariance.delta(function, params, used),
            }
        )

    def _frame(self, columns: dict[str, Array], design: Design | None = None) -> pd.DataFrame:
        """Columns in the model's order of rows, as a frame on the input's index."""
        design = design or self.estimate.design
        values = in_input_order(design, np.column_stack(list(columns.values())))
        return pd.DataFrame(values, design.index, list(columns))
