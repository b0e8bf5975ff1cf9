"""Fits side by side, for a paper. maketables writes the LaTeX, Word or HTML."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.analysis.notes import on_status
from frontierfit.analysis.scores import mean_efficiency
from frontierfit.errors import FrontierError, choice, require
from frontierfit.estimation.estimate import Estimate
from frontierfit.inference.fitted import Several, labelled
from frontierfit.numerics.special import quiet
from frontierfit.reports.coefficients import marked_coefficients, sections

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


@quiet
def table(
    results: Several,
    format: str | None = None,
    path: str | Path | None = None,
    *,
    digits: int = 3,
    stars: bool = True,
    labels: Mapping[str, str] | None = None,
    caption: str | None = None,
    label: str | None = None,
) -> Any:
    r"""A table of estimates with one column for each fit, or class. It needs the extra `tables`.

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
    cells = _cells(named, digits, stars)
    for name in labels:
        choice("row", name, cells.index.get_level_values(1))
    cells = cells.rename(index=lambda name: text(labels.get(name, name)), level=1)
    cells.columns = cells.columns.map(text)

    # Its ETable would rewrite names such as `a:b`, so it is given the cells as they are.
    made = (
        require("maketables", "tables")
        .MTable(
            cells.map(_latex_figures) if format == "latex" else cells,
            notes=text(_notes(named, stars)),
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


def _cells(named: dict[str, Estimate], digits: int, stars: bool) -> pd.DataFrame:
    """The rows in sections, the figures of fit last. What a fit has once is in its first column."""
    columns: dict[str, dict[tuple[str, str], str]] = {}
    for heading, estimate in named.items():
        table = estimate.model.parameters
        own = {
            group: columns.setdefault(f"{heading} {group}".strip(), {})
            for group in table.groups or [""]
        }
        first = next(iter(own.values()))
        rows = marked_coefficients(estimate).iterrows()
        for section, (name, row) in zip(sections(estimate), rows, strict=True):
            group, label = table.split(name)
            own.get(group, first)[section, label] = _cell(row, digits, stars)
        for name, value in estimate.model.figures(estimate.params).items():
            group, label = table.split(name)
            own.get(group, first)["fit", label] = f"{value:.{digits}f}"
        first.update({("fit", name): each for name, each in _fit(estimate).items()})
    keys = list(dict.fromkeys(key for column in columns.values() for key in column))
    order = sorted(dict.fromkeys(section for section, _ in keys), key=lambda each: each == "fit")
    keys.sort(key=lambda key: order.index(key[0]))
    cells = {heading: [each.get(key, "") for key in keys] for heading, each in columns.items()}
    return pd.DataFrame(cells, pd.MultiIndex.from_tuples(keys))


def _cell(row: pd.Series, digits: int, stars: bool) -> str:
    def number(value: float) -> str:
        vanishes = digits > 0 and 0 < abs(value) < 0.5 * 10.0**-digits
        return f"{value:.1e}" if vanishes else f"{value:.{digits}f}"

    if row["mark"]:
        estimate = "0" if row["estimate"] == 0 else number(row["estimate"])
        return f"{estimate}\n({row['mark']})"
    count = sum(row["p_value"] < level for level in _STARS) if stars else 0
    return f"{number(row['estimate'])}{'*' * count}\n({number(row['std_error'])})"


def _fit(estimate: Estimate) -> dict[str, str]:
    flag = " (a)" if estimate.model.improper else ""
    efficiency = mean_efficiency(estimate.model, estimate.params)
    return {
        "N": f"{estimate.model.sample.groups.count:,}",
        "Log-likelihood": f"{estimate.llf:.2f}{flag}",
        "AIC": f"{estimate.aic:.2f}{flag}",
        "Mean efficiency": "" if np.isnan(efficiency) else f"{efficiency:.3f}",
        "Status": estimate.status,
    }


def _notes(named: dict[str, Estimate], stars: bool) -> str:
    notes = "Standard errors in parentheses."
    if stars:
        notes += " " + ", ".join(f"{'*' * n} p < {level}" for n, level in enumerate(_STARS, 1))
        notes += ". The errors' scales, shapes and copula parameters are not starred."
    if any(each.model.improper for each in named.values()):
        notes += " (a) This is not a true likelihood, and cannot be ranked against the others."
    for heading, estimate in named.items():
        if said := " ".join(on_status(estimate)):
            notes += f" {heading}: {said}"
    return notes
