"""What each demo runs in the browser, composed from the chapters' own functions."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from helpers import checkpoints, data, pictures
from helpers.algorithms import diffusion, language_model
from helpers.algorithms import latent_diffusion as algorithms
from helpers.algorithms.vae import gaussian_kl
from helpers.models import distillation, latent_diffusion, vae
from helpers.models.language_model import Transformer

SEED_COUNT, MAX_STEPS = 100, 40
MAX_CHARACTERS = 128
TEMPERATURES = [index / 10 for index in range(21)]
PLOTTED_IMAGE_COUNT = 600
ACTIVE_KL_THRESHOLD = 0.1  # as in section 8.7


class Graph(nn.Module):
    """A function from named tensors to named tensors, with the module that it calls."""

    def __init__(
        self, model: nn.Module, function: Callable[..., dict[str, Tensor]], **inputs: Tensor
    ) -> None:
        super().__init__()
        self.model = model
        self.function = function
        self.example_inputs = inputs

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(*inputs).values())


class Demo(NamedTuple):
    graphs: dict[str, Graph]
    constants: dict[str, Any]  # passed to the demo's script as JSON


@contextmanager
def record_calls(layers: Sequence[nn.Module]) -> Iterator[list[tuple[Any, tuple, dict]]]:
    """Collect the layer, the arguments and the keyword arguments of each call."""
    calls: list[tuple[Any, tuple, dict]] = []
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(
                layer.register_forward_pre_hook(
                    lambda *call: calls.append(call), with_kwargs=True
                )
            )
        yield calls


def make_text_to_image() -> Demo:
    path = checkpoints.shipped("text-to-image")
    model = checkpoints.load(latent_diffusion.Miniature, path)
    return _make_sampler_demo(model, range(1, MAX_STEPS + 1), is_guided=True)


def make_quick_text_to_image() -> Demo:
    path = checkpoints.shipped("quick-text-to-image")
    student = checkpoints.load(distillation.PromptedStudent, path)
    return _make_sampler_demo(student.miniature, [student.leaps], is_guided=False)


def _make_sampler_demo(
    model: latent_diffusion.Miniature, step_counts: Sequence[int], is_guided: bool
) -> Demo:
    pipe = model.pipeline()
    alpha_bar = model.alpha_bar.float()
    empty_tokens = algorithms.tokenize_prompts(pipe.tokenizer, "")
    side = pipe.unet.config.sample_size
    # Each seed gives the noise that it gives in PyTorch.
    generators = (torch.Generator().manual_seed(seed) for seed in range(SEED_COUNT))
    noise = torch.stack([torch.randn(4, side, side, generator=g) for g in generators])
    layers = [layer for name, layer in pipe.unet.named_modules() if name.endswith("attn2")]

    def start(tokens: Tensor, seed: Tensor) -> dict[str, Tensor]:
        tokens = torch.cat([empty_tokens, tokens]) if is_guided else tokens
        return {"c": pipe.text_encoder(tokens).last_hidden_state, "z_T": noise[seed]}

    def step(
        z_t: Tensor, c: Tensor, t: Tensor, s: Tensor, guidance: Any = None
    ) -> dict[str, Tensor]:
        network = algorithms.bind_context(pipe.unet, c)
        with record_calls(layers) as calls:
            v = network(torch.cat([z_t] * len(c)), torch.cat([t] * len(c)))
        if is_guided:
            v = algorithms.apply_guidance(v[:1], v[1:], guidance)
        z_0_hat = diffusion.predict_x_0("v", v, z_t, alpha_bar[t])
        scales: Any = alpha_bar[t], alpha_bar[s]
        maps = [
            algorithms.cross_attention(layer, H[-1:], c[-1:])[1]
            for layer, (H,), _ in calls
            if H.shape[1] == side * side
        ]
        return {
            "z_s": diffusion.ddim_step(z_t, z_0_hat, *scales),
            "attention": torch.cat(maps).mean(dim=(0, 1)).T,  # (tokens, positions)
        }

    def decode(z: Tensor) -> dict[str, Tensor]:
        return {"image": algorithms.decode_latents(pipe.vae, z)}

    with torch.no_grad():
        c, z = start(empty_tokens, torch.tensor([0])).values()
    step_inputs = {"z_t": z, "c": c, "t": torch.tensor([500]), "s": torch.tensor([400])}
    if is_guided:
        step_inputs["guidance"] = torch.tensor([3.0])
    graphs = {
        "start": Graph(model, start, tokens=empty_tokens.clone(), seed=torch.tensor([0])),
        "step": Graph(model, step, **step_inputs),
        "decode": Graph(model, decode, z=z),
    }
    T = len(alpha_bar) - 1
    constants = {
        "tokenizer": json.loads(pipe.tokenizer.backend_tokenizer.to_str()),
        "knownWords": model.config["words"],
        "length": model.config["length"],
        "padToken": pipe.tokenizer.pad_token_id,
        "timesteps": {count: diffusion.make_timesteps(T, count) for count in step_counts},
    }
    return Demo(graphs, constants)


def make_language_model() -> Demo:
    model = checkpoints.load(Transformer, checkpoints.shipped("language-model"))
    layers: list[Any] = [block.attention for block in model.blocks]

    # ONNX has no complex exponential, so the rotations are computed before the export.
    rotations = language_model.rotary_embedding(torch.arange(MAX_CHARACTERS), model.d)
    pairs = torch.view_as_real(rotations)
    vars(model)["embed"] = lambda x, t: (model.embedding(x), torch.view_as_complex(pairs))

    def read(tokens: Tensor, position: Tensor) -> dict[str, Tensor]:
        """The mask is causal, so the padding after `position` has no effect."""
        with record_calls(layers) as calls:
            logits = model(tokens)
        maps = []
        for layer, (h, rotations, allowed, _), _ in calls:
            q, k, _ = layer.project(h, rotations)
            maps.append(language_model.attention_weights(q, k, allowed))
        return {
            "logits": logits[0, position],
            "attention": torch.cat(maps)[:, :, position],  # (blocks, heads, 1, tokens)
        }

    def reshape(logits: Tensor, temperature_index: Tensor, top_p: Any) -> dict[str, Tensor]:
        # `apply_temperature` branches on its argument, so it is exported for each value.
        tempered = [language_model.apply_temperature(logits, tau) for tau in TEMPERATURES]
        selected = torch.cat(tempered)[temperature_index]
        truncated = language_model.apply_top_p(selected, top_p)
        return {"probabilities": language_model.softmax(truncated)}

    tokens = torch.zeros(1, MAX_CHARACTERS, dtype=torch.int64)
    graphs = {
        "read": Graph(model, read, tokens=tokens, position=torch.tensor([0])),
        "reshape": Graph(
            model,
            reshape,
            logits=torch.zeros(1, len(model.alphabet)),
            temperature_index=torch.tensor([1]),
            top_p=torch.tensor([0.9]),
        ),
    }
    constants = {
        "alphabet": list(model.alphabet),
        "length": MAX_CHARACTERS,
        "temperatures": TEMPERATURES,
    }
    return Demo(graphs, constants)


@torch.no_grad()
def make_latent_space() -> Demo:
    model = checkpoints.load(vae.VAE, checkpoints.shipped("vae"))
    images, labels = (tensor[:PLOTTED_IMAGE_COUNT] for tensor in pictures.clothes("test"))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        mu, log_sigma = model.encode(vae.as_bits(images))
    kl, order = gaussian_kl(mu, log_sigma).mean(dim=0).sort(descending=True)
    graph = Graph(model, lambda z: {"image": model.decode(z)}, z=mu[:1])
    constants = {
        "activeDimensions": order[kl > ACTIVE_KL_THRESHOLD].tolist(),
        "means": mu.double().round(decimals=2).tolist(),
        "labels": labels.tolist(),
        "classes": list(data.FASHION_MNIST_CLASSES),
    }
    return Demo({"decode": graph}, constants)


# The keys are the names of the shipped checkpoints.
DEMO_FACTORIES = {
    "text-to-image": make_text_to_image,
    "quick-text-to-image": make_quick_text_to_image,
    "language-model": make_language_model,
    "vae": make_latent_space,
}
