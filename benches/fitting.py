"""The time to fit a forest, and its accuracy."""

from itertools import islice
from statistics import geometric_mean

import numpy as np

from . import jobs, peers, race
from .bench import Bench, Split
from .generated import Shape, generate
from .judges import folds
from .measure import best_time, serial_share_of, timed
from .race import Entrant, Race, fit_folds
from .release import ABSENT, in_release
from .report import Table, at_least, at_most, duration, say

OTHERS = [Entrant(library, 32) for library in ("XGBoost", "LightGBM", "YDF")]


def lead(splits: list[Split], trees: int, ours: float, theirs: float) -> str:
    """Over scikit-learn's accuracy, in points."""
    allowed = 0.005
    if ours < theirs - allowed:
        others = [fit_folds(peers.scikit_learn(trees, -1, seed), splits, 0).accuracy for seed in (1, 2)]
        allowed = max(allowed, float(np.ptp([theirs, *others])))
    return at_least(100 * (ours - theirs), -100 * allowed, "+.2f")


def fit_forests(bench: Bench) -> None:
    names = bench.present(["spambase", "credit", "census", "keystroke", "letter", "Isolet", "orl"])
    table = Table(
        "Fitting 100 trees: each forest",
        "The fastest fit from Python on four fifths of the rows. The accuracy is the mean of five folds, or "
        f"that of the first above 10,000 rows. {race.NOTE}",
        *race.COLUMNS,
    )
    trees, budget, rows, speed_ups, shares = bench.size(100, 4), bench.size(0.8, 0), [], [], []
    for name in names:
        x, y = bench.arrays(name)
        splits = list(islice(folds(x, y), 1 if bench.quick or len(y) > 10_000 else 5))
        field = Race(table, name, splits, trees, budget)
        ours = field.ours[None]
        released = in_release(bench, jobs.fit_seconds, *splits[0][:2], trees, budget)
        for bins in (32, 256):
            field.run(Entrant("oneDAL", bins))
        theirs = field.run(Entrant("scikit-learn")).accuracy
        field.run_if_near([*OTHERS, Entrant("YDF")])
        field.try_other_bins()
        speed_ups += [field.speed_up] if field.nearest else []
        shares += [ours.seconds / released] if released else []
        before = (duration(released), f"{shares[-1]:.2f}") if released else (ABSENT, "")
        accuracy = f"{ours.accuracy:.2%}", lead(splits, trees, ours.accuracy, theirs)
        rows.append((name, duration(ours.seconds), *before, *field.verdict(4), *accuracy))
    table = Table(
        "Fitting 100 trees: the targets",
        "Where the accuracy is over 0.5 points behind scikit-learn's, its target widens to the spread of "
        "scikit-learn's over three seeds.",
        *("Set", "rfms", "0.2.0", "Share", "Nearest peer", "Speed-up", "Accuracy"),
        "Points above scikit-learn's",
    )
    for row in rows:
        table.row(*row)
    if speed_ups:
        say(f"Geometric mean of the speed-ups: {geometric_mean(speed_ups):.1f}.")
    if shares:
        say(f"Geometric mean of the shares of 0.2.0's time: {at_most(geometric_mean(shares), 2 / 3, '.3f')}.")


def million_rows(bench: Bench) -> None:
    rows, held, trees = bench.size((1_000_000, 50_000, 100), (2000, 500, 4))
    x, y = generate(Shape(rows + held, 30))
    split = Split(x[:rows], y[:rows], x[rows:], y[rows:])
    table = Table(
        "A million rows of 30 columns: each forest",
        "100 trees on generated data of two classes, fitted once and tested on 50,000 more rows. "
        f"scikit-learn, and YDF with every cut, take minutes and are left out. {race.NOTE}",
        *race.COLUMNS,
    )
    field = Race(table, "a million", [split], trees, 0)
    onedal = field.run(Entrant("oneDAL", 32)).forest
    field.run_if_near(OTHERS)
    field.try_other_bins()

    table = Table(
        "A million rows of 30 columns: the targets",
        "The full forests predict their training rows on every core. YDF's is left out, as it takes minutes "
        "to grow; the sweep has it. Serial is the share of the work that left one of two cores idle.",
        *("Job", "rfms", "Nearest peer", "Speed-up", "Serial"),
    )
    ours = field.ours[None].forest
    serial = serial_share_of(ours.fit, split.x, split.y)
    table.row("`fit`", duration(field.ours[None].seconds), *field.verdict(6), at_most(serial, 0.05, ".1%"))
    time, serial = min(timed(serial_share_of, ours.predict_proba, split.x) for _ in range(3))
    rival = best_time(onedal.predict_proba, split.x, budget=bench.size(5, 0))
    verdicts = at_least(rival / time, 3.5, ".1f"), at_most(serial, 0.05, ".1%")
    table.row("`predict_proba`", duration(time), f"oneDAL, 32 bins: {duration(rival)}", *verdicts)


PARTS = (fit_forests, million_rows)
