"""The imbalance rule and decision thresholds."""

from typing import Any, NamedTuple

import numpy as np
import rfms
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from .bench import Array, Bench
from .report import Table, at_least, between, say, verdict


class Goal(NamedTuple):
    """The rates of Liu and Liu's improved forest, and what rfms must reach when it aims at their TNR."""

    paper_tpr: float
    paper_tnr: float
    slack: float
    tpr: float


GOALS = {
    "banknote": Goal(0.888, 0.914, 0.01, 0.99),
    "credit": Goal(0.437, 0.920, 0.003, 0.445),
    "spambase": Goal(0.957, 0.913, 0.003, 0.965),
    "ionosphere": Goal(0.985, 0.568, 0.05, 0.985),
    "census": Goal(0.356, 0.991, 0.0005, 0.425),
}


def two_classes(bench: Bench, name: str) -> tuple[Any, Array]:
    """The positive class is the last in order: the rarer one, except for ionosphere's `g`."""
    x, y = bench.frame(name)
    return x, y == np.unique(y)[-1]


def rates(bench: Bench, x: Any, y: Array, seed: int, **parameters: Any) -> Array:
    """Error, TPR and TNR over five pooled folds."""
    forest = rfms.RandomForestClassifier(pos_label=True, random_state=seed, **parameters)
    if bench.quick:
        forest.set_params(n_estimators=10)
    flagged = cross_val_predict(forest, x, y, cv=StratifiedKFold(5, shuffle=True, random_state=seed))
    return np.array([np.mean(flagged != y), flagged[y].mean(), 1 - flagged[~y].mean()])


def imbalance_rule(bench: Bench) -> None:
    names = bench.present(GOALS)
    table = Table(
        "The imbalance rule, off → on",
        "Five folds, 100 trees of depth 8, half the columns a tree, and the most probable class as the "
        "label.",
        *("Set", "Error", "TPR", "TNR"),
    )
    for name in names:
        x, y = two_classes(bench, name)
        off, on = (
            rates(bench, x, y, 0, max_depth=8, tree_features=0.5, imbalance_threshold=rule)
            for rule in ("off", "auto")
        )
        error, tpr, tnr = (f"{before:.4f} → {after:.4f}" for before, after in zip(off, on, strict=True))
        if name == "census":
            error = verdict(error, "no higher", on[0] <= off[0])
            tpr = verdict(tpr, "8 points higher", on[1] >= off[1] + 0.08)
        table.row(name, error, tpr, tnr)


def target_tnr(bench: Bench) -> None:
    names = bench.present(GOALS)
    table = Table(
        "Aiming at the paper's TNR",
        "Default options, five folds, means of three seeds.",
        *("Set", "The paper's TNR", "Held-out TNR", "The paper's TPR", "Held-out TPR"),
    )
    for name in names:
        goal, (x, y) = GOALS[name], two_classes(bench, name)
        _, tpr, tnr = np.mean(
            [rates(bench, x, y, it, target_tnr=goal.paper_tnr) for it in bench.seeds], axis=0
        )
        held = at_least(tnr, goal.paper_tnr - goal.slack, ".4f")
        table.row(name, goal.paper_tnr, held, goal.paper_tpr, at_least(tpr, goal.tpr, ".3f"))


def rates_on_noise(seed: int, columns: int) -> tuple[float, float]:
    """The balanced accuracy that training reports, and the TNR on new rows."""
    rng = np.random.default_rng(seed)
    model = rfms.RandomForestClassifier(screen=50, target_tnr=0.95, oob_score=True)
    model.fit(rng.standard_normal((200, columns)), np.arange(200) < 20)
    assert model.rates_ is not None
    return model.rates_.balanced_accuracy, 1 - model.predict(rng.standard_normal((2000, columns))).mean()


def wide_noise(bench: Bench) -> None:
    runs = np.array([rates_on_noise(seed, bench.size(5000, 200)) for seed in range(bench.size(20, 2))])
    (reported, tnr), spread = runs.mean(0), runs.std(0, ddof=1)
    slack = 2 * spread / np.sqrt(len(runs))
    say(
        "### Wide noise\n\n200 rows of 5,000 columns, 10% positive, screened to 50 and aimed at a TNR of "
        "0.95. These are means of 20 such sets, and the targets allow two standard errors. Reported balanced "
        f"accuracy: {between(reported, 0.5 - slack[0], 0.5 + slack[0], '.3f')}. TNR on new rows: "
        f"{at_least(tnr, 0.95 - slack[1], '.3f')}, with a standard deviation of {spread[1]:.3f} between sets."
    )


PARTS = (imbalance_rule, target_tnr, wide_noise)
