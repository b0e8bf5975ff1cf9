"""Whether leaving out a few suspect rows would change a conclusion."""

from collections.abc import Iterator

import numpy as np

from frontierfit.analysis.scores import mean_efficiency
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.search import search
from frontierfit.parameters import Array

#: A conclusion changes if a slope moves by the first of these many standard errors, another
#: parameter by the second, or mean efficiency by the last; or if inefficiency comes or goes.
_SLOPE, _OTHER, _EFFICIENCY = 1.5, 3.0, 0.05


def on_influence(estimate: Estimate) -> Iterator[str]:
    sample, tried = estimate.model.scored, []
    for rows in estimate.model.suspect_rows(estimate.params):
        if rows.tolist() not in tried and (change := _change_without(estimate, rows)):
            labels = sample.index[np.sort(sample.positions[rows])].tolist()
            named = ", ".join(map(repr, labels[:5])) + (", ..." if len(labels) > 5 else "")
            several = len(labels) > 1
            yield (
                f"{'Rows' if several else 'Row'} {named} {'stand' if several else 'stands'} far "
                f"from the rest, and without {'them' if several else 'it'} {change}. Check for a "
                "typing error, or a code for missing values such as -99."
            )
            return
        tried.append(rows.tolist())


def _change_without(estimate: Estimate, rows: Array) -> str:
    try:
        model = estimate.model.without_rows(rows)
        here = model.parameters.coefficients(estimate.params)
        refit = Estimate(model, search(model.plan().anchored(here)))
    except FrontierError:  # the model cannot do without them
        return ""
    # Between rival maxima any row may tip the balance. Another note deals with those.
    if model.llf(here) > refit.llf - 1:
        return ""
    table = model.parameters
    limits = [
        _SLOPE
        if entry.testable and not (entry.has_intercept and name == entry.names[0])
        else _OTHER
        for name, entry in table.by_name.items()
    ]
    errors = np.sqrt(estimate.covariance.std_errors * refit.covariance.std_errors)
    moves = np.nan_to_num(np.abs(refit.params - estimate.params) / errors / limits)
    if moves[place := moves.argmax()] > 1:
        before, after = estimate.params[place], refit.params[place]
        return f"{table.names[place]} moves from {before:.3g} to {after:.3g}"
    before, after = (mean_efficiency(each.model, each.params) for each in (estimate, refit))
    turns = estimate.diagnosis.no_inefficiency != refit.diagnosis.no_inefficiency
    if turns or abs(after - before) > _EFFICIENCY:
        return f"mean efficiency moves from {before:.3f} to {after:.3f}"
    return ""
