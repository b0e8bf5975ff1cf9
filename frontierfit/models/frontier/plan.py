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
from frontierfit.models.frontier.piece import Guide
from frontierfit.models.frontier.space import LEAST_NOISE, FrontierSpace
from frontierfit.models.likelihood import Feature, Likelihood
from frontierfit.models.maximum import Diagnosis, Maximum
from frontierfit.models.model import Model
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
#: Below this share of its first spread, a part of what a firm adds may be on its way to 0.
_SLIGHT = 0.25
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
    def guides(self) -> list[Guide]:
        return [piece.guide(self) for piece in self.model.pieces]

    @cached_property
    def resolution(self) -> float:  # type: ignore[override]
        return max([SearchPlan.resolution, *(guide.resolution for guide in self.guides)])

    @cached_property
    def ordinary(self) -> dict[str, float]:
        """A first value for each shape, and for each copula its point of independence."""
        table = self.space.table
        values = {k: v for k, v in super().ordinary.items() if table[k].role is not Role.SCALE}
        for error in self.model.distribution.errors:
            values |= error.at_independence
        for guide in self.guides:
            values |= guide.ordinary()
        return values

    def first_values(self) -> dict[str, float]:
        """`ordinary`, with the partial correlations of least squares' residuals, tree by tree."""
        distribution, values = self.model.distribution, dict(self.ordinary)
        errors = [np.asarray(self.space.table[e.residual].offset) for e in distribution.errors]
        for key, (i, j) in distribution.correlations.items():
            slope = errors[i] @ errors[j] / (errors[i] @ errors[i])
            values[key] = np.clip(slope * errors[i].std() / errors[j].std(), -0.999, 0.999)
            errors[j] = errors[j] - slope * errors[i]
        return values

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
        for guide in self.guides:
            found = guide.simplifications(found)
        return found

    @cached_property
    def key(self) -> tuple[str, ...]:
        return (*super().key, self.model.describe().phrase)

    def nested(self) -> Sequence[Model]:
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
        points = self._around(nested) if any(nested) else starts.from_moments(self)
        for guide in self.guides:
            points = guide.starts(nested, points)
        return (starts.widened(self, x) for x in self.resumed or points)

    def resuming(self, maxima: Sequence[Maximum]) -> SearchPlan:
        """A copula's many starts lead to few maxima, which another sample has much like these."""
        model, distribution = self.model, self.model.distribution
        is_small = model.scored.groups.count < _ROWS_TO_RESUME * len(self.space.names)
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
        """Equations pin u down, so their copulas need fewer starts than the noise's."""
        distribution, space = self.model.distribution, self.space
        count = len(distribution.errors) - 1
        if not count:
            yield from starts.dependent(self, x)
        elif distribution.structure.signless:
            # Independence is a stationary point, so try all signs alike and then each one apart.
            apart = 1 - 2 * np.eye(count)[: count if count > 2 else count - 1]
            yield from (space.with_tau(x, 0.3 * signs) for signs in [np.ones(count), *apart])
        else:
            low, high = distribution.errors[-1].copula.tau_range
            spread_u, spread_v = space.spreads(x)
            # A weak copula has one maximum, unless u is so small that it is hard to find.
            if max(-low, high) > 0.5 or np.isclose(spread_u / spread_v, 0.8):
                for tau in sorted({np.clip(tau, low, high) for tau in (0.4, -0.4)} - {0.0}):
                    yield space.with_tau(x, tau)

    def canonical(self, found: Maximum) -> Array | None:
        """Where the thetas' common sign is immaterial, the first is positive."""
        distribution = self.model.distribution
        thetas = self.space.mask(*distribution.dependence)
        if not distribution.structure.signless or thetas.sum() < len(distribution.dependence):
            return None
        return np.diag(np.where(thetas, -1.0, 1.0)) if found.x[thetas][0] < 0 else None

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
        for guide in self.guides:
            count = guide.random_starts(count)
        if model.has_hessian:
            return count
        # Rival maxima abound in small samples, and only there is an integral's climb cheap.
        affordable = np.clip(_INTEGRATED_ROWS // model.scored.groups.count, 4, _RANDOM_STARTS)
        return 0 if "integral" in self.simplifications() else min(count, affordable)

    def random_start(self, best: Maximum, generator: np.random.Generator) -> Array:
        x = starts.at_random(self, generator)
        for guide in self.guides:
            x = guide.random_start(x, generator)
        return starts.widened(self, x)

    def probe(self, climber: Searcher, found: list[Maximum], thorough: bool) -> list[Maximum]:
        for guide in self.guides:
            found = guide.probe(climber, found, thorough)
        for probe in probes.ALL if thorough else (probes.no_inefficiency,):
            found = sorted(found, key=lambda each: (bool(each.degenerate), -each.llf))
            found = probe(self, climber, found)
        return found

    def subsample(self) -> Subsample | None:
        return self._subsample

    @cached_property
    def _subsample(self) -> Subsample | None:
        """Units across the ranked residuals, each weighted for its neighbours but the extremes."""
        model, space, groups = self.model, self.space, self.model.scored.groups
        if groups.units <= (_MANY_CLOSED_FORMS if model.has_hessian else _MANY_INTEGRALS):
            return None
        if model.has_hessian and model.rows_are_alike and not model.distribution.shapes:
            return None  # one short climb is all that it needs
        likeness = groups.mean(model.ols_residuals)
        # It would overfit the slopes, and least squares already has them nearly right.
        held = space.at_slopes(*space.table.having(Role.REGRESSION))
        for guide in self.guides:
            likeness, held = guide.likeness(likeness), guide.held_in_subsample(held)
        order = np.argsort(likeness)
        shares = np.sin(np.linspace(0, np.pi / 2, _SUBSAMPLE + 1)) ** 2
        ends = np.unique(np.round(groups.units * shares).astype(int))
        sizes = np.diff(ends)
        chosen = order[ends[:-1] + (sizes - np.arange(len(sizes)) % 2) // 2]
        weights = np.ones(groups.units) if model.scored.weights is None else model.scored.weights
        totals = np.add.reduceat(weights[order], ends[:-1])
        subset = model.subset(*model.sample.with_unscored(chosen, totals))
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
        x = self.without(x, "u")
        for guide in self.guides:
            x = guide.start_without_u(found, x)
        return x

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
            terms, rows = len(self.space.table["e"].names), self.model.scored.groups.count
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
        if key in space.of_firms:
            is_slight = np.exp(found.x[space.intercepts[key]]) < _SLIGHT * max(
                self.ordinary[key], 1
            )
            return self.without(found.x, space.table[key].owner) if is_slight else None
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
        x = self.space.with_spreads(found.x, 0.3) if lacks_u(found) else found.x
        for guide in self.guides:
            x = guide.revived(x)
        return x

    def diagnose(self, found: Maximum, scored: Likelihood | None = None) -> Diagnosis:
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
                share = _KINK_BANDWIDTH * model.scored.groups.count ** (-1 / 3)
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
        periods = np.max(self.model.scored.groups.sizes)
        return float(np.sqrt(variance * (spread_u**-2 + periods / spread_v**2)))

    def explain_bound(self, found: Maximum, key: str, side: int) -> str:
        space, entry, diagnosis = self.space, self.space.table[key], found.diagnosis
        if key in diagnosis.vanished:
            idle = ", ".join(np.array(space.names)[diagnosis.unidentified])
            return (
                f"{key} is on its boundary at 0, so no {self.model.scales[key]} is found, and it "
                "gets no standard error."
            ) + (f" The data then say nothing about {idle}." if idle else "")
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
