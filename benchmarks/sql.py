"""SQL: the time to export, and the time for a database to score a table."""

import pickle
import runpy
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import tree as sklearn_tree

import treewright

from . import data, debian
from .harness import OURS, Ratio, Settings, Table, Timing, measure, speedup, times

ORBITAL = "orbital"
ENGINES = ("sqlite", "duckdb", "postgresql")
ROWS = 200_000
TRAINING_ROWS = 50_000
ONE_VALUE, FIVE_SHARES = "one value", "label and 5 probabilities"
VOTER_ROWS, VOTER_TRAINING_ROWS = 50_000, 2000
PLAIN = "plain tree of the same size"
VOTERS = {
    "C4.5 tree": treewright.C45Classifier,
    "C4.5 rules": partial(treewright.C45Classifier, rules=True),
    "C5.0 rules": partial(treewright.C50Classifier, rules=True),
    "10 boosted trees": partial(treewright.C50Classifier, trials=10),
}
ORBITAL_VENV = Path(".venv-orbital")


class Export(NamedTuple):
    nodes: int
    seconds: float
    queries: dict[str, str]


def training(task: str) -> data.Data:
    train = data.friedman(TRAINING_ROWS)
    return train if task == ONE_VALUE else data.in_classes(train, 5)


@cache
def model(task: str, nodes: int) -> Any:
    """The tree that orbital exports too."""
    X, y, _ = training(task)
    kind = "DecisionTreeRegressor" if task == ONE_VALUE else "DecisionTreeClassifier"
    tree = getattr(sklearn_tree, kind)(max_leaf_nodes=nodes // 2 + 1, random_state=0)
    return tree.fit(X, y)


def export(task: str, nodes: int, dialect: str) -> str:
    return treewright.export_sql(model(task, nodes), dialect, "data", proba=task == FIVE_SHARES)


@cache
def orbital_python() -> Path:
    """orbital needs skl2onnx, which does not import with scikit-learn 1.10."""
    python = ORBITAL_VENV / "bin/python"
    subprocess.run([sys.executable, "-m", "venv", ORBITAL_VENV], check=True)
    install = [python, "-m", "pip", "install", "--quiet", "orbital", "pandas", "scikit-learn<1.10"]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return python


@cache
def orbital(task: str, nodes: int) -> Export:
    X, y, _ = training(task)
    job = pickle.dumps((X, np.asarray(y), nodes // 2 + 1, ENGINES))
    command = [orbital_python(), "-P", Path(__file__).with_name("sql_orbital.py")]
    done = subprocess.run(command, input=job, stdout=subprocess.PIPE, check=True)
    return Export(*pickle.loads(done.stdout))


def exporting(settings: Settings) -> Table:
    table = Table(
        "Export to SQL",
        "Milliseconds, from a fitted scikit-learn tree to a query for DuckDB. orbital's time is"
        " its best of three dialects.",
    )
    cases = [*product((ONE_VALUE, FIVE_SHARES), [1001]), (ONE_VALUE, 10_001), (ONE_VALUE, 99_001)]
    for task, nodes in cases:
        if not settings.wants(case := f"export {nodes:,} nodes, {task}"):
            continue
        model(task, nodes)
        timings = {OURS: measure(case, partial(export, task, nodes, "duckdb"))}
        if nodes == 1001 and not settings.ours_only:
            timings[ORBITAL] = Timing(orbital(task, nodes).seconds, None)
        each = timings[OURS].seconds / model(task, nodes).tree_.node_count * 1e6
        ratio = speedup(timings, [ORBITAL])
        table.rows.append({"case": case, **times(timings), "µs a node": each, "vs orbital": ratio})
    return table


def load(engine: str, connection: Any) -> None:
    frame = pd.DataFrame(data.friedman(ROWS, seed=1).X, dtype=float).add_prefix("x")
    if engine == "sqlite":
        frame.to_sql("data", connection, index=False)
    elif engine == "duckdb":
        connection.from_df(frame).create("data")
    else:
        connection.execute(f"CREATE TABLE data ({', '.join(f'{x} float8' for x in frame)})")
        with connection.cursor().copy("COPY data FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.to_csv(index=False, header=False))
        connection.execute("VACUUM ANALYZE data")


def totals(connection: Any, query: str) -> Callable[[], Any]:
    """Sum each result column in the database, so that fetching rows is no part of the time."""
    described = connection.execute(f"SELECT * FROM ({query}) AS q LIMIT 0").description
    sums = ", ".join(f'sum("{column[0]}")' for column in described)
    return lambda: connection.execute(f"SELECT {sums} FROM ({query}) AS q").fetchone()


@contextmanager
def without_jit(connection: Any) -> Iterator[None]:
    connection.execute("SET jit = off")
    yield
    connection.execute("RESET jit")


def scoring(settings: Settings, connect: Callable[[str], Any]) -> Table:
    table = Table(
        "Scoring in a database",
        f"Milliseconds for {ROWS:,} rows of 20 doubles, planning included, under default settings."
        " orbital's query has no route for missing values. Its probabilities get jit=off in"
        " PostgreSQL, which otherwise compiles them for many minutes.",
    )
    for engine, task, nodes in product(ENGINES, (ONE_VALUE, FIVE_SHARES), (101, 1001)):
        if not settings.wants(case := f"{engine}, {nodes:,} nodes, {task}"):
            continue
        connection = connect(engine)
        queries = {OURS: export(task, nodes, engine)}
        if not settings.ours_only:
            queries[ORBITAL] = orbital(task, nodes).queries[engine]
        timings = {}
        for name, query in queries.items():
            spared = (name, engine, task) == (ORBITAL, "postgresql", FIVE_SHARES)
            with without_jit(connection) if spared else nullcontext():
                timings[name] = measure(f"{case}: {name}", totals(connection, query))
        # orbital's values are float32, and it may break a tie between classes differently.
        if not all(
            np.allclose(np.array(t.result, float), np.array(timings[OURS].result, float), rtol=1e-2)
            for t in timings.values()
        ):
            raise RuntimeError(f"{case}: orbital and treewright give different answers")
        ratio = speedup(timings, [ORBITAL])
        table.rows.append({"case": case, **times(timings), "vs orbital": ratio})
    return table


def compiling(settings: Settings, connect: Callable[[str], Any]) -> Table:
    table = Table(
        "PostgreSQL's JIT",
        f"Milliseconds for {ROWS:,} rows and 10,001 nodes. The last column compares the default"
        " settings with the quickest query we have for jit=off, a plain CASE.",
    )
    for form in ("query", "expression"):
        if not settings.wants(case := f"jit, {form}"):
            continue
        connection, tree = connect("postgresql"), model(ONE_VALUE, 10_001)
        plain = f"SELECT {treewright.export_sql(tree, 'postgresql', generated=True)} AS y FROM data"
        query = f"SELECT {treewright.export_sql(tree, 'postgresql')} AS y FROM data"
        query = export(ONE_VALUE, 10_001, "postgresql") if form == "query" else query
        timings = {"default": measure(case, totals(connection, query))}
        with without_jit(connection):
            timings["jit=off"] = measure(f"{case}, off", totals(connection, query))
            timings["plain CASE, jit=off"] = measure(f"{case}, plain", totals(connection, plain))
        ratio = Ratio(timings["default"].seconds / timings["plain CASE, jit=off"].seconds)
        table.rows.append({"case": case, **times(timings), "default over plain": ratio})
    return table


@cache
def voter(kind: str) -> Any:
    X, y, _ = data.in_classes(data.friedman(VOTER_TRAINING_ROWS), 5)
    if kind == PLAIN:
        n_leaves = voter("C4.5 tree").get_n_leaves()
        return treewright.DecisionTreeClassifier(max_leaf_nodes=n_leaves).fit(X, y)
    return VOTERS[kind]().fit(X, y)


def voting(settings: Settings, connect: Callable[[str], Any]) -> Table:
    table = Table(
        "Scoring blended trees, rules and boosting",
        f"Milliseconds for the label and 5 probabilities of {VOTER_ROWS:,} rows, planning included."
        " With gaps, a tenth of the rows lack one of the five features that matter.",
    )
    features = [f"x{i}" for i in range(20)]
    sources = {
        "complete": features,
        "gaps": ["CASE WHEN x19 > 0.1 THEN x0 END AS x0", *features[1:]],
    }
    for engine, kind in product(ENGINES, [PLAIN, *VOTERS]):
        if not settings.wants(case := f"{engine}, {kind}"):
            continue
        connection, timings = connect(engine), {}
        for name, columns in sources.items():
            rows = f"SELECT {', '.join(columns)} FROM data LIMIT {VOTER_ROWS}"
            connection.execute(f"CREATE TABLE IF NOT EXISTS {name} AS {rows}")
            query = treewright.export_sql(voter(kind), engine, name, proba=True)
            timings[name] = measure(f"{case}: {name}", totals(connection, query), min_calls=1)
        table.rows.append({"case": case, "KB of SQL": len(query) // 1000, **times(timings)})
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield exporting(settings)
    # By path, because one of the peers installs a package called tests.
    servers = runpy.run_path(str(Path(__file__).parents[1] / "tests/sql/servers.py"))
    with ExitStack() as running:

        @cache
        def connect(engine: str) -> Any:
            if engine == "postgresql":
                debian.require("postgresql")
            options = {"threads": settings.threads} if engine == "duckdb" else {}
            connection = running.enter_context(servers[engine](**options))
            load(engine, connection)
            return connection

        yield scoring(settings, connect)
        yield compiling(settings, connect)
        yield voting(settings, connect)
