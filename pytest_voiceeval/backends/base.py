"""What a trial needs of the place in which a bot keeps its state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_voiceeval.backends.structure import Structure
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.paths import Address, covers


@dataclass(frozen=True)
class CallInfo:
    """What a backend is told of the call."""

    call_id: str
    now: str | None = None
    label: str = "a call"
    """The call in words, for a message."""
    reads: frozenset[str] = frozenset()
    """The tables that the scenario's gates name."""
    ignore: Sequence[str] = ()
    """The paths whose changes are not compared."""

    def ignores(self, table: str) -> bool:
        return covers(self.ignore, table)


class Backend(ABC):
    """Seeded before a call and read after it. One is made for each trial, and making it does no I/O.

    Its methods raise `SetupError` if it cannot be used, and `SeedError` for data that it cannot hold.
    """

    name: str
    """For messages and the record, so it holds no password."""
    wait: float = 0
    """Seconds without a write after which a call's state is final."""
    ignore: Sequence[str] = ()
    """The paths whose changes the profile does not want compared."""
    is_being_written: bool = False
    """Whether a write had begun and was not yet committed, at the last snapshot."""

    @property
    def identity(self) -> str:
        """Calls on backends with the same identity take turns."""
        return self.name

    def ignores(self, table: str) -> bool:
        return covers(self.ignore, table)

    @abstractmethod
    async def seed(self, state: State, call: CallInfo) -> State:
        """Replace the data with `state`, which must not be changed. Returns it as a snapshot would have it."""

    @abstractmethod
    async def snapshot(self, call: CallInfo) -> State:
        """The data as it is now, as JSON data."""

    def finish(self) -> None:  # noqa: B027
        """Take the last snapshot as all that the call wrote."""

    def release(self) -> None:  # noqa: B027
        """After the last of a series of calls: put back what they changed."""

    def earlier_rows(self) -> State:
        """Of the tables that only the last snapshot has: its rows as they were before the call."""
        return {}

    def structure(self) -> Structure:
        return Structure()

    async def normalize(self, expected: State, seeded: State) -> State:
        """An expected state as a user wrote it, in the form that a snapshot of it would have."""
        return expected

    async def normalize_value(self, address: Address, value: Any) -> Any:
        """As `normalize`, for the value at one address."""
        return value
