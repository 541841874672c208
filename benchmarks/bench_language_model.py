"""The shipped language model beside transformers. docs/performance.md gives the method."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers

from benchmarks.timing import (
    describe_machine,
    print_heading,
    print_row,
    seconds,
    time_side_by_side,
)
from helpers import checkpoints
from helpers.models import language_model as lm
from helpers.neural.alphabets import decode, encode

PROMPT = "The whale "
JOBS = [(1, 40), (1, 200), (1, 600), (4, 200), (16, 200), (64, 100)]  # texts, characters


def make_peer(model: Any) -> Any:
    """A GPT-NeoX with the weights of `model`, and a KV cache that slides over `context`."""
    width, heads, d = model.config["width"], model.config["heads"], model.d
    config = transformers.GPTNeoXConfig(
        vocab_size=len(model.alphabet),
        hidden_size=width,
        num_hidden_layers=len(model.blocks),
        num_attention_heads=heads,
        intermediate_size=4 * width,
        use_parallel_residual=False,
        rope_parameters={
            "rope_type": "default",
            "rope_theta": 1000 ** (d / (d - 2)),  # the frequencies of (7.8)
            "partial_rotary_factor": 1.0,
        },
        eos_token_id=None,
    )
    config.sliding_window = model.context
    peer: Any = transformers.GPTNeoXForCausalLM(config).eval()
    # GPT-NeoX orders the rows by head, and rotates entries j and j + d / 2 together.
    q, k, v = torch.arange(3 * width).view(3, heads, d)
    order = torch.arange(d).view(-1, 2).T.flatten()
    rows = torch.stack([q[:, order], k[:, order], v], dim=1).flatten()
    for block, layer in zip(model.blocks, peer.gpt_neox.layers, strict=True):
        qkv = {name: t[rows] for name, t in block.attention.qkv.state_dict().items()}
        layer.attention.query_key_value.load_state_dict(qkv)
        layer.input_layernorm, layer.attention.dense = block.norm, block.attention.out
        layer.post_attention_layernorm = block.mlp[0]
        layer.mlp.dense_h_to_4h, layer.mlp.dense_4h_to_h = block.mlp[1], block.mlp[3]
    peer.set_input_embeddings(model.embedding)
    peer.gpt_neox.final_layer_norm = model.norm
    peer.set_output_embeddings(model.logits)
    return peer


def write_with_peer(peer: Any, alphabet: str, count: int, length: int) -> list[str]:
    """The job of `write_texts`, in one batch. `top_k=0` samples without truncation."""
    x = encode("\n" + PROMPT, alphabet)[None]
    rows = peer.generate(
        x, max_new_tokens=length, num_return_sequences=count, do_sample=True, top_k=0
    )
    return [decode(row[1:], alphabet) for row in rows]


def time_with_threads(job: Callable[[], object], thread_count: int) -> float:
    default_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        return seconds(job)
    finally:
        torch.set_num_threads(default_count)


def choose_thread_count(job: Callable[[], object]) -> int:
    """The faster of one thread and all of them, by the best of three runs of `job`."""
    counts = sorted({1, torch.get_num_threads()})
    return min((time_with_threads(job, n), n) for _ in range(3) for n in counts)[1]


def main() -> None:
    transformers.logging.set_verbosity_error()
    model = checkpoints.load(lm.Transformer, checkpoints.shipped("language-model"))
    write_peer = partial(write_with_peer, make_peer(model), model.alphabet)
    torch.manual_seed(0)
    expected = lm.write_texts(model, 2, PROMPT, 2 * model.context)
    torch.manual_seed(0)
    if (actual := write_peer(2, 2 * model.context)) != expected:
        raise RuntimeError(f"With one seed, the peer wrote {actual}; expected {expected}.")

    print(describe_machine("torch", "transformers"))
    print_heading(
        "Texts × characters", "Ours (ms)", "transformers (ms)", "Its threads", "Ratio"
    )
    thread_counts = {
        count: choose_thread_count(partial(write_peer, count, 40)) for count in dict(JOBS)
    }
    for count, length in JOBS:
        job = partial(lm.write_texts, model, count, PROMPT, length)
        peer_job = partial(write_peer, count, length)
        timing, peer_timing = time_side_by_side(
            {
                "ours": partial(seconds, job),
                "peer": partial(time_with_threads, peer_job, thread_counts[count]),
            }
        ).values()
        ratio = f"{peer_timing.median / timing.median:.1f}"
        print_row(f"{count} × {length}", timing, peer_timing, thread_counts[count], ratio)


if __name__ == "__main__":
    main()
