"""Downloads, against a server on loopback."""

import hashlib
import http.server
import socket
import threading
from types import SimpleNamespace

import pytest

from helpers import downloads
from helpers.genbook.offline import get_skip_reason
from helpers.neural import pretrained
from helpers.numerics import progress

CONTENT = b"date,price\n2020-01-01,1\n"


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """What the server will say, and the place where its one file belongs."""
    origin = SimpleNamespace(status=200, body=CONTENT, request_count=0)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            origin.request_count += 1
            self.send_response(origin.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(origin.body)

        def log_message(self, *arguments):
            """Leave standard error to the code under test."""

    checksums = tmp_path / "checksums"
    checksums.write_text(f"{hashlib.sha256(CONTENT).hexdigest()}  gold/prices.csv\n")
    monkeypatch.setattr(downloads, "CHECKSUMS", checksums)
    monkeypatch.setenv("GENBOOK_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    origin.file = tmp_path / "cache/gold/prices.csv"
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(downloads, "ORIGINS", {"gold": address})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield origin
        server.shutdown()


def test_fetch_caches_file(origin):
    assert downloads.fetch("gold") == downloads.fetch("gold") == origin.file.parent
    assert (origin.file.read_bytes(), origin.request_count) == (CONTENT, 1)


def test_slow_download_shows_its_progress(origin, monkeypatch, capsys):
    monkeypatch.delenv("GENBOOK_PROGRESS", raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    downloads.fetch("gold")
    first, *_, last = filter(None, capsys.readouterr().err.split("\r"))
    assert first == "Downloading prices.csv: 0.0 of 0.0 MB" and last.isspace()


@pytest.mark.parametrize(
    "status, body",
    [(404, CONTENT), (200, CONTENT[:5]), (200, CONTENT.upper())],
    ids=["absent", "cut off", "corrupt"],
)
def test_failed_download_leaves_no_file_and_names_path(origin, status, body):
    origin.status, origin.body = status, body
    with pytest.raises(
        downloads.DataUnavailable, match=r"http://.*/prices\.csv"
    ) as failure:
        downloads.fetch("gold")
    assert f"save it as {origin.file}" in str(failure.value)
    assert list(origin.file.parent.iterdir()) == []


def test_http_error_closes_the_response(origin):
    origin.status = 404
    with pytest.raises(downloads.DataUnavailable) as failure:
        downloads.fetch("gold")
    assert failure.value.__cause__.response.raw.closed


def test_connection_error_leaves_no_file_and_names_path(origin, monkeypatch):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed_socket.getsockname()[1]}"
        monkeypatch.setattr(downloads, "ORIGINS", {"gold": address})
        with pytest.raises(downloads.DataUnavailable, match=r"ConnectionError.*save it as"):
            downloads.fetch("gold")
    assert list(origin.file.parent.iterdir()) == []


def test_checksum_mismatch_preserves_existing_file(origin):
    origin.file.parent.mkdir(parents=True)
    origin.file.write_text("mine")
    with pytest.raises(downloads.DataUnavailable, match="differs"):
        downloads.fetch("gold")
    assert origin.file.read_text() == "mine"


@pytest.mark.parametrize("status", [200, 404])
def test_case_study_is_skipped_only_if_download_fails(origin, tiny_book, status):
    origin.status = status
    reason = get_skip_reason(tiny_book(genbook={"downloads": ["gold"]}))
    assert ("Could not download" in reason) == (status == 404)


def test_pretrained_fetch_uses_data_directory_or_raises(tmp_path, monkeypatch):
    def offline(name, file):
        raise OSError("no network")

    name = "openai-community/gpt2"
    monkeypatch.setenv("GENBOOK_DATA", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(downloads.DataUnavailable, match=f"DIR/{name}"):
        pretrained.fetch(name)
    (tmp_path / name).mkdir(parents=True)
    for file in pretrained.FILES[name]:
        (tmp_path / name / file).touch()
    assert pretrained.fetch(name) == tmp_path / name
