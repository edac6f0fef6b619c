"""Speaking with Piper, on one thread and without its random noise, so that a text always gives the same samples."""

from __future__ import annotations

import json
import re
import textwrap
from pathlib import Path

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

from pytest_voiceeval.audio.pcm import Pcm, from_float, resample, silence
from pytest_voiceeval.providers.speech import trim_silence

# Leaves room for resampling to overshoot, and for a line's noise.
_PEAK = 0.7 * 32767
# Memory grows with the square of a sentence's length, so one that runs on is said in parts.
_LONGEST_SENTENCE = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


class Piper:
    def __init__(self, path: Path) -> None:
        model = next(path.glob("*.onnx")) if path.is_dir() else path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # an arena keeps the memory of the longest sentence for good
        self._voice = PiperVoice(
            session=onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"]),
            config=PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes())),
        )

    def speak(self, text: str, speed: float) -> Pcm:
        config = self._voice.config
        settings = SynthesisConfig(length_scale=config.length_scale / speed, noise_scale=0, noise_w_scale=0)
        sentences = [
            chunk.audio_float_array for part in _parts(text) for chunk in self._voice.synthesize(part, settings)
        ]
        if not sentences:
            return silence(0)
        return trim_silence(resample(from_float(np.concatenate(sentences) * _PEAK), config.sample_rate))


def _parts(text: str) -> list[str]:
    plain = re.sub(r"[\[\]\x00-\x1f]", " ", text)  # Piper reads [[...]] as phonemes, and stops at a NUL
    if len(plain) <= _LONGEST_SENTENCE:
        parts = [plain]
    else:
        parts = [part for sentence in _SENTENCE_END.split(plain) for part in textwrap.wrap(sentence, _LONGEST_SENTENCE)]
    return [part for part in parts if any(map(str.isalnum, part))]
