"""The checks that every built-in family passes, for a plugin's own tests.

Each raises an `AssertionError` that says which property fails, and where.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import integrate

from frontierfit.distributions.composed_error import ComposedError
from frontierfit.distributions.convolution import integrated
from frontierfit.errors import FrontierError
from frontierfit.families import Copula, family
from frontierfit.families.base import Family
from frontierfit.families.closed_form import ClosedForm
from frontierfit.families.marginal import Marginal
from frontierfit.families.strength import STRONG_TAU
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.quadrature import EXACT, normal_rule
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array, Numbers

__all__ = ["check_closed_form", "check_copula", "check_family", "check_inefficiency", "check_noise"]

Points = Sequence[Sequence[float]] | None

_LEVELS = np.array([0.02, 0.11, 0.27, 0.46, 0.58, 0.77, 0.9, 0.985])
_STEP = 2e-6
#: A copula's cdf is often simulated, as SciPy's multivariate t is, and no fit uses it.
_CDF = 1e-3
_PANELS = 16


@dataclass
class _Case:
    """A family at one value of its parameters."""

    family: Any
    values: tuple[float, ...]

    def method(self, name: str) -> Callable[..., Any]:
        """As a fit calls it: with the limits that a plain formula leaves to its reader."""
        return getattr(self.family, "plain", {}).get(name, getattr(self.family, name))

    def __call__(self, method: str, *points: Any) -> Any:
        return self.method(method)(*points, *map(np.float64, self.values))

    def expect(
        self, claim: str, found: Numbers, wanted: Numbers, within: float, **at: Array
    ) -> None:
        found, wanted, *places = np.broadcast_arrays(found, wanted, *at.values())
        error = np.nan_to_num(np.abs(found - wanted) / np.maximum(np.abs(wanted), 1), nan=np.inf)
        worst = np.unravel_index(error.argmax(), error.shape)
        if error[worst] > within:
            names = [*at, *(parameter.name for parameter in self.family.parameters)]
            values = [*(place[worst] for place in places), *self.values]
            where = ", ".join(f"{k} = {v:g}" for k, v in zip(names, values, strict=True))
            raise AssertionError(
                f"The {self.family.kind} {self.family.name!r} fails: {claim}. Found "
                f"{found[worst]:.7g} for {wanted[worst]:.7g}{' at ' + where if where else ''}."
            )


@contextmanager
def _errors_as_failures() -> Iterator[None]:
    try:
        yield
    except FrontierError as error:
        raise AssertionError(str(error)) from error


def _cases(checked: Family, points: Sequence[Sequence[float]]) -> list[_Case]:
    return [_Case(checked, values) for values in dict.fromkeys(map(tuple, points))]


def _search_ends(checked: Any) -> list[_Case]:
    ends = [
        checked.starting_with(place, end)
        for place, parameter in enumerate(checked.searched_parameters)
        for end in parameter.limits
    ]
    return _cases(checked, ends)


def _check_broadcasting(cases: list[_Case], methods: Sequence[str], *points: Array) -> None:
    """Determinants give each row its own parameters."""
    columns = np.array([case.values for case in cases]).T[..., None]
    for method in methods if len(columns) else ():
        claim = f"{method} broadcasts over its parameters"
        try:
            together = cases[0].method(method)(*points, *columns)
        except (TypeError, ValueError) as error:
            raise AssertionError(f"{cases[0].family!r} fails: {claim}. {error}") from error
        rows = np.broadcast_to(together, (len(cases), len(points[0])))
        for case, row in zip(cases, rows, strict=True):
            case.expect(claim, row, case(method, *points), 1e-6)


@quiet
@_errors_as_failures()
def check_copula(copula: str | Copula, at: Points = None) -> None:
    """Check that the margins are uniform, and that `pdf`, `cdf`, `hfunc` and the rest agree.

    Parameters
    ----------
    copula
        A name or an object.
    at
        Tuples of parameters. The default is a few ordinary values, and tau = -0.5, 0.25 and 0.5.

    Examples
    --------
    >>> check_copula("clayton90", at=[(0.5,), (3.0,)])
    """
    checked = family("copula", copula)
    cases = []
    for values in at or _ordinary(checked):
        cases.append(_Case(checked, tuple(values)))
        _check_copula(cases[-1])
    _check_broadcasting(cases, ("pdf", "hfunc"), _LEVELS, _LEVELS[::-1])
    scores = np.array([-12.0, -6, -2, 0.1, 2, 6, 12])
    a, b = Probability.from_score(scores[:, None]), Probability.from_score(scores[None, :])
    for case in _search_ends(checked):
        numbers = np.exp(-np.abs(case("log_density", a, b))) + case("conditional", a, b).lower
        case.expect("it has no NaN where the search ends", 0 * numbers, 0, 0, a=a.lower, b=b.lower)
    if checked.independence is not None:
        case = _Case(checked, tuple(checked.independence))
        logs = case("log_density", *map(Probability.from_tails, (_LEVELS, _LEVELS[::-1])))
        case.expect("the density is 1 at `independence`", np.exp(logs), 1, 1e-5, a=_LEVELS)


def _ordinary(copula: Copula) -> Iterator[tuple[float, ...]]:
    """Values to check, at which no ridge is too narrow for fixed steps and nodes."""
    for theta in dict.fromkeys(copula.probes):
        if not copula.breaks_down(*theta) and abs(Copula.tau(copula, *theta)) < STRONG_TAU:
            yield theta
    # Only now, since a wrong hfunc has no meaningful tau.
    yield from dict.fromkeys(map(copula.with_tau, (-0.5, 0.25, 0.5)))


def _check_copula(case: _Case) -> None:
    a, b = np.meshgrid(_LEVELS, _LEVELS, indexing="ij")
    density, reached, top = case("pdf", a, b), case("hfunc", a, b), np.full(len(_LEVELS), 1 - 1e-9)
    case.expect("the density is not negative", np.minimum(density, 0), 0, 1e-12, a=a, b=b)

    uniform = "its margins are uniform"
    case.expect(f"{uniform}, so cdf(a, 1) = a", case("cdf", _LEVELS, top), _LEVELS, _CDF, a=_LEVELS)
    case.expect(f"{uniform}, so cdf(1, b) = b", case("cdf", top, _LEVELS), _LEVELS, _CDF, b=_LEVELS)
    nodes, weights = normal_rule(5.5)
    # A rule for each of many panels, since folding puts kinks and peaks between the quarters.
    points = (np.arange(_PANELS)[:, None] + nodes.lower).ravel() / _PANELS
    weights = np.tile(weights, _PANELS) / _PANELS
    level, node = np.meshgrid(_LEVELS, points, indexing="ij")
    over_b, over_a = case("pdf", level, node) @ weights, case("pdf", node, level) @ weights
    case.expect(f"{uniform}, so pdf integrates to 1 over b", over_b, 1, 1e-4, a=_LEVELS)
    case.expect(f"{uniform}, so pdf integrates to 1 over a", over_a, 1, 1e-4, b=_LEVELS)

    few = {"a": a[::2, 1::2], "b": b[::2, 1::2]}  # a cdf can be slow
    joint = Copula.cdf(case.family, *few.values(), *case.values)
    case.expect(
        "hfunc is the derivative of cdf in a", case("cdf", *few.values()), joint, _CDF, **few
    )
    slope = (case("hfunc", a, b + _STEP) - case("hfunc", a, b - _STEP)) / (2 * _STEP)
    case.expect("pdf is the derivative of hfunc in b", density, slope, 1e-5, a=a, b=b)
    case.expect("hinv inverts hfunc", case("hfunc", a, case("hinv", a, b)), b, 1e-6, a=a, p=b)

    both = Probability.from_tails(a), Probability.from_tails(b)
    logs, tails = case("log_density", *both), case("conditional", *both)
    case.expect("log_density is the log of pdf", np.exp(logs), density, 1e-6, a=a, b=b)
    for tail in (tails.lower, 1 - tails.upper):
        case.expect("conditional agrees with hfunc", tail, reached, 1e-6, a=a, b=b)
    generic = Copula.tau(case.family, *case.values)
    case.expect("tau is Kendall's tau of hfunc", case("tau"), generic, 1e-3)


def _check_marginal(checked: Marginal, at: Points) -> list[tuple[_Case, float]]:
    """Each case that was checked, with its mean."""
    cases, means = _cases(checked, at or checked.probes), []
    for case in cases:
        x = case("ppf", _LEVELS)
        # A wrong cdf has useless quantiles, which should not get the density blamed.
        cuts = np.r_[checked.support[0], np.sort(np.clip(x, -1e3, 1e3)), checked.support[1]]

        def density(point: Array, case: _Case = case) -> Array:
            return np.exp(case("logpdf", np.asarray(point)))

        masses = np.cumsum(_integrals(density, cuts))
        case.expect("the density is not negative", np.minimum(case("pdf", x), 0), 0, 1e-12, x=x)
        case.expect("the density integrates to 1", masses[-1], 1, 1e-5)
        inner = cuts[1:-1]
        case.expect("cdf is the integral of pdf", case("cdf", inner), masses[:-1], 1e-5, x=inner)
        case.expect("ppf inverts cdf", case("cdf", x), _LEVELS, 1e-7, p=_LEVELS)
        case.expect("logpdf is the log of pdf", density(x), case("pdf", x), 1e-7, x=x)

        scores = np.array([-5.0, -3, 0.2, 3, 5])
        back = case("tails", case("quantile", Probability.from_score(scores))).score
        case.expect("quantile inverts tails", back, scores, 1e-4, score=scores)
        means.append(sum(_integrals(lambda x: x * density(x), cuts)))
    _check_broadcasting(cases, ("pdf", "cdf"), cases[0]("ppf", _LEVELS))
    for case in _search_ends(checked):
        x = case("quantile", Probability.from_score(np.array([-3.0, 0, 3])))
        case.expect("its quantiles are finite where the search ends", 0 * x, 0, 0)
    return list(zip(cases, means, strict=True))


def _integrals(function: Callable[[Array], Array], cuts: Array) -> list[float]:
    return [
        integrate.quad(function, low, high, epsabs=1e-8, epsrel=1e-8, full_output=True)[0]
        for low, high in pairwise(cuts)
    ]


@quiet
@_errors_as_failures()
def check_noise(noise: Any, at: Points = None) -> None:
    """Check that the density integrates to 1 and to `cdf`, has mean 0, and that inverses invert.

    `at` holds tuples of shapes. The default is a few ordinary values.

    Examples
    --------
    >>> check_noise("genlogistic", at=[(0.5,), (4.0,)])
    """
    for case, mean in _check_marginal(family("noise", noise), at):
        case.expect("its mean is 0", mean, 0, 1e-4)


@quiet
@_errors_as_failures()
def check_inefficiency(inefficiency: Any, at: Points = None) -> None:
    """Check that the density integrates to 1 and to `cdf` from 0 on, and that inverses invert.

    `at` holds tuples of shapes. The default is a few ordinary values.

    Examples
    --------
    >>> check_inefficiency("weibull")
    """
    _check_marginal(family("inefficiency", inefficiency), at)


def check_family(given: Family, at: Points = None) -> None:
    """Run whichever of the three checks suits this object.

    Examples
    --------
    >>> check_family(family("noise", "laplace"))
    """
    if not isinstance(given, Family):
        raise AssertionError(f"{given!r} is not an instance of Copula, Noise or Inefficiency.")
    checks: dict[str, Callable[[Any, Points], None]] = {
        "copula": check_copula,
        "noise": check_noise,
        "inefficiency": check_inefficiency,
    }
    checks[given.kind](given, at)


@quiet
def check_closed_form(form: ClosedForm, **model: Any) -> None:
    """Check a closed form against the integral, for production and for cost.

    `model` holds the families and the parameters, as for `ComposedError`.
    """
    for cost in (False, True):
        error = ComposedError(cost=cost, **model)
        distribution, name = error.distribution, type(form).__name__
        noise = distribution.noise
        if not form.covers(noise.marginal, distribution.inefficiency, noise.copula):
            raise AssertionError(f"{name} does not cover the families of {error!r}.")
        rows = error.rows(np.quantile(error.rvs(200, 0), _LEVELS))
        found = form.logpdf(rows, distribution.sign)
        wanted = integrated(distribution, rows, EXACT).log
        np.testing.assert_allclose(found, wanted, 1e-6, 1e-6, err_msg=f"{name} fails at {error!r}.")
