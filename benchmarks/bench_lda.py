"""LDA beside scikit-learn, gensim and tomotopy. docs/performance.md gives the method.

`python -m benchmarks.bench_lda 2000x5000x100x15` times a corpus of your own shape:
documents, words, tokens in a document, and topics.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gensim
import numpy as np
import tomotopy
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.timing import (
    describe_machine,
    print_heading,
    print_row,
    seconds,
    time_side_by_side,
)
from helpers import data, text
from helpers.algorithms.lda import compute_elbo, expected_log, m_step, sample_documents
from helpers.models import lda
from helpers.models.lda.documents import update_documents
from helpers.models.lda.initialization import initialize_chain
from helpers.numerics import corpora
from helpers.numerics import threads as thread_settings
from helpers.numerics.arrays import Array
from helpers.numerics.corpora import Counts
from helpers.numerics.threads import THREAD_COUNT


class Corpus(NamedTuple):
    name: str
    X: Counts
    K: int

    def __str__(self) -> str:
        D, V = self.X.shape
        return f"{self.name}: {D:,} × {V:,}, {self.X.sum():,.0f} tokens, K = {self.K}"


def load_addresses() -> Counts:
    texts = data.state_of_the_union()["text"].map(text.passages).explode()
    counter = text.word_counter(stop_words=data.stop_words(), min_df=10, max_df=0.5)
    return corpora.to_count_matrix(counter.fit_transform(texts))


def make_planted_corpus(D: int, V: int, length: int, K: int) -> Corpus:
    rng = np.random.default_rng(0)
    X, _ = sample_documents(
        rng.dirichlet(np.full(V, 0.05), K), 0.1, np.full(D, length), rng
    )
    return Corpus("planted", corpora.to_count_matrix(X), K)


def make_scikit_learn(K: int, **settings: Any) -> LatentDirichletAllocation:
    """Like every peer here, it gets our default priors."""
    prior = lda.get_default_prior(K)
    return LatentDirichletAllocation(
        K, doc_topic_prior=prior, topic_word_prior=prior, **settings
    )


def make_gensim(X: Counts, K: int, **settings: Any) -> Any:
    prior, words = lda.get_default_prior(K), {v: str(v) for v in range(X.shape[1])}
    return gensim.models.LdaModel(
        num_topics=K, id2word=words, alpha=prior, eta=prior, **settings
    )


def to_gensim_corpus(X: Counts) -> list[Any]:
    return list(gensim.matutils.Sparse2Corpus(X, documents_columns=False))


def make_tomotopy(X: Counts, K: int, seed: int = 0) -> Any:
    prior = lda.get_default_prior(K)
    model = tomotopy.LDAModel(k=K, alpha=prior, eta=prior, seed=seed)
    model.optim_interval = 0  # or it would learn α, which is more work
    d, v = corpora.expand_tokens(X)
    for words in np.split(v.astype(str), d.searchsorted(np.arange(1, X.shape[0]))):
        model.add_doc(words.tolist())
    return model


def get_tomotopy_topics(model: Any, V: int) -> Array:
    """tomotopy's φ. A word that it never saw gets what its rarest words get."""
    used_columns = np.array([model.get_topic_word_dist(k) for k in range(model.k)], float)
    phi = used_columns.min(axis=1, keepdims=True).repeat(V, axis=1)
    phi[:, list(map(int, model.used_vocabs))] = used_columns
    return phi


def time_jobs(jobs: dict[str, Callable[[], object]]) -> dict[str, Any]:
    return time_side_by_side({name: partial(seconds, job) for name, job in jobs.items()})


def time_variational_iteration(corpus: Corpus) -> None:
    """From the same topics, each library runs one E-step from scratch and an M-step."""
    _, X, K = corpus
    prior = lda.get_default_prior(K)
    matrix, documents = sparse.csr_matrix(X), to_gensim_corpus(X)
    fitted = lda.VariationalLDA(K, init="random", tol=0.01, random_state=0).fit(X)
    beta_q = fitted.components_
    weights = np.exp(expected_log(beta_q))

    def run_ours(iteration_count: int = 1, *stopping: Any) -> Array:
        alpha_q, topics = None, beta_q
        for _ in range(iteration_count):
            q = update_documents(X, expected_log(topics), prior, alpha_q, *stopping)
            compute_elbo(q.token_term, q.alpha_q, topics, prior, prior)  # as `fit` does
            alpha_q, topics = q.alpha_q, m_step(q.a, q.r, q.b, prior)
        return topics

    def run_scikit_learn(n_jobs: int) -> Array:
        # `fit` would end with a second pass over the documents, to report its bound.
        model = make_scikit_learn(K, n_jobs=n_jobs, random_state=0)
        model._init_latent_vars(X.shape[1])
        model.components_, model.exp_dirichlet_component_ = beta_q, weights
        model._em_step(matrix, X.shape[0], batch_update=True)
        return model.components_

    online = make_gensim(X, K, iterations=100, random_state=0)
    online.expElogbeta = weights.astype(np.float32)

    def run_gensim() -> Array:
        return prior + online.inference(documents, collect_sstats=True)[1]

    # The peers start each document from noise, so a few converge elsewhere.
    for theirs in (run_scikit_learn(1), run_scikit_learn(THREAD_COUNT), run_gensim()):
        assert np.abs(run_ours() - theirs).sum() / X.sum() < 0.05
    jobs: dict[str, Any] = {
        f"n_jobs={n}": partial(run_scikit_learn, n) for n in (1, THREAD_COUNT)
    }
    stopping = fitted.max_doc_update_iter, fitted.mean_change_tol
    jobs["as fitted"] = partial(run_ours, 5, *stopping)
    timings = time_jobs({"ours": run_ours, "gensim": run_gensim, **jobs})
    our_timing, peer = timings.pop("ours"), timings.pop("gensim")
    as_fitted, best = timings.pop("as fitted").median / 5, min(timings.values())
    ratios = (
        f"{min(best, peer).median / time:.1f}" for time in (our_timing.median, as_fitted)
    )
    print_row(corpus, our_timing, best, peer, *ratios)


def time_gibbs_sweep(corpus: Corpus) -> None:
    _, X, K = corpus
    rng, cells = np.random.default_rng(0), []
    sweeps, all_threads = max(5, int(4e6 / X.sum())), THREAD_COUNT
    prior = lda.get_default_prior(K)
    for threads in (1, all_threads):
        thread_settings.THREAD_COUNT = threads
        chain = initialize_chain(X, K, prior, prior, "random", rng)
        peer = make_tomotopy(X, K)
        chain.sweep(prior, prior, sweep_count=50)
        peer.train(50, workers=threads)
        ours, theirs = time_jobs(
            {
                "ours": partial(chain.sweep, prior, prior, sweeps),
                "theirs": partial(peer.train, sweeps, workers=threads),
            }
        ).values()
        nanoseconds = 1e9 * ours.median / sweeps / X.sum()
        cells += [f"{nanoseconds:.0f}", f"{theirs.median / ours.median:.2f}"]
    print_row(corpus, *cells)


def time_full_fits(X: Counts, K: int) -> None:
    is_held_out = np.arange(X.shape[0]) % 10 == 0
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~is_held_out))
    X_test = X[is_held_out]
    X = X[shuffled]  # gensim's online updates suffer from a sorted corpus
    documents, prior = to_gensim_corpus(X), lda.get_default_prior(K)

    def run_tomotopy() -> Array:
        model = make_tomotopy(X, K)
        model.train(500, workers=THREAD_COUNT)
        return get_tomotopy_topics(model, X.shape[1])

    def run_gensim(**settings: Any) -> Array:
        model = make_gensim(X, K, corpus=documents, random_state=0, **settings)
        return model.get_topics().astype(float)

    def run_estimator(Model: Any) -> Array:
        return Model(K, random_state=0).fit(X).components_

    fits: dict[str, Callable[[], Array]] = {
        "`GibbsLDA`": partial(run_estimator, lda.GibbsLDA),
        "`VariationalLDA`": partial(run_estimator, lda.VariationalLDA),
        "scikit-learn": partial(run_estimator, make_scikit_learn),
        "gensim": run_gensim,
        "gensim, 20 passes": partial(run_gensim, passes=20, eval_every=None),
        "gensim, 20 batch passes": partial(
            run_gensim, passes=20, eval_every=None, update_every=0
        ),
        "tomotopy, 500 sweeps": run_tomotopy,
    }
    print_heading(f"The addresses, K = {K}", "Seconds", "Perplexity", "Coherence")
    for name, fit in fits.items():
        results: list[Array] = []
        elapsed = seconds(lambda: results.append(fit()))  # noqa: B023
        (phi,) = results
        scores = lda.perplexity(X_test, phi, prior), lda.coherence(X, phi).mean()
        print_row(name, f"{elapsed:.1f}", f"{scores[0]:.0f}", f"{scores[1]:.3f}")


def main() -> None:
    warnings.filterwarnings("ignore", "The training result may differ")
    logging.getLogger("gensim").setLevel(logging.ERROR)
    print(describe_machine("numpy", "numba", "scikit-learn", "gensim", "tomotopy"))
    custom_corpora = [
        make_planted_corpus(*map(int, shape.split("x"))) for shape in sys.argv[1:]
    ]
    X_addresses = load_addresses()
    corpus_list = custom_corpora or [
        make_planted_corpus(100, 500, 50, 5),
        make_planted_corpus(10_000, 2_000, 12, 10),
        make_planted_corpus(300, 10_000, 2_000, 30),
        *(Corpus("addresses", X_addresses, K) for K in (10, 20, 100)),
    ]
    print_heading(
        "Corpus", "One thread: ours (ns a token)", "Ratio", "All threads", "Ratio"
    )
    for corpus in corpus_list:
        time_gibbs_sweep(corpus)
    print_heading(
        "Corpus", "Ours (ms)", "scikit-learn (ms)", "gensim (ms)", "Ratio", "As fitted"
    )
    for corpus in corpus_list:
        time_variational_iteration(corpus)
    if not custom_corpora:
        time_full_fits(X_addresses, 20)


if __name__ == "__main__":
    main()
