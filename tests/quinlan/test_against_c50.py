"""Error and size beside R's C50 0.2.0 on the same folds, as `record_c50.py` recorded it."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_validate
from weka_trees import read_example

import treewright as tw

RECORDED = json.loads(Path(__file__).with_name("c50.json").read_text())


def error_and_size(model, name):
    X, y = read_example(name)
    fold = np.arange(len(y)) % 5
    results = cross_validate(model, X, y, cv=PredefinedSplit(fold), return_estimator=True)
    error = 1 - np.average(results["test_score"], weights=np.bincount(fold))
    return error, np.mean([each.get_n_leaves() for each in results["estimator"]])


@pytest.mark.parametrize(
    ("kind", "options"), [("tree", {}), ("rules", {"rules": True}), ("10 trials", {"trials": 10})]
)
def test_mean_error_and_size(kind, options):
    ours = np.array([error_and_size(tw.C50Classifier(**options), name) for name in RECORDED[kind]])
    theirs = np.array([(each["error"], each["size"]) for each in RECORDED[kind].values()])
    assert ours[:, 0].mean() <= 1.05 * theirs[:, 0].mean()
    assert (ours[:, 1] / theirs[:, 1]).mean() <= 1.1
