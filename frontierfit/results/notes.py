"""The verdict on an estimate, in plain sentences."""

import re
from collections.abc import Iterator

import numpy as np

from frontierfit.design import Design
from frontierfit.estimation.estimate import Estimate
from frontierfit.estimation.maxima import Maximum
from frontierfit.models.build import row_order
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import EXACT
from frontierfit.parameters import Array
from frontierfit.results import systems
from frontierfit.results.derived import sample_third_moment, typical_values
from frontierfit.results.scores import mean_efficiency

#: A maximum this near the estimate is a rival, if its mean efficiency differs by this much.
_RIVAL_LLF, _RIVAL_EFFICIENCY = 2.0, 0.03
_REFERENCE_LEVEL = (
    " If u vanishes in a factor's reference level, choose another with relevel(), and the other"
    " levels get theirs."
)
_LOG_NAME = re.compile(r"log|ln", re.IGNORECASE)


def status(estimate: Estimate, flat: Array) -> str:
    if estimate.best.sides or estimate.best.degenerate:
        return "boundary"
    return "flat" if flat.any() else "interior"


def on_status(estimate: Estimate, flat: Array) -> Iterator[str]:
    """Why the status is not "interior"."""
    best, model = estimate.best, estimate.model
    if best.no_inefficiency:
        yield _no_inefficiency(estimate)
    for key, side in best.sides.items():
        if key not in best.degenerate and not (key == "sigma_u" and best.no_inefficiency):
            yield _on_bound(best, key, side)
    if best.degenerate:
        yield (
            f"The likelihood rises all the way to a limit where {_limit(best)}, and has no other "
            f"maximum. {' and '.join(best.degenerate)} on that boundary gets no standard error, "
            "and the other standard errors and the scores should not be trusted. Try other "
            "families."
        )
    if flat.any():
        names = ", ".join(np.array(model.names)[flat])
        yield (
            f"The likelihood is flat in {names}: the data do not determine them, and they get no "
            "standard errors."
            + _REFERENCE_LEVEL
            * bool(re.search(r"_u\.Intercept, .*\[T\.", names))
        )


def _wrong_skew(estimate: Estimate) -> float:
    """The skewness of least squares' residuals in standard errors, positive if it is wrong."""
    model = estimate.model
    return (
        model.distribution.sign
        * sample_third_moment(model)
        / model.unit**3
        * np.sqrt(model.layout.count / 6)
    )


def _skew_hides_u(estimate: Estimate) -> bool:
    """A panel finds u in the differences between firms, and not in the skew."""
    pooled = estimate.model.starts is None
    return pooled and estimate.best.no_inefficiency and _wrong_skew(estimate) > 0


def _no_inefficiency(estimate: Estimate) -> str:
    best, distribution = estimate.best, estimate.model.distribution
    text = (
        "sigma_u is on its boundary at 0, so no inefficiency is found, and it gets no standard "
        "error."
    )
    if idle := np.array(best.chart.names)[best.unidentified].tolist():
        text += f" Without inefficiency the data say nothing about {', '.join(idle)}."
    if (
        _skew_hides_u(estimate)
        and not distribution.noise.shapes
        and len(distribution.error_terms) == 1
    ):
        cost = ", cost=True" if distribution.cost else ""
        others = "" if estimate.model.tabulated else ", with your determinants"
        text += (
            " The cause is wrong skewness: the least-squares residuals are skewed the opposite way "
            "to inefficiency. Skewed noise or dependence can explain that: "
            f"fit({estimate.design.specification.formula!r}, data, inefficiency='exponential', "
            f"noise='genlogistic', copula='fgm'{cost}){others}."
        )
    return text


def _on_bound(found: Maximum, key: str, side: int) -> str:
    parameter = found.chart.distribution.parameters[key]
    bound = (parameter.lower, parameter.upper)[side]
    if key == found.sole_source:
        return (
            f"sigma_u runs to its boundary at 0, and gets no standard error. u is then the larger "
            f"of 0 and {key}, so the determinants alone set the scores."
        )
    if key == "sigma_u" or (found.chart.model.blocks[key].varies and not parameter.in_units):
        return (
            f"{key} runs to its boundary at {bound:g} on most rows, so the coefficients of its "
            "determinants rest on a few rows and should not be trusted."
        )
    if parameter.closed[side]:
        return f"{key} is on its boundary at {bound:g}, so it gets no standard error."
    text = (
        f"{key} runs to its boundary at {bound:g}: the value shown is where the search stops, and "
        "it gets no standard error."
    )
    if parameter.in_units:
        text += (
            " In that limit u is exponential, with mean sigma_u² / |mu_u|, and sigma_u alone "
            "means little."
        )
    return text


def _limit(found: Maximum) -> str:
    distribution, reasons = found.chart.distribution, []
    for key in found.degenerate:
        if key in distribution.dependence:
            reasons.append(f"the dependence is all but perfect ({key})")
        elif key in distribution.shapes or key == "sigma_u":
            reasons.append(f"u merges with the intercept ({key})")
        elif key in ("sigma_v", *distribution.noise.shapes):
            reasons.append(
                f"the noise vanishes ({key} tends to 0) and the frontier rests on a few rows"
            )
        else:
            reasons.append(f"an equation's error collapses ({key})")
    return " and ".join(reasons)


def on_maxima(estimate: Estimate) -> Iterator[str]:
    best, *others = estimate.maxima
    limits = [each for each in others if each.degenerate and each.llf > best.llf + 1e-3]
    for limit in limits[:2]:
        yield (
            f"The likelihood is higher ({limit.llf:.2f} against {best.llf:.2f}) at a limit where "
            f"{_limit(limit)}. That is no composed error, so it is not the estimate: see `maxima`."
        )
    if cusped := _cusped_copula(estimate):
        yield (
            f"{cusped} has a cusp at its fold, so the likelihood has a narrow spike or notch for "
            "every row. The estimate may rest on one, which flatters its likelihood, and the "
            "standard errors are rough. folded_frank has no cusp."
        )
    close = [each for each in others if not each.degenerate and each.llf > best.llf - _RIVAL_LLF]
    if close:
        own, *scores = (mean_efficiency(estimate.natural, each.vector) for each in (best, *close))
        rival, score = max(zip(close, scores, strict=True), key=lambda pair: abs(pair[1] - own))
        if abs(score - own) > _RIVAL_EFFICIENCY:
            yield (
                f"A rival maximum only {best.llf - rival.llf:.2f} log-likelihood points lower has "
                f"mean efficiency {score:.3f}, against {own:.3f} here. The data hardly choose "
                "between them: see `maxima`."
            )


def _cusped_copula(estimate: Estimate) -> str:
    a, b = Probability.from_score(1.0), Probability.from_tails(0.5 + np.array([1e-5, 1e-14]))
    for error_term in estimate.model.distribution.error_terms:
        if error_term.dependent and error_term.copula.kinked:
            values = typical_values(estimate.natural, estimate.params)
            logs = error_term.copula.log_density(
                a, b, *(values[name] for name in error_term.dependence)
            )
            if np.ptp(logs) > 0.05:
                return error_term.copula.name
    return ""


def on_data(estimate: Estimate) -> Iterator[str]:
    design, model = estimate.design, estimate.model
    if rows := _dominant_rows(estimate):
        yield (
            f"{rows} dominates the likelihood, far beyond what the model expects. Check it, or "
            "refit without it."
        )
    response = design.response
    if not _LOG_NAME.search(design.response_name) and response.min() >= 0:
        lopsided = response.max() > 30 * response.min() and response.mean() > 1.3 * np.median(
            response
        )
        if model.unit > 2 or lopsided:
            yield (
                f"{design.response_name} looks like a level, but te = exp(-u) assumes that the "
                f"response is in logs. Use log({design.response_name}), or read u in the units of "
                "the response."
            )
    explained = model.distribution.noise.shapes or model.distribution.noise.dependent
    if _skew_hides_u(estimate) or (not explained and _wrong_skew(estimate) > 2):
        kind = "production" if model.distribution.cost else "cost"
        yield (
            f"The least-squares residuals are skewed like those of a {kind} frontier. If that is "
            f"what this is, pass cost={not model.distribution.cost}."
        )


def _dominant_rows(estimate: Estimate) -> str:
    """The row or firm that is far less likely than any should be, or that alone sets a slope."""
    model, design = estimate.model, estimate.design
    layout, labels = model.layout, design.kept[row_order(design)]
    logs = estimate.unit_logs
    deficit = (np.median(logs / layout.sizes) * layout.sizes - logs) / np.sqrt(layout.sizes)
    basis = model.blocks["e"].basis
    leverage = np.einsum("ij,ij->j", basis, basis) / layout.count
    leverage[leverage > 1 - 1e-12] = 0  # a row with a dummy of its own
    if deficit.max() > np.log(layout.units) + 5 + len(model.distribution.error_terms):
        rows = layout.positions(np.array([deficit.argmax()]))[0]
        residuals = model.rows(estimate.best.coefficients).values["e"][rows]
        row = rows[np.abs(residuals - np.median(residuals)).argmax()]
    elif leverage.max() > 0.9 and layout.count > 10 * len(basis):
        row = leverage.argmax()
    else:
        return ""
    return f"Row {design.index[labels[row] : labels[row] + 1].tolist()[0]!r}"


def _prices_in_levels(design: Design) -> list[str]:
    """Positive prices, not named as logs, that are too large, too near 0 or too varied for logs."""
    prices, texts = design.prices, design.specification.prices or ()
    assert prices is not None
    varied = (prices.min(axis=0) < 0.25) | (prices.std(axis=0) > 0.2 * prices.mean(axis=0))
    doubtful = (prices.min(axis=0) > 0) & ((prices.max(axis=0) > 25) | varied)
    # Logs of prices that straddle 1 take both signs, so one such column vouches for the rest.
    unnamed = np.array([not _LOG_NAME.search(text) for text in texts])
    if (prices[:, unnamed] <= 0).any():
        doubtful &= prices.max(axis=0) > 25
    return np.array(texts)[doubtful & unnamed].tolist()


def on_system(estimate: Estimate) -> Iterator[str]:
    design, distribution = estimate.design, estimate.model.distribution
    if design.prices is not None:
        names = np.array(design.frontier.names[1:])[systems.elasticities(estimate) <= 0]
        if len(names):
            yield (
                f"The elasticity of {', '.join(names)} is negative, so no input mix minimises "
                "cost. The likelihood is valid, but the affected mu and the cost of "
                "misallocation have no meaning."
            )
        if levels := _prices_in_levels(design):
            yield (
                f"The prices {', '.join(levels)} look like levels, but must be logs. If so, pass "
                f"'log({levels[0]})' and so on."
            )
    if design.equations:
        for name, statistic in systems.first_stage(design)["f"].items():
            if statistic < 10:
                yield (
                    f"The instruments of {name} are weak (first-stage F = {statistic:.1f}), so "
                    "its coefficient is unreliable."
                )
    if not distribution.structure.proper:
        mass = systems.negative_mass(
            distribution, typical_values(estimate.natural, estimate.params)
        )
        yield (
            f"structure={distribution.structure.name!r} is not a true density: {mass:.2%} of its mass is "
            "negative. Its likelihood flatters it and cannot be ranked against true ones, and "
            "its scores have no intervals."
        )


def on_integration(estimate: Estimate) -> Iterator[str]:
    if (rule := estimate.estimator.integration) is not None:
        exact = estimate.model.llf(estimate.best.coefficients, EXACT)
        yield (
            f"integration={rule!r} has an error of {estimate.best.llf - exact:+.4g} in the "
            f"log-likelihood: the default rule gives {exact:.4f} at these estimates. Scores use "
            "the default rule."
        )
