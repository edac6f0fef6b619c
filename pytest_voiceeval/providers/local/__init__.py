"""Offline speech: Piper speaks and Whisper listens, with no key.

    LocalVoice, LocalEars -> cache -> client ~ loopback ~ server -> piper, whisper
                                   -> models -> install

Only `server` and `install`, which are processes of their own, import the model libraries. A test process stays small,
and one that finds everything in the cache starts neither.
"""

from __future__ import annotations

import numpy as np

from pytest_voiceeval.audio.pcm import Pcm, from_bytes
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.providers import cache, defaults
from pytest_voiceeval.providers.local import client
from pytest_voiceeval.providers.local.models import PIPER_NAME, BrokenModel, Kind, Model
from pytest_voiceeval.providers.local.wire import Job
from pytest_voiceeval.providers.speech import Ears, Service, Speech, Transcript, Voice

__all__ = ["LocalEars", "LocalVoice"]

# Part of every cache key. Raise an engine's number with any change to what it returns.
_REVISIONS: dict[Kind, str] = {"voice": "2", "ears": "7"}


class _LocalService(Service):
    def __init__(self, kind: Kind, detail: str) -> None:
        self.name = f"local:{detail}"
        self._model = Model(kind, detail)

    async def preflight(self) -> None:
        await self._model.fetch()

    async def warm(self) -> None:
        await self._on_server(None)

    async def _result(self, data: bytes, speed: float = 1.0) -> cache.Entry:
        kind = self._model.kind
        language = () if (code := self.call_language.code) == "en" else (code,)
        key = cache.key(kind, _REVISIONS[kind], self._model.identity, f"{speed:.4f}", data, *language)
        entry = cache.get(key)
        if entry is None:
            entry = await self._on_server(key, data, speed)
            cache.put(key, entry)
        return entry

    async def _on_server(self, key: str | None, data: bytes = b"", speed: float = 1.0) -> cache.Entry:
        """A downloaded model that the server cannot load is installed again, once."""
        model = self._model
        await model.fetch()
        job = Job(model.kind, str(model.path), model.identity, key, speed, self.call_language.code)
        try:
            try:
                return await client.run(job, data)
            except BrokenModel:
                if model.is_users_own:
                    raise
                await model.install()
                return await client.run(job, data)
        except BrokenModel as error:
            raise SetupError(f"cannot load the {model.kind} model at {model.path}: {error}") from error


class LocalVoice(_LocalService, Voice):
    """`detail` is a voice of rhasspy/piper-voices, or the path of an .onnx file or of a folder with one."""

    def __init__(self, detail: str = "") -> None:
        language = self.call_language
        super().__init__("voice", detail or (defaults.LOCAL_VOICE if language.is_english else language.lexicon.voice))

    async def preflight(self) -> None:
        language, named = self.call_language, PIPER_NAME.fullmatch(self._model.name)
        fix = f"name a {language.name} voice as `voice`, in `conditions` or a profile: local:PIPER_VOICE, or espeak"
        if not self._model.name or (named and named["language"] != language.code and not language.is_english):
            raise SetupError(f"no local voice for {language.tag} has been chosen: {fix}")
        try:
            await super().preflight()
        except SetupError as error:
            raise error if language.is_english else SetupError(f"{error}\n  fix: {fix}") from None

    async def speak(self, text: str, *, speed: float = 1.0) -> Speech:
        if not speed > 0:
            raise ValueError(f"speed must be above 0, not {speed}")
        entry = await self._result(self.call_language.to_speech(text).encode(errors="replace"), round(speed, 4))
        return Speech(from_bytes(entry.data), entry.work)


class LocalEars(_LocalService, Ears):
    """`detail` is a Whisper size, or a Hugging Face repository or folder with safetensors or a CTranslate2 model."""

    def __init__(self, detail: str = "") -> None:
        super().__init__("ears", detail or defaults.LOCAL_EARS)

    async def transcribe(self, pcm: Pcm) -> Transcript:
        if not pcm.any():
            return Transcript("", 0.0)
        entry = await self._result(np.asarray(pcm, "<i2").tobytes())
        return Transcript(entry.data.decode(), entry.work)
