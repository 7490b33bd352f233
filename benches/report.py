"""Markdown, printed as the results come."""

import math
import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

import rfms
from rfms._ffi import lib, text


def say(paragraph: str) -> None:
    print(f"\n{paragraph}", flush=True)


def heading(quick: bool) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    listed = re.findall(r"(?m)^[\w-]+", Path(__file__).with_name("requirements.txt").read_text())
    versions = sorted(f"{it.name} {it.version}" for it in distributions() if it.name in listed)
    print(f"# Benchmarks of rfms {rfms.__version__}")
    say(
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GB, {text(lib.rfms_simd_level())} kernels, {platform.system()}, "
        f"Python {platform.python_version()}. Peers: {', '.join(versions)}."
    )
    if quick:
        say(
            "**A quick run:** everything is smaller than the text says, so figures and verdicts mean nothing."
        )


class Table:
    """A table under a heading. Without columns of its own, it lists figures."""

    def __init__(self, title: str, note: str, *columns: str) -> None:
        columns = columns or ("Figure", "Result")
        say(f"### {title}\n\n{note}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def duration(seconds: float) -> str:
    if seconds == math.inf:
        return "stopped"
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            break
    return f"{seconds / size:,.0f} {unit}" if seconds >= 100 * size else f"{seconds / size:.3g} {unit}"


def verdict(result: str, target: str, met: bool) -> str:
    return f"{result} ({target}: {'met' if met else '**missed**'})"


def at_least(value: float, target: float, style: str = ".2f") -> str:
    return verdict(f"{value:{style}}", f"≥ {target:{style}}", value >= target)


def at_most(value: float, target: float, style: str = ".2f") -> str:
    return verdict(f"{value:{style}}", f"≤ {target:{style}}", value <= target)


def between(value: float, low: float, high: float, style: str) -> str:
    return verdict(f"{value:{style}}", f"{low:{style}} to {high:{style}}", low <= value <= high)
