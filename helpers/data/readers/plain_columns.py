"""Convert whole columns of unformatted numbers, booleans, ISO dates or words.

Each test is a sufficient condition for the result that `columns.Column` would give, with
no warning. A column that fails it is left to `Column`.
"""

import contextlib
import itertools
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from helpers.data.readers import columns, dates, numbers
from helpers.data.readers.blocks import ParsedBlock
from helpers.data.readers.cells import BOOLEANS, MISSING_NUMBERS
from helpers.data.readers.columns import Column
from helpers.data.readers.layout import Body
from helpers.numerics.arrays import Array

RESERVED_WORD = "|".join(map(re.escape, sorted({*BOOLEANS, *MISSING_NUMBERS})))
# The start of a text that is no number, date, month, boolean or placeholder
WORD_START = re.compile(
    rf"(?i)(?!(?:{dates.MONTH_NAME}|{dates.WEEKDAY}|q)\D*+\d|inf|(?:{RESERVED_WORD})$)"
    "[a-zà-žα-я一-鿿]"
)
# The ISO dates that NumPy, which is faster, parses as every version of pandas does
DATE_LINES = re.compile(
    r"(?:(?:1[7-9]|2[01])\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?\n)*+",
    re.ASCII,
)
DATE_DTYPE = pd.to_datetime(["2000-01-01"], format="ISO8601").dtype
MAX_MARK_SAMPLES = 1000


def convert_columns(
    body: Body,
    labels: list[str],
    missing: Collection[str] | None,
    decimal: str | None,
    sep: str | None,
) -> tuple[dict[str, Array], list[Column], set[str]]:
    """Return the plain columns, the others, and the decimal marks of the plain ones."""
    block, plain, marks = body.block, {}, set()
    if not isinstance(block, ParsedBlock):
        return {}, [Column(body.get_cells(label), missing) for label in labels], set()
    others = {}
    for label in labels:
        if (values := _convert_column(block, body.columns[label], label, missing)) is None:
            others[label] = Column(body.get_cells(label), missing)
        else:
            plain[label] = values
    # Between commas, 1.234 has a decimal point unless another column contradicts that.
    implies_point = sep == "," and not any(c.is_numeric for c in others.values())
    is_point_certain = decimal == "." or (decimal is None and implies_point)
    for label in [] if is_point_certain else list(plain):
        column = body.columns[label]
        if plain[label].dtype.kind == "f" and block.has_point(column):
            if decimal is None and _requires_point(block, column):
                marks.add(".")
            else:
                del plain[label]
                others[label] = Column(body.get_cells(label), missing)
    return plain, [others[label] for label in labels if label in others], marks


def _convert_column(
    block: ParsedBlock, column: int, name: str, missing: Collection[str] | None
) -> Array | None:
    """The values under a decimal point, or None if the column is not plain."""
    if (values := block.get_values(column)) is not None:
        if missing is not None or columns.MONTH_COLUMN.fullmatch(name):
            return None
        return pd.array(values, "boolean") if values.dtype == bool else values
    codes, texts = block.factorize(column)
    missing = columns.get_missing_values(texts, missing)
    is_present = ~np.fromiter(map(missing.__contains__, texts), bool, len(texts))
    present = texts[is_present]
    if not len(present) or columns.is_version(name):
        return None
    if DATE_LINES.fullmatch(numbers.join_lines(present)):
        with contextlib.suppress(ValueError):  # 30 February, for example
            return np.where(is_present, texts, "NaT").astype(DATE_DTYPE)[codes]
    is_word = np.fromiter(map(bool, map(WORD_START.match, present)), bool, len(present))
    counts = np.bincount(codes, minlength=len(texts))[is_present]
    has_months = any(map(dates.SHORT_YEAR_MONTH.fullmatch, present[~is_word]))
    if has_months or counts[is_word].sum() < counts[~is_word].sum():
        return None
    return np.where(is_present, texts, np.nan)[codes]


def _requires_point(block: ParsedBlock, column: int) -> bool:
    """Whether an early cell of a numeric column is no number under a decimal comma."""
    texts = itertools.islice(block.iterate_cells_with_point(column), MAX_MARK_SAMPLES)
    return not all(map(numbers.PATTERNS[","].fullmatch, texts))
