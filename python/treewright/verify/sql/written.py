"""Scores generated rows, which are written into the query."""

from __future__ import annotations

import datetime as dt
import math
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

from treewright.export.sql import scorer_of, within_limits
from treewright.export.sql.dialect import Dialect
from treewright.export.sql.inputs import Input
from treewright.export.sql.scorer import Constants
from treewright.model import Model
from treewright.verify.rows import Rows, boundary_rows
from treewright.verify.sql.connections import fetch

_VALUES_AT_ONCE = 50_000


def score_written(
    estimator: Any, connection: Any, dialect: Dialect, wanted: list[str], X: Any
) -> tuple[Rows, list[tuple[Any, ...]]]:
    """The rows and the database's answers, from as few queries as its limits allow."""
    model, columns = estimator.model_, _numbered(estimator.model_)
    scorer = scorer_of(model, dialect, wanted, columns)
    rows = _rows_to_write(model, dialect, X)
    names = ["n", *(dialect.name(f"x{i}") for i in rows.features)]
    outputs = [f"y{i}" for i in range(len(wanted))]
    spelt = [
        _spell_column(scorer.inputs[i], [_example(scorer.inputs[i]), *values])
        for i, values in rows.values().items()
    ]
    example, *cells = zip(map(str, range(len(rows) + 1)), *spelt, strict=True)

    def write(batch: list[tuple[str, ...]], tree: Model) -> str:
        each = scorer if tree is model else scorer_of(tree, dialect, wanted, columns)
        return each.query(Constants(names, [example, *batch]), {"n": f"{each.alias}.n"}, outputs)

    answers: list[tuple[Any, ...]] = []
    start, size = 0, max(1, _VALUES_AT_ONCE // len(names))
    while start < len(cells):
        batch = cells[start : start + size]
        if not dialect.exceeded(query := write(batch, model)):
            answers += (row[1:] for row in sorted(fetch(connection, query))[1:])
            start += size
        elif len(batch) > 1:
            size = len(batch) // 2
        else:  # the tree leaves no room for even one row, so this refuses it
            within_limits(estimator, partial(write, batch), dialect)
    return rows, answers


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
