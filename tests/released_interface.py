"""Shared by the generator of stored/interface.json and by its tests."""

import warnings
from pathlib import Path

import numpy as np

INTERFACE_PATH = Path(__file__).parent / "stored/interface.json"


def fit_estimator(estimator_class):
    """Fit two components or classes to a few bits, which every estimator accepts."""
    bits = np.random.RandomState(0).randint(2, size=(40, 3))
    with warnings.catch_warnings(action="ignore"):
        if estimator_class.__name__.endswith("NB"):
            return estimator_class().fit(bits, np.arange(len(bits)) % 2)
        is_categorical = estimator_class.__name__ == "CategoricalHMM"
        return estimator_class(2, random_state=0).fit(
            bits[:, :1] if is_categorical else bits
        )
