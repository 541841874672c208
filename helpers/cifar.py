"""CIFAR-10 for the case studies, and a feature extractor for it."""

import functools
import tarfile
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from helpers import checkpoints, downloads, judge
from helpers.neural.devices import select_device
from helpers.numerics import validation

__all__ = ["load", "scores"]

# These are the images of torchvision's CIFAR10, whose own edition is made of pickles.
URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
SHA256 = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
SUBSET = "cifar10_12k_jpeg.npz"
SAMPLE_COUNT = 1000


def find_source() -> Path:
    """The subset, if it is in the data directory, or else the whole set."""
    directory = downloads.get_data_directory() / "cifar10"
    if (directory / SUBSET).is_file():
        return directory / SUBSET
    return _fetch_archive(directory)


@functools.cache  # checking 170 MB takes a moment
def _fetch_archive(directory: Path) -> Path:
    downloads.fetch_file(URL, SHA256, path := directory / Path(URL).name)
    return path


def describe_source() -> str:
    return (
        "a JPEG-compressed subset of CIFAR-10"
        if find_source().name == SUBSET
        else "CIFAR-10"
    )


def load(split: Literal["train", "test"]) -> tuple[Tensor, Tensor]:
    """Images (N, 3, 32, 32) in [0, 1], and their labels (N,)."""
    validation.check_choice(["train", "test"], split=split)
    if (path := find_source()).name == SUBSET:
        with np.load(path) as subset:
            images, labels = subset[f"x_{split}"], subset[f"y_{split}"]
    else:
        images, labels = read_archive(split)
    pixels = torch.from_numpy(images).permute(0, 3, 1, 2)
    return pixels / 255, torch.from_numpy(labels).long()


def read_archive(split: str) -> tuple[np.ndarray, np.ndarray]:
    """The images (N, 32, 32, 3) and labels (N,) of the whole set, as bytes."""
    path = _fetch_archive(downloads.get_data_directory() / "cifar10")
    rows = _read_records(path, "data_batch" if split == "train" else "test_batch")
    return rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), rows[:, 0]


def _read_records(path: Path, prefix: str) -> np.ndarray:
    """Each is one byte for the label, and then the red, green and blue planes."""
    parts = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if Path(member.name).name.startswith(prefix) and (
                file := archive.extractfile(member)
            ):
                parts[member.name] = np.frombuffer(file.read(), np.uint8)
    return np.concatenate([parts[name] for name in sorted(parts)]).reshape(-1, 3073)


@functools.cache
def load_feature_extractor() -> judge.Judge:
    return checkpoints.load(
        judge.Judge, checkpoints.shipped("cifar-judge"), select_device()
    )


@functools.cache
def _compute_real_features(path: Path) -> Tensor:
    return load_feature_extractor().features(load("test")[0][:2000])


def scores(fake: Tensor) -> dict[str, float]:
    """The measures of `fake` (N, 3, 32, 32), against the first 2,000 test images."""
    from helpers import measures  # it imports SciPy, which sampling does not need

    features = (
        _compute_real_features(find_source()),
        load_feature_extractor().features(fake),
    )
    return measures.compute_all(*features)


class JudgeTraining(judge.Training):
    consistency_weight = 0.0

    def __init__(self, device: torch.device | str = "cpu") -> None:
        super().__init__(device, load, width=24)

    def augment(self, images: Tensor) -> Tensor:
        """Shift the batch and flip half of it, against overfitting."""
        top, left = torch.randint(7, (2,)).tolist()
        images = F.pad(images, [3] * 4, "reflect")[..., top : top + 32, left : left + 32]
        first, second = images.chunk(2)
        return torch.cat([first, second.flip(-1)])
