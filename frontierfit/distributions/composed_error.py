"""The distribution of e = v - u, or v + u for a cost frontier."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.distributions.convolution import batches, convolve, through_table
from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.integrand import Integrand
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.distributions.moments import joint_moments, scaled_moments, third_moment_parts
from frontierfit.distributions.posterior import (
    blank_summary,
    interval_levels,
    score_frame,
    summarise,
)
from frontierfit.errors import FrontierError, unknown
from frontierfit.families import Copula, Inefficiency, Noise, family
from frontierfit.families.closed_form import Rows
from frontierfit.numerics.quadrature import EXACT, FINE
from frontierfit.numerics.random import generator_for
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array


class _Cumulative(Integrand):
    """P(V <= e + s u | u), whose mean over u is the cdf of e."""

    def _join(self) -> None:
        self.log, self.factor = self.conditionals[0].cdf.log_lower, None


def log_cdf(distribution: ErrorDistribution, rows: Rows) -> Array:
    """The log of the distribution function at each row's residual."""
    if distribution.noise.selection:  # P(V <= v | u, selected) has no formula, so f(e) is summed
        scale, x = rows.values["sigma_v"], np.linspace(-9, 9, 6001)
        logs = convolve(distribution, rows.changed({"e": scale * np.sinh(x)}), FINE).log
        logs = np.logaddexp.accumulate(logs + np.log(scale * np.cosh(x) * (step := x[1] - x[0])))
        return np.minimum(np.interp(np.arcsinh(rows.values["e"] / scale), x + step / 2, logs), 0)

    def integrated(rows: Rows) -> Array:
        found = np.empty((rows.count, 1))
        for batch in batches(distribution, rows, EXACT, _Cumulative):
            found[batch.which, 0] = batch.log_integral
        return found

    return np.minimum(through_table(integrated, rows, EXACT)[:, 0], 0)


class ComposedError:
    """The composed error of any noise, inefficiency and copula.

    Parameters
    ----------
    noise, inefficiency, copula
        Families, by name or as objects.
    cost
        Whether e = v + u rather than v - u.
    **params
        `sigma_u`, `sigma_v` and the families' own parameters.

    Examples
    --------
    >>> error = ComposedError(
    ...     noise="genlogistic", inefficiency="exponential", copula="fgm",
    ...     sigma_u=0.3, sigma_v=0.15, alpha_v=2.5, theta=0.6,
    ... )
    >>> print(error.pdf(-0.2).round(8))
    1.54474333
    >>> print(error.efficiency(-0.2)["te"].item())  # doctest: +ELLIPSIS
    0.8499903...
    """

    @quiet
    def __init__(
        self,
        noise: str | Noise = "normal",
        inefficiency: str | Inefficiency = "halfnormal",
        copula: str | Copula = "independence",
        cost: bool = False,
        **params: float,
    ) -> None:
        if not isinstance(cost, bool | np.bool_):
            raise FrontierError(f"cost must be True or False, not {cost!r}.")
        error = ErrorTerm(family("noise", noise), family("copula", copula))
        self.distribution = ErrorDistribution(family("inefficiency", inefficiency), (error,), cost)
        expected = self.distribution.parameters
        for name in params.keys() - expected.keys():
            raise FrontierError(unknown("parameter", name, expected))
        if missing := [name for name in expected if name not in params]:
            raise FrontierError(f"Give a value for {', '.join(missing)}.")
        for name, parameter in expected.items():
            if not isinstance(params[name], int | float | np.number):
                raise FrontierError(f"{name} must be one number, not {params[name]!r}.")
            parameter.check(params[name], name)
        self.params = {name: float(params[name]) for name in expected}
        self._values = {
            name: value / self.params["sigma_u"] if expected[name].in_units else value
            for name, value in self.params.items()
        }

    def __repr__(self) -> str:
        distribution = self.distribution
        options = {
            "noise": distribution.noise.marginal.name,
            "inefficiency": distribution.inefficiency.name,
        }
        given = (
            options
            | {"copula": distribution.noise.copula.name, "cost": distribution.cost}
            | self.params
        )
        return f"ComposedError({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def rows(self, e: Array) -> Rows:
        """These residuals and the parameters, as a `ClosedForm` receives them."""
        return Rows({**self._values, "e": e})

    def _where_finite(self, function: Callable[[Rows], Array], e: Array, otherwise: Array) -> Array:
        finite = np.isfinite(e)
        result = np.array(otherwise, dtype=float)
        if finite.any():
            result[finite] = function(self.rows(e[finite]))
        return result[()]

    @quiet
    def logpdf(self, e: Array) -> Array:
        """The log of the density."""
        e = np.asarray(e, dtype=float)
        return self._where_finite(
            lambda rows: convolve(self.distribution, rows, EXACT).log, e, -np.abs(e)
        )

    @quiet
    def pdf(self, e: Array) -> Array:
        """The density."""
        return np.exp(self.logpdf(e))

    @quiet
    def cdf(self, e: Array) -> Array:
        """The distribution function."""
        e = np.asarray(e, dtype=float)
        return np.exp(self._where_finite(partial(log_cdf, self.distribution), e, np.minimum(e, 0)))

    @quiet
    def rvs(self, size: int = 1, seed: Any = None, parts: bool = False) -> Array:
        """Draws of e, or with `parts` a frame of `u`, `v` and `e`."""
        drawn = self.distribution.draw(
            Rows({**self._values, "e": np.zeros(size)}), generator_for(seed)
        )
        return pd.DataFrame(drawn)[["u", "v", "e"]] if parts else drawn["e"]

    @quiet
    def moments(self) -> pd.Series:
        """`mean`, `variance`, `skewness`, and the third central moment `m3` with its parts."""
        standard = joint_moments(self.distribution, self._values)
        moments = scaled_moments(standard, self.params["sigma_u"], self.params["sigma_v"])
        (mean, uu, uv, vv), parts = moments[:4, 0], third_moment_parts(moments)
        variance, third = uu + vv + 2 * uv, parts.pop("total")
        found = {"mean": mean, "variance": variance, "var_u": uu}
        found |= {"cov_uv": -self.distribution.sign * uv, **parts, "m3": third}
        return pd.Series(found | {"skewness": third / variance**1.5})

    @quiet
    def efficiency(self, e: Array, level: float = 0.95) -> pd.DataFrame:
        """Scores given each e, with the columns of `Result.efficiency`."""
        index, levels = e.index if isinstance(e, pd.Series) else None, interval_levels(level)
        e = np.ravel(np.asarray(e, dtype=float))
        empty = blank_summary(len(e), levels)
        summary = self._where_finite(
            lambda rows: summarise(self.distribution, rows, levels, mode=True), e, empty
        )
        return score_frame(summary, index)
