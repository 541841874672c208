"""A small classifier, in whose features the book measures the quality of samples."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers import checkpoints, pictures
from helpers.neural.devices import get_device, select_device
from helpers.neural.optimization import set_learning_rate
from helpers.neural.trainer import Trainer

__all__ = ["Judge", "Training", "fashion_judge"]

MAX_SHIFT = 2  # pixels in each direction, in training


class Judge(nn.Module):
    """A convolutional classifier, used as a feature extractor.

    Parameters
    ----------
    channels : int
    width : int
        The channels of the first layer. There are 4 × width features.
    classes : int
    """

    def __init__(self, channels: int = 1, width: int = 16, classes: int = 10) -> None:
        super().__init__()
        self.config = {"channels": channels, "width": width, "classes": classes}
        layers: list[nn.Module] = []
        for multiple, stride in [(1, 1), (2, 2), (2, 1), (4, 2), (4, 2)]:
            convolution = nn.Conv2d(channels, multiple * width, 3, stride, 1, bias=False)
            channels = multiple * width
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        # The last layer gives each feature of real images mean 0 and variance 1.
        self.body = nn.Sequential(*layers, nn.BatchNorm1d(channels, affine=False))
        self.logits = nn.Linear(channels, classes)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.logits(self.body(images))

    @torch.no_grad()
    def features(self, images: Tensor) -> Tensor:
        images = pictures.validate_images(images)
        if images.shape[1] != self.config["channels"]:
            shape = f"(N, {self.config['channels']}, height, width)"
            raise ValueError(
                f"images must have the shape {shape}; got {tuple(images.shape)}."
            )
        batches = (batch.to(get_device(self)) for batch in images.split(128))
        was_training = self.training
        try:  # in training mode, batch normalisation would mix the images' features
            self.eval()
            return torch.cat([self.body(batch).cpu() for batch in batches])
        finally:
            self.train(was_training)

    @torch.no_grad()
    def labels(self, images: Tensor) -> Tensor:
        return self.logits(self.features(images).to(get_device(self))).argmax(dim=1).cpu()

    def compare(self, real: Tensor, fake: Tensor) -> dict[str, float]:
        """Every measure of `fake` against `real`, both (N, channels, height, width)."""
        from helpers import measures  # it imports SciPy, which sampling does not need

        if real.shape[1:] != fake.shape[1:]:
            shapes = f"{tuple(real.shape)} and {tuple(fake.shape)}"
            raise ValueError(f"real and fake must have one image shape; got {shapes}.")
        return measures.compute_all(self.features(real), self.features(fake))


@functools.cache
def fashion_judge() -> Judge:
    """The shipped feature extractor for Fashion-MNIST."""
    return checkpoints.load(Judge, checkpoints.shipped("judge"), select_device())


class Training(Trainer):
    """Trains a `Judge` on `load("train")`, which returns images and labels.

    Labels alone make the logits insensitive to shifts, but not the features. So the loss
    also penalises the difference between the features of two augmentations of an image.
    """

    consistency_weight = 1.0

    def __init__(
        self,
        device: torch.device | str = "cpu",
        load: Callable[..., tuple[Tensor, Tensor]] = pictures.clothes,
        width: int = 16,
    ) -> None:
        self.examples, self.held_out = load("train"), load("test")
        self.model = Judge(self.examples[0].shape[1], width).to(device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), weight_decay=0.1)

    def augment(self, images: Tensor) -> Tensor:
        """Shift each image on its own, so that the features depend less on position."""
        N, _, height, width = images.shape
        padded = F.pad(images, [MAX_SHIFT] * 4)
        crops = padded.unfold(2, height, 1).unfold(3, width, 1)  # every shift of each image
        top, left = torch.randint(2 * MAX_SHIFT + 1, (2, N))
        return crops[torch.arange(N), :, top, left]

    def step(self, progress: float) -> float:
        batch = pictures.sample_batch(64, *self.examples)
        images, labels = (tensor.to(get_device(self.model)) for tensor in batch)
        features = self.model.train().body(self.augment(images))
        loss = F.cross_entropy(self.model.logits(features), labels)
        if self.consistency_weight:
            other_features = self.model.body(self.augment(images))
            loss = loss + self.consistency_weight * F.mse_loss(features, other_features)
        self.optimizer.zero_grad()
        loss.backward()
        set_learning_rate(self.optimizer, 5e-3, progress)
        self.optimizer.step()
        return loss.item()

    def evaluate(self) -> dict[str, float]:
        images, labels = self.held_out
        is_correct = self.model.eval().labels(images) == labels
        return {"held-out accuracy": is_correct.float().mean().item()}
