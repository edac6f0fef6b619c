"""Keeps a database safe across the calls of a run: each starts from the state before the run, and so does the next run.

The database is copied before the first call. Before each later one, and when the run ends, all that differs from the
copy is undone, provided that we saw a call of ours write it. Anything else stops the run, and is not touched.
"""

from __future__ import annotations

import json
import logging
import os
import shutil
import time
from collections.abc import Collection
from pathlib import Path

import psutil
import sqlalchemy as sa

from pytest_voiceeval.backends.base import CallInfo
from pytest_voiceeval.backends.sql.copy import Changes
from pytest_voiceeval.backends.sql.dialect import Dialect
from pytest_voiceeval.backends.sql.journal import Journal, JournalEntry
from pytest_voiceeval.backends.sql.schema import Schema
from pytest_voiceeval.backends.sql.witness import Witness, stamper
from pytest_voiceeval.config import worker_name
from pytest_voiceeval.errors import SetupError, plural
from pytest_voiceeval.files import write_atomically

logger = logging.getLogger(__name__)

_WITNESS = Witness()
_WAYS_ON = (
    "Nothing was changed. `voiceeval restore` puts the database back as it was before that run, and saves the rows "
    "that it removes; `voiceeval restore --keep` leaves it as it is"
)


class Keeper:
    """Works on one database, while its lock is held. Keeps the entry of the call under way."""

    def __init__(self, dialect: Dialect, name: str, root: Path, *, may_clear: bool) -> None:
        self._dialect, self._name, self._root, self._may_clear = dialect, name, root, may_clear
        self._journal = Journal(dialect.identity)
        self.copy = dialect.open_copy(self._journal.copy)
        self._entry: JournalEntry | None = None

    @property
    def has_journal(self) -> bool:
        return self._journal.read() is not None

    def undo_last_call(self) -> None:
        """Raises `SetupError` if the database was written after that call had been read."""
        if (entry := self._journal.read()) is None:
            return
        self.copy.left_alone = entry.left_alone
        untouched = self._is_as_the_killed_run_left_it(entry)
        in_this_run = entry.ended and psutil.pid_exists(entry.process)
        with self._dialect.transaction(write=True) as connection:
            schema = self._dialect.reflect(connection)
            self._dialect.keep_writers_out(connection, schema, entry.left_alone)
            changes = self.copy.changes(connection, schema)
            unseen = set() if untouched else entry.unseen(changes) - (entry.ignored if in_this_run else set())
            if unseen and not (self._may_clear and unseen <= entry.seeded):
                raise SetupError(f"{self._explain(entry, unseen, changes)}. {_WAYS_ON}")
            is_unrecorded = unseen or (not entry.ended and entry.unseen(changes))
            if is_unrecorded and (saved := self._save_added(connection, schema, changes)):
                logger.warning("undid writes that %s did not record; their rows are in %s", entry.call, saved)
            self.copy.undo(connection, schema, changes)
        self._journal.write(
            JournalEntry(process=os.getpid(), worker=entry.worker, left_alone=entry.left_alone, ended=True)
        )
        if unseen and in_this_run:
            raise SetupError(self._explain(entry, unseen, changes))

    def keep_copy(self, connection: sa.Connection, schema: Schema, left_alone: set[str]) -> None:
        """Copy the database, unless the run has a copy of the same tables."""
        entry, self.copy.left_alone = self._journal.read(), left_alone
        if entry is None or entry.left_alone != left_alone:
            self._journal.start()
            self.copy.take(connection, schema)
            self._journal.write(
                JournalEntry(process=os.getpid(), worker=worker_name(), left_alone=left_alone, ended=True)
            )

    def begin(self, connection: sa.Connection, schema: Schema, call: CallInfo, seeded: Collection[str]) -> None:
        """Note a call whose seed the transaction has written, and is about to commit."""
        self._entry = entry = JournalEntry(
            process=os.getpid(),
            worker=worker_name(),
            left_alone=set(self.copy.left_alone),
            call=call.label,
            seeded=set(seeded),
            ignored={name for name in schema.names if call.ignores(name)},
        )
        entry.note(self.copy.changes(connection, schema, seeded))
        self._journal.stamp.unlink(missing_ok=True)
        self._journal.write(entry)
        _WITNESS.watch(self._journal.stamp, self._dialect.stamp_order(connection, schema, entry.left_alone))

    def changes(self, connection: sa.Connection, schema: Schema) -> Changes:
        """What differs from the copy. It counts as the call's doing from now on."""
        assert self._entry
        changes = self.copy.changes(connection, schema)
        self._entry.note(changes)
        self._journal.write(self._entry)
        return changes

    def end(self) -> None:
        """Note that the call's last writes have been read."""
        if self._entry:
            self._entry.ended = True
            self._journal.write(self._entry)
            _WITNESS.dismiss(self._journal.stamp)
            self._entry = None

    def release(self) -> None:
        """Put the database back as it was before the run, and drop the copy."""
        _WITNESS.close()
        self.undo_last_call()
        self._forget()

    def restore(self) -> Path | None:
        """Undo all that differs from the copy, whoever wrote it. Returns the file that holds the removed rows."""
        entry = self._journal.read()
        assert entry
        self.copy.left_alone = entry.left_alone
        with self._dialect.transaction(write=True) as connection:
            schema = self._dialect.reflect(connection)
            self._dialect.keep_writers_out(connection, schema, entry.left_alone)
            changes = self.copy.changes(connection, schema)
            saved = self._save_added(connection, schema, changes)
            self.copy.undo(connection, schema, changes)
        self._forget()
        return saved

    def keep(self) -> Path:
        """Leave the database as it is. Returns where its copy now is, which may have rows that it has lost."""
        kept = Path(shutil.move(self._journal.copy, self._new_folder("kept")))
        self._forget()
        return kept

    def _forget(self) -> None:
        _WITNESS.dismiss(self._journal.stamp)
        _WITNESS.close()
        self._journal.forget()

    def _save_added(self, connection: sa.Connection, schema: Schema, changes: Changes) -> Path | None:
        """Write the rows that an undo would remove to a file, since they are in no call's record."""
        added = {name: change.added for name, change in changes.items() if change.added and not change.internal}
        if not added:
            return None
        rows = {name: self.copy.decode(connection, schema.table(connection, name), new) for name, new in added.items()}
        folder = self._new_folder("removed")
        write_atomically(folder / "rows.json", json.dumps(rows, ensure_ascii=False, indent=1))
        return folder / "rows.json"

    def _new_folder(self, kind: str) -> Path:
        folder = self._root / "voiceeval-runs" / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{self._journal.folder.name}"
        write_atomically(folder / ".gitignore", "*\n")
        return folder

    def _is_as_the_killed_run_left_it(self, entry: JournalEntry) -> bool:
        """Whether nobody has written since a call was cut short, so that all which differs is that call's."""
        if entry.ended or not self._journal.stamp.is_file():
            return not entry.ended and entry.process == os.getpid() and _WITNESS.is_watching(self._journal.stamp)
        with self._dialect.transaction(write=False) as connection:
            order = self._dialect.stamp_order(connection, self._dialect.reflect(connection), entry.left_alone)
        with stamper(*order) as stamp:
            return stamp() == self._journal.stamp.read_text(encoding="utf-8")

    def _explain(self, entry: JournalEntry, unseen: set[str], changes: Changes) -> str:
        tables = with_counts({name: changes[name].size if name in changes else 0 for name in unseen}, "changed row")
        if not entry.ended:
            return f"a run was killed during {entry.call}, and {self._name} has been written since: {tables}"
        return (
            f"{self._name} was written after {entry.call or 'the last call'} had been read: {tables}. If the bot wrote "
            "that, the call's verdict missed it: raise the profile's `backend_wait`. Nothing else may write to the "
            "database during a run, except to the tables of `backend_ignore`"
        )


def with_counts(counts: dict[str, int], noun: str) -> str:
    return ", ".join(f"{name} ({count:,} {plural(noun, count)})" for name, count in sorted(counts.items()))
