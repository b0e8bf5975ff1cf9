"""Whether one frontier is a restriction of another, and of what kind."""

from collections.abc import Mapping

import numpy as np

from frontierfit.distributions.error_term import ErrorTerm
from frontierfit.families.base import Family
from frontierfit.models.frontier.build import TIME
from frontierfit.models.frontier.likelihood import NEGLIGIBLE_U, FrontierLikelihood
from frontierfit.models.model import NotNested, Restriction
from frontierfit.models.predictors import Role
from frontierfit.models.space import SearchSpace
from frontierfit.parameters import Array


def holds_at_zero(model: FrontierLikelihood, owner: str) -> bool:
    return model.fixed.get(f"sigma_{owner}", np.inf) < NEGLIGIBLE_U * model.unit


def restriction(small: FrontierLikelihood, large: FrontierLikelihood) -> Restriction:
    inner, outer, table = small.distribution, large.distribution, large.parameters
    if {*map(type, small.pieces)} - {*map(type, large.pieces)}:
        raise NotNested("they are different kinds of model")
    found = Restriction(len(large.free_names) - len(small.free_names))
    efficient = holds_at_zero(small, "u")  # whatever describes u is then immaterial
    if inner.cost != outer.cost and not efficient:
        raise NotNested("they differ in cost=")
    if not (efficient or np.array_equal(np.asarray(small.lasting), np.asarray(large.lasting))):
        raise NotNested("they differ in panel=")
    if inner.structure is not outer.structure and inner.dependence:
        raise NotNested("their structures differ")
    implied = {} if efficient else special_case(inner.inefficiency, outer.inefficiency)
    for one, other in zip(inner.errors, outer.errors, strict=True):
        shapes = special_case(one.marginal, other.marginal)
        implied |= zip(other.shapes, shapes.values(), strict=False)
        implied |= {} if efficient else dependence(one, other, found)
    implied |= dependence(inner.noise.selection_error, outer.noise.selection_error, found)
    for part, general in zip(small.one_sided[1:], large.one_sided[1:], strict=False):
        if not holds_at_zero(small, part.owner):
            found.irregular += special_case(part.family, general.family)
    of_u = [*small.parameters.having(owner="u"), *inner.dependence]
    narrow, wide = (SearchSpace(each.parameters, each.fixed) for each in (small, large))
    # For each of the large model's rows, the same row of the small one.
    rows = np.argsort(small.scored.positions)[np.argsort(np.argsort(large.scored.positions))]
    for key, entry in small.parameters.items():
        if efficient and key in of_u:
            continue
        other_path = key == TIME and _counts_up(small) != _counts_up(large)
        if key not in table or other_path or not _spans(narrow, wide, key, rows):
            raise NotNested(
                f"neither allows all of the other's {'frontier' if key == 'e' else key}"
            )
        if entry.constant and key in small.fixed and key not in large.fixed:
            implied[key] = small.fixed[key]
    classify(implied, large, found)
    for scale in large.scales:
        owner = table[scale].owner
        is_lost = scale not in small.parameters or holds_at_zero(small, owner)
        if is_lost and not holds_at_zero(large, owner):
            keys = [*table.having(owner=owner), *(outer.dependence if owner == "u" else ())]
            names = [name for key in keys for name in table[key].names if name not in large.fixed]
            found.on_bound.append(scale)
            found.irregular += [name for name in names if name != scale]
            # Skewed noise can stand in for a little u, which the chi-bar does not allow for.
            found.irregular += outer.noise.shapes if owner == "u" else ()
    return found


def classify(implied: Mapping[str, float], large: FrontierLikelihood, found: Restriction) -> None:
    """Record which of the values that the small model implies are on a bound, or irregular."""
    table = large.parameters
    for key, value in implied.items():
        entry, parameter = table[key], table[key].parameter
        assert parameter is not None
        if key in large.fixed:
            if large.fixed[key] != value:
                raise NotNested(f"they hold {key} at different values")
        elif value in (parameter.lower, parameter.upper):
            is_bound = entry.constant and np.isfinite(value)
            (found.on_bound if is_bound else found.irregular).append(key)
        elif entry.role is not Role.SCALE and not _is_regular(large, key, value):
            found.irregular.append(key)


def _counts_up(model: FrontierLikelihood) -> bool:
    return model.choices.time_path is not None and model.choices.time_path.counts_up


def _is_regular(large: FrontierLikelihood, key: str, value: float) -> bool:
    """Whether the likelihood is quadratic in a parameter, as the chi-square needs."""
    entry = large.parameters[key]
    if any(entry.owner == part.owner for part in large.one_sided):
        return False  # its shape is barely identified, and the chi-square rejects too often
    # The score vanishes at 0 for a skew-normal's alpha, and wherever theta's sign is immaterial.
    signless = entry.role is Role.DEPENDENCE and large.distribution.structure.signless
    return value != 0 or not (signless or (entry.role, entry.owner) == (Role.SHAPE, "v"))


def special_case(inner: Family, outer: Family) -> dict[str, float]:
    if type(inner) is type(outer) and inner.name == outer.name:
        return {}
    if inner.name not in outer.special_cases:
        raise NotNested(f"{inner.name} is not among the special_cases of {outer.name}")
    names = (each.name for each in outer.parameters)
    return dict(zip(names, outer.special_cases[inner.name], strict=True))


def dependence(inner: ErrorTerm, outer: ErrorTerm, found: Restriction) -> dict[str, float]:
    if inner.copula.name == outer.copula.name:
        return {}
    low, high = outer.copula.tau_range
    if inner.dependent or low > 0.02 or high < -0.02:
        raise NotNested(f"{inner.copula.name} is no special case of {outer.copula.name}")
    if outer.copula.independence is None:
        found.irregular += outer.dependence
        return {}
    return dict(zip(outer.dependence, outer.copula.independence, strict=True))


def _spans(inner: SearchSpace, outer: SearchSpace, key: str, rows: Array) -> bool:
    """Whether every index that the small model allows this entry, the large one allows too."""
    small, large = inner.table[key], outer.table[key]
    if large.constant:
        return small.constant and (
            key not in outer.fixed or inner.fixed.get(key) == outer.fixed[key]
        )
    (columns, origin), (wanted, start) = _affine(outer, key), _affine(inner, key)
    in_units = large.role in (Role.REGRESSION, Role.LOCATION)
    targets = np.column_stack(
        [wanted[rows], (start[rows] - origin) / (large.unit if in_units else 1)]
    )
    rest = targets - columns @ np.linalg.lstsq(columns, targets)[0]
    return bool(np.abs(rest).max(initial=0) < 1e-6 * max(1, np.abs(targets).max(initial=0)))


def _affine(space: SearchSpace, key: str) -> tuple[Array, Array]:
    """The free columns of an entry's index, and the index without them, in the user's units."""
    entry, (directions, base) = space.table[key], space.freedom(key)
    columns = entry.basis.T @ directions
    if entry.parameter is None or entry.role is Role.LOCATION:
        return columns, entry.unit * (base @ entry.basis + entry.offset)
    if entry.constant:
        base = np.nan_to_num(entry.parameter.link.index(entry.link.value(base)), posinf=0, neginf=0)
    return columns, base @ entry.basis + entry.offset + np.log(entry.unit)
