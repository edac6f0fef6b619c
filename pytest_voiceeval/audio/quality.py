"""Finds what callers complain of in an agent's audio: the wrong speed, holes, stutter, clipping and a low level."""

from __future__ import annotations

import math

import numpy as np

from pytest_voiceeval.audio import silero
from pytest_voiceeval.audio.pcm import Pcm, resample, rms
from pytest_voiceeval.audio.units import FRAME, RATE
from pytest_voiceeval.audio.vad import QUIETEST_SPEECH, STEP, step_levels

#: -38 dBFS. Voices on a phone line are near -23.
LOWEST_LEVEL = 400
# What a mix-up of the usual sample rates does to the speed.
_SPEEDS = (1 / 3, 1 / 2, 2 / 3, 3 / 2, 2, 3)
_SAMPLE = 6 * RATE
# Letters a second in usual speech.
_USUAL_PACE = 13.5
# Natural logarithms of a factor.
_ODD_PACE, _SMALL_SHIFT, _CLEAR_SHIFT = 0.25, 0.2, 0.4
# Steps. A hole is shorter than a pause, and no voice stops or starts as abruptly as its edges.
_MIN_HOLE, _MAX_HOLE = 3, 80
# Samples within this share of the peak are on it. Clean speech has a few in a thousand there.
_AT_THE_PEAK, _MAX_SHARE_AT_THE_PEAK = 0.9, 0.02


def wrong_speed(pcm: Pcm, letters_a_second: float | None) -> float | None:
    """The factor by which a voice is played too fast or too slowly, pitch and all, if it is.

    The speech model is asked how much like speech the audio is with each mix-up of sample rates undone. For a right
    voice its answers centre near no change. A deep or a high voice moves that centre a little, and a slow or a quick
    one only the pace, so a small shift counts only together with the pace.
    """
    sample = pcm[:_SAMPLE]
    if len(sample) < 3 * RATE // 2:
        return None
    as_played = _likeness_to_speech(sample)
    pace = math.log(letters_a_second / _USUAL_PACE) if letters_a_second else 0
    if as_played > 0.9 and abs(pace) < _ODD_PACE:
        return None
    likeness = {speed: _likeness_to_speech(_undone(sample, speed)) for speed in _SPEEDS}
    if max(likeness.values()) < 0.8:  # It is no speech at any speed.
        return None
    shift = sum(math.log(speed) * value for speed, value in likeness.items()) / (as_played + sum(likeness.values()))
    together = shift * pace > 0 and abs(pace) >= _ODD_PACE and abs(shift) >= _SMALL_SHIFT
    if abs(shift) >= _CLEAR_SHIFT or (together and (shift > 0 or as_played < 0.98)):
        return min(_SPEEDS, key=lambda speed: abs(math.log(speed) - 1.4 * shift))
    return None


def holes(pcm: Pcm) -> list[int]:
    """Where the audio drops from full voice to nothing and comes back, or plays one packet again and again."""
    levels = step_levels(pcm)
    loud = levels > max(QUIETEST_SPEECH * 2, rms(pcm) / 4)
    edges = np.flatnonzero(np.diff(levels < 8, prepend=False, append=False)).reshape(-1, 2)
    found = [
        int(start) * STEP
        for start, end in edges
        if _MIN_HOLE <= end - start <= _MAX_HOLE and loud[max(0, start - 2) : start].any() and loud[end : end + 2].any()
    ]
    frames = pcm[: len(pcm) // FRAME * FRAME].reshape(-1, FRAME)
    repeated = (frames[1:] == frames[:-1]).all(axis=1) & (frames[1:].max(axis=1) > QUIETEST_SPEECH * 2)
    return sorted(found + (np.flatnonzero(np.diff(repeated.astype(int), prepend=0) > 0) * FRAME).tolist())


def clipping(pcm: Pcm) -> int | None:
    """Where the audio first hits its ceiling, if it is flattened against one."""
    size = np.abs(pcm.astype(np.int32))
    at_the_peak = size >= _AT_THE_PEAK * np.percentile(size, 99.9)
    return int(at_the_peak.argmax()) if at_the_peak.mean() > _MAX_SHARE_AT_THE_PEAK else None


def _undone(pcm: Pcm, speed: float) -> Pcm:
    return resample(pcm, round(RATE / speed))[:_SAMPLE]


def _likeness_to_speech(pcm: Pcm) -> float:
    """The speech model's mean probability over the audible windows."""
    probabilities = silero.Silero()(pcm)
    windows = pcm[: len(probabilities) * silero.WINDOW].reshape(-1, silero.WINDOW)
    audible = windows.std(axis=1) > QUIETEST_SPEECH
    return float(probabilities[audible].mean()) if audible.any() else 0.0
