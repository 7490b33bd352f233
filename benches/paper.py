"""RFMS as published."""

import numpy as np

from . import peers
from .bench import Bench, read_split
from .judges import SVC_NOTE, mean_svc
from .measure import timed
from .report import Table, at_least, at_most, duration, verdict
from .screens import blender_screens, median_seconds, prototype_seconds, screen_file, screen_folder

GROWTH = {"max_features": 100, "max_samples": 0.7, "min_samples_leaf": 2, "min_samples_split": 8}


def published_screen(bench: Bench) -> None:
    folder, prototype = bench.blender(), prototype_seconds(bench)
    table = Table(
        "The paper's screen",
        f"4,800 rows, 10,000 columns, 100 classes. rfms is timed as a whole process. {SVC_NOTE} "
        "A peer grows a few Gini trees on one round's 1,500 columns; its time is scaled to the 10,000 trees.",
    )
    table.row("Prototype", duration(prototype))
    screens, avx2 = blender_screens(bench, "paper"), screen_folder(bench, folder, "paper", simd="avx2")
    seconds = median_seconds(screens)
    for name, time in (("rfms", seconds), ("rfms with AVX2", avx2.process.seconds)):
        table.row(name, f"{duration(time)}; share of the prototype's: {at_most(time / prototype, 0.75)}")
    same = np.array_equal(avx2.kept, screens[0].kept)
    table.row("The same ranking with AVX2", verdict("yes" if same else "no", "yes", same))
    table.row("Peak memory, MB", at_most(max(screen.process.megabytes for screen in screens), 300, ".0f"))

    split = read_split(folder)
    x = np.ascontiguousarray(split.x[:, :1500])
    for name, peer, trees in (("oneDAL", peers.onedal, 24), ("scikit-learn", peers.scikit_learn, 8)):
        time = timed(peer(trees).set_params(**GROWTH).fit, x, split.y)[0] * 10_000 / trees
        table.row(f"{name}, from {trees} trees", f"{duration(time)}, {time / seconds:.0f} times rfms")
    accuracy = mean_svc(split, [screen.kept for screen in screens])
    table.row("SVC on the 500, mean of three seeds", at_least(accuracy, 0.605, ".1%"))


def published_screen_of_real_sets(bench: Bench) -> None:
    files = bench.present(["orl", "arcene", "madelon", "letter"])
    table = Table("The paper's screen of real sets", "The same command.", "Set", "Kept", "Time")
    for name, path in files.items():
        screen = screen_file(bench, path, "--method", "paper")
        table.row(name, len(screen.kept), duration(screen.process.seconds))


PARTS = (published_screen, published_screen_of_real_sets)
