"""The commands and their options. An option that is left out keeps its default in Python."""

import argparse
import re
from typing import Any, NoReturn

from frontierfit import __version__
from frontierfit.habits import translation


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        for flag in re.findall(r"--(\w+)", message) if "unrecognized" in message else ():
            if ours := translation("option", flag):
                message += f". --{flag} is {ours} in Python, and each option has a flag"
        self.exit(2, f"frontierfit: error: {' '.join(message.split())} (see {self.prog} --help)\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="frontierfit", description="Stochastic frontier analysis.")
    parser.add_argument("--version", action="version", version=f"frontierfit {__version__}")
    commands = parser.add_subparsers(title="commands", required=True)

    def command(name: str, module: str, text: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=text, description=f"{text.capitalize()}.")
        made.set_defaults(module=module)
        return made

    fit = command("fit", "fitting", "fit a frontier to the data in a file")
    system = command("system", "fitting", "fit a frontier with prices or endogenous regressors")
    meta = command("metafrontier", "meta", "fit a frontier for each group, and one over them")
    demo = command("demo", "demo", "show wrong skewness and its remedy, on simulated data")
    demo.add_argument("--seed", type=int, help="of the simulated sample (default: a typical one)")
    command("plugins", "plugins", "list the noises, inefficiencies and copulas")
    meta.add_argument("--group", metavar="COLUMN", help="or --classes, for latent groups")
    meta.add_argument("--method", metavar="NAME", help="stochastic (default), envelope or maximum")
    _add_frontier(fit)
    _add_frontier(meta)
    _add_system(system)
    for each in (fit, system, meta):
        each.usage = "%(prog)s FORMULA FILE [options]"
        each.add_argument("formula", metavar="FORMULA", help="as in R: 'log(y) ~ log(k) + log(l)'")
        each.add_argument("file", metavar="FILE", help="text, Excel, R, Stata, SPSS or Parquet")
        _add_model(each)
        _add_output(each, ranks=each is not meta)
        _add_reading(each)
    return parser


def _add_frontier(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("dependence and panels").add_argument
    add("--copula", metavar="NAME", help="between u and v (default: independence)")
    add("--panel", nargs=2, metavar=("FIRM", "PERIOD"), help="the columns of a panel")
    add("--time-effect", metavar="NAME", help="decay, quadratic, kumbhakar or transient")
    add("--firm-effect", metavar="KIND", help="random or fixed, beside a transient u")
    add("--persistent", metavar="NAME", help="the family of a firm's lasting inefficiency")
    add = parser.add_argument_group("mixtures").add_argument
    add(
        "--classes", type=int, metavar="COUNT", help="of latent classes, each with its own frontier"
    )
    add("--membership", metavar="FORMULA", help="the classes' log odds, as '~ z'")
    add("--fully-efficient", metavar="FORMULA", help="the log odds that u = 0, as '~ 1'")
    add = parser.add_argument_group("sample selection").add_argument
    add("--selection", metavar="FORMULA", help="a probit for who is seen, as 'adopted ~ z1 + z2'")
    add("--selection-copula", metavar="NAME", help="of v with its error (default: gaussian)")


def _add_system(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("system")
    add, either = group.add_argument, group.add_mutually_exclusive_group(required=True).add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    either(
        "--prices",
        metavar="TERM",
        help="each input's log price: in order, or as INPUT=PRICE",
        **many,
    )
    either("--equations", metavar="FORMULA", help="one for each endogenous regressor", **many)
    add("--copula", metavar="NAME", help="one, or one for each equation (default: aps2b)", **many)
    add("--allocative", metavar="NAME", help="the equations' errors: any noise (default: normal)")
    add("--structure", metavar="NAME", help="vine (default), apst or jointnormal")
    add(
        "--correlated-noise",
        action=argparse.BooleanOptionalAction,
        help="whether v is correlated with the equations' errors (it is with --equations)",
    )


def _add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--inefficiency", metavar="NAME", help="default: halfnormal, or truncnormal with '| z'")
    add("--noise", metavar="NAME", help="default: normal; 'frontierfit plugins' lists all families")
    add("--cost", action="store_true", help="a cost frontier: u raises the response")
    add("--determinants", type=_formula, metavar="NAME=FORMULA", help="as 'sigma_u=~ age'", **many)
    add("--scaling", metavar="FORMULA", help="z in u = exp(z'd) u*")
    add("--subset", metavar="CONDITION", help="the rows to use, as 'year > 2001'")
    add("--weights", metavar="COLUMN", help="rescaled to mean 1")
    add("--fixed", type=_value, metavar="NAME=VALUE", help="parameters to hold", **many)
    add("--constraints", metavar="RELATION", help="as 'log(k) + log(l) = 1' or 'x >= 0'", **many)
    add("--increasing", metavar="COLUMN", help="the frontier is so in these, at every row", **many)
    add("--decreasing", metavar="COLUMN", help="likewise", **many)
    add("--start", type=_value, metavar="NAME=VALUE", help="climb from this point alone", **many)
    add("--vcov", metavar="NAME", help="hessian (default), opg or robust")
    add("--cluster", metavar="COLUMN", help="cluster-robust standard errors")
    add("--integration", metavar="RULE", help="laguerre:NODES or simulation:DRAWS[:SEED]")


def _add_output(parser: argparse.ArgumentParser, ranks: bool) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", dest="as_json", action="store_true", help="print JSON in place of the summary")
    add("--scores", metavar="PATH", help="write each row's efficiency (.csv, .tsv or .xlsx)")
    if ranks:
        add("--ranking", metavar="PATH", help="write each firm's rank, in the same formats")
        add("--level", type=float, help="of the intervals in those files (default: 0.95)")
    add(
        "--id", dest="ids", nargs="+", action="extend", metavar="COLUMN", help="copy to those files"
    )
    add("--plot", metavar="PATH", help="write the overview of plots (.png, .pdf or .svg)")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading, where the file is ambiguous").add_argument
    add("--sep", metavar="CHARACTER", help="between the columns; also 'tab' or 'space'")
    add("--decimal", metavar="MARK", help=". or ,")
    add("--sheet", metavar="NAME", help="or an .RData file's data frame; or its position, from 1")
    add(
        "--header-row",
        type=int,
        metavar="NUMBER",
        help="the row of column names, from 1; 0 for none",
    )
    add("--encoding", metavar="NAME", help="if not UTF-8, such as cp1252")


def _formula(text: str) -> tuple[str, str]:
    name, equals, formula = text.partition("=")
    if not equals or "~" in name:
        raise argparse.ArgumentTypeError(f"{text!r} should look like 'sigma_u=~ age'")
    return name.strip(), formula


def _value(text: str) -> tuple[str, float]:
    try:
        name, value = text.rsplit("=", 1)
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} should look like theta=0.5") from None
