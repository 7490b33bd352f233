"""How a way of training does on rows, or on people, that it did not see."""

import os
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ._classifier import Classifier, label_text
from ._dataset import Dataset
from ._decision import Threshold
from ._ffi import CData, ffi, items, lib, make, monitor, options, save_report, text, texts
from ._frames import names_of
from ._keys import paired
from ._lists import flat
from ._matcher import Matcher
from ._metrics import Det
from ._rows import set_labels
from ._table import Array, as_table, canonical, records
from ._training import Training

Kind = TypeVar("Kind", bound=Classifier)


@dataclass(frozen=True, eq=False)
class Reported:
    """A result that has a page."""

    notes: list[str]
    html: str = field(repr=False)
    """The figures and their curves, as one page that needs no other file."""

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes `html` to a file."""
        save_report(self.html, path)


@dataclass(frozen=True, eq=False)
class Evaluation(Reported):
    """A classifier's rates on rows that it did not see. Those from `tpr` on need two classes, or are NaN."""

    rows: int
    repeated_rows: int
    """The test rows that were left out, being copies of training rows."""
    accuracy: float
    balanced_accuracy: float
    classes: Array
    """The labels that `support`, `recall` and `precision` follow."""
    support: Array
    recall: Array
    precision: Array
    pos_label: Any
    tpr: float
    tnr: float
    roc_auc: float
    average_precision: float
    roc: Array = field(repr=False)
    """Records of `threshold`, `false_positive_rate`, `true_positive_rate` and `precision`."""


class Interval(NamedTuple):
    """The range that holds a rate with a confidence of 95%, from resampling the tested people."""

    low: float
    high: float


@dataclass(frozen=True)
class ForgeryRates:
    """How skilled forgeries of the enrolled people fare."""

    count: int
    eer: float
    eer_interval: Interval
    acceptance_rate: float
    acceptance_interval: Interval


class SubgroupRates(NamedTuple):
    """The rates among the tested people of one subgroup. Each is NaN without trials."""

    people: int
    fmr: float
    fnmr: float


@dataclass(frozen=True, eq=False)
class BiometricEvaluation(Reported):
    """A matcher's error rates on new people. Those but `eer` are at the model's own thresholds.

    `eer`, `fmr` and `fnmr` are of completed comparisons. `far` and `frr` also count the failures to enrol
    and to acquire, whose rates are `fte` and `fta`.
    """

    training_people: int
    enrolled_people: int
    strangers: int
    failures_to_enrol: int
    unusual_probes: int
    eer: float
    eer_interval: Interval
    fmr: float
    fmr_interval: Interval
    fnmr: float
    fnmr_interval: Interval
    fte: float
    fta: float
    far: float
    frr: float
    fpir: float
    fnir: float
    verify_threshold: Threshold
    identify_threshold: Threshold
    forgeries: ForgeryRates | None
    det: Det
    cmc: Array = field(repr=False)
    """The share of enrolled people's searches that find them within each rank, from 1."""
    template_fmrs: Array = field(repr=False)
    """The false match rate of each enrolled person's template, in ascending order."""
    by_columns: Array = field(repr=False)
    """With a screen, records of `columns`, `eer` and `fnmr` for ever more kept columns."""
    subgroups: dict[str, SubgroupRates]
    """With `by`, for each value of that column."""


def evaluate(
    estimator: Classifier,
    X: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    folds: int | None = None,
    test: tuple[ArrayLike, ArrayLike] | Dataset | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
) -> Evaluation:
    """Measures a classifier's parameters over `folds`, five by default, or on `test=(X_test, y_test)`.

    Folds keep the classes' shares and never divide a group. Screening and tuning happen inside each.
    With each row's `time`, they are periods, each tested by a model of earlier rows.
    """
    if not isinstance(folds, Integral | None):
        raise ValueError(
            f"folds must be a number from 2, not {type(folds).__name__}; give time for folds in time order "
            "and groups for folds of whole groups, or give a splitter to scikit-learn's cross_val_score"
        )
    if folds is not None and (test is not None or folds < 0):
        raise ValueError("folds must be a number from 2, and cannot go with test")
    estimator = _copy_of(estimator, Classifier, "a classifier of rfms")
    training = estimator._training(X, y, sample_weight, groups, time=time)
    job = _options(estimator, training), monitor()
    if test is None:
        found = make("evaluation", lib.rfms_evaluate, training.dataset, 5 if folds is None else folds, *job)
        known = [training.classes]
    else:
        rows = _test_rows(test, training, getattr(estimator, "feature_names_in_", None))
        found = make("evaluation", lib.rfms_evaluate_on, training.dataset, ffi.NULL, 0, rows.dataset, *job)
        known = [rows.classes, training.classes]

    labels: dict[str, Any] = {}
    for classes in known:
        labels.update(zip(canonical([label_text(it, classes) for it in classes]), classes, strict=True))
    classes = np.array([labels.get(name, name) for name in texts(found.classes)])
    rates = records("rfms_class_rates", found.rates.classes, len(classes))
    return Evaluation(
        notes=[*training.source.notes, *texts(found.notes)],
        html=text(found.html),
        accuracy=found.rates.accuracy,
        balanced_accuracy=found.rates.balanced_accuracy,
        classes=classes,
        pos_label=classes[found.positive],
        roc=records("rfms_roc_point", found.roc, found.roc_count),
        support=rates["support"],
        recall=rates["recall"],
        precision=rates["precision"],
        **_fields(found, "rows repeated_rows tpr tnr roc_auc average_precision"),
    )


def evaluate_biometric(
    matcher: Matcher,
    X: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    forged: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    **protocol: float | str,
) -> BiometricEvaluation:
    """Trains a matcher on some of the people that `y` names, then enrols and probes the others.

    `protocol` has the flags of `rfms evaluate --biometric`, such as `enrol_rows=5` and `target_fmr=0.01`.
    """
    if np.ndim(protocol.get("by", 0)):
        raise TypeError("by is the name or the place of a column of X, which is then no feature")
    matcher = _copy_of(matcher, Matcher, "an rfms.Matcher")
    training = matcher._training(X, y, sample_weight, groups, forged)
    job = options("protocol", protocol), _options(matcher, training), monitor()
    found = make("biometric_evaluation", lib.rfms_evaluate_biometric, training.dataset, *job)
    forgeries = found.forgeries and ForgeryRates(
        **_fields(found.forgeries, "count eer acceptance_rate"),
        **_tuples(found.forgeries, "eer_interval acceptance_interval", Interval),
    )
    return BiometricEvaluation(
        notes=[*training.source.notes, *texts(found.notes)],
        html=text(found.html),
        eer=found.det.eer,
        det=Det.__new__(Det)._read(found.det),
        cmc=np.array(items(found.cmc, found.enrolled_people)),
        template_fmrs=np.array(items(found.template_fmrs, found.enrolled_people)),
        by_columns=records("rfms_column_errors", found.by_columns, found.by_columns_count),
        forgeries=forgeries or None,
        subgroups={
            text(it.name): SubgroupRates(it.people, it.fmr, it.fnmr)
            for it in items(found.subgroups, found.subgroups_count)
        },
        **_fields(found, "training_people enrolled_people strangers failures_to_enrol unusual_probes"),
        **_fields(found, "fmr fnmr fte fta far frr fpir fnir"),
        **_tuples(found, "eer_interval fmr_interval fnmr_interval", Interval),
        **_tuples(found, "verify_threshold identify_threshold", Threshold),
    )


def _copy_of(estimator: Kind, kind: type, description: str) -> Kind:
    if not isinstance(estimator, kind):
        raise TypeError(f"the first argument must be {description}, not {type(estimator).__name__}")
    copy: Kind = clone(estimator)
    return copy


def _options(estimator: Classifier, training: Training) -> CData:
    # These add to what a fit reports, and change no prediction.
    return estimator._train_options(training, estimate=None, permutation_importance=None)


def _test_rows(
    test: tuple[ArrayLike, ArrayLike] | Dataset, training: Training, known: Array | None
) -> Training:
    if isinstance(test, Dataset):
        if test.classes is None:
            raise ValueError("the test set has no labels")
        return Training(test._handle, test, test.classes, None)
    X, (y,) = flat(test[0]), paired(test[0], y=test[1])
    names, categorical = names_of(X), set(training.source.categories)
    if names and known is not None:
        wanted = {known[place] for place in categorical}
        categorical = {place for place, name in enumerate(names) if name in wanted}
    table = as_table(X, categorical)
    dataset = table.dataset()
    return Training(dataset, table, *set_labels(dataset, y))


def _fields(record: CData, names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names.split()}


def _tuples(record: CData, names: str, kind: Any) -> dict[str, Any]:
    """Fields that are structs, each as a named tuple of `kind`."""
    structs = _fields(record, names).items()
    return {name: kind(*(getattr(struct, part) for part in kind._fields)) for name, struct in structs}
