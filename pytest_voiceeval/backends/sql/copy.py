"""A copy of a database as it was before a run: it shows what a call changed in any table, and undoes that."""

from __future__ import annotations

import hashlib
import mmap
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pytest_voiceeval.backends.sql.schema import Row, Schema, Table
from pytest_voiceeval.errors import SetupError


@dataclass
class TableChange:
    """The rows that one table has lost and gained, as the database stores them. An updated row is in both."""

    removed: list[Any]
    added: list[Any]
    internal: bool = False
    """The table is an index or a counter, which follows other tables. It is undone, and never compared."""

    @classmethod
    def between(cls, before: list[Any], after: list[Any], *, internal: bool = False) -> TableChange:
        if not (before and after):
            return cls(before, after, internal)
        old, new = Counter(before), Counter(after)
        return cls(list((old - new).elements()), list((new - old).elements()), internal)

    @property
    def size(self) -> int:
        return max(len(self.removed), len(self.added))

    @property
    def digest(self) -> str:
        """The same for the same rows in any order."""
        sides = ("\n".join(sorted(map(repr, rows))) for rows in (self.removed, self.added))
        return hashlib.sha256("\0".join(sides).encode(errors="replace")).hexdigest()


Changes = dict[str, TableChange]


class Copy(ABC):
    """The copy's files are in `folder`, so it outlives a process that is killed.

    The tables of `left_alone` are never read or changed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.left_alone: Collection[str] = ()

    @abstractmethod
    def take(self, connection: sa.Connection, schema: Schema) -> None:
        """Copy the database as the transaction, which has written nothing yet, sees it."""

    @abstractmethod
    def changes(self, connection: sa.Connection, schema: Schema, only: Collection[str] | None = None) -> Changes:
        """The tables that differ from their copies. A table that was made since had no rows."""

    @abstractmethod
    def undo(self, connection: sa.Connection, schema: Schema, changes: Changes) -> None:
        """Make the tables equal their copies, with no trigger firing. `changes` are this transaction's."""

    @abstractmethod
    def decode(self, connection: sa.Connection, table: Table, rows: list[Any]) -> list[Row]:
        """The rows of a `TableChange` as JSON data."""

    def holds(self, text: str) -> bool:
        """Whether an id stands anywhere in the copy. A UUID may be stored without its hyphens."""
        forms = {text.encode(errors="replace"), text.replace("-", "").encode(errors="replace")}
        for file in self.folder.iterdir():
            if file.stat().st_size:
                with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    if any(data.find(form) >= 0 for form in forms):
                        return True
        return False

    def reshaped(self, table: str) -> SetupError:
        return SetupError(
            f"the table {table} was dropped or altered during a run, so its rows cannot be compared or put back. "
            f"Their copy is in {self.folder}. Migrate the database before the run, and go on from its present state "
            "with `voiceeval restore --keep`"
        )
