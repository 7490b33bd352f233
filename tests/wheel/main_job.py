"""Screens, trains, enrols and verifies with the installed wheel.

It leaves a forest, rows and their probabilities in the working folder, for tests/windows/same_bits.c.
"""

import shutil
import sys

import numpy as np
import rfms

assert not shutil.which("cargo")
assert not shutil.which("rustc")
assert rfms.__file__.startswith(sys.prefix)

X, y, _ = rfms.synth(n_classes=60, n_features_out=500)
X_train, y_train, X_test, y_test = X[::2], y[::2], X[1::2], y[1::2]
kept = rfms.Screener(50).fit(X_train, y_train).get_support()
assert kept.sum() == 50

rows = X_test[:, kept].astype(np.float64)
forest = rfms.RandomForestClassifier(50).fit(X_train[:, kept], y_train)
assert forest.score(rows, y_test) > 10 / 60
forest.save("forest.rfms")
rows.tofile("rows.f64")
forest.predict_proba(rows).astype(np.float64).tofile("probabilities.f64")

gallery = rfms.Gallery(rfms.Matcher(screen=100).fit(X[y >= 10], y[y >= 10]), target_fmr=0.01)
gallery.enrol("ann", X[y == 0][::2])
genuine = np.mean([gallery.verify("ann", row).accepted for row in X[y == 0][1::2]])
impostor = np.mean([gallery.verify("ann", row).accepted for row in X[(y > 0) & (y < 10)]])
assert impostor < 0.1 < 0.5 < genuine, (impostor, genuine)
