"""Reduce PyTorch's overhead per operation, which dominates a small network's inference."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MIN_PARALLEL_MULTIPLICATIONS = 2**20
MIN_ONEDNN_MULTIPLICATIONS = 2**25

_settings_lock = threading.RLock()


def has_hooks(module: nn.Module) -> bool:
    """Whether `module` has forward hooks, or a method that was replaced on the instance."""
    is_patched = any(callable(getattr(type(module), name, None)) for name in vars(module))
    return bool(is_patched or module._forward_hooks or module._forward_pre_hooks)


def bind_layer(layer: nn.Module) -> Callable[[Tensor], Tensor]:
    """`layer` as a function, without `nn.Module`'s dispatch, lookups and hooks.

    The function shares the parameters. A layer of any other type is returned unchanged.
    """
    if type(layer) is nn.Linear:
        return partial(F.linear, weight=layer.weight, bias=layer.bias)
    if type(layer) is nn.LayerNorm:
        arguments = layer.normalized_shape, layer.weight, layer.bias, layer.eps
        return lambda x: torch.layer_norm(x, *arguments)
    if type(layer) is nn.GELU:
        return partial(F.gelu, approximate=layer.approximate)
    if type(layer) is nn.Sequential:
        return partial(_apply_layers, [bind_layer(child) for child in layer])
    return layer


def _apply_layers(layers: Sequence[Callable], x: Tensor) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


@contextlib.contextmanager
def optimize_small_operations(multiplication_count: int) -> Iterator[None]:
    """Choose the CPU settings for forward passes of `multiplication_count` multiplications.

    oneDNN's set-up and the synchronisation of threads cost more than they save in small
    operations. Both settings are global, so a lock keeps concurrent callers from restoring
    each other's values.
    """
    if multiplication_count >= MIN_ONEDNN_MULTIPLICATIONS:
        yield
        return
    mkldnn: Any = torch.backends.mkldnn
    with _settings_lock, contextlib.ExitStack() as stack:
        stack.callback(setattr, mkldnn, "enabled", mkldnn.enabled)
        mkldnn.enabled = False
        if multiplication_count < MIN_PARALLEL_MULTIPLICATIONS:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
