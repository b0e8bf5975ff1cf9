"""Who is in which group, by a column or by latent class, and each group's fit."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from frontierfit.call import Call, Scope
from frontierfit.data.groups import read_groups
from frontierfit.data.source import Source
from frontierfit.data.values import labels_of
from frontierfit.declared import FitOptions
from frontierfit.errors import DataError, FrontierError, FrontierWarning, refuse, unknown
from frontierfit.formula import Design, Specification
from frontierfit.formula.sample import chosen_rows
from frontierfit.formula.specification import FRONTIER
from frontierfit.formula.syntax import literal, parse
from frontierfit.meta.first_step import Group
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.options import Job, prepare
from frontierfit.parameters import Array
from frontierfit.result import Result

#: A group with fewer rows than this for each parameter is refused.
_ROWS_PER_PARAMETER = 2


@contextmanager
def naming(name: object) -> Iterator[None]:
    try:
        yield
    except FrontierError as error:
        raise type(error)(f"In group {name!r}: {error}") from error


def fitted(job: Job, scope: Scope, options: dict[str, Any], name: str) -> Result:
    result = job()
    result.call = Call(FitOptions, options, scope.used)
    if result.status != "interior":
        warnings.warn(
            f"In {name}: {' '.join(result.status_notes())}", FrontierWarning, stacklevel=6
        )
    return result


def of_classes(scope: Scope, options: dict[str, Any]) -> dict[Any, Group]:
    """Each row belongs to its likeliest class."""
    result = fitted(prepare(scope, **options), scope, options, "the classes")
    likeliest = result.class_probabilities()["class"].fillna(0).to_numpy(int)
    parts, groups = frontiers_of(result.estimate.model, result.estimate.params), {}
    for number, part in enumerate(parts, 1):
        groups[part.name] = Group(result, np.flatnonzero(likeliest == number), [part])
        if not len(groups[part.name].positions):
            raise DataError(f"{part.name} is no row's likeliest class. Use fewer classes.")
    return groups


def of_column(scope: Scope, group: Any, options: dict[str, Any]) -> dict[Any, Group]:
    """Every group is checked before any is fitted."""
    source = Source(options["data"], scope, parse(options["formula"]).names())
    specification = Specification("", panel=options.get("panel"), subset=options.get("subset"))
    chosen = chosen_rows(specification, source)
    codes, column = read_groups(source, group, "group", chosen), source.option(group, "group")
    codes = np.where(chosen, codes, -1)
    first = np.unique(codes, return_index=True)[1][int(codes.min() < 0) :]
    values = names = column.iloc[first].tolist()
    if isinstance(group, str) and group in source.value_labels:
        names = labels_of(source.variable(group))[first].tolist()
    if len(names) < 2:
        raise DataError(f"A metafrontier needs two groups or more, and group= gives {len(names)}.")
    given = options.get("selection")
    selections = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    for name in selections.keys() - set(names):
        raise FrontierError("In selection=: " + unknown("group", name, names))
    jobs, calls = {}, {}
    for name, value, row in zip(names, values, first, strict=True):
        own = _selection(selections.get(name), group, value, codes >= 0, codes == codes[row])
        calls[name] = options | own
        if own["selection"] is None and given is not None:
            calls[name].pop("selection_copula", None)
        with naming(name):
            jobs[name] = prepare(scope, **calls[name])
            _check_size(jobs[name])
    _check_levels({name: job.model.design for name, job in jobs.items()})  # type: ignore[attr-defined]
    groups = {}
    for name, job in jobs.items():
        with naming(name):
            result = fitted(job, scope, calls[name], f"group {name!r}")
        parts = frontiers_of(job.model, result.estimate.params)
        groups[name] = Group(result, np.sort(job.model.scored.positions), parts)
    return groups


def _selection(
    formula: Any, group: Any, value: object, anyone: Array, members: Array
) -> dict[str, Any]:
    """A selection with no left side, or with the groups' column there, is of who is a member."""
    node = parse(formula) if isinstance(formula, str) else None
    if node is None or not node.calls("~"):
        return {"selection": formula, "subset": members}
    *left, right = node.arguments
    if left and not (isinstance(group, str) and group in left[0].names()):
        return {"selection": formula, "subset": members}
    refuse(
        not isinstance(group, str), "A selection into the groups needs group= as a column's name."
    )
    column = group if group.isidentifier() else f"`{group}`"
    return {"selection": f"I({column} == {literal(value)}) ~ {right.text}", "subset": anyone}


def _check_size(job: Job) -> None:
    rows, count = job.model.scored.groups.count, len(job.model.free_names)
    if rows < _ROWS_PER_PARAMETER * count:
        raise DataError(
            f"There are too few rows: {rows} for {count} parameters. Merge it with another group."
        )


def _check_levels(designs: Mapping[Any, Design]) -> None:
    for atom in next(iter(designs.values())).recipe.parts.sides[FRONTIER].atoms:
        own = {name: (each.recipe.levels or {})[atom] or () for name, each in designs.items()}
        for name, levels in own.items():
            for level in (level for each in own.values() for level in each if level not in levels):
                raise DataError(
                    f"Group {name!r} lacks the level {level!r} of {atom.text}, so its frontier has "
                    "other terms than the rest. Merge that level with another, or remove the term."
                )
