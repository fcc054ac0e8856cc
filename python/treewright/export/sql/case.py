"""The tree as the lines of a CASE expression."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

from treewright.export.conditions import Atom, Compare, Condition, Member, Missing
from treewright.export.lowering import Program, Step
from treewright.export.sql.dialect import Dialect
from treewright.export.sql.inputs import Input
from treewright.export.syntax import Line, Syntax, relation
from treewright.schema import Feature

_MANY_TESTS = 1500
_FEW_LEVELS = 16
MAX_CAPTURED = 200  # columns in one lambda; a JVM method has at most 255 parameters
WORDS_OF_A_CALL = 40  # what a block that is compiled apart still adds to the piece around it
_OPPOSITE = {"<=": ">", ">": "<=", "<": ">=", ">=": "<"}


@dataclass(frozen=True)
class Case:
    """A CASE expression. A block that is too big is the coalesce of several.

    Attributes
    ----------
    lines : list of Line
    cuts : dict of int to int
        The lines that start a further piece of their block, and the line that opens the block.
    brackets : set of int
        The lines that open and close such a block; -1 opens the outermost.
    apart : set of int
        Those of `brackets` whose pieces are lambdas, which the database compiles one by one.
    """

    lines: list[Line]
    cuts: dict[int, int]
    brackets: set[int]
    apart: set[int]

    def numbered(self) -> Iterator[tuple[int, tuple[str, int, str, str, str]]]:
        """For the template, whose own loop counter and reading of attributes are slow."""
        return enumerate(
            map(attrgetter("kind", "depth", "condition", "note", "answer"), self.lines)
        )


@dataclass(slots=True)
class _Block:
    """An open block: its first line, the size of its last piece, and all that it has tested."""

    start: int
    arms: int = 0
    words: int = 0
    features: set[int] = field(default_factory=set)


def long_ordered_features(features: Mapping[int, Feature], atoms: Iterable[Atom]) -> set[int]:
    """The ordered categories whose tests would list their many levels over and over."""
    listed: Counter[int] = Counter()
    if any(feature.type.kind == "ordered" for feature in features.values()):
        for atom in atoms:
            if isinstance(atom, Member):
                listed[atom.feature] += len(atom.levels)
    types = {i: features[i].type for i in listed}
    return {
        i
        for i, column in types.items()
        if column.kind == "ordered" and _FEW_LEVELS < len(column.levels) < listed[i] / 2
    }


class CaseSyntax(Syntax):
    """A condition may be NULL where it is false, since WHEN treats the two alike.

    Attributes
    ----------
    values : dict of int to str
        What stands for each feature. Replace an entry with its alias once that is selected.
    by_position : set of int
        The ordered categories for which that is the position of the level.
    """

    true, false, conjunction = "1 = 1", "1 = 0", " AND "

    def __init__(
        self,
        dialect: Dialect,
        inputs: Mapping[int, Input],
        columns: Mapping[int, str],
        by_position: set[int],
        n_tests: int,
    ) -> None:
        super().__init__(Program([], [], {i: inputs[i].feature for i in columns}, [], 1, False))
        self._dialect = dialect
        self._inputs = inputs
        self.by_position = by_position
        self._unhoisted = dialect.unhoisted if n_tests > _MANY_TESTS else None
        self._has_clocks = any(source.clock for source in inputs.values())
        self._typed_bounds: dict[int, str] = {}
        self.values: dict[int, str] = {}
        for i in columns:
            if i in by_position:
                self.values[i] = inputs[i].position(columns[i])
            elif dialect.typed_bound and inputs[i].needs_no_rounding and not self._unhoisted:
                self.values[i], self._typed_bounds[i] = columns[i], dialect.typed_bound
            else:
                self.values[i] = inputs[i].read(columns[i])

    def test(self, atom: Atom) -> str:
        """One condition, with its note."""
        note = self.note(atom)
        return f"{self._atom(atom)} /* {note} */" if note else self._atom(atom)

    def case(self, program: Program, answers: Sequence[str]) -> Case:
        """Spell one of the model's programs, given the text of each answer."""
        self.program = replace(program, inputs=self.program.inputs)
        max_arms, max_words = self._dialect.max_arms, self._dialect.max_words
        case, blocks = Case(self.lines(answers), {}, set(), set()), [_Block(-1)]
        if max_arms == max_words == math.inf:
            return case
        for at, (line, step) in enumerate(zip(case.lines, self.program.steps, strict=True)):
            block = blocks[-1]
            if line.kind == "close":
                blocks.pop()
                if block.start in case.brackets:
                    case.brackets.add(at)
                    if block.features and len(block.features) <= MAX_CAPTURED:
                        case.apart.update((block.start, at))
                        block.words = WORDS_OF_A_CALL
                if blocks:
                    blocks[-1].words += block.words
                    blocks[-1].features |= block.features
                continue
            if block.arms == max_arms or block.words > max_words:
                case.cuts[at] = block.start
                case.brackets.add(block.start)
                block.arms = block.words = 0
            block.arms += 1
            if max_words < math.inf:
                block.words += len(line.condition.split())
                atoms = (atom for each in step.conditions for atom in each.atoms())
                block.features.update(atom.feature for atom in atoms if not isinstance(atom, bool))
            if line.kind == "open":
                blocks.append(_Block(at))
        return case

    def _either(self, value: str, test: str, opposite: str, or_missing: bool) -> str:
        if not or_missing:
            return f"{value} {test}"
        if self._dialect.is_not_true:
            return f"({value} {opposite}) IS NOT TRUE"
        return f"{value} {test} OR {value} IS NULL"

    def compare(self, atom: Compare) -> str:
        value = self.values[atom.feature]
        operator, threshold = relation(atom.at_most, atom.threshold)
        bound = self._inputs[atom.feature].bound(threshold)
        if self._unhoisted:
            bound = self._unhoisted.format(value, bound)
        elif atom.feature in self._typed_bounds:
            bound = self._typed_bounds[atom.feature].format(bound)
        if not atom.or_missing:
            return f"{value} {operator} {bound}"
        opposite = f"{_OPPOSITE[operator]} {bound}"
        return self._either(value, f"{operator} {bound}", opposite, or_missing=True)

    def member(self, atom: Member) -> str:
        value, levels = self.values[atom.feature], atom.levels
        if atom.feature not in self.by_position:
            constants = self._inputs[atom.feature].levels
            tests = _one_of([constant for i in levels if (constant := constants[i])])
        elif levels[-1] - levels[0] >= len(levels):
            tests = _one_of(list(map(str, levels)))
        else:
            between = f"BETWEEN {levels[0]} AND {levels[-1]}"
            tests = between, f"NOT {between}"
        if tests is None:
            return self.true if atom.negated else self.false
        return self._either(value, tests[atom.negated], tests[not atom.negated], atom.negated)

    def missing(self, atom: Missing) -> str:
        return f"{self.values[atom.feature]} IS {'NOT NULL' if atom.negated else 'NULL'}"

    def first_of(self, attempts: list[tuple[str, str]], last: str) -> str:
        # A verdict implies its guard. Numbers, because SQL Server has no boolean values.
        arms = "".join(f"WHEN {verdict} THEN 1 WHEN {guard} THEN 0 " for guard, verdict in attempts)
        return f"CASE {arms}WHEN {last} THEN 1 ELSE 0 END = 1"

    def _condition(self, condition: Condition) -> str:
        if isinstance(condition.last, Compare) and not condition.attempts:  # most of a big tree
            return self.compare(condition.last)
        return super()._condition(condition)

    def step_note(self, step: Step) -> str:
        return super().step_note(step) if self._has_clocks else ""

    def note(self, atom: Atom) -> str:
        clock = self._inputs[atom.feature].clock if isinstance(atom, Compare) else None
        return super().note(atom) if clock and "{text}" not in clock.bound else ""


def _one_of(constants: list[str]) -> tuple[str, str] | None:
    """The test for being among the constants, and its opposite."""
    if len(constants) > 1:
        return f"IN ({', '.join(constants)})", f"NOT IN ({', '.join(constants)})"
    return (f"= {constants[0]}", f"<> {constants[0]}") if constants else None
