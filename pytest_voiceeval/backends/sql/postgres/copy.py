"""PostgreSQL's copy is a file of each table's rows as text. A fingerprint tells which tables need not be read again."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from psycopg.sql import quote as literal
from pydantic import BaseModel

from pytest_voiceeval.backends.sql.copy import Changes, Copy, TableChange
from pytest_voiceeval.backends.sql.dialect import quote, run
from pytest_voiceeval.backends.sql.postgres import catalog, sequences, views
from pytest_voiceeval.backends.sql.postgres.catalog import Relation
from pytest_voiceeval.backends.sql.schema import Row, Schema, Table
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.files import write_atomically

# A table is fetched in pieces of about this many bytes: one value costs less than a row each, and holds at most 1 GB.
_PIECE_BYTES = 50_000_000


class _Manifest(BaseModel):
    """For each table that had rows, its columns and its fingerprint while it holds just those rows."""

    columns: dict[str, list[list[str]]] = {}
    fingerprints: dict[str, str] = {}
    positions: sequences.Positions = {}


def fingerprint_query(tables: dict[str, Relation]) -> str:
    """Each table's name and fingerprint, which is null if it is empty.

    `xmin` is the transaction that wrote a row, so any insert or update changes its sum, and any delete the count.
    """
    columns = "count(*) || ' ' || sum(age('3'::xid)::bigint - age(xmin)) || ' ' || min(tableoid)"
    selects = [f"SELECT {literal(name)}, {columns} FROM {table.own_rows}" for name, table in tables.items()]
    return " UNION ALL ".join([*selects, "SELECT '', null WHERE false"]) + " ORDER BY 1"


def watched(connection: sa.Connection, schema: Schema, left_alone: Collection[str]) -> dict[str, Relation]:
    tables = {schema.name_of(found.schema, found.table): found for found in catalog.relations(connection)}
    return {name: table for name, table in tables.items() if not table.is_partition and name not in left_alone}


class PostgresCopy(Copy):
    """Keeps the manifest, once it has been read."""

    def take(self, connection: sa.Connection, schema: Schema) -> None:
        tables = watched(connection, schema, self.left_alone)
        self._manifest = manifest = _Manifest(positions=sequences.positions(connection, schema, self.left_alone))
        for name, fingerprint in _fingerprints(connection, tables).items():
            manifest.columns[name], manifest.fingerprints[name] = tables[name].columns, fingerprint
            self._file(name).write_text("\n".join(_pieces(connection, tables[name], fingerprint)), encoding="utf-8")
        self._save()

    def changes(self, connection: sa.Connection, schema: Schema, only: Collection[str] | None = None) -> Changes:
        tables, manifest = watched(connection, schema, self.left_alone), self._manifest
        for name, columns in manifest.columns.items():
            if name not in tables or tables[name].columns != columns:
                raise self.reshaped(name)
        tables = {name: table for name, table in tables.items() if only is None or name in only}
        fingerprints, found = _fingerprints(connection, tables), {}
        for name, table in tables.items():
            if (fingerprint := fingerprints.get(name)) != manifest.fingerprints.get(name):
                now = _parsed(_pieces(connection, table, fingerprint) if fingerprint else [])
                change = TableChange.between(self._rows(name), now)
                if change.size:
                    found[name] = change
                elif fingerprint:
                    manifest.fingerprints[name] = fingerprint
        return found

    def undo(self, connection: sa.Connection, schema: Schema, changes: Changes) -> None:
        tables, lost = watched(connection, schema, self.left_alone), [n for n, c in changes.items() if c.removed]
        events = catalog.DELETE | (catalog.INSERT | catalog.UPDATE if lost else 0)
        # Only a row that refers to a value that we put back can be lost to a cascade.
        reached = {*changes, *schema.descendants(lost)}
        with catalog.switched_off(connection, catalog.triggers_on(connection, schema, changes, events)):
            attempt, is_undone = connection.begin_nested(), False
            with suppress(sa.exc.IntegrityError):  # As when two rows have swapped a unique value.
                statements: dict[str, str] = {}
                for number, (name, change) in enumerate(changes.items()):
                    statements |= _undoing(connection, f"t{number}", tables[name], _target(schema, name), change)
                catalog.at_once(connection, statements)
                is_undone = not self.changes(connection, schema, reached)
            if is_undone:
                attempt.commit()
            else:
                attempt.rollback()
                self._write_anew(connection, schema, tables, schema.descendants(changes))
        views.refresh(connection, schema, changes)
        sequences.put_back(connection, schema, self._manifest.positions, self.left_alone)
        self._save()

    def _write_anew(
        self, connection: sa.Connection, schema: Schema, tables: dict[str, Relation], names: set[str]
    ) -> None:
        """Empty tables and fill them from the copy. That is slow, and no order of updates can stand in its way."""
        if unread := sorted(names - tables.keys()):
            raise SetupError(
                f"cannot put the database back without rewriting {', '.join(unread)}, which is ignored. To go on from "
                "its present state, run `voiceeval restore --keep`"
            )
        catalog.triggers_on(connection, schema, names, catalog.DELETE | catalog.INSERT | catalog.UPDATE)
        numbered = {f"t{number}": name for number, name in enumerate(names)}
        catalog.at_once(connection, {label: f"DELETE FROM {tables[name].own_rows}" for label, name in numbered.items()})
        sources = {label: (tables[name], self._rows(name)) for label, name in numbered.items()}
        catalog.at_once(
            connection,
            {label: _insert(t, f"{_typed(t.sql, rows)} old") for label, (t, rows) in sources.items() if rows},
        )

    def _rows(self, name: str) -> list[str]:
        is_kept = name in self._manifest.columns
        return _parsed(self._file(name).read_text(encoding="utf-8").split("\n") if is_kept else [])

    def decode(self, connection: sa.Connection, table: Table, rows: list[Any]) -> list[Row]:
        return run(connection, f"SELECT json_agg(r.*) FROM {_typed(table.sql, rows)} r").scalar() or []

    @cached_property
    def _manifest(self) -> _Manifest:
        return _Manifest.model_validate_json((self.folder / "manifest.json").read_bytes())

    def _save(self) -> None:
        write_atomically(self.folder / "manifest.json", self._manifest.model_dump_json())

    def _file(self, name: str) -> Path:
        return self.folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.jsonl"


def _fingerprints(connection: sa.Connection, tables: dict[str, Relation]) -> dict[str, str]:
    return {name: found for name, found in run(connection, fingerprint_query(tables)) if found}


def _pieces(connection: sa.Connection, table: Relation, fingerprint: str) -> list[str]:
    """JSON arrays of the rows, each row as PostgreSQL writes a record."""
    size = f"""SELECT greatest(pg_table_size({literal(table.sql)}), sum(pg_table_size(relid)))
        FROM pg_partition_tree({literal(table.sql)})"""
    count = min(int(run(connection, size).scalar_one()) // _PIECE_BYTES // 2 + 1, int(fingerprint.split()[0]))
    groups = f" GROUP BY abs(hashtid(ctid)::bigint) % {count}" if count > 1 else ""
    return list(run(connection, f"SELECT json_agg((r.*)::text)::text FROM {table.own_rows} r{groups}").scalars())


def _parsed(pieces: list[str]) -> list[str]:
    return [row for piece in pieces for row in json.loads(piece)]


def _insert(table: Relation, source: str) -> str:
    stored = ", ".join(quote(name) for name, _, generated, _ in table.columns if not generated)
    return f"INSERT INTO {table.sql} ({stored}) OVERRIDING SYSTEM VALUE SELECT {stored} FROM {source}"


def _typed(table: str, rows: list[str]) -> str:
    return f"unnest({literal(rows)}::text[]::{table}[])"


def _target(schema: Schema, name: str) -> tuple[str, ...]:
    """The columns by which other rows refer to a table's. Such a row is updated, since a delete would cascade."""
    return next((key.parent_columns for key in schema.foreign_keys if key.parent == name), ())


def _undoing(
    connection: sa.Connection, label: str, table: Relation, target: tuple[str, ...], change: TableChange
) -> dict[str, str]:
    """Statements that delete, update and insert in that order, since each may free a unique value for the next."""
    left, places = Counter(change.added), []
    for part, place, row in run(connection, f"SELECT tableoid, ctid::text, (r.*)::text FROM {table.own_rows} r"):
        if left[row] > 0:
            left[row] -= 1
            places.append(f"{part} {place}")
    added = f"r.tableoid || ' ' || r.ctid IN (SELECT unnest({literal(places)}::text[]))"
    if not change.removed:
        return {f"{label}_deleted": f"DELETE FROM {table.own_rows} r WHERE {added}"}
    same = " AND ".join(f"r.{quote(name)} = old.{quote(name)}" for name in target) or "false"
    free = [quote(name) for name, _, generated, identity in table.columns if not generated and identity != "a"]
    old = f"{label}_old old"
    update = f"""UPDATE {table.own_rows} r SET {", ".join(f"{name} = old.{name}" for name in free)} FROM {old}
        WHERE {added} AND {same} AND (SELECT count(*) FROM {label}_deleted) >= 0 RETURNING 1"""
    return {
        f"{label}_old": f"SELECT * FROM {_typed(table.sql, change.removed)}",
        f"{label}_deleted": f"""DELETE FROM {table.own_rows} r
            WHERE {added} AND NOT EXISTS (SELECT FROM {old} WHERE {same}) RETURNING 1""",
        f"{label}_updated": update if target and free else f"SELECT FROM {label}_deleted",
        f"{label}_inserted": f"""{_insert(table, old)}
            WHERE NOT EXISTS (SELECT FROM {table.own_rows} r WHERE {added} AND {same})
            AND (SELECT count(*) FROM {label}_deleted) + (SELECT count(*) FROM {label}_updated) >= 0""",
    }
