"""What an address adds to the site, and the PDF."""

import re
from contextlib import closing

import nbformat
import pypdf
import pytest
from playwright.sync_api import sync_playwright

from helpers.genbook import address
from helpers.genbook.cli import main
from helpers.genbook.pdf import open_chromium

SLIDER_CELL = """
import matplotlib.pyplot as plt
from helpers.figures.slider import show_slider
labels = ["frame-one", "frame-two", "frame-three"]
show_slider(lambda label: plt.plot([0, 1])[0].figure, labels, alt="A line.")
"""
PROSE = """$x^2$ [Preface](../book/preface.md)

<details><summary>Solution</summary>

Forty-two.

</details>

## 1.1 A section
"""


@pytest.mark.browser
def test_repository_url_adds_colab_button_and_pdf_is_complete(
    tiny_book, tmp_path, monkeypatch
):
    code = address.BLANK, "print(6 * 7 * 101)", SLIDER_CELL, SLIDER_CELL
    source = tiny_book(*code, prose=PROSE, tags=["hide-input"])
    notebook = nbformat.read(source, as_version=4)
    notebook.cells[-1].metadata["printed_frames"] = ["frame-two"]
    nbformat.write(notebook, source)
    monkeypatch.setenv(address.SETTING, "https://github.com/example/book.git")
    assert main(["build", "--pdf"]) == 0

    site = tmp_path / "_build/html"
    page = (site / "notebooks/01-tiny.html").read_text(encoding="utf-8")
    assert "/github/example/book/blob/gh-pages/_sources/notebooks/01-tiny.ipynb" in page
    published = (site / "_sources/notebooks/01-tiny.ipynb").read_text()
    assert "github.com/example" in published and "github.com" not in source.read_text()
    assert "(https://example.github.io/book/book/preface.html)" in published

    book = pypdf.PdfReader(site / "book.pdf")
    contents, preface, *chapter = (page.extract_text() for page in book.pages)
    text = "".join(chapter)
    assert "4242" in text and "Forty-two" in text
    assert "x^2" not in text and "Show the" not in text
    assert re.findall(r"frame-\w+", text) == ["frame-three", "frame-two"]
    assert re.search(r"Preface\s+1\s+Tiny\s+2\s+1.1 A section\s+2", contents)
    assert "Preface · 1" in preface and f"Tiny · {1 + len(chapter)}" in chapter[-1]
    *pages, (section,) = book.outline
    assert [entry.title for entry in pages] == ["Contents", "Preface", "Tiny"]
    assert book.get_destination_page_number(section) == 2
    last_link = book.pages[0].annotations[-1].get_object()
    assert last_link["/Dest"][0] == book.pages[2].indirect_reference
    assert b"file:" not in (site / "book.pdf").read_bytes()

    with sync_playwright() as playwright, closing(open_chromium(playwright)) as browser:
        page = browser.new_page()
        page.goto((site / "book/preface.html").as_uri())
        link = page.locator("article").get_by_role("link", name="PDF")
        assert link.get_attribute("href") == (site / "book.pdf").as_uri()


def test_repository_url_cannot_inject_code(tiny_book, monkeypatch, capsys):
    tiny_book("1")
    monkeypatch.setenv(address.SETTING, 'https://example.org/"; print("')
    assert main(["build"]) == 1
    assert "must be an address" in capsys.readouterr().err
