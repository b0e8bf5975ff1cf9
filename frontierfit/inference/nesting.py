"""Whether one fitted model is a restriction of another, and of what kind."""

from dataclasses import dataclass, field

import numpy as np

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.distributions.structures import JointNormalStructure
from frontierfit.errors import FrontierError
from frontierfit.estimation.chart import SearchSpace
from frontierfit.estimation.estimate import Estimate
from frontierfit.families.base import Family
from frontierfit.models.blocks import TIME, LinearPredictor
from frontierfit.parameters import Array


@dataclass
class Restriction:
    """How many parameters are restricted, and which of them to a bound or irregularly."""

    df: int
    on_bound: list[str] = field(default_factory=list)
    irregular: list[str] = field(default_factory=list)


def require_same_rows(one: Estimate, other: Estimate) -> None:
    """Likelihoods compare only if they are true densities of the same observations."""
    first, second = one.design, other.design

    def observed(estimate: Estimate) -> list[Array]:
        design = estimate.design
        inputs = design.frontier.values if design.prices is not None else None
        return [
            design.response,
            design.weights,
            inputs,
            *(each.response for each in design.equations),
        ]

    if len(first.response) != len(second.response):
        raise FrontierError(
            f"The models do not share their rows: one uses {len(first.response)} and the other "
            f"{len(second.response)}. Drop the rows with gaps first, and fit both again."
        )
    left, right = observed(one), observed(other)
    if len(left) != len(right) or not all(
        np.shape(a) == np.shape(b) and (a is None or np.allclose(a, b, rtol=1e-12, atol=0))
        for a, b in zip(left, right, strict=True)
    ):
        raise FrontierError(
            "The models do not explain the same data: their rows, responses, weights or "
            "endogenous variables differ."
        )


def _refuse(reason: str) -> FrontierError:
    return FrontierError(
        f"The first model is not nested in the second: {reason}. For such models use vuong."
    )


def restriction(small: Estimate, large: Estimate) -> Restriction:
    """What turns `large` into `small`, or an error that says why nothing does."""
    inner, outer = small.model, large.model
    found = Restriction(len(large.chart.names) - len(small.chart.names))
    if inner.distribution.cost != outer.distribution.cost or not np.array_equal(
        inner.starts, outer.starts
    ):  # type: ignore[arg-type]
        raise _refuse("they differ in cost= or panel=")
    if (
        inner.distribution.structure is not outer.distribution.structure
        and inner.distribution.dependence
    ):
        raise _refuse("their structures differ")
    implied = _special_case(inner.distribution.inefficiency, outer.distribution.inefficiency)
    for one, other in zip(
        inner.distribution.error_terms, outer.distribution.error_terms, strict=True
    ):
        shapes = _special_case(one.marginal, other.marginal)
        implied |= dict(zip(other.shapes, shapes.values(), strict=False)) | _dependence(
            one, other, found
        )
    for key, block in inner.blocks.items():
        if key not in outer.blocks or not _spans(large.chart, small.chart, key):
            raise _refuse(
                f"the second does not allow the first's {'frontier' if key == 'e' else key}"
            )
        if block.plain and key in small.chart.fixed and key not in large.chart.fixed:
            implied[key] = small.chart.fixed[key]
    for key, value in implied.items():
        parameter = outer.distribution.parameters[key]
        if key in large.chart.fixed:
            if large.chart.fixed[key] != value:
                raise _refuse(f"the second fixes {key} elsewhere")
        elif value in (parameter.lower, parameter.upper):
            (
                found.on_bound
                if outer.blocks[key].plain and np.isfinite(value)
                else found.irregular
            ).append(key)
        elif (
            key in outer.distribution.shapes
            or key in outer.distribution.noise.shapes
            or key in outer.distribution.dependence
        ) and not _is_regular(large, key, value):
            found.irregular.append(key)
    if found.df <= 0:
        raise _refuse(
            "it has no fewer parameters" + ("; pass the smaller model first" if found.df else "")
        )
    return found


def _is_regular(large: Estimate, key: str, value: float) -> bool:
    """Whether the likelihood is quadratic in a parameter, as the chi-square needs."""
    distribution = large.model.distribution
    # The score vanishes at a joint normal's theta = 0, and at a skew-normal's alpha = 0.
    symmetric = distribution.structure is JointNormalStructure or key in distribution.noise.shapes
    # A shape of u is barely identified, and the chi-square then rejects far too often.
    return key not in distribution.shapes and not (symmetric and value == 0)


def _special_case(inner: Family, outer: Family) -> dict[str, float]:
    if type(inner) is type(outer) and inner.name == outer.name:
        return {}
    if inner.name not in outer.special_cases:
        raise _refuse(f"{inner.name} is not among the special_cases of {outer.name}")
    return dict(
        zip((each.name for each in outer.parameters), outer.special_cases[inner.name], strict=True)
    )


def _dependence(inner: ErrorTerm, outer: ErrorTerm, found: Restriction) -> dict[str, float]:
    if inner.copula.name == outer.copula.name:
        return {}
    low, high = outer.copula.tau_range
    if inner.dependent or low > 0.02 or high < -0.02:
        raise _refuse(f"{inner.copula.name} is no special case of {outer.copula.name}")
    if outer.copula.independence is None:
        found.irregular += outer.dependence
        return {}
    return dict(zip(outer.dependence, outer.copula.independence, strict=True))


def _spans(outer: SearchSpace, inner: SearchSpace, key: str) -> bool:
    """Whether every index that the small model allows this block, the large one allows too."""
    large, small = outer.model.blocks[key], inner.model.blocks[key]
    if large.plain:
        return small.plain and (key not in outer.fixed or inner.fixed.get(key) == outer.fixed[key])
    if key == TIME and outer.model.time_effect.counts_up != inner.model.time_effect.counts_up:  # type: ignore[union-attr]
        return False
    columns, origin = _affine(outer, large)
    wanted, start = _affine(inner, small)
    in_units = large.parameter is None or large.parameter.in_units
    targets = np.column_stack([wanted, (start - origin) / (large.unit if in_units else 1)])
    rest = targets - columns @ np.linalg.lstsq(columns, targets)[0]
    return bool(np.abs(rest).max(initial=0) < 1e-6 * max(1, np.abs(targets).max(initial=0)))


def _affine(chart: SearchSpace, block: LinearPredictor) -> tuple[Array, Array]:
    """The free columns of a block's index, and the index without them, in the user's units."""
    directions, base = chart.freedom(block.key)
    columns = block.basis.T @ directions
    if block.parameter is None or block.parameter.in_units:
        return columns, block.unit * (base @ block.basis + block.offset)
    if block.plain:
        base = np.nan_to_num(block.parameter.link.index(block.link.value(base)), posinf=0, neginf=0)
    return columns, base @ block.basis + block.offset + np.log(block.unit)
