"""For the tests that install the book somewhere else."""

import os
import subprocess

from helpers import BOOK_DIRECTORY
from helpers.genbook.assign import MASTERS
from helpers.genbook.project import list_chapters


def list_classical_notebooks():
    """What `python -m helpers.install classical` is documented to run."""
    directory = BOOK_DIRECTORY / "notebooks"
    return [
        *list_chapters(BOOK_DIRECTORY)[:6],
        directory / "primers/approximate-inference.ipynb",
        *(
            directory / f"case-studies/{name}.ipynb"
            for name in ("chinese", "gold", "neurips")
        ),
        *(MASTERS[name] for name in ("naive-bayes", "mixtures", "hmm", "lda")),
    ]


def run(*command, cwd):
    environment = {
        name: value for name, value in os.environ.items() if name != "PYTHONPATH"
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
