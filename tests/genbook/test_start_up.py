"""A command imports none of the slow packages that it does not use."""

import gc
import json
import subprocess
import sys

import pytest

from helpers.genbook.cli import main

SCRIPT = """
import json, pathlib, sys
from helpers.genbook.cli import main

for command in sys.argv[1:]:
    try:
        status = main(command.split())
    except SystemExit as error:
        status = error.code
    assert status == 0, command
pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
"""
NEVER_USED = {"IPython", "matplotlib", "nbformat", "numba", "pandas", "sklearn", "sphinx"}
HUGGING_FACE = {"accelerate", "diffusers", "transformers"}


def list_imported_modules(commands, directory):
    subprocess.run([sys.executable, "-c", SCRIPT, *commands], cwd=directory, check=True)
    return set(json.loads((directory / "modules.json").read_text()))


def test_help_imports_no_slow_package(tmp_path):
    modules = list_imported_modules(["--help", "sample --help", "train --help"], tmp_path)
    assert "helpers.genbook.sample" in modules
    assert modules & (NEVER_USED | HUGGING_FACE | {"scipy", "torch"}) == set()


@pytest.mark.parametrize(
    "models, unused",
    [
        (
            ["language-model --length 2", "gan", "cifar-gan", "diffusion --steps 2"],
            NEVER_USED | HUGGING_FACE | {"scipy"},
        ),
        (["vae", "pixels", "quick-diffusion"], NEVER_USED | HUGGING_FACE),
        (["text-to-image --steps 2", "quick-text-to-image"], NEVER_USED),
    ],
)
def test_sample_imports_no_unused_package(models, unused, tmp_path):
    modules = list_imported_modules([f"sample {model} -n 1" for model in models], tmp_path)
    assert "torch" in modules
    assert modules & unused == set()


@pytest.mark.parametrize("model, status", [("vae", 0), ("judge", 1)])
def test_sample_leaves_garbage_collection_enabled(model, status, tmp_path):
    assert main(["sample", model, "--out", str(tmp_path / "samples.png")]) == status
    assert gc.isenabled()
