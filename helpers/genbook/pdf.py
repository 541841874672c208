"""Print the built site, page by page, into one PDF with contents and bookmarks."""

import html
import io
import json
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from helpers.genbook import project
from helpers.genbook.project import BookError

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
PREPARE_FOR_PRINT = (Path(__file__).parent / "web/prepare-for-print.js").read_text("utf-8")
PAGE_STYLE = """
@page {{ size: A4; margin: 16mm 14mm 18mm; @bottom-center {{
  content: {title} " · " counter(page, {numerals}); font: 9px sans-serif }} }}
@page :first {{ counter-increment: page {first_number} }}"""
CONTENTS = """<!DOCTYPE html><html lang="en"><meta charset="utf-8"><style>
body {{ font: 15px sans-serif }} h1 {{ font-size: 40px }}
a {{ display: flex; gap: 0.5em; color: inherit; text-decoration: none; line-height: 1.5 }}
a span {{ flex: 1; border-bottom: 1px dotted #999; margin-bottom: 0.4em }}
.level-0 {{ margin-top: 0.7em; font-weight: bold; break-after: avoid }}
.level-1 {{ margin-left: 1.5em; font-size: 13px }}
</style><h1>{title}</h1><h2>Contents</h2>{rows}"""
PAGE_LINK = "page:"  # a scheme for the contents' links, which become links within the PDF
PRINT_VIEWPORT: Any = {"width": 860, "height": 1200}  # A4 within the margins, at this scale
SCALE = 0.8


class Heading(NamedTuple):
    level: int
    title: str
    page_index: int
    top: float


def require_tools() -> None:
    project.require_module("playwright", "playwright")
    project.require_module("pypdf", "pypdf")


def open_chromium(playwright: Any) -> Any:
    """With none on the PATH, Playwright looks for its own, and says how to get it."""
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    return playwright.chromium.launch(executable_path=path)


def list_printed_frames(path: Path) -> list[list[str]]:
    """For each slider of a notebook, the labels in its cell's `printed_frames`."""
    cells = project.get_code_cells(project.read_notebook(path)) if path.is_file() else []
    return [
        cell.metadata.get("printed_frames", [])
        for cell in cells
        for output in cell.outputs
        if 'class="book-slider"' in output.get("data", {}).get("text/html", "")
    ]


def print_book(root: Path) -> Path:
    from playwright.sync_api import Error, sync_playwright
    from pypdf import PdfWriter

    book, headings = PdfWriter(), list[Heading]()
    try:
        with sync_playwright() as playwright, closing(open_chromium(playwright)) as browser:
            page = browser.new_page(color_scheme="light", viewport=PRINT_VIEWPORT)
            page.emulate_media(media="print")
            for name in project.list_pages(root):
                page.goto((root / "_build" / "html" / f"{name}.html").as_uri())
                frames = list_printed_frames(root / f"{name}.ipynb")
                titles = page.evaluate(PREPARE_FOR_PRINT, frames)
                printed = _print_page(page, titles[0][1], len(book.pages) + 1)
                headings += _locate_headings(printed, titles, len(book.pages))
                book.append(printed)
            book_title = page.title().rpartition(" — ")[2]
            page.goto("about:blank")
            page.set_content(_format_contents(book_title, headings))
            contents = _print_page(page, "Contents", 1, "lower-roman")
    except Error as error:
        raise BookError(f"Chromium could not print the book.\n{error}") from error
    _add_navigation(book, contents, headings)
    book.add_metadata({"/Title": book_title})
    book.write(output := root / "_build" / "book.pdf")
    return output


def _print_page(page: Any, title: str, first_number: int, numerals: str = "decimal") -> Any:
    from pypdf import PdfReader

    quoted_title = json.dumps(title, ensure_ascii=False)
    style = PAGE_STYLE.format(
        title=quoted_title, numerals=numerals, first_number=first_number
    )
    page.add_style_tag(content=style)
    return PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True, scale=SCALE)))


def _locate_headings(printed: Any, titles: list[Any], offset: int) -> Iterator[Heading]:
    """`titles` contains the level, text and id of each heading."""
    destinations = printed.named_destinations
    for level, title, identifier in titles:
        destination = destinations[f"/{identifier}"]
        page_index = offset + printed.get_destination_page_number(destination)
        yield Heading(level, title, page_index, float(destination.top))


def _format_contents(title: str, headings: list[Heading]) -> str:
    rows = (
        f'<a class="level-{level}" href="{PAGE_LINK}{index}">'
        f"{html.escape(text)}<span></span>{page_index + 1}</a>"
        for index, (level, text, page_index, _) in enumerate(headings)
        if level == 0 or text[0].isdigit() or text[1:2] == "."  # numbered sections only
    )
    return CONTENTS.format(title=html.escape(title), rows="".join(rows))


def _add_navigation(book: Any, contents: Any, headings: list[Heading]) -> None:
    """Put the contents first, link its rows, and add the bookmarks and page labels."""
    from pypdf.generic import Destination, Fit, NameObject

    pages, offset = list(book.pages), len(contents.pages)
    book.merge(0, contents)
    destinations = [
        Destination(title, pages[page_index].indirect_reference, Fit.xyz(0, top))
        for _, title, page_index, top in headings
    ]
    for page in book.pages[:offset]:
        for link in (annotation.get_object() for annotation in page.annotations or []):
            index = int(link.pop("/A")["/URI"].removeprefix(PAGE_LINK))
            link[NameObject("/Dest")] = destinations[index].dest_array
    book.add_outline_item(title="Contents", page_number=0)
    parents: list[Any] = [None]
    for level, title, page_index, top in headings:
        item = book.add_outline_item(
            title=title,
            page_number=offset + page_index,
            parent=parents[level],
            fit=Fit.xyz(0, top),
            is_open=False,
        )
        parents[level + 1 :] = [item]
    book.set_page_label(0, offset - 1, style="/r")
    book.set_page_label(offset, len(book.pages) - 1, style="/D", start=1)
    book.page_mode = "/UseOutlines"
