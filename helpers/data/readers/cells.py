"""Classify single cells and rows, for the few lines that determine a table's layout."""

import itertools
import re
from collections.abc import Mapping

from helpers.data.readers import dates, numbers

Row = list[str]
Rows = Mapping[int, Row]  # by line number, without the empty rows

MISSING_VALUES = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"}
MISSING_NUMBERS = {"na", "n.a.", "none", "-", "–", "—", "--", ".", "..", ":", "?"}
BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}
DIGITS_AND_PUNCTUATION = re.compile(r"\W*\d[\d\s.,:/'%-]*")
NOTE = re.compile(
    r"(?i)# |[*†©※]|\(c\) |copyright\b|(\w+ )?(sources?|notes?|quellen?|fuente|fonte)\s*:"
    r"|[(（]?(\w{0,4}来源|备?注释?|说明|单位|出典|出所)\d?\s*[:：]"
)


def is_date(cell: str) -> bool:
    return bool(dates.DATE.fullmatch(cell)) or dates.is_month(cell)


def is_value(cell: str) -> bool:
    """Whether it is a number or a date. "3M" is more often a name, and "3.5M" is not."""
    if DIGITS_AND_PUNCTUATION.fullmatch(cell):
        return True
    numeral = numbers.expand_multiplier(cell) if re.search(r"[.,]\d", cell) else cell
    return numbers.is_number(numeral) or is_date(cell)


def is_word(cell: str) -> bool:
    """Whether it has a letter or a unit, and is neither a value nor a missing value."""
    is_missing = cell in MISSING_VALUES or cell.lower() in MISSING_NUMBERS
    has_letter = bool(re.search(rf"[^\W\d]|°|{numbers.SYMBOL}", cell))
    return has_letter and not is_missing and not is_value(cell)


def is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def is_lone_word(row: Row) -> bool:
    """Whether the first cell is a word and the others are empty, as in a title."""
    return count_nonempty(row) == 1 and is_word(row[0])


def count_nonempty(row: Row) -> int:
    return len(row) if all(row) else len(list(filter(None, row)))


def format_row(row: Row) -> str:
    return ", ".join(filter(None, row))[:200]


def select_at_values(row: Row, data_row: Row) -> Row:
    """The cells of `row` in the columns where `data_row` has a number or a date."""
    return list(itertools.compress(row, map(is_value, data_row)))
