"""Read a table, with typed columns."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from helpers.data.readers import grids, layout, numbers, plain_columns
from helpers.data.readers.dates import ORDERS
from helpers.data.readers.errors import UnreadableFile
from helpers.data.readers.headers import Header


def read_table(
    path: str | Path,
    *,
    dates: str | None = None,
    decimal: str | None = None,
    header: Header = "find",
    missing: Collection[str] | None = None,
    text: Collection[str] = (),
    sheet: str | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read a table. If it is ambiguous, `UnreadableFile` names the argument to pass.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, whitespace-separated or xlsx file.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year.
    decimal : {".", ","}, optional
        The decimal mark.
    header : int, (int, int), "find" or None
        The header's line, counting from 1, or its first and last lines. None if absent.
    missing : collection of str, optional
        The texts that denote a missing value, replacing defaults such as "NA".
    text : collection of str
        The columns to leave unconverted.
    sheet : str, optional
        The name of a workbook's sheet.
    sep : str, optional
        The separator. ``" "`` is any whitespace, and ``"\n"`` means one column.
    encoding : str, optional
        The encoding, if it is not UTF-8 and the file has no byte-order mark.

    Returns
    -------
    DataFrame
        Numbers, dates, booleans and text, under snake-case names. ``attrs["notes"]``
        lists the titles, notes and totals that were skipped.
    """
    if dates not in (None, *ORDERS):
        raise ValueError(f"dates must be one of {list(ORDERS)}; got {dates!r}.")
    if decimal not in (None, *numbers.DECIMAL_MARKS):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    path = Path(path).expanduser()
    missing = None if missing is None else _to_list(missing)
    grid = grids.read_grid(path, sheet, sep, encoding)
    body = layout.extract_body(path, grid, header, _to_list(text))
    text_labels = [body.find_label(name, path) for name in _to_list(text)]
    converted = {label: body.get_cells(label).map(str) for label in text_labels}
    labels = [label for label in body.columns if label not in converted]
    plain, remaining, marks = plain_columns.convert_columns(
        body, labels, missing, decimal, grid.separator
    )
    converted |= plain
    conclusive = [c for c in remaining if grid.separator == ";" or not c.could_be_lists]
    marks |= {mark for column in conclusive for mark in column.marks}
    for column in remaining:
        try:
            converted[column.name] = column.convert(decimal, marks, dates, grid.separator)
        except UnreadableFile as error:
            lines = column.values.index[~column.is_number][:1000]  # may be another header
            layout.check_single_table(
                path, grid.rows, list(body.columns), body.lines.to_numpy(), lines
            )
            cause = f"{path}, column {column.name}, {error.cause}"
            raise UnreadableFile(cause, error.advice, *error.arguments) from None
    table = pd.DataFrame({label: converted[label] for label in body.columns}, body.lines)
    table.index, table.attrs = pd.RangeIndex(len(table)), body.attrs
    return table


def _to_list(texts: Collection[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(map(str, texts))
