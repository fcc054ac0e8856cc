"""Errors that training and prediction share."""

from __future__ import annotations

from collections.abc import Sequence

Names = tuple[str, ...] | None


class SparseLevelsError(ValueError, NotImplementedError):
    """Bad input to us, and not implemented to code that was written for scikit-learn."""


def column_name(names: Names, index: int) -> str:
    """How a message refers to a column."""
    return repr(index if names is None else names[index])


def in_column(error: Exception, names: Names, index: int, others: Sequence[int] = ()) -> Exception:
    """The error of one column, with its name and those of `others` that failed too."""
    message = f"Cannot read column {column_name(names, index)} of X: {error}"
    if others:
        message += f" Also unreadable: {', '.join(column_name(names, each) for each in others)}."
    return TypeError(message) if isinstance(error, TypeError) else ValueError(message)
