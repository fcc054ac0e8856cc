"""A short run of the fuzzer, and what longer ones found."""

import json

import pytest
from mutation import SAVED, try_seed

import treewright as tw


def test_a_damaged_file_is_refused_or_usable(tmp_path):
    n_loaded = sum(try_seed(seed, tmp_path / "model.json") for seed in range(200))
    assert 30 < n_loaded < 170


def test_a_date_beyond_any_calendar(tmp_path):
    document = json.loads((SAVED / "version_1" / "classifier.json").read_text())
    del document["checksum"]
    document["model"]["predictor"]["tests"]["threshold"][4] = 1e300
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="a time that no datetime64 holds"):
        tw.load(tmp_path / "model.json")
