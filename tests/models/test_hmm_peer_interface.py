"""hmmlearn's arguments and attributes, compared with hmmlearn's results."""

import inspect

import numpy as np
import pytest
from hmm_examples import (
    LENGTHS,
    assert_same_parameters,
    build_model,
    fit_both,
    make_parameters,
)
from hmmlearn import hmm as hmmlearn
from sklearn.base import clone

from helpers.models import hmm
from helpers.models.hmm import CategoricalHMM, GaussianHMM, inference

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
COVARIANCE_TYPES = ["diag", "spherical", "full", "tied"]
MEANS_PRIOR = {"means_prior": make_parameters("diag", 3)["means_"] + 0.5, "means_weight": 5}


@pytest.mark.parametrize("name", ["GaussianHMM", "CategoricalHMM"])
def test_constructor_takes_hmmlearn_arguments_in_order(name):
    ours, reference = (
        inspect.getfullargspec(getattr(lib, name).__init__) for lib in (hmm, hmmlearn)
    )
    assert ours.args == reference.args
    assert set(ours.kwonlyargs) == {*reference.kwonlyargs, "n_init"}


@pytest.mark.parametrize("emission_type", COVARIANCE_TYPES)
@pytest.mark.parametrize(
    "settings",
    [
        {"covars_prior": 0.01},
        {"covars_weight": 30},
        MEANS_PRIOR,
        MEANS_PRIOR | {"covars_prior": 3, "covars_weight": 9},
        MEANS_PRIOR | {"params": "m"},
    ],
)
def test_gaussian_priors_agree_with_hmmlearn(emission_type, settings):
    # hmmlearn stops when the likelihood falls, as it may under a prior.
    _, ours, reference = fit_both(emission_type, 3, tol=-np.inf, **settings)
    if "params" in settings:
        np.testing.assert_allclose(ours.means_, reference.means_, atol=1e-8)
    else:
        assert_same_parameters(ours, reference, emission_type)


@pytest.mark.parametrize("emission_type", ["diag", "full", "tied"])
def test_array_covars_prior_agrees_with_hmmlearn(emission_type):
    covars = make_parameters(emission_type, 3)["covars_"]
    prior = 5 * covars if emission_type == "tied" else (covars.T * [1, 5, 9]).T
    _, ours, reference = fit_both(
        emission_type, 3, tol=-np.inf, covars_prior=prior, covars_weight=6
    )
    assert_same_parameters(ours, reference, emission_type)


@pytest.mark.parametrize("emission_type", COVARIANCE_TYPES)
def test_objective_with_priors_never_decreases(emission_type):
    X, _ = build_model(hmm, emission_type, 3).sample(100, random_state=0)
    model = build_model(
        hmm, emission_type, 3, n_iter=60, covars_prior=3, covars_weight=9, **MEANS_PRIOR
    )
    assert np.diff(model.fit(X).monitor_.history).min() > -1e-8


def test_means_weight_can_differ_between_states():
    X, _ = build_model(hmm, "diag", 3).sample(100, random_state=0)
    plain = build_model(hmm, "diag", 3, n_iter=1).fit(X)
    model = build_model(
        hmm, "diag", 3, n_iter=1, means_prior=7, means_weight=[0, 1e12, 0]
    ).fit(X)
    np.testing.assert_allclose(model.means_, [plain.means_[0], [7, 7], plain.means_[2]])


@pytest.mark.parametrize(
    "emission_type, name, value",
    [
        ("diag", "covars_prior", -1),
        ("full", "covars_prior", [[1, 2], [2, 1]]),
        ("diag", "means_prior", np.zeros(5)),
        ("diag", "means_prior", np.nan),
        ("diag", "means_weight", -1),
        ("diag", "covars_weight", [1, 2]),
        ("diag", "implementation", "fast"),
        ("diag", "n_iter", -1),
        ("diag", "tol", np.nan),
    ],
)
def test_invalid_argument_is_named(emission_type, name, value):
    X, _ = build_model(hmm, emission_type, 3).sample(20, random_state=0)
    with pytest.raises(ValueError, match=name):
        GaussianHMM(3, emission_type, **{name: value}).fit(X)


@pytest.mark.parametrize("emission_type", ["symbols", "full"])
def test_log_implementation_agrees_without_the_scaled_recursion(emission_type, monkeypatch):
    for name in ("_map_forward", "_map_e_step"):
        monkeypatch.delattr(inference, name)
    X, ours, reference = fit_both(emission_type, 3, implementation="log")
    assert_same_parameters(ours, reference, emission_type)
    assert ours.score(X) == pytest.approx(reference.score(X))
    np.testing.assert_allclose(ours.predict_proba(X), reference.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("verbose", [False, True])
def test_verbose_prints_what_hmmlearn_prints(verbose, capsys):
    X, _ = build_model(hmm, "diag", 2).sample(sum(LENGTHS), random_state=0)
    outputs = []
    for library in (hmm, hmmlearn):
        build_model(library, "diag", 2, verbose=verbose).fit(X, LENGTHS)
        outputs.append(np.array(capsys.readouterr().err.split(), float))
    assert len(outputs[0]) == 3 * 8 * verbose
    np.testing.assert_allclose(*outputs, atol=1e-6)


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
@pytest.mark.parametrize("emission_type", ["symbols", "diag", "full"])
def test_zero_iterations_only_initialise(emission_type):
    X, ours, reference = fit_both(emission_type, 3, n_iter=0, startprob_prior=None)
    assert_same_parameters(ours, reference, emission_type)
    initialised = clone(ours).set_params(random_state=0).fit(X)
    assert (initialised.monitor_.iter, initialised.monitor_.history) == (0, [])
    expected = initialised.score(X)
    history = initialised.set_params(n_iter=5000, tol=1).fit(X).monitor_.history
    assert history[0] == pytest.approx(expected)


@pytest.mark.parametrize("emission_type", COVARIANCE_TYPES)
def test_zero_iterations_give_cluster_means_and_the_data_covariance(emission_type):
    rng = np.random.default_rng(0)
    X = 10.0 * rng.integers(2, size=(500, 1)) + rng.normal(size=(500, 2))
    settings = {"n_iter": 0, "init_params": "smc", "random_state": 0}
    ours, reference = (
        library.GaussianHMM(2, emission_type, **settings) for library in (hmm, hmmlearn)
    )
    for model in (ours, reference):
        model.transmat_ = np.full((2, 2), 0.5)
        model.fit(X)
    np.testing.assert_allclose(
        *(np.sort(m.means_, 0) for m in (ours, reference)), atol=0.02
    )
    np.testing.assert_allclose(ours.covars_, reference.covars_[:2], rtol=0.03)


def test_categorical_n_features_is_inferred_by_each_fit():
    X, ours, reference = fit_both("symbols", 2, init_params="ste", random_state=0)
    assert ours.n_features == reference.n_features == 5
    assert clone(ours).n_features is None
    assert ours.fit(X + 2).n_features == 7
    assert clone(CategoricalHMM(n_features=9)).fit(X).n_features == 9


def test_gaussian_n_features_can_be_assigned():
    ours, reference = (library.GaussianHMM(2, "spherical") for library in (hmm, hmmlearn))
    for model in (ours, reference):
        model.n_features, model.covars_ = 3, np.reshape([2.0, 7], (2, 1, 1))
    np.testing.assert_array_equal(ours.covars_, reference.covars_)
    with pytest.raises(ValueError, match="n_features specifies 3"):
        ours.fit(np.eye(4))


@pytest.mark.parametrize("emission_type", COVARIANCE_TYPES)
def test_compact_covariances_can_be_read_and_assigned(emission_type):
    X, ours, reference = fit_both(emission_type, 3)
    np.testing.assert_allclose(ours._covars_, reference._covars_)
    for model in (ours, reference):
        model._covars_ = 2 * model._covars_
    assert ours.score(X) == pytest.approx(reference.score(X))


def test_unknown_covariance_type_is_rejected_without_fitting():
    model = build_model(hmm, "diag", 2).set_params(covariance_type="diagonal")
    with pytest.raises(ValueError, match="covariance_type"):
        model.sample()
    with pytest.raises(ValueError, match="covariance_type"):
        model.covars_ = np.ones((2, 2))
