"""ElevenLabs' speech: `elevenlabs:eleven_flash_v2_5/VOICE_ID` speaks, and `elevenlabs:scribe_v2` listens."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pytest_voiceeval.errors import require
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, model_and_voice

if TYPE_CHECKING:
    from elevenlabs import AsyncElevenLabs

KEY_VARIABLE = "ELEVENLABS_API_KEY"


class ElevenLabsEndpoint(Endpoint["AsyncElevenLabs"]):
    def __init__(self, detail: str, key_variable: str = KEY_VARIABLE, base_url: str | None = None) -> None:
        base_url = base_url or os.environ.get("ELEVENLABS_BASE_URL")
        super().__init__(f"elevenlabs:{detail}", key_variable, base_url, TIMEOUT)

    def _open(self, key: str) -> AsyncElevenLabs:
        require("elevenlabs", "elevenlabs")
        import httpx
        from elevenlabs import AsyncElevenLabs

        base_url = self.base_url.rstrip("/") if self.base_url else None
        self._http = httpx.AsyncClient(timeout=self.timeout)  # the SDK has no way to close its own
        client = AsyncElevenLabs(api_key=key, base_url=base_url, timeout=self.timeout, httpx_client=self._http)
        _ = client.text_to_speech, client.speech_to_text
        return client

    async def _close(self, client: AsyncElevenLabs) -> None:
        await self._http.aclose()


class ElevenLabsVoice(HostedVoice["AsyncElevenLabs"]):
    speeds = (0.7, 1.2)

    def __init__(self, detail: str = "") -> None:
        self._model, self._voice = model_and_voice(
            detail, "eleven_", defaults.ELEVENLABS_VOICE_MODEL, defaults.ELEVENLABS_VOICE
        )
        super().__init__(ElevenLabsEndpoint(f"{self._model}/{self._voice}"))

    async def _synthesize(self, client: AsyncElevenLabs, text: str, speed: float) -> tuple[Mapping[str, str], bytes]:
        from elevenlabs import VoiceSettings

        async with client.text_to_speech.with_raw_response.convert(
            self._voice,
            text=text,
            model_id=self._model,
            output_format="pcm_16000",
            voice_settings=None if speed == 1 else VoiceSettings(speed=speed),  # these replace the voice's own
            request_options={"max_retries": 0},
        ) as reply:
            return reply.headers, b"".join([chunk async for chunk in reply.data])


class ElevenLabsEars(HostedEars["AsyncElevenLabs"]):
    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.ELEVENLABS_EARS
        super().__init__(ElevenLabsEndpoint(self._model))

    async def _recognize(self, client: AsyncElevenLabs, wav: bytes) -> object:
        reply = await client.speech_to_text.convert(
            model_id=self._model,
            file=("speech.wav", wav, "audio/wav"),
            tag_audio_events=False,
            request_options={"max_retries": 0},
        )
        return getattr(reply, "text", None)
