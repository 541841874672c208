"""EM with progress reports, and the book's search over initialisations and moves."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from helpers.algorithms import gmm
from helpers.algorithms.gmm import EMRun
from helpers.models.verbose import current_log
from helpers.numerics import progress
from helpers.numerics.arrays import Array

TRIAL_ITERATIONS = 30
MOVE_ITERATIONS = 4
TRIAL_TOL = 1e-3
MIN_RACE_ITERATIONS = 2
PLATEAU_GAIN = 1e-2


def propose_no_moves(statistics: Any) -> Iterable[Any]:
    return ()


def get_final_objective(run: EMRun) -> float:
    return run.history[-1]


class Problem(NamedTuple):
    """EM on one data set, and its limits."""

    expect: Callable
    maximize: Callable
    max_iter: int
    tol: float
    score_fn: Callable[[EMRun], float] = get_final_objective  # ranks the runs
    propose_moves: Callable[[Any], Iterable[Any]] = propose_no_moves  # other statistics
    finisher: Callable[..., EMRun] = gmm.run_em  # or an accelerated loop like it


def run_em(run: EMRun, problem: Problem, loop: Callable[..., EMRun] = gmm.run_em) -> EMRun:
    """Chapter 3's `run_em`, with each E-step reported to the progress line and the log."""
    log = current_log.get()
    history = list(run.history)

    def expect_and_report(theta: Any) -> tuple[Array, Any]:
        objective, statistics = problem.expect(theta)
        progress.count_iteration()
        if log:
            history.append(float(objective.mean()))
            log.print_iteration(history)
        return objective, statistics

    return loop(run, expect_and_report, problem.maximize, problem.max_iter, problem.tol)


def finish_run(run: EMRun, problem: Problem) -> EMRun:
    return run_em(run, problem, problem.finisher)


def get_quorum(n_init: int) -> int:
    """How many initialisations must agree to end a quick search."""
    return max(2, round(n_init / 5))


class Trial(NamedTuple):
    score: float
    run: EMRun


def run_multistart_em(
    initial_params: Iterable[Any], problem: Problem, quorum: int | None = None
) -> EMRun:
    """Give each initialisation a short trial, improve the best by moves, and finish it.

    With a `quorum`, the initialisations end once that many in a row reach the best score,
    or 4 quorum − 5 fail to improve on it. A trial then also ends if it cannot catch up.
    """
    trials: list[Trial] = []

    def run_trial(run: EMRun, iterations: int = TRIAL_ITERATIONS) -> Trial:
        limits = problem._replace(
            max_iter=min(problem.max_iter, iterations), tol=max(problem.tol, TRIAL_TOL)
        )
        if quorum and trials:
            run = _race(run, limits, trials[-1].run.history[-1])
        else:
            run = run_em(run, limits)
        return Trial(problem.score_fn(run), run)

    def finish(trial: Trial) -> Trial:
        run = finish_run(trial.run, problem)
        return Trial(problem.score_fn(run), run)

    starts_since_best = agreeing_count = 0
    for theta in initial_params:
        trial = run_trial(EMRun(theta))
        gain = trial.score - trials[-1].score if trials else math.inf
        trials = sorted([*trials, trial], key=_get_score)
        if gain > TRIAL_TOL:
            starts_since_best = agreeing_count = 0
        starts_since_best += 1
        agreeing_count = agreeing_count + 1 if gain > -TRIAL_TOL else 0
        if quorum and (agreeing_count == quorum or starts_since_best == 4 * quorum - 4):
            break

    while True:
        _, statistics = problem.expect(trials[-1].run.theta)
        moves = map(problem.maximize, problem.propose_moves(statistics))
        attempts = [run_trial(EMRun(theta), MOVE_ITERATIONS) for theta in moves]
        chosen = [max(attempts, key=_get_score, default=trials[-1])]
        if quorum and attempts:  # a held-out score can lag behind the objective
            leader = max(attempts, key=lambda trial: trial.run.history[-1])
            chosen += [leader] * (leader is not chosen[0])
        candidate = max((run_trial(trial.run) for trial in chosen), key=_get_score)
        if candidate.score <= trials[-1].score + TRIAL_TOL:
            candidate = finish(unfinished := trials.pop())
            # A run that has crossed a plateau can offer new moves.
            if not quorum or candidate.score <= unfinished.score + PLATEAU_GAIN:
                break
        trials.append(candidate)

    # A run's score can drop as it converges. The next best trial is then finished too.
    best = candidate
    while trials and trials[-1].score > best.score + TRIAL_TOL:
        best = max(best, finish(trials.pop()), key=_get_score)
    return best.run


def _get_score(trial: Trial) -> float:
    return trial.score


def _race(run: EMRun, problem: Problem, target: float) -> EMRun:
    """Continue `run` while its last gain, repeated until max_iter, would reach `target`."""
    for length in range(max(len(run.history), MIN_RACE_ITERATIONS), problem.max_iter + 1):
        run = run_em(run, problem._replace(max_iter=length))
        gain = run.history[-1] - run.history[-2]
        reach = run.history[-1] + gain * (problem.max_iter - length)
        if abs(gain) < problem.tol or reach < target:
            break
    return run if run.history else run_em(run, problem)
