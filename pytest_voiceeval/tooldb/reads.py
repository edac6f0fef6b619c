"""Which parts of the seed a tool reads. An edit anywhere else cannot have changed what the tool did.

Taking a row by its key reads only whether it is there: `db.orders.7531`. Each field is a read of its own, and all of
them at once are `db.orders.7531.*`. A search of a table, or its length, reads all of it: `db.orders`.
`now` and `memory` stand for those parts of the tool's `ctx`.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pytest_voiceeval.tooldb.copy_on_write import Draft, State
from pytest_voiceeval.tooldb.paths import Address, find, format_path
from pytest_voiceeval.tooldb.tool import Side, ToolContext

SEED_KEYS: dict[Side, str] = {"agent": "db", "user": "user_db"}
# Reading more of a table's rows than this counts as a search, so that a summary stays small.
_MAX_ROWS = 20
_MAX_TABLES = 64
# By the table's id, which holding the table keeps from being reused.
_TABLE_DIGESTS: dict[int, tuple[State, str]] = {}


def value_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


ABSENT = value_digest(None)


class Reads:
    """Watches the tools of one database. Keeps the seed as it was written, and what has been read since `take`."""

    def __init__(self, seeds: Mapping[Side, State], now: str | None) -> None:
        self._written = {SEED_KEYS[side]: seed for side, seed in seeds.items()} | {"now": now}
        self._read: dict[Address, None] = {}
        self._rows: dict[Address, int] = {}

    def watch(self, ctx: ToolContext) -> ToolContext:
        """Have a transaction's context and drafts tell what is read of them."""
        for side, key in SEED_KEYS.items():
            _watch(getattr(ctx, side), _WatchedDb, self, (key,))
        _watch(ctx, _WatchedContext, self, ())
        return ctx

    def note(self, address: Address) -> None:
        if len(address) == 3 and address not in self._read:
            table = address[:2]
            self._rows[table] = self._rows.get(table, 0) + 1
            address = table if self._rows[table] > _MAX_ROWS else address
        if len(address) < 4 or address[:3] in self._read:
            self._read[address] = None

    def has_table(self, address: Address) -> bool:
        return isinstance(self._value(address), dict)

    def take(self, changed: Iterable[Address], outcome: Any) -> dict[str, str]:
        """Each path that was read, with a digest of what the seed has there.

        A row can be copied or returned without a read that we see. So a field counts too if it is among the `changed`
        ones, or its value is in the `outcome`; and a row counts whole if it is there whole.
        """
        read, self._read, self._rows = self._read, {}, {}
        rows = {at: row for at in read if len(at) == 3 and isinstance(row := self._value(at), dict)}
        parts = {value_digest(part) for part in _parts(outcome)} if rows else set()
        read |= {at[:4]: None for at in changed if at[:3] in rows and at[3:]}
        for at, row in rows.items():
            fields = {"*": row} | {name: value for name, value in row.items() if value is not None}
            read |= {(*at, name): None for name, value in fields.items() if value_digest(value) in parts}
        return {format_path(at): self._digest(at) for at in read}

    def _digest(self, address: Address) -> str:
        if address[3:] == ("*",):
            return value_digest(self._value(address[:3]))
        value = self._value(address)
        if len(address) == 3 and isinstance(value, dict):
            return value_digest({})
        return _table_digest(value) if len(address) == 2 else value_digest(value)

    def _value(self, address: Address) -> Any:
        return next(find(self._written, address), None)


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(part)


def _table_digest(table: Any) -> str:
    """The order of the rows counts, since a search may take the first. Trials share a table, so it is hashed once."""
    if not isinstance(table, dict):
        return value_digest(table)
    if id(table) not in _TABLE_DIGESTS:
        if len(_TABLE_DIGESTS) >= _MAX_TABLES:
            _TABLE_DIGESTS.clear()
        _TABLE_DIGESTS[id(table)] = table, value_digest(list(table.items()))
    return _TABLE_DIGESTS[id(table)][1]


def _watch(thing: Any, kind: type, reads: Reads, address: Address) -> Any:
    vars(thing).update(_reads=reads, _address=address)
    object.__setattr__(thing, "__class__", kind)
    return thing


def _reading(name: str, *, by_key: bool) -> Callable[..., Any]:
    """One of a draft's methods, made to note the row that its first argument names, or else the whole table."""
    method = getattr(Draft, name)

    def read(table: _WatchedTable, /, *args: Any, **kwargs: Any) -> Any:
        table._reads.note((*table._address, str(args[0])) if by_key else table._address)
        return method(table, *args, **kwargs)

    return read


class _WatchedRow(dict[str, Any]):
    """A row that notes which of its fields are read."""

    _reads: Reads
    _address: Address

    def __bool__(self) -> bool:
        return dict.__len__(self) > 0

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return dict, (dict(dict.items(self)),)


def _reading_row(name: str, *, by_key: bool) -> Callable[..., Any]:
    method = getattr(dict, name)

    def read(row: _WatchedRow, /, *args: Any, **kwargs: Any) -> Any:
        row._reads.note((*row._address, str(args[0]) if by_key else "*"))
        return method(row, *args, **kwargs)

    return read


for _name in ("__getitem__", "__contains__", "__setitem__", "get", "pop", "setdefault"):
    setattr(_WatchedRow, _name, _reading_row(_name, by_key=True))
for _name in ("__len__", "keys", "values", "items"):
    setattr(_WatchedRow, _name, _reading_row(_name, by_key=False))


class _WatchedTable(Draft):
    """A table that notes its reads. A write counts as one, since what it changes depends on what was there."""

    _reads: Reads
    _address: Address

    def __getitem__(self, key: str) -> Any:
        self._reads.note(address := (*self._address, str(key)))
        is_seeds = dict.get(self, key) is self._base.get(key)
        row = Draft.__getitem__(self, key)
        if is_seeds and type(row) is dict and type(self) is _WatchedTable:  # Nobody else holds this copy yet.
            dict.__setitem__(self, key, row := _watch(_WatchedRow(row), _WatchedRow, self._reads, address))
        return row


for _name in ("__contains__", "__setitem__", "__delitem__"):
    setattr(_WatchedTable, _name, _reading(_name, by_key=True))
for _name in ("__iter__", "__reversed__", "__len__", "__eq__", "__ne__", "keys", "update", "clear", "_own_all", "peek"):
    setattr(_WatchedTable, _name, _reading(_name, by_key=False))


class _WatchedDb(Draft):
    """A database that hands out watched tables. Any other value at its top is read whole."""

    _reads: Reads
    _address: Address

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        value = super().__getitem__(key)
        return _watch(value, _WatchedTable, self._reads, (*self._address, key)) if type(value) is Draft else value

    def __contains__(self, key: object) -> bool:
        if not self._reads.has_table(address := (*self._address, str(key))):
            self._reads.note(address)
        return super().__contains__(key)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(value, Draft):
            self._reads.note((*self._address, str(key)))
        super().__setitem__(key, value)


class _WatchedContext(ToolContext):
    _reads: Reads

    def __getattribute__(self, name: str) -> Any:
        if name in ("now", "memory"):
            self._reads.note((name,))
        return super().__getattribute__(name)
