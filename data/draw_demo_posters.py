"""Take a screenshot of each live demo, which the site shows until the demo runs.

Run `genbook build` first.
"""

import threading

from playwright.sync_api import sync_playwright

from helpers import BOOK_DIRECTORY, PACKAGE_DIRECTORY
from helpers.genbook.pdf import open_chromium
from helpers.genbook.serve import make_server

PAGES = {
    "text-to-image": "book/preface",
    "language-model": "notebooks/07-language-models",
    "latent-space": "notebooks/08-variational-autoencoders",
}
# A reader must not mistake the stored figure's controls for working ones.
HIDE_CONTROLS = """.demo-words,
.book-demo :is(form > label, form > button, .demo-columns > div:has(label))
{ display: none } .demo-columns:has(> div label) { display: block; text-align: center }"""


def main() -> None:
    with make_server(BOOK_DIRECTORY / "_build/html", 0) as server, sync_playwright() as p:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = open_chromium(p).new_page(color_scheme="light", device_scale_factor=1.25)
        page.set_default_timeout(120_000)
        for name, path in PAGES.items():
            page.goto(f"http://127.0.0.1:{server.server_port}/{path}.html")
            page.locator(".demo-start").click()
            page.locator(".book-demo[aria-busy=false]").wait_for()
            page.add_style_tag(content=HIDE_CONTROLS)
            output_path = PACKAGE_DIRECTORY / f"genbook/web/static/demos/{name}.png"
            page.locator(".book-demo form").screenshot(path=output_path)
        server.shutdown()


if __name__ == "__main__":
    main()
