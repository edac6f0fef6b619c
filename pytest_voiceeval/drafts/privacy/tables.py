"""Tables in a tool's result, as text or as lists, whose header says what each cell holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_voiceeval.language.english import personal
from pytest_voiceeval.language.english.personal import Field

_HEADING = re.compile(r"(?!.*\d\d)(?:\S+ ){0,4}\S*")


class Cell(NamedTuple):
    """A part of a text. One that is in no column, such as the header or what parts two cells, has no `column`."""

    text: str
    column: str | None = None


@lru_cache(maxsize=256)
def cells(text: str) -> list[Cell]:
    """The whole of a text in parts, if it has a table of CSV, Markdown or the like; else nothing."""
    found: list[Cell] = []
    header: list[str] = []
    sign = ""
    for line in text.splitlines(keepends=True) if "\n" in text else ():
        parts = _split(line, sign) if header and sign in line else []
        if parts:
            columns = iter(header)
            found += [Cell(part, None if index % 2 else next(columns, None)) for index, part in enumerate(parts)]
            continue
        tries = ((one, [part.strip('"* ') for part in _split(line, one)[::2]]) for one in "|\t;," if one in line)
        sign, header = next((pair for pair in tries if is_header(pair[1])), ("", []))
        found.append(Cell(line))
    return found if any(cell.column for cell in found) else []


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


def _split(line: str, sign: str) -> list[str]:
    """Cells at the even places, and between them what parts them. A sign inside quotes parts nothing."""
    return re.split(rf'( *{re.escape(sign)} *(?=(?:[^"]*"[^"]*")*[^"]*$)|\r?\n)', line)
