"""scikit-learn's interface with scikit-learn's meaning, and the state of a fitted model."""

import inspect
import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import LatentDirichletAllocation

from helpers import data, text
from helpers.models import lda
from helpers.models.lda import documents
from helpers.numerics import threads

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
each_estimator = pytest.mark.parametrize("Model", [lda.VariationalLDA, lda.GibbsLDA])

COUNTS = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((8, 5))) * 2 + 0.3)
# With α = 1 and a tight tolerance, a document converges to the same point from any start.
EXACT = {"doc_topic_prior": 1, "topic_word_prior": 0.2}
EXACT |= {"max_doc_update_iter": 10_000, "mean_change_tol": 1e-10}


def make_pair(**settings):
    """Our estimator and scikit-learn's, with the same initial topics."""
    initial = np.random.RandomState(0).gamma(100, 0.01, (3, COUNTS.shape[1]))
    return (
        lda.VariationalLDA(3, components_init=initial, tol=0, **EXACT, **settings),
        LatentDirichletAllocation(3, random_state=0, **EXACT, **settings),
    )


def assert_same_attributes(actual, expected, *names):
    for name in ("components_", "exp_dirichlet_component_", "n_batch_iter_", *names):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), 1e-5)


def test_every_parameter_and_public_attribute_of_scikit_learn_exists():
    actual, expected = (model.fit(COUNTS) for model in make_pair(max_iter=1))
    names = {name for name in dir(expected) if not name.startswith("_")}
    assert names <= set(dir(actual))
    for method in ("fit", "partial_fit", "transform", "fit_transform", "perplexity"):
        actual_signature, expected_signature = (
            inspect.signature(getattr(m, method)) for m in (actual, expected)
        )
        assert list(actual_signature.parameters) == list(expected_signature.parameters)


@pytest.mark.parametrize("max_iter", [0, 3])
def test_fit_matches_scikit_learn(max_iter):
    actual, expected = (model.fit(COUNTS) for model in make_pair(max_iter=max_iter))
    assert_same_attributes(actual, expected, "bound_", "n_iter_")
    assert not actual.converged_


@pytest.mark.parametrize("normalize", [True, False])
def test_fit_transform_matches_scikit_learn(normalize):
    pair = make_pair(max_iter=2)
    actual, expected = (m.fit_transform(COUNTS, normalize=normalize) for m in pair)
    np.testing.assert_allclose(actual, expected, 1e-5)


@pytest.mark.parametrize("fit_first", [False, True])
@pytest.mark.parametrize("decay, offset", [(0.7, 10.0), (1.0, 2.0), (0.0, 1.0)])
def test_partial_fit_matches_scikit_learn(decay, offset, fit_first):
    schedule = {"learning_decay": decay, "learning_offset": offset}
    pair = make_pair(max_iter=1, batch_size=5, total_samples=40, **schedule)
    for model in pair:
        if fit_first:
            model.fit(COUNTS)
        model.partial_fit(COUNTS[::2]).partial_fit(COUNTS[1::2])
        model.partial_fit(np.zeros((1, 15)))
    assert_same_attributes(*pair, "n_iter_")


def test_partial_fit_separates_topics_from_one_document_at_a_time():
    model = lda.VariationalLDA(3, total_samples=24, random_state=0)
    for index in np.random.default_rng(0).integers(24, size=100):
        model.partial_fit(COUNTS[[index]])
    assert set(model.topics_.argmax(axis=1) // 5) == {0, 1, 2}
    assert model.sample(500)[0].sum() / 500 == pytest.approx(COUNTS.sum() / 24, rel=0.1)


@pytest.mark.parametrize("evaluate_every", [-1, 1, 2])
def test_verbose_output_matches_scikit_learn(evaluate_every, capsys):
    outputs = []
    for model in make_pair(
        max_iter=3, verbose=1, evaluate_every=evaluate_every, perp_tol=0
    ):
        model.fit(COUNTS)
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1] != ""


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
def test_perp_tol_stops_where_scikit_learn_does():
    pair = make_pair(max_iter=100, evaluate_every=2, perp_tol=0.05)
    actual, expected = (model.fit(COUNTS) for model in pair)
    assert_same_attributes(actual, expected, "bound_")
    assert actual.converged_ and actual.n_iter_ < 100


def test_n_jobs_limits_the_threads_and_not_the_result(monkeypatch):
    monkeypatch.setattr(threads, "THREAD_COUNT", 2)
    update_rows, thread_ids = documents.update_rows, set()

    def record_thread(*arguments):
        thread_ids.add(threading.get_ident())
        return update_rows(*arguments)

    monkeypatch.setattr(documents, "update_rows", record_thread)
    X, results = np.tile(COUNTS, (30, 1)), []
    for n_jobs in (1, 2, None):
        thread_ids.clear()
        model = lda.VariationalLDA(3, max_iter=2, n_jobs=n_jobs, random_state=0).fit(X)
        results.append((model.perplexity(X), *model.transform(X).ravel()))
        assert (len(thread_ids) == 1) == (n_jobs == 1)
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    "name, value",
    [
        ("learning_decay", 1.5),
        ("learning_offset", 0.5),
        ("total_samples", 0),
        ("evaluate_every", 0.5),
        ("perp_tol", -1),
        ("max_iter", -1),
        ("n_jobs", 0),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_invalid_setting_is_named(method, name, value):
    model = lda.VariationalLDA(**{name: value})
    with pytest.raises(ValueError, match=name):
        getattr(model, method)(COUNTS)
    assert vars(model) == vars(lda.VariationalLDA(**{name: value}))


@each_estimator
def test_normalising_components_in_place_changes_no_result(Model):
    model = Model(3, random_state=0).fit(COUNTS)
    theta, perplexity = model.transform(COUNTS), model.perplexity(COUNTS)
    model.components_ /= model.components_.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.transform(COUNTS), theta, atol=1e-12)
    assert model.perplexity(COUNTS) == pytest.approx(perplexity)


def test_normalising_components_in_place_does_not_change_partial_fit():
    actual, expected = (lda.VariationalLDA(3, random_state=0).fit(COUNTS) for _ in range(2))
    actual.components_ /= actual.components_.sum(axis=1, keepdims=True)
    assert_same_attributes(actual.partial_fit(COUNTS), expected.partial_fit(COUNTS))


@each_estimator
@pytest.mark.parametrize("format_name", ["pickle", "joblib", "joblib, memory-mapped"])
def test_saving_and_loading_changes_no_result(Model, format_name, tmp_path):
    model = Model(3, random_state=np.random.default_rng(0)).fit(COUNTS)
    if format_name == "pickle":
        loaded = pickle.loads(pickle.dumps(model))
    else:
        joblib.dump(model, tmp_path / "model")
        loaded = joblib.load(tmp_path / "model", "r" if "mapped" in format_name else None)

    def collect_results(m):
        results = [m.transform(COUNTS), m.perplexity(COUNTS), *m.sample(3)]
        if Model is lda.VariationalLDA:
            results.append(m.partial_fit(COUNTS).components_)
        return [*results, m.fit(COUNTS[::2]).components_]

    for actual, expected in zip(*map(collect_results, (loaded, model)), strict=True):
        np.testing.assert_array_equal(actual, expected)


@each_estimator
@pytest.mark.parametrize("value", [0, -1, 0.5])
def test_failed_fit_keeps_the_previous_fit(Model, value):
    table = pd.DataFrame(COUNTS).add_prefix("word")
    model = Model(3, random_state=0).fit(table)
    expected = model.transform(table)
    with pytest.raises(ValueError):
        model.fit(np.full((4, 7), value))
    np.testing.assert_array_equal(model.transform(table), expected)
    assert list(model.feature_names_in_) == list(table)


@each_estimator
def test_default_priors_keep_100_topics_better_than_one(Model):
    texts = data.state_of_the_union()["text"].tail(20).map(text.passages).explode()
    counter = text.word_counter(stop_words=data.stop_words(), min_df=3, max_df=0.2)
    X, is_test = counter.fit_transform(texts), np.arange(len(texts)) % 5 == 0
    one_topic = Model(1, topic_word_prior=1, random_state=0).fit(X[~is_test])
    many_topics = Model(100, random_state=0).fit(X[~is_test])
    assert many_topics.perplexity(X[is_test]) < 0.92 * one_topic.perplexity(X[is_test])
