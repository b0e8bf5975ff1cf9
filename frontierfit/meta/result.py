"""A metafrontier, and the call that fits one."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.call import Scope, detached
from frontierfit.conflicts import check_given
from frontierfit.data.source import caller_scope
from frontierfit.declared import FitOptions
from frontierfit.errors import FrontierWarning, check_kind, checks_its_arguments, choice, refuse
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.meta.bootstrap import MetafrontierBootstrap, bootstrap
from frontierfit.meta.equality import one_technology
from frontierfit.meta.first_step import FirstStep, Params
from frontierfit.meta.groups import of_classes, of_column
from frontierfit.meta.second_step import METHODS, Outcome, SecondStep
from frontierfit.models.constraints import written
from frontierfit.options import Job, prepare
from frontierfit.parameters import Array
from frontierfit.progress import watched
from frontierfit.reports import plots
from frontierfit.reports.json import dumps
from frontierfit.reports.plots.groups import scores_by_group
from frontierfit.reports.summary import Summary, assembled, side_by_side
from frontierfit.result import Result


class Metafrontier:
    """What `metafrontier` returns.

    Attributes
    ----------
    groups
        Each group's `Result`, by name. Latent classes share one.
    meta
        The second step's `Result`. Its standard errors ignore the first step: use `bootstrap`.
        It is None under `method="maximum"`, which fits nothing.
    """

    def __init__(self, step: SecondStep, pooled: Job | None) -> None:
        self._first = step.first
        self._step = step
        self._pooled = pooled
        self._outcome = step(self._first.params)
        self.groups = {name: group.result for name, group in self._first.groups.items()}
        self.meta = None if self._outcome.estimate is None else Result(self._outcome.estimate)

    def __repr__(self) -> str:
        return f"<Metafrontier over {', '.join(map(str, self.groups))}>"

    @property
    def footnote(self) -> str:
        """For `table`."""
        if self.meta is None:
            return ""
        return (
            " The metafrontier's mean efficiency is the mean gap ratio. Its standard errors ignore "
            "the first step."
        )

    def _scores(self, params: Params, outcome: Outcome) -> pd.DataFrame:
        te = self._first.te(params)
        columns = {"te": te, "gap_ratio": outcome.gap_ratio, "te_meta": te * outcome.gap_ratio}
        return pd.DataFrame(columns, self._first.index)

    @watched
    def efficiency(self) -> pd.DataFrame:
        """Each row's `te` against its own frontier, `gap_ratio`, and their product `te_meta`."""
        return self._scores(self._first.params, self._outcome)

    @watched
    def by_group(self) -> pd.DataFrame:
        """Each group's number of `rows`, and its means of `efficiency`."""
        table = self._first.means(self.efficiency())
        table.insert(0, "rows", [len(group.positions) for group in self._first.groups.values()])
        return table

    @watched
    def test(self, **options: Any) -> HypothesisTest:
        """Test that the groups share one technology.

        It is the likelihood ratio against one fit of all rows. Under selection, weights or a robust
        covariance, or if firms change groups, it is Wald's test of the frontiers' coefficients. For
        latent classes it is `lrtest`'s bootstrap, with its options.
        """
        return one_technology([*self.groups.values()], self._pooled, **options)

    @checks_its_arguments
    @watched
    def bootstrap(
        self,
        replications: int = 199,
        *,
        method: str | None = None,
        seed: int | None = 0,
        n_jobs: int | None = None,
    ) -> MetafrontierBootstrap:
        """Bootstrap each group as `Result.bootstrap` does, and repeat the second step each time."""
        check_kind(method, "method", str | None, "text, such as 'rows'")

        def replicate(params: Params) -> tuple[pd.Series, Array]:
            outcome = self._step(params)
            figures = {} if outcome.estimate is None else Result(outcome.estimate).coef.to_dict()
            means = self._first.means(self._scores(params, outcome)).unstack()
            figures |= {f"{score}.{name}": mean for (score, name), mean in means.items()}
            return pd.Series(figures), outcome.gap_ratio

        groups = self._first.groups
        return bootstrap(groups, replicate, replications, seed, method=method, n_jobs=n_jobs)

    @cached_property
    def _group_fits(self) -> dict[str, Result]:
        """By heading. Latent classes share one, which has none."""
        first, second, *_ = self.groups.values()
        return {"": first} if first is second else {str(k): v for k, v in self.groups.items()}

    @cached_property
    def fits(self) -> dict[str, Result]:
        """The distinct results by heading, the second step's last. `table` shows these."""
        heading = "Metafrontier" + " " * ("Metafrontier" in self._group_fits)
        return self._group_fits | ({} if self.meta is None else {heading: self.meta})

    @cached_property
    def notes(self) -> list[str]:
        """Plain sentences on both steps."""
        said = [
            f"In group {name}: {note}" if name else note
            for name, result in self._group_fits.items()
            for note in result.notes
        ]
        return [*self._outcome.notes, *said]

    def _tests(self) -> list[HypothesisTest]:
        """The classes' test is too slow to run unasked."""
        return [self.test()] if len(self._group_fits) > 1 else []

    @watched
    def summary(self) -> Summary:
        """The estimates side by side, the mean scores by group, the test and the notes."""
        about = self._step.model.describe()
        facts = {
            "Formula": about.formula,
            "Groups": next(iter(self.groups.values())).estimate.model.describe().phrase,
            "Second step": self._step.phrase,
            "Observations": f"{len(self._step.model.design.kept)}",
        }
        estimates = side_by_side({k: result.estimate for k, result in self._group_fits.items()})
        if self.meta is not None:
            coef = self.meta.coef.map("{:.5f}".format)
            # Under fixed effects only the metafrontier has an intercept.
            lacking = coef.index.difference(estimates.index, sort=False)
            estimates = estimates.reindex([*lacking, *estimates.index]).assign(metafrontier=coef)
        means = self.by_group().rename(index=str).rename_axis(None)
        tables = {
            "Estimates": estimates.fillna(""),
            "Means by group": means.map("{:.4f}".format).assign(rows=means["rows"].astype(str)),
        }
        closing = [
            *map(str, self._tests()),
            "bootstrap() gives the standard errors of the metafrontier and of the gap ratios.",
            *(f"Note: {note}" for note in self.notes),
        ]
        title = f"{self._step.name.capitalize()} metafrontier"
        return assembled(title + " of costs" * about.cost, facts, tables, closing)

    @watched
    def to_json(self) -> str:
        """Each group's `to_json`, the metafrontier's coefficients, the means, test and notes."""
        groups = self._group_fits.items()
        content = {
            "method": self._step.name,
            "groups": {name or "classes": json.loads(each.to_json()) for name, each in groups},
            "meta": None if self.meta is None else self.meta.coef.to_dict(),
            "by_group": self.by_group().rename(index=str).to_dict("index"),
            "test": next(map(asdict, self._tests()), None),
            "notes": self.notes,
        }
        return dumps(content)

    @watched
    def plot(self, ax: Any = None) -> Any:
        """Draw the spread of the three scores in each group, and return the Axes."""
        scores = self.efficiency()
        by_group = {k: scores.iloc[group.positions] for k, group in self._first.groups.items()}
        return plots.on_axes(lambda axes: scores_by_group(by_group, axes), ax)


def metafrontier(
    formula: str,
    data: Any = None,
    group: Any = None,
    method: str = "stochastic",
    *,
    meta: Mapping[str, Any] | None = None,
    **options: Any,
) -> Metafrontier:
    """Fit a frontier for each group, and a metafrontier over them.

    Parameters
    ----------
    group
        A column. Without one, `classes=` makes each row's likeliest class its group.
    method
        "stochastic" fits a frontier to the groups' frontiers. "envelope" is the tightest one that
        none of them crosses at any row. "maximum" is the best of them on each row.
    meta
        Options of `fit` for the stochastic second step alone, such as its `determinants`.
    **options
        Those of `fit`, for every group. `selection="~ z1 + z2"` corrects each for who is a member,
        and `selection` can also be a dict by group.

    Examples
    --------
    >>> import frontierfit as ff
    >>> found = ff.metafrontier("log_y ~ log_x1 + log_x2", ff.datasets.adopters(), "adopted")
    >>> found.efficiency().columns.tolist()
    ['te', 'gap_ratio', 'te_meta']
    """
    return build(Scope(caller_scope(1)), group, method, meta, formula=formula, data=data, **options)


@watched
def build(
    scope: Scope, group: Any, method: str, meta: Mapping[str, Any] | None, **options: Any
) -> Metafrontier:
    second_step = METHODS[choice("method", method, METHODS)]
    refuse(not isinstance(meta, Mapping | None), "meta= takes a dict of the options of fit.")
    refuse(method != "stochastic" and bool(meta), "meta= is for method='stochastic'.")
    check_given({**options, **(meta or {})}, FitOptions)
    refuse(
        group is None and options.get("classes") in (None, 1),
        "A metafrontier needs group=, or classes= for latent ones.",
    )
    options = detached(options)
    meta = detached(meta or {})
    groups = of_classes(scope, options) if group is None else of_column(scope, group, options)
    model = next(iter(groups.values())).result.estimate.model
    rows = np.zeros(len(model.scored.index), dtype=bool)
    rows[np.concatenate([each.positions for each in groups.values()])] = True
    constraints = list(written(options.get("constraints"), model.parameters))
    step = second_step.of(FirstStep(groups), scope, options, meta, rows, constraints)
    pooled: Job | None
    if group is None:
        pooled = Job(next(iter(groups.values())).components[0].frontier, step.vcov, None)
    else:
        together: dict[str, Any] = {**options, "subset": rows, "start": None}
        pooled = None if options.get("selection") else prepare(scope, **together)
    result = Metafrontier(step, pooled)
    if result.meta is not None and result.meta.estimate.diagnosis.no_inefficiency:
        for note in result._outcome.notes:
            warnings.warn(note, FrontierWarning, stacklevel=4)
    return result
