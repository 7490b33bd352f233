"""The matcher and the gallery."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import rfms
from sklearn.metrics import roc_curve

from . import generated
from .bench import Array, Bench, read_split
from .native import command, loop_time
from .release import ABSENT
from .report import Table, at_least, at_most, between, duration, verdict
from .screens import Screen, each_seed, screen_folder


def by_person(x: Array, y: Array) -> Array:
    """People by rows by columns. Everyone has as many rows, and they keep their order."""
    return x[np.argsort(y, kind="stable")].reshape(len(np.unique(y)), -1, x.shape[1])


def labelled(people: Array) -> tuple[Array, Array]:
    return people.reshape(-1, people.shape[2]), np.repeat(np.arange(len(people)), people.shape[1])


def enrolled(matcher: rfms.Matcher, people: Array) -> rfms.Gallery:
    """Each person's id is their place."""
    gallery = rfms.Gallery(matcher)
    for place, rows in enumerate(people):
        gallery.enrol(str(place), rows)
    return gallery


def rank_1(folder: Path, screen: Screen) -> float:
    x, y, test_x, test_y = read_split(folder).columns(screen.kept)
    return float(rfms.LinearDiscriminant().fit(x, y).score(test_x, test_y))


def many_classes_rank_1(bench: Bench) -> float:
    folder = generated.many_classes(bench)
    return bench.once("many-rank-1", lambda: rank_1(folder, screen_folder(bench, folder)))


def lda_accuracy(bench: Bench) -> None:
    folder = generated.paper(bench)
    scores = [rank_1(folder, screen) for screen in each_seed(bench, folder)]
    table = Table("The linear classifier", "On the 500 columns of the default screen.")
    table.row("`rfms synth --paper`, mean of three seeds", f"{np.mean(scores):.1%}")
    table.row("10,000 classes, rank-1", at_least(many_classes_rank_1(bench), 0.98, ".1%"))


def unseen_people(bench: Bench) -> None:
    split = read_split(generated.many_classes(bench))
    table = Table(
        "People whom the training never saw",
        "The screen to 500, the projection and the thresholds come from half of the 10,000 people. FMR and "
        "FNMR are of 2,000 others at a target of 0.1%; FPIR is of 2,000 strangers to those, at a target of "
        "1%.",
    )
    people, probes = by_person(split.x, split.y), by_person(split.test_x, split.test_y)[:, 0]
    half, some = len(people) // 2, len(people) // 5
    matcher = rfms.Matcher(screen=bench.size(500, 50)).fit(*labelled(people[:half]))
    gallery = enrolled(matcher, people)
    hits = [gallery.nearest(probes[person])[0][0] == str(person) for person in range(half, len(people))]
    target = many_classes_rank_1(bench) - 0.01
    table.row("Rank-1 of the other half, among all 10,000", at_least(float(np.mean(hits)), target, ".1%"))

    for rows in (7, 3):
        gallery = enrolled(matcher, people[half : half + some, :rows])
        accepted = false_matches = 0
        for place, probe in enumerate(probes[half : half + some]):
            own = gallery.verify(str(place), probe)
            accepted += own.accepted
            false_matches += count_from(gallery, probe, own.threshold.score) - own.accepted
        fpir = float(np.mean([bool(gallery.identify(probe)) for probe in probes[-some:]]))
        fnmr = 1 - accepted / some
        table.row(f"FMR, from {rows} rows", between(false_matches / some / (some - 1), 5e-4, 2e-3, ".3%"))
        table.row(f"FNMR, from {rows} rows", at_most(fnmr, 0.01, ".2%") if rows == 7 else f"{fnmr:.2%}")
        table.row(f"FPIR, from {rows} rows", between(fpir, 0.005, 0.02, ".2%"))


def count_from(gallery: rfms.Gallery, probe: Array, score: float, top: int = 16) -> int:
    """The people whose score for `probe` is at least this."""
    count = sum(decision.score >= score for _, decision in gallery.nearest(probe, top))
    return count if count < top else count_from(gallery, probe, score, 4 * top)


def equal_error_rate(score: Callable[[Array], float], genuine: Array, impostors: Array) -> float:
    is_genuine = np.arange(len(genuine) + len(impostors)) < len(genuine)
    fmr, tmr, _ = roc_curve(
        is_genuine, [score(row) for row in (*genuine, *impostors)], drop_intermediate=False
    )
    return float(np.interp(0, fmr + tmr - 1, fmr))


def gallery_score(gallery: rfms.Gallery, person: str, probe: Array) -> float:
    return gallery.verify(person, probe).score


def scaled_manhattan(rows: Array) -> Callable[[Array], float]:
    centre = rows.mean(0)
    spread = np.abs(rows - centre).mean(0)
    return lambda probe: -float(np.sum(np.abs(probe - centre) / np.where(spread > 0, spread, np.inf)))


def keystroke_rates(people: Array, tested: int, with_forest: bool) -> dict[str, float]:
    """The mean EER of each verifier. Each half of the people trains for the other."""
    rates = defaultdict(list)
    for users, background in ((people[::2], people[1::2]), (people[1::2], people[::2])):
        gallery = enrolled(rfms.Matcher().fit(*labelled(background)), users[:, :10])
        for place, rows in enumerate(users):
            verifiers: dict[str, Callable[[Array], float]] = {
                "matcher": partial(gallery_score, gallery, str(place)),
                "manhattan": scaled_manhattan(rows[:10]),
            }
            if with_forest:
                gallery.enrol_with_forest(f"forest {place}", rows[:200], *labelled(background))
                verifiers["forest"] = partial(gallery_score, gallery, f"forest {place}")
            impostors = labelled(np.delete(users[:, :5], place, axis=0))[0]
            for name, score in verifiers.items():
                rates[name].append(equal_error_rate(score, rows[-tested:], impostors))
    return {name: float(np.mean(values)) for name, values in rates.items()}


def keystrokes(bench: Bench) -> None:
    warnings.simplefilter("ignore", rfms.OddRowsWarning)
    names = bench.present(["keystroke", "keystroke_mobile"])
    table = Table(
        "Keystroke verification",
        "The users' mean EER. Each enrols from their first rows and is tested on their last 200 (41 for "
        "mobile). The impostors are the first 5 rows of the others in their half, whom no training saw.",
    )
    for name in names:
        full = name == "keystroke"
        rates = keystroke_rates(by_person(*bench.arrays(name)), 200 if full else 41, with_forest=full)
        ours, theirs = rates["matcher"], rates["manhattan"]
        target = f"below scaled Manhattan's {theirs:.4f}"
        table.row(f"{name}, 10 rows", verdict(f"{ours:.4f}", target, ours < theirs))
        if full:
            table.row(f"{name}, 200 rows and a forest", at_most(rates["forest"], 0.05, ".4f"))


def enrolment_speed(bench: Bench) -> None:
    table = Table("Enrolment", "One thread, from C: 10,000 generated people of 100 dimensions, 7 rows each.")
    rng, count = np.random.default_rng(0), bench.size(10_000, 400)
    people = rng.standard_normal((count, 1, 100)) + 0.7 * rng.standard_normal((count, 7, 100))
    gallery = rfms.Gallery(rfms.Matcher(100).fit(*labelled(people[:2000])))
    enrol = loop_time(bench, "enrol_each", gallery._handle, people, once=True)
    table.row("Enrolling, ms", at_most(enrol * 1e3, 1, ".3f"))


def training_time(bench: Bench) -> None:
    table = Table(
        "Training a matcher",
        "Generated people of 8 rows each, as whole processes of the command without its estimate: the "
        "fastest of three, or one run at 2,000 columns.",
        *("People", "Columns", "rfms", "0.2.0", "Ratio"),
    )
    data = bench.scratch / "people.npz"
    shapes = (40, 200, 1.0), (500, 200, 1.0), (100, 500, 1.0), (1000, 500, 1.0), (500, 2000, 0.5)
    for count, columns, goal in bench.size(shapes, shapes[:1]):
        x, y = generated.alike_people(count, columns)
        np.savez(data, X=x, y=y)
        job = "train", data, "--classifier=matcher", "--estimate=false", "--model"
        runs = bench.seeds if columns < 2000 else range(1)
        ours = min(command(bench, *job, bench.scratch / "new.rfms") for _ in runs).seconds
        cells = [ABSENT, ""]
        if bench.release:
            theirs = min(
                command(bench, *job, bench.scratch / "old.rfms", released=True) for _ in runs
            ).seconds
            cells = [duration(theirs), at_most(ours / theirs, goal)]
        table.row(count, columns, duration(ours), *cells)


PARTS = (lda_accuracy, training_time, unseen_people, keystrokes, enrolment_speed)
