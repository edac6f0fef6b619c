"""Finds an agent's speech among its other sounds: hold music, typing, an office behind it.

Silero says whether a stretch is speech, and energy says where it starts and ends. `SpeechDetector` does so live, to the
frame, for the caller's turn-taking. After the call its `final_spans` gives the edges to 5 ms, for the scores.

A stand-in for an agent often speaks in a pure tone. So a pure tone counts as speech until a voice has been heard, and
in the final spans only if none ever was.
"""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass

import numpy as np

from pytest_voiceeval.audio import silero
from pytest_voiceeval.audio.edges import REACH, refine_edges
from pytest_voiceeval.audio.pauses import frame_levels
from pytest_voiceeval.audio.pcm import SILENT_FRAME, Pcm, join, silence
from pytest_voiceeval.audio.silero import WINDOW
from pytest_voiceeval.audio.units import FRAME, RATE
from pytest_voiceeval.audio.vad import MIN_PAUSE, QUIETEST_SPEECH, Detector, speech_spans

# A window may be speech from the first probability. A stretch is speech once enough of its windows reach the second.
_LIKELY, _SURE = 0.6, 0.85
_MIN_SURE_WINDOWS = 3
# On a phone line the model may all but lose a voice for a second. With nothing behind it, speech goes on down to this.
_FAINT = 0.1
# Frames that are taken together: while there is sound, and while the line is dead.
_FRAMES, _IDLE_FRAMES = 4, 50
# Once speech is under way the model waits for this many windows, which costs less.
_BATCH_IN_SPEECH = 6
# The model is not run on a line that has been quiet for this many windows.
_IDLE_AFTER = 8
# About a second, over which the background's lows and highs are taken.
_BLOCK = 32
# There is babble if this share of the time between turns is like speech. A stretch is then kept only if it reaches this
# share of the agent's usual peak; or half of that share, if it is this many times as loud as the babble gets.
_BABBLE_SHARE, _OF_USUAL_PEAK, _OVER_BABBLE = 0.15, 0.6, 3
# A tone has this share of its energy at one frequency, at or above 200 Hz, and no beats. A sine's kurtosis is 1.5.
_TONE_PURITY, _MIN_TONE_BIN, _MAX_TONE_KURTOSIS = 0.95, 200 * WINDOW // RATE, 1.7
_HANN = np.hanning(WINDOW).astype(np.float32)


@dataclass(frozen=True, slots=True)
class _Window:
    """32 ms of audio. `level` is the RMS of the 96 ms that end with it, or 0 if the window itself is inaudible."""

    probability: float
    level: float
    is_tone: bool = False


_QUIET = _Window(0, 0)


class _Background:
    """Tells the agent's voice from voices behind it, which Silero also takes for speech, by how loud each is.

    For each second so far it keeps the lowest level, and the highest level of anything like speech.
    """

    def __init__(self) -> None:
        self.threshold = 0.0
        """Speech under this level is not the agent's. It is 0 on a line that is silent between words."""
        self.is_silent = True
        self._lows: list[float] = []
        self._highs: list[float] = []

    def add(self, block: list[_Window]) -> None:
        insort(self._lows, min(window.level for window in block))
        insort(self._highs, max(window.level * (window.probability >= _LIKELY) for window in block))
        # An agent is silent for a fifth of a call at least, so what is there even then is behind it.
        fifth = len(self._lows) // 5
        floor, chatter, voice = self._lows[fifth], self._highs[fifth], self._highs[-3:][0]
        over_constant_chatter = min(1.4 * chatter, 3 * floor)
        near_the_voice = min(0.4 * voice, 10 * floor)
        self.threshold = max(over_constant_chatter, near_the_voice)
        self.is_silent = floor <= QUIETEST_SPEECH


class _Stretches:
    """Groups windows into stretches of speech. It keeps those found, and the one that is not yet sure."""

    def __init__(self) -> None:
        self.found: list[list[int]] = []
        self._open = [0, -MIN_PAUSE]
        self._sure = 0

    def add(self, start: int, probability: float) -> None:
        if start - self._open[1] >= MIN_PAUSE:
            self._open, self._sure = [start, start], 0
        self._open[1] = start + WINDOW
        if probability >= _SURE:
            self._sure += 1
            if self._sure == _MIN_SURE_WINDOWS:
                self.found.append(self._open)

    def takes(self, start: int, window: _Window, background: _Background) -> bool:
        """Whether a window is the agent's voice, given the stretch that is open."""
        goes_on = background.is_silent and self._sure and start - self._open[1] < MIN_PAUSE
        least = _FAINT if goes_on else _LIKELY
        return window.probability >= least and window.level >= background.threshold and not window.is_tone


class SpeechDetector:
    """Follows an agent's audio. `spans` are [start, end] in samples, and the last may still be growing.

    A span appears about 200 ms after its start. The detector keeps every window's rating, for `final_spans`.
    """

    def __init__(self) -> None:
        self.spans: list[list[int]] = []
        self.heard_voice = False
        self._sound = Detector()
        self._model: silero.Silero | None = None
        self._pending: list[Pcm] = []
        self._frames: list[Pcm] = []
        self._has_sound = self._is_speech = False
        self._quiet_windows = _IDLE_AFTER
        self._powers = (0.0, 0.0)
        self._windows: list[_Window] = []
        self._background = _Background()
        self._voice, self._voice_or_tone = _Stretches(), _Stretches()
        self._latest: list[int] | None = None

    @property
    def last_speech(self) -> int:
        return self.spans[-1][1] if self.spans else 0

    def feed(self, frame: Pcm, *, is_speech: bool = False) -> None:
        """Take a frame. With `is_speech`, any sound in it is known to be speech.

        Frames are judged a few at a time, since a process that has slept is slow to start work.
        """
        self._is_speech = is_speech
        if frame is not SILENT_FRAME and not self._has_sound:
            if len(self._frames) >= _FRAMES:
                self._take_frames()
            self._has_sound = True
        self._frames.append(frame)
        idle = not self._has_sound and self._quiet_windows >= _IDLE_AFTER
        if len(self._frames) >= (_IDLE_FRAMES if idle else _FRAMES):
            self._take_frames()

    def _take_frames(self) -> None:
        frames, self._frames, self._has_sound = self._frames, [], False
        pcm = join(frames)
        for level in frame_levels(pcm).tolist():
            self._sound.feed_level(level)
        self._pending.append(pcm)
        received = self._sound.frames * FRAME
        batch = _BATCH_IN_SPEECH if self.spans and received - self.spans[-1][1] < REACH // 2 else 1
        if received >= (len(self._windows) + batch) * WINDOW:
            self._rate_pending()
        if self._voice_or_tone.found:
            self._follow(self._voice_or_tone.found[-1])

    def final_spans(self, pcm: Pcm) -> list[tuple[int, int]]:
        """(start, end) of the speech in `pcm`, which is all that was fed, judged with the whole call in view."""
        self._pending = [pcm[len(self._windows) * WINDOW :], silence(WINDOW / RATE)]
        self._rate_pending()
        voice = _Stretches()
        for number, window in enumerate(self._windows):
            if voice.takes(number * WINDOW, window, self._background):
                voice.add(number * WINDOW, window.probability)
        voice.found = self._without_babble(voice.found)
        if not voice.found:
            tones = self._voice_or_tone.found
            return [(start, end) for start, end in speech_spans(pcm) if any(a < end and start < b for a, b in tones)]
        return refine_edges(pcm, voice.found, np.array([window.probability for window in self._windows]))

    def _without_babble(self, stretches: list[list[int]]) -> list[list[int]]:
        """Where people talk behind the agent all the time, keep only the stretches that get about as loud."""
        levels = np.array([window.level for window in self._windows])
        apart = np.ones(len(levels), bool)
        for start, end in stretches:
            apart[max(0, start - 2 * REACH) // WINDOW : (end + 2 * REACH) // WINDOW] = False
        behind = np.array([window.probability >= _LIKELY for window in self._windows])[apart]
        if not stretches or len(behind) < 2 * _BLOCK or behind.mean() < _BABBLE_SHARE:
            return stretches
        peaks = [levels[start // WINDOW : end // WINDOW].max() for start, end in stretches]
        usual = np.median(np.repeat(peaks, [(end - start) // WINDOW for start, end in stretches]))
        enough = _OF_USUAL_PEAK * usual
        least = np.clip(_OVER_BABBLE * np.percentile(levels[apart], 98), enough / 2, enough)
        return [stretch for stretch, peak in zip(stretches, peaks, strict=True) if peak >= least]

    def _rate_pending(self) -> None:
        pcm = join(self._pending)
        count = len(pcm) // WINDOW
        rest = pcm[count * WINDOW :]
        self._pending = [rest]
        signal = pcm[: count * WINDOW].reshape(count, WINDOW).astype(np.float32)
        powers = (np.einsum("ij,ij->i", signal, signal) / WINDOW).tolist()
        audible = max(powers) > QUIETEST_SPEECH**2
        if not audible and self._quiet_windows >= _IDLE_AFTER:
            self._model = None
            probabilities = [0.0] * count
        elif self._is_speech:
            probabilities = [1.0] * count
        else:
            self._model = self._model or silero.Silero()
            probabilities = self._model(pcm).tolist()
        self._quiet_windows = 0 if audible else self._quiet_windows + count
        for samples, power, probability in zip(signal, powers, probabilities, strict=True):
            level = ((sum(self._powers) + power) / 3) ** 0.5
            self._powers = (self._powers[1], power)
            if power <= QUIETEST_SPEECH**2:
                self._add(_Window(0, level))
            else:
                self._add(_Window(probability, level, not (self.heard_voice or self._is_speech) and _is_tone(samples)))

    def _add(self, window: _Window) -> None:
        start = len(self._windows) * WINDOW
        self._windows.append(window)
        if len(self._windows) % _BLOCK == 0:
            self._background.add(self._windows[-_BLOCK:])
        if window.is_tone:
            self._voice_or_tone.add(start, 1)
        elif self._voice.takes(start, window, self._background):
            self._voice_or_tone.add(start, window.probability)
            self._voice.add(start, window.probability)
            self.heard_voice = bool(self._voice.found)

    def _follow(self, stretch: list[int]) -> None:
        """Bring `spans` up to date with the latest stretch. Where the sound has an edge near the stretch's, take it."""
        start, end = stretch
        if stretch is not self._latest:
            self._latest = stretch
            onsets = (onset for onset, _ in self._sound.spans[-2:] if abs(onset - start) <= REACH)
            start = next(onsets, start)
            if not self.spans or start - self.last_speech >= MIN_PAUSE:
                self.spans.append([start, start])
        sound_end = self._sound.last_speech
        if abs(sound_end - end) <= REACH:
            end = sound_end
        self.spans[-1][1] = max(self.spans[-1][1], end)


def find_speech(pcm: Pcm) -> list[tuple[int, int]]:
    """(start, end) in samples of the speech in a whole recording of one party."""
    return SpeechDetector().final_spans(pcm)


def _is_tone(samples: np.typing.NDArray[np.float32]) -> bool:
    squares = samples * samples
    if WINDOW * float(squares.dot(squares)) > _MAX_TONE_KURTOSIS * float(squares.sum()) ** 2:
        return False
    power = np.abs(np.fft.rfft(samples * _HANN)) ** 2
    peak = int(power.argmax())
    return peak >= _MIN_TONE_BIN and bool(power[peak - 2 : peak + 3].sum() >= _TONE_PURITY * power.sum())
