"""The result of a fit."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from frontierfit.errors import FrontierError
from frontierfit.inference.bootstrap import Bootstrap, bootstrap
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.likelihood_ratio import exogeneity_test
from frontierfit.inference.skewness import skewness_tests
from frontierfit.inference.wald import wald
from frontierfit.numerics.special import quiet
from frontierfit.reports import plots
from frontierfit.reports.summary import Summary, describe, summary
from frontierfit.results.analysis import Analysis


class Result(Analysis):
    """What `fit` and `fit_system` return, for every kind of model.

    Examples
    --------
    >>> import frontierfit as ff
    >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
    >>> result.params.index.tolist()
    ['Intercept', 'log_x1', 'log_x2', 'sigma_u', 'sigma_v']
    """

    def __repr__(self) -> str:
        formula = self.estimate.design.specification.formula
        return f"<Result of {formula}: {describe(self)}; llf {self.llf:.3f}, {self.status}>"

    @quiet
    def summary(self) -> Summary:
        """The estimates, the usual derived figures and the notes, to print or to show in Jupyter.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
        >>> print(result.summary())  # doctest: +ELLIPSIS
        Stochastic production frontier
        ...
        """
        distribution = self.estimate.model.distribution
        testable = (
            self.estimate.design.equations
            and distribution.structure.proper
            and (distribution.dependence or distribution.correlated_noise)
        )
        return summary(self, [self.exogeneity_test(method="asymptotic")] if testable else [])

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw one plot and return its Axes, or without `kind` an overview and return its Figure.

        It needs the extra `plot`.

        Parameters
        ----------
        kind
            "efficiency", "ranking", "residuals", "qq", "skewness", "joint", "profile" or "time".
        ax
            matplotlib's axes to draw on, if not new ones.
        **options
            "ranking" takes `level`. "profile" takes a parameter's `name`, `level` and `points`.
            "joint" takes the `name` of one of a system's equations, or "v".

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
        >>> result.plot("profile", name="sigma_u").get_xlabel()
        'sigma_u'
        """
        if kind is not None:
            return plots.plot(self, kind, ax, **options)
        if ax is not None or options:
            raise FrontierError(
                f"The overview takes no options. Name a kind: {', '.join(plots.KINDS)}."
            )
        return plots.overview(self)

    @quiet
    def wald(self, hypotheses: str | Sequence[str]) -> HypothesisTest:
        """Test linear restrictions on `params`. Separate several with commas, or give a list.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).wald("log_x1 + log_x2 = 1").df
        1
        """
        return wald(self, hypotheses)

    @quiet
    def skewness_tests(self) -> pd.DataFrame:
        """Coelli's M3T and D'Agostino's test on the residuals of least squares.

        `p_one_sided` is against the skew that inefficiency would cause.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).skewness_tests().index.tolist()
        ['M3T', "D'Agostino"]
        """
        return skewness_tests(self)

    @quiet
    def exogeneity_test(self, **options: Any) -> HypothesisTest:
        """Test that the regressors in `equations=` are exogenous, with `lrtest`'s options."""
        return exogeneity_test(self.estimate, **options)

    @quiet
    def bootstrap(
        self,
        replications: int = 999,
        *,
        method: str | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
    ) -> Bootstrap:
        """Refit the model, with its whole search, on new samples.

        Parameters
        ----------
        method
            "parametric" draws from the fitted model; "rows", "firms" and "clusters" resample. The
            default is parametric, unless the fit has clusters or a robust covariance.
        seed, n_jobs
            The same seed gives the same answer for any number of joblib's workers.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).bootstrap(19, seed=1).draws.shape
        (19, 5)
        """
        return bootstrap(self, replications, method, seed, n_jobs)
