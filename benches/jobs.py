"""Jobs that run in a process of their own, in this release or in 0.2.0. They need no peer."""

import ctypes
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import rfms
import rfms._native

from .measure import best_time, timed


def library() -> Path:
    return next(Path(rfms._native.__file__).parent.glob("*.so"))


def version() -> str:
    return rfms.__version__


def fit_seconds(x: Any, y: Any, trees: int, budget: float) -> float:
    return best_time(rfms.RandomForestClassifier(trees).fit, x, y, budget=budget)


def screen(x: Any, y: Any, size: int) -> tuple[float, Any]:
    """The time, and the columns that are kept."""
    seconds, screener = timed(rfms.Screener(size).fit, x, y)
    return seconds, screener.order_


def screen_parts(x: Any, y: Any, parts: list[Any], size: int) -> list[tuple[float, Any]]:
    """The same for each list of rows."""
    return [screen(x[rows], y[rows], size) for rows in parts]


def screen_with_peak(x: Any, y: Any, size: int) -> tuple[float, Any, int]:
    """Also the peak memory of the process, in bytes."""
    return *screen(x, y, size), _resident("VmHWM")


def fit_bytes(x: Any, y: Any, trees: int) -> int:
    """How far a fit raises the peak of resident memory, less the size of the stored model."""
    # A small fit first maps the library's code and starts its threads.
    some = np.linspace(0, len(y) - 1, 100, dtype=int)
    rfms.RandomForestClassifier(2).fit(x[:, :100][some], y[some])
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident("VmRSS")
    forest = rfms.RandomForestClassifier(trees).fit(x, y)
    growth = _resident("VmHWM") - before
    with tempfile.TemporaryDirectory() as folder:
        forest.save(path := Path(folder) / "forest.rfms")
        return max(0, growth - path.stat().st_size)


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
