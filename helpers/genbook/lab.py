"""`genbook lab`: JupyterLab, with the assignments' solutions hidden."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager
from jupyterlab.labapp import LabApp
from tornado.web import HTTPError

SOLUTION_DIRECTORIES = ("notebooks/assignments", "tests/stored")


def contains_solutions(path: str) -> bool:
    relative = PurePosixPath(path.strip("/"))
    return any(map(relative.is_relative_to, SOLUTION_DIRECTORIES))


class StudentContentsManager(AsyncLargeFileManager):
    """Neither lists nor opens the solutions. A terminal or a kernel can still read them."""

    async def get(self, path: str, content: bool = True, *args: Any, **kwargs: Any) -> Any:
        # Listing a directory gets each entry without its content, which must not raise.
        if content and contains_solutions(path):
            raise HTTPError(404, "Start `genbook lab --instructor` to open solutions.")
        model = await super().get(path, content, *args, **kwargs)
        if model["type"] == "directory" and model["content"]:
            model["content"] = [
                entry for entry in model["content"] if not contains_solutions(entry["path"])
            ]
        return model


def launch_lab(root: Path, arguments: Sequence[str], *, show_solutions: bool) -> None:
    """Run JupyterLab in this process, so that it alone answers Ctrl-C."""
    options = [f"--ServerApp.root_dir={root}", *arguments]
    if not show_solutions:
        options += [f"--ServerApp.contents_manager_class={__name__}.StudentContentsManager"]
    LabApp.launch_instance(options)
