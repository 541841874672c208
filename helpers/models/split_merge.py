"""Split–merge moves on the responsibilities gamma (N, K): this book's own heuristics."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from helpers.algorithms.gmm import assign_to_nearest, compute_counts, estimate_means
from helpers.models.initialization import cluster
from helpers.numerics.arrays import Array

GAUSSIAN_SPLIT_LOSS = np.log(2) + np.log(1 - 2 / np.pi) / 2
MAX_SPLIT_ROWS = 200
SMALL_COMPONENT_SHARE = 0.02  # of the mean component's size


class Split(NamedTuple):
    component: int
    members: Array  # the indices of its rows
    halves: Array  # (len(members), 2), one-hot
    gain: float = 0.0


def propose_split_merge(
    views: Sequence[Array], gamma: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """The most similar pair merged, and each other component split in each view (N, d)."""
    merged, freed = _find_most_similar(_compute_similarity(gamma.T @ gamma))
    labels = gamma.argmax(axis=1)
    for X in views:
        for k in np.setdiff1d(labels, [merged, freed]):
            members = np.flatnonzero(labels == k)
            split = Split(k, members, cluster(X[members], 2, rng))
            yield _apply_move(gamma, merged, freed, split)


def propose_best_moves(
    views: Sequence[Array], gamma: Array, rng: np.random.Generator, weights: Any, count: int
) -> Iterator[Array]:
    """The `count` most promising moves in each view. The rows may have `weights` (N,).

    A very small component is also merged into its most similar, in one more move.
    """
    weights = np.ones(len(gamma)) if weights is None else weights
    similarity = _compute_similarity((gamma.T * weights) @ gamma)
    merges = [(_find_most_similar(similarity), count)]
    sizes = weights @ gamma
    smallest = sizes.argmin()
    if (
        sizes[smallest] < SMALL_COMPONENT_SHARE * sizes.mean()
        and smallest not in merges[0][0]
    ):
        merges.append(((similarity[smallest].argmax(), smallest), 1))
    for (merged, freed), limit in merges:
        labels = gamma.argmax(axis=1)
        labels[labels == freed] = merged  # their union can be split in another way
        groups = {k: np.flatnonzero(labels == k) for k in np.unique(labels)}
        for X in views:
            splits = (_find_split(k, i, X[i], weights[i], rng) for k, i in groups.items())
            for split in sorted(splits, key=lambda split: -split.gain)[:limit]:
                yield _apply_move(gamma, merged, freed, split)


def _compute_similarity(overlap: Array) -> Array:
    """The cosines between the columns of gamma, from their inner products (K, K)."""
    norms = np.sqrt(overlap.diagonal()) + 1e-100
    similarity = (overlap + overlap.T) / np.outer(norms, norms) / 2  # exactly symmetric
    similarity[:, norms < 1e-6] = 1  # an empty component is merged first
    np.fill_diagonal(similarity, -1)
    return similarity


def _find_most_similar(similarity: Array) -> tuple[Any, Any]:
    return divmod(similarity.argmax(), len(similarity))


def _apply_move(gamma: Array, merged: int, freed: int, split: Split) -> Array:
    k, members, halves, _ = split
    proposal = gamma.copy(order="F")
    proposal[:, merged] += gamma[:, freed]
    proposal[:, freed] = 0
    proposal[members[:, None], [k, freed]] = proposal[members, k, None] * halves
    return proposal


def _find_split(
    k: int, members: Array, X: Array, weights: Array, rng: np.random.Generator
) -> Split:
    """The better 2-means split: of rows drawn by weight, or uniformly for rare ones."""
    splits = []
    for p in (weights / weights.sum(), None):
        sample = X[rng.choice(len(X), MAX_SPLIT_ROWS, p=p)]
        gamma = cluster(sample, 2, rng, is_quick=True)
        halves = assign_to_nearest(X, estimate_means(sample, gamma, compute_counts(gamma)))
        if halves[0, 1]:  # or rounding would choose between two orders of one split
            halves = 1 - halves
        splits.append(Split(k, members, halves, _estimate_split_gain(X, halves, weights)))
    return max(splits, key=lambda split: split.gain)


def _estimate_split_gain(X: Array, halves: Array, weights: Array) -> float:
    """The gain in log-likelihood from two Gaussians, on the line through their means.

    Hard assignments understate it, by GAUSSIAN_SPLIT_LOSS per row if X is one Gaussian.
    It is divided by the scale of its sampling error, or large components would always win.
    """
    gamma = halves * weights[:, None]
    counts = compute_counts(gamma)
    mu = estimate_means(X, gamma, counts)
    direction, shares = mu[1] - mu[0], counts / counts.sum()
    within = weights @ ((X - halves @ mu) @ direction) ** 2 / counts.sum()
    if not within:
        return -np.inf
    between = shares.prod() * (direction @ direction) ** 2
    per_row = np.log1p(between / within) / 2 + shares @ np.log(shares)
    per_row += GAUSSIAN_SPLIT_LOSS * 2 * np.sqrt(shares.prod())  # 0 if a half is empty
    return float(per_row * weights.sum() / np.linalg.norm(weights))
