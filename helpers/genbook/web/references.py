"""Link "(5.6)" and "section 5.3" to their anchors. A dangling reference is a warning."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

NUMBER = r"(?:[1-9]\d?|[A-Z])\.[1-9]\d?(?!\d|\.\d)"
REFERENCE = re.compile(
    rf"(?P<equation>(?<![\w\]])\({NUMBER}\))"
    rf"|\b[Ss]ection\s{NUMBER}"
    rf"|\b[Ss]ections\s{NUMBER}(?:(?:,|,?\s(?:and|or|to))\s{NUMBER})*"
)
UNLINKED_NODES = (nodes.reference, nodes.title, nodes.literal, nodes.math, nodes.raw)

logger = logging.getLogger(__name__)


class Anchor(NamedTuple):
    page: str
    id: str
    tex: str = ""


def collect_anchors(app: Sphinx, doctree: nodes.document) -> None:
    """Store the page's anchors in its metadata, under "(5.6)" or "5.3"."""
    page, anchors = app.env.docname, {}
    for equation in doctree.findall(nodes.math_block):
        for number in re.findall(rf"\\tag\{{({NUMBER})\}}", equation.astext()):
            equation["ids"].append(identifier := f"equation-{number.replace('.', '-')}")
            anchors[f"({number})"] = Anchor(page, identifier, equation.astext())
    for section in doctree.findall(nodes.section):
        if match := re.match(rf"{NUMBER}(?= )", section[0].astext()):
            anchors[match[0]] = Anchor(page, section["ids"][0])
    app.env.metadata[page]["anchors"] = anchors


def get_anchors(env: BuildEnvironment) -> dict[str, Anchor]:
    pages = (metadata.get("anchors", {}) for metadata in env.metadata.values())
    return {label: anchor for anchors in pages for label, anchor in anchors.items()}


def find_references(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, stop and label of each reference. The word "section" is in its link."""
    for match in REFERENCE.finditer(text):
        if match["equation"]:
            yield *match.span(), match[0]
            continue
        for index, number in enumerate(re.compile(NUMBER).finditer(text, *match.span())):
            yield number.start() if index else match.start(), number.end(), number[0]


def _is_linkable(node: nodes.Node) -> bool:
    excluded = (*UNLINKED_NODES, nodes.FixedTextElement, nodes.Invisible)
    return node is None or (not isinstance(node, excluded) and _is_linkable(node.parent))


def link_references(app: Sphinx, doctree: nodes.document, page: str) -> None:
    anchors, previews = get_anchors(app.env), {}

    def set_target(link: nodes.reference, label: str, location: nodes.Node) -> None:
        if (anchor := anchors.get(label)) is None:
            logger.warning(
                f"{link.astext()!r} refers to no equation or section. If it is only a "
                "number, write it as mathematics, between dollar signs.",
                location=location,
            )
            link["refuri"] = ""
            return
        link.attributes.pop("refid", None)
        link["refuri"] = f"{app.builder.get_relative_uri(page, anchor.page)}#{anchor.id}"
        if anchor.tex:
            link["classes"].append("equation-link")
            previews[anchor.id] = anchor.tex

    for link in doctree.findall(nodes.reference):  # such as [5.3](chapter.ipynb)
        match = re.fullmatch(rf"(?:[Ss]ection )?({NUMBER})|\({NUMBER}\)", link.astext())
        if match and link.get("internal"):
            set_target(link, match[1] or match[0], link.parent)
    for node in list(filter(_is_linkable, doctree.findall(nodes.Text))):
        text, position, parts = node.astext(), 0, list[nodes.Node]()
        for start, stop, label in find_references(text):
            link = nodes.reference("", text[start:stop], internal=True)
            set_target(link, label, node.parent)
            parts += [nodes.Text(text[position:start]), link]
            position = stop
        if parts:
            node.parent.replace(node, [*parts, nodes.Text(text[position:])])
    if previews:
        content = json.dumps(previews).replace("<", r"\u003c")
        script = f'<script type="application/json" id="equations">{content}</script>'
        doctree.append(nodes.raw("", script, format="html"))
        app.env.domaindata["math"]["has_equations"][page] = True  # this loads MathJax


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-read", collect_anchors)
    app.connect("doctree-resolved", link_references)
    return {"parallel_read_safe": True, "parallel_write_safe": False}
