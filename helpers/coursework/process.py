"""Run a program in a scratch directory, with limits on time, memory and output."""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from helpers import PACKAGE_DIRECTORY

STARTUP_TIMEOUT_SECONDS, POLL_INTERVAL_SECONDS = 300, 0.1
MAX_OUTPUT_BYTES = 2**25
THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")]


class Limits(NamedTuple):
    seconds: float = 30  # for one step, which is a line of stdout
    gigabytes: float = 4
    total_seconds: float = 480  # for one submission; Gradescope's default timeout is 600
    user_id: int | None = None  # for root to run the submission as


class ProcessResult(NamedTuple):
    stdout: bytes
    stderr: bytes
    stop_reason: str  # empty if the process exited by itself


class Clocks(NamedTuple):
    wall: float
    cpu: float


def run_process(
    command: Sequence[str], stdin: bytes, limits: Limits, deadline: float
) -> ProcessResult:
    """`deadline` is a value of `time.monotonic()`."""
    # The streams are unnamed files, for which the program cannot substitute a link.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        tempfile.TemporaryFile() as input_file,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        input_file.write(stdin)
        input_file.seek(0)
        process = psutil.Popen(
            command,
            cwd=directory,
            env=_make_environment(Path(directory)),
            stdin=input_file,
            stdout=stdout,
            stderr=stderr,
        )
        stop_reason = _supervise(process, stdout, limits, deadline)
        stdout.seek(0)
        stderr.seek(0)
        return ProcessResult(
            stdout.read(MAX_OUTPUT_BYTES), stderr.read(MAX_OUTPUT_BYTES), stop_reason
        )


def _supervise(
    process: psutil.Popen, stdout: IO[bytes], limits: Limits, deadline: float
) -> str:
    """Wait for `process`, kill its descendants, and return the limit that it exceeded."""
    processes, output_size = {process}, 0
    step_seconds, step_limit = 0.0, float(STARTUP_TIMEOUT_SECONDS)
    previous = Clocks(time.monotonic(), cpu=0.0)
    try:
        while process.poll() is None:
            time.sleep(POLL_INTERVAL_SECONDS)
            with contextlib.suppress(psutil.Error, OSError):
                processes |= set(process.children(recursive=True))
                charge, previous = _measure_interval(process, previous)
                step_seconds += charge
            if (size := os.fstat(stdout.fileno()).st_size) > output_size:
                output_size, step_seconds, step_limit = size, 0.0, limits.seconds
            if step_seconds > step_limit or time.monotonic() > deadline:
                return f"ran for more than {limits.seconds:g} seconds"
            if size > MAX_OUTPUT_BYTES:
                return f"returned more than {MAX_OUTPUT_BYTES:,} bytes"
            if sum(map(_get_memory_bytes, processes)) > limits.gigabytes * 1e9:
                return f"took more than {limits.gigabytes:g} GB of memory"
        return ""
    finally:
        for member in processes:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()


def _measure_interval(process: psutil.Process, start: Clocks) -> tuple[float, Clocks]:
    """The seconds since `start`, less any wait for a processor, and the clocks now.

    Otherwise a busy machine would cost a correct submission its marks. Windows reports
    a sleeping process as running, so there every second counts.
    """
    now = Clocks(time.monotonic(), cpu=sum(process.cpu_times()[:2]))
    is_runnable = os.name == "posix" and process.status() == psutil.STATUS_RUNNING
    return now.cpu - start.cpu if is_runnable else now.wall - start.wall, now


def _get_memory_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _make_environment(directory: Path) -> dict[str, str]:
    """Inherit only the paths of Python's packages and, on Windows, SYSTEMROOT."""
    path_variables = [
        "HOME",
        "USERPROFILE",
        "APPDATA",
        "TMPDIR",
        "TEMP",
        "TMP",
        "NUMBA_CACHE_DIR",
    ]
    libraries = [
        str(PACKAGE_DIRECTORY.parent),
        *(p for p in sys.path if p.endswith("-packages")),
    ]
    system = {"SYSTEMROOT": os.environ["SYSTEMROOT"]} if os.name == "nt" else {}
    return {
        **dict.fromkeys(path_variables, str(directory)),
        **dict.fromkeys([*THREAD_VARIABLES, "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE"], "1"),
        **system,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": os.pathsep.join(libraries),
        "GENBOOK_DEVICE": "cpu",
        "MPLBACKEND": "agg",
    }
