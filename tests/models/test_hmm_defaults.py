"""Refitting, the initial distribution and ambiguous lists, with default settings."""

import copy
import io
import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from helpers.models.gmm import CollapseWarning
from helpers.models.hmm import CategoricalHMM, GaussianHMM
from helpers.numerics import progress

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")
STATES = np.repeat([0, 1, 0, 1], 50)
NOISE = np.random.default_rng(0).normal(size=len(STATES))
VALUES = 5.0 * STATES + NOISE
SYMBOLS = np.where(np.abs(NOISE) < 1.65, STATES, 1 - STATES)
MODELS = [(GaussianHMM, VALUES), (CategoricalHMM, SYMBOLS)]


def reload_with_joblib(model):
    joblib.dump(model, buffer := io.BytesIO())
    return joblib.load(io.BytesIO(buffer.getvalue()))


def reload_with_pickle(model):
    return pickle.loads(pickle.dumps(model))


COPIERS = [reload_with_joblib, reload_with_pickle, copy.deepcopy, copy.copy]


@pytest.mark.parametrize("copy_model", [*COPIERS, clone])
@pytest.mark.parametrize("Model, X", MODELS)
def test_copy_of_fitted_model_refits_like_new_model(Model, X, copy_model):
    model = copy_model(Model(2, random_state=0).fit(X)).fit(X + 100)
    expected = Model(2, random_state=0).fit(X + 100)
    assert model.monitor_.history == expected.monitor_.history


@pytest.mark.parametrize("copy_model", COPIERS)
def test_copy_keeps_assigned_parameters_as_initialisation(copy_model):
    model = GaussianHMM(2, random_state=0).fit(VALUES)
    means = model.means_[::-1].copy()
    model.means_ = means
    np.testing.assert_allclose(copy_model(model).fit(VALUES).means_, means, atol=0.01)


def test_assigning_fitted_values_makes_them_the_initialisation():
    model = GaussianHMM(2, random_state=0).fit(VALUES)
    for name in ("startprob_", "transmat_", "means_", "covars_"):
        setattr(model, name, getattr(model, name))
    expected = model.score(VALUES + 1)
    assert model.fit(VALUES + 1).monitor_.history[0] == pytest.approx(expected)


@pytest.mark.parametrize("Model, X", MODELS)
def test_in_place_edit_is_the_next_initialisation(Model, X):
    model = Model(2, random_state=0).fit(X)
    model.transmat_[1] = [0, 1]
    assert model.fit(X).transmat_[1].tolist() == [0, 1]


@pytest.mark.parametrize("Model, X", MODELS)
@pytest.mark.parametrize("lengths", [None, [100, 100]])
def test_new_sequence_can_start_in_another_state(Model, X, lengths):
    model = Model(2, random_state=0).fit(X, lengths)
    expected = model.predict(X)[60:90]
    assert model.predict(X[60:90]).tolist() == expected.tolist()
    assert model.predict_proba(X[60:90])[0, expected[0]] > 0.9


def test_fit_labelled_smooths_startprob():
    model = CategoricalHMM(2).fit_labelled(SYMBOLS, STATES)
    np.testing.assert_allclose(model.startprob_, [0.75, 0.25])
    assert model.predict([1, 1, 1]).tolist() == [1, 1, 1]


def test_smoothing_changes_only_startprob():
    smoothed, plain = (
        GaussianHMM(2, startprob_prior=prior, random_state=0).fit(VALUES, [100, 100])
        for prior in (None, 1)
    )
    np.testing.assert_allclose(np.sort(plain.startprob_), [0, 1], atol=1e-9)
    np.testing.assert_allclose(np.sort(smoothed.startprob_), [1 / 6, 5 / 6])
    for name in ("transmat_", "means_", "covars_"):
        np.testing.assert_array_equal(getattr(smoothed, name), getattr(plain, name))


@pytest.mark.parametrize(
    "params, expected", [("stmc", [0.75, 0.25, 0]), ("tmc", [0.5, 0.5, 0])]
)
def test_smoothing_keeps_zeros_and_frozen_startprob(params, expected):
    model = GaussianHMM(3, params=params)
    model.startprob_, model.means_ = [0.5, 0.5, 0], [[0], [20], [40]]
    model.fit(20.0 * np.repeat([0, 1, 2, 0], 50) + NOISE)
    np.testing.assert_allclose(model.startprob_, expected, rtol=1e-9)


@pytest.mark.parametrize("convert", [list, tuple, np.array])
def test_equal_length_lists_are_rejected_as_ambiguous(convert):
    X = [convert(row) for row in np.random.default_rng(0).normal(size=(300, 20))]
    with pytest.raises(ValueError, match="300 sequences of 20 numbers, or 300 steps of 20"):
        GaussianHMM(2).fit(X)


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("attribute", ["n_features", "means_"])
def test_known_width_resolves_equal_length_lists(attribute, width):
    model = GaussianHMM(1)
    setattr(model, attribute, width if attribute == "n_features" else np.zeros((1, width)))
    model.fit(VALUES.reshape(-1, 4).tolist())
    np.testing.assert_allclose(model.means_[0], VALUES.reshape(-1, width).mean(axis=0))


@pytest.mark.parametrize("convert", [list, np.ndarray.tolist])
def test_one_hot_rows_are_rejected_as_ambiguous(convert):
    model = CategoricalHMM(2, random_state=0).fit(SYMBOLS)
    rows = convert(np.eye(2, dtype=int)[SYMBOLS])
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match="200 sequences of 2 symbols, or 200 one-hot"):
            method(rows)
    assert np.isfinite(model.score(np.ravel(rows), lengths=[2] * 200))


def test_rejected_fit_keeps_earlier_fit():
    model = GaussianHMM(2, random_state=0).fit(VALUES)
    expected = model.score(VALUES)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((10, 3), np.nan))
    assert model.score(VALUES) == expected


@pytest.mark.parametrize("Model, X", MODELS)
def test_interrupted_fit_keeps_earlier_fit(Model, X, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    model = Model(2, random_state=0).fit(X)
    expected = model.score(X)
    monkeypatch.setattr(progress, "count_iteration", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X.reshape(-1, 2) if Model is GaussianHMM else X + 1)
    assert model.score(X) == expected


def test_collapsed_attribute_describes_the_last_fit():
    with pytest.warns(CollapseWarning):
        model = GaussianHMM(2, random_state=0).fit(VALUES * STATES)
    assert model.collapsed_ is True
    assert model.fit(VALUES).collapsed_ is False
