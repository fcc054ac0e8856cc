"""Blended trees, rule sets and boosted models in files and pickles."""

import pickle

import pandas as pd
import pytest
from saved_kinds import bits

import treewright as tw
from built_committees import KINDS, random_classifier, random_rows


@pytest.mark.parametrize("costs", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_comes_back_bit_for_bit(kind, costs, tmp_path):
    estimator, X = random_classifier(kind, 0, costs=costs), pd.DataFrame(random_rows(0))
    tw.save(estimator, path := tmp_path / "model.json")
    for other in (tw.load(path), pickle.loads(pickle.dumps(estimator))):
        assert bits(vars(other)) == bits(vars(estimator))
        assert bits(other.predict_proba(X)) == bits(estimator.predict_proba(X))
        assert bits(other.predict(X)) == bits(estimator.predict(X))
    assert bits(pickle.loads(pickle.dumps(estimator.model_))) == bits(estimator.model_)
