"""Fitting on data and limits of other shapes, beside every exact peer that can grow the tree."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from . import data, peers
from .fit import DEPTHS
from .harness import OURS, SKLEARN, Settings, Table, measure_all, speedup, times
from .options import FRAMES

ROWS = 100_000
synthetic, friedman = partial(data.synthetic, ROWS), partial(data.friedman, ROWS)

# Each is grown to depth 8 and in full.
SHAPES: dict[str, Callable[[], data.Data]] = {
    "float64": lambda: data.in_float64(synthetic()),
    "Fortran order": lambda: friedman()._replace(X=np.asfortranarray(friedman().X)),
    "20% missing": lambda: data.with_missing(synthetic()),
    "weights": lambda: data.with_weights(friedman()),
    "weights, letter": lambda: data.with_weights(data.letter()),
    "binary columns": lambda: data.with_levels(data.synthetic(ROWS, 50), [2]),
    "one-hot columns": lambda: data.one_hot(synthetic()),
    "mixed cardinalities": lambda: data.with_levels(friedman(), [2, 7, 50, 1000, 20_000, ROWS]),
    "sorted values": lambda: data.in_order(friedman()),
    "90% zeros": lambda: data.mostly_zero(synthetic()),
    "1% positives": lambda: data.with_rare_class(friedman()),
    "200 classes": lambda: data.in_classes(friedman(), 200),
    "10 classes, weights": lambda: data.with_weights(data.in_classes(friedman(), 10)),
    "2 features": lambda: data.dense(friedman().X[:, :2], friedman().y),
}
LIMITS = {"depth 1": {"max_depth": 1}, "depth 3": {"max_depth": 3}}
LIMITS |= {
    f"{name}={n}": {name: n} for name, n in [("min_samples_leaf", 50), ("max_leaf_nodes", 32)]
}


def cases() -> Iterator[tuple[str, Callable[[], data.Data], dict[str, Any]]]:
    for (name, load), (size, depth) in product(SHAPES.items(), DEPTHS.items()):
        yield f"{name}, {size}", load, {"max_depth": depth}
    for size, depth in DEPTHS.items():
        yield f"entropy, {size}", synthetic, {"criterion": "entropy", "max_depth": depth}
    for (limit, params), load in product(LIMITS.items(), (synthetic, data.flights)):
        yield f"{limit}, {getattr(load, 'func', load).__name__}", load, params
    yield "1,000,000 rows, depth 8", partial(data.friedman, 1_000_000), {"max_depth": 8}
    yield "1,000,000 rows, full", partial(data.synthetic, 1_000_000), {}


def arrays(settings: Settings) -> Table:
    table = Table(
        "Other shapes",
        f"Milliseconds to fit. Unless the case says otherwise, the data is {ROWS:,} rows of"
        " synthetic or friedman, changed as `benchmarks/shapes.py` says. A peer sits out where it"
        " cannot grow the tree.",
    )
    for case, load, params in cases():
        if not settings.wants(case):
            continue
        train = load()
        models = peers.trees(settings, train, **params)
        if not settings.ours_only:
            models |= peers.exact_ensembles(train, params, settings.threads)
        timings = measure_all(case, peers.fits(models, train))
        leaves = [peers.count_leaves(timing.result) for timing in timings.values()]
        table.rows.append(
            {
                "case": case,
                **times(timings),
                "vs exact": speedup(timings, peers.EXACT),
                "leaves": " / ".join(f"{count:,}" for count in leaves),
            }
        )
    table.add_geometric_means()
    return table


def fit_categories(model: Any, train: data.Data) -> Any:
    """The peers read categories and not text."""
    categories = dict.fromkeys(data.text_columns(train.X), "category")
    return model.fit(train.X.astype(categories), train.y)


def frames(settings: Settings) -> Table:
    table = Table(
        "Frames with text columns",
        "Milliseconds to fit a pandas frame. The peers' times include converting its text to"
        " categories, which they need. LightGBM searches at most 256 bins.",
    )
    for (name, load), (size, depth) in product(FRAMES.items(), DEPTHS.items()):
        case = f"text, {name}, {size}"
        if not settings.wants(case):
            continue
        train = load()
        models = peers.trees(settings, train, max_depth=depth, categorical_features="from_dtype")
        timings = measure_all(case, {OURS: partial(peers.fit, models.pop(OURS), train)})
        leaves = peers.count_leaves(timings[OURS].result)
        if not settings.ours_only and leaves <= peers.MAX_HISTOGRAM_LEAVES:
            models["LightGBM"] = peers.lightgbm({"max_depth": depth}, settings.threads, leaves)
        timings |= measure_all(
            case, {peer: partial(fit_categories, model, train) for peer, model in models.items()}
        )
        table.rows.append(
            {
                "case": case,
                **times(timings),
                "vs scikit-learn": speedup(timings, [SKLEARN]),
                "vs LightGBM": speedup(timings, ["LightGBM"]),
            }
        )
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield arrays(settings)
    yield frames(settings)
