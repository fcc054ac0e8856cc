"""A short run of the fuzzer, and what longer ones found."""

import json

import pytest
from mutation import SAVED, try_seed
from sklearn.tree import DecisionTreeClassifier

import treewright as tw


def test_a_damaged_file_is_refused_or_usable(tmp_path):
    n_loaded = sum(try_seed(seed, tmp_path / "model.json") for seed in range(200))
    assert 30 < n_loaded < 170


@pytest.mark.parametrize(
    ("name", "part", "column", "value", "cause"),
    [
        ("version_1/classifier", "tests", "threshold", 1e300, "a time that no datetime64 holds"),
        ("version_1/classifier", "tests", "threshold", "-Infinity", "a time that no datetime64"),
        ("version_2/c45", "nodes", "weight", 1.7e308, "weights whose sum is not finite"),
        ("version_1/two_outputs", "values", "value", -1.0, "no class has a positive share"),
    ],
)
def test_numbers_that_no_fit_gives(name, part, column, value, cause, tmp_path):
    document = json.loads((SAVED / f"{name}.json").read_text())
    del document["checksum"]
    columns = document["model"]["predictor"][part]
    columns[column] = [value] * len(columns[column])
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=cause):
        tw.load(tmp_path / "model.json")


def test_a_negative_share_from_negative_weights_is_no_damage(tmp_path):
    theirs = DecisionTreeClassifier().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [3, -1, 1, 2])
    tw.save(theirs, tmp_path / "model.json")
    assert tw.load(tmp_path / "model.json").predict_proba([[0]]).tolist() == [[1.5, -0.5]]
