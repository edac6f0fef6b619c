"""ElevenLabs' speech: `elevenlabs:eleven_flash_v2_5/VOICE_ID` speaks, and `elevenlabs:scribe_v2` listens."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.errors import SetupError, require
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, audio_of, model_and_voice

if TYPE_CHECKING:
    from elevenlabs import AsyncElevenLabs


class ElevenLabsEndpoint(Endpoint["AsyncElevenLabs"]):
    """ElevenLabs' HTTP API."""

    key_variable, url_variable, default_url = "ELEVENLABS_API_KEY", "ELEVENLABS_BASE_URL", "https://api.elevenlabs.io"

    def _open(self, key: str) -> AsyncElevenLabs:
        require("elevenlabs", "elevenlabs")
        import httpx
        from elevenlabs import AsyncElevenLabs

        self._http = httpx.AsyncClient(**self.http_options())  # the SDK has no way to close its own
        client = AsyncElevenLabs(api_key=key, base_url=self.url, timeout=self.timeout, httpx_client=self._http)
        _ = client.text_to_speech, client.speech_to_text
        return client

    async def _close(self, client: AsyncElevenLabs) -> None:
        await self._http.aclose()


class ElevenLabsVoice(HostedVoice["AsyncElevenLabs"]):
    """ElevenLabs' TTS. No voice is on every account, so with none named it takes one of the account's."""

    speeds = (0.7, 1.2)

    def __init__(self, detail: str = "") -> None:
        self._model, voice = model_and_voice(detail, "eleven_", defaults.ELEVENLABS_VOICE_MODEL, "")
        super().__init__(ElevenLabsEndpoint(f"elevenlabs:{self._model}/{voice}".rstrip("/"), TIMEOUT))
        self._use(voice or self._endpoint.learned.get("default_voice", ""))

    def _use(self, voice: str) -> None:
        self._voice, self.name = voice, f"elevenlabs:{self._model}/{voice}".rstrip("/")

    async def _say(self, text: str, speed: float, *, preflight: bool = False) -> tuple[Pcm, float]:
        if not self._voice:
            voice, _ = await self._endpoint.request(self._account_voice, preflight=preflight)
            self._use(self._endpoint.learned.setdefault("default_voice", voice))
        return await super()._say(text, speed, preflight=preflight)

    async def _account_voice(self, client: AsyncElevenLabs) -> str:
        """The first by id of the stock voices, or else of the account's own. Library voices need a paid plan."""
        for kind in ("default", "non-community"):
            found = await client.voices.search(voice_type=kind, page_size=100, request_options={"max_retries": 0})
            if ids := [voice["voice_id"] for voice in found.dict()["voices"]]:
                return str(min(ids))
        raise SetupError(f"{self.name}: the account has no voice; add one, and name it as elevenlabs:VOICE_ID")

    async def _synthesize(self, client: AsyncElevenLabs, text: str, speed: float) -> bytes:
        from elevenlabs import VoiceSettings

        async with client.text_to_speech.with_raw_response.convert(
            self._voice,
            text=text,
            model_id=self._model,
            output_format="pcm_16000",
            language_code=None if self.call_language.is_english else self.call_language.code,
            voice_settings=None if speed == 1 else VoiceSettings(speed=speed),  # these replace the voice's own
            request_options={"max_retries": 0},
        ) as reply:
            return audio_of(reply.headers, b"".join([chunk async for chunk in reply.data]))


class ElevenLabsEars(HostedEars["AsyncElevenLabs"]):
    """ElevenLabs' STT for files."""

    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.ELEVENLABS_EARS
        super().__init__(ElevenLabsEndpoint(f"elevenlabs:{self._model}", TIMEOUT))

    async def _recognize(self, client: AsyncElevenLabs, wav: bytes) -> object:
        reply = await client.speech_to_text.convert(
            model_id=self._model,
            file=("speech.wav", wav, "audio/wav"),
            language_code=self.language,
            tag_audio_events=False,
            request_options={"max_retries": 0},
        )
        return getattr(reply, "text", None)
