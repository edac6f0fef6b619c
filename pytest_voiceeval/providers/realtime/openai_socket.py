"""The WebSocket of OpenAI's Realtime API, which the agent's session and the voice share."""

from __future__ import annotations

import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from websockets.exceptions import ConnectionClosed

from pytest_voiceeval.providers.failures import StatusError
from pytest_voiceeval.providers.openai import OpenAIEndpoint
from pytest_voiceeval.providers.realtime import sockets
from pytest_voiceeval.providers.realtime.sockets import Message

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from openai.resources.realtime.realtime import AsyncRealtimeConnection

logger = logging.getLogger(__name__)

# The only rate that the service takes.
SERVICE_RATE = 24_000
FORMAT = {"type": "audio/pcm", "rate": SERVICE_RATE}
# The service accepts the socket first, and then says in an event what HTTP would have said with a status.
_STATUSES = {"invalid_api_key": 401, "model_not_found": 404, "invalid_model": 404, "rate_limit_exceeded": 429}


class RealtimeSocket:
    """Holds one connection, and passes its events as plain data."""

    def __init__(self, endpoint: OpenAIEndpoint, headers: dict[str, str] | None = None) -> None:
        self._endpoint, self._headers = endpoint, headers or {}
        self._connection: AsyncRealtimeConnection | None = None

    async def open(self, client: AsyncOpenAI, model: str, settings: Message) -> None:
        """Connect, and return once the service has accepted the settings. That costs nothing."""
        await self.close()
        endpoint = self._endpoint
        options = cast("Any", sockets.options(endpoint.url, endpoint.ca_file))
        headers = {"api-key": endpoint.key(), **self._headers} if endpoint.is_azure else self._headers
        connecting = client.realtime.connect(model=model, extra_headers=headers, websocket_connection_options=options)
        self._connection = await connecting.enter()
        logger.debug("%s: connected", endpoint.name)
        await self._expect("session.created")
        await self.send("session.update", session=settings)
        await self._expect("session.updated")

    async def send(self, kind: str, **fields: Any) -> None:
        """Send an event. A closed socket is for `receive` to report, since the reason may still be unread."""
        from openai import BaseModel

        assert self._connection
        if "audio" not in fields:
            logger.debug("%s: sent %r", self._endpoint.name, kind)
        with suppress(ConnectionClosed):
            # The SDK sends a model as it is, but walks a dict against the type of every event, which takes long.
            await self._connection.send(cast("Any", BaseModel.model_construct(type=kind, **fields)))

    async def receive(self) -> Message:
        assert self._connection
        return sockets.parse(await self._connection.recv_bytes(), self._endpoint.name)

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()
            logger.debug("%s: closed", self._endpoint.name)

    async def _expect(self, kind: str) -> None:
        while (event := await self.receive())["type"] != kind:
            if event["type"] == "error":
                raise status_error(event["error"])


def status_error(error: Message) -> StatusError:
    """An error event, or a failed response's error, as an HTTP status."""
    other = 400 if error.get("type") == "invalid_request_error" else 500
    return StatusError(_STATUSES.get(str(error.get("code")), other), error)
