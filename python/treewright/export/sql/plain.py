"""Lays out a model that gives each row one of its answers: a plain tree, or ordered rules."""

from __future__ import annotations

from functools import cached_property
from typing import Any, cast

from treewright import _core
from treewright.export.ballots import VotingRules, answer_of, lower_votes
from treewright.export.conditions import Atom
from treewright.export.lowering import Program, lower
from treewright.export.sql import routes
from treewright.export.sql.scorer import Constants, Frame, Scorer
from treewright.schema import Feature


class TreeScorer(Scorer):
    """One CASE, which gives the one output, or else a row in the list of answers."""

    @cached_property
    def program(self) -> Program:
        return lower(self.model, self.proba, self.dialect.max_nesting, self.by_leaf)

    @cached_property
    def _rows(self) -> list[tuple[str, ...]]:
        return self.rows(self.program)

    def _lower(self) -> tuple[dict[int, Feature], list[Atom]]:
        conditions = [each for step in self.program.steps for each in step.conditions]
        verdicts = [verdict for each in conditions for _, verdict in each.attempts]
        return self.program.inputs, [*(each.last for each in conditions), *verdicts]

    def _expression(self, frame: Frame, plain: bool) -> dict[str, Any]:
        tree = frame.syntax.case(self.program.steps, [row[0] for row in self._rows])
        return {"tree": tree, "value": None, "uncompiled": None if plain else self.uncompiled}

    def _query(self, frame: Frame, kept: list[str], outputs: list[str]) -> dict[str, Any]:
        key, leaves = frame.columns.claim("answer"), None
        answers = [row[0] for row in self._rows]
        if len(outputs) > 1:
            answers = list(map(str, range(len(answers))))
            rows = [[i, *row] for i, row in zip(answers, self._rows, strict=True)]
            leaves = Constants([key, *outputs], rows)
        tree = frame.syntax.case(self.program.steps, answers)
        return {"form": "tree_query", "tree": tree, "key": key, "leaves": leaves}


class ListScorer(TreeScorer):
    """A model that is one ordered rule set."""

    @cached_property
    def program(self) -> Program:
        ballot = lower_votes(self.model, cast("_core.Committee", self.model.committee))
        member = cast("VotingRules", ballot.members[0])
        answers = [answer_of(votes, ballot) for votes in member.all_votes()]
        steps = routes.first_rule(member.rules)
        return Program(steps, answers, ballot.inputs, [ballot.labels], 1, self.proba)
