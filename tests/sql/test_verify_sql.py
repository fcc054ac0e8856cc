"""verify_sql passes a right export, shows up a wrong one, and only reads."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest
from databases import on
from example_models import example, fit, grown

import treewright as tw
from treewright.export.sql import DIALECTS


@pytest.mark.parametrize("kind", ["every column", "multiway", "every magnitude", "single leaf"])
def test_boundary_rows(db, kind):
    estimator, _ = example(kind)
    report = tw.verify_sql(estimator, db.connection, leaf=True)
    assert report, report
    assert report.n_rows >= estimator.get_n_leaves()


@on("clickhouse", "sqlite", "postgresql")
def test_more_rows_than_one_query_holds(db):
    estimator, X = grown(600, 3)
    report = tw.verify_sql(estimator, db.connection, X=X)
    assert report, report
    assert report.n_rows > 6000


@on("clickhouse")
def test_tree_that_is_too_big_is_refused(db):
    for table in (None, "data"):
        with pytest.raises(ValueError, match=r"max_query_size.*Prune it to"):
            tw.verify_sql(grown(5001)[0], db.connection, table)


@on("duckdb")
def test_wrong_reading_of_nan_is_found(db, monkeypatch):
    monkeypatch.setitem(DIALECTS, "duckdb", replace(DIALECTS["duckdb"], read_number="{0}"))
    report = tw.verify_sql(example("every magnitude")[0], db.connection)
    assert not report
    assert {difference.row["f0"] for difference in report.differences} == {None}


@on("mysql")
def test_wrong_collation_is_found_on_the_users_table(db, monkeypatch):
    monkeypatch.setitem(DIALECTS, "mysql", replace(DIALECTS["mysql"], read_text="{0}"))
    table, estimator = db.load({"letter": ["a", "A", "b"]}), fit(["a", "b", None], [1, 0, 0])
    (difference,) = tw.verify_sql(
        estimator, db.connection, table, columns={"x": "letter"}
    ).differences
    assert (difference.index, difference.expected[0], difference.got[0]) == (1, 0, 1)


@on("duckdb")
def test_times_finer_than_the_driver_keeps(db, monkeypatch):
    """With Trino's way to read and fetch a time, on DuckDB's type for nanoseconds."""
    clock = DIALECTS["trino"].naive
    clock = replace(clock, read="{0}", bound="TIMESTAMP_NS '{text}'", digits=9)
    monkeypatch.setitem(DIALECTS, "duckdb", replace(DIALECTS["duckdb"], naive=clock))
    times = ["1970-01-02 00:00:00.000000100", "1970-01-02 00:00:00.000000900"]
    table = db.declare("TIMESTAMP_NS", [f"'{time}'" for time in times])
    report = tw.verify_sql(fit(pd.to_datetime(times)), db.connection, table)
    assert report, report


def test_limit(db):
    table = db.load({"x": list(range(9))})
    assert tw.verify_sql(fit([0, 1]), db.connection, table, limit=4).n_rows == 4
    assert tw.verify_sql(fit([0, 1]), db.connection, table, limit=None).n_rows == 9


@on("postgresql")
def test_works_in_a_read_only_transaction_and_leaves_it_open(db):
    table = db.load({"x": [0, 1]})
    with db.connection.transaction():
        db.run("SET TRANSACTION READ ONLY")
        assert tw.verify_sql(fit([0, 1]), db.connection)
        assert tw.verify_sql(fit([0, 1]), db.connection, table)
        assert db.run("SHOW transaction_read_only") == [("on",)]


def test_neither_commits_nor_rolls_back():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        connection.execute("CREATE TABLE data (x)")
        connection.execute("INSERT INTO data VALUES (1)")
        assert tw.verify_sql(fit([0, 1]), connection, "data").n_rows == 1
        assert (connection.in_transaction, connection.total_changes) == (True, 1)


@on("duckdb")
def test_sees_a_temporary_table(db):
    db.run("CREATE TEMPORARY TABLE scratch AS SELECT 1 AS x")
    assert tw.verify_sql(fit([0, 1]), db.connection, "scratch")


@on("sqlite")
def test_bad_arguments(db):
    estimator, connection = fit([0, 1]), db.connection
    with pytest.raises(ValueError, match=r"column for 'x' holds a value that the model cannot"):
        tw.verify_sql(estimator, connection, db.load({"x": ["", "1"]}))
    with pytest.raises(ValueError, match="has no rows"):
        tw.verify_sql(estimator, connection, db.create("x"))
    with pytest.raises(ValueError, match="table or X, not both"):
        tw.verify_sql(estimator, connection, "data", X=pd.DataFrame({"x": [1]}))
    with pytest.raises(ValueError, match="limit == 0"):
        tw.verify_sql(estimator, connection, "data", limit=0)
    with pytest.raises(ValueError, match="Cannot tell the database of a str"):
        tw.verify_sql(estimator, "sqlite:///data.db")
    with pytest.raises(TypeError, match="A str has no cursor"):
        tw.verify_sql(estimator, "sqlite:///data.db", dialect="sqlite")


def test_columns_are_checked_without_a_table():
    estimator = fit([0, 1], [0, 1])
    with closing(sqlite3.connect(":memory:")) as connection:
        assert tw.verify_sql(estimator, connection, columns={"x": "speed"})
        with pytest.raises(ValueError, match="columns names 'speed', which is not a feature"):
            tw.verify_sql(estimator, connection, columns={"speed": "x"})
