"""espeak-ng as a voice. It sounds like a machine, and has over a hundred languages with no download."""

from __future__ import annotations

import asyncio
import io
import shutil
import subprocess
import time

import soundfile

from pytest_voiceeval.audio.pauses import trim_silence
from pytest_voiceeval.audio.pcm import resample, silence
from pytest_voiceeval.errors import CannotRun, SetupError
from pytest_voiceeval.providers.speech import Speech, Voice
from pytest_voiceeval.secrets import excerpt

# Its own 175 is too quick for a recogniser.
_WORDS_A_MINUTE = 145


class EspeakVoice(Voice):
    """`detail` is one of `espeak-ng --voices`. The default is the call's language."""

    def __init__(self, detail: str = "") -> None:
        self._voice = detail or self.call_language.code
        self.name = f"espeak:{self._voice}"

    async def preflight(self) -> None:
        if not shutil.which("espeak-ng"):
            raise CannotRun("its voice is espeak-ng, which is not installed: apt install espeak-ng, or name another")
        await self.speak("1")

    async def speak(self, text: str, *, speed: float = 1.0) -> Speech:
        began, words = time.perf_counter(), self.call_language.to_speech(text).replace("[[", " ")
        command = ["espeak-ng", "--stdout", "-b1", "-a70", f"-v{self._voice}", f"-s{round(_WORDS_A_MINUTE * speed)}"]
        done = await asyncio.to_thread(
            subprocess.run, command, input=words.encode(errors="replace"), capture_output=True
        )
        if done.returncode:
            raise SetupError(f"{self.name}: {excerpt(done.stderr.decode(errors='replace'))}; see espeak-ng --voices")
        pcm = resample(*soundfile.read(io.BytesIO(done.stdout), dtype="int16")) if done.stdout else silence(0)
        return Speech(trim_silence(pcm), time.perf_counter() - began)
