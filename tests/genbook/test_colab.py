"""With Colab's versions, each lone notebook installs what it needs, and runs."""

import json
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from installing import run

from helpers import BOOK_DIRECTORY
from helpers.coursework.master import Master
from helpers.genbook import address
from helpers.genbook.assign import MASTERS
from helpers.genbook.project import get_code_cells, list_chapters, read_notebook

pytestmark = pytest.mark.colab
VERSIONS = Path(__file__).parents[1] / "colab-versions.txt"
# As in Colab, these are in use before the reader's first cell runs.
LOADED = "import ipywidgets, matplotlib.pyplot, numpy, pandas"
EXECUTE = """
import nbclient, nbformat, sys
notebook = nbformat.read(sys.argv[1], 4)
nbclient.execute(notebook, kernel_name="python3")
nbformat.write(notebook, sys.argv[1])
"""


def list_packages(python):
    report = run(python, "-m", "pip", "list", "--format=json", cwd=python.parent)
    return {package["name"]: package["version"] for package in json.loads(report)}


def execute_alone(colab, notebook, directory):
    """Run `notebook` without the book and the packages that earlier notebooks added."""
    python, before, repository = colab
    if added := set(list_packages(python)) - set(before):
        run(python, "-m", "pip", "uninstall", "--yes", *added, cwd=directory)
    address.fill_setup_cell(notebook, repository.as_uri())
    notebook.cells.insert(0, nbformat.v4.new_code_cell(LOADED))
    nbformat.write(notebook, path := directory / "lone.ipynb")
    run(python, "-c", EXECUTE, path, cwd=directory)
    cells = (cell for cell in read_notebook(path).cells if cell.cell_type == "code")
    return "".join(output.get("text", "") for cell in cells for output in cell.outputs)


@pytest.fixture(scope="module")
def colab(repository, tmp_path_factory):
    """A Python like Colab's, its packages, and the repository to install from."""
    directory = tmp_path_factory.mktemp("colab")
    run(shutil.which("python3.13") or sys.executable, "-m", "venv", "env", cwd=directory)
    python = (
        directory / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    )
    run(
        python,
        "-m",
        "pip",
        "install",
        "-r",
        VERSIONS,
        "ipykernel",
        "nbclient",
        cwd=directory,
    )
    yield python, list_packages(python), repository
    shutil.rmtree(directory)


def test_setup_cell_installs_package_and_preserves_loaded_versions(colab, tmp_path):
    python, before, _ = colab
    notebook = read_notebook(BOOK_DIRECTORY / "notebooks/05-hidden-markov-models.ipynb")
    notebook.cells = get_code_cells(notebook)[:1]
    execute_alone(colab, notebook, tmp_path)
    after = list_packages(python)
    assert {"generative-models-book", "hmmlearn"} <= after.keys() - before.keys()
    assert not {"jupyter-book", "gensim", "onnxscript"} & after.keys()
    pins = {f"{name}=={version}" for name, version in after.items()}
    assert set(VERSIONS.read_text().splitlines()[1:]) <= pins


@pytest.mark.parametrize("path", list_chapters(BOOK_DIRECTORY), ids=lambda path: path.stem)
def test_chapter_runs(path, colab, tmp_path):
    assert "✓" in execute_alone(colab, read_notebook(path), tmp_path)


@pytest.mark.parametrize("name", MASTERS)
def test_student_copy_runs_and_accepts_solution(name, colab, tmp_path):
    master = Master(name, read_notebook(MASTERS[name]), seed=1)
    assert execute_alone(colab, master.make_student_copy(), tmp_path).count("✗") >= 4
    solved = execute_alone(colab, master.make_solution_copy(), tmp_path)
    assert solved.count("✓") >= 4 and "✗" not in solved
