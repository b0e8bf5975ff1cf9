"""A fit as JSON. It is output, and is never read back."""

import json
import math
from typing import Any

from frontierfit.analysis.scores import mean_efficiency
from frontierfit.estimation.estimate import Estimate
from frontierfit.reports.coefficients import marked_coefficients, shown_derived


def as_json(estimate: Estimate, notes: list[str]) -> str:
    model, about = estimate.model, estimate.model.describe()
    content = {
        "formula": about.formula,
        "model": about.phrase,
        "cost": about.cost,
        "status": estimate.status,
        "nobs": model.sample.groups.count,
        **{name: getattr(estimate, name) for name in ("nparams", "llf", "aic", "bic", "vcov")},
        "mean_efficiency": mean_efficiency(model, estimate.params),
        "notes": notes,
        "dropped": len(model.sample.index) - model.sample.groups.count,
        "params": marked_coefficients(estimate).to_dict("index"),
        "constraints": estimate.best.constraints.to_dict("index"),
        "derived": shown_derived(estimate).to_dict("index"),
    }
    return dumps(content)


def dumps(content: dict[str, Any]) -> str:
    return json.dumps(_with_nulls(content), indent=2, allow_nan=False)


def _with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_nulls(each) for key, each in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
