"""A gallery in service: another device, adapting, converting and updating."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import rfms

from .bench import Array, Bench
from .report import Table, at_most, verdict
from .sessions import sets
from .trials import Rates, enrol, load_script, load_set, measure

GAIN_ERROR = 0.1
# The recipe of docs/service.md.
UPDATE_ROWS, UPDATE_MARGIN, HALF_LIFE = 10, 2.3, 100


def typists(bench: Bench) -> tuple[rfms.Matcher, Array]:
    """A matcher of 1,000 people of aalto_all, and the others, by sentences and columns."""
    x, y, _ = load_set(bench, "aalto_all")
    others = x[y >= 1000][np.argsort(y[y >= 1000], kind="stable")].reshape(-1, 15, x.shape[1])
    return rfms.Matcher().fit(x[y < 1000], y[y < 1000]), others


def on_devices(bench: Bench, people: Array) -> Iterator[Array]:
    for seed in bench.seeds:
        yield people * (1 + GAIN_ERROR * np.random.default_rng(seed).standard_normal(people.shape[2]))


def tested(gallery: rfms.Gallery, people: Array, attempts: int) -> Rates:
    """About so many attempts of one sentence, by people who enrolled from their first 7."""
    each = min(-(-attempts // len(people)), 8)
    probes = people[:attempts, 7 : 7 + each].reshape(-1, people.shape[2])
    return measure(gallery, len(people), probes, np.arange(len(probes)) // each)


def another_device(bench: Bench) -> None:
    matcher, people = typists(bench)
    table = Table(
        "Another device",
        "aalto_all. On another device, each column has a gain error of 10%, at enrolment and after; the mean "
        "of three devices. The target FMR is 0.1%. FPIR is of 300 strangers, for a target of 1%.",
        *("Enrolled", "Device", "Implied FMR", "Flagged", "FMR", "FNMR", "Bound", "FPIR"),
    )
    for size, bar in ((bench.size(1000, 200), 0.004), (100, 0.01), (30, 0.01)):
        for name, devices in (("the same", [people]), ("another", list(on_devices(bench, people)))):
            found, galleries = [], []
            for rows in devices:
                for first in range(0, min(1000, 6 * size) - size + 1, size):
                    gallery = enrol(matcher, rows[first : first + size, :7])
                    named = np.mean([bool(gallery.identify(row)) for row in rows[-300:, 7]])
                    found.append(tested(gallery, rows[first : first + size], 200))
                    galleries.append([*gallery.implied_fmr, named])
            rates, (implied, flagged, fpir) = Rates.mean(found), np.array(galleries, float).mean(0)
            bound = f"{rates.bound:.1%}" if name == "another" else at_most(rates.bound, 0.02, ".1%")
            fmr = at_most(rates.fmr, bar, ".2%") if name == "another" else f"{rates.fmr:.2%}"
            table.row(
                size, name, f"{implied:.2%}", f"{flagged:.0%}", fmr, f"{rates.fnmr:.1%}", bound, f"{fpir:.1%}"
            )


def phones_held_out(bench: Bench) -> None:
    with np.load(bench.file("sessions/touchalytics.npz")) as stored:
        x, y, session, phone = (stored[name] for name in ("X", "y", "session", "phone"))
    table = Table(
        "touchalytics, with each phone held out",
        "The other phones' users train. This phone's enrol from 30 strokes, and probe from later sessions, "
        "for a target FMR of 1%.",
        *("Phone", "Users", "Implied FMR", "FMR", "FNMR"),
    )
    script = load_script(bench, "sessions.py")
    for held in np.unique(phone):
        new, known = np.unique(y[phone == held]), phone != held
        matcher = rfms.Matcher().fit(x[known], y[known], groups=session[known])
        gallery = enrol(matcher, [x[(y == it) & (session == 0)][:30] for it in new], 0.01)
        attempts = script.attempts(y, session, new, 1)
        found = measure(gallery, len(new), x[attempts], np.searchsorted(new, y[attempts[:, 0]]))
        table.row(
            held, len(new), *(f"{it or 0:.1%}" for it in (gallery.implied_fmr.fmr, found.fmr, found.fnmr))
        )


def adapting(bench: Bench) -> None:
    matcher, people = typists(bench)
    new = slice(bench.size(500, 100))
    table = Table(
        "Adapting",
        "The same three devices. The matcher is adapted on 100 people, and 500 others enrol.",
        *("Matcher", "EER", "FMR", "FNMR"),
    )
    usual = tested(enrol(matcher, people[new, :7]), people[new], 500)
    table.row("On its own device", f"{usual.eer:.2%}", f"{usual.fmr:.2%}", f"{usual.fnmr:.1%}")
    for labels in (None, np.repeat(np.arange(100), 15)):
        each = []
        for rows in on_devices(bench, people):
            adapted = matcher.adapted(rows[-100:].reshape(-1, rows.shape[2]), labels)
            each.append(tested(enrol(adapted, rows[new, :7]), rows[new], 500))
        eer, fmr, fnmr, *_ = Rates.mean(each)
        if labels is None:
            table.row("Adapted without labels", f"{eer:.2%}", f"{fmr:.2%}", f"{fnmr:.1%}")
        else:
            table.row(
                "With labels",
                f"{eer:.2%}",
                at_most(fmr, 0.0025, ".2%"),
                at_most(fnmr, usual.fnmr + 0.03, ".1%"),
            )


def converting(bench: Bench) -> None:
    table = Table(
        "Converting",
        "The new matcher trains on half of the people, whose rows also fit the conversion, and the old one "
        "on half of those. Up to 400 others enrol.",
        *("Set", "Columns", "EER, old", "Enrolled again", "Converted", "FMR"),
    )
    cases = (
        ("aalto_all", 94, 94),
        ("aalto_all", 40, 94),
        ("omniglot", 200, 500),
        ("sigcomp2009_nfi", 200, 500),
    )
    for name, *columns in cases:
        x, y, role = load_set(bench, name)
        training, new, enrolments, probes = next(load_script(bench, "people.py").splits(y, role))
        new, enrolments = new[:400], [x[rows] for rows in enrolments[:400]]
        probes = np.random.default_rng(0).permutation(probes[np.isin(y[probes], new) & (role[probes] == 2)])[
            :1500
        ]
        attempts = len(new), x[probes], np.argmax(y[probes, None] == new, 1)
        fewer = training[np.isin(y[training], np.unique(y[training])[::2])]
        old, retrained = (
            rfms.Matcher(screen=count if count < x.shape[1] else None).fit(x[rows], y[rows])
            for count, rows in zip(columns, (fewer, training), strict=True)
        )
        gallery = enrol(old, enrolments)
        before, again = measure(gallery, *attempts).eer, measure(enrol(retrained, enrolments), *attempts).eer
        may_refuse = name == cases[-1][0]
        try:
            found = measure(gallery.converted(retrained, x[training], y[training]), *attempts)
            cells = (
                at_most(found.eer, before if may_refuse else 1.05 * again, ".2%"),
                at_most(found.fmr, 0.0025, ".2%"),
            )
        except ValueError:
            cells = verdict("refused", "allowed" if may_refuse else "converted", may_refuse), ""
        table.row(name, " and ".join(map(str, columns)), f"{before:.2%}", f"{again:.2%}", *cells)


def use(gallery: rfms.Gallery, person: str, rows: Array) -> float:
    """The share of one session's `rows` that are accepted, with the recipe for updates."""
    accepted = [gallery.verify(person, row).accepted for row in rows]
    whole = gallery.verify(person, rows)
    if whole.accepted and whole.score >= whole.threshold.score + UPDATE_MARGIN:
        with contextlib.suppress(ValueError):
            gallery.add_rows(person, rows, HALF_LIFE)
    return float(np.mean(accepted))


def updating(bench: Bench) -> None:
    warnings.simplefilter("ignore", rfms.OddRowsWarning)
    divisions = next(divisions for name, divisions in sets(bench) if name == "keystroke")
    found = []
    for it in divisions[:2]:
        matcher = rfms.Matcher().fit(*it.known()[:2], groups=it.known()[2])
        people = np.array([it.x[it.y == it.y[own[0]]] for own in it.enrolments]).reshape(
            -1, 8, 50, it.x.shape[1]
        )
        gallery = enrol(matcher, people[:, 0], 0.01)
        for place, own in enumerate(people):
            person, others = str(place), np.delete(people, place, 0)
            enrolled = gallery.export_template(person)
            fixed = np.mean(
                [gallery.verify(person, row).accepted for row in own[1:].reshape(-1, own.shape[2])]
            )
            followed = np.mean(
                [use(gallery, person, rows) for rows in own[1:].reshape(-1, UPDATE_ROWS, own.shape[2])]
            )
            before, after = [], []
            for impostor in others:
                gallery.remove(person)
                gallery.import_template(person, enrolled)
                before.append(np.mean([gallery.verify(person, row).accepted for row in impostor[4]]))
                for rows in impostor[1:4].reshape(-1, UPDATE_ROWS, own.shape[2]):
                    use(gallery, person, rows)
                after.append(np.mean([gallery.verify(person, row).accepted for row in impostor[4]]))
            gallery.remove(person)
            gallery.import_template(person, enrolled)
            found.append([1 - fixed, 1 - followed, np.mean(before), np.mean(after)])
    fixed, followed, fmr, attacked = np.mean(found, 0)
    table = Table(
        "Updating",
        "keystroke, for a target FMR of 1%. Each enrols from their first session of 50 rows, and the seven "
        "later ones follow in order. Each impostor in turn makes 150 attempts, and is tested on 50 more.",
    )
    table.row("FNMR of later sessions, without updates", f"{fixed:.1%}")
    table.row("With the recipe", at_most(followed, 0.35, ".1%"))
    table.row("FMR", f"{fmr:.2%}")
    table.row("After an impostor's attempts", at_most(attacked, 1.5 * fmr, ".2%"))


PARTS = (another_device, phones_held_out, adapting, converting, updating)
