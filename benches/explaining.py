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
PEER_ROWS = 8
# The bytes and nodes of release 0.2.0's forests on the first fold: by default, and with a target TNR of 0.95.
RELEASED = {
    "adult": ((6_874_924, 1_339_426), (1_806_332, 308_882)),
    "bank_marketing": ((3_700_512, 721_876), (2_361_341, 405_208)),
    "mammography": ((134_041, 26_136), (588_792, 101_068)),
    "oil_spill": ((24_780, 4_632), (126_211, 20_468)),
    "ozone_8hr": ((84_486, 15_732), (545_490, 92_890)),
    "phoneme": ((412_546, 78_626), (1_836_968, 315_116)),
    "seismic_bumps": ((165_581, 32_462), (243_912, 41_632)),
    "sick": ((111_082, 21_648), (261_623, 43_050)),
    "wilt": ((78_910, 15_190), (560_817, 96_836)),
}


def explainers(
    bench: Bench, forest: rfms.RandomForestClassifier, x: Array
) -> dict[str, Callable[[Array], Array]]:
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
        f"The time a row on one thread, in a batch of {BATCH} and alone. Beside it, how many times as long "
        "each peer takes for the same trees, and the largest difference from shap's values. No time includes "
        "the preparation that later calls reuse.",
        *("Set", "Trees", "Nodes", "Rows", "rfms", "shap", "LightGBM", "XGBoost", "Difference"),
    )
    for name, parameters in FORESTS.items():
        x, y, test_x, _ = folds(bench, name)[0]
        parameters = parameters | bench.size({}, {"n_estimators": 5})
        forest = rfms.RandomForestClassifier(**parameters).fit(x, y).set_params(n_jobs=1)
        peers, rows = explainers(bench, forest, x), test_x[:PEER_ROWS]
        difference = np.abs(forest.explain(rows[:4], x)[:, :-1] - peers["shap"](rows[:4])).max()
        for own, theirs in (test_x[:BATCH], rows), (rows[:1], rows[:1]):
            forest.explain(own[:1])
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
        forest = rfms.RandomForestClassifier(bench.size("auto", 10), target_tnr=0.95, calibrate=True).fit(
            x, y
        )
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


def file_sizes(bench: Bench) -> None:
    table = Table(
        "What the leaves' counts cost",
        "As a share of the recorded figures of release 0.2.0. Prediction never reads the counts, so its time "
        "follows the nodes.",
        *("Set", "Bytes", "Nodes", "Bytes, with `--target-tnr 0.95`", "Nodes"),
    )
    for name, released in RELEASED.items():
        (x, y, _, _), path, cells = folds(bench, name)[0], bench.scratch / "forest.rfms", []
        for target, (size, nodes) in zip((None, 0.95), released, strict=True):
            forest = rfms.RandomForestClassifier(bench.size("auto", 10), target_tnr=target).fit(x, y)
            forest.save(path)
            cells += [at_most(path.stat().st_size / size, 4 / 3), f"{forest.n_nodes_ / nodes:.2f}"]
        table.row(name, *cells)


PARTS = (shap_values, onnx_models, file_sizes)
