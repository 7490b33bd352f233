"""Time and memory, of calls and of whole processes."""

import math
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")


def timed(job: Callable[..., T], *arguments: object) -> tuple[float, T]:
    started = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - started, result


def best_time(job: Callable[..., object], *arguments: object, budget: float = 0.3) -> float:
    """The least time of as many runs as start within `budget` seconds."""
    deadline = time.perf_counter() + budget
    best = timed(job, *arguments)[0]
    while time.perf_counter() < deadline:
        best = min(best, timed(job, *arguments)[0])
    return best


class Run(NamedTuple):
    """A finished process."""

    seconds: float
    megabytes: float
    bytes_read: int
    output: str
    processor_seconds: float = math.nan


def serial_share_of(job: Callable[..., object], *arguments: object) -> float:
    """The share of a job's work that was done while the other of two cores was idle."""
    started = time.process_time()
    seconds = timed(job, *arguments)[0]
    return max(0.0, 2 * seconds / (time.process_time() - started) - 1)


def run(*command: object, limit: int = 0, simd: str = "") -> Run:
    """Runs a program. One that is stopped at `limit` seconds takes an infinite time."""
    environment = {"RFMS_SIMD": simd} if simd else {}
    command = ("timeout", limit, *command) if limit else command
    # A child's peak starts at its parent's, so a small program has to start the one that is measured.
    with tempfile.NamedTemporaryFile("r") as peak:
        words = ["time", "-f", "%M", "-o", peak.name, *map(str, command)]
        read, used, started = _bytes_read(), _processor_seconds(), time.perf_counter()
        process = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
        seconds = time.perf_counter() - started
        if limit and seconds >= limit:
            return Run(math.inf, math.nan, 0, "")
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed: {process.stderr}")
        megabytes = float(peak.read()) * 1024 / 1e6
        return Run(seconds, megabytes, _bytes_read() - read, process.stdout, _processor_seconds() - used)


def _processor_seconds() -> float:
    """Of finished children. GNU time would round it to hundredths."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _bytes_read() -> int:
    """By this process and its finished children."""
    return int(Path("/proc/self/io").read_text().split()[1])
