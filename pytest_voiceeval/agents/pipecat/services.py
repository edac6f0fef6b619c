"""Pipecat's own client for each hosted service of the cascade, set up from our names, keys and base URLs.

Those that do not stream, `local` and `openai`, go through our own clients.
"""

from __future__ import annotations

import os
import re
from typing import Any

from openai import AsyncOpenAI, AsyncStream
from openai.types.chat import ChatCompletionChunk
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TTSService
from pipecat.transcriptions.language import Language

from pytest_voiceeval.agents.pipecat.speech import PipecatEars, PipecatVoice
from pytest_voiceeval.providers.deepgram import opts_out_of_training
from pytest_voiceeval.providers.openai import OpenAIEndpoint

# Seconds of silence that end the caller's turn. Pauses inside one reach 0.54 s.
PAUSE = 0.7
# Deepgram marks its answer as the last, so this wait is over as soon as that comes.
_DEEPGRAM_WAIT = PAUSE + 1


class Llm(OpenAILLMService):
    """Pipecat's chat client under our retry policy, so that a retry's wait is not taken for the agent's latency.

    By itself it takes a reply that is no stream for an empty one, which would be recorded as the agent's silence.
    """

    supports_developer_role = False  # Few of the compatible servers do.

    def __init__(self, endpoint: OpenAIEndpoint, fields: dict[str, Any], prompt: str) -> None:
        self._endpoint = endpoint
        extra = {"extra_body": fields}
        super().__init__(settings=self.Settings(model=endpoint.name, system_instruction=prompt, extra=extra))

    def create_client(self, *args: Any, **kwargs: Any) -> AsyncOpenAI:
        return self._endpoint.client()

    async def get_chat_completions(self, context: LLMContext) -> AsyncStream[ChatCompletionChunk]:
        ask = super().get_chat_completions

        async def send(_: AsyncOpenAI) -> AsyncStream[ChatCompletionChunk]:
            stream = await ask(context)
            if "text/event-stream" not in stream.response.headers.get("content-type", ""):
                await stream.close()
                raise ValueError("it is not a stream of events")
            return stream

        return (await self._endpoint.request(send))[0]

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._endpoint.aclose()


def stt(name: str, language: str) -> STTService:
    """`name` is an `Ears.name`, so its defaults are filled in. `language` is an ISO 639-1 code."""
    provider, _, model = name.partition(":")
    if provider == "deepgram":
        from pipecat.services.deepgram.stt import DeepgramSTTService

        return DeepgramSTTService(
            api_key=_key("DEEPGRAM"),
            base_url=_base_url("DEEPGRAM") or "",
            settings=DeepgramSTTService.Settings(model=model, smart_format=True, language=Language(language)),
            mip_opt_out=opts_out_of_training(),
            ttfs_p99_latency=_DEEPGRAM_WAIT,
        )
    return PipecatEars(name)


def tts(name: str, language: str) -> TTSService:
    """`name` is a `Voice.name`. A socket that drops loses a sentence, so it is reported and not opened again."""
    provider, _, detail = name.partition(":")
    model, _, voice = detail.rpartition("/")
    if provider == "cartesia":
        from pipecat.services.cartesia.tts import CartesiaTTSService

        return CartesiaTTSService(
            api_key=_key("CARTESIA"),
            settings=CartesiaTTSService.Settings(model=model, voice=voice, language=Language(language)),
            reconnect_on_error=False,
            **_socket_url("CARTESIA", "/tts/websocket"),
        )
    if provider == "elevenlabs":
        from pipecat.services.elevenlabs.tts import ElevenLabsTTSService

        return ElevenLabsTTSService(
            api_key=_key("ELEVENLABS"),
            settings=ElevenLabsTTSService.Settings(model=model, voice=voice, language=Language(language)),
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
