"""Fit a grid of models, rank them, and average their scores."""

from dataclasses import dataclass, fields
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.analysis.scores import point_scores
from frontierfit.call import Call, Scope
from frontierfit.conflicts import check_given
from frontierfit.data.source import caller_scope
from frontierfit.declared import declaration_for
from frontierfit.errors import ConvergenceError, FrontierError, check_jobs
from frontierfit.inference import parallel
from frontierfit.inference.comparison import compare
from frontierfit.inference.fitted import require_same_rows
from frontierfit.numerics.special import quiet
from frontierfit.options import Job, prepare
from frontierfit.result import Result


@dataclass(frozen=True, repr=False)
class Selection:
    """A grid of fits.

    Attributes
    ----------
    table
        As from `compare`, sorted by `aic`, with Akaike's `weight`. A fit that failed, ended at a
        degenerate limit or has no true likelihood comes last, with weight 0 and a `note`.
    results
        The fits that succeeded, by the table's labels.
    """

    table: pd.DataFrame
    results: dict[str, Result]

    @property
    def best(self) -> Result:
        """The fit in the table's first row."""
        return self.results[self.table.index[0]]

    @quiet
    def efficiency(self) -> pd.DataFrame:
        """`te` and `u` averaged over the models by their weights, and `te_sd` between them."""
        weights = self.table["weight"][self.table["weight"] > 0]
        estimates = [self.results[label].estimate for label in weights.index]
        scores = np.array(
            [e.model.scored.align(np.transpose(point_scores(e.model, e.params))) for e in estimates]
        )
        te, u = np.average(scores, axis=0, weights=weights).T
        spread = np.sqrt(np.average((scores[..., 0] - te) ** 2, axis=0, weights=weights))
        return pd.DataFrame(
            {"te": np.minimum(te, 1), "u": u, "te_sd": spread}, estimates[0].model.scored.index
        )

    def __repr__(self) -> str:
        return self.table.to_string()

    def _repr_html_(self) -> str:
        return str(self.table.to_html())


def _attempt(job: Job | str) -> Result | str:
    try:
        return job if isinstance(job, str) else job()
    except Exception as error:  # a plugin can fail in any way
        return f"{type(error).__name__}: {error}"


def select(
    formula: str, data: Any = None, *, n_jobs: int | None = None, **options: Any
) -> Selection:
    """Fit every combination of the listed families, through joblib.

    It takes the options of `fit`, or with `prices=` or `equations=` those of `fit_system`. A list
    given for `inefficiency`, `noise`, `copula`, `allocative`, `structure`, `time_effect`,
    `classes`, `firm_effect`, `persistent` or `selection_copula` is a choice. One failed model does
    not lose the rest.

    Examples
    --------
    >>> import frontierfit as ff
    >>> names = ["halfnormal", "exponential"]
    >>> grid = ff.select("log_y ~ log_x1 + log_x2", ff.datasets.farms(), inefficiency=names)
    >>> print(grid.table["weight"].sum().round(6))
    1.0
    """
    scope = Scope(caller_scope(1))
    declaration = declaration_for(options)
    check_given(options, declaration)
    check_jobs(n_jobs)
    gridded = (option.name for option in fields(declaration) if option.metadata.get("grid"))
    axes = {name: options[name] for name in gridded if isinstance(options.get(name), list | tuple)}
    jobs: dict[str, Job | str] = {}
    errors, calls = [], {}
    for values in product(*axes.values()):
        chosen = options | dict(zip(axes, values, strict=True))
        named = list(axes)
        if chosen.get("structure") == "jointnormal" and "copula" in axes:  # it takes no copula
            chosen["copula"] = None
            named = [name for name in dict.fromkeys([*axes, "structure"]) if name != "copula"]
        label = " / ".join(str(getattr(chosen[name], "name", chosen[name])) for name in named)
        label = label or "model"
        calls[label] = Call(declaration, {"formula": formula, "data": data, **chosen}, scope.used)
        try:
            jobs[label] = prepare(scope, formula, data, in_grid=True, **chosen)
        except Exception as error:  # a plugin can fail in any way
            jobs[label] = f"{type(error).__name__}: {error}"
            errors.append(error)
    if len(errors) >= len(jobs):
        raise errors[0] if errors else FrontierError("A list of choices is empty.")
    first, *others = (job.model for job in jobs.values() if isinstance(job, Job))
    for model in others:
        require_same_rows(first, model)
    outcomes = dict(
        zip(jobs, parallel.run(_attempt, list(jobs.values()), n_jobs, "select"), strict=True)
    )
    results = {label: each for label, each in outcomes.items() if isinstance(each, Result)}
    if not results:
        raise ConvergenceError(f"Every model failed. {next(iter(outcomes.values()))}")
    for label, result in results.items():
        result.call = calls[label]
    table = compare(results)
    sound = table["note"] == ""
    ranked = sound if sound.any() else ~sound
    support = np.exp((table["aic"][ranked].min() - table["aic"][ranked]) / 2)
    table.insert(table.columns.get_loc("bic") + 1, "weight", support / support.sum())
    table = table.loc[table.assign(last=~ranked).sort_values(["last", "aic"]).index].reindex()
    for label, each in outcomes.items():
        if isinstance(each, str):
            table.loc[label, ["status", "note"]] = "failed", each
    return Selection(table.fillna({"weight": 0.0}), results)
