"""The base classes of hosted TTS and STT. Each service adds only its one request."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Generic

from pytest_voiceeval.audio.pauses import split_at_pauses, trim_silence
from pytest_voiceeval.audio.pcm import Pcm, encode, from_bytes, join, resample, silence
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.providers.endpoint import Client, Endpoint
from pytest_voiceeval.providers.speech import Ears, Service, Speech, Transcript, Voice, split_sentences

# Seconds for one request, which never holds more than the longest text or clip below.
TIMEOUT = 60.0
# Deepgram's limit, the lowest of the four, is 2,000 characters.
_MAX_CHARACTERS = 1800
# Well under OpenAI's limit of 25 MB.
_MAX_CLIP = 240 * RATE
# OpenAI refuses a clip of under 0.1 s, and no word is that short.
_MIN_CLIP = RATE // 10


class _HostedService(Service, Generic[Client]):
    def __init__(self, endpoint: Endpoint[Client]) -> None:
        self.name = endpoint.name
        self._endpoint = endpoint

    async def warm(self) -> None:
        self._endpoint.client()

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class HostedVoice(_HostedService[Client], Voice):
    """A hosted TTS. It splits long text, keeps the speed in range, and resamples and trims the audio."""

    #: The rate of the samples that `_synthesize` returns, and the slowest and fastest speed that the service takes.
    rate = RATE
    speeds: tuple[float, float]

    @abstractmethod
    async def _synthesize(self, client: Client, text: str, speed: float) -> bytes:
        """Make one request, and return its raw 16-bit samples."""

    async def preflight(self) -> None:
        await self._say("Hi.", 1.0, preflight=True)

    async def speak(self, text: str, *, speed: float = 1.0) -> Speech:
        speed = min(max(speed, self.speeds[0]), self.speeds[1])
        parts = [
            await self._say(part, speed)
            for part in split_sentences(self.call_language.to_speech(text), _MAX_CHARACTERS)
        ]
        return Speech(trim_silence(join([pcm for pcm, _ in parts])), sum(work for _, work in parts))

    async def _say(self, text: str, speed: float, *, preflight: bool = False) -> tuple[Pcm, float]:
        audio, work = await self._endpoint.request(lambda api: self._synthesize(api, text, speed), preflight=preflight)
        return resample(from_bytes(audio), self.rate), work


class HostedEars(_HostedService[Client], Ears):
    """A hosted STT. It splits long clips, and sends none that is silent."""

    @abstractmethod
    async def _recognize(self, client: Client, wav: bytes) -> object:
        """The reply's field for the text. The SDKs do not check that it is one."""

    async def preflight(self) -> None:
        await self._hear(silence(0.5), preflight=True)

    async def transcribe(self, pcm: Pcm) -> Transcript:
        if len(pcm) < _MIN_CLIP or not pcm.any():
            return Transcript("", 0.0)
        parts = [await self._hear(piece) for piece in split_at_pauses(pcm, _MAX_CLIP)]
        return Transcript(" ".join(text for text, _ in parts if text), sum(work for _, work in parts))

    async def _hear(self, pcm: Pcm, *, preflight: bool = False) -> tuple[str, float]:
        wav = encode(pcm)

        async def send(client: Client) -> str:
            text = await self._recognize(client, wav)
            if not isinstance(text, str):
                raise ValueError("the reply holds no transcript")
            return text.strip()

        return await self._endpoint.request(send, preflight=preflight)


def audio_of(headers: Mapping[str, str], body: bytes) -> bytes:
    """A reply's body, if it is audio and not an error page."""
    kind = headers.get("content-type", "")
    if not body or kind.startswith(("text/", "application/json")):
        raise ValueError(f"expected audio, got {len(body)} bytes of {kind}")
    return body


def model_and_voice(detail: str, mark: str, default_model: str, default_voice: str) -> tuple[str, str]:
    """Read `model/voice`, or one name alone: a model if it has `mark` in it, and otherwise a voice."""
    model, slash, voice = detail.rpartition("/")
    if not slash and mark in voice:
        model, voice = voice, ""
    return model or default_model, voice or default_voice
