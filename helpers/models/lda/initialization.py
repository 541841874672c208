"""Initialise a chain by splitting and merging topics: this book's own heuristic."""

import math

import numpy as np

from helpers.algorithms.lda import normalize, sample_categorical
from helpers.models.lda.chain import Chain, Schedule, make_schedule
from helpers.models.lda.documents import update_documents
from helpers.numerics.arrays import Array
from helpers.numerics.corpora import Counts
from helpers.numerics.jit import njit

MIN_SUBSAMPLE_TOKENS, SUBSAMPLE_TOKENS_PER_TOPIC = 15_000, 1500
MIN_SUBSAMPLE_LENGTH = 100  # no document is thinned to fewer tokens
SMOOTHING = 0.01  # of the topics that pass from one subsample to the next


def initialize_chain(
    X: Counts, K: int, alpha: float, beta: float, init: str, rng: np.random.Generator
) -> Chain:
    """A chain at random topics, or after rounds of split-merge (section 6.5).

    On a large corpus the two long rounds use subsamples. The second favours the documents
    that the topics explain worst, which is where a rare topic would be.
    """
    schedule = make_schedule(X)
    N, low_alpha = len(schedule.words), min(alpha, 1 / K)
    size = max(MIN_SUBSAMPLE_TOKENS, SUBSAMPLE_TOKENS_PER_TOPIC * K, N // 10)
    is_large = init != "random" and 8 * size < N
    sample = _draw_subsample(X, size / N, rng) if is_large else schedule
    chain = Chain(sample, rng.integers(K, size=len(sample.words)), K, rng)
    if init == "random":
        return chain
    chain = _split_and_merge(chain, max(alpha, 0.5), beta, 60, rng)
    if is_large:
        sample = _draw_subsample(X, size / N, rng, _compute_surprisal(X, chain))
        chain = _transfer_topics(chain, sample, rng).sweep(low_alpha, beta, 2)
        chain = _split_and_merge(chain, low_alpha, beta, 30, rng)
        chain = _transfer_topics(chain, schedule, rng).sweep(low_alpha, beta, 2)
    for _ in range(3):
        chain = _split_and_merge(chain, low_alpha, beta, 6 if is_large else 30, rng)
    return chain.sweep(alpha, beta, 5 if is_large else 20)


def merge_topics(n_kv: Array, K: int) -> Array:
    """Each topic's new index below K, after greedy merges by the cost (6.22)."""
    n_kv = np.array(n_kv, float, order="C")
    n_k = n_kv.sum(axis=1) + 1e-9
    sqrt_phi = np.sqrt(n_kv / n_k[:, None])
    overlap = sqrt_phi @ sqrt_phi.T
    is_excluded = np.eye(len(n_k), dtype=bool)
    group = np.arange(len(n_k))
    for _ in range(len(n_k) - K):
        cost = 4 * (1 - overlap) / (1 / n_k[:, None] + 1 / n_k)
        j, k = np.unravel_index(np.where(is_excluded, np.inf, cost).argmin(), cost.shape)
        n_kv[j] += n_kv[k]
        n_k[j] += n_k[k]
        sqrt_phi[j] = np.sqrt(n_kv[j] / n_k[j])
        overlap[j] = overlap[:, j] = sqrt_phi @ sqrt_phi[j]
        is_excluded[k] = is_excluded[:, k] = True
        group[group == k] = j
    return np.unique(group, return_inverse=True)[1]


def _split_and_merge(
    chain: Chain, alpha: float, beta: float, sweep_count: int, rng: np.random.Generator
) -> Chain:
    schedule, (D, K) = chain.schedule, chain.n_dk.shape
    is_moved = rng.integers(2, size=D)[schedule.documents]
    split = Chain(schedule, chain.z + K * is_moved, 2 * K, rng)
    split.sweep(alpha, beta, sweep_count)
    return Chain(schedule, merge_topics(split.n_kv, K)[split.z], K, rng)


def _draw_subsample(
    X: Counts, fraction: float, rng: np.random.Generator, surprisal: Array | None = None
) -> Schedule:
    """About `fraction` of the tokens, by shortening documents and then by omitting some.

    Given each document's `surprisal`, as many tokens again come from those with the most.
    """
    lengths = X.sum(axis=1)
    rates = np.clip(MIN_SUBSAMPLE_LENGTH / np.maximum(lengths, 1), fraction, 1)
    count = math.ceil(len(lengths) * fraction * lengths.sum() / (rates @ lengths))
    rows = np.sort(rng.permutation(np.flatnonzero(lengths))[:count])
    if surprisal is not None:
        worst = np.argsort(-surprisal)
        worst = worst[lengths[worst].cumsum() < fraction * lengths.sum()]
        rows, rates[worst] = np.union1d(rng.permutation(rows)[count // 3 :], worst), 1
    sample = X[rows]
    entry_rates = rates[rows].repeat(np.diff(sample.indptr))
    sample.data = rng.binomial(sample.data.astype(int), entry_rates).astype(float)
    return make_schedule(sample)


def _compute_surprisal(X: Counts, chain: Chain) -> Array:
    """How far each document's log-probability (D,) is below the mean for its length."""
    phi = normalize(chain.n_kv + SMOOTHING)
    q = update_documents(X, np.log(phi), 1 / len(phi), max_steps=2)
    log_p = X.copy()
    log_p.data *= np.log(X.data / q.r.data * phi.max(axis=0)[X.indices])
    lengths = X.sum(axis=1)
    totals = log_p.sum(axis=1) - lengths * np.log(q.a.sum(axis=1))
    return (lengths * totals.sum() / lengths.sum() - totals) / np.sqrt(lengths + 1)


def _transfer_topics(chain: Chain, schedule: Schedule, rng: np.random.Generator) -> Chain:
    u = rng.random(len(schedule.words))
    z = _draw_topics(chain.n_kv.T + SMOOTHING, schedule.words, u)
    return Chain(schedule, z, len(chain.n_k), rng)


@njit
def _draw_topics(weights: Array, words: Array, u: Array) -> Array:
    """A topic for each token, in proportion to its word's row of `weights` (V, K)."""
    z = np.empty_like(words)
    for i, v in enumerate(words):
        z[i] = sample_categorical(weights[v], u[i])
    return z
