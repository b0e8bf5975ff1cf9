"""What mixtures' plans share. Whatever concerns one frontier is left to that frontier's plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frontierfit.models.maximum import Degeneracy, Diagnosis, Maximum
from frontierfit.models.mixture.likelihood import MixtureLikelihood
from frontierfit.models.mixture.model import Mixture
from frontierfit.models.mixture.space import FAR_ODDS, MixtureSpace
from frontierfit.models.model import Model
from frontierfit.models.plan import SearchPlan, Subsample, normal_prior
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

#: A part with fewer rows than this for each parameter of its own fits them by chance.
ROWS_PER_PARAMETER = 4
#: The size of a subsample. It is used for twice as many units or more.
_SUBSAMPLE = 5000
#: The prior's standard deviation for the log odds, and for their change over one of a covariate.
_LOG_ODDS = 2.5


@dataclass(frozen=True, kw_only=True)
class MixtureDiagnosis(Diagnosis):
    #: The same point in each member's plan, diagnosed on the rows that the member holds.
    members: dict[str, Maximum]


def by_member(found: Maximum) -> dict[str, Maximum]:
    """A mixture's maximum as a point of each member's plan, by its prefix."""
    assert isinstance(found.diagnosis, MixtureDiagnosis)
    return found.diagnosis.members


def member_points(source: Maximum) -> list[Maximum]:
    """`by_member` without a diagnosis. A single frontier is its own one member."""
    plan = source.plan
    if not isinstance(plan, MixturePlan):
        return [source]
    return [
        replace(source, plan=plan.members[prefix], x=source.x[span])
        for prefix, span in plan.space.spans.items()
    ]


class MixturePlan(SearchPlan):
    model: Mixture
    space: MixtureSpace

    def __init__(self, model: Mixture) -> None:
        self.members = {prefix: each.plan() for prefix, each in model.members.items()}
        spaces = {prefix: each.space for prefix, each in self.members.items()}
        super().__init__(model, MixtureSpace(model, spaces))

    @cached_property
    def key(self) -> tuple[str, ...]:
        return (*super().key, self.model.describe().phrase)

    def nested(self) -> Sequence[Model]:
        features = [f for each in self.members.values() for f in each.simplifications()]
        return [self.model.restrict(feature) for feature in dict.fromkeys(features)]

    def restrictions(self) -> Iterator[tuple[str, Model]]:
        """The same step in every member that can take it."""
        members = [dict(member.restrictions()) for member in self.members.values()]
        for step in dict.fromkeys(step for steps in members for step in steps):
            pairs = zip(members, self.model.members.values(), strict=True)
            yield step, self.model.with_members([steps.get(step, same) for steps, same in pairs])

    def embedded(self, source: Maximum) -> Array:
        """From a mixture of simpler frontiers."""
        members = zip(self.members.values(), member_points(source), strict=True)
        own = [plan.embedded(point) for plan, point in members]
        return self.space.of_members(own, source.x[self._is_odds(source)])

    def around(self, sources: Sequence[Maximum]) -> Iterator[Array]:
        """The members' starts around the maxima of a mixture of simpler frontiers, in step."""
        for source in sources:
            own = [
                self.members[prefix].starts([[each]]) for prefix, each in by_member(source).items()
            ]
            points = [list(each) for each in own]
            odds = source.x[self._is_odds(source)]
            for number in range(max(map(len, points)) if source is sources[0] else 2):
                yield self.space.of_members((each[number % len(each)] for each in points), odds)

    def _is_odds(self, found: Maximum) -> Array:
        return found.plan.space.mask(*self.model.odds)

    def with_shares(self, x: Array, weights: Array) -> Array:
        """`x` with log odds near those of `weights`, (parts, units), by one Newton step."""
        x, shares = x.copy(), weights.mean(axis=1, keepdims=True)
        z = self.model.covariates[:, self.model.sample.scored_units]
        working = np.log(shares) + (weights - shares) / np.maximum(shares, 0.2)
        for k, key in enumerate(self.model.odds, 1):
            coefficients = np.linalg.lstsq(z.T, working[k] - working[0])[0]
            x[self.space.slices[key]] = coefficients @ self.space.freedom(key)[0]
        return self.space.clip(x)

    def subsample(self) -> Subsample | None:
        return self._subsample

    @cached_property
    def _subsample(self) -> Subsample | None:
        """Units that are evenly spaced across the ranked residuals."""
        sample, frontier = self.model.scored, self.model.parts[0].frontier
        if sample.groups.units < 2 * _SUBSAMPLE:
            return None
        order = np.argsort(sample.groups.mean(frontier.ols_residuals))
        step = len(order) / _SUBSAMPLE
        chosen = order[(step * (np.arange(_SUBSAMPLE) + 0.5)).astype(int)]
        weights = step * (np.ones(_SUBSAMPLE) if sample.weights is None else sample.weights[chosen])
        subset = self.model.subset(*self.model.sample.with_unscored(chosen, weights))
        return Subsample(subset, self.space.mask(), 5 * step)

    def idle(self, x: Array) -> Array | None:
        held = self.space.mask()
        for prefix, span in self.space.spans.items():
            own = self.members[prefix].idle(x[span])
            held[span] = False if own is None else own
        return held

    def leads_to(self, known: Maximum, x: Array) -> bool | None:
        spans = self.space.spans
        verdicts = [each.plan.leads_to(each, x[spans[p]]) for p, each in by_member(known).items()]
        return next((each for each in (True, False) if each in verdicts), None)

    def off_plateaus(self, found: Maximum) -> Iterator[Array]:
        for prefix, each in by_member(found).items():
            for own in each.plan.off_plateaus(each):
                yield self.space.with_member(found.x, prefix, own)

    def bound_ahead(self, found: Maximum, key: str) -> Array | None:
        column = self.space.intercepts[key]
        if key in self.model.odds:
            is_slight = abs(found.x[column]) > 3 and found.curvature[column, column] < 0.5
            far = FAR_ODDS * np.sign(found.x) * self.space.at_intercepts(key)
            return np.where(self.space.mask(key), far, found.x) if is_slight else None
        prefix = next(each for each in self.members if key.startswith(each))
        own = self.members[prefix].bound_ahead(by_member(found)[prefix], key.removeprefix(prefix))
        return None if own is None else self.space.with_member(found.x, prefix, own)

    def end_point(self, found: Maximum) -> tuple[Array, Array] | None:
        space = self.space
        for prefix, each in by_member(found).items():
            if end := each.plan.end_point(each):
                x, hold = end
                return space.with_member(found.x, prefix, x), space.with_member(
                    space.mask(), prefix, hold
                )
        return None

    def revived(self, found: Maximum) -> Array:
        own = [each.plan.revived(each) for each in by_member(found).values()]
        odds = found.x[self._is_odds(found)].clip(-FAR_ODDS / 2, FAR_ODDS / 2)
        return self.space.of_members(own, odds)

    def diagnose(self, found: Maximum) -> Diagnosis:
        space, model = self.space, self._subsample.model if self._subsample else self.model
        assert isinstance(model, MixtureLikelihood)
        sides = {key: side for key, side in space.sides(found.x).items() if key in model.odds}
        on_bound, vanished = [space.table[key].names[0] for key in sides], list[str]()
        weights = model.probabilities(found.coefficients, ROUGH)
        weights *= 1 if model.scored.weights is None else model.scored.weights
        unidentified, degenerate, efficient = space.mask(), list[Degeneracy](), True
        members = {}
        for (prefix, span), part, own in zip(
            space.spans.items(), model.parts, weights, strict=False
        ):
            plan, curvature = self.members[prefix], found.curvature[np.ix_(span, span)]
            each = members[prefix] = Maximum(
                plan, found.x[span], found.llf, curvature, found.ending
            )
            scored = part.frontier.subset(slice(None), model.sample.expanded(own) + 1e-300)
            each.diagnosis = verdict = plan.diagnose(each, scored)
            sides |= {prefix + key: side for key, side in verdict.sides.items()}
            on_bound += [prefix + name for name in verdict.on_bound]
            vanished += [prefix + name for name in verdict.vanished]
            unidentified[span] = verdict.unidentified
            efficient &= verdict.no_inefficiency
            degenerate += [
                replace(fault, key=prefix + fault.key, what=_within(prefix, fault.what))
                for fault in verdict.degenerate
            ]
        degenerate += self._collapsed(np.sum(weights * model.scored.groups.sizes, axis=1))
        return MixtureDiagnosis(
            sides,
            tuple(on_bound),
            unidentified,
            tuple(degenerate),
            tuple(vanished),
            efficient,
            members=members,
        )

    def _collapsed(self, rows: Array) -> Iterator[Degeneracy]:
        """`rows` are those that each part is expected to hold."""
        parts, names = self.model.parts, np.array(self.space.table.names)
        for part, count in zip(parts, rows, strict=True):
            others = np.concatenate([each.mixture_columns for each in parts if each is not part])
            own = set(names[np.setdiff1d(part.mixture_columns, others)]) - self.model.fixed.keys()
            if count < ROWS_PER_PARAMETER * len(own):
                what = "a class holds too few rows for its parameters"
                yield Degeneracy("", what, "Try fewer classes or fewer terms.", unending=True)
                return

    def rounded(self, found: Maximum) -> Model:
        members = [point.plan.rounded(point) for point in by_member(found).values()]
        if members == list(self.model.members.values()):
            return self.model
        return self.model.with_members(members)

    def is_jagged(self, found: Maximum) -> bool:
        return any(point.plan.is_jagged(point) for point in by_member(found).values())

    def log_priors(self, x: Array) -> Array:
        logs = normal_prior(x, 0, _LOG_ODDS)
        for prefix, span in self.space.spans.items():
            logs[..., span] = self.members[prefix].log_priors(x[..., span])
        return logs

    def blur(self, found: Maximum, errors: Array) -> float:
        spans = self.space.spans
        own = [each.plan.blur(each, errors[spans[p]]) for p, each in by_member(found).items()]
        return float(np.linalg.norm([*own, *errors[self._is_odds(found)]]))

    def explain_bound(self, found: Maximum, key: str, side: int) -> str:
        if key in self.model.odds:
            return (
                f"{key} runs to its boundary at {'-+'[side]}inf, so that one class holds no rows, "
                "and it gets no standard error."
            )
        prefix = next(each for each in self.members if key.startswith(each))
        own = self.members[prefix].explain_bound(
            by_member(found)[prefix], key.removeprefix(prefix), side
        )
        return f"In {prefix[:-1]}, {own}" if prefix else own


def _within(prefix: str, what: str) -> str:
    return f"in {prefix[:-1]} {what}" if prefix else what
