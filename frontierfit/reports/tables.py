"""Fits side by side, for a paper. maketables writes the LaTeX, Word or HTML."""

import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frontierfit.errors import (
    FrontierError,
    check_count,
    check_flag,
    check_kind,
    checks_its_arguments,
    choice,
    require,
)
from frontierfit.formula.specification import listed
from frontierfit.inference.fitted import Several, labelled
from frontierfit.progress import watched
from frontierfit.reports.cells import Cell, Layout, cells, notes, omitted
from frontierfit.reports.files import (
    check_writable,
    refuse_control_characters,
    write_file,
    write_text,
)
from frontierfit.reports.sheets import as_csv, write_sheet

_FORMATS = ("latex", "docx", "html", "markdown", "csv", "xlsx")
_MOST_DIGITS = 20
_ALIASES = {"tex": "latex", "word": "docx", "htm": "html", "md": "markdown", "excel": "xlsx"}
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[]"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


@checks_its_arguments
@watched
def table(
    results: Several | Any,
    format: str | None = None,
    path: str | Path | None = None,
    *,
    digits: int = 3,
    stars: bool = True,
    ols: bool = False,
    elasticities: bool | Mapping[str, Any] = False,
    marginal_effects: bool = False,
    omit: str | Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    caption: str | None = None,
    label: str | None = None,
) -> Any:
    r"""A table of estimates with one column for each fit, or class.

    Parameters
    ----------
    results
        One result, a list, a dict by the columns' headings, or a `Metafrontier`.
    format
        "latex", "html", "markdown" or "csv", which return text; "docx", which returns a Word
        document; or "xlsx", which returns a frame. By default it follows the suffix of `path`, and
        without a path it is "latex". LaTeX, HTML and Word need the extra `tables`.
    path
        A file to write as well. If that fails, any old file stays as it was.
    digits, stars
        The decimal places, and whether to star the estimates that have a p-value.
    ols
        Whether to lead with least squares on the first fit's frontier.
    elasticities, marginal_effects
        Whether to add their averages over the rows. `elasticities` can also be the options of
        `Result.technology`, as a dict.
    omit
        Leave out the parameters whose names contain any of these texts, as "factor(year)".
    labels
        Names to show in place of the parameters' own. Like all text, they are never read as markup.
    caption, label
        The table's caption, and its key for LaTeX's `\ref`.

    Examples
    --------
    >>> import frontierfit as ff
    >>> result = ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms())
    >>> r"sigma\_u" in table({"Half-normal": result}, "latex")
    True
    """
    check_kind(path, "path", str | PathLike | None, "a file's name")
    check_kind(labels, "labels", Mapping | pd.Series | None, "a dict of new names by row")
    if not isinstance(elasticities, Mapping):
        check_flag(elasticities, "elasticities", "True, False or a dict of roles")
    check_kind(caption, "caption", str | None, "text")
    check_kind(label, "label", str | None, "text")
    check_count(digits, "digits", 0, _MOST_DIGITS)
    path = None if path is None else Path(path)
    format = _format(format, path)
    if path is not None:
        check_writable(path)
    named = labelled(getattr(results, "fits", results))
    labels = {} if labels is None else {old: str(new) for old, new in labels.items()}
    grid = cells(named, Layout(int(digits), stars, ols, elasticities, marginal_effects))
    hidden = omitted(grid, listed(omit, "omit"))
    for name in labels:
        choice("row", name, grid.index.get_level_values(1))
    grid, said = grid[~hidden].rename(index=labels, level=1), notes(named, stars)
    if hidden.any():
        said += f" Parameters not shown: {hidden.sum()}."
    said += getattr(results, "footnote", "")
    if format in ("latex", "docx", "xlsx"):
        names = [*grid.columns, *grid.index.get_level_values(1)]
        entries = [cell.text for cell in grid.to_numpy().ravel()]
        refuse_control_characters([caption, label, *names, *entries, said], format)
    if format in ("csv", "xlsx"):
        if format == "csv":
            said = said.removeprefix("Standard errors in parentheses.").strip()
        sheet = _sheet(grid, format == "csv", list(filter(None, [caption, said])))
        if path is not None:
            write_sheet(sheet, path, "table")
        return as_csv(sheet) if format == "csv" else sheet
    made: Any = (
        _markdown(grid, caption, said)
        if format == "markdown"
        else _typeset(grid, format, caption, label, said)
    )
    if path is not None and format == "docx":
        write_file(path, made.save)
    elif path is not None:
        # Without the declaration a browser guesses the encoding of a fragment.
        declaration = '<meta charset="utf-8">\n' if format == "html" else ""
        write_text(path, declaration + made)
    return made


def _format(format: str | None, path: Path | None) -> str:
    if format is None:
        format = "latex" if path is None else path.suffix.lower().removeprefix(".")
    format = choice("format", _ALIASES.get(str(format), format), _FORMATS)
    if path is not None and (format == "xlsx") != (path.suffix.lower() == ".xlsx"):
        raise FrontierError("An Excel table needs a path that ends in .xlsx, and no other may.")
    return format


def _typeset(
    grid: pd.DataFrame, format: str, caption: str | None, label: str | None, said: str
) -> Any:
    if format == "latex" and label and (markup := re.search(r"[\\{}%#~]", label)):
        raise FrontierError(f"label={label!r} has {markup[0]!r}, which a key in LaTeX cannot have.")
    # maketables escapes HTML and Word, but not LaTeX.
    text: Callable[[object], str] = _latex_text if format == "latex" else str
    grid = grid.rename(index=text, level=1).rename(columns=text)
    body = grid.map(lambda cell: _joined(cell._replace(text=text(cell.text)), "\n"))
    # Its ETable would rewrite names such as `a:b`, so it is given the cells as they are.
    made = require("maketables", "tables").MTable(
        body.map(_latex_figures) if format == "latex" else body,
        notes=text(said),
        caption=None if caption is None else text(caption),
        tab_label=label,
        rgroup_display=False,
    )
    return made.make("tex" if format == "latex" else format)


def _latex_text(text: object) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(str(text).split()).translate(_LATEX))


def _latex_figures(cell: str) -> str:
    return re.sub(r"\*+", r"$^{\g<0>}$", re.sub("^-", "$-$", cell))


def _joined(cell: Cell, between: str) -> str:
    return cell.text + cell.stars + (f"{between}({cell.below})" if cell.below else "")


def _markdown(grid: pd.DataFrame, caption: str | None, said: str) -> str:
    def plain(text: object) -> str:
        return re.sub(r"[\\`*_\[\]<>|$~^&#]", r"\\\g<0>", " ".join(str(text).split()))

    rows = [
        ["", *grid.columns],
        *([n, *(_joined(c, " ") for c in row)] for (_, n), row in grid.iterrows()),
    ]
    head, *body = (f"| {' | '.join(map(plain, row))} |" for row in rows)
    lines = [head, "|:---|" + "---:|" * grid.shape[1], *body, "", plain(said)]
    return "\n".join([plain(caption), "", *lines] if caption else lines) + "\n"


def _sheet(grid: pd.DataFrame, apart: bool, closing: list[str]) -> pd.DataFrame:
    """`apart` gives stars and standard errors their own columns: in CSV, "(0.1)" reads as -0.1."""
    columns = [pd.Series(grid.index.get_level_values(1), name="")]
    for heading, column in grid.items():
        if apart:
            names = heading, f"{heading} stars", f"{heading} SE"
            columns += [
                pd.Series(each, name=n)
                for each, n in zip(zip(*column, strict=True), names, strict=True)
            ]
        else:
            columns.append(pd.Series([_joined(each, "\n") for each in column], name=heading))
    columns[0] = pd.Series([*columns[0], "", *closing], name="")
    return pd.concat(columns, axis=1).fillna("")
