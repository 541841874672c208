"""Character-level language models: the n-gram, the Transformer, training and decoding."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from helpers.algorithms import language_model as algorithms
from helpers.models.decoding import open_decoder
from helpers.neural.alphabets import build_alphabet, decode, encode
from helpers.neural.devices import get_device
from helpers.neural.optimization import set_learning_rate
from helpers.neural.trainer import Trainer
from helpers.numerics import validation

__all__ = [
    "NGram",
    "Training",
    "Transformer",
    "bits_per_token",
    "generate",
    "reshaped",
    "write",
    "write_texts",
]

MEMOIZED_CONTEXT_COUNT = 2**14
PREFILL_CHUNK_SIZE = 512
SAMPLING_BATCH_SIZE = 128
MIN_TEMPERATURE = 1e-30  # a lower one could underflow to 0 in float32


class NGram(nn.Module):
    """An interpolated Kneser–Ney model, from tokens (B, T) to log-probabilities (B, T, V).

    Parameters
    ----------
    tokens : Tensor of shape (N,)
        The training text, as integers from 0 to `V` − 1.
    V, n : int
        The vocabulary size, and the order: a context has up to `n` − 1 tokens.
    discount : float
        δ of (7.5), in (0, 1].
    """

    def __init__(self, tokens: Tensor, V: int, n: int, discount: float = 0.9) -> None:
        super().__init__()
        validation.check_positive_integers(V=V, n=n)
        if len(tokens) < n:
            raise ValueError(f"tokens must have a length ≥ n={n}; got {len(tokens)}.")
        if not 0 < discount <= 1:
            raise ValueError(f"discount must be in (0, 1]; got {discount!r}.")
        self.V, self.n = V, n
        self._check_tokens(tokens)
        counts = algorithms.count_ngrams(tuple(tokens.tolist()), n)
        model: Any = algorithms.KneserNey(counts, V, discount)
        # Most positions share their short contexts, so memoize the recursive calls too.
        self.predict = model.predict = lru_cache(MEMOIZED_CONTEXT_COUNT)(model.predict)

    def _check_tokens(self, x: Tensor) -> None:
        if len(invalid := x[(x < 0) | (x >= self.V)]):
            raise ValueError(f"tokens must be from 0 to {self.V - 1}; got {invalid[0]}.")

    def forward(self, x: Tensor, cache: dict | None = None) -> Tensor:
        self._check_tokens(x)
        cache = {} if cache is None else cache
        history = torch.cat([cache.get("tokens", x[:, :0]), x], dim=1)
        cache["tokens"] = history[:, -self.n :]
        stops = range(history.shape[1] - x.shape[1] + 1, history.shape[1] + 1)
        p = [
            self.predict(tuple(row[max(0, stop - self.n + 1) : stop]))
            for row in history.tolist()
            for stop in stops
        ]
        return torch.from_numpy(np.log(p)).view(*x.shape, self.V)


class Transformer(algorithms.Transformer):
    """A decoder-only Transformer, from tokens (B, T) to next-token logits (B, T, V).

    Parameters
    ----------
    alphabet : str or sequence
        The V symbols, in the order of their token numbers.
    width, layers, heads : int
        The embedding size, which is a multiple of 2 × `heads`, and the numbers of blocks
        and of attention heads.
    context : int
        The number of positions that each block attends to.
    """

    alphabet: Any  # a str wherever text is encoded

    def __init__(
        self,
        alphabet: Sequence,
        width: int = 96,
        layers: int = 4,
        heads: int = 4,
        context: int = 64,
    ) -> None:
        sizes = {"width": width, "layers": layers, "heads": heads, "context": context}
        validation.check_positive_integers(**sizes)
        if width % (2 * heads):
            raise ValueError(
                f"width must be a multiple of 2 × heads; got width={width}, heads={heads}."
            )
        super().__init__(alphabet, **sizes)
        self.config: dict[str, Any] = {"alphabet": alphabet, **sizes}

    def forward(self, x: Tensor, cache: dict | None = None) -> Tensor:
        key_count = min((cache or {}).get("position", 0), self.context) + x.shape[1]
        validation.check_array_size("The attention weights", x.numel() * key_count)
        return super().forward(x, cache)


class Training(Trainer):
    """Train a `Transformer` on random windows of a text, with AdamW.

    Parameters
    ----------
    device : torch.device or str
    text : str, optional
        Its last twentieth is held out. The default is *Moby-Dick*.
    model : Transformer, optional
        A model to fine-tune in place.
    batch, rate : int, float
        The batch size and the peak learning rate.
    **sizes
        The arguments of a new `Transformer`.
    """

    def __init__(
        self,
        device: torch.device | str = "cpu",
        text: str | None = None,
        *,
        model: Transformer | None = None,
        batch: int = 32,
        rate: float = 6e-3,
        **sizes: int,
    ) -> None:
        validation.check_positive_integers(batch=batch)
        validation.check_positive(rate=rate)
        if model is not None and sizes:
            raise ValueError(f"model has its own sizes, so pass no others; got {sizes}.")
        if text is None:
            from helpers import data  # it imports pandas, which sampling does not need

            text, held_out = data.moby_dick("train"), data.moby_dick("validation")
        else:
            text, held_out = text[: -len(text) // 20], text[-len(text) // 20 :]
        if model is None:
            model = Transformer(build_alphabet(text + held_out), **sizes)
        if len(text) < 2 * model.context or len(held_out) < 2:
            raise ValueError(
                f"text has too few characters: {len(text)} to train on and {len(held_out)} "
                f"held out, where {2 * model.context} and 2 are required."
            )
        self.model = model.to(device)
        self.windows = encode(text, model.alphabet).unfold(0, model.context + 1, 1)
        self.held_out = encode(held_out[:20_000], model.alphabet)
        self.batch, self.rate = batch, rate
        matrices = [p for p in model.parameters() if p.ndim > 1]
        vectors = [p for p in model.parameters() if p.ndim == 1]
        groups: Any = [{"params": matrices, "weight_decay": 0.1}, {"params": vectors}]
        self.optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=0, fused=True
        )

    def sample_batch(self) -> Tensor:
        """Random windows, (batch, context + 1), on the model's device."""
        indices = torch.randint(len(self.windows), (self.batch,))
        return self.windows[indices].to(get_device(self.model))

    def step(self, progress: float) -> float:
        """Train on one batch, and return its loss in bits per character."""
        set_learning_rate(self.optimizer, self.rate, progress)
        return algorithms.train_step(self.model, self.optimizer, self.sample_batch())

    def evaluate(self) -> dict[str, float]:
        """Bits per character of the first 20,000 held-out characters."""
        return {"held-out bits": bits_per_token(self.model, self.held_out)}


def bits_per_token(model: nn.Module, tokens: Tensor, chunk_size: int = 128) -> float:
    """The cross-entropy (7.3) of `tokens`, (T,), read `chunk_size` tokens at a time."""
    validation.check_positive_integers(chunk_size=chunk_size)
    if tokens.ndim != 1 or len(tokens) < 2:
        raise ValueError(f"tokens must have shape (T,), T ≥ 2; got {tuple(tokens.shape)}.")
    return algorithms.bits_per_token(model, tokens, chunk_size)


def generate(
    model: nn.Module,
    prompt: Tensor,
    length: int,
    to_probabilities: Callable = algorithms.softmax,
) -> Tensor:
    """Sample (B, length) tokens after `prompt`, (B, T), from `to_probabilities(logits)`."""
    validation.check_positive_integers(length=length)
    if prompt.ndim != 2 or not prompt.numel():
        raise ValueError(
            f"prompt must have shape (B, T), with B, T ≥ 1; got {tuple(prompt.shape)}."
        )
    cache: dict = {}
    prefix, x = prompt.to(get_device(model)).tensor_split([-1], dim=1)
    with open_decoder(model, len(prompt)) as decoder:
        if decoder is not model and (prefix == prefix[:1]).all():
            prefix = prefix[:1]  # the decoder's cache shares one row among the batch
        # Chunks bound the size of the attention weights.
        for start in range(0, prefix.shape[1], PREFILL_CHUNK_SIZE):
            decoder(prefix[:, start : start + PREFILL_CHUNK_SIZE], cache)
        tokens = algorithms.generate(decoder, x, length, to_probabilities, cache)
    return tokens.clone()  # autograd rejects a tensor that was made in inference mode


def reshaped(
    logits: Tensor, temperature: float = 1.0, top_k: int | None = None, top_p: float = 1.0
) -> Tensor:
    """The next token's distribution, after temperature, then top-k, then top-p.

    Parameters
    ----------
    logits : Tensor of shape (..., V)
    temperature : float
        Divides the logits. 0 is greedy decoding.
    top_k : int, optional
        Keep only this many of the most probable tokens.
    top_p : float
        Keep the fewest tokens whose probabilities add up to at least this.

    Returns
    -------
    Tensor of shape (..., V)
    """
    validation.check_non_negative(temperature=temperature)
    if top_k is not None:
        validation.check_positive_integers(top_k=top_k)
    if not 0 < top_p <= 1:
        raise ValueError(f"top_p must be in (0, 1]; got {top_p!r}.")
    if temperature < MIN_TEMPERATURE:
        temperature = 0
    return algorithms.compute_token_probabilities(logits, temperature, top_k, top_p)


def write(model: Any, prompt: str = "", length: int = 200, **settings: Any) -> str:
    """Continue a text.

    Parameters
    ----------
    model : Transformer
    prompt : str
        Read as the start of a paragraph.
    length : int
        The number of characters to sample.
    **settings
        `temperature`, `top_k` and `top_p`, as in `reshaped`.

    Returns
    -------
    str
        The prompt and its continuation.
    """
    return write_texts(model, 1, prompt, length, **settings)[0]


def write_texts(
    model: Any, count: int, prompt: str = "", length: int = 200, **settings: Any
) -> list[str]:
    """Continue a text `count` times, independently. Batches make it faster than `write`.

    Parameters
    ----------
    model, prompt, length, **settings
        As for `write`.
    count : int
        The number of texts.

    Returns
    -------
    list of str
        Each is the prompt and one continuation.
    """
    validation.check_positive_integers(count=count)
    prompts = encode("\n" + prompt, model.alphabet).expand(count, -1)
    return [
        prompt + decode(continuation, model.alphabet)
        for batch in prompts.split(SAMPLING_BATCH_SIZE)
        for continuation in generate(model, batch, length, partial(reshaped, **settings))
    ]
