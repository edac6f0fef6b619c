"""What the stand-ins for hosted WebSocket services share: the socket's route, and what a test can have them do."""

from dataclasses import dataclass

from aiohttp import web

from tests.support.hosted_server import HostedServer, Rejection, Request


@dataclass
class Long:
    """Words that take this many seconds to play."""

    text: str
    seconds: float
    halting: bool = False
    """All but the first and the last half second is a pause, in which a caller will start to speak."""


@dataclass
class Raw:
    """Sent as it is, unchecked."""

    data: str


@dataclass
class Close:
    """Closes the socket. Without a code it is cut."""

    code: int | None = None
    reason: str = ""


class SocketServer(HostedServer):
    """`_socket` is a route's handler. It makes a `session_class(server, socket, request)`, and runs it.

    `violations` lists each message that the service would have refused.
    """

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.sessions, self.violations = [], []

    def _guarded(self, handler):
        return handler if handler == self._socket else super()._guarded(handler)

    async def _socket(self, raw):
        headers = {name.lower(): value for name, value in raw.headers.items()}
        request = Request(raw.method, raw.path, dict(raw.query), headers, None)
        self.requests.append(request)
        if self._faults:
            try:
                return await self._misbehave(raw, request, *self._faults.popleft())
            except Rejection as rejection:
                return web.json_response(self.error_body(rejection), status=rejection.status)
        socket = web.WebSocketResponse(timeout=0.5)
        await socket.prepare(raw)
        self.sessions.append(session := self.session_class(self, socket, request))
        session.transport = raw.transport
        try:
            await session.run()
        except ConnectionError:
            pass  # The client left while we were writing.
        except Exception as error:
            self.violations.append(f"the stand-in failed: {error!r}")
        return socket


async def misbehave(session, part):
    """Carry out a `Raw` or a `Close`."""
    if isinstance(part, Raw):
        await session.socket.send_str(part.data)
    elif part.code is None:
        session.transport.abort()
    else:
        await session.socket.close(code=part.code, message=part.reason.encode())


def unknown_fields(value):
    """The SDKs' models keep fields that they do not know, which the services refuse."""
    if isinstance(value, list):
        return [name for item in value for name in unknown_fields(item)]
    if not hasattr(value, "model_extra"):
        return []
    known = [getattr(value, name) for name in type(value).model_fields]
    return [*(value.model_extra or ()), *unknown_fields(known)]
