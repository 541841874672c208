"""Partial installations: the commands that make one, and the messages that one gives."""

import subprocess
import sys
from pathlib import Path

import pytest

from helpers import BOOK_DIRECTORY, install

RUN_WITHOUT_LARGE_PACKAGES = """
import sys

class ImportBlocker:
    def find_spec(self, name, *arguments):
        if name in ("torch", "sphinx"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, ImportBlocker())
from helpers.genbook.cli import main
sys.exit(main(sys.argv[1:]))
"""


def test_module_runs_with_only_the_standard_library():
    command = [sys.executable, "-S", "-m", "helpers.install", "--help"]
    assert "classical" in subprocess.check_output(command, cwd=BOOK_DIRECTORY, text=True)


@pytest.mark.parametrize("exit_code, command_count", [(0, 2), (1, 1)])
def test_main_installs_the_book_after_its_pinned_group(
    exit_code, command_count, monkeypatch
):
    commands = []

    def record_command(command):
        commands.append(command)
        if "--constraint" in command:
            constraints = Path(command[command.index("--constraint") + 1]).read_text()
            assert "numpy>=" in constraints and "numpy==" in constraints
        return subprocess.CompletedProcess(command, exit_code)

    monkeypatch.setattr(install, "is_installed", lambda package: False)
    monkeypatch.setattr(subprocess, "run", record_command)
    assert install.main(["classical"]) == exit_code
    assert len(commands) == command_count
    assert {"numpy", "jupyterlab"} <= set(commands[0]) and "torch" not in commands[0]
    for command in commands[1:]:
        assert command[-3:] == ["--no-deps", "--editable", str(BOOK_DIRECTORY)]


@pytest.mark.parametrize(
    "arguments", [["train", "vae"], ["grade", "vae", "handed-in"]], ids=["train", "grade"]
)
def test_neural_command_says_what_to_install(arguments, tmp_path):
    (tmp_path / "handed-in").mkdir()
    (tmp_path / "handed-in/work.py").write_text("")
    command = [sys.executable, "-c", RUN_WITHOUT_LARGE_PACKAGES, *arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert f"needs the module torch. {install.INSTALL_ALL_HINT}" in process.stderr
