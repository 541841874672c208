"""What the build adds to the pages, and `genbook serve`."""

import json
import socket
import subprocess
import sys
from urllib.request import urlopen

import pytest
from bs4 import BeautifulSoup

from helpers.genbook.cli import main
from helpers.genbook.demos import installation
from helpers.genbook.web.references import find_references
from helpers.genbook.web.search import convert_tex

PROSE = r"""## 1.1 First

$$
x = 1 \tag{1.1}
$$

By (1.1) and section 1.1, but not `(1.1)` or $(7.7)$.

<!-- demo: latent-space -->
"""


@pytest.mark.parametrize(
    "text, expected",
    [
        ("by (5.6) and (N.12)", {"(5.6)": "(5.6)", "(N.12)": "(N.12)"}),
        ("Section 11.10.", {"Section 11.10": "11.10"}),
        ("sections 2.7, 3.8 and 5.8", {"sections 2.7": "2.7", "3.8": "3.8", "5.8": "5.8"}),
        ("section 2.7 and 3.8 bits", {"section 2.7": "2.7"}),
        ("exp(1.5), (0.5), (2.05), (3.1416), section 1.2.3 and §9.2", {}),
    ],
)
def test_find_references(text, expected):
    assert {text[a:b]: label for a, b, label in find_references(text)} == expected


@pytest.mark.parametrize(
    "tex, expected", [(r"\beta = 1/K", "β = 1/K"), (r"\frac{1}{2}", "…")]
)
def test_convert_tex(tex, expected):
    assert convert_tex(tex) == expected


def test_dangling_references_and_unknown_demos_fail_the_build(tiny_book, capsys):
    tiny_book(prose=f"{PROSE}\nSee (1.2) and section 1.3.\n\n<!-- demo: missing -->")
    assert main(["build"]) == 1
    report = capsys.readouterr().err
    assert "'(1.2)'" in report and "'section 1.3'" in report and "'missing'" in report
    assert report.count("WARNING") == 3


def test_build_links_references_and_survives_an_unreachable_registry(
    tiny_book, tmp_path, monkeypatch, capsys
):
    tiny_book(prose=PROSE)
    monkeypatch.setattr(installation, "get_cache_directory", lambda: tmp_path / "cache")
    with socket.socket() as closed:  # bound, but not listening
        closed.bind(("127.0.0.1", 0))
        registry = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry)
        assert main(["build"]) == 0
    assert "stored figures" in capsys.readouterr().err
    site = tmp_path / "_build/html"
    status = json.loads((site / "_static/demos/status.json").read_text())
    assert status == {"reason": installation.NO_RUNTIME_REASON}

    page = BeautifulSoup((site / "notebooks/01-tiny.html").read_bytes(), "html.parser")
    links = {link.text: link["href"] for link in page.select("article p > a")}
    assert links == {"(1.1)": "#equation-1-1", "section 1.1": "#first"}
    assert all(map(page.select_one, links.values()))
    assert (site / "notebooks" / page.select_one(".demo-poster")["src"]).is_file()


def test_serve_needs_a_site_and_serves_it_on_loopback(tiny_book, tmp_path, capsys):
    tiny_book()
    assert main(["serve"]) == 1
    assert "genbook build" in capsys.readouterr().err
    (site := tmp_path / "_build/html").mkdir(parents=True)
    (site / "index.html").write_text("front page")
    command = [sys.executable, "-m", "helpers.genbook", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with urlopen(url) as response:
                assert response.read() == b"front page"
            assert main(["serve", "--port", url.split(":")[-1].strip("/")]) == 1
            assert "--port" in capsys.readouterr().err
        finally:
            server.terminate()
