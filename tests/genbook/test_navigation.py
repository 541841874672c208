"""References, search, folded cells, downloads and the phone layout, in Chromium."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
HMM_PAGE = "notebooks/05-hidden-markov-models.html"


def wait_until_ready(page, url):
    page.wait_for_url(re.compile(url))
    page.locator("html[data-ready]").wait_for(state="attached")


@pytest.mark.parametrize("number, url", [("5.6", "05-hidden"), ("3.8", "03-gaussian")])
def test_equation_link_previews_opens_and_returns(number, url, open_page, page):
    open_page(HMM_PAGE)
    link = page.locator("p > a:visible", has_text=f"({number})").last
    link.hover()
    expect(page.locator("#equation-preview")).to_contain_text(f"({number})")
    link.click()
    anchor = f"#equation-{number.replace('.', '-')}"
    wait_until_ready(page, f"{url}.*{anchor}")
    expect(page.locator(anchor)).to_be_in_viewport(ratio=1)
    page.go_back()
    wait_until_ready(page, f"{HMM_PAGE}$")
    expect(link).to_be_in_viewport()
    assert page.problems == []


def test_glossary_links_open_their_sections(open_page, page):
    open_page("book/glossary.html")
    assert (
        page.locator(
            "td a.internal:not([href*='#'])", has_text=re.compile(r"^\w+\.\d+$")
        ).count()
        == 0
    )
    page.locator("#term-backward-algorithm a").click()
    wait_until_ready(page, HMM_PAGE)
    expect(page.get_by_role("heading", name="5.3")).to_be_in_viewport()


@pytest.mark.parametrize(
    "query, title, highlighted",
    [
        ("viterbi", "Viterbi", "Viterbi"),
        ("classifier-free guidance", "Classifier-free guidance", "Classifier"),
        ("reparameterization", "reparameterisation", "reparameterisation"),
        ("compute_alpha_bar", ".", "compute_alpha_bar"),
        ("扩散", "扩散", "扩散"),
        ("高斯", "高斯", "高斯"),
        ("先验", "先验", "先验"),
    ],
)
def test_search_opens_the_section_and_highlights(
    query, title, highlighted, open_page, page
):
    open_page(f"search.html?q={query}")
    assert not re.search(r"\\[a-zA-Z(]|\$", page.locator("#search-results").inner_text())
    result = page.locator("#search-results a").first
    expect(result).to_contain_text(re.compile(title, re.I))
    result.click()
    wait_until_ready(page, "term=.*#")
    mark = page.locator(":target mark").first
    expect(mark).to_have_text(re.compile(highlighted, re.I))
    expect(mark).to_be_in_viewport()
    assert page.problems == []


@pytest.mark.parametrize("query", ["<img src=x onerror=alert(1)>", "((", "x" * 3000])
def test_search_treats_the_query_as_text(query, open_page, page):
    open_page("search.html")
    page.locator(".bd-search-container input").fill(query)
    expect(page.locator("#search-status")).to_have_text("No matches.")
    assert page.problems == []


def test_neighbouring_folded_cells_share_one_label(open_page, page):
    open_page(HMM_PAGE)
    fold = page.locator("details.hide").first
    expect(fold.locator("summary .collapsed")).to_contain_text("Show the imports")
    assert fold.locator("pre").count() >= 2


def test_phone_enlarges_figures_marks_scrolling_and_closes_drawers(open_page, page):
    open_page(HMM_PAGE, width=390)
    page.locator(".cell_output img").first.tap()
    enlargement = page.locator(".book-enlargement")
    assert enlargement.locator("img").bounding_box()["width"] > 500
    enlargement.get_by_text("Close").tap()
    expect(enlargement).to_have_count(0)

    code = page.locator("pre.scrolls-right:visible").first.element_handle()
    code.evaluate("box => box.scrollLeft = box.scrollWidth")
    page.wait_for_function("box => box.className.trim() === 'scrolls-left'", arg=code)

    page.locator("button.secondary-toggle:visible").tap()
    drawer = page.locator("#pst-secondary-sidebar-modal")
    drawer.get_by_role("link", name="5.3").tap()
    expect(drawer).to_be_hidden()
    expect(page.get_by_role("heading", name="5.3")).to_be_in_viewport()
    assert page.problems == []


def test_downloaded_notebook_links_to_the_site(site, open_page, page):
    open_page(HMM_PAGE)
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    notebook = nbformat.read(download.value.path(), as_version=4)
    nbformat.validate(notebook)
    prose = "".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    links = set(re.findall(r"\]\((?!https:)([^)]+)\)", prose))
    assert len(links) > 3
    assert all(link.startswith(site) and page.request.get(link).ok for link in links)
