# Checksum of the text below, to detect edits: 53a70191f6e20dda
"""Generated from notebooks/11-stable-diffusion.ipynb.

Edit the notebook, then run `genbook export`.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from tokenizers.pre_tokenizers import ByteLevel
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.algorithms.diffusion import (
    Denoiser,
    Network,
    compute_alpha_bar,
    cosine_betas,
    denoising_loss,
    make_denoiser,
    make_timesteps,
    q_sample,
)
from helpers.algorithms.language_model import attention_weights
from helpers.algorithms.vae import gaussian_kl
from helpers.neural import hugging_face as hf
from helpers.neural.pooling import AdaptiveAvgPool


def split_words(texts: Sequence[str]) -> list[str]:
    """The words and punctuation of the texts, in lower case, with a character per byte."""
    text = hf.CLIP_RULES.normalizer.normalize_str(" ".join(texts))
    return [word for word, _ in hf.CLIP_RULES.pre_tokenizer.pre_tokenize_str(text)]


def merge_pair(tokens: list[str], pair: Sequence[str]) -> list[str]:
    """Replace each occurrence of `pair` in a word's tokens by one token, left to right."""
    left, right = pair
    merged: list[str] = []
    for token in tokens:
        if merged and merged[-1] == left and token == right:
            merged[-1] = left + right
        else:
            merged.append(token)
    return merged


def learn_merges(words: Sequence[str], max_merges: int = 500) -> list[list[str]]:
    """Byte-pair encoding: the pairs of tokens to merge, in the order they were chosen."""
    word_counts = Counter(words)
    tokens = {word: [*word[:-1], word[-1] + "</w>"] for word in word_counts}
    merges = []
    for _ in range(max_merges):
        pair_counts: Counter[tuple[str, str]] = Counter()
        for word, count in word_counts.items():
            for pair in itertools.pairwise(tokens[word]):
                pair_counts[pair] += count
        if not pair_counts:  # every word is a single token
            break
        best_pair, _ = pair_counts.most_common(1)[0]
        tokens = {word: merge_pair(tokens[word], best_pair) for word in tokens}
        merges.append(list(best_pair))
    return merges


def make_tokenizer(merges: Sequence, length: int, **options: object) -> hf.CLIPTokenizer:
    """A tokenizer that applies `merges`, for prompts of `length` tokens."""
    alphabet = sorted(ByteLevel.alphabet())  # a character for each of the 256 bytes
    tokens = alphabet + [character + "</w>" for character in alphabet]
    tokens += [left + right for left, right in merges]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    pairs = [tuple(pair) for pair in merges]
    return hf.CLIPTokenizer(vocabulary, pairs, model_max_length=length, **options)


def tokenize_prompts(tokenizer: hf.CLIPTokenizer, prompts: str | Sequence[str]) -> Tensor:
    """Token indices (N, length) of one prompt or of N, padded or truncated."""
    encoding = tokenizer(
        prompts, padding="max_length", truncation=True, return_tensors="pt"
    )
    return encoding.input_ids


def contrastive_loss(u: Tensor, w: Tensor, temperature: Tensor | float) -> Tensor:
    """(11.3), for image vectors u (N, D) and the vectors w (N, D) of their captions."""
    logits = F.normalize(u) @ F.normalize(w).T / temperature  # l_ij
    labels = torch.arange(len(u), device=u.device)  # image i belongs with caption i
    image_loss = F.cross_entropy(logits, labels)
    text_loss = F.cross_entropy(logits.T, labels)
    return (image_loss + text_loss) / 2


def make_text_encoder(tokenizer: hf.CLIPTokenizer, width: int = 48) -> hf.CLIPTextModel:
    """A causal Transformer, from tokens (N, length) to vectors (N, length, width)."""
    config = hf.CLIPTextConfig(
        vocab_size=len(tokenizer),
        max_position_embeddings=tokenizer.model_max_length,
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=2,
        num_attention_heads=4,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    return hf.CLIPTextModel(config)


class CLIP(nn.Module):
    """An image encoder and a text encoder, with outputs in one 32-dimensional space."""

    def __init__(self, text_encoder: hf.CLIPTextModel) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for in_channels, out_channels in itertools.pairwise([3, 16, 32, 64]):
            layers += [nn.Conv2d(in_channels, out_channels, 3, stride=2, padding=1)]
            layers += [nn.GroupNorm(4, out_channels), nn.SiLU()]
        layers += [AdaptiveAvgPool(4), nn.Flatten(), nn.Linear(64 * 4 * 4, 32)]
        self.image_encoder = nn.Sequential(*layers)
        self.text_encoder = text_encoder
        self.projection = nn.Linear(text_encoder.config.hidden_size, 32)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(0.07)))

    def forward(self, images: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """u and w, each (N, 32), from images (N, 3, H, W) and tokens (N, length)."""
        w = self.projection(self.text_encoder(tokens).pooler_output)  # at the end token
        u = self.image_encoder(2 * images - 1)
        return u, w

    def compute_loss(self, images: Tensor, tokens: Tensor) -> Tensor:
        u, w = self(images, tokens)
        return contrastive_loss(u, w, self.log_temperature.exp())


def make_autoencoder(widths: Sequence[int] = (16, 32, 48)) -> hf.AutoencoderKL:
    """A convolutional VAE. Each width after the first halves the sides."""
    return hf.AutoencoderKL(
        block_out_channels=widths,
        down_block_types=["DownEncoderBlock2D"] * len(widths),
        up_block_types=["UpDecoderBlock2D"] * len(widths),
        latent_channels=4,
        norm_num_groups=8,
        mid_block_add_attention=False,
    )


class AutoencoderOutput(NamedTuple):
    loss: Tensor
    z: Tensor  # the sample of q(z | x), (N, 4, H / 4, W / 4)


def autoencoder_loss(
    vae: hf.AutoencoderKL, images: Tensor, b: float = 1e-3
) -> AutoencoderOutput:
    """(11.5), per element of the images (N, 3, H, W), whose pixels run from 0 to 1."""
    x = 2 * images - 1
    q = vae.encode(x).latent_dist
    z = q.mean + q.std * torch.randn_like(q.mean)
    reconstruction_error = (vae.decode(z).sample - x).abs().sum()
    kl = gaussian_kl(q.mean, q.logvar / 2).sum()
    return AutoencoderOutput((reconstruction_error + b * kl) / x.numel(), z)


@torch.no_grad()
def encode_images(vae: hf.AutoencoderKL, images: Tensor) -> Tensor:
    """z_0 of (11.6), at the mean of q(z | x), for images (N, 3, H, W) from 0 to 1."""
    x = (2 * images - 1).to(vae.device, vae.dtype)
    z = vae.encode(x).latent_dist.mean
    return vae.config.scaling_factor * z.float()


@torch.no_grad()
def decode_latents(vae: hf.AutoencoderKL, z_0: Tensor) -> Tensor:
    """Images (N, 3, H, W) from scaled latents. Pixels may overshoot 0 and 1 a little."""
    z = z_0 / vae.config.scaling_factor
    x = vae.decode(z.to(vae.device, vae.dtype)).sample
    return (x.float().cpu() + 1) / 2


def psnr(images: Tensor, references: Tensor) -> float:
    """(11.7), from the mean squared error of all the pixels together."""
    return -10 * F.mse_loss(images.cpu(), references.cpu()).log10().item()


def split_heads(x: Tensor, head_count: int) -> Tensor:
    """(N, rows, head_count × d) to (N, head_count, rows, d)."""
    return x.unflatten(-1, (head_count, -1)).transpose(1, 2)


def cross_attention(layer: hf.Attention, H: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The output of (11.8), and its weights, with the matrices of a diffusers layer."""
    Q = split_heads(layer.to_q(H), layer.heads)  # (N, heads, n, d)
    K = split_heads(layer.to_k(c), layer.heads)  # (N, heads, m, d)
    V = split_heads(layer.to_v(c), layer.heads)  # (N, heads, m, d)
    weights = attention_weights(Q, K, torch.tensor(True, device=H.device))  # no mask
    output = (weights @ V).transpose(1, 2).flatten(2)  # the heads, side by side
    return layer.to_out[0](output), weights


def make_unet(side: int, text_width: int, width: int = 64) -> hf.UNet2DConditionModel:
    """A U-Net for latents (N, 4, side, side) and context vectors (N, m, text_width)."""
    return hf.UNet2DConditionModel(
        sample_size=side,
        block_out_channels=(width, width),
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        layers_per_block=1,
        cross_attention_dim=text_width,
        attention_head_dim=4,  # despite its name, this is the number of heads
        time_embedding_dim=width,
        norm_num_groups=8,
    )


def bind_context(unet: hf.UNet2DConditionModel, c: Tensor) -> Network:
    """Fix the context c (N, m, text_width), leaving a network of z_t and t."""

    def network(z_t: Tensor, t: Tensor) -> Tensor:
        output = unet(z_t.to(unet.dtype), t - 1, c).sample  # diffusers counts t from 0
        return output.to(z_t.dtype)

    return network


class Miniature(nn.Module):
    """The three networks, for images (3, side, side) and the tokenizer's prompts."""

    def __init__(self, tokenizer: hf.CLIPTokenizer, side: int) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.text_encoder = make_text_encoder(tokenizer)
        self.vae = make_autoencoder()
        self.unet = make_unet(side // 4, self.text_encoder.config.hidden_size)
        self.latent_std: Tensor = nn.Buffer(torch.tensor(1.0))  # 1 / k in (11.6)
        self.alpha_bar = compute_alpha_bar(cosine_betas())


def latent_diffusion_loss(model: Miniature, images: Tensor, tokens: Tensor) -> Tensor:
    """(11.9), for images (N, 3, H, W) from 0 to 1 and their captions (N, length)."""
    with torch.no_grad():
        z_0 = model.vae.encode(2 * images - 1).latent_dist.sample() / model.latent_std
        is_dropped = (torch.rand(len(tokens), 1) < 0.1).to(tokens.device)
        empty_tokens = tokenize_prompts(model.tokenizer, "").to(tokens.device)
        tokens = torch.where(is_dropped, empty_tokens, tokens)
        c = model.text_encoder(tokens).last_hidden_state
    return denoising_loss(bind_context(model.unet, c), z_0, model.alpha_bar, "v")


def train_step(
    stage: str,
    model: Miniature,
    clip: CLIP,
    optimizer: torch.optim.Optimizer,
    images: Tensor,
    tokens: Tensor,
) -> float:
    """One update in the stage "text", "autoencoder" or "U-Net". Returns the loss."""
    if stage == "text":
        loss = clip.compute_loss(images, tokens)  # (11.3)
    elif stage == "autoencoder":
        loss, z = autoencoder_loss(model.vae, images)  # (11.5)
        model.latent_std.lerp_(z.detach().std(), 0.05)  # a moving average, for (11.6)
    else:
        loss = latent_diffusion_loss(model, images, tokens)  # (11.9)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_norm=1)
    optimizer.step()
    return loss.item()


def apply_guidance(unconditional: Tensor, conditional: Tensor, s: float) -> Tensor:
    """(11.10), from the predictions for the empty prompt and for the prompt."""
    return unconditional + s * (conditional - unconditional)


def make_guided_network(
    unet: hf.UNet2DConditionModel, c: Tensor, c_empty: Tensor, s: float
) -> Network:
    """The guided network, for contexts c (N, m, width) and c_empty (1, m, width)."""
    if s == 1:
        return bind_context(unet, c)
    batched_network = bind_context(unet, torch.cat([c_empty.expand_as(c), c]))

    def network(z_t: Tensor, t: Tensor) -> Tensor:
        output = batched_network(torch.cat([z_t, z_t]), torch.cat([t, t]))
        unconditional, conditional = output.chunk(2)
        return apply_guidance(unconditional, conditional, s)

    return network


def get_alpha_bar(pipe: hf.StableDiffusionPipeline) -> Tensor:
    """ᾱ (T + 1,) of the schedule that the pipeline's U-Net was trained with."""
    return compute_alpha_bar(pipe.scheduler.betas.cpu())


@torch.no_grad()
def make_prompt_denoiser(
    pipe: hf.StableDiffusionPipeline, tokens: Tensor, s: float
) -> Denoiser:
    """The denoiser of N latents, guided with strength s by the prompts tokens (N, m)."""
    empty_tokens = tokenize_prompts(pipe.tokenizer, "")
    all_tokens = torch.cat([empty_tokens, tokens.cpu()]).to(pipe.device)
    c_empty, c = pipe.text_encoder(all_tokens).last_hidden_state.split([1, len(tokens)])
    network = make_guided_network(pipe.unet, c, c_empty, s)
    our_names = {"epsilon": "epsilon", "v_prediction": "v", "sample": "x_0"}
    prediction_type = our_names[pipe.scheduler.config.prediction_type]
    return make_denoiser(network, get_alpha_bar(pipe), prediction_type)


def text_to_image(
    pipe: hf.StableDiffusionPipeline,
    tokens: Tensor,
    z_T: Tensor,
    s: float,
    steps: int,
    sampler: Callable,
) -> Tensor:
    """Images (N, 3, H, W) by (11.1), from prompts (N, m) and noise z_T (N, 4, h, w)."""
    denoise = make_prompt_denoiser(pipe, tokens, s)
    alpha_bar = get_alpha_bar(pipe)
    timesteps = make_timesteps(len(alpha_bar) - 1, steps)
    z_0 = sampler(denoise, alpha_bar, z_T.to(pipe.device), timesteps)
    return decode_latents(pipe.vae, z_0)


def make_inpainting_denoiser(denoise: Denoiser, z_0_known: Tensor, M: Tensor) -> Denoiser:
    """(11.11), for latents z_0_known (N, 4, h, w) and a mask M (1, h, w)."""
    return lambda z_t, t: M * denoise(z_t, t) + (1 - M) * z_0_known


def edit_images(
    pipe: hf.StableDiffusionPipeline,
    images: Tensor,
    tokens: Tensor,
    mask: Tensor,
    strength: float,
    s: float,
    steps: int,
    sampler: Callable,
) -> Tensor:
    """Regenerate images (N, 3, H, W) where mask (H, W) is 1, for 0 < strength ≤ 1."""
    z_0 = encode_images(pipe.vae, images)
    M = F.max_pool2d(mask[None], pipe.vae_scale_factor).to(pipe.device)
    denoise = make_inpainting_denoiser(make_prompt_denoiser(pipe, tokens, s), z_0, M)

    alpha_bar = get_alpha_bar(pipe)
    step_count = max(1, int(strength * steps))
    timesteps = make_timesteps(len(alpha_bar) - 1, steps)[-step_count:]
    if strength == 1:  # erase the masked part, since even ᾱ_T leaves a little signal
        z_0 = (1 - M) * z_0
    epsilon = torch.randn(z_0.shape).to(z_0)
    z_t = q_sample(z_0, epsilon, alpha_bar[timesteps[0]])

    generated = decode_latents(pipe.vae, sampler(denoise, alpha_bar, z_t, timesteps))
    return mask * generated + (1 - mask) * images.cpu()
