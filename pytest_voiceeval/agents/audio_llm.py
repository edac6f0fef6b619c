"""`audio-llm:MODEL[,tts=VOICE]`: a chat model that hears the caller's audio itself, with one of our voices."""

from __future__ import annotations

import base64
from typing import Any

from pytest_voiceeval.agents.llm import LlmAgent
from pytest_voiceeval.audio.pcm import Pcm, encode, join, silence
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.conversation.talk import Talk
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.fallback import local_or_hosted
from pytest_voiceeval.providers.openai import is_default_service
from pytest_voiceeval.providers.speech import Ears, Transcript, Voice, open_voice

# OpenAI's audio models refuse a conversation with no audio in it, so one in text begins with this.
_TOKEN_AUDIO = silence(0.2)


class _Recorder(Ears):
    """Ears that keep what they hear, and make no words of it."""

    name = "recorder"

    def __init__(self) -> None:
        self.clips: list[Pcm] = []

    async def preflight(self) -> None:
        pass

    async def transcribe(self, pcm: Pcm) -> Transcript:
        self.clips.append(pcm)
        return Transcript("", 0.0)


class _RecordingTalk(Talk):
    makes_words = False


class AudioLlmAgent(LlmAgent):
    """A chat model that is sent the caller's audio in place of a transcript."""

    def __init__(self, profile: Profile, settings: Settings, model: str, voice: str) -> None:
        super().__init__(profile, settings, model)
        self.voice = voice
        self._recorder = _Recorder()

    def speech(self) -> tuple[Voice, Ears]:
        if self._speech is None:
            self._speech = open_voice(self.voice, self.call_language), self._recorder
        return self._speech

    def talk(self, phone: Phone, *, pause: float, yield_after: float | None = None, speed: float = 1) -> Talk:
        return _RecordingTalk(phone, *self.speech(), pause=pause, yield_after=yield_after, speed=speed)

    def _callers_turn(self, heard: str, phone: Phone) -> str | list[dict[str, Any]]:
        if phone.text_only:
            is_first = not any(message["role"] == "user" for message in self._history)
            return [{"type": "text", "text": heard}, _audio_part(_TOKEN_AUDIO)] if is_first else heard
        pcm = join(self._recorder.clips)
        self._recorder.clips.clear()
        phone.note_usage(self._chat.name, heard_seconds=len(pcm) / RATE)
        return [_audio_part(pcm)]


def _audio_part(pcm: Pcm) -> dict[str, Any]:
    return {"type": "input_audio", "input_audio": {"data": base64.b64encode(encode(pcm)).decode(), "format": "wav"}}


def create(profile: Profile, settings: Settings) -> AudioLlmAgent:
    model, voice = "", ""
    for part in filter(None, map(str.strip, profile.use.partition(":")[2].split(","))):
        if part.startswith("tts="):
            voice = part.removeprefix("tts=")
        elif "=" in part or model:
            raise SetupError(f"cannot read {part!r} in {profile.use!r}: write audio-llm:MODEL,tts=VOICE")
        else:
            model = part
    model = profile.model or model or defaults.AUDIO_LLM_MODEL
    voice = voice or local_or_hosted("voice", call_is_hosted=is_default_service(profile))
    return AudioLlmAgent(profile, settings, model, voice)
