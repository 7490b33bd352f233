"""SHAP values beside shap's, LightGBM's and XGBoost's on the same trees, and what ONNX models give."""

from collections.abc import Callable
from typing import Any

import numpy as np
import rfms

from .bench import Array, Bench
from .measure import best_time
from .rare import folds
from .report import Table, at_least, at_most, duration

FORESTS: dict[str, dict[str, Any]] = {
    "phoneme": {},
    "ozone_8hr": {},
    "sick": {"target_tnr": 0.95},
    "bank_marketing": {"target_tnr": 0.95},
    "adult": {"n_estimators": 25},
}
BATCH = 256
# The peers take a row at a time, so a few rows show their speed.
PEER_ROWS = 16


def explainers(bench: Bench, forest: rfms.RandomForestClassifier, x: Array) -> dict[str, Callable[[Array], Array]]:
    """Each peer's values for the forest's trees, against the rows `x`, on one thread."""
    import lightgbm
    import shap
    import xgboost

    from . import trees

    forest.save_onnx(bench.scratch / "forest.onnx")
    shared = trees.read(bench.scratch / "forest.onnx", x)
    explainer = shap.TreeExplainer({"trees": shared})
    light = lightgbm.Booster(model_str=trees.for_lightgbm(shared, x.shape[1]))
    boosted = xgboost.Booster({"nthread": 1}, model_file=trees.for_xgboost(shared, x.shape[1]))
    return {
        "shap": lambda rows: explainer.shap_values(rows, check_additivity=False),
        "LightGBM": lambda rows: np.asarray(light.predict(rows, pred_contrib=True, num_threads=1)),
        "XGBoost": lambda rows: boosted.predict(xgboost.DMatrix(rows, nthread=1), pred_contribs=True),
    }


def shap_values(bench: Bench) -> None:
    table = Table(
        "SHAP values",
        f"The time a row on one thread, in a batch of {BATCH} and alone. Beside it, how many times as long each "
        "peer takes for the same trees, and the largest difference from shap's values.",
        *("Set", "Trees", "Nodes", "Rows", "rfms", "shap", "LightGBM", "XGBoost", "Difference"),
    )
    for name, parameters in FORESTS.items():
        x, y, test_x, _ = folds(bench, name)[0]
        parameters = parameters | bench.size({}, {"n_estimators": 5})
        forest = rfms.RandomForestClassifier(**parameters).fit(x, y).set_params(n_jobs=1)
        peers, rows = explainers(bench, forest, x), test_x[:PEER_ROWS]
        difference = np.abs(forest.explain(rows[:4], x)[:, :-1] - peers["shap"](rows[:4])).max()
        for own, theirs in (test_x[:BATCH], rows), (rows[:1], rows[:1]):
            seconds = best_time(forest.explain, own) / len(own)
            ratios = {peer: best_time(job, theirs) / len(theirs) / seconds for peer, job in peers.items()}
            cells = (at_least(ratio, 10 if peer == "shap" else 3, ".0f") for peer, ratio in ratios.items())
            size = forest._model.info.trees, f"{forest.n_nodes_:,}"
            table.row(name, *size, len(own), duration(seconds), *cells, at_most(difference, 1e-9, ".0e"))


def onnx_models(bench: Bench) -> None:
    import onnxruntime

    table = Table(
        "ONNX models",
        "onnxruntime against rfms on the test rows, for a calibrated forest with `--target-tnr 0.95`.",
        *("Set", "Other labels", "Largest difference in probability", "rfms file", "ONNX file"),
    )
    for name in FORESTS:
        x, y, test_x, _ = folds(bench, name)[0]
        forest = rfms.RandomForestClassifier(bench.size("auto", 10), target_tnr=0.95, calibrate=True).fit(x, y)
        paths = bench.scratch / "forest.rfms", bench.scratch / "forest.onnx"
        forest.save(paths[0])
        forest.save_onnx(paths[1])
        labels, probabilities = onnxruntime.InferenceSession(paths[1]).run(None, {"input": test_x})
        table.row(
            name,
            at_most(np.sum(labels != forest.predict(test_x)), 0, "d"),
            at_most(np.abs(probabilities - forest.predict_proba(test_x)).max(), 1e-5, ".0e"),
            *(f"{path.stat().st_size / 1e6:.1f} MB" for path in paths),
        )


PARTS = (shap_values, onnx_models)
