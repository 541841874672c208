"""Transpose rows into columns, with pandas' C parser if they form an indexed rectangle."""

import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from helpers.data.readers import separators
from helpers.data.readers.cell_index import CellIndex
from helpers.data.readers.cells import MISSING_VALUES, Row, Rows
from helpers.data.readers.numbers import MAX_DIGITS
from helpers.numerics.arrays import Array

# From version 3.1, pandas rounds correctly by default, and deprecates the option.
PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
FLOAT_OPTIONS = {"float_precision": "round_trip"} if PANDAS_VERSION < (3, 1) else {}


class SplitBlock:
    """Rows of any widths, padded to at least `min_width` with empty cells."""

    def __init__(self, rows: Iterable[Row], min_width: int) -> None:
        columns = itertools.zip_longest([""] * min_width, *rows, fillvalue="")
        self.columns = [column[1:] for column in columns]
        self.width = len(self.columns)

    def has_text(self, column: int) -> bool:
        return any(self.columns[column])

    def get_cells(self, column: int) -> Sequence[str]:
        return self.columns[column]


class ParsedBlock:
    """The rows of `index` for which `is_selected` is true, each with `width` cells."""

    def __init__(self, index: CellIndex, is_selected: Array, width: int) -> None:
        self.index, self.is_selected, self.width = index, is_selected, width
        self.first_cells = index.first_cells[is_selected]

    def has_text(self, column: int) -> bool:
        cells = self.first_cells + column
        return bool(self.index.is_visible[cells].any()) or any(self.get_cells(column))

    def get_cells(self, column: int) -> Array:
        codes, texts = self.factorize(column)
        return texts[codes]

    def factorize(self, column: int) -> tuple[Array, Array]:
        """Return `codes` and `texts`, such that the column's cells are `texts[codes]`."""
        values = self._columns[column]
        codes, texts = pd.factorize(values)
        if pd.api.types.infer_dtype(texts) != "string":
            codes, texts = np.full(len(values), -1), np.empty(0, object)
        # pandas has converted some cells, so decode those that are not empty.
        rows = np.flatnonzero(codes < 0)
        cells = self.first_cells[rows] + column
        has_bytes = self.index.offsets[cells + 1] - self.index.offsets[cells] > 1
        if has_bytes.any():
            extra_codes, extra = pd.factorize(
                np.fromiter(self._decode(cells[has_bytes]), object)
            )
            codes[rows[has_bytes]], texts = (
                extra_codes + len(texts),
                np.append(texts, extra),
            )
        return codes + 1, np.array(["", *map(str.strip, texts)], object)

    def get_values(self, column: int) -> Array | None:
        """The column's values, if all are booleans, or unformatted numbers or missing."""
        values = self._columns[column]
        if values.dtype.kind not in "bif" or self._has_long_integer[column]:
            return None
        return values if np.isnan(values[self._is_irregular[column]]).all() else None

    def has_point(self, column: int) -> bool:
        return self._has_point[column].any()

    def iterate_cells_with_point(self, column: int) -> Iterator[str]:
        return self._decode(self.first_cells[self._has_point[column]] + column)

    @cached_property
    def _columns(self) -> list[Array]:
        table = pd.read_csv(
            io.BytesIO(self.index.join_rows(self.is_selected)),
            skiprows=1,
            sep=self.index.sep,
            header=None,
            keep_default_na=False,
            na_values=MISSING_VALUES,
            skip_blank_lines=False,
            low_memory=False,
            **FLOAT_OPTIONS,
        )
        return [np.asarray(column.array) for _, column in table.items()]

    @cached_property
    def _is_irregular(self) -> Array:
        """Whether each cell begins like 007, +007 or inf, or is empty or padded."""
        first, second = self.index.initials, self.index.get_bytes(1)
        is_irregular = (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
        is_irregular |= (first == ord("+")) & (second == ord("0"))
        for letter in b"iInN":
            is_irregular |= second == letter
        return self._select(is_irregular | ~self.index.is_visible)

    @cached_property
    def _has_long_integer(self) -> Array:
        """Whether each column has a cell of over `MAX_DIGITS` bytes, without a point."""
        is_long = np.diff(self.index.offsets) > MAX_DIGITS + 1
        for offset in (1, 2) if is_long.any() else ():  # cheaper than `_has_point`
            is_long &= self.index.get_bytes(offset) != ord(".")
        is_long = self._select(is_long)
        is_long_integer = is_long & ~self._has_point if is_long.any() else is_long
        return np.logical_or.reduce(is_long_integer, axis=1)

    @cached_property
    def _has_point(self) -> Array:
        is_point = self.index.bytes == ord(".")
        return self._select(np.logical_or.reduceat(is_point, self.index.offsets[:-1]))

    def _select(self, by_cell: Array) -> Array:
        """Arrange an array with an item for each cell of the index as (column, row)."""
        windows = np.lib.stride_tricks.sliding_window_view(by_cell, self.width)
        return np.ascontiguousarray(windows[self.first_cells].T)

    def _decode(self, cells: Array) -> Iterator[str]:
        """The text of cells that pandas converted, which have no inner quotation mark."""
        data, offsets = self.index.data, self.index.offsets
        spans = zip(offsets[cells].data, offsets[cells + 1].data, strict=True)
        return (data[start + 1 : stop].decode().strip('"') for start, stop in spans)


Block = SplitBlock | ParsedBlock


def make_block(rows: Rows, lines: Array, min_width: int) -> Block:
    if not isinstance(rows, CellIndex):
        return SplitBlock(map(rows.__getitem__, lines.tolist()), min_width)
    is_selected = np.isin(rows.lines, lines, kind="table")
    widths = rows.widths[is_selected]
    if widths.min() == widths.max() >= min_width:
        return ParsedBlock(rows, is_selected, int(widths[0]))
    numbered_rows = separators.split_rows(
        rows.join_rows(is_selected)[1:].decode(), rows.sep
    )
    return SplitBlock((row for _, row in numbered_rows), min_width)
