"""The estimator for collapsed Gibbs sampling."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning

from helpers.algorithms.lda import log_joint
from helpers.models.base import warn_caller
from helpers.models.lda.base import TopicModel
from helpers.models.lda.chain import Chain
from helpers.models.lda.documents import update_documents
from helpers.models.lda.initialization import initialize_chain
from helpers.numerics import validation
from helpers.numerics.arrays import Array
from helpers.numerics.corpora import Counts

WINDOW_SWEEPS = 50
MAX_LABEL_SWITCHING_TOKENS = 10_000  # in a smaller corpus, draws are aligned


@dataclass(repr=False, eq=False, kw_only=True)
class GibbsLDA(TopicModel):
    """LDA by collapsed Gibbs sampling. `TopicModel` has the shared parameters.

    Parameters
    ----------
    max_iter, tol : int, float
        Burn-in ends when 50 sweeps raise log p(W, z) by less than `tol` nats per token,
        or after `max_iter` sweeps.
    n_draws : int
        The number of further sweeps whose counts are averaged.

    Attributes
    ----------
    log_joints_ : list of float
        log p(W, z) per token, every 50 sweeps of the burn-in.
    """

    max_iter: int = 5000
    tol: float = 1e-2
    n_draws: int = 50

    def _fit_topics(self, X: Counts, rng: np.random.Generator) -> Array:
        validation.check_positive_integers(max_iter=self.max_iter, n_draws=self.n_draws)
        validation.check_non_negative(tol=self.tol)
        alpha, beta = self.doc_topic_prior_, self.topic_word_prior_
        chain = initialize_chain(X, self.n_components, alpha, beta, self.init, rng)
        self._burn_in(chain, alpha, beta)
        total = np.zeros_like(chain.n_kv, dtype=float)
        for _ in range(self.n_draws):
            n_kv = chain.sweep(alpha, beta).n_kv
            if len(chain.z) < MAX_LABEL_SWITCHING_TOKENS:
                n_kv = n_kv[linear_sum_assignment(total @ n_kv.T, maximize=True)[1]]
            total += n_kv
        return beta + total / self.n_draws

    def _burn_in(self, chain: Chain, alpha: float, beta: float) -> None:
        history = [log_joint(chain.n_dk, chain.n_kv, alpha, beta) / len(chain.z)]
        self.log_joints_, self.n_iter_, self.converged_ = history, 0, False
        while self.n_iter_ < self.max_iter and not self.converged_:
            sweep_count = min(WINDOW_SWEEPS, self.max_iter - self.n_iter_)
            chain.sweep(alpha, beta, sweep_count)
            history.append(log_joint(chain.n_dk, chain.n_kv, alpha, beta) / len(chain.z))
            self.n_iter_ += sweep_count
            gain = history[-1] - history[-2]
            self.converged_ = sweep_count == WINDOW_SWEEPS and gain < self.tol
        if not self.converged_:
            warn_caller(
                f"The burn-in reached max_iter={self.max_iter} before {WINDOW_SWEEPS} "
                f"sweeps gained less than tol={self.tol:g}. Raise max_iter.",
                ConvergenceWarning,
            )

    def _infer_alpha_q(self, X: Counts) -> Array:
        return update_documents(X, np.log(self.topics_), self.doc_topic_prior_).alpha_q
