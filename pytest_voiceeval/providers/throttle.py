"""Keeps a service's waits out of the agent's scores, and slows a run down when it meets a rate limit.

A client puts `waiting(reason)` around each wait, and the call under way hears of it through `observed_by`.

A run's workers share one small file, which is written only once a rate limit is met. It says how many calls may run at
once. A limit halves that number, once for each round of calls, and each quiet `RECOVERY` raises it by one.
"""

from __future__ import annotations

import asyncio
import logging
import os
import random
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

from pydantic import BaseModel

from pytest_voiceeval.files import safe_name, write_atomically
from pytest_voiceeval.providers.failures import warn

logger = logging.getLogger(__name__)

# Seconds. Limits are counted by the minute, and a call lasts a few.
RECOVERY = 180.0
_POLL = 0.2

Observer = Callable[[str], AbstractContextManager[object]]
_observer: ContextVar[Observer] = ContextVar("observer", default=nullcontext)
_call_began: ContextVar[float | None] = ContextVar("call_began", default=None)


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    """Report the waits of this task, and of the tasks that it starts, to `observer`."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def waiting(reason: str) -> AbstractContextManager[object]:
    """Mark a wait that is a service's doing. `reason` reads as "we waited out a rate limit"."""
    return _observer.get()(reason)


class _Shared(BaseModel):
    """What a run's workers know together: how many calls may run, since when, and which processes have one."""

    allowed: int
    halved_at: float = 0
    limited_at: float = 0
    calling: set[int] = set()

    def room(self) -> int:
        return self.allowed + int((time.time() - self.limited_at) / RECOVERY)


@asynccontextmanager
async def call_slot() -> AsyncIterator[None]:
    """Wait until the run may place one more call, and hold that place."""
    while not _take_slot():
        await asyncio.sleep(_POLL * random.uniform(1, 2))
    token = _call_began.set(time.time())
    try:
        yield
    finally:
        _call_began.reset(token)
        with _shared() as shared:
            if shared:
                shared.calling.discard(os.getpid())


def slow_down(service: str) -> None:
    """Record that the call under way met a rate limit."""
    began = _call_began.get()
    with _shared(create=began is not None) as shared:
        if began is None or shared is None:
            return
        before = shared.allowed = min(shared.room(), _workers())
        shared.calling.add(os.getpid())
        shared.limited_at = time.time()
        if began > shared.halved_at and before > 1:
            shared.allowed, shared.halved_at = before // 2, shared.limited_at
            logger.info("%s: rate limit; %d calls at once from now on", service, shared.allowed)
            warn(f"{service} is at its rate limit, so the run placed fewer calls at once. A lower -n avoids the waits")


def _take_slot() -> bool:
    with _shared() as shared:
        if shared is None:
            return True
        import psutil

        shared.calling = {pid for pid in shared.calling if pid != os.getpid() and psutil.pid_exists(pid)}
        if len(shared.calling) >= shared.room():
            return False
        shared.calling.add(os.getpid())
        return True


def _workers() -> int:
    return int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))


@contextmanager
def _shared(*, create: bool = False) -> Iterator[_Shared | None]:
    """The run's state, locked, and saved afterwards. None without workers, or before the first rate limit."""
    run = os.environ.get("PYTEST_XDIST_TESTRUNUID")
    path = run and Path(tempfile.gettempdir(), f"voiceeval-throttle-{safe_name(run)}.json")
    if not path or not (create or path.exists()):
        yield None
        return
    from filelock import FileLock

    with FileLock(path.with_suffix(".lock")):
        shared = _Shared(allowed=_workers(), limited_at=time.time())
        with suppress(FileNotFoundError):
            shared = _Shared.model_validate_json(path.read_bytes())
        yield shared
        write_atomically(path, shared.model_dump_json().encode())
