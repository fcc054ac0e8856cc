"""Noticing dates or numbers that a CSV reader left as text.

As a category they lose their order, and each new value counts as missing.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

# So few levels may well be meant as a category, and do little harm if not.
_FEW_LEVELS = 12
_MOST_STRAYS = 0.1

_DATE = re.compile(
    r"(\d{4}([-/])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d)([ T]\d\d?:\d\d.*)?"
)
_NUMBER = re.compile(r" *[-+]?(0|[1-9]\d*)([.,]\d+)*([eE][-+]?\d+)? *")  # 007 is a code


def unparsed(levels: Sequence[Any]) -> str | None:
    """If nearly all the levels spell dates or numbers, a phrase that says so."""
    if len(levels) <= _FEW_LEVELS or not isinstance(example := levels[len(levels) // 2], str):
        return None
    for sort, pattern in (("dates", _DATE), ("numbers", _NUMBER)):
        if not pattern.fullmatch(example):
            continue
        strays = [level for level in levels if not pattern.fullmatch(level)]
        are_codes = all(map(str.isdecimal, levels))  # text on purpose, as postcodes are
        if len(strays) <= _MOST_STRAYS * len(levels) and not are_codes:
            also = f", but also {strays[0]!r:.60}" if strays else ""
            return f"holds {sort} as text ({example!r}{also})"
    return None
