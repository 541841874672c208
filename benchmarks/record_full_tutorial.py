"""Run the CIFAR-10 tutorial's recipe for all its steps, and record the scores and samples.

    python -m benchmarks.record_full_tutorial DIRECTORY

A finished run in DIRECTORY is kept, and an unfinished one resumes.
"""

import functools
import sys
from pathlib import Path

import torch
from torch import nn

from helpers import checkpoints, cifar
from helpers.algorithms import cifar_gan as algorithms
from helpers.data import records
from helpers.genbook.recipes import RECIPES
from helpers.models import gan
from helpers.models.cifar_gan import TutorialGenerator, TutorialTraining
from helpers.neural import loop
from helpers.neural.devices import get_device

NAME, SEED = "cifar-tutorial", 0


class FusedTutorialTraining(TutorialTraining):
    """Fuses each upsampling with its convolution, and runs the generator once a step.

    The parameters, their names and their gradients are `TutorialTraining`'s. Only the
    generator's running statistics differ, and the recipe never reads them.
    """

    def __init__(self, device: torch.device | str = "cpu") -> None:
        super().__init__(device)
        layers = self.model.layers
        for index, layer in enumerate(list(layers)):
            if isinstance(layer, nn.Upsample):
                layers[index] = nn.Identity()
                layers[index + 1].__class__ = algorithms.UpsampleConv2d
            elif isinstance(layer, nn.Unflatten):
                layer.register_forward_hook(
                    lambda _, __, h: h.contiguous(memory_format=torch.channels_last)
                )

    def step(self, progress: float) -> float:
        real = self.images[self.epoch_sampler.next_rows()].to(get_device(self.model))
        z = torch.randn(len(real), self.model.latents, device=real.device)
        G = functools.cache(self.model.train())  # D's update does not change G(z)
        optimizers = self.optimizer_G, self.optimizer_D
        self.losses = algorithms.train_step(G, self.D, *optimizers, real, z)  # type: ignore[arg-type]
        return self.losses.J_G


def main(output_directory: Path) -> None:
    if not (path := output_directory / f"{NAME}-full-{SEED}.safetensors").exists():
        loop.train(FusedTutorialTraining, NAME, RECIPES[NAME].steps, SEED, path)
    torch.manual_seed(SEED)
    samples = gan.sample(checkpoints.load(TutorialGenerator, path).train(), 16)
    run = checkpoints.read(path).record
    records.save_record("full-tutorial", {"data": cifar.describe_source(), "run": run})
    records.save_samples("full-tutorial", {NAME: samples})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
