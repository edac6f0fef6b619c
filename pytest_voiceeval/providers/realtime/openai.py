"""A session of OpenAI's Realtime API, or of a server that copies it.

The service finds the caller's turns and answers them by itself. After tool calls it says nothing until it is asked to,
and it refuses to be asked while a response is under way.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.audio.units import RATE, to_samples
from pytest_voiceeval.config import Profile, Settings, expand_variables
from pytest_voiceeval.errors import ProviderError, SetupError
from pytest_voiceeval.providers import defaults, failures
from pytest_voiceeval.providers.endpoint import Retries, UnknownModel
from pytest_voiceeval.providers.llm import parse_arguments
from pytest_voiceeval.providers.openai import OpenAIEndpoint, language_hint
from pytest_voiceeval.providers.realtime import session as events
from pytest_voiceeval.providers.realtime import sockets
from pytest_voiceeval.providers.realtime.openai_socket import FORMAT, SERVICE_RATE, RealtimeSocket, status_error
from pytest_voiceeval.providers.realtime.session import AudioFormat, Event, Setup, SpeechSession, merged
from pytest_voiceeval.providers.realtime.sockets import Message, text_of
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.tooldb.db import ToolResult

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Names our truncations in the service's errors. One that is refused leaves the call usable.
_TRUNCATION = "truncate_"


class OpenAISession(SpeechSession):
    """Keeps track of whether a response is due, and of whether one may be asked for now."""

    def __init__(self, profile: Profile, settings: Settings) -> None:
        named = "" if profile.use == "realtime" else profile.use.removeprefix("realtime:")
        self.name = profile.model or named or defaults.REALTIME_MODEL
        self._profile = profile
        self._endpoint = OpenAIEndpoint.from_table(self.name, sockets.OPEN_TIMEOUT, profile, settings)
        headers = {name: expand_variables(value) for name, value in profile.headers.items()}
        self._socket = RealtimeSocket(self._endpoint, headers)
        self._audio = AudioFormat(SERVICE_RATE)
        self._retries = Retries()
        self._waiting: asyncio.Task[None] | None = None
        """Waits out a rate limit, and then asks for the response again."""
        self._transcripts = 0
        self._transcription_error = ""
        self._turns: dict[str, list[int]] = {}
        self._responding = False
        """A response has been asked for, or is under way. `_response_exists` is only the latter."""
        self._response_exists = self._caller_has_floor = self._response_is_due = False
        self._outputs_in_transit: set[str] = set()
        """A response that begins before the service has confirmed a tool's output knows nothing of it."""

    def billed_services(self, text_only: bool) -> list[str]:
        transcription = self._settings(Setup(text_only))["audio"]["input"]["transcription"]
        return [self.name] + ([f"openai:{transcription['model']}"] if transcription and not text_only else [])

    async def preflight(self, text_only: bool) -> None:
        try:
            await self._open(Setup(text_only), preflight=True)
        except UnknownModel as error:
            raise UnknownModel(f"{error}\n  fix: if it has been shut down, use {defaults.REALTIME_MODEL}") from None
        finally:
            await self._socket.close()
        await self._endpoint.is_listed(self.name)

    async def open(self, setup: Setup) -> None:
        self._opening = None if setup.outbound else sockets.greeting_prompt(self._profile.greeting)
        await self._open(setup)

    async def events(self) -> AsyncIterator[Event]:
        if self._opening:
            await self.send_text(self._opening, role="system")
        with sockets.reading(self.name):
            while True:
                for event in self._translate(await self._socket.receive()):
                    yield event
                await self._ask_if_due()

    async def send_audio(self, pcm: Pcm) -> None:
        await self._socket.send("input_audio_buffer.append", audio=self._audio.encode(pcm))

    async def send_text(self, text: str, role: str = "user") -> None:
        await self._add({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})

    async def send_results(self, results: Sequence[tuple[str, ToolResult]]) -> None:
        outputs = {id_: json.dumps(result.value, ensure_ascii=False) for id_, result in results}
        self._outputs_in_transit.update(outputs)
        await self._add(*({"type": "function_call_output", "call_id": id_, "output": outputs[id_]} for id_ in outputs))

    async def truncate(self, item: Hashable, played_ms: int) -> None:
        fields = {"event_id": f"{_TRUNCATION}{item}", "item_id": item, "content_index": 0, "audio_end_ms": played_ms}
        await self._socket.send("conversation.item.truncate", **fields)

    async def aclose(self) -> None:
        if self._waiting:
            self._waiting.cancel()
            await asyncio.wait([self._waiting])
        await self._socket.close()
        await self._endpoint.aclose()
        error, self._transcription_error = self._transcription_error, ""
        if error and not self._transcripts:
            fix = "name an STT model, or an Azure deployment, as `ears` in the agent's profile"
            failures.warn(f"{self.name} transcribed none of the caller's turns ({error}); {fix}")

    def _settings(self, setup: Setup) -> Message:
        profile = self._profile
        transcriber = (profile.ears or "").removeprefix("openai").removeprefix(":") or defaults.OPENAI_EARS
        chosen = merged({"audio": {"input": {"transcription": {"model": transcriber}}}}, profile.settings)
        transcription = chosen["audio"]["input"]["transcription"]
        if transcription and not transcription.keys() & {"language", "languages"}:
            transcription = transcription | language_hint(transcription["model"], setup.language)
        hearing = {"transcription": transcription, "turn_detection": {"type": "server_vad"}}
        default = {"audio": {"input": hearing, "output": {"voice": profile.voice or defaults.REALTIME_VOICE}}}
        fixed: Message = {
            "type": "realtime",
            "output_modalities": ["text" if setup.text_only else "audio"],
            "audio": {
                "input": {"format": FORMAT, "turn_detection": {"create_response": True}},
                "output": {"format": FORMAT},
            },
        }
        if setup.prompt is not None:
            fixed |= {"instructions": setup.prompt, "tools": [{"type": "function", **tool} for tool in setup.tools]}
        return merged(default, profile.settings, fixed)

    async def _open(self, setup: Setup, *, preflight: bool = False) -> None:
        settings = self._settings(setup)
        self._hearing = settings["audio"]["input"]

        async def attempt(client: AsyncOpenAI) -> None:
            with sockets.as_request():
                await self._socket.open(client, self.name, settings)

        _ = self._endpoint.client().realtime  # Imports much of the SDK, which must not count towards a timeout.
        await self._endpoint.request(attempt, preflight=preflight)

    async def _add(self, *items: Message) -> None:
        for item in items:
            await self._socket.send("conversation.item.create", item=item)
        self._response_is_due = True
        await self._ask_if_due()

    async def _ask_if_due(self) -> None:
        if self._response_is_due and not (self._responding or self._caller_has_floor or self._waiting):
            self._response_is_due, self._responding = False, True
            await self._socket.send("response.create")

    def _translate(self, event: Message) -> Iterator[Event]:
        match event["type"]:
            case "response.output_audio.delta":
                yield events.Audio(text_of(event, "item_id"), self._audio.decode(text_of(event, "delta")))
            case "response.output_audio_transcript.delta":
                yield events.OwnWords(text_of(event, "item_id"), text_of(event, "delta"), append=True)
            case "response.output_audio_transcript.done":
                yield events.OwnWords(text_of(event, "item_id"), text_of(event, "transcript"))
            case "response.output_text.done":
                yield events.OwnWords(text_of(event, "item_id"), text_of(event, "text"))
            case "response.created":
                self._responding, self._response_exists, self._caller_has_floor = True, True, False
                self._response_is_due &= bool(self._outputs_in_transit)
            case "conversation.item.added" | "conversation.item.created":
                self._outputs_in_transit.discard(event["item"].get("call_id"))
            case "response.done":
                yield from self._finish(event["response"])
            case "input_audio_buffer.speech_started":
                self._caller_has_floor = True
                self._turns[event["item_id"]] = [to_samples(event["audio_start_ms"] / 1000)] * 2
                if self._hearing["turn_detection"].get("interrupt_response", True):
                    yield events.Interrupted()
            case "input_audio_buffer.speech_stopped":
                # The service now answers by itself, unless it is still busy with an answer.
                self._caller_has_floor = not self._responding
                self._turns[event["item_id"]][1] = to_samples(event["audio_end_ms"] / 1000)
            case "conversation.item.input_audio_transcription.completed":
                self._transcripts += 1
                start, end = self._turns[event["item_id"]]
                transcriber = f"openai:{self._hearing['transcription']['model']}"
                yield events.Used(transcriber, {"heard_seconds": (end - start) / RATE})
                yield events.TheirWords(text_of(event, "transcript"), (start, end))
            case "conversation.item.input_audio_transcription.failed":
                self._transcription_error = excerpt(event["error"].get("message"))
                yield events.Note("transcription_failed", self._transcription_error)
            case "error" if event["error"].get("code") == "conversation_already_has_active_response":
                self._response_is_due = True  # The service began one as we asked, perhaps without what we had sent.
            case "error" if str(event["error"].get("event_id")).startswith(_TRUNCATION):
                yield events.Note("truncation_refused", excerpt(event["error"].get("message")))
            case "error":
                self._fail_or_retry(event["error"])
                self._responding = self._response_exists

    def _finish(self, response: Message) -> Iterator[Event]:
        self._responding = self._response_exists = False
        yield events.Used(self.name, _tokens(response.get("usage") or {}))
        details = response.get("status_details") or {}
        if response["status"] == "failed":
            self._fail_or_retry(details.get("error") or {})
            return
        self._retries = Retries()
        if details.get("reason") == "content_filter":
            raise ProviderError(f"{self.name}: the service's content filter cut the reply off")
        if response["status"] == "incomplete":
            yield events.Note("reply_cut_off", excerpt(details.get("reason")))
        calls = [
            events.RequestedTool(text_of(item, "call_id"), text_of(item, "name"), parse_arguments(item["arguments"]))
            for item in response.get("output") or ()
            if item["type"] == "function_call" and item.get("status") != "incomplete"
        ]
        yield events.ToolsRequested(calls) if calls else events.TurnEnded()

    def _fail_or_retry(self, error: Message) -> None:
        """Have the response asked for again after a rate limit. Any other error ends the call."""
        failure = status_error(error)
        if problem := failures.account_problem(failure):
            raise SetupError(f"{self.name}: {problem} ({failures.quote(failure)})")
        if failure.status_code != 429:
            problem = "the service refused an event" if failure.status_code == 400 else "outage"
            raise ProviderError(f"{self.name}: {problem} during the call ({excerpt(error.get('message') or error)})")
        self._response_is_due = True
        if not self._waiting:
            wait = self._endpoint.next_wait(failure, self._retries)
            self._waiting = asyncio.create_task(self._ask_later(failure, wait))

    async def _ask_later(self, failure: Exception, wait: float) -> None:
        await self._endpoint.wait(failure, wait)
        self._waiting = None
        await self._ask_if_due()


def _tokens(usage: Message) -> dict[str, float]:
    amounts: dict[str, float] = {}
    for way in ("input", "output"):
        audio = int((usage.get(f"{way}_token_details") or {}).get("audio_tokens") or 0)
        amounts |= {f"{way}_audio_tokens": audio, f"{way}_tokens": int(usage.get(f"{way}_tokens") or 0) - audio}
    details = usage.get("input_token_details") or {}
    audio = int((details.get("cached_tokens_details") or {}).get("audio_tokens") or 0)
    return amounts | {"cached_audio_tokens": audio, "cached_tokens": int(details.get("cached_tokens") or 0) - audio}
