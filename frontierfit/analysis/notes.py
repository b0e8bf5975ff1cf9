"""The verdict on an estimate, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from frontierfit.analysis.agreement import correlations, midranks
from frontierfit.analysis.influence import on_influence
from frontierfit.analysis.scores import mean_efficiency, point_scores
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.tolerances import TIE
from frontierfit.models.maximum import Maximum
from frontierfit.parameters import Array

#: A maximum this near to the estimate, in log-likelihood, is a rival.
_RIVAL = 2.0
#: A rival maximum tells another story if its mean efficiency differs by this much, or if its
#: scores have less than this rank correlation with the estimate's.
_OTHER_STORY, _OTHER_RANKING = 0.03, 0.9


def notes(estimate: Estimate) -> list[str]:
    """All of them, those on the status first."""
    of_model = estimate.model.notes(estimate.params, estimate.robust)
    topics = on_status, advice, on_what_is_known, on_maxima, on_clusters, on_influence
    return list(dict.fromkeys([*(note for each in topics for note in each(estimate)), *of_model]))


def _listed(estimate: Estimate, mask: Array) -> str:
    names = np.array(estimate.model.parameters.names)[mask].tolist()
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _where(found: Maximum) -> tuple[str, str]:
    """What is degenerate there, and what to try."""
    faults = found.degenerate
    remedies = dict.fromkeys(each.remedy for each in faults)
    return " and ".join(dict.fromkeys(each.what for each in faults)), " ".join(remedies)


def on_status(estimate: Estimate) -> Iterator[str]:
    """Why the status is not "interior"."""
    best, plan, names = estimate.best, estimate.best.plan, estimate.model.parameters.names
    yield from plan.explain(best)
    if best.meets_an_inequality:
        labels = [e.label for e in plan.constraints if not e.equal]
        binding = best.constraints["binding"]
        yield (
            "The estimate is on the boundary of these constraints: "
            f"{'; '.join(each for each in labels if binding[each])}. Standard errors are then "
            "rough, so prefer the intervals of conf_int()."
        )
    if best.degenerate:
        what, remedy = _where(best)
        yield (
            f"No regular maximum was reached. The estimate is a point where {what}. Its standard "
            f"errors and scores should not be trusted. {remedy}"
        )
    elif best.nested_moves is not None:
        yield from _on_nested(estimate)
    flat = estimate.covariance.flat.copy()
    if best.kind == "interior":  # parameters can also lack an effect because another is fixed
        flat |= np.isin(names, np.array(plan.space.names)[best.diagnosis.unidentified])
    if flat.any() and not best.degenerate:
        yield (
            f"The likelihood is flat in {_listed(estimate, flat)}: the data do not determine "
            "them, and they get no standard errors."
        )


def _on_nested(estimate: Estimate) -> Iterator[str]:
    """Why the estimate is that of a simpler model."""
    names = estimate.model.parameters.names
    held = np.isin(names, estimate.best.at_nested_values) & ~np.isin(names, estimate.settled)
    if held.any():
        yield (
            f"The data give no usable estimate of {_listed(estimate, held)}. From the simpler "
            "model that holds what is marked (boundary), the likelihood rises only towards limits "
            "that are no frontier. So the estimate is that simpler model's, and the standard "
            "errors take it as true."
        )
    for limit in _higher(estimate)[:1]:
        yield _on_higher(estimate, limit)


def on_what_is_known(estimate: Estimate) -> Iterator[str]:
    """Where a simpler model's estimate stands: what holds at every point that fits as well."""
    model, best = estimate.model, estimate.best
    if best.nested_moves is None or best.degenerate or not model.has_efficiency:
        return
    points = [point for point in estimate.maxima if point.llf > best.llf - _RIVAL]
    means = [mean_efficiency(model, point.params) for point in points]
    if np.ptp(means) < _OTHER_STORY:
        return
    is_slope = [
        entry.section == "Frontier" and not (entry.has_intercept and name == entry.names[0])
        for name, entry in model.parameters.by_name.items()
    ]
    moves = np.abs([point.params - best.params for point in points]).max(axis=0)
    is_unsure = is_slope & (moves > 2 * estimate.covariance.std_errors)
    if is_unsure.any():
        slopes = f"Nor do they agree on {_listed(estimate, is_unsure)}."
    else:
        slopes = "They do tell the frontier's slopes, which agree to two standard errors there."
    yield (
        "The data cannot tell the level of efficiency under this model: its mean runs from "
        f"{min(means):.2f} to {max(means):.2f} over the points in `maxima` that fit about as well "
        f"or better. {slopes}"
    )


def advice(estimate: Estimate) -> Iterator[str]:
    """What to try, if the status is not "interior"."""
    flat = np.array(estimate.model.parameters.names)[estimate.covariance.flat].tolist()
    return estimate.best.plan.advice(estimate.best, flat)


def _higher(estimate: Estimate) -> list[Maximum]:
    return [each for each in estimate.maxima if each.degenerate and each.llf > estimate.llf + TIE]


def _on_higher(estimate: Estimate, limit: Maximum) -> str:
    what, remedy = _where(limit)
    return (
        f"The likelihood is higher ({limit.llf:.2f} against {estimate.llf:.2f}) at a limit where "
        f"{what}. That is no usable frontier, so it is not the estimate, and the data may not suit "
        f"this model: see `maxima`. {remedy}"
    )


def on_maxima(estimate: Estimate) -> Iterator[str]:
    best, *others = estimate.maxima
    for limit in others if not best.degenerate else ():
        if any(each.unending for each in limit.degenerate) and abs(limit.llf - best.llf) <= TIE:
            yield "The likelihood is as high at a limit where {}. {}".format(*_where(limit))
    highest = {each.degenerate: each for each in reversed(_higher(estimate))}  # of each kind
    for limit in sorted(highest.values(), key=lambda each: -each.llf)[:2]:
        yield _on_higher(estimate, limit)
    close = [each for each in others if not each.degenerate and each.llf > best.llf - _RIVAL]
    if close and estimate.model.has_efficiency:
        yield from _on_rivals(estimate, close)


def _on_rivals(estimate: Estimate, close: list[Maximum]) -> Iterator[str]:
    """The one whose mean efficiency differs most, or failing that whose ranking does."""
    model, maxima = estimate.model, [estimate.best, *close]
    scores, weights = [point_scores(model, e.params)[0] for e in maxima], model.scored.row_weights
    means = np.array([model.scored.mean(each) for each in scores])
    ranks = [midranks(te, weights, e.diagnosis) for te, e in zip(scores, maxima, strict=True)]
    alike = np.nan_to_num(correlations(ranks, weights)[0], nan=1)
    if (gaps := np.abs(means - means[0])).max() > _OTHER_STORY:
        rival = int(gaps.argmax())
        what = f"has mean efficiency {means[rival]:.3f}, against {means[0]:.3f} here"
    elif alike.min() < _OTHER_RANKING:
        rival = int(alike.argmin())
        what = f"ranks the firms otherwise (rank correlation {alike[rival]:.2f})"
    else:
        return
    yield (
        f"A rival maximum only {estimate.llf - maxima[rival].llf:.2f} log-likelihood points lower "
        f"{what}. The data hardly choose between them: see `maxima`."
    )


def on_clusters(estimate: Estimate) -> Iterator[str]:
    if (unsupported := estimate.covariance.unsupported).any():
        yield (
            f"No standard errors are shown for {_listed(estimate, unsupported)}. Each rests on one "
            "or two clusters or rows, as a cluster's own dummy does, and a robust standard error "
            "would be far too small."
        )
