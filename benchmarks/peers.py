"""How each library is called. Imports are late, so that a run loads only the peers it times."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.tree

import treewright

from . import debian
from .data import Data
from .harness import (
    BUDGET,
    MIN_CALLS,
    OURS,
    SKLEARN,
    SLOW,
    Settings,
    Timing,
    measure_all,
    speedup,
    times,
    wait_until_idle,
)

EXACT = (SKLEARN, "oneDAL", "XGBoost")
APPROXIMATE = ("oneDAL 256", "XGBoost hist", "LightGBM")
# LightGBM's limit. Well below it, both boosters' histograms are already far slower than oneDAL's.
MAX_HISTOGRAM_LEAVES = 131_072


def tree(library: Any, data: Data, suffix: str = "", **params: Any) -> Any:
    kind = "Classifier" if data.has_classes else "Regressor"
    return getattr(library, f"DecisionTree{kind}{suffix}")(random_state=0, **params)


def ours(settings: Settings, data: Data, suffix: str = "", **params: Any) -> Any:
    return tree(treewright, data, suffix, n_jobs=settings.threads, **params)


def trees(settings: Settings, data: Data, **params: Any) -> dict[str, Any]:
    """Our estimator and, unless we run alone, scikit-learn's with the same parameters."""
    models = {OURS: ours(settings, data, **params)}
    if not settings.ours_only:
        models[SKLEARN] = tree(sklearn.tree, data, **params)
    return models


def fit(model: Any, data: Data) -> Any:
    return model.fit(data.X, data.y, sample_weight=data.weights)


def fits(models: dict[str, Any], data: Data) -> dict[str, Callable[[], Any]]:
    return {name: partial(fit, model, data) for name, model in models.items()}


def beside_sklearn(
    settings: Settings, case: str, data: Data, params: dict[str, Any], budget: float = BUDGET
) -> dict[str, Any]:
    """Time our fit and scikit-learn's, and return the row of a table."""
    timings = measure_all(case, fits(trees(settings, data, **params), data), budget)
    return {
        "case": case,
        **times(timings),
        "vs scikit-learn": speedup(timings, [SKLEARN]),
        "leaves": " / ".join(f"{count_leaves(timing.result):,}" for timing in timings.values()),
    }


def onedal(data: Data, params: dict[str, Any], threads: int, exact: bool) -> Any:
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier if data.has_classes else RandomForestRegressor
    return forest(
        n_estimators=1,
        bootstrap=False,
        max_features=None,
        max_bins=len(data.y) if exact else 256,
        min_bin_size=1,
        n_jobs=threads,
        random_state=0,
        **params,
    )


def xgboost(params: dict[str, Any], threads: int, exact: bool) -> Any:
    from xgboost import XGBRegressor

    return XGBRegressor(
        n_estimators=1,
        tree_method="exact" if exact else "hist",
        learning_rate=1,
        reg_lambda=0,
        max_depth=params.get("max_depth") or 60,  # the exact method needs a limit
        min_child_weight=params.get("min_samples_leaf", 0),  # each row's hessian is its weight
        n_jobs=threads,
    )


def lightgbm(params: dict[str, Any], threads: int, leaves: int) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(
        n_estimators=1,
        learning_rate=1,
        max_depth=params.get("max_depth") or -1,
        num_leaves=leaves,
        min_child_samples=1,
        force_col_wise=True,  # or it spends time trying both layouts
        n_jobs=threads,
        verbose=-1,
    )


def exact_ensembles(data: Data, params: dict[str, Any], threads: int) -> dict[str, Any]:
    """The ensemble libraries that can grow the tree of these scikit-learn parameters."""
    models = {}
    if "criterion" in params:
        return models
    if _has_onedal() and not np.isnan(data.X).any():
        models["oneDAL"] = onedal(data, params, threads, exact=True)
    if _suits_boosters(data) and "max_leaf_nodes" not in params:
        models["XGBoost"] = xgboost(params, threads, exact=True)
    return models


def approximate_ensembles(
    data: Data, params: dict[str, Any], threads: int, leaves: int
) -> dict[str, Any]:
    """The libraries that can grow a tree like it from 256 bins."""
    models = {}
    if _has_onedal():
        models["oneDAL 256"] = onedal(data, params, threads, exact=False)
    if _suits_boosters(data) and leaves <= MAX_HISTOGRAM_LEAVES:
        models["XGBoost hist"] = xgboost(params, threads, exact=False)
        models["LightGBM"] = lightgbm(params, threads, leaves)
    return models


def _has_onedal() -> bool:
    return find_spec("sklearnex") is not None  # x86-64 only


def _suits_boosters(data: Data) -> bool:
    """They fit squared error, which ranks splits as Gini does only on two classes."""
    return not data.has_classes or len(np.unique(data.y)) == 2


def count_leaves(model: Any) -> int:
    if hasattr(model, "get_n_leaves"):
        return int(model.get_n_leaves())
    if hasattr(model, "get_booster"):
        return model.get_booster().get_dump()[0].count("leaf=")
    if hasattr(model, "booster_"):
        return int(re.search(r"num_leaves=(\d+)", model.booster_.model_to_string())[1])
    if not hasattr(model, "_onedal_estimator"):
        raise RuntimeError(
            "scikit-learn-intelex fell back to scikit-learn, so oneDAL was not timed"
        )
    return count_leaves(model.estimators_[0])


def rpart(data: Data, folds: int, min_split: int, min_leaf: int) -> tuple[Timing, str]:
    """Time rpart's cross-validation inside R. Return the 1-SE tree's leaves and rpart's version."""
    debian.require("r-cran-rpart")
    method = "class" if data.has_classes else "anova"
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "data.csv")
        np.savetxt(table, np.column_stack([data.y, data.X]), fmt="%.9g", delimiter=",")
        script = Path(__file__).with_name("rpart.R")
        arguments = [script, table, method, folds, min_split, min_leaf, MIN_CALLS, SLOW]
        wait_until_idle()
        output = subprocess.check_output(["Rscript", *map(str, arguments)], text=True)
    seconds, leaves, version = output.split()
    return Timing(float(seconds), int(leaves)), version
