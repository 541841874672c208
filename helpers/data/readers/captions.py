"""Read the captions of a directory of images, from metadata files or sidecar files."""

import itertools
import json
import unicodedata
import warnings
from pathlib import Path

import pandas as pd

from helpers.data.readers import files, grids, layout
from helpers.data.readers.errors import SkippedWarning, UnreadableFile
from helpers.data.readers.names import normalize_name

METADATA_NAMES = ["metadata.csv", "metadata.jsonl"]
SIDECAR_SUFFIXES = [".txt", ".caption"]
CAPTION_FILES = METADATA_NAMES + SIDECAR_SUFFIXES
CAPTION_COLUMNS = ["text", "caption", "prompt"]
FILE_COLUMNS = ["file_name", "image_file_name", "filename", "file", "image"]


def read_captions(
    image_paths: list[Path], other_paths: list[Path], encoding: str | None
) -> list[str] | None:
    """A caption for each image, or None. Metadata files take precedence over sidecars."""
    metadata_paths = [path for path in other_paths if path.name.lower() in METADATA_NAMES]
    unused = {
        _normalize_path(path): path for path in other_paths if path not in metadata_paths
    }
    captions = _read_metadata(metadata_paths, image_paths, encoding)
    sidecars = [_find_sidecar(path, unused) for path in image_paths]
    if captions is None and all(sidecars):
        paths = list(filter(None, sidecars))
        captions = [files.read_text(p, encoding).strip() for p in paths]
        for path in paths:
            unused.pop(_normalize_path(path), None)
    if unused:
        message = f"Skipped {len(unused):,} text file(s), such as {min(unused.values())}."
        if captions is None and any(sidecars):
            uncaptioned = image_paths[sidecars.index(None)]
            message += f" Every image needs a caption file, but {uncaptioned} has none."
        warnings.warn(message, SkippedWarning, stacklevel=3)
    return captions


def _find_sidecar(image_path: Path, paths_by_key: dict[str, Path]) -> Path | None:
    """cat.txt or cat.jpg.txt, for cat.jpg."""
    names = itertools.product([image_path.name, image_path.stem], SIDECAR_SUFFIXES)
    keys = (_normalize_path(image_path.with_name(name + suffix)) for name, suffix in names)
    return next((paths_by_key[key] for key in keys if key in paths_by_key), None)


def _read_metadata(
    metadata_paths: list[Path], image_paths: list[Path], encoding: str | None
) -> list[str] | None:
    exact_paths = set(image_paths)
    paths_by_key = {_normalize_path(path): path for path in image_paths}
    captions: dict[Path, str] = {}
    for path in metadata_paths:
        for line, name, text in _read_records(path, encoding):
            target = path.parent / name.replace("\\", "/")
            key = _normalize_path(target)
            image = target if target in exact_paths else paths_by_key.get(key)
            if image is None or captions.setdefault(image, text) != text:
                problem = "is not among the images" if image is None else "has two captions"
                raise UnreadableFile(f"{path}, line {line}: {name!r} {problem}.")
    if not captions:
        return None
    if uncaptioned := [path for path in image_paths if path not in captions]:
        raise UnreadableFile(
            f"{len(uncaptioned):,} image(s) have no line in {metadata_paths[0].name}, such "
            f"as {uncaptioned[0]}. Add them, with an empty text if necessary, or move them."
        )
    return [captions[path] for path in image_paths]


def _read_records(path: Path, encoding: str | None) -> list[tuple[int, str, str]]:
    """The line number, file name and caption of each row."""
    if path.suffix.lower() == ".jsonl":
        table = _read_json_lines(path, encoding)
    else:
        grid = grids.read_grid(path, None, None, encoding)
        table = layout.extract_body(
            path, grid, "find", [*FILE_COLUMNS, *CAPTION_COLUMNS]
        ).to_frame()
    requirement = f"{path} needs the columns file_name and text. It has {list(table)}."
    file_column = next((name for name in FILE_COLUMNS if name in table), None)
    if file_column is None:
        raise UnreadableFile(requirement)
    text_columns = [name for name in CAPTION_COLUMNS if name in table][:1] or [
        name
        for name in table.drop(columns=file_column)
        if all(isinstance(cell, str) for cell in table[name])
        and not table[name].str.isdigit().all()
    ]
    if len(text_columns) != 1:  # class labels or bounding boxes, for example
        warnings.warn(f"No captions read: {requirement}", SkippedWarning, stacklevel=5)
        return []
    records = list(table[[file_column, *text_columns]].itertuples(name=None))
    for line, name, text in records:
        if not isinstance(name, str) or not isinstance(text, str):
            raise UnreadableFile(
                f"{path}, line {line}: {file_column} and {text_columns[0]} must each be "
                f"one string; got {name!r} and {text!r}."
            )
    return [(line, name.strip(), text.strip()) for line, name, text in records]


def _read_json_lines(path: Path, encoding: str | None) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(files.read_text(path, encoding).split("\n"), start=1):
        try:
            fields = json.loads(line.strip() or "{}").items()
        except (ValueError, AttributeError, RecursionError) as error:
            cause = f"{path}, line {number}, must be one JSON object; got {line[:80]!r}."
            raise UnreadableFile(cause) from error
        if fields:
            records[number] = {normalize_name(name): value for name, value in fields}
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _normalize_path(path: Path) -> str:
    """Windows and macOS ignore case, and macOS decomposes accented letters."""
    return unicodedata.normalize("NFC", str(path)).casefold()
