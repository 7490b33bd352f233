import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def blobs():
    """Three classes that the first two of eight columns tell apart. The cells are small whole numbers."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    X = rng.integers(20, size=(300, 8)).astype(float)
    X[:, 0] += 25 * (y == 1)
    X[:, 1] += 25 * (y == 2)
    return X, y


@pytest.fixture
def planted():
    """Two classes, and noise but for the columns 5, 105, 205 and 305."""
    rng = np.random.default_rng(1)
    y = np.arange(300) % 2
    X = rng.standard_normal((300, 400))
    X[:, 5::100] += 1.3 * y[:, None]
    return X, y


@pytest.fixture
def frame():
    """A label that follows from a category, or from its absence."""
    rng = np.random.default_rng(2)
    colour = rng.choice(np.array(["red", "green", "blue", None]), 400)
    X = pd.DataFrame(
        {
            "size, cm": pd.array([None, *rng.integers(9, size=399)], dtype="Int64"),
            "colour": pd.Categorical(colour),
            "town": rng.choice(["Győr", "Pécs"], 400),
            "flag": rng.random(400) < 0.5,
        }
    )
    return X, np.where((colour == "green") | pd.isna(colour), "yes", "no")
