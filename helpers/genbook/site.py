"""Build the site from the stored outputs."""

import shutil
import subprocess
import sys
from pathlib import Path

from helpers.genbook.demos.installation import install_demos
from helpers.genbook.project import BookError

JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]


def build_site(root: Path) -> Path:
    """Build with warnings as errors, and return the front page."""
    # Without --all, a second build would skip the unchanged pages and their warnings.
    options = ["--all", "--warningiserror", "--keep-going", "--nitpick", "--quiet"]
    run = subprocess.run(
        [*JUPYTER_BOOK, "build", str(root), *options],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if run.returncode != 0:
        # The last traceback only says that there were warnings; they stand before it.
        report = run.stderr.rsplit("Traceback (most recent call last)", 1)[0] or run.stderr
        raise BookError(f"The site did not build.\n{report.strip()}")
    install_demos(site_directory := root / "_build" / "html")
    link_pdf(root)
    return site_directory / "index.html"


def link_pdf(root: Path) -> None:
    """Every page loads pdf-link.js, which is empty unless the book has been printed."""
    path, site_directory = root / "_build" / "book.pdf", root / "_build" / "html"
    script = ""
    if path.is_file():
        shutil.copyfile(path, site_directory / path.name)
        script = (Path(__file__).parent / "web/pdf-link.js").read_text(encoding="utf-8")
    (site_directory / "_static/pdf-link.js").write_text(script, encoding="utf-8")
