"""The arrays of a model, and the means to make them again from other data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.groups import as_fitted, read_groups, renumber
from frontierfit.data.panel import Panel
from frontierfit.data.source import Source
from frontierfit.data.values import Factor, Value
from frontierfit.errors import DataError
from frontierfit.formula.evaluation import Evaluator, Memory
from frontierfit.formula.functions import SHIFTS
from frontierfit.formula.layout import Atoms, whole_matrix
from frontierfit.formula.matrix import COLLINEAR, Matrix
from frontierfit.formula.redundancy import Redundancy
from frontierfit.formula.sample import Levels, atom_values, chosen_rows, complete_rows, read_weights
from frontierfit.formula.slopes import Slopes, slope_name
from frontierfit.formula.specification import (
    FRONTIER,
    SCALING,
    Parts,
    Specification,
    determinants_role,
    equation_role,
)
from frontierfit.formula.syntax import Node
from frontierfit.numerics.groups import aligned, places_among


@dataclass(frozen=True, eq=False)
class Equation:
    """An endogenous regressor."""

    name: str
    response: np.ndarray
    regressors: Matrix


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that the fitted sample settled, so that other data are treated alike."""

    parts: Parts
    memory: Memory
    levels: Levels | None = None
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    redundancies: Mapping[str, Redundancy] = field(default_factory=dict)  # by role

    def omitting(
        self, matrices: Mapping[str, Matrix], atoms: Atoms, firms: Panel | None
    ) -> "Recipe":
        """Without these matrices' redundant dummies. `firms` have fixed effects."""
        absorbing = [FRONTIER, *map(equation_role, self.parts.endogenous)]
        redundancies = {
            role: Redundancy.of(matrix, atoms, firms if role in absorbing else None)
            for role, matrix in matrices.items()
        }
        omitted = {role: redundancy.names for role, redundancy in redundancies.items()}
        if firms is not None:
            # A determinant that never changes has joined each equation, whose effects absorb it.
            joined = {term for side in self.parts.explanatory().values() for term in side.products}
            for role in absorbing[1:]:
                matrix = matrices[role].without(omitted[role])
                ranges = pd.DataFrame(matrix.values).groupby(firms.firm).std(ddof=0).max()
                is_constant = ranges <= COLLINEAR * matrix.values.std(axis=0)
                columns = zip(matrix.names, matrix.terms, is_constant, strict=True)
                omitted[role] += tuple(
                    name for name, term, lost in columns if lost and term in joined
                )
        sides = {
            role: replace(terms, omitted=omitted[role]) for role, terms in self.parts.sides.items()
        }
        return replace(self, parts=replace(self.parts, sides=sides), redundancies=redundancies)


@dataclass(frozen=True, eq=False)
class Design:
    """A model's arrays, for the rows at positions `kept` of the input's `index`.

    Beside new data, a firm's fitted rows have the position just past its end.
    """

    specification: Specification
    response: np.ndarray
    response_name: str
    frontier: Matrix
    determinants: dict[str, Matrix]
    scaling: Matrix | None  # its intercept stands for the scale of u, and has no coefficient
    prices: np.ndarray | None
    equations: tuple[Equation, ...]
    panel: Panel | None
    weights: np.ndarray | None
    cluster: np.ndarray | None
    index: pd.Index
    kept: np.ndarray
    recipe: Recipe = field(repr=False)
    #: For all the input's rows: the variables by name, and the lags and leads.
    variables: dict[str, Value] = field(repr=False)
    shifted: dict[Node, Value] = field(repr=False)
    outside: int  # the number of rows that `subset` leaves out
    #: Under sample selection: these rows and those without a response, which have a 0 as theirs.
    population: "Design | None" = None

    def align(self, values: Any) -> np.ndarray:
        """One row for each of the input's, with NaN where a row was dropped."""
        return aligned(values, self.kept, len(self.index))

    def replay(self, data: Any, *, frontier_only: bool = False, also: str = "") -> "Design":
        """The same columns from new data.

        With `frontier_only` the response is NaN, and the only determinants are those of `also`.
        """
        subset = None
        if self.population is not None and not frontier_only:
            subset = selects(self.population.replay(data))
            if not subset.any():
                return replace(self, population=None).replay(data).take(slice(0))
        recipe = replace(self.recipe, memory=self.recipe.memory.copy())
        specification = replace(self.specification, weights=None, cluster=None, subset=subset)
        if frontier_only:
            kept_determinants = {also: specification.determinants[also]} if also else {}
            roles = [FRONTIER, *map(determinants_role, kept_determinants)]
            recipe = replace(recipe, parts=Parts(None, {k: recipe.parts.sides[k] for k in roles}))
            specification = Specification(specification.formula, kept_determinants)
        return assemble(specification, recipe, self._source(data, recipe.parts.names()), self.panel)

    def _source(self, data: Any, names: Iterable[str]) -> Source:
        """New data, in which each known firm has the identifier that it had in the fit."""
        if data is None:
            raise DataError("New data must be a data frame or a dict of arrays.")
        source = Source(data, {}, (name for name in names if name in self.variables))
        source.value_labels = self.recipe.value_labels
        if self.panel is not None and source.has(name := self.panel.names[0]):
            history = self.recipe.memory.history or self.panel
            known, labels = history.label[~history.gaps], source.value_labels.get(name, {})
            firms = as_fitted(source.option(name, "panel"), known, labels)
            source.corrected[name] = firms.set_axis(source.index)
        return source

    def with_history(self, fitted: "Design") -> "Design":
        """New rows, and then the same firms' fitted ones, which also tell of those firms."""
        if self.panel is None or fitted.panel is None:
            return self
        panel, rows = self.panel.with_history(fitted.panel)
        if not len(rows):
            return self
        past, own = fitted.take(rows), self.frontier
        return replace(
            self,
            response=np.concatenate([self.response, past.response]),
            frontier=own.without(set(own.names) - set(past.frontier.names)).above(past.frontier),
            determinants={k: v.above(past.determinants[k]) for k, v in self.determinants.items()},
            scaling=self.scaling and past.scaling and self.scaling.above(past.scaling),
            prices=None if past.prices is None else np.r_[self.prices, past.prices],
            equations=tuple(
                Equation(
                    new.name,
                    np.r_[new.response, old.response],
                    new.regressors.above(old.regressors),
                )
                for new, old in zip(self.equations, past.equations, strict=True)
            ),
            panel=panel,
            kept=np.append(self.kept, np.full(len(rows), len(self.index))),
        )

    def take(self, rows: Any) -> "Design":
        """A resample, by positions among the kept rows. A firm drawn twice is two firms."""
        rows = np.arange(len(self.kept))[rows]
        return replace(
            self,
            response=self.response[rows],
            frontier=self.frontier.take(rows),
            determinants={name: each.take(rows) for name, each in self.determinants.items()},
            scaling=self.scaling and self.scaling.take(rows),
            prices=None if self.prices is None else self.prices[rows],
            equations=tuple(
                replace(each, response=each.response[rows], regressors=each.regressors.take(rows))
                for each in self.equations
            ),
            panel=self.panel and self.panel.take(rows),
            weights=None if self.weights is None else _mean_one(self.weights[rows]),
            cluster=None if self.cluster is None else renumber(self.cluster[rows]),
            kept=self.kept[rows],
        )

    def resampled(self, rows: np.ndarray) -> "Design":
        """`take`, by positions among the population's rows if there is one."""
        if self.population is None:
            return self.take(rows)
        own = places_among(self.population.response == 1, rows)
        return replace(self.take(own), population=self.population.take(rows))

    def without(self, rows: np.ndarray) -> "Design":
        """As if these of the kept rows had never been there."""
        whole = self.population or self
        rest = self.resampled(np.flatnonzero(~np.isin(whole.kept, self.kept[rows])))
        if rest.panel is None:
            return rest
        span = rest.panel.time.min(), rest.panel.time.max()
        return replace(rest, panel=replace(rest.panel, span=span))

    def is_complete_in(self, data: Any) -> bool:
        """Whether new data have all of this design's variables."""
        source = self._source(data, self.variables)
        return all(map(source.has, [*self.variables, *(self.specification.panel or ())]))

    def firms_in(self, data: Any) -> np.ndarray | None:
        """The firm of each row of new data, if this is a panel and they name it."""
        return _firms(self._source(data, self.variables), self.specification.panel)

    @property
    def omitted(self) -> dict[str, tuple[str, ...]]:
        """The redundant dummies, by the role of the matrix that leaves them out."""
        own = {
            role: terms.omitted for role, terms in self.recipe.parts.sides.items() if terms.omitted
        }
        return own | (self.population.omitted if self.population else {})

    def has_factor(self, source: str) -> bool:
        """Whether these determinants include a factor."""
        atoms = self.recipe.parts.sides[determinants_role(source)].atoms
        return any(map(self.is_factor, atoms))

    def refuse_endogenous(self, source: str, what: str) -> None:
        """For determinants of something that the endogenous variables' own density depends on."""
        parts = self.recipe.parts
        for atom, left in product(parts.sides[determinants_role(source)].atoms, parts.endogenous):
            if set(atom.names()).issuperset(left.names()) and not atom.calls("lag"):
                raise DataError(
                    f"{what} cannot depend on {atom.text}. It helps to explain that endogenous "
                    "variable, so the likelihood would not be defined."
                )

    def is_factor(self, atom: Node) -> bool:
        return bool(self.recipe.levels and self.recipe.levels[atom])

    def natural_logs(self, node: Node | None = None) -> float:
        """One unit of an expression, by default the response, in natural logs: ln 10 for log10."""
        node = node or self.recipe.parts.response
        if node is None or not any(each.is_log for each in node.walk()):
            return 1.0
        if node.calls("log", "np.log") and len(node.arguments) == 1:
            return 1.0
        return self.slopes().natural_logs(node)

    def slopes(self) -> Slopes:
        source = Source(self.variables, {}, (), self.index)
        evaluate = Evaluator(source, self.recipe.memory)
        evaluate.values |= self.shifted
        atoms = atom_values(self.recipe.parts, evaluate, self.kept, self.recipe.levels)
        return Slopes(evaluate, atoms, self.kept)

    def frontier_slopes(self) -> dict[str, np.ndarray]:
        """For each numeric variable, the slope of the frontier's columns and offset, (n, k + 1).

        The slope is in the variable's log if it appears under one. Otherwise the variable is
        taken to be a log already.
        """
        slopes, terms = self.slopes(), self.recipe.parts.sides[FRONTIER]
        return {
            slope_name(paths): slopes.in_variable(paths, [terms])[0]
            for paths in slopes.paths(terms.atoms).values()
        }


def selects(population: Design) -> np.ndarray:
    """For each of the input's rows."""
    return population.align(population.response) == 1


def _firms(source: Source, panel: tuple[str, str] | None) -> np.ndarray | None:
    return np.asarray(source.raw(panel[0])) if panel and source.has(panel[0]) else None


def _mean_one(weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.max()  # so that the sum cannot overflow
    return shares / shares.mean()


def arrays_of(
    specification: Specification, parts: Parts, atoms: Atoms, whole: Mapping[str, Matrix]
) -> dict[str, Any]:
    """A design's fields that its expressions give. `whole` are with their redundant dummies."""
    matrices = {role: whole[role].without(terms.omitted) for role, terms in parts.sides.items()}
    numbers = {node: np.asarray(atoms[node]) for node in parts.single_columns()}
    rows = len(matrices[FRONTIER].values)
    return {
        "response": numbers[parts.response] if parts.response else np.full(rows, np.nan),
        "frontier": matrices[FRONTIER],
        "determinants": {
            name: matrices[determinants_role(name)] for name in specification.determinants
        },
        "scaling": matrices.get(SCALING),
        "prices": np.column_stack([numbers[p] for p in parts.prices]) if parts.prices else None,
        "equations": tuple(
            Equation(left.text, numbers[left], matrices[equation_role(left)])
            for left in parts.endogenous
        ),
    }


def shifted_by(evaluate: Evaluator) -> dict[Node, Value]:
    return {node: value for node, value in evaluate.values.items() if node.calls(*SHIFTS)}


def assemble(
    specification: Specification, recipe: Recipe, source: Source, fitted: Panel | None = None
) -> Design:
    """The design of the fitted sample or, if the recipe already has its levels, of new data."""
    parts, index, chosen = recipe.parts, source.index, chosen_rows(specification, source)
    evaluate, gaps = Evaluator(source, recipe.memory, chosen), {"subset": ~chosen}
    panel = weights = cluster = None
    if specification.panel is not None:
        panel = Panel.read(source, specification.panel, chosen, fitted.calendar if fitted else None)
        gaps["The panel's firm or period"] = panel.gaps
    if specification.weights is not None:
        weights = read_weights(specification.weights, source, chosen)
        gaps["weights"] = ~(weights > 0)
    if specification.cluster is not None:
        cluster = read_groups(source, specification.cluster, "cluster", chosen)
        gaps["cluster"] = cluster < 0
    is_new = recipe.levels is not None
    kept = complete_rows(parts, evaluate, gaps, needed=not is_new)
    atoms = atom_values(parts, evaluate, kept, recipe.levels)
    if not is_new:
        levels = {atom: v.levels if isinstance(v, Factor) else None for atom, v in atoms.items()}
        named = {
            *evaluate.variables,
            *(name for name in specification.panel or () if source.has(name)),
        }
        labels = {k: v for k, v in source.value_labels.items() if k in named}
        recipe = replace(recipe, levels=levels, value_labels=labels)
    if panel is not None:
        panel = panel.take(kept)
        panel = replace(panel, span=fitted.span if fitted else (panel.time.min(), panel.time.max()))
        panel.check_repeats(index[kept])
    whole = {role: whole_matrix(t, atoms, len(kept), role) for role, t in parts.sides.items()}
    if is_new:
        firms = _firms(source, recipe.memory.panel)
        for role, matrix in whole.items():
            recipe.redundancies[role].check_new_rows(
                matrix, None if firms is None else firms[kept], index[kept]
            )
    else:
        recipe = recipe.omitting(whole, atoms, panel if specification.fixed_effects else None)
    return Design(
        specification=specification,
        **arrays_of(specification, recipe.parts, atoms, whole),
        response_name=parts.response.text if parts.response else "",
        panel=panel,
        weights=None if weights is None else _mean_one(weights[kept]),
        cluster=None if cluster is None else renumber(cluster[kept]),
        index=index,
        kept=kept,
        recipe=recipe,
        variables=evaluate.variables,
        shifted=shifted_by(evaluate),
        outside=int(np.count_nonzero(~chosen)),
    )
