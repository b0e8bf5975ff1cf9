"""Which of a formula's variables are outputs, inputs, prices and time, and which hold logs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frontierfit.errors import FrontierError, names_its_options
from frontierfit.formula.slopes import is_logged
from frontierfit.formula.specification import listed
from frontierfit.formula.surface import Surface
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.notes import looks_like_a_level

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
    #: The frontier's atoms that step from period to period, alike for all firms.
    shifters: tuple[Node, ...]


def _holds_a_log(variable: Node) -> bool:
    """By its name, or as lag(log(k)) does."""
    names = variable.names()[:1]
    return any(each.is_log for each in variable.walk()) or any(map(_NAMED_AS_LOG.search, names))


def _is_whole(surface: Surface, variable: Node) -> bool:
    return not (surface.values(variable) % 1).any()


@names_its_options
def named(
    frontier: Frontier,
    inputs: Names = None,
    outputs: Names = None,
    prices: Names = None,
    time: str | None = None,
    logs: Names = None,
) -> Roles:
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
    smooth = [*taken, *filter(None, [trend])]
    surface.refuse_hidden_products(smooth)
    moving = {path[0] for path in surface.paths(*smooth)}
    shifters = [
        atom
        for atom in surface.terms.atoms
        if atom not in moving and (time in atom.names() or surface.is_set_by_period(atom))
    ]
    in_logs = None if logs is None else [each for _, each in variables(logs, "logs")]
    levels = {each: _is_level(frontier, surface, each, in_logs) for each in taken}
    cost = own[0] if is_cost else None
    return Roles(dict(made), dict(used), dict(priced), cost, trend, levels, tuple(shifters))


def _trend(surface: Surface, time: str | None) -> Node | None:
    """By default the panel's period, if the frontier has it as a number."""
    panel = surface.design.specification.panel
    if time is None:
        return next((e for e in surface.in_frontier if panel and e.head == panel[1]), None)
    if time in (*surface.design.variables, *(panel or ())[1:]):  # it may enter as a factor alone
        return Node("name", time, time)
    return surface.variable(time, "time=")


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
