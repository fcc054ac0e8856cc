"""The C export on microcontrollers, beside emlearn, micromlgen, m2cgen and tl2cgen."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadr
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treewright

from . import data, debian, peers
from .embedded_boards import COMPILE_LIMIT, Unbuildable, cycles, footprint
from .embedded_peers import PEERS, ours, predict_row
from .harness import OURS, Ratio, Settings, Table, measure

TIMED_ROWS = 60
BIG_LEAVES = 50_000
BLENDED_ROWS = 302_000  # from which C4.5 grows about as many leaves


def breast_cancer() -> data.Data:
    """569 x 30, 2 classes. W. Wolberg, W. N. Street and O. Mangasarian, from the UCI repository."""
    return data.dense(*datasets.load_breast_cancer(return_X_y=True))


def satellite() -> data.Data:
    """6,435 x 36, 6 classes. Ashwin Srinivasan, from the UCI repository through R's mlbench."""
    frame = pyreadr.read_r(debian.require("r-cran-mlbench") / "data/Satellite.rda")["Satellite"]
    return data.dense(frame.drop(columns="classes"), pd.factorize(frame["classes"], sort=True)[0])


# No threshold of `synthetic` repeats, which is the worst case for a table.
DATA = {
    "breast cancer": breast_cancer,
    "satellite": satellite,
    "letter": data.letter,
    "synthetic": partial(data.synthetic, 60_000),
}
# Prices are whole numbers. Neither the targets nor the thresholds of `friedman` repeat.
REGRESSIONS = {"diamonds": data.diamonds, "friedman": partial(data.friedman, 60_000)}
FLASH_CASES = (
    *[("breast cancer", 16, "float"), ("satellite", 150, "float"), ("letter", 2000, "float")],
    *[("synthetic", leaves, "float") for leaves in (16, 150, 2000)],
    *[("satellite", 150, "int16"), ("letter", 2000, "int16")],
    *[(name, leaves, "float") for name in REGRESSIONS for leaves in (16, 150, 2000)],
)
CYCLE_CASES = (
    *[("breast cancer", 16, "float"), ("satellite", 150, "float"), ("synthetic", 150, "float")],
    *[("satellite", 16, "int16"), ("satellite", 150, "int16"), ("letter", 150, "int16")],
)


@cache
def grow(name: str, leaves: int) -> tuple[Any, np.ndarray]:
    """scikit-learn's tree, which every exporter reads, on 80% of the rows; and some of the rest."""
    X, y, _ = (DATA | REGRESSIONS)[name]()
    X, held_out, y, _ = train_test_split(X, y, test_size=0.2, random_state=0)
    kind = DecisionTreeRegressor if name in REGRESSIONS else DecisionTreeClassifier
    tree = kind(max_leaf_nodes=leaves, random_state=0).fit(X, y)
    return tree, held_out[:TIMED_ROWS]


def beside_peers(
    settings: Settings, tree: Any, input_type: str, cost: Callable[[Any], float], our_cost: float
) -> dict[str, Any]:
    """A row's cells for us and each peer, and the best peer's cost over ours."""
    cells: dict[str, Any] = {}
    for name, export in ({} if settings.ours_only else PEERS[input_type]).items():
        try:
            cells[name] = cost(export(tree, input_type))
        except Unbuildable as reason:
            cells[name] = str(reason)
        print(f"{tree.tree_.node_count} nodes, {name}: {cells[name]}", file=sys.stderr)
    costs = [value for value in cells.values() if not isinstance(value, str)]
    return {
        "nodes": int(tree.tree_.node_count),
        OURS: our_cost,
        "vs best peer": Ratio(min(costs) / our_cost) if costs else None,
        **cells,
    }


def flash(settings: Settings) -> Table:
    names = () if settings.ours_only else PEERS["float"]
    versions = "".join(f" {name} {metadata.version(name)}." for name in names)
    table = Table(
        "Flash on Cortex-M0+",
        "Bytes of a linked `-Os` program minus an empty one, soft-float included, with"
        f' `optimize="size"`. All export the same scikit-learn tree, and get {COMPILE_LIMIT} s to'
        " compile. On diamonds and friedman, which are regressions, emlearn and micromlgen round"
        f" each leaf to a float, and treewright returns the tree's double.{versions}",
    )
    for name, leaves, input_type in FLASH_CASES:
        if not settings.wants(case := f"flash, {name}, {leaves} leaves, {input_type}"):
            continue
        tree, _ = grow(name, leaves)

        def cost(source: Any, input_type: str = input_type) -> int:
            return footprint(source, input_type).flash

        our = footprint(ours("size")(tree, input_type), input_type)
        cells = beside_peers(settings, tree, input_type, cost, our.flash)
        table.rows.append({"case": case, **cells, "our static RAM": our.ram})
    return table


def speed(settings: Settings) -> Table:
    table = Table(
        "Cycles on ATmega328P",
        f'The mean of {TIMED_ROWS} held-out rows in simavr, with `optimize="speed"` and each'
        " library's better of `-Os` and `-O2`. treewright also routes NaN, and its answers are"
        " checked against the tree's.",
    )
    for name, leaves, input_type in CYCLE_CASES:
        if not settings.wants(case := f"cycles, {name}, {leaves} leaves, {input_type}"):
            continue
        tree, X = grow(name, leaves)

        def cost(source: Any, input_type: str = input_type, X: np.ndarray = X) -> float:
            return cycles(source, input_type, X)[0]

        our = {}
        for optimize in ("speed", "size"):
            our[optimize], classes = cycles(ours(optimize)(tree, input_type), input_type, X)
            if not np.array_equal(classes, tree.predict(X)):
                raise RuntimeError(f"{case}: the export for {optimize} differs from the tree")
        cells = beside_peers(settings, tree, input_type, cost, our["speed"])
        table.rows.append({"case": case, **cells, "our table": our["size"]})
    return table


def compile_with_gcc(header: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(header + predict_row("return model_predict(x);"))
        subprocess.run(
            ["gcc", "-O2", "-DT=float", "-DR=double", "-c", "model.c"], cwd=folder, check=True
        )


def big_trees(settings: Settings) -> Table:
    table = Table("A big tree as C", "Seconds to export, and to compile with the host's `gcc -O2`.")

    @cache
    def fit(task: str) -> Any:
        train = data.friedman(BLENDED_ROWS) if task == "C4.5 tree" else data.friedman()
        train = train if task == "regressor" else data.in_classes(train, 10)
        if task == "C4.5 tree":
            return peers.fit(treewright.C45Classifier(n_jobs=settings.threads), train)
        return peers.fit(peers.ours(settings, train, max_leaf_nodes=BIG_LEAVES), train)

    for task, optimize in product(("classifier", "regressor", "C4.5 tree"), ("size", "speed")):
        if settings.wants(case := f"big {task}, {optimize}"):
            export = measure(case, partial(treewright.export_c, fit(task), optimize=optimize))
            build = measure(f"{case}: gcc", partial(compile_with_gcc, export.result), min_calls=1)
            nodes = int(fit(task).tree_.node_count)
            table.rows.append(
                {"case": case, "nodes": nodes, "export": export.seconds, "compile": build.seconds}
            )
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield flash(settings)
    yield speed(settings)
    yield big_trees(settings)
