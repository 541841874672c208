"""The hidden Markov model with Gaussian emissions."""

from functools import partial
from typing import Any, Self

import numpy as np

from helpers.algorithms.gmm import MixtureParams, assign_to_nearest, sample_mixture
from helpers.algorithms.hmm import sample_markov_chain
from helpers.models import gaussians
from helpers.models.base import atomic_fit, warn_caller
from helpers.models.gmm import CollapseWarning
from helpers.models.hmm import initialization
from helpers.models.hmm.base import BaseHMM
from helpers.models.hmm.priors import build_gaussian_prior
from helpers.models.hmm.sequences import Sequences, validate_vectors
from helpers.models.hmm.training import EmissionModel
from helpers.models.mixture_arguments import validate_precisions
from helpers.numerics import progress, validation
from helpers.numerics.arrays import Array, Seed
from helpers.numerics.blocks import prepare_blocks


class GaussianHMM(BaseHMM):
    """A hidden Markov model with K states that emits Gaussian vectors of length d.

    Arguments and attributes that are not listed are those of `CategoricalHMM`.

    Parameters
    ----------
    covariance_type : {"diag", "full", "tied", "spherical"}
        The constraint on the covariances.
    min_covar : float
        Added to every variance, beyond a floor that is relative to its column's spread.
    means_prior, means_weight, covars_prior, covars_weight : float or array
        The conjugate prior of `hmmlearn.hmm.GaussianHMM`, flat by default.

    Attributes
    ----------
    means_ : ndarray of shape (K, d)
        The mean of each state's emissions.
    collapsed_ : bool
        Whether the last fit left a state with no variance or no steps.
    """

    _letters = "stmc"

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 0.0,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0.0,
        means_weight: Any = 0.0,
        covars_prior: Any = 0.0,
        covars_weight: float = 1.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 5000,
        tol: float | None = None,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str | None = None,
        implementation: str = "scaling",
        *,
        n_init: int = 12,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.min_covar = min_covar
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.means_prior = means_prior
        self.means_weight = means_weight
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.n_init = n_init

    @property
    def covars_(self) -> Array:
        """(K, d, d) matrices for every type. Assign these, or the type's compact form."""
        Sigma = self._get_covariances(self.n_features)
        matrices = Sigma if Sigma.ndim == 3 else Sigma[:, :, None] * np.eye(Sigma.shape[1])
        matrices.flags.writeable = False  # a change to this copy would be lost
        return matrices

    @covars_.setter
    def covars_(self, value: Any) -> None:
        self._check_covariance_type()
        self.__dict__["covars_"] = np.array(value, dtype=float)

    @property
    def _covars_(self) -> Array:
        """hmmlearn's compact form, which scripts read and assign to reorder the states."""
        self._check_assigned("c", AttributeError, "Call fit, or assign it.")
        return vars(self)["covars_"]

    @_covars_.setter
    def _covars_(self, value: Any) -> None:
        self.covars_ = value

    @atomic_fit
    @progress.show_progress
    def fit(self, X: Any, lengths: Any = None) -> Self:
        """Estimate the parameters by Baum–Welch."""
        self._check_covariance_type()
        validation.check_non_negative(min_covar=self.min_covar)
        letters = self._get_initial_letters()
        column_count = self.n_features if "m" in letters else vars(self).get("n_features")
        data = validate_vectors(self, X, lengths, column_count, fitting=True)
        self._check_settings(data)
        validation.check_column_ranges(data.x)
        K = self.n_components
        T, d = data.x.shape
        validation.check_array_size("The covariances", K * d * d)

        centre, spread = gaussians.compute_centre_and_spread(data.x)
        if self.covariance_type == "spherical":
            spread = np.full(d, np.sqrt(np.mean(spread**2)))
        data = data._replace(x=np.subtract(data.x, centre, order="F"))
        make_emissions = partial(self._build_emission_model, centre, spread, letters)
        with prepare_blocks(data.x):
            run = self._train(data, make_emissions, letters)
        B = run.theta.B
        if self.n_iter == 0 and "c" not in letters:  # as hmmlearn: the data's covariance
            estimate = make_emissions(data, False).estimate
            B = B._replace(Sigma=estimate(np.full((K, T), 1 / K).T).Sigma)

        is_collapsed = self._find_collapsed_states(B, spread)
        self.collapsed_ = bool(is_collapsed.any())
        for k in np.flatnonzero(is_collapsed):
            warn_caller(
                f"State {k} has collapsed: it has no variance in some direction, or no "
                f"steps (it has {B.pi[k] * T:.1f}). Look for outliers, repeated values "
                "and constant or collinear columns, or use fewer states.",
                CollapseWarning,
            )
        Sigma = B.Sigma[0] if self.covariance_type == "tied" else B.Sigma
        self._store_parameters(run.theta, means_=B.mu + centre, covars_=Sigma)
        self._store_history(run, data)
        return self

    def _build_emission_model(
        self,
        centre: Array,
        spread: Array,
        letters: set[str],
        data: Sequences,
        is_quick: bool,
    ) -> EmissionModel:
        """Chapter 3's M-step, variance floor and moves, for data less `centre`."""
        X, is_weighted = data.x, data.weights is not None
        K, d, covariance_type = self.n_components, X.shape[1], self.covariance_type
        initial = {"Sigma": self._get_covariances(d)} if "c" in letters else {}
        if "m" in letters:
            means = validation.validate_parameter("means_", self.means_, (K, d))
            initial["mu"] = means - centre
        prior = build_gaussian_prior(self, centre)
        floor = gaussians.RELATIVE_VARIANCE_FLOOR * spread**2

        def estimate(gamma: Array) -> MixtureParams:
            N_k, mu = gaussians.compute_counts_and_means(X, gamma)  # (5.20)
            if "m" not in self.params:
                mu = initial["mu"]
            elif prior:
                mu = prior.update_means(mu, N_k)
            if "c" not in self.params:
                return MixtureParams(N_k / N_k.sum(), mu, initial["Sigma"])
            Sigma = gaussians.estimate_covariances(
                X, gamma, N_k, mu, covariance_type, is_weighted
            )
            if prior:
                Sigma = prior.update_covariances(Sigma, N_k, mu)
            B = MixtureParams(N_k / N_k.sum(), mu, _clip_covariances(Sigma, floor))
            if self.min_covar:
                return gaussians.add_variance_floor(B, np.full(d, self.min_covar))
            return B

        def widen_collapsed(B: MixtureParams) -> MixtureParams:
            is_collapsed = self._find_collapsed_states(B, spread)
            if not is_collapsed.any():
                return B
            return gaussians.add_variance_floor(B, is_collapsed[:, None] * spread**2 / 12)

        standardised = X / spread
        rng = validation.make_rng(self.random_state)
        assignments = initialization.generate_vector_assignments(
            standardised, K, rng, is_quick
        )
        if "mu" in initial:
            assignments = iter([assign_to_nearest(standardised, initial["mu"] / spread)])
        return EmissionModel(
            estimate,
            lambda B: prior.compute_log_density(B.mu, B.Sigma) if prior else 0.0,
            assignments,
            partial(
                initialization.propose_vector_moves,
                standardised,
                rng,
                is_quick,
                data.get_step_weights(),
            ),
            (lambda B: B._replace(**initial)) if initial else None,
            d + gaussians.count_covariance_parameters(covariance_type, 1, d),
            widen_collapsed,
        )

    def _find_collapsed_states(self, B: MixtureParams, spread: Array) -> Array:
        floor = gaussians.RELATIVE_VARIANCE_FLOOR * spread**2
        return gaussians.find_collapsed_components(B, 100 * floor + self.min_covar)

    def _check_covariance_type(self) -> None:
        choices = gaussians.COVARIANCE_TYPES
        validation.check_choice(choices, covariance_type=self.covariance_type)

    def _get_covariances(self, d: int | None) -> Array:
        """Validated covariances: (K, d, d) for "full" and "tied", and otherwise (K, d)."""
        Sigma = self._covars_
        self._check_covariance_type()
        K, covariance_type = self.n_components, self.covariance_type
        if covariance_type == "spherical" and Sigma.size == K:
            Sigma = np.repeat(Sigma.reshape(K, 1), d or 1, axis=1)
        if covariance_type == "tied" and Sigma.ndim == 2:
            Sigma = np.repeat(Sigma[None], K, axis=0)
        d = d or Sigma.shape[-1]
        has_matrices = covariance_type in gaussians.MATRIX_TYPES
        is_diagonal = Sigma.shape == (K, d, d) and not np.any(Sigma * (1 - np.eye(d)))
        if is_diagonal and not has_matrices:
            Sigma = Sigma.diagonal(axis1=1, axis2=2)
        shape = (K, d, d) if has_matrices else (K, d)
        Sigma = validate_precisions("covars_", Sigma, shape, has_matrices)
        if (
            covariance_type == "tied"
            and np.abs(Sigma - Sigma[0]).max() > 1e-8 * Sigma.max()
        ):
            raise ValueError("A tied covars_ must be the same for every state.")
        if covariance_type == "spherical" and not np.allclose(Sigma, Sigma[:, :1], atol=0):
            raise ValueError("A spherical covars_ must have one variance for each state.")
        return Sigma

    def _get_emissions(self) -> MixtureParams:
        K = self.n_components
        d = self.n_features or np.shape(self.means_)[-1]
        mu = validation.validate_parameter("means_", self.means_, (K, d))
        return MixtureParams(np.full(K, 1 / K), mu, self._get_covariances(d))

    def _validate_sequences(self, X: Any, lengths: Any, B: MixtureParams) -> Sequences:
        return validate_vectors(self, X, lengths, B.mu.shape[1], fitting=False)

    def _sample(self, theta: Any, T: int, rng: np.random.Generator) -> tuple[Array, Array]:
        _, mu, Sigma = theta.B
        validation.check_array_size("The sample", T * mu.shape[1])
        z = sample_markov_chain(theta.pi, theta.A, T, rng)
        X = np.empty((T, mu.shape[1]))
        for k, count in enumerate(np.bincount(z)):
            gaussian = MixtureParams(np.ones(1), mu[[k]], Sigma[[k]])
            X[z == k] = sample_mixture(gaussian, count, rng)[0]
        return X, z

    def _count_emission_parameters(self) -> int:
        K, d = self._get_emissions().mu.shape
        return K * d + gaussians.count_covariance_parameters(self.covariance_type, K, d)


def _clip_covariances(Sigma: Array, floor: Array) -> Array:
    """Raise the variance to `floor` in the directions where it is lower, and no others."""
    if Sigma.ndim == 2:
        return np.maximum(Sigma, floor)
    rounding = gaussians.ROUNDING_TOLERANCE * gaussians.get_variances(Sigma)
    deviations = np.sqrt(np.maximum(floor, rounding))
    scale = deviations[:, :, None] * deviations[:, None, :]
    variances, axes = np.linalg.eigh(Sigma / scale)
    return Sigma + scale * ((axes * np.maximum(1 - variances, 0)[:, None]) @ axes.mT)
