"""The n-gram against a brute-force definition, and cached against uncached inference."""

import itertools
from functools import partial

import pytest
import torch
import transformers

from helpers import checkpoints, data
from helpers.algorithms.language_model import log_probabilities
from helpers.models import language_model as lm
from helpers.neural.alphabets import build_alphabet, decode, encode

TEXT = "abracadabra cadabra abra barbara"
ALPHABET = " abcdrz"


def compute_kneser_ney(context, v, is_highest_order):
    """p(v | context), with counts from substring searches in TEXT."""
    if is_highest_order:
        pattern = [context + u for u in ALPHABET]
        n = [sum(TEXT.startswith(p, i) for i in range(len(TEXT))) for p in pattern]
    else:
        n = [sum(w + context + u in TEXT for w in ALPHABET) for u in ALPHABET]
    shorter = compute_kneser_ney(context[1:], v, False) if context else 1 / len(ALPHABET)
    if not any(n):
        return shorter
    discounted_mass = 0.9 * sum(count > 0 for count in n)
    return (max(n[ALPHABET.index(v)] - 0.9, 0) + discounted_mass * shorter) / sum(n)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_ngram_matches_brute_force_kneser_ney(n):
    model = lm.NGram(encode(TEXT, ALPHABET), len(ALPHABET), n)
    text = "abrazabra cabra dd"
    actual = log_probabilities(model, encode(text, ALPHABET)[None])[0].exp()
    expected = [
        compute_kneser_ney(text[max(0, t - n + 1) : t], text[t], t >= n - 1)
        for t in range(1, len(text))
    ]
    assert actual.tolist() == pytest.approx(expected)


def make_model(kind):
    torch.manual_seed(0)
    if kind == "ngram":
        return lm.NGram(encode(TEXT, ALPHABET), len(ALPHABET), 4)
    return lm.Transformer(ALPHABET, width=16, layers=2, heads=2, context=5).double()


@pytest.mark.parametrize("kind", ["ngram", "transformer"])
@pytest.mark.parametrize("chunk_size", [1, 3, 5, 11])
def test_chunked_forward_matches_single_pass(kind, chunk_size):
    model, x, cache = make_model(kind), encode(2 * TEXT, ALPHABET).view(4, -1), {}
    logits = torch.cat([model(chunk, cache) for chunk in x.split(chunk_size, dim=1)], dim=1)
    torch.testing.assert_close(logits, model(x))
    assert lm.bits_per_token(model, x[0], chunk_size) == pytest.approx(
        lm.bits_per_token(model, x[0])
    )


@pytest.mark.parametrize("kind", ["ngram", "transformer"])
def test_generate_samples_from_joint_distribution(kind):
    model, prompt = make_model(kind), encode("ab", ALPHABET)
    endings = torch.tensor(list(itertools.product(range(7), repeat=2)))
    texts = torch.cat([prompt.expand(49, 2), endings], dim=1)
    p = log_probabilities(model, texts).detach()[:, 1:].sum(dim=1).exp()
    samples = lm.generate(model, prompt.expand(20_000, 2), 2)
    frequencies = (7 * samples[:, 0] + samples[:, 1]).bincount(minlength=49) / 20_000
    assert p.sum().item() == pytest.approx(1)
    assert ((frequencies - p).abs() < 4 * (p / 20_000).sqrt() + 1e-4).all()


@pytest.mark.parametrize(
    "settings", [(0.5, 50, 1.0), (1.0, 7, 1.0), (1.0, 99, 0.6), (2.0, 20, 0.3)]
)
def test_reshaped_matches_transformers_warpers(settings):
    logits = torch.randn(30, 50, generator=torch.Generator().manual_seed(0))
    kinds = "Temperature", "TopK", "TopP"
    expected = logits
    for kind, setting in zip(kinds, settings, strict=True):
        expected = getattr(transformers, f"{kind}LogitsWarper")(setting)(None, expected)
    torch.testing.assert_close(lm.reshaped(logits, *settings), expected.softmax(dim=-1))


@pytest.mark.parametrize(
    "settings", [{"temperature": 0}, {"temperature": 1e-60}, {"top_k": 1}, {"top_p": 1e-9}]
)
def test_reshaped_is_greedy_at_extreme_settings(settings):
    assert lm.reshaped(torch.tensor([1.0, 90, -4]), **settings).tolist() == [0, 1, 0]


def test_checkpoint_outperforms_ngram_on_test_set():
    model = checkpoints.load(lm.Transformer, checkpoints.shipped("language-model"))
    train, test = (encode(data.moby_dick(s), model.alphabet) for s in ("train", "test"))
    ngram = lm.NGram(train, len(model.alphabet), 7)
    assert lm.bits_per_token(model, test) < lm.bits_per_token(ngram, test)


def test_training_learns_non_ascii_text():
    torch.manual_seed(0)
    training = lm.Training(
        text="我喜欢学习🐋\n" * 100, width=16, layers=1, heads=2, context=8, rate=0.02
    )
    for step in range(100):
        training.step(step / 100)
    assert lm.write(training.model, "我", 8, temperature=0) == "我喜欢学习🐋\n我喜"
    assert decode(encode("", "ab"), "ab") == ""


def test_bigram_probabilities_sum_to_one():
    model = lm.NGram(encode(TEXT, ALPHABET), len(ALPHABET), 2)
    texts = torch.tensor(list(itertools.product([0], *[range(7)] * 3)))
    p = log_probabilities(model, texts).sum(dim=1).exp()
    assert p.sum().item() == pytest.approx(1)


def test_generate_reads_long_prompt_in_chunks(monkeypatch):
    model = make_model("transformer")
    prompt = encode(TEXT, ALPHABET).expand(50, -1)
    torch.manual_seed(0)
    expected = lm.generate(model, prompt, 5)
    monkeypatch.setattr(lm, "PREFILL_CHUNK_SIZE", 3)
    torch.manual_seed(0)
    assert torch.equal(lm.generate(model, prompt, 5), expected)


MODEL = lm.Transformer(build_alphabet(""), width=8, layers=1, heads=1)
TOKENS = torch.tensor([0, 1, 2, 1])


@pytest.mark.parametrize(
    "call, message",
    [
        (partial(lm.write, MODEL, "café"), "contains 'é'"),
        (partial(lm.write, MODEL, top_p=0), "top_p"),
        (partial(lm.write, MODEL, top_k=0), "top_k"),
        (partial(lm.write, MODEL, temperature=-1), "temperature"),
        (partial(lm.write, MODEL, length=0), "length"),
        (partial(lm.write_texts, MODEL, 0), "count"),
        (partial(lm.Training, text="too short"), "too few"),
        (partial(lm.Training, text=""), "too few"),
        (partial(lm.Training, text="twelve marks", context=4), "too few"),
        (partial(lm.Training, batch=0), "batch"),
        (partial(lm.Training, rate=-1), "rate"),
        (partial(lm.Training, model=MODEL, width=16), "its own sizes"),
        (partial(lm.generate, MODEL, TOKENS, 3), "shape"),
        (partial(lm.bits_per_token, MODEL, TOKENS.view(2, 2)), "shape"),
        (partial(lm.bits_per_token, MODEL, TOKENS, -1), "chunk_size"),
        (partial(lm.NGram, TOKENS, 3, 5), "n=5; got 4"),
        (partial(lm.NGram, TOKENS, 3, 2, 0), "discount"),
        (partial(lm.NGram, TOKENS, 2, 2), "0 to 1; got 2"),
        (partial(lm.NGram(TOKENS, 3, 3), torch.tensor([[0, 4]])), "0 to 2; got 4"),
        (partial(lm.Transformer, "ab", width=30), "multiple"),
        (partial(MODEL, torch.zeros(1, 100_000, dtype=torch.long)), "the limit is"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
