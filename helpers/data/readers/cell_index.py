"""Locate the cells of a delimited text with NumPy, and split a row only on demand."""

import copy
from collections.abc import Iterator, Mapping

import numpy as np

from helpers.data.readers import separators
from helpers.data.readers.cells import Row
from helpers.numerics.arrays import Array

NEWLINE, QUOTE = b'\n"'
UNICODE_SPACE_INITIALS = [0xC2, 0xE1, 0xE2, 0xE3]  # the first bytes in UTF-8
MAX_COMPARED_CELLS = 10


class CellIndex(Mapping[int, Row]):
    """The non-empty rows of `data`, which begins and ends with a newline, by line number.

    Cell i lies between the separators or newlines at `offsets[i]` and `offsets[i + 1]`.
    The row on `lines[r]` has `widths[r]` cells, beginning with cell `first_cells[r]`.
    """

    def __init__(self, data: bytes, sep: str, offsets: Array) -> None:
        self.data, self.sep, self.offsets = data, sep, offsets
        self.bytes = np.frombuffer(data, np.uint8)
        self.initials = self.get_bytes(0)
        bounds = np.flatnonzero(self.bytes.take(offsets) == NEWLINE)
        self.first_cells, self.widths = bounds[:-1], np.diff(bounds)
        lines = np.arange(1, len(bounds))
        if QUOTE in data:  # a cell may span several lines
            newlines = np.flatnonzero(self.bytes == NEWLINE)
            lines = newlines.searchsorted(offsets[self.first_cells]) + 1
        # Whether each cell certainly has a first character that `str.strip` preserves
        self.is_visible = self.initials > ord(" ")
        for byte in (QUOTE, ord(sep), *UNICODE_SPACE_INITIALS):
            self.is_visible &= self.initials != byte
        has_text = np.logical_or.reduceat(self.is_visible, self.first_cells)
        for position in np.flatnonzero(
            ~has_text & (np.diff(offsets[bounds]) > self.widths)
        ):
            has_text[position] = any(self._split_row(position))
        self.lines, self.empty_lines = lines[has_text], lines[~has_text]
        self.first_cells, self.widths = self.first_cells[has_text], self.widths[has_text]

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.lines)

    def __getitem__(self, line: int) -> Row:
        if (position := self._find_position(line)) is None:
            raise KeyError(line)
        return self._split_row(position)

    def __contains__(self, line: object) -> bool:
        return self._find_position(line) is not None

    def _find_position(self, line: object) -> int | None:
        if not isinstance(line, int | float | np.number):
            return None
        position = int(self.lines.searchsorted(line))
        return position if position < len(self) and self.lines[position] == line else None

    def get_head(self, row_count: int) -> "CellIndex":
        """A view of the first rows, as a mapping."""
        head = copy.copy(self)
        head.lines = self.lines[:row_count]
        return head

    def _split_row(self, position: int | np.integer) -> Row:
        first = self.first_cells[position]
        start, stop = self.offsets[first], self.offsets[first + self.widths[position]]
        text = self.data[start + 1 : stop].decode()
        if '"' in text:
            return next(separators.split_rows(text, self.sep))[1]
        row = text.split(self.sep)
        return row if text.split(None, 1) == [text] else list(map(str.strip, row))

    def get_bytes(self, offset: int) -> Array:
        """The byte at `offset` in each cell, counted after any opening quotation mark."""
        starts = self.offsets[:-1]
        if QUOTE in self.data:
            starts = starts + (self.bytes[1:].take(starts) == QUOTE)
        return self.bytes[offset + 1 :].take(starts, mode="clip")

    def join_rows(self, is_selected: Array) -> bytes:
        """The rows for which `is_selected` is true, each after a newline."""
        starts = self.first_cells[is_selected]
        stops = starts + self.widths[is_selected]
        gaps = np.flatnonzero(starts[1:] != stops[:-1])
        starts, stops = starts[np.append(0, gaps + 1)], stops[np.append(gaps, -1)]
        spans = map(slice, self.offsets[starts].tolist(), self.offsets[stops].tolist())
        return b"".join(map(memoryview(self.data).__getitem__, spans))

    def find_similar_lines(self, row: Row) -> list[int]:
        """A superset of the lines that equal `row`, from the first byte of each cell."""
        positions = np.flatnonzero(self.widths == len(row))
        for column, text in enumerate(row[:MAX_COMPARED_CELLS]):
            cells = self.first_cells[positions] + column
            initial = (text or self.sep).encode()[0]
            positions = positions[
                (self.initials[cells] == initial) | ~self.is_visible[cells]
            ]
        return self.lines[positions].tolist()


def index_cells(text: str, sep: str, max_cell_count: int) -> CellIndex | None:
    """Return None if `text` needs the `csv` module, or has over `max_cell_count` cells."""
    if sep not in (*separators.DELIMITERS, separators.ONE_COLUMN) or "\0" in text:
        return None
    try:
        data = f"\n{text}\n".encode()
    except UnicodeEncodeError:  # a lone surrogate, from an encoding such as UTF-7
        return None
    array = np.frombuffer(data, np.uint8)
    is_boundary = array == NEWLINE
    is_boundary |= array == ord(sep)
    if QUOTE in data:
        is_quote = array == QUOTE
        is_quoted = np.logical_xor.accumulate(is_quote)
        # As in RFC 4180, quotation marks must enclose a whole cell, or be doubled in one.
        is_unquoted_text = ~(is_quoted | is_quote | is_boundary)
        is_misplaced = is_unquoted_text[:-1] & is_quote[1:]
        is_misplaced |= is_quote[:-1] & is_unquoted_text[1:]
        could_be_literal = sep == "\t" and (is_boundary & is_quoted).any()
        if is_quoted[-1] or is_misplaced.any() or could_be_literal:
            return None
        is_boundary &= ~is_quoted
    if np.count_nonzero(is_boundary) > max_cell_count:
        return None
    return CellIndex(data, sep, np.flatnonzero(is_boundary))
