"""Run `gibbs_sweep` on several threads."""

import itertools
import math
from typing import NamedTuple, Self

import numpy as np

from helpers.algorithms.lda import count_topics, gibbs_sweep
from helpers.numerics import progress, threads
from helpers.numerics.arrays import Array
from helpers.numerics.corpora import Counts, expand_tokens

MIN_BLOCK_TOKENS, MAX_PARALLEL_BLOCKS = 20_000, 16


class Schedule(NamedTuple):
    documents: Array  # (N,), the document of each token
    words: Array  # (N,)
    rounds: list[list[slice]]  # the blocks of one round share no document or word
    shape: tuple[int, int]  # (D, V)


def make_schedule(X: Counts) -> Schedule:
    """Partition the tokens into P × P blocks, whatever the number of threads."""
    documents, words = expand_tokens(X)
    max_block_count = max(len(words) / MIN_BLOCK_TOKENS, 1)
    P = min(2 ** int(math.log(max_block_count, 4)), MAX_PARALLEL_BLOCKS)

    def assign_ranges(indices: Array) -> Array:
        """Which of P ranges, with about equal token counts, each index is in."""
        counts = np.bincount(indices)
        return ((counts.cumsum() - counts) * P // len(indices)).astype(np.int16)[indices]

    row, column = assign_ranges(documents), assign_ranges(words)
    block = (column - row) % P * P + row
    order = block.argsort(kind="stable")
    stops = np.bincount(block, minlength=P * P).cumsum().tolist()
    slices = [slice(*pair) for pair in itertools.pairwise([0, *stops])]
    rounds = [slices[start : start + P] for start in range(0, P * P, P)]
    return Schedule(documents[order], words[order], rounds, X.shape)


class Chain:
    """The topic `z` of each token of a schedule, and the counts of those topics."""

    def __init__(self, schedule: Schedule, z: Array, K: int, rng: np.random.Generator):
        self.schedule = schedule
        self.z = z.astype(np.uint32)
        documents, words, rounds, (D, V) = schedule
        self.n_dk, n_kv, self.n_k = count_topics(documents, words, self.z, D, K, V)
        self.n_kv = np.asfortranarray(n_kv)  # the sweep reads one column at a time
        self.rngs = [
            np.random.default_rng(s) for s in rng.integers(2**63, size=len(rounds))
        ]

    def sweep(self, alpha: float, beta: float, sweep_count: int = 1) -> Self:
        """Resample every token. Each block of a round updates its own copy of `n_k`."""

        def sweep_block(job: tuple[slice, np.random.Generator]) -> Array:
            block, rng = job
            tokens = self.schedule.documents[block], self.schedule.words[block]
            n_k = self.n_k.copy()
            counts = self.n_dk, self.n_kv, n_k
            u = rng.random(block.stop - block.start)
            gibbs_sweep(*tokens, self.z[block], counts, float(alpha), float(beta), u)
            return n_k - self.n_k

        for _ in range(sweep_count):
            for blocks in self.schedule.rounds:
                jobs = list(zip(blocks, self.rngs, strict=True))
                self.n_k += sum(threads.parallel_map(sweep_block, jobs))
            progress.count_iteration()
        return self
