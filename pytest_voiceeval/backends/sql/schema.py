"""What a database says of its tables, and a seed's rows checked against that."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from pytest_voiceeval.errors import did_you_mean
from pytest_voiceeval.tooldb.copy_on_write import plain_copy
from pytest_voiceeval.tooldb.domain import SeedError
from pytest_voiceeval.tooldb.paths import Address

Row = dict[str, Any]

_TEXT_DEFAULT = re.compile(r"\(?'((?:[^']|'')*)'(?:::[\w \".\[\](),]+)?\)?")
_TEXT_OR_CAST = re.compile(r"'(?:[^']|'')*'|::[\w \".]+(?:\([\d, ]+\))?")
_CALLS_A_FUNCTION = re.compile(r'[\w"] *\(|\b(?:current_\w+|localtime\w*|session_user)\b', re.IGNORECASE)
_WORD_DEFAULTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Column:
    """One column of a table."""

    type: sa.types.TypeEngine[Any]
    nullable: bool
    default: Any = None
    """Its default, if that is a constant."""
    volatile: bool = False
    """Its default is not a constant: the time, a sequence's next value or a random id."""
    computed: bool = False
    """The database works it out from the others, and it cannot be written."""
    sql_type: str = ""
    """Its type as PostgreSQL spells it."""


@dataclass(frozen=True)
class ForeignKey:
    """The `columns` of `table` refer to the `parent_columns` of `parent`."""

    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """One table. `name` is as a seed writes it, and `sql` is quoted for a statement."""

    name: str
    sql: str
    columns: dict[str, Column]
    key: tuple[str, ...]
    own_rows: str
    """As `sql`, but without the rows of tables that inherit from it."""

    @property
    def single_key(self) -> str | None:
        return self.key[0] if len(self.key) == 1 else None

    def rows_of(self, given: Any) -> Iterator[tuple[str | int, Row]]:
        """Each row of `{key: row}` or `[rows]`, with its place there. Raises `SeedError`."""
        if not isinstance(given, dict | list | None):
            fix = "write `{primary key: row}` or a list of rows; `[]` is an empty table"
            raise SeedError((self.name,), f"the table {self.name} cannot be {given!r}", fix)
        for place, row in given.items() if isinstance(given, dict) else enumerate(given or ()):
            if row is not None:
                self.check_row((self.name, place), row)
                yield place, row

    def check_row(self, address: Address, row: Any) -> None:
        if not isinstance(row, dict):
            raise SeedError(address, f"a row of {self.name} cannot be {row!r}", "write `column: value` pairs")
        if not row.keys() <= self.columns.keys():
            name = next(name for name in row if name not in self.columns)
            raise SeedError((*address, name), f"{self.name} has no column {name!r}", did_you_mean(name, self.columns))


class Schema:
    """The names of a database's tables, all its foreign keys, and each table that has been asked for so far.

    The dialect fills in `foreign_keys`, `unreadable` and `sql_types`.

    Args:
        parts: Tables that are parts of others, such as partitions, each as `schema.table`. They are left out.
        inherited: Tables that others inherit from, in the same form.
        default: The schema whose tables a seed names without it. If it is given, statements always name it.
    """

    def __init__(
        self,
        connection: sa.Connection,
        parts: Collection[str] = (),
        inherited: Collection[str] = (),
        default: str | None = None,
    ) -> None:
        inspector = sa.inspect(connection)
        self._inherited = inherited
        self.unreadable: set[str] = set()
        """The tables of which this connection would not see every row."""
        self.sql_types: dict[str, dict[str, str]] = {}
        self._quote = connection.dialect.identifier_preparer.quote_identifier
        self._default = default or inspector.default_schema_name
        self._places: dict[str, tuple[str | None, str]] = {}
        self._views: set[str] = set()
        self._tables: dict[str, Table] = {}
        self.foreign_keys: list[ForeignKey] = []
        for schema in (set(inspector.get_schema_names()) - {"information_schema"}) if default else {"main"}:
            self._views |= {self.name_of(schema, view) for view in inspector.get_view_names(schema)}
            for table in inspector.get_table_names(schema):
                if f"{schema}.{table}" not in parts:
                    self._places[self.name_of(schema, table)] = schema if default else None, table

    @property
    def names(self) -> list[str]:
        return sorted(self._places)

    def sql(self, name: str) -> str:
        return ".".join(self._quote(part) for part in self._places[name] if part)

    def own_rows(self, name: str) -> str:
        return f"ONLY {self.sql(name)}" if ".".join(map(str, self._places[name])) in self._inherited else self.sql(name)

    def table(self, connection: sa.Connection, name: str) -> Table:
        """Raises `SeedError` for a name that is no table's."""
        if name in self._views:
            raise SeedError((name,), f"{name} is a view", "name the tables that it reads in its place")
        if name not in self._places:
            fix = did_you_mean(name, self._places) if self._places else "it has no tables: create the bot's schema"
            if inside := [other for other in self.names if other.startswith(f"{name}.")]:
                fix = f'that is a schema; start a path to one of its tables as ["{inside[0]}"], in quotes'
            raise SeedError((name,), f"the database has no table {name!r}", fix)
        if name not in self._tables:
            inspector, (schema, table) = sa.inspect(connection), self._places[name]
            columns = {column["name"]: _column(connection, column) for column in inspector.get_columns(table, schema)}
            columns |= {key: replace(columns[key], sql_type=kind) for key, kind in self.sql_types.get(name, {}).items()}
            key = tuple(inspector.get_pk_constraint(table, schema)["constrained_columns"])
            self._tables[name] = Table(name, self.sql(name), columns, key, self.own_rows(name))
        return self._tables[name]

    def parents_first(self, names: Iterable[str]) -> list[list[str]]:
        """Groups of tables, each after those that it refers to. Tables that refer to one another share a group."""
        left = list(names)
        above = {name: self.ancestors([name], left) for name in left}
        groups = []
        while left:
            first = min(left, key=lambda name: len(above[name]))
            groups.append([name for name in left if above[name] == above[first]])
            left = [name for name in left if name not in groups[-1]]
        return groups

    def ancestors(self, start: Iterable[str], among: Iterable[str]) -> set[str]:
        """The tables of `start`, and those of `among` that they refer to, directly or not."""
        found, allowed = set(start), set(among)
        while more := {key.parent for key in self.foreign_keys if key.table in found} & allowed - found:
            found |= more
        return found

    def descendants(self, start: Iterable[str]) -> set[str]:
        """The tables of `start`, and those that refer to them, directly or not."""
        found = set(start)
        while more := {key.table for key in self.foreign_keys if key.parent in found} - found:
            found |= more
        return found

    def name_of(self, schema: str | None, table: str) -> str:
        """A table's name as a seed writes it."""
        return table if schema in (None, self._default) else f"{schema}.{table}"


def _column(connection: sa.Connection, reflected: Any) -> Column:
    kind, nullable, text = reflected["type"], reflected["nullable"], str(reflected.get("default") or "null").strip()
    if reflected.get("computed"):
        return Column(kind, nullable, computed=True)
    if reflected.get("identity") or _CALLS_A_FUNCTION.search(_TEXT_OR_CAST.sub("", text)):
        return Column(kind, nullable, volatile=True)
    if quoted := _TEXT_DEFAULT.fullmatch(text):
        return Column(kind, nullable, quoted[1].replace("''", "'"))
    if re.fullmatch(r'[^\W\d]\w*|".*"', text):  # SQLite takes a bare word for text.
        return Column(kind, nullable, _WORD_DEFAULTS.get(text.lower(), text.strip('"')))
    value = connection.exec_driver_sql(f"SELECT {text}", execution_options={"no_parameters": True}).scalar()
    return Column(kind, nullable, f"\\x{value.hex()}" if isinstance(value, bytes) else plain_copy(value))
