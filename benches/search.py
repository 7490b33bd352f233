"""Searching a gallery beside faiss, what a search misses, and loading and saving."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import rfms
from rfms._ffi import call, lib, make, text
from rfms._table import matrix

from . import people, sessions
from .bench import Array, Bench
from .measure import best_time, timed
from .native import command
from .report import Table, at_least, at_most, duration
from .trials import enrol

SIZES = ((10_000, 192), (200_000, 512), (1_000_000, 128))
QUICK_SIZES = ((400, 16),)
ENROLLED_ROWS = 3
NOISE = 0.7
PROBES = 256


def rows_of(rng: np.random.Generator, means: Array, rows: int, noise: float = NOISE) -> Array:
    """People by rows by columns."""
    errors = rng.standard_normal((len(means), rows, means.shape[1]), np.float32)
    return np.asarray(means[:, None] + noise * errors)


def generated_matcher(rng: np.random.Generator, columns: int, noise: float = NOISE) -> rfms.Matcher:
    rows = rows_of(rng, rng.standard_normal((max(4 * columns, 500), columns), np.float32), 8, noise)
    matcher = rfms.Matcher(columns, threshold_people=500)
    matcher.fit(rows.reshape(-1, columns), np.repeat(np.arange(len(rows)), 8))
    matcher.n_jobs = 1
    return matcher


def fill(gallery: rfms.Gallery, rng: np.random.Generator, means: Array) -> Array:
    """Enrols everyone under their place, by bare calls, and returns the means of their rows."""
    found = np.empty_like(means)
    for first in range(0, len(means), 10_000):
        rows = rows_of(rng, means[first : first + 10_000], ENROLLED_ROWS)
        found[first : first + len(rows)] = rows.mean(1)
        for place, own in enumerate(rows, first):
            try:
                call(lib.rfms_gallery_enrol, gallery._handle, b"%d" % place, matrix(own))
            except ValueError:
                found[place] = 0
    return found


def time_each(job: Callable[[Array], object], probes: Array) -> float:
    some = list(probes[: len(probes) if best_time(job, probes[0], budget=0) < 2e-3 else 16])
    return best_time(lambda: [job(probe) for probe in some], budget=0.5) / len(some)


def time_batch(job: Callable[[Array], object], probes: Array) -> float:
    return best_time(job, probes, budget=0.5) / len(probes)


def faiss_times(means: Array, probes: Array) -> dict[str, tuple[float, float]]:
    """For each kind of index, its least time a probe alone and in a batch."""
    import faiss

    columns = means.shape[1]
    kinds = {
        "flat": ["Flat"],
        "8-bit": ["SQ8"],
        "fast scan": [f"PQ{columns // 2}x4fs{it},RFlat" for it in ("", "_64")],
    }

    def times(kind: str) -> tuple[float, float]:
        faiss.omp_set_num_threads(2)
        index = faiss.index_factory(columns, kind, faiss.METRIC_INNER_PRODUCT)
        index.train(means[:4000])
        index.add(means)
        faiss.omp_set_num_threads(1)
        search = partial(index.search, k=1)
        # The 8-bit index takes a batch probe by probe, and the flat one uses BLAS only for a large one.
        batch = {"SQ8": probes[:16], "Flat": np.tile(probes, (4, 1))}.get(kind, probes)
        return time_each(search, probes[:, None]), time_batch(search, batch)

    each = {name: [times(kind) for kind in some] for name, some in kinds.items()}
    return {name: (min(it[0] for it in found), min(it[1] for it in found)) for name, found in each.items()}


def compare(rng: np.random.Generator, count: int, columns: int) -> tuple[rfms.Gallery, Array]:
    table = Table(
        f"Searching {count:,} people of {columns} columns",
        f"One thread, from Python, the time a probe. Generated people enrol from {ENROLLED_ROWS} rows. "
        "rfms's time includes checking and projecting the probe. faiss holds the mean rows, and takes inner "
        "products. Its fast scan is `PQ{d/2}x4fs,RFlat`, the better of blocks of 32 and 64, and refines one "
        "candidate.",
    )
    means = rng.standard_normal((count + PROBES, columns), np.float32)
    gallery = rfms.Gallery(generated_matcher(rng, columns))
    templates = fill(gallery, rng, means[:count])
    owners = rng.choice(count, PROBES, replace=False)
    attempts, strangers = rows_of(rng, means[owners], 3), rows_of(rng, means[count:], 1)[:, 0]
    probes = np.ascontiguousarray(attempts[:, 0])

    first = timed(gallery.identify, probes[0])[0]
    gallery.identify(attempts[0])
    one, several = time_each(gallery.identify, probes), time_each(gallery.identify, attempts)
    batch, theirs = time_batch(gallery.identify_each, probes), faiss_times(templates, probes)
    named = [[person for person, _ in it] for it in gallery.identify_each(probes)]
    table.row("The first search, which makes the index", duration(first))
    table.row("`identify`", duration(one))
    table.row(
        "Owners named",
        f"{np.mean([it == [str(owner)] for it, owner in zip(named, owners, strict=True)]):.1%}",
    )
    table.row("`identify`, of a stranger", duration(time_each(gallery.identify, strangers)))
    table.row("`nearest`", duration(time_each(gallery.nearest, probes)))
    table.row("`nearest`, of a stranger", duration(time_each(gallery.nearest, strangers)))
    table.row("Three rows, over one", f"{duration(several)}; {at_most(several / one, 1.5)}")
    table.row("`identify_each`", duration(batch))
    table.row("faiss flat", duration(theirs["flat"][0]))
    for name, target in (("8-bit", 2), ("fast scan", 1)):
        time = theirs[name][0]
        table.row(f"faiss {name}, over `identify`", f"{duration(time)}; {at_least(time / one, target)}")
    table.row("faiss flat, in a batch", duration(theirs["flat"][1]))
    best = min(time for _, time in theirs.values())
    table.row("faiss's best batch, over `identify_each`", f"{duration(best)}; {at_least(best / batch, 1)}")
    return gallery, attempts[0]


def write_bytes(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        os.fsync(file.fileno())


def files(bench: Bench, gallery: rfms.Gallery, rows: Array) -> None:
    path, copy, model, probes = (
        bench.scratch / it for it in ("large.gallery", "copy", "matcher.rfms", "probes.npy")
    )
    save = best_time(gallery.save, path, budget=2)
    read, write = (
        best_time(path.read_bytes, budget=1),
        best_time(write_bytes, copy, path.read_bytes(), budget=2),
    )
    load = min(timed(rfms.Gallery.load, gallery._matcher, path)[0] for _ in range(2))
    table = Table(
        f"Loading and saving {len(gallery):,} people",
        f"The file has {path.stat().st_size / 1e6:,.0f} MB, and is in the page cache. Its bytes are "
        "read into memory, or written and synced, by Python.",
    )
    table.row("Reading the bytes", duration(read))
    table.row("`load`", f"{duration(load)}; {load / read:.2f} times that")
    table.row("Writing the bytes", duration(write))
    table.row("`save`", f"{duration(save)}; {save / write:.2f} times that")
    gallery._matcher.save(model)
    np.save(probes, rows)
    for name, person in (("verify", gallery.nearest(rows)[0][0]), ("enrol", "new")):
        run = command(bench, name, model, path, probes, "--id", person)
        table.row(f"`rfms {name}`", f"{duration(run.seconds)}, {run.megabytes:,.0f} MB")
    table.row("`len`", duration(best_time(len, gallery)))
    table.row("`target_fmr`", duration(best_time(lambda: gallery.target_fmr)))


def large_galleries(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    for count, columns in bench.size(SIZES, QUICK_SIZES):
        gallery, rows = compare(rng, count, columns)
    files(bench, gallery, rows)


def finding_duplicates(bench: Bench) -> None:
    table = Table(
        "Duplicates",
        "Generated people of 128 columns, of whom 100 have a second id. One thread, and 0.1 false "
        "pairs expected.",
        *("People", "Time", "True pairs found", "False pairs"),
    )
    rng = np.random.default_rng(0)
    matcher = generated_matcher(rng, 128)
    for count in bench.size((10_000, 100_000), (300,)):
        gallery, means = rfms.Gallery(matcher), rng.standard_normal((count, 128), np.float32)
        means[-100:] = means[:100]
        fill(gallery, rng, means)
        time, pairs = timed(gallery.duplicates)
        true = sum(abs(int(first) - int(second)) == count - 100 for first, second, _ in pairs)
        table.row(f"{count:,}", duration(time), true, len(pairs) - true)


def accepted_by_a_full_scan(gallery: rfms.Gallery, attempt: Array) -> set[str]:
    """A search for everyone passes over nobody."""
    rows = gallery._rows(attempt)
    found = make("candidates", lib.rfms_gallery_search, gallery._handle, matrix(rows), len(gallery), True)
    # No score below 0 is accepted.
    likely = takewhile(lambda it: it.decision.score >= 0, (found.items[at] for at in range(found.count)))
    return {text(it.id) for it in likely if it.decision.accepted}


def count_misses(gallery: rfms.Gallery, attempts: Iterable[Array]) -> Array:
    """The people whom a full scan accepts, and those of them whom `identify` does not."""
    counts = np.zeros(2, int)
    for attempt in attempts:
        accepted = accepted_by_a_full_scan(gallery, attempt)
        counts += len(accepted), len(accepted - {person for person, _ in gallery.identify(attempt, 100)})
    return counts


def trials(bench: Bench) -> Iterator[tuple[str, rfms.Gallery, list[Array]]]:
    rng = np.random.default_rng(0)
    # So much noise puts many of the owners' scores near the threshold.
    for columns, noise in bench.size(((32, 0.7), (128, 1.5), (512, 2.4)), ((16, 0.4),)):
        means = rng.standard_normal((bench.size(500, 50), columns), np.float32)
        gallery = enrol(generated_matcher(rng, columns, noise), rows_of(rng, means, ENROLLED_ROWS, noise))
        yield (
            f"Generated, {columns} columns",
            gallery,
            list(rows_of(rng, means, 16, noise).reshape(-1, columns)),
        )
    if bench.data is None:
        return
    for name in people.RELEASED:
        split = next(people.divisions(bench, name))
        gallery = enrol(people.fit(split, split.training), [split.x[rows] for rows in split.enrolments])
        yield name, gallery, list(split.x[split.probes])
    for name, (division, *_) in sessions.sets(bench):
        x, y, session = division.known()
        gallery = enrol(
            rfms.Matcher().fit(x, y, groups=session), [division.x[it] for it in division.enrolments]
        )
        yield (
            f"{name}, across sessions",
            gallery,
            [it for rows in division.attempts.values() for it in division.x[rows]],
        )


def misses(bench: Bench) -> None:
    table = Table(
        "What a search misses",
        "Of the people whom a full scan accepts, those whom `identify` does not list. Each attempt is "
        "searched for at an FPIR of 1% and of 50%. The real sets have their first division.",
        *("People", "Accepted", "Missed"),
    )
    total = np.zeros(2, int)
    for name, gallery, attempts in trials(bench):
        counts = np.zeros(2, int)
        for gallery.target_fpir in (0.01, 0.5):
            counts += count_misses(gallery, attempts)
        table.row(name, f"{counts[0]:,}", counts[1])
        total += counts
    table.row("All, and the share missed", f"{total[0]:,}", at_most(total[1] / total[0], 1e-4, ".3%"))


PARTS = (large_galleries, finding_duplicates, misses)
