"""The built site and the slider, in Chromium, with every other host blocked."""

import functools
import html
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from helpers import BOOK_DIRECTORY, topic_view
from helpers.figures import slider
from helpers.genbook.project import list_chapters, list_pages

pytestmark = pytest.mark.browser
CHAPTERS = [f"notebooks/{path.stem}.html" for path in list_chapters(BOOK_DIRECTORY)]
PAGES = [f"{name}.html" for name in list_pages(BOOK_DIRECTORY)]
OPEN_SOLUTIONS = """async () => {
  document.querySelectorAll("details:not([class])").forEach(d => d.open = true);
  await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
}"""
LIST_CLIPPED_EQUATIONS = """all => all.filter(e => {
  const box = e.querySelector(e.querySelector("mjx-labels") ? "mjx-itable" : "mjx-math");
  const {left, right} = box.getBoundingClientRect();
  const line = e.closest("div, p, li").getBoundingClientRect();
  return !e.closest("table") && (left < line.left - 1 || right > line.right + 1);
}).map(e => e.id || e.textContent)"""
LIST_RAW_TEX = """() => [...document.querySelectorAll("article p, article td")].filter(
  e => [...e.childNodes].some(node => node.data?.includes("$"))).map(e => e.textContent)"""
SLIDER_CELL = """
import matplotlib.pyplot as plt
from helpers.figures.slider import show_slider
show_slider(lambda n: plt.plot([0, n])[0].figure, [1, 2, 3], alt="A line.")
"""


def step_through(figure):
    """Press the right arrow to the end, and return the captions."""
    control, image = figure.locator("input"), figure.locator("img")
    pictures, captions = set(), []
    for _ in range(int(control.get_attribute("max")) + 1):
        assert (
            image.evaluate("async image => (await image.decode(), image.naturalWidth)") > 0
        )
        pictures.add(image.get_attribute("src"))
        captions.append(figure.locator("span").inner_text())
        control.press("ArrowRight")
    assert len(pictures) == len(captions) > 1
    expect(figure.locator(".hint")).to_be_hidden()
    return captions


@pytest.mark.parametrize("name", PAGES)
def test_page_is_typeset_with_alt_text_and_no_overflow(name, open_page, page):
    open_page(name, width=390)
    page.evaluate(OPEN_SOLUTIONS)
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    expect(page.locator("mjx-merror")).to_have_count(0)
    assert page.evaluate(LIST_RAW_TEX) == []
    alt_texts = page.locator("article img").evaluate_all("all => all.map(i => i.alt)")
    assert all(len(alt.split()) >= 5 for alt in alt_texts)
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"() => document.documentElement.scrollWidth <= {width}")
        page.evaluate(OPEN_SOLUTIONS)  # which waits for the next frame
        assert page.locator("article .math").evaluate_all(LIST_CLIPPED_EQUATIONS) == []
    assert page.problems == []


def test_site_has_no_broken_link_master_or_disabled_button(front_page):
    @functools.cache
    def read(path):
        return BeautifulSoup(path.read_bytes(), "html.parser")

    for name in PAGES:
        path = front_page.parent / name
        for element in read(path).select("a[href], img[src], link[href], script[src]"):
            link = urlsplit(element.get("href") or element["src"])
            assert "colab" not in link.netloc or "GENBOOK_REPOSITORY" in os.environ
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.is_file(), (name, link.path)
                assert not link.fragment or read(target).find(id=unquote(link.fragment))
    assert not list(front_page.parent.rglob("*assignments*"))


@pytest.mark.parametrize("name", CHAPTERS)
def test_sliders_and_solutions_work_from_file_url(name, front_page, page):
    page.goto((front_page.parent / name).as_uri())
    step_through(page.locator(".book-slider").first)
    solution = page.locator("details:has(> summary:text-is('Solution'))").first
    expect(solution.locator("pre")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("pre")).to_be_visible()


def test_sliders_in_sandboxed_frame_escape_text(page, monkeypatch):
    """Colab shows each output in a frame like this one."""
    outputs = []
    monkeypatch.setattr(slider, "display", lambda bundle, raw: outputs.append(bundle))
    labels = ['<b>"one" & {two}</b>', "it's </span>"]
    slider.show_slider(
        lambda s: plt.plot([0, len(s)])[0].figure, labels, alt='A "line" <i>'
    )
    document = html.escape(2 * outputs[0]["text/html"])
    page.set_content(f'<iframe sandbox="allow-scripts" srcdoc="{document}"></iframe>')
    for index in (1, 0):
        assert (
            step_through(page.frame_locator("iframe").locator(".book-slider").nth(index))
            == labels
        )
    assert page.problems == []


def get_bar_chart_title(view):
    return view.locator("text", has_text="Most ").first


@pytest.mark.parametrize("name", ["06-latent-dirichlet-allocation", "case-studies/neurips"])
def test_topic_view_works_from_file_url(name, front_page, page):
    page.goto((front_page.parent / f"notebooks/{name}.html").as_uri())
    # The view fits itself to its frame when that is first drawn.
    page.locator(".book-topics iframe").scroll_into_view_if_needed()
    view = page.frame_locator(".book-topics iframe")
    expect(view.locator("circle.dot")).to_have_count(20)
    view.get_by_text("Next Topic").click()
    expect(get_bar_chart_title(view)).to_contain_text("Topic 0 ")
    words = view.locator("text.terms")
    most_frequent = set(words.all_text_contents())
    pixels = "word => word.getBoundingClientRect().height"
    assert words.first.evaluate(pixels) >= 12
    if "neurips" in name:
        view.locator("#view-lambda").press("Home")
    else:
        view.locator("#view-lambda").tap(position={"x": 3, "y": 5})
    expect(words).not_to_have_count(20)  # the old words leave after the new ones come
    assert set(words.all_text_contents()) > most_frequent
    assert page.problems == []


@pytest.mark.parametrize("difference", [1e-12, 0.5])
def test_topic_view_preserves_topic_indices_and_words(difference, page, monkeypatch):
    """Topic 0 is the rarest, and the topics may be almost the same."""
    words = ["</script><b>", '"quoted" &amp;', "学习"]
    phi = (1 - difference) / 3 + difference * np.eye(3)
    theta, X = np.tile([0.1, 0.6, 0.3], (5, 1)), np.full((5, 3), 40)
    outputs = []
    monkeypatch.setattr(topic_view, "display", lambda bundle, raw: outputs.append(bundle))
    topic_view.show_page(topic_view.topic_page(phi, theta, X, words), "Three topics.")
    page.set_content(outputs[0]["text/html"])
    view = page.frame_locator("iframe")
    for k, share in [(0, 10), (1, 60), (2, 30), (2, 30)]:
        view.get_by_text("Next Topic").click()
        expect(get_bar_chart_title(view)).to_contain_text(f"Topic {k} ({share}%")
        shown = view.locator("text.terms").all_text_contents()
        assert sorted(shown) == sorted(words)
        assert difference < 0.1 or shown[0] == words[k]
    view.get_by_text("Clear Topic").click()
    expect(get_bar_chart_title(view)).to_contain_text("Salient")
    view.locator("#view-topic").press("0")
    expect(get_bar_chart_title(view)).to_contain_text("Topic 0 ")
    assert page.problems == []


@pytest.fixture
def lab(tiny_book, tmp_path, request):
    """The address of an executed notebook, in a JupyterLab that `genbook lab` started."""
    notebook = tiny_book(SLIDER_CELL)
    (notebook.parent / "assignments").mkdir()
    shutil.copy(notebook, notebook.parent / "assignments/master.ipynb")
    genbook = shutil.which("genbook", path=Path(sys.executable).parent)
    subprocess.run([genbook, "refresh"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    options = [
        *getattr(request, "param", []),
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--ServerApp.port_retries=0",
    ]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--allow-root")
    private = dict.fromkeys(
        ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"], str(tmp_path / "jupyter")
    )
    environment = os.environ | private | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([genbook, "lab", *options], env=environment) as server:
        try:
            for _ in range(300):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/lab/tree/notebooks/01-tiny.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.mark.parametrize(
    "lab, is_visible", [([], False), (["--instructor"], True)], indirect=["lab"]
)
def test_jupyterlab_shows_the_masters_only_to_instructors(lab, is_visible, page):
    def get_contents(path):
        return page.request.get(lab.replace("lab/tree/notebooks/01-tiny.ipynb", path))

    listing = get_contents("api/contents/notebooks").json()["content"]
    expected = {"01-tiny.ipynb", "assignments"} if is_visible else {"01-tiny.ipynb"}
    assert {entry["name"] for entry in listing} == expected
    assert get_contents("api/contents/notebooks/assignments/master.ipynb").ok == is_visible


def test_slider_works_in_jupyterlab(lab, page):
    page.goto(lab)
    expect(page.get_by_text("Run this cell to use the slider.")).to_be_visible(
        timeout=60_000
    )
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=60_000)
    page.locator(".jp-CodeCell .cm-content").click()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".book-slider input[oninput]")).to_be_enabled(timeout=60_000)
    assert step_through(page.locator(".book-slider")) == ["1", "2", "3"]
