"""Detect the separator of a text table, and split its lines into cells."""

import csv
import io
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from helpers.data.readers import cells, dates, files, numbers
from helpers.data.readers.cells import Row
from helpers.data.readers.errors import UnreadableFile

DELIMITERS = ["\t", ";", "|", ","]  # the first, which is rarest inside cells, wins a tie
ONE_COLUMN = "\x1f"  # a separator that no text contains
WHITESPACE = " "  # any run of spaces or tabs
ALIGNED = "  "  # a tab, or two or more spaces
QUOTED = r'"(?:[^"]|"")*+"'
CELL_PATTERNS = {
    ALIGNED: re.compile(r"(?:^#\s+)?[^ \t]+(?: [^ \t]+)*"),
    WHITESPACE: re.compile(rf"(?:^#\s+)?(?:{QUOTED}|[^ \t]+)"),
}
HORIZONTAL_RULE = re.compile(r"\s*[-=]{3}[-=\s]*")
PHRASE = re.compile(r"[A-Z][a-z]+( [a-z]+| \(\S+\))+")  # in sentence case: "Body mass (kg)"
DECIMAL_COMMA_LINE = re.compile(r"\W?[\d. \xa0\u202f]*(,\d+)?")
SAMPLE_LINES = 500


def make_reader(text: str, sep: str, strict: bool) -> Any:
    csv.field_size_limit(files.MAX_BYTES)
    stream = io.StringIO(text)
    return csv.reader(stream, delimiter=sep, skipinitialspace=True, strict=strict)


def split_rows(text: str, sep: str) -> Iterator[tuple[int, Row]]:
    """Yield each row's stripped cells, after the number of its last line."""
    reader = make_reader(text, sep, strict=True)
    return ((reader.line_num, list(map(str.strip, row))) for row in reader)


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(QUOTED, cell) else cell


def detect_separator(path: Path, text: str) -> str:
    """Choose the separator that splits the most lines into equal numbers of cells."""
    text = text[:1_000_000].lstrip("\n")
    all_lines = (match[0] for match in re.finditer(".+", text))
    lines = list(itertools.islice(filter(str.strip, all_lines), SAMPLE_LINES))
    scores = {
        sep: _count_regular_lines(text, sep) if sep in text else 0 for sep in DELIMITERS
    }
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        has_quoted_commas = "," in text and "," not in re.sub(QUOTED, "", text)
        return _detect_whitespace(path, lines) or ("," if has_quoted_commas else ONE_COLUMN)
    if best == "\t" and _are_tabs_padding(lines):
        return ALIGNED
    tokens = (token for line in lines for token in line.split() if "," in token)
    has_decimal_commas = all(re.fullmatch(r"-?[\d.]+,\d+", token) for token in tokens)
    if best == "," and has_decimal_commas and (sep := _detect_whitespace(path, lines)):
        return sep
    # One column of sentences, or of decimal commas, resembles several under a title.
    first, *rest = "\n".join(text.split("\n", 101)[:101]).splitlines()[:100]
    delimited = [line for line in rest if best in line]
    are_decimals = best == "," and all(map(DECIMAL_COMMA_LINE.fullmatch, rest))
    is_punctuation = best in ",;" and all(f"{best} " in line for line in delimited)
    are_sentences = is_punctuation and rest[:1] != [""] and best not in first
    is_one_name = best not in first and not first.startswith("# ")
    if is_one_name and (are_decimals or (are_sentences and " " not in first)):
        return ONE_COLUMN
    if are_sentences or (delimited and are_decimals and ", " in first):
        raise _make_ambiguity_error(path, best)
    return best


def split_lines(path: Path, text: str, sep: str) -> Iterator[Row]:
    """Split each line at WHITESPACE or ALIGNED. A title, comment or note is one cell."""
    lines = ["" if HORIZONTAL_RULE.fullmatch(s) else s.strip() for s in text.split("\n")]
    pattern = CELL_PATTERNS[sep]
    sample = itertools.islice(filter(None, lines), SAMPLE_LINES)
    width = _get_modal_width([pattern.findall(line) for line in sample])
    is_in_body = False
    for index, line in enumerate(lines):
        row = pattern.findall(line)
        row = list(map(unquote, row)) if '"' in line else row
        if not is_in_body:
            is_in_body = len(row) == width and _has_value(row)
            # R and pandas write no name above the row labels.
            yield row if not line or len(row) in (width, width - 1) else [line]
        elif not line or (len(row) == width and not cells.NOTE.match(line)):
            yield row
        elif cells.NOTE.match(line) or not (lines[index - 1] or cells.is_value(row[-1])):
            yield [line]
        else:
            cause = f"{path}, line {index + 1}, has {len(row)} cell(s); expected {width}."
            advice = "Write NA in empty cells and quote spaces, or pass {} for one column."
            raise UnreadableFile(cause, advice, ("sep", "\n"))


def _count_regular_lines(text: str, sep: str) -> int:
    """Count the lines that the rows of the modal width span, if they are the majority."""
    reader = make_reader(text, sep, strict=False)
    widths, line_counts, previous_line = [], Counter[int](), 0
    for row in reader:
        if any(row):
            widths.append(len(row))
            line_counts[len(row)] += reader.line_num - previous_line
        previous_line = reader.line_num
        if line_counts.total() >= SAMPLE_LINES:
            break
    for width, row_count in Counter(w for w in widths if w > 1).most_common(1):
        start = widths.index(width)
        if row_count > max((len(widths) - start) / 2, start / 10):
            return line_counts[width]
    return 0


def _are_tabs_padding(lines: list[str]) -> bool:
    """Whether the lines agree in width only when a run of tabs counts as one."""
    widths = {len(CELL_PATTERNS[ALIGNED].findall(line)) for line in lines}
    tab_counts = {line.rstrip().count("\t") for line in lines}
    return len(widths) == 1 < len(tab_counts) and not any(s[0] == "\t" for s in lines)


def _get_modal_width(rows: list[Row]) -> int:
    """The most common width above 1, excluding comments. Later rows win a tie."""
    widths = [len(row) for row in rows[::-1] if len(row) > 1 and row[0][0] != "#"]
    return statistics.mode(widths or [1])


def _detect_whitespace(path: Path, lines: list[str]) -> str | None:
    """Return ALIGNED or WHITESPACE if the header then agrees with the rows below it."""
    lines = [line.strip() for line in lines if not HORIZONTAL_RULE.fullmatch(line)]
    is_csv = path.suffix.lower() == ".csv"
    has_phrase = lines and PHRASE.fullmatch(lines[0])
    if is_csv and has_phrase and not all(map(cells.is_value, " ".join(lines[1:]).split())):
        return None
    is_ambiguous = False
    for sep, pattern in CELL_PATTERNS.items():
        rows = [pattern.findall(line) for line in lines]
        width = _get_modal_width(rows)
        full_indices = [index for index, row in enumerate(rows) if len(row) == width > 1]
        body = [rows[index] for index in full_indices if _has_value(rows[index])]
        if len(body) < max(1, len(full_indices) / 2):  # only words, as in people's names
            is_rectangular = len(full_indices) == len(rows) > 2
            if is_rectangular and sep == ALIGNED:
                return sep
            is_ambiguous |= is_rectangular and not is_csv
            continue
        columns = list(zip(*body, strict=True))
        are_numeric = [sum(map(cells.is_value, c)) > 0.75 * len(c) for c in columns]
        is_mostly_full = len(full_indices) > (len(rows) - full_indices[0]) / 2
        is_regular = is_mostly_full or all(are_numeric)
        if not any(are_numeric) or not is_regular or all(map(_is_one_value, body)):
            continue
        header = rows[max(0, rows.index(body[0]) - 1)]
        has_row_labels = all(c[0] == '"' or c == str(i) for i, c in enumerate(columns[0]))
        missing_count = width - len(header)
        has_all_names = missing_count == 0 or (missing_count == 1 and has_row_labels)
        is_split = sep == ALIGNED or not _could_be_one_column(header, body, is_csv)
        if is_split and (has_all_names or header[0][0] == "#"):
            return sep
        is_ambiguous |= len(header) > 1
    if is_ambiguous:
        raise _make_ambiguity_error(path, WHITESPACE)
    return None


def _could_be_one_column(header: Row, body: list[Row], is_csv: bool) -> bool:
    """Whether the rows are like "61 kg", "Chapter 3" or "21 340", under a two-word name."""
    if header[0][0] in '#"':  # written by NumPy or R
        return False
    has_phrase = bool(PHRASE.fullmatch(" ".join(header)))
    word_columns = [c for c in zip(*body, strict=True) if not any(map(cells.is_value, c))]
    if not word_columns:
        return has_phrase and all(cells.is_value(" ".join(row)) for row in body)
    return is_csv or has_phrase or any(len(set(c)) == 1 < len(c) for c in word_columns)


def _has_value(row: Row) -> bool:
    return not row[0].startswith("#") and any(map(cells.is_value, row))


def _is_one_value(row: Row) -> bool:
    """Whether the row is like "3 Mar 2020" or "5 €", whose spaces separate no cells."""
    text = " ".join(row)
    are_numbers = all(map(numbers.PATTERNS["."].fullmatch, row))
    if are_numbers or dates.SHORT_YEAR_MONTH.fullmatch(text):
        return False
    has_unit = re.search(numbers.SYMBOL, text) and cells.is_value(text)
    return cells.is_date(text) or bool(has_unit and not all(map(cells.is_value, row)))


def _make_ambiguity_error(path: Path, sep: str) -> UnreadableFile:
    cause = f"{path} could be one column, or several separated by {sep!r}."
    advice = "Pass {} for one, or {} for several, each with its own name."
    return UnreadableFile(cause, advice, ("sep", "\n"), ("sep", sep))
