"""The process that holds the speech models for all workers: `python -m ...server FOLDER`.

It listens on loopback, and writes its port and a secret token to a file in FOLDER that only the user can read. It runs
one single-threaded job a core, and exits when its last connection closes. The system closes a process's connections
however that ends, so a killed test run leaves no server behind.
"""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import json
import os
import secrets
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pytest_voiceeval.audio.pcm import from_bytes
from pytest_voiceeval.machine import cores, return_memory
from pytest_voiceeval.providers.local import wire
from pytest_voiceeval.providers.local.models import BrokenModel, is_damaged

# Seconds to wait for the process that started the server to connect, and for a connection to give the token.
_FIRST_CONTACT = 10
# A live call must send a frame every 20 ms; speech can wait that long.
_NICENESS = 5
# More jobs than this cost memory, and no run keeps them busy.
_MAX_JOBS = 16

_Reply = tuple[dict[str, Any], bytes]


@dataclass(eq=False)
class Share:
    """One job's part of the server's CPU time."""

    seconds: float = 0.0


class CpuMeter:
    """Shares the process's CPU time out evenly among the jobs that were running while it was spent.

    CTranslate2 computes on a thread of its own, whose clock Python cannot read. Each job keeps one thread busy, so an
    even share is that thread's time. Unlike the wall clock, it does not grow with a queue or on a loaded machine.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[Share] = set()
        self._settled = 0.0

    @contextlib.contextmanager
    def measure(self) -> Iterator[Share]:
        share = Share()
        with self._lock:
            self._settle()
            self._running.add(share)
        try:
            yield share
        finally:
            with self._lock:
                self._settle()
                self._running.remove(share)

    def _settle(self) -> None:
        now = time.process_time()
        for share in self._running:
            share.seconds += (now - self._settled) / len(self._running)
        self._settled = now


class Engines:
    """Runs jobs, loading each model at its first. Equal jobs that overlap are run once."""

    def __init__(self) -> None:
        self._jobs = min(cores(), _MAX_JOBS)
        self._pool = ThreadPoolExecutor(self._jobs)
        self._meter = CpuMeter()
        self._loading = threading.Lock()
        self._loaded: dict[tuple[str, str], Any] = {}
        self._under_way: dict[str | None, asyncio.Future[_Reply]] = {}

    async def run(self, job: wire.Job, data: bytes) -> _Reply:
        reply = self._under_way.get(job.key)
        if reply is None:
            reply = asyncio.get_running_loop().run_in_executor(self._pool, self._reply, job, data)
            if job.key:
                self._under_way[job.key] = reply
                reply.add_done_callback(lambda _: self._under_way.pop(job.key))
        return await reply

    def _reply(self, job: wire.Job, data: bytes) -> _Reply:
        try:
            engine = self._loaded.get((job.path, job.identity)) or self._load(job)
            if job.key is None:
                return {"work": 0.0}, b""
            with self._meter.measure() as share:
                if job.kind == "voice":
                    result = engine.speak(data.decode(), job.speed).astype("<i2").tobytes()
                else:
                    result = engine.transcribe(from_bytes(data), job.language).encode()
        except BrokenModel as error:
            return {"broken": str(error)}, b""
        except Exception as error:
            traceback.print_exc()
            return {"failed": f"{type(error).__name__}: {error}"}, b""
        return {"work": share.seconds}, result

    def _load(self, job: wire.Job) -> Any:
        with self._loading, self._meter.measure():  # measured so that no job is charged for it
            if (job.path, job.identity) not in self._loaded:
                self._loaded[job.path, job.identity] = self._open(job)
                return_memory()
            return self._loaded[job.path, job.identity]

    def _open(self, job: wire.Job) -> Any:
        path = Path(job.path)
        if is_damaged(path):
            raise BrokenModel("its files have changed since they were installed")
        try:
            if job.kind == "voice":
                from pytest_voiceeval.providers.local.piper import Piper

                return Piper(path)
            from pytest_voiceeval.providers.local.whisper import Whisper

            return Whisper(path, self._jobs)
        except Exception as error:  # each library has its own error for a bad file
            raise BrokenModel(f"{type(error).__name__}: {error}") from error


class Server:
    """Answers the workers' speech jobs, and exits when the last has left."""

    def __init__(self) -> None:
        self._token = secrets.token_hex(32)
        self._engines = Engines()
        self._connections = 0
        self._deserted = asyncio.Event()

    async def serve(self, address_file: Path) -> None:
        """Returns when no client is left."""
        listener = await asyncio.start_server(self._attend, wire.HOST, 0)
        address = {"port": listener.sockets[0].getsockname()[1], "token": self._token, "pid": os.getpid()}
        with tempfile.NamedTemporaryFile("w", dir=address_file.parent, delete=False) as file:  # made user-only
            json.dump(address, file)
        Path(file.name).replace(address_file)
        asyncio.get_running_loop().call_later(_FIRST_CONTACT, self._end_if_deserted)
        await self._deserted.wait()
        with contextlib.suppress(OSError):
            address_file.unlink()

    def _end_if_deserted(self) -> None:
        if not self._connections:
            self._deserted.set()

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            token = await asyncio.wait_for(reader.readexactly(len(self._token)), _FIRST_CONTACT)
            if not hmac.compare_digest(token, self._token.encode()):
                return
            self._connections += 1
            answering = None
            try:
                writer.write(wire.WELCOME)
                header, data = await wire.receive(reader)
                answering = asyncio.create_task(self._answer(wire.Job(**header), data, writer))
                await reader.read(1)  # the client closes when it has the result, or no longer wants it
            finally:
                if answering:
                    answering.cancel()
                self._connections -= 1
                self._end_if_deserted()

    async def _answer(self, job: wire.Job, data: bytes, writer: asyncio.StreamWriter) -> None:
        reply = await asyncio.shield(self._engines.run(job, data))  # another client may be waiting for the same job
        with contextlib.suppress(OSError):
            await wire.send(writer, *reply)


def main(folder: Path) -> None:
    alive = FileLock(folder / wire.ALIVE_LOCK)
    try:
        alive.acquire(timeout=2)  # a client holds it for an instant to see whether anyone does
    except Timeout:
        return
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    asyncio.new_event_loop().run_until_complete(Server().serve(folder / wire.ADDRESS_FILE))
    os._exit(0)  # without waiting for jobs that nobody wants any more


if __name__ == "__main__":
    main(Path(sys.argv[1]))
