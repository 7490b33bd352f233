"""The adaptive screen: its columns, and how it scales."""

import math
from pathlib import Path

import numpy as np
import rfms

from .bench import Array, Bench, read_split
from .judges import SVC_NOTE, folds, lda_rank_1, mean_svc, svc
from .measure import timed
from .report import Table, at_least, at_most, duration, say
from .screens import blender_screens, median_seconds, prototype_seconds, screen_file, screen_folder

ACCURACIES = {
    "orl": 0.96,
    "Isolet": 0.92,
    "warpAR10P": 0.89,
    "COIL20": 0.99,
    "TOX-171": 0.89,
    "arcene": 0.78,
    "leaf": 0.96,
    "madelon": 0.85,
}
OTHER_SETS = ("GLIOMA", "Yale", "lung_small", "nci9", "orlraws10P", "pixraw10P", "warpPIE10P")


def adaptive_screen(bench: Bench) -> None:
    folder, prototype = bench.blender(), prototype_seconds(bench)
    table = Table("The paper's data", f"Default options, timed as a whole process. {SVC_NOTE}")
    split, screens = read_split(folder), blender_screens(bench, "adaptive")
    seconds, rankings = median_seconds(screens), [screen.kept for screen in screens]
    table.row(
        "`-r 500`", f"{duration(seconds)}; share of the prototype's: {at_most(seconds / prototype, 0.25)}"
    )
    accuracy = bench.once("adaptive-svc", lambda: mean_svc(split, rankings))
    table.row("SVC on the 500, mean of three seeds", at_least(accuracy, 0.614, ".1%"))
    table.row("SVC on the first 100", at_least(mean_svc(split, rankings, 100), 0.59, ".1%"))
    auto = [screen_folder(bench, folder, size="auto", seed=seed) for seed in bench.seeds]
    most = at_most(max(len(screen.kept) for screen in auto), 300, "d")
    table.row("`-r auto`", f"{duration(median_seconds(auto))}; the most columns: {most}")
    table.row("SVC on those", at_least(mean_svc(split, [it.kept for it in auto]), accuracy - 0.02, ".1%"))


def real_sets(bench: Bench) -> None:
    names = bench.present([*ACCURACIES, *OTHER_SETS])
    table = Table(
        "Real sets",
        "SVC on 50 columns (20 for madelon), screened inside each of five folds. The first eight sets are "
        "means of five shuffles. The rest are means of two, and must be within a point of random columns.",
        *("Set", "A screen", "Random columns", "Screened columns"),
    )
    rng = np.random.default_rng(0)
    for name in names:
        (x, y), size, results = bench.arrays(name), 20 if name == "madelon" else 50, []
        for split in folds(x, y, bench.size(5 if name in ACCURACIES else 2, 1)):
            seconds, screener = timed(rfms.Screener(size).fit, split.x, split.y)
            drawn = rng.choice(x.shape[1], size, replace=False)
            results.append((seconds, svc(split.columns(drawn)), svc(split.columns(screener.order_))))
            if bench.quick:
                break
        seconds, random, screened = np.mean(results, axis=0)
        target = ACCURACIES.get(name, random - 0.01)
        table.row(name, duration(seconds), f"{random:.3f}", at_least(screened, target, ".3f"))


def planted_columns(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((1000, bench.size(20_000, 500)), np.float32), np.arange(1000) < 30
    planted = rng.choice(x.shape[1], 20, replace=False)
    x[np.ix_(y, planted)] += 1.2
    found = int(np.isin(planted, rfms.Screener(50).fit(x, y).order_).sum())
    say(
        "### A rare class\n\n1,000 rows of 20,000 columns of noise, 3% positive. Of 20 columns shifted by "
        f"1.2 standard deviations, the first 50 hold {at_least(found, 18, 'd')}."
    )


def many_classes(bench: Bench) -> None:
    folder, prototype = bench.many_classes(), prototype_seconds(bench)
    table = Table(
        "10,000 classes",
        "70,000 rows of 10,000 columns, `-r 500`, timed as a whole process. LDA has a shrinkage of 0.3 and "
        "100 dimensions, and scores by cosine.",
    )
    process, kept = screen_folder(bench, folder)
    share = at_most(process.seconds / prototype, 1)
    table.row("Time", f"{duration(process.seconds)}; share of the prototype's on the small set: {share}")
    table.row("Peak memory, MB", at_most(process.megabytes, 1500, ".0f"))
    for first, target in ((100, 0.91), (500, 0.975)):
        accuracy = lda_rank_1(read_split(folder).columns(kept[:first]))
        table.row(f"LDA rank-1 on the first {first}", at_least(accuracy, target, ".1%"))


def write_wide(path: Path, y: Array, columns: int, column_major: bool) -> None:
    """Noise, in which every 1,000th column is shifted by class."""
    rng = np.random.default_rng(0)
    x = np.lib.format.open_memmap(path, "w+", np.float32, (len(y), columns), fortran_order=column_major)
    rng.random(dtype=np.float32, out=x)
    x[:, ::1000] += rng.random((y.max() + 1, math.ceil(columns / 1000)), np.float32)[y]
    x.flush()


def wider_than_memory(bench: Bench) -> None:
    budget, wide = 512, bench.size(200_000, 4000)
    table = Table(
        "200,000 columns in 512 MB",
        "4,800 rows of 10 classes, `-r 100 --max-memory 512MB`. Passes are the bytes read over the file's "
        "size. The screen itself takes a quarter of the budget; the fewest passes are those if it took none. "
        "Linear means within a quarter.",
        *("Order", "Columns", "Time", "Time a column, to the first row's", "Peak memory, MB", "Passes"),
    )
    y, path, labels = (
        np.arange(bench.size(4800, 200)) % 10,
        bench.scratch / "wide.npy",
        bench.scratch / "y.npy",
    )
    np.save(labels, y)
    times = []
    for columns, order in ((wide // 10, "column"), (wide, "column"), (wide, "row")):
        write_wide(path, y, columns, order == "column")
        process = screen_file(
            bench, path, "--labels", labels, "-r", 100, "--max-memory", f"{budget}MB"
        ).process
        size = path.stat().st_size
        path.unlink()
        times.append(process.seconds / columns)
        ratio, fewest = times[-1] / times[0], 1 if order == "column" else math.ceil(size / 1e6 / budget)
        table.row(
            f"{order}-major",
            f"{columns:,}",
            duration(process.seconds),
            at_most(ratio, 1.25) if len(times) == 2 else f"{ratio:.2f}",
            at_most(process.megabytes, budget, ".0f"),
            f"{process.bytes_read / size:.1f} (fewest: {fewest})",
        )


PARTS = (adaptive_screen, real_sets, planted_columns)
SCALE_PARTS = (many_classes, wider_than_memory)
