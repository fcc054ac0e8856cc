"""What exports and verifiers ask of a model as a whole."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from treewright import _core
from treewright.model import Model


def description(model: Model) -> str:
    """What the opening comment calls the model."""
    first, *others = model.members
    if others:
        return "A boosted classifier"
    if isinstance(first, _core.RuleSet):
        return "A rule set"
    return f"A decision tree {'classifier' if model.classes else 'regressor'}"


def check_proba(model: Model, proba: bool) -> None:
    """Refuse the probabilities of a regressor."""
    if proba and not model.classes:
        raise ValueError("proba=True needs a classifier; export this regressor with proba=False.")


def plain_labels(model: Model) -> list[list[Any]]:
    """The class labels of each output, as Python's own types wherever those hold them."""
    return [list(map(_plain, labels)) for labels in model.classes]


def _plain(label: Any) -> Any:
    if isinstance(label, np.datetime64 | np.timedelta64) and isinstance(label.item(), int):
        # Python has nothing finer than a microsecond, so NumPy gives a bare count.
        if np.datetime_data(label.dtype)[0] == "ns" and label.item() % 1000 == 0:
            return label.astype(f"{label.dtype.kind}8[us]").item()
        return label
    return label.item() if isinstance(label, np.generic) else label


def thresholds_of(model: Model) -> dict[int, list[float]]:
    """The finite thresholds on each feature that the model tests."""
    thresholds: dict[int, list[float]] = {i: [] for i in model.tested_features.tolist()}
    for member in model.members:
        for feature, threshold in member.tests[["feature", "threshold"]].tolist():
            if math.isfinite(threshold):
                thresholds[feature].append(threshold)
    return thresholds
