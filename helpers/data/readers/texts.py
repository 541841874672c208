"""Read texts from a directory, a text file or a column of a table."""

import re
from pathlib import Path

from helpers.data.readers import files, grids, layout
from helpers.data.readers.errors import UnreadableFile
from helpers.data.readers.headers import Header

TEXT_SUFFIXES = [".txt", ".md", ".text", ".rst"]
TABLE_SUFFIXES = [".csv", ".tsv", ".xls", *grids.WORKBOOK_SUFFIXES]
SPLIT_PATTERNS = {"lines": r"\n", "paragraphs": r"\n\s*\n"}


def read_texts(
    path: str | Path,
    column: str | None = None,
    *,
    split: str | None = None,
    header: Header = "find",
    sheet: str | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> list[str]:
    """Read one text for each file of a directory, or for each row of a table.

    Parameters
    ----------
    path : str or Path
        A directory of text files, one text file, or a table.
    column : str, optional
        Required for a table, unless a column is named "text" or is by far the longest.
    split : {"lines", "paragraphs"}, optional
        Split each text, and discard the empty parts.
    header, sheet, sep, encoding
        As for `read_table`.

    Returns
    -------
    list of str
        In the order of the file names or rows. An empty cell gives an empty string.
    """
    if split not in (None, *SPLIT_PATTERNS):
        raise ValueError(f"split must be one of {list(SPLIT_PATTERNS)}; got {split!r}.")
    path = Path(path).expanduser()
    if path.is_dir():
        paths, _ = files.list_files(path, TEXT_SUFFIXES)
        files.check_size(path, sum(file.stat().st_size for file in paths))
        texts = [files.read_text(file, encoding) for file in paths]
    elif column is not None or path.suffix.lower() in TABLE_SUFFIXES:
        grid = grids.read_grid(path, sheet, sep, encoding)
        body = layout.extract_body(path, grid, header, [column] if column else [])
        if not column and "text" not in body.columns:
            lengths = body.to_frame().map(len).sum()
            if (lengths > lengths.max() / 2).sum() != 1:
                cause = f"{path} has the columns {list(body.columns)}."
                raise UnreadableFile(cause, "Choose one with {}.", ("column", ...))
            column = lengths.idxmax()
        texts = list(
            map(str, body.get_cells(body.find_label(column or "text", path)).tolist())
        )
    elif path.suffix.lower() in (".pdf", ".doc", ".docx", ".rtf", ".odt", ".epub"):
        raise UnreadableFile(f"{path} is not plain text. Save it as a .txt file.")
    else:
        texts = [files.read_text(path, encoding)]
    if not any(map(str.strip, texts)):
        raise UnreadableFile(f"There is no text in {path}.")
    if split is None:
        return texts
    pattern = re.compile(SPLIT_PATTERNS[split])
    return [part.strip() for text in texts for part in pattern.split(text) if part.strip()]
