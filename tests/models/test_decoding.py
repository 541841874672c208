"""The library's decoder against the page's Transformer and sampling loop."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch

from helpers import checkpoints
from helpers.algorithms import language_model as algorithms
from helpers.algorithms import pixels as pixel_algorithms
from helpers.genbook.cli import main
from helpers.models import decoding, pixels
from helpers.models import language_model as lm
from helpers.neural.alphabets import decode, encode

ALPHABET = "\n abcde"


def make_model(context=5):
    torch.manual_seed(0)
    return lm.Transformer(ALPHABET, width=16, layers=2, heads=2, context=context).double()


def call_with_seed(function, *arguments, **options):
    torch.manual_seed(1)
    return function(*arguments, **options)


def get_cpu_settings():
    return torch.get_num_threads(), torch.backends.mkldnn.enabled


@pytest.mark.parametrize("context", [1, 2, 5, 100])
@pytest.mark.parametrize("chunk_size", [1, 3, 70])
def test_decoder_logits_match_single_pass(context, chunk_size):
    model, cache = make_model(context), {}
    x = torch.randint(len(ALPHABET), (3, decoding.ROTATION_TABLE_SIZE + 9))
    with decoding.open_decoder(model, len(x)) as decoder:
        logits = [decoder(chunk, cache) for chunk in x.split(chunk_size, dim=1)]
    assert decoder is not model
    torch.testing.assert_close(torch.cat(logits, dim=1), model(x).detach())


@pytest.mark.parametrize("prompt_length", [1, 2, 20])
@pytest.mark.parametrize("is_shared", [False, True])
def test_generate_matches_page_with_same_seed(prompt_length, is_shared):
    model = make_model()
    prompt = torch.randint(len(ALPHABET), (1 if is_shared else 6, prompt_length))
    arguments = model, prompt.expand(6, -1), 80
    expected = call_with_seed(algorithms.generate, *arguments)
    assert torch.equal(call_with_seed(lm.generate, *arguments), expected)


def test_write_matches_page_with_same_seed():
    model, settings = make_model(), {"temperature": 0.7, "top_k": 5, "top_p": 0.9}
    to_probabilities = partial(algorithms.compute_token_probabilities, **settings)
    x = encode("\nab", ALPHABET)[None]
    tokens = call_with_seed(algorithms.generate, model, x, 30, to_probabilities)
    expected = "ab" + decode(tokens[0], ALPHABET)
    assert call_with_seed(lm.write, model, "ab", 30, **settings) == expected


def test_write_texts_returns_distinct_texts_across_batches(monkeypatch):
    monkeypatch.setattr(lm, "SAMPLING_BATCH_SIZE", 3)
    texts = lm.write_texts(make_model(), 7, "ab", 30)
    assert len(set(texts)) == len(texts) == 7
    assert {(text[:2], len(text)) for text in texts} == {("ab", 32)}


def test_sample_command_writes_texts_in_one_batch(capsys):
    assert main(["sample", "language-model", "-n3", "--length=20", "--seed=1"]) == 0
    model = checkpoints.load(lm.Transformer, checkpoints.shipped("language-model"))
    expected = call_with_seed(lm.write_texts, model, 3, length=20)
    assert capsys.readouterr().out == "\n\n".join(expected) + "\n"


def test_pixel_samples_match_page_with_same_seed():
    model = pixels.PixelTransformer(width=8, layers=1).double()
    expected = call_with_seed(pixel_algorithms.PixelTransformer.sample, model, 2)
    actual = call_with_seed(model.sample, 2)
    assert torch.equal(actual, expected)
    assert not actual.is_inference()


class ShiftedBlock(algorithms.Block):
    def forward(self, *arguments):
        return super().forward(*arguments).roll(1, dims=-1)


def add_hook(model):
    model.blocks[0].mlp[1].register_forward_hook(lambda layer, x, y: 50 * y)


def replace_block(model):
    model.blocks[0] = ShiftedBlock(16, 2).double()


def replace_activation(model):
    model.blocks[0].mlp[2] = torch.nn.Softplus(beta=0.1)


def replace_embed(model):
    model.embed = lambda x, t: (-model.embedding(x), None)


@pytest.mark.parametrize(
    "customize", [add_hook, replace_block, replace_activation, replace_embed]
)
def test_generate_respects_customized_model(customize):
    model, prompt = make_model(), torch.zeros(20, 3, dtype=torch.long)
    original = call_with_seed(lm.generate, model, prompt, 10)
    customize(model)
    expected = call_with_seed(algorithms.generate, model, prompt, 10)
    assert not torch.equal(expected, original)
    assert torch.equal(call_with_seed(lm.generate, model, prompt, 10), expected)


def test_model_trains_on_its_samples_after_generate():
    model = make_model()
    attribute_names, state = set(vars(model)), copy.deepcopy(model.state_dict())
    tokens = lm.generate(model, torch.zeros(2, 1, dtype=torch.long), 6)
    assert set(vars(model)) == attribute_names
    torch.testing.assert_close(model.state_dict(), state)
    algorithms.log_probabilities(model, tokens).sum().backward()
    assert all(p.grad.any() for p in model.parameters() if p.ndim > 1)


def test_cpu_settings_are_restored_after_error_and_concurrent_calls(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    model = make_model()
    with decoding.open_decoder(model, 1):
        assert get_cpu_settings() == (1, False)
    with pytest.raises(ValueError, match="top_k"):
        lm.write(model, top_k=0)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(lm.write, model, ""), [5, 20, 10, 30]))
    assert get_cpu_settings() == (2, True)
