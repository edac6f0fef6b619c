"""Changing the sample rate of live audio.

soxr's streams hold back tens of milliseconds, in uneven blocks, which would be measured as the agent's latency. This
polyphase filter gives out as much time as it takes in, at a delay of at most 2 ms.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio.pcm import SILENT_FRAME, Pcm, from_float

# Taps for each sample of the lower rate: about 60 dB of rejection, and flat to 85% of the band.
_TAPS = 32
# Working out every sample and keeping one in this many is quicker than working out only those.
_FEW = 3
_Floats = npt.NDArray[np.float32]


@lru_cache(maxsize=16)
def _phases(up: int, down: int) -> _Floats:
    """A Kaiser-windowed sinc as one row of taps for each phase, oldest sample first."""
    width = math.ceil(_TAPS * max(up, down) / up)
    offsets = np.arange(width * up) - (width * up - 1) / 2
    taps = np.sinc(0.94 * offsets / max(up, down)) * np.kaiser(width * up, 6)
    rows: _Floats = np.ascontiguousarray((taps * up / taps.sum()).reshape(width, up).T[:, ::-1], np.float32)
    return rows


class Resampler:
    """Changes the sample rate of a stream, piece by piece."""

    def __init__(self, source_rate: int, target_rate: int) -> None:
        common = math.gcd(source_rate, target_rate)
        self._up, self._down = target_rate // common, source_rate // common
        self._taps = _phases(self._up, self._down)
        self._history = np.zeros(self._taps.shape[1] - 1, np.float32)
        self._position = 0  # Of the next output, in steps of 1/up input samples.
        self._silence: Pcm | None = None  # What a silent frame gives, until there is sound again.

    def __call__(self, pcm: Pcm) -> Pcm:
        if self._up == self._down or not len(pcm):
            return pcm
        if pcm is SILENT_FRAME and self._silence is not None:
            return self._silence
        signal = np.concatenate((self._history, pcm))
        first, count = self._position, max(0, -((self._position - len(pcm) * self._up) // self._down))
        self._position += count * self._down - len(pcm) * self._up
        self._history = signal[len(pcm) :]
        if not count or not np.count_nonzero(signal):
            silence = np.zeros(count, np.int16)
            self._silence = silence if pcm is SILENT_FRAME and self._position == first else None
            return silence
        self._silence = None
        if self._down == 1:  # Each input gives one output for each phase.
            windows = np.ndarray((len(pcm), self._taps.shape[1]), np.float32, signal, 0, (signal.itemsize,) * 2)
            return from_float(windows.dot(self._taps.T).ravel())
        output = np.empty(count, np.float32)
        for offset in range(min(self._up, count)):
            start, phase = divmod(first + offset * self._down, self._up)
            if self._down <= _FEW:
                output[offset :: self._up] = np.correlate(signal[start:], self._taps[phase])[:: self._down]
                continue
            every = output[offset :: self._up]
            shape, strides = (len(every), self._taps.shape[1]), (self._down * signal.itemsize, signal.itemsize)
            windows = np.ndarray(shape, np.float32, signal, start * signal.itemsize, strides)
            every[:] = np.einsum("ij,j->i", windows, self._taps[phase])
        return from_float(output)
