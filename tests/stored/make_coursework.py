"""Write coursework.tar.xz with the released code. README.md gives the command."""

import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from released_coursework import COHORT_SEED, COURSEWORK_ARCHIVE

import helpers
from helpers.genbook import assign
from helpers.genbook.cli import main

RELEASE_DIRECTORY = Path(sys.argv[1]).resolve()
# One wrong edit for each assignment, in a task that no other task calls.
MISTAKES = {
    "naive-bayes": ("p @ cost", "p @ cost.T"),
    "mixtures": ("np.diag(mean) + ", ""),
    "hmm": ("(z[:-1], z[1:])", "(z[1:], z[:-1])"),
    "lda": ("own = gamma", "own = 0"),
    "language-models": ("whole / whole.sum()", "whole"),
    "vae": ("log_q - log_p", "log_p - log_q"),
    "gan": (".sort(dim=0).values", ""),
    "diffusion": ("beta[s:t]", "beta[t - 1 : t]"),
    "stable-diffusion": ("total / cover", "total"),
    "double": ("2 * x", "x**2"),
}


def run_genbook(*arguments):
    assert main(list(map(str, arguments))) == 0


def write_tutorial_master(path):
    """Assemble the five cells under "Add an assignment" in the instructor's guide."""
    guide = (RELEASE_DIRECTORY / "book/instructors.md").read_text(encoding="utf-8")
    blocks = re.findall(r"(?s)```python\n# Tag: (\w+)\n(.*?)\n```", guide)
    cells = [new_code_cell(source, metadata={"tags": [tag]}) for tag, source in blocks]
    nbformat.write(new_notebook(cells=cells), path)


def write_submissions(student_path, solution_path, mistake, output_directory):
    """Fill in the student copy's task cells, without and with the mistake."""
    output_directory.mkdir()
    solution = nbformat.read(solution_path, 4)
    for name, edit in [("solved", ("", "")), ("partly-wrong", mistake)]:
        notebook = nbformat.read(student_path, 4)
        for cell, solved_cell in zip(notebook.cells, solution.cells, strict=True):
            if "raise NotImplementedError" in cell.source:
                cell.source = solved_cell.source.replace(*edit)
        nbformat.write(notebook, output_directory / f"{name}.ipynb")


def write_assignment(name, directory, scratch):
    directory.mkdir(parents=True)
    master_path = directory / f"{name}.ipynb"
    if name == "double":
        write_tutorial_master(master_path)
    else:
        shutil.copy(RELEASE_DIRECTORY / f"notebooks/assignments/{name}.ipynb", master_path)
    with mock.patch.object(assign, "execute"):  # the solution's outputs are not stored
        run_genbook("assign", master_path, "--seed", COHORT_SEED, "--out", scratch)
    student_path = shutil.copy(scratch / f"student/{name}.ipynb", directory / "blank.ipynb")
    solution_path = scratch / f"instructor/{name}-solution.ipynb"
    write_submissions(student_path, solution_path, MISTAKES[name], directory / "handed-in")
    autograder_path = scratch / f"instructor/{name}-autograder.zip"
    options = ["--out", scratch / "marks", "--jobs", 1, "--seconds", 300]
    run_genbook("grade", autograder_path, directory / "handed-in", *options)
    shutil.copy(scratch / "marks/gradebook.csv", directory)
    with zipfile.ZipFile(autograder_path) as autograder:
        autograder.extractall(directory / "autograder")


def clear_metadata(member):
    member.mtime, member.uid, member.gid, member.uname, member.gname = 0, 0, 0, "", ""
    return member


def write_archive(directory):
    with tarfile.open(COURSEWORK_ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(directory.iterdir()):
            archive.add(path, path.name, filter=clear_metadata)


if __name__ == "__main__":
    assert Path(helpers.__file__).parent == RELEASE_DIRECTORY / "helpers", helpers.__file__
    with tempfile.TemporaryDirectory() as temporary:
        for name in MISTAKES:
            write_assignment(name, Path(temporary, "stored", name), Path(temporary, name))
        write_archive(Path(temporary, "stored"))
