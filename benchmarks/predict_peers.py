"""Runtimes that predict from a scikit-learn tree.

Their leaves hold the answers of the method being timed, so they compute nothing else.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

COMPILE_LIMIT = 30  # seconds


def node_answers(model: Any, method: str) -> np.ndarray:
    """A row for each node, with what `method` gives a row that ends there."""
    values = model.tree_.value[:, 0]
    if method == "apply":
        return np.arange(len(values))[:, None]
    if method == "predict" and is_classifier(model):
        return model.classes_[values.argmax(axis=1), None]
    return values


def float32_thresholds(model: Any) -> np.ndarray:
    """Rounding down keeps every float32 on the side that it was."""
    exact = model.tree_.threshold
    nearest = exact.astype(np.float32)
    return np.where(nearest > exact, np.nextafter(nearest, -np.inf), nearest)


def onnx_runtime(model: Any, method: str, X: np.ndarray, threads: int) -> Callable[[], np.ndarray]:
    """Convert a scikit-learn tree, and return the call that matches `model.method(X)`.

    The graph is written here because skl2onnx 1.20 does not import with scikit-learn 1.10.
    """
    import onnxruntime
    from onnx import TensorProto, helper

    nodes = model.tree_
    is_leaf = nodes.children_left < 0
    leaves = np.flatnonzero(is_leaf)
    answers = node_answers(model, method)[leaves]
    # Zero probabilities can be left out, which is faster, but each leaf needs an entry.
    leaf, target = np.nonzero((answers != 0) | (method != "predict_proba"))
    operator = helper.make_node(
        "TreeEnsembleRegressor",
        ["X"],
        ["Y"],
        domain="ai.onnx.ml",
        n_targets=answers.shape[1],
        nodes_treeids=[0] * nodes.node_count,
        nodes_nodeids=list(range(nodes.node_count)),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes.feature.clip(0).tolist(),
        nodes_values=float32_thresholds(model).tolist(),
        nodes_truenodeids=nodes.children_left.clip(0).tolist(),
        nodes_falsenodeids=nodes.children_right.clip(0).tolist(),
        target_treeids=[0] * len(leaf),
        target_nodeids=leaves[leaf].tolist(),
        target_ids=target.tolist(),
        target_weights=answers[leaf, target].astype(float).tolist(),
    )
    graph = helper.make_graph(
        [operator],
        "tree",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, X.shape[1]])],
        [helper.make_tensor_value_info("Y", TensorProto.FLOAT, [None, answers.shape[1]])],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
    program = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    runtime = onnxruntime.InferenceSession(program.SerializeToString(), options)
    return lambda: runtime.run(None, {"X": X})[0]


def tl2cgen(model: Any, method: str, X: np.ndarray, threads: int) -> Callable[[], Any] | None:
    """Like `onnx_runtime`, but None if gcc takes too long. X is converted before the call."""
    from tl2cgen import DMatrix, Predictor, generate_c_code

    # It prints its log, and stdout is for the tables.
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        generate_c_code(_treelite_model(model, method), folder, {})
        library = Path(folder, "tree.so")
        # These are the flags of tl2cgen's export_lib, which cannot be given a time limit.
        gcc = ["gcc", "-O3", "-fPIC", "-std=c99", "-shared", "main.c", "-o", library, "-lm"]
        compiled = subprocess.run(["timeout", str(COMPILE_LIMIT), *gcc], cwd=folder, check=False)
        if compiled.returncode == 124:
            return None
        compiled.check_returncode()
        predictor = Predictor(library, nthread=threads)
    rows = DMatrix(X)
    return lambda: predictor.predict(rows)


def _treelite_model(model: Any, method: str) -> Any:
    from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

    nodes, answers = model.tree_, node_answers(model, method).astype(float)
    width = answers.shape[1]
    task = "kRegressor" if width == 1 else "kMultiClf"
    builder = ModelBuilder(
        threshold_type="float32",
        leaf_output_type="float32",
        metadata=Metadata(model.n_features_in_, task, False, 1, [width], (1, width)),
        tree_annotation=TreeAnnotation(1, [0], [0 if width == 1 else -1]),
        postprocessor=PostProcessorFunc("identity" if width == 1 else "identity_multiclass"),
        base_scores=[0.0] * width,
    )
    builder.start_tree()
    columns = nodes.feature, float32_thresholds(model), nodes.children_left, nodes.children_right
    for node, (feature, threshold, left, right) in enumerate(zip(*columns, strict=True)):
        builder.start_node(node)
        if left < 0:
            builder.leaf(answers[node].item() if width == 1 else answers[node].tolist())
        else:
            builder.numerical_test(
                feature,
                threshold,
                default_left=False,
                opname="<=",
                left_child_key=left,
                right_child_key=right,
            )
        builder.end_node()
    builder.end_tree()
    return builder.commit()
