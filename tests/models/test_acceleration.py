"""SQUAREM reaches EM's fixed point in fewer E-steps, and keeps the parameters valid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers.algorithms import gmm
from helpers.algorithms.gmm import EMRun, MixtureParams
from helpers.algorithms.hmm import HMMParams
from helpers.models.acceleration import extrapolate, run_squarem

RNG = np.random.default_rng(0)
X = np.concatenate([RNG.normal(0, 1, (1500, 1)), RNG.normal(2, 1, (500, 1))])
START = EMRun(MixtureParams(np.full(2, 0.5), np.array([[-1.0], [1]]), np.ones((2, 1, 1))))


def run_counting(loop, max_iter=10_000):
    calls = []

    def expect(theta):
        calls.append(theta)
        return gmm.e_step(X, theta)

    return loop(START, expect, lambda g: gmm.m_step(X, g), max_iter, 1e-12), len(calls)


def test_squarem_reaches_the_same_optimum_in_fewer_steps():
    plain, plain_count = run_counting(gmm.run_em)
    accelerated, count = run_counting(run_squarem)
    assert_allclose(accelerated.theta.mu, plain.theta.mu, atol=1e-3)
    assert np.diff(accelerated.history).min() > -1e-14
    assert count < plain_count / 5


@pytest.mark.parametrize("max_iter", range(6))
def test_squarem_obeys_max_iter(max_iter):
    assert len(run_counting(run_squarem, max_iter)[0].history) == max_iter


def test_extrapolation_finds_the_limit_of_a_geometric_sequence():
    path = [START.theta._replace(mu=np.array([[3.0], [5]]) + 0.9**t) for t in range(3)]
    theta, step = extrapolate(path, max_step=100)
    assert step == pytest.approx(10)
    assert_allclose(theta.mu, [[3], [5]])


def test_extrapolation_keeps_distributions_and_zeros():
    rows = [np.array([[1 - p, p], [0, 1]]) for p in (0.3, 0.2, 0.11)]
    theta, step = extrapolate([HMMParams(A[0], A, A) for A in rows], max_step=100)
    assert step > 2 and theta.A.min() == theta.A[1, 0] == 0
    assert_allclose(theta.A.sum(axis=1), 1)
