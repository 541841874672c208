"""Parse dates, months and quarters. An ambiguous order of day and month is an error."""

import datetime
import re
import warnings
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from helpers.data.readers.errors import UnreadableFile, make_cell_error
from helpers.data.readers.numbers import join_lines

# For each order of the fields, the function that returns year, month and day
ORDERS = {order: itemgetter(*map(order.index, "ymd")) for order in ("dmy", "mdy", "ymd")}
YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
MONTH_ABBREVIATIONS = [pattern[:3] for pattern in MONTH_NAME.split("|")]
WEEKDAY = "mon|tue|wed|thu|fri|sat|sun"
DELIMITER = r"(?:st|nd|rd|th)?[\s,./年月-]+"
DATE = re.compile(
    rf"(?i)(?:(?:{WEEKDAY})[a-z]*\.?,? )?"
    rf"(\d{{4}}|\d\d?|{MONTH_NAME}){DELIMITER}(\d\d?|{MONTH_NAME}){DELIMITER}"
    r"(\d{4}|\d\d?)[日.]?"
    r"(?:[t,\s]+(\d\d?:\d\d[\d:.]*\s?(?:[ap]m)?\s?(?:z|utc|gmt)?(?:[+-][\d:]+)?))?"
)
ISO_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ][\d:.]++)?\n)*+", re.ASCII)
TIME_ZONE = re.compile("(?i)[zug+-]")
SERIAL_DATE_RANGE = (10_000, 80_000)  # a spreadsheet's day numbers for 1927 to 2119

_YEAR = f"(?P<year>{YEAR.pattern})"
_NUMBER = "(?P<month>1[0-2]|0?[1-9])"
_NAME = f"(?P<month>{MONTH_NAME})"
_QUARTER = "(?P<month>q[1-4])"
SHORT_YEAR_MONTH = re.compile(rf"(?i){_NAME}\.?(?:[ /-]| ?['’])?(?P<year>\d\d)")
MONTH_PATTERNS = [
    re.compile(f"(?i){_YEAR}(?:[/年-]|[ -]?m){_NUMBER}月?"),
    re.compile(f"{_NUMBER}[/-]{_YEAR}"),
    re.compile(f"(?i){_YEAR}[ /-]?{_NAME}"),
    re.compile(f"(?i){_NAME}[ ,./-]*{_YEAR}"),
    re.compile(f"(?i){_YEAR}[ /-]?{_QUARTER}"),
    re.compile(f"(?i){_QUARTER}[ /-]?{_YEAR}"),
    SHORT_YEAR_MONTH,
]


class DateFields(NamedTuple):
    """The three fields of a date, in the order of the text, and the time of day."""

    first: str = ""
    second: str = ""
    third: str = ""
    time: str = ""


def is_month(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in MONTH_PATTERNS)


def match_dates(texts: pd.Series) -> pd.Series:
    """Whether each text has the form of a date."""
    if ISO_LINES.fullmatch(join_lines(texts)):
        return pd.Series(True, texts.index)
    return texts.map(DATE.fullmatch).notna()


def convert_numbers(values: pd.Series) -> pd.Series:
    """Convert YYYYMMDD or a spreadsheet's serial dates. Return other numbers unchanged."""
    if values.between(15_000_101, 21_001_231).all():
        texts = values.astype(int).astype(str)
        dates = pd.to_datetime(texts, format="%Y%m%d", errors="coerce")
        return values if dates.isna().any() else dates
    if values.between(*SERIAL_DATE_RANGE).all():
        return pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s")
    return values


def normalize_numeric_months(texts: pd.Series) -> pd.Series:
    """Rewrite 202001, 2020.01 or 01.2020 as 2020-01-01, if all the texts have one form."""
    for pattern in (rf"{_YEAR}\.?(?P<month>0[1-9]|1[0-2])", rf"{_NUMBER}\.{_YEAR}"):
        if all(re.fullmatch(pattern, text) for text in texts):
            return _format_months(texts.str.extract(pattern))
    return texts


def normalize_months(texts: pd.Series) -> pd.Series:
    """Rewrite each month or quarter as its first day. Return other texts unchanged."""
    if not any(map(is_month, texts.iloc[:3])) or _are_year_ranges(texts):
        return texts
    normalized = texts.copy()
    for pattern in MONTH_PATTERNS:
        fields = texts[texts.str.fullmatch(pattern)].str.extract(pattern)
        if pattern is SHORT_YEAR_MONTH and len(fields):
            # Jan-20, Feb-20 are consecutive months, but Jan-20, Jan-21 may be days.
            years = fields["year"].astype(int)
            steps = (12 * years + fields["month"].map(_parse_month)).diff().abs()
            if years.between(1, 31).all() and steps.median() >= 12:
                cause = f"the number in {texts[fields.index[0]]!r} could be a day or a year"
                message = f"Column {texts.name} remains text: {cause}."
                warnings.warn(f"{message} Write years with four digits.", stacklevel=5)
                return texts
            fields["year"] = years.map(_expand_year)
            _check_century(texts, fields["year"])
        normalized[fields.index] = _format_months(fields)
    return normalized


def parse_dates(texts: pd.Series, order: str | None) -> pd.Series:
    """Parse in the given `order`, or else in the only order that the texts allow."""
    if ISO_LINES.fullmatch(join_lines(texts)):
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce")
        if dates.notna().all():
            return dates
    fields = [_split_date(text) for text in texts]
    if all(re.fullmatch(r"(00:00(:00)?([+-].*)?)?", date.time) for date in fields):
        fields = [DateFields(*date[:3]) for date in fields]  # midnight in any zone is a day
    if len({bool(TIME_ZONE.search(date.time)) for date in fields if date.time}) > 1:
        cause = "only some of the times have a time zone."
        raise UnreadableFile(cause, "Add it, or list the column in {}.", ("text", ...))
    orders = [order] if order else list(ORDERS)
    parsed = {name: _parse_in_order(fields, name, texts.index) for name in orders}
    valid = {name: dates for name, dates in parsed.items() if dates.notna().all()}
    if not valid:
        line = min((dates.isna() for dates in parsed.values()), key=sum).idxmax()
        raise make_cell_error(texts, line, "is not a date in the format of the others")
    orders = _select_plausible_orders(valid, texts, fields)
    dates, *alternatives = (valid[name] for name in orders)
    for other in alternatives:
        if (differs := dates != other).any():
            line = differs.idxmax()
            choices = f"{dates[line]:%d %B %Y} or {other[line]:%d %B %Y}"
            cause = f"line {line}: {texts[line]!r} could be {choices}."
            advice = f"Pass {' or '.join('{}' for _ in orders)}."
            raise UnreadableFile(cause, advice, *(("dates", name) for name in orders))
    if any(len(date.first) < 4 and len(date.third) < 4 for date in fields):
        _check_century(texts, dates.dt.year)
    return dates


def _split_date(text: str) -> DateFields:
    if not (match := DATE.fullmatch(text)):  # an ISO date with an incomplete time
        return DateFields()
    first, second, third, time = match.groups("")
    # GMT+1 is an hour ahead of UTC, but dateutil parses it as an hour behind.
    if zone := re.search(r"(?i)(?:utc|gmt)([+-])(\d\d?)(:\d\d)?$", time):
        time = f"{time[: zone.start()]}{zone[1]}{int(zone[2]):02}{zone[3] or ':00'}"
    return DateFields(first, second, third, time)


def _format_iso(date: DateFields, order: str) -> str:
    """Return "" if `order` cannot apply. A month name or a leading YYYY overrides it."""
    if date.first.isalpha():
        order = "mdy"
    elif len(date.first) == 4:
        order = "ymd"
    is_year_misplaced = order == "ymd" and len(date.third) == 4
    if date.second.isalpha() and (order == "mdy" or is_year_misplaced):
        order = "dmy"
    year, month, day = ORDERS[order](date)
    if len(year) == 1 or len(day) == 4 or not (year + day).isdigit():
        return ""
    full_year = int(year) if len(year) == 4 else _expand_year(int(year))
    time = date.time.upper()
    return f"{full_year:04}-{_parse_month(month):02}-{int(day):02} {time}".strip()


def _parse_in_order(fields: list[DateFields], order: str, index: pd.Index) -> pd.Series:
    texts = pd.Series([_format_iso(date, order) for date in fields], index)
    times = " ".join(date.time for date in fields)
    date_format = "mixed" if re.search("(?i)[a-y]", times) else "ISO8601"
    has_zone = bool(TIME_ZONE.search(times))
    dates = pd.to_datetime(texts, format=date_format, errors="coerce", utc=has_zone)
    return dates.where(texts.str[5:7] <= "12")  # "mixed" parses 2020-13-01 as 13 January


def _select_plausible_orders(
    valid: dict[str, pd.Series], texts: pd.Series, fields: list[DateFields]
) -> list[str]:
    spans = {order: dates.max() - dates.min() for order, dates in valid.items()}
    excluded = set()
    has_full_stops = "dmy" in valid and texts.str.match(r"\d\d?\.").all()
    if has_full_stops:
        excluded.add("mdy")  # no locale writes full stops with the month first
    if "ymd" in valid and len(valid) > 1:
        # A two-digit year is rarely first: the dates must be sorted, or the most compact.
        ymd = valid["ymd"]
        is_sorted = ymd.is_monotonic_increasing or ymd.is_monotonic_decreasing
        has_evidence = is_sorted or spans["ymd"] == min(spans.values())
        if has_full_stops:
            has_evidence &= spans["ymd"] < spans["dmy"]
        if not has_evidence or any(date.second.isalpha() for date in fields):
            excluded.add("ymd")
    return [order for order in valid if order not in excluded]


def _parse_month(text: str) -> int:
    """The number of a month, or of the first month of a quarter."""
    if text[0] in "Qq":
        return 3 * int(text[1]) - 2
    return int(text) if text.isdigit() else MONTH_ABBREVIATIONS.index(text[:3].lower()) + 1


def _format_months(fields: pd.DataFrame) -> pd.Series:
    pairs = zip(fields["year"], fields["month"], strict=True)
    texts = [f"{year}-{_parse_month(month):02}-01" for year, month in pairs]
    return pd.Series(texts, fields.index, dtype=object)


def _are_year_ranges(texts: pd.Series) -> bool:
    """Whether all are seasons or fiscal years: 2009/10, 2010/11."""
    return len(texts) > 1 and all(
        re.fullmatch(r"\d{4}[/-]\d\d", text) and (int(text[:4]) + 1) % 100 == int(text[5:])
        for text in texts
    )


def _expand_year(two_digit_year: int) -> int:
    max_year = datetime.date.today().year + 10
    return max_year - (max_year - two_digit_year) % 100


def _check_century(texts: pd.Series, years: pd.Series) -> None:
    """Future years together with much earlier ones mean that two digits have wrapped."""
    if years.max() > datetime.date.today().year and years.max() - years.min() > 50:
        problem = f"has a two-digit year that could be {years.max()} or {years.max() - 100}"
        raise make_cell_error(texts, years.idxmax(), problem)
