"""Execute notebooks, and store their outputs."""

import os
import platform
import tempfile
import time
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from helpers.genbook.project import BookError, read_notebook
from helpers.genbook.staleness import compute_code_hash, is_stale

CELL_TIMEOUT_SECONDS = 1800
FOLDED_TAGS = {"hide-input", "remove-cell"}
FOLDED_METADATA = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # and Colab's
LIBRARIES = [
    *("numpy", "scipy", "numba", "pandas", "matplotlib", "scikit-learn"),
    *("hmmlearn", "gensim", "torch", "transformers", "diffusers"),
]


def execute(notebook: NotebookNode, directory: Path) -> None:
    """Run every cell, in this Python whatever other kernels the user has registered."""
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        km=kernel,
        timeout=CELL_TIMEOUT_SECONDS,
        record_timing=False,
        coalesce_streams=True,
    )
    with tempfile.TemporaryDirectory() as sockets:
        if os.name == "posix":  # private socket files, in place of unencrypted ports
            kernel.transport, kernel.ip = "ipc", f"{sockets}/kernel"
        client.execute(cwd=str(directory), cleanup_kc=True)


def refresh(paths: Iterable[Path], *, force: bool = False) -> None:
    for path in paths:
        notebook = read_notebook(path)
        if force or is_stale(notebook):
            print(f"Running {path.name} ... ", end="", flush=True)
            start_time = time.perf_counter()
            _run_and_store(path, notebook)
            print(f"{time.perf_counter() - start_time:.1f} s")
        else:
            print(f"{path.name} is up to date")


def _run_and_store(path: Path, notebook: NotebookNode) -> None:
    original_bytes = path.read_bytes()
    notebook.metadata.setdefault("genbook", {})["code_hash"] = compute_code_hash(notebook)
    start_time = time.perf_counter()
    try:
        execute(notebook, path.parent)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        raise BookError(f"{path.name} failed, and was left as it was.\n{error}") from error
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "discard-output" in tags:
            cell.outputs = []
        if cell.cell_type == "code" and FOLDED_TAGS.intersection(tags):
            cell.metadata.update(FOLDED_METADATA)
    notebook.metadata["genbook"]["run"] = {
        "seconds": round(time.perf_counter() - start_time),
        "threads": os.environ.get("OMP_NUM_THREADS", str(os.cpu_count())),
        "versions": {"Python": platform.python_version()}
        | {n: version(n) for n in LIBRARIES},
    }
    if path.read_bytes() != original_bytes:
        raise BookError(f"{path.name} was saved while it ran, and was left as saved.")
    # Renaming a complete file means that an interruption cannot leave half a notebook.
    temporary = path.with_name(f".{path.name}.new")
    temporary.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
    temporary.replace(path)
