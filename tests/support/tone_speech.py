"""Stands in for speech and its recognition, with no model: each text gets a pitch of its own.

The words really travel as audio, so a wrong sample rate or coding anywhere on the way makes them come out wrong.
"""

import itertools
import threading

import numpy as np

_LOWEST, _STEP = 400, 25
_SECONDS_A_WORD = 0.08
_LOUD = 500


class ToneSpeech:
    def __init__(self):
        self._texts = []
        self._lock = threading.Lock()

    def speak(self, text, rate=16_000, seconds=None):
        with self._lock:
            if text not in self._texts:
                self._texts.append(text)
            pitch = _LOWEST + _STEP * self._texts.index(text)
        time = np.arange(int(rate * (seconds or max(0.3, _SECONDS_A_WORD * len(text.split()))))) / rate
        sounding = (time - 0.03) % 0.8 < 0.66  # A tone with no quiet around it would be taken for noise.
        return (8000 * np.sin(2 * np.pi * pitch * time) * sounding).astype(np.int16)

    def hear(self, samples, rate):
        size = rate // 10
        windows = samples[: len(samples) // size * size].reshape(-1, size).astype(float)
        steady = [w for w in windows if np.abs(w).reshape(5, -1).max(axis=1).min() > _LOUD]
        places = [(np.abs(np.fft.rfft(w, rate)).argmax() - _LOWEST) / _STEP for w in steady]
        known = [round(p) for p in places if abs(p - round(p)) < 0.2 and 0 <= round(p) < len(self._texts)]
        return " ".join(self._texts[index] for index, _ in itertools.groupby(known))


class TurnFinder:
    """A service's voice detector. `feed` yields ("start", ms), and ("stop", ms, samples) after 0.5 s of quiet."""

    def __init__(self, rate):
        self._rate, self._size = rate, rate // 50
        self._rest = np.zeros(0, np.int16)
        self._turn, self._quiet, self._frames = [], 0, 0

    def feed(self, samples):
        self._rest = np.concatenate([self._rest, samples])
        while len(self._rest) >= self._size:
            frame, self._rest = self._rest[: self._size], self._rest[self._size :]
            self._frames += 1
            loud = np.abs(frame.astype(int)).max() > _LOUD
            if loud and not self._turn:
                yield "start", (self._frames - 1) * 20
            if loud or self._turn:
                self._turn.append(frame)
                self._quiet = 0 if loud else self._quiet + 1
            if self._quiet == 25:
                turn, self._turn, self._quiet = np.concatenate(self._turn), [], 0
                yield "stop", self._frames * 20, turn
