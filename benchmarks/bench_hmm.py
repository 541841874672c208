"""The hidden Markov models beside hmmlearn's. docs/performance.md gives the method.

`python -m benchmarks.bench_hmm 40x500x6` times a shape (sequences, length, K) of your own.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from statistics import geometric_mean
from typing import Any

import numpy as np
from hmmlearn import hmm as hmmlearn
from sklearn.exceptions import ConvergenceWarning

from benchmarks.timing import (
    describe_machine,
    print_heading,
    print_row,
    seconds,
    time_per_iteration,
    time_side_by_side,
)
from helpers.models import hmm

Shape = tuple[int, ...]
SHAPES: list[Shape] = [
    (1, 1_000, 2),
    (1, 30_000, 2),
    (1, 1_000_000, 2),
    (1, 3_584, 3),
    (1, 200_000, 4),
    (1, 50_000, 8),
    (1, 20_000, 16),
    (1, 5_000, 64),
    (2_000, 20, 2),
    (2_000, 20, 12),
]
EMISSION_DIMENSIONS = {"30 symbols": 0, "1 Gaussian": 1, "diag, d = 8": 8, "full, d = 4": 4}
LIBRARIES = [("ours", hmm), ("reference", hmmlearn)]


class Comparison:
    """The same data and initial parameters, for either library."""

    def __init__(self, shape: Shape, emission_type: str, banded: bool = False) -> None:
        count, length, self.K = shape
        self.emission_type = emission_type
        self.lengths = np.full(count, length)
        K, d = self.K, EMISSION_DIMENSIONS[emission_type]
        rng = np.random.default_rng(0)
        allowed = np.eye(K) + np.eye(K, k=1) if banded else 1
        A = (rng.random((K, K)) + K * np.eye(K)) * allowed
        self.initial = {"startprob_": np.full(K, 1 / K), "transmat_": A / A.sum(1)[:, None]}
        if d:
            covars = (
                np.tile(np.eye(d), (K, 1, 1))
                if "full" in emission_type
                else np.ones((K, d))
            )
            self.initial |= {"means_": rng.normal(size=(K, d)), "covars_": covars}
        else:
            self.initial["emissionprob_"] = rng.dirichlet(np.ones(30), size=K)
        samples = [self.build_model(hmm).sample(length, seed)[0] for seed in range(count)]
        self.X = np.concatenate(samples)

    def build_model(self, library: Any, n_iter: int = 1) -> Any:
        settings: dict[str, Any] = {"n_iter": n_iter, "init_params": "", "tol": -np.inf}
        settings |= {"implementation": "scaling", "startprob_prior": 1}
        if EMISSION_DIMENSIONS[self.emission_type]:
            covariance_type = "full" if "full" in self.emission_type else "diag"
            model = library.GaussianHMM(self.K, covariance_type, covars_prior=0, **settings)
        else:
            model = library.CategoricalHMM(self.K, **settings)
        for name, value in self.initial.items():
            setattr(model, name, value.copy())
        return model

    def fit(self, library: Any, n_iter: int) -> Any:
        return self.build_model(library, n_iter).fit(self.X, self.lengths)

    def time_iteration(self) -> tuple[str, float]:
        ours, reference = self.fit(hmm, 3), self.fit(hmmlearn, 3)
        for name in self.initial:
            np.testing.assert_allclose(
                getattr(ours, name), getattr(reference, name), 0, 1e-8
            )
        operation_count = len(self.X) * (self.K + 4) ** 2 + 1e4 * len(self.lengths)
        iterations = int(np.clip(4e7 / operation_count, 3, 100))
        fits = partial(self.fit, hmm), partial(self.fit, hmmlearn)
        our_time, reference_time = time_per_iteration(*fits, iterations)
        return str(our_time), reference_time.median / our_time.median

    def measure_speedup(self, operation: Callable[[Any], object]) -> float:
        models = {name: self.build_model(library) for name, library in LIBRARIES}
        timings = time_side_by_side(
            {
                name: partial(seconds, partial(operation, model))
                for name, model in models.items()
            }
        )
        return timings["reference"].median / timings["ours"].median


def format_shape(shape: Shape) -> str:
    return "{:,} × {:,}, {}".format(*shape)


def report_iterations(shapes: list[Shape], banded: bool = False) -> None:
    print_heading("Sequences × length, K", "1 Gaussian: ours (ms)", *EMISSION_DIMENSIONS)
    ratios: list[float] = []
    for shape in shapes:
        results = {
            emission_type: Comparison(shape, emission_type, banded).time_iteration()
            for emission_type in EMISSION_DIMENSIONS
        }
        ratios += [ratio for _, ratio in results.values()]
        print_row(
            format_shape(shape),
            results["1 Gaussian"][0],
            *(f"{r:.1f}" for r in ratios[-4:]),
        )
    print(f"\nWorst ratio {min(ratios):.1f}, geometric mean {geometric_mean(ratios):.1f}")


def report_inference_and_sampling(shapes: list[Shape]) -> None:
    print_heading("Sequences × length, K", "Emissions", "Viterbi", "Scoring", "Sampling")
    for shape in shapes:
        for emission_type in list(EMISSION_DIMENSIONS)[:2]:
            comparison = Comparison(shape, emission_type)
            arguments = {"X": comparison.X, "lengths": comparison.lengths}
            ours, reference = comparison.build_model(hmm), comparison.build_model(hmmlearn)
            np.testing.assert_allclose(
                ours.decode(**arguments)[0], reference.decode(**arguments)[0]
            )
            np.testing.assert_allclose(
                ours.score(**arguments), reference.score(**arguments)
            )
            operations = [
                methodcaller("decode", **arguments),
                methodcaller("score", **arguments),
                methodcaller("sample", 2000),
            ]
            print_row(
                format_shape(shape),
                emission_type,
                *(
                    f"{comparison.measure_speedup(operation):.1f}"
                    for operation in operations
                ),
            )


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print(describe_machine("numpy", "numba", "hmmlearn"))
    requested_shapes = [tuple(map(int, shape.split("x"))) for shape in sys.argv[1:]]
    report_iterations(requested_shapes or SHAPES)
    report_inference_and_sampling(requested_shapes or [SHAPES[i] for i in (0, 1, 5, 7, 9)])
    if not requested_shapes:
        print("\nLeft-to-right models, whose zeros call for logarithms:")
        report_iterations([(200, 200, 5)], banded=True)


if __name__ == "__main__":
    main()
