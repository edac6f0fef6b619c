"""The part that the stand-ins for hosted HTTP services share: a loopback server in its own thread, and its faults."""

import asyncio
import io
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np
import soundfile
from aiohttp import web

FAULTS = (401, 429, 500, "drop", "cut", "malformed", "empty", "hang")


@dataclass
class Request:
    """`body` is the JSON, the form's fields, or the raw bytes. Header names are in lower case."""

    method: str
    path: str
    query: dict
    headers: dict
    body: object


class Rejection(Exception):
    """Raised by a handler, or by a test's callable, to answer with the service's form of error."""

    def __init__(self, status, message, code=None):
        super().__init__(message)
        self.status, self.message, self.code = status, message, code


def require(condition, message):
    if not condition:
        raise Rejection(400, message)


def tone(text, rate):
    """Stands in for speech: 50 ms of a tone for each character."""
    return (8000 * np.sin(np.arange(len(text) * rate // 20) * 2 * np.pi * 220 / rate)).astype(np.int16)


def read_upload(data):
    """The samples and the rate of an uploaded audio file."""
    try:
        return soundfile.read(io.BytesIO(data), dtype="int16")
    except (soundfile.SoundFileError, TypeError):
        raise Rejection(400, "The audio is corrupt or in an unsupported format.") from None


class HostedServer:
    """A subclass gives `service`, `routes`, `key_of` and `error_body`. With `key=None` any key will do."""

    prefix = ""

    def __init__(self, key):
        self.key = key
        self.requests = []
        self._faults = deque()

    def set_env(self, monkeypatch):
        monkeypatch.setenv(f"{self.service}_BASE_URL", self.base_url)
        if self.key:
            monkeypatch.setenv(f"{self.service}_API_KEY", self.key)

    def fail(self, fault, times=1, *, retry_after="0"):
        """Answer the next `times` requests with one of `FAULTS`, or with any other HTTP status.

        "drop" closes the socket at once and "cut" in mid-reply; "malformed" is a 200 that cannot be parsed, and
        "empty" one that is `{}`; "hang" never answers. A status comes with a Retry-After unless that is None.
        """
        self._faults.extend([(fault, retry_after)] * times)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.base_url = f"http://127.0.0.1:{self._run(self._start())}{self.prefix}"
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=25 * 1024**2)
        for method, path, handler in self.routes():
            app.router.add_route(method, self.prefix + path, self._guarded(handler))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self._runner.addresses[0][1]

    def _guarded(self, handler):
        async def handle(raw):
            headers = {name.lower(): value for name, value in raw.headers.items()}
            request = Request(raw.method, raw.path, dict(raw.query), headers, await _body(raw))
            self.requests.append(request)
            try:
                if self._faults:
                    return await self._misbehave(raw, request, *self._faults.popleft())
                if self.key is not None and self.key_of(request) != self.key:
                    raise self._wrong_key(request)
                return await handler(request)
            except Rejection as rejection:
                return web.json_response(self.error_body(rejection), status=rejection.status)

        return handle

    def _wrong_key(self, request):
        """Quotes the key, as a careless service would."""
        return Rejection(401, f"This key is not valid: {self.key_of(request)}", "invalid_api_key")

    async def _misbehave(self, raw, request, fault, retry_after):
        if fault == 401:
            raise self._wrong_key(request)
        if isinstance(fault, int):
            rejection = Rejection(fault, "Too many requests." if fault == 429 else "Something went wrong.")
            headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
            return web.json_response(self.error_body(rejection), status=fault, headers=headers)
        if fault == "malformed":
            return web.Response(text='{"choices": [<html>', content_type="application/json")
        if fault == "empty":
            return web.json_response({})
        if fault == "hang":
            await asyncio.Event().wait()
        assert fault in ("drop", "cut"), fault
        if fault == "cut":
            raw.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n" + bytes(100))
        raw.transport.close()
        return web.Response()


async def _body(raw):
    if raw.content_type == "application/json":
        return await raw.json()
    if raw.content_type != "multipart/form-data":
        return await raw.read()
    fields = {}
    async for part in await raw.multipart():
        fields[part.name] = bytes(await part.read()) if part.filename else await part.text()
    return fields
