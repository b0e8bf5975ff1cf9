"""The commands and their options. An option that is left out keeps its default in Python."""

import argparse
import re
from dataclasses import Field, fields
from typing import Any, NoReturn

from frontierfit import __version__
from frontierfit.declared import NO_SELECTION, SYSTEM_KINDS, FitOptions, Options, SystemOptions
from frontierfit.habits import translation


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        for flag in re.findall(r"--(\w+)", message) if "unrecognized" in message else ():
            if ours := translation("option", flag):
                message += f". --{flag} is {ours} in Python, and each option has a flag"
            elif flag == "selection":
                message += f". {NO_SELECTION}"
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
    system = command("system", "fitting", "fit a frontier with prices or endogenous variables")
    meta = command("metafrontier", "meta", "fit a frontier for each group, and one over them")
    demo = command("demo", "demo", "show wrong skewness and its remedy, on simulated data")
    demo.add_argument("--seed", type=int, help="of the simulated sample (default: a typical one)")
    command("plugins", "plugins", "list the noises, inefficiencies and copulas")
    meta.add_argument("--group", metavar="COLUMN", help="or --classes, for latent groups")
    meta.add_argument("--method", metavar="NAME", help="stochastic (default), envelope or maximum")
    for each in (fit, system, meta):
        each.usage = "%(prog)s FORMULA FILE [options]"
        each.add_argument("formula", metavar="FORMULA", help="as in R: 'log(y) ~ log(k) + log(l)'")
        each.add_argument("file", metavar="FILE", help="text, Excel, R, Stata, SPSS or Parquet")
        _add_options(each, SystemOptions if each is system else FitOptions)
        _add_output(each, ranks=each is not meta)
        _add_reading(each)
    return parser


def _add_options(parser: argparse.ArgumentParser, declaration: type[Options]) -> None:
    is_system = declaration is SystemOptions
    own = parser.add_argument_group("system" if is_system else "dependence and sample selection")
    either = own.add_mutually_exclusive_group(required=True) if is_system else own
    shared = parser.add_argument_group("model")
    for option in fields(declaration):
        if option.metadata:  # the formula and the data have no flag
            group = shared if option in fields(Options) else own
            add = (either if option.name in SYSTEM_KINDS else group).add_argument
            add(f"--{option.name.replace('_', '-')}", **_flag(option))


def _flag(option: Field[Any]) -> dict[str, Any]:
    """What argparse needs, from a usage such as "FIRM PERIOD" or "COLUMN ..."."""
    words, text = option.metadata["usage"].split(), option.metadata["help"]
    if isinstance(option.default, str):
        text += f" (default: {option.default})"
    if not words:
        action = "store_true" if option.default is False else argparse.BooleanOptionalAction
        return {"help": text, "action": action}
    types = {"COUNT": int, "NAME=FORMULA": _formula, "NAME=VALUE": _value}
    flag = {"help": text, "metavar": words[0], "type": types.get(words[0], str)}
    if words[-1] == "...":
        return flag | {"nargs": "+", "action": "extend"}
    return flag | {"nargs": len(words), "metavar": tuple(words)} if len(words) > 1 else flag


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
