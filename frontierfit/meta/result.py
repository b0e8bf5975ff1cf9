"""A metafrontier, and the call that fits one."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.api import fit
from frontierfit.call import Scope
from frontierfit.data.source import caller_scope
from frontierfit.errors import FrontierWarning, check_options, choice
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.meta.bootstrap import MetafrontierBootstrap, bootstrap
from frontierfit.meta.equality import one_technology
from frontierfit.meta.groups import Group, of_classes, of_column
from frontierfit.meta.second_step import Outcome, SecondStep
from frontierfit.models.constraints import written
from frontierfit.options import Job, prepare, refuse
from frontierfit.parameters import Array
from frontierfit.progress import watched
from frontierfit.reports import plots
from frontierfit.reports.json import dumps
from frontierfit.reports.plots.groups import scores_by_group
from frontierfit.reports.summary import Summary, assembled, side_by_side
from frontierfit.result import Result

METHODS = ("stochastic", "envelope")


class Metafrontier:
    """What `metafrontier` returns.

    Attributes
    ----------
    groups
        Each group's `Result`, by name. Latent classes share one.
    meta
        The second step's `Result`. Its standard errors ignore the first step: use `bootstrap`.
    """

    #: For `table`.
    footnote = (
        " The metafrontier's mean efficiency is the mean gap ratio. Its standard errors ignore the "
        "first step."
    )

    def __init__(self, groups: dict[Any, Group], step: SecondStep, pooled: Job | None) -> None:
        self._groups, self._step, self._pooled = groups, step, pooled
        self.groups = {name: each.result for name, each in groups.items()}
        self._params = {name: each.estimate.params for name, each in self.groups.items()}
        self._outcome = self._second_step(self._params)
        self.meta = Result(self._outcome.estimate)

    def __repr__(self) -> str:
        return f"<Metafrontier over {', '.join(map(str, self.groups))}>"

    def _by_row(self, values: Mapping[Any, Array]) -> Array:
        found = np.full(len(self._step.model.sample.index), np.nan)
        for name, group in self._groups.items():
            found[group.positions] = values[name]
        return found

    @cached_property
    def _error(self) -> float:
        errors = self._by_row({name: each.errors() for name, each in self._groups.items()})
        return float(np.sqrt(np.nanmean(errors**2)))

    def _second_step(self, params: Mapping[Any, Array]) -> Outcome:
        frontiers = {name: each.frontier(params[name]) for name, each in self._groups.items()}
        return self._step(self._by_row(frontiers), lambda: self._error)

    def _scores(self, params: Mapping[Any, Array], outcome: Outcome) -> pd.DataFrame:
        te = self._by_row({name: each.te(params[name]) for name, each in self._groups.items()})
        columns = {"te": te, "gap_ratio": outcome.gap_ratio, "te_meta": te * outcome.gap_ratio}
        return pd.DataFrame(columns, self._step.model.sample.index)

    def _means(self, scores: pd.DataFrame) -> pd.DataFrame:
        design = self._step.model.design
        weights = design.align(1 if design.weights is None else design.weights)
        means = {
            name: np.average(scores.iloc[each.positions], axis=0, weights=weights[each.positions])
            for name, each in self._groups.items()
        }
        return pd.DataFrame.from_dict(means, "index", columns=scores.columns).rename_axis("group")

    @watched
    def efficiency(self) -> pd.DataFrame:
        """Each row's `te` against its own frontier, `gap_ratio`, and their product `te_meta`."""
        return self._scores(self._params, self._outcome)

    @watched
    def by_group(self) -> pd.DataFrame:
        """Each group's number of `rows`, and its means of `efficiency`."""
        table = self._means(self.efficiency())
        table.insert(0, "rows", [len(each.positions) for each in self._groups.values()])
        return table

    @watched
    def test(self, **options: Any) -> HypothesisTest:
        """Test that the groups share one technology.

        It is the likelihood ratio against one fit of all rows. Under selection, weights or a robust
        covariance, or if firms change groups, it is Wald's test of the frontiers' coefficients. For
        latent classes it is `lrtest`'s bootstrap, with its options.
        """
        units = self._step.model.sample.groups.units
        return one_technology([*self.groups.values()], self._pooled, units, **options)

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

        def replicate(params: Mapping[Any, Array]) -> tuple[pd.Series, Array]:
            outcome = self._second_step(params)
            means = self._means(self._scores(params, outcome)).unstack()
            coef = pd.Series(outcome.estimate.params, self.meta.params.index)[self.meta.coef.index]
            labels = [f"{score}.{name}" for score, name in means.index]
            return pd.concat([coef, means.set_axis(labels)]), outcome.gap_ratio

        return bootstrap(self._groups, replicate, replications, seed, method=method, n_jobs=n_jobs)

    @cached_property
    def fits(self) -> dict[str, Result]:
        """The distinct results by heading, the second step's last. `table` shows these."""
        first, second, *_ = self.groups.values()
        own = {"": first} if first is second else {str(k): v for k, v in self.groups.items()}
        return own | {"Metafrontier" + " " * ("Metafrontier" in own): self.meta}

    @cached_property
    def notes(self) -> list[str]:
        """Plain sentences on both steps."""
        *groups, _ = self.fits.items()
        said = [f"In group {k}: {note}" if k else note for k, each in groups for note in each.notes]
        return [*self._outcome.notes, *said]

    def _tests(self) -> list[HypothesisTest]:
        """The classes' test is too slow to run unasked."""
        return [self.test()] if len(self.fits) > 2 else []

    @watched
    def summary(self) -> Summary:
        """The estimates side by side, the mean scores by group, the test and the notes."""
        about, (*groups, _) = self.meta.estimate.model.describe(), self.fits.items()
        facts = {
            "Formula": about.formula,
            "Groups": groups[0][1].estimate.model.describe().phrase,
            "Second step": "linear programme" if self._step.is_envelope else about.phrase,
            "Observations": f"{self.meta.nobs}",
        }
        estimates = side_by_side({name: each.estimate for name, each in groups})
        estimates["metafrontier"] = self.meta.coef.map("{:.5f}".format)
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
        title = f"{'Envelope' if self._step.is_envelope else 'Stochastic'} metafrontier"
        return assembled(title + " of costs" * about.cost, facts, tables, closing)

    @watched
    def to_json(self) -> str:
        """Each group's `to_json`, the metafrontier's coefficients, the means, test and notes."""
        *groups, _ = self.fits.items()
        content = {
            "method": METHODS[self._step.is_envelope],
            "groups": {name or "classes": json.loads(each.to_json()) for name, each in groups},
            "meta": self.meta.coef.to_dict(),
            "by_group": self.by_group().rename(index=str).to_dict("index"),
            "test": next(map(asdict, self._tests()), None),
            "notes": self.notes,
        }
        return dumps(content)

    @watched
    def plot(self, ax: Any = None) -> Any:
        """Draw the spread of the three scores in each group, and return the Axes."""
        scores = self.efficiency()
        by_group = {name: scores.iloc[each.positions] for name, each in self._groups.items()}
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
        none of them crosses at any row.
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
    is_envelope = choice("method", method, METHODS) == "envelope"
    refuse(not isinstance(meta, Mapping | None), "meta= takes a dict of the options of fit.")
    refuse(is_envelope and bool(meta), "meta= is for method='stochastic'.")
    check_options([*options, *(meta or ())], fit)
    refuse(
        group is None and options.get("classes") in (None, 1),
        "A metafrontier needs group=, or classes= for latent ones.",
    )
    groups = of_classes(scope, options) if group is None else of_column(scope, group, options)
    model = next(iter(groups.values())).result.estimate.model
    rows = np.zeros(len(model.sample.index), dtype=bool)
    rows[np.concatenate([each.positions for each in groups.values()])] = True
    constraints = list(written(options.get("constraints"), model.parameters))
    step = SecondStep.of(scope, options, meta or {}, rows, constraints, is_envelope)
    pooled: Job | None
    if group is None:
        pooled = Job(next(iter(groups.values())).components[0].frontier, step.vcov, None)
    else:
        together: dict[str, Any] = {**options, "subset": rows, "start": None}
        pooled = None if options.get("selection") else prepare(scope, **together)
    found = Metafrontier(groups, step, pooled)
    for note in found._outcome.notes if found.meta.estimate.diagnosis.no_inefficiency else ():
        warnings.warn(note, FrontierWarning, stacklevel=4)
    return found
