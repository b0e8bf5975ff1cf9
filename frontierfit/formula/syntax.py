"""Read text as an R expression, with R's precedence and Python's spellings beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from frontierfit.errors import FormulaError

Kind = Literal["name", "number", "string", "constant", "call"]

_TOKEN = re.compile(
    r"""(?P<space>\s+|(?<![\w)\]`.])\#[^\n]*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>(?:[^\W0-9]|\.)[\w.]*(?:::[\w.]+)?|`[^`]+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%[A-Za-z*/]*%|\*\*|//|&&|\|\||[<>=!]=|<-|[-+*/^%:<>!&|~=,$()\[\]{}])""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "&&": "&", "||": "|"}
#: Python's spellings of these bind as a product does, and R's more tightly.
_LOOSER = {"%": "%%", "//": "%/%"}
_CONSTANTS = {"TRUE": "TRUE", "True": "TRUE", "FALSE": "FALSE", "False": "FALSE"} | dict.fromkeys(
    ("NA", "NA_real_", "NA_integer_", "NA_character_"), "NA"
)
_LOGS = ("log", "log2", "log10", "log1p")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# From R's ?Syntax, loosest first.
_INFIX = {"~": 1, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, ":": 9, "^": 11}
_INFIX |= dict.fromkeys(COMPARISONS, 5) | dict.fromkeys(("%in%", "%%", "%/%"), 8)
_INFIX |= dict.fromkeys(_LOOSER, 7)
_PREFIX = {"~": 1, "!": 4, "+": 10, "-": 10}
_HINTS = {
    "#": " Stata's a#b is a:b, and a##b is a*b, with factor() around categories. But k:k is k, so "
    "the square c.k#c.k is I(k^2). For all the squares and products, as in c.(k l)##c.(k l), write "
    "translog(k, l, log=FALSE), which halves the squares. A comment needs a space before its #.",
    r"if\b": " Choose rows with subset=.",
    r"(not\s+)?in\b": " Write x %in% c(1, 2) for 'in', and !(x %in% c(1, 2)) for 'not in'.",
    r"is\b": " Write is.na(x) for a gap, and == to compare.",
    "=": " Write == for 'equals', and != for 'does not equal'.",
    r"(and|or)\b": " Write & for 'and', and | for 'or'.",
    r"\w": " Join terms with +, as in 'y ~ x1 + x2'.",
}


@dataclass(frozen=True)
class Node:
    """An expression. Operators and parentheses are calls, as in R.

    Two nodes are equal when they differ only in spacing or spelling.
    """

    kind: Kind = field(compare=False)
    head: str = field(compare=False)
    text: str = field(compare=False)
    arguments: tuple["Node", ...] = field(default=(), compare=False)
    keywords: tuple[str | None, ...] = field(default=(), compare=False)
    key: str = field(init=False)

    def __post_init__(self) -> None:
        inner = ",".join(argument.key for argument in self.arguments)
        keywords = self.keywords if any(self.keywords) else ""
        object.__setattr__(self, "key", f"{self.kind}{self.head!r}{keywords}({inner})")

    def calls(self, *heads: str) -> bool:
        return self.kind == "call" and self.head in heads

    @property
    def is_log(self) -> bool:
        return self.kind == "call" and self.head.rpartition(".")[2] in _LOGS

    def walk(self) -> Iterator["Node"]:
        """This node and all inside it, from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.arguments))

    def names(self) -> list[str]:
        return list(dict.fromkeys(node.head for node in self.walk() if node.kind == "name"))


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _tokens(source: str) -> Iterator[_Token]:
    position = 0
    while position < len(source):
        match = _TOKEN.match(source, position)
        if match is None:
            raise _unreadable(source, position)
        if match.lastgroup != "space":
            yield _Token(str(match.lastgroup), _SPELLINGS.get(match[0], match[0]), *match.span())
        position = match.end()
    yield _Token("end", "", position, position)


def _unreadable(source: str, position: int) -> FormulaError:
    rest = source[position : position + 20]
    if not rest:
        return FormulaError(f"{source!r} ends too early: a term or a closing bracket is missing.")
    hint = next((text for start, text in _HINTS.items() if re.match(start, rest)), "")
    if re.search(r"(?<![\w.])not\s+$", source[:position]):
        hint = " Write ! for 'not'."
    return FormulaError(f"Cannot read {source!r} at {rest!r} (character {position + 1}).{hint}")


class _Parser:
    """A Pratt parser."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = list(_tokens(source))
        self.position = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.position]

    def accept(self, symbol: str) -> bool:
        found = self.next.text == symbol
        self.position += found
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise _unreadable(self.source, self.next.start)

    def node(
        self,
        first: _Token,
        kind: Kind,
        head: str,
        *arguments: Node,
        keywords: tuple[str | None, ...] = (),
    ) -> Node:
        typed = self.source[first.start : self.tokens[self.position - 1].end]
        if "\n" in typed:
            typed = re.sub(r"\s*\n\s*", " ", _TOKEN.sub(_without_comment, typed))
        return Node(kind, head, typed, arguments, keywords or (None,) * len(arguments))

    def expression(self, looser: int = 0) -> Node:
        first = self.next
        left = self.operand()
        while (power := _INFIX.get(self.next.text, 0)) > looser:
            symbol = self.next.text
            if symbol in COMPARISONS and left.calls(*COMPARISONS):
                raise FormulaError(f"Comparisons cannot be chained in {self.source!r}: use &.")
            self.position += 1
            right = self.expression(power - 1 if symbol == "^" else power)
            left = self.node(first, "call", _LOOSER.get(symbol, symbol), left, right)
        return left

    def operand(self) -> Node:
        first = self.next
        self.position += 1
        if first.text in _PREFIX:
            return self.node(first, "call", first.text, self.expression(_PREFIX[first.text]))
        if first.text in ("(", "{"):
            inner = self.expression()
            self.expect(")" if first.text == "(" else "}")
            return self.node(first, "call", "(" if first.text == "(" else "I", inner)
        if first.text == "[":
            return self.call(first, "c", "]")
        if first.kind == "number":
            return self.node(first, "number", repr(float(first.text.rstrip("L"))))
        if first.kind == "string":
            return self.node(first, "string", _unquoted(first))
        if first.kind != "name":
            raise _unreadable(self.source, first.start)
        if first.text in _CONSTANTS:
            return self.node(first, "constant", _CONSTANTS[first.text])
        if self.accept("("):
            return self.call(
                first, re.sub("^(base|stats|splines|plm)::", "", _unquoted(first)), ")"
            )
        return self.variable(first)

    def variable(self, first: _Token) -> Node:
        """A name. `farms$x`, `farms["x"]` and `farms[["x"]]` are all the name `farms$x`."""
        name = _unquoted(first)
        brackets = self.accept("[") + self.accept("[")
        if brackets or self.accept("$"):
            if self.next.kind != "string" and (brackets or self.next.kind != "name"):
                raise _unreadable(self.source, self.next.start)
            name += "$" + _unquoted(self.next)
            self.position += 1
            for _ in range(brackets):
                self.expect("]")
        return self.node(first, "name", name)

    def call(self, first: _Token, head: str, closing: str) -> Node:
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while not self.accept(closing):
            if arguments:
                self.expect(",")
            named = self.next.kind == "name" and self.tokens[self.position + 1].text == "="
            keywords.append(_unquoted(self.next) if named else None)
            self.position += 2 * named
            argument = self.expression()
            names_function = keywords[-1] == "FUN" and argument.kind == "name"
            arguments.append(replace(argument, kind="string") if names_function else argument)
        if head == "Q" and [argument.kind for argument in arguments] == ["string"]:
            return self.node(first, "name", arguments[0].head)
        return self.node(first, "call", head, *arguments, keywords=tuple(keywords))


def _without_comment(token: re.Match[str]) -> str:
    return "" if token[0].startswith("#") else token[0]


def _unquoted(token: _Token) -> str:
    if token.kind == "string":
        return re.sub(r"""\\(["'\\])""", r"\1", token.text[1:-1])
    return token.text.strip("`")


def parse(source: str) -> Node:
    if not isinstance(source, str):
        raise FormulaError(f"A formula is text, such as 'y ~ x', not a {type(source).__name__}.")
    return _parse(source)


@lru_cache(maxsize=256)
def _parse(source: str) -> Node:
    parser = _Parser(source)
    try:
        node = parser.expression()
    except RecursionError:
        raise FormulaError("The formula is nested too deeply.") from None
    parser.expect("")
    return node


def literal(value: object) -> str:
    """A value as a formula writes it."""
    if isinstance(value, bool | int | float):
        return repr(value)
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def sides(formula: str) -> tuple[Node, Node]:
    """The response and the right-hand side."""
    node = parse(formula)
    if not node.calls("~") or len(node.arguments) != 2 or node.arguments[0].calls("~"):
        raise FormulaError(f"{formula!r} needs a response, one ~ and terms, as in 'y ~ x1 + x2'.")
    return node.arguments[0], node.arguments[1]


def right_side(formula: str) -> Node:
    """The terms of a one-sided formula, whose tilde is optional."""
    node = parse(formula)
    if not node.calls("~"):
        return node
    if len(node.arguments) != 1:
        raise FormulaError(f"{formula!r} must have nothing left of the ~, as in '~ z1 + z2'.")
    return node.arguments[0]


def split_formula(formula: str) -> tuple[str, str | None]:
    """Part the frontier from the determinants of inefficiency.

    >>> split_formula("y ~ x + I(a | b) | z")
    ('y ~ x + I(a | b)', '~ z')
    """
    response, right = sides(formula)
    if not right.calls("|"):
        return formula, None
    frontier, determinants = right.arguments
    if frontier.calls("|"):
        raise FormulaError(f"{formula!r} has more than one |. Give the others in determinants=.")
    return f"{response.text} ~ {frontier.text}", f"~ {determinants.text}"


def updated(old: str, new: str) -> str:
    """R's `update`: in `new`, a dot stands for that part of `old`.

    >>> updated("y ~ a + b | z", "log(.) ~ . - b + c")
    'log(y) ~ a + b - b + c | z'
    """
    changed = parse(new)
    response, right = sides(f". {changed.text}" if changed.text.startswith("~") else new)
    was = [sides(old)[0], *_at_bar(sides(old)[1])]
    parts = [
        _with_dot(*pair) for pair in zip([response, *_at_bar(right)], [*was, None], strict=False)
    ]
    if "." in right.names():
        parts += [each.text for each in was[len(parts) :]]
    return f"{parts[0]} ~ {' | '.join(parts[1:])}"


def _at_bar(right: Node) -> tuple[Node, ...]:
    return right.arguments if right.calls("|") else (right,)


def _with_dot(node: Node, old: Node | None) -> str:
    text, tokens = node.text, list(_tokens(node.text))
    for i in reversed([i for i, token in enumerate(tokens) if token.text == "."]):
        opens = i == 0 or tokens[i - 1].text == "("
        is_bare = opens and tokens[i + 1].text in ("+", "-", ")", "")
        put = "1" if old is None else old.text if is_bare else f"({old.text})"
        text = text[: tokens[i].start] + put + text[tokens[i].end :]
    return text
