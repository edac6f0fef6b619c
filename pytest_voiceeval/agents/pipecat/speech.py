"""Our voices and ears as Pipecat services, so that a bot can run with no key: `PipecatEars()`, `PipecatVoice()`.

In a pipeline that `PipecatAgent` runs, they are opened again for the call's language as the pipeline is set up.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator

from pipecat.frames.frames import ErrorFrame, Frame, TranscriptionFrame, TTSAudioRawFrame
from pipecat.processors.frame_processor import FrameProcessorSetup
from pipecat.services.settings import STTSettings, TTSSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.services.tts_service import TTSService
from pipecat.utils.time import time_now_iso8601

from pytest_voiceeval.agents.bot_language import process_language
from pytest_voiceeval.agents.pipecat.transport import phone_in
from pytest_voiceeval.audio.pcm import from_bytes, join, resample, silence
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.errors import VoiceEvalError
from pytest_voiceeval.providers.speech import open_ears, open_voice

# Seconds that Pipecat waits for a transcript, and for a sentence's audio. Ours may be queued behind other calls' work.
_SLOWEST_TRANSCRIPT = 4.0
_SLOWEST_SENTENCE = 60.0
_AFTER_SENTENCE = silence(0.15)


class PipecatEars(SegmentedSTTService):
    """`name` is written as for a profile's `ears`. The pipeline needs a voice activity detector."""

    def __init__(self, name: str = "local") -> None:
        self._ears_name, self._ears = name, open_ears(name, process_language())
        settings = STTSettings(model=self._ears.name, language=None)
        super().__init__(settings=settings, ttfs_p99_latency=_SLOWEST_TRANSCRIPT, trailing_silence_secs=0)

    @property
    def wants_wav_segments(self) -> bool:
        return False

    def can_generate_metrics(self) -> bool:
        return True

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        phone = phone_in(setup.pipeline_worker.pipeline)
        if phone and phone.reader is not self._ears.call_language:
            self._ears = open_ears(self._ears_name, phone.reader)
        await super().setup(setup)
        await self._ears.warm()

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._ears.aclose()

    async def run_stt(self, audio: bytes) -> AsyncGenerator[Frame | None, None]:
        transcript = await self._ears.transcribe(resample(from_bytes(audio), self.sample_rate))
        if transcript.text:
            yield TranscriptionFrame(transcript.text, "", time_now_iso8601())


class PipecatVoice(TTSService):
    """`name` is written as for a profile's `voice`."""

    def __init__(self, name: str = "local") -> None:
        self._voice_name, self._voice = name, open_voice(name, process_language())
        super().__init__(
            settings=TTSSettings(model=self._voice.name, voice=None, language=None),
            push_start_frame=True,
            push_stop_frames=True,
            stop_frame_timeout_s=_SLOWEST_SENTENCE,
        )

    def can_generate_metrics(self) -> bool:
        return True

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        phone = phone_in(setup.pipeline_worker.pipeline)
        if phone and phone.reader is not self._voice.call_language:
            self._voice = open_voice(self._voice_name, phone.reader)
            self._settings.model = self._voice.name  # The default voice differs by language.
            self._sync_model_name_to_metrics()  # type: ignore[no-untyped-call]
        await super().setup(setup)
        await self._voice.warm()

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._voice.aclose()

    async def run_tts(self, text: str, context_id: str) -> AsyncGenerator[Frame | None, None]:
        try:
            speech = await self._voice.speak(text)
        except VoiceEvalError as error:
            yield ErrorFrame(str(error), exception=error)
            return
        await self.start_tts_usage_metrics(text)
        pcm = resample(join([speech.pcm, _AFTER_SENTENCE]), RATE, self.sample_rate)
        yield TTSAudioRawFrame(pcm.tobytes(), self.sample_rate, 1, context_id=context_id)
