"""The header of a table in a tool's result, which says what each cell holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from pytest_voiceeval.language.english import personal
from pytest_voiceeval.language.english.personal import Field

_HEADING = re.compile(r"(?!.*\d\d)(?:\S+ ){0,4}\S*")


def header_of(rows: Sequence[Any], beside: Any) -> list[str]:
    """The columns of a list of lists: its first row, or a list of names among the fields `beside` it."""
    if not rows or not all(isinstance(row, list) for row in rows):
        return []
    lists = [one for one in beside.values() if isinstance(one, list)] if isinstance(beside, dict) else []
    named = ([_name(column) for column in one] for one in (*lists, rows[0]))
    return next((names for names in named if len(names) >= len(rows[-1]) and is_header(names)), [])


def is_header(names: Sequence[Any]) -> bool:
    """Whether these are short headings, of which one tells of a personal value."""
    if not all(isinstance(name, str) and _HEADING.fullmatch(name) for name in names):
        return False
    return any(personal.field_of([name], names) not in (Field.PLAIN, Field.UNKNOWN) for name in names)


def _name(column: Any) -> Any:
    return column.get("name") if isinstance(column, dict) else column
