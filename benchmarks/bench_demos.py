"""The time for one image in the text-to-image demo, in Chromium, after it has loaded."""

import threading

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.timing import ROUNDS, print_heading, print_row, summarize_times
from helpers import BOOK_DIRECTORY
from helpers.genbook.pdf import open_chromium
from helpers.genbook.serve import make_server
from helpers.genbook.site import build_site

IDLE_SELECTOR = ".book-demo[aria-busy=false]"


def main() -> None:
    site_directory = build_site(BOOK_DIRECTORY).parent
    with make_server(site_directory, 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = open_chromium(playwright).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/book/preface.html")
        page.click(".demo-start")
        page.wait_for_selector(IDLE_SELECTOR)
        print_heading("Model", "An image (ms)")
        for model in ("text-to-image", "quick-text-to-image"):
            page.select_option("[name=model]", model)
            page.wait_for_selector(IDLE_SELECTOR)
            times = []
            for seed in range(1, ROUNDS + 1):
                page.fill("[name=seed]", str(seed))
                page.wait_for_selector(IDLE_SELECTOR)
                times.append(float(page.inner_text(".demo-status").split()[-2]))
            print_row(f"`{model}`", summarize_times(np.array(times)))
        server.shutdown()


if __name__ == "__main__":
    main()
