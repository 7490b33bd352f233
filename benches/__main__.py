"""Runs rfms beside its peers, and prints Markdown tables with each target and whether it is met.

It measures the installed Python package and the library inside it, and needs Linux, cc and GNU time.
Parts that need real data, or release 0.2.0, are skipped without them. The targets assume two cores.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rfms import OddRowsWarning

from . import (
    adaptive,
    biometrics,
    building,
    comparison,
    dependence,
    explaining,
    fitting,
    formats,
    imbalance,
    jobs,
    paper,
    people,
    prediction,
    python,
    rare,
    rates,
    reading,
    release,
    search,
    serial,
    service,
    sessions,
    sparse,
    sweep,
)
from .bench import Bench, MissingData
from .report import heading, say

SECTIONS = {
    "paper": paper.PARTS,
    "fitting": fitting.PARTS,
    "prediction": prediction.PARTS,
    "sparse": sparse.PARTS,
    "serial": serial.PARTS,
    "imbalance": imbalance.PARTS,
    "rare": rare.PARTS,
    "rates": rates.PARTS,
    "dependence": dependence.PARTS,
    "explaining": explaining.PARTS,
    "adaptive": adaptive.PARTS,
    "scale": adaptive.SCALE_PARTS,
    "comparison": comparison.PARTS,
    "biometrics": biometrics.PARTS,
    "people": people.PARTS,
    "sessions": sessions.PARTS,
    "service": service.PARTS,
    "search": search.PARTS,
    "python": python.PARTS,
    "csv": reading.PARTS,
    "formats": formats.PARTS,
    "sweep": sweep.PARTS,
    "build": building.PARTS,
}
# It takes as long as many of the others together, so it runs only when named.
USUAL = [section for section in SECTIONS if section != "build"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"any of: {', '.join(SECTIONS)}; by default, all but build",
    )
    parser.add_argument("--data", type=Path, help="the benchmark data, with ../prototype beside it")
    parser.add_argument(
        "--work", type=Path, default=Path("target/bench"), help="where generated data is kept"
    )
    parser.add_argument(
        "--release-python", type=Path, metavar="PATH", help="a Python that has rfms 0.2.0, to measure beside"
    )
    parser.add_argument("--quick", action="store_true", help="shrink everything, to test the benchmarks")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    return arguments


def run_part(part: Callable[[Bench], None], bench: Bench) -> None:
    # About one genuine row in 200 is called odd, and thousands are enrolled.
    warnings.simplefilter("ignore", OddRowsWarning)
    try:
        part(bench)
    except MissingData as missing:
        say(f"Skipped `{part.__name__}`: {missing} is absent.")


def with_release(bench: Bench, python: Path | None) -> Bench:
    if not python or not python.exists():
        say(f"Skipped the comparisons with release {release.VERSION}: `--release-python` names no file.")
        return bench
    # Resolving the link would leave its virtual environment.
    bench = replace(bench, release=python.absolute())
    if (found := release.in_release(bench, jobs.version)) != release.VERSION:
        sys.exit(f"{python} has rfms {found}, not {release.VERSION}")
    return bench


def main() -> int:
    arguments = parse_arguments()
    arguments.work.mkdir(parents=True, exist_ok=True)
    heading(arguments.quick)
    failures = 0
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        bench = Bench(arguments.data, arguments.work.resolve(), Path(scratch).resolve(), arguments.quick)
        bench = with_release(bench, arguments.release_python)
        for section in arguments.sections or USUAL:
            say(f"## {section}")
            for part in SECTIONS[section]:
                # A process of its own keeps one part's crash, memory and idle threads from the next.
                process = multiprocessing.get_context("fork").Process(target=run_part, args=(part, bench))
                started = time.perf_counter()
                process.start()
                process.join()
                if process.exitcode:
                    failures += 1
                    say(f"**`{part.__name__}` failed** with status {process.exitcode}.")
                print(f"[{part.__name__} took {time.perf_counter() - started:.0f} s]", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
