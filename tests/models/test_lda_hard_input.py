"""Hard input for topic models: the defaults give the right result or a clear error."""

import numpy as np
import pandas as pd
import pytest
from gensim.corpora import Dictionary
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from helpers import data
from helpers.algorithms.lda import normalize, sample_documents
from helpers.models import lda
from helpers.numerics import threads
from helpers.text import passages, word_counter

pytestmark = [
    pytest.mark.filterwarnings("error", "default::ResourceWarning"),
    pytest.mark.parametrize("Model", [lda.VariationalLDA, lda.GibbsLDA]),
]
COUNTS = np.random.default_rng(0).poisson(1.5, size=(30, 12))
BARS = np.vstack([np.kron(np.eye(5), np.ones(5)), np.kron(np.ones(5), np.eye(5))]) / 5


def make_planted_corpus(kind):
    rng = np.random.default_rng(5)
    if kind == "bars":
        return sample_documents(BARS, 1, np.full(400, 100), rng)[0], BARS
    K, V, alpha, D, length = {
        "few documents": (10, 500, 0.1, 100, 200),
        "short documents": (6, 300, 0.1, 2000, 8),
        "many topics": (25, 800, 0.05, 500, 60),
        "rare topics": (8, 300, np.geomspace(0.02, 0.5, 8), 400, 60),
    }[kind]
    phi = rng.dirichlet(np.full(V, 0.03), K)
    theta = rng.dirichlet(np.full(K, alpha), D)
    return rng.multinomial(length, normalize(theta @ phi)), phi


@pytest.mark.parametrize(
    "kind", ["bars", "few documents", "short documents", "many topics", "rare topics"]
)
def test_every_seed_recovers_planted_topics(Model, kind):
    X, phi = make_planted_corpus(kind)
    for seed in range(4):
        model = Model(len(phi), random_state=seed).fit(X)
        actual, expected = (
            m / np.linalg.norm(m, axis=1)[:, None] for m in (model.topics_, phi)
        )
        cosines = actual @ expected.T
        assert cosines[optimize.linear_sum_assignment(-cosines)].min() > 0.8
        assert model.converged_


@pytest.mark.parametrize("seed", range(8))
def test_tiny_corpus_gives_distinct_topics(Model, seed):
    X = np.kron(np.eye(2), np.ones((2, 2)))
    model = Model(2, random_state=seed).fit(X)
    first_pair = np.sort(model.topics_[:, :2].sum(axis=1))
    assert first_pair[0] < 0.4 and first_pair[1] > 0.6  # blurred topics give a half


def test_top_words_accepts_gensim_dictionary(Model):
    words = list("abcdefghijkl")
    model = Model(2, random_state=0).fit(COUNTS)
    assert model.top_words(Dictionary([words])) == model.top_words(words)


def test_max_iter_of_one_warns(Model):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        model = Model(3, max_iter=1, random_state=0).fit(COUNTS)
    assert (model.converged_, model.n_iter_) == (False, 1)


def test_empty_document_gets_prior_mean(Model):
    texts = ["cats chase mice", "the and of", "stocks beat bonds", "", "cats eat mice"]
    X = word_counter(stop_words=data.stop_words()).fit_transform(texts)
    theta = Model(4, random_state=0).fit_transform(X)
    np.testing.assert_allclose(theta[[1, 3]], 0.25)
    assert theta[[0, 2, 4]].max(axis=1).min() > 0.3


def test_chinese_and_single_letters_are_kept(Model):
    texts = ["我喜欢猫和狗", "猫和狗喜欢我", "x y z x", "z y x y"] * 5
    counter = word_counter()
    model = Model(2, random_state=0).fit(counter.fit_transform(texts))
    topics = {
        "".join(sorted(t)) for t in model.top_words(counter.get_feature_names_out(), 3)
    }
    assert "xyz" in topics
    assert {"我", "猫", "喜欢"} <= set(counter.get_feature_names_out())


def test_perplexity_is_V_for_uniform_topics_and_invariant_to_repeats_and_order(Model):
    model = Model(3, random_state=0).fit(COUNTS)
    expected = model.perplexity(COUNTS)
    assert model.perplexity(np.tile(COUNTS, (10, 1))[::-1]) == pytest.approx(
        expected, 1e-12
    )
    assert model.perplexity(np.vstack([COUNTS, np.zeros(12)])) == pytest.approx(
        expected, 1e-12
    )
    model.components_ = np.full((3, 12), 7.0)
    assert model.perplexity(COUNTS) == pytest.approx(12)
    with pytest.raises(ValueError, match="too few words"):
        model.perplexity(np.zeros((2, 12)))


@pytest.mark.parametrize("prior", [None, 1e-6])
def test_unseen_word_has_finite_perplexity(Model, prior):
    X = np.column_stack([COUNTS, np.zeros(30)])
    model = Model(3, doc_topic_prior=prior, topic_word_prior=prior, random_state=0).fit(X)
    unseen = 9 * np.eye(13)[[12]]
    assert 13 < model.perplexity(unseen) < np.inf
    assert model.transform(unseen).sum() == pytest.approx(1)


@pytest.mark.parametrize("X", [[[1]], [[0, 3]], [[2], [5]], [[200_000, 1], [0, 1]]])
def test_more_topics_than_words_preserves_counts(Model, X):
    model = Model(7, random_state=0).fit(X)
    np.testing.assert_allclose(model.topics_.sum(axis=1), 1)
    np.testing.assert_allclose(model.transform(X).sum(axis=1), 1)
    counts = model.components_ - model.topic_word_prior_
    np.testing.assert_allclose(counts.sum(axis=0), np.sum(X, axis=0), atol=1e-6)


def test_result_is_independent_of_thread_count(Model, monkeypatch):
    texts = data.state_of_the_union()["text"][:40].map(passages).explode()
    X = word_counter(min_df=5).fit_transform(texts)
    assert X.sum() > 80_000
    fits = []
    for thread_count in (1, 3):
        monkeypatch.setattr(threads, "THREAD_COUNT", thread_count)
        fits.append(Model(3, random_state=0).fit(X))
    np.testing.assert_array_equal(fits[0].components_, fits[1].components_)
    np.testing.assert_array_equal(
        fits[0].transform(X)[[7, 7]], fits[1].transform(X[[7, 7]])
    )


def to_csr_with_duplicates(X):
    entries = sparse.coo_array(X)
    d, v = (index.repeat(entries.data) for index in entries.coords)
    return sparse.csr_array((np.ones(len(d)), v, d.searchsorted(np.arange(31))), X.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csc_matrix,
        sparse.coo_array,
        to_csr_with_duplicates,
        lambda X: np.asfortranarray(X, np.float32),
        lambda X: X.astype(np.uint8),
    ],
)
def test_every_container_gives_same_topics_and_is_not_modified(Model, convert):
    X = convert(COUNTS)
    entry_count = getattr(X, "nnz", None)
    expected = Model(3, random_state=0).fit(COUNTS).components_
    np.testing.assert_array_equal(Model(3, random_state=0).fit(X).components_, expected)
    assert getattr(X, "nnz", None) == entry_count


@pytest.mark.parametrize("value", [np.nan, np.inf, -1, 0.3])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_invalid_count_error_names_row_and_column(Model, value, convert):
    X = COUNTS.astype(float)
    X[3], X[4, 0] = 0, value
    fitted = Model(2, random_state=0).fit(COUNTS)
    for method in (Model(2).fit, fitted.transform, fitted.perplexity):
        with pytest.raises(ValueError, match=rf"{value}.* in row 4, column 0"):
            method(convert(X))


@pytest.mark.parametrize(
    "X, settings, message",
    [
        (np.zeros((3, 4)), {}, "Every document is empty"),
        (["some text", "more text"], {}, "word_counter"),
        (pd.Series(["some text", "more text"]), {}, "word_counter"),
        (np.array(["some text", "more text"]), {}, "word_counter"),
        ([["some", "words"], ["more"]], {}, "word_counter"),
        ([[], [(0, 2), (3, 1)], [(1, 1)]], {}, "corpus2csc"),
        ([[1e15, 1]], {}, "the limit is"),
        (COUNTS, {"n_components": 10**6}, "the limit is"),
        (COUNTS, {"n_components": 0}, "n_components"),
        (COUNTS, {"doc_topic_prior": 0}, "doc_topic_prior"),
        (COUNTS, {"topic_word_prior": "auto"}, "topic_word_prior"),
        (COUNTS, {"init": "best"}, "init must be"),
    ],
)
def test_invalid_input_error_names_cause(Model, X, settings, message):
    with pytest.raises(ValueError, match=message):
        Model(**settings).fit(X)


def test_wrong_vocabulary_or_unfitted_model_raises(Model):
    with pytest.raises(NotFittedError):
        Model().transform(COUNTS)
    model = Model(2, random_state=0).fit(COUNTS)
    with pytest.raises(ValueError, match="11 features"):
        model.transform(COUNTS[:, 1:])
    for vocabulary in (["a", "b"], {str(v): v for v in range(12)}, set("abcdefghijkl")):
        with pytest.raises(ValueError, match="12 columns"):
            model.top_words(vocabulary)
