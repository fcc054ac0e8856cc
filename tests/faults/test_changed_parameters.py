"""A fit is described by the parameters that made it, whatever is set afterwards."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import tree as sklearn_tree
from sklearn.base import clone

import treewright as tw

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4)).astype(np.float32)
Y = X[:, 0] + rng.normal(size=300)


@pytest.mark.parametrize("kind", [tw.DecisionTreeRegressor, tw.DecisionTreeRegressorCV])
def test_a_pruned_estimator_fits_the_same_tree_again(kind, tmp_path):
    model = kind(min_samples_leaf=5).fit(X, Y)
    model.set_params(min_samples_leaf=50, n_jobs=1).set_params(min_samples_leaf=60)
    model.max_features = 1
    tw.save(model, tmp_path / "model.json")
    loaded, unpickled = tw.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    assert unpickled.get_params() == model.get_params()
    assert loaded.get_params() == kind(min_samples_leaf=5, n_jobs=1).get_params()
    assert tw.to_sklearn(model).min_samples_leaf == 5
    for source in model, unpickled, loaded:
        assert source.max_features_ == 4
        pruned = source.prune(n_leaves=9)
        assert (pruned.min_samples_leaf, pruned.max_features, pruned.n_jobs) == (5, None, 1)
        np.testing.assert_array_equal(clone(pruned).fit(X, Y).predict(X), pruned.predict(X))
    assert model.fit(X, Y).prune(n_leaves=2).min_samples_leaf == 60


def test_id3_prunes_with_its_own_parameters_and_explains_sparse_rows():
    levels = (X > 0).astype(int)
    model = tw.ID3Classifier().fit(levels, Y > 0).set_params(categorical_features=[0])
    assert model.prune(levels, Y > 0).categorical_features == "from_dtype"
    assert str(model.explain(sparse.csr_array(levels[:3]))) == str(model.explain(levels[:3]))


def test_a_constrained_regressor_has_the_pruning_path_of_scikit_learn():
    parameters = {"monotonic_cst": [1, 1, 0, 0], "min_samples_leaf": 12}
    ours = tw.DecisionTreeRegressor(**parameters).cost_complexity_pruning_path(X, Y)
    theirs = sklearn_tree.DecisionTreeRegressor(**parameters).cost_complexity_pruning_path(X, Y)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)


def test_only_held_out_losses_of_a_constrained_regressor_see_its_clipping():
    model = tw.DecisionTreeRegressor(monotonic_cst=[1, 1, 0, 0], min_samples_leaf=12).fit(X, Y)
    table, leaves = model.pruning_table(X, Y), model.apply(X)
    means = np.bincount(leaves, Y)[leaves] / np.bincount(leaves)[leaves]
    assert table["train_error"][0] == pytest.approx(np.mean((Y - means) ** 2))
    assert table["error"][0] == pytest.approx(np.mean((Y - model.predict(X)) ** 2))
    assert table["error"][0] > 1.001 * table["train_error"][0]
