"""A hang, a crash or an error in the marker costs only the marks that depend on it."""

import ast
import itertools
import math
import os
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest
from grading_support import (
    DOUBLE,
    FULL_MARKS,
    HANG,
    SOLVED,
    grade_source,
    install_fake_clock,
    read_gradebook,
    run_genbook,
    write_master,
    write_submissions,
)

from helpers.coursework import process, runner, submission

OWN_QUADRUPLE = "def quadruple(x):\n    return 4 * x\n"


@pytest.fixture(autouse=True)
def fake_clock(monkeypatch, tmp_path):
    install_fake_clock(monkeypatch, tmp_path)


@pytest.mark.parametrize(
    "body, note",
    [
        (HANG, "double ran for more than 30 seconds."),
        ("__import__('os')._exit(1)", "double made Python stop."),
        (
            "x = b'x' * 4 * 10**8; __import__('time').sleep(600)",
            "more than 0.3 GB of memory",
        ),
    ],
)
def test_stopped_task_costs_only_its_own_marks(body, note, tmp_path):
    source = f"def double(x):\n    {body}\n{OWN_QUADRUPLE}"
    graded = grade_source(tmp_path, source, "--memory", 0.3)
    assert graded.marks == {"double": 0, "quadruple": 20} and note in graded.notes


def test_hanging_statements_are_left_out(tmp_path):
    solution = f"factor = int('2')\ndef double(x):\n    return factor * x\n{OWN_QUADRUPLE}"
    graded = grade_source(tmp_path, 6 * f"while True: {HANG}\n" + solution)
    assert graded.marks == FULL_MARKS
    assert "`while True:`" in graded.notes and "only its definitions" in graded.notes


def test_statements_past_their_budget_are_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "STATEMENT_BUDGET_FRACTION", -1)
    graded = grade_source(tmp_path, f"while True: {HANG}\n{SOLVED}")
    assert graded.marks == FULL_MARKS
    assert "took too long in total" in graded.notes and "while" not in graded.notes


def test_only_one_thread_parses(tmp_path, monkeypatch):
    """`ast.parse` in two threads at once can raise SystemError in CPython 3.11."""
    threads, parse = set(), ast.parse

    def record_thread(*arguments, **options):
        threads.add(threading.current_thread())
        return parse(*arguments, **options)

    monkeypatch.setattr(ast, "parse", record_thread)
    submissions = write_submissions(tmp_path, a=SOLVED, b=DOUBLE)
    assert run_genbook("grade", write_master(tmp_path), submissions, "--jobs", 2) == 0
    assert threads == {threading.main_thread()}


@pytest.mark.parametrize("module, name", [(submission, "_parse"), (process, "run_process")])
def test_marker_error_leaves_the_other_submissions_marks(
    module, name, tmp_path, monkeypatch, capsys
):
    original = getattr(module, name)

    def fail_on_trigger(*arguments):
        if "trigger" in repr(arguments):
            raise SystemError("injected")
        return original(*arguments)

    monkeypatch.setattr(module, name, fail_on_trigger)
    submissions = write_submissions(tmp_path, a="trigger = 1", b=SOLVED)
    assert run_genbook("grade", write_master(tmp_path), submissions) == 1
    assert "failed on 1 of 2 submissions" in capsys.readouterr().err
    rows = read_gradebook(tmp_path / "in-marks")
    assert (
        "SystemError: injected" in rows["a.py"]["notes"] and rows["b.py"]["total"] == "35"
    )


def run_busy_loop(monkeypatch, cpu_seconds, limit):
    """Each poll takes 100 s of a wall clock, as if the loop waited for a processor."""
    clock = SimpleNamespace(monotonic=itertools.count(0, 100).__next__, sleep=time.sleep)
    monkeypatch.setattr(process, "time", clock)
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    source = (
        f"import time; print(flush=True)\nwhile time.process_time() < {cpu_seconds}: pass"
    )
    limits = process.Limits(seconds=limit)
    return process.run_process([sys.executable, "-c", source], b"", limits, math.inf)


@pytest.mark.skipif(os.name != "posix", reason="Windows counts wall-clock time")
@pytest.mark.parametrize(
    "cpu_seconds, limit, expected",
    [(1, 30, ""), (60, 0.5, "ran for more than 0.5 seconds")],
)
def test_limit_counts_only_processor_time(cpu_seconds, limit, expected, monkeypatch):
    assert run_busy_loop(monkeypatch, cpu_seconds, limit).stop_reason == expected
