"""The autograder: a Gradescope archive, whose container is set up by Otter's scripts."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from helpers import PACKAGE_DIRECTORY, RENAMES_PATH
from helpers.coursework.answers import check_format_version
from helpers.coursework.upgrade import upgrade_sources
from helpers.coursework.worker import execute_examples

FORMAT_VERSION = 2
SCHEME_MEMBER, REFERENCES_MEMBER = "files/scheme.json", "files/references.json"
# Otter installs Python under /root, and submissions run as an unprivileged user.
SETUP_SUFFIX = b"\nchmod o+x /root\n"
# Otter's entry script would run the submission in the process that awards the marks.
ENTRY_SCRIPT = """\
import sys
from pathlib import Path

source = Path(__file__).resolve().parent
sys.path.insert(0, str(source / "package"))

from helpers.coursework.gradescope import main

main(source.parent)
"""


class Autograder(NamedTuple):
    scheme: dict[str, Any]
    references: dict[str, str]  # the source of each task's solution


def write_autograder(autograder: Autograder, requirements: list[str], path: Path) -> None:
    """`requirements` are the specifiers that pip installs in the container."""
    from otter.generate import main as generate

    scheme, references = autograder
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        (scratch / "requirements.txt").write_text("\n".join(requirements))
        (scratch / "config.json").write_text('{"show_hidden": true}')
        generate(
            tests_dir=directory,
            output_path=str(scratch / "otter.zip"),
            config=str(scratch / "config.json"),
            requirements=str(scratch / "requirements.txt"),
            overwrite_requirements=True,
            no_environment=True,
            python_version="3.12",
        )
        with zipfile.ZipFile(scratch / "otter.zip") as archive:
            files: dict[str, Any] = {
                name: archive.read(name) for name in archive.namelist()
            }
    # The container runs no Otter, so it needs no browser for Otter's PDFs.
    setup_lines = files["setup.sh"].splitlines(keepends=True)
    files["setup.sh"] = b"".join(line for line in setup_lines if b"playwright" not in line)
    files["setup.sh"] += SETUP_SUFFIX
    files |= {
        "run_otter.py": ENTRY_SCRIPT,
        SCHEME_MEMBER: json.dumps(scheme),
        REFERENCES_MEMBER: json.dumps(references),
    }
    for module in [*PACKAGE_DIRECTORY.rglob("*.py"), RENAMES_PATH]:
        if "_shipped" not in (relative := module.relative_to(PACKAGE_DIRECTORY)).parts:
            files[f"package/helpers/{relative.as_posix()}"] = module.read_bytes()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def read_autograder(source: Path | zipfile.Path) -> Autograder:
    """Read the archive at `source`, zipped or extracted, and upgrade its code in memory."""
    scheme = json.loads((source / SCHEME_MEMBER).read_text(encoding="utf-8"))
    check_format_version(scheme["format_version"], FORMAT_VERSION)
    references = {}  # format 1 has none
    if scheme["format_version"] > 1:
        references = json.loads((source / REFERENCES_MEMBER).read_text(encoding="utf-8"))
    scheme["given"] = upgrade_sources(scheme["given"])
    scheme["setup"], scheme["source"], *solutions = upgrade_sources(
        [scheme["setup"], scheme["source"], *references.values()]
    )
    if scheme["format_version"] == 1:  # its tolerances are only in the examples' code
        for name, example in execute_examples(scheme)["check"].examples.items():
            scheme["examples"][name]["tol"] = example.tol
    return Autograder(scheme, dict(zip(references, solutions, strict=True)))
