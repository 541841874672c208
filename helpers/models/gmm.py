"""The Gaussian mixture estimator, and the base class of both mixtures."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from helpers.algorithms.gmm import (
    MixtureParams,
    Posterior,
    sample_mixture,
)
from helpers.models import gaussians, mixture_arguments
from helpers.models.base import atomic_fit, record_history, warn_caller
from helpers.models.gaussians import COVARIANCE_TYPES, MATRIX_TYPES
from helpers.models.gmm_training import estimate_mixture
from helpers.models.verbose import log_fit
from helpers.numerics import progress, validation
from helpers.numerics.arrays import Array, Seed
from helpers.numerics.blocks import prepare_blocks

__all__ = ["CollapseWarning", "GaussianMixture", "MixtureEstimator"]

INIT_PARAMS = ("mixed", "kmeans", "k-means++", "random_from_data", "random")


class CollapseWarning(UserWarning):
    """A fitted component is empty, or has almost no variance in some direction."""


class MixtureEstimator(DensityMixin, BaseEstimator):
    """The methods of every mixture. Each takes X of shape (N, d), and ignores y."""

    weights_: Array
    means_: Array
    _fit: Callable[[Any], None]
    _e_step: Callable[[Any], Posterior]
    _sample: Callable[[int, np.random.Generator], tuple[Array, Array]]
    _n_parameters: Callable[[], int]  # scikit-learn's name

    @atomic_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the parameters by EM."""
        with log_fit(self):
            self._fit(X)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, then return `predict(X)`."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: Any) -> Array:
        """The responsibilities, shape (N, K)."""
        return self._e_step(X).gamma

    def predict(self, X: Any) -> Array:
        """The most probable component of each row, shape (N,)."""
        return self.predict_proba(X).argmax(axis=1)

    def score_samples(self, X: Any) -> Array:
        """log p(x) of each row, shape (N,)."""
        return self._e_step(X).log_p

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a row."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion (3.21). Lower is better."""
        log_p = self.score_samples(X)
        return float(-2 * log_p.sum() + self._n_parameters() * np.log(len(log_p)))

    def aic(self, X: Any) -> float:
        """Akaike's information criterion. Lower is better."""
        return float(-2 * self.score_samples(X).sum() + 2 * self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """New rows (n_samples, d), and their components (n_samples,)."""
        check_is_fitted(self)
        validation.check_positive_integers(n_samples=n_samples)
        validation.check_array_size("The sample", int(n_samples) * np.shape(self.means_)[1])
        return self._sample(n_samples, validation.make_rng(self.random_state))

    def _get_weights_and_means(self, d: int) -> tuple[Array, Array]:
        K = len(self.means_)
        pi = validation.get_fitted_array(self, "weights_", (K,))
        return pi, validation.get_fitted_array(self, "means_", (K, d))


class GaussianMixture(MixtureEstimator):
    """A mixture of Gaussians, fitted by EM.

    Parameters and attributes not listed here are `sklearn.mixture.GaussianMixture`'s.

    Parameters
    ----------
    reg_covar : float or None
        Added to every variance. None means 1e-9 of each column's squared spread.
    n_init : int
        The number of initialisations. Each gets a short trial, and the best is finished.
    init_params : {"mixed", "kmeans", "k-means++", "random_from_data", "random"}
        "mixed" alternates k-means on the rescaled and on the locally whitened data.
    split_merge : bool
        Whether to improve the best trial by splitting and merging components.
    weights_init, means_init, precisions_init : array-like or None
        Initial parameters. Any of them, like `warm_start`, means a single run.

    Attributes
    ----------
    weights_ : ndarray of shape (K,)
    means_ : ndarray of shape (K, d)
    covariances_ : ndarray
        (K, d, d) if full, (d, d) if tied, (K, d) if diagonal and (K,) if spherical.
    collapsed_ : bool
        Whether the fit issued a `CollapseWarning`.
    """

    lower_bound_: float
    _fitted_type: str

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-6,
        reg_covar: float | None = None,
        max_iter: int = 5000,
        n_init: int = 10,
        init_params: str = "mixed",
        split_merge: bool = True,
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components, self.covariance_type = n_components, covariance_type
        self.tol, self.reg_covar, self.max_iter = tol, reg_covar, max_iter
        self.n_init, self.init_params, self.split_merge = n_init, init_params, split_merge
        self.weights_init, self.means_init = weights_init, means_init
        self.precisions_init = precisions_init
        self.random_state, self.warm_start = random_state, warm_start
        self.verbose, self.verbose_interval = verbose, verbose_interval

    @progress.show_progress
    def _fit(self, X: Any) -> None:
        X = validation.validate_features(self, X, fitting=True)
        self._check_settings(X)
        is_warm = self.warm_start and hasattr(self, "converged_")
        initial = self._get_initial_params(X.shape[1], is_warm)
        previous = self.lower_bound_ if is_warm else -np.inf

        run, is_collapsed = estimate_mixture(self, X, initial)
        for k in np.flatnonzero(is_collapsed):
            warn_caller(
                f"Component {k} has collapsed: it is empty, or has zero variance in some "
                f"direction (effective row count {run.theta.pi[k] * len(X):.1f}). Check X "
                "for outliers, repeated or rounded values and constant or collinear "
                "columns, or lower n_components.",
                CollapseWarning,
            )
        self.collapsed_ = bool(is_collapsed.any())
        self._set_fitted_params(run.theta)
        cause = "A large reg_covar can cause this."
        record_history(self, run.history, cause, previous=previous)

    def _check_settings(self, X: Array) -> None:
        mixture_arguments.check_em_settings(self, X)
        validation.check_non_negative(reg_covar=self.reg_covar or 0)
        validation.check_choice(COVARIANCE_TYPES, covariance_type=self.covariance_type)
        validation.check_choice(INIT_PARAMS, init_params=self.init_params)
        size = X.shape[1] ** 2 if self.covariance_type in MATRIX_TYPES else X.shape[1]
        validation.check_array_size("The covariances", self.n_components * size)
        validation.check_column_ranges(X)

    def _get_initial_params(self, d: int, is_warm: bool) -> dict[str, Array]:
        """The fields of `MixtureParams` that the last fit or the `*_init` give."""
        K, covariance_type = self.n_components, self.covariance_type
        if is_warm:
            fitted = getattr(self, "_fitted_type", covariance_type), np.shape(self.means_)
            if fitted != (covariance_type, (K, d)):
                raise ValueError(
                    "warm_start needs the covariance_type and (n_components, n_features) "
                    f"of the last fit, {fitted}; got {(covariance_type, (K, d))}."
                )
            return self._get_fitted_params(d)._asdict()
        initial = mixture_arguments.validate_initial_params(self, d)
        if self.precisions_init is not None:
            is_matrix = covariance_type in MATRIX_TYPES
            shape = _get_covariance_shape(covariance_type, K, d)
            precisions = mixture_arguments.validate_precisions(
                "precisions_init", self.precisions_init, shape, is_matrix
            )
            covariances = np.linalg.inv(precisions) if is_matrix else 1 / precisions
            initial["Sigma"] = _expand_covariances(covariances, covariance_type, K, d)
        return initial

    def _set_fitted_params(self, theta: MixtureParams) -> None:
        self.weights_, self.means_, Sigma = theta
        self._fitted_type = self.covariance_type
        shared = {"tied": Sigma[0], "spherical": Sigma[:, 0]}
        self.covariances_ = shared.get(self.covariance_type, Sigma).copy()
        if self.covariance_type in MATRIX_TYPES:
            factors = np.linalg.inv(np.linalg.cholesky(self.covariances_).mT)
            self.precisions_ = factors @ factors.mT
        else:
            factors = self.covariances_**-0.5
            self.precisions_ = 1 / self.covariances_
        self.precisions_cholesky_ = factors

    def _get_fitted_params(self, d: int, from_precisions: bool = True) -> MixtureParams:
        """Read the public attributes, which a user may have edited or assigned.

        scikit-learn scores and warm-starts with `precisions_cholesky_`, and samples with
        `covariances_`. A model built by assignment may omit the former.
        """
        pi, mu = self._get_weights_and_means(d)
        K, covariance_type = len(pi), self.covariance_type
        shape = _get_covariance_shape(covariance_type, K, d)
        if from_precisions and hasattr(self, "precisions_cholesky_"):
            factors = validation.get_fitted_array(self, "precisions_cholesky_", shape)
            if covariance_type in MATRIX_TYPES:
                inverses = np.linalg.inv(factors)
                covariances = inverses.mT @ inverses
            else:
                covariances = factors**-2
        else:
            covariances = validation.get_fitted_array(self, "covariances_", shape)
        return MixtureParams(
            pi, mu, _expand_covariances(covariances, covariance_type, K, d)
        )

    def _e_step(self, X: Any) -> Posterior:
        X = validation.validate_features(self, X, fitting=False)
        theta = self._get_fitted_params(X.shape[1])
        with prepare_blocks():
            return gaussians.e_step(X, theta, self.covariance_type)

    def _sample(self, N: int, rng: np.random.Generator) -> tuple[Array, Array]:
        theta = self._get_fitted_params(len(self.means_[0]), from_precisions=False)
        return sample_mixture(theta, N, rng)

    def _n_parameters(self) -> int:
        K, d = np.shape(self.means_)
        covariance_count = gaussians.count_covariance_parameters(self.covariance_type, K, d)
        return K - 1 + K * d + covariance_count


def _get_covariance_shape(covariance_type: str, K: int, d: int) -> tuple[int, ...]:
    shapes = {"full": (K, d, d), "tied": (d, d), "diag": (K, d), "spherical": (K,)}
    return shapes[covariance_type]


def _expand_covariances(covariances: Array, covariance_type: str, K: int, d: int) -> Array:
    """Sigma, from an array in the shape of `covariances_`."""
    if covariance_type in MATRIX_TYPES:
        return np.broadcast_to(covariances, (K, d, d))
    return np.broadcast_to(covariances.reshape(K, -1), (K, d)).copy()
