"""What only a system has: allocative errors, their cost, the first stage, and dependence."""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.design import Design
from frontierfit.distributions.error_term import GivenU
from frontierfit.distributions.joint import ErrorDistribution, Rows
from frontierfit.distributions.moments import joint_grid
from frontierfit.distributions.posterior import TE, summarise
from frontierfit.distributions.structures import JointNormalStructure
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array
from frontierfit.results.scores import rows_at


def elasticities(estimate: Estimate) -> Array:
    return estimate.params[estimate.model.slices["e"]][1:]


def allocative_errors(estimate: Estimate) -> dict[str, Array]:
    """w_j on each row. With prices this includes its mean, and needs positive elasticities."""
    natural, design = estimate.natural, estimate.design
    error_terms = natural.distribution.error_terms[1:]
    if not error_terms:
        raise FrontierError("Only a system has allocative errors: see fit_system.")
    if design.prices is None:
        values = rows_at(natural, estimate.params).values
        return {str(error_term.label): values[error_term.residual] for error_term in error_terms}
    # A condition's block is offset by minus its observed side.
    first, *others = np.where(elasticities(estimate) > 0, elasticities(estimate), np.nan)
    return {
        str(error_term.label): -natural.blocks[error_term.residual].offset - np.log(first / each)
        for error_term, each in zip(error_terms, others, strict=True)
    }


def cost_shares(estimate: Estimate) -> dict[str, Array]:
    """The share of each firm's cost due to each kind of inefficiency (Schmidt and Lovell 1979)."""
    if estimate.design.prices is None:
        raise FrontierError("Shares of cost need a system with prices=.")
    slopes, natural = elasticities(estimate), estimate.natural
    returns, values = slopes.sum(), dict(rows_at(natural, estimate.params).values)
    # Cost rises by exp(u / r), so this is the usual score with the frontier's errors divided by r.
    values |= {name: values[name] / returns for name in ("e", "sigma_u", "sigma_v")}
    technical = summarise(natural.distribution, Rows(values))[:, TE]
    errors = np.column_stack([0 * technical, *allocative_errors(estimate).values()])
    allocative = np.exp(-errors @ slopes / returns) * returns / (np.exp(-errors) @ slopes)
    return {
        "technical": 1 - technical,
        "allocative": 1 - allocative,
        "total": 1 - technical * allocative,
    }


def first_stage(design: Design) -> pd.DataFrame:
    """For each endogenous regressor, the F test and partial R² of its excluded instruments."""
    if not design.equations:
        raise FrontierError("Only a system with equations= has a first stage.")
    root = np.ones(len(design.response)) if design.weights is None else np.sqrt(design.weights)
    table = {}
    for each in design.equations:
        matrix, response = each.regressors, each.response - each.regressors.offset
        response = response - response.mean() * matrix.has_intercept
        included = (
            matrix.basis
            @ np.linalg.qr(np.delete(np.linalg.inv(matrix.to_coefficients), each.excluded, axis=1))[
                0
            ]
        )
        full, short = (
            np.sum(
                (
                    (
                        response
                        - columns @ np.linalg.lstsq(columns * root[:, None], response * root)[0]
                    )
                    * root
                )
                ** 2
            )
            for columns in (matrix.basis, included)
        )
        count, rest = len(each.excluded), len(response) - len(matrix.names)
        statistic = (short - full) / count / (full / rest)
        table[each.name] = (
            statistic,
            count,
            rest,
            special.fdtrc(count, rest, statistic),
            1 - full / short,
        )
    return pd.DataFrame.from_dict(
        table, orient="index", columns=["f", "df1", "df2", "p_value", "partial_r2"]
    )


def dependence(distribution: ErrorDistribution, values: dict[str, float]) -> dict[str, float]:
    """corr(u, |w|) for each equation, and the correlations given u that the partial ones imply."""
    found = {}
    for error_term in distribution.error_terms[1:]:
        if distribution.structure is JointNormalStructure:  # Nabeya (1951)
            (rho,) = (values[name] for name in error_term.dependence)
            found[f"corr(u, |w.{error_term.label}|)"] = (
                np.sqrt(1 - rho**2) + rho * np.arcsin(rho) - 1
            ) / (np.pi / 2 - 1)
        elif error_term.dependent:
            u, error, weights = joint_grid(distribution, error_term, values)
            moments = np.cov(
                np.broadcast_to(u, error.shape).ravel(),
                np.abs(error).ravel(),
                aweights=weights.ravel(),
            )
            found[f"corr(u, |w.{error_term.label}|)"] = moments[0, 1] / np.sqrt(
                moments[0, 0] * moments[1, 1]
            )
    if distribution.structure.proper and len(distribution.correlations) > 1:
        loadings = dict(enumerate(np.eye(len(distribution.error_terms))))
        own = dict(loadings)
        for name, (i, j) in reversed(distribution.correlations.items()):
            loadings[j] = values[name] * own[i] + np.sqrt(1 - values[name] ** 2) * loadings[j]
        for name, (i, j) in distribution.correlations.items():
            found[name.replace("rho", "corr", 1)] = loadings[i] @ loadings[j]
    return found


def negative_mass(distribution: ErrorDistribution, values: dict[str, float]) -> float:
    """The integral of the negative part of a structure that is not a true density."""
    from scipy.stats import qmc  # slow to import

    points = qmc.Sobol(len(distribution.error_terms), seed=0).random_base2(16).T
    a = Probability.from_tails(points[0])
    terms = [
        GivenU(
            error_term,
            a,
            error_term.marginal.quick_quantile(
                Probability.from_tails(b), *(values[name] for name in error_term.shapes)
            ),
            values,
        )
        for error_term, b in zip(distribution.error_terms, points, strict=True)
    ]
    joint = distribution.structure(
        terms, {edge: values[name] for name, edge in distribution.correlations.items()}, None
    )
    return float(np.maximum(-np.asarray(joint.factor), 0).mean())
