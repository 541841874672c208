"""BernoulliMixture recovers known parameters, with and without missing values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from helpers.algorithms.em import (
    BernoulliParams,
    bernoulli_e_step,
    encode_binary,
    sample_bernoulli_mixture,
)
from helpers.models import gmm
from helpers.models.em import BernoulliMixture

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")
TRUE_PARAMS = BernoulliParams(
    np.array([0.6, 0.25, 0.1, 0.05]), np.random.default_rng(0).choice([0.1, 0.9], (4, 40))
)
ROWS, LABELS = sample_bernoulli_mixture(TRUE_PARAMS, 2000, np.random.default_rng(1))


def mask_randomly(X, fraction):
    return np.where(np.random.default_rng(2).random(X.shape) < fraction, np.nan, X)


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("seed", range(10))
def test_every_seed_recovers_true_components(seed, missing_fraction):
    X = mask_randomly(ROWS, missing_fraction)
    model = BernoulliMixture(4, random_state=seed).fit(X)
    order = np.argsort(-model.weights_)
    assert model.converged_
    assert np.diff(model.lower_bounds_).min() > -1e-10
    assert adjusted_rand_score(LABELS, model.predict(X)) > 0.99
    assert_allclose(model.weights_[order], TRUE_PARAMS.pi, atol=0.03)
    assert_allclose(model.means_[order], TRUE_PARAMS.mu, atol=0.15)


@pytest.mark.parametrize("N, d", [(300, 1000), (90, 2000)])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_rows_keep_their_clusters(N, d, seed):
    z = np.arange(N) % 3
    probability = np.where(np.arange(d) // (d // 10) == z[:, None], 0.1, 0.005)
    X = np.random.default_rng(0).random((N, d)) < probability
    assert (
        adjusted_rand_score(z, BernoulliMixture(3, random_state=seed).fit_predict(X)) > 0.95
    )


def test_masked_cells_are_missing():
    X = mask_randomly(ROWS, 0.3)
    model = BernoulliMixture(2, n_init=1, random_state=0).fit(X)
    assert_allclose(model.complete(np.ma.array(ROWS, mask=np.isnan(X))), model.complete(X))


def test_score_matches_scipy_without_underflow():
    X = mask_randomly(np.random.default_rng(0).integers(2, size=(30, 3000)), 0.1)
    model = BernoulliMixture(2, n_init=1, random_state=0).fit(X)
    log_given_z = np.nansum(stats.bernoulli.logpmf(X[:, None], model.means_), axis=2)
    expected = special.logsumexp(log_given_z, b=model.weights_, axis=1)
    assert expected.max() < -1000
    assert_allclose(model.score_samples(X), expected)
    assert_allclose(model.bic(X), -2 * expected.sum() + 6001 * np.log(30))


def test_complete_equals_likelihood_ratio():
    model = BernoulliMixture(4, random_state=0).fit(ROWS[:, :5])
    incomplete, with_one = [[1, 0, np.nan, np.nan, 1]], [[1, 0, 1, np.nan, 1]]
    completed = model.complete(incomplete)[0]
    assert_allclose(completed[2], np.exp(model.score(with_one) - model.score(incomplete)))
    assert_array_equal(completed[[0, 1, 4]], [1, 0, 1])


def test_missing_row_and_column_get_prior():
    X = np.column_stack([ROWS, np.full(len(ROWS), np.nan)])
    model = BernoulliMixture(4, random_state=0).fit(X)
    assert_allclose(model.predict_proba(np.full((1, 41), np.nan))[0], model.weights_)
    assert_allclose(model.means_[:, -1], 0.5)


def test_unseen_values_and_empty_components_stay_finite():
    with pytest.warns(gmm.CollapseWarning, match=r"Component \d"):
        model = BernoulliMixture(6, random_state=0).fit([[0, 0, 1], [0, 1, 0]] * 5)
    assert np.isfinite(model.score([[1, 1, 1]]))
    assert_allclose(model.weights_.sum(), 1)


def test_samples_follow_model_and_seed():
    model = BernoulliMixture(4, random_state=0).fit(ROWS)
    X, z = model.sample(100_000)
    assert_allclose([X[z == k].mean(axis=0) for k in range(4)], model.means_, atol=0.03)
    assert_allclose(np.bincount(z) / len(z), model.weights_, atol=0.01)
    assert_array_equal(BernoulliMixture(4, random_state=0).fit(ROWS).sample(100_000)[0], X)


def test_initial_params_give_single_run():
    start = {"weights_init": TRUE_PARAMS.pi, "means_init": TRUE_PARAMS.mu}
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        model = BernoulliMixture(4, **start, max_iter=1).fit(ROWS)
    _, gamma = bernoulli_e_step(encode_binary(ROWS), TRUE_PARAMS)
    assert not model.converged_
    average = (ROWS.sum(axis=0) + 1) / (len(ROWS) + 2)
    assert_allclose(
        model.means_, (gamma.T @ ROWS + 2 * average) / (gamma.sum(0)[:, None] + 2)
    )


def test_grid_search_on_boolean_dataframe():
    table = pd.DataFrame(ROWS.astype(bool)).add_prefix("question ")
    grid = {"n_components": [1, 2, 4]}
    search = GridSearchCV(BernoulliMixture(n_init=2, random_state=0), grid, cv=2).fit(table)
    assert search.best_params_ == {"n_components": 4}


@pytest.mark.parametrize(
    "X", [ROWS * 255, ROWS * 2 - 1, ROWS / 2, np.where(ROWS, np.inf, 0)]
)
def test_non_binary_values_raise(X):
    with pytest.raises(ValueError, match=r"in row 0, column \d"):
        BernoulliMixture().fit(X)
    with pytest.raises(ValueError, match=r"in row 0, column \d"):
        BernoulliMixture().fit(ROWS).score(X)


@pytest.mark.parametrize("settings", [{"prior_rows": 0}, {"means_init": np.ones((1, 40))}])
def test_settings_that_allow_zero_probability_raise(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        BernoulliMixture(**settings).fit(ROWS)
