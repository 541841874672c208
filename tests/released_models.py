"""How the stored checkpoints and runs are used, both by their generator and by the tests.

stored/README.md describes the files. Everything here also runs on revision 86aeb23.
"""

import importlib
import lzma
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from helpers import checkpoints
from helpers.models import diffusion, gan, language_model, latent_diffusion

CHECKPOINT_DIRECTORY = Path(__file__).parent / "stored/checkpoints"
RUN_DIRECTORY = Path(__file__).parent / "stored/runs"
CLASS_MODULES = {
    "Transformer": "helpers.models.language_model",
    "VAE": "helpers.models.vae",
    "Generator": "helpers.models.gan",
    "UNet": "helpers.models.diffusion",
    "Miniature": "helpers.models.latent_diffusion",
    "Student": "helpers.models.distillation",
    "PromptedStudent": "helpers.models.distillation",
    "PixelTransformer": "helpers.models.pixels",
    "Judge": "helpers.judge",
    "SmoothGenerator": "helpers.models.cifar_gan",
    "TutorialGenerator": "helpers.models.cifar_gan",
}
PROMPTS = ["a red bag", "a blue boot"]

TOTAL_STEPS, COMPLETED_STEPS = 4, 3
RUN_ARGUMENTS = {
    "language-model": "language-model --batch 4",
    "vae": "vae",
    "gan": "gan --batch 8",
    "diffusion": "diffusion --batch 4",
    "text-to-image": "text-to-image --batch 4",
    "quick-diffusion": "quick-diffusion --batch 2",
    "quick-text-to-image": "quick-text-to-image --batch 2",
    "pixels": "pixels --batch 2",
    "judge": "judge",
    "bits-judge": "bits-judge",
    "cifar-judge": "cifar-judge",
    "cifar-gan": "cifar-gan",
    "cifar-tutorial": "cifar-tutorial",
    "own-language-model": "language-model --data diary.txt --batch 4",
    "own-vae": "vae --data photos --size 8",
    "own-gan": "gan --data photos --size 8",
    "own-diffusion": "diffusion --data photos --size 8",
    "own-text-to-image": "text-to-image --data photos --size 8 --batch 4",
}


def load_model(path):
    class_name = checkpoints.read(path).record["class"]
    module = importlib.import_module(CLASS_MODULES[class_name])
    return checkpoints.load(getattr(module, class_name), path)


def decompress_file(source_path, output_path):
    output_path.write_bytes(lzma.decompress(source_path.read_bytes()))
    return output_path


@torch.no_grad()
def compute_outputs(model, inputs):
    """Map a label to each output of `model`."""
    torch.manual_seed(0)
    match type(model).__name__:
        case "Transformer":
            text = language_model.write(model, "abc", 12, temperature=0)
            code_points = torch.tensor(list(map(ord, text)))
            return {"logits": model(inputs["tokens"]), "text": code_points}
        case "VAE":
            mu, log_sigma = model.encode(inputs["bits"])
            return {"mu": mu, "log_sigma": log_sigma, "images": model.decode(inputs["z"])}
        case "Generator" | "SmoothGenerator" | "TutorialGenerator":
            return {"images": gan.generate(model, inputs["z"])}
        case "UNet":
            v = model(inputs["x_t"], inputs["t"])
            return {"v": v, "images": diffusion.sample(model, 2, steps=3)}
        case "Miniature":
            pipe = model.pipeline()
            images = latent_diffusion.generate(
                pipe, PROMPTS, steps=3, noise=inputs["noise"]
            )
            return {"images": images, "z": latent_diffusion.encode(pipe.vae, inputs["x"])}
        case "Student":
            return {"images": model.sample(2)}
        case "PromptedStudent":
            return {"images": model.generate(PROMPTS, inputs["noise"])}
        case "PixelTransformer":
            return {"log_likelihood": model.log_likelihood(inputs["bits"])}
        case "Judge":
            return {"logits": model(inputs["x"]), "features": model.features(inputs["x"])}
    raise ValueError(f"compute_outputs has no case for {type(model).__name__}.")


def get_train_arguments(run_name, output_path):
    options = ["--steps", str(TOTAL_STEPS), "--seed", "5", "--out", str(output_path)]
    return ["train", *RUN_ARGUMENTS[run_name].split(), *options]


def write_training_data(directory):
    """Write the runs' data: diary.txt, photos/, and noise as CIFAR-10 in cifar10/."""
    random_state = np.random.RandomState(0)
    words = random_state.choice(["whale ", "sea ", "ship.\n", "café ", "鲸 "], 200)
    (directory / "diary.txt").write_bytes("".join(words).encode())
    (directory / "photos").mkdir()
    rows = ["file_name,text"]
    for index in range(24):
        pixels = random_state.randint(256, size=(12, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(directory / f"photos/{index}.png")
        rows.append(f"{index}.png,{PROMPTS[index % 2]}")
    (directory / "photos/metadata.csv").write_text("\n".join(rows))
    x = random_state.randint(256, size=(160, 32, 32, 3), dtype=np.uint8)
    y = np.arange(len(x)) % 10
    (directory / "cifar10").mkdir()
    subset_path = directory / "cifar10/cifar10_12k_jpeg.npz"
    np.savez(subset_path, x_train=x, y_train=y, x_test=x, y_test=y)


def sample_weights(model):
    """A row for each tensor, with 12 evenly spaced elements. Tensor names play no part."""
    # This generator is evaluated in training mode, so its buffers follow that noise.
    is_tutorial = type(model).__name__ == "TutorialGenerator"
    state = model.parameters() if is_tutorial else model.state_dict().values()
    tensors = (tensor.detach().flatten().float() for tensor in state)
    return torch.stack([t[torch.arange(12) * (len(t) - 1) // 11] for t in tensors]).numpy()
