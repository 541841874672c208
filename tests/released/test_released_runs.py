"""Runs that revision 86aeb23 left unfinished resume, and end at the weights it reached."""

import numpy as np
import pytest
import torch
from released_models import (
    CLASS_MODULES,
    RUN_ARGUMENTS,
    RUN_DIRECTORY,
    TOTAL_STEPS,
    decompress_file,
    get_train_arguments,
    load_model,
    sample_weights,
    write_training_data,
)
from scipy.optimize import linear_sum_assignment

from helpers import checkpoints, judge
from helpers.genbook.cli import main
from helpers.genbook.recipes import RECIPES

ATOL = 1e-4  # covers the rounding differences between instruction sets
# These checkpoints hold a moving average, which scales both an update and its error.
EMA_CLASSES, EMA_WEIGHT = {"Generator", "SmoothGenerator", "UNet"}, 0.02
RUNS_WITH_DROPOUT = {"gan", "own-gan", "cifar-tutorial"}


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training-data")
    write_training_data(directory)
    return directory


def compute_errors(actual, expected):
    """Absolute differences, less one unit in the last place for float16 tensors.

    Rows are paired by distance and not by name, so that layers may be renamed.
    """
    distances = np.abs(expected[:, None] - actual).sum(axis=2)
    errors = np.abs(actual[linear_sum_assignment(distances)[1]] - expected)
    is_float16 = (expected.astype(np.float16) == expected).all(axis=1, keepdims=True)
    return errors - is_float16 * np.abs(expected) * 2**-10


@pytest.mark.parametrize("run_name", RUN_ARGUMENTS)
def test_released_run_resumes_to_the_same_weights(
    run_name, data_directory, tmp_path, monkeypatch
):
    monkeypatch.chdir(data_directory)
    monkeypatch.setenv("GENBOOK_DATA", str(data_directory))
    monkeypatch.setenv("GENBOOK_DEVICE", "cpu")
    # The expected weights come from a recipe without shifts.
    monkeypatch.setattr(judge, "MAX_SHIFT", 0)
    monkeypatch.setattr(judge.Training, "consistency_weight", 0.0)
    output_path = tmp_path / "model.safetensors"
    unfinished_path = tmp_path / "model.safetensors.unfinished"
    decompress_file(RUN_DIRECTORY / f"{run_name}.unfinished.xz", unfinished_path)
    stored_history = checkpoints.read(unfinished_path).record["history"]

    assert main(get_train_arguments(run_name, output_path)) == 0

    record = checkpoints.read(output_path).record
    assert record["class"] in CLASS_MODULES
    assert record["history"][:-1] == stored_history
    assert record["history"][-1]["step"] == TOTAL_STEPS
    assert not unfinished_path.exists()
    if run_name in RUNS_WITH_DROPOUT and not torch.backends.mkl.is_available():
        pytest.skip("The expected weights depend on dropout masks that MKL generated.")
    with np.load(RUN_DIRECTORY / f"{run_name}.npz") as arrays:
        expected = arrays["weights"]
    actual = sample_weights(load_model(output_path))
    assert actual.shape == expected.shape
    tolerance = ATOL * (EMA_WEIGHT if record["class"] in EMA_CLASSES else 1)
    assert compute_errors(actual, expected).max() < tolerance


def test_every_recipe_has_a_stored_run():
    assert RECIPES.keys() <= RUN_ARGUMENTS.keys()
