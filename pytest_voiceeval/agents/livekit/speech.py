"""Our voices and ears as LiveKit plugins, so that an agent can run with no key: `LiveKitEars()`, `LiveKitVoice()`."""

from __future__ import annotations

import asyncio
from typing import Any

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, APIConnectOptions, LanguageCode, stt, tts, utils

from pytest_voiceeval.agents.bot_language import process_language
from pytest_voiceeval.audio.pcm import from_bytes, join, resample, silence
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.language import Language
from pytest_voiceeval.providers.speech import open_ears, open_voice

_AFTER_SENTENCE = silence(0.15)


class LiveKitEars(stt.STT[Any]):
    """A LiveKit STT plugin. `name` is written as for a profile's `ears`. The session needs a VAD."""

    def __init__(self, name: str = "local") -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))
        self._name, self._ears = name, open_ears(name, process_language())

    def _use_language(self, language: Language) -> None:
        if language is not self._ears.call_language:
            self._ears = open_ears(self._name, language)

    @property
    def model(self) -> str:
        return self._ears.name

    def prewarm(self) -> None:
        self._warming = asyncio.ensure_future(self._ears.warm())

    async def aclose(self) -> None:
        await self._ears.aclose()

    async def _recognize_impl(self, buffer: utils.AudioBuffer, **_: Any) -> stt.SpeechEvent:
        frame = rtc.combine_audio_frames(buffer)
        heard = await self._ears.transcribe(resample(from_bytes(bytes(frame.data)), frame.sample_rate))
        words = stt.SpeechData(LanguageCode(self._ears.language), heard.text)
        return stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[words])


class LiveKitVoice(tts.TTS[Any]):
    """A LiveKit TTS plugin. `name` is written as for a profile's `voice`."""

    def __init__(self, name: str = "local") -> None:
        super().__init__(capabilities=tts.TTSCapabilities(streaming=False), sample_rate=RATE, num_channels=1)
        self._name, self.voice = name, open_voice(name, process_language())

    def _use_language(self, language: Language) -> None:
        if language is not self.voice.call_language:
            self.voice = open_voice(self._name, language)

    @property
    def model(self) -> str:
        return self.voice.name

    def prewarm(self) -> None:
        self._warming = asyncio.ensure_future(self.voice.warm())

    def synthesize(self, text: str, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS) -> _Sentence:
        return _Sentence(tts=self, input_text=text, conn_options=conn_options)

    async def aclose(self) -> None:
        await self.voice.aclose()


def give_language(plugin: object, language: Language) -> None:
    """Open a plugin of ours again for a call's language. It may be inside a stream adapter or a fallback adapter."""
    if isinstance(plugin, LiveKitEars | LiveKitVoice):
        plugin._use_language(language)
    elif isinstance(plugin, stt.STT | tts.TTS):
        for held in vars(plugin).values():
            for inner in held if isinstance(held, list) else [held]:
                give_language(inner, language)


class _Sentence(tts.ChunkedStream):
    _tts: LiveKitVoice

    async def _run(self, output_emitter: tts.AudioEmitter) -> None:
        speech = await self._tts.voice.speak(self.input_text)
        output_emitter.initialize(request_id=utils.shortuuid(), sample_rate=RATE, num_channels=1, mime_type="audio/pcm")
        output_emitter.push(join([speech.pcm, _AFTER_SENTENCE]).tobytes())
