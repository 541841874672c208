"""Find a copy of the book, and the notebooks in it."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from helpers import PACKAGE_DIRECTORY

if TYPE_CHECKING:
    from nbformat import NotebookNode


class BookError(Exception):
    """An error that the user can fix. The command prints it without a traceback."""


@contextlib.contextmanager
def report_errors() -> Iterator[None]:
    """Report the library's errors and warnings as a command's messages."""
    from helpers.downloads import DataUnavailable

    with warnings.catch_warnings():
        warnings.showwarning = lambda text, *_: print(f"genbook: {text}", file=sys.stderr)
        try:
            yield
        except (DataUnavailable, FloatingPointError, OSError, ValueError) as error:
            from helpers.data import UnreadableFile  # pandas is slow to load

            if isinstance(error, UnreadableFile):
                raise BookError(error.format_message(_format_option)) from error
            raise BookError(str(error)) from error


def _format_option(name: str, value: object) -> str:
    """A reader's argument as a command-line option. The value `...` is left out."""
    if value is ...:
        return f"--{name}"
    text = ",".join(map(str, value)) if isinstance(value, tuple) else repr(value)
    return f"--{name} {text}"


def find_root(start: Path) -> Path:
    for directory in (start.resolve(), *start.resolve().parents):
        if (directory / "_toc.yml").is_file():
            return directory
    raise BookError(
        f"There is no _toc.yml in or above {start}. Change to the book's directory, "
        "or make one with `genbook init DIR`."
    )


def is_checkout(root: Path) -> bool:
    """Whether the `helpers` that notebooks import is the one in this directory."""
    return root / "helpers" == PACKAGE_DIRECTORY


def require_checkout(root: Path, command: str) -> None:
    if not is_checkout(root):
        raise BookError(
            f"`genbook {command}` works in a clone of the repository that was installed "
            f'with `pip install -e ".[dev]"`, and {root} is not one.'
        )


def require_module(module: str, package: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise BookError(f"This needs {package}: `python -m pip install {package}`.")


def list_chapters(root: Path) -> list[Path]:
    return _list_directory(root, "notebooks")


def list_primers(root: Path) -> list[Path]:
    return _list_directory(root, "notebooks/primers")


def list_notebooks(root: Path) -> list[Path]:
    return list_chapters(root) + list_primers(root) + list_case_studies(root)


def list_case_studies(root: Path) -> list[Path]:
    return _list_directory(root, "notebooks/case-studies")


def list_pages(root: Path) -> list[str]:
    """What _toc.yml lists, in the order of reading, and without suffixes."""
    # It imports Sphinx, which is slow to load and absent from a partial installation.
    from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml

    try:
        contents = parse_toc_yaml(root / "_toc.yml")
    except (MalformedError, yaml.YAMLError) as error:
        raise BookError(f"Cannot read _toc.yml: {error}") from error

    def walk(page: str) -> Iterator[str]:
        yield page.removesuffix(".ipynb").removesuffix(".md")
        for child in contents[page].child_files():
            yield from walk(child)

    return list(walk(contents.root.docname))


def _list_directory(root: Path, directory: str) -> list[Path]:
    """Only what _toc.yml lists, so that a reader's scratch copies are left alone."""
    paths = (root / f"{page}.ipynb" for page in list_pages(root))
    return sorted(
        path for path in paths if path.parent == root / directory and path.is_file()
    )


def read_notebook(path: Path) -> NotebookNode:
    import nbformat  # its schema validators take seconds to load

    try:
        return nbformat.read(path, as_version=4)
    except (OSError, ValueError, nbformat.ValidationError) as error:
        raise BookError(f"Cannot read {path} as a notebook: {error}") from error


def get_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [
        cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()
    ]
