"""The adaptive screen: its columns, and how it scales."""

import math
from pathlib import Path

import numpy as np
import rfms

from . import generated, jobs
from .bench import Array, Bench, Split, read_split
from .judges import SVC_NOTE, folds, lda_rank_1, svc
from .release import ABSENT, in_release
from .report import Table, at_least, at_most, duration, say
from .screens import each_seed, mean_svc, median_seconds, screen_file, screen_folder, share_of_prototype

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
    seconds = median_seconds(each_seed(bench, generated.paper(bench)))
    table = Table("The default screen", "`-r 500` on the data of `rfms synth --paper`, as a whole process.")
    table.row("Time", duration(seconds))
    table.row("Share of the prototype's time", share_of_prototype(bench, seconds, 0.25))


def papers_generator(bench: Bench) -> None:
    folder = bench.blender()
    table = Table(
        "The paper's own generator",
        "One run of BiometricBlender with the paper's settings, so these accuracies compare with the "
        f"paper's 55.4% on 100 columns and 61.4% on 500. Means of three seeds. {SVC_NOTE}",
    )
    paper, adaptive = ([it.kept for it in each_seed(bench, folder, way)] for way in ("paper", "adaptive"))
    auto, accuracy = (
        [it.kept for it in each_seed(bench, folder, size="auto")],
        mean_svc(bench, folder, adaptive),
    )
    table.row("The paper's method: SVC on 500", at_least(mean_svc(bench, folder, paper), 0.605, ".1%"))
    table.row("The default screen: SVC on 500", at_least(accuracy, 0.614, ".1%"))
    table.row("SVC on its first 100", at_least(mean_svc(bench, folder, adaptive, 100), 0.59, ".1%"))
    splits = (read_split(folder).columns(kept) for kept in adaptive)
    linear = np.mean([rfms.LinearDiscriminant().fit(x, y).score(*test) for x, y, *test in splits])
    table.row("The linear classifier on its 500", at_least(float(linear), 0.64, ".1%"))
    table.row("`-r auto`: the most columns", at_most(max(map(len, auto)), 300, "d"))
    table.row("SVC on those", at_least(mean_svc(bench, folder, auto), accuracy - 0.02, ".1%"))


def real_sets(bench: Bench) -> None:
    names = bench.present([*ACCURACIES, *OTHER_SETS])
    table = Table(
        "Real sets",
        "SVC on 50 columns (20 for madelon), screened inside each of five folds. The first eight sets are "
        "means of five shuffles. The rest are means of two, and must be within a point of random columns. "
        "The mean may be half a point below 0.2.0's.",
        *("Set", "A screen", "Random columns", "Screened columns", "0.2.0's"),
    )
    rng, means = np.random.default_rng(0), []
    for name in names:
        (x, y), size = bench.arrays(name), 20 if name == "madelon" else 50
        parts = list(folds(np.arange(len(y)), y, 5 if name in ACCURACIES else 2))[: bench.size(None, 1)]
        arguments = x, y, [part.x for part in parts], size
        ours, released = jobs.screen_parts(*arguments), in_release(bench, jobs.screen_parts, *arguments)
        random = mean_over(x, parts, [rng.choice(x.shape[1], size, replace=False) for _ in parts])
        screened = mean_over(x, parts, [kept for _, kept in ours])
        before = mean_over(x, parts, [kept for _, kept in released]) if released else math.nan
        means.append((screened, before))
        table.row(
            name,
            duration(float(np.mean([seconds for seconds, _ in ours]))),
            f"{random:.3f}",
            at_least(screened, ACCURACIES.get(name, random - 0.01), ".3f"),
            f"{before:.3f}" if released else ABSENT,
        )
    if bench.release:
        screened, before = np.mean(means, axis=0)
        table.row("Mean", "", "", at_least(screened, before - 0.005, ".3f"), f"{before:.3f}")


def mean_over(x: Array, parts: list[Split], columns: list[Array]) -> float:
    """SVC's accuracy on each fold's own columns. The folds hold row numbers."""
    splits = (
        Split(x[np.ix_(part.x, kept)], part.y, x[np.ix_(part.test_x, kept)], part.test_y)
        for part, kept in zip(parts, columns, strict=True)
    )
    return float(np.mean([svc(split) for split in splits]))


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
    folder = generated.many_classes(bench)
    table = Table(
        "10,000 classes",
        "70,000 generated rows of 10,000 columns, `-r 500`, timed as a whole process. LDA has a shrinkage of "
        "0.3 and 100 dimensions, and scores by cosine. It may be a point below 0.2.0's.",
    )
    process, kept = screen_folder(bench, folder)
    table.row("Time", duration(process.seconds))
    table.row("Share of the prototype's on the paper's data", share_of_prototype(bench, process.seconds, 1))
    table.row("Peak memory, MB", at_most(process.megabytes, 1500, ".0f"))
    released = screen_folder(bench, folder, released=True) if bench.release else None
    table.row("0.2.0's time", duration(released.process.seconds) if released else ABSENT)
    for first, target in ((100, 0.91), (500, 0.975)):
        accuracy = lda_rank_1(read_split(folder).columns(kept[:first]))
        table.row(f"LDA rank-1 on the first {first}", at_least(accuracy, target, ".1%"))
        if released:
            before = lda_rank_1(read_split(folder).columns(released.kept[:first]))
            table.row("Points above 0.2.0's", at_least(100 * (accuracy - before), -1, "+.1f"))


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


PARTS = (adaptive_screen, papers_generator, real_sets, planted_columns)
SCALE_PARTS = (many_classes, wider_than_memory)
