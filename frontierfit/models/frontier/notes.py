"""What a user must know about a frontier's data and estimates, in plain sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.distributions.posterior import MEAN, TE, summarise
from frontierfit.families.closed_form import Rows
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.suspects import outlying_residuals
from frontierfit.models.model import Query
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.model import Frontier

LOG_NAME = re.compile(r"log|ln", re.IGNORECASE)
#: Scores whose rank correlation with the residuals is below this are far from monotone in them.
_MONOTONE = 0.9
#: From this autocorrelation, the variance of a firm's mean noise is about twice that assumed.
_AUTOCORRELATED = 0.3
#: So many dummies, with fewer rows than this for each, are incidental parameters.
_MANY_LEVELS, _FEW_ROWS = 20, 30


def _wrong_skew(model: FrontierLikelihood, without: int | None = None) -> float:
    """The skewness of least squares' residuals in standard errors, positive if it is wrong."""
    sample, e = model.scored, model.ols_residuals
    if without is not None:
        e = np.where(np.arange(len(e)) == without, 0, e)
    third = sample.mean((e - sample.mean(e)) ** 3)
    return float(model.distribution.sign * third * np.sqrt(sample.groups.count / 6))


def _ols_name(model: FrontierLikelihood) -> str:
    is_whole = np.array_equal(model.ols_residuals, -np.asarray(model.parameters["e"].offset))
    return "least-squares residuals" if is_whole else "residuals within firms"


def _on_cost(cost: bool) -> str:
    return (
        f"Check that cost={cost} says what the response is: cost=False for an output, cost=True "
        "for a cost or an input. That is a fact about the data, which no likelihood can decide."
    )


def on_hidden_inefficiency(model: FrontierLikelihood) -> Iterator[str]:
    """Why none was found. A panel finds u in the differences between firms, and not in the skew."""
    distribution = model.distribution
    classical = len(distribution.errors) == 1 and not distribution.noise.shapes
    if model.lasting is not None or not classical or _wrong_skew(model) <= 0:
        return
    if at_fault := [row for row in outlying_residuals(model) if _wrong_skew(model, row) < 0]:
        (label,) = model.scored.index[model.scored.positions[at_fault[:1]]].tolist()
        yield (
            f"The cause may be row {label!r}, which lies far beyond the frontier and alone turns "
            f"the skew of the {_ols_name(model)} the wrong way. Check that row."
        )
    else:
        cost = ", cost=True" if distribution.cost else ""
        others = "" if model.rows_are_alike else ", with your other options"
        yield (
            f"The cause is wrong skewness: the {_ols_name(model)} are skewed the opposite way "
            f"to inefficiency. {_on_cost(distribution.cost)} If it is right, skewed noise or "
            f"dependence can explain the skew: fit({model.design.specification.formula!r}, data, "
            f"inefficiency='exponential', noise='genlogistic', copula='fgm'{cost}){others}."
        )


def on_skew(model: "Frontier", params: Array) -> Iterator[str]:
    noise = model.distribution.noise
    if noise.shapes or noise.dependent or _wrong_skew(model) < 2:
        return
    if model.lasting is not None or not model.finds_no_inefficiency(params):
        yield (
            f"The {_ols_name(model)} are clearly skewed the opposite way to inefficiency. "
            + _on_cost(model.distribution.cost)
        )


def on_response(model: "Frontier", params: Array) -> Iterator[str]:
    name = model.design.response_name
    if (base := re.search(r"(?i)(?:log|lg)_?(10|2)(?![\d(])", name)) and model.to_natural_logs == 1:
        yield (
            f"te = exp(-u) takes {name} for a natural log. If it is a log to base {base[1]}, the "
            f"scores are wrong: fit I({name} * log({base[1]})) instead."
        )
    if looks_like_a_level(model):
        yield (
            f"{name} looks like a level, but te = exp(-u) assumes that the response is in logs. "
            f"Use log({name}), or read u in the units of the response."
        )


def looks_like_a_level(model: "Frontier") -> bool:
    response = model.design.response
    if LOG_NAME.search(model.design.response_name) or response.min() < 0:
        return False
    is_wide = response.max() > 30 * response.min()
    return bool(model.unit > 2 or (is_wide and response.mean() > 1.3 * np.median(response)))


def on_monotony(model: "Frontier", params: Array) -> Iterator[str]:
    """Dependence or heavy tails can make a better residual mean a worse score."""
    distribution, rows = model.distribution.of_residual(model.rows_at(params))
    if distribution.closed_form(None) or model.lasting is not None:
        return
    if model.finds_no_inefficiency(params):
        return
    weights, levels = model.scored.row_weights, (np.arange(200) + 0.5) / 200
    e = np.quantile(rows.values["e"], levels, weights=weights, method="inverted_cdf")
    typical = model.typical_values(params)
    values = {name: typical[name] for name in distribution.parameters} | {"e": e}
    te = summarise(distribution, Rows(values), precision=FINE)[:, TE]
    ranks = np.argsort(np.argsort(te + 1e-9 * distribution.sign * levels))
    correlation = distribution.sign * np.corrcoef(ranks, levels)[0, 1]
    if correlation < _MONOTONE:
        yield (
            "The scores are far from monotone in the residuals (rank correlation "
            f"{correlation:.2f}, where 1 is usual): a firm can score below one that lies further "
            "from the frontier. The ranking rests on the chosen families, so compare it with that "
            "of the residuals, which the classical model follows."
        )


def on_lasting_noise(model: "Frontier", params: Array) -> Iterator[str]:
    if model.lasting is not None:
        u = model.posterior(params, Query())[:, MEAN] / model.to_natural_logs
        yield from on_autocorrelation(
            model, model.rows_at(params).values["e"] + model.distribution.sign * u
        )


def on_autocorrelation(model: "Frontier", errors: Array) -> Iterator[str]:
    """Under AR(1), successive changes have correlation (rho - 1) / 2, whatever the firm's level."""
    firms, changes = model.scored.groups.unit_of_row, np.diff(errors)
    within, weights = firms[2:] == firms[:-2], model.scored.row_weights
    weights = within * (1 if weights is None else weights[2:])
    earlier, later = changes[:-1], changes[1:]
    rho = 1 + 4 * (weights @ (earlier * later)) / (weights @ (earlier**2 + later**2))
    # Without autocorrelation, its standard error is about 1.4 / sqrt(n).
    if rho > _AUTOCORRELATED and rho * np.sqrt(within.sum()) > 5:
        yield (
            f"A firm's errors are autocorrelated, at about {min(rho, 1):.1f}, but the model takes "
            "them for independent. The slopes need vcov='robust', and the intervals of scores and "
            "ranks are too short even with that."
        )


def on_cusps(model: "Frontier", params: Array) -> Iterator[str]:
    a, b = Probability.from_score(1.0), Probability.from_tails(0.5 + np.array([1e-5, 1e-14]))
    for error in model.distribution.errors:
        if error.dependent and error.copula.kinked:
            values = model.typical_values(params)
            logs = error.copula.log_density(a, b, *(values[name] for name in error.dependence))
            if np.ptp(logs) > 0.05:
                yield (
                    f"{error.copula.name} has a cusp at its fold, so the likelihood has a narrow "
                    "spike or notch for every row. The estimate may rest on one, which flatters "
                    "its likelihood, and the standard errors are rough. folded_frank has no cusp."
                )
                return


def on_integration(model: "Frontier", params: Array) -> Iterator[str]:
    if (rule := model.choices.integration) is not None:
        coefficients = model.parameters.coefficients(params)
        exact = model.rebuilt(integration=None).llf(coefficients)
        yield (
            f"integration={rule!r} has an error of {model.llf(coefficients) - exact:+.4g} in the "
            f"log-likelihood: the default rule gives {exact:.4f} at these estimates. Scores use "
            "the default rule."
        )


def on_dummies(model: "Frontier", params: Array | None = None) -> Iterator[str]:
    design = model.design
    for term, count in Counter(design.frontier.terms).most_common(1):
        if len(term) == 1 and design.is_factor(term[0]):
            is_period = design.panel is not None and design.panel.names[1] in term[0].names()
            if count >= _MANY_LEVELS and len(design.kept) < _FEW_ROWS * count and not is_period:
                yield (
                    f"{term[0].text} gives {count:,} dummies with few rows each, which is slow and "
                    "biases sigma_v towards 0. If its levels are firms, remove it, and use "
                    "panel=(firm, period) with firm_effect='fixed'."
                )


TOPICS = (on_dummies, on_monotony, on_cusps, on_response, on_skew, on_lasting_noise, on_integration)
