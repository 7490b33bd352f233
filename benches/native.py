"""The library without the estimators around it: the command, bare C calls, and loops in C."""

import ctypes
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import rfms
from rfms._ffi import CData, call, ffi, lib, make, options
from rfms._rows import set_labels
from rfms._table import as_table, matrix

from . import jobs
from .bench import ROOT, Array, Bench
from .measure import Run, best_time, run
from .release import in_release


def _compile(bench: Bench, source: Path, *flags: str, released: bool = False) -> Path:
    """Links to the library inside the Python package, so that one build serves every interface."""
    output = bench.scratch / (f"released-{source.stem}" if released else source.stem)
    if not output.exists():
        library = in_release(bench, jobs.library) if released else jobs.library()
        warnings = ["-Wall", "-Wextra", "-Werror"]
        words = ["cc", "-O2", *warnings, *flags, f"-I{ROOT}/include", source, library, "-o", output]
        subprocess.run(list(map(str, words)), check=True)
    return output


def command(bench: Bench, *arguments: object, limit: int = 0, simd: str = "", released: bool = False) -> Run:
    """This release's, or 0.2.0's."""
    program = _compile(bench, ROOT / "cmake" / "command.c", released=released)
    return run(program, *arguments, limit=limit, simd=simd)


def loop_time(
    bench: Bench, name: str, handle: CData, rows: Array, *outputs: Array, once: bool = False
) -> float:
    """The time a row of one of the loops in loops.c."""
    library = _compile(bench, ROOT / "benches" / "loops.c", "-shared", "-fPIC")
    loop = getattr(ctypes.CDLL(str(library)), name)
    loop.argtypes = [ctypes.c_size_t] * (4 + len(outputs))
    rows = np.ascontiguousarray(rows)
    arguments = [int(ffi.cast("uintptr_t", handle)), rows.ctypes.data, len(rows), rows.shape[-1]]
    arguments += [output.ctypes.data for output in outputs]

    def checked() -> None:
        if status := loop(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")

    return best_time(checked, budget=0 if once else 0.3) / len(rows)


def fit_time(x: Any, y: Array, trees: int, budget: float) -> float:
    """Of `rfms_train` alone."""
    table = as_table(x)
    dataset, settings = table.dataset(), options("train", {"n_trees": trees, "estimate": False})
    set_labels(dataset, y)
    return best_time(make, "model", lib.rfms_train, dataset, settings, ffi.NULL, budget=budget)


def batch_time(forest: rfms.RandomForestClassifier, x: Array, threads: int, budget: float) -> float:
    """Of `rfms_probabilities_full` alone."""
    out = ffi.new("double[]", len(x) * forest.n_classes_)
    arguments = (forest._model.handle, matrix(x), threads, ffi.NULL, out, len(out))
    return best_time(call, lib.rfms_probabilities_full, *arguments, budget=budget)


def read_time(path: Path) -> float:
    """Of `rfms_dataset_read` alone."""
    return best_time(make, "dataset", lib.rfms_dataset_read, bytes(path), ffi.NULL, ffi.NULL, budget=1)
