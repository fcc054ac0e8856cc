"""Exact decision trees, grown fast and compiled to C, Python and SQL."""

from treewright.display import (
    export_graphviz,
    export_html,
    export_rules,
    export_text,
    plot_pruning,
    plot_tree,
)
from treewright.estimators.base import BaseDecisionTree
from treewright.estimators.cart import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from treewright.estimators.cross_validated import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from treewright.estimators.quinlan import C45Classifier, C50Classifier
from treewright.estimators.quinlan_id3 import ID3Classifier
from treewright.export import export_c, export_python, export_sql
from treewright.model_file import load, save
from treewright.sklearn_trees.exporting import to_sklearn
from treewright.sklearn_trees.importing import from_sklearn
from treewright.verify.c import verify_c
from treewright.verify.python import verify_python
from treewright.verify.sql import verify_sql

__version__ = "0.1.0"

__all__ = [
    "BaseDecisionTree",
    "C45Classifier",
    "C50Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ID3Classifier",
    "export_c",
    "export_graphviz",
    "export_html",
    "export_python",
    "export_rules",
    "export_sql",
    "export_text",
    "from_sklearn",
    "load",
    "plot_pruning",
    "plot_tree",
    "save",
    "to_sklearn",
    "verify_c",
    "verify_python",
    "verify_sql",
]
