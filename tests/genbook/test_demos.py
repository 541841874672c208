"""The live demos in Chromium, compared with PyTorch on the same inputs."""

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from helpers import checkpoints
from helpers.algorithms import language_model as decoding
from helpers.algorithms import latent_diffusion as algorithms
from helpers.genbook.demos.networks import record_calls
from helpers.models import distillation, language_model, latent_diffusion, vae
from helpers.neural.alphabets import encode

pytestmark = pytest.mark.browser
PROMPT = "a green coat on a yellow background"
READ_PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"


def load_shipped(model_class, name):
    return checkpoints.load(model_class, checkpoints.shipped(name))


def wait_until_idle(page):
    page.locator(".book-demo[aria-busy=false]").wait_for()


def set_controls(page, **values):
    for name, value in values.items():
        page.locator(f".book-demo [name={name}]").fill(str(value))
    wait_until_idle(page)


def read_canvas(canvas):
    """Pixels (3, side, side), from 0 to 1."""
    rgba = np.array(canvas.evaluate(READ_PIXELS)).reshape(-1, 4) / 255
    side = round(len(rgba) ** 0.5)
    return rgba[:, :3].T.reshape(3, side, side)


def assert_shows(page, expected):
    actual = read_canvas(page.locator(".demo-image"))
    assert np.abs(actual - expected.clamp(0, 1).numpy()).max() < 1 / 255


@pytest.fixture
def start_demo(open_page, page):
    def start(name, width=1280):
        paths = []
        page.on("request", lambda request: paths.append(request.url))
        open_page(f"{name}.html", width)
        assert not [path for path in paths if path.endswith((".wasm", ".onnx", ".mjs"))]
        page.locator(".demo-start").press("Enter")
        wait_until_idle(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    yield start
    assert page.problems == []


def test_text_to_image_matches_pytorch(start_demo, page):
    start_demo("notebooks/11-stable-diffusion")
    set_controls(page, prompt=PROMPT, guidance=5, steps=7, seed=42)
    pipe = load_shipped(latent_diffusion.Miniature, "text-to-image").pipeline()
    noise = torch.randn(1, 4, 8, 8, generator=torch.Generator().manual_seed(42))
    layers = [layer for name, layer in pipe.unet.named_modules() if name.endswith("attn2")]
    with record_calls(layers) as calls:
        assert_shows(page, latent_diffusion.generate(pipe, PROMPT, 5, 7, "DDIM", noise)[0])

    maps = [
        algorithms.cross_attention(layer, H, options["encoder_hidden_states"])[1][1]
        for layer, (H,), options in calls
        if H.shape[1] == 64
    ]
    expected = torch.cat(maps).mean(dim=0)[:, 3].view(8, 8).detach().numpy()
    coat_map = page.locator(".demo-maps li", has_text="coat").locator("canvas")
    assert np.abs(read_canvas(coat_map) - expected / expected.max()).max() < 1 / 255

    page.locator("[name=model]").select_option("quick-text-to-image")
    wait_until_idle(page)
    student = load_shipped(distillation.PromptedStudent, "quick-text-to-image")
    assert_shows(page, student.generate(PROMPT, noise)[0])


@pytest.mark.filterwarnings("ignore:These words", "ignore:1 prompt")
def test_text_to_image_tokenizes_any_prompt_as_pytorch_does(start_demo, page):
    start_demo("book/preface", width=390)
    pipe = load_shipped(latent_diffusion.Miniature, "text-to-image").pipeline()
    noise = torch.randn(1, 4, 8, 8, generator=torch.Generator().manual_seed(0))
    for prompt, warning in [
        ("A RED Horse,  on a highway", "captions: horse, highway."),
        ("<b>鲸</b> café", "captions: <, b, >, 鲸, </, café."),
        (20 * "red ", "first 14 tokens"),
        ("", ""),
    ]:
        set_controls(page, prompt=prompt, steps=2)
        assert warning in page.locator(".demo-warning").inner_text()
        assert_shows(page, latent_diffusion.generate(pipe, prompt, 3, 2, "DDIM", noise)[0])
        expect(page.locator(".book-demo b")).to_have_count(0)


@torch.no_grad()
def test_language_model_matches_pytorch(start_demo, page):
    start_demo("notebooks/07-language-models", width=390)
    model = load_shipped(language_model.Transformer, "language-model")
    text = (
        "<i>Call me Ishmael.</i> Some years ago, never mind how long precisely, I saw the "
    )
    layer = model.blocks[2].attention
    with record_calls([layer]) as calls:
        logits = model(encode(text, model.alphabet)[None])[0, -1]
    for temperature, top_p in [(1, 1), (0.7, 0.5), (0, 1)]:
        set_controls(
            page, text=f"鲸{text}", temperature=temperature, topP=top_p, block=2, head=1
        )
        expected = decoding.compute_token_probabilities(logits, temperature, top_p=top_p)
        bars = page.locator(".demo-bars button").evaluate_all(
            "bars => bars.map(b => [b.value, +b.style.getPropertyValue('--fraction')])"
        )
        assert bars[0][0] == model.alphabet[expected.argmax()]
        for character, p in bars:
            assert p == pytest.approx(
                expected[model.alphabet.index(character)].item(), abs=1e-4
            )

    ((_, (h, rotations, allowed, _), _),) = calls
    weights = decoding.attention_weights(*layer.project(h, rotations)[:2], allowed)
    actual = page.locator(".demo-attention span").evaluate_all(
        "all => all.map(s => +s.title)"
    )
    np.testing.assert_allclose(actual, weights[0, 1, -1], atol=1e-3)
    expect(page.locator(".demo-warning")).to_contain_text("鲸")
    page.get_by_text("Sample a character").tap()
    expect(page.locator(".demo-attention")).to_have_text(text + bars[0][0])


def test_latent_space_follows_mouse_touch_and_keyboard(start_demo, page):
    start_demo("notebooks/08-variational-autoencoders")
    model = load_shipped(vae.VAE, "vae")
    dimensions = [int(page.locator(f"[name={a}Axis]").input_value()) for a in "xy"]

    def assert_decodes(x, y):
        wait_until_idle(page)
        z = torch.zeros(1, model.latents)
        z[0, dimensions] = torch.tensor([x, y])
        assert_shows(page, 1 - model.decode(z)[0])

    plane = page.locator(".demo-plane")
    side = plane.evaluate("plane => plane.clientWidth")
    plane.drag_to(plane, target_position={"x": 0.75 * side, "y": 0.25 * side})
    assert_decodes(1.5, 1.5)
    plane.tap(position={"x": 0.25 * side, "y": 0.5 * side})
    assert_decodes(-1.5, 0)
    page.get_by_label("Vertical value").press("ArrowRight")
    assert_decodes(-1.5, 0.05)


def test_demo_from_disk_shows_a_figure_and_the_reason(front_page, page):
    page.goto((front_page.parent / "book/preface.html").as_uri())
    expect(page.locator(".demo-status")).to_contain_text("genbook serve")
    expect(page.locator(".demo-start")).to_be_hidden()
    assert page.locator(".demo-poster").evaluate("image => image.naturalWidth") > 0
    assert page.problems == []


def test_failed_download_is_reported_and_can_be_retried(open_page, page):
    open_page("notebooks/08-variational-autoencoders.html")
    page.context.route("**/*.onnx", lambda route: route.fulfill(status=503), times=1)
    page.locator(".demo-start").click()
    expect(page.locator(".demo-status")).to_contain_text("503", timeout=60_000)
    page.locator(".demo-start").click()
    wait_until_idle(page)
    expect(page.locator(".demo-image")).to_be_visible()


def test_exported_graphs_contain_no_local_path(front_page):
    graphs = list(front_page.parent.glob("_static/demos/*/*.onnx"))
    assert graphs and not [path for path in graphs if b"site-packages" in path.read_bytes()]
