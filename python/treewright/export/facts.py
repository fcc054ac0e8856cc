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
    """The class labels of each output, as Python's own types."""
    outputs = []
    for labels in model.classes:
        if labels.dtype == "datetime64[ns]":  # these would come out as integers
            labels = labels.astype("datetime64[us]")
        outputs.append([v.item() if isinstance(v, np.generic) else v for v in labels])
    return outputs


def thresholds_of(model: Model) -> dict[int, list[float]]:
    """The finite thresholds on each feature that the model tests."""
    thresholds: dict[int, list[float]] = {i: [] for i in model.tested_features.tolist()}
    for member in model.members:
        for feature, threshold in member.tests[["feature", "threshold"]].tolist():
            if math.isfinite(threshold):
                thresholds[feature].append(threshold)
    return thresholds
