"""Recognize the last rows of a table as totals, by their label and their sums."""

import contextlib
import re
import warnings
from pathlib import Path

import pandas as pd

from helpers.data.readers import numbers
from helpers.data.readers.errors import UnreadableFile

TOTAL = re.compile(
    r"(?i)\b((grand |sub)?totals?|sum(me)?|(ins)?gesamt\w*|somme)\b|[合总小]计"
)
MAX_TOTAL_ROWS = 3
MAX_LABEL_WORDS = 4
RELATIVE_TOLERANCE = 2e-3  # published figures are rounded
PERCENTAGE_TOLERANCE = 0.025  # integer percentages may sum to 98 or 102


def count_total_rows(path: Path, table: pd.DataFrame) -> int:
    """Count the last rows that are labelled as totals and equal the column sums."""
    for count in range(1, min(MAX_TOTAL_ROWS, len(table) - 1) + 1):
        if not any(map(is_total_label, table.iloc[-count])):
            break
        if all(_is_total(row, table[:-count]) for _, row in table[-count:].iterrows()):
            return count
    for name, cell in table.iloc[-1].items():
        if is_total_label(cell) and (table[name] == cell).sum() == 1:
            cause = f"it is labelled {cell!r}, but its numbers are not all column sums"
            warnings.warn(f"Kept line {table.index[-1]} of {path}: {cause}.", stacklevel=4)
    return 0


def is_total_label(cell: str) -> bool:
    return len(cell.split()) <= MAX_LABEL_WORDS and bool(TOTAL.search(cell))


def _is_total(row: pd.Series, body: pd.DataFrame) -> bool:
    has_exact_label = any(re.fullmatch("(?i)totals?:?", cell) for cell in row)
    has_evidence = False
    for name, cell in row.items():
        if not numbers.is_number(numbers.expand_multiplier(cell)):
            continue
        parsed = _parse_with_each_mark(pd.Series([*body[name], cell]))
        sums = [terms for terms, total in parsed if _is_close(total, terms.sum())]
        is_mean = any(_is_close(total, t.sum() / max(1, len(t))) for t, total in parsed)
        if sums:  # row numbers (1, 2, 3) or indicators (0, 1, 1) can match by coincidence
            are_row_numbers = sums[0].tolist() in ([1, 2], [0, 1, 2])
            is_coincidence = are_row_numbers or (sums[0] != 0).sum() <= 1
            has_evidence |= has_exact_label or not is_coincidence
        elif not (has_exact_label and is_mean):  # a total row may average a price or a rate
            return False
    return has_evidence


def _parse_with_each_mark(texts: pd.Series) -> list[tuple[pd.Series, float]]:
    """The numbers above the last text, and the last, under each valid decimal mark."""
    texts = texts.map(numbers.expand_multiplier)
    parsed = []
    for mark, pattern in numbers.PATTERNS.items():
        is_number = texts.map(pattern.fullmatch).notna()
        if is_number.iloc[-1]:
            with contextlib.suppress(UnreadableFile):  # mixed units
                values = numbers.parse_numbers(texts[is_number], mark)
                parsed.append((values.iloc[:-1], values.iloc[-1]))
    return parsed


def _is_close(total: float, expected: float) -> bool:
    tolerance = PERCENTAGE_TOLERANCE if total in (1, 100) else RELATIVE_TOLERANCE
    return abs(total - expected) <= tolerance * abs(expected)
