"""The first cell of every notebook, and the revision and packages that it installs."""

import ast
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from installing import list_classical_notebooks, run
from nbformat.v4 import new_code_cell, new_notebook
from packaging.requirements import Requirement

from helpers import BOOK_DIRECTORY, install
from helpers.genbook import address
from helpers.genbook.assign import MASTERS
from helpers.genbook.project import (
    get_code_cells,
    list_chapters,
    list_notebooks,
    read_notebook,
)
from helpers.genbook.requirements import find_imported_packages
from helpers.genbook.revision import get_revision

NOTEBOOKS = [*list_notebooks(BOOK_DIRECTORY), *MASTERS.values()]
DECLARED = {Requirement(specifier).name for specifier in install.list_bounds()}


def split_setup_cell(path):
    """The cell's list `PACKAGES`, and the source of its other statements."""
    nodes = ast.parse(get_code_cells(read_notebook(path))[0].source).body
    for node in nodes:
        match node:
            case ast.Assign([ast.Name("PACKAGES")], value):
                nodes.remove(node)
                return ast.literal_eval(value), "\n".join(map(ast.unparse, nodes))
    pytest.fail(f"The first cell of {path.name} does not assign PACKAGES.")


def commit_file(repository, name):
    (repository / name).parent.mkdir(exist_ok=True)
    (repository / name).write_text("")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run("git", "add", name, cwd=repository)
    run("git", *identity, "commit", "--no-gpg-sign", "-m", name, cwd=repository)
    return run("git", "rev-parse", "HEAD", cwd=repository).strip()


def test_revision_is_the_last_commit_that_changed_the_package(tmp_path):
    assert get_revision(tmp_path) == ""
    run("git", "init", cwd=tmp_path)
    commit_file(tmp_path, "helpers/first.py")
    expected = commit_file(tmp_path, "helpers/second.py")
    commit_file(tmp_path, "private-master.ipynb")
    assert get_revision(tmp_path) == expected


def test_cells_differ_only_in_their_packages():
    assert len({split_setup_cell(path)[1] for path in NOTEBOOKS}) == 1


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_cell_lists_the_imported_packages(path):
    listed = set(split_setup_cell(path)[0])
    imported = find_imported_packages(read_notebook(path))
    # diffusers uses accelerate to load a pretrained model.
    assert listed - {"accelerate"} == imported - {
        *install.load_groups()["core"],
        "accelerate",
    }
    assert imported & {"accelerate"} <= listed <= DECLARED


def test_classical_group_is_declared_and_covers_its_notebooks():
    group = set(install.load_groups()["classical"])
    assert group <= DECLARED and "torch" not in group
    for path in list_classical_notebooks():
        assert set(split_setup_cell(path)[0]) <= group, path.name


@pytest.mark.parametrize(
    "source, package, is_expected",
    [
        ("import os, sklearn.svm", "scikit-learn", True),
        ("def load():\n    import pyLDAvis", "pyldavis", True),
        ("from helpers.models import vae", "torch", True),
        ("from helpers import data", "torch", False),
    ],
)
def test_find_imported_packages(source, package, is_expected):
    packages = find_imported_packages(new_notebook(cells=[new_code_cell(source)]))
    assert (package in packages) == is_expected


def test_cell_is_inert_when_installed(tmp_path, monkeypatch):
    (cell, *_) = get_code_cells(read_notebook(MASTERS["vae"]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(subprocess, "run")
    exec(cell.source, {})
    assert address.BLANK in cell.source and not list(tmp_path.iterdir())


def test_cell_names_the_missing_package_and_the_command(monkeypatch):
    (cell, *_) = get_code_cells(read_notebook(MASTERS["vae"]))
    monkeypatch.setattr(install, "is_installed", lambda package: package != "torch")
    with pytest.raises(
        ModuleNotFoundError, match=r"(?s)needs torch\..*helpers.install all"
    ):
        exec(cell.source, {})


def test_cell_installs_only_its_packages_and_pins_loaded_ones(monkeypatch):
    notebook = read_notebook(BOOK_DIRECTORY / "notebooks/05-hidden-markov-models.ipynb")
    (cell, *_) = get_code_cells(address.fill_setup_cell(notebook, "file:///book"))
    commands, constraints = [], []

    def record_command(command, **options):
        commands.append(command)
        if "--constraint" in command:
            path = Path(command[command.index("--constraint") + 1])
            constraints.extend(path.read_text().splitlines())
        return subprocess.CompletedProcess(command, 0, "", "")

    monkeypatch.setattr(metadata, "distributions", lambda **_: [])
    monkeypatch.setattr(metadata, "packages_distributions", lambda: {"pytest": ["pytest"]})
    monkeypatch.setattr(subprocess, "run", record_command)
    exec(cell.source, {})
    book_command, packages_command = commands
    assert book_command[-2:] == ["--no-deps", "git+file:///book"]
    assert DECLARED & {*packages_command} == {*install.load_groups()["core"], "hmmlearn"}
    assert constraints == [*install.list_bounds(), f"pytest=={pytest.__version__}"]


def test_cell_without_an_address_says_how_to_install_from_a_clone(monkeypatch):
    (cell, *_) = get_code_cells(read_notebook(list_chapters(BOOK_DIRECTORY)[0]))
    monkeypatch.setattr("importlib.metadata.distributions", lambda **_: [])
    with pytest.raises(AssertionError, match="from a clone, with `%pip install"):
        exec(cell.source, {})


@pytest.mark.parametrize("revision, suffix", [("", ""), ("abc123", "@abc123")])
def test_cell_requests_the_revision_and_shows_the_error_of_pip(
    revision, suffix, tmp_path, monkeypatch
):
    notebook = read_notebook(list_chapters(BOOK_DIRECTORY)[0])
    (cell, *_) = get_code_cells(address.fill_setup_cell(notebook, "file:///book", revision))
    run_process = subprocess.run

    def run_failing_pip(command, **options):
        script = "import sys; sys.exit('Cannot fetch ' + sys.argv[1])"
        return run_process([sys.executable, "-c", script, command[-1]], **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("importlib.metadata.distributions", lambda **_: [])
    monkeypatch.setattr(subprocess, "run", run_failing_pip)
    with pytest.raises(AssertionError, match=rf"Cannot fetch git\+file:///book{suffix}$"):
        exec(cell.source, {})
