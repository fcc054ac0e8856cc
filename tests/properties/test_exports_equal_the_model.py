"""Whatever the table, the kind of model and the options, every export answers as the model does."""

import numpy as np
import pytest
from random_models import KINDS, draw_case, pick
from scipy import sparse

import treewright as tw
from boundary_rows import boundary_rows
from run_exports import C_WARNINGS, DIALECTS, check_exports, program, run_python
from treewright.verify.report import ROUNDING

N_DRAWS = 3


@pytest.fixture(params=range(N_DRAWS))
def rng(request, kind):
    return np.random.default_rng([request.param, *kind.encode()])


def user_rows(X):
    if sparse.issparse(X):
        return X.toarray()
    return X if isinstance(X, np.ndarray) else X.to_dict("records")


@pytest.mark.parametrize("kind", KINDS)
def test_random_model(kind, rng, tmp_path):
    case = draw_case(rng, kind, tmp_path)
    model, X = case.model, case.X
    classifies = hasattr(model, "predict_proba")

    # The table as the user holds it, against the estimator that was fitted.
    labels = case.fitted.predict(X).reshape(X.shape[0], -1)
    answers = np.array(run_python(model, user_rows(X)), dtype=object)
    assert answers[:, : labels.shape[1]].tolist() == labels.tolist()
    if classifies:
        shares = case.fitted.predict_proba(X)
        shares = np.hstack(shares) if isinstance(shares, list) else shares
        np.testing.assert_allclose(answers[:, labels.shape[1] :].astype(float), shares, ROUNDING)

    # On and beside the thresholds.
    numbers = boundary_rows(model, np.empty((0, X.shape[1])))
    check_exports(model, rng.permutation(numbers)[:300], ("python", pick(rng, *DIALECTS)))

    is_whole = isinstance(X, np.ndarray) and X.dtype.kind != "f"
    report = tw.verify_c(
        model,
        X,
        input_type=pick(rng, "uint8", "int16", "int32") if is_whole else pick(rng, None, "double"),
        optimize=pick(rng, "size", "speed"),
        proba=classifies and pick(rng, False, True),
        compiler=" ".join([program("cc"), "-std=c99", *C_WARNINGS]),
    )
    assert report, report
