"""What a verifier returns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

from treewright.verify.rows import Rows

_ROWS_SHOWN = 5
# For probabilities that are sums of votes, which each target adds up in its own order.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Difference:
    """A row on which an export and its model disagree.

    Attributes
    ----------
    index : int
        The row's place among those checked.
    expected, got : tuple
        The model's answer and the export's: each output, then any class probabilities.
    """

    index: int
    expected: tuple[Any, ...]
    got: tuple[Any, ...]
    _rows: Rows = field(repr=False, compare=False)

    @property
    def row(self) -> dict[str, Any]:
        """The value of each feature that the model tests, by name; None is missing."""
        columns = self._rows.values(slice(self.index, self.index + 1))
        return {self._rows.model.schema.feature(i).name: value for i, (value,) in columns.items()}

    @property
    def index_in_X(self) -> int | None:
        """The row's place in the X that was given, or None if it was generated."""
        index = self.index - (len(self._rows) - self._rows.n_given)
        return index if index >= 0 else None

    def __str__(self) -> str:
        source = "" if self.index_in_X is None else f"row {self.index_in_X} of X, "
        expected, got = (", ".join(map(repr, answer)) for answer in (self.expected, self.got))
        return f"{source}{self.row}: the model gives {expected}; the export gives {got}"


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of running an export. It is true if no row differs.

    Attributes
    ----------
    target : str
        What ran, such as "Python".
    n_rows : int
        How many rows were checked.
    differences : tuple of Difference
    """

    target: str
    n_rows: int
    differences: tuple[Difference, ...]

    def __bool__(self) -> bool:
        return not self.differences

    def __repr__(self) -> str:
        if not self.differences:
            return f"{self.target}: all {self.n_rows:,} rows equal the model."
        count = len(self.differences)
        lines = [f"{self.target}: {count:,} of {self.n_rows:,} rows differ from the model."]
        lines += [f"  {difference}" for difference in self.differences[:_ROWS_SHOWN]]
        if count > _ROWS_SHOWN:
            lines.append(f"  and {count - _ROWS_SHOWN:,} more")
        return "\n".join(lines)


def compare(
    target: str,
    rows: Rows,
    answers: Iterable[Sequence[Any]],
    expected: Sequence[tuple[Any, ...]],
    rounding: float = ROUNDING,
) -> Report:
    """Compare an export's answer for each row with the model's.

    They must be equal, except that the probabilities of a model with a committee may be rounded.

    Parameters
    ----------
    target : str
        What ran.
    rows : Rows
    answers : iterable of sequences
        One for each row, in order.
    expected : sequence of tuple
        `rows.expected(proba)`, converted if the target spells labels in its own way.
    rounding : float
        The relative error that such a probability may have. One near zero may be off by a
        thousandth of this.
    """
    got = list(map(tuple, answers))
    if len(got) != len(rows):
        raise RuntimeError(f"The {target} export gave {len(got)} answers for {len(rows)} rows.")
    adds_votes = rows.model.committee is not None
    differences = [
        Difference(index, wanted, answer, rows)
        for index, (wanted, answer) in enumerate(zip(expected, got, strict=True))
        if answer != wanted and not (adds_votes and _only_rounded(wanted, answer, rounding))
    ]
    return Report(target, len(rows), tuple(differences))


def _only_rounded(wanted: tuple[Any, ...], got: tuple[Any, ...], rounding: float) -> bool:
    """Whether the labels, and any leaf ids, are equal and the probabilities close."""

    def close(share: Any, other: Any) -> bool:
        if isinstance(share, float) and isinstance(other, SupportsFloat):
            return math.isclose(share, other, rel_tol=rounding, abs_tol=rounding / 1000)
        return bool(share == other)

    return len(got) == len(wanted) and got[0] == wanted[0] and all(map(close, wanted[1:], got[1:]))
