"""The Bernoulli mixture estimator."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from helpers.algorithms import em
from helpers.algorithms.em import BernoulliParams
from helpers.algorithms.gmm import EMRun, Posterior
from helpers.models import initialization, mixture_arguments, multistart
from helpers.models.base import record_history, warn_caller
from helpers.models.gmm import CollapseWarning, MixtureEstimator
from helpers.models.split_merge import propose_split_merge
from helpers.numerics import progress, validation
from helpers.numerics.arrays import Array, Seed

__all__ = ["BernoulliMixture"]


class BernoulliMixture(MixtureEstimator):
    """A mixture for rows of 0, 1 and NaN (missing), fitted by MAP-EM.

    Parameters and attributes not listed here are `GaussianMixture`'s.

    Parameters
    ----------
    prior_rows : float
        Each component's pseudo-count n_0 in (4.22). The prior is centred on the mean row.

    Attributes
    ----------
    means_ : ndarray of shape (K, d)
        The probability that each feature is 1, in each component.
    lower_bound_ : float
        The final log-likelihood plus log prior, divided by the number of rows.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        prior_rows: float = 2.0,
        tol: float = 1e-6,
        max_iter: int = 5000,
        n_init: int = 10,
        split_merge: bool = True,
        weights_init: Any = None,
        means_init: Any = None,
        random_state: Seed = None,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components, self.prior_rows = n_components, prior_rows
        self.tol, self.max_iter = tol, max_iter
        self.n_init, self.split_merge = n_init, split_merge
        self.weights_init, self.means_init = weights_init, means_init
        self.random_state = random_state
        self.verbose, self.verbose_interval = verbose, verbose_interval

    def complete(self, X: Any) -> Array:
        """X (N, d) with each NaN replaced by its probability of being 1, by (4.23)."""
        values = self._validate_binary(X, fitting=False)
        return np.where(np.isnan(values), self.predict_proba(X) @ self.means_, values)

    @progress.show_progress
    def _fit(self, X: Any) -> None:
        X = self._validate_binary(X, fitting=True)
        mixture_arguments.check_em_settings(self, X)
        validation.check_positive(prior_rows=self.prior_rows)
        initial = mixture_arguments.validate_initial_params(self, X.shape[1])
        if "mu" in initial and not 0 < initial["mu"].min() <= initial["mu"].max() < 1:
            raise ValueError("means_init must lie strictly between 0 and 1.")
        run = self._estimate(X, initial)
        self.weights_, self.means_ = run.theta
        is_empty = len(X) * self.weights_ < 1e-3
        self.collapsed_ = bool(is_empty.any())
        for k in np.flatnonzero(is_empty):
            message = f"Component {k} has collapsed: it is empty. Lower n_components."
            warn_caller(message, CollapseWarning)
        record_history(
            self, run.history, "Rounding error can cause this; raise prior_rows."
        )

    def _estimate(self, X: Array, initial: dict[str, Array]) -> EMRun:
        N, K, n_0 = len(X), self.n_components, self.prior_rows
        rng = validation.make_rng(self.random_state)
        binary = em.encode_binary(X)
        mu_0 = em.bernoulli_m_step(binary, np.ones((N, 1)), n_0=2, mu_0=0.5).mu

        def expect(theta: BernoulliParams) -> tuple[Array, Array]:
            log_p, gamma = em.bernoulli_e_step(binary, theta)
            return log_p + em.compute_log_beta_prior(theta.mu, n_0, mu_0) / N, gamma

        def maximize(gamma: Array) -> BernoulliParams:
            pi, mu = em.bernoulli_m_step(binary, gamma, n_0, mu_0)
            return BernoulliParams(pi, mu.clip(1e-15, 1 - 1e-15))  # for a tiny n_0

        problem = multistart.Problem(expect, maximize, self.max_iter, self.tol)
        if "mu" in initial:
            theta = BernoulliParams(initial.get("pi", np.full(K, 1 / K)), initial["mu"])
            return multistart.run_em(EMRun(theta), problem)
        features = _project_on_principal_axes(X, K, rng)
        gammas = initialization.generate_initial_responsibilities(
            features, K, "kmeans", self.n_init, False, rng
        )
        params = map(maximize, gammas)
        if initial or K == 1 or self.max_iter == 0:
            return multistart.run_em(EMRun(next(params)._replace(**initial)), problem)
        if self.split_merge:
            moves = partial(propose_split_merge, [features], rng=rng)
            problem = problem._replace(propose_moves=moves)
        return multistart.run_multistart_em(params, problem)

    def _validate_binary(self, X: Any, *, fitting: bool) -> Array:
        X = validation.validate_features(self, X, fitting=fitting)
        remedy = "Values must be 0, 1 or NaN. Threshold grey levels, as in X > 127."
        validation.check_values(self, X, (X != 0) & (X != 1) & ~np.isnan(X), remedy)
        return X

    def _e_step(self, X: Any) -> Posterior:
        X = self._validate_binary(X, fitting=False)
        theta = BernoulliParams(*self._get_weights_and_means(X.shape[1]))
        return em.bernoulli_e_step(em.encode_binary(X), theta)

    def _sample(self, N: int, rng: np.random.Generator) -> tuple[Array, Array]:
        theta = BernoulliParams(*self._get_weights_and_means(len(self.means_[0])))
        return em.sample_bernoulli_mixture(theta, N, rng)

    def _n_parameters(self) -> int:
        return len(self.weights_) - 1 + np.size(self.means_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _project_on_principal_axes(X: Array, K: int, rng: np.random.Generator) -> Array:
    """The first K principal components of X, with NaN imputed by the column's mean."""
    means = np.nansum(X, axis=0) / np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    seed = rng.integers(2**31)
    U, singular_values, _ = randomized_svd(
        np.nan_to_num(X - means), K, n_iter=3, random_state=seed
    )
    return U * singular_values
