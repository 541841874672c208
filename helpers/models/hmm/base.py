"""The part of hmmlearn's interface that does not depend on the family of emissions."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from helpers.algorithms.gmm import EMRun
from helpers.algorithms.hmm import HMMParams, compute_stationary_distribution
from helpers.models.base import record_history
from helpers.models.hmm import inference
from helpers.models.hmm.priors import smooth_startprob
from helpers.models.hmm.sequences import Sequences
from helpers.models.hmm.training import EmissionFactory, is_large, run_baum_welch
from helpers.numerics import validation
from helpers.numerics.arrays import Array, Seed

ATTRIBUTES = {
    "s": "startprob_",
    "t": "transmat_",
    "e": "emissionprob_",
    "m": "means_",
    "c": "covars_",
}


class Monitor(NamedTuple):
    """The record of the best EM run, with the attributes of hmmlearn's `monitor_`."""

    history: list[float]
    iter: int
    converged: bool
    n_iter: int
    tol: float
    verbose: bool


class BaseHMM(BaseEstimator):
    """Inference, sampling and the record of a fit, for any family of emissions.

    In every method, `X` is an array with a row for each of T steps, a flat array, or a
    list of sequences. `lengths` gives the lengths of sequences concatenated in `X`.
    """

    _letters: str  # the keys of ATTRIBUTES that the subclass has
    _get_emissions: Callable[[], Any]
    _validate_sequences: Callable[[Any, Any, Any], Sequences]
    _sample: Callable[[HMMParams, int, np.random.Generator], tuple[Array, Array]]
    _count_emission_parameters: Callable[[], int]

    def score(self, X: Any, lengths: Any = None) -> float:
        """The total log-likelihood of the sequences."""
        try:
            return float(inference.filter_sequences(*self._prepare(X, lengths))[0])
        except inference.ImpossibleSequenceError:
            return -np.inf

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Array]:
        """The total log-likelihood, and `predict_proba`."""
        statistics = inference.smooth_sequences(*self._prepare(X, lengths))
        return float(statistics.log_likelihood), statistics.gamma

    def predict_proba(self, X: Any, lengths: Any = None) -> Array:
        """Smoothed state probabilities (T, K), given the whole sequence."""
        return self.score_samples(X, lengths)[1]

    def filter_proba(self, X: Any, lengths: Any = None) -> Array:
        """Filtered state probabilities (T, K), given the sequence up to each step."""
        return inference.filter_sequences(*self._prepare(X, lengths))[1]

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Array]:
        """Viterbi's log p(X, Z) and Z (T,); for "map", Σ max γ and each step's argmax."""
        algorithm = algorithm or self.algorithm
        validation.check_choice(["viterbi", "map"], algorithm=algorithm)
        if algorithm == "viterbi":
            theta, data, _ = self._prepare(X, lengths)
            return inference.decode_sequences(theta, data)
        gamma = self.predict_proba(X, lengths)
        return float(gamma.max(axis=1).sum()), gamma.argmax(axis=1)

    def predict(self, X: Any, lengths: Any = None) -> Array:
        """The states (T,) that `decode` finds."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: int | None = None
    ) -> tuple[Array, Array]:
        """A sequence (n_samples, d) and its states, starting in `currstate` if given."""
        theta = self._get_theta()
        K = self.n_components
        validation.check_positive_integers(n_samples=n_samples)
        if currstate is not None:
            if currstate not in range(K):
                raise ValueError(f"currstate must be from 0 to {K - 1}; got {currstate}.")
            theta = theta._replace(pi=np.eye(K)[int(currstate)])
        seed = self.random_state if random_state is None else random_state
        return self._sample(theta, int(n_samples), validation.make_rng(seed))

    def get_stationary_distribution(self) -> Array:
        """The distribution (K,) that `transmat_` leaves unchanged."""
        self._check_assigned("t", NotFittedError, "Call fit, or assign it.")
        return compute_stationary_distribution(self._get_chain("t")["A"])

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion (3.21). Lower is better."""
        T = len(self._prepare(X, lengths)[1].x)
        return float(-2 * self.score(X, lengths) + self._count_parameters() * np.log(T))

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._count_parameters()

    @property
    def n_features(self) -> int | None:
        """The declared number of columns or symbols, or else that of the emissions."""
        if (declared := vars(self).get("n_features")) is not None:
            return declared
        emissions = vars(self).get("emissionprob_", vars(self).get("means_"))
        return None if emissions is None else np.shape(emissions)[-1]

    @n_features.setter
    def n_features(self, value: int | None) -> None:
        self.__dict__["n_features"] = value

    def __setattr__(self, name: str, value: Any) -> None:
        """An assigned parameter stops counting as fitted, even if its value is equal."""
        super().__setattr__(name, value)
        if name in (fitted := vars(self).get("_fitted", {})):
            self._fitted = {key: array for key, array in fitted.items() if key != name}

    def _count_parameters(self) -> int:
        return self.n_components**2 - 1 + self._count_emission_parameters()

    def _prepare(self, X: Any, lengths: Any) -> tuple[HMMParams, Sequences, bool]:
        """The validated arguments of the functions in `inference`."""
        theta = self._get_theta()
        data = self._validate_sequences(X, lengths, theta.B)
        validation.check_array_size("The posteriors", len(data.x) * self.n_components)
        validation.check_choice(["scaling", "log"], implementation=self.implementation)
        return theta, data, self.implementation == "log"

    def _get_theta(self) -> HMMParams:
        self._check_assigned(self._letters, NotFittedError, "Call fit, or assign it.")
        return HMMParams(**self._get_chain("st"), B=self._get_emissions())

    def _get_chain(self, letters: Iterable[str]) -> dict[str, Array]:
        K = self.n_components
        chain = {}
        if "s" in letters:
            chain["pi"] = self._get_distributions("startprob_", (K,))
        if "t" in letters:
            chain["A"] = self._get_distributions("transmat_", (K, K))
        return chain

    def _get_distributions(self, name: str, shape: tuple[int, ...]) -> Array:
        """The attribute `name`, checked to sum to 1 along its last axis."""
        p = np.ascontiguousarray(
            validation.validate_parameter(name, getattr(self, name), shape)
        )
        if p.min() < 0:
            raise ValueError(f"{name} contains a negative probability, {p.min():g}.")
        totals = p.sum(axis=-1).ravel()
        row = np.abs(totals - 1).argmax()
        if abs(totals[row] - 1) > 1e-5:
            subject = f"Row {row} of {name}" if p.ndim > 1 else name
            raise ValueError(f"{subject} must sum to 1; got {totals[row]:g}.")
        return p

    def _check_assigned(self, letters: Iterable[str], error: type, remedy: str) -> None:
        for letter in letters:
            if ATTRIBUTES[letter] not in vars(self):
                raise error(f"This model has no {ATTRIBUTES[letter]}. {remedy}")

    def _get_initial_letters(self) -> set[str]:
        """The letters of the parameters whose current values initialise a fit."""
        for name in ("params", "init_params"):
            if not set((value := getattr(self, name)) or "") <= set(self._letters):
                raise ValueError(
                    f"{name} takes the letters {self._letters}; got {value!r}."
                )
        frozen = set(self._letters) - set(self.params)
        self._check_assigned(sorted(frozen), ValueError, "Assign it, or add it to params.")
        values: dict[str, Any] = {
            letter: vars(self).get(ATTRIBUTES[letter]) for letter in self._letters
        }
        present = {letter for letter, value in values.items() if value is not None}
        if self.init_params is not None:
            return frozen | (present - set(self.init_params))
        # Values are compared, since serialisation does not preserve an array's identity.
        fitted = vars(self).get("_fitted", {})
        return frozen | {
            letter
            for letter in present
            if not np.array_equal(values[letter], fitted.get(ATTRIBUTES[letter]))
        }

    def _get_tolerance(self, data: Sequences) -> float:
        if self.tol is not None:
            return max(self.tol, 0)
        return max(1e-8 * len(data.x), 0.01 * is_large(data, self.n_components))

    def _check_settings(self, data: Sequences) -> None:
        K, T = self.n_components, len(data.x)
        validation.check_positive_integers(n_components=K, n_init=self.n_init)
        validation.check_non_negative_integers(n_iter=self.n_iter)
        validation.check_non_negative(tol=self._get_tolerance(data))
        validation.check_choice(["viterbi", "map"], algorithm=self.algorithm)
        validation.check_choice(["scaling", "log"], implementation=self.implementation)
        if T < K:
            raise ValueError(f"X must have at least n_components={K} steps; got {T}.")
        validation.check_array_size("The posteriors", T * K)

    def _train(
        self, data: Sequences, make_emissions: EmissionFactory, letters: set[str]
    ) -> EMRun:
        tol = self._get_tolerance(data)
        run = run_baum_welch(self, data, make_emissions, self._get_chain(letters), tol)
        if run.history and "s" in self.params:
            return run._replace(theta=self._smooth_startprob(run.theta, data))
        return run

    def _smooth_startprob(self, theta: HMMParams, data: Sequences) -> HMMParams:
        if self.startprob_prior is not None:
            return theta
        return theta._replace(pi=smooth_startprob(theta.pi, len(data.bounds) - 1))

    def _store_parameters(self, theta: HMMParams, **emissions: Array) -> None:
        self.startprob_ = theta.pi
        self.transmat_ = theta.A
        self.__dict__.update(emissions)
        names = [ATTRIBUTES[letter] for letter in self._letters]
        self._fitted = {name: np.copy(vars(self)[name]) for name in names}

    def _store_history(self, run: EMRun, data: Sequences) -> None:
        history = list(run.history)
        tol = self._get_tolerance(data)
        cause = "Adding min_covar to the variances can cause that."
        record_history(self, history, cause, cap="n_iter", tol=tol, rows=len(data.x))
        self.monitor_ = Monitor(
            history, self.n_iter_, self.converged_, self.n_iter, tol, self.verbose
        )
        if self.verbose:
            for index, change in enumerate(np.diff(history, prepend=np.nan)):
                line = f"{index + 1:10d} {history[index]:16.8f} {change:+16.8f}"
                print(line, file=sys.stderr)
