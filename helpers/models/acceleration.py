"""SQUAREM: extrapolate from two EM iterations (Varadhan and Roland, 2008, scheme 3).

It works on the square roots of probabilities and covariances, so that every extrapolated
point is a valid model and a probability of 0 stays 0.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from helpers.algorithms.gmm import EMRun, MixtureParams
from helpers.models.gaussians import get_variances
from helpers.numerics.arrays import Array

STEP_LIMIT_FACTOR = 4.0
MIN_STEP = 1.5  # below it, EM is fast enough


def run_squarem(
    run: EMRun, expect: Callable, maximize: Callable, max_iter: int, tol: float
) -> EMRun:
    """`run_em`, with an extrapolation after every second iteration.

    The history has the objective of each accepted M-step's result, and never decreases
    because of an extrapolation.
    """
    theta, history = run.theta, list(run.history)
    max_step = STEP_LIMIT_FACTOR
    path = [theta]

    def iterate(theta: Any) -> tuple[float, Any]:
        log_p, statistics = expect(theta)
        return float(log_p.sum()) / len(log_p), maximize(statistics)

    while len(history) < max_iter:
        if len(history) >= 2 and abs(history[-1] - history[-2]) < tol:
            break
        if len(path) == 3:
            candidate, step = extrapolate(path, max_step)
            path = [theta]
            if step > MIN_STEP:
                start = _try_iteration(iterate, candidate)[1]
                objective, result = _try_iteration(iterate, start)
                if objective >= history[-1]:
                    history.append(objective)
                    theta, path = result, [start, result]
                    max_step *= STEP_LIMIT_FACTOR if step == max_step else 1
                    continue
                max_step = max(step / STEP_LIMIT_FACTOR, 2)
        objective, theta = iterate(theta)
        history.append(objective)
        path.append(theta)
    return EMRun(theta, tuple(history))


def _try_iteration(iterate: Callable, theta: Any) -> tuple[float, Any]:
    """An extrapolated covariance can be singular to rounding."""
    try:
        return iterate(theta)
    except np.linalg.LinAlgError:
        return -np.inf, theta


def extrapolate(path: list[Any], max_step: float) -> tuple[Any, float]:
    """The extrapolation of three iterates, and its step length. 1 gives the third."""
    u_0, u_1, u_2 = map(_take_roots, path)
    r = [b - a for a, b in zip(u_0, u_1, strict=True)]
    v = [c - b - first for first, b, c in zip(r, u_1, u_2, strict=True)]
    scales = _get_scales(path[2])
    r_norm, v_norm = (
        sum(np.square(part * scale).sum() for part, scale in zip(w, scales, strict=True))
        for w in (r, v)
    )
    step = min(np.sqrt(r_norm / v_norm), max_step) if v_norm else 1.0
    roots = (a + 2 * step * b + step**2 * c for a, b, c in zip(u_0, r, v, strict=True))
    return _square_roots(roots, path[2]), step


def _take_roots(theta: Any) -> list[Array]:
    """theta is `MixtureParams`, an array of distributions, or a tuple of those."""
    if isinstance(theta, MixtureParams):
        root = np.sqrt if theta.Sigma.ndim == 2 else np.linalg.cholesky
        return [np.sqrt(theta.pi), theta.mu, root(theta.Sigma)]
    if isinstance(theta, tuple):
        return [root for field in theta for root in _take_roots(field)]
    return [np.sqrt(theta)]


def _square_roots(roots: Iterator[Array], like: Any) -> Any:
    if isinstance(like, MixtureParams):
        pi, mu, L = _square_roots(roots, like.pi), next(roots), next(roots)
        return MixtureParams(pi, mu, L**2 if L.ndim == 2 else L @ L.mT)
    if isinstance(like, tuple):
        return type(like)(*(_square_roots(roots, field) for field in like))
    p = next(roots) ** 2
    return p / p.sum(axis=-1, keepdims=True)


def _get_scales(theta: Any) -> list[Any]:
    """A factor for each root, so that the step length does not depend on units."""
    if isinstance(theta, MixtureParams):
        scale = np.sqrt(theta.pi[:, None] / get_variances(theta.Sigma)) / 2
        return [1, scale, scale if theta.Sigma.ndim == 2 else scale[:, :, None]]
    if isinstance(theta, tuple):
        return [scale for field in theta for scale in _get_scales(field)]
    return [1]
