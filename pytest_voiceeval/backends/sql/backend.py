"""A SQL database as a backend."""

from __future__ import annotations

import asyncio
import json
import logging
import re
import sqlite3
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pytest_voiceeval.backends.base import Backend, CallInfo
from pytest_voiceeval.backends.sql import dialect
from pytest_voiceeval.backends.sql.choose import open_dialect
from pytest_voiceeval.backends.sql.dialect import Seed
from pytest_voiceeval.backends.sql.expected import ExpectedTables, structure_of
from pytest_voiceeval.backends.sql.keeper import Keeper, with_counts
from pytest_voiceeval.backends.sql.schema import Row, Schema, Table
from pytest_voiceeval.backends.structure import Structure
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.domain import SeedError
from pytest_voiceeval.tooldb.paths import Address

logger = logging.getLogger(__name__)

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_test_database(name: str) -> bool:
    """Whether `test` is a word of the name: `app_test.db`, `AppTest` or `test2`, but not `latest.db`."""
    return "test" in (word.lower() for word in _WORD.findall(name))


class SqlBackend(Backend):
    """A state has every row of the tables that the scenario names, and of other tables the rows that the call changed.

    Keeps the schema, the tables in the state, the order of the seed's rows in those that are lists, and the last
    snapshot.
    """

    _schema: Schema

    def __init__(self, target: str, root: Path, *, may_clear: bool = False) -> None:
        self.name, self._dialect = open_dialect(target, root)
        self.keeper = Keeper(self._dialect, self.name, root, may_clear=may_clear)
        self._may_clear = may_clear
        self._named: list[Table] = []
        self._others: list[Table] = []
        self._seeded: set[str] = set()
        self._watched: set[str] = set()
        self._order: dict[str, dict[tuple[str, ...], int]] = {}
        self._earlier: State = {}
        self._state: State = {}
        self._version: object = None
        self._busy = threading.Lock()  # A thread goes on when its task is cancelled.

    @property
    def identity(self) -> str:
        return self._dialect.identity

    async def seed(self, state: State, call: CallInfo) -> State:
        return await asyncio.to_thread(self._seed, state, call)

    async def snapshot(self, call: CallInfo) -> State:
        return await asyncio.to_thread(self._snapshot)

    def finish(self) -> None:
        with self.working():
            self._dialect.close()
            self.keeper.end()

    def release(self) -> None:
        with self.working():
            self._dialect.close()
            self.keeper.release()

    def earlier_rows(self) -> State:
        return self._earlier

    def structure(self) -> Structure:
        tables = [*self._named, *self._others]
        return structure_of(tables, self._seeded, self._schema.foreign_keys, self.keeper.copy.holds)

    async def normalize(self, expected: State, seeded: State) -> State:
        with self.working(), self._dialect.transaction(write=False) as connection:
            for name in expected.keys() - seeded.keys():
                self._schema.table(connection, name)
            expectation = ExpectedTables(self._named, seeded)
            return expectation.normalize(expected, partial(self._dialect.normalize, connection))

    async def normalize_value(self, address: Address, value: Any) -> Any:
        if address[0] == "*":
            return value
        with self.working(), self._dialect.transaction(write=False) as connection:
            table = self._schema.table(connection, str(address[0]))
            is_column = len(address) == 3 and address[2] != "*"
            if not (is_column or (len(address) == 2 and isinstance(value, dict))):
                return value
            row = {str(address[2]): value} if is_column else value
            table.check_row(address[:2], row)
            if table.single_key in row:
                fix = f"name the row by it in the path, as {table.name}.KEY"
                raise SeedError(address, f"{table.single_key} is the key of {table.name}, and not in its rows", fix)
            [row] = self._dialect.normalize(connection, table, [row])
        return row[str(address[2])] if is_column else row

    def describe(self) -> list[tuple[Table, int]]:
        """Each table that can be read, parents first, with its number of rows."""
        with self.working(), self._dialect.transaction(write=False) as connection:
            schema = self._dialect.reflect(connection)
            names = [name for name in schema.names if name not in schema.unreadable]
            tables = [schema.table(connection, name) for group in schema.parents_first(names) for name in group]
            return [(table, dialect.count(connection, table)) for table in tables]

    @contextmanager
    def working(self) -> Iterator[None]:
        """Let one thread at a time use the database, and turn its errors into `SetupError`."""
        try:
            with self._busy, warnings.catch_warnings():
                warnings.simplefilter("ignore", sa.exc.SAWarning)  # Of types that it does not know, and we need not.
                yield
        except (sa.exc.SQLAlchemyError, sqlite3.Error) as error:
            fix = "check that it is up, that nothing holds a lock on it, and the profile's `backend`"
            raise SetupError(f"cannot use the backend {self.name}: {dialect.reason(error)}; {fix}") from None

    def _seed(self, state: State, call: CallInfo) -> State:
        with self.working():
            self.keeper.undo_last_call()
            with self._dialect.transaction(write=True) as connection:
                self._refuse_by_name(connection)
                self._schema = schema = self._dialect.reflect(connection)
                tables = {name: schema.table(connection, name) for name in [*state, *call.reads & {*schema.names}]}
                self._named = [tables[name] for group in schema.parents_first(tables) for name in group]
                left_alone = self._left_alone(tables)
                self._dialect.keep_writers_out(connection, schema, left_alone)
                seed: Seed = {table: _rows(table, state[table.name]) for table in self._named if table.name in state}
                self._refuse_others_rows(connection, seed)
                self.keeper.keep_copy(connection, schema, left_alone)
                logger.debug("seeding %s in %s", ", ".join(state), self.name)
                if seed:
                    self._dialect.replace(connection, schema, seed)
                self._order = {
                    table.name: {_key_text(table, row): index for index, row in enumerate(rows.values())}
                    for table, rows in seed.items()
                    if len(table.key) > 1
                }
                seeded = self._read_named(connection)
                self._seeded, self._watched = set(state), {*schema.names} - left_alone
                self.keeper.begin(connection, schema, call, self._seeded)
            return seeded

    def _refuse_by_name(self, connection: sa.Connection) -> None:
        database = self._dialect.database_name(connection)
        if not (self._may_clear or is_test_database(database)):
            raise SetupError(
                f"refusing to use {database}, since its name lacks the word `test`, and all that is written to it "
                "during a call is undone. Point the bot and `backend` at a test database, or add "
                "`backend_may_clear = true` to the profile if nobody else uses this one"
            )

    def _refuse_others_rows(self, connection: sa.Connection, seed: Seed) -> None:
        counts = {} if self._may_clear else {table.name: dialect.count(connection, table) for table in seed}
        if counts := {name: count for name, count in counts.items() if count}:
            raise SetupError(
                f"the seed would replace rows in {self.name} that no run of ours left there: "
                f"{with_counts(counts, 'row')}. Nothing was changed. Use a database in which these tables are empty, "
                "leave them out of `db`, or add `backend_may_clear = true` to the profile"
            )

    def _left_alone(self, named: Collection[str]) -> set[str]:
        """The tables that the profile ignores, but for those whose rows may refer to rows that we remove."""
        schema = self._schema
        ignored = {name for name in schema.names if self.ignores(name) and name not in named}
        if unreadable := sorted(schema.unreadable - ignored):
            raise SetupError(
                f"cannot see every row of {', '.join(unreadable)} in {self.name}, for want of a grant or because of "
                "row-level security. Give `backend` a login that can, or add to the profile: "
                f"backend_ignore = {json.dumps(unreadable)}"
            )
        return ignored - (schema.descendants({*schema.names} - ignored) - schema.unreadable)

    def _snapshot(self) -> State:
        with self.working():
            version, self.is_being_written = self._dialect.activity()
            if version == self._version:
                return self._state
            with self._dialect.transaction(write=False) as connection:
                changes = self.keeper.changes(connection, self._schema)
                state, self._earlier, self._others = self._read_named(connection), {}, []
                for name, change in changes.items():
                    if change.size and not change.internal and name not in state:
                        if name not in self._schema.names:  # The bot has made it.
                            self._schema = self._dialect.reflect(connection)
                        self._others.append(table := self._schema.table(connection, name))
                        self._earlier[name], state[name] = (
                            _as_state(table, self.keeper.copy.decode(connection, table, rows))
                            for rows in (change.removed, change.added)
                        )
                dropped = self._watched - {*self._dialect.reflect(connection).names}
                self._earlier |= {name: {} for name in dropped}
            self._state, self._version = state, version
            return state

    def _read_named(self, connection: sa.Connection) -> State:
        state: State = {}
        for table in self._named:
            state[table.name] = rows = _as_state(table, self._dialect.read(connection, table))
            if (order := self._order.get(table.name)) and isinstance(rows, list):
                rows.sort(key=lambda row: order.get(_key_text(table, row), len(order)))
        return state


def _as_state(table: Table, rows: list[Row]) -> dict[str, Row] | list[Row]:
    key = table.single_key
    return {str(row.pop(key)): row for row in rows} if key else rows


def _rows(table: Table, given: Any) -> dict[str | int, Row]:
    """The rows to insert, with their keys and without what the database computes."""
    rows, key = dict(table.rows_of(given)), table.single_key
    if isinstance(given, dict) and key:
        for place, row in rows.items():
            if str(row.get(key, place)) != place:
                problem = f"the row {place} of {table.name} has another {key}: {row[key]!r}"
                raise SeedError((table.name, place, key), problem, f"remove `{key}`, or list the rows with '- '")
            rows[place] = {key: place, **row}
    if computed := {name for name, column in table.columns.items() if column.computed}:
        rows = {place: {name: row[name] for name in row if name not in computed} for place, row in rows.items()}
    return rows


def _key_text(table: Table, row: Row) -> tuple[str, ...]:
    return tuple(str(row.get(name)) for name in table.key)
