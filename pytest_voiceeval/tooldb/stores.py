"""Where a `ToolDB` keeps its data: in memory, or in a database of the user's own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from pytest_voiceeval.tooldb.copy_on_write import Copies, Draft, State, plain_copy


class Store(Protocol):
    """One side's data, and how a tool gets at it."""

    def transaction(self) -> AbstractContextManager[Any]:
        """Yields what a tool gets as `db`. An exception undoes its writes."""

    def state(self) -> State:
        """The data as it is now. Later writes leave the result alone, and nobody may change it."""

    def close(self) -> None: ...


class MemoryStore:
    """Holds the latest committed state, which shares its untouched rows with the seed."""

    def __init__(self, seed: State) -> None:
        self._state = seed
        self.copies = Copies()

    @contextmanager
    def transaction(self) -> Iterator[Draft]:
        draft = Draft(self._state, copies=self.copies)
        yield draft
        self._state = draft.commit()

    def state(self) -> State:
        return self._state

    def close(self) -> None:
        pass


class OwnStore:
    """A handle such as a `sqlite3.Connection`. If it is a context manager, that is its transaction."""

    def __init__(self, handle: Any, snapshot: Callable[[Any], State]) -> None:
        self._handle, self._snapshot = handle, snapshot

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        with self._handle if isinstance(self._handle, AbstractContextManager) else nullcontext():
            yield self._handle

    def state(self) -> State:
        state: State = plain_copy(self._snapshot(self._handle))
        return state

    def close(self) -> None:
        if hasattr(self._handle, "close"):
            self._handle.close()
