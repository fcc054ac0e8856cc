"""Turns a model that adds up votes into plain decisions, once for all targets.

A row's score for a class is the sum of the votes that it collects, and its probabilities are the
scores over their total. Scores within `TIE_TOLERANCE` of the greatest tie with it, and the lowest
of those classes is predicted. With costs, it is the lowest class whose expected cost is within that
tolerance of the least.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from treewright import _core
from treewright.export.conditions import Atom, LevelTest, Splits, ThresholdTest
from treewright.export.lowering import plain_labels
from treewright.model import Model
from treewright.schema import Feature, Schema
from treewright.tree_view import children

TIE_TOLERANCE = _core.TIE_TOLERANCE

Votes = dict[int, float]  # by class index, ascending, with the member's weight multiplied in


@dataclass(slots=True)
class Fork:
    """A split. If its test does not decide, each child gets its share of what reaches it."""

    test: ThresholdTest | LevelTest
    children: list[int]
    shares: list[float]


@dataclass(slots=True)
class Rule:
    """Votes for a row that satisfies every condition."""

    conditions: list[Atom]
    votes: Votes


@dataclass(frozen=True)
class VotingTree:
    """Splits and leaves in preorder. A leaf's votes count as much as reaches it, out of 1."""

    nodes: list[Fork | Votes]


@dataclass(frozen=True)
class VotingRules:
    """Every rule that holds votes or, if `ordered`, the first. `default` does if none holds."""

    rules: list[Rule]
    default: Votes
    ordered: bool


@dataclass(frozen=True)
class Ballot:
    """A committee's members, the features that they read, and how a class is chosen."""

    members: list[VotingTree | VotingRules]
    inputs: dict[int, Feature]
    labels: list[Any]
    costs: list[list[float]] | None  # [true class][predicted class]


def lower_votes(model: Model, committee: _core.Committee) -> Ballot:
    """Lower a model that has a committee."""
    members = [
        _lower_tree(model.schema, member, weight)
        if isinstance(member, _core.Tree)
        else _lower_rules(model.schema, member, weight)
        for member, weight in zip(committee.members, committee.weights, strict=True)
    ]
    return Ballot(
        members=members,
        inputs={i: model.schema.feature(i) for i in model.tested_features.tolist()},
        labels=plain_labels(model)[0],
        costs=None if model.costs is None else model.costs.tolist(),
    )


def with_ties_even(scores: Votes) -> Votes:
    """Raise the scores that tie with the greatest to it."""
    greatest = max(scores.values())
    least_tied = greatest * (1 - TIE_TOLERANCE)
    return {label: score if score < least_tied else greatest for label, score in scores.items()}


def chosen_class(scores: Votes, costs: list[list[float]] | None) -> int:
    """The index of the class that these scores predict."""
    evened = with_ties_even(scores).items()
    if costs is None:
        return min(evened, key=lambda item: (-item[1], item[0]))[0]
    expected = [sum(score * costs[truth][k] for truth, score in evened) for k in range(len(costs))]
    least = min(expected)
    return next(k for k, cost in enumerate(expected) if cost * (1 - TIE_TOLERANCE) <= least)


def _votes(table: _core.NodeTable, weight: float) -> list[Votes]:
    pairs = list(zip(table.value_columns.tolist(), (table.values * weight).tolist(), strict=True))
    first = table.first_value.tolist()
    return [dict(pairs[first[node] : first[node + 1]]) for node in range(table.n_nodes)]


def _lower_tree(schema: Schema, tree: _core.Tree, weight: float) -> VotingTree:
    splits, weights = Splits(schema, tree), tree.nodes["weight"].tolist()
    subtree_end = tree.subtree_end.tolist()
    nodes: list[Fork | Votes] = list(_votes(tree, weight))
    for node in range(tree.n_nodes):
        if below := children(subtree_end, node):
            total = sum(weights[child] for child in below)
            shares = [weights[child] / total for child in below]
            nodes[node] = Fork(splits.test(splits.test_ids(node)[0]), below, shares)
    return VotingTree(nodes)


def _lower_rules(schema: Schema, rule_set: _core.RuleSet, weight: float) -> VotingRules:
    splits = Splits(schema, rule_set)
    *rules, default = (
        Rule([splits.test(test).takes(0, False) for test in splits.test_ids(node)], votes)
        for node, votes in enumerate(_votes(rule_set, weight))
    )
    return VotingRules(rules, default.votes, rule_set.ordered)
