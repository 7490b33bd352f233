"""Whether target rates, and the rates that training reports, are those of new rows."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import rfms
from sklearn.model_selection import StratifiedKFold

from .bench import Array, Bench
from .report import Table, verdict

TARGET = 0.8
PREVALENCES = (0.01, 0.06, 0.25, 0.5)
WEIGHTINGS: dict[str, dict[str, Any]] = {
    "none": {},
    "row weights": {},
    "balanced class weights": {"class_weight": "balanced"},
    "positives weigh 3": {"class_weight": {True: 3}},
    "balanced sampling": {"bootstrap": "balanced"},
}
LAYOUTS = ("distinct", "positives 4 times", "a tenth twice", "groups of 4")


class Case(NamedTuple):
    weighting: str
    layout: str
    screened: bool


class Sample(NamedTuple):
    """Training rows, and how many independent rows each class is worth."""

    x: Array
    y: Array
    weights: Array | None
    groups: Array | None
    worth: Array


def population(rng: np.random.Generator, y: Array, columns: int, group_size: int = 1) -> Array:
    """Normal rows whose first three columns tell the class. Those of a group share most of their variance."""
    shared = rng.standard_normal((len(y) // group_size, columns)).repeat(group_size, axis=0)
    x = 0.96 * shared + 0.28 * rng.standard_normal((len(y), columns))
    x[:, :3] += y[:, None]
    return x


def sample(rng: np.random.Generator, case: Case, rows: int, columns: int, prevalence: float) -> Sample:
    group_size = 4 if case.layout == "groups of 4" else 1
    y = np.arange(rows) < prevalence * rows
    x = population(rng, y, columns, group_size)
    weights = rng.lognormal(size=rows) if case.weighting == "row weights" else np.ones(rows)
    times = np.ones(rows, int)
    if case.layout == "positives 4 times":
        times[y] = 4
    if case.layout == "a tenth twice":
        times[::10] = 2
    groups = np.arange(rows) // group_size
    totals = [np.bincount(groups[y == label], (weights * times)[y == label]) for label in (False, True)]
    taken = np.arange(rows).repeat(times)
    return Sample(
        x[taken],
        y[taken],
        weights[taken] if case.weighting == "row weights" else None,
        groups[taken] if group_size > 1 else None,
        np.array([total.sum() ** 2 / (total**2).sum() for total in totals]),
    )


def recalls(model: rfms.RandomForestClassifier, x: Array, y: Array) -> Array:
    flagged = model.predict(x)
    return np.array([1 - flagged[~y].mean(), flagged[y].mean()])


def errors(bench: Bench, case: Case, prevalence: float, seed: int) -> Array:
    """In standard errors: the new rows' TNR and TPR less their targets, and less the reported rates."""
    rng, columns = np.random.default_rng(seed), 30 if case.screened else 6
    data = sample(rng, case, bench.size(2000, 800), columns, prevalence)
    new_y = np.arange(8000) % 2 == 1
    new_x = population(rng, new_y, columns)
    found = []
    for label, target in enumerate(("target_tnr", "target_tpr")):
        parameters: dict[str, Any] = {target: TARGET, "screen": 4 if case.screened else None}
        parameters |= WEIGHTINGS[case.weighting]
        model = rfms.RandomForestClassifier(
            bench.size("auto", 10), pos_label=True, oob_score=True, random_state=seed, **parameters
        ).fit(data.x, data.y, data.weights, data.groups)
        assert model.rates_ is not None
        actual, reported = recalls(model, new_x, new_y), model.rates_.recall
        spread = np.maximum((actual + reported) / 2 * (1 - (actual + reported) / 2), 0.05)
        error = np.sqrt(spread * (1 / data.worth + 2 / len(new_y)))
        found += [(actual[label] - TARGET) / error[label], *(actual - reported) / error]
    return np.array(found)


def grid(bench: Bench) -> None:
    table = Table(
        "Rates on new rows",
        f"2,000 rows and the default trees, aimed once at a TNR and once at a TPR of {TARGET}. A cell is the "
        "largest of six differences, in standard errors: the new rows' rate less each target, and less the "
        "TNR and the TPR that each training reported. Each is a mean of four seeds, and its standard error "
        "is the binomial one or, if larger, that of the seeds. The limit allows for 576 comparisons.",
        *("Weighting", "Rows", "Screen", *(f"{prevalence:.0%} positive" for prevalence in PREVALENCES)),
    )
    cases = [Case(*it, screened=False) for it in itertools.product(WEIGHTINGS, LAYOUTS)]
    cases += [Case(*it, screened=True) for it in zip(WEIGHTINGS, LAYOUTS, strict=False)]
    for number, case in enumerate(cases[:: bench.size(1, 11)]):
        cells = []
        for place, prevalence in enumerate(PREVALENCES):
            seeds = range(100 * number + 10 * place, 100 * number + 10 * place + bench.size(4, 2))
            runs = np.array([errors(bench, case, prevalence, seed) for seed in seeds])
            # A model of a few positives also differs by chance from those of its folds, which the runs show.
            error = np.maximum(runs.std(axis=0, ddof=1), 1) / np.sqrt(len(runs))
            worst = max(runs.mean(axis=0) / error, key=abs)
            cells.append(verdict(f"{worst:+.1f}", "within 3.5", abs(worst) <= 3.5))
        table.row(case.weighting, case.layout, "4 of 30" if case.screened else "none", *cells)


def natural_repeats(bench: Bench) -> None:
    with np.load(bench.file("rare/mammography.npz")) as arrays:
        x, y = arrays["X"], arrays["y"].ravel() == 1
    table = Table(
        "Natural repeats",
        "mammography, where 30% of the rows are one and the same. Five folds; TNR and TPR.",
        *("Aim", "Reported", "On the held-out fold"),
    )
    aims: list[dict[str, Any]] = [{}, {"target_tnr": 0.95}, {"target_tpr": 0.9}]
    for aim in aims:
        reported, actual = [], []
        for training, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
            model = rfms.RandomForestClassifier(bench.size("auto", 10), oob_score=True, **aim)
            model.fit(x[training], y[training])
            assert model.rates_ is not None
            reported.append(model.rates_.recall)
            actual.append(recalls(model, x[test], y[test]))
        shown = (", ".join(f"{rate:.3f}" for rate in np.mean(rates, axis=0)) for rates in (reported, actual))
        table.row(", ".join(f"{name} {rate}" for name, rate in aim.items()) or "none", *shown)


PARTS = (grid, natural_repeats)
