"""The sample metrics, on feature sets with known values."""

import itertools
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from scipy import linalg

from helpers import measures, pictures
from helpers.figures import grids
from helpers.judge import Judge, fashion_judge

RNG = np.random.default_rng(0)


def test_kernel_distance_is_the_sum_over_pairs():
    real, fake = RNG.normal(size=(5, 3)), RNG.normal(1, size=(4, 3))

    def mean(pairs):
        return np.mean([(1 + x @ y / 3) ** 3 for x, y in pairs])

    within = mean(itertools.permutations(real, 2)) + mean(itertools.permutations(fake, 2))
    expected = within - 2 * mean(itertools.product(real, fake))
    assert measures.kernel_distance(real, fake) == pytest.approx(expected)


@pytest.mark.parametrize("shift", [0, 0.5])
def test_kernel_distance_is_unbiased_in_small_samples(shift):
    """In one dimension it weighs the gaps between the first three moments by 3, 3 and 1."""
    exact = 3 * shift**2 + 3 * shift**4 + (shift**3 + 3 * shift) ** 2
    draws = np.random.default_rng(1).normal(size=(4000, 2, 30, 1))
    estimates = [measures.kernel_distance(real, fake + shift) for real, fake in draws]
    assert abs(np.mean(estimates) - exact) < 4 * np.std(estimates) / np.sqrt(len(estimates))


def test_frechet_distance_matches_formula_with_singular_covariance():
    real, fake = (
        RNG.normal(size=(50, 4)),
        RNG.normal(size=(70, 4)) @ RNG.normal(size=(4, 4)),
    )
    A, B = np.cov(real.T), np.cov(fake.T)
    means = np.sum((real.mean(axis=0) - fake.mean(axis=0)) ** 2)
    expected = means + np.trace(A + B - 2 * linalg.sqrtm(A @ B).real)
    assert measures.frechet_distance(real, fake) == pytest.approx(expected)
    assert measures.frechet_distance(real[:2], real[:2] + 3) == pytest.approx(4 * 9)
    point = np.tile(real.mean(axis=0), (9, 1))
    assert measures.frechet_distance(real, point) == pytest.approx(np.trace(A))


def test_dropped_mode_lowers_recall_and_spurious_mode_lowers_precision():
    def modes(*centres):
        return np.concatenate([RNG.normal(c, size=(400, 2)) for c in centres])

    both, one = modes(0, 50), modes(0, 0)
    assert measures.precision_and_recall(both, one) == pytest.approx((1, 0.5), abs=0.05)
    assert measures.precision_and_recall(one, both) == pytest.approx((0.5, 1), abs=0.05)
    assert measures.precision_and_recall(both, np.tile(both[0], (9, 1))) == (1, 1 / 800)


def test_measures_are_independent_of_block_size(monkeypatch):
    real, fake = np.random.default_rng(2).normal(size=(2, 50, 3))

    def compute_metrics():
        distance = measures.kernel_distance(real, fake)
        _, nearest = measures.nearest_neighbours(fake, real)
        return [distance, *measures.precision_and_recall(real, fake), *nearest]

    expected = compute_metrics()
    monkeypatch.setattr(measures, "PAIRS_PER_BLOCK", 7 * 50)
    assert compute_metrics() == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric",
    [measures.kernel_distance, measures.precision_and_recall, measures.nearest_neighbours],
)
def test_peak_memory_is_far_below_the_pairwise_matrix(metric, monkeypatch):
    row_count = 1000
    real, fake = np.random.default_rng(3).normal(size=(2, row_count, 3))
    monkeypatch.setattr(measures, "PAIRS_PER_BLOCK", 10 * row_count)
    tracemalloc.start()
    try:
        metric(real, fake)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < real.itemsize * row_count**2 / 8


def test_frechet_distance_of_identical_sets_is_non_negative():
    for features in np.random.default_rng(4).normal(size=(20, 30, 5)):
        assert 0 <= measures.frechet_distance(features, features) < 1e-12


@pytest.mark.parametrize("k", [0, -1, 2.5])
def test_precision_and_recall_rejects_invalid_k(k):
    with pytest.raises(ValueError, match="k must be"):
        measures.precision_and_recall(np.eye(9), np.eye(9), k)


def test_nearest_neighbours_finds_duplicates():
    cloud, rows = RNG.normal(size=(900, 5)), RNG.permutation(900)[:300]
    nearest, distance = measures.nearest_neighbours(cloud[rows] + [1e-3, 0, 0, 0, 0], cloud)
    np.testing.assert_array_equal(nearest, rows)
    np.testing.assert_allclose(distance, 1e-3)


@pytest.mark.parametrize(
    "fake, reason",
    [
        (np.zeros((9, 2)), "same columns"),
        (np.zeros((1, 3)), "needs 2 to"),
        (np.zeros((20_001, 3)), "20,000 rows"),
        ([[0, 0, 0], [0, np.nan, 0]], "Row 1"),
    ],
)
def test_measures_reject_invalid_features(fake, reason):
    with pytest.raises(ValueError, match=reason):
        measures.kernel_distance(np.zeros((9, 3)), fake)


def test_judge_classifies_and_detects_blur_and_missing_classes():
    judge, (images, labels) = fashion_judge(), pictures.clothes("test")
    assert (judge.labels(images) == labels).float().mean() > 0.89
    real, other = images[:1000], images[1000:2000]
    floor = judge.compare(real, other)
    blurred = judge.compare(real, torch.nn.functional.avg_pool2d(other, 3, 1, 1))
    half = judge.compare(real, images[1000:][labels[1000:] < 5][:1000])
    assert abs(floor["kernel distance"]) < 0.02 < blurred["kernel distance"]
    assert blurred["recall"] < floor["recall"] - 0.1
    assert half["recall"] < floor["recall"] - 0.25
    for wrong, reason in [(2 * real - 1, "between 0 and 1"), (real[:, 0], "shape")]:
        with pytest.raises(ValueError, match=reason):
            judge.features(wrong)
    with pytest.raises(ValueError, match="one image shape"):
        judge.compare(real, torch.nn.functional.pad(other, (2, 2, 2, 2)))


def test_draw_grid_pads_last_row_and_rejects_invalid_images():
    figure, ax = plt.subplots()
    grids.draw_grid(ax, torch.rand(5, 3, 4, 6), columns=3)
    assert ax.images[0].get_array().shape == (2 * 8, 3 * 10, 3)
    with pytest.raises(ValueError, match="between 0 and 1"):
        grids.draw_grid(ax, 255 * torch.rand(5, 3, 4, 6), columns=3)
    with pytest.raises(ValueError, match="equal lengths"):
        grids.draw_rows({"a": torch.rand(4, 1, 2, 2), "b": torch.rand(2, 1, 2, 2)})
    plt.close(figure)


@pytest.mark.parametrize("padding", [(1, -1), (0, 0, 1, -1)])
def test_judge_is_insensitive_to_a_shift_of_one_pixel(padding):
    real, other = pictures.clothes("test")[0][:2000].chunk(2)
    scores = fashion_judge().compare(real, torch.nn.functional.pad(other, padding))
    assert scores["kernel distance"] < 0.005  # the shipped GAN scores 0.016


def test_judge_in_training_mode_measures_as_in_evaluation_mode():
    judge, images = Judge().train(), torch.rand(8, 1, 28, 28)
    features = judge.features(images)
    assert judge.training
    torch.testing.assert_close(features, judge.eval().features(images))
