"""Listening with Whisper on CTranslate2: greedy, so that a clip always gives the same text.

Whisper was trained on 30-second windows. Padding a clip only a little past its end is five times as fast and as
accurate, but makes the model more apt to repeat itself or to lose a long clip, and either is decoded again in a longer
window.
"""

from __future__ import annotations

import re
from pathlib import Path

import ctranslate2
import numpy as np
import numpy.typing as npt
from tokenizers import Tokenizer

from pytest_voiceeval.audio.pauses import frame_levels, split_at_pauses
from pytest_voiceeval.audio.pcm import Pcm
from pytest_voiceeval.audio.silero import WINDOW, Silero
from pytest_voiceeval.audio.units import RATE

_Floats = npt.NDArray[np.float32]

# Whisper's features: 25 ms of audio every 10 ms.
_FFT, _HOP = 400, 160
_FULL_WINDOW = 30 * RATE
# In a shorter window, or with less silence after the speech, the model doubles short replies and loses spelled codes.
_SHORTEST_WINDOW = 7 * RATE
_TAIL = 2 * RATE
# A clip on which it loops all the same is mostly heard right in a window that is this much longer.
_WIDER = 6 * RATE
# A longer clip is cut at a pause, which leaves room for the tail in the full window.
_MAX_PIECE = 26 * RATE
# Spelling out a code takes the most tokens, about 6 a second.
_TOKENS_A_SECOND, _SPARE_TOKENS = 9, 12
_MAX_TOKENS = 448

# Read as the text before the clip. The made-up codes make spelling come out letter by letter, and the plain words after
# them keep a word such as "fee" from being taken for a letter.
_PLAIN_WORDS = " No, sorry. Yes, that's right. Is there a fee? Thank you."
_PROMPT = (
    " Alpha, Bravo, Charlie, Delta, Echo, Foxtrot, Golf, Hotel, India, Juliet, Kilo, Lima, Mike, November, Oscar, Papa,"
    " Quebec, Romeo, Sierra, Tango, Uniform, Victor, Whiskey, X-ray, Yankee, Zulu."
    f" The code is W, 4, J, D, 8, R. Is that H, 2, V, 9, T, C?{_PLAIN_WORDS}"
)
# Unclear words may come out as a code like the prompt's. A true one is heard with more confidence than this.
_SPELLED, _SURE_OF_A_CODE = re.compile(r"\b(?:[A-Z\d], ){3}"), -0.35
_PART_OF_A_CODE = re.compile(r"\d|[A-Z]{2}|\b[B-HJ-Z]\b|(?:\b\w+[,-] ?){3}")

# Speech rises and falls with each syllable; hiss, hum and tones keep within this ratio of loud frames to quiet ones.
_STEADY = 1.4
_INAUDIBLE = 20
_SURELY_SPEECH = RATE // 2
# Quick speech has 17.
_MAX_LETTERS_A_SECOND = 18
# A code that is spelled slowly has more than this, with the words around it.
_MIN_LETTERS_A_SECOND = 2
# The model's odds that there is no speech: too high on their own, or too high for words that it is also unsure of.
_NO_SPEECH, _DOUBTFUL_SPEECH = 0.6, 0.25
_UNSURE_LOG_PROBABILITY = -0.9
# A phrase of several words four times in a row, or one word more often than any spelled number has a digit.
_LOOP = re.compile(r"(?<!\w)(?:(\w+\W+)\1{12,}|(?!(\w+\W+)\2)((?:\w+\W+){2,}?)\3{3,})")


class Whisper:
    """`jobs` threads may call `transcribe` at once, and share one copy of the weights."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", inter_threads=jobs, intra_threads=1)
        self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
        self._filters = _mel_filters(self._model.n_mels)

    def transcribe(self, pcm: Pcm, language: str = "en") -> str:
        if language != "en" and not (self._model.is_multilingual and self._tokenizer.token_to_id(f"<|{language}|>")):
            raise ValueError(f"this Whisper model does not know the language {language!r}")
        task = f"<|{language}|><|transcribe|>" if self._model.is_multilingual else ""
        start = f"<|startoftranscript|>{task}<|notimestamps|>"
        pieces = filter(_may_be_speech, split_at_pauses(pcm, _MAX_PIECE))
        prompt = _PROMPT if language == "en" else ""
        return " ".join(filter(None, (self._transcribe_piece(piece, prompt, start) for piece in pieces)))

    def _transcribe_piece(self, pcm: Pcm, prompt: str, start: str) -> str:
        # With no prompt, the model needs the window that it was trained on.
        window = max(_SHORTEST_WINDOW, len(pcm) + _TAIL) if prompt else _FULL_WINDOW
        text = self._decode(pcm, window, prompt, start)
        if not text and (Silero()(pcm) > 0.85).sum() * WINDOW >= _SURELY_SPEECH:
            # The prompt can make the model doubt that there is speech, and Silero is the better judge of that.
            text = self._decode(pcm, _FULL_WINDOW, "", start, is_speech=True)
        else:
            for wider in sorted({min(window + _WIDER, _FULL_WINDOW), _FULL_WINDOW} - {window}):
                if _without_repeats(text, len(pcm)) != text:
                    text = self._decode(pcm, wider, prompt, start) or text
        if text and len(pcm) > _SHORTEST_WINDOW and _stops_short(text, pcm):
            halves = filter(_may_be_speech, split_at_pauses(pcm, len(pcm) * 2 // 3))
            text = max(text, " ".join(self._transcribe_piece(half, prompt, start) for half in halves), key=len)
        return _without_repeats(text, len(pcm))

    def _decode(self, pcm: Pcm, window: int, prompt: str, start: str, *, is_speech: bool = False) -> str:
        features = ctranslate2.StorageView.from_array(_log_mel(pcm, window, self._filters))
        given = self._tokenizer.encode(f"<|startofprev|>{prompt}{start}" if prompt else start, add_special_tokens=False)
        tokens = _SPARE_TOKENS + len(pcm) * _TOKENS_A_SECOND // RATE
        # CTranslate2 counts the prompt in `max_length`, and also stops at half of it.
        limit = min(_MAX_TOKENS, max(2 * tokens, len(given.ids) + tokens))
        (result,) = self._model.generate(
            features, [given.ids], beam_size=1, max_length=limit, return_scores=True, return_no_speech_prob=True
        )
        most = _DOUBTFUL_SPEECH if result.scores[0] < _UNSURE_LOG_PROBABILITY else _NO_SPEECH
        if result.no_speech_prob > most and not is_speech:
            return ""
        text: str = self._tokenizer.decode(result.sequences_ids[0]).strip()
        if prompt == _PROMPT and result.scores[0] < _SURE_OF_A_CODE and _SPELLED.search(text):
            in_words = self._decode(pcm, window, _PLAIN_WORDS, start)
            if in_words and not _PART_OF_A_CODE.search(in_words):
                return in_words
        return text


def without_loops(text: str) -> str:
    return _LOOP.sub(r"\1\3", f"{text} ").strip()


def _without_repeats(text: str, samples: int) -> str:
    """Without loops, and without a sentence that is written again although the clip is too short to hold it twice."""
    text = without_loops(text)
    if sum(map(str.isalnum, text)) * RATE <= samples * _MAX_LETTERS_A_SECOND:
        return text
    sentences = {re.sub(r"\W", "", sentence).lower(): sentence for sentence in re.split(r"(?<=[.!?])\s+", text)}
    return " ".join(sentences.values())


def _stops_short(text: str, pcm: Pcm) -> bool:
    """Whether the model gave up after a first sentence, as it sometimes does at a pause."""
    letters = sum(map(str.isalnum, text)) * RATE
    is_sparse = letters < len(pcm) * _MIN_LETTERS_A_SECOND
    return is_sparse and letters < (Silero()(pcm) > 0.85).sum() * WINDOW * _MIN_LETTERS_A_SECOND


def _may_be_speech(pcm: Pcm) -> bool:
    levels = frame_levels(pcm)
    return len(levels) > 3 and levels.max() > max(_INAUDIBLE, _STEADY * np.percentile(levels, 10))


def _log_mel(pcm: Pcm, window: int, filters: _Floats) -> _Floats:
    """The clip's features, as if silence followed it to the end of the window."""
    signal = np.pad(pcm.astype(np.float32) / 32768, (_FFT // 2, _FFT))
    frames = np.lib.stride_tricks.sliding_window_view(signal, _FFT)[::_HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(_FFT + 1)[:-1])) ** 2
    mel = np.zeros((len(filters), window // _HOP))
    mel[:, : len(power)] = filters @ power.T
    log = np.log10(np.maximum(mel, 1e-10))
    features: _Floats = ((np.maximum(log, log.max() - 8) + 4) / 4).astype(np.float32)[None]
    return features


def _mel_filters(bands: int) -> _Floats:
    """Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz (mel 15) and logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    triangles = [
        np.interp(hertz, edges[band : band + 3], [0, 2 / (edges[band + 2] - edges[band]), 0]) for band in range(bands)
    ]
    return np.array(triangles, np.float32)
