"""`genbook assign`: write a cohort's copies of an assignment, and its autograder."""

import argparse
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from helpers import BOOK_DIRECTORY
from helpers.coursework import archive
from helpers.coursework.master import Master
from helpers.genbook import address, project
from helpers.genbook.project import BookError
from helpers.genbook.refresh import execute
from helpers.genbook.requirements import pin_requirements

MASTERS = {
    path.stem: path for path in sorted(BOOK_DIRECTORY.glob("notebooks/assignments/*.ipynb"))
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "name", metavar="NAME", help=f"{', '.join(MASTERS)}, or the path of your own master"
    )
    add("--seed", type=int, default=0, help="varies the data and the answers; default: 0")
    add("--out", type=Path, help="default: coursework/NAME")
    add("--force", action="store_true", help="replace existing files")


def load_master(name: str, seed: int) -> Master:
    if not 0 <= seed < 2**32:
        raise BookError(f"--seed must be from 0 to 2**32 - 1; got {seed}.")
    path = Path(name) if Path(name).is_file() else MASTERS.get(name.lower())
    if path is None:
        raise BookError(f"There is no file {name}. The book has: {', '.join(MASTERS)}.")
    try:
        master = Master(path.stem, project.read_notebook(path), seed)
        master.validate()
    except ValueError as error:
        cause = error.__cause__
        if isinstance(cause, ModuleNotFoundError) and cause.name == "torch":
            raise cause from None  # the master is valid, and the installation is partial
        raise BookError(f"{path.name} is not a valid master. {error}") from error
    return master


def assign(options: argparse.Namespace) -> None:
    name = Path(options.name).stem if Path(options.name).is_file() else options.name.lower()
    output_directory = options.out or Path("coursework", name)
    student = Path("student", f"{name}.ipynb")
    solution = Path("instructor", f"{name}-solution.ipynb")
    autograder = Path("instructor", f"{name}-autograder.zip")
    for path in (output_directory / part for part in (student, solution, autograder)):
        if path.exists() and not options.force:
            raise BookError(f"{path} exists. Choose another --out, or pass --force.")
    project.require_module("otter", "otter-grader")
    repository = address.get_repository()
    master = load_master(options.name, options.seed)
    with tempfile.TemporaryDirectory() as scratch, project.report_errors():
        staging = Path(scratch, "staging")
        solved = master.make_solution_copy()
        print("Running the solution ...", flush=True)
        try:
            execute(solved, Path(scratch))
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise BookError(
                f"The solution failed, so nothing was written.\n{error}"
            ) from error
        revision = address.get_revision()
        for part, notebook in [(student, master.make_student_copy()), (solution, solved)]:
            (staging / part).parent.mkdir(parents=True)
            nbformat.write(
                address.fill_setup_cell(notebook, repository, revision), staging / part
            )
        requirements = pin_requirements(master.notebook)
        archive.write_autograder(
            master.make_autograder(), requirements, staging / autograder
        )
        shutil.copytree(staging, output_directory, dirs_exist_ok=True)
    print(f"Hand out {output_directory / student}")
    print(f"Keep {output_directory / solution} and {output_directory / autograder}")
