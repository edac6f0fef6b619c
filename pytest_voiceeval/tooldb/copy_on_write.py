"""Copy-on-write tables, so that a trial costs what it touches and not what the database holds.

A committed state is plain data that nobody changes; states share their untouched rows with the seed. A tool works on
a `Draft`, a real `dict` that copies a row when the tool first gets hold of it. Dropping the draft undoes the call.
"""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any

from pydantic_core import to_json, to_jsonable_python

State = dict[str, Any]

_SCALARS = frozenset({str, int, float, bool, type(None)})
# A tool that reads more rows than this one by one, and over 2% of a table, is searching it.
_MAX_SINGLE_COPIES = 100
_as_json = partial(to_json, serialize_unknown=True)


def plain_copy(value: Any) -> Any:
    """A deep copy as JSON data. Dates, models, sets and the like become what JSON would hold."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        return {_plain_key(key): plain_copy(item) for key, item in dict.items(value)}
    if isinstance(value, list | tuple):
        return [plain_copy(item) for item in value]
    return float(value) if isinstance(value, float) else to_jsonable_python(value, fallback=str)


def _plain_key(key: object) -> str:
    """A key as text. Half a character, as in JSON that was cut, could not be stored."""
    text = key if isinstance(key, str) else str(key)
    return text if text.isascii() else text.encode(errors="replace").decode()


def peek(table: dict[str, Any]) -> Mapping[str, Any]:
    """A table for scanning, without the copy of each row that looking at it would make. Never change its rows."""
    return table.peek() if isinstance(table, Draft) else table


@contextmanager
def without_collection() -> Iterator[None]:
    """Parsing makes no garbage, and the collector would go through all that has been read again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Copies:
    """Makes the copies that tools work on, and keeps those that a tool left unchanged for the next one.

    A large table is so copied by a trial's first search of it, and only compared after the later ones.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        """The time spent copying so far."""
        self._spare: dict[int, tuple[Any, Any]] = {}

    def take(self, original: Any) -> Any:
        if spare := self._spare.pop(id(original), None):
            return spare[1]
        started = time.perf_counter()
        copy = _deep_copy(original)
        self.seconds += time.perf_counter() - started
        return copy

    def give_back(self, original: Any, copy: Any) -> None:
        self._spare[id(original)] = original, copy  # Holding the original keeps its id from being reused.


def _deep_copy(value: Any) -> Any:
    """Copy data that is already plain. The leaves are shared, so comparing the two afterwards is quick."""
    copy: Any
    items: Iterable[tuple[Any, Any]]
    if type(value) is dict:
        if len(value) > _MAX_SINGLE_COPIES and _is_flat_table(value):
            with without_collection():
                return dict(zip(value, map(dict.copy, value.values()), strict=True))
        copy, items = value.copy(), value.items()
    elif type(value) is list:
        copy, items = value.copy(), enumerate(value)
    else:
        return plain_copy(value)
    for key, item in items:
        if type(item) not in _SCALARS:
            copy[key] = _deep_copy(item)
    return copy


def _is_flat_table(table: State) -> bool:
    """Whether every row is a dict of scalars. It loops in C."""
    rows = table.values()
    cells = chain.from_iterable(map(dict.values, rows))
    return set(map(type, rows)) == {dict} and _SCALARS.issuperset(map(type, cells))


def _editing(method: Callable[..., Any]) -> Any:
    """One of dict's methods that add, replace or remove an entry, made to mark its draft as edited."""

    def edit(draft: Draft, /, *args: Any, **kwargs: Any) -> Any:
        draft._edited = True
        return method(draft, *args, **kwargs)

    return edit


class Draft(dict[str, Any]):
    """The database (`depth` 2) or one of its tables (`depth` 1), open for writing."""

    __setitem__ = _editing(dict.__setitem__)
    __delitem__ = _editing(dict.__delitem__)
    __ior__ = _editing(dict.__ior__)
    update = _editing(dict.update)
    clear = _editing(dict.clear)

    def __init__(self, base: State, depth: int = 2, copies: Copies | None = None) -> None:
        super().__init__(base)
        self._base, self._depth, self._copies = base, depth, copies or Copies()
        self._rows_copied = 0
        self._edited = False
        """Whether an entry was added, replaced or removed. A change inside a row does not count."""
        self._whole_copy: State = {}
        """The copy of the whole base from which the rows came, if the table had not been edited before."""

    def __getitem__(self, key: str) -> Any:
        value = dict.__getitem__(self, key)
        if value is not self._base.get(key) or not isinstance(value, dict | list):
            return value
        if self._depth > 1 and isinstance(value, dict):
            self[key] = Draft(value, 1, self._copies)
        elif self._depth == 1 and self._rows_copied > _MAX_SINGLE_COPIES + len(self._base) // 50:
            self._own_all()
        else:
            self[key] = self._copies.take(value)
            self._rows_copied += 1
        return dict.__getitem__(self, key)

    def __iter__(self) -> Iterator[str]:
        # Defining this makes dict(draft) and {**draft} read through __getitem__.
        return super().__iter__()

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        self._edited = True
        return super().pop(key, *default)

    def popitem(self) -> tuple[str, Any]:
        self.get(next(reversed(self), ""))
        self._edited = True
        return super().popitem()

    def values(self) -> Any:
        self._own_all()
        return super().values()

    def items(self) -> Any:
        self._own_all()
        return super().items()

    def peek(self) -> Mapping[str, Any]:
        return dict(dict.items(self))

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return dict, (dict(self),)

    def _own_all(self) -> None:
        if self._depth > 1:
            for key in list(self):
                self.get(key)
            return
        rows = self._copies.take(self._base)
        if self._edited:
            base = self._base
            rows = {key: rows[key] for key, row in dict.items(self) if key in base and row is base[key]}
        else:
            self._whole_copy = rows
            super().clear()  # An empty dict is filled by one block copy.
        super().update(rows)
        self.__class__ = _CopiedTable

    def commit(self) -> State:
        """The new state. Whatever did not change is the very object that it was before."""
        state = dict(super().items())
        changed = len(state) != len(self._base)
        for key in _unshared(state, self._base):
            copy = state[key]
            if isinstance(copy, Draft):
                value = copy.commit()
            elif key in self._base and copy == self._base[key]:
                value = self._base[key]
                if isinstance(value, dict | list) and not isinstance(self, _CopiedTable):
                    self._copies.give_back(value, copy)
            else:
                value = plain_copy(copy)
            if key in self._base and (value is self._base[key] or value == self._base[key]):
                value = self._base[key]
            else:
                changed = True
            if not isinstance(key, str):
                del state[key]
            state[str(key)] = value
        return state if changed else self._base


class _CopiedTable(Draft):
    """What a table becomes once a tool has searched it: every row is a copy, so it reads as fast as any dict."""

    __getitem__ = dict.__getitem__
    get = dict.get  # type: ignore[assignment]

    def _own_all(self) -> None:
        pass

    def commit(self) -> State:
        if self._edited:
            return self._base if self == self._base else super().commit()
        if list(dict.values(self)) != list(self._base.values()):  # The keys are in one order, so none is looked up.
            return super().commit()
        self._copies.give_back(self._base, self._whole_copy)
        return self._base


def merge(base: State, over: State) -> State:
    """Tables merge key by key at every depth; any other value replaces. Neither argument is changed."""
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def touched_rows(*states: State) -> list[State]:
    """Cut states down to the rows in which any of them differs from another."""
    cut: list[State] = [{} for _ in states]
    for name in dict.fromkeys(name for state in states for name in state):
        tables = [state.get(name) for state in states]
        if all(table is tables[0] for table in tables):
            continue
        if all(isinstance(table, dict) for table in tables):
            rows: list[State] = [state[name] for state in states]
            keys = [key for key in _suspects(rows) if not _agree(rows, key)]
            for kept, table in zip(cut, rows, strict=True):
                if keys:
                    kept[name] = {key: table[key] for key in keys if key in table}
        elif not _agree(list(states), name):
            for kept, state in zip(cut, states, strict=True):
                if name in state:
                    kept[name] = state[name]
    return cut


def _unshared(table: State, base: State) -> list[str]:
    """The keys whose rows are not the very objects that `base` holds. It runs on every call, so it loops in C."""
    return list(compress(table, map(is_not, table.values(), map(base.get, table, repeat(table)))))


def _suspects(tables: list[State]) -> dict[str, None]:
    """The keys under which the tables do not all share one row."""
    first, keys = tables[0], []
    for table in tables[1:]:
        if table is not first:
            unshared = _unshared(table, first)
            none_removed = len(table) - len(first) == sum(key not in first for key in unshared)
            keys += unshared if none_removed else _unshared(first, table) + unshared
    return dict.fromkeys(keys)


def _agree(tables: list[State], key: str) -> bool:
    first = tables[0].get(key, tables)
    for table in tables[1:]:
        other = table.get(key, tables)
        if other is not first and (other != first or _as_json(other) != _as_json(first)):  # In Python, `True == 1`.
            return False
    return True
