"""The book installed away from the checkout, as a reader would install it."""

import os
import shutil
import sys
import venv

import nbformat
import pytest
from installing import run

from helpers import BOOK_DIRECTORY, install
from helpers.genbook.project import list_chapters, list_notebooks, read_notebook

pytestmark = pytest.mark.packaging
RUN_NOTEBOOK = """
import pathlib, sys, helpers
from helpers.genbook.project import read_notebook
from helpers.genbook.refresh import execute
assert pathlib.Path(helpers.__file__).is_relative_to(pathlib.Path(sys.prefix).resolve())
execute(read_notebook(pathlib.Path(sys.argv[1])), pathlib.Path.cwd())
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def scripts(request, repository, tmp_path_factory):
    """The directory of commands of a new environment that holds the book and no extras."""
    directory = tmp_path_factory.mktemp(request.param)
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", directory, repository, cwd=directory)
        (source,) = directory.glob("*.whl")
    venv.create(directory / "env", with_pip=True)
    scripts = directory / "env" / ("Scripts" if os.name == "nt" else "bin")
    constraints = BOOK_DIRECTORY / "constraints.txt"
    run(
        scripts / "python", "-m", "pip", "install", "-c", constraints, source, cwd=directory
    )
    yield scripts
    shutil.rmtree(directory)


def test_notebook_runs_in_empty_directory(scripts, tmp_path):
    # This chapter needs both the shipped data and another chapter's module.
    notebook = shutil.copy(
        BOOK_DIRECTORY / "notebooks/04-expectation-maximization.ipynb", tmp_path
    )
    run(scripts / "python", "-c", RUN_NOTEBOOK, notebook, cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_installed_package_records_revision(scripts, repository, tmp_path):
    script = "from helpers.genbook.revision import get_revision; print(get_revision())"
    expected = run("git", "rev-parse", "HEAD", cwd=repository)
    assert run(scripts / "python", "-c", script, cwd=tmp_path) == expected


def test_installed_package_has_its_dependency_groups(scripts, tmp_path):
    script = "from helpers import install; print(install.load_groups())"
    actual = run(scripts / "python", "-c", script, cwd=tmp_path)
    assert actual.strip() == str(install.load_groups())


def test_init_then_build_includes_user_edits(scripts, tmp_path):
    book = tmp_path / "my book"
    run(scripts / "genbook", "init", book, cwd=tmp_path)
    path = book / "notebooks/03-gaussian-mixtures.ipynb"
    notebook = read_notebook(path)
    notebook.cells.append(nbformat.v4.new_code_cell("print('my own', 'experiment')"))
    nbformat.write(notebook, path)
    run(scripts / "genbook", "init", book, cwd=tmp_path)

    report = run(scripts / "genbook", "build", cwd=book)
    assert report.count("is up to date") == len(list_notebooks(BOOK_DIRECTORY)) - 1
    pages = [
        book / f"_build/html/notebooks/{path.stem}.html"
        for path in list_chapters(BOOK_DIRECTORY)
    ]
    assert "my own experiment" in "".join(
        page.read_text(encoding="utf-8") for page in pages
    )
    assert (book / "_build/html/_static/book.css").is_file()
    assert (book / "_build/html/docs/commands.html").is_file()
    assert (book / "_build/html/_static/demos/vae/decode.onnx").is_file()


def test_repository_size_is_within_limit(repository):
    files = run("git", "ls-files", cwd=repository).splitlines()
    assert sum((repository / name).stat().st_size for name in files) < 60e6
