"""Rows for `treewright verify --data`, read by the types that the model was trained on."""

from __future__ import annotations

import csv
import datetime as dt
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treewright.model import Model
from treewright.schema import ColumnType, Feature

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"})
_FLAGS = {"true": 1, "false": 0}


def read_csv(path: str, model: Model, delimiter: str = ",") -> NDArray[np.object_]:
    """A table in training order. Only the features that the model tests need be in the file."""
    features = {i: model.schema.feature(i) for i in model.tested_features.tolist()}
    with open(path, encoding="utf-8-sig", newline="") as stream:
        reader = csv.reader(stream, delimiter=delimiter, strict=True)
        try:
            rows = list(_rows(reader, list(features.values())))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8. Save it as CSV in UTF-8.") from None
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}, line {reader.line_num or 1}: {error}") from None
    if not rows:
        raise ValueError(f"{path} has no rows. Add some, or leave out --data.")
    table = np.full((len(rows), model.schema.n_features), None)
    table[:, list(features)] = rows
    for index, feature in features.items():
        if feature.type.has_levels:
            _warn_of_new_levels(path, feature, table[:, index])
    return table


def _warn_of_new_levels(path: str, feature: Feature, values: Iterable[Any]) -> None:
    """Misspelt levels would pass the check without ever trying their own branches."""
    new = [
        value
        for value in dict.fromkeys(values)
        if value not in feature.type.level_indices and str(value).lower() not in _MISSING
    ]
    if new:
        warnings.warn(
            f"{path}: {feature.name!r} has values that are none of its levels, and count as "
            f"missing: {new!r:.200}. Check their spelling.",
            stacklevel=2,
        )


def _rows(reader: Iterator[list[str]], features: list[Feature]) -> Iterator[list[Any]]:
    header = next(filter(any, reader), [])
    places = [_place(feature.name, header) for feature in features]
    for cells in reader:
        if len(cells) != len(header):
            if not "".join(cells).strip():
                continue
            raise ValueError(
                f"it has {len(cells)} cells, but the header has {len(header)}. Give every line the "
                "same columns, and put quotes around a value that holds the delimiter."
            )
        yield [_value(cells[at], feature) for at, feature in zip(places, features, strict=True)]


def _place(name: str, header: list[str]) -> int:
    """Spaces around a name are ignored, unless they tell two columns apart."""
    names = header if name in header else [each.strip() for each in header]
    if names.count(name) != 1:
        raise ValueError(
            f"the header needs one column {name!r}, but it is {header!r:.200}. "
            "Start with a line of the features' names, and give --delimiter if it is no comma."
        )
    return names.index(name)


def _value(cell: str, feature: Feature) -> Any:
    column, word = feature.type, cell.strip().lower()
    if column.levels and isinstance(column.levels[0], str):
        return cell if cell in column.level_indices else cell.strip()  # no level means missing
    if word in _MISSING:
        return None
    try:
        return _moment(cell.strip(), column) if column.is_time else _number(word)
    except ValueError:
        form = (
            "a date such as 2024-03-31 or 2024-03-31 17:05:00"
            if column.is_time
            else "a number such as 1234.5"
        )
        raise ValueError(
            f"{feature.name!r} is {cell!r:.60}. Write {form}, or nothing if it is missing."
        ) from None


def _number(word: str) -> float:
    if word in _FLAGS:
        return _FLAGS[word]
    return int(word) if word.lstrip("-").isdecimal() else float(word)


def _moment(text: str, column: ColumnType) -> dt.datetime:
    """Text without a zone is in UTC."""
    moment = dt.datetime.fromisoformat(text)
    moment = moment.astimezone(dt.UTC) if moment.tzinfo else moment
    return moment.replace(tzinfo=dt.UTC if column.time_zone else None)
