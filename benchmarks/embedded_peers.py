"""Each exporter's C for one scikit-learn tree, behind the same `R predict_row(const T *x)`."""

import contextlib
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treewright


class Source(NamedTuple):
    """The text of a file that defines `predict_row`, where T and R are macros, and its flags."""

    text: str
    flags: tuple[str, ...] = ()
    result: str = "int"  # R: the exporter's own type, so that none pays to convert a value


def predict_row(body: str) -> str:
    return f"\nR predict_row(const T *x) {{\n{body}\n}}\n"


def result_of(tree: Any, value_type: str) -> str:
    return "int" if is_classifier(tree) else value_type


def best_of(tree: Any, fill_scores: str) -> str:
    """For the peers that take doubles, and give only a score for each class."""
    if not is_classifier(tree):
        return predict_row(f"double scores[1] = {{0}}; {fill_scores} return scores[0];")
    return predict_row(f"""
        double scores[{tree.n_classes_}] = {{0}};
        {fill_scores}
        int best = 0;
        for (int k = 1; k < {tree.n_classes_}; ++k) if (scores[k] > scores[best]) best = k;
        return best;""")


def ours(optimize: str) -> Callable[[Any, str], Source]:
    def export(tree: Any, input_type: str) -> Source:
        header = treewright.export_c(tree, input_type=input_type, optimize=optimize)
        return Source(
            header + predict_row("return model_predict(x);"), (), result_of(tree, "double")
        )

    return export


def emlearn_as(method: str) -> Callable[[Any, str], Source]:
    def export(tree: Any, input_type: str) -> Source:
        with np.errstate():  # importing it makes NumPy raise on underflow, for every later suite
            import emlearn

        dtype = {"int16": "int16_t"}.get(input_type, input_type)
        text = emlearn.convert(tree, method=method, dtype=dtype).save(name="model")
        call = predict_row(f"return model_predict(x, {tree.n_features_in_});")
        return Source(text + call, (f"-I{emlearn.includedir}",), result_of(tree, "float"))

    return export


def micromlgen(tree: Any, input_type: str) -> Source:
    from micromlgen import port

    # It uses nothing from this header, which avr-gcc lacks.
    text = port(tree).replace("#include <cstdarg>", "")
    kind = "DecisionTree" if is_classifier(tree) else "DecisionTreeRegressor"
    call = predict_row(f"return Eloquent::ML::Port::{kind}().predict((float *)x);")
    return Source(
        f'{text}\nextern "C" {call}', ("-xc++", "-fno-exceptions"), result_of(tree, "float")
    )


def m2cgen(tree: Any, input_type: str) -> Source:
    from m2cgen import export_to_c

    n = tree.n_features_in_
    call = f"double row[{n}]; for (int i = 0; i < {n}; ++i) row[i] = x[i];"
    call += "score(row, scores);" if is_classifier(tree) else "scores[0] = score(row);"
    return Source(export_to_c(tree) + best_of(tree, call), (), result_of(tree, "double"))


def tl2cgen(tree: Any, input_type: str) -> Source:
    import treelite
    from tl2cgen import generate_c_code

    # Treelite reads only ensembles.
    n, y = tree.n_features_in_, tree.classes_.repeat(2) if is_classifier(tree) else [0, 1]
    forest = (RandomForestClassifier if is_classifier(tree) else RandomForestRegressor)(1)
    forest.fit(np.zeros((len(y), n)), y)
    forest.estimators_ = [tree]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        generate_c_code(treelite.sklearn.import_model(forest), folder, {})
        header, main = (Path(folder, name).read_text() for name in ("header.h", "main.c"))
    call = f"""union Entry row[{n}];
        for (int i = 0; i < {n}; ++i) row[i].fvalue = x[i];
        predict(row, 1, scores);"""
    text = main.replace('#include "header.h"', header) + best_of(tree, call)
    return Source(text, (), result_of(tree, "double"))


PEERS = {
    "float": {
        "emlearn": emlearn_as("inline"),
        "micromlgen": micromlgen,
        "m2cgen": m2cgen,
        "tl2cgen": tl2cgen,
    },
    # Only emlearn takes integers, and it makes a table only for them.
    "int16": {"emlearn": emlearn_as("inline"), "emlearn table": emlearn_as("loadable")},
}
