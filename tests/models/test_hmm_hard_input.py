"""Input that breaks other libraries gets the right answer, or an error that says why."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as hmmlearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from helpers.models.gmm import CollapseWarning
from helpers.models.hmm import CategoricalHMM, GaussianHMM

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")
STATES = np.repeat([0, 1, 0, 2, 1, 2, 0], 100)
NOISE = np.random.default_rng(0).normal(size=(700, 2))
REGIMES = NOISE * np.array([1.0, 5, 25])[STATES, None]


def fit_gaussian(X, K=3, covariance_type="diag", lengths=None, **settings):
    return GaussianHMM(K, covariance_type, **{"random_state": 0} | settings).fit(X, lengths)


def assert_normalised(model):
    np.testing.assert_allclose(model.transmat_.sum(axis=1), 1)
    np.testing.assert_allclose(model.startprob_.sum(), 1)


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
@pytest.mark.parametrize("unit", [1e-4, 0.005, 1e6, np.array([1e6, 0.01])])
def test_fit_is_invariant_to_units(covariance_type, unit):
    plain, scaled = (
        fit_gaussian(REGIMES, covariance_type=covariance_type),
        fit_gaussian(REGIMES * unit, covariance_type=covariance_type),
    )
    assert adjusted_rand_score(plain.predict(REGIMES), scaled.predict(REGIMES * unit)) == 1
    shift = 700 * np.log(unit * np.ones(2)).sum()
    assert scaled.score(REGIMES * unit) + shift == pytest.approx(plain.score(REGIMES))


@pytest.mark.parametrize("X", [NOISE + 1e9, (NOISE + 1e4).astype(np.float32)])
def test_variances_are_invariant_to_offset(X):
    model = fit_gaussian(X + 10 * (STATES[:, None] > 0).astype(X.dtype), K=2)
    np.testing.assert_allclose(model.covars_.diagonal(axis1=1, axis2=2), 1, atol=0.2)


@pytest.mark.parametrize(
    "X, K, covariance_type",
    [
        (np.tile([[0.0, 0], [1, 1]], (20, 1)), 5, "full"),
        (np.tile([0.0, 1], 30), 6, "diag"),
        (np.column_stack([REGIMES[:, 0], np.full(700, 7.0)]), 3, "diag"),
        (REGIMES[:, :1] * [1, 2], 3, "full"),
        (np.append(NOISE[:, 0], 1000), 2, "diag"),
        (np.zeros(10), 2, "diag"),
    ],
    ids=["two points", "two values", "constant", "collinear", "last step", "all equal"],
)
def test_collapsed_fit_warns_and_stays_finite(X, K, covariance_type):
    with pytest.warns(CollapseWarning, match=r"State \d has collapsed"):
        model = fit_gaussian(X, K, covariance_type)
    assert_normalised(model)
    assert np.isfinite(model.score(X))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_fit_recovers_constant_state():
    X = np.where(STATES == 0, 0, 5 + NOISE[:, 0])
    with pytest.warns(CollapseWarning):
        assert adjusted_rand_score(fit_gaussian(X, 2).predict(X), STATES == 0) == 1


@pytest.mark.parametrize("seed", range(10))
def test_fit_recovers_regimes_for_any_seed(seed):
    assert (
        adjusted_rand_score(
            fit_gaussian(REGIMES, random_state=seed).predict(REGIMES), STATES
        )
        > 0.97
    )


@pytest.mark.parametrize("Model, X", [(GaussianHMM, REGIMES), (CategoricalHMM, STATES)])
def test_single_iteration_warns_of_nonconvergence(Model, X):
    with pytest.warns(ConvergenceWarning, match="n_iter=1 "):
        model = Model(3, n_iter=1, random_state=0).fit(X)
    assert (model.n_iter_, model.converged_, model.monitor_.converged) == (1, False, False)


def test_decreasing_objective_warns_of_nonconvergence():
    model = fit_gaussian(REGIMES).set_params(init_params="", min_covar=50)
    with pytest.warns(ConvergenceWarning, match="fell by .* min_covar"):
        assert not model.fit(REGIMES).converged_


@pytest.mark.parametrize("X, K", [([0, 1] * 30, 6), ([0] * 30 + [1], 2), ([0], 1)])
def test_unused_states_keep_normalised_rows(X, K):
    model = CategoricalHMM(K, random_state=0).fit(X)
    assert_normalised(model)
    np.testing.assert_allclose(model.emissionprob_.sum(axis=1), 1)
    assert model.score(X) > -5


@pytest.mark.parametrize("symbol", [1, 3])
def test_unseen_symbol_requires_n_features(symbol):
    X = [0, 0, 2, 2] * 10
    assert np.isfinite(
        CategoricalHMM(2, n_features=4, random_state=0).fit(X).score([0, symbol])
    )
    with pytest.raises(ValueError, match=f"symbol {symbol} at step 1.*n_features"):
        CategoricalHMM(2, random_state=0).fit(X).score([0, symbol])


@pytest.mark.parametrize("convert", [list, np.array, pd.Series, pd.DataFrame, np.vstack])
def test_no_transition_is_counted_between_sequences(convert):
    parts = [[0] * 6, [1] * 4, [0]]
    listed = CategoricalHMM(2, random_state=0).fit([convert(part) for part in parts])
    joined = CategoricalHMM(2, random_state=0).fit(np.concatenate(parts), [6, 4, 1])
    np.testing.assert_allclose(listed.transmat_, np.eye(2), atol=1e-6)
    np.testing.assert_allclose(listed.startprob_, joined.startprob_)
    np.testing.assert_allclose(np.sort(listed.startprob_), [1.5 / 4, 2.5 / 4], atol=1e-6)


def test_dataframes_are_aligned_by_column_name():
    table = pd.DataFrame(REGIMES * [1, 100], columns=["a", "b"])
    model = fit_gaussian([table[:300], table[300:][["b", "a"]]])
    np.testing.assert_allclose(model.means_, fit_gaussian(table, lengths=[300, 400]).means_)


@pytest.mark.parametrize("X", [list(REGIMES.T), REGIMES.T.tolist()])
def test_flat_sequences_of_equal_length_are_rejected(X):
    with pytest.raises(ValueError, match="could be 2 sequences of 700 numbers"):
        fit_gaussian(X)


@pytest.mark.parametrize(
    "lengths, message",
    [
        ([300, 300], "sum to the 700 steps of X; got 600"),
        ([700, 0], r"lengths\[1\] must be from 1 to 700; got 0"),
        ([701, -1], r"lengths\[0\] must be from 1 to 700; got 701"),
        ([350.5, 349.5], "integers"),
        (700, "list of integers"),
    ],
)
def test_invalid_lengths_are_rejected(lengths, message):
    with pytest.raises(ValueError, match=message):
        fit_gaussian(REGIMES, lengths=lengths)


@pytest.mark.parametrize(
    "A, steps, outlier",
    [
        ([[0.9, 0.1], [0.2, 0.8]], 1_000_000, 0),
        ([[0.9, 0.1], [0.2, 0.8]], 500, 700),
        ([[0.99, 0.01], [0, 1]], 500, 700),
        ([[0.99, 0.01], [1e-300, 1]], 500, 700),
        ([[1, 0], [0, 1]], 500, -700),
        ([[0, 1], [1, 0]], 500, 700),
    ],
)
@pytest.mark.parametrize("index", [0, 20, -1])
def test_underflow_falls_back_to_log_space(A, steps, outlier, index):
    X = np.random.default_rng(0).normal(size=(steps if index == 0 else 500, 1))
    X[index] = outlier
    ours, reference = GaussianHMM(2), hmmlearn.GaussianHMM(2, implementation="log")
    for model in (ours, reference):
        model.startprob_, model.transmat_ = np.array([1.0, 0]), np.array(A, float)
        model.means_, model.covars_ = np.array([[0.0], [5]]), np.ones((2, 1))
    assert ours.score(X) == pytest.approx(reference.score(X), rel=1e-10)
    np.testing.assert_allclose(ours.predict_proba(X), reference.predict_proba(X), atol=1e-7)
    assert ours.decode(X)[0] == pytest.approx(reference.decode(X)[0], rel=1e-10)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "filter_proba"])
def test_impossible_sequence_error_names_step(method):
    model = CategoricalHMM(2)
    model.startprob_, model.transmat_, model.emissionprob_ = [1, 0], np.eye(2), np.eye(2)
    assert model.score([0, 0, 1, 0]) == -np.inf
    with pytest.raises(ValueError, match="as far as step 2"):
        getattr(model, method)([0, 0, 1, 0])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_missing_value_error_names_position(value):
    X = REGIMES.copy()
    X[17, 1] = value
    for call in (fit_gaussian, fit_gaussian(REGIMES).predict):
        with pytest.raises(ValueError, match="row 17, column 1"):
            call(X)
    with pytest.raises(ValueError, match="at step 2"):
        CategoricalHMM().fit([0, 1, value])


@pytest.mark.parametrize(
    "X, message",
    [
        ([0, -1], "symbol -1"),
        ([0, 0.5], "symbol 0.5"),
        (["a", "b"], "np.unique"),
        ([0, 10**12], "from 0 to"),
        ([0, 10**9], "limit"),
        (np.zeros((5, 2), int), "one column"),
        ([], "symbol for each step"),
    ],
)
def test_invalid_symbols_are_rejected(X, message):
    with pytest.raises(ValueError, match=message):
        CategoricalHMM(2).fit(X)


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("transmat_", [[0.9, 0.2], [0.1, 0.8]], "Row 0 of transmat_ must sum to 1"),
        ("startprob_", [1.5, -0.5], "negative"),
        ("means_", np.zeros((3, 2)), "means_ must have shape"),
        ("covars_", [[1, 1], [1, -1]], "positive"),
    ],
)
def test_invalid_parameters_are_rejected(name, value, message):
    model = fit_gaussian(REGIMES, K=2)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.score(REGIMES)


def test_fit_is_independent_of_thread_count():
    script = (
        "import numpy as np; from helpers.models.hmm import GaussianHMM;"
        "X = np.random.default_rng(0).normal(size=(20000, 12)); X[5000:12000] *= 3;"
        "m = GaussianHMM(2, 'full', n_init=2, random_state=0).fit(X);"
        "print(*m.means_.ravel(), *m.transmat_.ravel())"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": threads}
        )
        for threads in "13"
    ]
    np.testing.assert_allclose(
        *(np.array(out.split(), float) for out in outputs), atol=1e-9
    )


def build_three_state_model(covariance_type, A):
    model = GaussianHMM(3, covariance_type)
    model.startprob_, model.transmat_, model.means_ = [1, 0, 0], A, [[0], [10], [20]]
    model.covars_ = [[1]] if covariance_type == "tied" else [[1], [1.1], [1.2]]
    return model


@pytest.mark.parametrize("covariance_type", ["diag", "tied"])
@pytest.mark.parametrize("fill", [1e7, 1e9, 1e12, 1e20, 9.97e36])
@pytest.mark.parametrize("index", [0, 250, 299])
@pytest.mark.parametrize("left_to_right", [False, True])
def test_fill_value_does_not_affect_other_steps(
    covariance_type, fill, index, left_to_right
):
    A = (
        [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]
        if left_to_right
        else 0.7 * np.eye(3) + 0.1
    )
    model, z = build_three_state_model(covariance_type, A), np.repeat([0, 1, 2], 100)
    X = 10 * z + NOISE[:300, 0]
    X[index] = fill
    assert np.isfinite(model.score(X))
    assert model.predict(X).tolist() == z.tolist()
    for posteriors in (model.predict_proba(X), model.filter_proba(X)):
        np.testing.assert_allclose(posteriors.sum(axis=1), 1)
        assert posteriors.argmax(axis=1).tolist() == z.tolist()


@pytest.mark.parametrize(
    "covariance_type, covars",
    [("tied", [np.eye(2), 2 * np.eye(2)]), ("spherical", [[1, 2], [1, 1]])],
)
def test_covars_must_match_covariance_type(covariance_type, covars):
    model = fit_gaussian(REGIMES, 2, covariance_type)
    model.covars_ = model.covars_
    assert np.isfinite(model.score(REGIMES))
    model.covars_ = covars
    with pytest.raises(ValueError, match=f"A {covariance_type} covars_"):
        model.score(REGIMES)


@pytest.mark.parametrize("split_index", [300, 350])
def test_fit_labelled_accepts_lists_of_state_sequences(split_index):
    columns = np.split(STATES[:, None], [split_index])
    listed = CategoricalHMM(3).fit_labelled(columns, columns)
    joined = CategoricalHMM(3).fit_labelled(
        STATES, STATES, [split_index, 700 - split_index]
    )
    np.testing.assert_allclose(listed.transmat_, joined.transmat_)
    with pytest.raises(ValueError, match="differ in their lengths"):
        CategoricalHMM(3).fit_labelled(columns, np.split(STATES, [10]))
