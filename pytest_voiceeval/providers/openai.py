"""OpenAI's speech, or that of any server that copies its API: `openai:gpt-4o-mini-tts/coral`, `openai:whisper-1`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.endpoint import Endpoint
from pytest_voiceeval.providers.hosted import TIMEOUT, HostedEars, HostedVoice, model_and_voice

if TYPE_CHECKING:
    from openai import AsyncOpenAI

KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"
_OPENAI_URL = "https://api.openai.com/v1"


class OpenAIEndpoint(Endpoint["AsyncOpenAI"]):
    def __init__(
        self, name: str, key_variable: str = KEY_VARIABLE, base_url: str | None = None, timeout: float = TIMEOUT
    ) -> None:
        super().__init__(name, key_variable, base_url or os.environ.get(URL_VARIABLE), timeout)

    def _open(self, key: str) -> AsyncOpenAI:
        from openai import AsyncOpenAI

        client = AsyncOpenAI(api_key=key, base_url=self.base_url or _OPENAI_URL, timeout=self.timeout, max_retries=0)
        if self.key_variable != KEY_VARIABLE:
            client.organization = client.project = None  # the SDK reads them from variables meant for OpenAI
        _ = client.chat.completions, client.audio.speech, client.audio.transcriptions
        return client

    async def _close(self, client: AsyncOpenAI) -> None:
        await client.close()


class OpenAIVoice(HostedVoice["AsyncOpenAI"]):
    rate = 24_000
    speeds = (0.25, 4.0)

    def __init__(self, detail: str = "") -> None:
        self._model, self._voice = model_and_voice(detail, "tts", defaults.OPENAI_VOICE_MODEL, defaults.OPENAI_VOICE)
        super().__init__(OpenAIEndpoint(f"openai:{self._model}/{self._voice}"))

    async def _synthesize(self, client: AsyncOpenAI, text: str, speed: float) -> tuple[Mapping[str, str], bytes]:
        reply = await client.audio.speech.create(
            model=self._model, voice=self._voice, input=text, speed=speed, response_format="pcm"
        )
        return reply.response.headers, reply.content


class OpenAIEars(HostedEars["AsyncOpenAI"]):
    def __init__(self, detail: str = "") -> None:
        self._model = detail or defaults.OPENAI_EARS
        super().__init__(OpenAIEndpoint(f"openai:{self._model}"))

    async def _recognize(self, client: AsyncOpenAI, wav: bytes) -> object:
        reply = await client.audio.transcriptions.create(model=self._model, file=("speech.wav", wav, "audio/wav"))
        return getattr(reply, "text", None)
