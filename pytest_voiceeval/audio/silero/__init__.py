"""Silero VAD on ONNX Runtime: the probability that each 32 ms of audio is speech.

The model is `silero_vad_16k_sequence.onnx`, unchanged, from the Silero Team's `silero-vad` 6.3 package, under the MIT
licence in this folder. It is shipped here because that package requires torch.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.machine import inference_session

WINDOW = 512
# The model reads this many samples before each window too.
_CONTEXT = 64
# Windows in one run of the model. More would only take more memory.
_MAX_BATCH = 64


@cache
def load() -> Any:
    """The process's one-thread inference session. The first call takes about 0.1 s."""
    return inference_session(Path(__file__).with_name("silero_vad_16k_sequence.onnx"))


class Silero:
    """Rates one stream of audio. It keeps the model's recurrent state and the end of the last window."""

    def __init__(self) -> None:
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._context = np.zeros(_CONTEXT, np.float32)

    def __call__(self, pcm: Pcm) -> npt.NDArray[np.float32]:
        """A probability for each whole window of `pcm`."""
        count = len(pcm) // WINDOW
        signal = np.concatenate((self._context, pcm[: count * WINDOW] * np.float32(1 / 32768)))
        self._context = signal[-_CONTEXT:]
        strides = (WINDOW * signal.itemsize, signal.itemsize)
        windows = np.ndarray((count, _CONTEXT + WINDOW), np.float32, signal, 0, strides)
        probabilities = np.empty(count, np.float32)
        for first in range(0, count, _MAX_BATCH):
            batch = slice(first, first + _MAX_BATCH)
            inputs = {"input": windows[batch].copy(), "h": self._hidden, "c": self._cell}
            probabilities[batch], self._hidden, self._cell = load().run(None, inputs)
        return probabilities
