"""Sample selection. A row is seen if q + w > 0, with q = z'g and w normal and tied to the noise:

    seen:      Φ(q) f(e | seen),   which `distributions.error_term` gives
    not seen:  Φ(-q)

With a Gaussian copula and normal/half-normal errors this is Greene (2010). In a panel the first
factor stands inside the firm's integrals.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from frontierfit.distributions.error_term import SELECTION
from frontierfit.errors import FrontierError
from frontierfit.formula import Design
from frontierfit.formula.specification import FRONTIER
from frontierfit.models.frontier import build
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.piece import Guide, Piece, Term
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.likelihood import Feature, Lack
from frontierfit.models.model import Description, Model
from frontierfit.models.pieces.probit_likelihood import logs_and_slopes, on_all_rows
from frontierfit.models.pieces.probit_search import ProbitGuide
from frontierfit.models.predictors import LinearPredictor, Role
from frontierfit.numerics.groups import Groups
from frontierfit.parameters import Array, Link


def _by_unit(
    entry: LinearPredictor, signs: Array, units: Groups, coefficients: Array
) -> tuple[Array, Array]:
    logs, slopes = logs_and_slopes(entry.index(coefficients), signs)
    return units.total(logs), units.total(entry.basis * slopes, axis=1)


@dataclass(frozen=True)
class Probit(Piece):
    def entries(self, design: Design, unit: float, whiten: bool) -> list[LinearPredictor]:
        """It is whitened over all the rows, and holds those that are seen."""
        matrix = design.determinants[SELECTION]
        whole = (design.population or design).determinants[SELECTION]
        transform = build.columns_of(whole, whiten)[1]
        names = tuple(f"{SELECTION}.{name}" for name in matrix.names)
        entry = LinearPredictor(
            key=SELECTION,
            role=Role.PROBIT,
            owner=SELECTION,
            names=names,
            basis=transform.T @ matrix.values.T,
            link=Link(),
            offset=matrix.offset,
            transform=transform,
            has_intercept=matrix.has_intercept,
            section="Selection",
            shared=True,
        )
        return [entry]

    def check(self, model: Frontier) -> None:
        noise = model.distribution.noise
        if noise.dependent and noise.selection and model.lasting is not None:
            # An unseen row's chance is then not Φ(-q), but depends on its firm's u.
            raise FrontierError(
                "With a copula between a lasting u and the noise, rows that are not selected also "
                "tell of u, and this likelihood is not defined for that. Leave out copula=, or use "
                "time_effect='transient', with firm_effect= or persistent= for what lasts."
            )

    def lacks(self, model: Frontier, what: Lack) -> str | None:
        if what != "whole samples":
            return None
        units = "firms" if model.sample.is_panel else "rows"
        return (
            "Rows without a response may lack regressors too, so a whole sample cannot be drawn "
            f"from the model. Resample with method={units!r}."
        )

    def terms(self, model: FrontierLikelihood) -> dict[str, Term]:
        return {SELECTION: partial(_by_unit, *on_all_rows(model), model.sample.groups)}

    def without(self, model: Frontier, features: Sequence[Feature]) -> Frontier:
        if not {"selection dependence", "probit"} & set(features):
            return model
        noise, *others = model.distribution.errors
        distribution = replace(model.distribution, errors=(replace(noise, selection=None), *others))
        model = model.rebuilt(distribution=distribution)
        if "probit" not in features:
            return model
        rest = tuple(piece for piece in model.pieces if piece is not self)
        return model.rebuilt(replace(model.design, population=None), pieces=rest)

    def restrictions(self, model: Frontier) -> Iterator[tuple[str, Model]]:
        if model.is_free(model.distribution.noise.selection_error.dependence):
            yield "selection dependence", model.restrict("selection dependence")

    def hypotheses(self, model: Frontier) -> dict[str, tuple[Feature, ...]]:
        error = model.distribution.noise.selection_error
        names = (name for key in error.dependence for name in model.parameters[key].names)
        low, high = error.copula.tau_range
        is_testable = any(name not in model.fixed for name in names) and low < 0.02 and high > -0.02
        return {"no selection": ("selection dependence",)} if is_testable else {}

    def guide(self, plan: FrontierPlan) -> Guide:
        return ProbitGuide(plan)

    def derived(self, model: Frontier, params: Array) -> dict[str, float]:
        error = model.distribution.noise.selection_error
        values = model.typical_values(params)
        return {"tau.selection": error.copula.tau(*(values[key] for key in error.dependence))}

    def describe(self, model: Frontier, description: Description) -> Description:
        copula = model.distribution.noise.selection_error.copula.name
        population = model.design.population or model.design
        formula = f"{population.response_name} {population.specification.determinants[SELECTION]}"
        facts = {"Selection": formula, "Selected": f"{model.scored.groups.count} rows"}
        return replace(
            description,
            title=f"{description.title} with sample selection",
            choices={**description.choices, "selection_copula": copula},
            phrase=f"{description.phrase}, {copula} selection copula",
            facts={**description.facts, **facts},
        )

    def notes(self, model: Frontier, params: Array, robust: bool) -> Iterator[str]:
        design = model.design
        in_frontier = {
            n for atom in design.recipe.parts.sides[FRONTIER].atoms for n in atom.names()
        }
        in_probit = {
            n for term in design.determinants[SELECTION].terms for a in term for n in a.names()
        }
        is_excluded = (in_probit & design.variables.keys()) - in_frontier
        if model.distribution.noise.selection and not is_excluded:
            yield (
                "The selection equation has no variable that the frontier lacks, so the correction "
                "rests on the chosen distributions alone. Add one that moves the selection, but "
                "not the response."
            )
