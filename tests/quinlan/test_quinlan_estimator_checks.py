"""scikit-learn's own checks. Only ID3 is excused any, and only for refusing fractions."""

from unittest import SkipTest

import pytest
from sklearn.utils import estimator_checks

import treewright as tw

ESTIMATORS = [
    tw.ID3Classifier(),
    tw.C45Classifier(),
    tw.C45Classifier(rules=True),
    tw.C50Classifier(),
    tw.C50Classifier(rules=True, trials=3),
]
CHECKS = [
    pytest.param(instance, check, id=f"{estimator!r}-{check.func.__name__}")
    for estimator in ESTIMATORS
    for instance, check in estimator_checks.estimator_checks_generator(estimator)
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_check(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    try:
        check(estimator)
    except SkipTest as reason:
        pytest.fail(f"The check skipped itself: {reason}")
    except (ValueError, AssertionError) as error:
        if "ID3 splits only on levels" not in f"{error} {error.__cause__}":
            raise


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_parameter_validation(estimator):
    estimator_checks.check_param_validation(type(estimator).__name__, estimator)
