"""By default, hard input gives the right classifier or an error that names the cause."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import naive_bayes as reference
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from helpers import data
from helpers.models.naive_bayes import (
    BernoulliNB,
    CategoricalNB,
    FlatColumnWarning,
    GaussianNB,
    MultinomialNB,
)
from helpers.text import word_counter

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")
MODELS = [MultinomialNB, BernoulliNB, CategoricalNB, GaussianNB]
every_model = pytest.mark.parametrize("Model", MODELS)
SPECIES = data.penguins()["species"]


def make_bits(N=200, d=4):
    rng = np.random.default_rng(0)
    y = (rng.random(N) < 0.25).astype(int)
    return (rng.random((N, d)) < 0.3 + 0.4 * y[:, None]).astype(float), y


def make_two_classes(separation, deviations, N=2000):
    y = np.arange(N) % 2
    return np.random.default_rng(0).normal(y[:, None] * separation, deviations), y


@pytest.mark.parametrize("unit", [1e-30, 1e-4, 1e6, 1e30, [1e6, 1, 1e-4, 1e20]], ids=str)
def test_gaussian_is_scale_invariant(unit, penguins):
    original, scaled = (
        GaussianNB().fit(penguins, SPECIES),
        GaussianNB().fit(penguins * unit, SPECIES),
    )
    assert_allclose(
        scaled.predict_proba(penguins * unit), original.predict_proba(penguins), 0, 1e-10
    )


def test_gaussian_uses_small_scale_column():
    X, y = make_two_classes([0, 0.1], [1e6, 0.01])
    assert GaussianNB().fit(X, y).score(X, y) == 1


def test_gaussian_keeps_small_class_variance():
    X, y = make_two_classes([0], [1])
    X[y == 0] *= 1e-9
    assert_allclose(GaussianNB().fit(X, y).var_.ravel(), [1e-18, 1], 0.15)


@pytest.mark.parametrize(("offset", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
@pytest.mark.parametrize("separation", [0, 1])
def test_gaussian_variance_is_accurate_with_offset(offset, dtype, separation):
    X, y = make_two_classes([separation * offset], [1], N=400_000)
    X = (X + offset).astype(dtype)
    expected = [X[y == k].astype(float).var() for k in range(2)]
    assert_allclose(GaussianNB().fit(X, y).var_.ravel(), expected, 1e-8)


def test_outlier_with_zero_weight_is_ignored():
    X, y = make_two_classes([1], [1])
    X[0], weight = 1e12, np.arange(len(y)) > 0
    assert_allclose(
        GaussianNB().fit(X, y, weight).var_, GaussianNB().fit(X[1:], y[1:]).var_
    )


@pytest.mark.parametrize("constant", [0, 0.1, 1e9, [0.3, 0.1 + 0.2, 0.3]], ids=str)
def test_constant_column_warns_and_is_ignored(constant, penguins):
    extended = (
        pd.DataFrame(penguins)
        .add_prefix("x")
        .assign(same=np.resize(constant, len(penguins)))
    )
    with pytest.warns(FlatColumnWarning, match=r"'Adelie' .* column 4 \('same'\)"):
        model = GaussianNB().fit(extended, SPECIES)
    expected = GaussianNB().fit(penguins, SPECIES).predict_proba(penguins)
    assert_allclose(model.predict_proba(extended.assign(same=-1e12)), expected, 0, 1e-12)
    assert_allclose(model.sample(5)[0][:, 4], np.mean(constant))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_single_row_class_gets_widened_variance(unit):
    X = np.array([[0.0], [1], [2], [3], [10]]) * unit
    with pytest.warns(FlatColumnWarning, match="'rare' .* column 0"):
        model = GaussianNB().fit(X, ["common"] * 4 + ["rare"])
    assert_allclose(model.var_.ravel(), [X[:4].var(), X.var() / 2])
    assert list(model.predict([[2 * unit], [9 * unit]])) == ["common", "rare"]


def test_identical_rows_predict_prior():
    with pytest.warns(FlatColumnWarning):
        model = GaussianNB().fit(np.ones((4, 2)), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[1, 1], [5, 0]]), [[0.25, 0.75]] * 2)


def test_widening_outperforms_variance_floor_on_constant_pixels():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(FlatColumnWarning):
        scores = cross_val_score(GaussianNB(), X, y)
    assert scores.mean() > cross_val_score(reference.GaussianNB(), X, y).mean() + 0.02


def test_unseen_categories():
    X, y = pd.DataFrame({"size": [1, 0, 1, 1], "colour": [0, 2, 2, 0]}), [0, 1, 1, 0]
    unseen, out_of_range = X.assign(colour=1), X.assign(colour=[0, 0, 3, 0])
    assert np.isfinite(CategoricalNB().fit(X, y).score_samples(unseen)).all()
    message = r"holds 3 in row 2, column 1 \('colour'\).*min_categories"
    with pytest.raises(ValueError, match=message):
        CategoricalNB().fit(X, y).predict(out_of_range)
    assert np.isfinite(
        CategoricalNB(min_categories=4).fit(X, y).score_samples(out_of_range)
    ).all()


@pytest.mark.parametrize("Model", [MultinomialNB, BernoulliNB])
def test_unseen_word_predicts_prior(Model):
    model = Model().fit([[1, 0, 0], [0, 1, 0]], [0, 1])
    assert_allclose(model.predict_proba([[0, 0, 1]]), 0.5)


def test_empty_document_predicts_prior():
    texts, y = ["the", "good film", "good", "bad film"], [1, 1, 1, 0]
    model = make_pipeline(word_counter(stop_words=data.stop_words()), MultinomialNB())
    p = model.fit(texts, y).predict_proba(["", "of the", "unheard"])
    assert_allclose(p, [[0.25, 0.75]] * 3)


def test_chinese_and_single_character_tokens():
    model = make_pipeline(word_counter(), MultinomialNB())
    model.fit(
        ["我喜欢这部电影", "我觉得这部电影烂", "grade A", "grade F"], ["+", "-", "+", "-"]
    )
    assert list(model.predict(["喜欢", "烂", "a", "f"])) == ["+", "-", "+", "-"]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_long_document_does_not_underflow(container):
    model = MultinomialNB().fit([[2, 1], [1, 2]], [0, 1])
    document = container([[500_001, 500_000]])
    assert_allclose(model.predict_proba(document), [[0.6, 0.4]], 1e-8)
    assert_allclose(model.score_samples(document), 500_000 * np.log(0.24) + np.log(0.5))


def test_distant_outlier_does_not_underflow():
    model = GaussianNB().fit([[-2], [0], [0], [2]], [0, 0, 1, 1])
    assert_allclose(model.predict_log_proba([[1000]]), [[-2000, 0]], atol=1e-9)


def test_constant_bit_has_finite_log_probability():
    model = BernoulliNB(alpha=1e-30).fit([[1], [1], [0]], [0, 0, 1], [0.1, 0.2, 0.3])
    assert np.isfinite(model.predict_log_proba([[0], [1]])).all()
    assert list(model.predict([[0], [1]])) == [1, 0]


@every_model
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("N", "row"), [(200, 7), (150_000, 140_001)])
def test_invalid_value_error_names_row_and_column(Model, value, container, N, row):
    X, y = make_bits(N)
    model = Model().fit(X, y)
    X[row - 1], X[row, 2] = 0, value
    for call in (model.predict_proba, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=f"row {row}, column 2"):
            call(container(X))


@every_model
def test_masked_and_nullable_values_are_rejected(Model):
    X, y = make_bits()
    mask = np.arange(X.size).reshape(X.shape) == 13
    for incomplete in (
        np.ma.array(X, mask=mask),
        pd.DataFrame(X).astype("Int64").mask(mask),
    ):
        with pytest.raises(ValueError, match=r"row 3, column 1.*NaN"):
            Model().fit(incomplete, y)


@pytest.mark.parametrize(
    "y",
    [
        ["a", None, "b"],
        ["a", np.nan, "b"],
        [0, np.nan, 1],
        pd.Series(["a", None, "b"]),
        np.ma.array([0, -999, 1], mask=[False, True, False]),
    ],
    ids=["None", "NaN among strings", "NaN among numbers", "Series", "masked"],
)
def test_missing_label_is_rejected(y):
    with pytest.raises(ValueError, match="y holds NaN or None in row 1"):
        MultinomialNB().fit(np.eye(3), y)


@pytest.mark.parametrize("K", [3, 60])
def test_string_label_does_not_match_integer_class(K):
    with pytest.raises(ValueError, match="y holds '1', which is not among"):
        MultinomialNB().partial_fit(np.eye(2), ["1", "2"], classes=np.arange(K))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "container", [np.array, pd.DataFrame, sparse.csr_array, sparse.csc_array]
)
def test_value_equal_to_threshold_becomes_zero(dtype, container):
    X = container(np.array([[0.1, 0.2], [0.2, 0.1]], dtype))
    model = BernoulliNB(binarize=0.1).fit(X, [0, 1])
    assert_array_equal(model.feature_count_, [[0, 1], [1, 0]])
    assert not BernoulliNB(binarize=1e45).fit(X, [0, 1]).feature_count_.any()


@pytest.mark.parametrize("values", [[0, 255], [-1, 1], [0, 0.5]], ids=str)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_non_binary_values_require_binarize(values, container):
    X, y = make_bits()
    grey = container(np.where(X, values[1], values[0]))
    with pytest.raises(ValueError, match=r"0 or 1.*binarize"):
        BernoulliNB().fit(grey, y)
    model = BernoulliNB(binarize=np.mean(values)).fit(grey, y)
    assert_allclose(model.predict_proba(grey), BernoulliNB().fit(X, y).predict_proba(X))


def test_duplicate_sparse_entries_are_summed():
    X = sparse.csr_array((np.ones(4), [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert_array_equal(
        BernoulliNB(binarize=0).fit(X, [0, 1]).feature_count_, [[1, 1], [1, 0]]
    )
    assert_array_equal(MultinomialNB().fit(X, [0, 1]).feature_count_, [[1, 2], [1, 0]])
    with pytest.raises(ValueError, match="holds 2 in row 0, column 1"):
        BernoulliNB().fit(X, [0, 1])
    assert X.nnz == 4


def test_large_sparse_matrix_is_not_densified():
    N = 200_000
    X, y = sparse.eye_array(N, format="csr"), np.arange(N) % 2
    assert [M().fit(X, y).score(X, y) for M in (MultinomialNB, BernoulliNB)] == [1, 1]


@every_model
def test_class_with_zero_weight_is_never_predicted(Model):
    X, y = make_bits()
    model = Model().fit(X, y, sample_weight=y)
    assert_array_equal(model.predict_proba(X), [[0, 1]] * len(y))
    assert_allclose(special.logsumexp(model.predict_log_proba(X), axis=1), 0)
    assert set(model.sample(50)[1]) == {1}


@every_model
def test_columns_must_match_fit(Model):
    X, y = make_bits()
    named = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        Model().fit(named, y).predict(named[list("abdc")])
    with pytest.raises(ValueError, match="X has 8 features"):
        Model().fit(X, y).predict(sparse.csr_array(np.hstack([X, X])))


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (CategoricalNB(), [[0], [10**12]], "holds 1000000000000 in row 1.*9,999,999"),
        (CategoricalNB(), [[0], [1.5]], "holds 1.5 in row 1.*integers"),
        (CategoricalNB(), [[0], [-1]], "holds -1 in row 1.*Negative"),
        (CategoricalNB(), np.full((2, 100), 9_999_999), "limit is 10,000,000"),
        (CategoricalNB(min_categories=10**12), [[0], [1]], "min_categories"),
        (CategoricalNB(min_categories=[2, 2]), [[0], [1]], "min_categories"),
        (CategoricalNB(alpha=[1]), [[0], [1]], "alpha"),
        (MultinomialNB(), [[1], [-2]], "holds -2 in row 1.*Negative.*MultinomialNB"),
        (MultinomialNB(), sparse.csr_array((2, 10**12)), "limit is 1,073,741,824"),
        (BernoulliNB(), sparse.csr_array((2, 10**12)), "limit is 1,073,741,824"),
        (GaussianNB(), sparse.csr_array((2, 10**12)), "limit is 1,073,741,824"),
        (CategoricalNB(), sparse.csr_array((2, 10**12)), "limit is 1,073,741,824"),
        (MultinomialNB(alpha=0), [[0], [1]], "alpha.*never seen"),
        (MultinomialNB(alpha=-1, force_alpha=False), [[0], [1]], "alpha"),
        (MultinomialNB(class_prior=[0.5, 0.6]), [[0], [1]], "sum to 1"),
        (BernoulliNB(binarize=-1), [[0], [1]], "binarize"),
        (GaussianNB(priors=[1.0]), [[0], [1]], r"shape \(2,\)"),
        (GaussianNB(var_smoothing=-1), [[0], [1]], "var_smoothing"),
        (GaussianNB(), [[0], [1e-200]], "Change its units"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fit_rejects_invalid_input(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, [0, 1])


def test_zero_alpha_is_raised_without_force_alpha():
    with pytest.warns(UserWarning, match="raises alpha=0 to 1e-10"):
        model = MultinomialNB(alpha=0, force_alpha=False).fit([[1, 0], [0, 1]], [0, 1])
    assert_allclose(np.exp(model.feature_log_prob_[0]), [1, 1e-10])


@every_model
def test_invalid_weights_and_sample_arguments_are_rejected(Model):
    X, y = make_bits()
    for weight in (-y, y * np.nan, y * 0, y[1:]):
        with pytest.raises(ValueError, match="sample_weight"):
            Model().fit(X, y, weight)
    model = Model().fit(X, y)
    for size, message in [(0, "n_samples"), (2.5, "n_samples"), (10**12, "limit")]:
        with pytest.raises(ValueError, match=message):
            model.sample(size)
    with pytest.raises(ValueError, match="not among"):
        model.sample(label=5)


@every_model
def test_same_seed_gives_same_sample(Model):
    first, repeated, other = (
        Model(random_state=s).fit(*make_bits()).sample(30) for s in (1, 1, 2)
    )
    assert_array_equal(np.column_stack(first), np.column_stack(repeated))
    assert not np.array_equal(first[0], other[0])


def test_predictions_are_independent_of_thread_count():
    script = """
import numpy as np
from helpers.models import naive_bayes as nb
rng = np.random.default_rng(0)
X, y, w = rng.random((90_000, 20)) < 0.3, rng.integers(3, size=90_000), rng.random(90_000)
models = nb.MultinomialNB(), nb.BernoulliNB(), nb.CategoricalNB(), nb.GaussianNB()
print([m.fit(X, y, w).predict_proba(X)[::9000].tolist() for m in models])
"""
    single_thread, three_threads = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": threads}
        )
        for threads in "13"
    )
    assert_allclose(json.loads(single_thread), json.loads(three_threads), 0, 1e-10)
