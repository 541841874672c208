"""Copy the book out of the installed package, for a reader to edit."""

import shutil
from pathlib import Path

from helpers import BOOK_DIRECTORY
from helpers.genbook.project import BookError

# Not the assignments' masters, which hold the solutions.
PATTERNS = (
    "_*.yml",
    "book/**/*.*",
    "docs/*.md",
    "notebooks/*.ipynb",
    "notebooks/primers/*.ipynb",
    "notebooks/case-studies/*.ipynb",
)


def copy_book(directory: Path) -> None:
    """Add the files that `directory` lacks. Existing files are never changed."""
    sources = [
        path for pattern in PATTERNS for path in sorted(BOOK_DIRECTORY.glob(pattern))
    ]
    copied_count = 0
    for source in sources:
        name = source.relative_to(BOOK_DIRECTORY)
        if any(part.startswith(".") for part in name.parts):
            continue
        target = directory / name
        try:
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
                copied_count += 1
            elif target.read_bytes() != source.read_bytes():
                print(f"Kept your {name}, which differs from the book's.")
        except OSError as error:
            raise BookError(f"Cannot write {target}: {error.strerror}.") from error
    print(f"Copied {copied_count} files to {directory}.")
    print("Run `genbook build` or `genbook lab` there.")
