"""A search index with an entry for each section, glossary row and documented object.

Sphinx's own index has one entry for each page, and cannot find a term inside Chinese text.
"""

import json
import re
from collections.abc import Iterator
from html.entities import html5
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

GLOSSARY_PAGE = "book/glossary"
SKIPPED_NODES = (nodes.section, addnodes.desc, nodes.math_block, nodes.raw, nodes.Invisible)


def convert_tex(tex: str) -> str:
    """A simple formula as plain text, and any other as an ellipsis."""
    text = re.sub(r"\\([A-Za-z]+)", lambda m: html5.get(f"{m[1]};", m[0]), tex)
    return "…" if re.search(r"[\\{}^]", text) else text


def extract_text(node: nodes.Node) -> str:
    """The prose and visible code in `node`, without the parts that have their own entry."""
    if isinstance(node, nodes.math):
        return convert_tex(node.astext())
    if not isinstance(node, nodes.Element):
        return node.astext()
    is_output = node.get("nb_element") == "cell_code_output"
    is_term = isinstance(node, nodes.row) and node["ids"]
    if isinstance(node, SKIPPED_NODES) or is_output or is_term or node.get("hide_mode"):
        return ""
    text = "".join(map(extract_text, node.children))
    return text if isinstance(node, nodes.Inline) else f"{text} "


def collect_entries(app: Sphinx, doctree: nodes.document) -> None:
    """Store the page's entries in its metadata, as (anchor, title, text)."""
    parts: list[tuple[nodes.Element, Any, Any]] = []
    if app.env.docname == GLOSSARY_PAGE:
        for row in doctree.findall(nodes.row):
            if isinstance(row.parent, nodes.tbody):
                row["ids"].append(nodes.make_id(f"term-{row[0].astext()}"))
                parts.append((row, row[:2], row[2:3]))
    for section in doctree.findall(nodes.section):
        parts.append((section, section[:1], section[1:]))
    for signature in doctree.findall(addnodes.desc_signature):
        if signature["ids"]:
            name = nodes.Text(signature["fullname"])
            parts.append((signature, [name], signature.parent.children[-1:]))

    def join_text(children: list[nodes.Node]) -> str:
        return " ".join("".join(map(extract_text, children)).split())

    app.env.metadata[app.env.docname]["search_entries"] = [
        (node["ids"][0], join_text(title), join_text(body)) for node, title, body in parts
    ]


def write_index(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Write the index as a script, which also loads from disk, and yield the page."""
    entries = [
        {
            "url": app.builder.get_target_uri(page),
            "page": app.env.titles[page].astext(),
            "anchor": anchor,
            "title": title,
            "text": text,
        }
        for page in sorted(app.env.found_docs)
        for anchor, title, text in app.env.metadata[page].get("search_entries", [])
    ]
    script = f"const SEARCH_ENTRIES = {json.dumps(entries, ensure_ascii=False)};"
    Path(app.outdir, "search-entries.js").write_text(script, encoding="utf-8")
    yield "search", {}, "search.html"


def disable_sphinx_index(app: Sphinx) -> None:
    vars(app.builder)["search"] = False


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", disable_sphinx_index)
    app.connect("doctree-read", collect_entries, priority=400)
    app.connect("html-collect-pages", write_index)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
