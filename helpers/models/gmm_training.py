"""EM for `GaussianMixture`: its floor, its ranking of runs, and its search."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from helpers.algorithms.gmm import EMRun, MixtureParams, assign_to_nearest
from helpers.models import gaussians, initialization, multistart, split_merge
from helpers.models.acceleration import run_squarem
from helpers.models.gaussians import MATRIX_TYPES
from helpers.models.subsampling import draw_subsamples
from helpers.numerics import validation
from helpers.numerics.arrays import Array
from helpers.numerics.blocks import prepare_blocks

MAX_EXHAUSTIVE_ROWS = 5000
MAX_EXHAUSTIVE_OPERATIONS = 5_000_000  # of one iteration
MIN_SUBSAMPLE_ROWS = 2000
MAX_SEARCH_COLUMNS = 32
SUBSAMPLE_TOL = 1e-4


class Rows:
    """Centred rows, optionally weighted, and the steps of EM on them."""

    def __init__(
        self, model: Any, X: Array, spread: Array, floor: Array, weights: Any = None
    ) -> None:
        self.model, self.X, self.spread, self.floor = model, X, spread, floor
        self.weights = None if weights is None else weights / weights.mean()
        self.covariance_type = model.covariance_type
        self.squared_spread = _square_spread(spread, self.covariance_type)
        default_floor = gaussians.RELATIVE_VARIANCE_FLOOR * self.squared_spread
        self.collapse_limit = 99 * default_floor + 1.000001 * floor

    def expect(self, theta: MixtureParams) -> tuple[Array, Any]:
        if self.weights is None:
            return gaussians.compute_statistics(self.X, theta, self.covariance_type)
        log_p, gamma = gaussians.e_step(self.X, theta, self.covariance_type)
        return self.weights * log_p, gamma

    def maximize(self, gamma: Any) -> MixtureParams:
        theta = gaussians.m_step(self.X, gamma, self.covariance_type, self.weights)
        return gaussians.add_variance_floor(theta, self.floor)

    def whiten_within_components(self, gamma: Array) -> Array:
        """The rows, transformed so that the mean of the covariances is the identity."""
        pi, _, Sigma = self.maximize(gamma)
        if Sigma.ndim == 2:
            return self.X / np.sqrt(pi @ Sigma)
        return self.X @ np.linalg.inv(np.linalg.cholesky(np.tensordot(pi, Sigma, 1))).T

    def find_collapsed_components(self, theta: MixtureParams) -> Array:
        return gaussians.find_collapsed_components(theta, self.collapse_limit)

    def score_run(self, run: EMRun) -> float:
        """The mean log-likelihood, without the gain from collapsed variances.

        Each gets the variance of a uniform distribution over its column's spread. A
        component loses its correlations if it is still collapsed, or if X has few rows.
        """
        theta = run.theta
        K, d = theta.mu.shape
        has_few_rows = len(self.X) < 3 * K * (d + 1)
        if has_few_rows or self.find_collapsed_components(theta).any():
            theta = theta._replace(Sigma=theta.Sigma.copy())
            variances = gaussians.get_variances(theta.Sigma)
            variances += (variances < self.collapse_limit) * self.squared_spread / 12
            if theta.Sigma.ndim == 3:
                is_collapsed = self.find_collapsed_components(theta)
                theta.Sigma[has_few_rows | is_collapsed] *= np.eye(d)
        elif self.weights is None:  # the run's own rows
            return run.history[-1]
        log_p = gaussians.e_step(self.X, theta, "diag" if theta.Sigma.ndim == 2 else "full")
        return float(np.average(log_p.log_p, weights=self.weights))

    def make_problem(self) -> multistart.Problem:
        limits = self.model.max_iter, self.model.tol
        return multistart.Problem(
            self.expect, self.maximize, *limits, self.score_run, finisher=run_squarem
        )

    def generate_initial_params(
        self, rng: np.random.Generator, is_quick: bool = False
    ) -> Iterator[MixtureParams]:
        model, rotate = self.model, self.covariance_type in MATRIX_TYPES
        gammas = initialization.generate_initial_responsibilities(
            self.X / self.spread,
            model.n_components,
            model.init_params,
            model.n_init,
            rotate,
            rng,
            is_quick,
        )
        return map(self.maximize, gammas)


def estimate_mixture(
    model: Any, X: Array, initial: dict[str, Array]
) -> tuple[EMRun, Array]:
    """The best run, and a mask (K,) of its collapsed components.

    `initial` contains the fields of `MixtureParams` that the user set.
    """
    centre, spread = gaussians.compute_centre_and_spread(X)
    floor = gaussians.RELATIVE_VARIANCE_FLOOR * _square_spread(
        spread, model.covariance_type
    )
    if model.reg_covar is not None:
        floor = np.maximum(model.reg_covar, floor / 1e6)
    # Centring keeps the digits of values that are large but close together.
    rows = Rows(model, np.subtract(X, centre, order="F"), spread, floor)
    if "mu" in initial:
        initial = initial | {"mu": initial["mu"] - centre}
    rng = validation.make_rng(model.random_state)

    is_plain = model.n_init == 1 and not model.split_merge
    with prepare_blocks(rows.X):
        if initial or is_plain or model.n_components == 1 or model.max_iter == 0:
            theta = _complete_initial_params(rows, initial, rng)
            run = multistart.run_em(EMRun(theta), rows.make_problem())
        elif _is_small(rows):
            run = _search(rows, rows, model.tol, rng, is_quick=False)
        else:
            run = _search_large(rows, rng)
    theta = run.theta._replace(mu=run.theta.mu + centre)
    return EMRun(theta, run.history), rows.find_collapsed_components(theta)


def _square_spread(spread: Array, covariance_type: str) -> Array:
    if covariance_type == "spherical":
        return np.full(len(spread), np.mean(spread**2))
    return spread**2


def _complete_initial_params(
    rows: Rows, initial: dict[str, Array], rng: np.random.Generator
) -> MixtureParams:
    if len(initial) == len(MixtureParams._fields):
        return MixtureParams(**initial)
    if "mu" not in initial:
        return next(rows.generate_initial_params(rng))._replace(**initial)
    one_hot = assign_to_nearest(rows.X / rows.spread, initial["mu"] / rows.spread)
    N, K = one_hot.shape  # smoothed, since a mean may be the nearest to no row
    return rows.maximize((N * one_hot + 1) / (N + K))._replace(**initial)


def _is_small(rows: Rows) -> bool:
    N, d = rows.X.shape
    size = d * d if rows.covariance_type in MATRIX_TYPES else d
    operations = N * rows.model.n_components * (size + gaussians.EXP_COST)
    return N <= MAX_EXHAUSTIVE_ROWS and operations <= MAX_EXHAUSTIVE_OPERATIONS


def _search(
    rows: Rows, scored_rows: Rows, tol: float, rng: np.random.Generator, is_quick: bool
) -> EMRun:
    """Fit `rows` from several initialisations, and rank the runs on `scored_rows`."""
    model, scaled = rows.model, rows.X / rows.spread

    def propose_moves(statistics: Any) -> Iterator[Array]:
        gamma = statistics.join_gamma() if rows.weights is None else statistics
        if is_quick:
            views = [rows.whiten_within_components(gamma)]
            return split_merge.propose_best_moves(views, gamma, rng, rows.weights, count=2)
        return split_merge.propose_split_merge([scaled], gamma, rng)

    problem = rows.make_problem()._replace(tol=tol, score_fn=scored_rows.score_run)
    if model.split_merge:
        problem = problem._replace(propose_moves=propose_moves)
    quorum = multistart.get_quorum(model.n_init) if is_quick else None
    initial_params = rows.generate_initial_params(rng, is_quick)
    return multistart.run_multistart_em(initial_params, problem, quorum)


def _search_large(rows: Rows, rng: np.random.Generator) -> EMRun:
    """Search on fewer rows or columns, and finish the best run on all of them."""
    model, reduced = rows.model, _reduce_columns(rows, rng)
    K = model.n_components
    N, d = reduced.X.shape
    per_component = 5 * (d + 1) if rows.covariance_type == "full" else 0
    size = max(MIN_SUBSAMPLE_ROWS, K * max(80, per_component))
    fitted = scored = reduced
    if 2 * size < N:
        fitted, scored = (
            Rows(model, reduced.X[indices], reduced.spread, reduced.floor, weights)
            for indices, weights in draw_subsamples(
                reduced.X / reduced.spread, K, size, rng
            )
        )
    if fitted is rows:
        return _search(rows, rows, model.tol, rng, is_quick=True)
    with prepare_blocks(fitted.X):
        run = _search(fitted, scored, max(model.tol, SUBSAMPLE_TOL), rng, is_quick=True)
    theta = run.theta
    if reduced is not rows:
        theta = rows.maximize(
            gaussians.e_step(reduced.X, theta, rows.covariance_type).gamma
        )
    return multistart.finish_run(EMRun(theta), rows.make_problem())


def _reduce_columns(rows: Rows, rng: np.random.Generator) -> Rows:
    """The leading principal components of the rows, if they have many columns."""
    N, d = rows.X.shape
    if min(N, d) <= MAX_SEARCH_COLUMNS:
        return rows
    count = min(MAX_SEARCH_COLUMNS, max(16, rows.model.n_components))
    scaled = rows.X / rows.spread
    scaled.clip(-1e3, 1e3, out=scaled)  # a fill value would swamp the other rows
    with np.errstate(invalid="ignore"):  # the explained fraction of no variance
        pca = PCA(count, copy=False, random_state=rng.integers(2**31))
        components = pca.fit_transform(scaled)
    floor = np.full(count, gaussians.RELATIVE_VARIANCE_FLOOR)
    return Rows(rows.model, components, np.ones(count), floor)
