"""The result of a fit."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from frontierfit.analysis import effects, notes, parameters, pieces, scores
from frontierfit.analysis.elasticities import elasticities
from frontierfit.analysis.ranking import default_ranking
from frontierfit.analysis.roles import Names, named
from frontierfit.analysis.skewness import skewness
from frontierfit.data.source import caller_scope
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import (
    FrontierError,
    check_arguments,
    check_count,
    check_kind,
    checks_its_arguments,
    choice,
)
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.profile import Profile
from frontierfit.formula.specification import listed
from frontierfit.habits import translation
from frontierfit.inference.bootstrap import Bootstrap, bootstrap
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.likelihood_ratio import lrtest, lrtest_without
from frontierfit.inference.posterior import Posterior
from frontierfit.inference.skewness import skewness_tests
from frontierfit.inference.wald import wald
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.models.maximum import DESCRIBING_COLUMNS
from frontierfit.models.model import Component, Model, Query
from frontierfit.numerics.random import generator_for
from frontierfit.parameters import Array
from frontierfit.progress import watched
from frontierfit.reports import plots
from frontierfit.reports.coefficients import sections
from frontierfit.reports.json import as_json
from frontierfit.reports.summary import Summary, summary
from frontierfit.reports.technology import Technology


class Result:
    """What `fit` and `fit_system` return, for every kind of model.

    Whatever is per row has one row for each input row, NaN where a row was dropped. Means over the
    rows are weighted. With classes, scores, predictions and effects are averaged by each row's
    probabilities, and `in_class=k` gives them as if every row were in class k.

    Examples
    --------
    >>> import frontierfit as ff
    >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
    >>> result.params.index.tolist()
    ['Intercept', 'log_x1', 'log_x2', 'sigma_u', 'sigma_v']
    """

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self._model = estimate, estimate.model
        self.call: Callable[..., Result] | None = None
        self._intervals: dict[tuple[str, float], tuple[float, float]] = {}
        #: "interior", "boundary" or "flat".
        self.status = estimate.status
        #: The log-likelihood, and Akaike's and Schwarz's criteria. The last counts rows.
        self.llf, self.aic, self.bic = estimate.llf, estimate.aic, estimate.bic
        #: The numbers of rows in use and of estimated parameters.
        self.nobs, self.nparams = self._model.sample.groups.count, estimate.nparams
        #: The kind of covariance.
        self.vcov, self._covariance = estimate.vcov, estimate.covariance

    def __repr__(self) -> str:
        about = self._model.describe()
        what = f"{about.formula}: {about.phrase}" if about.formula else about.title
        return f"<Result of {what}; llf {self.llf:.3f}, {self.status}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if ours := translation("attribute", name):
                raise AttributeError(f"A Result has no {name!r}. Here that is {ours}.")
            return object.__getattribute__(self, name)

    def update(self, formula: str | None = None, **options: Any) -> "Result":
        """Fit again with these changes. In `formula`, a dot stands for that side of the old one.

        Examples
        --------
        >>> import frontierfit as ff
        >>> small = ff.fit("log_y ~ log_x1", ff.datasets.farms())
        >>> small.update(". ~ . + log_x2").coef.index.tolist()
        ['Intercept', 'log_x1', 'log_x2']
        """
        if self.call is None:
            raise FrontierError("update() needs a fit from a formula. Call fit_model again.")
        return self.call(caller_scope(1), formula, **options)

    # The parameters.

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self._model.parameters.names)

    @property
    def params(self) -> pd.Series:
        """Every parameter: the frontier's terms, then the errors' in natural units."""
        return pd.Series(self.estimate.params, self._names, copy=True)

    @property
    def coef(self) -> pd.Series:
        """The frontier's part of `params`."""
        return self.params[np.equal(sections(self.estimate), "Frontier")]

    @property
    def std_errors(self) -> pd.Series:
        """Standard errors. NaN for a parameter that is fixed, on a boundary or not identified."""
        return pd.Series(self._covariance.std_errors, self._names)

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of `params`."""
        return pd.DataFrame(self._covariance.matrix, self._names, self._names)

    @checks_its_arguments
    @watched
    def conf_int(
        self,
        level: float | None = None,
        method: str = "auto",
        names: Sequence[str] | None = None,
        *,
        alpha: float | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals, as `lower` and `upper`, which stay within each parameter's range.

        The heading of the columns names the methods that served, and `attrs["method"]` has each
        parameter's.

        Parameters
        ----------
        level, alpha
            The coverage, by default 0.95, or 1 less it.
        method
            "profile" inverts the likelihood-ratio test. "wald" uses the standard errors, on the
            link scale. "auto" profiles the intercept and the parameters of u and v, whose Wald
            intervals cover too rarely, unless the covariance is robust or there are weights.
            With many terms for its firms or rows, or under an inequality, "auto" is "posterior":
            the intervals of `posterior()`, widened to hold the estimate.
        names
            The parameters, if not all.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).conf_int().columns.tolist()
        ['lower', 'upper']
        """
        levels = interval_levels(level, alpha)
        choice("method", method, ("auto", "profile", "wald", "posterior"))
        wanted = self._names if names is None else listed(names, "names")
        methods = {
            name: self._interval_method(choice("parameter", name, self._names), method)
            for name in wanted
        }
        ends = {name: self._interval(name, used, levels) for name, used in methods.items()}
        table = pd.DataFrame.from_dict(ends, orient="index", columns=["lower", "upper"])
        table.columns.name = " and ".join(sorted(set(methods.values()) - {""})) or None
        table.attrs["method"] = methods
        return table

    def _interval_method(self, name: str, method: str) -> str:
        """The method that serves this parameter, or "" if it is settled and has no interval."""
        model = self._model
        if name in self.estimate.settled:
            return ""
        if method != "auto":
            return method
        has_inequality = not all(each.equal for each in model.constraints)
        if (parameters.has_few_units(model) or has_inequality) and not model.lacks("posterior"):
            return "posterior"
        # A likelihood ratio would ignore weights and a robust covariance.
        needs_wald = self.estimate.robust or model.scored.weights is not None
        if needs_wald and not np.isnan(self.std_errors[name]):
            return "wald"
        return "profile" if name in model.profiled() else "wald"

    def _interval(self, name: str, method: str, levels: Array) -> tuple[float, float]:
        if method == "posterior":  # the estimate may be on a bound, which no draw reaches
            lower, upper = self._posterior.draws[name].quantile(levels)
            return min(lower, self.params[name]), max(upper, self.params[name])
        if method == "profile":
            level = round(levels[1] - levels[0], 12)
            if (name, level) not in self._intervals:
                self._intervals[name, level] = Profile(self.estimate, name).interval(level)
            return self._intervals[name, level]
        if method == "wald":
            lower, upper = parameters.wald_interval(self.estimate, name, levels)
            return lower, upper
        return np.nan, np.nan

    @checks_its_arguments
    @watched
    def profile(self, name: str, points: int = 21) -> pd.Series:
        """The profile log-likelihood of one parameter, across its 99% interval.

        Examples
        --------
        >>> import frontierfit as ff
        >>> len(ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).profile("sigma_u", points=5))
        5
        """
        values, llf = parameters.profile_curve(self.estimate, name, points)
        return pd.Series(llf, pd.Index(values, name=name), name="llf")

    @watched
    def coefficient_table(self) -> pd.DataFrame:
        """Estimates and standard errors, with z tests wherever 0 is an ordinary value."""
        return parameters.coefficient_table(self.estimate)

    @checks_its_arguments
    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each parameter: its estimate, standard error, z test and interval.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).tidy().columns.tolist()
        ['estimate', 'std_error', 'statistic', 'p_value', 'conf_low', 'conf_high']
        """
        intervals = self.conf_int(level)
        table = self.coefficient_table()
        table = table.assign(conf_low=intervals["lower"], conf_high=intervals["upper"])
        table.attrs["method"] = intervals.attrs["method"]
        return table

    @watched
    def derived(self) -> pd.DataFrame:
        """sigma², lambda, gamma, Kendall's tau and the like, with delta-method standard errors.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).derived().index.tolist()
        ['sigma2', 'lambda', 'gamma', 'tau']
        """
        return parameters.derived(self.estimate)

    @checks_its_arguments
    @watched
    def delta(self, function: Callable[[pd.Series], Any]) -> pd.DataFrame:
        """Any function of `params`, with its delta-method standard error.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
        >>> result.delta(lambda p: p["log_x1"] / p["log_x2"]).columns.tolist()
        ['estimate', 'std_error']
        """
        check_kind(function, "function", Callable, "a function of params, as lambda p: p['x'] ** 2")
        return parameters.with_errors(
            self.estimate, lambda params: pd.Series(function(pd.Series(params, self._names)))
        )

    # The verdict.

    @cached_property
    @watched
    def notes(self) -> list[str]:
        """Plain sentences on what the user must know."""
        return notes.notes(self.estimate)

    @watched
    def status_notes(self) -> list[str]:
        """Those of `notes` that say why the status is not "interior"."""
        return [*notes.on_status(self.estimate), *notes.advice(self.estimate)]

    @cached_property
    @watched
    def maxima(self) -> pd.DataFrame:
        """The distinct maxima and limits, the estimate first. A row can be passed as `start=`."""
        rows = [
            [each.llf, scores.mean_efficiency(self._model, each.params), each.kind, *each.params]
            for each in self.estimate.maxima
        ]
        return pd.DataFrame(rows, columns=[*DESCRIBING_COLUMNS, *self._names])

    @property
    def constraints(self) -> pd.DataFrame:
        """For each constraint: if it is `binding`, on how many distinct `rows`, and its `slack`."""
        return self.estimate.best.constraints.copy()

    # The rows.

    def _frame(self, columns: dict[str, Array]) -> pd.DataFrame:
        sample = self._model.scored
        return pd.DataFrame(
            {name: sample.align(each) for name, each in columns.items()}, sample.index
        )

    def _components(self, in_class: int | None, model: Model | None = None) -> list[Component]:
        """All of a model's frontiers, or the one that is to hold every row."""
        found = frontiers_of(model or self._model, self.estimate.params)
        if in_class is None:
            return found
        check_count(in_class, "in_class", 1, len(found))
        return [found[in_class - 1]]

    @checks_its_arguments
    @watched
    def class_probabilities(self, data: Any = None, *, prior: bool = False) -> pd.DataFrame:
        """Each row's probability of each class, and the number of its likeliest `class`.

        They are given the response, unless `prior` is set or new `data` lack it. In a panel, such
        rows take the probabilities of their firm, if it is known.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.technologies(), classes=2)
        >>> result.class_probabilities().columns.tolist()
        ['class1', 'class2', 'class']
        """
        table = self._model.class_probabilities(self.estimate.params, data, prior)
        likeliest = pd.array(table.to_numpy().argmax(axis=1) + 1, dtype="Int64")
        likeliest[table.isna().any(axis=1).to_numpy()] = pd.NA
        return table.assign(**{"class": likeliest})

    @property
    def fitted(self) -> pd.Series:
        """The frontier."""
        return self.predict()

    @property
    @watched
    def residuals(self) -> pd.Series:
        """The response less the frontier."""
        design = frontiers_of(self._model, self.estimate.params)[0].frontier.design
        return (design.align(design.response) - self.fitted).rename("residuals")

    @checks_its_arguments
    @watched
    def predict(self, new: Any = None, *, in_class: int | None = None) -> pd.Series:
        """The frontier on new data, which need no response. It includes a known firm's effect.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
        >>> len(result.predict({"log_x1": [0.0, 1.0], "log_x2": [0.0, 1.0]}))
        2
        """
        model, params = self._model, self.estimate.params
        if in_class is not None:
            (part,) = self._components(in_class)
            model, params = part.frontier, part.params
        return model.predict(params, new).rename("fitted")

    @cached_property
    @watched
    def mean_efficiency(self) -> float:
        """The mean of `te` over the rows, by their weights."""
        return scores.mean_efficiency(self._model, self.estimate.params)

    @checks_its_arguments
    @watched
    def efficiency(
        self,
        data: Any = None,
        level: float = 0.95,
        *,
        method: str = "exact",
        uncertainty: bool | None = None,
        draws: int = 100_000,
        seed: int | None = 0,
        in_class: int | None = None,
    ) -> pd.DataFrame:
        """Scores: `te` = E[exp(-u) | e] with its interval, `u` = E[u | e], `u_mode` and `te_jlms`.

        `te_reciprocal` is E[exp(u) | e], which Stata reports for a cost frontier. With
        `persistent=` these are of the whole, and `te_persistent` and `te_transient` of its parts.

        Parameters
        ----------
        data
            New rows to score, in place of the fitted ones.
        method
            For a system: "exact" conditions on all its errors, "jlms" on the frontier's residual
            alone, and "kernel" is the Nadaraya-Watson estimate from `draws` draws with `seed`.
        uncertainty
            By default the intervals and `te_posterior` are averaged over the parameters' posterior,
            unless that would change nothing. True always samples it. False takes the estimates
            as known, and has no `te_posterior`.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).efficiency().columns.tolist()
        ['te', 'te_lower', 'te_upper', 'u', 'u_mode', 'te_jlms', 'te_reciprocal', 'te_posterior']
        """
        choice("method", method, scores.METHODS)
        query = Query(interval_levels(level), True, None, method, draws, seed)
        model = self._model if data is None else self._model.for_new_data(data)
        sample = None if method == "kernel" else scores.default_draws(self.estimate, uncertainty)
        sample = scores.enough_of(self._model, sample)
        if in_class is None:
            return scores.efficiency(model, self.estimate.params, query, sample)
        (part,) = self._components(in_class, model)
        sample = None if sample is None else np.array([part.own(each) for each in sample])
        return scores.efficiency(part.frontier, part.params, query, sample)

    @checks_its_arguments
    @watched
    def posterior(self, draws: int = 1000, seed: int | None = 0) -> Posterior:
        """Sample the parameters' posterior, with u integrated out. The manual gives the priors.

        The sampler runs until the `draws` are worth about half as many independent ones.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).posterior(200).draws.shape
        (200, 5)
        """
        check_count(draws, "draws", 100, 1_000_000)
        return Posterior(self.estimate, self.estimate.posterior(draws, draws / 2, seed), seed)

    @cached_property
    def _posterior(self) -> Posterior:
        return self.posterior()

    @checks_its_arguments
    @watched
    def ranking(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each firm, or in a cross-section each row, with its rank: 1 is the best.

        `te` is the mean of the firm's scores, `relative` that over the best firm's, and `gap` its
        mean excess cost or lost output, in the units of what the response is the log of. The
        intervals and `p_best`, the chance of being the best, come from the posterior.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1", ff.datasets.panel(), panel=("firm", "year")).ranking().shape
        (80, 9)
        """
        return default_ranking(self.estimate, level)

    @checks_its_arguments
    @watched
    def skewness(self, std_errors: bool = False) -> pd.Series | pd.DataFrame:
        """The third central moment of e in its parts, beside that of least squares' residuals.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).skewness().index.tolist()
        ['inefficiency', 'noise', 'dependence', 'total', 'sample']
        """
        return skewness(self.estimate, std_errors)

    @checks_its_arguments
    @watched
    def marginal_effects(
        self,
        of: str = "mean",
        average: bool = False,
        *,
        contrasts: bool = True,
        part: str = "whole",
        in_class: int | None = None,
    ) -> pd.DataFrame:
        """The effect of each determinant on the "mean" or "variance" of u.

        Parameters
        ----------
        average
            Whether to give their means over the rows, and the standard errors of those.
        contrasts
            For a dummy or a factor's level, the effect is the change from its base, as in Stata's
            `margins`. For all else it is the derivative. False gives sfaR's derivatives throughout.
        part
            With `persistent=`, it can be "persistent" or "transient".

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 | age", ff.datasets.farms(), inefficiency="halfnormal")
        >>> result.marginal_effects(average=True).index.tolist()
        ['age']
        """
        choice("moment", of, effects.MOMENTS)
        choice("part", part, effects.PARTS)
        components = self._components(in_class)
        return effects.marginal_effects(self.estimate, components, of, average, part, contrasts)

    @checks_its_arguments
    @watched
    def elasticities(self, average: bool = False, *, in_class: int | None = None) -> pd.DataFrame:
        """The derivative of the frontier in the log of each variable, and their `sum`.

        The sum counts a logged control too, so for returns to scale use `technology`. It is given
        only if all columns are elasticities of one output. Otherwise a warning says why not.

        With `average`, their means and standard errors, and `share_negative`: the share of rows on
        which that figure is negative.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 * log_x2", ff.datasets.farms()).elasticities().columns.tolist()
        ['log_x1', 'log_x2', 'sum']
        """
        return elasticities(self.estimate, self._components(in_class), average)

    @checks_its_arguments
    @watched
    def technology(
        self,
        inputs: Names = None,
        outputs: Names = None,
        prices: Names = None,
        time: str | None = None,
        logs: Names = None,
        *,
        in_class: int | None = None,
    ) -> Technology:
        """Give the formula's variables their roles, for elasticities, regularity and productivity.

        Parameters
        ----------
        inputs, outputs, prices
            Columns. A production function needs `inputs`, a distance function also `outputs`, and
            a cost function `outputs` and `prices`, with any fixed `inputs`. All else is a control.
        time
            The column of the trend. By default it is the panel's period, if the frontier has that.
        logs
            Those that already hold natural logs. One that is named like `log_k` need not be listed.

        Examples
        --------
        >>> import frontierfit as ff
        >>> result = ff.fit("log_y ~ log_x1 + year", ff.datasets.panel(), panel=("firm", "year"))
        >>> result.technology(inputs=["log_x1"])
        <Technology: outputs log_y; inputs log_x1; time year>
        """
        roles = named(self._components(in_class)[0].frontier, inputs, outputs, prices, time, logs)
        return Technology(self.estimate, roles, partial(self._components, in_class))

    @checks_its_arguments
    @watched
    def simulate(self, seed: Any = None) -> pd.Series | pd.DataFrame:
        """A response drawn from the fitted model; for a system, a frame of all that is endogenous.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).simulate(seed=1).name
        'log_y'
        """
        frame = self._frame(
            self._model.simulate(self.estimate.params, generator_for(seed)).observed()
        )
        return frame.iloc[:, 0] if frame.shape[1] == 1 else frame

    @checks_its_arguments
    @watched
    def firm_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each firm's `effect`, the mean of a given the data, with `lower` and `upper`.

        A fixed effect is the firm's own intercept. The interval includes the parameters' error.

        Examples
        --------
        >>> import frontierfit as ff
        >>> options = {"panel": ("firm", "year"), "firm_effect": "random"}
        >>> ff.fit("log_y ~ log_x1", ff.datasets.unlike_firms(), **options).firm_effects().shape
        (100, 3)
        """
        effects = partial(pieces.firm_effects, self._model)
        return parameters.widened(self.estimate, effects, interval_levels(level))

    @watched
    def allocative_errors(self) -> pd.DataFrame:
        """A system's w_j by row: with prices, the log of x_1 / x_j over its cheapest value."""
        return self._frame(pieces.allocative_errors(self._model, self.estimate.params))

    @watched
    def cost_shares(self) -> pd.DataFrame:
        """The share of cost due to `technical` and `allocative` inefficiency, and their `total`."""
        return self._frame(pieces.cost_shares(self._model, self.estimate.params))

    @watched
    def first_stage(self) -> pd.DataFrame:
        """For each endogenous regressor, the F test and partial R² of its excluded instruments."""
        return pieces.first_stage(self._model, self.estimate.params, self.estimate.robust)

    # Tests.

    @checks_its_arguments
    @watched
    def wald(self, hypotheses: str | Sequence[str]) -> HypothesisTest:
        """Test linear restrictions on `params`. Several may be chained, listed or parted by commas.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).wald("log_x1 + log_x2 = 1").df
        1
        """
        return wald(self.estimate, hypotheses)

    @watched
    def skewness_tests(self) -> pd.DataFrame:
        """Coelli's M3T and D'Agostino's test on the residuals of least squares.

        `p_one_sided` is against the skew that inefficiency would cause.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).skewness_tests().index.tolist()
        ['M3T', "D'Agostino"]
        """
        return skewness_tests(self.estimate)

    @watched
    def component_tests(self, **options: Any) -> pd.DataFrame:
        """Test each error that may be 0, such as a firm effect, with `lrtest`'s options."""
        check_arguments(options, lrtest)
        tests = {
            name: asdict(lrtest_without(self.estimate, f"no {name}", features, **options))
            for name, features in self._model.vanishing_errors().items()
        }
        if not tests:
            raise FrontierError("This model has no such tests. Fit a smaller one, and use lrtest.")
        return pd.DataFrame.from_dict(tests, orient="index").drop(columns="name")

    @watched
    def exogeneity_test(self, **options: Any) -> HypothesisTest:
        """Test that the regressors in `equations=` are exogenous, with `lrtest`'s options."""
        needs = "a system with equations=, and a copula or correlated noise"
        return self._test("exogeneity", needs, options)

    @watched
    def selection_test(self, **options: Any) -> HypothesisTest:
        """Test that the selection is unrelated to the noise, with `lrtest`'s options."""
        return self._test("no selection", "selection=, and a copula that is not held", options)

    def _test(self, hypothesis: str, needs: str, options: dict[str, Any]) -> HypothesisTest:
        check_arguments(options, lrtest)
        if (features := self._model.hypotheses().get(hypothesis)) is None:
            raise FrontierError(f"A test of {hypothesis} needs {needs}.")
        return lrtest_without(self.estimate, hypothesis, features, **options)

    @checks_its_arguments
    @watched
    def bootstrap(
        self,
        replications: int = 999,
        *,
        method: str | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
        thorough: bool = False,
    ) -> Bootstrap:
        """Refit the model on new samples.

        Parameters
        ----------
        method
            "parametric" draws from the fitted model; "rows", "firms" and "clusters" resample. The
            default is parametric, unless the fit has clusters or a robust covariance.
        seed, n_jobs
            The same seed gives the same answer for any number of joblib's workers.
        thorough
            A copula's replications start from this fit's maxima and three points far apart, unless
            the sample is small. True repeats all the starts, as other models always do.

        Examples
        --------
        >>> import frontierfit as ff
        >>> ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms()).bootstrap(19, seed=1).draws.shape
        (19, 5)
        """
        check_kind(method, "method", str | None, "text, such as 'rows'")
        return bootstrap(self.estimate, replications, method, seed, n_jobs, thorough)

    # Reports.

    @watched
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
        return summary(self.estimate, self.notes)

    @watched
    def to_json(self) -> str:
        """The estimates, figures of fit and notes, as the command line's `--json` prints them."""
        return as_json(self.estimate, self.notes)

    @watched
    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw one plot and return its Axes, or without `kind` an overview and return its Figure.

        It needs the extra `plot`.

        Parameters
        ----------
        kind
            "efficiency", "ranking", "residuals", "qq", "skewness", "joint", "profile", "time"
            or "persistence".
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
            return plots.plot(self.estimate, kind, ax, **options)
        if ax is not None or options:
            raise FrontierError(
                f"The overview takes no options. Name a kind: {', '.join(plots.KINDS)}."
            )
        return plots.overview(self.estimate)
