"""The named constants of a header."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from treewright.export.syntax import Names, words
from treewright.schema import Schema


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    note: str  # a repr, so it has no line break and does not end in a backslash


class Constants:
    """The constants of features and levels, and a source of more that clash with none of them."""

    def __init__(self, schema: Schema, name: str, tested: set[int]) -> None:
        self.prefix = name
        self._names = Names()
        self.features: dict[int, Constant] = {}
        self.levels: dict[int, list[Constant]] = {}

        # A plain unnamed column is x[i]; there may be 100,000 of them.
        described = schema.names is not None or schema.common_type.kind != "number"
        for index in range(schema.n_features) if described else sorted(schema.types):
            feature = schema.feature(index)
            stem = words(feature.name) or f"x{index}"
            note = repr(feature.name)
            if feature.type.is_time:
                note += ", in seconds since 1970-01-01 UTC"
            if index not in tested:
                note += ", not tested"
            self.features[index] = self._claim(f"FEATURE_{stem}", index, note)
            if feature.type.levels:
                self.levels[index] = self.enumerate(f"LEVEL_{stem}", feature.type.levels)

    def enumerate(self, stem: str, values: Iterable[object]) -> list[Constant]:
        """A constant for the index of each value."""
        return [
            self._claim(f"{stem}_{words(value) or code}", code, repr(value))
            for code, value in enumerate(values)
        ]

    def value_of(self, feature: int) -> str:
        """An expression for one feature of the row."""
        return f"x[{self.features[feature].name if feature in self.features else feature}]"

    def _claim(self, stem: str, value: int, note: str) -> Constant:
        return Constant(self._names.claim(f"{self.prefix}_{stem}".upper()), value, note)
