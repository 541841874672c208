"""Images as the networks take them: (N, channels, height, width), in [0, 1]."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn


def clothes(split: Literal["train", "test"]) -> tuple[Tensor, Tensor]:
    """Fashion-MNIST images (N, 1, 28, 28), and their labels (N,)."""
    from helpers import data  # it imports pandas, which sampling does not need

    images, labels = data.fashion_mnist(split)
    return torch.from_numpy(images)[:, None] / 255, torch.from_numpy(labels).long()


def sample_batch(size: int, *tensors: Tensor) -> list[Tensor]:
    """The same random rows of each tensor."""
    rows = torch.randint(len(tensors[0]), (size,))
    return [tensor[rows] for tensor in tensors]


class EpochSampler(nn.Module):
    """Batches of indices, reshuffled each epoch. It is a module so that runs save it."""

    def __init__(self, rows: int, batch: int) -> None:
        super().__init__()
        self.batch = batch
        self.order: Tensor = nn.Buffer(torch.arange(rows))
        self.used: Tensor = nn.Buffer(torch.tensor(rows))

    def next_rows(self) -> Tensor:
        if self.used >= len(self.order):
            self.order, self.used = torch.randperm(len(self.order)), torch.tensor(0)
        rows = self.order[self.used : self.used + self.batch]
        self.used += self.batch
        return rows


def check_unit_range(pixels: Tensor) -> None:
    if pixels.numel() == 0:
        raise ValueError(f"There are no pixels in the shape {tuple(pixels.shape)}.")
    low, high = pixels.detach().aminmax()
    if 0 <= low <= high <= 1:
        return
    rule = "Pixels must lie between 0 and 1"
    if not pixels.isfinite().all():
        index = (~pixels.isfinite()).nonzero()[0].tolist()
        raise ValueError(f"{rule}; got NaN or inf at index {index}.")
    raise ValueError(
        f"{rule}; got values from {low.item():.8g} to {high.item():.8g}. "
        "Divide bytes by 255, or turn values from −1 to 1 into (x + 1) / 2."
    )


def to_tensor(values: Any) -> Tensor:
    """A tensor as it is, or a copy of an array, which may be read-only or reversed."""
    return values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def validate_images(images: Any, min_count: int = 1) -> Tensor:
    """A tensor or an array, as a float32 tensor (N, channels, height, width) in [0, 1]."""
    images = to_tensor(images)
    expected = "images must have the shape (N, channels, height, width)"
    if images.ndim != 4 or len(images) < min_count:
        raise ValueError(f"{expected}, with N ≥ {min_count}; got {tuple(images.shape)}.")
    if images.shape[1] > 4 and images.shape[3] <= 4:
        raise ValueError(
            f"{expected}; got {tuple(images.shape)}, whose channels are last. Pass "
            "array.transpose(0, 3, 1, 2) or tensor.permute(0, 3, 1, 2)."
        )
    check_unit_range(images)
    return images.float()
