"""PostgreSQL's sequences. A change to one is never rolled back, so it is a transaction's last step."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from psycopg.sql import quote as literal

from pytest_voiceeval.backends.sql.dialect import quote, run
from pytest_voiceeval.backends.sql.schema import Schema, Table
from pytest_voiceeval.errors import SetupError

# Each column that owns a sequence or has it in its default. A partition counts as its table.
_USES = """SELECT DISTINCT format('%I.%I', sn.nspname, s.relname), tn.nspname, t.relname, attname, seqstart,
        has_sequence_privilege(seqrelid, 'SELECT'), has_sequence_privilege(seqrelid, 'UPDATE')
    FROM (
        SELECT objid, refobjid, refobjsubid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i')
        UNION SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
        WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
    ) u (sequence, relation, number)
    JOIN pg_sequence ON seqrelid = sequence AND seqincrement > 0
    JOIN pg_class s ON s.oid = seqrelid JOIN pg_namespace sn ON sn.oid = s.relnamespace
    JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    JOIN pg_class t ON t.oid = coalesce(pg_partition_root(relation), relation)
    JOIN pg_namespace tn ON tn.oid = t.relnamespace
    WHERE has_schema_privilege(sn.oid, 'USAGE')"""
_SETTABLE = """SELECT format('%I.%I', nspname, relname)
    FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relpersistence <> 't' AND has_schema_privilege(n.oid, 'USAGE')
        AND has_sequence_privilege(seqrelid, 'SELECT') AND has_sequence_privilege(seqrelid, 'UPDATE')"""

Positions = dict[str, tuple[int, bool]]


class _Use(NamedTuple):
    sequence: str
    table: str
    column: str
    start: int
    may_read: bool
    may_set: bool


def positions(connection: sa.Connection, schema: Schema, left_alone: Collection[str]) -> Positions:
    """Where each sequence stands that can be put back: no table that keeps its new rows draws on it."""
    uses = _uses(connection, schema)
    names = set(run(connection, _SETTABLE).scalars())
    return _read(connection, names - {use.sequence for use in uses if use.table in left_alone})


def put_back(connection: sa.Connection, schema: Schema, before: Positions, left_alone: Collection[str]) -> None:
    for name, position in positions(connection, schema, left_alone).items():
        if before.get(name, position) != position:
            run(connection, f"SELECT setval({literal(name)}, {before[name][0]}, {before[name][1]})")


def move_past(connection: sa.Connection, schema: Schema, tables: Collection[Table]) -> None:
    """Have each table's sequences go on after its highest value. One that others share only ever moves forward."""
    uses, seeded = _uses(connection, schema), {table.name: table for table in tables}
    for use in uses:
        table = seeded.get(use.table)
        if table is None or not isinstance(table.columns[use.column].type, sa.Integer):
            continue
        highest = run(connection, f"SELECT max({quote(use.column)}) FROM {table.own_rows}").scalar()
        wanted = use.start if highest is None else max(use.start, highest + 1)
        last, called = _read(connection, [use.sequence])[use.sequence] if use.may_read else (use.start, False)
        behind, shared = last + called < wanted, sum(other.sequence == use.sequence for other in uses) > 1
        if behind and not (use.may_set and (use.may_read or not shared)):
            raise SetupError(
                f"the sequence {use.sequence} must be moved past the seed's rows of {use.table}: "
                f"GRANT SELECT, UPDATE ON SEQUENCE {use.sequence} to the role in `backend`"
            )
        if behind or (use.may_set and not shared):
            run(connection, f"SELECT setval({literal(use.sequence)}, {wanted}, false)")


def _uses(connection: sa.Connection, schema: Schema) -> list[_Use]:
    return [_Use(name, schema.name_of(space, table), *rest) for name, space, table, *rest in run(connection, _USES)]


def _read(connection: sa.Connection, names: Collection[str]) -> Positions:
    query = " UNION ALL ".join(f"SELECT {literal(name)}, last_value, is_called FROM {name}" for name in names)
    return {name: (value, called) for name, value, called in run(connection, query)} if names else {}
