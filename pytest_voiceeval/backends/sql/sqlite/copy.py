"""SQLite's copy is a second database file, attached to each connection, so SQLite itself compares the rows."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pytest_voiceeval.backends.sql.copy import Changes, Copy, TableChange
from pytest_voiceeval.backends.sql.dialect import quote, run
from pytest_voiceeval.backends.sql.schema import Row, Schema, Table
from pytest_voiceeval.backends.sql.sqlite.catalog import Catalog, without_triggers
from pytest_voiceeval.backends.sql.sqlite.values import as_rows

_COUNTERS = "sqlite_sequence"
# Values of `hidden` in PRAGMA table_xinfo. Higher ones are generated columns.
_ORDINARY, _HIDDEN = 0, 1


@dataclass
class _Layout:
    """One table's columns, quoted: all that a SELECT shows, those that can be written, and those that find a row."""

    name: str
    shown: list[str]
    stored: list[str]
    key: list[str]

    def select(self, columns: list[str], database: str, unless_in: str | None = None) -> str:
        """A query for the rows of one database, but for those that another has unchanged and in the same place."""
        query = f"SELECT {', '.join(f'a.{name}' for name in columns)} FROM {database}.{self.name} a"
        if unless_in is None:
            return query
        place = " AND ".join(f"b.{name} = a.{name}" for name in self.key)
        same = _all_of([f"b.{name} IS a.{name} COLLATE BINARY" for name in {*self.stored, self.key[0]}])
        return f"{query} LEFT JOIN {unless_in}.{self.name} b ON {place} WHERE NOT {same}"


class SqliteCopy(Copy):
    """A virtual table is compared by its rows, and undone by those of the tables that hold its data."""

    def __init__(self, folder: Path, connect: Callable[[], sqlite3.Connection]) -> None:
        super().__init__(folder)
        self._file, self._connect = folder / "copy.db", connect

    def take(self, connection: sa.Connection, schema: Schema) -> None:
        with closing(self._connect()) as source, closing(sqlite3.connect(self._file)) as target:
            source.backup(target)

    def changes(self, connection: sa.Connection, schema: Schema, only: Collection[str] | None = None) -> Changes:
        now, then = self._catalogs(connection)
        virtual, owners = now.virtual | then.virtual, now.shadows | then.shadows
        found: Changes = {}
        for name in sorted({*now.statements, *then.statements} - virtual):
            owner = owners.get(name, name)
            if owner in self.left_alone or (only is not None and owner not in only) or name.startswith("sqlite_stat"):
                continue
            if change := self._change(connection, name, now, then, internal=name in owners or name == _COUNTERS):
                found[name] = change
        for name in {owners[name] for name in found if name in owners} & now.virtual:
            if not now.is_index(name) and (change := self._change(connection, name, now, then, internal=False)):
                found[name] = change
        return found

    def undo(self, connection: sa.Connection, schema: Schema, changes: Changes) -> None:
        now, then = self._catalogs(connection)
        # Inserts move the counters, so those come last.
        names = [*sorted(changes.keys() - now.virtual - {_COUNTERS}), *({_COUNTERS} & now.statements.keys())]
        with without_triggers(connection, names):
            for name in names:
                table = _layout(connection, "main", name)
                if name in then.statements and _count(connection, "kept", table):
                    columns, changed = (
                        list(dict.fromkeys(table.key + table.stored)),
                        table.select(table.key, "main", "kept"),
                    )
                    run(connection, f"DELETE FROM main.{table.name} WHERE ({', '.join(table.key)}) IN ({changed})")
                    lost = table.select(columns, "kept", "main")
                    run(connection, f"INSERT OR ABORT INTO main.{table.name} ({', '.join(columns)}) {lost}")
                elif name not in now.shadows or name in then.statements:
                    run(connection, f"DELETE FROM main.{table.name}")
        # A virtual table that was made since has no copy, and even an empty one has rows in its shadows.
        for name in changes.keys() & (now.virtual - then.virtual):
            run(connection, f"DELETE FROM main.{quote(name)}")

    def decode(self, connection: sa.Connection, table: Table, rows: list[Any]) -> list[Row]:
        return as_rows(table, rows)

    def _catalogs(self, connection: sa.Connection) -> tuple[Catalog, Catalog]:
        """The database's and the copy's, which is attached as `kept`."""
        if "kept" not in connection.info:
            connection.exec_driver_sql("ATTACH ? AS kept", (f"{self._file.absolute().as_uri()}?immutable=1",))
            connection.info["kept"] = True
        return Catalog(connection), Catalog(connection, "kept")

    def _change(
        self, connection: sa.Connection, name: str, now: Catalog, then: Catalog, *, internal: bool
    ) -> TableChange | None:
        table = _layout(connection, "main", name) if name in now.statements else None
        kept = _layout(connection, "kept", name) if name in then.statements else None
        size = _count(connection, "kept", kept) if kept else 0
        if size and table != kept:
            raise self.reshaped(name)
        if table is None:
            return None

        driver: Any = connection.connection.driver_connection
        added = list(driver.execute(table.select(table.shown, "main", "kept" if size else None)))
        all_there = not size or _count(connection, "main", table) - len(added) == size
        removed = [] if all_there else list(driver.execute(table.select(table.shown, "kept", "main")))
        return TableChange.between(removed, added, internal=internal) if added or removed else None


def _layout(connection: sa.Connection, database: str, name: str) -> _Layout:
    columns = run(connection, f"PRAGMA {database}.table_xinfo({quote(name)})").all()
    try:
        run(connection, f"SELECT _rowid_ FROM {database}.{quote(name)} LIMIT 0").close()
        key = ["_rowid_"]
    except sa.exc.OperationalError:  # WITHOUT ROWID.
        key = [quote(column.name) for column in columns if column.pk]
    shown = [quote(column.name) for column in columns if column.hidden != _HIDDEN]
    return _Layout(quote(name), shown, [quote(column.name) for column in columns if column.hidden == _ORDINARY], key)


def _count(connection: sa.Connection, database: str, table: _Layout) -> int:
    return int(run(connection, f"SELECT count(*) FROM {database}.{table.name}").scalar_one())


def _all_of(conditions: list[str]) -> str:
    """Joined as a balanced tree, since SQLite limits an expression's depth to less than a table's width."""
    half = len(conditions) // 2
    return f"({_all_of(conditions[:half])} AND {_all_of(conditions[half:])})" if half else conditions[0]
