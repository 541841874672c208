"""Weighted subsamples that keep rare and outlying rows, for searches on large data."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from helpers.algorithms.gmm import k_means_plus_plus
from helpers.numerics.arrays import Array
from helpers.numerics.blocks import map_blocks

PILOT_ROWS_PER_CELL = 50
UNIFORM_SHARE, CELL_SHARE, DISTANCE_SHARE = 0.5, 0.2, 0.3


class Subsample(NamedTuple):
    indices: Array
    weights: Array  # the reciprocal of each row's probability of inclusion


def draw_subsamples(
    X: Array, K: int, size: int, rng: np.random.Generator
) -> tuple[Subsample, Subsample]:
    """Two samples of about `size` rows of X: one to fit, and one to rank the fits.

    A weighted sum over either is an unbiased estimate of the sum over X. A row is more
    likely to be drawn if its k-means++ cell is small, or if it lies far from the centre.
    """
    N = len(X)
    cells, distances = _assign_cells(X, min(K + 2, N), rng)
    counts = np.bincount(cells)
    mean_distances = np.bincount(cells, distances) / np.maximum(counts, 1)
    # The offset and float32 keep rounding errors from deciding between equal ratios.
    offset = 1e-12 * np.median(mean_distances) + 1e-300
    ratios = (distances + offset) / (mean_distances[cells] + offset)
    ranked = np.argsort(-ratios.astype(np.float32))
    ranks = np.argsort(cells[ranked].astype(np.int16), kind="stable")
    order = ranked[ranks]  # by cell and then by distance, which stratifies the sample
    by_rank = 1 / (size / 40 + ranks)  # ranks do not depend on the scale
    by_cell = 1 / counts[cells[order]]
    importance = (
        UNIFORM_SHARE / N
        + CELL_SHARE / by_cell.sum() * by_cell
        + DISTANCE_SHARE / by_rank.sum() * by_rank
    )
    probabilities = np.minimum(size * importance, 1)
    edges = np.cumsum(probabilities)

    def draw(start: float) -> Subsample:  # systematic sampling
        chosen = np.unique(np.searchsorted(edges, np.arange(start, edges[-1])))
        return Subsample(order[chosen], 1 / probabilities[chosen])

    start = rng.random()
    return draw(start), draw((start + 0.5) % 1)


def _assign_cells(X: Array, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """Each row's nearest centre, and its squared distance from it."""
    pilot = X[rng.integers(len(X), size=PILOT_ROWS_PER_CELL * count)]
    centres = k_means_plus_plus(pilot, count, rng)
    cells = cdist(pilot, centres, "sqeuclidean").argmin(axis=1)
    centres = np.array([pilot[cells == k].mean(axis=0) for k in np.unique(cells)])

    def assign(x: Array) -> tuple[Array, Array]:
        distances = cdist(x, centres, "sqeuclidean")
        nearest = distances.argmin(axis=1)
        return nearest, distances[np.arange(len(x)), nearest]

    blocks = map_blocks(assign, X, 4 * centres.size)
    return tuple(map(np.concatenate, zip(*blocks, strict=True)))
