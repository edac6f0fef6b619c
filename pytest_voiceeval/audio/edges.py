"""Finds the edges of a stretch of speech to 5 ms, over whatever sound lies under it.

A moment belongs to the speech if it is audible and, in some frequency bands, louder than the background nearby ever is.
Music seldom fills every band, so a soft "s" is found under music that is louder than it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.audio.silero import WINDOW
from pytest_voiceeval.audio.vad import MIN_PAUSE, QUIETEST_SPEECH, STEP, step_levels

#: How far outside the model's edge the true one may lie.
REACH = 60 * STEP
# And how far inside, in steps.
_INSIDE = 30
# Steps of background that an edge is compared with: the nearest 2 s.
_BACKGROUND_STEPS = 400
_FFT = 256
_HANN = np.hanning(_FFT).astype(np.float32)
# The first FFT bin of each band: 125 Hz wide at the bottom, and wider above 1 kHz.
_BANDS = np.array([2, 4, 6, 8, 10, 12, 14, 16, 19, 22, 26, 30, 35, 41, 48, 56, 64, 76, 90, 108])
# A band's background is at this percentile of its levels, or at this floor. A step counts from 1 dB above it.
_CEILING_PERCENTILE, _FLOOR, _MARGIN_DB = 97, 1e5, 1
# A step's excess over the background, summed over the bands in dB, at which it is background, doubtful and speech.
_EXCESS_DB = (0, 6, 26)
# The outermost steps that are looked at are background too.
_TAIL = 10
# Where the model takes less than this share of the background for speech, its word on a step adds or takes a vote.
_MAX_FOOLED, _FOR, _AGAINST = 0.2, 0.2, 0.5
# The model is seldom much late for a start. Between these many steps before its own, a step loses up to this much.
_LEAD_STEPS, _LEAD_DOUBT = (10, 20), 0.8
# A word starts softly, so a background hides its first steps: about this many, when it is this many dB under the voice.
_UNDER_DB, _HIDDEN_STEPS = (7, 12, 20, 26), (5, 4, 2, 0)

_Steps = npt.NDArray[np.intp]
_Floats = npt.NDArray[np.floating]


def refine_edges(pcm: Pcm, stretches: Sequence[Sequence[int]], probabilities: _Floats) -> list[tuple[int, int]]:
    """(start, end) in samples for the model's stretches. `probabilities` are its own, one for each window."""
    recording = _Recording(pcm, stretches, probabilities)
    spans: list[tuple[int, int]] = []
    for rough_start, rough_end in stretches:
        first, last = rough_start // STEP, rough_end // STEP
        inside = min(_INSIDE, (last - first) // 2)
        onset = recording.outermost(np.arange(first + inside, first - REACH // STEP, -1), first)
        start = max(0, onset - recording.hidden_steps(first, last)) * STEP
        end = (recording.outermost(np.arange(last - inside, last + REACH // STEP)) + 1) * STEP
        if spans and start - spans[-1][1] < MIN_PAUSE:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


class _Recording:
    """A recording in 5 ms steps: which are audible, which the model took for speech, and which are background."""

    def __init__(self, pcm: Pcm, stretches: Sequence[Sequence[int]], probabilities: _Floats) -> None:
        self._levels = step_levels(pcm)
        self._audible = self._levels > QUIETEST_SPEECH
        steps = np.arange(len(self._audible))
        self._speechlike = probabilities.take(steps * STEP // WINDOW, mode="clip") >= 0.5
        clear = np.ones(len(steps), bool)
        for start, end in stretches:
            clear[max(0, start - REACH) // STEP : (end + REACH) // STEP] = False
        self._background = steps[clear]
        self._pcm = pcm

    def outermost(self, steps: _Steps, onset: int | None = None) -> int:
        """The last step of the speech, along steps that lead out of it: where the evidence so far is greatest.

        `onset` is the step at which the model has the speech start, if that is the edge that is wanted.
        """
        steps = steps[(steps >= 0) & (steps < len(self._audible))]
        votes = np.where(self._audible[steps], self._votes(steps, onset), -1)
        return int(steps[np.cumsum(votes).argmax()])

    def hidden_steps(self, first: int, last: int) -> int:
        """How much of the start of the speech between two steps is likely to be lost under the background."""
        near = self._background_near(first)
        if not self._audible[near].any() or not self._levels[max(0, first - REACH // STEP) : first].all():
            return 0
        db = 10 * np.log10(np.mean(self._levels[first:last] ** 2) / np.mean(self._levels[near] ** 2))
        return round(float(np.interp(db, _UNDER_DB, _HIDDEN_STEPS)))

    def _background_near(self, step: int) -> _Steps:
        place = int(np.searchsorted(self._background, step))
        near = self._background[max(0, place - _BACKGROUND_STEPS) : place + _BACKGROUND_STEPS]
        return near[np.abs(near - step).argsort()[:_BACKGROUND_STEPS]]

    def _votes(self, steps: _Steps, onset: int | None) -> _Floats:
        """From -1 for a step that is like the background to 1 for one that stands out from it."""
        near = self._background_near(int(steps[-1]))
        if not self._audible[near].any():
            return np.ones(len(steps))
        levels = self._band_levels(steps)
        ceiling = np.percentile(self._band_levels(near), _CEILING_PERCENTILE, axis=0)
        ceiling = np.maximum(ceiling, levels[-_TAIL:].max(axis=0))
        excess = np.maximum(levels - ceiling - _MARGIN_DB, 0).sum(axis=1)
        votes: _Floats = np.interp(excess, _EXCESS_DB, [-1, 0, 1])
        if self._speechlike[near].mean() < _MAX_FOOLED:
            votes = np.where(self._speechlike[steps], np.maximum(votes, _FOR), votes - _AGAINST)
        return votes if onset is None else votes - np.interp(onset - steps, _LEAD_STEPS, (0, _LEAD_DOUBT))

    def _band_levels(self, steps: _Steps) -> _Floats:
        """In dB, for each step and band."""
        places = steps[:, None] * STEP + np.arange(_FFT) + (STEP - _FFT) // 2
        power = np.abs(np.fft.rfft(self._pcm.take(places, mode="clip") * _HANN)) ** 2
        levels: _Floats = 10 * np.log10(np.add.reduceat(power, _BANDS, axis=1) + _FLOOR)
        return levels
