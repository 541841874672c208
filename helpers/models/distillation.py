"""Distil a diffusion model into a student that samples in a few steps.

Only the prompted classes import `latent_diffusion`, since diffusers takes seconds to load.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from helpers import checkpoints, pictures
from helpers.algorithms import distillation as algorithms
from helpers.algorithms.diffusion import Denoiser, Network
from helpers.models import diffusion
from helpers.neural.devices import get_device
from helpers.neural.optimization import set_learning_rate
from helpers.neural.trainer import Trainer
from helpers.numerics import validation

__all__ = ["PromptedStudent", "PromptedTraining", "Student", "Training"]

# Each step samples this many batches of trajectories, and makes this many updates.
BATCHES_PER_STEP, UPDATES_PER_STEP = 8, 32
# Trajectories, and a function from indices into them to the student for those rows.
TeacherSample = tuple[Tensor, Callable[[Tensor], Network]]


class Student(nn.Module):
    """Chapter 10's U-Net, distilled for a fixed number of DDIM steps.

    Parameters
    ----------
    leaps : int
        The number of sampling steps.
    **sizes
        The arguments of `helpers.models.diffusion.UNet`.
    """

    def __init__(self, leaps: int, **sizes: Any) -> None:
        super().__init__()
        self.leaps = leaps
        self.unet = diffusion.UNet(**sizes)
        self.config = {"leaps": leaps, **self.unet.config}

    def sample(self, n: int) -> Tensor:
        """Return images (n, channels, height, width), with pixels from 0 to 1."""
        return diffusion.sample(self.unet, n, self.leaps, "DDIM")


class Training(Trainer):
    """Train a `Student`, the attribute ``model``, on its teacher's trajectories.

    Parameters
    ----------
    device, batch, rate
        As for `helpers.models.diffusion.Training`.
    teacher : UNet, optional
        The shipped checkpoint by default. It is copied, and left unchanged.
    leaps : int
        The student's number of sampling steps.
    """

    teacher_steps = 20

    def __init__(
        self,
        device: torch.device | str = "cpu",
        teacher: Any = None,
        *,
        leaps: int = 4,
        batch: int = 16,
        rate: float = 1e-3,
    ) -> None:
        validation.check_positive_integers(leaps=leaps, batch=batch)
        self.batch, self.rate = batch, rate
        teacher, student = self._make_networks(teacher, leaps)
        self.teacher = copy.deepcopy(teacher).requires_grad_(False).to(device)
        self.model = student.to(device)
        self.alpha_bar = self.teacher.alpha_bar
        diffusion.check_sampler_arguments(self.alpha_bar, leaps, "DDIM")
        self.optimizer = diffusion.make_optimizer(self.model.unet)

    def step(self, progress: float) -> float:
        """Sample 8 batches of trajectories, make 32 updates, and return their mean loss."""
        set_learning_rate(self.optimizer, self.rate, progress)
        count = BATCHES_PER_STEP * self.batch
        trajectories, get_student = self._sample_teacher(count)
        losses = [
            algorithms.train_step(
                get_student(rows), self.optimizer, trajectories[rows], self.alpha_bar
            )
            for rows in torch.randint(count, (UPDATES_PER_STEP, self.batch))
        ]
        return torch.stack(losses).mean().item()

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        """Return the "held-out loss", on the same trajectories at every call."""
        with torch.random.fork_rng():
            torch.manual_seed(0)
            trajectories, get_student = self._sample_teacher(self.batch)
            student = get_student(torch.arange(self.batch))
            loss = algorithms.distillation_loss(student, trajectories, self.alpha_bar)
        return {"held-out loss": loss.item()}

    def _make_networks(self, teacher: Any, leaps: int) -> tuple[Any, Any]:
        """The teacher, and a student initialised with its weights."""
        path = checkpoints.shipped("diffusion")
        teacher = teacher or checkpoints.load(diffusion.UNet, path)
        student = Student(leaps, **teacher.config)
        student.unet.load_state_dict(teacher.state_dict())
        return teacher, student

    def _sample_teacher(self, count: int) -> TeacherSample:
        denoise = diffusion.denoiser(self.teacher, self.alpha_bar, "v")
        trajectories = self._sample_trajectories(denoise, (count, *self.teacher.shape))
        return trajectories, lambda rows: self.model.unet

    def _sample_trajectories(self, denoise: Denoiser, shape: Sequence[int]) -> Tensor:
        denoise = diffusion.add_finite_check(denoise)
        x_T = torch.randn(shape, device=get_device(self.teacher))
        return algorithms.sample_teacher_trajectory(
            denoise, self.alpha_bar, x_T, self.model.leaps, self.teacher_steps
        )


class PromptedStudent(nn.Module):
    """Chapter 11's miniature, distilled for a fixed number of steps and guidance.

    Parameters
    ----------
    leaps : int
        The number of sampling steps.
    guidance : float
        The teacher's guidance in training.
    **parts
        The arguments of `helpers.models.latent_diffusion.Miniature`.
    """

    def __init__(self, leaps: int, guidance: float, **parts: Any) -> None:
        from helpers.models import latent_diffusion

        super().__init__()
        self.leaps = leaps
        self.miniature = latent_diffusion.Miniature(**parts)
        self.config = {"leaps": leaps, "guidance": guidance, **self.miniature.config}

    @property
    def unet(self) -> nn.Module:
        return self.miniature.unet

    def generate(self, prompts: str | Sequence[str], noise: Tensor | None = None) -> Tensor:
        """Return an image for each prompt, as `latent_diffusion.generate` does."""
        from helpers.models import latent_diffusion

        pipe = self.miniature.pipeline()
        return latent_diffusion.generate(pipe, prompts, 1, self.leaps, "DDIM", noise)


class PromptedTraining(Training):
    """Train the U-Net of a `PromptedStudent` on its teacher's guided trajectories.

    Parameters
    ----------
    device, teacher, leaps, batch, rate
        As for `Training`, but the teacher is a ``Miniature``.
    prompts : sequence of str, optional
        The training prompts; the captions of coloured Fashion-MNIST by default.
    guidance : float
        The teacher's guidance, which the student learns.
    """

    teacher_steps = 10

    def __init__(
        self,
        device: torch.device | str = "cpu",
        teacher: Any = None,
        prompts: Sequence[str] | None = None,
        *,
        guidance: float = 3.0,
        leaps: int = 2,
        batch: int = 16,
        rate: float = 1e-3,
    ) -> None:
        from helpers.data import painted
        from helpers.models import latent_diffusion

        validation.check_non_negative(guidance=guidance)
        self.guidance = guidance
        super().__init__(device, teacher, leaps=leaps, batch=batch, rate=rate)
        prompts = painted.ColouredFashionMNIST().captions if prompts is None else prompts
        self.pipe = self.teacher.pipeline()
        self.tokens = latent_diffusion.validate_prompts(self.pipe.tokenizer, prompts)

    def _make_networks(self, teacher: Any, leaps: int) -> tuple[Any, Any]:
        from helpers.models import latent_diffusion

        path = checkpoints.shipped("text-to-image")
        teacher = teacher or checkpoints.load(latent_diffusion.Miniature, path)
        student = PromptedStudent(leaps, self.guidance, **teacher.config)
        student.miniature.load_state_dict(teacher.state_dict())
        return teacher, student

    def _sample_teacher(self, count: int) -> TeacherSample:
        from helpers.algorithms.latent_diffusion import bind_context, make_prompt_denoiser

        (tokens,) = pictures.sample_batch(count, self.tokens)
        denoise = make_prompt_denoiser(self.pipe, tokens, self.guidance)
        side = self.pipe.unet.config.sample_size
        trajectories = self._sample_trajectories(denoise, (count, 4, side, side))
        c = self.teacher.text_encoder(tokens.to(self.pipe.device)).last_hidden_state
        return trajectories, lambda rows: bind_context(self.model.unet, c[rows])
