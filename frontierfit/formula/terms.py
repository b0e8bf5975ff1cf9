"""Expand the right-hand side of a formula into terms, by the rules of R's `terms`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import combinations
from operator import mul

from formulaic.parser.types import Factor, Term

from frontierfit.errors import FormulaError
from frontierfit.formula.syntax import COMPARISONS, Node, parse

#: The largest matrix that is built. The cells take 2 GB.
MAX_COLUMNS, MAX_CELLS = 2_000, 250_000_000
Product = tuple[Node, ...]
_TRUTHS = {"TRUE": True, "T": True, "FALSE": False, "F": False}
_NOT_TERMS = (*COMPARISONS, "&", "!")


@dataclass(frozen=True)
class Terms:
    """A right-hand side. Each term is a product of atoms, such as `log(k)` and `region`."""

    intercept: bool
    products: tuple[Product, ...]
    offsets: tuple[Node, ...]
    atoms: tuple[Node, ...]  # of the products and the offsets, each once
    removed: tuple[Node, ...]  # typed, but taken out again with a minus
    self_crossed: tuple[Node, ...] = ()  # as k is in k:k, k*k and k^2, each of which is k
    omitted: tuple[str, ...] = ()  # the columns that the fitted sample showed to be redundant


def expand(right: Node, dot: tuple[str, ...] = ()) -> Terms:
    """The terms in R's order. `dot` holds the columns that `.` stands for."""
    return _expand(right, right.text, dot)


@lru_cache(maxsize=256)
def _expand(right: Node, spelling: str, dot: tuple[str, ...]) -> Terms:
    """The spelling is part of the cache's key because it names the coefficients."""
    algebra = _Algebra(dot)
    terms = sorted(algebra.terms(right, adding=True), key=lambda term: len(term.factors))
    products = [tuple(algebra.atoms[factor.expr] for factor in term.factors) for term in terms]
    offsets = [atom for atom in algebra.atoms.values() if atom.calls("offset")]
    for offset in offsets:
        if [product for product in products if offset in product] != [(offset,)]:
            raise FormulaError(f"{offset.text} can only be added, as a term of its own.")
    used = dict.fromkeys(atom for product in products for atom in product)
    return Terms(
        algebra.intercept,
        tuple(product for product in products if product[0] not in offsets),
        tuple(offsets),
        tuple(used),
        tuple(atom for atom in algebra.atoms.values() if atom not in used),
        tuple(atom for atom in used if atom.key in algebra.self_crossed),
    )


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[Term, None] = {}
    for term in terms:
        found[term] = None
        if len(found) > MAX_COLUMNS:
            raise FormulaError(
                f"The formula expands to more than the limit of {MAX_COLUMNS:,} columns. "
                "Lower the order of its interactions."
            )
    return list(found)


def _cross(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(a * b for a in left for b in right)


def _keys(terms: list[Term]) -> set[str]:
    return {factor.expr for term in terms for factor in term.factors}


class _Algebra:
    """R's operators on formulaic's terms.

    formulaic's own parser is not used: its `%in%` adds the outer term, which R's does not, and
    its `^` lists every product before it can be counted.
    """

    def __init__(self, dot: tuple[str, ...]) -> None:
        self.dot = dot
        self.intercept = True
        self.atoms: dict[str, Node] = {}
        self.self_crossed: set[str] = set()

    def terms(self, node: Node, adding: bool) -> list[Term]:
        if node.calls("+", "-"):
            return self.sum(node, adding)
        if node.calls("("):
            return self.terms(node.arguments[0], adding)
        if node.calls("^"):
            return self.power(node, adding)
        if node.calls(":", "*", "/", "%in%"):
            return self.product(node, adding)
        if node.calls("translog"):
            return _distinct(self.atom(*product) for product in _translog(node))
        if node.kind == "name" and node.text == ".":
            if not self.dot:
                raise FormulaError("A '.' stands for the other columns of data, but there is none.")
            return _distinct(self.atom(Node("name", name, name)) for name in self.dot)
        if node.kind == "number" and node.head in ("0.0", "1.0"):
            self.intercept = (node.head == "1.0") == adding
            return []
        if node.calls("|", "~"):
            raise FormulaError(
                f"Unexpected {node.head} in {node.text!r}. A formula has one ~, and the frontier's "
                "may have one | before the determinants. For 'or', write I(a | b)."
            )
        if node.kind not in ("name", "call"):
            raise FormulaError(
                f"{node.text} is not a term. Put arithmetic inside I(), and a column's name "
                "in backquotes if it has spaces."
            )
        return [self.atom(node)]

    def atom(self, *nodes: Node) -> Term:
        # R reads `y ~ a + x > 2` as one term, `(a + x) > 2`, which nobody means.
        for node in nodes:
            if node.calls(*_NOT_TERMS) and any(part.calls("+") for part in node.arguments):
                raise FormulaError(f"{node.text!r} would be a single term. Use I() to group it.")
            self.atoms.setdefault(node.key, node)
        return Term([Factor(node.key, eval_method="lookup") for node in nodes])

    def sum(self, node: Node, adding: bool) -> list[Term]:
        # A loop, because a sum of many terms is deeper than Python's stack.
        steps = []
        while node.calls("+", "-") and len(node.arguments) == 2:
            steps.append((node.head, node.arguments[1]))
            node = node.arguments[0]
        steps.append((node.head, node.arguments[0]) if node.calls("+", "-") else ("+", node))
        total: list[Term] = []
        for sign, operand in reversed(steps):
            if sign == "+":
                total = _distinct(total + self.terms(operand, adding))
            else:
                removed = set(self.terms(operand, not adding))
                total = [term for term in total if term not in removed]
        return total

    def product(self, node: Node, adding: bool) -> list[Term]:
        left, right = (self.terms(side, adding) for side in node.arguments)
        if not left or not right:
            raise FormulaError(f"{node.text!r} is not an interaction. Put arithmetic inside I().")
        self.self_crossed |= _keys(left) & _keys(right)
        if node.head == ":":
            return _cross(left, right)
        if node.head == "*":
            return _distinct(left + right + _cross(left, right))
        if node.head == "/":
            return _distinct(left + _cross([reduce(mul, left)], right))
        return _cross(left, [reduce(mul, right)])

    def power(self, node: Node, adding: bool) -> list[Term]:
        base, exponent = node.arguments
        order = float(exponent.head) if exponent.kind == "number" else 0.0
        if order < 1 or not order.is_integer():
            raise FormulaError(f"The power in {node.text!r} must be 1, 2, ... Or use I().")
        total = terms = self.terms(base, adding)
        if order > 1 and len(terms) == 1:  # the power of a sum is the usual way to its products
            self.self_crossed |= _keys(terms)
        for _ in range(min(int(order), len(terms)) - 1):
            total = _cross(terms, total)
        return total


def _translog(node: Node) -> list[Product]:
    """The logs and any trend, their half squares, and their products."""
    inputs, trends, options = list[Node](), list[Node](), {"log": True, "center": False}
    for keyword, argument in zip(node.keywords, node.arguments, strict=True):
        if keyword in (None, "trend"):
            (trends if keyword else inputs).append(argument)
        elif keyword in (*options, "centre") and argument.head in _TRUTHS:
            options["log" if keyword == "log" else "center"] = _TRUTHS[argument.head]
        else:
            raise FormulaError(f"{node.text}: the options are log=FALSE, center=TRUE and trend=t.")
    if not inputs:
        raise FormulaError("translog() needs its inputs, as in translog(k, l).")

    def term(each: Node) -> Node:
        if options["log"] and each in inputs and not any(part.is_log for part in each.walk()):
            each = parse(f"log({each.text})")
        is_operator = each.kind == "call" and not each.head[0].isalpha()
        wrapper = "center" if options["center"] else "I" if is_operator else None
        return parse(f"{wrapper}({each.text})") if wrapper else each

    logs = list(dict.fromkeys(map(term, inputs + trends)))
    squares = [parse(f"I(0.5 * {each.text}^2)") for each in logs]
    return [*((each,) for each in logs + squares), *combinations(logs, 2)]
