"""Cartesia's speech: `cartesia:sonic-3.6/VOICE_ID` speaks, and `cartesia:ink-whisper` listens."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from pytest_voiceeval.errors import require
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, audio_of, model_and_voice

if TYPE_CHECKING:
    from cartesia import AsyncCartesia


class _CartesiaEndpoint(Endpoint["AsyncCartesia"]):
    key_variable, url_variable, default_url = "CARTESIA_API_KEY", "CARTESIA_BASE_URL", "https://api.cartesia.ai"

    def _open(self, key: str) -> AsyncCartesia:
        require("cartesia", "cartesia")
        from cartesia import AsyncCartesia, DefaultAsyncHttpxClient

        http = DefaultAsyncHttpxClient(**self.http_options())
        client = AsyncCartesia(api_key=key, base_url=self.url, timeout=self.timeout, max_retries=0, http_client=http)
        _ = client.tts, client.stt
        return client

    async def _close(self, client: AsyncCartesia) -> None:
        await client.close()


class CartesiaVoice(HostedVoice["AsyncCartesia"]):
    """Cartesia's TTS."""

    speeds = (0.6, 1.5)

    def __init__(self, detail: str = "") -> None:
        self._model, self._voice = model_and_voice(
            detail, "sonic", defaults.CARTESIA_VOICE_MODEL, defaults.CARTESIA_VOICE
        )
        super().__init__(_CartesiaEndpoint(f"cartesia:{self._model}/{self._voice}", TIMEOUT))

    async def _synthesize(self, client: AsyncCartesia, text: str, speed: float) -> bytes:
        reply = await client.tts.generate(
            model_id=self._model,
            voice=self._voice,
            transcript=text,
            language=cast(Any, self.call_language.code),
            generation_config={"speed": speed},
            output_format={"container": "raw", "encoding": "pcm_s16le", "sample_rate": 16000},
        )
        return audio_of(reply.headers, await reply.read())


class CartesiaEars(HostedEars["AsyncCartesia"]):
    """Cartesia's STT for files."""

    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.CARTESIA_EARS
        super().__init__(_CartesiaEndpoint(f"cartesia:{self._model}", TIMEOUT))

    async def _recognize(self, client: AsyncCartesia, wav: bytes) -> object:
        reply = await client.stt.transcribe(
            model=self._model, file=("speech.wav", wav, "audio/wav"), language=self.language
        )
        return getattr(reply, "text", None)
