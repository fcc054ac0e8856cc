"""R's C50, Weka's J48 and c50py. Each runs in a process of its own, and reads the same CSV."""

import os
import re
import select
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import debian
from .harness import MIN_CALLS, SLOW, Timing, wait_until_idle

FOLDS = 5


class Variant(NamedTuple):
    rules: bool = False
    trials: int = 1


VARIANTS = {"tree": Variant(), "rules": Variant(rules=True), "10 trials": Variant(trials=10)}


class Quality(NamedTuple):
    error: float
    size: float


def write_csv(X: Any, y: np.ndarray, path: Path) -> Path:
    """The class comes first. Names and levels are plain words, which every peer can read."""
    frame = pd.DataFrame(X).set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
    frame.insert(0, "y", pd.Categorical(y))
    for name in frame.select_dtypes(exclude="number"):
        levels = frame[name].astype("category").cat
        frame[name] = levels.rename_categories([f"l{k:03}" for k in range(len(levels.categories))])
    frame.to_csv(path, index=False, na_rep="?")
    return path


@cache
def rscript() -> Path:
    """An R that has C50, which Debian lacks: C50_RSCRIPT, or else one from conda-forge."""
    if "C50_RSCRIPT" in os.environ:
        return Path(os.environ["C50_RSCRIPT"])
    prefix = Path(sys.prefix, "c50")
    if not (prefix / "lib/R/library/C50").exists():
        if shutil.which("micromamba") is None:
            raise SystemExit("Install micromamba, or set C50_RSCRIPT to an Rscript that has C50.")
        install = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "r-c50"]
        subprocess.run(install, check=True, stdout=sys.stderr)
    return prefix / "bin/Rscript"


def c50_command(job: str, table: Path, variant: Variant) -> list[Any]:
    script = Path(__file__).with_name("c50.R")
    return [rscript(), script, job, table, str(variant.rules).upper(), str(variant.trials)]


def c50_quality(table: Path, variant: Variant) -> Quality:
    return Quality(
        *map(float, subprocess.check_output(c50_command("folds", table, variant)).split())
    )


def cross_validate(model: Any, X: pd.DataFrame, y: np.ndarray) -> Quality:
    """Our side of `c50_quality`."""
    fold = np.arange(len(y)) % FOLDS
    errors = size = 0
    for held in range(FOLDS):
        model.fit(X[fold != held], y[fold != held])
        errors += np.count_nonzero(model.predict(X[fold == held]) != y[fold == held])
        size += model.get_n_leaves()
    return Quality(errors / len(y), size / FOLDS)


def best_time(command: list[Any], limit: float) -> Timing:
    """Run a program that prints the time of one fit after another.

    The result is whether a fit ended. If none did within `limit` seconds, that is the time.
    """
    times: list[float] = []
    wait_until_idle()
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as peer:
        assert peer.stdout is not None
        try:
            peer.stdout.readline()  # the data is loaded
            while len(times) < MIN_CALLS and sum(times) < SLOW:
                if not select.select([peer.stdout], [], [], limit)[0]:
                    break
                times.append(float(peer.stdout.readline()))
        finally:
            peer.kill()
    return Timing(min(times, default=limit), bool(times))


def time_c50(table: Path, variant: Variant, limit: float) -> Timing:
    return best_time(c50_command("time", table, variant), limit)


def time_c50py(table: Path, variant: Variant, limit: float) -> Timing:
    arguments = [table, str(int(variant.rules)), str(variant.trials)]
    return best_time([sys.executable, "-um", __name__, *arguments], limit)


def time_j48(table: Path) -> Timing:
    """The time that Weka reports for building the tree, in one run."""
    weka = ["java", "-cp", debian.require("weka"), "weka.classifiers.trees.J48"]
    wait_until_idle()
    output = subprocess.check_output([*weka, "-t", table, "-c", "1", "-no-cv"], text=True)
    return Timing(float(re.findall(r"to build model: ([\d.]+)", output)[0]), True)


def repeat_c50py(table: str, rules: int, trials: int) -> None:
    import c50py

    X = pd.read_csv(table)
    y = X.pop("y")
    model = c50py.C5RulesClassifier() if rules else c50py.C5Classifier(trials=trials)
    print("loaded")
    while True:
        start = time.perf_counter()
        model.fit(X, y)
        print(time.perf_counter() - start)


if __name__ == "__main__":
    repeat_c50py(sys.argv[1], *map(int, sys.argv[2:]))
