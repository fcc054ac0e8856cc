"""What a user's database connection speaks, and how to get rows from it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from treewright.export.sql.dialect import Dialect
from treewright.export.sql.dialects import DIALECTS


def dialect_of(connection: Any) -> Dialect:
    """Tell the database from the name of its driver's module."""
    for kind in type(connection).__mro__:
        for name, dialect in DIALECTS.items():
            if any(part in kind.__module__.lower() for part in (name, *dialect.drivers)):
                return dialect
    raise ValueError(
        f"Cannot tell the database of a {type(connection).__name__}. Pass a DB-API connection, "
        f"and as dialect one of: {', '.join(DIALECTS)}."
    )


def fetch(connection: Any, query: str) -> list[tuple[Any, ...]]:
    """The rows of a query, from a DB-API connection or a SparkSession."""
    if not hasattr(connection, "sql") and not hasattr(connection, "cursor"):
        raise TypeError(
            f"A {type(connection).__name__} has no cursor(). Pass a DB-API connection, such as "
            "SQLAlchemy's engine.raw_connection(), or a SparkSession."
        )
    if hasattr(connection, "sql"):
        # Spark has no cursors, and one of DuckDB's would not see temporary tables.
        result = connection.sql(query)
        rows = result.collect() if hasattr(type(result), "collect") else result.fetchall()
    else:
        with closing(connection.cursor()) as cursor:
            cursor.execute(query)
            rows = cursor.fetchall()
    return [tuple(row.values() if isinstance(row, Mapping) else row) for row in rows]
