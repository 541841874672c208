"""Show neighbouring folded cells as one, with a label that says what they contain."""

import re
from typing import Any

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx.application import Sphinx


def describe_cell(cell: nodes.Element) -> str:
    source = cell[0].astext()
    if any(cell.findall(nodes.image)) or re.search(r"\b(plt|ax|show\w*)[.(]", source):
        return "drawing code"
    if len(cell) > 1:
        return "code for this output"
    return "imports" if re.match(r"(import|from) ", source) else "set-up code"


def merge_folded_cells(app: Sphinx, doctree: nodes.document, page: str) -> None:
    groups: list[list[Any]] = []
    for cell in doctree.findall(nodes.container):
        if cell.get("hide_mode") == "input" and isinstance(cell[0], HideCodeCellNode):
            previous: Any = cell.previous_sibling()
            # An output separates a cell from the next.
            if groups and previous is groups[-1][-1] and len(previous) == 1:
                groups[-1].append(cell)
            else:
                groups.append([cell])
    for *earlier, last in groups:
        contents = " and ".join(dict.fromkeys(map(describe_cell, [*earlier, last])))
        fold = last[0]
        fold["prompt_show"] = f"Show the {contents}"
        fold["prompt_hide"] = f"Hide the {contents}"
        fold[:0] = [code for cell in earlier for code in cell[0].children]
        for cell in earlier:
            cell.parent.remove(cell)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", merge_folded_cells)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
