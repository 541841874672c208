"""The data on which default fits are timed."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_sample_image

from helpers import data, text
from helpers.algorithms.hmm import HMMParams, sample_hmm, sample_markov_chain
from helpers.algorithms.lda import sample_documents
from helpers.numerics.arrays import Array


def make_clusters(N: int, d: int, K: int, separation: float, seed: int = 1) -> Array:
    """Correlated Gaussians of unequal sizes, about `separation` deviations apart."""
    rng = np.random.default_rng(seed)
    z = rng.choice(K, N, p=rng.dirichlet(np.full(K, 3)))
    X = rng.normal(size=(N, d))
    for k in range(K):
        mixing = np.eye(d) + 0.4 * rng.normal(size=(d, d)) / np.sqrt(d)
        centre = separation * K ** (1 / d) * rng.normal(size=d) / np.sqrt(2 * d)
        X[z == k] = X[z == k] @ mixing + centre
    return X


def make_transitions(K: int, rng: np.random.Generator) -> Array:
    return 0.9 * np.eye(K) + 0.1 * rng.dirichlet(np.ones(K), K)


def make_regimes(T: int, d: int, K: int, separation: float, seed: int = 1) -> Array:
    """A Gaussian hidden Markov model whose states last about ten steps."""
    rng = np.random.default_rng(seed)
    z = sample_markov_chain(np.ones(K) / K, make_transitions(K, rng), T, rng)
    means = separation * K ** (1 / d) * rng.normal(size=(K, d)) / np.sqrt(2 * d)
    return means[z] + rng.uniform(0.5, 1.5, (K, d))[z] * rng.normal(size=(T, d))


def make_symbols(T: int, M: int, K: int, seed: int = 1) -> Array:
    rng = np.random.default_rng(seed)
    B = rng.dirichlet(np.full(M, 0.3), K)
    theta = HMMParams(np.ones(K) / K, make_transitions(K, rng), B)
    return sample_hmm(theta, T, rng)[0][:, None]


def load_penguins() -> Array:
    return data.penguins()[data.PENGUIN_MEASUREMENTS].to_numpy()


def load_oil_returns() -> Array:
    return 100 * np.diff(np.log(data.oil().to_numpy())).reshape(-1, 1)


def load_letters(T: int) -> Array:
    letters = list(data.moby_dick("train").lower()[:T])
    return np.unique(letters, return_inverse=True)[1][:, None]


def load_pixels() -> Array:
    """The colours of every fourth pixel of a photograph, uniformly dequantised."""
    pixels = load_sample_image("flower.jpg").reshape(-1, 3)[::4]
    return pixels + np.random.default_rng(0).random(pixels.shape)


def load_addresses(count: int, split: bool = True) -> Any:
    """Word counts of the last `count` addresses, or of their passages."""
    texts = data.state_of_the_union()["text"].tail(count)
    counter = text.word_counter(stop_words=data.stop_words(), min_df=5, max_df=0.5)
    return counter.fit_transform(texts.map(text.passages).explode() if split else texts)


def make_documents(D: int, V: int, length: int, K: int, seed: int = 1) -> Any:
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(V, 0.05), K)
    return sparse.csr_matrix(sample_documents(phi, 0.1, np.full(D, length), rng).X)
