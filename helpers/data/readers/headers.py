"""Locate the header of a table, and join its levels."""

import functools
import itertools
import math
import statistics
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from helpers.data.readers import cells
from helpers.data.readers.cell_index import CellIndex
from helpers.data.readers.cells import Row, Rows, count_nonempty
from helpers.data.readers.errors import UnreadableFile
from helpers.data.readers.header_evidence import is_data_row, is_text_header
from helpers.data.readers.names import normalize_name
from helpers.data.readers.separators import SAMPLE_LINES

Header = int | tuple[int, int] | Literal["find"] | None


def read_header(
    path: Path, rows: Rows, header: Header, expected_names: Collection[str]
) -> tuple[Row, int, int]:
    """Return the column names, and the first and last line of the header."""
    if header is None:
        return [], 0, 0
    if header == "find":
        sample = _get_sample(rows)
        header = _find_header(path, sample, set(map(normalize_name, expected_names)))
    first, last = header if isinstance(header, tuple) else (header, header)
    if first not in rows:
        cause = f"{path} has no header on line {first}."
        raise UnreadableFile(cause, "Check {}.", ("header", ...))
    lines = itertools.takewhile(lambda line: line <= last, rows)
    names = _join_levels([rows[line] for line in lines if line >= first])
    body = (rows[line] for line in rows if line > last)
    has_row_labels = (len(row) == len(names) + 1 and row[-1] for row in body)
    if next(has_row_labels, False) and all(has_row_labels):
        names = ["", *names]  # R writes no name above the row labels
    return names, first, last


def _get_sample(rows: Rows) -> Rows:
    if isinstance(rows, CellIndex):
        return rows.get_head(SAMPLE_LINES)
    return dict(itertools.islice(rows.items(), SAMPLE_LINES))


def _has_duplicates(names: Row) -> bool:
    return len(set(names) - {""}) < count_nonempty(names)


def _join_levels(levels: list[Row]) -> Row:
    """Append each lower level to the top level's names, until they are distinct."""
    # pandas writes the name of the index on a separate line, below a MultiIndex.
    index_name = levels.pop()[0] if levels[1:] and cells.is_lone_word(levels[-1]) else ""
    levels.sort(key=lambda level: level[0] == "Ticker")  # yfinance writes either order
    names = levels[0]
    for level in levels[1:]:
        pairs = list(itertools.zip_longest(names, level, fillvalue=""))
        if not _has_duplicates(names) and all(name or not suffix for name, suffix in pairs):
            break
        names, group = [], ""
        for name, suffix in pairs:
            group = group if suffix and not name else name  # a merged cell is written once
            names.append(f"{group} {suffix}".strip())
    return [index_name or names[0], *names[1:]]


def _find_header(path: Path, rows: Rows, expected_names: set[str]) -> int | tuple[int, int]:
    full_lines = _find_full_lines(rows)
    next_lines = dict(itertools.pairwise([*rows, 0]))
    get_row = functools.lru_cache(2)(lambda line: rows.get(line, []))  # `rows` may be lazy

    def is_data_line(line: int) -> bool:
        return is_data_row(get_row(line), get_row(next_lines[line]))

    min_data_count = math.ceil(len(full_lines) / 3)
    data_lines = list(itertools.islice(filter(is_data_line, full_lines), min_data_count))
    has_values = len(data_lines) == min_data_count
    top_lines = [n for n in rows if n < data_lines[0]] if has_values else list(rows)[:2]
    # An empty line separates a title from the table, however many cells the title has.
    starts = [n for n in full_lines if n - 1 not in rows and n + 1 in rows]
    starts = [n for n in starts if n in top_lines]
    is_one_column = all(count_nonempty(row) == 1 for row in rows.values())
    line = starts[-1] if starts and (has_values or is_one_column) else full_lines[0]
    row = rows[line]
    if is_data_line(line):
        if top_lines and _is_partial_header(rows[top_lines[-1]], row):
            return top_lines[-1]
        is_header = False
    elif has_values:  # "Ann,NA" above "Bob,3" is data
        names = cells.select_at_values(row, rows[data_lines[0]])
        has_corner = row[0] == "" and ("0" in row or any(map(cells.is_word, row)))
        is_header = has_corner or not names or not set(names) <= cells.MISSING_VALUES
    else:
        below = [other for n, other in rows.items() if n > line and other != row]
        is_expected = not expected_names.isdisjoint(map(normalize_name, row))
        is_header = line == max(rows) or is_expected or is_text_header(row, below)
    if not is_header:
        cause = f"{path}, line {line}, could be data or a header: {cells.format_row(row)}."
        advice = "Pass {} if there is no header, or its line, as in {}."
        raise UnreadableFile(cause, advice, ("header", None), ("header", line))
    if _has_duplicates(row) and count_nonempty(rows.get(line - 1, [])) > 1:
        return line - 1, line  # the line above has merged cells
    return _extend_header(path, rows, line, data_lines[0]) if has_values else line


def _is_partial_header(row: Row, data_row: Row) -> bool:
    """R omits the name of the row labels, and NumPy writes the names as a comment."""
    if row[0].startswith("#"):
        return len(row) == len(data_row)
    return len(row) == len(data_row) - 1 > 1


def _find_full_lines(rows: Rows) -> list[int]:
    """The lines that have about as many cells as the body, and are not comments."""
    counts: dict[int, int] = {}
    comment_counts: dict[int, int] = {}
    unlabelled = set()
    for line, row in rows.items():
        (comment_counts if cells.is_comment(row) else counts)[line] = count_nonempty(row)
        if not row[0]:
            unlabelled.add(line)
    counts = counts or comment_counts
    median = statistics.median_high(counts.values())
    min_count = max(min(2, max(counts.values())), median - 1 if median > 3 else median)
    # The corner above a column of row labels is often empty, and counts as a cell.
    has_labels = len(unlabelled) < len(rows)
    return [n for n in counts if counts[n] + (has_labels and n in unlabelled) >= min_count]


def _extend_header(
    path: Path, rows: Rows, first: int, data_line: int
) -> int | tuple[int, int]:
    """Include the next lines that have words above numbers: units or lower levels."""
    lines = []
    for line in (n for n in rows if first < n < data_line):
        texts = cells.select_at_values(rows[line], rows[data_line])
        if any(map(cells.is_word, texts)) and not any(map(cells.is_value, texts)):
            lines.append(line)
    if not 1 <= len(lines) <= 3:
        return first
    last = lines[-1]
    corners = rows[first][0], rows[lines[0]][0]
    has_index_name = len(lines) > 1 and cells.is_lone_word(rows[last])
    is_multiindex = has_index_name or "Ticker" in corners
    if not corners[1] or is_multiindex or _has_duplicates(rows[first]):
        return first, last
    cause = f"{path}: lines {first} and {last} could each be the header."
    advice = "Pass {} if the first is a title, {} if the second is units, or {} if data."
    choices = [last, (first, last), first]
    raise UnreadableFile(cause, advice, *(("header", choice) for choice in choices))
