"""Baum–Welch with priors, frozen parameters and several initialisations."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from helpers.algorithms.gmm import EMRun
from helpers.algorithms.hmm import HMMParams, SufficientStatistics, normalize_counts
from helpers.models import multistart
from helpers.models.acceleration import run_squarem
from helpers.models.hmm.inference import smooth_sequences
from helpers.models.hmm.initialization import order_states_by_time, soften_assignments
from helpers.models.hmm.priors import get_pseudocounts, make_log_prior
from helpers.models.hmm.segments import draw_segments
from helpers.models.hmm.sequences import Sequences
from helpers.numerics import validation
from helpers.numerics.arrays import Array

# `run_multistart_em` compares the objective per this many steps.
STEPS_PER_SCORE, QUICK_STEPS_PER_SCORE = 100, 2
MAX_EXHAUSTIVE_OPERATIONS = 100_000
MIN_SUBSAMPLE_STEPS = 4000
SUBSAMPLE_TOL = 1e-4


class EmissionModel(NamedTuple):
    """What Baum–Welch needs from one family of emissions, on one data set."""

    estimate: Callable[[Array], Any]  # the M-step, from γ to B
    compute_log_prior: Callable[[Any], float]
    assignments: Iterator[Array]  # initial values of γ
    propose_moves: Callable[[Array], Iterable[Array]]  # split-and-merge variants of γ
    apply_initial: Callable[[Any], Any] | None  # puts the user's values, if any, into B
    parameter_count: int  # of one state
    widen_collapsed: Callable[[Any], Any] = lambda B: B
    smooth: Callable[[Any], Any] = lambda B: B  # for steps that B was not fitted to


EmissionFactory = Callable[[Sequences, bool], EmissionModel]  # (data, is_quick)


class BaumWelch:
    """The steps of EM on one data set.

    `chain` contains the initial values of "pi" and "A" that the user set.
    """

    def __init__(
        self,
        model: Any,
        data: Sequences,
        make_emissions: EmissionFactory,
        chain: dict[str, Array],
        is_quick: bool,
    ) -> None:
        K = model.n_components
        self.model, self.data, self.chain, self.is_quick = model, data, chain, is_quick
        self.emissions = make_emissions(data, is_quick)
        self.step_weights = data.get_step_weights()
        step_count = len(data.x) if data.weights is None else self.step_weights.sum()
        self.scale = step_count / (QUICK_STEPS_PER_SCORE if is_quick else STEPS_PER_SCORE)
        self.pi_counts = get_pseudocounts(model, "startprob_prior", (K,), chain.get("pi"))
        self.A_counts = get_pseudocounts(model, "transmat_prior", (K, K), chain.get("A"))
        self.pi_log_prior = make_log_prior(self.pi_counts)
        self.A_log_prior = make_log_prior(self.A_counts)

    def expect(self, theta: HMMParams) -> tuple[Array, SufficientStatistics]:
        statistics = smooth_sequences(theta, self.data, self.model.implementation == "log")
        log_prior = self.pi_log_prior(theta.pi) + self.A_log_prior(theta.A)
        log_prior += self.emissions.compute_log_prior(theta.B)
        return np.array([(statistics.log_likelihood + log_prior) / self.scale]), statistics

    def maximize(self, statistics: SufficientStatistics) -> HMMParams:
        pi = normalize_counts(statistics.initial_counts, self.pi_counts)
        A = normalize_counts(statistics.transition_counts, self.A_counts)
        gamma = statistics.gamma
        if self.step_weights is not None:
            gamma = np.multiply(gamma, self.step_weights[:, None], order="F")
        return HMMParams(
            pi if "s" in self.model.params else self.chain["pi"],
            A if "t" in self.model.params else self.chain["A"],
            self.emissions.estimate(gamma),
        )

    def propose_moves(self, statistics: Any) -> Iterator[Any]:
        if not self.chain:  # a move would discard the user's initial values
            for gamma in self.emissions.propose_moves(statistics.gamma):
                yield soften_assignments(gamma, self.data)

    def score_run(self, run: EMRun) -> float:
        B = self.emissions.widen_collapsed(run.theta.B)
        if self.data.weights is not None:  # held-out segments
            return self.expect(self.smooth(run.theta._replace(B=B)))[0][0]
        if B is run.theta.B:
            return run.history[-1]
        return self.expect(run.theta._replace(B=B))[0][0]

    def smooth(self, theta: HMMParams) -> HMMParams:
        """EM is slow to raise a probability that has fallen to almost 0."""
        K = len(theta.pi)
        A = normalize_counts(theta.A, 1e-4)
        return HMMParams(np.ones(K) / K, A, self.emissions.smooth(theta.B))

    def generate_initial_params(self) -> Iterator[HMMParams]:
        bounds = self.data.bounds
        gammas: Iterator = itertools.islice(self.emissions.assignments, self.model.n_init)
        if self.chain and not self.emissions.apply_initial:
            gammas = order_states_by_time(gammas, bounds, self.model.n_components)
        for gamma in gammas:
            yield self.maximize(soften_assignments(gamma, self.data))._replace(**self.chain)

    def make_problem(self, tol: float) -> multistart.Problem:
        """`tol` is a change in the total log-likelihood."""
        return multistart.Problem(
            self.expect,
            self.maximize,
            self.model.n_iter,
            tol / self.scale,
            self.score_run,
            self.propose_moves,
            run_squarem,
        )

    def search(self, problem: multistart.Problem) -> EMRun:
        quorum = multistart.get_quorum(self.model.n_init) if self.is_quick else None
        return multistart.run_multistart_em(self.generate_initial_params(), problem, quorum)


def is_large(data: Sequences, K: int) -> bool:
    """Whether the transitions and emissions of an iteration call for the quick search."""
    return K * ((K - 1) * len(data.x) + data.x.size) > MAX_EXHAUSTIVE_OPERATIONS


def run_baum_welch(
    model: Any,
    data: Sequences,
    make_emissions: EmissionFactory,
    chain: dict[str, Array],
    tol: float,
) -> EMRun:
    """The best run, whose history is the log-likelihood plus the log prior."""
    K = model.n_components
    is_quick = is_large(data, K) and not chain
    steps = BaumWelch(model, data, make_emissions, chain, is_quick)
    problem, emissions = steps.make_problem(tol), steps.emissions
    if emissions.apply_initial or K == 1:
        theta = next(steps.generate_initial_params())
        if emissions.apply_initial:
            theta = theta._replace(B=emissions.apply_initial(theta.B))
        best = multistart.run_em(EMRun(theta), problem)
    elif model.n_iter == 0:
        thetas = steps.generate_initial_params()
        best = EMRun(max(thetas, key=lambda theta: steps.expect(theta)[0][0]))
    elif steps.is_quick:
        best = _search_large(steps, make_emissions, tol)
    else:
        best = steps.search(problem)
        if not chain:
            rerun = multistart.finish_run(EMRun(steps.smooth(best.theta)), problem)
            if steps.score_run(rerun) > steps.score_run(best) + 10 * problem.tol:
                best = rerun
    return EMRun(best.theta, tuple(objective * steps.scale for objective in best.history))


def _search_large(steps: BaumWelch, make_emissions: EmissionFactory, tol: float) -> EMRun:
    """Search on a subsample of segments, and finish the best run on all the steps."""
    model, K, T = steps.model, steps.model.n_components, len(steps.data.x)
    size = max(MIN_SUBSAMPLE_STEPS, T // 40, 4 * K * (K + steps.emissions.parameter_count))
    fitted = scored = steps
    if 2 * size < T:
        rng = validation.make_rng(model.random_state)
        fitted, scored = (
            BaumWelch(model, segments, make_emissions, {}, is_quick=True)
            for segments in draw_segments(steps.data, K, size, rng)
        )
    problem = fitted.make_problem(max(tol, SUBSAMPLE_TOL * T))
    run = fitted.search(problem._replace(score_fn=scored.score_run))
    return multistart.finish_run(EMRun(steps.smooth(run.theta)), steps.make_problem(tol))
