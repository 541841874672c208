"""Both LDA estimators, against other libraries and planted topics."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from helpers.algorithms.lda import compute_elbo, expected_log, sample_documents
from helpers.models import lda
from helpers.models.lda.chain import Chain, make_schedule
from helpers.models.lda.documents import update_documents
from helpers.models.lda.initialization import merge_topics
from helpers.models.lda.scores import split_tokens
from helpers.numerics import corpora
from helpers.text import word_counter

each_estimator = pytest.mark.parametrize("Model", [lda.VariationalLDA, lda.GibbsLDA])


def make_corpus(K=4, V=60, D=120, length=40, seed=0):
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(V, 0.05), K)
    return sample_documents(phi, 0.2, np.full(D, length), rng).X, phi


def compute_converged_elbo(X, beta_q, alpha, beta):
    q = update_documents(corpora.to_count_matrix(X), expected_log(beta_q), alpha)
    return compute_elbo(q.token_term, q.alpha_q, beta_q, alpha, beta)


def test_parallel_blocks_are_disjoint_and_keep_counts_consistent():
    X = corpora.to_count_matrix(make_corpus(D=900, length=400, V=300)[0])
    schedule, rng = make_schedule(X), np.random.default_rng(0)
    assert len(schedule.rounds) == 4
    recovered = np.zeros(X.shape)
    np.add.at(recovered, (schedule.documents, schedule.words), 1)
    np.testing.assert_array_equal(recovered, X.toarray())
    for blocks, indices in itertools.product(
        schedule.rounds, (schedule.documents, schedule.words)
    ):
        used = np.concatenate([np.unique(indices[block]) for block in blocks])
        assert len(used) == len(set(used))
    chain = Chain(schedule, rng.integers(5, size=len(schedule.documents)), 5, rng)
    initial_z = chain.z.copy()
    recounted = Chain(schedule, chain.sweep(0.1, 0.1, sweep_count=3).z, 5, rng)
    assert np.mean(chain.z != initial_z) > 0.5
    for name in ("n_dk", "n_kv", "n_k"):
        np.testing.assert_array_equal(getattr(chain, name), getattr(recounted, name))


@pytest.mark.parametrize("init", ["split-merge", "random"])
@pytest.mark.parametrize("prior", [1e-6, 0.05, 20])
def test_batch_elbo_never_decreases(init, prior):
    priors = {"doc_topic_prior": prior, "topic_word_prior": prior}
    model = lda.VariationalLDA(5, init=init, tol=1e-7, random_state=0, **priors)
    assert np.diff(model.fit(make_corpus()[0]).lower_bounds_).min() > -1e-9


def test_transform_and_elbo_match_scikit_learn():
    X, _ = make_corpus()
    priors = {"doc_topic_prior": 0.25, "topic_word_prior": 0.25}
    actual = lda.VariationalLDA(4, random_state=0, **priors).fit(X)
    expected = LatentDirichletAllocation(4, max_iter=1).fit(X)
    expected.components_ = actual.components_
    expected.exp_dirichlet_component_ = np.exp(expected_log(actual.components_))
    np.testing.assert_allclose(actual.transform(X), expected.transform(X), atol=1e-6)
    elbo = compute_converged_elbo(X, actual.components_, 0.25, 0.25)
    assert elbo == pytest.approx(expected.score(X), rel=1e-7)


def test_components_init_makes_fit_independent_of_seed():
    X, phi = make_corpus()
    initial_beta_q = 1 + 1000 * phi[::-1]
    fits = [
        lda.VariationalLDA(4, components_init=initial_beta_q, random_state=s)
        for s in (0, 1)
    ]
    first, second = (model.fit(X).topics_ for model in fits)
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, phi[::-1], atol=0.05)


def test_merge_topics_joins_similar_and_empty_topics():
    n_kv = np.array(
        [[50, 50, 0, 0], [0, 0, 9, 1], [0, 0, 0, 0], [45, 55, 0, 0], [0, 0, 0, 9]]
    )
    group = merge_topics(n_kv, 3)
    assert group[0] == group[3] and {*group[[0, 1, 4]]} == {0, 1, 2}


def test_split_tokens_is_binomial_and_preserves_counts():
    X = corpora.to_count_matrix(make_corpus(D=2000)[0])
    observed, held_out = split_tokens(X)
    np.testing.assert_array_equal((observed + held_out).toarray(), X.toarray())
    assert held_out.min() == 0
    observed_lengths = observed.sum(axis=1)
    assert observed_lengths.mean() == pytest.approx(20, abs=0.3)
    assert observed_lengths.var() == pytest.approx(10, abs=1)


def test_perplexity_accepts_topics_as_counts_dataframe_or_list():
    X, phi = make_corpus()
    expected = lda.perplexity(X, phi, 0.2)
    for form in (phi * [[5], [60], [700], [8000]], pd.DataFrame(phi), phi.tolist()):
        assert lda.perplexity(X, form, 0.2) == pytest.approx(expected)


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
def test_perplexity_is_infinite_only_if_zero_probability_word_occurs():
    phi = np.array([[0.5, 0.5, 0], [0.5, 0.5, 0]])
    assert lda.perplexity([[20, 20, 0]], phi, 0.2) == pytest.approx(2)
    assert lda.perplexity([[20, 20, 20]], phi, 0.2) == np.inf


def test_scores_reject_invalid_arguments():
    X, phi = make_corpus()
    for topics, message in [(phi.T, "shapes"), (phi[:, 1:], "shapes"), (-phi, "Topic 0")]:
        with pytest.raises(ValueError, match=message):
            lda.perplexity(X, topics, 0.2)
        with pytest.raises(ValueError, match=message):
            lda.coherence(X, topics)
    with pytest.raises(ValueError, match="alpha"):
        lda.perplexity(X, phi, -1)
    with pytest.raises(ValueError, match="at least 2"):
        lda.coherence(X, phi, top=1)


def test_coherence_of_words_that_always_or_never_cooccur():
    X = [[1, 2, 0, 1, 1], [3, 1, 0, 1, 1], [0, 0, 1, 1, 1]]
    pairs = np.array([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 0, 0, 1, 1]])
    np.testing.assert_allclose(lda.coherence(X, pairs, top=2), [1, -1, 0, 0], atol=1e-12)


@each_estimator
def test_samples_follow_fitted_model(Model):
    model = Model(4, random_state=0).fit(make_corpus()[0])
    X, theta = model.sample(5000)
    assert X.sum(axis=1).mean() == pytest.approx(40, abs=0.5)
    np.testing.assert_allclose(
        X.sum(axis=0) / X.sum(), model.topics_.mean(axis=0), atol=0.01
    )
    assert np.abs(model.transform(X) - theta).mean() < 0.06


@each_estimator
def test_grid_search_over_pipeline_selects_topic_count(Model):
    texts = [
        " ".join(f"w{v}" for v in np.arange(60).repeat(row)) for row in make_corpus()[0]
    ]
    steps = make_pipeline(word_counter(), clone(Model(random_state=0)))
    name = f"{Model.__name__.lower()}__n_components"
    search = GridSearchCV(steps, {name: [1, 2, 4]}, cv=2).fit(texts)
    assert search.best_params_ == {name: 4}
    assert len(search.best_estimator_.get_feature_names_out()) == 4


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_online_fit_matches_scikit_learn_on_identical_documents():
    X = np.tile(np.random.default_rng(0).poisson(2, 15), (12, 1))
    settings = {"learning_method": "online", "batch_size": 4, "max_iter": 2}
    settings |= {"doc_topic_prior": 1, "max_doc_update_iter": 10_000}
    settings |= {"mean_change_tol": 1e-11}
    expected = LatentDirichletAllocation(3, random_state=0, **settings).fit(X)
    initial_beta_q = np.random.RandomState(0).gamma(100, 0.01, (3, 15))
    actual = lda.VariationalLDA(3, components_init=initial_beta_q, tol=0, **settings).fit(X)
    np.testing.assert_allclose(actual.components_, expected.components_, atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_online_fit_handles_sorted_corpus_and_empty_batches():
    X = np.repeat([[9, 9, 0, 0], [0, 0, 9, 9], [0, 0, 0, 0]], [40, 40, 120], axis=0)
    settings = {"learning_method": "online", "batch_size": 4, "max_iter": 10}
    model = lda.VariationalLDA(2, init="random", random_state=0, **settings).fit(X)
    np.testing.assert_allclose(np.sort(model.components_.sum(axis=1)), 722, rtol=0.2)
    np.testing.assert_allclose(np.sort(model.topics_[:, 0]), [0, 0.5], atol=0.01)


def test_online_history_converges_to_elbo():
    X = corpora.to_count_matrix(np.random.default_rng(0).poisson(2, (30, 12)))
    settings = {"learning_method": "online", "doc_topic_prior": 1, "tol": 1e-6}
    settings |= {"topic_word_prior": 0.5}
    model = lda.VariationalLDA(2, max_doc_update_iter=100, random_state=0, **settings).fit(
        X
    )
    elbo = compute_converged_elbo(X, model.components_, 1, 0.5)
    assert model.lower_bound_ == pytest.approx(elbo / X.sum(), abs=1e-4)
