"""Rows for a model that adds up votes: those of each member, and ones that lack much."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treewright import _core
from treewright.verify.regions import Space
from treewright.verify.walk import tree_rows

_Box = dict[int, Any]  # the region of each column that a rule tests
_ENDS = [("low", float), ("high", float)]
_N_HOLED = 64


def committee_rows(committee: _core.Committee, space: Space) -> NDArray[np.float64]:
    """Distinct rows, as many as a fixed multiple of the members' nodes, conditions and levels."""
    out = array("d")
    for member in committee.members:
        if isinstance(member, _core.Tree):
            out += tree_rows(member, space)
        else:
            for row in _Rules(member, space).rows():
                out.extend(row)
    own = np.frombuffer(out).reshape(-1, len(space.grids))

    # From rows that lack nothing more to one that lacks everything, holes spread by golden ratio.
    samples = own[np.linspace(0, len(own) - 1, _N_HOLED).astype(np.intp)]
    spread = np.arange(samples.size).reshape(samples.shape) * (math.sqrt(5) - 1) / 2 % 1
    holes = spread < np.linspace(0, 1, _N_HOLED)[:, None]
    rows = np.vstack([own, np.where(holes, space.emptiest(), samples)])

    # Many splits give the same row, and one that is blended may cost a pass over the whole model.
    _, firsts = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True)
    return rows[np.sort(firsts)]


class _Rules:
    """Builds rows on which one rule makes the difference, because its rivals do not hold."""

    def __init__(self, rules: _core.RuleSet, space: Space) -> None:
        cuts = space.cuts(rules)
        self._space, self._ordered, self._emptiest = space, rules.ordered, space.emptiest()
        self._cuts = [cuts[first:end] for first, end in pairwise(rules.first_test.tolist())]
        self._boxes = [self._box(conditions) for conditions in self._cuts]
        self._classes = rules.best_classes(None)[:, 0]

        # Every box's ranges in one array, to find the rules that overlap another at once.
        listed = [
            (rule, column, region.low, region.high)
            for rule, box in enumerate(self._boxes)
            for column, region in box.items()
        ]
        self._ranges = np.array(listed, [("rule", int), ("column", int), *_ENDS])
        self._open = np.array(
            [(math.nan,) * 2 if each.absent else (each.low, each.high) for each in space.regions],
            _ENDS,
        )

    def rows(self) -> Iterator[list[float]]:
        """For each rule its corners, and each condition met, just missed, and undecided."""
        space = self._space
        for rule, box in enumerate(self._boxes):
            for end in ("low", "high"):
                corner = [getattr(region, end) for region in space.regions]
                for column, region in box.items():
                    corner[column] = getattr(region, end)
                yield list(map(_present_or, corner, self._emptiest))
            yield self._alone(box, self._rivals(rule, None), {})
            if not self._ordered:
                yield from self._contested(rule, {})
            # On its own, such a rule gives the same answer whether it holds or not.
            like_default = not self._ordered and self._classes[rule] == self._classes[-1]
            for cut in self._cuts[rule]:
                rivals, whole = self._rivals(rule, cut.column), space.regions[cut.column]
                for value in (*cut.probes(whole, space.grids[cut.column]), *whole.absent):
                    yield self._alone(box, rivals, {cut.column: value})
                    if like_default:
                        yield from self._contested(rule, {cut.column: value})

    def _box(self, cuts: list[Any]) -> _Box:
        box: _Box = {}
        for cut in cuts:
            region = box.get(cut.column, self._space.regions[cut.column])
            box[cut.column] = cut.side(region, 0, False)
        return box

    def _meeting(self, held: NDArray[np.void]) -> NDArray[np.bool_]:
        """Whether each rule, other than the default, overlaps these ranges of the columns."""
        ranges = self._ranges
        held = held[ranges["column"]]
        meets = (ranges["low"] <= held["high"]) & (held["low"] <= ranges["high"])
        possible = np.ones(len(self._boxes), bool)
        possible[ranges["rule"][~meets]] = possible[-1] = False
        return possible

    def _rivals(self, rule: int, varied: int | None) -> list[int]:
        """The rules that could hide this one, on a row that is missing in all other columns."""
        held = self._open.copy()
        for column, region in self._boxes[rule].items():
            held[column] = (-math.inf, math.inf) if column == varied else (region.low, region.high)
        possible = self._meeting(held)[: rule if self._ordered else None]
        return [other for other in np.flatnonzero(possible).tolist() if other != rule]

    def _contested(self, rule: int, fixed: dict[int, float]) -> Iterator[list[float]]:
        """A row on which a rule for another class votes too, so that the votes' sizes matter."""
        held = np.full(len(self._open), np.array((-math.inf, math.inf), _ENDS))
        for column, region in self._boxes[rule].items():
            held[column] = (fixed.get(column, region.low), fixed.get(column, region.high))
        opposed = self._meeting(held) & (self._classes != self._classes[rule])
        for other in map(int, np.flatnonzero(opposed)):
            row = self._alone(self._box(self._cuts[rule] + self._cuts[other]), [], fixed)
            if self._holds(other, row) and (fixed or self._holds(rule, row)):
                yield row
                return

    def _holds(self, rule: int, row: list[float]) -> bool:
        return all(each.nearest(row[at]) == row[at] for at, each in self._boxes[rule].items())

    def _alone(self, box: _Box, rivals: list[int], fixed: dict[int, float]) -> list[float]:
        """A row in the box, apart from its fixed values, that breaks as many rivals as it can."""
        row, regions = list(self._emptiest), dict(box)
        for column, region in box.items():
            row[column] = fixed.get(column, _present_or(region.nearest(0.0), row[column]))
        left = list(rivals)
        while (rival := next((rule for rule in left if self._holds(rule, row)), None)) is not None:
            left.remove(rival)
            for cut in self._cuts[rival]:
                region = regions.get(cut.column, self._space.regions[cut.column])
                outside = cut.side(region, 1, True)
                if cut.column not in fixed and not math.isnan(outside.low):
                    regions[cut.column], row[cut.column] = outside, outside.nearest(row[cut.column])
                    break
        return row


def _present_or(value: float, otherwise: float) -> float:
    return otherwise if math.isnan(value) else value
