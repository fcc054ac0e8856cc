"""Prediction from other kinds of input and of model."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import treewright

from . import data, peers
from .data import Data
from .harness import OURS, SKLEARN, Settings, Table, measure_all, speedup, times

ROWS = 200_000
TRAINING_ROWS = 50_000
DEPTH = 12
TEXT = ["x0", "x3", "x6"]


def converted(convert: Callable[[Any], Any]) -> Callable[[Data], Data]:
    return lambda given: given._replace(X=convert(given.X))


def floats(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def mixed(X: np.ndarray) -> pd.DataFrame:
    frame = floats(X)
    integers = {name: (frame[name] * 20).astype(int) for name in frame.columns[::3]}
    return frame.assign(**integers, x1=frame["x1"] > 0.5)


def text(X: np.ndarray) -> pd.DataFrame:
    frame = mixed(X)
    return frame.assign(**{name: "level " + frame[name].astype(str) for name in TEXT})


def with_encoder(model: Any) -> Any:
    encoder = make_column_transformer((OrdinalEncoder(), TEXT), remainder="passthrough")
    return make_pipeline(encoder, model)


FRAMES = {"floats": converted(floats), "mixed": converted(mixed), "text": converted(text)}


class Case(NamedTuple):
    prepare: Callable[[Data], Data] = lambda given: given
    method: str = "predict"
    n_rows: int = ROWS
    model: Any = None  # if it is not a regressor that scikit-learn also has


def classes(given: Data) -> Data:
    return data.in_classes(given, 3)


REGRESSOR = partial(treewright.DecisionTreeRegressor, max_depth=DEPTH)
CASES = {
    "float32": Case(),
    "float64": Case(converted(lambda X: X.astype(float))),
    "Fortran order": Case(converted(np.asfortranarray)),
    "int16": Case(converted(lambda X: (X * 1000).astype(np.int16))),
    "pandas": Case(FRAMES["floats"]),
    "pandas, mixed dtypes": Case(FRAMES["mixed"]),
    "polars": Case(converted(lambda X: pl.from_pandas(floats(X)))),
    "pandas, text": Case(FRAMES["text"], model=REGRESSOR()),
    "20% missing": Case(data.with_missing),
    "20% missing, surrogates": Case(data.with_missing, model=REGRESSOR(missing="surrogate")),
    "sparse, 20% stored": Case(converted(lambda X: sparse.csr_array(X * (X > 0.8)))),
    "decision_path": Case(method="decision_path"),
    **{f"{n_rows:,} rows": Case(n_rows=n_rows) for n_rows in (10, 100, 1000, 10_000)},
    "C4.5": Case(classes, model=treewright.C45Classifier()),
    "C5.0, rules": Case(classes, model=treewright.C50Classifier(rules=True)),
    "C5.0, 10 trials": Case(classes, model=treewright.C50Classifier(trials=10)),
}


def beside_sklearn(case: str, calls: dict[str, Callable[[], Any]], unit: float) -> dict[str, Any]:
    """Time the calls, and give the case's row."""
    timings = measure_all(case, calls, budget=0.2)
    return {"case": case, **times(timings, unit), "vs scikit-learn": speedup(timings, [SKLEARN])}


def inputs(settings: Settings) -> Table:
    table = Table(
        "Prediction from other input",
        f"Nanoseconds a row, on {ROWS:,} unseen friedman rows unless the case says otherwise. Each"
        f" library grows its regression tree to depth {DEPTH} on {TRAINING_ROWS:,} rows. C4.5 and"
        " C5.0 predict 3 classes.",
    )
    for name, (prepare, method, n_rows, model) in CASES.items():
        case = f"input, {name}"
        if not settings.wants(case):
            continue
        train = prepare(data.friedman(TRAINING_ROWS))
        X = prepare(data.friedman(n_rows, seed=1)).X
        if model is None:
            models = peers.trees(settings, train, max_depth=DEPTH)
        else:
            models = {OURS: model.set_params(n_jobs=settings.threads)}
        calls = {
            library: partial(getattr(peers.fit(each, train), method), X)
            for library, each in models.items()
        }
        table.rows.append(beside_sklearn(case, calls, n_rows * 1e-9))
    return table
