"""Find a user's files, and decode their bytes."""

import codecs
import itertools
import os
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

import webencodings

from helpers.data.readers.errors import SkippedWarning, UnreadableFile

MAX_BYTES = 2**29
MAX_FILES = 10**6
IGNORED_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}


def check_file(path: Path) -> None:
    if not path.is_file():
        raise UnreadableFile(f"There is no file {path}.")
    check_size(path, path.stat().st_size)


def check_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise UnreadableFile(
            f"{path} has {byte_count:,} bytes; the limit is {MAX_BYTES:,}."
        )


def read_text(path: Path, encoding: str | None = None) -> str:
    """Decode as the byte-order mark declares, or else as `encoding` or UTF-8."""
    check_file(path)
    try:
        codec = codecs.lookup(encoding or "utf-8")
        fallback = webencodings.Encoding(codec.name, codec)
        text, _ = webencodings.decode(path.read_bytes(), fallback, "strict")
    except LookupError:
        cause = f"{encoding!r} is not a known encoding."
        raise UnreadableFile(cause, "Check {}.", ("encoding", ...)) from None
    except UnicodeError:
        text = None
    # Text extracted from a PDF can contain a few NULs. Binary data contains many.
    if text is None or ("\0" in text and text.count("\0") > len(text) / 10):
        cause = f"{path} is not text in {encoding or 'UTF-8'}."
        advice = "Save it as UTF-8, or pass its encoding: {} (Western), {} (Chinese), etc."
        raise UnreadableFile(cause, advice, ("encoding", "cp1252"), ("encoding", "gbk"))
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def is_ignored(path: Path) -> bool:
    """Whether any part of `path` is hidden, or is operating-system metadata."""
    return any(part.startswith(".") or part.lower() in IGNORED_NAMES for part in path.parts)


def list_files(
    directory: Path, suffixes: Collection[str], optional: Collection[str] = ()
) -> tuple[list[Path], list[Path]]:
    """List the files with the `suffixes`, and those with an `optional` name or suffix.

    The search is recursive, the order is natural (2 before 10), and other files warn.
    """
    if not directory.is_dir():
        raise UnreadableFile(f"There is no directory {directory}.")
    paths = list(itertools.islice(_walk_files(directory), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise UnreadableFile(f"{directory} contains more than {MAX_FILES:,} files.")
    matches, optional_matches, skipped = [], [], []
    for path in paths:
        if path.suffix.lower() in suffixes:
            if not path.exists():
                raise UnreadableFile(f"{path} is a broken symbolic link. Fix or delete it.")
            matches.append(path)
        elif path.suffix.lower() in optional or path.name.lower() in optional:
            optional_matches.append(path)
        else:
            skipped.append(path.suffix.lower() or path.name)
    types = ", ".join(sorted(set(skipped))[:10])
    if not matches:
        cause = f"{directory} has no files ending in {', '.join(suffixes)}"
        raise UnreadableFile(f"{cause}; found {types or 'nothing'}.")
    if skipped:
        message = f"Skipped {len(skipped):,} file(s) in {directory}, of the types {types}."
        warnings.warn(message, SkippedWarning, stacklevel=3)
    return sorted(matches, key=_get_sort_key), sorted(optional_matches, key=_get_sort_key)


def _get_sort_key(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path).lower()), path


def _walk_files(root: Path) -> Iterator[Path]:
    """Visit each directory once, symbolic links last, and no ancestor of `root`."""

    def raise_unreadable(error: OSError) -> None:
        raise UnreadableFile(f"{error.filename} cannot be listed ({error.strerror}).")

    visited = set(root.resolve().parents)
    queue = [root]
    for top in queue:
        for parent, subdirectories, names in os.walk(top, onerror=raise_unreadable):
            directory = Path(parent)
            if directory.resolve() in visited:
                subdirectories.clear()
                continue
            visited.add(directory.resolve())
            subdirectories[:] = sorted(n for n in subdirectories if not is_ignored(Path(n)))
            queue.extend(filter(Path.is_symlink, map(directory.joinpath, subdirectories)))
            yield from (directory / name for name in names if not is_ignored(Path(name)))
