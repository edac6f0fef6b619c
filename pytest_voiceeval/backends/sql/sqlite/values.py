"""Values in SQLite. A column can hold anything, so a value is stored as the bot's own code would store it."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from pytest_voiceeval.backends.sql.dialect import as_json, in_utc
from pytest_voiceeval.backends.sql.schema import Row, Table
from pytest_voiceeval.files import data_or_text

Convert = Callable[[Any], Any]
Maker = Literal["sqlalchemy", "django", "unknown"]

_TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_WHOLE_ISO_TIME = re.compile(r"\dT\d\d:\d\d:\d\d| \d\d:\d\d:\d\d[.+Z-]")


def maker_of(statement: str) -> Maker:
    """Which library made a table, by how it writes CREATE TABLE. SQLite keeps no other trace of that."""
    if " (\n\t" in statement:
        return "sqlalchemy"
    return "django" if re.search(r'" (?:datetime|time) (?:NOT )?NULL', statement) else "unknown"


def as_rows(table: Table, stored: Iterable[Sequence[Any]]) -> list[Row]:
    """Stored rows as JSON data."""
    names = list(table.columns)
    rows = [dict(zip(names, row, strict=False)) for row in stored]
    for name, column in table.columns.items():
        convert = data_or_text if isinstance(column.type, sa.JSON) else _reader(column.type)
        for row in rows:
            if type(value := row.get(name)) is bytes:
                row[name] = f"\\x{value.hex()}"
            elif convert and value is not None:
                row[name] = _try(convert, value)
    return rows


def normalized(kind: Any, value: Any) -> Any:
    """A value as `as_rows` would give it, had it been stored in a column of this type."""
    if isinstance(kind, sa.JSON) or value is None:
        return as_json(value)
    if isinstance(value, dict | list):
        return value if _is_text(kind) else json.dumps(value)
    value = int(value) if isinstance(value, bool) else value
    if isinstance(kind, sa.Integer | sa.Numeric | sa.Float) and isinstance(value, str):
        return _try(_number, value)
    return _try(_reader(kind) or _same, str(value) if isinstance(kind, sa.String) else value)


def _reader(kind: Any) -> Convert | None:
    """From any way of storing or typing a value of this type to the one that a snapshot has."""
    if isinstance(kind, sa.DateTime):
        return _read_timestamp
    if isinstance(kind, sa.Date):
        return lambda value: date.fromisoformat(value).isoformat()
    if isinstance(kind, sa.Time):
        return lambda value: time.fromisoformat(value).isoformat()
    if isinstance(kind, sa.Boolean):
        return lambda value: _TRUTH[str(value).lower()]
    if _may_be_uuid(kind):
        return lambda value: str(uuid.UUID(str(value)))
    return as_json if _is_text(kind) else None


def writer(kind: Any, maker: Maker) -> Convert:
    """How to store a value. SQLite compares times as text, so a query matches only its own library's spelling."""
    if isinstance(kind, sa.JSON):
        return lambda value: json.dumps(as_json(value))
    if isinstance(kind, sa.LargeBinary):
        return lambda value: bytes.fromhex(value[2:]) if str(value).startswith("\\x") else str(value).encode()
    digits = "microseconds" if maker == "sqlalchemy" else "auto"
    if isinstance(kind, sa.DateTime):
        return lambda value: _try(lambda text: _timestamp(text, maker, digits), value)
    if isinstance(kind, sa.Time):
        return lambda value: _try(lambda text: time.fromisoformat(text).isoformat(digits), value)
    if _may_be_uuid(kind):
        return lambda value: _try(lambda text: uuid.UUID(text).hex, value)
    return lambda value: json.dumps(value) if isinstance(value, dict | list) else value


def _read_timestamp(value: Any) -> str:
    """Text, or Unix time: in milliseconds as Prisma stores it, or in seconds."""
    if type(value) is int and 10**8 <= value < 10**13:
        value = (datetime(1970, 1, 1) + timedelta(milliseconds=value * (1000 if value < 10**11 else 1))).isoformat()
    return in_utc(value).isoformat()


def _timestamp(text: str, maker: Maker, digits: str) -> str:
    """In Django's form, which is SQLite's own. In a table of unknown make, another whole form stays as typed."""
    return text if maker == "unknown" and _WHOLE_ISO_TIME.search(text) else in_utc(text).isoformat(" ", digits)


def _may_be_uuid(kind: Any) -> bool:
    """SQLAlchemy and Django keep a UUID as 32 hex digits."""
    return isinstance(kind, sa.CHAR) and kind.length == 32


def _is_text(kind: Any) -> bool:
    """SQLite has no type for JSON, so Django and others keep it in such a column."""
    return isinstance(kind, sa.String | sa.types.NullType)


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _same(value: Any) -> Any:
    return value


def _try(convert: Convert, value: Any) -> Any:
    try:
        return convert(value)
    except (ValueError, TypeError, KeyError, AttributeError):
        return value
