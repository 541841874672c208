"""Initial responsibilities for EM, from chapter 3's k-means."""

from collections.abc import Iterator

import numpy as np

from helpers.algorithms.gmm import (
    assign_to_nearest,
    compute_counts,
    estimate_means,
    k_means,
    k_means_plus_plus,
)
from helpers.numerics.arrays import Array

QUICK_WHITENING_ROWS, QUICK_WHITENING_CELLS = 600, 48


def generate_initial_responsibilities(
    X: Array,
    K: int,
    method: str,
    n_init: int,
    rotate: bool,
    rng: np.random.Generator,
    is_quick: bool = False,
) -> Iterator[Array]:
    """`n_init` arrays (N, K). `method` is a value of `init_params`."""
    for index in range(n_init):
        if method == "random":
            yield rng.dirichlet(np.ones(K), size=len(X))
        elif method == "random_from_data":
            yield assign_to_nearest(X, X[rng.choice(len(X), K, replace=False)])
        elif method == "k-means++":
            yield assign_to_nearest(X, k_means_plus_plus(X, K, rng))
        else:
            whiten = method == "mixed" and index % 2 == 1
            features = whiten_locally(X, K, rotate, rng, is_quick) if whiten else X
            yield cluster(features, K, rng, is_quick)


def cluster(X: Array, K: int, rng: np.random.Generator, is_quick: bool = False) -> Array:
    """The one-hot assignments (N, K) of k-means from k-means++."""
    return k_means(X, k_means_plus_plus(X, K, rng), max_iter=3 if is_quick else 10)


def whiten_locally(
    X: Array, K: int, rotate: bool, rng: np.random.Generator, is_quick: bool = False
) -> Array:
    """X rescaled, and rotated if `rotate`, so that its k-means cells are isotropic."""
    N, d = X.shape
    row_count, max_cells = 200 * K + 10 * d, 8 * K
    if is_quick:
        row_count = min(row_count, QUICK_WHITENING_ROWS)
        max_cells = min(max_cells, QUICK_WHITENING_CELLS)
    subsample = X[rng.permutation(N)[:row_count]]
    transform = np.eye(d) if rotate else np.ones(d)
    apply = np.matmul if rotate else np.multiply
    for cell_count in [1] + 7 * [min(max_cells, len(subsample) // 4 + 1)]:
        Y = apply(subsample, transform)
        centres = Y[rng.choice(len(Y), cell_count, replace=False)]
        gamma = k_means(Y, centres, max_iter=0 if is_quick else 3)
        r = Y - gamma @ estimate_means(Y, gamma, compute_counts(gamma))
        variances, axes = np.linalg.eigh(r.T @ r) if rotate else (np.sum(r**2, axis=0), 1.0)
        if variances.max() > 0:
            scale = np.sqrt(np.maximum(variances / variances.max(), 1e-6))
            transform = apply(transform, axes / scale)
    return apply(X, transform)
