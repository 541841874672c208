"""The estimator for batch and online variational inference."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import digamma

from helpers.algorithms.lda import compute_elbo, expected_log, m_step, update_topics_online
from helpers.models.base import atomic_fit, record_history
from helpers.models.lda.base import TopicModel
from helpers.models.lda.documents import MAX_STEPS, CorpusPosterior, update_documents
from helpers.models.lda.initialization import initialize_chain
from helpers.models.lda.inputs import validate_counts
from helpers.numerics import progress, validation
from helpers.numerics.arrays import Array
from helpers.numerics.corpora import Counts
from helpers.numerics.threads import limit_threads, parallel_map

ELEMENTS_PER_JOB = 10_000
DECREASE_ADVICE = {
    "batch": "Only rounding can do that.",
    "online": "A larger batch_size is less noisy.",
}


@dataclass(repr=False, eq=False, kw_only=True)
class VariationalLDA(TopicModel):
    """LDA by variational inference. `TopicModel` has the shared parameters.

    The other parameters and attributes are those of scikit-learn's
    `LatentDirichletAllocation`, with these additions.

    Parameters
    ----------
    tol : float, optional
        The fit ends when an iteration changes the ELBO by less than `tol` nats per token.
        The default is 1e-3 for batch updates after split-merge, and otherwise 1e-4.
    components_init : array-like of shape (K, V), optional
        The initial β̃. It overrides `init`.

    Attributes
    ----------
    lower_bounds_ : list of float
        The ELBO per token at each iteration.
    """

    max_iter: int = 1000
    tol: float | None = None
    max_doc_update_iter: int = 10
    mean_change_tol: float = 1e-3
    components_init: Any = None
    learning_method: str = "batch"
    batch_size: int = 128
    learning_decay: float = 0.7
    learning_offset: float = 10.0
    total_samples: float = 1e6
    evaluate_every: int = -1
    perp_tol: float = 0.1
    n_jobs: int | None = None
    verbose: int = 0

    def fit_transform(self, X: Any, y: Any = None, *, normalize: bool = True) -> Array:
        """Call `fit`, then `transform`."""
        return self.fit(X, y).transform(X, normalize=normalize)

    @progress.show_progress
    @atomic_fit
    @limit_threads
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Make one online update for each `batch_size` rows of X (D, V)."""
        is_first_call = not hasattr(self, "components_")
        X = validate_counts(self, X, fitting=is_first_call)
        self._check_parameters()
        if is_first_call:
            self._start_fit(X)
            # A first chunk can be too small for the sampler to separate the topics.
            _, beta_q = self._initialize(
                X, "random", validation.make_rng(self.random_state)
            )
        else:
            self._document_count += X.shape[0]
            self._token_count += int(X.data.sum())
            beta_q = self.topics_ * self._topic_totals  # components_ may have been rescaled
        starts = range(self.batch_size, X.shape[0], self.batch_size)
        batches = np.split(np.arange(X.shape[0]), starts)
        _, self.components_ = self._update_online(X, batches, beta_q, self.total_samples)
        self._cache_topics(self.components_)
        return self

    def _fit_topics(self, X: Counts, rng: np.random.Generator) -> Array:
        self._check_parameters()
        alpha_q, beta_q = self._initialize(X, self.init, rng)
        D, tol = X.shape[0], self._get_tolerance()
        history: list[float] = []
        perplexities, converged = [math.inf], False
        while len(history) < self.max_iter and not converged:
            if self.learning_method == "batch":
                elbo, q = self._e_step(X, alpha_q, beta_q)
                alpha_q, beta_q = q.alpha_q, m_step(q.a, q.r, q.b, self.topic_word_prior_)
                self.n_batch_iter_ += 1
            else:
                batches = np.array_split(rng.permutation(D), math.ceil(D / self.batch_size))
                elbo, beta_q = self._update_online(X, batches, beta_q, D)
                alpha_q = None
            history.append(elbo / self._token_count)
            report = f"iteration: {len(history)} of max_iter: {self.max_iter}"
            if self.evaluate_every <= 0:
                converged = len(history) > 1 and abs(history[-1] - history[-2]) < tol
            elif len(history) % self.evaluate_every == 0:
                perplexities.append(self._compute_elbo_perplexity(X, alpha_q, beta_q))
                converged = abs(perplexities[-1] - perplexities[-2]) < self.perp_tol
                report += f", perplexity: {perplexities[-1]:.4f}"
            if self.verbose:
                print(report)
            progress.count_iteration()
        self.bound_ = self._compute_elbo_perplexity(X, alpha_q, beta_q)
        self._cache_topics(beta_q)
        tol = math.inf if converged and self.evaluate_every > 0 else tol
        record_history(self, history, DECREASE_ADVICE[self.learning_method], tol=tol)
        return beta_q

    def _get_tolerance(self) -> float:
        """A random initialisation begins on a plateau, where 1e-3 could end the fit."""
        if self.tol is not None:
            return self.tol
        is_sampled = self.init == "split-merge" and self.components_init is None
        return 1e-3 if is_sampled and self.learning_method == "batch" else 1e-4

    def _initialize(
        self, X: Counts, init: str, rng: np.random.Generator
    ) -> tuple[Array | None, Array]:
        """Reset the counters, and return the initial α̃, if there is one, and β̃."""
        self.n_iter_, self.n_batch_iter_ = 0, 1
        self.random_state_ = np.random.RandomState(rng.bit_generator)
        K, V = self.n_components, X.shape[1]
        if self.components_init is not None:
            beta_q = validation.validate_parameter(
                "components_init", self.components_init, (K, V)
            )
            if not 1e-6 <= beta_q.min() <= beta_q.max() <= 1e12:
                raise ValueError(
                    "components_init must contain counts plus topic_word_prior, between "
                    f"1e-6 and 1e12; got {beta_q.min():g} to {beta_q.max():g}."
                )
            return None, beta_q
        if init == "random":
            return None, rng.gamma(100, 0.01, (K, V))
        alpha, beta = self.doc_topic_prior_, self.topic_word_prior_
        chain = initialize_chain(X, K, alpha, beta, init, rng)
        return chain.n_dk + alpha, chain.n_kv + beta

    def _e_step(
        self, X: Counts, alpha_q: Array | None, beta_q: Array
    ) -> tuple[float, CorpusPosterior]:
        """Update every document, and return the ELBO and the posterior."""
        alpha, beta = self.doc_topic_prior_, self.topic_word_prior_
        stopping = self.max_doc_update_iter, self.mean_change_tol
        # With a large vocabulary, the topics' terms cost as much as the documents'.
        count = min(len(beta_q), 1 + beta_q.size // ELEMENTS_PER_JOB)
        topic_parts = np.array_split(np.ascontiguousarray(beta_q), count)
        log_b = np.vstack(parallel_map(expected_log, topic_parts))
        q = update_documents(X, log_b, alpha, alpha_q, *stopping)
        parts = list(zip(np.array_split(q.alpha_q, count), topic_parts, strict=True))
        terms = parallel_map(
            lambda part: compute_elbo(0, part[0], part[1], alpha, beta), parts
        )
        return q.token_term + sum(terms), q

    def _update_online(
        self, X: Counts, batches: list[Array], beta_q: Array, D: float
    ) -> tuple[float, Array]:
        """Update β̃ once per batch of rows. Return an estimate of the ELBO, and β̃."""
        alpha, beta = self.doc_topic_prior_, self.topic_word_prior_
        stopping = self.max_doc_update_iter, self.mean_change_tol
        schedule = float(self.learning_offset), float(self.learning_decay)
        beta_q = np.asfortranarray(beta_q)
        token_term, alpha_qs = 0.0, []
        for rows in batches:
            batch = X[rows]
            words = np.unique(batch.indices)  # the other columns of β̂ equal β
            log_b = digamma(beta_q[:, words]) - digamma(beta_q.sum(axis=1, keepdims=True))
            q = update_documents(batch[:, words], log_b, alpha, None, *stopping)
            beta_hat = np.full_like(beta_q, beta)
            beta_hat[:, words] = m_step(q.a, q.r, q.b, beta, D / len(rows))
            beta_q = update_topics_online(beta_q, beta_hat, self.n_batch_iter_, *schedule)
            self.n_batch_iter_ += 1
            token_term += q.token_term
            alpha_qs.append(q.alpha_q)
        return compute_elbo(token_term, np.vstack(alpha_qs), beta_q, alpha, beta), beta_q

    def _compute_elbo_perplexity(
        self, X: Counts, alpha_q: Array | None, beta_q: Array
    ) -> float:
        elbo, _ = self._e_step(X, alpha_q, beta_q)
        with np.errstate(over="ignore"):
            return float(np.exp(-elbo / self._token_count))

    def _cache_topics(self, beta_q: Array) -> None:
        self._topic_totals = beta_q.sum(axis=1, keepdims=True)
        self.exp_dirichlet_component_ = np.exp(expected_log(beta_q))

    def _infer_alpha_q(self, X: Counts) -> Array:
        """As in scikit-learn, later changes to `components_` have no effect."""
        log_b = np.log(np.maximum(self.exp_dirichlet_component_, np.finfo(float).tiny))
        stopping = max(self.max_doc_update_iter, MAX_STEPS), self.mean_change_tol
        return update_documents(X, log_b, self.doc_topic_prior_, None, *stopping).alpha_q

    def _check_parameters(self) -> None:
        validation.check_positive_integers(batch_size=self.batch_size)
        validation.check_positive(total_samples=self.total_samples)
        validation.check_choice(DECREASE_ADVICE, learning_method=self.learning_method)
        for name in ("max_iter", "max_doc_update_iter", "verbose", "evaluate_every"):
            if not isinstance(value := getattr(self, name), Integral):
                raise ValueError(f"{name} must be an integer; got {value!r}.")
        for name in (
            *("max_iter", "max_doc_update_iter", "mean_change_tol", "perp_tol"),
            *("learning_decay", "learning_offset"),
        ):
            validation.check_non_negative(**{name: getattr(self, name)})
        validation.check_non_negative(tol=self._get_tolerance())
        if self.learning_decay > 1 or self.learning_offset < 1:
            raise ValueError(
                "learning_decay must be at most 1 and learning_offset at least 1; got "
                f"{self.learning_decay!r} and {self.learning_offset!r}."
            )
