"""Initial state probabilities γ (T, K) for Baum–Welch: this book's own heuristics."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from helpers.algorithms import hmm
from helpers.models.hmm.sequences import Sequences
from helpers.models.initialization import cluster, whiten_locally
from helpers.models.split_merge import propose_best_moves, propose_split_merge
from helpers.numerics.arrays import Array


def count_assignments(gamma: Array, bounds: Array) -> hmm.SufficientStatistics:
    """The counts if the states are known, or independent with probabilities `gamma`."""
    ends = bounds[1:-1] - 1
    transitions = gamma[:-1].T @ gamma[1:] - gamma[ends].T @ gamma[ends + 1]
    initial_counts = gamma[bounds[:-1]].sum(axis=0)
    return hmm.SufficientStatistics(np.nan, gamma, initial_counts, transitions.clip(0))


def soften_assignments(gamma: Array, data: Sequences) -> hmm.SufficientStatistics:
    """`count_assignments`, smoothed so that EM can still reassign every step."""
    shares = np.full(gamma.shape[1], 1 / gamma.shape[1])
    if data.weights is not None:  # an equal share of heavy steps would swamp a rare state
        shares = hmm.normalize_counts(data.get_step_weights() @ gamma, 1)
    gamma = np.asfortranarray(gamma + 0.001 * shares)
    counts = count_assignments(gamma, data.bounds).transition_counts
    A = hmm.normalize_counts(counts) + 0.05 * shares
    transition_counts = A * gamma.sum(axis=0)[:, None]
    return hmm.SufficientStatistics(np.nan, gamma, len(shares) * shares, transition_counts)


def order_states_by_time(gammas: Iterable[Array], bounds: Array, K: int) -> Iterator[Array]:
    """Assignments for a chain that the user set, which is often left-to-right."""
    position = np.concatenate([np.arange(length) / length for length in np.diff(bounds)])
    yield np.eye(K)[(K * position).astype(int)]
    for gamma in gammas:
        mean_position = position @ gamma / (gamma.sum(axis=0) + hmm.MIN_PSEUDOCOUNT)
        yield gamma[:, np.argsort(mean_position)]


def generate_vector_assignments(
    X: Array, K: int, rng: Generator, is_quick: bool
) -> Iterator[Array]:
    """Cluster standardised steps by their values, or by the statistics of a window."""
    assign = partial(cluster, K=K, rng=rng, is_quick=is_quick)
    while True:
        yield assign(X)
        yield assign(_compute_window_features(X, 21))
        yield assign(whiten_locally(X, K, True, rng, is_quick))
        yield assign(_compute_window_features(X, 5))
        yield assign(_compute_window_features(X, 61))
        log_spread = _compute_window_features(X, 41)[:, X.shape[1] :]
        yield assign(np.hstack([np.sqrt(_compute_deviations(X)), log_spread]))


def propose_vector_moves(
    X: Array, rng: Generator, is_quick: bool, weights: Any, gamma: Array
) -> Iterator[Array]:
    views = [X, _compute_window_features(X, 21), np.sqrt(_compute_deviations(X))]
    if not is_quick:
        return propose_split_merge(views, gamma, rng)
    changes = np.abs(np.diff(X, axis=0, prepend=X[1:2]))
    log_roughness = np.log(uniform_filter1d(changes, 21, axis=0).clip(0) + 1e-3)
    return propose_best_moves([*views, log_roughness], gamma, rng, weights, count=1)


def generate_symbol_assignments(
    x: Array, K: int, rng: Generator, is_quick: bool
) -> Iterator[Array]:
    """Cluster steps by their symbols' contexts or by a window, or assign at random."""
    methods = ["context", 21, "random", "context", 7, "random", "context", 61]
    for method in itertools.cycle(methods):
        embeddings = rng.normal(size=(x.max() + 1, min(2 * K, 16)))
        if method == "random":
            yield rng.dirichlet(np.full(K, 0.3), size=len(embeddings))[x]
            continue
        if method == "context":
            features = _compute_context_features(x, embeddings)
        else:
            features = uniform_filter1d(embeddings[x], size=method, axis=0)
        yield 0.1 / K + 0.9 * cluster(features, K, rng, is_quick)


def propose_symbol_moves(
    x: Array, rng: Generator, is_quick: bool, weights: Any, gamma: Array
) -> Iterator[Array]:
    embeddings = rng.normal(size=(x.max() + 1, 8))
    views = (
        _compute_context_features(x, embeddings),
        uniform_filter1d(embeddings[x], 15, axis=0),
    )
    if not is_quick:
        return propose_split_merge(views, gamma, rng)
    return propose_best_moves(views, gamma, rng, weights, count=2)


def _compute_deviations(X: Array) -> Array:
    return np.abs(X - np.median(X, axis=0))


def _compute_window_features(X: Array, width: int) -> Array:
    """The mean and the log spread of the `width` steps around each step, (T, 2d)."""
    spread = uniform_filter1d(_compute_deviations(X), width, axis=0)
    return np.hstack([uniform_filter1d(X, width, axis=0), np.log(spread.clip(0) + 0.01)])


def _compute_context_features(x: Array, embeddings: Array) -> Array:
    """For each step, the mean embeddings of what precedes and follows its symbol."""
    context = np.hstack([np.roll(embeddings[x], shift, axis=0) for shift in (1, -1)])
    totals = hmm.count_emissions(x, context - context.mean(axis=0), len(embeddings))
    return (totals / (np.bincount(x) + 10)).T[x]  # shrinks a rare symbol's mean to 0
