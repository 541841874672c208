"""By default, hard input gives the right fit or an error that names the cause."""

import json
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from helpers import data
from helpers.models.gaussians import COVARIANCE_TYPES
from helpers.models.gmm import CollapseWarning, GaussianMixture

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")
each_covariance_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)


def fit_mixture(X, K, covariance_type="full", seed=0, **settings):
    return GaussianMixture(
        K, covariance_type=covariance_type, random_state=seed, **settings
    ).fit(X)


def make_clusters(*clusters, seed=0):
    """Rows and labels, from a (count, centre, deviations) for each cluster."""
    rng = np.random.default_rng(seed)
    X = np.vstack([rng.normal(mu, sigma, (n, len(mu))) for n, mu, sigma in clusters])
    return X, np.repeat(range(len(clusters)), [n for n, _, _ in clusters])


def get_variances(model):
    matrices = model.covariance_type in ("full", "tied")
    return model.covariances_.diagonal(0, -1, -2) if matrices else model.covariances_


@each_covariance_type
@pytest.mark.parametrize("unit", [1e-30, 1e-4, 1e6, 1e30])
def test_fit_is_invariant_to_units(covariance_type, unit, penguins):
    unscaled, scaled = (
        fit_mixture(penguins, 3, covariance_type),
        fit_mixture(penguins * unit, 3, covariance_type),
    )
    assert (
        adjusted_rand_score(unscaled.predict(penguins), scaled.predict(penguins * unit))
        == 1
    )
    assert_allclose(
        scaled.score(penguins * unit) + 4 * np.log(unit), unscaled.score(penguins), 1e-6
    )


def test_fit_recovers_small_variances():
    X, _ = make_clusters((3000, [0], 0.005), (1000, [0], 0.02))
    assert_allclose(
        np.sort(get_variances(fit_mixture(X, 2)).ravel()) ** 0.5, [0.005, 0.02], 0.06
    )


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_small_scale_column_determines_clusters(covariance_type):
    X, z = make_clusters((300, [0, 0], [1e6, 0.01]), (300, [0, 0.1], [1e6, 0.01]))
    assert adjusted_rand_score(z, fit_mixture(X, 2, covariance_type).predict(X)) == 1


@each_covariance_type
@pytest.mark.parametrize("offset, dtype", [(1e9, np.float64), (1e5, np.float32)])
def test_large_offset_preserves_variances(covariance_type, offset, dtype):
    X, z = make_clusters((2000, [offset, offset], 1), (2000, [offset + 12, offset], 1))
    model = fit_mixture(X.astype(dtype), 2, covariance_type)
    assert_allclose(get_variances(model), 1, atol=0.1)
    assert model.means_.dtype == np.float64
    assert adjusted_rand_score(z, model.predict(X.astype(dtype))) == 1


@each_covariance_type
@pytest.mark.parametrize("distance", [1e3, 1e6, 1e9])
def test_distance_between_clusters_does_not_inflate_variances(covariance_type, distance):
    X, _ = make_clusters((2000, [0, 0], 1), (2000, [distance, distance], 1))
    assert_allclose(get_variances(fit_mixture(X, 2, covariance_type)), 1, atol=0.1)


@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
@pytest.mark.parametrize("outlier", [999_999, 1e12])
def test_outlier_takes_one_component(covariance_type, outlier):
    X, z = make_clusters((500, [0, 0], 1), (500, [12, 0], 1), (1, [outlier, outlier], 0))
    with pytest.warns(CollapseWarning, match=r"effective row count 1\.0"):
        model = fit_mixture(X, 3, covariance_type)
    assert adjusted_rand_score(z, model.predict(X)) == 1
    assert_allclose(get_variances(model)[model.weights_ > 0.1], 1, atol=0.2)


DEGENERATE = {
    "two repeated points": (np.repeat([[0.0, 1.0], [2.0, 5.0]], 10, axis=0), 5),
    "one repeated point": (np.full((10, 2), 7.0), 3),
    "a single row": (np.array([[1.0, 2.0]]), 1),
    "equal but for rounding": (
        np.tile([[0.3], [0.1 + 0.2], [0.8], [0.1 + 0.7]], (9, 1)),
        2,
    ),
}


@each_covariance_type
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("reg_covar", [None, 0, 1e-3])
def test_collapse_warns_and_keeps_parameters_finite(covariance_type, case, reg_covar):
    X, K = DEGENERATE[case]
    with pytest.warns(CollapseWarning, match=r"Component \d has collapsed"):
        model = fit_mixture(X, K, covariance_type, reg_covar=reg_covar)
    assert np.isfinite(model.precisions_).all()
    assert np.isfinite(model.score_samples(X + 0.5)).all()
    assert_allclose(model.weights_.sum(), 1)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert_allclose(model.means_[model.predict(X)], X, atol=1e-9)


@pytest.mark.parametrize(
    "covariance_type, extra",
    [
        (covariance_type, lambda X: np.full(len(X), 1e9))
        for covariance_type in ("full", "tied", "diag")
    ]
    + [
        (covariance_type, lambda X: 1e3 * X[:, 0] - X[:, 1])
        for covariance_type in ("full", "tied")
    ],
)
def test_constant_or_collinear_column_preserves_clusters(covariance_type, extra):
    X, z = make_clusters((200, [0, 0], 1), (200, [12, 0], 1), (200, [0, 12], 1))
    X = np.column_stack([X, extra(X)])
    with pytest.warns(CollapseWarning, match="constant or collinear"):
        model = fit_mixture(X, 3, covariance_type)
    assert model.converged_
    assert adjusted_rand_score(z, model.predict(X)) == 1


def test_fit_finds_clusters_with_more_columns_than_rows():
    X, z = make_clusters((10, np.zeros(50), 1), (10, np.full(50, 9), 1))
    with pytest.warns(CollapseWarning):
        model = fit_mixture(X, 2)
    assert adjusted_rand_score(z, model.predict(X)) == 1


@each_covariance_type
def test_distant_initial_mean_gives_no_nan(covariance_type, penguins):
    reference = fit_mixture(penguins, 2, covariance_type)
    start = {"weights_init": reference.weights_, "precisions_init": reference.precisions_}
    with pytest.warns(CollapseWarning, match=r"Component 1 .*effective row count 0\.0"):
        model = fit_mixture(
            penguins,
            2,
            covariance_type,
            means_init=reference.means_ + np.array([[0], [1e6]]),
            **start,
        )
    assert_allclose(
        model.score(penguins), fit_mixture(penguins, 1, covariance_type).score(penguins)
    )


def make_parallel_clusters(K, d):
    """Long, parallel clusters that lie along no axis."""
    X, z = make_clusters(
        *[(200, [0, 3 * k, 0, 0][:d], [10, 0.3, 3, 1][:d]) for k in range(K)]
    )
    return X @ np.linalg.qr(np.random.default_rng(1).normal(size=(d, d))).Q, z


CLEAR_STRUCTURE = {
    "penguins": (data.penguins()[data.PENGUIN_MEASUREMENTS], data.penguins()["species"]),
    "iris": load_iris(return_X_y=True),
    "grid": make_clusters(*[(40, [8 * i, 8 * j], 1) for i in range(5) for j in range(5)]),
    "rare": make_clusters(
        (3000, [0, 0], 1), (30, [8, 0], 1), (30, [8, 8], 1), (300, [0, 8], 1)
    ),
    "wide and narrow": make_clusters(
        (1000, [0, 0], 4), *[(100, centre, 0.3) for centre in ([15, 0], [15, 3], [18, 0])]
    ),
    "noisy columns": make_clusters(*[(300, [7 * k] + [0] * 8, 1) for k in range(3)]),
    "three parallel": make_parallel_clusters(3, 2),
    "five parallel": make_parallel_clusters(5, 4),
}


@pytest.mark.parametrize("case", CLEAR_STRUCTURE)
def test_every_seed_finds_clear_structure(case):
    X, z = CLEAR_STRUCTURE[case]
    for seed in range(20):
        assert (
            adjusted_rand_score(z, fit_mixture(X, len(set(z)), seed=seed).predict(X)) > 0.9
        ), seed


@pytest.fixture
def ignore_collapse_warning():
    with warnings.catch_warnings(action="ignore", category=CollapseWarning):
        yield


def make_clusters_with_column(column):
    X, z = make_clusters((100, [0, 0], 1), (100, [10, 0], 1), (100, [0, 10], 1))
    return np.column_stack([X, column(np.random.default_rng(1), len(X))]), z


def make_small_sample(N, d):
    return make_clusters((N // 2, np.zeros(d), 1), (N // 2, [10, 10] + [0] * (d - 2), 1))


COLLAPSE_PRONE = {
    "binary": make_clusters_with_column(lambda rng, N: rng.integers(2, size=N)),
    "counts": make_clusters_with_column(lambda rng, N: rng.poisson(1, N)),
    "mostly zero": make_clusters_with_column(
        lambda rng, N: rng.integers(2, size=N) * rng.exponential(1, N)
    ),
    "a cluster of fewer rows than columns": make_clusters(
        *[(n, 30 * np.eye(20)[k], 1) for k, n in enumerate([300, 300, 15])]
    ),
    "two small clusters in many columns": make_clusters(
        *[(n, 30 * np.eye(30)[k], 1) for k, n in enumerate([500, 500, 45, 45])]
    ),
    "a cluster with a constant column": make_clusters(
        (300, [0, 5], 1), (300, [10, 5], 1), (40, [20, 0], [1, 0])
    ),
    **{
        f"{N} × {d}": make_small_sample(N, d)
        for N, d in [(30, 10), (60, 20), (130, 20), (100, 30)]
    },
}


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
@pytest.mark.parametrize("case", COLLAPSE_PRONE)
@pytest.mark.usefixtures("ignore_collapse_warning")
def test_search_prefers_true_clusters_to_collapse(case, covariance_type):
    X, z = COLLAPSE_PRONE[case]
    for seed in range(6):
        model = fit_mixture(X, len(set(z)), covariance_type, seed)
        assert adjusted_rand_score(z, model.predict(X)) > 0.97, seed


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.usefixtures("ignore_collapse_warning")
def test_bic_selects_two_components_on_rounded_values(seed):
    X = load_iris().data
    assert min(range(1, 8), key=lambda K: fit_mixture(X, K, seed=seed).bic(X)) == 2


def test_max_iter_of_one_warns(penguins):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        model = fit_mixture(penguins, 3, max_iter=1)
    assert (model.converged_, model.n_iter_) == (False, 1)


def test_decreasing_objective_warns(penguins):
    best = fit_mixture(penguins, 3)
    start = {"weights_init": best.weights_, "precisions_init": best.precisions_}
    with pytest.warns(ConvergenceWarning, match="fell by .* reg_covar"):
        model = fit_mixture(penguins, 3, reg_covar=5, means_init=best.means_, **start)
    assert not model.converged_


@each_covariance_type
@pytest.mark.parametrize("K", [2, 4, 8])
def test_default_max_iter_suffices_for_excess_components(covariance_type, K):
    model = fit_mixture(
        make_clusters((500, [2, 0], 1), (1500, [-1, 0], 0.8))[0], K, covariance_type
    )
    assert model.converged_
    assert np.diff(model.lower_bounds_).min() > -1e-12


def test_score_of_distant_row_does_not_underflow(penguins):
    model, far = fit_mixture(penguins, 3), penguins[:1] + 500 * penguins.std(axis=0)
    parts = zip(model.means_, model.covariances_, strict=True)
    log_densities = [
        stats.multivariate_normal.logpdf(far, mu, Sigma) for mu, Sigma in parts
    ]
    assert_allclose(
        model.score_samples(far), special.logsumexp(log_densities, b=model.weights_)
    )
    assert_allclose(model.predict_proba(far).sum(), 1)


@pytest.mark.parametrize(
    "seed", [lambda: 7, lambda: np.random.RandomState(7), lambda: np.random.default_rng(7)]
)
def test_same_seed_gives_same_result(seed, penguins):
    first, second = (fit_mixture(penguins, 4, seed=seed()) for _ in range(2))
    assert_array_equal(first.covariances_, second.covariances_)
    assert_array_equal(first.sample(5)[0], second.sample(5)[0])


def test_thread_count_changes_only_rounding():
    script = """
import numpy as np
from helpers.models.gmm import GaussianMixture
rng = np.random.default_rng(0)
X = rng.normal(size=(30_000, 16)) + 8 * np.eye(16)[rng.integers(4, size=30_000)]
print(GaussianMixture(4, n_init=3, random_state=0).fit(X).means_.tolist())
"""

    def fit_means(threads):
        names = ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")
        environment = os.environ | dict.fromkeys(names, str(threads))
        return json.loads(
            subprocess.check_output([sys.executable, "-c", script], env=environment)
        )

    assert_allclose(fit_means(1), fit_means(3), atol=1e-10)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_value_error_names_row_and_column(value, penguins):
    clean = pd.DataFrame(penguins, columns=data.PENGUIN_MEASUREMENTS)
    corrupted = clean.copy()
    corrupted.iloc[17, 2] = value
    location = r"row 17, column 2 \('flipper_length_mm'\)"
    with pytest.raises(ValueError, match=location):
        fit_mixture(corrupted, 2)
    with pytest.raises(ValueError, match=location):
        fit_mixture(clean, 2).predict(corrupted)


@pytest.mark.parametrize("fill", [1e15, 1e20, 9.97e36])
@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_fill_value_takes_one_component_and_preserves_others(fill, covariance_type):
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat([[0, 0], [8, 0]], 300, 0)
    X[7, 0] = fill
    with pytest.warns(CollapseWarning) as caught:
        model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    assert len(caught) == 1
    np.testing.assert_allclose(np.sort(model.means_[:, 0]), [0, 8, fill], 1e-9, 0.2)
