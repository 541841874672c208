"""GaussianMixture against scikit-learn's. docs/performance.md gives the method.

`python -m benchmarks.bench_gmm 5000x12x7` times one iteration at a shape (N, d, K) of
your own.
"""

import sys
import tracemalloc
import warnings
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning

from benchmarks.timing import (
    Timing,
    describe_machine,
    print_heading,
    print_row,
    time_per_iteration,
)
from helpers.models.gaussians import COVARIANCE_TYPES
from helpers.models.gmm import GaussianMixture
from helpers.numerics.arrays import Array

Shape = tuple[int, ...]
SHAPES: list[Shape] = [
    (800, 1, 2),
    (5_000, 4, 5),
    (200_000, 2, 3),
    (200_000, 2, 10),
    (50_000, 16, 8),
    (800, 64, 3),
    (2_000, 64, 5),
    (20_000, 64, 3),
    (20_000, 64, 10),
]


def make_clusters(N: int, d: int, K: int, separation: float = 2) -> Array:
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(K, d)) * separation / np.sqrt(d)
    return centres[rng.integers(K, size=N)] + rng.normal(size=(N, d))


def make_shared_initialization(X: Array, K: int, covariance_type: str) -> dict[str, Any]:
    d = X.shape[1]
    precisions = {
        "full": np.tile(np.eye(d), (K, 1, 1)),
        "tied": np.eye(d),
        "diag": np.ones((K, d)),
        "spherical": np.ones(K),
    }
    return {
        "n_components": K,
        "covariance_type": covariance_type,
        "weights_init": np.full(K, 1 / K),
        "means_init": X[:K] / 2,
        "precisions_init": precisions[covariance_type],
        "reg_covar": 1e-6,
        "tol": 0,
    }


def time_iteration(shape: Shape, covariance_type: str) -> tuple[Timing, Timing]:
    N, d, K = shape
    X = make_clusters(N, d, K)
    settings = make_shared_initialization(X, K, covariance_type)
    iteration_count = int(np.clip(6e7 / (N * K * (d + 8)), 10, 300))

    def fit(Model: type, max_iter: int) -> Any:
        return Model(**settings, max_iter=max_iter).fit(X)

    ours, theirs = fit(GaussianMixture, 10), fit(mixture.GaussianMixture, 10)
    for name in ("weights_", "means_", "covariances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 0, 1e-8)
    fits = partial(fit, GaussianMixture), partial(fit, mixture.GaussianMixture)
    return time_per_iteration(*fits, iteration_count)


def report_iterations(shapes: list[Shape]) -> None:
    print_heading("N × d, K", "Type", "Ours (ms)", "scikit-learn (ms)", "Ratio")
    ratios = []
    for N, d, K in shapes:
        for covariance_type in COVARIANCE_TYPES:
            ours, theirs = time_iteration((N, d, K), covariance_type)
            ratios.append(theirs.median / ours.median)
            print_row(
                f"{N:,} × {d}, {K}", covariance_type, ours, theirs, f"{ratios[-1]:.1f}"
            )
    print(f"\nWorst ratio {min(ratios):.1f}, geometric mean {geometric_mean(ratios):.1f}")


def report_memory() -> None:
    print_heading(
        "N × d, K", "Data (MB)", "Our peak (MB)", "scikit-learn's (MB)", "N·K·d (MB)"
    )
    for N, d, K in [(20_000, 64, 10), (20_000, 64, 40), (200_000, 64, 10)]:
        X, peaks = make_clusters(N, d, K), []
        for Model in (GaussianMixture, mixture.GaussianMixture):
            tracemalloc.start()
            Model(**make_shared_initialization(X, K, "full"), max_iter=2).fit(X)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        sizes = (X.nbytes, *peaks, X.nbytes * K)
        print_row(f"{N:,} × {d}, {K}", *(f"{size / 1e6:,.0f}" for size in sizes))


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(describe_machine("numpy", "numba", "scikit-learn"))
    custom_shapes = [tuple(map(int, shape.split("x"))) for shape in sys.argv[1:]]
    report_iterations(custom_shapes or SHAPES)
    if not custom_shapes:
        report_memory()


if __name__ == "__main__":
    main()
