"""Decide whether a notebook's stored outputs came from the code that it contains."""

import ast
import functools
import hashlib
import json
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from helpers import PACKAGE_DIRECTORY
from helpers.genbook.project import get_code_cells


class ParsedSource(NamedTuple):
    tree: str  # the serialised syntax tree
    imports: frozenset[str]  # absolute names that may be modules


def compute_code_hash(notebook: NotebookNode, package: Path = PACKAGE_DIRECTORY) -> str:
    """A hash of the syntax trees of the code cells and the `helpers` modules they import.

    Imports are followed transitively. Comments and formatting do not change the hash.
    """
    cells, modules = parse_notebook(notebook, package)
    module_trees = {name: parsed.tree for name, parsed in modules.items()}
    trees = json.dumps([[cell.tree for cell in cells], module_trees], sort_keys=True)
    return hashlib.sha256(trees.encode()).hexdigest()


def parse_notebook(
    notebook: NotebookNode, package: Path = PACKAGE_DIRECTORY
) -> tuple[list[ParsedSource], dict[str, ParsedSource]]:
    """The code cells, and by name the `helpers` modules that they import transitively."""
    transform_cell = TransformerManager().transform_cell
    cells = [
        _parse_source(transform_cell(cell.source)) for cell in get_code_cells(notebook)
    ]
    modules: dict[str, ParsedSource] = {}
    pending = [name for cell in cells for name in cell.imports]
    while pending:
        name = pending.pop()
        top, *parts = name.split(".")
        if top != "helpers" or name in modules:
            continue
        parent = name.rpartition(".")[0]
        pending.append(parent)  # importing a module runs its packages' __init__.py
        stem = package.joinpath(*parts)
        for path, anchor in [
            (stem / "__init__.py", name),
            (stem.with_suffix(".py"), parent),
        ]:
            if path.is_file():
                parsed = _parse_source(path.read_text(encoding="utf-8"), anchor)
                modules[name] = parsed
                pending += parsed.imports
                break
    return cells, modules


def is_stale(notebook: NotebookNode) -> bool:
    """True also when outputs were cleared, or saved after cells were run out of order."""
    cells = get_code_cells(notebook)
    ran_in_order = [cell.execution_count for cell in cells] == list(
        range(1, len(cells) + 1)
    )
    failed = any(output.output_type == "error" for cell in cells for output in cell.outputs)
    recorded = notebook.metadata.get("genbook", {}).get("code_hash")
    return failed or not ran_in_order or recorded != compute_code_hash(notebook)


@functools.cache
def _parse_source(source: str, anchor: str = "") -> ParsedSource:
    """`anchor` is the package against which relative imports are resolved."""
    try:
        tree = ast.parse(source)
        return ParsedSource(_serialize_tree(tree), frozenset(_find_imports(tree, anchor)))
    except (SyntaxError, ImportError):  # executing the cell will report the error
        return ParsedSource(source, frozenset())


def _serialize_tree(node: object) -> str:
    """Like `ast.dump`, but equal in all Python versions, which add empty fields."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Python 3.12 adds empty strings to f-strings
        parts = map(_serialize_tree, node.values)
        return f"JoinedStr({','.join(part for part in parts if part != ascii(''))})"
    if isinstance(node, ast.AST):
        fields = (
            f"{name}={_serialize_tree(value)}"
            for name, value in ast.iter_fields(node)
            if value not in (None, [])
        )
        return f"{type(node).__name__}({','.join(fields)})"
    if isinstance(node, list):
        return f"[{','.join(map(_serialize_tree, node))}]"
    return ascii(node)


def _find_imports(tree: ast.AST, anchor: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), anchor)
            yield from (f"{module}.{alias.name}" for alias in node.names)
