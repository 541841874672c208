"""Write checkpoints/ and runs/ with the released code. README.md gives the command."""

import contextlib
import importlib
import lzma
import math
import os
import sys
import tempfile
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import released_models as released
import torch

import helpers
from helpers import checkpoints, training
from helpers.genbook.cli import main
from helpers.genbook.train import RECIPES
from helpers.models import latent_diffusion

# A prime period, so that no two rows of a matrix are in phase.
PATTERN = torch.tensor(np.random.RandomState(0).randn(509) * 16).round().float() / 16
WORDS = latent_diffusion.words_in(released.PROMPTS)
MINIATURE_CONFIG = {
    "words": sorted(set(WORDS)),
    "merges": latent_diffusion.learn_merges(WORDS),
    "side": 16,
    "length": 8,
}
UNET_CONFIG = {"shape": [3, 6, 10], "widths": [16, 24, 32]}
CONFIGS = {
    "Transformer": {"alphabet": "\n abcé鲸", "width": 16, "layers": 2, "heads": 2}
    | {"context": 6},
    "VAE": {"latents": 3, "width": 8, "shape": [1, 4, 5]},
    "Generator": {"shape": [1, 14, 12], "latents": 3, "width": 4},
    "UNet": UNET_CONFIG,
    "Miniature": MINIATURE_CONFIG,
    "Student": {"leaps": 3, **UNET_CONFIG},
    "PromptedStudent": {"leaps": 2, "guidance": 3.0, **MINIATURE_CONFIG},
    "PixelTransformer": {"width": 16, "layers": 2},
    "Judge": {"channels": 3, "width": 4, "classes": 5},
    "SmoothGenerator": {"shape": [3, 16, 16], "latents": 3, "width": 4},
    "TutorialGenerator": {"latents": 3},
}


def make_inputs(class_name):
    torch.manual_seed(1)
    z, noise, x = torch.randn(2, 3), torch.randn(2, 4, 4, 4), torch.rand(2, 3, 16, 16)
    return {
        "Transformer": {"tokens": torch.randint(7, (2, 10))},
        "VAE": {"bits": torch.rand(2, 20).round(), "z": z},
        "UNet": {"x_t": torch.randn(2, 3, 6, 10), "t": torch.tensor([7, 900])},
        "Miniature": {"noise": noise, "x": x},
        "Student": {},
        "PromptedStudent": {"noise": noise},
        "PixelTransformer": {"bits": torch.rand(2, 1, 28, 28).round()},
        "Judge": {"x": x},
    }.get(class_name, {"z": z})


def round_to_power_of_two(value):
    return 2.0 ** round(math.log2(value))


def make_periodic(name, tensor, seed_bytes):
    """Non-zero values on a scale that suits `tensor`, which xz can compress."""
    if not tensor.is_floating_point() or name.endswith("/step"):
        return tensor
    indices = (zlib.crc32(seed_bytes) + torch.arange(tensor.numel())) % len(PATTERN)
    pattern = PATTERN[indices].view(tensor.shape)
    if name.endswith("/exp_avg"):
        return pattern * round_to_power_of_two(tensor.square().mean().sqrt() + 1e-4)
    if name.endswith("/exp_avg_sq"):
        return (1 + pattern.abs()) * round_to_power_of_two(tensor.mean() + 1e-8)
    if tensor.ndim > 1:
        return pattern * round_to_power_of_two(tensor[0].numel() ** -0.5 / 1.5)
    is_scale = name.endswith(("weight", "running_var", "spread"))
    return pattern / 8 + is_scale


def compress_file(source_path, output_path):
    output_path.write_bytes(lzma.compress(source_path.read_bytes(), preset=9))


def write_checkpoint(class_name):
    module = importlib.import_module(released.CLASS_MODULES[class_name])
    model, path = getattr(module, class_name)(**CONFIGS[class_name]), Path(class_name)
    state = model.state_dict()
    model.load_state_dict({k: make_periodic(k, t, k.encode()) for k, t in state.items()})
    checkpoints.save(model, path, note="periodic weights")
    compress_file(path, released.CHECKPOINT_DIRECTORY / f"{class_name}.safetensors.xz")
    inputs = make_inputs(class_name)
    outputs = released.compute_outputs(released.load_model(path), inputs)
    arrays = {f"input.{label}": tensor.numpy() for label, tensor in inputs.items()}
    arrays |= {f"output.{label}": tensor.numpy() for label, tensor in outputs.items()}
    np.savez_compressed(released.CHECKPOINT_DIRECTORY / f"{class_name}.npz", **arrays)


def interrupt_training(arguments):
    """Run `genbook train` with a save after every step, and Ctrl-C before the last."""
    recipe = RECIPES[arguments[1]]
    trainer_class = getattr(importlib.import_module(recipe.module), recipe.training)
    original_step = trainer_class.step

    def step(self, progress):
        if progress == released.COMPLETED_STEPS / released.TOTAL_STEPS:
            raise KeyboardInterrupt
        return original_step(self, progress)

    with (
        mock.patch.object(trainer_class, "step", step),
        mock.patch.object(training, "SECONDS_BETWEEN_SAVES", -1),
    ):
        assert main(arguments) == 130


def write_run(run_name):
    output_path, unfinished_path = Path(run_name), Path(f"{run_name}.unfinished")
    arguments = released.get_train_arguments(run_name, output_path)
    interrupt_training(arguments)
    tensors, record = checkpoints.read(unfinished_path)
    # The phase depends on the contents, so a tensor saved under two names stays equal.
    tensors = {k: make_periodic(k, t, t.numpy().tobytes()) for k, t in tensors.items()}
    checkpoints.write(unfinished_path, tensors, record)
    compress_file(unfinished_path, released.RUN_DIRECTORY / f"{run_name}.unfinished.xz")
    assert main(arguments) == 0
    weights = released.sample_weights(released.load_model(output_path))
    np.savez_compressed(released.RUN_DIRECTORY / f"{run_name}.npz", weights=weights)


if __name__ == "__main__":
    release_directory = Path(sys.argv[1]).resolve()
    assert Path(helpers.__file__).parent == release_directory / "helpers", helpers.__file__
    released.CHECKPOINT_DIRECTORY.mkdir(exist_ok=True)
    released.RUN_DIRECTORY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        os.environ.update(GENBOOK_DATA=temporary, GENBOOK_DEVICE="cpu")
        released.write_training_data(Path(temporary))
        for class_name in CONFIGS:
            write_checkpoint(class_name)
        for run_name in released.RUN_ARGUMENTS:
            write_run(run_name)
