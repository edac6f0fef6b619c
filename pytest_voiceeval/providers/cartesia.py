"""Cartesia's speech: `cartesia:sonic-3/VOICE_ID` speaks, and `cartesia:ink-whisper` listens."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pytest_voiceeval.errors import require
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, model_and_voice

if TYPE_CHECKING:
    from cartesia import AsyncCartesia

_CARTESIA_URL = "https://api.cartesia.ai"


class _CartesiaEndpoint(Endpoint["AsyncCartesia"]):
    def __init__(self, detail: str) -> None:
        super().__init__(f"cartesia:{detail}", "CARTESIA_API_KEY", os.environ.get("CARTESIA_BASE_URL"), TIMEOUT)

    def _open(self, key: str) -> AsyncCartesia:
        require("cartesia", "cartesia")
        from cartesia import AsyncCartesia

        client = AsyncCartesia(
            api_key=key, base_url=self.base_url or _CARTESIA_URL, timeout=self.timeout, max_retries=0
        )
        _ = client.tts, client.stt
        return client

    async def _close(self, client: AsyncCartesia) -> None:
        await client.close()


class CartesiaVoice(HostedVoice["AsyncCartesia"]):
    speeds = (0.6, 1.5)

    def __init__(self, detail: str = "") -> None:
        self._model, self._voice = model_and_voice(
            detail, "sonic", defaults.CARTESIA_VOICE_MODEL, defaults.CARTESIA_VOICE
        )
        super().__init__(_CartesiaEndpoint(f"{self._model}/{self._voice}"))

    async def _synthesize(self, client: AsyncCartesia, text: str, speed: float) -> tuple[Mapping[str, str], bytes]:
        reply = await client.tts.generate(
            model_id=self._model,
            voice=self._voice,
            transcript=text,
            generation_config={"speed": speed},
            output_format={"container": "raw", "encoding": "pcm_s16le", "sample_rate": 16000},
        )
        return reply.headers, await reply.read()


class CartesiaEars(HostedEars["AsyncCartesia"]):
    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.CARTESIA_EARS
        super().__init__(_CartesiaEndpoint(self._model))

    async def _recognize(self, client: AsyncCartesia, wav: bytes) -> object:
        reply = await client.stt.transcribe(model=self._model, file=("speech.wav", wav, "audio/wav"))
        return getattr(reply, "text", None)
