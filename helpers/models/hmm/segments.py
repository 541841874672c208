"""Weighted subsamples of long sequences, as short segments."""

from collections.abc import Iterator

import numpy as np

from helpers.models.hmm.sequences import Sequences
from helpers.models.subsampling import draw_subsamples
from helpers.numerics.arrays import Array

SEGMENT_LENGTH = 64
EMBEDDING_SIZE = 4


def draw_segments(
    data: Sequences, K: int, step_count: int, rng: np.random.Generator
) -> Iterator[Sequences]:
    """Two samples of about `step_count` steps, in which unusual segments are favoured."""
    T = len(data.x)
    starts = np.union1d(data.bounds[:-1], np.arange(0, T, SEGMENT_LENGTH))
    lengths = np.diff(starts, append=T)
    features = _summarize_segments(data.x, starts, lengths, rng)
    segment_count = round(step_count / lengths.mean())
    for indices, weights in draw_subsamples(features, K, segment_count, rng):
        order = indices.argsort()
        chosen = indices[order]
        bounds = np.append(0, lengths[chosen].cumsum())
        offsets = np.repeat(starts[chosen] - bounds[:-1], lengths[chosen])
        x = np.asfortranarray(data.x[offsets + np.arange(bounds[-1])])
        yield Sequences(x, bounds, weights[order])


def _summarize_segments(
    x: Array, starts: Array, lengths: Array, rng: np.random.Generator
) -> Array:
    """Standardised means and log spreads of the columns, or of random embeddings."""
    if x.ndim == 1:
        x = rng.normal(size=(EMBEDDING_SIZE, x.max() + 1)).take(x, axis=1).T
    means = np.add.reduceat(x, starts) / lengths[:, None]
    variances = np.add.reduceat(x**2, starts) / lengths[:, None] - means**2
    floor = 1e-3 * np.abs(np.median(variances, axis=0)) + 1e-200
    features = np.hstack([means, np.log(variances.clip(floor))])
    low, median, high = np.quantile(features, [0.1, 0.5, 0.9], axis=0)
    return (features - median) / np.maximum(
        high - low, 1e-3 * features.std(axis=0) + 1e-200
    )
