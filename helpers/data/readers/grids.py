"""Split a text table or a workbook into rows of strings."""

import contextlib
import csv
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from helpers.data.readers import files, separators
from helpers.data.readers.cell_index import index_cells
from helpers.data.readers.cells import Row, Rows, count_nonempty
from helpers.data.readers.errors import SkippedWarning, UnreadableFile
from helpers.numerics.arrays import Array

MAX_CELLS = 20_000_000
MAX_COLUMNS = 20_000
WORKBOOK_SUFFIXES = [".xlsx", ".xlsm"]
SEPARATOR_ALIASES = {"\n": separators.ONE_COLUMN, r"\s+": separators.WHITESPACE}


class FloatCell(str):
    """A cell that a workbook stores as a float, so that its decimal mark is known."""


class Grid(NamedTuple):
    rows: Rows
    separator: str | None  # None for a workbook
    block_starts: set[int]  # the lines that follow an empty line
    lines: Array  # the keys of `rows`
    widths: Array  # the number of cells on each of the `lines`


def read_grid(path: Path, sheet: str | None, sep: str | None, encoding: str | None) -> Grid:
    files.check_file(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_workbook(path, sheet)
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".json", ".jsonl", ".parquet"):
        raise UnreadableFile(f"{path} is not CSV, TSV or xlsx. Save it as one of those.")
    text = files.read_text(path, encoding)
    if fenced := re.fullmatch(r"(?s)```\w*(\n.*\n)```\s*", text):  # a Markdown code block
        text = fenced[1]
    if directive := re.match(r'"?sep=(.)"?.*', text):  # written for Excel
        sep = sep or directive[1]
        text = text[directive.end() :]
    sep = sep or separators.detect_separator(path, text)
    sep = SEPARATOR_ALIASES.get(sep, sep)
    if sep in separators.CELL_PATTERNS:
        return _make_grid(path, enumerate(separators.split_lines(path, text, sep), 1), sep)
    if len(sep) != 1:
        raise UnreadableFile(f"sep must be one character; got {sep!r}.")
    if index := index_cells(text, sep, MAX_CELLS):
        _check_size(path, len(index), int(index.widths.max()))
        starts = _find_block_starts(index.lines, index.empty_lines)
        return Grid(index, sep, starts, index.lines, index.widths)
    return _make_grid(path, _parse_delimited(path, text, sep), sep)


def _parse_delimited(path: Path, text: str, sep: str) -> Iterator[tuple[int, Row]]:
    """Yield each row with the number of its first line."""
    if sep == "\t" and len({line.count(sep) for line in text.split("\n") if line}) == 1:
        # Each line is a row, so an unmatched quotation mark is an ordinary character.
        for number, line in enumerate(text.split("\n"), 1):
            yield number, [separators.unquote(cell.strip()) for cell in line.split(sep)]
        return
    if '" ' in text:  # the strict parser rejects spaces after a closing quotation mark
        padding = rf" +(?=[{re.escape(sep)}\n]|$)"
        if re.search(padding, text):
            text = re.sub(f"({separators.QUOTED})(?:{padding})?", r"\1", text)
    number = 1
    try:
        for last_number, row in separators.split_rows(text, sep):
            yield number, row
            number = last_number + 1
    except csv.Error as error:
        raise UnreadableFile(
            f"{path}, line {number}: a cell that begins with a quotation mark does "
            f'not end with one ({error}). Inside such a cell, write " as "".'
        ) from error


def _read_workbook(path: Path, sheet_name: str | None) -> Grid:
    import openpyxl  # slow to import, and text tables do not need it

    try:
        with zipfile.ZipFile(path) as archive:
            files.check_size(path, sum(member.file_size for member in archive.infolist()))
        workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise UnreadableFile(f"{path} is damaged, or is not an xlsx workbook.") from error
    with contextlib.closing(workbook):
        sheets = {
            sheet.title: _read_sheet(path, sheet)
            for sheet in workbook.worksheets
            if sheet.title == sheet_name
            or (sheet_name is None and sheet.sheet_state == "visible")
        }
    titles = [title for title, grid in sheets.items() if grid.rows]
    tables = [t for t in titles if max(map(count_nonempty, sheets[t].rows.values())) > 1]
    if len(titles) > len(tables) == 1:
        message = f"Read the sheet {tables[0]!r} of {path}. The others contain only notes."
        warnings.warn(message, SkippedWarning, stacklevel=4)
        return sheets[tables[0]]
    if len(titles) > 1 or not sheets:
        cause = f"{path} has the sheets {titles or workbook.sheetnames}."
        raise UnreadableFile(cause, "Choose one with {}.", ("sheet", ...))
    return sheets[titles[0]] if titles else _make_grid(path, [], None)


def _read_sheet(path: Path, sheet: Any) -> Grid:
    import openpyxl

    valueless = set()

    def format_cell(cell: Any) -> str:
        if cell.value is not None:
            text = str(cell.value).strip()
            return FloatCell(text) if isinstance(cell.value, float) else text
        if cell.data_type == "n" and hasattr(cell, "coordinate"):
            valueless.add((cell.row, cell.column))
        return ""

    sheet.reset_dimensions()  # some programs record incorrect dimensions
    grid = _make_grid(path, enumerate((list(map(format_cell, r)) for r in sheet), 1), None)
    if valueless:  # empty cells, or formulas that no spreadsheet program has evaluated
        with contextlib.closing(openpyxl.load_workbook(path, read_only=True)) as formulas:
            formulas[sheet.title].reset_dimensions()
            for cell in itertools.chain.from_iterable(formulas[sheet.title]):
                if cell.data_type == "f" and (cell.row, cell.column) in valueless:
                    raise UnreadableFile(
                        f"{path}, cell {cell.coordinate} of {sheet.title!r}, has a formula "
                        "with no stored value. Save the workbook in a spreadsheet program."
                    )
    return grid


def _make_grid(
    path: Path, numbered_rows: Iterable[tuple[int, Row]], sep: str | None
) -> Grid:
    rows, width, empty_lines = {}, 0, []
    for line, row in numbered_rows:
        if not any(row):
            empty_lines.append(line)
            continue
        rows[line] = row
        width = max(width, len(row))
        _check_size(path, len(rows), width)
    lines, widths = np.fromiter(rows, int), np.fromiter(map(len, rows.values()), int)
    starts = _find_block_starts(lines, np.array(empty_lines, int))
    return Grid(rows, sep, starts, lines, widths)


def _check_size(path: Path, row_count: int, width: int) -> None:
    if width > MAX_COLUMNS or width * row_count > MAX_CELLS:
        limit = f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        raise UnreadableFile(f"{path} exceeds the limit of {limit}.")


def _find_block_starts(lines: Array, empty_lines: Array) -> set[int]:
    starts = lines[np.isin(lines, empty_lines + 1)]
    is_double_spaced = len(starts) >= len(lines) - 1 > 2
    return set() if is_double_spaced else set(starts.tolist())
