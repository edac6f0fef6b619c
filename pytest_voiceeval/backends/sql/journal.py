"""What a run has done to a database, kept on disk until the database is put back as it was.

<cache>/backends/<database>/journal.json   the last call, and what was seen of its writes
<cache>/backends/<database>/copy/          the database before the run
<cache>/backends/<database>/stamp          how it stood when a run was killed
"""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from pytest_voiceeval.backends.sql.copy import Changes
from pytest_voiceeval.files import cache_dir, write_atomically


class JournalEntry(BaseModel):
    """The last call on a database."""

    process: int
    worker: str
    left_alone: set[str]
    call: str = ""
    """In words, for a message."""
    seeded: set[str] = set()
    ignored: set[str] = set()
    """The tables whose changes had no bearing on its verdict."""
    seen: dict[str, str] = {}
    """The digest of each table's changes, when they were last read."""
    ended: bool = False

    def note(self, changes: Changes) -> None:
        self.seen = _digests(changes)

    def unseen(self, changes: Changes) -> set[str]:
        """The tables that have been written since. None have if all is as it was before the run."""
        now = _digests(changes)
        return {name for name in {*now, *self.seen} if now.get(name) != self.seen.get(name)} if now else set()


def _digests(changes: Changes) -> dict[str, str]:
    return {name: change.digest for name, change in changes.items() if change.size and not change.internal}


class Journal:
    """One database's folder. Only the holder of the backend's lock may use it."""

    def __init__(self, identity: str) -> None:
        self.folder = _root() / hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        self.copy, self.stamp, self._file = (self.folder / name for name in ("copy", "stamp", "journal.json"))

    def read(self) -> JournalEntry | None:
        return JournalEntry.model_validate_json(self._file.read_bytes()) if self._file.is_file() else None

    def write(self, entry: JournalEntry) -> None:
        write_atomically(self._file, entry.model_dump_json())

    def start(self) -> None:
        """Make an empty folder for a new copy, which only this user can read."""
        self.forget()
        self.folder.mkdir(mode=0o700, parents=True)
        self.copy.mkdir()

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)
        if self.folder.exists():
            shutil.rmtree(self.folder)


def workers_with_a_journal() -> Collection[str]:
    return {JournalEntry.model_validate_json(file.read_bytes()).worker for file in _root().glob("*/journal.json")}


def _root() -> Path:
    return cache_dir() / "backends"
