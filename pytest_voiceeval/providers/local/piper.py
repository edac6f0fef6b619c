"""Speaking with Piper, on one thread and without its random noise, so that a text always gives the same samples."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

from pytest_voiceeval.audio.pauses import trim_silence
from pytest_voiceeval.audio.pcm import Pcm, from_float, resample, silence
from pytest_voiceeval.providers.speech import split_sentences

# Leaves room for resampling to overshoot, and for a line's noise.
_PEAK = 0.7 * 32767
# Memory grows with the square of a sentence's length, so one that runs on is said in parts.
_MAX_PART = 300
# Piper rounds each sound up to whole frames, so only this share of an utterance's length follows `length_scale`.
_ELASTIC_SHARE = 0.72
_SHORTEST_SCALE = 0.2
# Many American voices were trained on British phonemes, and say "zed" and "pa-PAH", which are heard as other words.
_AMERICAN = {"Z": "zee", "Papa": "Poppa"}


class Piper:
    """One loaded Piper voice."""

    def __init__(self, path: Path) -> None:
        model = next(path.glob("*.onnx")) if path.is_dir() else path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # They would keep 100 MB between sentences.
        config = json.loads(Path(f"{model}.json").read_bytes())
        self._respellings = _AMERICAN if config.get("language", {}).get("code") == "en_US" else {}
        self._voice = PiperVoice(
            session=onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"]),
            config=PiperConfig.from_dict(config),
        )

    def speak(self, text: str, speed: float) -> Pcm:
        config = self._voice.config
        scale = max(_SHORTEST_SCALE, 1 + (1 / speed - 1) / _ELASTIC_SHARE)
        settings = SynthesisConfig(length_scale=config.length_scale * scale, noise_scale=0, noise_w_scale=0)
        text = re.sub(r"[\[\]\x00-\x1f]", " ", text)  # Piper reads [[...]] as phonemes, and stops at a NUL
        text = re.sub(r"\w+", lambda word: self._respellings.get(word[0], word[0]), text)
        parts = split_sentences(text, _MAX_PART)
        sentences = [chunk.audio_float_array for part in parts for chunk in self._voice.synthesize(part, settings)]
        if not sentences:
            return silence(0)
        return trim_silence(resample(from_float(np.concatenate(sentences) * _PEAK), config.sample_rate))
