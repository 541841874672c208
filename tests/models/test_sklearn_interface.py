"""Naive Bayes and the mixtures accept scikit-learn's arguments, with its meanings."""

import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import mixture
from sklearn import naive_bayes as reference
from sklearn.exceptions import ConvergenceWarning

from helpers.models import em, gmm, naive_bayes

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")

LABELS = np.arange(120) % 3
COUNTS = np.random.default_rng(1).poisson(1 + (LABELS[:, None] == np.arange(5)))
POINTS = np.random.default_rng(1).normal(3 * LABELS[:, None], 1, (120, 2))
INITIALISATION = {
    "weights_init": [0.3, 0.7],
    "means_init": [[1.0, 0.0], [4.0, 5.0]],
    "precisions_init": np.array([np.eye(2), 2 * np.eye(2)]),
    "reg_covar": 1e-6,
}
MIXTURES = [(gmm.GaussianMixture, POINTS), (em.BernoulliMixture, COUNTS > 1)]


def make_mixtures(**settings):
    return [m.GaussianMixture(2, **INITIALISATION | settings) for m in (gmm, mixture)]


@pytest.mark.parametrize("name", [*reference.__all__, "GaussianMixture"])
def test_arguments_and_public_attributes_are_a_superset(name):
    modules = (gmm, mixture) if name == "GaussianMixture" else (naive_bayes, reference)
    X = POINTS if name == "GaussianMixture" else COUNTS > 1
    actual, expected = (getattr(module, name)().fit(X, LABELS) for module in modules)
    assert set(expected.get_params()) <= set(actual.get_params())
    for attribute in (a for a in dir(expected) if not a.startswith("_")):
        actual_value, expected_value = (getattr(m, attribute) for m in (actual, expected))
        if inspect.ismethod(expected_value):
            expected_names = list(inspect.signature(expected_value).parameters)
            actual_names = list(inspect.signature(actual_value).parameters)
            assert actual_names[: len(expected_names)] == expected_names


def test_max_iter_zero_returns_initialisation_without_warning():
    # scikit-learn fails when precisions_init accompanies max_iter=0.
    mixtures = make_mixtures(max_iter=0, precisions_init=None)
    actual, expected = (model.fit(POINTS) for model in mixtures)
    for attribute in ("weights_", "means_", "lower_bound_", "n_iter_", "converged_"):
        assert_allclose(
            getattr(actual, attribute), getattr(expected, attribute), atol=1e-12
        )
    assert actual.lower_bounds_ == []
    actual = make_mixtures(max_iter=0)[0].fit(POINTS)
    assert_allclose(actual.precisions_, INITIALISATION["precisions_init"])


@pytest.mark.parametrize(("Mixture", "X"), MIXTURES)
def test_max_iter_zero_returns_first_default_initialisation(Mixture, X):
    initial = Mixture(2, max_iter=0, random_state=0).fit(X)
    converged = Mixture(2, random_state=0).fit(X)
    assert initial.n_iter_ == 0 and initial.score(X) < converged.score(X)
    assert not np.allclose(*initial.means_)


def test_warm_start_detects_convergence_across_fits():
    fit_counts = []
    for model in make_mixtures(warm_start=True, max_iter=1, tol=1e-4):
        with pytest.warns(ConvergenceWarning):
            fit_counts.append(next(n for n in range(200) if model.fit(POINTS).converged_))
    assert fit_counts[0] == fit_counts[1] > 2


def test_initial_weight_may_be_zero():
    actual, expected = make_mixtures(weights_init=[0, 1], max_iter=1)
    with pytest.warns((gmm.CollapseWarning, ConvergenceWarning)):
        actual.fit(POINTS)
    with pytest.warns(ConvergenceWarning), np.errstate(divide="ignore"):
        expected.fit(POINTS)
    assert actual.collapsed_
    assert_allclose(actual.score(POINTS), expected.score(POINTS))


@pytest.mark.parametrize(("Mixture", "X"), MIXTURES)
def test_verbose_prints_each_interval_and_keeps_result(Mixture, X, capsys):
    settings = {"n_init": 1, "split_merge": False, "random_state": 0, "verbose_interval": 3}
    silent = Mixture(2, **settings).fit(X)
    assert capsys.readouterr().out == ""
    for level in (True, 2):
        model = Mixture(2, **settings, verbose=level).fit(X)
        output = capsys.readouterr().out
        iterations = [int(n) for n in re.findall(r"Run 1: iteration (\d+)", output)]
        assert iterations == list(range(3, model.n_iter_ + 1, 3)) != []
        assert (f"objective {model.lower_bounds_[2]:.6f}" in output) == (level == 2)
        assert model.lower_bounds_ == silent.lower_bounds_


def test_verbose_numbers_each_initialisation(capsys):
    gmm.GaussianMixture(2, n_init=3, split_merge=False, verbose=1).fit(POINTS)
    assert re.findall(r"Run (\d+): initialised", capsys.readouterr().out) == list("123")


@pytest.mark.parametrize("norm", [False, True])
@pytest.mark.parametrize("to_matrix", [np.array, sparse.csr_array])
def test_complement_nb_agrees_with_sklearn(norm, to_matrix):
    X, weights = to_matrix(COUNTS), np.linspace(0.5, 2, len(LABELS))
    actual, expected = (
        module.ComplementNB(alpha=0.4, norm=norm, class_prior=[0.1, 0.2, 0.7])
        .fit(X, LABELS, weights)
        .partial_fit(X[:10], LABELS[:10])
        for module in (naive_bayes, reference)
    )
    assert_allclose(actual.feature_all_, expected.feature_all_)
    assert_allclose(actual.predict_joint_log_proba(X), expected.predict_joint_log_proba(X))
    assert not hasattr(actual, "sample") and not hasattr(actual, "score_samples")
