"""Run the SQL export in a database, against its model. Only SELECT statements are sent."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import cycle
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from treewright.export.sql import naming, scorer_of, within_limits
from treewright.export.sql.dialect import Dialect
from treewright.export.sql.dialects import dialect_named
from treewright.export.sql.inputs import Input
from treewright.export.sql.naming import ColumnMap, TableName
from treewright.export.sql.scorer import Constants, Scorer
from treewright.fitted import estimator_of, model_of
from treewright.model import Model
from treewright.tables.times import object_seconds
from treewright.verify.connections import dialect_of, fetch
from treewright.verify.regions import UNSEEN
from treewright.verify.report import Report, compare
from treewright.verify.rows import Rows, boundary_rows

_VALUES_AT_ONCE = 50_000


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
        From a feature's name to its column in `table`.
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
    fitted = model_of(estimator)
    target = dialect_of(connection) if dialect is None else dialect_named(dialect)
    proba = bool(fitted.classes) if proba is None else proba
    wanted = naming.wanted_outputs(fitted, proba, leaf)
    outputs = [f"y{i}" for i in range(len(wanted))]

    if table is None:
        scorer = scorer_of(fitted, target, wanted, _numbered(fitted))
        rows = _rows_to_write(fitted, target, X)
        answers = list(_score_written(estimator, connection, scorer, wanted, rows, outputs))
    elif X is not None:
        raise ValueError("Give table or X, not both: X is checked with the generated rows.")
    else:
        if limit is not None:
            check_scalar(limit, "limit", Integral, min_val=1)
        parts = naming.table_parts("table", table)
        scorer = scorer_of(fitted, target, wanted, columns)
        sources = naming.source_columns(fitted.schema, scorer.inputs, columns, target)
        kept = {f"x{i}": _echo(scorer.inputs[i], scorer.column(sources[i])) for i in sources}

        def write(tree: Model) -> str:
            each = scorer if tree is fitted else scorer_of(tree, target, wanted, columns)
            return each.query(parts, kept, outputs, limit=limit)

        fetched = fetch(connection, within_limits(estimator, write, target))
        if not fetched:
            raise ValueError(f"The table {table!r} has no rows. Leave it out to generate some.")
        rows = _rows_fetched(fitted, scorer.inputs, fetched)
        answers = [row[len(kept) :] for row in fetched]

    expected = rows.expected(proba)
    if leaf:
        expected = [(*row, node) for row, node in zip(expected, rows.leaves.tolist(), strict=True)]
    if any(isinstance(value, dt.date) for value in expected[0]):
        expected, answers = _as_seconds(expected, expected[0]), _as_seconds(answers, expected[0])
    return compare(target.title, rows, answers, expected)


def _numbered(model: Model) -> dict[str, str]:
    """Column names that every database takes."""
    return {name: f"x{i}" for i, name in enumerate(model.schema.names or ())}


def _rows_to_write(model: Model, dialect: Dialect, X: Any) -> Rows:
    """Boundary rows, with a missing value for any that the database cannot hold."""
    rows = boundary_rows(model, X, finite=dialect.infinity is None)
    numbers = rows.numbers.copy()
    for column, values in zip(numbers.T, rows.values().values(), strict=True):
        column[[not dialect.holds(value) for value in values]] = math.nan
    return replace(rows, numbers=numbers)


def _spell_column(source: Input, values: list[Any]) -> list[str]:
    """Every other missing number is NaN."""
    dialect, column = source.dialect, source.feature.type
    absent = cycle(["NULL", dialect.nan if column.kind == "number" and dialect.nan else "NULL"])
    if source.pattern != "{0}" and not source.clock and not source.is_text:
        values = [None if value is None else float(value) for value in values]
    return [next(absent) if value is None else dialect.literal(value) for value in values]


def _example(source: Input) -> Any:
    """A value that gives its type to a column whose other rows are all NULL."""
    column = source.feature.type
    if column.kind == "date":
        return dt.date(2000, 1, 1)
    if column.kind == "timestamp":
        return dt.datetime(2000, 1, 1, tzinfo=dt.UTC if column.time_zone else None)
    return "" if source.is_text else 0


def _score_written(
    estimator: Any,
    connection: Any,
    scorer: Scorer,
    wanted: list[str],
    rows: Rows,
    outputs: list[str],
) -> Iterator[tuple[Any, ...]]:
    """The database's answers, from as few queries as its limits allow."""
    dialect, model = scorer.dialect, rows.model
    names = ["n", *(dialect.name(f"x{i}") for i in rows.features)]
    spelt = [
        _spell_column(scorer.inputs[i], [_example(scorer.inputs[i]), *values])
        for i, values in rows.values().items()
    ]
    example, *cells = zip(map(str, range(len(rows) + 1)), *spelt, strict=True)

    def write(each: Scorer, batch: list[tuple[str, ...]]) -> str:
        return each.query(Constants(names, [example, *batch]), {"n": f"{each.alias}.n"}, outputs)

    start, size = 0, max(1, _VALUES_AT_ONCE // len(names))
    while start < len(cells):
        batch = cells[start : start + size]
        query = write(scorer, batch)
        if not dialect.exceeded(query):
            yield from (row[1:] for row in sorted(fetch(connection, query))[1:])
            start += size
        elif len(batch) > 1:
            size = len(batch) // 2
        else:  # the tree leaves no room for even one row

            def alone(tree: Model, batch: list[tuple[str, ...]] = batch) -> str:
                return write(scorer_of(tree, dialect, wanted, _numbered(model)), batch)

            within_limits(estimator, alone, dialect)


def _echo(source: Input, column: str) -> str:
    """Fetch a value in a form that no driver rounds. SQLite's own would hide text among numbers."""
    if source.dialect.typed_bound and source.feature.type.kind == "number":
        return column
    value = source.pattern.format(column)
    return source.clock.fetched.format(value) if source.clock else value


def _rows_fetched(model: Model, inputs: dict[int, Input], fetched: list[tuple[Any, ...]]) -> Rows:
    numbers = np.empty((len(fetched), len(inputs)))
    for at, source in enumerate(inputs.values()):
        try:
            numbers[:, at] = [_number(source, row[at]) for row in fetched]
        except ValueError as error:
            raise ValueError(
                f"The column for {source.feature.name!r} holds a value that the model cannot read "
                f"({error}). Store missing values as NULL."
            ) from None
    return Rows(model, list(inputs), numbers, len(fetched))


def _number(source: Input, value: Any) -> float:
    """What the tree compares, from what `_echo` fetched."""
    column = source.feature.type
    if value is None:
        return math.nan
    if source.clock:
        if isinstance(value, str | dt.date):
            return _seconds(value)
        ticks = 10**source.clock.digits if "{ticks}" in source.clock.bound else 1
        return float(Fraction(value) / ticks)
    if column.kind == "number":
        return float(value)
    level = value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
    return column.level_indices.get(level, UNSEEN)


def _seconds(moment: str | dt.date) -> float:
    if not isinstance(moment, str):
        return object_seconds(moment)
    whole, _, fraction = moment.removesuffix("+00:00").partition(".")
    return float(int(np.datetime64(whole, "s").astype(np.int64)) + Fraction(f"0.{fraction}0"))


def _as_seconds(answers: list[tuple[Any, ...]], example: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    """Drivers give labels that are times in types of their own, and SQLite's gives text."""
    return [
        tuple(
            _seconds(value) if isinstance(label, dt.date) else value
            for value, label in zip(answer, example, strict=True)
        )
        for answer in answers
    ]
