"""Chapter 11's miniature, its sampling loop, and the pipelines that the loop must match."""

import math

import pytest
import torch

from helpers import checkpoints, painted_judge
from helpers.algorithms import latent_diffusion as algorithms
from helpers.captioned import Captioned
from helpers.data import painted, records
from helpers.downloads import DataUnavailable
from helpers.models import latent_diffusion as ld
from helpers.neural import hugging_face as hf

PATH = checkpoints.shipped("text-to-image")
PROMPTS = ["a red bag on blue", "green backdrop with a yellow sneaker"]
FULL_SIZE_SCHEDULE = {
    "beta_schedule": "scaled_linear",
    "beta_start": 85e-5,
    "beta_end": 0.012,
}
DDIM = {"timestep_spacing": "trailing", "clip_sample": False, "steps_offset": 1}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("miniature")
    checkpoints.load(ld.Miniature, PATH).pipeline().save_pretrained(directory)
    return directory


@pytest.fixture
def pipe(directory):
    torch.manual_seed(0)
    return hf.StableDiffusionPipeline.from_pretrained(directory)


def run_pipeline(pipe, prompts, *inputs, guidance=3, steps=10, **options):
    options |= {"guidance_scale": guidance, "num_inference_steps": steps}
    return pipe(prompts, *inputs, output_type="pt", **options).images


def assert_close(actual, expected, tolerance=1e-4):
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("guidance", [1, 3, 7.5])
def test_generate_matches_saved_pipeline(pipe, guidance):
    z_T, unsaved_pipe = (
        torch.randn(2, 4, 8, 8),
        checkpoints.load(ld.Miniature, PATH).pipeline(),
    )
    expected = run_pipeline(pipe, PROMPTS, guidance=guidance, steps=20, latents=z_T)
    assert_close(ld.generate(unsaved_pipe, PROMPTS, guidance, noise=z_T), expected)


@pytest.mark.parametrize("prediction_type", ["epsilon", "v_prediction"])
@pytest.mark.parametrize("sampler", ["DDIM", "second order"])
def test_generate_follows_pipeline_schedule_and_prediction_type(
    pipe, prediction_type, sampler
):
    options = FULL_SIZE_SCHEDULE | DDIM | {"prediction_type": prediction_type}
    ddim = hf.diffusers.DDIMScheduler
    scheduler = ddim if sampler == "DDIM" else hf.DPMSolverMultistepScheduler
    pipe.scheduler, z_T = scheduler.from_config(options), torch.randn(2, 4, 8, 16)
    if prediction_type == "epsilon":  # convert the network's v to ε
        alpha_bar = pipe.scheduler.alphas_cumprod

        def convert_to_epsilon(unet, inputs, output):
            v, (z_t, t, *_) = output[0], inputs
            a = alpha_bar[t.long()].sqrt().reshape(-1, 1, 1, 1)
            v.mul_(a).add_((1 - a**2).sqrt() * z_t)

        pipe.unet.register_forward_hook(convert_to_epsilon)
    actual = ld.generate(pipe, PROMPTS, 3, 10, sampler, z_T)
    assert actual.shape == (2, 3, 32, 64)
    assert_close(actual, run_pipeline(pipe, PROMPTS, latents=z_T, height=32, width=64))


def test_guidance_formula_holds_at_every_scale(pipe):
    z_t = torch.randn(2, 4, 8, 8)
    tokens = ld.validate_prompts(pipe.tokenizer, PROMPTS)
    empty_tokens = ld.validate_prompts(pipe.tokenizer, ["", ""])
    unconditional, conditional = (
        algorithms.make_prompt_denoiser(pipe, tokens, s)(z_t, 800) for s in (0, 1)
    )
    assert_close(
        unconditional,
        algorithms.make_prompt_denoiser(pipe, empty_tokens, 1)(z_t, 800),
    )
    assert (conditional - unconditional).abs().max() > 0.1
    for s in (0.5, 4):
        assert_close(
            algorithms.make_prompt_denoiser(pipe, tokens, s)(z_t, 800),
            unconditional + s * (conditional - unconditional),
        )


def test_inpainting_matches_diffusers_and_keeps_unmasked_pixels(pipe, monkeypatch):
    image, mask = painted_judge.get_reference_images(painted.SEEN[:1]), torch.zeros(32, 32)
    mask[:16, 8:] = 1
    ddim = hf.diffusers.DDIMScheduler.from_config(pipe.scheduler.config, **DDIM)
    inpainting_pipe = hf.diffusers.StableDiffusionInpaintPipeline(
        **pipe.components | {"scheduler": ddim}
    )
    monkeypatch.setattr(inpainting_pipe, "_encode_vae_image", lambda image, generator: z_0)
    z_0 = ld.encode(pipe.vae, image)
    torch.manual_seed(1)
    actual = ld.edit(pipe, image, PROMPTS[0], 0.8, mask, steps=10)
    torch.manual_seed(1)
    expected = run_pipeline(inpainting_pipe, PROMPTS[0], image, mask, strength=0.8)
    assert_close(actual, torch.where(mask == 1, expected, image))
    assert torch.equal(actual * (1 - mask), image * (1 - mask))
    assert torch.equal(ld.edit(pipe, image, PROMPTS[0], strength=0), image)


def test_validate_prompts_warns_on_unknown_and_truncated_words(pipe):
    with pytest.warns(UserWarning, match="not in the training captions: café, horse"):
        ld.validate_prompts(pipe.tokenizer, "A Horse on a café")
    with pytest.warns(UserWarning, match="exceed 14 tokens.* first: blue bag"):
        ld.validate_prompts(pipe.tokenizer, ["a bag", 14 * "red " + "blue bag"])


def test_truncation_warning_names_a_whole_chinese_word(pipe):
    with pytest.warns(UserWarning) as caught:
        ld.validate_prompts(pipe.tokenizer, 13 * "red " + "高速公路 bag")
    unknown, truncated = (str(warning.message) for warning in caught)
    assert unknown.endswith(": 高速公路") and truncated.endswith(": 高速公路 bag")


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
def test_every_caption_fits_with_one_token_per_word(pipe):
    captions = painted.ColouredFashionMNIST(scenes=painted.SCENES).captions
    assert ld.validate_prompts(pipe.tokenizer, captions).shape == (
        len(captions),
        16,
    )
    assert len(pipe.tokenizer.tokenize(" ".join(captions))) == len(
        algorithms.split_words(captions)
    )


def test_tokenizer_round_trips_any_text():
    texts = ["aaaa aaa banana", "红色的 鞋 🙂", "naïve"]
    tokenizer = algorithms.make_tokenizer(
        algorithms.learn_merges(algorithms.split_words(texts[:2])), 77
    )
    rows = ld.validate_prompts(tokenizer, texts)
    assert [tokenizer.decode(row, skip_special_tokens=True) for row in rows] == texts


def test_invalid_arguments_raise_named_errors(pipe, tmp_path):
    image = torch.rand(1, 3, 32, 32)
    for message, call in {
        "at least one": lambda: ld.generate(pipe, []),
        "not a string": lambda: ld.generate(pipe, ["a bag", math.nan]),
        "guidance must": lambda: ld.generate(pipe, "a bag", math.nan),
        "noise must have a shape": lambda: ld.generate(
            pipe, PROMPTS, noise=torch.randn(1, 4, 8, 8)
        ),
        "between 0 and 1": lambda: ld.encode(pipe.vae, 255 * image),
        "multiples of 4": lambda: ld.encode(pipe.vae, image[..., :30]),
        "steps must": lambda: ld.generate(pipe, "a bag", steps=1001),
        "sampler must": lambda: ld.generate(pipe, "a bag", sampler="Euler"),
        "length 1 or 1": lambda: ld.edit(pipe, image, PROMPTS),
        "divisible by 8": lambda: ld.Training(
            "cpu", Captioned(torch.rand(2, 3, 12, 12), PROMPTS)
        ),
        "strength": lambda: ld.edit(pipe, image, "a bag", 70),
        "zeros and ones": lambda: ld.edit(pipe, image, "a bag", mask=255 * torch.eye(32)),
        "3 captions": lambda: Captioned(image.repeat(2, 1, 1, 1), ["a", "b", "c"]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(DataUnavailable, match=r"model_index\.json"):
        ld.load_pipeline(tmp_path)


def test_nan_raises_floating_point_error(pipe):
    with pytest.raises(FloatingPointError, match="denoiser returned NaN"):
        ld.generate(pipe, "a bag", noise=torch.full((1, 4, 8, 8), math.nan))
    with pytest.raises(FloatingPointError, match="denoiser returned NaN"):
        pipe.unet.conv_out.bias.data.fill_(math.nan)
        ld.edit(pipe, torch.rand(1, 3, 32, 32), "a bag")
    with pytest.raises(FloatingPointError, match="decoder returned NaN"):
        ld.decode(pipe.vae, torch.full((1, 4, 8, 8), math.nan))


def test_half_precision_weights_run_in_float32_on_a_cpu(pipe, tmp_path):
    pipe.to(torch.float16).save_pretrained(tmp_path)
    loaded = ld.load_pipeline(tmp_path, "cpu")
    assert {part.dtype for part in (loaded.unet, loaded.vae, loaded.text_encoder)} == {
        torch.float32
    }


@pytest.mark.parametrize("shape", [(3, 16, 16), (1, 8, 8)])
def test_each_stage_updates_only_its_network(shape, tmp_path):
    trainer = ld.Training(
        "cpu", Captioned(torch.rand(4, *shape), ["猫", "b", "c d", ""]), batch=4
    )
    networks = trainer.model.text_encoder, trainer.model.vae, trainer.model.unet

    def get_weights():
        return [torch.nn.utils.parameters_to_vector(n.parameters()) for n in networks]

    for stage, progress in enumerate([0.01, 0.2, 0.6]):
        before = get_weights()
        assert math.isfinite(trainer.step(progress))
        changed = [
            not torch.equal(*pair) for pair in zip(before, get_weights(), strict=True)
        ]
        assert changed == [index == stage for index in range(3)]
    checkpoints.save(trainer.model, tmp_path / "model")
    loaded_pipe = checkpoints.load(ld.Miniature, tmp_path / "model").pipeline()
    assert ld.generate(loaded_pipe, "猫", steps=2).shape == (1, 3, *shape[1:])


def test_shipped_model_generates_held_out_pairs(pipe):
    scenes = painted.HELD_OUT.repeat(2, 1)
    samples = ld.generate(pipe, painted.sample_prompts(scenes), steps=10)
    real = painted_judge.get_reference_images(scenes)
    assert painted_judge.score_images(samples, scenes, real)["all three"] >= 0.9
    assert algorithms.psnr(real, ld.decode(pipe.vae, ld.encode(pipe.vae, real))) >= 26


def test_guidance_record_matches_shipped_checkpoint():
    last = checkpoints.read(PATH).record["history"][-1]
    assert records.load_record("guidance")["checkpoint"] == last
