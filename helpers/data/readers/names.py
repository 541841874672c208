"""Normalize column names, and look columns up by either spelling."""

import itertools
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import overload

import pandas as pd
import regex

from helpers.data.readers.errors import UnreadableFile

WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


def normalize_name(name: Hashable) -> str:
    """Convert to snake case: "Body Mass (g)" becomes "body_mass_g"."""
    text = str(name).removesuffix(" 00:00:00").replace("%", " percent ")
    return "_".join(WORD.findall(text.lower()))


def make_labels(names: list[str]) -> list[str]:
    """Normalize `names`, number the empty ones, and add a suffix to duplicates."""
    labels: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        base = normalize_name(name) or f"column_{number}"
        candidates = (f"{base}_{n}" if n > 1 else base for n in itertools.count(1))
        labels[next(label for label in candidates if label not in labels)] = None
    return list(labels)


@overload
def select_columns(table: pd.DataFrame, names: str) -> pd.Series: ...
@overload
def select_columns(table: pd.DataFrame, names: Iterable[Hashable]) -> pd.DataFrame: ...
def select_columns(
    table: pd.DataFrame, names: str | Iterable[Hashable]
) -> pd.Series | pd.DataFrame:
    """Select columns by their original or normalized names.

    Parameters
    ----------
    table : DataFrame
        From `read_table`, or any other source.
    names : str or iterable of str
        As in the file, "Height (cm)", or normalized, "height_cm". An unknown name raises
        `UnreadableFile`, which lists the columns.

    Returns
    -------
    Series or DataFrame
        A Series for one name, and a DataFrame for a list.
    """
    if isinstance(names, str) or not isinstance(names, Iterable):
        return table[find_column(table, names)]
    return table[[find_column(table, name) for name in names]]


def find_column(
    table: pd.DataFrame, name: Hashable, source: str | Path = "The table"
) -> Hashable:
    """The label of the column that `name` denotes. `source` is for the error message."""
    # "C++" and "C#" normalize to the same name, so the reader records the label of each.
    renamed = table.attrs.get("renamed_columns", {}).get(name)
    if name in table or renamed in table:
        return name if name in table else renamed
    matches = [label for label in table if normalize_name(label) == normalize_name(name)]
    if len(matches) != 1 or renamed is not None:
        raise UnreadableFile(f"{source} has no column {name!r}. It has {list(table)}.")
    return matches[0]
