"""An expected state in a SQL database's own terms: its types and its defaults."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from typing import Any

import sqlalchemy as sa

from pytest_voiceeval.backends.made_up import PLACEHOLDER, is_label, is_uuid
from pytest_voiceeval.backends.sql.schema import ForeignKey, Row, Table
from pytest_voiceeval.backends.structure import Structure
from pytest_voiceeval.tooldb.copy_on_write import State

Normalize = Callable[[Table, list[Row]], list[Row]]


def structure_of(
    in_state: list[Table], seeded: Collection[str], keys: list[ForeignKey], held: Callable[[str], bool]
) -> Structure:
    tables = {table.name: table for table in in_state}
    columns = {(table.name, name): column for table in tables.values() for name, column in table.columns.items()}
    return Structure(
        keys={name: table.key for name, table in tables.items()},
        typed_keys={name for name, table in tables.items() if _has_typed_key(table)},
        unseeded=tables.keys() - seeded,
        references={
            (key.table, column): key.parent
            for key in keys
            for column, target in zip(key.columns, key.parent_columns or [None], strict=False)
            if key.parent not in tables or target in (None, tables[key.parent].single_key)
        },
        volatile={place for place, column in columns.items() if column.volatile},
        computed={place for place, column in columns.items() if column.computed},
        held=held,
    )


class ExpectedTables:
    """Works on the states of one trial. Keeps its tables, the seed as it was read, and the labels of new rows."""

    def __init__(self, tables: list[Table], seeded: State) -> None:
        self._tables, self._seeded = tables, seeded
        self._labels: dict[str, set[str]] = {}

    def normalize(self, expected: State, normalize: Normalize) -> State:
        """A column that a row leaves out is as seeded, or in a new row has its default. Raises `SeedError`."""
        state = dict(self._seeded)
        self._labels = {table.name: self._labels_in(table, expected.get(table.name)) for table in self._tables}
        for table in self._tables:
            if table.name in expected and expected[table.name] is not self._seeded[table.name]:
                state[table.name] = self._normalize_table(table, expected[table.name], normalize)
        return state

    def _labels_in(self, table: Table, given: Any) -> set[str]:
        """The keys, such as `new`, that only stand for an id that the bot has yet to make up."""
        if not table.single_key or not isinstance(given, dict):
            return set()
        new = given.keys() - self._seeded[table.name].keys()
        if _has_typed_key(table):
            return {key for key in new if not (key.lstrip("-").isdecimal() or is_uuid(key))}
        return set(filter(is_label, new))

    def _stands_in(self, value: Any) -> bool:
        """Whether a value stands for one that is not known yet, so that the column's type could not hold it."""
        return isinstance(value, str) and (
            PLACEHOLDER.fullmatch(value) is not None or any(value in labels for labels in self._labels.values())
        )

    def _normalize_table(self, table: Table, given: Any, normalize: Normalize) -> Any:
        seeded, key = self._seeded[table.name], table.single_key
        defaults = {name: column.default for name, column in table.columns.items() if column.default is not None}

        def stored(row: Row) -> Row:
            known = {name: value for name, value in row.items() if not self._stands_in(value)}
            return row | normalize(table, [known])[0]

        if key is None:
            same = {json.dumps(row, sort_keys=True) for row in seeded}
            by_key = {_key_of(table, row): row for row in seeded if table.key}
            rows = [row for _, row in table.rows_of(given)]
            for index, row in enumerate(rows):
                if json.dumps(row, sort_keys=True) not in same:
                    row = stored(row)
                    rows[index] = (by_key.get(_key_of(table, row)) or stored(defaults)) | row
            return rows
        keyed = {}
        for place, row in table.rows_of(given):
            if row is seeded.get(place):
                keyed[place] = row
                continue
            name = str(row.get(key, place if isinstance(place, str) else f"new{place + 1}"))
            if key in row or isinstance(place, str):
                name = str(stored({key: name})[key])
            rest = {column: value for column, value in row.items() if column != key}
            keyed[name] = seeded[name] | stored(rest) if name in seeded else stored(defaults | rest)
        return keyed


def _has_typed_key(table: Table) -> bool:
    key = table.single_key
    return key is not None and isinstance(table.columns[key].type, sa.Integer | sa.Uuid)


def _key_of(table: Table, row: Row) -> str:
    return json.dumps([row.get(name) for name in table.key or table.columns], sort_keys=True)
