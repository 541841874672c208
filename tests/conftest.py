import shutil

import hypothesis
import nbformat
import numpy as np
import pytest
from installing import run
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from helpers import BOOK_DIRECTORY, data

hypothesis.settings.register_profile(
    "book", derandomize=True, deadline=None, max_examples=20, database=None
)
hypothesis.settings.load_profile("book")


@pytest.fixture(scope="session")
def penguins():
    return data.penguins()[data.PENGUIN_MEASUREMENTS].to_numpy() / [1, 1, 1, 1000]


@pytest.fixture
def tiny_book(tmp_path, monkeypatch):
    """Change to a book with the real configuration, and return its chapter's writer."""
    shutil.copy(BOOK_DIRECTORY / "_config.yml", tmp_path)
    shutil.copytree(BOOK_DIRECTORY / "book/_static", tmp_path / "book/_static")
    (tmp_path / "book/preface.md").write_text("# Preface\n\nWelcome.\n")
    contents = "format: jb-book\nroot: book/preface\nchapters:\n- file: notebooks/01-tiny\n"
    (tmp_path / "_toc.yml").write_text(contents)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path)

    def write(*code, prose="", tags=(), **metadata):
        cells = [new_code_cell(source, metadata={"tags": list(tags)}) for source in code]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = new_notebook(
            cells=[new_markdown_cell(f"# Tiny\n\n{prose}"), *cells],
            metadata={"kernelspec": kernel, **metadata},
        )
        path = tmp_path / "notebooks/01-tiny.ipynb"
        nbformat.write(notebook, path)
        return path

    return write


@pytest.fixture
def synthetic_cifar(tmp_path, monkeypatch):
    """A data directory with random images as the subset of CIFAR-10."""
    from helpers import cifar

    x = np.random.default_rng(0).integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
    y, directory = np.arange(8), tmp_path / "data/cifar10"
    directory.mkdir(parents=True)
    np.savez(directory / cifar.SUBSET, x_train=x, y_train=y, x_test=x, y_test=y)
    monkeypatch.setenv("GENBOOK_DATA", str(directory.parent))
    monkeypatch.setattr(cifar, "SAMPLE_COUNT", 8)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, uncommitted changes included, as a repository of its own."""
    directory = tmp_path_factory.mktemp("repository")
    listed = run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=BOOK_DIRECTORY
    )
    for name in listed.splitlines():
        if (BOOK_DIRECTORY / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BOOK_DIRECTORY / name, directory / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (
        ["init"],
        ["add", "."],
        [*identity, "commit", "--no-gpg-sign", "-m", "All"],
    ):
        run("git", *command, cwd=directory)
    return directory
