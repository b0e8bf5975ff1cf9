"""Identifiers of firms and clusters. They are not read as numbers, which hold only 15 digits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.columns import GAP_MARKS, entry_label, plain_spelling, refuse_stray_spellings
from frontierfit.data.source import Source
from frontierfit.data.values import Factor, UnusableRows, collation, locating


def renumber(codes: np.ndarray) -> np.ndarray:
    return pd.factorize(codes, sort=True)[0]


def as_fitted(column: pd.Series, fitted: np.ndarray, value_labels: Mapping[str, str]) -> pd.Series:
    """New identifiers, each as the fitted sample wrote it if that had the same group.

    So 7, 7.0 and "007" are one firm, as are "Acme" and "ACME ", and a code and its value label.
    """

    def spelling(entry: Any) -> str:
        return plain_spelling(entry_label(entry).strip())

    known = {spelling(entry): entry for entry in pd.unique(fitted)}
    for code, name in value_labels.items():
        if spelling(code) in known:
            known.setdefault(spelling(name), known[spelling(code)])
    codes, entries = pd.factorize(column)
    matched = [known.get(spelling(entry), entry) for entry in np.asarray(entries)]
    if all(
        isinstance(a, type(b)) and a == b for a, b in zip(matched, np.asarray(entries), strict=True)
    ):
        return column
    return pd.Series(np.array([*matched, None], dtype=object)[codes], column.index).infer_objects()


def read_groups(source: Source, given: Any, option: str, in_use: np.ndarray) -> np.ndarray:
    with locating(given if isinstance(given, str) else option, source.index):
        return _codes(source.option(given, option), in_use)


def _codes(column: pd.Series, in_use: np.ndarray) -> np.ndarray:
    """Codes in the sorted order of the labels, with -1 for a gap."""
    codes, found = pd.factorize(column)
    labels = np.asarray(pd.Series(found).infer_objects())
    if labels.dtype.kind == "f" and (coarse := np.spacing(np.abs(labels)) > 1).any():
        raise UnusableRows(
            "has lost its last digits to floating point, which may have merged its groups,",
            np.append(coarse, False)[codes],
            "Read it as text or as integers, as frontierfit.read does.",
        )
    if labels.dtype.kind in "biufMm":
        return np.append(renumber(labels), -1)[codes]
    names = [entry_label(each).strip() for each in labels]
    present = {name for name in names if name.lower() not in GAP_MARKS}
    if not all(name.isdigit() for name in present):  # among words, "NA" may be Namibia
        present = set(filter(None, names))
    groups = Factor(codes, tuple(names)).with_levels(sorted(present, key=collation))
    refuse_stray_spellings(Factor(np.where(in_use, groups.codes, -1), groups.levels), as_id=True)
    return groups.codes
