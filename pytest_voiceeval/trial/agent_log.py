"""Collects what an agent logs and prints during its call, in this process or in a server that the run started."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO, cast

# Of a log that is longer, the end is kept.
_MAX_ENTRIES, _MAX_BYTES = 20_000, 2_000_000

_own: ContextVar[list[str]] = ContextVar("agent_log")
_open: list[list[str]] = []
_hooks = ExitStack()


def _keep(text: str) -> None:
    """Add to the log of the call that this task belongs to. A thread of the agent's has none, and adds to all."""
    own = _own.get(None)
    for log in _open if own is None else [own]:
        log.append(text)
        del log[:-_MAX_ENTRIES]


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith("pytest_voiceeval"):
            with suppress(TypeError, ValueError):  # A bad format is for the other handlers to report.
                _keep(f"{record.levelname} {record.name}: {self.format(record)}\n")


class _Tee:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        _keep(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def collecting(log: list[str], server_log: Path | None) -> Iterator[None]:
    """Fill `log` with pieces of text. Several calls may be collecting at once."""
    start = server_log.stat().st_size if server_log and server_log.is_file() else 0
    if not _open:
        logging.root.addHandler(handler := _Handler())
        _hooks.callback(logging.root.removeHandler, handler)
        _hooks.enter_context(redirect_stdout(cast(TextIO, _Tee(sys.stdout))))
        _hooks.enter_context(redirect_stderr(cast(TextIO, _Tee(sys.stderr))))
        if loguru := sys.modules.get("loguru"):  # Pipecat's.
            _hooks.callback(_remove_sink, loguru.logger, loguru.logger.add(_keep, level="INFO", colorize=False))
    _open.append(log)
    token = _own.set(log)
    try:
        yield
    finally:
        _own.reset(token)
        _open[:] = [other for other in _open if other is not log]
        if not _open:
            _hooks.close()
        if server_log and server_log.is_file():
            with server_log.open("rb") as file:
                file.seek(max(start, server_log.stat().st_size - _MAX_BYTES))
                log.append(file.read().decode(errors="replace"))


def _remove_sink(logger: Any, sink: int) -> None:
    with suppress(ValueError):  # The agent has removed them all.
        logger.remove(sink)
