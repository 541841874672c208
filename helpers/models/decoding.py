"""Run chapter 7's Transformer a token at a time, with less overhead per token.

The arithmetic is the page's. This module changes how its layers are called, and how its
keys and values are stored.
"""

import contextlib
import copy
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from helpers.algorithms.language_model import (
    Block,
    SelfAttention,
    Transformer,
    rotary_embedding,
)
from helpers.neural import inference
from helpers.neural.devices import get_device

SPARE_POSITION_COUNT = 64  # the number of appends between reallocations of a KVBuffer
ROTATION_TABLE_SIZE = 256


class KVBuffer:
    """One layer's keys and values, appended in place. `torch.cat` would copy them all."""

    def __init__(self, max_past_count: int) -> None:
        self.max_past_count = max_past_count
        self.keys = self.values = torch.empty(0, 0, 0, 0)  # (B, heads, capacity, d)
        self.length = 0

    def append(self, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Up to `max_past_count` earlier keys and values, then k and v (B, heads, T, d).

        Earlier ones with a batch size of 1 are a prefix that all B rows share.
        """
        B, heads, T, d = k.shape
        past_count = min(self.length, self.max_past_count)
        batch_size, _, capacity, _ = self.keys.shape
        if self.length + T > capacity or batch_size != B:
            keys, values = k.new_empty(
                2, B, heads, past_count + T + SPARE_POSITION_COUNT, d
            )
            if past_count:
                past = slice(self.length - past_count, self.length)
                keys[:, :, :past_count] = self.keys[:, :, past]
                values[:, :, :past_count] = self.values[:, :, past]
            self.keys, self.values, self.length = keys, values, past_count
        self.keys.narrow(2, self.length, T).copy_(k)
        self.values.narrow(2, self.length, T).copy_(v)
        self.length += T
        window = 2, self.length - past_count - T, past_count + T
        return self.keys.narrow(*window), self.values.narrow(*window)


class BufferedAttention:
    """Runs the methods of a `SelfAttention`, with a `KVBuffer` as its entry in `cache`."""

    def __init__(self, attention: SelfAttention, context: int) -> None:
        self.heads, self.context = attention.heads, context
        self.qkv = inference.bind_layer(attention.qkv)
        self.out = inference.bind_layer(attention.out)

    def __call__(
        self: Any, h: Tensor, rotations: Tensor | None, allowed: Tensor, cache: dict
    ) -> Tensor:
        if self not in cache:
            cache[self] = KVBuffer(self.context - 1)
        self.buffer = cache[self]
        # `project` returns the earlier keys and values too, so `forward` gets no cache.
        return SelfAttention.forward(self, h, rotations, allowed, {})

    def project(self: Any, h: Tensor, rotations: Tensor | None) -> tuple[Tensor, ...]:
        q, k, v = SelfAttention.project(self, h, rotations)
        return q, *self.buffer.append(k, v)


def has_standard_blocks(model: nn.Module) -> bool:
    """Whether `model` is a Transformer with the page's blocks and mask, and no hooks."""
    return (
        isinstance(model, Transformer)
        and type(model).mask is Transformer.mask
        and all(
            type(b) is Block and type(b.attention) is SelfAttention for b in model.blocks
        )
        and not any(map(inference.has_hooks, model.modules()))
    )


@contextlib.contextmanager
def open_decoder(model: Any, batch_size: int) -> Iterator[Any]:
    """In inference mode, yield a faster equivalent of `model` that shares its weights.

    A model without standard blocks is yielded itself, with gradients disabled.
    """
    if not has_standard_blocks(model):
        with torch.no_grad():
            yield model
        return
    decoder = copy.copy(model)
    vars(decoder)["blocks"] = [_bind_block(block, model.context) for block in model.blocks]
    # The page's first key is `context` positions back, so it is always masked. Omit it.
    decoder.mask = lambda t, s: model.mask(t, s[1 - model.context - len(t) :])
    if type(model).embed is Transformer.embed:
        decoder.embed = _tabulate_rotations(model)
    parameter_count = sum(p.numel() for p in model.parameters())
    with torch.inference_mode(), contextlib.ExitStack() as stack:
        if get_device(model).type == "cpu":
            stack.enter_context(
                inference.optimize_small_operations(batch_size * parameter_count)
            )
        yield decoder


def _bind_block(block: Block, context: int) -> partial[Tensor]:
    layers: Any = SimpleNamespace(
        norm=inference.bind_layer(block.norm),
        attention=BufferedAttention(block.attention, context),
        mlp=inference.bind_layer(block.mlp),
    )
    return partial(Block.forward, layers)


def _tabulate_rotations(model: Transformer) -> Callable:
    """`model.embed`, with the rotations of single tokens looked up in a table."""

    @lru_cache(1)
    def make_table(start: int) -> Tensor:
        t = torch.arange(start, start + ROTATION_TABLE_SIZE)
        return rotary_embedding(t, model.d).to(get_device(model))

    def embed(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor | None]:
        if len(t) > 1:
            return model.embed(x, t)
        position = int(t)
        row = position % ROTATION_TABLE_SIZE
        return model.embedding(x), make_table(position - row)[row : row + 1]

    return embed
