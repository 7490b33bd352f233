"""Running a job in a new interpreter: this one, or that of release 0.2.0."""

import pickle
import sys
from collections.abc import Callable
from typing import TypeVar

from .bench import ROOT, Bench
from .measure import run

T = TypeVar("T")

VERSION = "0.2.0"
# The Makefile builds the same commit.
COMMIT = "0d5cc46"
ABSENT = "not measured"

_WORKER = """
import pickle, sys
sys.path.append(sys.argv[1])
with open(sys.argv[2], "rb") as file:
    job, arguments = pickle.load(file)
with open(sys.argv[2], "wb") as file:
    pickle.dump(job(*arguments), file)
"""


def _call(bench: Bench, python: tuple[object, ...], job: Callable[..., T], *arguments: object) -> T:
    path = bench.scratch / "job"
    path.write_bytes(pickle.dumps((job, arguments)))
    run(*python, "-c", _WORKER, ROOT, path)
    result: T = pickle.loads(path.read_bytes())
    return result


def afresh(bench: Bench, job: Callable[..., T], *arguments: object) -> T:
    """A function of `jobs`, in this release."""
    return _call(bench, (sys.executable,), job, *arguments)


def in_release(bench: Bench, job: Callable[..., T], *arguments: object) -> T | None:
    """A function of `jobs`, in 0.2.0 if that is present."""
    # -I keeps PYTHONPATH from putting another rfms first.
    return _call(bench, (bench.release, "-I"), job, *arguments) if bench.release else None
