"""Fitting with default parameters, beside every peer."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from . import data, peers
from .harness import OURS, SKLEARN, Settings, Table, measure_all, speedup, times

DATA = (data.digits, data.letter, data.diamonds, data.flights)
DATA += (data.synthetic, data.friedman, data.fashion)
DEPTHS = {"depth 8": 8, "full": None}


def describe(model: Any, train: data.Data) -> str:
    predicted = model.predict(train.X)
    if train.has_classes:
        score = np.mean(predicted.round() == train.y)  # a booster predicts the share of class 1
    else:
        score = r2_score(train.y, predicted)
    return f"{peers.count_leaves(model):,} ({score:.4f})"


def run(settings: Settings) -> Iterator[Table]:
    speed = Table(
        "Fit",
        "Milliseconds. scikit-learn, oneDAL and XGBoost search every cut, as treewright does;"
        " oneDAL 256, XGBoost hist and LightGBM search at most 256 bins. XGBoost and LightGBM run"
        " on regression and two classes, where one round of squared error grows the same tree."
        " LightGBM is given our tree's number of leaves; it and XGBoost hist sit out above"
        f" {peers.MAX_HISTOGRAM_LEAVES:,} leaves, LightGBM's limit. A ratio is the time of the"
        " fastest peer of that kind over ours.",
    )
    trees = Table("The trees that were timed", "Leaves (training accuracy or R²).")
    for load, (size, depth) in product(DATA, DEPTHS.items()):
        case = f"{load.__name__}, {size}"
        if not settings.wants(case):
            continue
        train, params = load(), {"max_depth": depth}
        models = peers.trees(settings, train, **params)
        timings = measure_all(case, peers.fits(models, train))
        if not settings.ours_only:
            leaves = peers.count_leaves(models[OURS])
            ensembles = peers.exact_ensembles(train, params, settings.threads)
            ensembles |= peers.approximate_ensembles(train, params, settings.threads, leaves)
            timings |= measure_all(case, peers.fits(ensembles, train))
        speed.rows.append(
            {
                "case": case,
                **times(timings),
                "vs scikit-learn": speedup(timings, [SKLEARN]),
                "vs exact": speedup(timings, peers.EXACT),
                "vs approximate": speedup(timings, peers.APPROXIMATE),
            }
        )
        trees.rows.append(
            {"case": case} | {name: describe(t.result, train) for name, t in timings.items()}
        )
    speed.add_geometric_means()
    yield speed
    yield trees
