"""Chapter 12's autoregressive model of binary images, and its feature extractor."""

import torch
from torch import Tensor

from helpers import judge, pictures
from helpers.algorithms import pixels as algorithms
from helpers.algorithms.pixels import binarize_images
from helpers.models.decoding import open_decoder
from helpers.neural.optimization import set_learning_rate
from helpers.neural.trainer import Trainer
from helpers.numerics import validation

__all__ = ["JudgeTraining", "PixelTransformer", "Training"]

SAMPLING_BATCH_SIZE = 50


class PixelTransformer(algorithms.PixelTransformer):
    """A Transformer over the 2 × 2 patches of binary images (N, 1, 28, 28).

    Parameters
    ----------
    width, layers : int
        The embedding size, and the number of blocks.
    """

    def __init__(self, width: int = 64, layers: int = 4) -> None:
        validation.check_positive_integers(width=width, layers=layers)
        if width % 8:
            raise ValueError(f"width must be a multiple of 8; got {width}.")
        super().__init__(width, layers)
        self.config = {"width": width, "layers": layers}

    def sample(self, n: int) -> Tensor:
        validation.check_positive_integers(n=n)
        sizes = list(map(len, torch.arange(n).split(SAMPLING_BATCH_SIZE)))
        with open_decoder(self, sizes[0]) as decoder:
            batches = [algorithms.PixelTransformer.sample(decoder, size) for size in sizes]
        return torch.cat(batches)


class Training(Trainer):
    """Trains a `PixelTransformer` on Fashion-MNIST, binarised afresh in each step."""

    def __init__(self, device: torch.device | str = "cpu", *, batch: int = 16) -> None:
        images = pictures.clothes("train")[0].to(device)
        self.images, self.held_out = images[:-200], binarize_images(images[-200:])
        self.model, self.batch = PixelTransformer().to(device), batch
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), betas=(0.9, 0.98), fused=True
        )

    def step(self, progress: float) -> float:
        set_learning_rate(self.optimizer, 4e-3, progress)
        bits = binarize_images(*pictures.sample_batch(self.batch, self.images))
        return algorithms.train_step(self.model, self.optimizer, bits)

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        return {"held-out nats": -self.model.log_likelihood(self.held_out).mean().item()}


class JudgeTraining(judge.Training):
    """Trains section 8.7's classifier on binarised images, without shifts."""

    consistency_weight = 0.0

    def __init__(self, device: torch.device | str = "cpu") -> None:
        super().__init__(device)
        self.held_out = binarize_images(self.held_out[0]), self.held_out[1]

    def augment(self, images: Tensor) -> Tensor:
        return binarize_images(images)
