"""Run the page's recursions over many sequences, in log space where scaling underflows.

`theta.B` is a (K, M) array for symbols, or `MixtureParams` for Gaussians. Emission
probabilities are stored as (K, T), so that loops over time read contiguous memory.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from helpers.algorithms.hmm import (
    HMMParams,
    SufficientStatistics,
    e_step,
    forward,
    log_e_step,
    log_forward,
    pool_statistics,
    viterbi,
)
from helpers.models import gaussians
from helpers.models.hmm.sequences import Sequences
from helpers.numerics.arrays import Array
from helpers.numerics.elementary import exp_in_place, sum_logs
from helpers.numerics.jit import njit

MIN_PREDICTION = 1e-100  # above it, what `forward` loses to underflow is below rounding


class ImpossibleSequenceError(ValueError):
    def __str__(self) -> str:
        return f"X has probability 0: no state path emits it as far as step {self.args[0]}."


def filter_sequences(
    theta: HMMParams, data: Sequences, log_space: bool = False
) -> tuple[float, Array]:
    """The total log-likelihood, and the filtered probabilities (T, K)."""
    if not log_space:
        b, log_scale = _compute_emissions(theta.B, data, log_space=False)
        if _is_scaling_safe(theta.pi, theta.A, b, data.bounds):
            alpha, c = _map_forward(theta.pi, theta.A, b, data.bounds)
            if np.isfinite(log_likelihood := sum_logs(c)):
                return log_likelihood + log_scale, alpha
    log_b, log_scale = _compute_emissions(theta.B, data, log_space=True)
    log_alpha, log_c = _filter_in_log_space(theta, log_b, data.bounds)
    return log_c.sum() + log_scale, np.exp(log_alpha)


def smooth_sequences(
    theta: HMMParams, data: Sequences, log_space: bool = False
) -> SufficientStatistics:
    """The E-step, pooled over all the sequences. `data.weights` apply to all but γ."""
    weights = np.ones(len(data.bounds) - 1) if data.weights is None else data.weights
    if not log_space:
        b, log_scale = _compute_emissions(theta.B, data, log_space=False)
        if _is_scaling_safe(theta.pi, theta.A, b, data.bounds):
            log_likelihood, *rest = _map_e_step(theta.pi, theta.A, b, data.bounds, weights)
            if np.isfinite(log_likelihood):
                return SufficientStatistics(log_likelihood + log_scale, *rest)
    log_b, log_scale = _compute_emissions(theta.B, data, log_space=True)
    results = _map_in_log_space(log_e_step, theta, log_b, data.bounds)
    pooled = pool_statistics([*map(_apply_weight, results, weights)])
    if not np.isfinite(pooled.log_likelihood):
        _filter_in_log_space(theta, log_b, data.bounds)  # raises, and names the step
    return pooled._replace(
        log_likelihood=pooled.log_likelihood + log_scale,
        gamma=np.asfortranarray(pooled.gamma),
    )


def decode_sequences(theta: HMMParams, data: Sequences) -> tuple[float, Array]:
    """log p(X, Z) for the most probable path Z, and that path (T,)."""
    log_b, log_scale = _compute_emissions(theta.B, data, log_space=True)
    log_pi, log_A = _log(theta.pi), _log(theta.A)
    log_joint, path = _map_viterbi(log_pi, log_A, log_b, data.bounds)
    if log_joint < -1e9:  # an outlier's term rounds away the other steps', so remove it
        log_b -= _filter_in_log_space(theta, log_b, data.bounds)[1]
        _, path = _map_viterbi(log_pi, log_A, log_b, data.bounds)
    return log_joint + log_scale, path


def _apply_weight(statistics: SufficientStatistics, weight: float) -> SufficientStatistics:
    log_likelihood, gamma, initial_counts, transition_counts = statistics
    return SufficientStatistics(
        weight * log_likelihood, gamma, weight * initial_counts, weight * transition_counts
    )


def _log(p: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(p)


def _compute_emissions(B: Any, data: Sequences, log_space: bool) -> tuple[Array, float]:
    """b or log b (K, T), scaled to a maximum of 1 at each step; and the total log scale."""
    x = data.x
    if isinstance(B, np.ndarray):
        table = _log(B)  # a column for each symbol
    else:
        covariance_type = "diag" if B.Sigma.ndim == 2 else "full"
        table = gaussians.compute_log_densities(x, B.mu, B.Sigma, covariance_type).T
    table = np.ascontiguousarray(table)
    maxima = _rescale_columns(table, log_space)
    if isinstance(B, np.ndarray):
        table, maxima = table.take(x, axis=1), maxima.take(x)
    if data.weights is None:
        return table, maxima.sum()
    return table, float(np.add.reduceat(maxima, data.bounds[:-1]) @ data.weights)


@njit
def _rescale_columns(table: Array, log_space: bool) -> Array:
    """Subtract each column's maximum in place, and return the maxima."""
    maxima = np.full(table.shape[1], -1e300)  # finite, so a column of −inf stays −inf
    for row in table:
        for m in range(len(row)):
            maxima[m] = row[m] if row[m] > maxima[m] else maxima[m]
    for row in table:
        for m in range(len(row)):
            row[m] -= maxima[m]
    if not log_space:
        exp_in_place(table)
    return maxima


@njit
def _is_fully_connected(pi: Array, A: Array) -> bool:
    return min(pi.min(), A.min()) > MIN_PREDICTION


def _is_scaling_safe(pi: Array, A: Array, b: Array, bounds: Array) -> bool:
    """Whether each sequence's c_1, and every later prediction, exceeds MIN_PREDICTION."""
    if _is_fully_connected(pi, A):  # a prediction is an average of a column of A
        return True
    alpha, c = _map_forward(pi, A, b, bounds)
    return c[bounds[:-1]].min() > MIN_PREDICTION and (alpha @ A).min() > MIN_PREDICTION


def _filter_in_log_space(
    theta: HMMParams, log_b: Array, bounds: Array
) -> tuple[Array, Array]:
    results = _map_in_log_space(log_forward, theta, log_b, bounds)
    log_c = np.concatenate([result.log_c for result in results])
    if not np.isfinite(log_c).all():
        raise ImpossibleSequenceError(np.isfinite(log_c).argmin())
    return np.concatenate([result.log_alpha for result in results]), log_c


def _map_in_log_space(
    recursion: Callable, theta: HMMParams, log_b: Array, bounds: Array
) -> list[Any]:
    log_pi, log_A = _log(theta.pi), _log(theta.A)
    rows = np.ascontiguousarray(log_b.T)
    return [recursion(log_pi, log_A, rows[start:stop]) for start, stop in pairwise(bounds)]


@njit
def _get_steps(b: Array, start: int, stop: int) -> Array:
    return np.ascontiguousarray(b[:, start:stop]).T


@njit
def _set_steps(destination: Array, start: int, values: Array) -> None:
    for j in range(values.shape[1]):
        for t in range(len(values)):
            destination[start + t, j] = values[t, j]


@njit
def _map_forward(pi: Array, A: Array, b: Array, bounds: Array) -> tuple[Array, Array]:
    if len(bounds) == 2:
        return forward(pi, A, b.T)
    alpha = np.empty_like(b.T)
    c = np.empty(len(alpha))
    for s in range(len(bounds) - 1):
        alpha_s, c_s = forward(pi, A, _get_steps(b, bounds[s], bounds[s + 1]))
        _set_steps(alpha, bounds[s], alpha_s)
        for t, c_t in enumerate(c_s):
            c[bounds[s] + t] = c_t
    return alpha, c


@njit
def _map_e_step(pi: Array, A: Array, b: Array, bounds: Array, weights: Array) -> tuple:
    """The fields of `SufficientStatistics`, pooled without a Python call per sequence."""
    if len(bounds) == 2 and weights[0] == 1:
        return e_step(pi, A, b.T)[:]
    log_likelihood = 0.0
    gamma = np.empty_like(b.T)
    initial_counts = np.zeros(pi.shape)
    transition_counts = np.zeros(A.shape)
    for s in range(len(bounds) - 1):
        statistics = e_step(pi, A, _get_steps(b, bounds[s], bounds[s + 1]))
        log_likelihood += weights[s] * statistics.log_likelihood
        _set_steps(gamma, bounds[s], statistics.gamma)
        for i in range(len(pi)):
            initial_counts[i] += weights[s] * statistics.initial_counts[i]
            for j in range(len(pi)):
                transition_counts[i, j] += weights[s] * statistics.transition_counts[i, j]
    return log_likelihood, gamma, initial_counts, transition_counts


@njit
def _map_viterbi(
    log_pi: Array, log_A: Array, log_b: Array, bounds: Array
) -> tuple[float, Array]:
    log_joint = 0.0
    path = np.empty(bounds[-1], np.int64)
    for s in range(len(bounds) - 1):
        result = viterbi(log_pi, log_A, log_b.T[bounds[s] : bounds[s + 1]])
        log_joint += result.log_delta[-1, result.path[-1]]
        for t, state in enumerate(result.path):
            path[bounds[s] + t] = state
    return log_joint, path
