"""What every committed chapter must satisfy, short of being run."""

import ast
import re
import subprocess
import sys

import nbformat
import pytest

from helpers import BOOK_DIRECTORY
from helpers.genbook.export import get_module_sources
from helpers.genbook.project import (
    get_code_cells,
    list_chapters,
    list_notebooks,
    read_notebook,
)
from helpers.genbook.staleness import is_stale

NOTEBOOKS = list_notebooks(BOOK_DIRECTORY)
every_chapter = pytest.mark.parametrize(
    "path", list_chapters(BOOK_DIRECTORY), ids=lambda path: path.stem
)
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def get_prose(path):
    return "\n\n".join(
        c.source for c in read_notebook(path).cells if c.cell_type == "markdown"
    )


def get_solutions(path):
    return re.findall(r"<summary>Solution</summary>(.*?)</details>", get_prose(path), re.S)


SOLUTION_CODE = [
    pytest.param(code, id=f"{path.stem}-{number}")
    for path in NOTEBOOKS
    for number, solution in enumerate(get_solutions(path), start=1)
    for code in re.findall(r"```python\n(.*?)```", solution, re.S)
]


def test_every_chapter_is_in_toc():
    assert (
        sorted(BOOK_DIRECTORY.glob("notebooks/[0-9][0-9]-*.ipynb"))
        == list_chapters(BOOK_DIRECTORY)
        != []
    )


def test_generated_modules_match_exported_cells():
    directory = BOOK_DIRECTORY / "helpers/algorithms"
    on_disk = {
        path: path.read_text(encoding="utf-8") for path in directory.glob("[!_]*.py")
    }
    assert on_disk == get_module_sources(BOOK_DIRECTORY), "Run `genbook export`."


def test_classical_modules_import_neither_torch_nor_plotting():
    script = "from helpers.models import em, hmm, lda, naive_bayes\n"
    script += "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "matplotlib", "IPython"} & set(loaded)


@every_notebook
def test_exported_definitions_are_visible_short_and_unguarded(path):
    for cell in get_code_cells(read_notebook(path)):
        tags = cell.metadata.get("tags", [])
        if "export" not in tags:
            continue
        tree = ast.parse(cell.source)
        if all(isinstance(node, ast.Import | ast.ImportFrom) for node in tree.body):
            assert "validation" not in cell.source
            continue
        assert not {"hide-input", "hide-cell", "remove-cell"} & set(tags), cell.source
        assert len(cell.source.splitlines()) <= 45, cell.source
        guards = [n for n in ast.walk(tree) if isinstance(n, ast.Raise | ast.Assert)]
        assert not guards, cell.source


@every_notebook
def test_discarded_outputs_are_not_stored(path):
    for cell in get_code_cells(read_notebook(path)):
        assert not ("discard-output" in cell.metadata.get("tags", []) and cell.outputs)


@every_notebook
def test_folded_cells_start_folded_in_jupyterlab_and_colab(path):
    for cell in get_code_cells(read_notebook(path)):
        is_folded = bool({"hide-input", "remove-cell"} & {*cell.metadata.get("tags", [])})
        assert cell.metadata.get("jupyter", {}).get("source_hidden", False) == is_folded
        assert (cell.metadata.get("cellView") == "form") == is_folded


@every_notebook
def test_stored_outputs_are_fresh(path):
    assert not is_stale(read_notebook(path)), "Run `genbook refresh`."


@every_notebook
def test_notebook_uses_portable_markup_and_outputs(path):
    notebook = read_notebook(path)
    nbformat.validate(notebook)
    assert path.stat().st_size < 2e6
    assert not re.search(r"(```|:::)\{|\{(eq|ref|cite|doc)\}`", get_prose(path)), (
        "MyST markup"
    )
    for output in (output for cell in get_code_cells(notebook) for output in cell.outputs):
        shown = output.get("data", {})
        assert output.get("name") != "stderr", output.text
        assert not shown.get("text/plain", "").startswith("<Figure"), (
            "Use `show(fig, alt)`."
        )


@every_chapter
def test_equations_are_numbered_in_order(path):
    tags = re.findall(r"\\tag\{(.*?)\}", get_prose(path))
    assert tags == [f"{int(path.stem[:2])}.{n}" for n in range(1, len(tags) + 1)]


@every_notebook
def test_equation_and_section_references_resolve(path):
    book = "\n".join(map(get_prose, list_chapters(BOOK_DIRECTORY)))
    tags = set(re.findall(r"\\tag\{(.*?)\}", book))
    sections = set(re.findall(r"^## (\d+\.\d+) ", book, re.M))
    text = "\n".join(cell.source for cell in read_notebook(path).cells)
    assert set(re.findall(r"(?<![\w\]])\(([1-9]\d?\.\d+)\)", text)) <= tags
    assert set(re.findall(r"[Ss]ections? (\d+\.\d+)", text)) <= sections


@every_chapter
def test_chapter_has_five_exercises_with_solutions(path):
    assert len(get_solutions(path)) >= 5


@pytest.mark.parametrize("code", SOLUTION_CODE)
@pytest.mark.filterwarnings("error", "default::ResourceWarning")
def test_solution_code_runs_alone_and_checks_its_answer(code, capsys):
    exec(code, {})
    assert {"✓", "▸"} & set(capsys.readouterr().out)
