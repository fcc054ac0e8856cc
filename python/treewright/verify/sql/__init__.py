"""Run the SQL export in a database, against its model. Only SELECT statements are sent.

`written` puts generated rows into the query, and `stored` fetches those of a table.
"""

from __future__ import annotations

import datetime as dt
from typing import Any

from treewright.export.sql import naming
from treewright.export.sql.dialects import dialect_named
from treewright.export.sql.naming import ColumnMap, TableName
from treewright.fitted import estimator_of
from treewright.verify.report import Report, compare
from treewright.verify.sql.connections import dialect_of
from treewright.verify.sql.stored import score_table, seconds
from treewright.verify.sql.written import score_written


def verify_sql(
    model: Any,
    connection: Any,
    table: TableName | None = None,
    *,
    dialect: str | None = None,
    X: Any = None,
    columns: ColumnMap = None,
    limit: int | None = 100_000,
    proba: bool | None = None,
    leaf: bool = False,
) -> Report:
    """Run the exported query in a database, and compare its answers with the model's.

    It only reads: it creates nothing, and neither commits nor rolls back.

    Parameters
    ----------
    model : estimator
        A fitted tree of treewright or scikit-learn, a rule set, or a boosted model.
    connection : DB-API connection or SparkSession
    table : str or tuple of str, optional
        Check the rows of this table or view. Without it the rows are written into the query: they
        reach each leaf, sit on and beside each threshold, and have missing and unseen values.
    dialect : str, optional
        As for `export_sql`; by default that of the connection's driver.
    X : table, optional
        More rows to write into the query, as `predict` takes them.
    columns : mapping or callable, optional
        From a feature's name to its column in `table`. Without a table it is only checked, as
        `export_sql` would check it.
    limit : int or None, default=100_000
        The most rows of `table` to check, since each is fetched. None checks all.
    proba : bool, optional
        Whether to check the query with probabilities; by default, if the model is a classifier.
    leaf : bool, default=False
        Whether to check the query with leaf ids.

    Returns
    -------
    Report
        True if no row differs.
    """
    estimator = estimator_of(model)
    fitted = estimator.model_
    target = dialect_of(connection) if dialect is None else dialect_named(dialect)
    proba = bool(fitted.classes) if proba is None else proba
    wanted = naming.wanted_outputs(fitted, proba, leaf)

    if table is None:
        if columns is not None:  # unused by generated rows, but refused as an export would
            naming.source_columns(fitted.schema, fitted.tested_features.tolist(), columns, target)
        rows, answers = score_written(estimator, connection, target, wanted, X)
    elif X is not None:
        raise ValueError("Give table or X, not both: X is checked with the generated rows.")
    else:
        rows, answers = score_table(estimator, connection, target, wanted, table, columns, limit)

    expected = rows.expected(proba)
    if leaf:
        expected = [(*row, node) for row, node in zip(expected, rows.leaves.tolist(), strict=True)]
    if any(isinstance(value, dt.date) for value in expected[0]):
        expected, answers = _as_seconds(expected, expected[0]), _as_seconds(answers, expected[0])
    return compare(target.title, rows, answers, expected)


def _as_seconds(answers: list[tuple[Any, ...]], example: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    """Drivers give labels that are times in types of their own, and SQLite's gives text."""
    return [
        tuple(
            seconds(value) if isinstance(label, dt.date) else value
            for value, label in zip(answer, example, strict=True)
        )
        for answer in answers
    ]
