"""Independent measures of a set of columns."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from .bench import Array, Split

SVC_NOTE = "SVC is scikit-learn's default, on standardised columns."


def folds(x: Array, y: Array, shuffles: int = 1) -> Iterator[Split]:
    for shuffle in range(shuffles):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=shuffle).split(x, y):
            yield Split(x[train], y[train], x[test], y[test])


def standardised(split: Split) -> Split:
    x, test_x = split.x.astype(float), split.test_x.astype(float)
    scaler = StandardScaler().fit(x)
    return Split(scaler.transform(x), split.y, scaler.transform(test_x), split.test_y)


def svc(split: Split) -> float:
    """The accuracy of `SVC()`, whose kernel is several times faster as a matrix product."""
    x, y, test_x, test_y = standardised(split)
    gamma = 1 / (x.shape[1] * (x.var() or 1))
    model = SVC(kernel="precomputed").fit(rbf_kernel(x, gamma=gamma), y)
    return float(model.score(rbf_kernel(test_x, x, gamma=gamma), test_y))


def lda_rank_1(split: Split, shrinkage: float = 0.3, dimensions: int = 100) -> float:
    """The share of test rows whose nearest class mean, by cosine in a discriminant's space, is their own."""
    x, y, test_x, test_y = standardised(split)
    means = np.zeros((y.max() + 1, x.shape[1]))
    np.add.at(means, y, x)
    means /= np.bincount(y)[:, None]
    within = np.cov(x - means[y], rowvar=False)
    within = (1 - shrinkage) * within + shrinkage * np.diag(within).mean() * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    axes = whiten @ np.linalg.eigh(np.cov(means @ whiten, rowvar=False))[1][:, -dimensions:]
    centres = means @ axes
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    nearest = [(probes @ centres.T).argmax(1) for probes in np.array_split(test_x @ axes, 10)]
    return float(np.mean(np.concatenate(nearest) == test_y))
