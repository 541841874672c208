"""Parse formatted numbers: 1,234.5, 1.234,5, (1 234), 12% or 43.5K."""

import itertools
import re
from decimal import Decimal

import numpy as np
import pandas as pd

from helpers.data.readers.errors import UnreadableFile
from helpers.numerics.arrays import Array

DECIMAL_MARKS = [".", ","]
MAX_DIGITS = 15  # that a float preserves
SPACES = " \u00a0\u202f\u2009'’"
CURRENCY = "[$€£¥₹￥]"
SYMBOL = f"(?:{CURRENCY}|%)"


def _compile_pattern(mark: str) -> re.Pattern[str]:
    group_separator = f"[{SPACES}{',' if mark == '.' else '.'}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group_separator}\d{{3}})+"
    if mark == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Indian grouping
    digits = rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    sign, space = "[+−–-]", f"[{SPACES}]?"
    amount = rf"(?:{CURRENCY}{space})?{sign}?{digits}(?:{space}{SYMBOL})?"
    other_forms = rf"{sign}{CURRENCY}{space}{digits}|\({amount}\)|{digits}-|[+-]?[iI]nf"
    return re.compile(f"{amount}|{other_forms}", re.ASCII)


PATTERNS = {mark: _compile_pattern(mark) for mark in DECIMAL_MARKS}
UNFORMATTED_LINES = re.compile(r"(?:-?\d++(?:\.\d++)?(?:e[+-]?\d++)?\n)*+", re.ASCII)
EXPONENTS = {"k": 3, "K": 3, "M": 6, "mn": 6, "B": 9, "bn": 9, "T": 12, "万": 4, "亿": 8}
MULTIPLIER = re.compile(rf"([^\w\n]{{0,3}}\d[\d.,]*)({'|'.join(EXPONENTS)}|m)")
# Without other evidence, 12B may be a seat and 3M a maturity.
UNAMBIGUOUS_MULTIPLIER = re.compile(
    rf"(?m)\d(?:[kK万亿]|[mb]n)$|(?:{CURRENCY}|\d[.,])\d+[MBT]$|{CURRENCY}[\d.,]+m$"
)
# A one-letter unit needs its space: 5m may be millions, and 1990s a decade.
UNIT = re.compile(r"(?m)-?[\d.,]+( ?(?:[mck]m|[mk]g|ml|ms|min|lbs?|°[CF])| [mgslLh])$")
TEMPERATURE_NAME = re.compile(r"(?:^|_)(?:t|temp|temperature|kelvin|teff|cct)(?:_|$)")


def join_lines(texts: pd.Series | Array) -> str:
    """One line per text. Matching this once is much faster than matching each text."""
    return "\n".join([*texts.tolist(), ""])


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in PATTERNS.values())


def expand_multiplier(text: str) -> str:
    """43.5K as 43.5e3. A lower-case m is millions after a currency, and else metres."""
    match = MULTIPLIER.fullmatch(text)
    if not match or (match[2] == "m" and not re.search(CURRENCY, text)):
        return text
    return f"{match[1]}e{EXPONENTS.get(match[2], 6)}"


def remove_decimal_point(text: str) -> str:
    """1.25 as 125e-2, which has the same value under either decimal mark."""
    sign, digits, exponent = Decimal(text).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def normalize_numbers(texts: pd.Series) -> pd.Series:
    """Replace multipliers and full-width digits, and remove a unit that every text has."""
    sample = join_lines(texts.iloc[:1000])  # a later multiplier is reported as invalid
    if re.search("[０-９]", sample):
        texts = texts.str.normalize("NFKC")
    if TEMPERATURE_NAME.search(str(texts.name)) and texts.str.endswith("K").all():
        return texts.str.removesuffix("K").str.rstrip()
    if UNAMBIGUOUS_MULTIPLIER.search(sample):
        return texts.map(expand_multiplier)
    if (unit := UNIT.match(sample)) and texts.str.endswith(unit[1]).all():
        return texts.str.removesuffix(unit[1])
    return texts


def match_numbers(texts: pd.Series) -> pd.DataFrame:
    """A boolean column for each decimal mark: whether each text is a number under it."""
    items = texts.tolist()
    if UNFORMATTED_LINES.fullmatch(join_lines(texts)):  # only the first mismatch matters
        count = len(list(itertools.takewhile(PATTERNS[","].fullmatch, items)))
        return pd.DataFrame({".": True, ",": np.arange(len(items)) < count}, texts.index)
    matches = {mark: [bool(p.fullmatch(t)) for t in items] for mark, p in PATTERNS.items()}
    return pd.DataFrame(matches, texts.index)


def find_required_marks(matches: pd.DataFrame) -> set[str]:
    """The decimal marks without which some text would not be a number."""
    point, comma = matches.to_numpy().T
    return set(itertools.compress(".,", [(point & ~comma).any(), (comma & ~point).any()]))


def parse_numbers(texts: pd.Series, mark: str) -> pd.Series:
    """Convert texts that match `PATTERNS[mark]` to integers or floats."""
    lines = join_lines(texts)
    if len(units := set(re.findall(SYMBOL, lines))) > 1:
        raise UnreadableFile(f"the units {sorted(units)} are mixed. Convert them to one.")
    if "%" in units and not texts.str.contains("%|^[0.,]+$").all():
        raise UnreadableFile("only some of the numbers have a %. Add it to all, or none.")
    deleted = f"{SPACES}{'.,'.replace(mark, '')}){''.join(units)}"
    lines = lines.translate(str.maketrans(f"{mark}−–(", ".---", deleted))
    lines = re.sub(r"(?m)^(.*)-$", r"-\1", lines) if "-\n" in lines else lines
    convert = float if re.search(r"[^\d\n+-]", lines) else int
    values = pd.Series(list(map(convert, lines.splitlines())), index=texts.index)
    return values / 100 if "%" in units else values
