"""Find the packages that a notebook imports, directly or through `helpers`."""

import functools
from importlib import metadata

from nbformat import NotebookNode
from packaging.utils import canonicalize_name

from helpers import install
from helpers.genbook.staleness import parse_notebook

_map_modules_to_packages = functools.cache(metadata.packages_distributions)


def find_imported_packages(notebook: NotebookNode) -> set[str]:
    """The normalised names of the installed distributions, other than the book's."""
    optional_imports = install.load_pyproject()["tool"]["genbook"]["optional-imports"]
    cells, modules = parse_notebook(notebook)
    top_level_names = {
        name.partition(".")[0]
        for importer, parsed in [*(("", cell) for cell in cells), *modules.items()]
        for name in parsed.imports
        if name.partition(".")[0] not in ["helpers", *optional_imports.get(importer, [])]
    }
    owners = _map_modules_to_packages()
    return {
        canonicalize_name(package)
        for name in top_level_names
        for package in owners.get(name, [])
    }


def pin_requirements(notebook: NotebookNode) -> list[str]:
    """The group `core` and the imported packages, at their installed public versions."""
    packages = {*install.load_groups()["core"], *find_imported_packages(notebook)}
    return [
        f"{package}=={metadata.version(package).partition('+')[0]}"
        for package in sorted(packages)
    ]
