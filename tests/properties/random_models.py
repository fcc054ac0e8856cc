"""Seeded draws of a table, a kind of model, its options, and what then happens to it."""

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import tree as sklearn_tree

import treewright as tw

TEXTS = np.array(["", "O'Brien", "a,b", "*/", "<b>", "select", "A", "a", "a ", "é", "\\"], object)
ODD_NUMBERS = np.array([-np.inf, -1e300, -1, -1e-300, 0, 5e-324, 0.1, 1, 2.0**53, 1e300, np.inf])
LABELS = [np.arange(11), np.arange(11) ** 5 - 300, np.arange(11.0) * 2, TEXTS, TEXTS.astype(str)]

# Each turns codes from 0 to 10 into a column.
LEVELS = {
    "text": lambda codes: TEXTS[codes],
    "level": lambda codes: pd.Categorical(codes * 7 - 20),
    "order": lambda codes: pd.Categorical.from_codes(codes, TEXTS, ordered=True),
    "flag": lambda codes: pd.array(codes > 4, "boolean"),
    "count": lambda codes: pd.array(codes**2 - 9, "Int64"),
}
COLUMNS = LEVELS | {
    "tenths": lambda codes: codes / 10 - 0.3,
    "single": lambda codes: (codes / 3).astype(np.float32),
    "odd": lambda codes: ODD_NUMBERS[codes],
    "day": lambda codes: (3 * codes - 12).astype("M8[D]").astype(object),
    "moment": lambda codes: pd.to_datetime(1_700_000_000_000_000 + codes**7, unit="us", utc=True),
}

CART = [
    tw.DecisionTreeClassifier,
    tw.DecisionTreeRegressor,
    tw.ExtraTreeClassifier,
    tw.ExtraTreeRegressor,
]
CROSS_VALIDATED = [tw.DecisionTreeClassifierCV, tw.DecisionTreeRegressorCV]
IMPORTED = [sklearn_tree.DecisionTreeClassifier, sklearn_tree.ExtraTreeRegressor]
KINDS = {
    **{kind.__name__: (kind, {}) for kind in CART + CROSS_VALIDATED},
    **{f"imported {kind.__name__}": (kind, {}) for kind in IMPORTED},
    "ID3": (tw.ID3Classifier, {}),
    "C4.5": (tw.C45Classifier, {}),
    "C4.5 rules": (tw.C45Classifier, {"rules": True}),
    "C5.0": (tw.C50Classifier, {}),
    "C5.0 rules": (tw.C50Classifier, {"rules": True}),
    "boosted trees": (tw.C50Classifier, {"trials": 3}),
    "boosted rules": (tw.C50Classifier, {"trials": 3, "rules": True}),
}


@dataclass
class Case:
    """`fitted` came from the fit, and `model` is it after any saving or pickling."""

    fitted: Any
    model: Any
    X: Any


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def draw_frame(rng, codes, holes, kinds):
    columns = {}
    for at, kind in enumerate(rng.choice(list(kinds), codes.shape[1])):
        name = f"{kind} {TEXTS[at]}{at}"
        columns[name] = pd.Series(kinds[kind](codes[:, at])).mask(holes[:, at])
    return pd.DataFrame(columns)


def draw_table(rng, kind, codes):
    holes = rng.random(codes.shape) < rng.choice([0, 0, 0.05, 0.3], codes.shape[1])
    form = pick(rng, "frame", "frame", "frame", "floats", "integers", "sparse")
    if form == "integers":
        return (codes * pick(rng, 1, 25)).astype(pick(rng, np.uint8, np.int16, np.int64))
    if kind is tw.ID3Classifier:
        return draw_frame(rng, codes, holes, LEVELS)
    if form == "frame" and kind not in IMPORTED:
        return draw_frame(rng, codes, holes, COLUMNS)
    numbers = (codes - 4 + rng.random(codes.shape)) * 10.0 ** rng.integers(-3, 9, codes.shape[1])
    numbers = numbers.astype(pick(rng, np.float32, np.float64))
    if form == "sparse":
        return sparse.csr_matrix(np.where(codes % 2, numbers, 0))
    return np.where(holes, np.nan, numbers)


def draw_targets(rng, codes, classifies, n_outputs):
    scores = codes @ rng.random((codes.shape[1], n_outputs)) / codes.shape[1]
    scores += rng.random(scores.shape) * pick(rng, 0, 1)
    if classifies:
        y = pick(rng, *LABELS)[scores.astype(int) % pick(rng, 2, 3, 5)]
    else:
        y = pick(rng, scores, np.ceil(scores), scores + 1e9, scores * 1e-8)
    return y[:, 0] if n_outputs == 1 else y


def draw_options(rng, estimator, y):
    """Each parameter that the estimator has is changed now and then."""
    classifies, n_classes = hasattr(estimator, "predict_proba"), len(np.unique(y))
    choices = {
        "criterion": ["entropy"] if classifies else ["absolute_error", "poisson"],
        "max_depth": [1, 3, 6],
        "max_leaf_nodes": [4, 20],
        "min_samples_leaf": [2, 7],
        "max_features": [1, 0.6],
        "missing": ["surrogate"],
        "rule": ["min"],
        "min_cases": [1, 6],
        "confidence": [0.05, 0.5],
        "pruning": [False],
        "group_levels": [False],
        "global_pruning": [False],
    }
    if classifies and y.ndim == 1 and n_classes > 1:
        choices |= {
            "class_weight": ["balanced"],
            "ccp_risk": ["error"],
            "cost_matrix": [rng.integers(1, 6, (n_classes, n_classes)) * (1 - np.eye(n_classes))],
        }
    changed = {name: pick(rng, *values) for name, values in choices.items() if rng.random() < 0.35}
    known = estimator.get_params()
    return {k: v for k, v in (changed | {"random_state": 0, "cv": 2}).items() if k in known}


def draw_case(rng, kind_name, folder):
    """Fit to the first two thirds of a table, so that the rest has unseen values."""
    kind, fixed = KINDS[kind_name]
    estimator = kind(**fixed)
    n_fitted = pick(rng, 30, 80, 200)
    shape = (n_fitted * 3 // 2, rng.integers(1, 7))
    codes = rng.integers(0, 11, shape)
    codes = np.where(rng.random(shape) < 0.4, codes[:, :1], codes)  # alike, for surrogates
    X = draw_table(rng, kind, codes)
    n_outputs = pick(rng, 1, 1, 1, 2) if kind in CART + IMPORTED else 1
    y = draw_targets(rng, codes, hasattr(estimator, "predict_proba"), n_outputs)[:n_fitted]
    weights = pick(rng, None, rng.integers(0, 4, n_fitted), rng.random(n_fitted) * 3)
    estimator.set_params(**draw_options(rng, estimator, y)).fit(X[:n_fitted], y, weights)

    if kind in CART + CROSS_VALIDATED and rng.random() < 0.3:
        estimator = estimator.prune(n_leaves=pick(rng, 1, 3, 9))
    elif kind is tw.ID3Classifier and rng.random() < 0.5:
        estimator = estimator.prune(X[:20], y[:20])
    model = tw.from_sklearn(estimator) if kind in IMPORTED else estimator
    if (journey := pick(rng, "none", "file", "pickle")) == "file":
        tw.save(model, folder / "model.json")
        model = tw.load(folder / "model.json")
    elif journey == "pickle":
        model = pickle.loads(pickle.dumps(model))
    return Case(estimator, model, X)
