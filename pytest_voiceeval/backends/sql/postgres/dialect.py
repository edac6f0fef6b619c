"""Connecting, seeding and reading. Rows travel as JSON, so the server converts every type, the user's own included."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.sql import quote as literal
from psycopg.types.json import set_json_loads

from pytest_voiceeval.backends.sql import dialect
from pytest_voiceeval.backends.sql.dialect import Activity, Dialect, Seed, as_json, in_utc, quote, run
from pytest_voiceeval.backends.sql.postgres import catalog, sequences, views
from pytest_voiceeval.backends.sql.postgres.catalog import Trigger
from pytest_voiceeval.backends.sql.postgres.copy import PostgresCopy, fingerprint_query, watched
from pytest_voiceeval.backends.sql.postgres.url import read_url
from pytest_voiceeval.backends.sql.schema import ForeignKey, Row, Schema, Table
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.tooldb.domain import SeedError

# With `row_security` off, a query that a policy would filter fails. The rest makes a row's text the same each time.
_SETTINGS = {"timezone": "UTC", "lock_timeout": f"{dialect.TIMEOUT_SECONDS}s", "row_security": "off"}
_SETTINGS |= {"datestyle": "ISO", "extra_float_digits": "3", "jit": "off"}
# True of a row that this transaction has not written.
_STALE = "{}.xmin::text <> mod(txid_current(), 4294967296)::text"
_ALWAYS_IDENTITY = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attidentity = 'a'"
_ACTIVITY = """SELECT txid_current_snapshot()::text, EXISTS (
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND backend_xid IS NOT NULL AND usename IS NOT NULL)"""
_HAS_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$")


def _number(text: str) -> int | float:
    """A NUMERIC value. A whole one that is too long for a float keeps all its digits."""
    number = float(text)
    return int(exact) if abs(number) >= 2**53 and (exact := Decimal(text)) == exact.to_integral_value() else number


_loads = partial(json.loads, parse_float=_number)


class Postgres(Dialect):
    """A database on a server. It is reached with psycopg, whichever driver the URL names."""

    def __init__(self, url: sa.URL) -> None:
        self._address = read_url(url)
        self.identity = self._address.identity
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            # A pooler may hand each transaction to another server process, which would lack a prepared statement.
            creator=lambda: psycopg.connect(self._address.conninfo, prepare_threshold=None),
            poolclass=sa.NullPool,
        )

    def open_copy(self, folder: Path) -> PostgresCopy:
        return PostgresCopy(folder)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sa.Connection]:
        path = self._address.search_path
        settings = _SETTINGS | ({"search_path": path} if path else {})
        calls = ", ".join(f"set_config('{name}', {literal(value)}, true)" for name, value in settings.items())
        with self._engine.begin() as connection:
            level = "READ COMMITTED" if write else "REPEATABLE READ, READ ONLY"
            run(connection, f"SET TRANSACTION ISOLATION LEVEL {level}")
            run(connection, f"SELECT {calls}")
            driver: Any = connection.connection.driver_connection
            set_json_loads(_loads, driver)
            yield connection

    def database_name(self, connection: sa.Connection) -> str:
        return str(run(connection, "SELECT current_database()").scalar())

    def reflect(self, connection: sa.Connection) -> Schema:
        if (default := run(connection, "SELECT current_schema()").scalar()) is None:
            raise SetupError(f"the database has no schema {self._address.search_path or 'public'}: check `backend`")
        tables = {f"{table.schema}.{table.table}": table for table in catalog.relations(connection)}
        parts = {name for name, table in tables.items() if table.is_partition}
        schema = Schema(connection, parts, {name for name, table in tables.items() if table.inherited}, default)
        schema.foreign_keys = catalog.foreign_keys(connection, schema)
        for table in tables.values():
            name = schema.name_of(table.schema, table.table)
            schema.sql_types[name] = {column: kind for column, kind, *_ in table.columns}
            if not (table.readable or table.is_partition):
                schema.unreadable.add(name)
        return schema

    def keep_writers_out(self, connection: sa.Connection, schema: Schema, left_alone: Collection[str]) -> None:
        if tables := [table.own_rows for table in watched(connection, schema, left_alone).values() if table.writable]:
            run(connection, f"LOCK TABLE {', '.join(tables)} IN SHARE ROW EXCLUSIVE MODE")

    def replace(self, connection: sa.Connection, schema: Schema, seed: Seed) -> None:
        """A row that another table refers to is updated in place, since deleting it would fail or cascade."""
        tables = {table.name: table for table in seed}
        groups = [[tables[name] for name in group] for group in schema.parents_first(tables)]
        filled = {name for name, table in tables.items() if dialect.count(connection, table)}
        keys = [key for key in schema.foreign_keys if key.parent in filled]
        outside = [key for key in keys if key.table not in tables and _any_refers(connection, schema, key)]
        held = schema.ancestors({key.parent for key in outside}, tables)
        keys = [key for key in keys if key.parent in held]
        events = catalog.INSERT | catalog.DELETE | (catalog.UPDATE if held else 0)
        triggers = catalog.triggers_on(connection, schema, tables, events)
        with _blaming(tables), catalog.switched_off(connection, triggers):
            _run_together(connection, [f"DELETE FROM {tables[name].own_rows}" for name in filled - held])
            for table in (table for group in reversed(groups) for table in group if table.name in held):
                unused = (f"NOT EXISTS ({_referrers(schema, key)})" for key in keys if key.parent == table.name)
                run(connection, f"DELETE FROM {table.own_rows} p WHERE {' AND '.join(unused) or 'true'}")
            for group in groups:
                with _blaming([table.name for table in group]):
                    inserts = [
                        _insert(table, _filled_in(connection, table, rows, [t for t in triggers if t.of == table.name]))
                        + _on_conflict(connection, table, keys)
                        for table in group
                        for rows in _by_columns(table, seed[table].values())
                    ]
                    _run_together(connection, inserts)
            _refuse_stale_parents(connection, schema, keys, set(tables))
            stale = [f"DELETE FROM {tables[name].own_rows} p WHERE {_STALE.format('p')}" for name in held]
            _run_together(connection, stale)
        for key in outside:  # ON UPDATE CASCADE, from a column other than the primary key.
            if run(connection, f"SELECT FROM {schema.own_rows(key.table)} c WHERE NOT {_STALE.format('c')}").rowcount:
                raise dialect.referred_to(key.table, key.parent)
        if stale := views.refresh(connection, schema, tables):
            raise SetupError(
                f"the materialized view {stale[0]} would not show the seed, and only its owner can refresh it: "
                "give `backend` the owner's login"
            )
        sequences.move_past(connection, schema, seed)

    def read(self, connection: sa.Connection, table: Table) -> list[Row]:
        return run(connection, f"SELECT json_agg(r.*) FROM ({dialect.select_all(table)}) r").scalar() or []

    def normalize(self, connection: sa.Connection, table: Table, rows: list[Row]) -> list[Row]:
        with _blaming([table.name]):
            queries = (f"SELECT row_to_json(r.*) FROM {_records(table, [row], row)}" if row else "" for row in rows)
            return [run(connection, query).scalar_one() if query else {} for query in queries]

    def activity(self) -> Activity:
        with self._engine.connect() as connection:
            return Activity(*run(connection, _ACTIVITY).one())

    def stamp_order(self, connection: sa.Connection, schema: Schema, left_alone: Collection[str]) -> list[str]:
        return [self._address.conninfo, fingerprint_query(watched(connection, schema, left_alone))]


def _run_together(connection: sa.Connection, statements: list[str]) -> None:
    catalog.at_once(connection, {f"s{number}": text for number, text in enumerate(statements)})


@contextmanager
def _blaming(tables: Iterable[str]) -> Iterator[None]:
    """Turn the server's refusal of a value into a `SeedError`."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        if isinstance(error, sa.exc.OperationalError):
            raise
        names, named = list(tables), getattr(getattr(error.orig, "diag", None), "table_name", None)
        table = next((name for name in names if name.rpartition(".")[2] == named), names[0])
        raise SeedError((table,), f"{table} cannot hold a row: {dialect.reason(error)}", "correct the row") from None


def _records(table: Table, rows: list[Row], names: Collection[str]) -> str:
    """An expression that gives these columns of the rows their types."""
    for name, column in table.columns.items():
        if isinstance(column.type, sa.JSON):
            rows = [row | {name: as_json(row[name])} if isinstance(row.get(name), str) else row for row in rows]
        elif isinstance(column.type, sa.DateTime) and not column.type.timezone:
            rows = [row | {name: _without_zone(row[name])} if _is_zoned(row.get(name)) else row for row in rows]
    if not names:
        return f"generate_series(1, {len(rows)}) r"
    columns = ", ".join(f"{quote(name)} {table.columns[name].sql_type}" for name in names)
    return f"json_to_recordset({literal(json.dumps(rows, ensure_ascii=False))}) r ({columns})"


def _is_zoned(value: Any) -> bool:
    return isinstance(value, str) and _HAS_ZONE.search(value) is not None


def _without_zone(text: str) -> str:
    with suppress(ValueError):
        return in_utc(text).isoformat()
    return text


def _by_columns(table: Table, rows: Iterable[Row]) -> list[list[Row]]:
    """The rows in groups that name the same columns, so that those which a row leaves out get their defaults."""
    groups: dict[frozenset[str], list[Row]] = {}
    for row in _numbered(table, list(rows)):
        groups.setdefault(frozenset(row), []).append(row)
    return list(groups.values())


def _insert(table: Table, rows: list[Row]) -> str:
    listed = ", ".join(map(quote, rows[0]))
    into = f"{table.sql} ({listed})" if listed else table.sql
    return f"INSERT INTO {into} OVERRIDING SYSTEM VALUE SELECT {listed} FROM {_records(table, rows, rows[0])}"


def _on_conflict(connection: sa.Connection, table: Table, keys: list[ForeignKey]) -> str:
    """The clause by which a seed's row takes the place of one that had to stay; none if the table was emptied."""
    target = next((table.key or key.parent_columns for key in keys if key.parent == table.name), ())
    if not target:
        return ""
    fixed = set(connection.exec_driver_sql(_ALWAYS_IDENTITY, (table.sql,)).scalars())
    names = [quote(name) for name, column in table.columns.items() if not column.computed and name not in fixed]
    changes = ", ".join(f"{name} = EXCLUDED.{name}" for name in names)
    return f" ON CONFLICT ({', '.join(map(quote, target))}) DO UPDATE SET {changes}"


def _filled_in(connection: sa.Connection, table: Table, rows: list[Row], triggers: list[Trigger]) -> list[Row]:
    """The rows with what the table's triggers put in the columns that they leave out, such as a search vector.

    The triggers run on an insert that is rolled back, so nothing else that they do remains.
    """
    if not (fillers := [trigger for trigger in triggers if trigger.fills_in]):
        return rows
    filled: list[str] = []
    trial = connection.begin_nested()
    with suppress(sa.exc.DBAPIError):  # One that refuses a row has nothing to add to it.
        for trigger in fillers:
            trigger.switch(connection, on=True)
        returning = f" RETURNING row_to_json({table.sql}.*)::text"
        filled = list(run(connection, _insert(table, rows) + returning).scalars())
    trial.rollback()
    if len(filled) != len(rows):
        return rows
    stored = [name for name, column in table.columns.items() if not column.computed]
    return [{name: full[name] for name in stored} | row for full, row in zip(map(_loads, filled), rows, strict=True)]


def _numbered(table: Table, rows: list[Row]) -> list[Row]:
    """Give rows that leave out a serial key the next numbers, whatever the sequence has reached."""
    key = table.single_key
    if not key or not (table.columns[key].volatile and isinstance(table.columns[key].type, sa.Integer)):
        return rows
    missing = [index for index, row in enumerate(rows) if key not in row]
    if missing:
        last = max((int(row[key]) for row in rows if str(row.get(key)).isdecimal()), default=0)
        for number, index in enumerate(missing, last + 1):
            rows[index] = rows[index] | {key: number}
    return rows


def _referrers(schema: Schema, key: ForeignKey) -> str:
    """A query for the rows `c` that refer to a row `p`."""
    pairs = zip(key.columns, key.parent_columns, strict=True)
    return f"SELECT 1 FROM {schema.own_rows(key.table)} c WHERE " + " AND ".join(
        f"c.{quote(column)} = p.{quote(target)}" for column, target in pairs
    )


def _any_refers(connection: sa.Connection, schema: Schema, key: ForeignKey, child: str = "", parent: str = "") -> bool:
    referrers = f"{_referrers(schema, key)}{child}"
    query = f"SELECT 1 FROM {schema.own_rows(key.parent)} p WHERE EXISTS ({referrers}){parent} LIMIT 1"
    return run(connection, query).first() is not None


def _refuse_stale_parents(connection: sa.Connection, schema: Schema, keys: list[ForeignKey], named: set[str]) -> None:
    for key in keys:
        fresh = f" AND NOT {_STALE.format('c')}" if key.table in named else ""
        if _any_refers(connection, schema, key, fresh, f" AND {_STALE.format('p')}"):
            if key.table not in named:
                raise dialect.referred_to(key.table, key.parent)
            what = f"{', '.join(key.columns)} refers to no row of {key.parent}"
            problem = f"a row of {key.table} breaks a foreign key: {what}"
            raise SeedError((key.table,), problem, f"add that row to {key.parent}, or correct the value")
