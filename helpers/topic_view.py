"""pyLDAvis's view of a topic model, with no kernel and no network."""

import html
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from IPython.display import display

from helpers.numerics.arrays import Array
from helpers.numerics.corpora import to_count_matrix

with warnings.catch_warnings(action="ignore"):
    import pyLDAvis

__all__ = ["show_page", "topic_page"]

SCRIPT_DIRECTORY = Path(pyLDAvis.__file__).parent / "js"
LICENSE_PATH = Path(__file__).with_suffix(".LICENSE")  # must accompany the scripts
MAX_TOPICS = 500

# The script takes topic 0 to mean "none", and so cannot show a model's own numbers.
# It rewrites the URL, which a sandboxed iframe may not do. Its slider ignores the keyboard
# and touch, and its margin is too narrow for words that stay legible when scaled down.
SCRIPT_PATCHES = {
    "topic: 0,": "topic: -1,",
    "vis_state.topic > 0": "vis_state.topic >= 0",
    "value = vis_state.topic = 0;": 'value = ""; vis_state.topic = -1;',
    'topicInput.value = "0";': "",
    "Math.min(K, +value_old + 1)": "Math.min(K - 1, +vis_state.topic + 1)",
    "value_new > 0": 'value_new !== ""',
    "Math.min(K, Math.max(1, value_new))": "Math.min(K - 1, Math.max(0, value_new))",
    'history.replaceState(vis_state, "Query", state_url());': ";",
    '.on("mouseup", function() {': '.on("change", function() {',
    "termwidth = 90,": "termwidth = 180,",
}

PAGE = """<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>Topics</title>
<!--
{notices}-->
<style>{style} body {{margin:0; background:white; overflow:hidden}}
#view {{width:1330px; padding:5px; transform-origin:0 0}}
text.terms {{font-size:23px !important; translate:0 5px}}
text.txt {{font-size:20px !important}}
</style><div id="view"></div>
<script>{d3}</script><script>{ldavis}</script><script>
new LDAvis("#view", {model}, "#0072B2", "#D55E00");
// The frame may have no width yet, and gaining one does not always count as a resize.
new ResizeObserver(() => view.style.transform = `scale(${{innerWidth / 1340 || 1}})`)
  .observe(document.documentElement);
</script></html>"""

# The page has a frame to itself because its styles would otherwise leak into the book's.
FRAME = """<div class="book-topics" style="overflow-x:auto">
<iframe title="{alt}" sandbox="allow-scripts" srcdoc="{page}"
 style="width:100%;min-width:680px;aspect-ratio:1340/800;border:0"></iframe></div>"""


def topic_page(phi: Array, theta: Array, X: Any, vocabulary: Sequence[str]) -> str:
    """Return a standalone HTML page that shows any library's topics.

    Parameters
    ----------
    phi, theta : ndarray of shapes (K, V) and (D, K)
        The topics, and the topic proportions of the documents.
    X, vocabulary : array-like of shapes (D, V) and (V,)
        The word counts, and the word of each column.
    """
    if len(phi) > MAX_TOPICS:
        raise ValueError(f"phi must have at most {MAX_TOPICS} topics; got {len(phi)}.")
    counts = to_count_matrix(X)
    prepared = pyLDAvis.prepare(
        phi,
        theta,
        doc_lengths=counts.sum(axis=1),
        vocab=[str(word) for word in vocabulary],
        term_frequency=counts.sum(axis=0),
        R=20,
        lambda_step=0.1,
        mds=_project_topics,
        n_jobs=1,
        sort_topics=False,
        start_index=0,
    )
    ldavis = _read_asset("ldavis.v3.0.0.js")
    for old, new in SCRIPT_PATCHES.items():
        ldavis = ldavis.replace(old, new)
    rounded = json.loads(prepared.to_json(), parse_float=lambda x: float(f"{float(x):.5g}"))
    return PAGE.format(
        notices=LICENSE_PATH.read_text(encoding="utf-8"),
        style=_read_asset("ldavis.v1.0.0.css"),
        d3=_read_asset("d3.v5.min.js"),
        ldavis=ldavis,
        model=json.dumps(rounded).replace("<", r"\u003c"),  # a word cannot end the script
    )


def show_page(page: str, alt: str) -> None:
    """Display a `page` from `topic_page` in a notebook, with the alt text `alt`."""
    frame = FRAME.format(alt=html.escape(alt), page=html.escape(page))
    display({"text/html": frame, "text/plain": alt}, raw=True)


def _project_topics(phi: Any) -> Array:
    """The principal axes of √φ. pyLDAvis's own projection can give complex numbers."""
    sqrt_phi = np.sqrt(np.asarray(phi))
    axes, scales, _ = np.linalg.svd(sqrt_phi - sqrt_phi.mean(axis=0), full_matrices=False)
    return np.pad(axes * scales, ((0, 0), (0, 1)))[:, :2]


def _read_asset(name: str) -> str:
    return (SCRIPT_DIRECTORY / name).read_text(encoding="utf-8")
