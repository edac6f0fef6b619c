"""Pipecat's own client for each hosted service of the cascade, set up from our names, keys and base URLs.

Ears and voices that Pipecat does not get here, such as `local`, go through our own clients.
"""

from __future__ import annotations

import asyncio
import os
import re
from typing import Any

from openai import AsyncOpenAI, AsyncStream, DefaultAsyncHttpxClient, OpenAIError
from openai.types.chat import ChatCompletionChunk
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TTSService

from pytest_voiceeval.agents.pipecat.speech import PipecatEars, PipecatVoice
from pytest_voiceeval.config import Profile
from pytest_voiceeval.providers.openai import OpenAIEndpoint

# Seconds of silence that end the caller's turn. Pauses inside one reach 0.54 s.
PAUSE = 0.7
# Deepgram marks its answer as the last, so this wait is over as soon as that comes.
_DEEPGRAM_WAIT = PAUSE + 1


class Llm(OpenAILLMService):
    """Pipecat takes a reply that is no stream for an empty one, and waits ten minutes for one that does not come.
    Either would be recorded as the agent's silence."""

    supports_developer_role = False  # Few of the compatible servers do.

    def __init__(self, model: str, profile: Profile, prompt: str, patience: float) -> None:
        self._endpoint = OpenAIEndpoint(model, profile.api_key_env, profile.base_url)
        self._patience = patience
        extra = {"extra_body": dict(profile.settings)}
        super().__init__(settings=self.Settings(model=model, system_instruction=prompt, extra=extra))

    def create_client(self, *args: Any, **kwargs: Any) -> AsyncOpenAI:
        client = self._endpoint.client().with_options(max_retries=2)  # The SDK's own backoff honours Retry-After.
        _ = client.chat.completions  # Imported now, before the clock starts.
        return client

    async def get_chat_completions(self, context: LLMContext) -> AsyncStream[ChatCompletionChunk]:
        try:
            async with asyncio.timeout(self._patience):
                stream = await super().get_chat_completions(context)
        except TimeoutError:
            raise ConnectionError(f"no answer in {self._patience:g} s") from None
        if "text/event-stream" not in stream.response.headers.get("content-type", ""):
            await stream.close()
            raise ValueError("malformed reply: it is not a stream of events")
        return stream

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._endpoint.aclose()


def speech_client(patience: float) -> DefaultAsyncHttpxClient:
    """For OpenAI's ears and voice. Pipecat would play whatever the reply holds, an error page too."""

    async def check(response: Any) -> None:
        kind = response.headers.get("content-type", "")
        spoken = response.is_success and response.request.url.path.endswith("/speech")
        if spoken and kind.startswith(("text/", "application/json")):
            raise OpenAIError(f"malformed reply: expected audio, got {kind}")

    return DefaultAsyncHttpxClient(timeout=patience / 2, event_hooks={"response": [check]})  # The SDK tries thrice.


def stt(name: str, http: DefaultAsyncHttpxClient) -> STTService:
    """`name` is an `Ears.name`, so its defaults are filled in."""
    provider, _, model = name.partition(":")
    if provider == "openai":
        settings = OpenAISTTService.Settings(model=model)
        return OpenAISTTService(
            api_key=_key("OPENAI"), base_url=_base_url("OPENAI"), http_client=http, settings=settings
        )
    if provider == "deepgram":
        from pipecat.services.deepgram.stt import DeepgramSTTService

        return DeepgramSTTService(
            api_key=_key("DEEPGRAM"),
            base_url=_base_url("DEEPGRAM") or "",
            settings=DeepgramSTTService.Settings(model=model, smart_format=True),
            ttfs_p99_latency=_DEEPGRAM_WAIT,
        )
    return PipecatEars(name)


def tts(name: str, http: DefaultAsyncHttpxClient) -> TTSService:
    """`name` is a `Voice.name`. A socket that drops loses a sentence, so it is reported and not opened again."""
    provider, _, detail = name.partition(":")
    model, _, voice = detail.rpartition("/")
    if provider == "openai":
        settings = OpenAITTSService.Settings(model=model, voice=voice)
        return OpenAITTSService(
            api_key=_key("OPENAI"), base_url=_base_url("OPENAI"), http_client=http, settings=settings
        )
    if provider == "cartesia":
        from pipecat.services.cartesia.tts import CartesiaTTSService

        return CartesiaTTSService(
            api_key=_key("CARTESIA"),
            settings=CartesiaTTSService.Settings(model=model, voice=voice),
            reconnect_on_error=False,
            **_socket_url("CARTESIA", "/tts/websocket"),
        )
    if provider == "elevenlabs":
        from pipecat.services.elevenlabs.tts import ElevenLabsTTSService

        return ElevenLabsTTSService(
            api_key=_key("ELEVENLABS"),
            settings=ElevenLabsTTSService.Settings(model=model, voice=voice),
            reconnect_on_error=False,
            **_socket_url("ELEVENLABS", ""),
        )
    return PipecatVoice(name)


def _key(service: str) -> str:
    """The preflight has refused a missing key, unless the service is a server of the user's own."""
    return os.environ.get(f"{service}_API_KEY", "").strip() or "none"


def _base_url(service: str) -> str | None:
    return os.environ.get(f"{service}_BASE_URL", "").rstrip("/") or None


def _socket_url(service: str, path: str) -> dict[str, Any]:
    base_url = _base_url(service)
    return {"url": re.sub("^http", "ws", base_url) + path} if base_url else {}
