"""The `source` argument: an export as the user has it."""

from __future__ import annotations


def check_source(source: object) -> None:
    """Refuse a path, which would fail later in a way that does not say so."""
    if source is not None and not isinstance(source, str):
        raise TypeError("source must be the export's text. Read a file with Path.read_text().")
