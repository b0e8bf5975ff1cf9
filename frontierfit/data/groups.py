"""Identifiers of firms and clusters. They are not read as numbers, which hold only 15 digits."""

from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.columns import GAP_MARKS, entry_label, refuse_stray_spellings
from frontierfit.data.source import Source
from frontierfit.data.values import Factor, UnusableRows, collation, locating


def renumber(codes: np.ndarray) -> np.ndarray:
    return pd.factorize(codes, sort=True)[0]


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
