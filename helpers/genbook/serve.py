"""`genbook serve`: the built site over HTTP, which its demos need, on loopback only."""

import functools
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from helpers.genbook.project import BookError


class SiteHandler(SimpleHTTPRequestHandler):
    # Windows may register another type for scripts, which browsers then refuse to import.
    extensions_map = dict.fromkeys([".js", ".mjs"], "text/javascript")

    def log_message(self, format: str, *args: Any) -> None:
        """Do not print a line for each request."""


def make_server(site_directory: Path, port: int) -> ThreadingHTTPServer:
    if not (site_directory / "index.html").is_file():
        raise BookError(f"{site_directory} contains no site. Run `genbook build` first.")
    handler = functools.partial(SiteHandler, directory=str(site_directory))
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError) as error:
        raise BookError(
            f"Cannot use port {port} ({error}). Pass another --port."
        ) from error


def serve_site(root: Path, port: int) -> None:
    with make_server(root / "_build" / "html", port) as server:
        print(f"The site is at http://127.0.0.1:{server.server_port}/", flush=True)
        print("Press Ctrl-C to stop.", flush=True)
        server.serve_forever()
