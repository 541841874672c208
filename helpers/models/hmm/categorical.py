"""The hidden Markov model with categorical emissions."""

from functools import partial
from typing import Any, Self

import numpy as np

from helpers.algorithms.hmm import (
    MIN_PSEUDOCOUNT,
    HMMParams,
    count_emissions,
    normalize_counts,
    sample_hmm,
)
from helpers.models.base import atomic_fit
from helpers.models.hmm import initialization
from helpers.models.hmm.base import BaseHMM
from helpers.models.hmm.priors import get_pseudocounts, make_log_prior
from helpers.models.hmm.sequences import Sequences, validate_states, validate_symbols
from helpers.models.hmm.training import EmissionModel
from helpers.numerics import progress, validation
from helpers.numerics.arrays import Array, Seed


class CategoricalHMM(BaseHMM):
    """A hidden Markov model with K states that emits the symbols 0 to M − 1.

    Arguments that are not listed are those of `hmmlearn.hmm.CategoricalHMM`.

    Parameters
    ----------
    startprob_prior, transmat_prior, emissionprob_prior : float or array
        Dirichlet parameters: one more than a pseudo-count. With `startprob_prior=None`,
        one pseudo-count smooths `startprob_` after the fit.
    tol : float or None
        The change in the total log-likelihood that ends EM. The default is 1e-8 per step,
        and at least 0.01 on large data.
    n_init : int
        The number of initialisations to try, unless the emissions are assigned.
    init_params : str or None
        With None, the parameters that you assigned initialise the fit.

    Attributes
    ----------
    startprob_, transmat_, emissionprob_ : ndarray of shapes (K,), (K, K), (K, M)
        π, A and B.
    monitor_, n_iter_, converged_
        The record of the best EM run.
    """

    _letters = "ste"

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        *,
        emissionprob_prior: Any = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        n_iter: int = 5000,
        tol: float | None = None,
        n_init: int = 20,
        verbose: bool = False,
        params: str = "ste",
        init_params: str | None = None,
        implementation: str = "scaling",
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. An inferred `n_features` is not one of them."""
        return super().get_params(deep) | {"n_features": vars(self).get("n_features")}

    @atomic_fit
    @progress.show_progress
    def fit(self, X: Any, lengths: Any = None) -> Self:
        """Estimate the parameters by Baum–Welch."""
        letters = self._get_initial_letters()
        initial_B = self._get_emissions() if "e" in letters else None
        data, B_counts = self._validate_training_data(X, lengths, initial_B)
        self._check_settings(data)
        make_emissions = partial(self._build_emission_model, B_counts, initial_B)
        run = self._train(data, make_emissions, letters)
        self._store_parameters(run.theta, emissionprob_=run.theta.B)
        self._store_history(run, data)
        return self

    @atomic_fit
    def fit_labelled(self, X: Any, states: Any, lengths: Any = None) -> Self:
        """Estimate the parameters by counting, given the `states` (T,) of every step."""
        data, B_counts = self._validate_training_data(X, lengths, None)
        K, M = B_counts.shape
        gamma = np.eye(K)[validate_states(states, data, K)]
        statistics = initialization.count_assignments(gamma, data.bounds)
        pi_counts = get_pseudocounts(self, "startprob_prior", (K,))
        A_counts = get_pseudocounts(self, "transmat_prior", (K, K))
        theta = HMMParams(
            normalize_counts(statistics.initial_counts, pi_counts),
            normalize_counts(statistics.transition_counts, A_counts),
            normalize_counts(count_emissions(data.x, gamma, M), B_counts),
        )
        self._store_parameters(self._smooth_startprob(theta, data), emissionprob_=theta.B)
        return self

    def _build_emission_model(
        self, B_counts: Array, initial_B: Array | None, data: Sequences, is_quick: bool
    ) -> EmissionModel:
        K, M = B_counts.shape
        rng = validation.make_rng(self.random_state)
        weights = data.get_step_weights()

        def estimate(gamma: Array) -> Array | None:
            if "e" not in self.params:
                return initial_B
            return normalize_counts(count_emissions(data.x, gamma, M), B_counts)

        def smooth(B: Array) -> Array:
            return normalize_counts(B, 1e-3 / M * (B_counts > 0))

        return EmissionModel(
            estimate,
            make_log_prior(B_counts),
            initialization.generate_symbol_assignments(data.x, K, rng, is_quick),
            partial(initialization.propose_symbol_moves, data.x, rng, is_quick, weights),
            apply_initial=None if initial_B is None else lambda B: initial_B,
            parameter_count=M,
            smooth=smooth,
        )

    def _validate_training_data(
        self, X: Any, lengths: Any, B: Array | None
    ) -> tuple[Sequences, Array]:
        """The sequences, and the emission pseudo-counts (K, M). B is the initial value."""
        K = self.n_components
        M = vars(self).get("n_features") if B is None else B.shape[1]
        validation.check_positive_integers(n_components=K, n_features=M or 1)
        data = self._validate_sequences(X, lengths, B)
        shape = int(K), int(M or data.x.max() + 1)
        validation.check_array_size("The emissions", 4 * shape[0] * shape[1])
        B_counts = get_pseudocounts(self, "emissionprob_prior", shape, B)
        if not M and B_counts.max() <= MIN_PSEUDOCOUNT:  # only observed symbols exist
            B_counts *= np.bincount(data.x) > 0
        return data, B_counts

    def _validate_sequences(self, X: Any, lengths: Any, B: Array | None) -> Sequences:
        if B is None:
            return validate_symbols(X, lengths, vars(self).get("n_features"))
        data = validate_symbols(X, lengths, B.shape[1])
        for step in np.flatnonzero(B.max(axis=0)[data.x] == 0):
            raise ValueError(
                f"No state emits symbol {data.x[step]} at step {step} of X. If it was "
                "absent from the training data, declare the alphabet with n_features."
            )
        return data

    def _get_emissions(self) -> Array:
        M = self.n_features or np.shape(self.emissionprob_)[-1]
        return self._get_distributions("emissionprob_", (self.n_components, M))

    def _sample(
        self, theta: HMMParams, T: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        validation.check_array_size("The sample", T)
        x, z = sample_hmm(theta._replace(B=normalize_counts(theta.B, 0)), T, rng)
        return x[:, None], z

    def _count_emission_parameters(self) -> int:
        return self.n_components * (self._get_emissions().shape[1] - 1)
