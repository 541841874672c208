"""Add the runtime and the exported networks to a built site, from a cache."""

import hashlib
import json
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell, new_notebook

from helpers import DATA_DIRECTORY, downloads
from helpers.genbook.demos.runtime import install_runtime
from helpers.genbook.staleness import compute_code_hash

CHECKPOINTS_BY_DEMO = {
    "text-to-image": ["text-to-image", "quick-text-to-image"],
    "language-model": ["language-model"],
    "latent-space": ["vae"],
}
NO_RUNTIME_REASON = "The demo's runtime could not be downloaded when the site was built."


def get_cache_directory() -> Path:
    return Path(downloads.pooch.os_cache("genbook"), "demos")


def install_demos(site_directory: Path) -> None:
    """Install what the site's pages use, and write `status.json` for their scripts."""
    pages = b"".join(map(Path.read_bytes, site_directory.rglob("*.html")))
    names = [
        name
        for demo, checkpoints in CHECKPOINTS_BY_DEMO.items()
        if f'data-demo="{demo}"'.encode() in pages
        for name in checkpoints
    ]
    if not names:
        return
    directory = site_directory / "_static" / "demos"
    status: dict[str, Any]
    try:
        install_runtime(get_cache_directory(), directory / "runtime")
    except downloads.DataUnavailable as error:
        print(f"genbook: The demos will show stored figures. {error}", file=sys.stderr)
        status = {"reason": NO_RUNTIME_REASON}
    else:
        for name in names:
            shutil.rmtree(directory / name, ignore_errors=True)
            shutil.copytree(_get_export(name), directory / name)
        paths = [*directory.glob("*/*.onnx"), *directory.glob("*/*.wasm")]
        sizes = {f"{path.parent.name}/{path.name}": path.stat().st_size for path in paths}
        status = {"sizes": sizes}
    (directory / "status.json").write_text(json.dumps(status), encoding="utf-8")


def _get_export(name: str) -> Path:
    """The directory of the export for the current checkpoint, code and libraries."""
    importer = new_notebook(
        cells=[new_code_cell("import helpers.genbook.demos.conversion")]
    )
    libraries = ["torch", "onnxscript", "diffusers", "transformers"]
    key = hashlib.sha256(
        " ".join([compute_code_hash(importer), *map(version, libraries)]).encode()
    )
    key.update((DATA_DIRECTORY / "checkpoints" / f"{name}.safetensors").read_bytes())
    directory = get_cache_directory() / f"{name}-{key.hexdigest()[:16]}"
    if not directory.is_dir():
        from helpers.genbook.demos.conversion import export_demo  # this imports PyTorch

        print(f"Exporting {name} for its demo ...", flush=True)
        with tempfile.TemporaryDirectory(dir=directory.parent) as temporary:
            (unfinished := Path(temporary, name)).mkdir()
            export_demo(name, unfinished)
            if not directory.is_dir():  # another build may have finished first
                unfinished.rename(directory)
    return directory
