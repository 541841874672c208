"""`genbook sample`: sample text or images from a checkpoint."""

import argparse
import contextlib
import gc
import importlib
import itertools
import math
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from helpers.genbook.project import BookError, report_errors
from helpers.genbook.recipes import RECIPES, get_default_output
from helpers.genbook.shell import format_command
from helpers.numerics.arrays import Array, make_grid

MAX_SAMPLE_COUNT, MAX_TEXT_LENGTH, MIN_TILE_SIZE = 4096, 1_000_000, 96
SAMPLER_OPTIONS = {name for recipe in RECIPES.values() for name in recipe.sample_options}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a checkpoint file, or a shipped model's name")
    add("-n", "--count", type=int, help="default: 16 images, or 1 text")
    add("--seed", type=int, help="default: a new one each time")
    add("--out", type=Path, help="default: a new samples.png, or standard output for text")
    add("--force", action="store_true", help="replace the file that --out names")
    group = parser.add_argument_group("sampler options", argument_default=argparse.SUPPRESS)
    add = group.add_argument
    add("--prompt", help="the caption of the images, or the start of the text")
    add("--guidance", type=float, help="for text-to-image; default: 3")
    add("--steps", type=int, help="for the diffusion models; default: 20")
    add("--length", type=int, help="characters of text; default: 400")
    add("--temperature", type=float, help="for text; default: 1")


def sample(options: argparse.Namespace) -> None:
    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    _check_options(options, seed)

    with _suspend_garbage_collection():
        import torch  # it takes seconds to load

        from helpers import checkpoints
        from helpers.neural import devices

    is_shipped = options.model in RECIPES and not Path(options.model).is_file()
    path = checkpoints.shipped(options.model) if is_shipped else options.model
    with report_errors():
        network = checkpoints.read(path).record.get("class", "an unfinished training run")
        recipe = next((r for r in RECIPES.values() if r.network == network), None)
        if recipe is None or recipe.sample is None:
            raise BookError(f"{options.model} contains {network}, which cannot be sampled.")
        arguments = {k: v for k, v in vars(options).items() if k in SAMPLER_OPTIONS}
        for name in sorted(arguments.keys() - set(recipe.sample_options)):
            raise BookError(f"{options.model} is a {network}, which takes no --{name}.")
        is_text = recipe.data_kind == "text"
        if options.out and not is_text and options.out.suffix.lower() != ".png":
            raise BookError(f"--out must end in .png; got {options.out}.")
        if is_shipped:
            _report_shipped_checkpoint(options.model, Path(path))
        with _suspend_garbage_collection():
            module = importlib.import_module(recipe.module)
            device = devices.select_device()
            model = checkpoints.load(getattr(module, network), path, device)
        torch.manual_seed(seed)
        count = options.count or (1 if is_text else 16)
        samples = recipe.sample(module, model, count, **arguments)
        if is_text and not options.out:
            print(*samples, sep="\n\n")
            return
        output = options.out or _create_unused_file()
        output.parent.mkdir(parents=True, exist_ok=True)
        if is_text:
            output.write_text("\n\n".join(samples) + "\n", encoding="utf-8")
        else:
            _save_grid(samples.numpy(), output)
    source = f"the book's {options.model}" if is_shipped else path
    print(f"Wrote {output}, from {source} with --seed {seed}")


@contextlib.contextmanager
def _suspend_garbage_collection() -> Iterator[None]:
    """Imports create long-lived objects, which every full collection would scan again."""
    was_enabled, module_count = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > module_count:
            gc.freeze()  # later collections, including the one at exit, skip them
        if was_enabled:
            gc.enable()


def _report_shipped_checkpoint(name: str, path: Path) -> None:
    """On standard error, so that standard output contains only the generated text."""
    print(f"Using the book's checkpoint, {path}", file=sys.stderr)
    if (local := get_default_output(name)).is_file() and not local.samefile(path):
        command = format_command("genbook", "sample", local)
        print(f"For the one that you trained, run: {command}", file=sys.stderr)


def _check_options(options: argparse.Namespace, seed: int) -> None:
    if options.count is not None and not 1 <= options.count <= MAX_SAMPLE_COUNT:
        raise BookError(f"--count must be from 1 to {MAX_SAMPLE_COUNT:,}.")
    if getattr(options, "length", 0) * (options.count or 1) > MAX_TEXT_LENGTH:
        raise BookError(f"--length times --count may be at most {MAX_TEXT_LENGTH:,}.")
    if not 0 <= seed < 2**63:
        raise BookError(f"--seed must be from 0 to 2**63 - 1; got {seed}.")
    if options.out and options.out.exists() and not options.force:
        raise BookError(
            f"{options.out} exists. Choose another --out, or replace it with --force."
        )


def _create_unused_file() -> Path:
    """Creation is exclusive, so that concurrent commands get different files."""
    path, numbers = Path("samples.png"), itertools.count(2)
    while True:
        try:
            path.touch(exist_ok=False)
            return path
        except FileExistsError:
            path = Path(f"samples-{next(numbers)}.png")


def _save_grid(images: Array, path: Path) -> None:
    """Small images are enlarged by repeating their pixels."""
    grid = make_grid(images, math.ceil(len(images) ** 0.5), gap=1, background=1)
    pixels = np.broadcast_to((255 * grid).round().astype(np.uint8), (*grid.shape[:2], 3))
    zoom = math.ceil(MIN_TILE_SIZE / images.shape[3])
    Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)).save(path)
