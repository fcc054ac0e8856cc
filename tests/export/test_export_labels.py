"""Labels that are times come out of an export as they went in, or are refused."""

import datetime as dt

import numpy as np
import pytest

import treewright as tw
from run_exports import import_python, program


def fit(ticks, dtype):
    return tw.DecisionTreeClassifier().fit([[0], [1]], np.array(ticks, dtype))


@pytest.mark.parametrize(
    ("dtype", "label"),
    [("M8[ns]", dt.datetime(1970, 1, 1, microsecond=2)), ("m8[ns]", dt.timedelta(microseconds=2))],
)
def test_whole_microseconds_are_pythons_own_types(dtype, label):
    assert import_python(fit([1000, 2000], dtype))["predict"]([1]) == label


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]", "M8[ps]", "m8[M]"])
def test_other_times_are_neither_merged_nor_taken_for_integers(dtype):
    estimator = fit([1, 2], dtype)
    header = tw.export_c(estimator)
    assert all(f'"{label}"' in header for label in estimator.classes_)
    assert tw.verify_c(estimator, compiler=program("cc"))
    with pytest.raises(TypeError, match="no Python literal"):
        tw.export_python(estimator)
    with pytest.raises(ValueError, match="no exact constant"):
        tw.export_sql(estimator)
