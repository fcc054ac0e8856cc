"""Plain decisions within a committee: the leaf that a row reaches whole, or its first rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from treewright import _core
from treewright.export.ballots import TIE_TOLERANCE, Fork, Rule, VotingTree
from treewright.export.conditions import Atom, Condition, LevelTest, negation
from treewright.export.lowering import Answer, Program, Step, lower, plain_labels
from treewright.model import Model

_LONG_RULE = 100  # conditions; a chain of ANDs is as deep as it is long

_Table = TypeVar("_Table", _core.Tree, _core.RuleSet)


def _settled(table: _Table, as_shares: bool) -> _Table:
    """A tree that does not blend, or rules, with ties evened out and perhaps votes as shares."""
    starts, counts = table.first_value[:-1].astype(np.intp), table.nodes["n_values"]
    shares = table.values
    if as_shares:
        shares = shares / np.add.reduceat(shares, starts).repeat(counts)
    greatest = np.maximum.reduceat(shares, starts).repeat(counts)
    shares = np.where(greatest * (1 - TIE_TOLERANCE) > shares, shares, greatest)
    arrays = (table.nodes, table.tests, table.levels, shares, table.value_columns)
    return type(table)(table.n_features, 1, table.n_classes, *arrays)


def whole_leaf(
    model: Model, tree: _core.Tree, voting: VotingTree, proba: bool, max_nesting: float
) -> Program:
    """The tree as a plain one. A row that needs blending gets the answer after the last."""
    is_alone = model.committee is not None and len(model.committee.members) == 1
    plain = lower(replace(model, predictor=_settled(tree, is_alone)), proba, max_nesting)
    return replace(plain, steps=list(_with_exits(plain, tree, voting)))


def _with_exits(plain: Program, tree: _core.Tree, voting: VotingTree) -> Iterator[Step]:
    parent, exits = tree.parent.tolist(), _exits(tree, voting)
    entered: set[int] = set()
    for step in plain.steps:
        # The forks that a step is the first to enter gave it its last conditions, one each.
        forks, node = [], step.node
        while node and (node := parent[node]) not in entered:
            entered.add(node)
            forks.append(node)
        for at, fork in enumerate(reversed(forks), len(step.conditions) - len(forks)):
            if fork in exits:
                conditions = (*step.conditions[:at], Condition([], exits[fork]))
                yield Step("answer", step.depth, conditions, len(plain.answers))
        yield step


def _exits(tree: _core.Tree, voting: VotingTree) -> dict[int, Atom]:
    """When each fork is undecided, unless a fork above it would be too."""
    ends, exits = tree.subtree_end.tolist(), {}
    checked_until: dict[object, int] = {}
    for at, node in enumerate(voting.nodes):
        if isinstance(node, Fork):
            test = node.test
            listed = test.listed if isinstance(test, LevelTest) else ()
            key = test.feature, listed if isinstance(listed, range) else tuple(listed)
            if at >= checked_until.get(key, 0):
                checked_until[key], exits[at] = ends[at], negation(test.decides())
    return exits


def first_rule(model: Model, rules: Sequence[Rule]) -> Program:
    """The number of the first rule that holds, or the one after the last. It has no answers."""
    steps = [Step("answer", 0, _all_of(rule.conditions), i) for i, rule in enumerate(rules)]
    steps.append(Step("close", 0, (), len(rules)))
    inputs = {i: model.schema.feature(i) for i in model.tested_features.tolist()}
    return Program(steps, [], inputs, plain_labels(model), 1, proba=False)


def _all_of(atoms: list[Atom]) -> tuple[Condition, ...]:
    if 0 < len(atoms) <= _LONG_RULE:
        return tuple(Condition([], atom) for atom in atoms)
    return (Condition([(negation(atom), False) for atom in atoms], True),)


def decision_list(
    model: Model, rule_set: _core.RuleSet, rules: Sequence[Rule], proba: bool
) -> Program:
    """A model that is one ordered rule set, which adds nothing up."""
    table = _settled(rule_set, as_shares=True)
    shares, columns = table.values.tolist(), table.value_columns.tolist()
    runs = map(slice, table.first_value[:-1].tolist(), table.first_value[1:].tolist())
    answers = [
        Answer(label, shares[run], columns[run], table.n_classes)
        for label, run in zip(table.best_classes(model.costs).tolist(), runs, strict=True)
    ]
    return replace(first_rule(model, rules), answers=answers, proba=proba)
