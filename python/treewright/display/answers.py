"""What nodes predict and what training rows they held, for every view of a tree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treewright.display.describe import Style
from treewright.display.options import checked_list
from treewright.display.outline import Nodes
from treewright.display.thresholds import Texts, decimals_for, number_form, trimmed
from treewright.model import Model
from treewright.sample import Floats

_CELLS_AT_ONCE = 2**18


def listed(texts: list[str]) -> str:
    """Several texts as one."""
    return f"[{', '.join(texts)}]"


def per_output(texts: list[str]) -> str:
    """The text of the only output, or a list of them all."""
    return texts[0] if len(texts) == 1 else listed(texts)


def counted(count: int, thing: str) -> str:
    """As in "1 row" and "2 rows"."""
    return f"{count} {thing}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """A share with one decimal, which reads as none or all only if it is."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{share:.1%}".replace(".0%", "%")


class Answers:
    """Words the predictions of a model that has one tree or rule set.

    `class_names` replaces the labels of a classifier with one output. True means y[0], y[1], ...

    Attributes
    ----------
    labels : list of list of str
        The classes of each output; empty for a regressor.
    columns : list of slice
        Where each output is in a row of `Model.node_values`.
    """

    def __init__(self, model: Model, class_names: Any, style: Style) -> None:
        self.model = model
        self.style = style
        (self._table,) = model.members
        labels = [list(each) for each in model.classes]
        if isinstance(class_names, bool | np.bool_):
            labels = (
                [[f"y[{i}]" for i in range(len(each))] for each in labels]
                if class_names
                else labels
            )
        elif class_names is not None and len(labels) > 1:
            raise ValueError("class_names cannot name the classes of several outputs; omit it.")
        elif class_names is not None and labels:
            labels = [checked_list(class_names, len(labels[0]), "class_names", "classes")]
        self.labels = [[style.text(label) for label in each] for each in labels]
        widths = list(map(len, labels)) or [1] * model.n_outputs
        self.columns = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]

    @cached_property
    def weights(self) -> Floats:
        """The training weight of each node, without what costs multiplied it by in growth."""
        tree, factors = self.model.tree, self.model.class_factors
        weights: Floats = tree.nodes["weight"]
        if factors is None:
            return weights
        return weights / self._by_node(tree.values * factors[tree.value_columns])

    @cached_property
    def sizes_are_weights(self) -> bool:
        """Whether to give a node's size as its weight, since it may hold only parts of rows."""
        tree = self.model.tree
        return tree.blends and not np.allclose(self.weights, tree.nodes["n_rows"], 1e-9, 0)

    @cached_property
    def weight_decimals(self) -> int:
        """The decimals that keep the root's weight from printing as zero."""
        return decimals_for(float(self.weights[0]), self.style.decimals)

    def weight_text(self, weight: float) -> str:
        """A weight, without trailing zeros."""
        form = number_form(weight, decimals_for(weight, self.style.decimals))
        return trimmed(format(weight, form)).removesuffix(".0")

    def _by_node(self, entries: Floats) -> Floats:
        """The sum of each node's run of values."""
        return np.bincount(self.owners, entries, self._table.n_nodes).astype(np.float64)

    @cached_property
    def owners(self) -> Nodes:
        """The node or rule that each stored value belongs to."""
        return np.repeat(np.arange(self._table.n_nodes), self._table.nodes["n_values"])

    def shares_of(self, classes: NDArray[Any]) -> Floats:
        """Each node's value for a class of its own, for each output."""
        table, chosen = self._table, classes[self.owners]
        shares = [
            self._by_node(table.values * (table.value_columns == columns.start + chosen[:, output]))
            for output, columns in enumerate(self.columns)
        ]
        return np.column_stack(shares)

    @cached_property
    def confidences(self) -> Floats:
        """The share of its predicted class at each node of a classifier, for each output."""
        return self.shares_of(self.model.node_classes)

    @cached_property
    def value_range(self) -> tuple[Floats, Floats]:
        """The least and greatest value of each output among the nodes of a regressor."""
        values = self.model.node_values(np.arange(self.model.tree.n_nodes))
        return values.min(axis=0), values.max(axis=0)

    @cached_property
    def value_decimals(self) -> list[int]:
        """For each output of a regressor, the decimals that tell its nodes apart."""
        ends = zip(*(end.tolist() for end in self.value_range), strict=True)
        return [decimals_for(high - low or abs(high), self.style.decimals) for low, high in ends]

    @cached_property
    def impurity_decimals(self) -> int:
        """The decimals that keep the root's impurity from printing as zero."""
        root = 0 if self.labels else float(self.model.tree.nodes["impurity"][0])
        return decimals_for(root, self.style.decimals)

    @cached_property
    def value_forms(self) -> list[str]:
        """The format of each output of a regressor."""
        return list(map(number_form, np.abs(self.value_range).max(axis=0), self.value_decimals))

    @cached_property
    def impurity_form(self) -> str:
        """The format of an impurity."""
        return number_form(self.model.tree.nodes["impurity"].max(), self.impurity_decimals)

    def outputs(self, nodes: Nodes) -> list[Texts]:
        """For each output, the label or number that each node predicts."""
        if self.labels:
            chosen = self.model.node_classes[nodes].T
            return [
                np.array(each, object)[at] for each, at in zip(self.labels, chosen, strict=True)
            ]
        values = self.model.node_values(nodes).T.tolist()
        return [
            np.array(list(map(format, column, repeat(form))), object)
            for column, form in zip(values, self.value_forms, strict=True)
        ]

    def predictions(self, nodes: Nodes, always_list: bool = False) -> Texts:
        """What each node predicts, as a list if there are several outputs."""
        texts, *others = self.outputs(nodes)
        for other in others:
            texts = texts + ", " + other
        return "[" + texts + "]" if others or always_list else texts

    def class_values(self, nodes: Nodes, as_shares: bool = False) -> Iterator[Floats]:
        """The weight or share of every class, for a block of the nodes at a time."""
        step = max(1, _CELLS_AT_ONCE // self.columns[-1].stop)
        for first in range(0, len(nodes), step):
            block = nodes[first : first + step]
            shares = self.model.node_values(block)
            yield shares if as_shares else shares * self.weights[block, None]
