"""Fits side by side, for a paper. maketables writes the LaTeX, Word or HTML."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from frontierfit.errors import FrontierError
from frontierfit.inference.comparison import labelled
from frontierfit.reports.coefficients import marked_coefficients
from frontierfit.reports.extras import require
from frontierfit.results.analysis import Analysis
from frontierfit.results.estimates import choice

#: Each format's name in maketables, which is also its suffix.
_TYPES = {"latex": "tex", "docx": "docx", "html": "html"}
_ALIASES = {"tex": "latex", "word": "docx", "htm": "html"}
_STARS = (0.1, 0.05, 0.01)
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


def table(
    results: Mapping[str, Analysis] | Sequence[Analysis] | Analysis,
    format: str | None = None,
    path: str | Path | None = None,
    *,
    digits: int = 3,
    stars: bool = True,
    labels: Mapping[str, str] | None = None,
    caption: str | None = None,
    label: str | None = None,
) -> Any:
    r"""A table of estimates with one column for each fit. It needs the extra `tables`.

    Parameters
    ----------
    results
        One result, a list, or a dict by the columns' headings.
    format
        "latex" or "html", which return text, or "docx", which returns a Word document. By default
        it follows the suffix of `path`, and without a path it is "latex".
    path
        A file to write as well.
    digits, stars
        The decimal places, and whether to star the estimates that have a p-value.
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
    if format is None:
        format = "latex" if path is None else Path(path).suffix.lower().removeprefix(".")
    format = choice("format", _ALIASES.get(format, format), list(_TYPES))
    if not isinstance(digits, int) or digits < 0:
        raise FrontierError(f"digits must be a whole number of decimal places, not {digits!r}.")
    named, labels = labelled(results), labels or {}
    # maketables escapes HTML and Word, but not LaTeX.
    text: Callable[[object], str] = _latex_text if format == "latex" else str
    cells = _cells(list(named.values()), digits, stars)
    for name in labels:
        choice("row", name, cells.index.get_level_values(1))
    cells = cells.rename(index=lambda name: text(labels.get(name, name)), level=1)
    cells.columns = pd.Index([text(heading) for heading in named])

    # Its ETable would rewrite names such as `a:b`, so it is given the cells as they are.
    made = (
        require("maketables", "tables")
        .MTable(
            cells.map(_latex_figures) if format == "latex" else cells,
            notes=text(_notes(list(named.values()), stars)),
            caption=None if caption is None else text(caption),
            tab_label=label,
            rgroup_display=False,
        )
        .make(_TYPES[format])
    )
    if path is not None and format == "docx":
        made.save(str(path))
    elif path is not None:
        # Without the declaration a browser guesses the encoding of a fragment.
        declaration = '<meta charset="utf-8">\n' if format == "html" else ""
        Path(path).write_text(declaration + made, encoding="utf-8")
    return made


def _latex_text(text: object) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(str(text).split()).translate(_LATEX))


def _latex_figures(cell: str) -> str:
    return re.sub(r"\*+", r"$^{\g<0>}$", re.sub("^-", "$-$", cell))


def _cells(results: list[Analysis], digits: int, stars: bool) -> pd.DataFrame:
    """The frontier's terms, the errors' parameters and the figures of fit, each a group of rows."""
    columns = []
    for result in results:
        column = {
            ("frontier" if place < len(result.coef) else "errors", name): _cell(row, digits, stars)
            for place, (name, row) in enumerate(marked_coefficients(result).iterrows())
        }
        columns.append(column | {("fit", name): each for name, each in _fit(result).items()})
    keys = dict.fromkeys(key for column in columns for key in column)
    rows = sorted(keys, key=lambda key: ("frontier", "errors", "fit").index(key[0]))
    return pd.DataFrame(
        [[column.get(row, "") for column in columns] for row in rows],
        pd.MultiIndex.from_tuples(rows),
    )


def _cell(row: pd.Series, digits: int, stars: bool) -> str:
    def number(value: float) -> str:
        vanishes = digits > 0 and 0 < abs(value) < 0.5 * 10.0**-digits
        return f"{value:.1e}" if vanishes else f"{value:.{digits}f}"

    if row["mark"]:
        estimate = "0" if row["estimate"] == 0 else number(row["estimate"])
        return f"{estimate}\n({row['mark']})"
    count = sum(row["p_value"] < level for level in _STARS) if stars else 0
    return f"{number(row['estimate'])}{'*' * count}\n({number(row['std_error'])})"


def _fit(result: Analysis) -> dict[str, str]:
    flag = "" if result.estimate.model.distribution.structure.proper else " (a)"
    return {
        "N": f"{result.nobs:,}",
        "Log-likelihood": f"{result.llf:.2f}{flag}",
        "AIC": f"{result.aic:.2f}{flag}",
        "Mean efficiency": f"{result.mean_efficiency:.3f}",
        "Status": result.status,
    }


def _notes(results: list[Analysis], stars: bool) -> str:
    notes = "Standard errors in parentheses."
    if stars:
        notes += " " + ", ".join(f"{'*' * n} p < {level}" for n, level in enumerate(_STARS, 1))
        notes += ". The errors' scales, shapes and copula parameters are not starred."
    if not all(each.estimate.model.distribution.structure.proper for each in results):
        notes += " (a) This is not a true likelihood, and cannot be ranked against the others."
    return notes
