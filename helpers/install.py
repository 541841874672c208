"""Install some of the book's dependencies: `python -m helpers.install classical`.

pip's extras can only add to a package's dependencies. So a partial installation has the
book without them, and then the packages that pyproject.toml's `tool.genbook` names.
This module runs before they are installed, and imports only the standard library.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from importlib import invalidate_caches, metadata
from pathlib import Path
from typing import Any

from helpers import BOOK_DIRECTORY

DISTRIBUTION = "generative-models-book"
INSTALL_ALL_HINT = "Run `python -m helpers.install all` to install the whole book."


def load_pyproject() -> dict[str, Any]:
    return tomllib.loads((BOOK_DIRECTORY / "pyproject.toml").read_text(encoding="utf-8"))


def list_bounds() -> list[str]:
    """The requirement specifiers of the book and of JupyterLab."""
    project = load_pyproject()["project"]
    return [*project["dependencies"], *project["optional-dependencies"]["lab"]]


def load_groups() -> dict[str, list[str]]:
    """The requirements of each group. Every group includes those of `core`."""
    pyproject = load_pyproject()
    groups = pyproject["tool"]["genbook"]["groups"]
    return {
        "core": groups["core"],
        "classical": groups["core"] + groups["classical"],
        "all": pyproject["project"]["dependencies"],
    }


def is_installed(package: str) -> bool:
    return any(metadata.distributions(name=package))


def require_packages(packages: Iterable[str]) -> None:
    """Raise ModuleNotFoundError unless the group `core` and `packages` are installed."""
    required = [*load_groups()["core"], *packages]
    if missing := [package for package in required if not is_installed(package)]:
        raise ModuleNotFoundError(
            f"This notebook needs {', '.join(missing)}. To install the whole book, run "
            "this in a cell, and restart the kernel:\n"
            f'!"{sys.executable}" -m helpers.install all'
        )


def install_in_kernel(packages: Iterable[str]) -> None:
    """Install `core` and `packages`. Loaded packages keep their versions: no restart."""
    owners = metadata.packages_distributions()
    loaded = {name for module in list(sys.modules) for name in owners.get(module, [])}
    pins = [f"{name}=={metadata.version(name)}" for name in sorted(loaded - {DISTRIBUTION})]
    with tempfile.TemporaryDirectory() as directory:
        requirements = [*load_groups()["core"], *packages]
        command = _make_pip_command(requirements, pins, Path(directory))
        pip_run = subprocess.run([*command, "--quiet"], capture_output=True, text=True)
    if pip_run.returncode:
        raise RuntimeError(f"pip failed:\n{pip_run.stdout}{pip_run.stderr}")
    invalidate_caches()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m helpers.install",
        description="Install the book in this Python, with a group of its dependencies.",
    )
    parser.add_argument(
        "group",
        choices=["classical", "all"],
        help="classical: chapters 1 to 6 and JupyterLab; all: every chapter and command",
    )
    requirements = load_groups()[parser.parse_args(arguments).group]
    pins = []
    if (tested_versions := BOOK_DIRECTORY / "constraints.txt").is_file():  # in a clone
        pins = tested_versions.read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as directory:
        command = _make_pip_command(requirements, pins, Path(directory))
        exit_code = subprocess.run(command).returncode
    if exit_code or is_installed(DISTRIBUTION):
        return exit_code
    pip = [sys.executable, "-m", "pip", "install", "--no-deps"]
    return subprocess.run([*pip, "--editable", str(BOOK_DIRECTORY)]).returncode


def _make_pip_command(
    requirements: list[str], pins: list[str], directory: Path
) -> list[str]:
    """Write the version bounds and `pins` to a constraints file in `directory`."""
    path = directory / "constraints.txt"
    path.write_text("\n".join([*list_bounds(), *pins]), encoding="utf-8")
    # pip would report each dependency that is left out on purpose as a conflict.
    # Bytecode for every module would add a quarter to the size: Python compiles on import.
    options = ["--no-warn-conflicts", "--no-compile", "--constraint", str(path)]
    return [sys.executable, "-m", "pip", "install", *options, *requirements]


if __name__ == "__main__":
    sys.exit(main())
