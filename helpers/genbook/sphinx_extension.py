"""Make Sphinx render plain notebooks, and load the extensions and files of `web`."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

WEB_DIRECTORY = Path(__file__).with_name("web")
EXTENSIONS = ["references", "search", "folding", "placeholders"]
SCRIPTS = ["matching.js", "layout.js", "links.js", "demos.js", "pdf-link.js"]
STYLESHEETS = ["navigation.css", "demos.css"]


def keep_equations_as_written(app: Sphinx, doctree: nodes.document, page: str) -> None:
    r"""Sphinx wraps an equation of several lines in `split`, which forbids `\tag`."""
    if app.builder.format != "html":
        return
    for equation in doctree.findall(nodes.math_block):
        if not equation.get("nowrap") and not equation.get("number"):
            equation["nowrap"] = True
            equation[:] = [nodes.Text(rf"\[{equation.astext()}\]")]


def add_alt_text(app: Sphinx, doctree: nodes.document) -> None:
    """Give each figure the alt text that `show` stored as its plain-text form."""
    for bundle in doctree.findall(nodes.container):
        if bundle.get("nb_element") == "mime_bundle":
            outputs = {output["mime_type"]: output for output in bundle.children}
            if "image/png" in outputs and "text/plain" in outputs:
                for image in outputs["image/png"].findall(nodes.image):
                    image["alt"] = outputs["text/plain"].astext()


def remove_thebe_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any
) -> None:
    """The book has no live kernels, and their script, included twice, raises an error."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes}"
    ]


def add_web_directories(app: Sphinx, config: Any) -> None:
    config.html_static_path = [*config.html_static_path, str(WEB_DIRECTORY / "static")]
    config.templates_path = [*config.templates_path, str(WEB_DIRECTORY / "templates")]


def setup(app: Sphinx) -> dict[str, Any]:
    for name in EXTENSIONS:
        app.setup_extension(f"helpers.genbook.web.{name}")
    for name in SCRIPTS:
        app.add_js_file(name)
    for name in STYLESHEETS:
        app.add_css_file(name)
    app.connect("config-inited", add_web_directories)
    app.connect("doctree-read", add_alt_text)
    app.connect("doctree-resolved", keep_equations_as_written)
    app.connect("html-page-context", remove_thebe_scripts)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
