"""Runs each job in children under rising caps on memory, and prints how each one ended.

The parent does no large job and starts no thread, so a child finds no spare memory or stacks.
"""

import json
import os
import resource
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

import treewright as tw

X = np.random.default_rng(0).normal(size=(20_000, 6))
Y = np.digitize(X.sum(axis=1), [-1, 1])
JOBS = {
    "cart": tw.DecisionTreeClassifier(),
    "drawn features": tw.ExtraTreeRegressor(random_state=0),
    "cross-validation": tw.DecisionTreeRegressorCV(cv=2),
    "boosted rules": tw.C50Classifier(rules=True, trials=2),
}
OUT_OF_MEMORY = 255


def outcome(estimator, spare):
    """A digest of the predictions, OUT_OF_MEMORY, or minus the signal that ended the child."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, used + spare))
    try:
        os._exit(128 + zlib.crc32(estimator.fit(X, Y).predict(X + 0.5)) % 127)
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


def sweep(estimator, n_caps):
    estimator.set_params(n_jobs=1).fit(X[:50], Y[:50]).predict(X[:50])  # for its imports
    names = {outcome(estimator, 2**33): "right", OUT_OF_MEMORY: "MemoryError"}
    estimator.set_params(n_jobs=4)
    caps = np.linspace(0, 1, n_caps) ** 2 * 2**26
    ends = [outcome(estimator, int(spare)) for spare in caps]
    return Counter(names.get(end, f"exit status {end}") for end in ends)


if __name__ == "__main__":
    print(json.dumps({name: sweep(job, int(sys.argv[1])) for name, job in JOBS.items()}))
