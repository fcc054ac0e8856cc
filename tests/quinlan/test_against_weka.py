"""Weka's trees on its own examples, as `weka/regenerate` recorded them.

Three differences are allowed for, and docs/quinlan.md explains them: Weka's empty leaves, the class
of a tied leaf, and Weka's tolerance of 1e-5 on values.
"""

from pathlib import Path

import pytest
from weka_trees import our_leaves, read_example, weka_leaves

import treewright as tw

MODELS = {
    "id3": tw.ID3Classifier(),
    "j48": tw.C45Classifier(),
    "scaled": tw.C45Classifier(),
    "unpruned": tw.C45Classifier(pruning=False),
    "unraised": tw.C45Classifier(subtree_raising=False),
    "strict": tw.C45Classifier(confidence=0.05, min_cases=5),
}
RECORDED = sorted(path.stem for path in Path(__file__).with_name("weka").glob("*.txt"))


def both_trees(name):
    data, kind = name.rsplit(".", 1)
    X, y = read_example(data)
    if kind == "scaled":
        X = X.assign(RI=X["RI"] * 1000)
    theirs = {
        path: leaf for path, leaf in weka_leaves(name).items() if leaf[0] != "null" and leaf[1] != 0
    }
    return our_leaves(MODELS[kind].fit(X, y)), theirs


def assert_same_leaf(ours, theirs):
    label, weight, errors = ours
    if theirs[1] > 0:  # Id3 prints no weights
        assert (weight, errors) == pytest.approx(theirs[1:], abs=0.00501)
    assert label == theirs[0] or (2 * errors == weight and label < theirs[0])


@pytest.mark.parametrize("name", [name for name in RECORDED if name != "glass.j48"])
def test_same_tree_and_leaf_weights(name):
    ours, theirs = both_trees(name)
    assert ours.keys() == theirs.keys()
    for path in ours:
        assert_same_leaf(ours[path], theirs[path])


def test_glass_differs_in_one_leaf_until_its_first_column_is_rescaled():
    ours, theirs = both_trees("glass.j48")
    (stump,) = ours.keys() - theirs.keys()
    below = [path for path in theirs if path not in ours]
    assert {(path[: len(stump)], path[len(stump)][0]) for path in below} == {(stump, "RI")}
    assert sum(theirs[path][1] for path in below) == ours.pop(stump)[1] == 39
    for path in ours:
        assert_same_leaf(ours[path], theirs[path])
