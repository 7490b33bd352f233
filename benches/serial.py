"""How much of a whole job runs on one thread."""

import numpy as np

from . import generated
from .bench import Bench
from .measure import Run
from .native import command
from .report import Table, at_most, duration
from .screens import share_of_prototype

# With the most that each may take of the time of the prototype's screen.
SCREENS = {
    "screen": 0.15,
    "screen --method paper": 0.3,
    "train --screen 500 --classifier lda": 0.3,
    "train --screen auto": 0.6,
}
MATCHER = "train --classifier matcher"


def seconds_alone(run: Run) -> float:
    """For how long one of two threads was idle."""
    return max(0.0, 2 * run.seconds - run.processor_seconds)


def whole_jobs(bench: Bench) -> None:
    folder, people = generated.paper(bench), bench.scratch / "people.npz"
    x, y = generated.alike_people(*bench.size((1000, 500), (40, 50)))
    np.savez(people, X=x, y=y)
    table = Table(
        "Whole jobs",
        "Whole processes with default options, on the data of `rfms synth --paper`; the matcher trains on "
        "1,000 generated people of 8 rows and 500 columns. A run on two threads that lasts W and uses C of "
        "processor time has only one thread busy for 2W - C. The serial share is that time, over the time of "
        "a run on one thread. Waiting for the disk counts as serial, and a thread that spins as busy. Other "
        "load only adds to it, so it is the least of as many runs as start in 5 s, up to three.",
        *("Command", "One thread", "Two", "Speed-up", "Serial share", "Peak memory, MB"),
        "Share of the prototype's screen",
    )
    for place, job in enumerate((*SCREENS, MATCHER)):
        files = (folder / "train_x.npy", "--labels", folder / "train_y.npy")
        model = ("--model", bench.scratch / f"job-{place}.rfms") if job.startswith("train") else ()
        words = (*job.split(), *(files if job in SCREENS else (people,)), *model, "--threads")
        one = command(bench, *words, 1).seconds
        runs: list[Run] = []
        while len(runs) < len(bench.seeds) and sum(run.seconds for run in runs) < 5:
            runs.append(command(bench, *words, 2))
        best = min(runs)
        table.row(
            f"`{job}`",
            duration(one),
            duration(best.seconds),
            f"{one / best.seconds:.2f}",
            at_most(min(map(seconds_alone, runs)) / one, 0.05, ".1%"),
            f"{best.megabytes:.0f}",
            share_of_prototype(bench, best.seconds, SCREENS[job]) if job in SCREENS else "",
        )


PARTS = (whole_jobs,)
