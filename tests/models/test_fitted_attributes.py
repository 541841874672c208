"""Editing or assigning a public fitted attribute has the effect it has in scikit-learn."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import mixture
from sklearn import naive_bayes as reference

from helpers.models import em, gaussians, gmm, naive_bayes

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")

LABELS = np.arange(90) % 3
COUNTS = np.random.default_rng(0).binomial(3, 0.3 + 0.15 * LABELS[:, None], (90, 4))
POINTS = np.random.default_rng(0).normal(4 * LABELS[:, None], 1, (90, 2))
SETTINGS = {"BernoulliNB": {"binarize": 1}, "GaussianNB": {"var_smoothing": 0}}
PARAMETERS = {
    "MultinomialNB": ["class_log_prior_", "feature_log_prob_"],
    "BernoulliNB": ["class_log_prior_", "feature_log_prob_"],
    "CategoricalNB": ["class_log_prior_", "feature_log_prob_"],
    "ComplementNB": ["class_log_prior_", "feature_log_prob_"],
    "GaussianNB": ["class_prior_", "theta_", "var_"],
}
STATISTICS = {
    "MultinomialNB": ["class_count_", "feature_count_"],
    "BernoulliNB": ["feature_count_"],
    "CategoricalNB": ["category_count_", "class_count_"],
    "ComplementNB": ["feature_count_"],
    "GaussianNB": ["class_count_", "theta_", "var_"],
}


def make_classifier(name, module=naive_bayes):
    return getattr(module, name)(**SETTINGS.get(name, {}))


def fit_classifiers(name):
    return [make_classifier(name, m).fit(COUNTS, LABELS) for m in (naive_bayes, reference)]


def halve_attribute(estimator, attribute, in_place):
    if not in_place:
        setattr(estimator, attribute, copy.deepcopy(getattr(estimator, attribute)))
    value = getattr(estimator, attribute)
    for array in value if isinstance(value, list) else [value]:
        array *= 0.5


def assert_same_log_joint(actual, expected):
    assert_allclose(*(m.predict_joint_log_proba(COUNTS) for m in (actual, expected)), 1e-10)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("name", "attribute"), [(name, a) for name in PARAMETERS for a in PARAMETERS[name]]
)
def test_naive_bayes_predicts_from_edited_parameter(name, attribute, in_place):
    classifiers = fit_classifiers(name)
    assert_same_log_joint(*classifiers)
    for classifier in classifiers:
        halve_attribute(classifier, attribute, in_place)
    assert_same_log_joint(*classifiers)


@pytest.mark.parametrize("name", STATISTICS)
def test_partial_fit_continues_from_edited_statistics(name):
    classifiers = fit_classifiers(name)
    for classifier in classifiers:
        for attribute in STATISTICS[name]:
            halve_attribute(classifier, attribute, in_place=True)
        classifier.partial_fit(COUNTS[:40], LABELS[:40])
    assert_same_log_joint(*classifiers)


@pytest.mark.parametrize("name", PARAMETERS)
def test_naive_bayes_can_be_built_by_assignment(name):
    actual, expected = make_classifier(name), fit_classifiers(name)[1]
    for attribute in {"classes_", *PARAMETERS[name]}:
        setattr(actual, attribute, getattr(expected, attribute))
    assert_same_log_joint(actual, expected)


@pytest.mark.parametrize("name", ["MultinomialNB", "GaussianNB"])
def test_prior_and_log_prior_stay_consistent(name):
    classifier = fit_classifiers(name)[0]
    classifier.class_prior_ = [0, 0, 1]
    assert_array_equal(classifier.class_log_prior_, [-np.inf, -np.inf, 0])
    assert set(classifier.predict(COUNTS)) == set(classifier.sample(20)[1]) == {2}
    classifier.class_log_prior_ = np.log([0.2, 0.3, 0.5])
    assert_allclose(classifier.class_prior_, [0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    ("name", "attribute", "value"),
    [
        ("MultinomialNB", "feature_log_prob_", -np.ones((3, 2))),
        ("MultinomialNB", "class_log_prior_", -np.ones(5)),
        ("CategoricalNB", "feature_log_prob_", 4 * [-np.ones((2, 4))]),
        ("GaussianNB", "theta_", np.ones((2, 4))),
    ],
)
def test_naive_bayes_rejects_attribute_of_wrong_shape(name, attribute, value):
    classifier = fit_classifiers(name)[0]
    setattr(classifier, attribute, value)
    with pytest.raises(ValueError, match=attribute):
        classifier.predict(COUNTS)


def fit_mixtures(covariance_type):
    """Our fit and scikit-learn's, converged to the same components in the same order."""
    settings = {"covariance_type": covariance_type, "reg_covar": 1e-6, "tol": 1e-14}
    settings |= {"means_init": [[0, 0], [4, 4], [8, 8]], "max_iter": 1000}
    return [m.GaussianMixture(3, **settings).fit(POINTS) for m in (gmm, mixture)]


@pytest.mark.parametrize("covariance_type", gaussians.COVARIANCE_TYPES)
@pytest.mark.parametrize(
    "attribute", ["weights_", "means_", "covariances_", "precisions_cholesky_"]
)
def test_mixture_scores_and_warm_starts_from_edited_attribute(covariance_type, attribute):
    mixtures = fit_mixtures(covariance_type)
    for model in mixtures:
        halve_attribute(model, attribute, in_place=True)
    assert_allclose(*(model.score_samples(POINTS) for model in mixtures), 1e-5)
    for model in mixtures:
        model.set_params(warm_start=True, max_iter=1, tol=1e9).fit(POINTS)
    assert_allclose(*(model.means_ for model in mixtures), atol=1e-5)


def test_mixture_samples_from_edited_covariances():
    model = gmm.GaussianMixture(1, random_state=0).fit(POINTS)
    model.covariances_[:] = [[4, 0], [0, 9]]
    assert_allclose(model.sample(20_000)[0].std(axis=0), [2, 3], 0.03)


@pytest.mark.parametrize("attribute", ["covariances_", "precisions_cholesky_"])
def test_mixture_can_be_built_by_assignment(attribute):
    covariance = np.array([[2, 1], [1, 3]])
    lower_factor = np.linalg.cholesky(np.linalg.inv(covariance))
    model = gmm.GaussianMixture(1)
    model.weights_, model.means_ = [1], [[1, 2]]
    setattr(model, attribute, [covariance if attribute == "covariances_" else lower_factor])
    expected = stats.multivariate_normal([1, 2], covariance).logpdf(POINTS)
    assert_allclose(model.score_samples(POINTS), expected)


@pytest.mark.parametrize("Mixture", [gmm.GaussianMixture, em.BernoulliMixture])
def test_mixture_rejects_means_of_wrong_shape(Mixture):
    model = Mixture(1).fit(COUNTS > 1)
    model.means_ = np.full((1, 7), 0.5)
    with pytest.raises(ValueError, match=r"means_ must have shape \(1, 4\)"):
        model.predict(COUNTS > 1)
