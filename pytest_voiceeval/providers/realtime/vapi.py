"""A call to an assistant on Vapi, over its WebSocket transport: binary 16 kHz PCM, and events as JSON.

Vapi runs an assistant's tools from its own cloud, so the trial's cannot stand in for them: the profile has a `backend`.
"""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK

from pytest_voiceeval.audio.pcm import Pcm, rms
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.audio.vad import QUIETEST_SPEECH
from pytest_voiceeval.config import Profile, Settings, expand_variables
from pytest_voiceeval.errors import AgentError, ProviderError, SetupError
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.failures import StatusError
from pytest_voiceeval.providers.llm import parse_arguments
from pytest_voiceeval.providers.realtime import session as events
from pytest_voiceeval.providers.realtime import sockets
from pytest_voiceeval.providers.realtime.hosted_settings import refusal
from pytest_voiceeval.providers.realtime.session import AudioFormat, Event, Setup, SpeechSession, merged
from pytest_voiceeval.providers.realtime.vapi_tools import outside_tools
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.tooldb.db import ToolResult

_TRANSPORT = {
    "provider": "vapi.websocket",
    "audioFormat": {"format": "pcm_s16le", "container": "raw", "sampleRate": RATE},
}
_NOT_KEPT = {"artifactPlan": {"recordingEnabled": False, "loggingEnabled": False}}
_MESSAGES = [
    "transcript",
    "speech-update",
    "user-interrupted",
    "conversation-update",
    "status-update",
    "transfer-update",
]


class VapiEndpoint(Endpoint[httpx.AsyncClient]):
    """Vapi's REST API."""

    key_variable, url_variable, default_url = "VAPI_API_KEY", "VAPI_BASE_URL", "https://api.vapi.ai"

    def _open(self, key: str) -> httpx.AsyncClient:
        return httpx.AsyncClient(base_url=self.url, headers={"Authorization": f"Bearer {key}"}, **self.http_options())

    async def _close(self, client: httpx.AsyncClient) -> None:
        await client.aclose()


class VapiSession(SpeechSession):
    """Keeps the number of the assistant's utterance, and which of its tool calls have been recorded."""

    hears_audio, hosts_agent, takes_text, reports_tools = False, True, False, True

    def __init__(self, profile: Profile, settings: Settings) -> None:
        self._profile, self._assistant = profile, profile.use.partition(":")[2]
        if not self._assistant:
            raise SetupError("name the Vapi assistant by its id: vapi:ASSISTANT_ID")
        self.name = f"vapi:{self._assistant}"
        self._endpoint = VapiEndpoint.from_table(self.name, sockets.OPEN_TIMEOUT, profile, settings)
        self._socket: ClientConnection | None = None
        self._audio = AudioFormat(RATE)
        self._item, self._speaking, self._recorded = 0, False, set[str]()

    async def preflight(self, text_only: bool) -> None:
        assistant = await self._read(f"/assistant/{quote(self._assistant, '')}")
        if self._profile.allow_webhooks:
            return
        if webhooks := await outside_tools(self._read, assistant, self._profile.settings):
            raise refusal(self.name, webhooks, "test a copy of the assistant without them")

    async def _read(self, path: str) -> sockets.Message:
        return (await self._endpoint.request(lambda client: _ask(client, "GET", path), preflight=True))[0]

    async def open(self, setup: Setup) -> None:
        variables = {name: expand_variables(value) for name, value in self._profile.parameters.items()}
        # Vapi has a `now` of its own.
        variables |= {"voiceeval_now" if name == "now" else name: value for name, value in setup.variables.items()}
        overrides: dict[str, Any] = {"variableValues": variables, "clientMessages": _MESSAGES}
        overrides |= {"firstMessage": self._profile.greeting} if self._profile.greeting else {}
        overrides |= {"firstMessageMode": "assistant-waits-for-user"} if setup.outbound else {}
        # Or the assistant's server, or else the organisation's, is sent the call's transcript and report.
        overrides |= {} if self._profile.allow_webhooks else {"serverMessages": []}
        body = {"assistantId": self._assistant, "transport": _TRANSPORT}
        body["assistantOverrides"] = merged(_NOT_KEPT, self._profile.settings, overrides)

        async def attempt(client: httpx.AsyncClient) -> None:
            url = (await _ask(client, "POST", "/call", body))["transport"]["websocketCallUrl"]
            with sockets.as_request():
                self._socket = await connect(url, **sockets.options(url, self._endpoint.ca_file))

        await self._endpoint.request(attempt)

    async def events(self) -> AsyncIterator[Event]:
        assert self._socket
        with sockets.reading(self.name), suppress(ConnectionClosedOK):
            while True:
                data = await self._socket.recv()
                if isinstance(data, bytes):
                    pcm = self._audio.decode(data)
                    is_speech = self._speaking or (len(pcm) and rms(pcm) >= QUIETEST_SPEECH)
                    yield events.Audio(self._item if is_speech else None, pcm)
                    continue
                message = sockets.parse(data, self.name)
                for event in self._translate(message):
                    yield event
                if message["type"] == "status-update" and message.get("status") == "ended":
                    return

    async def send_audio(self, pcm: Pcm) -> None:
        await self._send(pcm.tobytes())

    async def send_text(self, text: str) -> None:
        raise SetupError(f"{self.name} speaks only audio")

    async def send_results(self, results: Sequence[tuple[str, ToolResult]]) -> None:
        """Vapi asks a client for none."""

    async def aclose(self) -> None:
        await self._send(json.dumps({"type": "end-call"}))
        socket, self._socket = self._socket, None
        if socket:
            await socket.close()
        await self._endpoint.aclose()

    async def _send(self, message: str | bytes) -> None:
        if self._socket:
            with suppress(ConnectionClosed):
                await self._socket.send(message)

    def _translate(self, message: sockets.Message) -> Iterator[Event]:
        match message:
            case {"type": "speech-update", "role": "assistant", "status": status}:
                self._speaking = status == "started"
                self._item += self._speaking
            case {"type": "transcript", "transcriptType": "final", "role": role}:
                text = sockets.text_of(message, "transcript")
                yield (
                    events.TheirWords(text) if role == "user" else events.OwnWords(self._item, f"{text} ", append=True)
                )
            case {"type": "user-interrupted"}:
                yield events.Interrupted()
                self._item += 1
            case {"type": "conversation-update", "messages": list(history)}:
                yield from self._tool_calls(history)
            case {"type": "transfer-update"} | {"type": "status-update", "status": "forwarding"}:
                yield events.Transferred()
            case {"type": "status-update", "status": "ended", "endedReason": str(reason)}:
                if "forwarded" in reason:
                    yield events.Transferred()
                elif re.search(r"custom-(llm|voice|transcriber)|assistant-request|assistant-not-", reason):
                    raise AgentError(f"Vapi ended the call because the assistant's own part failed: {excerpt(reason)}")
                elif re.search(r"error|failed|shutdown", reason):
                    raise ProviderError(f"{self.name}: outage during the call ({excerpt(reason)})")

    def _tool_calls(self, history: list[sockets.Message]) -> Iterator[Event]:
        asked = {call["id"]: call["function"] for entry in history for call in entry.get("toolCalls") or ()}
        for entry in history:
            if (id_ := entry.get("toolCallId")) in asked and id_ not in self._recorded:
                self._recorded.add(str(id_))
                arguments = asked[id_]["arguments"]
                arguments = parse_arguments(arguments) if isinstance(arguments, str) else arguments
                yield events.Reported(asked[id_]["name"], arguments, entry.get("result"), entry.get("error"))


async def _ask(client: httpx.AsyncClient, method: str, path: str, body: object = None) -> sockets.Message:
    reply = await client.request(method, path, json=body)
    if not reply.is_success:
        raise StatusError(reply.status_code, reply.text, reply.headers)
    return dict(reply.json())
