"""Replace each comment such as `<!-- demo: latent-space -->` by that demo's markup."""

import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.jinja2glue import BuiltinTemplateLoader
from sphinx.util import logging
from sphinx.util.osutil import relative_uri

MARKER = re.compile(r"<!-- demo: ([\w-]+) -->")
TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")

logger = logging.getLogger(__name__)


def insert_demos(app: Sphinx, doctree: nodes.document, page: str) -> None:
    templates: BuiltinTemplateLoader = vars(app.builder)["templates"]
    static = relative_uri(app.builder.get_target_uri(page), "_static")
    for node in doctree.findall(nodes.raw):
        if not (match := MARKER.fullmatch(node.astext().strip())):
            continue
        if (TEMPLATE_DIRECTORY / (template := f"demos/{match[1]}.html")).is_file():
            markup = templates.render(template, {"name": match[1], "static": static})
            node[:] = [nodes.Text(markup)]
        else:
            logger.warning(f"There is no demo named {match[1]!r}.", location=node)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", insert_demos)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
