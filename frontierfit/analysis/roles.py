"""Which of a formula's variables are outputs, inputs, prices and time, and which hold logs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from frontierfit.errors import FrontierError, check_kind
from frontierfit.formula.slopes import is_logged
from frontierfit.formula.specification import listed
from frontierfit.formula.surface import Surface
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.notes import looks_like_a_level
from frontierfit.parameters import Array

Names = str | Sequence[str] | None
#: The name of a column of natural logs: log_k, lnk, k_log.
_NAMED_AS_LOG = re.compile(r"(?i)^(log|ln)(?!_?(10|2)[\W_a-z])|_(log|ln)$")


@dataclass(frozen=True)
class Roles:
    """Each variable is under the name that the user gave it."""

    outputs: dict[str, Node]
    inputs: dict[str, Node]
    prices: dict[str, Node]
    #: The response's own variable, in a cost function.
    cost: Node | None
    time: Node | None
    #: Of all those but time: whether it holds a level, and not a log.
    levels: dict[Node, bool]
    #: The frontier's atoms, other than those of a smooth `time`, that mark the passing of time.
    shifters: tuple[Node, ...]


def _holds_a_log(variable: Node) -> bool:
    """By its name, or as lag(log(k)) does."""
    names = variable.names()[:1]
    return any(each.is_log for each in variable.walk()) or any(map(_NAMED_AS_LOG.search, names))


def _is_whole(surface: Surface, variable: Node) -> bool:
    return not (surface.values(variable) % 1).any()


def named(
    frontier: Frontier,
    inputs: Names = None,
    outputs: Names = None,
    prices: Names = None,
    time: str | None = None,
    logs: Names = None,
) -> Roles:
    check_kind(time, "time", str | None, "the name of one column")
    surface = Surface(frontier.design)

    def variables(names: Names, option: str) -> list[tuple[str, Node]]:
        return [(name, surface.variable(name, f"{option}=")) for name in listed(names, option)]

    given = {"outputs": outputs, "inputs": inputs, "prices": prices}
    made, used, priced = (variables(names, option) for option, names in given.items())
    trend, taken = _trend(surface, time), [each for _, each in (*made, *used, *priced)]
    for variable, count in Counter([*taken, trend]).items():
        if variable and count > 1:
            raise FrontierError(f"{variable.text} is given two roles, or the same one twice.")
    own = [each for each in surface.in_response if each not in (*taken, *surface.in_frontier)]
    is_cost = bool(priced) or (frontier.distribution.cost and len(own) == 1 and bool(made))
    if is_cost and not (len(own) == 1 and made):
        raise FrontierError(
            "A cost function needs outputs=, and one variable in the response that is the cost."
        )
    if not is_cost and not made and len(own) == 1 and not frontier.distribution.cost:
        made = [(own[0].text, own[0])]
    if not is_cost and not (made and used):
        raise FrontierError(
            "Name the variables: inputs= for a production function, inputs= and outputs= for a "
            "distance function, or outputs= and prices= for a cost function."
        )
    taken = [each for _, each in (*made, *used, *priced)] + own * is_cost
    for variable in surface.in_response.keys() - set(taken):
        raise FrontierError(
            f"{variable.text} is in the response, so name it in inputs=, outputs= or prices=."
        )
    surface.refuse_hidden_products([*taken, *filter(None, [trend])])
    shifters = _shifters(surface, taken, trend)
    in_logs = None if logs is None else [each for _, each in variables(logs, "logs")]
    levels = {each: _is_level(frontier, surface, each, in_logs) for each in taken}
    cost = own[0] if is_cost else None
    return Roles(dict(made), dict(used), dict(priced), cost, trend, levels, shifters)


def _trend(surface: Surface, time: str | None) -> Node | None:
    """By default the panel's period, if the frontier has it as a number."""
    panel = surface.design.specification.panel
    if time is None:
        return next((e for e in surface.in_frontier if panel and e.head == panel[1]), None)
    if time in (*surface.design.variables, *(panel or ())[1:]):  # it may enter as a factor alone
        return Node("name", time, time)
    return surface.variable(time, "time=")


def _shifters(surface: Surface, taken: list[Node], time: Node | None) -> tuple[Node, ...]:
    """The atoms whose steps are technical change. Time moves on, where a season comes round.

    Beside a trend they are the breaks in it, such as I(year > 2005). Without one, they are whatever
    stands in for it: the periods' dummies, and counts of the periods.
    """
    design = surface.design
    clocks = {*(design.specification.panel or ())[1:], *(time.names() if time else ())}
    has_trend = time is not None and bool(surface.paths(time))
    amounts = [each for each in surface.in_frontier if len(np.unique(surface.values(each))) > 2]
    counts = [] if has_trend else [a for a in amounts if _moves_one_way(surface.by_period(a))]
    in_counts = {path[0] for path in surface.paths(*counts)}
    others = [*taken, *filter(None, [time]), *(set(amounts) - set(counts))]
    in_others = {path[0] for path in surface.paths(*others)}

    def marks_time(atom: Node) -> bool:
        is_of_time = design.variables.keys() & atom.names() <= clocks
        if (series := surface.by_period(atom)) is None:
            return is_of_time
        if has_trend:
            return is_of_time and _recurring(series) == 0
        return atom in in_counts or _recurring(series) <= 1  # a period's dummy returns to 0

    return tuple(a for a in surface.terms.atoms if a not in in_others and marks_time(a))


def _moves_one_way(series: Array | None) -> bool:
    return series is not None and bool((np.diff(series) >= 0).all() or (np.diff(series) <= 0).all())


def _recurring(series: Array) -> int:
    """The number of values to which it comes back after it has left them."""
    spells = Counter(value for value, _ in groupby(map(str, series.round(9))))
    return sum(count > 1 for count in spells.values())


def _is_level(
    frontier: Frontier, surface: Surface, variable: Node, logs: list[Node] | None
) -> bool:
    name = variable.text
    if is_logged(surface.paths(variable)):
        if variable in (logs or ()):
            raise FrontierError(f"{name} is in logs=, but the formula takes its log. Leave it out.")
        return True
    if variable in (logs or ()) or _holds_a_log(variable):
        return False
    if variable not in surface.in_frontier:  # the scores also take a bare response for a log
        return logs == [] or looks_like_a_level(frontier)
    if logs is None or surface.values(variable).min() < 0:
        raise FrontierError(
            f"The formula takes no log of {name}. If it holds logs already, name it in logs=. If "
            "no variable does, pass logs=[]."
        )
    return True


def evident_inputs(frontier: Frontier, surface: Surface) -> tuple[list[Node], str]:
    """A production function's inputs. If they are in doubt: any that could be, and the reason."""
    amounts = [each for each in surface.in_frontier if len(np.unique(surface.values(each))) > 2]

    def is_a_log(variable: Node) -> bool:
        return is_logged(surface.paths(variable)) or _holds_a_log(variable)

    own = [each for each in surface.in_response if each not in surface.in_frontier]
    if frontier.distribution.cost:
        return amounts, "a cost frontier's terms may be outputs, prices or fixed inputs"
    if len(own) != 1 or surface.response_slopes({own[0]: False})[own[0]].min() <= 0:
        return amounts, "the response is not that of a production function"
    if not is_a_log(own[0]):
        return amounts, f"{own[0].text} may or may not hold a log"
    found = []
    for each in surface.in_frontier:
        values = np.unique(surface.values(each))
        is_control = _is_whole(surface, each) or surface.is_set_by_period(each) or len(values) < 3
        if not is_a_log(each) and is_control:
            continue
        if not is_a_log(each):
            return amounts, f"{each.text} may be the log of an input, or a control"
        counts = np.diff(values if is_logged(surface.paths(each)) else np.exp(values))
        if surface.is_set_by_period(each) or np.allclose(counts, 1, atol=1e-3):
            return amounts, f"{each.text} may count the periods"
        if own[0].names()[0] in each.names():
            return amounts, f"{each.text} is an output"
        found.append(each)
    return (found, "") if found else (amounts, "no term is a log")
