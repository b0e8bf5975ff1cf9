"""A frontier's plan for the search."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.models.frontier import notes, priors, probes, restrictions, starts
from frontierfit.models.frontier.build import SCALING, TIME
from frontierfit.models.frontier.diagnosis import (
    diagnose,
    idle_without,
    is_set_by_determinants,
    lacks_u,
)
from frontierfit.models.frontier.likelihood import NEGLIGIBLE_U, FrontierLikelihood
from frontierfit.models.frontier.space import LEAST_NOISE, FrontierSpace
from frontierfit.models.maximum import Diagnosis, Maximum
from frontierfit.models.model import Feature, Model
from frontierfit.models.plan import Searcher, SearchPlan, Subsample
from frontierfit.models.predictors import Role
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.model import Frontier

#: The size of a subsample, and the number of units above which it pays for an integral and for a
#: closed form.
_SUBSAMPLE, _MANY_INTEGRALS, _MANY_CLOSED_FORMS = 1000, 1500, 30_000
#: Random starts for each dimension after the first. A rare maximum draws about one in ten.
_RANDOM_STARTS = 15
#: The rows, over all its random starts, that an integral is worked out for.
_INTEGRATED_ROWS = 3000
#: With fewer rows than this for each parameter, each sample has rival maxima of its own.
_ROWS_TO_RESUME = 40
#: A kink's curvature is that of the rows near it: this share times n^(-1/3), the rate of Hall and
#: Sheather (1988) for the median.
_KINK_BANDWIDTH = 0.5
#: A u with this share of the noise's spread smooths its kinks at least as much.
_SMOOTHING_U = 0.3


class FrontierPlan(SearchPlan):
    model: "Frontier"
    space: FrontierSpace
    #: If set, the only starts.
    resumed: list[Array] | None = None

    @cached_property
    def ordinary(self) -> dict[str, float]:
        """A first value for each shape, and for each copula its point of independence."""
        table = self.space.table
        values = {k: v for k, v in super().ordinary.items() if table[k].role is not Role.SCALE}
        for error in self.model.distribution.errors:
            # A copula that does not name that point may well be 0/0 on it.
            point = error.copula.independence
            point = error.copula.with_tau(0.002) if point is None else point
            values |= zip(error.dependence, point, strict=True)
        return values

    def first_values(self) -> dict[str, float]:
        """`ordinary`, or better values where moments give them."""
        return self.ordinary

    def simplifications(self) -> list[Feature]:
        """What to take out for each of `nested`."""
        model, found = self.model, list[Feature]()
        if any(error.dependent for error in model.distribution.errors):
            found.append("dependence")
        elif model.distribution.correlated_noise:
            found.append("correlated noise")
        elif (
            self._dimensions > 1
            and not model.has_closed_form
            and len(model.distribution.errors) == 1
        ):
            found.append("integral")  # the closed form's maxima are much like its own
        if set(model.varying) - {TIME}:
            found.append("determinants")
        if TIME in model.varying:
            found.append("time effect")
        return found

    def nested(self) -> list[Model]:
        return (
            [] if self.resumed else [self.model.restrict(each) for each in self.simplifications()]
        )

    def restrictions(self) -> Iterator[tuple[str, Model]]:
        return restrictions.one_step_smaller(self.model)

    def embedded(self, source: Maximum) -> Array:
        if source.plan.space.table.names == self.space.table.names:
            return super().embedded(source)
        return restrictions.embedded(self, source)

    def starts(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        points = self.resumed or (
            self._around(nested) if any(nested) else starts.from_moments(self)
        )
        return (starts.widened(self, x) for x in points)

    def resuming(self, maxima: Sequence[Maximum]) -> SearchPlan:
        """A copula's many starts lead to few maxima, which another sample has much like these."""
        model, distribution = self.model, self.model.distribution
        is_small = model.sample.groups.count < _ROWS_TO_RESUME * len(self.space.names)
        if (
            is_small
            or distribution.shapes
            or not (model.rows_are_alike and distribution.dependence)
        ):
            return self
        plan, regular = (
            copy(self),
            [each for each in maxima if not (each.degenerate or lacks_u(each))],
        )
        plan.resumed = [each.x for each in regular[:2]] + list(starts.far_apart(self, maxima[0].x))
        return plan

    def _around(self, nested: Sequence[Sequence[Maximum]]) -> Iterator[Array]:
        dependence = self.model.distribution.dependence
        for maxima in nested:
            for source in maxima:
                x = starts.carried_over(self, source)
                yield x
                yield (x := starts.with_both_errors(self, source, x))
                lacks_copula = any(key not in source.plan.space.table for key in dependence)
                if source is maxima[0] and lacks_copula and self.space.mask(*dependence).any():
                    yield from self.dependent_starts(x)
        first = next(maxima[0] for maxima in nested if maxima)
        yield from starts.tilted(self, starts.carried_over(self, first))

    def dependent_starts(self, x: Array) -> Iterator[Array]:
        return starts.dependent(self, x)

    @cached_property
    def _dimensions(self) -> int:
        """The determinants' slopes, plus 1 if there are any and a shape or copula is free."""
        model, space = self.model, self.space
        slopes = np.sum(space.at_slopes(*model.varying))
        competing = space.mask(*model.distribution.shapes, *model.distribution.noise.dependence)
        return int(slopes + (slopes and competing.any()))

    @property
    def random_starts(self) -> int:
        """`starts` cover one dimension, but not the combinations of several."""
        model, count = self.model, _RANDOM_STARTS * min(max(self._dimensions - 1, 0), 2)
        if model.has_hessian:
            return count
        # Rival maxima abound in small samples, and only there is an integral's climb cheap.
        affordable = np.clip(_INTEGRATED_ROWS // model.sample.groups.count, 4, _RANDOM_STARTS)
        return 0 if "integral" in self.simplifications() else min(count, affordable)

    def random_start(self, best: Maximum, generator: np.random.Generator) -> Array:
        return starts.widened(self, starts.at_random(self, generator))

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        for probe in probes.ALL if thorough else (probes.no_inefficiency,):
            found = sorted(found, key=lambda each: (bool(each.degenerate), -each.llf))
            found = probe(self, climber, found)
        return found

    def subsample(self) -> Subsample | None:
        return self._subsample

    def _ranking(self) -> Array:
        """A figure for each unit, by which like units stand in for one another."""
        return self.model.sample.groups.mean(self.model.ols_residuals)

    @cached_property
    def _subsample(self) -> Subsample | None:
        """Units across the ranked residuals, each weighted for its neighbours but the extremes."""
        model, space, groups = self.model, self.space, self.model.sample.groups
        if groups.units <= (_MANY_CLOSED_FORMS if model.has_hessian else _MANY_INTEGRALS):
            return None
        if model.has_hessian and model.rows_are_alike and not model.distribution.shapes:
            return None  # one short climb is all that it needs
        order = np.argsort(self._ranking())
        shares = np.sin(np.linspace(0, np.pi / 2, _SUBSAMPLE + 1)) ** 2
        ends = np.unique(np.round(groups.units * shares).astype(int))
        sizes = np.diff(ends)
        chosen = order[ends[:-1] + (sizes - np.arange(len(sizes)) % 2) // 2]
        weights = np.ones(groups.units) if model.sample.weights is None else model.sample.weights
        subset = model.subset(chosen, np.add.reduceat(weights[order], ends[:-1]))
        # It would overfit the slopes, and least squares already has them nearly right.
        held = space.at_slopes(*space.table.having(Role.REGRESSION))
        return Subsample(subset, held, 4 if model.rows_are_alike else 5 * groups.units / _SUBSAMPLE)

    def without(self, x: Array, owner: str) -> Array:
        """`x` with this owner's scale at 0, and what then stops mattering at ordinary values."""
        space, idle = self.space, idle_without(self.model, self.space, owner)
        x = np.where(idle, space.with_values(0 * x, self.ordinary), x)
        return np.where(space.at_intercepts(f"sigma_{owner}"), space.lower, x)

    def start_without_u(self, found: Maximum) -> Array:
        """A start for the fit without inefficiency."""
        x = self.space.with_values(found.x, {"sigma_v": 1.0})
        if not self.model.distribution.noise.shapes:
            x[self.space.mask("e")] = 0
        if self.model.lasting is not None:  # the copula then still gives the noise a firm effect
            low, high = self.model.distribution.noise.copula.tau_range
            x = self.space.with_tau(x, min(0.4, high) if high > -low / 2 else max(-0.4, low))
        return self.without(x, "u")

    def idle(self, x: Array) -> Array | None:
        space = self.space
        others = (i for key, i in space.intercepts.items() if space.table[key].can_vanish)
        if min([space.spreads(x)[0], *(np.exp(x[i]) for i in others)]) > NEGLIGIBLE_U:
            return None
        gone = self.model.vanished(self.model.values(space.coefficients(x), residuals=False)[0])
        scales = space.mask(*(f"sigma_{owner}" for owner in gone))
        return idle_without(self.model, space, *gone) | scales if gone else None

    def leads_to(self, known: Maximum, x: Array) -> bool | None:
        if known.diagnosis.sides.get("sigma_v") == 0:
            # A regular maximum has more rows within the noise's reach than the frontier has terms.
            spread_u, spread_v = self.space.spreads(x)
            terms, rows = len(self.space.table["e"].names), self.model.sample.groups.count
            return spread_v < spread_u * min(0.05, terms / rows)
        if lacks_u(known) and self.space.spreads(x)[0] > 0.1:
            return False  # the ridge that ends there may well rise the other way
        return None

    def bound_ahead(self, found: Maximum, key: str) -> Array | None:
        space = self.space
        if "sigma_v" in found.diagnosis.sides:  # nothing else matters once the noise has vanished
            return None
        if key == "sigma_u" and space.spreads(found.x)[0] < 0.15:
            return self.without(found.x, "u")
        if (
            space.table[key].role is Role.LOCATION
            and (merged := self._merged(found, key)) is not None
        ):
            return merged
        return super().bound_ahead(found, key)

    def _merged(self, found: Maximum, key: str) -> Array | None:
        """If hardly any row's u is cut at 0: the same fit, with u's location past its limit."""
        space, entry = self.space, self.space.table[key]
        assert entry.parameter is not None
        part, high = space.table.slices[key], entry.parameter.limits[1]
        ratios = self.model.values(found.coefficients, residuals=False)[0][key]
        if not entry.parameter.degenerate[1] or np.quantile(ratios, 0.1) < high / 3:
            return None
        coefficients = found.coefficients.copy()
        # Shift mu_u until mu_u / sigma_u is twice its limit or more on every row.
        coefficients[part.start] += np.max(
            entry.index(coefficients[part]) * (2 * high / ratios - 1)
        )
        return np.where(space.mask("e"), found.x, space.locate(coefficients))

    def end_point(self, found: Maximum) -> tuple[Array, Array] | None:
        if found.diagnosis.sides.get("sigma_v") != 0:
            return None
        # A copula has no part in that limit, but on the way it can favour the frontier's few rows.
        space, keys = self.space, self.model.distribution.noise.dependence
        x = np.where(space.mask(*keys), space.with_values(0 * found.x, self.ordinary), found.x)
        return space.with_values(x, {"sigma_v": 5 * LEAST_NOISE}), space.at_intercepts(
            "sigma_v"
        ) | space.mask(*keys)

    def revived(self, found: Maximum) -> Array:
        return self.space.with_spreads(found.x, 0.3) if lacks_u(found) else found.x

    def diagnose(self, found: Maximum, scored: Model | None = None) -> Diagnosis:
        """`scored` holds the rows whose scores count, if these are not all of the model's."""
        scored = scored or (self._subsample.model if self._subsample else self.model)
        assert isinstance(scored, FrontierLikelihood)
        return diagnose(self.model, self.space, found, scored)

    def rounded(self, found: Maximum) -> "Frontier":
        model, errors = self.model, list(self.model.distribution.errors)
        spread_u, spread_v = self.space.spreads(found.x)
        for place, error in enumerate(errors):
            # The integral over u smooths the noise's kinks, but not those of the other errors.
            if error.kinked and (error.label or spread_u < _SMOOTHING_U * spread_v):
                share = _KINK_BANDWIDTH * model.sample.groups.count ** (-1 / 3)
                errors[place] = replace(error, rounding=share)
        if not any(error.rounding for error in errors):
            return model
        distribution = replace(model.distribution, errors=tuple(errors))
        return replace(model, choices=replace(model.choices, distribution=distribution))

    def is_jagged(self, found: Maximum) -> bool:
        """Where an error has an end, or where u is the larger of 0 and its location."""
        if any(error.bounded for error in self.model.distribution.errors):
            return True
        values = self.model.values(found.coefficients, residuals=False)[0]
        return is_set_by_determinants(self.space, found.diagnosis.sides, values)

    def prior(self, key: str) -> Callable[[Array], Array]:
        return priors.prior(self, key)

    def may_be_degenerate(self, x: Array) -> bool:
        """Scores are reversed only where corr(u, v) sd(v) exceeds sd(u)."""
        space, distribution = self.space, self.model.distribution
        spread_u, spread_v = space.spreads(x)
        if self.model.varying or space.table.having(Role.LOCATION) or spread_v < 10 * LEAST_NOISE:
            return True
        keys, copula = list(distribution.noise.dependence), distribution.noise.copula
        if not keys:
            return any(len(each.dependence) > 1 for each in distribution.errors)
        if len(keys) > 1 or copula.folded or keys[0] not in space.intercepts:
            return True
        tau = copula.tau(space.table[keys[0]].link.value(x[space.intercepts[keys[0]]]))
        # A spread is not quite a deviation, so a wide margin is left.
        return spread_u < spread_v * (0.2 + 2 * np.sin(np.pi / 2 * distribution.sign * tau))

    def blur(self, found: Maximum, errors: Array) -> float:
        """Rare regressors magnify the frontier's error, and a firm's rows narrow its u."""
        basis, in_frontier = self.space.table["e"].basis, self.space.mask("e")
        leverage = np.einsum("kn,kn->n", basis, basis).max() / max(len(basis), 1)
        variance = leverage * np.sum(errors[in_frontier] ** 2) + np.sum(errors[~in_frontier] ** 2)
        spread_u, spread_v = self.space.spreads(found.x)
        periods = np.max(self.model.sample.groups.sizes)
        return float(np.sqrt(variance * (spread_u**-2 + periods / spread_v**2)))

    def explain_bound(self, found: Maximum, key: str, side: int) -> str:
        space, entry, diagnosis = self.space, self.space.table[key], found.diagnosis
        if key == "sigma_u" and lacks_u(found):
            idle = ", ".join(np.array(space.names)[diagnosis.unidentified])
            return (
                "sigma_u is on its boundary at 0, so no inefficiency is found, and it gets no "
                "standard error."
            ) + (f" Without inefficiency the data say nothing about {idle}." if idle else "")
        values = self.model.values(found.coefficients, residuals=False)[0]
        if key == space.location and is_set_by_determinants(space, diagnosis.sides, values):
            return (
                "sigma_u runs to its boundary at 0, and gets no standard error. u is then the "
                f"larger of 0 and {key}, so the determinants alone set the scores."
            )
        if key == space.location:
            return super().explain_bound(found, key, side) + (
                " In that limit u is exponential, with mean sigma_u^2 / |mu_u|, and sigma_u alone "
                "means little."
            )
        if entry.parameter is not None and (key == "sigma_u" or entry.has_determinants):
            bound = (entry.parameter.lower, entry.parameter.upper)[side]
            return (
                f"{key} runs to its boundary at {bound:g} on most rows, so the coefficients of its "
                "determinants rest on a few rows and should not be trusted."
            )
        return super().explain_bound(found, key, side)

    def advice(self, found: Maximum, flat: Sequence[str]) -> Iterator[str]:
        if lacks_u(found) and "sigma_u" in found.diagnosis.sides:
            yield from notes.on_hidden_inefficiency(self.model)
        design, sources = self.model.design, self.model.choices.determinants
        for key in self.space.table.having(owner="u"):
            is_flat = self.space.table[key].names[0] in flat and key not in (SCALING, TIME)
            if is_flat and key in sources and design.has_factor(sources[key]):
                yield (
                    "If u vanishes in a factor's reference level, choose another with relevel(), "
                    "and the other levels get their standard errors."
                )
                return
