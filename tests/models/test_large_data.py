"""The quick search on large data finds what EM finds from the true assignments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score, recall_score

from helpers.algorithms.hmm import HMMParams, sample_hmm, sample_markov_chain
from helpers.algorithms.lda import normalize
from helpers.models import gaussians
from helpers.models.gmm import CollapseWarning, GaussianMixture
from helpers.models.hmm import CategoricalHMM, GaussianHMM, inference
from helpers.models.hmm.segments import draw_segments
from helpers.models.hmm.sequences import Sequences
from helpers.models.lda import VariationalLDA
from helpers.models.subsampling import draw_subsamples

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")
SEEDS = range(5)


def make_clusters(*clusters):
    """Rows and labels, from a (count, centre, deviations) for each cluster."""
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(mu, sigma, (n, len(mu))) for n, mu, sigma in clusters])
    return X, np.repeat(range(len(clusters)), [n for n, _, _ in clusters])


def make_parallel_clusters(K):
    X, z = make_clusters(*[(6000, [0, 3 * k, 0, 0], [10, 0.3, 3, 1]) for k in range(K)])
    return X @ np.linalg.qr(np.random.default_rng(1).normal(size=(4, 4))).Q, z


def make_axis_clusters(d, distance, counts):
    return make_clusters(*[(n, distance * np.eye(d)[k], 1) for k, n in enumerate(counts)])


def make_clusters_with_binary_column():
    X, z = make_axis_clusters(3, 8, [8000] * 3)
    return np.column_stack([X, np.random.default_rng(1).integers(2, size=len(X))]), z


def compute_lowest_recall(z, labels):
    """The fraction of the worst-served group that has a label of its own."""
    owners = [np.bincount(z[labels == k], minlength=1).argmax() for k in range(z.max() + 1)]
    return recall_score(z, np.take(owners, labels), average=None).min()


MIXTURES = {
    "rare": lambda: make_clusters(
        (50_000, [0, 0], 1), (50, [8, 0], 1), (50, [8, 8], 1), (5000, [0, 8], 1)
    ),
    "wide and narrow": lambda: make_clusters(
        (30_000, [0, 0], 4), *[(300, centre, 0.3) for centre in ([15, 0], [15, 3], [18, 0])]
    ),
    "grid": lambda: make_clusters(
        *[(500, [8 * i, 8 * j], 1) for i in range(6) for j in range(6)]
    ),
    "three parallel": lambda: make_parallel_clusters(3),
    "five parallel": lambda: make_parallel_clusters(5),
    "rare in 16 columns": lambda: make_axis_clusters(16, 10, [15_000, 15_000, 80]),
    "rare in 60 columns": lambda: make_axis_clusters(60, 20, [5000, 5000, 150]),
    "binary column": make_clusters_with_binary_column,
}


@pytest.mark.parametrize("case", MIXTURES)
def test_every_seed_finds_every_cluster(case):
    X, z = MIXTURES[case]()
    for seed in SEEDS:
        model = GaussianMixture(z.max() + 1, random_state=seed).fit(X)
        assert compute_lowest_recall(z, model.predict(X)) > 0.9, seed


@pytest.mark.parametrize("covariance_type", gaussians.COVARIANCE_TYPES)
@pytest.mark.parametrize("d", [3, 50])
def test_mixture_reaches_the_optimum_near_the_truth(covariance_type, d):
    X, z = make_axis_clusters(d, 3 if d == 3 else 6, [6000, 3000, 1000])
    means = [X[z == k].mean(axis=0) for k in range(3)]
    reference = GaussianMixture(3, covariance_type=covariance_type, means_init=means).fit(X)
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    assert model.score(X) > reference.score(X) - 1e-3 * (d > 3) - 1e-5
    assert model.lower_bound_ == pytest.approx(model.score(X), abs=1e-5)
    assert np.diff(model.lower_bounds_).min() > -1e-9


@pytest.mark.parametrize("d", [2, 40])
@pytest.mark.parametrize("fill", [1e6, 9.97e36])
def test_one_fill_value_takes_one_component(fill, d):
    X, z = make_axis_clusters(d, 10, [6000, 6000])
    X[7, 0], z[7] = fill, 2
    with pytest.warns(CollapseWarning, match=r"effective row count 1\.0"):
        assert (
            adjusted_rand_score(z, GaussianMixture(3, random_state=0).fit_predict(X)) == 1
        )


@pytest.mark.parametrize("d", [1, 40])
@pytest.mark.parametrize("Model", [GaussianMixture, GaussianHMM])
def test_constant_data_warns_of_collapse(Model, d):
    with pytest.warns(CollapseWarning):
        model = Model(2, random_state=0).fit(np.full((9000, d), 7.0))
    assert_allclose(model.means_[model.predict(np.full((1, d), 7.0))], 7)


@pytest.mark.parametrize("Model", [GaussianMixture, GaussianHMM])
def test_result_depends_on_the_seed_and_not_on_units(Model):
    X, _ = make_axis_clusters(3, 4, [8000, 4000])
    first, second = (Model(2, random_state=3).fit(X * unit) for unit in (1, 1e-20))
    assert_allclose(first.means_, second.means_ * 1e20, atol=1e-6)


@pytest.mark.parametrize("Model", [GaussianMixture, GaussianHMM])
def test_rounding_does_not_steer_the_search(Model):
    X = np.random.default_rng(0).standard_t(4, (9000, 2))
    first, *others = (Model(5, random_state=0).fit(X * (1 + e)) for e in (0, 3e-16, -2e-15))
    for other in others:
        assert_allclose(other.means_, first.means_, atol=1e-6)


def test_rare_value_gives_its_column_a_spread():
    X = np.zeros((200_000, 2))
    X[:, 0], X[123, 1] = np.arange(len(X)), 0.001
    assert gaussians.compute_centre_and_spread(X)[1][1] == pytest.approx(0.001)


def test_subsample_is_unbiased_and_keeps_outliers():
    X, _ = make_clusters((20_000, [0, 0], 1), (10, [0, 30], 1))
    rng = np.random.default_rng(0)
    samples = [sample for _ in range(20) for sample in draw_subsamples(X, 2, 1000, rng)]
    totals = [weights @ X[indices] ** 2 for indices, weights in samples]
    standard_error = np.std(totals, axis=0) / np.sqrt(len(totals))
    assert np.all(np.abs(np.mean(totals, axis=0) - (X**2).sum(axis=0)) < 4 * standard_error)
    assert all(np.sum(indices >= 20_000) == 10 for indices, _ in samples)


@pytest.mark.parametrize("covariance_type", gaussians.COVARIANCE_TYPES)
def test_weighted_m_step_equals_repeated_rows(covariance_type):
    rng = np.random.default_rng(0)
    X, gamma = rng.normal(size=(30, 3)), rng.dirichlet([1, 1], 30)
    counts = rng.integers(1, 5, 30)
    actual = gaussians.m_step(X, gamma, covariance_type, counts / counts.mean())
    expected = gaussians.m_step(
        X.repeat(counts, 0), gamma.repeat(counts, 0), covariance_type
    )
    for pair in zip(actual, expected, strict=True):
        assert_allclose(*pair, atol=1e-12)


def test_wide_covariances_agree_with_the_loops(monkeypatch):
    X, _ = make_axis_clusters(gaussians.MIN_WIDE_COLUMNS, 1, [400, 400])
    gamma = np.random.default_rng(0).dirichlet([0.02, 0.02], len(X))

    def run_iteration():
        theta = gaussians.m_step(X, gamma, "full")
        return theta.Sigma, *gaussians.e_step(X, theta, "full")

    wide = run_iteration()
    monkeypatch.setattr(gaussians, "MIN_WIDE_COLUMNS", 1000)
    for pair in zip(wide, run_iteration(), strict=True):
        assert_allclose(*pair, atol=1e-10)


@pytest.mark.parametrize("log_space", [False, True])
def test_weighted_sequences_equal_repeated_sequences(log_space):
    rng = np.random.default_rng(0)
    theta = HMMParams(*(rng.dirichlet([1, 1], size) for size in (None, 2, 2)))
    x = rng.integers(2, size=9)
    weighted = Sequences(x, np.array([0, 4, 9]), np.array([1.0, 2.0]))
    repeated = Sequences(np.append(x, x[4:]), np.array([0, 4, 9, 14]))
    actual, expected = (
        inference.smooth_sequences(theta, data, log_space) for data in (weighted, repeated)
    )
    for name in ("log_likelihood", "initial_counts", "transition_counts"):
        assert_allclose(getattr(actual, name), getattr(expected, name))


def test_segments_never_cross_sequences():
    rng = np.random.default_rng(0)
    bounds = np.append(0, rng.integers(1, 300, 200).cumsum())
    sequence_indices = np.repeat(np.arange(200.0), np.diff(bounds))
    data = Sequences(sequence_indices[:, None], bounds)
    for segments in draw_segments(data, 2, 4000, rng):
        assert all(np.ptp(x) == 0 for x in np.split(segments.x, segments.bounds[1:-1]))
        assert segments.get_step_weights().sum() == pytest.approx(bounds[-1], rel=0.25)


def make_regimes(means, deviations, episodes=(), stay=0.98, T=60_000):
    """Regimes that alternate, and then rare ones that each occur at one (start, stop)."""
    rng, K = np.random.default_rng(0), len(means) - len(episodes)
    A = stay * np.eye(K) + (1 - stay) / K
    z = sample_markov_chain(np.ones(K) / K, A, T, rng)
    for k, episode in enumerate(episodes, K):
        z[slice(*episode)] = k
    return rng.normal(np.take(means, z), np.take(deviations, z)), z


REGIMES = {
    "rare level": lambda: make_regimes([0, 3, 9], [1, 1, 1], [(40_000, 40_150)]),
    "rare storm": lambda: make_regimes([0, 3, 0], [1, 1, 8], [(9000, 9300)]),
    "volatility": lambda: make_regimes([0, 0, 0], [1, 2, 5], stay=0.995),
    "long regimes": lambda: make_regimes([0, 1, 2, 3], [1] * 4, stay=0.9995),
}


@pytest.mark.parametrize("case", REGIMES)
def test_every_seed_finds_every_regime(case):
    X, z = REGIMES[case]()
    for seed in SEEDS:
        model = GaussianHMM(z.max() + 1, random_state=seed).fit(X)
        assert compute_lowest_recall(z, model.predict(X)) > 0.9, seed


def test_most_seeds_find_a_rare_regime_that_differs_only_by_its_low_variance():
    X, z = make_regimes([0, 3, 0], [1, 1, 0.05], [(9000, 9300)])
    paths = [GaussianHMM(3, random_state=seed).fit(X).predict(X) for seed in SEEDS]
    assert np.median([compute_lowest_recall(z, path) for path in paths]) > 0.9


@pytest.mark.parametrize("lengths", [None, [20] * 2000], ids=["one", "many"])
@pytest.mark.parametrize("stay", [0.0, 0.95])
def test_every_seed_reaches_the_likelihood_of_the_true_symbol_model(stay, lengths):
    rng = np.random.default_rng(1)
    A = stay * np.eye(4) + (1 - stay) * rng.dirichlet(np.full(4, 0.3), 4)
    truth = CategoricalHMM(4)
    truth.startprob_, truth.transmat_ = np.ones(4) / 4, A
    truth.emissionprob_ = rng.dirichlet(np.full(12, 0.3), 4)
    x, _ = sample_hmm(HMMParams(truth.startprob_, A, truth.emissionprob_), 40_000, rng)
    for seed in SEEDS:
        model = CategoricalHMM(4, random_state=seed).fit(x, lengths)
        assert model.score(x, lengths) > truth.score(x, lengths), seed


def test_symbol_outside_the_subsample_keeps_its_probability():
    x = np.random.default_rng(0).integers(3, size=30_000)
    x[15_000:] += 2
    x[777] = 9
    model = CategoricalHMM(2, random_state=0).fit(x)
    assert model.emissionprob_[:, 9].max() == pytest.approx(1 / 15_000, rel=0.01)
    assert not model.emissionprob_[:, 5:9].any()


@pytest.mark.parametrize("D, V, length", [(400, 2000, 500), (3000, 1000, 60)])
def test_every_seed_finds_topics_with_one_percent_of_the_tokens(D, V, length):
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(np.full(V, 0.05), 12)
    shares = 0.7 ** np.arange(12)
    theta = rng.dirichlet(shares / shares.sum(), D)
    X = rng.multinomial(length, normalize(theta @ phi))
    assert theta.mean(axis=0).min() < 0.01
    for seed in range(3):
        topics = VariationalLDA(12, random_state=seed).fit(X).topics_
        assert (np.sqrt(phi) @ np.sqrt(topics).T).max(axis=1).min() > 0.7, seed
