"""What `genbook assign` writes, and the archive as Gradescope runs it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
import yaml
from grading_support import (
    DOUBLE,
    HANG,
    QUADRUPLE,
    install_fake_clock,
    run_genbook,
    write_master,
)
from packaging.requirements import Requirement

from helpers import install
from helpers.coursework import answers, archive, gradescope, grading
from helpers.genbook import address
from helpers.genbook.assign import MASTERS
from helpers.genbook.requirements import pin_requirements

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
REVISION = "0123456789abcdef"


@pytest.fixture(scope="module")
def course_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(address.SETTING, "https://example.org/book")
        patch.setattr(address, "get_revision", lambda: REVISION)
        assert run_genbook("assign", write_master(directory), "--out", directory) == 0
    return directory


@pytest.fixture
def container(course_directory, tmp_path):
    with zipfile.ZipFile(course_directory / "instructor/small-autograder.zip") as zip_file:
        zip_file.extractall(tmp_path / "source")
    (tmp_path / "submission").mkdir()
    return tmp_path


def read_results(container):
    results = json.loads((container / "results/results.json").read_text())
    return results, [test["score"] for test in results["tests"]]


@pytest.mark.parametrize(
    "relative_path", ["student/small.ipynb", "instructor/small-solution.ipynb"]
)
def test_copy_installs_the_revision_that_made_it(course_directory, relative_path):
    exec(nbformat.read(course_directory / relative_path, 4).cells[0].source, scope := {})
    assert (scope["REPOSITORY"], scope["REVISION"]) == (
        "https://example.org/book",
        REVISION,
    )


def test_archive_marks_with_its_own_package_and_gives_partial_credit(container):
    vectors_only = "def double(x):\n    return 2 * x.reshape(3)\n"
    (container / "submission/work.py").write_text(vectors_only + QUADRUPLE)
    command = [sys.executable, container / "source/run_otter.py"]
    subprocess.run(command, check=True, cwd=container, env=os.environ | {"PYTHONPATH": ""})
    results, scores = read_results(container)
    assert scores == [10, 20, 0]
    assert [t["visibility"] for t in results["tests"]] == 2 * ["visible"] + [
        "after_published"
    ]
    assert {"setup.sh", "run_autograder"} <= {p.name for p in container.glob("source/*")}
    assert not list(container.rglob("*.ipynb"))


def test_archive_installs_only_the_core_group_for_a_numpy_master(container):
    environment = yaml.safe_load((container / "source/environment.yml").read_text())
    specifiers = environment["dependencies"][-1]["pip"]
    assert [Requirement(s).name for s in specifiers] == sorted(
        install.load_groups()["core"]
    )
    assert all(Requirement(specifier).specifier for specifier in specifiers)
    setup_script = (container / "source/setup.sh").read_text()
    assert "mamba env create" in setup_script and "playwright" not in setup_script


@pytest.mark.parametrize(
    "name, expected",
    [("hmm", set()), ("vae", {"torch"}), ("stable-diffusion", {"torch", "diffusers"})],
)
def test_requirements_include_large_packages_only_if_imported(name, expected):
    names = {Requirement(s).name for s in pin_requirements(nbformat.read(MASTERS[name], 4))}
    assert names & {"torch", "diffusers", "jupyter-book", "gensim"} == expected


def test_finished_tasks_keep_their_marks_at_the_deadline(container, monkeypatch):
    install_fake_clock(monkeypatch, container)
    monkeypatch.setattr(gradescope, "LIMITS", gradescope.LIMITS._replace(seconds=10**6))
    (container / "submission/work.py").write_text(f"{DOUBLE}def quadruple(x):\n    {HANG}")
    gradescope.main(container)
    results, scores = read_results(container)
    assert scores == [10, 0, 0] and "deadline of 480 seconds" in results["output"]


def test_results_exist_when_marking_is_interrupted(container, monkeypatch):
    (container / "submission/work.py").write_text(DOUBLE)
    monkeypatch.setattr(grading, "prepare_grading", lambda *arguments: sys.exit())
    with pytest.raises(SystemExit):
        gradescope.main(container)
    results, scores = read_results(container)
    assert scores == [0, 0, 0] and "interrupted" in results["output"]


def test_empty_submission_gets_a_message(container):
    gradescope.main(container)
    assert "Hand in one notebook" in read_results(container)[0]["output"]


def test_format_1_copy_and_autograder_work(tmp_path, capsys):
    scope = {}
    for cell in nbformat.read(STORED_DIRECTORY / "format-1/work.ipynb", 4).cells:
        exec(cell.source, scope)
    assert capsys.readouterr().out == "✓ double, on three numbers\n"
    autograder = STORED_DIRECTORY / "format-1-autograder.zip"
    assert (
        run_genbook("grade", autograder, STORED_DIRECTORY / "format-1", "--out", tmp_path)
        == 0
    )
    assert "work.ipynb,15,15,15," in (tmp_path / "gradebook.csv").read_text("utf-8")


def test_later_format_and_damaged_cell_are_rejected(container, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(answers, "FORMAT_VERSION", 2)
        later = answers.pack_record({})
    with pytest.raises(ValueError, match="Install a newer one"):
        answers.unpack_record(later)
    with pytest.raises(ValueError, match="has been changed"):
        answers.unpack_record(answers.pack_record({})[8:])
    monkeypatch.setattr(archive, "FORMAT_VERSION", 1)
    with pytest.raises(ValueError, match="Install a newer one"):
        archive.read_autograder(container / "source")
