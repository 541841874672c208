"""Chapter 3's Gaussian components on blocks of rows, and the book's variance floor.

`Sigma` is (K, d, d) for the types in `MATRIX_TYPES`, and (K, d) for the others.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from helpers.algorithms import gmm
from helpers.algorithms.gmm import MixtureParams, Posterior
from helpers.numerics.arrays import Array
from helpers.numerics.blocks import Blocks, map_blocks, partition_rows, sum_over_blocks

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
MATRIX_TYPES = ("full", "tied")
RELATIVE_VARIANCE_FLOOR = 1e-9  # as a fraction of the squared spread
ROUNDING_TOLERANCE = 1e-12  # a floor below this fraction of a variance is lost in rounding
EXP_COST = 32  # of one responsibility, in multiplications
MAX_SPREAD_ROWS = 4096
MIN_WIDE_COLUMNS = 48  # from here on, BLAS is faster than the loops for full covariances
NEGLIGIBLE_SHARE = 1e-20  # of a component's effective row count


def _invert_factor(Sigma: Array) -> Array:
    return lapack.dtrtri(np.linalg.cholesky(Sigma), lower=True)[0]


def _compute_wide_log_densities(X: Array, mu: Array, L_inverses: Array) -> Array:
    """Full covariances, as K tied models of one component each."""
    origin = np.zeros((1, X.shape[1]))
    columns = [
        gmm.compute_tied_log_densities(X - mu_k, origin, L_inverse)[:, 0]
        for mu_k, L_inverse in zip(mu, L_inverses, strict=True)
    ]
    return np.transpose(columns)


def _estimate_wide_covariances(X: Array, gamma: Array, N_k: Array, mu: Array) -> Array:
    """(3.18) without the rows that a component ignores: in many dimensions, most rows."""
    Sigma = np.empty((*mu.shape, mu.shape[1]))
    for k, shares in enumerate(gamma.T / N_k[:, None]):
        rows = shares > NEGLIGIBLE_SHARE
        r = np.sqrt(shares[rows, None]) * (X[rows] - mu[k])
        np.matmul(r.T, r, out=Sigma[k])
    return Sigma


def _get_method(covariance_type: str, d: int) -> str:
    return (
        "wide" if covariance_type == "full" and d >= MIN_WIDE_COLUMNS else covariance_type
    )


# What to compute from Sigma once for all the blocks, and the density that takes it.
_DENSITIES: dict[str, tuple[Callable, Callable]] = {
    "full": (np.linalg.cholesky, gmm.compute_cholesky_log_densities),
    "wide": (
        lambda Sigma: np.array([*map(_invert_factor, Sigma)]),
        _compute_wide_log_densities,
    ),
    "tied": (lambda Sigma: _invert_factor(Sigma[0]), gmm.compute_tied_log_densities),
    "diag": (np.ascontiguousarray, gmm.compute_diagonal_log_densities),
    "spherical": (np.ascontiguousarray, gmm.compute_diagonal_log_densities),
}
_ESTIMATORS: dict[str, Callable] = {
    "full": gmm.estimate_full_covariances,
    "wide": _estimate_wide_covariances,
    "tied": gmm.estimate_tied_covariances,
    "diag": gmm.estimate_diagonal_covariances,
    "spherical": gmm.estimate_spherical_covariances,
}


def compute_log_densities(
    X: Array, mu: Array, Sigma: Array, covariance_type: str = "full"
) -> Array:
    """log N(x_i | mu_k, Sigma_k), shape (N, K)."""
    factorize, density = _DENSITIES[_get_method(covariance_type, X.shape[1])]
    mu, factor = np.ascontiguousarray(mu, float), factorize(Sigma)
    blocks = map_blocks(lambda x: density(x, mu, factor), X, factor.size)
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


class Statistics(NamedTuple):
    """What the M-step needs. gamma stays in blocks, which saves copying it."""

    gamma: Blocks
    N_k: Array  # (K,)
    mu: Array  # (K, d)

    def join_gamma(self) -> Array:
        return np.concatenate(list(self.gamma.values()))


def _map_e_step(
    function: Callable, X: Array, theta: MixtureParams, covariance_type: str
) -> list[tuple]:
    """`function(x, posterior)` for each block x of X."""
    factorize, density = _DENSITIES[_get_method(covariance_type, X.shape[1])]
    theta = MixtureParams(theta.pi, np.ascontiguousarray(theta.mu), factorize(theta.Sigma))
    cost = theta.Sigma.size + EXP_COST * len(theta.pi)
    return map_blocks(lambda x: function(x, gmm.e_step(x, theta, density)), X, cost)


def e_step(X: Array, theta: MixtureParams, covariance_type: str) -> Posterior:
    """The log-likelihoods (N,) and responsibilities (N, K) of the rows of X."""
    posteriors = _map_e_step(lambda x, posterior: posterior, X, theta, covariance_type)
    return Posterior(*map(np.concatenate, zip(*posteriors, strict=True)))


def compute_statistics(
    X: Array, theta: MixtureParams, covariance_type: str
) -> tuple[Array, Statistics]:
    """The E-step of a fit. It sums each block for the means while that is in the cache."""
    ones = np.ones(len(theta.pi))

    def summarize(x: Array, posterior: Posterior) -> tuple:
        log_p, gamma = posterior
        return log_p, gamma, gmm.compute_counts(gamma), gmm.estimate_means(x, gamma, ones)

    results = _map_e_step(summarize, X, theta, covariance_type)
    log_p, gammas, counts, sums = zip(*results, strict=True)
    N_k = reduce(np.add, counts)
    gamma = dict(zip(partition_rows(*X.shape), gammas, strict=True))
    return np.concatenate(log_p), Statistics(
        gamma, N_k, reduce(np.add, sums) / N_k[:, None]
    )


def compute_counts_and_means(X: Array, gamma: Array) -> tuple[Array, Array]:
    """N_k (K,) and the means (K, d). Given N_k, the means are a sum over the blocks."""
    N_k = gmm.compute_counts(gamma)
    cost = len(N_k) * X.shape[1]
    return N_k, sum_over_blocks(gmm.estimate_means, X, gamma, N_k, cost=cost)


def estimate_covariances(
    X: Array,
    gamma: Array | Blocks,
    N_k: Array,
    mu: Array,
    covariance_type: str,
    is_weighted: bool = False,
) -> Array:
    """Sigma, which is a sum over the blocks given N_k and the means.

    If `is_weighted`, the rows of gamma sum to their weights, and not to 1.
    """
    K, d = mu.shape
    if covariance_type == "tied" and is_weighted:
        Sigma = estimate_covariances(X, gamma, N_k, mu, "full")
        return np.average(Sigma, axis=0, weights=N_k)[None].repeat(K, axis=0)
    cost = {"full": K * d * d, "tied": (K + d) * d}.get(covariance_type, K * d)
    estimator = _ESTIMATORS[_get_method(covariance_type, d)]
    return sum_over_blocks(estimator, X, gamma, N_k, mu, cost=cost)


def m_step(
    X: Array, gamma: Array | Statistics, covariance_type: str, weights: Array | None = None
) -> MixtureParams:
    """The parameters that maximise Q, without a floor. `weights` (N,) have a mean of 1."""
    if isinstance(gamma, Statistics):
        N_k, mu = gamma.N_k, gamma.mu
        Sigma = estimate_covariances(X, gamma.gamma, N_k, mu, covariance_type)
    else:  # an initialisation, or a subsample
        if is_weighted := weights is not None:
            gamma = np.multiply(gamma, weights[:, None], order="F")
        N_k, mu = compute_counts_and_means(X, gamma)
        Sigma = estimate_covariances(X, gamma, N_k, mu, covariance_type, is_weighted)
    return MixtureParams(N_k / len(X), mu, Sigma)


def compute_centre_and_spread(X: Array) -> tuple[Array, Array]:
    """Each column's median (d,) and robust scale (d,), from at most MAX_SPREAD_ROWS rows.

    The scale is the median gap between distinct values, times the number of gaps.
    """
    sample = X
    if len(X) > MAX_SPREAD_ROWS:
        sample = X[np.random.default_rng(0).integers(len(X), size=MAX_SPREAD_ROWS)]
    columns = np.sort(np.ascontiguousarray(sample.T), axis=1)
    spread = _compute_spread(columns)
    if sample is not X and (is_constant := spread == 0).any():  # perhaps only in the sample
        spread[is_constant] = _compute_spread(np.sort(X.T[is_constant], axis=1))
    is_constant = spread == 0
    spread[is_constant] = 1.0 if is_constant.all() else spread[~is_constant].min()
    return columns[:, len(sample) // 2], spread


def _compute_spread(columns: Array) -> Array:
    """The scale of each sorted row of `columns`, or 0 if it is constant."""
    d, N = columns.shape
    gaps = np.diff(columns, append=columns[:, -1:])
    is_gap = gaps > 2e-15 * np.abs(columns)  # 0.1 + 0.2 is still 0.3
    counts = is_gap.sum(axis=1)
    gaps = np.sort(gaps * is_gap, axis=1)
    median_gap = gaps[np.arange(d), N - 1 - counts // 2]
    # Values such as 1e-200 have gaps so small that dividing by them would overflow.
    interdecile = columns[:, round(0.9 * (N - 1))] - columns[:, round(0.1 * (N - 1))]
    lower_bound = np.maximum(1e-8 * interdecile, 1e-50 * (columns[:, -1] - columns[:, 0]))
    return np.maximum(counts * median_gap, lower_bound) * (counts > 0)


def get_variances(Sigma: Array) -> Array:
    """The diagonals (K, d), as a writable view."""
    return Sigma if Sigma.ndim == 2 else np.einsum("kjj->kj", Sigma)


def add_variance_floor(theta: MixtureParams, floor: Array) -> MixtureParams:
    """theta with `floor`, (d,) or (K, d), added to its variances."""
    pi, mu, Sigma = theta
    if Sigma.ndim == 2:
        return MixtureParams(pi, mu, Sigma + floor)
    floor = np.maximum(floor, ROUNDING_TOLERANCE * Sigma.diagonal(axis1=1, axis2=2))
    return MixtureParams(pi, mu, gmm.add_variance_floor(Sigma, floor[:, None]))


def find_collapsed_components(theta: MixtureParams, limit: Array) -> Array:
    """A mask (K,) of the components that are empty, or below the variances `limit` (d,)."""
    limit = np.maximum(limit, 100 * ROUNDING_TOLERANCE * get_variances(theta.Sigma))
    is_empty = theta.pi < ROUNDING_TOLERANCE
    if theta.Sigma.ndim == 2:
        return is_empty | (theta.Sigma < limit).any(axis=1)
    return is_empty | gmm.is_collapsed(theta.Sigma, limit)


def count_covariance_parameters(covariance_type: str, K: int, d: int) -> int:
    """The number of free parameters in Sigma."""
    size = d * (d + 1) // 2
    return {"full": K * size, "tied": size, "diag": K * d, "spherical": K}[covariance_type]
