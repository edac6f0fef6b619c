"""Materialized views, which keep what their tables held when they were last refreshed."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from psycopg.sql import quote as literal

from pytest_voiceeval.backends.sql.dialect import run
from pytest_voiceeval.backends.sql.schema import Schema

# A view comes after all those that it reads. A table's rows also show in the table that it inherits from.
_READERS = """WITH RECURSIVE reads (reader, source) AS (
        SELECT ev_class, refobjid FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
        WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND rulename = '_RETURN'
            AND refobjid <> ev_class
        UNION SELECT inhparent, inhrelid FROM pg_inherits
    ), reached (relation, depth) AS (
        SELECT unnest({}::text[]::regclass[])::oid, 0
        UNION SELECT reader, depth + 1 FROM reads JOIN reached ON source = relation
    )
    SELECT c.oid::regclass::text, pg_has_role(relowner, 'USAGE') FROM reached JOIN pg_class c ON c.oid = relation
    WHERE relkind = 'm' AND relispopulated GROUP BY c.oid, relowner ORDER BY max(depth)"""


class View(NamedTuple):
    sql: str
    owned: bool


def refresh(connection: sa.Connection, schema: Schema, tables: Collection[str]) -> list[str]:
    """Refresh those that read any of the tables. Returns the names of those that only another login may refresh."""
    views = [View(*row) for row in run(connection, _READERS.format(literal([schema.sql(name) for name in tables])))]
    for view in views:
        if view.owned:
            run(connection, f"REFRESH MATERIALIZED VIEW {view.sql}")
    return [view.sql for view in views if not view.owned]
