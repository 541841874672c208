"""The registry of the networks that `genbook train` and `genbook sample` know."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from helpers.neural.selection import Criterion


class Recipe(NamedTuple):
    module: str  # imported on use, because PyTorch takes seconds to load
    steps: int
    network: str  # the class of the checkpoint
    sample: Callable[..., Any] | None = None  # (module, model, count, **options)
    sample_options: tuple[str, ...] = ()
    trainer: str = "Training"
    data_kind: str | None = None  # what --data may name: text, images or captioned
    criterion: Criterion | None = None  # the held-out score that selects the weights


def sample_texts(module: Any, model: Any, count: int, **options: Any) -> list[str]:
    return module.write_texts(model, count, **{"length": 400} | options)


def sample_images(module: Any, model: Any, count: int, **options: Any) -> Any:
    if hasattr(model, "sample"):
        return model.sample(count)
    return module.sample(model, count, **options)


def sample_prompted(module: Any, model: Any, count: int, **options: Any) -> Any:
    prompts = count * [options.pop("prompt", "")]
    if hasattr(model, "generate"):
        return model.generate(prompts)
    return module.generate(model.pipeline(), prompts, **options)


def sample_cifar(module: Any, model: Any, count: int) -> Any:
    from helpers.models import gan

    return gan.sample(model, count)


RECIPES = {
    "language-model": Recipe(
        "helpers.models.language_model",
        8000,
        "Transformer",
        sample_texts,
        ("prompt", "length", "temperature"),
        data_kind="text",
        criterion=Criterion("held-out bits"),
    ),
    "vae": Recipe(
        "helpers.models.vae",
        20_000,
        "VAE",
        sample_images,
        data_kind="images",
        criterion=Criterion("held-out bound", maximize=True),
    ),
    "judge": Recipe("helpers.judge", 3000, "Judge"),
    "gan": Recipe(
        "helpers.models.gan", 12_000, "Generator", sample_images, data_kind="images"
    ),
    "diffusion": Recipe(
        "helpers.models.diffusion",
        40_000,
        "UNet",
        sample_images,
        ("steps",),
        data_kind="images",
        criterion=Criterion("held-out loss"),
    ),
    "text-to-image": Recipe(
        "helpers.models.latent_diffusion",
        20_000,
        "Miniature",
        sample_prompted,
        ("prompt", "steps", "guidance"),
        data_kind="captioned",
        criterion=Criterion("U-Net loss", min_progress=0.35),
    ),
    "quick-diffusion": Recipe("helpers.models.distillation", 400, "Student", sample_images),
    "quick-text-to-image": Recipe(
        "helpers.models.distillation",
        200,
        "PromptedStudent",
        sample_prompted,
        ("prompt",),
        trainer="PromptedTraining",
    ),
    "pixels": Recipe(
        "helpers.models.pixels",
        6000,
        "PixelTransformer",
        sample_images,
        criterion=Criterion("held-out nats"),
    ),
    "bits-judge": Recipe("helpers.models.pixels", 3000, "Judge", trainer="JudgeTraining"),
    "cifar-judge": Recipe("helpers.cifar", 3000, "Judge", trainer="JudgeTraining"),
    "cifar-tutorial": Recipe(
        "helpers.models.cifar_gan",
        15_630,
        "TutorialGenerator",
        sample_cifar,
        trainer="TutorialTraining",
    ),
    "cifar-gan": Recipe("helpers.models.cifar_gan", 5000, "SmoothGenerator", sample_cifar),
}


def get_default_output(name: str) -> Path:
    return Path("checkpoints", f"{name}.safetensors")
