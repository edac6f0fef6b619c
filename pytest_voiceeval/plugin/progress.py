"""A line now and then while calls are under way, so that a long one does not look like a hang."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Self

from pytest_voiceeval.errors import printable

# Seconds without a finished test after which to speak up.
_INTERVAL = 20.0


class Progress:
    def __init__(self, calls: Collection[str]) -> None:
        self._calls, self._done = calls, 0
        self._running: dict[str, float] = {}
        self._last_output = time.monotonic()
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        # pytest captures the terminal's descriptor while a test runs, so keep one of our own.
        with suppress(OSError, ValueError):
            threading.Thread(target=self._watch, args=(os.dup(sys.stdout.fileno()),), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid in self._calls:
            self._running[nodeid] = time.monotonic()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._running.pop(nodeid, None)
        self._done += nodeid in self._calls
        self._last_output = time.monotonic()

    def _watch(self, descriptor: int) -> None:
        with suppress(OSError), os.fdopen(descriptor, "w", errors="replace") as terminal:
            while not self._stop.wait(1):
                now = time.monotonic()
                if (running := dict(self._running)) and now - self._last_output >= _INTERVAL:
                    self._last_output = now
                    calls = [f"{node.rpartition('::')[2]} ({now - since:.0f} s)" for node, since in running.items()]
                    more = f" and {len(calls) - 3} more" if len(calls) > 3 else ""
                    done = f"{self._done} of {len(self._calls)} done"
                    text = f"voiceeval: {done}; under way: {', '.join(calls[:3])}{more}"
                    print(f"\n{printable(text)}", file=terminal, flush=True)
