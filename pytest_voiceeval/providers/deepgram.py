"""Deepgram's speech: `deepgram:aura-2-orion-en` or `deepgram:aura-2/orion` speaks, and `deepgram:nova-3` listens."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.errors import require
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, model_and_voice

if TYPE_CHECKING:
    from deepgram import AsyncDeepgramClient

_LANGUAGE = re.compile(r"-[a-z]{2}$")


class _DeepgramEndpoint(Endpoint["AsyncDeepgramClient"]):
    def __init__(self, model: str) -> None:
        super().__init__(f"deepgram:{model}", "DEEPGRAM_API_KEY", os.environ.get("DEEPGRAM_BASE_URL"), TIMEOUT)

    def _open(self, key: str) -> AsyncDeepgramClient:
        require("deepgram", "deepgram")
        import httpx
        from deepgram import AsyncDeepgramClient, DeepgramClientEnvironment

        environment = copy.copy(DeepgramClientEnvironment.PRODUCTION)
        environment.base = (self.base_url or environment.base).rstrip("/")
        self._http = httpx.AsyncClient(timeout=self.timeout)  # the SDK has no way to close its own
        client = AsyncDeepgramClient(
            api_key=key, environment=environment, timeout=self.timeout, httpx_client=self._http
        )
        _ = client.speak.v1.audio, client.listen.v1.media
        return client

    async def _close(self, client: AsyncDeepgramClient) -> None:
        await self._http.aclose()


def _voice_model(detail: str) -> str:
    """Deepgram has one name for a model and its voice: `aura-2-orion-en`."""
    family, speaker, language = defaults.DEEPGRAM_VOICE.rsplit("-", 2)
    family, speaker = model_and_voice(detail, "aura", family, speaker)
    if _LANGUAGE.search(family):
        return family
    return f"{family}-{speaker}" if _LANGUAGE.search(speaker) else f"{family}-{speaker}-{language}"


class DeepgramVoice(HostedVoice["AsyncDeepgramClient"]):
    speeds = (0.7, 1.5)

    def __init__(self, detail: str = "") -> None:
        self._model = _voice_model(detail)
        super().__init__(_DeepgramEndpoint(self._model))

    async def _synthesize(
        self, client: AsyncDeepgramClient, text: str, speed: float
    ) -> tuple[Mapping[str, str], bytes]:
        async with client.speak.v1.audio.with_raw_response.generate(
            text=text,
            model=self._model,
            encoding="linear16",
            container="none",
            sample_rate=RATE,
            speed=None if speed == 1 else speed,  # not every voice takes one
            request_options={"max_retries": 0},
        ) as reply:
            return reply.headers, b"".join([chunk async for chunk in reply.data])


class DeepgramEars(HostedEars["AsyncDeepgramClient"]):
    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.DEEPGRAM_EARS
        super().__init__(_DeepgramEndpoint(self._model))

    async def _recognize(self, client: AsyncDeepgramClient, wav: bytes) -> object:
        reply = await client.listen.v1.media.transcribe_file(
            request=wav, model=self._model, smart_format=True, request_options={"max_retries": 0}
        )
        return reply.dict()["results"]["channels"][0]["alternatives"][0]["transcript"]
