"""Whole fits with default settings on both sides. docs/performance.md gives the method.

`python -m benchmarks.bench_default_fits hmm lda` runs only those of gmm, hmm and lda.
"""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from hmmlearn import hmm as hmmlearn
from sklearn import decomposition, mixture

from benchmarks import datasets
from benchmarks.timing import describe_machine, print_heading, print_row, seconds
from helpers.models import gmm, hmm, lda

SEEDS = range(3)


class Job(NamedTuple):
    description: str
    X: Any
    make_ours: Callable[..., Any]  # takes random_state
    make_peer: Callable[..., Any]
    score_fn: Callable[[Any], float]  # a log-likelihood per row, step or token


def generate_mixture_jobs() -> Iterator[Job]:
    def make_job(name: str, X: Any, K: int, covariance_type: str = "full") -> Job:
        ours, peer = (
            partial(library.GaussianMixture, K, covariance_type=covariance_type)
            for library in (gmm, mixture)
        )
        description = f"{name}: {len(X):,} × {X.shape[1]}, K = {K}, {covariance_type}"
        return Job(description, X, ours, peer, lambda model: model.score(X))

    yield make_job("penguins", datasets.load_penguins(), 3)
    yield make_job("pixels", datasets.load_pixels(), 6)
    for N, d, K, separation, covariance_type in [
        (60_000, 6, 4, 12, "full"),
        (60_000, 6, 4, 12, "diag"),
        (100_000, 12, 6, 4, "full"),
        (500_000, 2, 4, 4, "full"),
        (50_000, 3, 30, 6, "full"),
        (50_000, 10, 50, 8, "full"),
        (10_000, 200, 3, 10, "full"),
        (10_000, 500, 3, 10, "full"),
        (30_000, 400, 6, 10, "diag"),
    ]:
        X = datasets.make_clusters(N, d, K, separation)
        yield make_job(
            "separated" if separation > 6 else "overlapping", X, K, covariance_type
        )


def generate_hmm_jobs() -> Iterator[Job]:
    def make_job(name: str, X: Any, K: int) -> Job:
        is_categorical = X.dtype.kind == "i"
        ours, peer = (
            partial(library.CategoricalHMM if is_categorical else library.GaussianHMM, K)
            for library in (hmm, hmmlearn)
        )
        size = f"of {X.max() + 1} symbols" if is_categorical else f"× {X.shape[1]}"
        description = f"{name}: {len(X):,} {size}, K = {K}"
        return Job(description, X, ours, peer, lambda model: model.score(X) / len(X))

    for K in (3, 6, 15):
        yield make_job("oil returns", datasets.load_oil_returns(), K)
    for T, d, K in [
        (10_000, 3, 7),
        (10_000, 2, 20),
        (10_000, 4, 50),
        (100_000, 1, 3),
        (300_000, 3, 5),
    ]:
        yield make_job("regimes", datasets.make_regimes(T, d, K, 4), K)
    for T, K in [(10_000, 15), (150_000, 3)]:
        yield make_job("letters", datasets.load_letters(T), K)
    for T, M, K in [(10_000, 20, 8), (20_000, 50, 30), (100_000, 8, 3), (300_000, 25, 5)]:
        yield make_job("symbols", datasets.make_symbols(T, M, K), K)


def generate_lda_jobs() -> Iterator[Job]:
    def make_job(name: str, counts: Any, K: int) -> Job:
        is_held_out = np.arange(counts.shape[0]) % 10 == 0
        X, prior = counts[~is_held_out], lda.get_default_prior(K)

        def score(model: Any) -> float:
            return -np.log(lda.perplexity(counts[is_held_out], model.components_, prior))

        ours = partial(lda.VariationalLDA, K)
        peer = partial(decomposition.LatentDirichletAllocation, K)
        description = f"{name}: {X.shape[0]:,} documents, {X.sum():,} tokens, K = {K}"
        return Job(description, X, ours, peer, score)

    yield make_job("planted", datasets.make_documents(200, 600, 40, 6), 6)
    yield make_job("planted", datasets.make_documents(400, 4000, 800, 12), 12)
    yield make_job("passages", datasets.load_addresses(12), 8)
    yield make_job("passages", datasets.load_addresses(1000), 20)
    yield make_job("whole addresses", datasets.load_addresses(1000, split=False), 10)


GENERATORS = {
    "gmm": generate_mixture_jobs,
    "hmm": generate_hmm_jobs,
    "lda": generate_lda_jobs,
}


def time_job(job: Job) -> None:
    job.make_ours(random_state=99).fit(job.X)  # loads the compiled loops
    times, scores = np.empty((2, 2, len(SEEDS)))
    for seed in SEEDS:
        for side, make_model in enumerate([job.make_ours, job.make_peer]):
            model = make_model(random_state=seed)
            times[side, seed] = seconds(partial(model.fit, job.X))
            scores[side, seed] = job.score_fn(model)
    ours, peer = np.median(times, axis=1)
    gain = scores[0].min() - scores[1].max()
    print_row(
        job.description, f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}", f"{gain:+.4f}"
    )


def main() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print(describe_machine("numpy", "numba", "scikit-learn", "hmmlearn"))
    for name in sys.argv[1:] or GENERATORS:
        print_heading("Data", "Ours (s)", "The peer (s)", "Ratio", "Gain")
        for job in GENERATORS[name]():
            time_job(job)


if __name__ == "__main__":
    main()
