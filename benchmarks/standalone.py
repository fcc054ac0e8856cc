"""The Python export beside m2cgen's, and the model file."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import treewright

from . import data, peers
from .harness import OURS, Settings, Table, measure, measure_all, speedup, times
from .predict import call_on_each

M2CGEN = "m2cgen"
ROWS = 1000
WORKLOADS = {
    "iris": (data.iris, None),
    "digits": (data.digits, None),
    "letter": (data.letter, None),
    "diamonds, depth 4": (data.diamonds, 4),
    "diamonds, depth 12": (data.diamonds, 12),
    "friedman, depth 8": (partial(data.friedman, 20_000), 8),
    "friedman, depth 14": (partial(data.friedman, 20_000), 14),
}
FORMS: dict[str, Callable[[Any], list[Any]]] = {"lists": np.ndarray.tolist, "arrays": list}
LETTER_MODELS: dict[str, Callable[..., Any]] = {
    "CART": partial(treewright.DecisionTreeClassifier, criterion="entropy", min_samples_leaf=2),
    "C4.5 tree": treewright.C45Classifier,
    "C4.5 rules": partial(treewright.C45Classifier, rules=True),
    "C5.0 rules": partial(treewright.C50Classifier, rules=True),
    "C5.0, 10 trials": partial(treewright.C50Classifier, trials=10),
}


def function_in(source: str, name: str) -> Callable[[Any], Any]:
    module: dict[str, Any] = {}
    exec(source, module)
    return module[name]


def python_export(settings: Settings) -> Table:
    table = Table(
        "Python export",
        "Nanoseconds a row, given as a list of floats or as a NumPy array. Both run the same tree."
        " A classifier gives its probabilities, which is all that m2cgen's can.",
    )
    for (name, (load, depth)), (form, convert) in product(WORKLOADS.items(), FORMS.items()):
        case = f"{name}, {form}"
        if not settings.wants(case):
            continue
        train = load()
        model = peers.fit(peers.ours(settings, train, max_depth=depth), train)
        method = "predict_proba" if hasattr(model, "classes_") else "predict"
        X = train.X[np.random.default_rng(0).integers(len(train.X), size=ROWS)].astype(np.float64)
        rows = convert(X)
        functions = {OURS: function_in(treewright.export_python(model), method)}
        if not settings.ours_only:
            import m2cgen

            source = m2cgen.export_to_python(treewright.to_sklearn(model))
            functions[M2CGEN] = function_in(source, "score")
        for library, function in functions.items():
            if not np.allclose(list(map(function, rows)), getattr(model, method)(X)):
                raise RuntimeError(f"{case}: {library}'s export differs from the model")
        calls = {library: partial(call_on_each, each, rows) for library, each in functions.items()}
        timings = measure_all(case, calls)
        table.rows.append(
            {
                "case": case,
                "nodes": int(model.tree_.node_count),
                **times(timings, unit=1e-9 * ROWS),
                "vs m2cgen": speedup(timings, [M2CGEN]),
            }
        )
    table.add_geometric_means()
    return table


def python_votes(settings: Settings) -> Table:
    table = Table(
        "Python export of models that add up votes",
        "Nanoseconds for the label of a row of letter, as a list of floats with none or a tenth of"
        " them NaN. A plain tree is there to compare with.",
    )
    for case, make in LETTER_MODELS.items():
        if not settings.wants(case):
            continue
        train, rng = data.letter(), np.random.default_rng(0)
        model = make(n_jobs=settings.threads).fit(train.X, train.y)
        source = treewright.export_python(model)
        predict = function_in(source, "predict")
        X = train.X[rng.integers(len(train.X), size=ROWS)].astype(np.float64)
        tables = {"complete": X, "with NaN": np.where(rng.random(X.shape) < 0.1, np.nan, X)}
        for rows in tables.values():
            if not np.array_equal(list(map(predict, rows)), model.predict(rows)):
                raise RuntimeError(f"{case}: the export differs from the model")
        calls = {name: partial(call_on_each, predict, X.tolist()) for name, X in tables.items()}
        timings = times(measure_all(case, calls), unit=1e-9 * ROWS)
        table.rows.append({"case": case, "kB of code": len(source) / 1000, **timings})
    return table


def model_file(settings: Settings) -> Table:
    table = Table("Model file", "Seconds, for a fully grown regression tree on friedman.")
    if settings.wants(case := "a million nodes"):
        train = data.friedman(500_001)
        model = peers.fit(peers.ours(settings, train), train)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.json"
            saving = measure(f"{case}: save", partial(treewright.save, model, path))
            loading = measure(f"{case}: load", partial(treewright.load, path))
            size = path.stat().st_size
        if not np.array_equal(loading.result.predict(train.X), model.predict(train.X)):
            raise RuntimeError(f"{case}: the loaded model differs")
        row = {"case": case, "nodes": int(model.tree_.node_count), "MB": size / 1e6}
        table.rows.append(row | {"save": saving.seconds, "load": loading.seconds})
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield python_export(settings)
    yield python_votes(settings)
    yield model_file(settings)
