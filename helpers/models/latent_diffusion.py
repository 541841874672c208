"""Train and sample chapter 11's text-to-image model, with arguments and outputs checked."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from helpers import pictures
from helpers.algorithms import latent_diffusion as algorithms
from helpers.algorithms.diffusion import SAMPLERS
from helpers.captioned import Examples, validate_texts
from helpers.models import diffusion
from helpers.neural import hugging_face as hf
from helpers.neural.devices import select_device
from helpers.neural.full_size import MIRROR
from helpers.neural.optimization import set_learning_rate
from helpers.neural.trainer import Trainer
from helpers.numerics import validation

__all__ = [
    "Miniature",
    "Training",
    "decode",
    "edit",
    "encode",
    "generate",
    "load_pipeline",
    "validate_prompts",
]

Prompts = str | Sequence[str]

# The range of `progress` that each stage of training occupies.
STAGES = {"text": (0.0, 0.05), "autoencoder": (0.05, 0.35), "U-Net": (0.35, 1.0)}
MAX_BATCH_ELEMENTS = 25_600  # a hundred of the miniature's latents, or one of full size


class Miniature(algorithms.Miniature):
    """The text encoder, autoencoder and U-Net of section 11.5.

    Parameters
    ----------
    words : list of str
        The words of the training captions. Any other in a prompt causes a warning.
    merges : list of pairs of str
        The merges of byte-pair encoding.
    side, length : int
        The side of an image, and the number of tokens in a prompt.
    """

    def __init__(
        self, words: Sequence[str], merges: Sequence, side: int = 32, length: int = 16
    ) -> None:
        super().__init__(algorithms.make_tokenizer(merges, length, known_words=words), side)
        self.config = {"words": words, "merges": merges, "side": side, "length": length}

    def pipeline(self) -> hf.StableDiffusionPipeline:
        """Return a ``StableDiffusionPipeline`` that shares these networks."""
        self.vae.register_to_config(scaling_factor=1 / self.latent_std.item())
        scheduler = hf.DPMSolverMultistepScheduler(
            beta_schedule="squaredcos_cap_v2",
            prediction_type="v_prediction",
            timestep_spacing="trailing",
            steps_offset=1,  # unused with this spacing, but the pipeline requires it
        )
        parts = self.vae, self.text_encoder, self.tokenizer, self.unet, scheduler
        return hf.StableDiffusionPipeline(*parts, None, None, requires_safety_checker=False)


class Training(Trainer):
    """Train a `Miniature`, the attribute ``model``, in the three stages of section 11.5.

    Parameters
    ----------
    device, batch, rate
        As for `helpers.models.diffusion.Training`.
    examples : Captioned, optional
        Square images with a side divisible by 8; coloured Fashion-MNIST by default.
    vae : AutoencoderKL, optional
        A miniature's trained autoencoder, whose weights are the initialisation.
    """

    def __init__(
        self,
        device: torch.device | str = "cpu",
        examples: Examples | None = None,
        *,
        vae: hf.AutoencoderKL | None = None,
        batch: int = 32,
        rate: float = 2e-3,
    ) -> None:
        from helpers.data import painted  # sampling does not need its imports

        self.examples = examples or painted.ColouredFashionMNIST(device)
        self.batch, self.rate = batch, rate
        self.held_out = self.examples.draw(200, held_out=True)
        height, width = self.held_out[0].shape[2:]
        if height != width or width % 8:
            raise ValueError(
                "images must be square, with a side divisible by 8; "
                f"got {height=}, {width=}."
            )
        captions = self.examples.captions
        words = algorithms.split_words(captions)
        merges = algorithms.learn_merges(words)
        untruncated = algorithms.make_tokenizer(merges, 10**9)(captions).input_ids
        length = min(max(16, *map(len, untruncated)), 77)
        self.model = Miniature(sorted(set(words)), merges, width, length).to(device)
        if vae is not None:
            self.model.vae.load_state_dict(vae.state_dict())
        self.tokens = validate_prompts(self.model.tokenizer, captions).to(device)
        self.clip = algorithms.CLIP(self.model.text_encoder).to(device)
        self.optimizer = diffusion.make_optimizer(nn.ModuleList([self.model, self.clip]))

    def step(self, progress: float) -> float:
        """Train on one batch, in the stage that `progress` is in, and return its loss."""
        stage = next((name for name, (_, end) in STAGES.items() if progress < end), "U-Net")
        start, end = STAGES[stage]
        set_learning_rate(self.optimizer, self.rate, (progress - start) / (end - start))
        batch = self._prepare_batch(*self.examples.draw(self.batch))
        return algorithms.train_step(stage, self.model, self.clip, self.optimizer, *batch)

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        """Return the held-out "text loss", "U-Net loss" and "PSNR", with fixed noise."""
        vae = self.model.pipeline().vae
        images, tokens = self._prepare_batch(*self.held_out)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            text_loss = self.clip.compute_loss(images, tokens)
            unet_loss = algorithms.latent_diffusion_loss(self.model, images, tokens)
        psnr = algorithms.psnr(images, decode(vae, encode(vae, images)))
        return {"text loss": text_loss.item(), "U-Net loss": unet_loss.item(), "PSNR": psnr}

    def _prepare_batch(self, images: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
        return images.to(self.tokens.device), self.tokens[indices]


def validate_prompts(tokenizer: hf.CLIPTokenizer, prompts: Prompts) -> Tensor:
    """Tokenize prompts, with a warning that names any unknown or truncated words.

    Parameters
    ----------
    tokenizer : CLIPTokenizer
    prompts : str or sequence of N str

    Returns
    -------
    Tensor of shape (N, length)
    """
    prompts = validate_texts("prompts", prompts)
    known = tokenizer.init_kwargs.get("known_words")
    if known and (unknown := sorted(set(algorithms.split_words(prompts)) - set(known))):
        words = ", ".join(tokenizer.backend_tokenizer.decoder.decode([w]) for w in unknown)
        warnings.warn(
            f"These words are not in the training captions: {words}", stacklevel=2
        )
    limit = tokenizer.model_max_length - 2
    encoding = tokenizer(prompts, add_special_tokens=False, verbose=False)
    if too_long := [i for i, row in enumerate(encoding.input_ids) if len(row) > limit]:
        index = too_long[0]
        # A token may be part of a character, so the message starts at a word boundary.
        start, _ = encoding.word_to_chars(index, encoding.token_to_word(index, limit))
        warnings.warn(
            f"{len(too_long)} prompt(s) exceed {limit} tokens. "
            f"Truncated from the first: {prompts[index][start:]}",
            stacklevel=2,
        )
    return algorithms.tokenize_prompts(tokenizer, prompts)


def encode(vae: hf.AutoencoderKL, images: Tensor) -> Tensor:
    """Encode images as scaled latents, by (11.6).

    Parameters
    ----------
    vae : AutoencoderKL
    images : Tensor or array of shape (N, 3, height, width)
        Pixels from 0 to 1. The sides are multiples of the autoencoder's factor f.

    Returns
    -------
    Tensor of shape (N, 4, height / f, width / f)
    """
    images = pictures.validate_images(images)
    factor = 2 ** (len(vae.config.block_out_channels) - 1)
    if images.shape[1] != 3 or any(side % factor for side in images.shape[2:]):
        raise ValueError(
            "images must have the shape (N, 3, height, width), with sides that are "
            f"multiples of {factor}; got {tuple(images.shape)}."
        )
    return algorithms.encode_images(vae, images)


def decode(vae: hf.AutoencoderKL, z: Tensor) -> Tensor:
    """The inverse of `encode`, with its shapes. NaN or inf raises FloatingPointError."""
    return _validate_decoded(vae, algorithms.decode_latents(vae, z))


def generate(
    pipe: hf.StableDiffusionPipeline,
    prompts: Prompts,
    guidance: float = 3.0,
    steps: int = 20,
    sampler: str = "second order",
    noise: Tensor | None = None,
) -> Tensor:
    """Generate an image for each prompt.

    Parameters
    ----------
    pipe : StableDiffusionPipeline
        From `Miniature.pipeline` or `load_pipeline`.
    prompts : str or sequence of N str
    guidance : float
        s in (11.10). At 0 the prompt is ignored, and at 1 there is no guidance.
    steps, sampler
        As for `helpers.models.diffusion.reverse`.
    noise : Tensor of shape (N, 4, latent height, latent width), optional
        z_T. By default it is drawn at the U-Net's own size.

    Returns
    -------
    Tensor of shape (N, 3, height, width)
        Pixels from 0 to 1, on the CPU.
    """
    tokens = validate_prompts(pipe.tokenizer, prompts)
    sample = _make_checked_sampler(pipe, guidance, steps, sampler)
    side = pipe.unet.config.sample_size
    pixel_count = (side * pipe.vae_scale_factor) ** 2
    validation.check_array_size("The sample", len(tokens) * 3 * pixel_count)
    shape = (len(tokens), pipe.unet.config.in_channels, side, side)
    noise = torch.randn(shape) if noise is None else pictures.to_tensor(noise).float()
    if noise.ndim != 4 or noise.shape[:2] != shape[:2]:
        raise ValueError(f"noise must have a shape like {shape}; got {tuple(noise.shape)}.")
    size = max(1, MAX_BATCH_ELEMENTS // noise[0].numel())
    batches = [
        algorithms.text_to_image(pipe, rows, z_T, guidance, steps, sample)
        for rows, z_T in zip(tokens.split(size), noise.split(size), strict=True)
    ]
    return _validate_decoded(pipe.vae, torch.cat(batches))


def edit(
    pipe: hf.StableDiffusionPipeline,
    images: Tensor,
    prompts: Prompts,
    strength: float | None = None,
    mask: Tensor | None = None,
    guidance: float = 3.0,
    steps: int = 20,
) -> Tensor:
    """Edit images by image-to-image or, with a mask, by inpainting. The sampler is DDIM.

    Parameters
    ----------
    pipe, prompts, guidance, steps
        As for `generate`, with one prompt for all the images or one for each.
    images : Tensor or array of shape (N, 3, height, width)
        As for `encode`.
    strength : float, optional
        The fraction of the steps to run. The default is 0.7, or 1 with a mask.
    mask : Tensor or array of shape (height, width), optional
        1 where pixels are regenerated, and 0 where they are kept.

    Returns
    -------
    Tensor of shape (N, 3, height, width)
    """
    images = pictures.validate_images(images)
    tokens = validate_prompts(pipe.tokenizer, prompts)
    sample = _make_checked_sampler(pipe, guidance, steps, "DDIM")
    size = max(1, MAX_BATCH_ELEMENTS // encode(pipe.vae, images[:1]).numel())
    if len(tokens) not in (1, len(images)):
        raise ValueError(f"prompts must have length 1 or {len(images)}; got {len(tokens)}.")
    if strength is None:
        strength = 0.7 if mask is None else 1
    if not 0 <= strength <= 1:
        raise ValueError(f"strength must be from 0 to 1; got {strength}.")
    mask = torch.ones(images.shape[2:]) if mask is None else mask
    mask = pictures.to_tensor(mask).cpu().float()
    if mask.shape != images.shape[2:] or not ((mask == 0) | (mask == 1)).all():
        raise ValueError(f"mask must be zeros and ones of shape {tuple(images.shape[2:])}.")
    if strength == 0:
        return images.clone()
    tokens = tokens.expand(len(images), -1)
    batches = [
        algorithms.edit_images(pipe, x, rows, mask, strength, guidance, steps, sample)
        for x, rows in zip(images.split(size), tokens.split(size), strict=True)
    ]
    return _validate_decoded(pipe.vae, torch.cat(batches))


def load_pipeline(
    model: str | Path = MIRROR, device: torch.device | str | None = None
) -> hf.StableDiffusionPipeline:
    """Load Stable Diffusion 1 or 2, or a saved miniature, from safetensors files.

    Parameters
    ----------
    model : str or Path
        A directory, or a name on Hugging Face.
    device : torch.device or str, optional
        The best available by default. The dtype is float16 on CUDA, and else float32.
    """
    device = torch.device(device or select_device())
    dtype = torch.float16 if device.type == "cuda" else torch.float32
    return hf.load_pretrained_pipeline(model, dtype).to(device)


def _make_checked_sampler(
    pipe: hf.StableDiffusionPipeline, guidance: float, steps: int, sampler: str
) -> Callable:
    """Check the arguments, and return a sampler that raises on a non-finite prediction."""
    validation.check_non_negative(guidance=guidance)
    alpha_bar = diffusion.signal_left(pipe.scheduler.betas.cpu())
    diffusion.check_sampler_arguments(alpha_bar, steps, sampler)
    sample = SAMPLERS[sampler]
    return lambda denoise, *others: sample(diffusion.add_finite_check(denoise), *others)


def _validate_decoded(vae: hf.AutoencoderKL, images: Tensor) -> Tensor:
    if not images.isfinite().all():
        raise FloatingPointError(f"The decoder returned NaN or inf, in {vae.dtype}.")
    return images.clamp(0, 1)
