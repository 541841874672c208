"""Convert a column of cells to numbers, dates, booleans or text."""

import itertools
import re
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from helpers.data.readers import dates, numbers
from helpers.data.readers.cells import BOOLEANS, MISSING_NUMBERS, MISSING_VALUES
from helpers.data.readers.errors import UnreadableFile, make_cell_error
from helpers.data.readers.grids import FloatCell
from helpers.data.readers.separators import ALIGNED, ONE_COLUMN, WHITESPACE
from helpers.numerics.arrays import Array

DATE_COLUMN = r"(\w+(?<!to)_)?(date|datum)|\w*日期"
MONTH_COLUMN = re.compile(
    rf"{DATE_COLUMN}|(year_?)?month|monat|(time_)?period|yyyy_?mm|月份|年月"
)
# Leading zeros, an IP address, or more digits than a float preserves
CODE = re.compile(
    rf"(?m)^(0\d+|([12]?\d?\d\.){{3}}[12]?\d?\d|\+?\d{{{numbers.MAX_DIGITS + 1},}})$"
)
REGION_CODE = re.compile("(?!(NO|YES|TRUE)$)[A-Z]{2,4}")


class Column:
    """The distinct cells of a column, each indexed by the line of its first occurrence.

    `texts` excludes missing values, and `values` also placeholders such as "-". `marks`
    contains the decimal marks that some number in the column requires.
    """

    def __init__(self, cells: pd.Series, missing: Collection[str] | None) -> None:
        self.name = str(cells.name)
        floats = {cell for cell in cells.tolist() if type(cell) is FloatCell}
        self.cells = cells.map(str) if floats else cells
        texts = self.cells.drop_duplicates()
        self.texts = texts[~texts.isin(get_missing_values(texts.to_numpy(), missing))]
        self.values = self.texts[~self.texts.str.lower().isin(MISSING_NUMBERS)]
        if MONTH_COLUMN.fullmatch(self.name) and len(self.values):
            self.values = dates.normalize_numeric_months(self.values)
        numerals = self.values
        if floats:
            exact = {text: numbers.remove_decimal_point(text) for text in floats}
            numerals = numerals.map(lambda text: exact.get(text, text))
        self.numerals = numbers.normalize_numbers(numerals)
        self.matches = numbers.match_numbers(self.numerals)
        self.is_number = self.matches.any(axis=1)
        self.has_codes = bool(CODE.search(numbers.join_lines(self.values)))
        self.is_numeric = self.is_number.all() and not self.has_codes
        self.marks = numbers.find_required_marks(self.matches) if self.is_numeric else set()
        self.could_be_lists = self.marks == {","} and _could_be_lists(self.numerals)

    def convert(
        self, decimal: str | None, table_marks: set[str], order: str | None, sep: str | None
    ) -> pd.Series:
        """Convert every cell. `table_marks` are the decimal marks of the whole table."""
        if self.texts.empty:
            return pd.Series(np.nan, self.cells.index)
        if self.values.empty:
            values = self.texts
        elif self.is_numeric:
            values = self._parse_numbers(decimal or self._infer_mark(table_marks, sep))
        elif self.texts.str.lower().isin(BOOLEANS).all():
            values = self.texts.str.lower().map(BOOLEANS).astype("boolean")
        elif is_version(self.name):
            values = self.texts
        else:
            values = self._parse_dates_or_keep_text(order)
        by_text = values.set_axis(self.texts[values.index].to_numpy())
        converted = by_text.reindex(self.cells.to_numpy())
        return converted.set_axis(self.cells.index).infer_objects()

    def _parse_dates_or_keep_text(self, order: str | None) -> pd.Series:
        date_texts = dates.normalize_months(self.values)
        is_date = dates.match_dates(date_texts)
        if is_date.all():
            return dates.parse_dates(date_texts, order)
        if not self.has_codes:
            self._check_mixed_types(self.is_number, "numbers")
        self._check_mixed_types(is_date, "dates")
        return self.texts

    def _parse_numbers(self, mark: str) -> pd.Series:
        if not self.matches[mark].all():
            problem = f"is not a number if the decimal mark is {mark!r}"
            raise make_cell_error(self.values, self.matches[mark].idxmin(), problem)
        values = numbers.parse_numbers(self.numerals, mark)
        is_date_column = re.fullmatch(DATE_COLUMN, self.name)
        return dates.convert_numbers(values) if is_date_column else values

    def _infer_mark(self, table_marks: set[str], sep: str | None) -> str:
        """Infer the decimal mark from the column, else the table, else the separator."""
        if len(self.marks) > 1:
            return str(self.matches.sum().idxmax())
        if self.marks == {","} and self._is_comma_ambiguous(table_marks, sep):
            line = self.numerals.str.contains(",").idxmax()
            cause = f"line {line}: {self.numerals[line]!r} could be a list or a number."
            advice = "Pass {} for a number, or list the column in {}."
            raise UnreadableFile(cause, advice, ("decimal", ","), ("text", ...))
        marks = self.marks or table_marks
        if len(marks) == 1 and (self.marks or sep != "," or marks == {"."}):
            return next(iter(marks))
        implies_point = sep in (",", WHITESPACE, ALIGNED) and not marks
        is_ambiguous = self.numerals.str.contains("," if implies_point else "[.,]")
        for line, text in self.numerals[is_ambiguous].items():
            cause = f"line {line}: {text!r} could have a decimal or a thousands separator."
            raise UnreadableFile(
                cause, "Pass {} or {}.", ("decimal", "."), ("decimal", ",")
            )
        return "."

    def _is_comma_ambiguous(self, table_marks: set[str], sep: str | None) -> bool:
        if not self.could_be_lists:
            return sep == "," and "." in table_marks
        # No number format writes both 1,2 and 1,10.
        if all(self.numerals.str.contains(end).any() for end in (r",\d$", r",\d0$")):
            return True
        return table_marks != {","} if table_marks else sep not in (";", ONE_COLUMN)

    def _check_mixed_types(self, is_valid: pd.Series, type_name: str) -> None:
        """Raise or warn if a minority of invalid cells would make the column text."""
        invalid = self.values[~is_valid]
        invalid_count = self.cells.isin(invalid).sum()
        valid_count = self.cells.isin(self.values[is_valid]).sum()
        if not 0 < invalid_count < valid_count:
            return
        cause = f"line {invalid.index[0]}: {invalid.iloc[0]!r} occurs among {type_name}."
        if invalid_count <= max(1, valid_count / 20):
            advice = "Correct it, list it in {}, or list the column in {}."
            raise UnreadableFile(cause, advice, ("missing", ...), ("text", ...))
        warnings.warn(f"Column {self.name} remains text; {cause}", stacklevel=5)


def is_version(name: str) -> bool:
    """Under such a name, 1.2.10 is not a date."""
    return "version" in name


def get_missing_values(texts: Array, missing: Collection[str] | None) -> set[str]:
    """`missing`, or the defaults. Among country or region codes, NA is a code."""
    if missing is not None:
        return {"", *missing}
    others = (text for text in texts if text not in MISSING_VALUES)
    are_codes = all(map(REGION_CODE.fullmatch, itertools.chain([next(others, "")], others)))
    return MISSING_VALUES - {"NA"} if are_codes else MISSING_VALUES


def _could_be_lists(texts: pd.Series) -> bool:
    """Whether values like "1,2" could list a survey's choices: small, and distinct."""
    lines = numbers.join_lines(texts)
    if not re.fullmatch(r"(?:\d\d?(?:,[1-9]\d?)?\n)*+", lines):
        return False
    first, second = np.array(re.findall(r"(\d+),(\d+)", lines), int).reshape(-1, 2).T
    return bool(len(first) and all(first != second) and first.max() <= max(9, *second))
