"""Deepgram's speech: `deepgram:aura-2-orion-en` or `deepgram:flux-alexis-en` speaks, and `deepgram:nova-3` listens."""

from __future__ import annotations

import copy
import os
import re
from typing import TYPE_CHECKING

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.errors import SetupError, require
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, audio_of, model_and_voice

if TYPE_CHECKING:
    from deepgram import AsyncDeepgramClient

_LANGUAGE = re.compile(r"-[a-z]{2}$")


class _DeepgramEndpoint(Endpoint["AsyncDeepgramClient"]):
    key_variable, url_variable, default_url = "DEEPGRAM_API_KEY", "DEEPGRAM_BASE_URL", "https://api.deepgram.com"

    def _open(self, key: str) -> AsyncDeepgramClient:
        require("deepgram", "deepgram")
        import httpx
        from deepgram import AsyncDeepgramClient, DeepgramClientEnvironment

        environment = copy.copy(DeepgramClientEnvironment.PRODUCTION)
        environment.base = self.url
        self._http = httpx.AsyncClient(**self.http_options())  # the SDK has no way to close its own
        client = AsyncDeepgramClient(
            api_key=key, environment=environment, timeout=self.timeout, httpx_client=self._http
        )
        _ = client.speak.v1.audio, client.listen.v1.media
        return client

    async def _close(self, client: AsyncDeepgramClient) -> None:
        await self._http.aclose()


def opts_out_of_training() -> bool:
    """Whether to keep requests out of Deepgram's model improvement program, which may cost more."""
    return os.environ.get("DEEPGRAM_MIP_OPT_OUT", "").strip().lower() not in ("0", "false", "no")


def _voice_model(detail: str) -> str:
    """Deepgram has one name for a model and its voice: `aura-2-orion-en`."""
    family, speaker, language = defaults.DEEPGRAM_VOICE.rsplit("-", 2)
    family, speaker = model_and_voice(detail, "flux" if detail.startswith("flux") else "aura", family, speaker)
    if _LANGUAGE.search(family):
        return family
    return f"{family}-{speaker}" if _LANGUAGE.search(speaker) else f"{family}-{speaker}-{language}"


class DeepgramVoice(HostedVoice["AsyncDeepgramClient"]):
    """Deepgram's TTS: Aura on `/v1/speak`, and Flux on `/v2/speak`."""

    speeds = (0.7, 1.5)

    def __init__(self, detail: str = "") -> None:
        self._model = _voice_model(detail)
        super().__init__(_DeepgramEndpoint(f"deepgram:{self._model}", TIMEOUT))

    async def _synthesize(self, client: AsyncDeepgramClient, text: str, speed: float) -> bytes:
        language = self.call_language
        if not language.is_english and not self._model.endswith(f"-{language.code}"):
            raise SetupError(f"{self.name} does not speak {language.name}: name a voice that ends in -{language.code}")
        is_flux = self._model.startswith("flux")
        if is_flux:
            speed = round(speed * 20) / 20  # It takes steps of 0.05.
        async with (client.speak.v2 if is_flux else client.speak.v1).audio.with_raw_response.generate(
            text=text,
            model=self._model,
            encoding="linear16",
            container="none",
            sample_rate=RATE,
            speed=None if speed == 1 else speed,  # not every voice takes one
            mip_opt_out=opts_out_of_training(),
            request_options={"max_retries": 0},
        ) as reply:
            return audio_of(reply.headers, b"".join([chunk async for chunk in reply.data]))


class DeepgramEars(HostedEars["AsyncDeepgramClient"]):
    """Deepgram's STT for files."""

    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.DEEPGRAM_EARS
        super().__init__(_DeepgramEndpoint(f"deepgram:{self._model}", TIMEOUT))

    async def _recognize(self, client: AsyncDeepgramClient, wav: bytes) -> object:
        reply = await client.listen.v1.media.transcribe_file(
            request=wav,
            model=self._model,
            smart_format=True,
            language=self.language,
            mip_opt_out=opts_out_of_training(),
            request_options={"max_retries": 0},
        )
        return reply.dict()["results"]["channels"][0]["alternatives"][0]["transcript"]
