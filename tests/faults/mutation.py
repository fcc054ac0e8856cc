"""Damages saved models at random, and puts whatever still loads to work.

`python tests/faults/mutation.py SECONDS [FIRST_SEED]` fuzzes for that much processor time.
"""

import contextlib
import copy
import json
import math
import pickle
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "model_file"))

from saved_kinds import KINDS, SAVED

import treewright as tw

FILES = sorted(SAVED.glob("*/*.json"))
INTEGERS = [0, 1, 2, 3, 7, 255, 2**16, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1, -1]
FLOATS = [0.0, -0.0, 0.5, -1.0, 5e-324, 1e-300, 1e300, -1.7e308, 1.7e308]
FLOATS += ["NaN", "Infinity", "-Infinity"]
JUNK = [None, True, "", "x", [], {}, [[]], 0, 1.5]


def slots(value):
    """Each (holder, key), where a list of plain values counts once."""
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        item = value[key]
        if isinstance(item, dict) or (
            isinstance(item, list) and item and isinstance(item[0], dict | list)
        ):
            yield from slots(item)


def nearby(rng, value, others):
    """Mostly something of the same type, which gets past the first checks."""
    if rng.random() < 0.04:
        return copy.deepcopy(rng.choice(JUNK))
    if type(value) is int:
        return rng.choice([value + 1, max(value - 1, 0), rng.choice(INTEGERS)])
    if type(value) is float:
        return rng.choice([-value, math.nextafter(value, 0), value / 3, *rng.sample(FLOATS, 4)])
    return copy.deepcopy(rng.choice(others))


def mutate(rng, document, donor):
    holder, key = rng.choice(list(slots(document)))
    value, roll = holder[key], rng.random()
    if isinstance(value, list) and value and roll < 0.9:
        one, other = rng.randrange(len(value)), rng.randrange(len(value))
        if roll < 0.5:
            value[rng.choice([0, one, one])] = nearby(rng, value[one], value)
        elif roll < 0.65:
            value[:] = [nearby(rng, value[one], value)] * len(value)
        elif roll < 0.8:
            value[one], value[other] = value[other], value[one]
        else:
            value[one:other] = copy.deepcopy(value[other:one])
    elif isinstance(value, dict) and value and roll < 0.6:  # two rows of a table change places
        one, other = rng.random(), rng.random()
        for column in value.values():
            if isinstance(column, list) and column:
                i, j = int(one * len(column)), int(other * len(column))
                column[i], column[j] = column[j], column[i]
    else:
        namesakes = [each[name] for each, name in slots(donor) if name == key]
        holder[key] = nearby(rng, value, namesakes or JUNK)


def uses(X, y):
    holed = X.mask(np.indices(X.shape).sum(axis=0) % 3 == 0) if hasattr(X, "mask") else X * np.nan
    return [
        lambda model: model.predict(X),
        lambda model: model.predict_proba(holed),
        lambda model: model.decision_path(holed),
        lambda model: str(model.explain(X[:3])),
        lambda model: model.feature_importances_,
        lambda model: model.prune(X, y).predict(X),
        lambda model: model.pruning_table(),
        lambda model: model.tree_.value,
        lambda model: pickle.loads(pickle.dumps(model)),
        tw.export_text,
        tw.export_rules,
        tw.export_graphviz,
        tw.export_html,
        tw.export_python,
        lambda model: tw.export_c(model, proba=hasattr(model, "classes_")),
        lambda model: tw.export_c(model, optimize="speed"),
        lambda model: tw.export_sql(model, table="t"),
        lambda model: (model.predict(X), tw.to_sklearn(model).predict(X)),
    ]


USES = {kind: uses(X, y) for kind, (_, X, y) in KINDS.items()}


def try_seed(seed, path):
    """Whether the damaged file loads. It, and each use of it, may raise only ValueError."""
    rng = random.Random(seed)
    source = rng.choice(FILES)
    document, donor = (json.loads(file.read_text()) for file in (source, rng.choice(FILES)))
    del document["checksum"]
    document["estimator"]["parameters"] = {}
    for _ in range(rng.choice([1, 1, 2, 4])):
        mutate(rng, document, donor)
    path.write_text(json.dumps(document))
    with warnings.catch_warnings(action="ignore"):
        try:
            model = tw.load(path)
        except ValueError:
            return False
        if model.n_features_in_ > 1000:  # which is legal, and takes memory in proportion
            return True
        for use in rng.sample(USES[source.stem], 8):
            try:
                with contextlib.suppress(ValueError):
                    use(model)
            except AttributeError as error:
                if error.obj is not model:  # otherwise, this kind of estimator lacks the method
                    raise
    return True


def fuzz(seconds, seed, path):
    ends = Counter()
    while time.process_time() < seconds:
        print(seed, end="\r", file=sys.stderr)  # names the seed that crashes
        try:
            end = "loaded" if try_seed(seed, path) else "refused"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            end = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            if end not in ends:
                print(f"seed {seed}: {end}: {error}", flush=True)
        ends[end] += 1
        seed += 1
    print(ends)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fuzz(float(sys.argv[1]), int([*sys.argv, 0][2]), Path(folder) / "model.json")
