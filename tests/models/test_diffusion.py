"""The checked samplers, the trainer and the checkpoint of chapter 10."""

import math

import pytest
import torch

from helpers import checkpoints, pictures
from helpers.algorithms.diffusion import SAMPLERS, get_signal_noise_scales, linear_betas
from helpers.data import records
from helpers.judge import fashion_judge
from helpers.models import diffusion

ALPHA_BAR = diffusion.signal_left(linear_betas())


def make_gaussian_denoiser(mean, variance, alpha_bar=ALPHA_BAR):
    def denoise(x_t, t):
        a, sigma = get_signal_noise_scales(alpha_bar[t], x_t)
        return mean + a * variance * (x_t - a * mean) / (a**2 * variance + sigma**2)

    return denoise


def test_signal_left_rejects_invalid_schedules():
    with pytest.raises(ValueError, match="leaves 60%"):
        diffusion.signal_left(torch.linspace(1e-4, 0.02, 100))
    with pytest.raises(ValueError, match="between 0 and 1"):
        diffusion.signal_left(torch.linspace(0, 1, 100))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_reverse_does_not_clamp(sampler):
    torch.manual_seed(0)
    x_T = torch.randn(10_000)
    x = diffusion.reverse(make_gaussian_denoiser(1, 4), ALPHA_BAR, x_T, 500, sampler)
    assert [x.mean(), x.std()] == pytest.approx([1, 2], abs=0.08)


def test_sampling_rejects_invalid_arguments_and_predictions():
    x, denoise = torch.zeros(3), make_gaussian_denoiser(0, 1)
    with pytest.raises(FloatingPointError, match="timestep 1000"):
        diffusion.reverse(lambda x, t: x / 0, ALPHA_BAR, x, 5, "DDIM")
    with pytest.raises(ValueError, match="sampler must be one of"):
        diffusion.reverse(denoise, ALPHA_BAR, x, 5, "Euler")
    with pytest.raises(ValueError, match="length, 1000; got 1001"):
        diffusion.reverse(denoise, ALPHA_BAR, x, 1001, "DDIM")
    for invalid in (linear_betas(), ALPHA_BAR[1:], ALPHA_BAR.flip(0)):
        with pytest.raises(ValueError, match="signal_left"):
            diffusion.reverse(denoise, invalid, x, 5, "DDIM")
    with pytest.raises(ValueError, match="floating-point"):
        diffusion.reverse(denoise, ALPHA_BAR, x.byte(), 5, "DDIM")
    with pytest.raises(ValueError, match="floating-point"):
        diffusion.denoiser(lambda x_t, t: x_t, ALPHA_BAR, "v")(x.byte(), 300)
    with pytest.raises(ValueError, match="kind must be one of"):
        diffusion.denoiser(lambda x_t, t: x_t, ALPHA_BAR, "score")


def test_unet_rejects_widths_not_divisible_by_8():
    with pytest.raises(ValueError, match="multiples of 8"):
        diffusion.UNet(widths=(8, 12))


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32), (4, 9, 30), (1, 3, 5)])
def test_training_accepts_any_image_shape(shape):
    trainer = diffusion.Training("cpu", torch.rand(6, *shape), batch=4, widths=(8, 16, 16))
    assert math.isfinite(trainer.step(0.5))
    assert trainer.evaluate() == trainer.evaluate()
    images = diffusion.sample(trainer.model, 51, steps=2)
    assert images.shape == (51, *shape)
    pictures.check_unit_range(images)


def test_samplers_record_matches_shipped_checkpoint():
    path, record = checkpoints.shipped("diffusion"), records.load_record("samplers")
    assert record["checkpoint"] == checkpoints.read(path).record["history"][-1]
    case = {"sampler": "second order", "steps": 4, "seed": 0}
    (recorded,) = (row for row in record["results"] if case.items() <= row.items())
    model = checkpoints.load(diffusion.UNet, path)
    torch.manual_seed(0)
    samples = diffusion.sample(model, 500, case["steps"], case["sampler"])
    scores = fashion_judge().compare(pictures.clothes("test")[0][:500], samples)
    expected = {name: recorded[name] for name in scores}
    assert scores == pytest.approx(expected, rel=1e-3, abs=0.01)
