"""Blended trees, rule sets and boosted votes give the model's labels and probabilities."""

import pytest
from voters import check

from built_committees import KINDS, random_classifier, random_rows


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_classes", "costs"), [(2, False), (3, False), (10, True)])
def test_random_models(db, kind, n_classes, costs):
    check(db, random_classifier(kind, 1, n_classes, 3, costs), random_rows(0))
