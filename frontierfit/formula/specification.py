"""What the user typed, and the same parsed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from frontierfit.errors import FormulaError
from frontierfit.formula.syntax import Node, parse, right_side, sides
from frontierfit.formula.terms import Terms, expand

FRONTIER, SCALING = "the frontier", "scaling"


@dataclass(frozen=True)
class Specification:
    """A model's formulas and columns.

    `formula` is two-sided and has no `| z` part. `weights`, `cluster` and `subset` are text or
    arrays.
    """

    formula: str
    determinants: Mapping[str, str] = field(default_factory=dict)
    scaling: str | None = None
    prices: Sequence[str] | Mapping[str, str] | None = None
    equations: Sequence[str] | None = None
    panel: tuple[str, str] | None = None
    weights: Any = None
    cluster: Any = None
    subset: Any = None
    fixed_effects: bool = False  # whether each of the panel's firms has its own intercept


def determinants_role(parameter: str) -> str:
    return f"the determinants of {parameter}"


def equation_role(response: Node) -> str:
    return f"the equation for {response.text}"


@dataclass(frozen=True)
class Parts:
    """Every expression of a model. The right-hand sides are keyed by their role."""

    response: Node | None
    sides: dict[str, Terms]
    prices: tuple[Node, ...] = ()
    endogenous: tuple[Node, ...] = ()

    def single_columns(self) -> list[Node]:
        """The expressions that must give one number for each row."""
        offsets = [node for terms in self.sides.values() for node in terms.offsets]
        return [*filter(None, [self.response]), *self.prices, *self.endogenous, *offsets]

    def atoms(self) -> list[Node]:
        in_terms = [atom for terms in self.sides.values() for atom in terms.atoms]
        return list(dict.fromkeys(self.single_columns() + in_terms))

    def explanatory(self) -> dict[str, Terms]:
        """The frontier and the determinants: all sides but the equations'."""
        equations = set(map(equation_role, self.endogenous))
        return {role: terms for role, terms in self.sides.items() if role not in equations}

    def names(self) -> Iterator[str]:
        return (name for atom in self.atoms() for name in atom.names())


def listed(given: Any, option: str) -> list[str]:
    if given is None or isinstance(given, str):
        return [] if given is None else [given]
    if isinstance(given, Mapping | set) or not hasattr(given, "__iter__"):
        raise FormulaError(f"{option} must be a list of strings.")
    found = list(given)
    if not all(isinstance(each, str) for each in found):
        raise FormulaError(f"{option} must be a list of strings.")
    return found


def parse_parts(specification: Specification, columns: Sequence[str]) -> Parts:
    response, right = sides(specification.formula)

    def terms(node: Node, *left: Node) -> Terms:
        if "." not in node.text or "." not in node.names():
            return expand(node)
        taken = {name for each in (response, *left) for name in each.names()}
        return expand(node, tuple(name for name in columns if name not in taken))

    found = {FRONTIER: terms(right)}
    for parameter, formula in specification.determinants.items():
        found[determinants_role(parameter)] = terms(right_side(formula))
    if specification.scaling is not None:
        found[SCALING] = replace(terms(right_side(specification.scaling)), intercept=True)
    equations = [sides(each) for each in listed(specification.equations, "equations")]
    explanatory = [*found.values()]
    for left, instruments in equations:
        if equation_role(left) in found:
            raise FormulaError(f"{left.text} has two equations. Put its instruments in one.")
        own, endogenous = terms(instruments, left), [each for each, _ in equations]
        for side in explanatory:
            own = _with_exogenous(own, side, endogenous)
        found[equation_role(left)] = own
    given = specification.prices
    prices = tuple(
        map(parse, listed(given.values() if isinstance(given, Mapping) else given, "prices"))
    )
    return Parts(response, found, prices, tuple(left for left, _ in equations))


def _with_exogenous(equation: Terms, side: Terms, endogenous: list[Node]) -> Terms:
    """An equation with a side's exogenous terms, but for any that it takes out by a minus."""

    def is_added(product: tuple[Node, ...]) -> bool:
        names = {name for atom in product for name in atom.names()}
        return not (
            any(names.issuperset(left.names()) for left in endogenous)
            or any(set(product) == set(own) for own in equation.products)
            or set(product) & set(equation.removed)
        )

    products = sorted([*equation.products, *filter(is_added, side.products)], key=len)
    atoms = dict.fromkeys([*equation.atoms, *(atom for product in products for atom in product)])
    return replace(equation, products=tuple(products), atoms=tuple(atoms))
