"""Spells the sums of votes, in brackets that keep a long one shallow."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from treewright.export.conditions import Atom, Condition, Missing
from treewright.export.lowering import Program, Step
from treewright.export.sql.blending import Leaves, Term
from treewright.export.sql.case import MAX_CAPTURED, WORDS_OF_A_CALL, CaseSyntax
from treewright.export.sql.dialect import Dialect
from treewright.templating import render

_WIDEST = 16  # operands in one bracket; a database nests them as deep as they are many
_MOST_ARGUMENTS = 100  # SQLite and Trino allow 127


class Piece(NamedTuple):
    """Text, and what it asks of a database that compiles it: its size, and its features."""

    text: str
    words: int = 1
    features: frozenset[int] = frozenset()


class Sums:
    """Builds pieces. A `margin` starts each line of a piece but its first."""

    def __init__(self, syntax: CaseSyntax, dialect: Dialect, unused: Sequence[str]) -> None:
        self._syntax, self._dialect, self._unused = syntax, dialect, unused
        self._measured = dialect.max_words < math.inf

    def _piece(self, text: str, parts: Sequence[Piece]) -> Piece:
        """Text made of these parts, in a lambda of its own if it is too much for one method."""
        if not self._measured:
            return Piece(text)
        words = sum(part.words + 1 for part in parts)
        features = frozenset[int]().union(*(part.features for part in parts))
        if words > self._dialect.max_words and 0 < len(features) <= MAX_CAPTURED:
            text, words = f"transform(ARRAY[0], {self._unused[0]} -> {text})[1]", WORDS_OF_A_CALL
        return Piece(text, words, features)

    def test(self, atom: Atom) -> Piece:
        """A condition that has no OR, since the atoms of votes never hold for a missing value."""
        text = self._syntax.test(atom)
        if not self._measured or isinstance(atom, bool):
            return Piece(text)
        return Piece(text, len(text.split()), frozenset([atom.feature]))

    def join(self, separator: str, pieces: Sequence[Piece]) -> Piece:
        """One or more operands of an associative operator."""
        while len(groups := self._grouped(pieces)) > 1:
            pieces = [self._piece(f"({separator.join(p.text for p in g)})", g) for g in groups]
        return self._piece(separator.join(piece.text for piece in pieces), pieces)

    def _grouped(self, pieces: Sequence[Piece]) -> list[list[Piece]]:
        groups: list[list[Piece]] = [[]]
        words = 0
        for piece in pieces:
            if len(groups[-1]) == _WIDEST or (words > self._dialect.max_words and groups[-1][1:]):
                groups.append([])
                words = 0
            groups[-1].append(piece)
            words += piece.words
        return groups

    def total(self, pieces: Sequence[Piece], margin: str) -> Piece:
        """A sum with an operand on each line, or 0."""
        return self.join(f"\n{margin}+ ", pieces or [Piece(self._dialect.double(0.0))])

    def either(self, test: Piece, then: Piece | str, otherwise: Piece | str) -> Piece:
        """`then` if the test holds, and else `otherwise`."""
        parts = [Piece(part) if isinstance(part, str) else part for part in (test, then, otherwise)]
        return self._piece(
            "CASE WHEN {} THEN {} ELSE {} END".format(*(p.text for p in parts)), parts
        )

    def vote(self, tests: Sequence[Piece], vote: float) -> Piece:
        """The vote if all the tests hold, and else 0."""
        test = self.join(" AND ", tests or [self.test(True)])
        return self.either(test, self._dialect.double(vote), "0")

    def blend(self, terms: Sequence[Term], margin: str) -> list[Piece]:
        """Spell terms. It recurses only as deep as they nest."""
        return [self._term(term, margin) for term in terms]

    def _term(self, term: Term, margin: str) -> Piece:
        if term.leaves:
            value = self._leaves(term.leaves, margin)
        else:
            inner = f"{margin}  "
            below = self.total(self.blend(term.below, inner), inner)
            value = below._replace(text=f"(\n{inner}{below.text}\n{margin})")
        value = self.join(" * ", [value, *(self._factor(*each) for each in term.factors())])
        if guards := term.guards():
            return self.either(self.join(" OR ", list(map(self.test, guards))), "0", value)
        return value

    def _factor(self, taken: Atom, share: float) -> Piece:
        part = self._dialect.double(share)
        if isinstance(taken, Missing) and taken.negated:
            return self.either(self.test(Missing(taken.feature, negated=False)), part, "1")
        return self.either(self.test(taken), "1", part)

    def _leaves(self, leaves: Leaves, margin: str) -> Piece:
        double = self._dialect.double
        tests = [self.test(atom) for atom, _ in leaves.arms]
        votes = [*(double(vote) for _, vote in leaves.arms), double(leaves.blend)]
        if not tests:
            return Piece(votes[0])
        if len(tests) <= _WIDEST:
            arms = (f"WHEN {t.text} THEN {vote} " for t, vote in zip(tests, votes, strict=False))
            return self._piece(f"CASE {''.join(arms)}ELSE {votes[-1]} END", tests)
        steps = [Step("answer", 0, (Condition([], a),), i) for i, (a, _) in enumerate(leaves.arms)]
        steps.append(Step("close", 0, (), len(tests)))
        text = self.case(Program(steps, [], {}, [], 1, False), votes, margin)
        return Piece(text, int(min(len(text.split()), self._dialect.max_words)), tests[0].features)

    def case(
        self, program: Program, answers: Sequence[str], margin: str, uncompiled: str | None = None
    ) -> str:
        """Plain decisions as one value."""
        tree = self._syntax.case(program, answers)
        context = {"margin": margin, "uncompiled": uncompiled, "unused": self._unused}
        return render("sql/value.sql.j2", tree=tree, **context).rstrip()

    def plus(self, values: Iterable[str]) -> str:
        """A sum on one line, or 0."""
        pieces = list(map(Piece, values)) or [Piece(self._dialect.double(0.0))]
        return self.join(" + ", pieces).text

    def greatest(self, values: Sequence[str]) -> str:
        """The greatest of one or more values."""
        call = self._dialect.greatest.format
        while len(values) > 1:
            starts = range(0, len(values), _MOST_ARGUMENTS)
            groups = (values[first : first + _MOST_ARGUMENTS] for first in starts)
            values = [call(", ".join(group)) if group[1:] else group[0] for group in groups]
        return values[0]
