"""Energy-based voice activity detection: live, a frame at a time, and in a whole recording.

It takes any sound that stands out from the noise for speech, which is right for our own caller. An agent may play
other sounds too, so its audio goes to `audio.speech`.
"""

from __future__ import annotations

from collections import deque

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio.pcm import SILENT_FRAME, Pcm, rms
from pytest_voiceeval.audio.units import FRAME, RATE

# About -49 dBFS: above a line's hiss and mu-law's idle codes, and well below quiet speech.
QUIETEST_SPEECH = 120.0
# Speech has to stand about 7 dB above the noise.
_ABOVE_NOISE = 2.2
# Anything shorter is a click.
_SHORTEST = RATE * 60 // 1000
# Gaps between words stay inside a span; a gap this long is a pause.
MIN_PAUSE = RATE * 300 // 1000
# The edges of a span in a recording are found to 5 ms.
STEP = RATE // 200
# A call whose first frames are an even sound, no louder than speech, has a noisy background.
OPENING_FRAMES = 10
_EVEN, _LOUDEST_NOISE = 4, 3000
# On such a line, total silence for up to this many frames is lost packets. Any longer, and the noise has stopped.
_MAX_DROPOUT = 40


class Detector:
    """Follows one direction of a live call. `spans` are [start, end] in samples, and the last may still be growing."""

    # The noise is the quietest tenth of a second in this many frames: speech always dips sooner.
    _MEMORY = 125

    def __init__(self) -> None:
        self.spans: list[list[int]] = []
        self.frames = 0
        self._recent: deque[float] = deque(maxlen=5)
        self._quietest: deque[tuple[int, float]] = deque()
        self._voiced = 0
        self._opening: list[float] = []
        self._noisy = False
        self._dropped = 0

    @property
    def last_speech(self) -> int:
        return self.spans[-1][1] if self.spans else 0

    def feed(self, frame: Pcm) -> None:
        self.feed_level(0.0 if frame is SILENT_FRAME else rms(frame))

    def feed_level(self, level: float) -> None:
        """Take a frame by its RMS."""
        self.frames += 1
        if self._is_dropout(level):
            return
        if level <= max(QUIETEST_SPEECH, _ABOVE_NOISE * self._noise(level)):
            self._voiced = 0
            return
        self._voiced += FRAME
        end = self.frames * FRAME
        if self._voiced < _SHORTEST:
            return
        if self.spans and end - self._voiced - self.spans[-1][1] < MIN_PAUSE:
            self.spans[-1][1] = end
        else:
            self.spans.append([end - self._voiced, end])

    def _is_dropout(self, level: float) -> bool:
        """Taken for quiet, a lost packet would make the noise after it pass for speech."""
        if self.frames <= OPENING_FRAMES:
            self._opening.append(level)
            even = max(self._opening) < min(_EVEN * min(self._opening), _LOUDEST_NOISE)
            self._noisy = even and self.frames == OPENING_FRAMES
        self._dropped = 0 if level else self._dropped + 1
        self._noisy = self._noisy and self._dropped <= _MAX_DROPOUT
        return self._noisy and not level

    def _noise(self, level: float) -> float:
        self._recent.append(level)
        smooth = sum(self._recent) / len(self._recent)
        while self._quietest and self._quietest[-1][1] >= smooth:
            self._quietest.pop()
        self._quietest.append((self.frames, smooth))
        if self._quietest[0][0] <= self.frames - self._MEMORY:
            self._quietest.popleft()
        return self._quietest[0][1]


def step_levels(pcm: Pcm) -> npt.NDArray[np.float32]:
    """The RMS of each whole 5 ms step."""
    steps = pcm[: len(pcm) // STEP * STEP].reshape(-1, STEP)
    levels: npt.NDArray[np.float32] = np.sqrt(np.einsum("ij,ij->i", steps, steps, dtype=np.float32) / STEP)
    return levels


def speech_spans(pcm: Pcm) -> list[tuple[int, int]]:
    """(start, end) in samples of all that stands out from a recording's noise, be it speech or not."""
    levels = step_levels(pcm)
    if not len(levels):
        return []
    # The bound keeps a party that never pauses from being taken for its own noise.
    noise = min(float(np.percentile(levels, 10)), float(levels.max()) / 8)
    voiced = levels > max(QUIETEST_SPEECH, 1.4 * _ABOVE_NOISE * noise)
    edges = np.flatnonzero(np.diff(voiced, prepend=False, append=False)) * STEP
    spans: list[list[int]] = []
    for start, end in edges.reshape(-1, 2).tolist():
        if spans and start - spans[-1][1] < MIN_PAUSE:
            spans[-1][1:] = end, spans[-1][2] + end - start
        else:
            spans.append([start, end, end - start])
    return [(start, end) for start, end, sound in spans if sound >= _SHORTEST]
