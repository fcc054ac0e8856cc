"""Checks for the export of models that add up votes."""

import numpy as np
import polars as pl


def assert_answers(rows, estimator, columns):
    """Rows of a label and then any probabilities."""
    frame = pl.DataFrame(columns)
    assert [row[0] for row in rows] == estimator.predict(frame).tolist()
    if len(rows[0]) > 1:
        shares = np.array([row[1:] for row in rows], float)
        np.testing.assert_allclose(shares, estimator.predict_proba(frame), rtol=1e-10)


def check(db, estimator, columns):
    """The query with probabilities and without, and the expression."""
    table = db.load(columns)
    assert_answers(db.score(estimator, table, proba=True), estimator, columns)
    assert_answers(db.score(estimator, table), estimator, columns)
    assert_answers(db.evaluate(estimator, table), estimator, columns)
    return table
