"""Nothing recurses on depth: all of this runs in a thread with a small stack."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import treewright as tw
from built_committees import chain_classifier


@pytest.fixture
def on_a_small_stack():
    before = threading.stack_size(2**18)
    with ThreadPoolExecutor(1) as pool:
        yield lambda job: pool.submit(job).result()
    threading.stack_size(before)


def test_a_blending_chain_100_000_deep(on_a_small_stack, tmp_path):
    def use():
        model = chain_classifier(100_000)
        rows = pd.DataFrame(np.nan, range(2), model.feature_names_in_)
        rows.loc[0, ["size", "age"]] = 1e6
        tw.save(pickle.loads(pickle.dumps(model)), tmp_path / "model.json")
        return tw.load(tmp_path / "model.json").predict_proba(rows)

    np.testing.assert_allclose(on_a_small_stack(use), [[0, 1, 0], [1 / 3] * 3], atol=1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        tw.DecisionTreeClassifier(max_leaf_nodes=10**6, ccp_risk="error"),
        tw.DecisionTreeRegressor(criterion="absolute_error", max_features=1),
        tw.C45Classifier(),
        tw.C45Classifier(rules=True),
        tw.C50Classifier(rules=True, global_pruning=False),
    ],
    ids=repr,
)
def test_data_that_forces_a_chain(estimator, on_a_small_stack):
    stripes = np.arange(2000)
    X, y, weights = np.c_[stripes, stripes], stripes % 2, np.full(len(stripes), 10**6)

    def fit():
        return estimator.set_params(n_jobs=1).fit(X, y, weights).score(X, y)

    assert on_a_small_stack(fit) == 1
