"""Families by name. Plugins load on first use, and a broken one harms only itself."""

import re
import sys
import threading
import warnings
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pandas as pd
import pluggy

from frontierfit.errors import FrontierError, FrontierWarning, unknown
from frontierfit.families import builtin, hooks
from frontierfit.families.base import Family
from frontierfit.families.closed_form import ClosedForm, DensityOnly
from frontierfit.families.copula import Copula
from frontierfit.families.copulas.constructions import Folded, Rotated
from frontierfit.families.marginal import Inefficiency, Noise
from frontierfit.families.scipy_adapter import from_scipy, is_scipy
from frontierfit.numerics.special import quiet

_KINDS: dict[str, tuple[type[Family], str]] = {
    "copula": (Copula, "frontierfit_copulas"),
    "noise": (Noise, "frontierfit_noises"),
    "inefficiency": (Inefficiency, "frontierfit_inefficiencies"),
}
_LOADING = threading.RLock()


class Registry:
    """The families of some plugins, with the package that owns each."""

    def __init__(self, pending: Iterable[EntryPoint] = ()) -> None:
        self.families: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}
        self.owners: dict[tuple[str, str], str] = {}
        self.closed_forms: list[ClosedForm] = []
        self.problems: list[str] = []
        self.pending = sorted(pending, key=lambda point: point.name)
        self.add(builtin, "frontierfit")

    def load(self) -> None:
        """Load the waiting entry points. A plugin may itself ask for a family meanwhile."""
        while ready := [point for point in self.pending if not _is_importing(point.module)]:
            point = ready[0]
            self.pending.remove(point)
            owner = point.dist.name if point.dist else point.name
            try:
                self.add(point.load(), owner)
            except (Exception, SystemExit) as error:  # a plugin can fail in any way
                self.problems.append(
                    f"The plugin {owner} failed to load: {type(error).__name__}: {error}"
                )

    def add(self, plugin: object, owner: str) -> None:
        """Take in a module or object with hook implementations: nothing, if a hook fails."""
        # A manager for each plugin tells whose a family is, and keeps failures apart.
        manager = pluggy.PluginManager("frontierfit")
        manager.add_hookspecs(hooks)
        manager.register(plugin, owner)
        manager.check_pending()
        if not manager.get_hookcallers(plugin):
            raise FrontierError("It has no function marked with @frontierfit.hookimpl.")
        offers = [
            (kind, each)
            for kind, (_, hook) in _KINDS.items()
            for offered in getattr(manager.hook, hook)()
            for each in offered
        ]
        forms = [each for offered in manager.hook.frontierfit_closed_forms() for each in offered]
        if not all(isinstance(each, ClosedForm) for each in forms):
            raise FrontierError("Its closed forms must be instances of frontierfit.ClosedForm.")
        self.closed_forms += forms if plugin is builtin else map(DensityOnly, forms)
        for kind, each in offers:
            try:
                self._add_family(kind, each, owner)
            except FrontierError as error:
                self.problems.append(f"One {kind} from {owner} was left out. {error}")

    def _add_family(self, kind: str, each: Any, owner: str) -> None:
        name = _validated(kind, each).name
        if self.find(kind, name) is not None:
            base = re.sub(r"^(folded_)+|(90|180|270)$", "", name)
            first = self.owners.get((kind, name)) or self.owners.get((kind, base), "frontierfit")
            raise FrontierError(f"The name {name!r} that {owner} asks for belongs to {first}.")
        self.families[kind][name], self.owners[kind, name] = each, owner

    def find(self, kind: str, name: str) -> Any:
        """The family with this name, which for a copula may ask for folding and rotation."""
        found = self.families[kind].get(name)
        if found is not None or kind != "copula":
            return found
        if name.startswith("folded_") and (base := self.find(kind, name.removeprefix("folded_"))):
            return _derived(Folded, base)
        turn = re.fullmatch(r"(.+)(90|180|270)", name)
        if turn and turn[1] in self.families[kind]:
            return _derived(Rotated, self.families[kind][turn[1]], int(turn[2]))
        return None


@cache
def _derived(construction: Any, *arguments: Any) -> Copula:
    return construction(*arguments)


def _is_importing(module: str) -> bool:
    """Whether a module is half imported, so that its hooks may be still to come."""
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False)


@cache
def _installed() -> Registry:
    return Registry(entry_points(group="frontierfit"))


def registry() -> Registry:
    """The built-in families and those of every installed plugin."""
    with _LOADING:
        loaded = _installed()
        known = len(loaded.problems)
        loaded.load()
    for problem in loaded.problems[known:]:
        warnings.warn(problem, FrontierWarning, stacklevel=2)
    return loaded


def _validated(kind: str, given: Any) -> Any:
    contract = _KINDS[kind][0]
    if isinstance(given, type) and issubclass(given, contract):
        raise FrontierError(f"{given.__name__} is a class. Give an instance: {given.__name__}().")
    if not isinstance(given, contract):
        raise FrontierError(
            f"The {kind} must be a name or an instance of frontierfit.{contract.__name__}, "
            f"not {given!r}."
        )
    given.validate()
    return given


def family(kind: str, given: Any) -> Any:
    """The family of this kind ("copula", "noise" or "inefficiency") with the given name.

    A family given as an object is checked and returned. A distribution from scipy.stats goes
    through `from_scipy`.

    Examples
    --------
    >>> family("copula", "clayton90").tau(2.0)
    -0.5
    """
    if kind not in _KINDS:
        raise FrontierError(unknown("kind of family", kind, _KINDS))
    if is_scipy(given):
        return from_scipy(given, kind)
    if not isinstance(given, str):
        return _validated(kind, given)
    loaded = registry()
    found = loaded.find(kind, given)
    if found is None:
        names = list(loaded.families[kind])
        if kind == "copula" and re.search(r"^fold|\d$", given):
            names += [
                each
                for name in names
                for each in (f"folded_{name}", f"{name}90", f"{name}180", f"{name}270")
            ]
        raise FrontierError(" ".join([unknown(kind, given, names), *loaded.problems]))
    return found


@quiet
def available() -> pd.DataFrame:
    """Every registered family, with its parameters, its package and, for a copula, tau's range.

    Any copula can also be rotated (`clayton90`) or folded (`folded_frank`) by name.

    Examples
    --------
    >>> available().query("kind == 'noise'")["name"].tolist()[:3]
    ['normal', 'logistic', 'laplace']
    """
    loaded, rows = registry(), []
    for kind, families in loaded.families.items():
        for name, each in families.items():
            ranges = [f"{parameter.name} {parameter.range_text}" for parameter in each.parameters]
            row: dict[str, Any] = {"kind": kind, "name": name}
            row["parameters"] = ", ".join(
                ranges if kind == "copula" else [each.scale_name, *ranges]
            )
            try:
                taus = each.tau_range if kind == "copula" else (float("nan"),) * 2
            except Exception as error:  # a plugin can fail in any way
                warnings.warn(
                    f"The copula {name!r} is broken: {error}", FrontierWarning, stacklevel=2
                )
                taus = (float("nan"),) * 2
            row |= {"tau_min": round(taus[0], 3) + 0.0, "tau_max": round(taus[1], 3) + 0.0}
            rows.append(row | {"package": loaded.owners[kind, name]})
    return pd.DataFrame(rows)
