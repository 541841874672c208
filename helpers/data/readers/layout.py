"""Separate the body of a table from its header, title, notes and totals."""

import bisect
import itertools
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.data.readers import cells, headers, separators, totals
from helpers.data.readers.blocks import Block, make_block
from helpers.data.readers.cell_index import CellIndex
from helpers.data.readers.cells import Row, Rows, count_nonempty, format_row
from helpers.data.readers.dates import YEAR
from helpers.data.readers.errors import SkippedWarning, UnreadableFile
from helpers.data.readers.grids import Grid
from helpers.data.readers.names import find_column, make_labels, normalize_name
from helpers.numerics.arrays import Array


class Body(NamedTuple):
    """The unconverted cells of a table."""

    block: Block
    lines: pd.Index
    columns: dict[str, int]  # the index in `block` for each label
    attrs: dict[str, Any]  # for the DataFrame: the renamed columns and the skipped lines

    def get_cells(self, label: str) -> pd.Series:
        texts = self.block.get_cells(self.columns[label])
        return pd.Series(texts, self.lines, dtype=object, name=label)

    def find_label(self, name: str, path: Path) -> str:
        table = pd.DataFrame(np.empty((0, len(self.columns))), columns=list(self.columns))
        table.attrs = self.attrs
        return str(find_column(table, name, path))

    def to_frame(self) -> pd.DataFrame:
        table = pd.DataFrame({label: self.get_cells(label) for label in self.columns})
        table.attrs = self.attrs
        return table


def extract_body(
    path: Path, grid: Grid, header: headers.Header, expected_names: Collection[str] = ()
) -> Body:
    """Skip all but the data. Any of the `expected_names` identifies a row as the header."""
    if not (rows := grid.rows):
        raise UnreadableFile(f"{path} is empty.")
    names, first, last = headers.read_header(path, rows, header, expected_names)
    candidates = rows.find_similar_lines(names) if isinstance(rows, CellIndex) else rows
    repeated = (
        [line for line in candidates if rows[line] == names] if len(names) > 1 else []
    )
    lines = _exclude(grid.lines[grid.lines > last], repeated)  # as in concatenated files
    width = len(names) or int(grid.widths.max())
    lines = _exclude(
        lines, _find_footer(lines, width, grid) + _find_comments(lines, width, grid)
    )
    starts = [line + n for line in grid.block_starts for n in (0, 1)]
    starts = lines[np.isin(lines, starts)].tolist()
    check_single_table(path, rows, names, lines, [*starts, *repeated])
    if not len(lines):
        raise UnreadableFile(f"{path} has no rows under its header, on line {first}.")
    long_lines = lines[np.isin(lines, grid.lines[grid.widths > width])]
    for line in long_lines.tolist() if grid.separator else []:
        row = rows[line]
        if any(row[width:]):
            raise UnreadableFile(
                f"{path}, line {line}, has {len(row)} cells, and the header, on line "
                f"{first}, has {width}. Quote any cell that contains {grid.separator!r}."
            )
    body = _make_body(rows, lines, names)
    if any(map(totals.is_total_label, rows[lines[-1]])):
        lines = lines[: len(lines) - totals.count_total_rows(path, body.to_frame())]
        block = make_block(rows, lines, body.block.width)
        body = body._replace(block=block, lines=pd.Index(lines))
    is_joined = names and names[-1] != rows[first][-1]
    header_lines = range(first, last + 1) if is_joined else [first]
    skipped = [
        line for line in _exclude(grid.lines, lines).tolist() if line not in header_lines
    ]
    body.attrs["notes"] = notes = [format_row(rows[line]) for line in skipped]
    if notes:
        message = f"Skipped {len(notes)} line(s) of {path}, as a title, a note or a total"
        warnings.warn(f"{message}: {' | '.join(notes[:4])}", SkippedWarning, stacklevel=3)
    return body


def _exclude(lines: Array, excluded: Array | list[int]) -> Array:
    return lines[~np.isin(lines, excluded)]


def _make_body(rows: Rows, lines: Array, names: Row) -> Body:
    """Label the columns, and omit those with neither a name nor a cell."""
    block = make_block(rows, lines, len(names))
    names = [*map(str, names), *[""] * (block.width - len(names))]
    by_index = {i: name for i, name in enumerate(names) if name or block.has_text(i)}
    labels = make_labels(list(by_index.values()))
    pairs = zip(by_index.values(), labels, strict=True)
    renamed = {
        name: label for name, label in pairs if name and normalize_name(name) != label
    }
    columns = dict(zip(labels, by_index, strict=True))
    return Body(block, pd.Index(lines), columns, {"renamed_columns": renamed})


def check_single_table(
    path: Path, rows: Rows, names: Row, body_lines: Array, candidates: Collection[int]
) -> None:
    """Raise if one of the `candidates` is the title or the header of another table."""
    for line in sorted(candidates):
        index = bisect.bisect_left(body_lines, line)
        next_index = bisect.bisect_right(body_lines, line)
        if index == 0 or next_index == len(body_lines):
            continue
        if index < next_index:
            is_new_table = _is_heading(rows[line], rows[body_lines[0]], names)
        else:  # a repeated header: concatenated files have no title and one type of key
            above, below = rows[body_lines[index - 1]], rows[body_lines[next_index]]
            key_changes = bool(YEAR.fullmatch(above[0])) != bool(YEAR.fullmatch(below[0]))
            is_new_table = cells.is_lone_word(above) or key_changes
        if is_new_table:
            cause = f"a second table begins at line {line}: {format_row(rows[line])}."
            advice = "Save one table per file, or pass {} with the last header's line."
            raise UnreadableFile(f"{path}: {cause}", advice, ("header", ...))


def _is_heading(row: Row, data_row: Row, names: Row) -> bool:
    """Whether it has distinct words, and nothing else, where the data has values."""
    texts = set(cells.select_at_values(row, data_row)) - {""}
    is_title = count_nonempty(row) == 1 < len(data_row)
    has_name = not set(map(normalize_name, names)).isdisjoint(map(normalize_name, texts))
    min_words = 1 if is_title or has_name else 2
    return len(texts) >= min_words and all(map(cells.is_word, texts))


def _find_comments(lines: Array, width: int, grid: Grid) -> list[int]:
    """Whitespace-separated files have # comments anywhere, and others only at the top."""
    if grid.separator in separators.CELL_PATTERNS:
        return [line for line in lines.tolist() if cells.is_comment(grid.rows[line])]
    comments = list(itertools.takewhile(lambda n: cells.is_comment(grid.rows[n]), lines))
    is_preamble = width > 1 and len(comments) < min(len(lines), separators.SAMPLE_LINES)
    return comments if is_preamble else []


def _find_footer(lines: Array, width: int, grid: Grid) -> list[int]:
    """The trailing `lines` that are notes, and not rows with missing values."""
    start = len(lines)
    for index in range(len(lines) - 1, 0, -1):
        row = grid.rows[lines[index]]
        is_note = cells.NOTE.match(format_row(row))
        is_single_cell = count_nonempty(row) == 1 or row[0].endswith((":", "："))
        is_short = grid.separator is not None and len(row) < width
        is_below_values = cells.is_value(grid.rows[lines[0]][0]) and cells.is_word(row[0])
        is_sparse = width > 1 and (is_single_cell or (is_note and is_short))
        has_letter = re.search(r"[^\W\d]", format_row(row))
        if not has_letter or not (is_sparse or (is_note and is_below_values)):
            break
        if (
            is_note
            or lines[index] in grid.block_starts
            or (is_below_values and not row[0][0].isdigit())
            or (is_short and len(row) == 1 and re.search("[ :：]", row[0]))
        ):
            start = index
    return lines[start:].tolist()
