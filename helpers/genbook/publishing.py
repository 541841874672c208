"""A Sphinx extension: the Colab buttons, and the notebooks that readers download."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import nbformat
from sphinx.application import Sphinx

from helpers.genbook import address
from helpers.genbook.project import get_code_cells, read_notebook
from helpers.genbook.refresh import FOLDED_METADATA

# Colab opens the copies that are published with the site, since those know the address.
BRANCH, SOURCE_DIRECTORY = "gh-pages", "_sources"
RELATIVE_LINK = re.compile(r"(?<=\]\()([\w./-]+)\.(ipynb|md)(?=[#)])")


def add_buttons(app: Sphinx, config: Any) -> None:
    if match := address.ON_GITHUB.match(address.get_repository()):
        config.html_theme_options |= {
            "repository_url": match[0],
            "repository_branch": BRANCH,
            "path_to_docs": SOURCE_DIRECTORY,
            "use_repository_button": True,
            "launch_buttons": {"colab_url": "https://colab.research.google.com"},
        }


def get_pages_url(repository: str) -> str:
    """Where GitHub Pages serves the site of https://github.com/OWNER/NAME."""
    owner, name = repository.split("/")[-2:]
    host = f"{owner.lower()}.github.io"
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def resolve_links(notebook: nbformat.NotebookNode, url: str) -> None:
    """Point the relative links at the site's pages, given the notebook's own `url`."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = RELATIVE_LINK.sub(
                lambda m: urljoin(url, f"{m[1]}.html"), cell.source
            )


def fill_in_downloads(app: Sphinx, error: Exception | None) -> None:
    repository = address.get_repository()
    revision = address.get_revision() if repository else ""
    for copy in Path(app.outdir, SOURCE_DIRECTORY).rglob("*.ipynb"):
        name = copy.relative_to(Path(app.outdir, SOURCE_DIRECTORY))
        if not (source := Path(app.srcdir, name)).is_file():
            copy.unlink()
            continue
        notebook = address.fill_setup_cell(read_notebook(source), repository, revision)
        if match := address.ON_GITHUB.match(repository):
            resolve_links(notebook, get_pages_url(match[0]) + name.as_posix())
        elif not repository:  # the reader needs the set-up cell's instructions
            for cell in get_code_cells(notebook)[:1]:
                for key in FOLDED_METADATA:
                    cell.metadata.pop(key, None)
        nbformat.write(notebook, copy)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", add_buttons)
    app.connect("build-finished", fill_in_downloads)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
